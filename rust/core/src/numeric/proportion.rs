//! Clopper and Pearson's exact interval for a proportion.

use statrs::function::beta::beta_reg;

/// Beyond this many trials the beta function loses its digits. Fewer trials only widen an interval.
const MOST_TRIALS: f64 = 1e9;

/// A value with its confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Estimate {
    /// The estimate itself.
    pub value: f64,
    /// The lower confidence limit.
    pub low: f64,
    /// The upper confidence limit.
    pub high: f64,
}

/// The interval for a `share` of so many `trials`, which need not be a whole number.
///
/// Each limit is wrong with a probability of at most half of `1 − confidence`.
///
/// ```
/// let found = pdfalearn::numeric::proportion::exact_interval(0.0, 100.0, 0.95);
/// assert_eq!((found.low, (1e4 * found.high).round()), (0.0, 362.0));
/// ```
pub fn exact_interval(share: f64, trials: f64, confidence: f64) -> Estimate {
    let (trials, risk) = (trials.min(MOST_TRIALS), (1.0 - confidence) / 2.0);
    let lower = |share: f64| {
        let hits = share * trials;
        if hits.is_nan() || hits <= 0.0 {
            return 0.0;
        }
        let (mut low, mut high) = (0.0_f64, share);
        for _ in 0..50 {
            let middle = low.midpoint(high);
            let at_least_as_many = beta_reg(hits, trials - hits + 1.0, middle);
            if at_least_as_many <= risk { low = middle } else { high = middle }
        }
        low
    };
    Estimate { value: share, low: lower(share), high: 1.0 - lower(1.0 - share) }
}
