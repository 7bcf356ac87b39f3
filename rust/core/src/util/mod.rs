//! Plumbing that knows nothing of automata.

pub(crate) mod error;
pub mod job;
pub mod memory;
pub mod random;
pub mod store;
