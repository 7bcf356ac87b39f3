//! Numerical methods that know nothing of automata.

pub(crate) mod binomial;
pub mod contingency;
pub mod dispersion;
pub mod histogram;
pub(crate) mod hypergeometric;
pub mod incidence;
pub mod linear;
pub(crate) mod lone;
pub(crate) mod paths;
pub mod proportion;
pub mod quantile;
pub(crate) mod rounding;
pub(crate) mod sequential;
pub mod sparse;

/// `ln(exp(a) + exp(b))`.
pub(crate) fn log_add(a: f64, b: f64) -> f64 {
    if a == b { a + std::f64::consts::LN_2 } else { a.max(b) + (-(a - b).abs()).exp().ln_1p() }
}
