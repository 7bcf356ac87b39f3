//! One-sided confidence limits for a binomial share (lemma 1).
//!
//! Two bounds on the binomial tail are inverted, and the better taken: Chernoff's, which is exact at
//! a count of 0, and that of Zubkov and Serov (2013), which is within one count of exact. Both are
//! in terms of the KL divergence, so the limits are concave in the count and cost the same at any size.

/// The probability with which a limit may be wrong, as the values of `size · KL` that it allows.
#[derive(Clone, Copy)]
pub struct Risk {
    /// ln(1/δ).
    pub nats: f64,
    /// z²/2, where a standard normal exceeds z with probability δ.
    normal: f64,
}

/// The upper end of a tiny interval of `[0, high]` in which `holds` turns false.
fn bisect(mut high: f64, holds: impl Fn(f64) -> bool) -> f64 {
    let mut low = 0.0_f64;
    for _ in 0..36 {
        let middle = low.midpoint(high);
        if holds(middle) { low = middle } else { high = middle }
    }
    high
}

impl Risk {
    pub fn new(delta: f64) -> Self {
        let root = bisect(30.0, |x| libm::erfc(x) / 2.0 >= delta);
        Self { nats: -delta.ln(), normal: root * root }
    }

    /// The limits for counts among `size` traces.
    pub fn among(self, size: u64) -> Limits {
        Limits { risk: self, size: size as f64 }
    }
}

/// Each limit is wrong with at most the risk, for one event that was fixed before the traces.
#[derive(Clone, Copy)]
pub struct Limits {
    risk: Risk,
    size: f64,
}

/// At least the distance from `share` to any `p` with KL(share ‖ p) ≤ `divergence`.
fn reach(share: f64, divergence: f64) -> f64 {
    f64::min((divergence / 2.0).sqrt(), (2.0 * share * divergence).sqrt() + 2.0 * divergence)
}

/// The largest `p` with KL(share ‖ p) ≤ `divergence`, rounded up.
fn invert(share: f64, divergence: f64) -> f64 {
    if share >= 1.0 {
        return 1.0;
    }
    let rest = 1.0 - share;
    let kl = |gap: f64| {
        let hits = if share > 0.0 { share * (gap / share).ln_1p() } else { 0.0 };
        -hits - rest * (-gap / rest).ln_1p()
    };
    share + bisect(reach(share, divergence).min(rest), |gap| kl(gap) <= divergence)
}

impl Limits {
    /// The upper limit, which is concave and rising in `count`. Without traces it is 1.
    pub fn upper(self, count: f64) -> f64 {
        if count >= self.size {
            return 1.0;
        }
        let chernoff = invert(count / self.size, self.risk.nats / self.size);
        chernoff.min(invert((count + 1.0) / self.size, self.risk.normal / self.size)).min(1.0)
    }

    pub fn lower(self, count: f64) -> f64 {
        1.0 - self.upper(self.size - count)
    }

    /// A lower and an upper limit that are no tighter than those above, and far quicker.
    pub fn rough(self, count: f64) -> [f64; 2] {
        if self.size == 0.0 {
            return [0.0, 1.0];
        }
        let share = count / self.size;
        let radius = reach(share, self.risk.nats / self.size);
        [(share - radius).max(0.0), (share + radius).min(1.0)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at_most(count: u64, size: u64, p: f64) -> f64 {
        let ln_factorial = |n: u64| libm::lgamma(n as f64 + 1.0);
        let mass = |k: u64| {
            let ways = ln_factorial(size) - ln_factorial(k) - ln_factorial(size - k);
            (ways + k as f64 * p.ln() + (size - k) as f64 * (-p).ln_1p()).exp()
        };
        (0..=count).map(mass).sum()
    }

    #[test]
    fn the_upper_limit_lies_between_the_exact_ones_for_its_count_and_the_next() {
        for delta in [0.49, 0.1, 0.0125, 1e-6] {
            for size in [1, 2, 3, 10, 57, 400] {
                let limits = Risk::new(delta).among(size);
                for count in 0..size {
                    let upper = limits.upper(count as f64);
                    assert!(upper == 1.0 || at_most(count, size, upper) <= delta * (1.0 + 1e-9));
                    if count + 1 < size && upper < 1.0 - 1e-6 {
                        assert!(at_most(count + 1, size, upper) >= delta * (1.0 - 1e-3));
                    }
                }
            }
        }
    }

    #[test]
    fn the_upper_limit_is_concave_and_within_the_rough_ones() {
        for size in [1, 7, 1000, 1 << 60] {
            let limits = Risk::new(0.01).among(size);
            let counts = (0..=200).map(|step| size as f64 * f64::from(step) / 200.0);
            let uppers: Vec<f64> = counts.clone().map(|count| limits.upper(count)).collect();
            assert!(uppers.windows(3).all(|u| u[0] + u[2] <= 2.0 * u[1] + 1e-9 && u[0] <= u[1]));
            for count in counts {
                let [low, high] = limits.rough(count);
                assert!(low <= limits.lower(count) + 1e-10 && limits.upper(count) <= high + 1e-10);
            }
        }
    }
}
