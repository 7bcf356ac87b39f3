//! Numerical methods that know nothing of automata.

pub(crate) mod binomial;
pub mod contingency;
pub mod flows;
pub(crate) mod hypergeometric;
pub(crate) mod paths;
pub mod quantile;
pub(crate) mod solve;
