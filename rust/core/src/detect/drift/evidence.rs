//! The evidence that a feature is commoner in one group of cases than in another.

use crate::numeric::contingency::{TwoByTwo, log_factorial};

/// Batches understate a dependence that outlasts them, and a dependent mean has heavier tails than
/// its variance says. So the excess dispersion counts this many times.
const CAUTION: f64 = 2.0;
/// The greatest correlation of neighbouring batches that is believed.
const MAX_CORRELATION: f64 = 0.8;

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

/// Whether [`evidence`] can reach `needed`. It takes no logarithm, and rules out nearly every test.
#[inline(always)]
pub fn is_promising(more: Share, fewer: Share, needed: f64) -> bool {
    let (hits, cases) = (more.hits + fewer.hits, more.cases + fewer.cases);
    let cross = more.hits * fewer.cases - fewer.hits * more.cases;
    let margins = more.cases * fewer.cases * hits * (cases - hits);
    // Pearson's statistic is at least half the deviance. The tail's evidence is above that half by
    // a few nats, but only where Pearson's statistic is twice as large.
    cross > 0.0 && cross * cross * cases >= needed * margins
}

/// Minus the log of an upper bound on the p-value of Fisher's exact test that the feature is commoner
/// in `more`.
pub fn evidence(more: Share, fewer: Share) -> f64 {
    -TwoByTwo::new([more.hits, fewer.hits], [more.cases, fewer.cases])
        .log_fisher_bound(log_factorial)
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
    let excess = (squares / freedom - 1.0 - chance * (2.0 / freedom).sqrt()).max(0.0);
    let correlation = (products / squares + 1.0 / freedom).clamp(0.0, MAX_CORRELATION);
    1.0 + CAUTION * excess * (1.0 + correlation) / (1.0 - correlation)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_evidence_is_just_under_that_of_the_exact_tail_and_the_screen_keeps_it() {
        let choose = |n: u32, k: u32| (0..k).map(|i| f64::from(n - i) / f64::from(i + 1)).product();
        for (first, second) in [(8, 300), (40, 40), (96, 200), (200, 32)] {
            for (a, c) in (0..=first).flat_map(|a| (0..=second).map(move |c| (a, c))) {
                let share =
                    |hits: u32, cases: u32| Share { hits: hits.into(), cases: cases.into() };
                let (more, fewer) = (share(a, first), share(c, second));
                let found = evidence(more, fewer);
                assert!(found < 10.0 || is_promising(more, fewer, found), "{more:?} {fewer:?}");
                if (a + c) % 7 == 0 {
                    let ways = |x: u32| -> f64 {
                        f64::mul_add(choose(first, x), choose(second, a + c - x), 0.0)
                    };
                    let tail: f64 = (a..=first.min(a + c)).map(ways).sum();
                    let exact = -(tail / choose(first + second, a + c)).ln();
                    assert!(found <= exact + 1e-9 && (exact < 10.0 || found > exact - 0.1));
                }
            }
        }
    }
}
