//! Symbols as numbers, traces in flat arrays, and their counted prefixes.

pub mod alphabet;
pub mod sample;
pub mod trie;
