//! An interval for a probability that holds however the number of trials is chosen.
//!
//! The ratio of the Krichevsky-Trofimov mixture's likelihood to the true one is a martingale of mean 1.
//! By Ville's inequality it ever passes `1 / alpha` with probability at most `alpha`. The interval has
//! each probability for which it is below that (Robbins, 1970).

use std::f64::consts::PI;

const BISECTIONS: usize = 44;

/// The lowest and the highest probability that `hits` in `tries` allow, where `0 < hits < tries`.
pub fn interval(hits: u64, tries: u64, alpha: f64) -> [f64; 2] {
    let (hits, misses) = (hits as f64, (tries - hits) as f64);
    let mixture = libm::lgamma(hits + 0.5) + libm::lgamma(misses + 0.5)
        - libm::lgamma(hits + misses + 1.0)
        - PI.ln();
    let is_allowed = |p: f64| hits * p.ln() + misses * (-p).ln_1p() > mixture + alpha.ln();
    [0.0, 1.0].map(|mut outside: f64| {
        let mut inside = hits / (hits + misses);
        for _ in 0..BISECTIONS {
            let middle = inside.midpoint(outside);
            *(if is_allowed(middle) { &mut inside } else { &mut outside }) = middle;
        }
        inside
    })
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::util::random;

    #[test]
    fn it_seldom_misses_even_for_one_who_looks_after_every_trial() {
        let (mut stream, truth) = (random::stream(0, 0), 0.3);
        let mut ever_misses = || {
            let mut hits = 0;
            (1..=150).any(|tries| {
                hits += u64::from(stream.random_bool(truth));
                0 < hits && hits < tries && {
                    let [low, high] = interval(hits, tries, 0.2);
                    truth < low || high < truth
                }
            })
        };
        let misses = (0..200).filter(|_| ever_misses()).count();
        assert!((5..=40).contains(&misses), "{misses}");
    }
}
