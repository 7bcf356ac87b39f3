//! Binomial draws for up to 2¹²⁷ trials.
//!
//! Libraries stop at 64 bits, and lose accuracy well before: they raise a rounded `1 − p` to the power
//! `n`, and hold the result in a float. Here floats hold only the distance from the mean. Rounding
//! leaves a draw within about 1e-8 of the true law, in total variation.

use std::f64::consts::TAU;

use rand::RngExt;

use crate::util::random::Stream;

/// The most trials.
pub const MAX_TRIALS: u128 = i128::MAX as u128;
/// The least mean for which the rejection method's constants hold.
const REJECTION_MEAN: f64 = 10.0;
/// A float decides a draw to this many bits of the standard deviation. Lower bits are uniform.
const RESOLUTION: i32 = 26;

/// The successes in `n` trials of probability `p`, which is at most a half.
pub fn binomial(n: u128, p: f64, stream: &mut Stream) -> u128 {
    debug_assert!(n <= MAX_TRIALS && (0.0..=0.5).contains(&p));
    if n == 1 {
        (stream.random::<f64>() < p).into()
    } else if n as f64 * p < REJECTION_MEAN {
        by_inversion(n, p, stream)
    } else {
        by_rejection(n, p, stream)
    }
}

/// How many of `count` items are kept, each with probability `share`.
pub fn thin(count: u64, share: f64, stream: &mut Stream) -> u64 {
    let drawn = binomial(count.into(), share.min(1.0 - share), stream) as u64;
    if share <= 0.5 { drawn } else { count - drawn }
}

fn by_inversion(n: u128, p: f64, stream: &mut Stream) -> u128 {
    let (trials, odds) = (n as f64, p / (1.0 - p));
    let none = (trials * (-p).ln_1p()).exp();
    loop {
        let (mut rest, mut mass, mut successes) = (stream.random::<f64>(), none, 0u32);
        while rest >= mass && mass > 0.0 {
            rest -= mass;
            mass *= odds * (trials - f64::from(successes)) / f64::from(successes + 1);
            successes += 1;
        }
        // Otherwise the rounded masses summed to less than the number drawn.
        if mass > 0.0 {
            return successes.into();
        }
    }
}

/// Hörmann's transformed rejection with squeeze (BTRS).
fn by_rejection(n: u128, p: f64, stream: &mut Stream) -> u128 {
    let (whole, fraction) = exact_mean(n, p);
    let (successes, failures) = (n as f64 * p, n as f64 * (1.0 - p));
    let deviation = (successes * (1.0 - p)).sqrt();
    let b = 1.15 + 2.53 * deviation;
    let a = -0.0873 + 0.0248 * b + 0.01 * p;
    let (squeeze, height) = (0.92 - 4.2 / b, (2.83 + 5.1 / b) * deviation);
    // A binomial is two Poisson counts, given their sum.
    let log_mass = |offset: f64| {
        log_poisson(successes, offset - fraction) + log_poisson(failures, fraction - offset)
    };
    let mode = (fraction + p).floor();
    let draw = loop {
        let (u, v) = (stream.random::<f64>() - 0.5, stream.random::<f64>());
        let edge = 0.5 - u.abs();
        let offset = ((2.0 * a / edge + b) * u + fraction + 0.5).floor();
        let draw = whole.checked_add(offset as i128).and_then(|draw| u128::try_from(draw).ok());
        let Some(draw) = draw.filter(|&draw| draw <= n) else { continue };
        if (edge >= 0.07 && v <= squeeze)
            || (v * height / (a / (edge * edge) + b)).ln() <= log_mass(offset) - log_mass(mode)
        {
            break draw;
        }
    };
    match libm::ilogb(deviation) - RESOLUTION {
        ..=0 => draw,
        loose => draw ^ (stream.random::<u128>() & ((1 << loose) - 1)),
    }
}

/// `n · p` as an integer and a small remainder. One float would be off by many standard deviations.
fn exact_mean(n: u128, p: f64) -> (i128, f64) {
    let (mut whole, mut fraction) = (0, 0.0);
    for shift in [0, 48, 96] {
        let part = (n & ((1 << 48) - 1) << shift) as f64;
        let rounded = part * p;
        for term in [rounded, part.mul_add(p, -rounded)] {
            whole += term.floor() as i128;
            fraction += term - term.floor();
        }
    }
    (whole, fraction)
}

/// The log probability that a Poisson count is `mean + excess`, with no large terms to cancel.
fn log_poisson(mean: f64, excess: f64) -> f64 {
    let (count, x) = (mean + excess, excess / mean);
    if count < 32.0 {
        return count * mean.ln() - mean - libm::lgamma(count.max(0.0) + 1.0);
    }
    let deviance = if x.abs() < 0.01 {
        (2..10).map(|j| (-x).powi(j) / f64::from(j * (j - 1))).sum()
    } else {
        (1.0 + x) * x.ln_1p() - x
    };
    let stirling =
        (1.0 / 12.0 - (1.0 / 360.0 - 1.0 / 1260.0 / count.powi(2)) / count.powi(2)) / count;
    -mean * deviance - 0.5 * (TAU * count).ln() - stirling
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::random::stream;

    const DRAWS: usize = 200_000;

    /// Whether cells drawn by `cell` pass a chi-squared test against `masses`, at five deviations.
    fn fits(masses: &[f64], mut cell: impl FnMut() -> usize) -> bool {
        let mut seen = vec![0.0; masses.len()];
        (0..DRAWS).for_each(|_| seen[cell()] += 1.0);
        let cells = seen.iter().zip(masses).map(|(seen, mass)| (seen, mass * DRAWS as f64));
        let terms: Vec<f64> = (cells.filter(|(_, expected)| *expected >= 5.0))
            .map(|(seen, expected)| (seen - expected).powi(2) / expected)
            .collect();
        let freedom = terms.len() as f64;
        terms.iter().sum::<f64>() < freedom + 5.0 * (2.0 * freedom).sqrt()
    }

    fn masses(n: u128, p: f64) -> Vec<f64> {
        let first = (n as f64 * (-p).ln_1p()).exp();
        let step = |mass: &mut f64, k: u32| {
            let next = *mass * p / (1.0 - p) * (n as f64 - f64::from(k)) / f64::from(k + 1);
            Some(std::mem::replace(mass, next))
        };
        (0..1000).scan(first, step).collect()
    }

    #[test]
    fn small_means_have_the_exact_law_at_every_size() {
        let stream = &mut stream(1, 0);
        for n in [1, 2, 20, 21, 1000, 10u128.pow(12), 10u128.pow(16), 1 << 70, MAX_TRIALS] {
            for mean in [0.3, 1.5, 9.9, 10.0, 37.3, 400.0] {
                let p = f64::min(mean / n as f64, 0.5);
                assert!(fits(&masses(n, p), || binomial(n, p, stream) as usize), "{n} {p}");
            }
        }
    }

    #[test]
    fn the_check_fails_a_sampler_that_rounds_the_complement() {
        let (stream, n, p) = (&mut stream(2, 0), 10u128.pow(16), 1.5e-16);
        assert!(!fits(&masses(n, p), || binomial(n, 1.0 - (1.0 - p), stream) as usize));
    }

    #[test]
    fn huge_means_are_normal_about_the_exact_mean_with_random_low_bits() {
        let stream = &mut stream(3, 0);
        let below = |cell: i32| 0.5 * libm::erfc(-f64::from(cell - 32) / 4.0 / 2f64.sqrt());
        let normal: Vec<f64> = (0..64).map(|cell| below(cell + 1) - below(cell)).collect();
        for n in [10u128.pow(12), (1 << 53) + 8, 48 * 10u128.pow(18), 3u128.pow(79), MAX_TRIALS] {
            let (p, mean) = (0.375, n / 8 * 3);
            let deviation = (n as f64 * p * (1.0 - p)).sqrt();
            let mut score = || (binomial(n, p, stream) as i128 - mean as i128) as f64 / deviation;
            assert!(fits(&normal, || (4.0 * score() + 32.0) as usize), "{n}");
            for shift in [0, 6] {
                let bits = || (binomial(n, p, stream) >> shift) as usize % 64;
                assert!(fits(&[1.0 / 64.0; 64], bits), "{n}");
            }
        }
    }
}
