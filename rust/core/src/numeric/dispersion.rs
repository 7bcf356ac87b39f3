//! How much more a share varies among neighbouring traces than it would among independent ones.
//!
//! A test's evidence is divided by this ratio. The search for changes estimates it from pairs of blocks
//! at every size, and a monitor, which keeps only counts, from its batches of cases.

/// Batches understate a dependence that outlasts them, and a dependent mean has heavier tails than
/// its variance says. So the excess dispersion counts this many times.
const CAUTION: f64 = 2.0;
/// The greatest correlation of neighbouring batches that is believed.
const MAX_CORRELATION: f64 = 0.8;

/// An estimated variance over that of independent traces.
#[derive(Clone, Copy, Debug)]
pub struct VarianceRatio {
    /// The estimate.
    pub value: f64,
    /// Its degrees of freedom.
    pub freedom: f64,
}

impl VarianceRatio {
    /// The standard error, as a share of the true ratio.
    pub fn relative_error(self) -> f64 {
        (2.0 / self.freedom).sqrt()
    }

    /// The standard errors by which it is above 1, by Wilson and Hilferty's cube root.
    pub fn z_score(self) -> f64 {
        let variance = 2.0 / (9.0 * self.freedom);
        (libm::cbrt(self.value) - 1.0 + variance) / variance.sqrt()
    }

    /// The estimate plus one standard error.
    pub fn upper(self) -> f64 {
        self.value * (1.0 + self.relative_error())
    }
}

/// Some cases, and how many of them have a feature.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Share {
    /// Those that have it.
    pub hits: f64,
    /// All of them.
    pub cases: f64,
}

impl Share {
    fn rate(self) -> f64 {
        self.hits / self.cases
    }

    /// Twice the log of the likelihood ratio of its own rate to `rate`.
    fn deviance(self, rate: f64) -> f64 {
        let term = |found: f64, expected: f64| {
            if found > 0.0 { 2.0 * found * libm::log(found / expected) } else { 0.0 }
        };
        term(self.hits, rate * self.cases) + term(self.cases - self.hits, (1.0 - rate) * self.cases)
    }
}

/// How many times more a feature's share varies than it would among independent cases: at least 1.
///
/// Each group is a run of successive batches, which are compared with the group's own mean. This is
/// the method of batch means, with a first-order correction for what neighbouring batches share.
/// Dispersion within `chance` standard errors of that of independent cases does not count.
pub fn dispersion(groups: &[Vec<Share>], chance: f64) -> f64 {
    let (mut squares, mut products, mut freedom) = (0.0, 0.0, 0.0);
    for batches in groups {
        let sum = |part: fn(&Share) -> f64| batches.iter().map(part).sum::<f64>();
        let rate = sum(|batch| batch.hits) / sum(|batch| batch.cases);
        if !(rate > 0.0 && rate < 1.0) {
            continue;
        }
        let mut previous = 0.0;
        for batch in batches.iter().filter(|batch| batch.cases > 0.0) {
            let residual = batch.deviance(rate).max(0.0).sqrt().copysign(batch.rate() - rate);
            squares += residual * residual;
            products += residual * std::mem::replace(&mut previous, residual);
            freedom += 1.0;
        }
        freedom -= 1.0;
    }
    if freedom < 1.0 || squares <= 0.0 {
        return 1.0;
    }
    let ratio = VarianceRatio { value: squares / freedom, freedom };
    let excess = (ratio.value - 1.0 - chance * ratio.relative_error()).max(0.0);
    let correlation = (products / squares + 1.0 / freedom).clamp(0.0, MAX_CORRELATION);
    1.0 + CAUTION * excess * (1.0 + correlation) / (1.0 - correlation)
}
