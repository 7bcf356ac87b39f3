//! The evidence that a feature is commoner in one group of cases than in another.

use crate::numeric::contingency::{TwoByTwo, log_factorial};
use crate::numeric::dispersion::Share;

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
