//! Distances between the distributions of two models. Symbols match by their text.
//!
//! KL, L2 and Hellinger are sums over pairs of states, and exact. The two L∞ distances are found by
//! search. Total variation is intractable in general, so it is bracketed or else estimated.

mod distinguishability;
mod marked;
mod pairs;
mod smooth;
mod spread;
mod supremum;
mod table;
mod variation;

pub use distinguishability::distinguishability;
pub use marked::marked_kl;

use crate::{Job, Pdfa, Result};
use supremum::Events;
use table::Table;

/// Bounds this close are called exact.
const EXACT: f64 = 1e-9;

/// What to measure between the probabilities `A(x)` and `B(x)` of the traces.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Metric {
    /// `Σ A ln(A / B)`.
    Kl,
    /// `Σ |A − B|`.
    L1,
    /// Half of L1.
    TotalVariation,
    /// `√Σ (A − B)²`.
    L2,
    /// `√(1 − Σ √(AB))`.
    Hellinger,
    /// `max |A − B|`.
    Linf,
    /// The same, for the probabilities of starting with `x`.
    PrefixLinf,
}

/// How closely to find L1 and total variation.
#[derive(Clone, Copy, Debug)]
pub struct Accuracy {
    /// The half-width of the interval to aim for.
    pub tolerance: f64,
    /// For the traces that an estimate draws.
    pub seed: u64,
}

/// A distance, with `low <= value <= high`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Distance {
    /// The best figure.
    pub value: f64,
    /// The true distance is at least this.
    pub low: f64,
    /// The true distance is at most this.
    pub high: f64,
    /// The probability that the bounds hold: 1 unless traces were drawn.
    pub confidence: f64,
}

impl Distance {
    fn exactly(value: f64) -> Self {
        Self::between(value, value, value)
    }

    /// Certain bounds, put in order where rounding has crossed them.
    fn between(low: f64, value: f64, high: f64) -> Self {
        let high = high.max(0.0);
        let low = low.clamp(0.0, high);
        Self { value: value.clamp(low, high), low, high, confidence: 1.0 }
    }

    /// The image under an increasing function.
    fn map(self, f: impl Fn(f64) -> f64) -> Self {
        Self { value: f(self.value), low: f(self.low), high: f(self.high), ..self }
    }

    /// Whether the bounds are certain and leave next to no room.
    pub fn is_exact(&self) -> bool {
        self.confidence == 1.0 && self.high <= self.low + EXACT * self.low.max(1.0)
    }
}

/// The distance from `a` to `b`. Only KL depends on their order.
///
/// ```
/// use pdfalearn::model::distance::{Accuracy, Metric, distance};
/// use pdfalearn::{Alphabet, Edge, Job, Pdfa, StateId, Symbol};
///
/// let geometric = |stop: f64| {
///     let go_on = Edge::new(Symbol(0), StateId(0), 1.0 - stop);
///     let edges = vec![go_on, Edge::new(Symbol::END, StateId(1), stop)];
///     Pdfa::new(Alphabet::numbered(1).into(), vec![edges.into()], vec![])
/// };
/// let accuracy = Accuracy { tolerance: 0.01, seed: 0 };
/// let gap = distance(&geometric(0.5)?, &geometric(0.25)?, Metric::Linf, accuracy, &Job::default())?;
/// assert_eq!(gap.value, 0.25);
/// # Ok::<(), pdfalearn::Error>(())
/// ```
pub fn distance(
    a: &Pdfa,
    b: &Pdfa,
    metric: Metric,
    accuracy: Accuracy,
    job: &Job,
) -> Result<Distance> {
    let (a, b) = &Table::both(a, b, job)?;
    match metric {
        Metric::Kl => pairs::total(&smooth::Kl { a, b }, job),
        Metric::L2 => Ok(pairs::total(&smooth::SquaredL2::new(a, b, job)?, job)?.map(f64::sqrt)),
        Metric::Hellinger => {
            Ok(pairs::total(&smooth::SquaredHellinger { a, b }, job)?.map(|h| h.min(1.0).sqrt()))
        }
        Metric::Linf => supremum::largest_gap(a, b, Events::Words, job),
        Metric::PrefixLinf => supremum::largest_gap(a, b, Events::Prefixes, job),
        Metric::TotalVariation => variation::total_variation(a, b, accuracy, job),
        Metric::L1 => {
            let halved = Accuracy { tolerance: accuracy.tolerance / 2.0, ..accuracy };
            Ok(variation::total_variation(a, b, halved, job)?.map(|half| 2.0 * half))
        }
    }
}
