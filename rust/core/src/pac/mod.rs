//! Learners with a guarantee, and the sampling by counts that lets them draw their theorems' sizes.
//!
//! A learner sees traces only as [`Counts`]. [`Growth`] finds the states, by the loop that Palmer and
//! Goldberg took from Clark and Thollard, and the [`Graph`] that it leaves becomes a model.
//! [`Certified`] is Balle's learner, which takes a fixed sample that may have marks.

mod acyclic;
mod certified;
mod counts;
mod distinct;
mod frequencies;
mod graph;
mod growth;
mod local_laws;
mod simulation;
mod suffixes;
#[cfg(test)]
mod tests;

pub use acyclic::ron_singer_tishby;
pub use certified::Certified;
pub use counts::Counts;
pub use distinct::{Distinct, Test};
pub use frequencies::{Estimated, estimate};
pub use graph::Graph;
pub use growth::{Bound, Growth};
pub use simulation::{Simulation, sample_counts};

use crate::util::error::ensure;
use crate::{Result, Sample};

/// Fails unless `sample` has traces, and all of them are whole, as the theorems assume.
fn check(sample: &Sample) -> Result<()> {
    ensure!(!sample.is_empty(), "the sample is empty");
    ensure!(
        !sample.has_open_rows(),
        "some of the traces are still open, and this learner needs whole ones: use learn"
    );
    Ok(())
}
