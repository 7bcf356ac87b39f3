//! The chance that a real mark is as odd as a given one.

use crate::model::marked::Mixture;

/// A way to tell how odd a mark is.
#[derive(Clone, Copy, Debug)]
pub struct Tail {
    /// The chance of a mark as odd as this one.
    pub of: fn(&Mixture, f64) -> f64,
    /// Whether that chance may jump at the ends of a component's support.
    pub may_jump: bool,
}

/// A mark is odder the lower its density, so one between two modes is odder than one near them.
pub const BY_DENSITY: Tail = Tail { of: by_density, may_jump: true };

/// About the probability of the values with at most the density of `x` (Hyndman, 1996).
///
/// Each component is taken as a bell of height `h`, which has the share `erfc(sqrt(ln(h / f)))` of
/// its mass where it is lower than `f`. Positive marks go by the density of their logarithm, or the
/// shortest durations would always be the most usual.
fn by_density(law: &Mixture, x: f64) -> f64 {
    if x == 0.0 && law.zero > 0.0 {
        return law.zero;
    }
    let positive = law.components.iter().all(|(_, family)| family.at_score(-8.0) > 0.0);
    let stretch = |x: f64| if positive { libm::log(x.max(0.0)) } else { 0.0 };
    let level = law.log_density(x) + stretch(x);
    let below = law.components.iter().map(|&(share, family)| {
        let median = family.at_score(0.0);
        let height = libm::log(share) + family.log_density(median) + stretch(median);
        share * libm::erfc((height - level).max(0.0).sqrt())
    });
    below.sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::marked::Family::{LogNormal, Normal};
    use crate::util::random;

    #[test]
    fn the_tail_is_about_the_share_of_draws_with_a_lower_density() {
        let modes = [10.0, 1000.0].map(|mean| (0.49, Normal { mean, std: 1.0 }));
        let components = [&modes[..], &[(0.02, LogNormal { mu: 4.0, sigma: 2.0 })]].concat();
        let (law, mut stream) = (Mixture { zero: 0.0, components }, random::stream(0, 0));
        let level = |x: f64| law.log_density(x) + x.ln();
        let levels: Vec<f64> = (0..100_000).map(|_| level(law.draw(&mut stream))).collect();
        for x in [0.5, 8.0, 10.0, 100.0, 1000.0, 1002.0, 1004.0, 5000.0] {
            let share = levels.iter().filter(|&&drawn| drawn <= level(x)).count() as f64 / 1e5;
            let ratio = by_density(&law, x) / share;
            assert!((0.7..1.4).contains(&ratio), "at {x}: {ratio} times {share}");
        }
    }
}
