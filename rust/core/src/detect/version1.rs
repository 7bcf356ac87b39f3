//! How the detectors that release 0.1.0 saved are scored. Nothing else knows that they differ.
//!
//! Their p-values are ranks among saved scores, which cannot be converted. They have no breadth, they
//! judge a mark by its distance from the usual ones, and their two checks were calibrated apart.

use super::calibration::Checks;
use super::ranks::{BandRate, BandedRanks, Floor, Ranks};
use super::tails::Tail;
use crate::Result;
use crate::model::marked::Mixture;
use crate::util::error::ensure;

/// A component with this share of a mixture makes the values around it fully usual.
const MAJOR: f64 = 0.05;

/// A mark is odder the further out it lies.
pub const TAIL: Tail = Tail { of: by_distance, may_jump: false };
/// It does not count the new trace itself, which lets a band's rate be `1 / (n + 1)` higher.
const FLOOR: Floor = Floor::Ranked(|as_high| as_high);

/// The held-out traces' scores.
#[derive(Debug)]
pub struct Calibration {
    /// Their peaks.
    pub complete: BandedRanks,
    /// The highest score that each had while it was running.
    pub running: Ranks,
}

impl Calibration {
    pub fn rates(&self, rate: f64) -> Vec<BandRate> {
        self.complete.rates(rate, FLOOR)
    }

    pub fn complete(&self, peak: f64, length: usize, checks: Checks) -> f64 {
        shared(self.complete.pvalue(peak, length, FLOOR), checks)
    }

    pub fn running(&self, score: f64, checks: Checks) -> f64 {
        shared(self.running.pvalue(score), checks)
    }

    /// Fails if a monitor could never alarm at this `rate`.
    pub fn check_for_monitor(&self, rate: f64) -> Result<()> {
        ensure!(
            self.running(f64::INFINITY, Checks::Life) <= rate,
            "this detector was saved by release 0.1.0, so a monitor must halve its false-alarm rate of {rate:?} for each check, and it holds out too few traces for that: fit it again"
        );
        Ok(())
    }
}

/// Checks that were calibrated apart have half of the rate each.
fn shared(pvalue: f64, checks: Checks) -> f64 {
    if checks == Checks::Life { (2.0 * pvalue).min(1.0) } else { pvalue }
}

/// The two-sided tail of the whole law or, for a value between its modes, of the nearest ones.
fn by_distance(law: &Mixture, x: f64) -> f64 {
    let credit = |share: f64| (share / MAJOR).min(1.0);
    let zero = |holds: bool| if holds { law.zero } else { 0.0 };
    let (mut below, mut above, mut near) = (zero(x >= 0.0), zero(x <= 0.0), credit(zero(x == 0.0)));
    for &(share, family) in &law.components {
        let (cdf, survival) = (family.cdf(x), family.survival(x));
        below += share * cdf;
        above += share * survival;
        near += credit(share) * 2.0 * cdf.min(survival);
    }
    near.min(2.0 * below.min(above))
}
