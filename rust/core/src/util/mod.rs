//! Plumbing that knows nothing of automata.

pub mod error;
pub mod job;
pub mod memory;
pub mod random;
pub mod store;
