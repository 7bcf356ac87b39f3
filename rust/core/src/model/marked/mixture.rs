//! The law of a real mark: a mass at zero, and a mixture of densities.

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::{Family, ensure_total};
use crate::Result;
use crate::util::error::ensure;
use crate::util::random::Stream;

/// Divergences are integrated out to this many standard scores of each component.
const REACH: i32 = 14;
/// The nodes and weights of the five-point Gauss-Legendre rule on `[-1, 1]`.
const GAUSS_LEGENDRE: [(f64, f64); 5] = [
    (-0.906_179_845_938_664, 0.236_926_885_056_189_1),
    (-0.538_469_310_105_683_1, 0.478_628_670_499_366_5),
    (0.0, 0.568_888_888_888_888_9),
    (0.538_469_310_105_683_1, 0.478_628_670_499_366_5),
    (0.906_179_845_938_664, 0.236_926_885_056_189_1),
];

/// The law of a real mark. A plain [`Family`] is a mixture of one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mixture {
    /// The probability of exactly 0.
    pub zero: f64,
    /// Positive weights, which sum to `1 - zero`, and their densities.
    pub components: Vec<(f64, Family)>,
}

impl From<Family> for Mixture {
    fn from(family: Family) -> Self {
        Self { zero: 0.0, components: vec![(1.0, family)] }
    }
}

impl Mixture {
    /// The mixture of these laws, whose weights sum to 1.
    pub(super) fn of(laws: &[(&Self, f64)]) -> Self {
        let mut components: Vec<(f64, Family)> = vec![];
        for (law, share) in laws {
            for &(weight, family) in law.components.iter().filter(|own| own.0 * share > 0.0) {
                match components.iter_mut().find(|known| known.1 == family) {
                    Some(known) => known.0 += share * weight,
                    None => components.push((share * weight, family)),
                }
            }
        }
        Self { zero: laws.iter().map(|(law, share)| share * law.zero).sum(), components }
    }

    /// Checks the weights and every parameter.
    pub fn validate(&self) -> Result<()> {
        ensure!(self.zero >= 0.0, "the mass at zero must be at least 0, not {}", self.zero);
        for &(weight, family) in &self.components {
            ensure!(weight > 0.0, "a component's weight must be positive, not {weight}");
            family.validate()?;
        }
        ensure_total(self.zero + self.average(|_| 1.0))
    }

    fn average(&self, of: impl Fn(Family) -> f64) -> f64 {
        self.components.iter().map(|&(weight, family)| weight * of(family)).sum()
    }

    /// The log density at `x` or, at a zero that has mass, the log of that mass.
    pub fn log_density(&self, x: f64) -> f64 {
        if x == 0.0 && self.zero > 0.0 { self.zero.ln() } else { self.log_continuous(x) }
    }

    fn log_continuous(&self, x: f64) -> f64 {
        // The density is `sum * exp(largest)`, which cannot underflow.
        let (mut largest, mut sum) = (f64::NEG_INFINITY, 0.0);
        for &(weight, family) in &self.components {
            let term = family.log_density(x);
            if term > largest {
                (largest, sum) = (term, sum * (largest - term).exp() + weight);
            } else if term > f64::NEG_INFINITY {
                sum += weight * (term - largest).exp();
            }
        }
        largest + sum.ln()
    }

    /// The probability of drawing at most `x`.
    pub fn cdf(&self, x: f64) -> f64 {
        let below = self.average(|family| family.drawn_cdf(x));
        (below + if x >= 0.0 { self.zero } else { 0.0 }).min(1.0)
    }

    /// The least value whose [`cdf`](Self::cdf) reaches `level`, which lies in `(0, 1)`.
    pub fn quantile(&self, level: f64) -> f64 {
        // Bisects the floats by rank, so 64 steps find the last digit at any scale.
        let value = |rank: i64| f64::from_bits(rank.unsigned_abs()).copysign(rank as f64);
        let last = f64::INFINITY.to_bits() as i64;
        let (mut below, mut above) = (-last, last);
        while below + 1 < above {
            let middle = below.midpoint(above);
            *(if self.cdf(value(middle)) >= level { &mut above } else { &mut below }) = middle;
        }
        value(above)
    }

    /// The expected value.
    pub fn mean(&self) -> f64 {
        self.average(Family::mean) + 0.0
    }

    /// One random value.
    pub fn draw(&self, stream: &mut Stream) -> f64 {
        let mut left = stream.random::<f64>() - self.zero;
        if left < 0.0 {
            return 0.0;
        }
        let chosen = self.components.iter().find(|(weight, _)| {
            left -= weight;
            left < 0.0
        });
        chosen.or(self.components.first()).map_or(0.0, |(_, family)| family.draw(stream))
    }

    /// The KL divergence to `other`, in nats: in closed form if there is one, else by quadrature.
    pub fn kl(&self, other: &Self) -> f64 {
        if self == other {
            return 0.0;
        }
        if let ([(1.0, p)], [(1.0, q)]) = (&self.components[..], &other.components[..])
            && let Some(exact) = p.exact_kl(*q)
        {
            return exact;
        }
        // Between two neighbouring knots, every component of both laws is smooth.
        let families = self.components.iter().chain(&other.components).map(|&(_, family)| family);
        let mut knots: Vec<f64> = families
            .flat_map(|family| (-REACH..=REACH).map(move |z| family.at_score(z.into())))
            .filter(|knot| knot.is_finite())
            .chain([0.0])
            .collect();
        knots.sort_by(f64::total_cmp);
        knots.dedup();
        let term = |x: f64| {
            let (p, q) = (self.log_continuous(x), other.log_continuous(x));
            if p.exp() > 0.0 { p.exp() * (p - q) } else { 0.0 }
        };
        let continuous: f64 = knots.windows(2).map(|ends| integrate(term, ends[0], ends[1])).sum();
        let at_zero = if self.zero > 0.0 { self.zero * (self.zero / other.zero).ln() } else { 0.0 };
        (continuous + at_zero).max(0.0)
    }
}

/// The integral of a smooth `f`. Positive intervals may span decades, and are taken in logarithms.
fn integrate(f: impl Fn(f64) -> f64, low: f64, high: f64) -> f64 {
    let rule = |f: &dyn Fn(f64) -> f64, low: f64, high: f64| {
        let (centre, radius) = (low.midpoint(high), 0.5 * (high - low));
        GAUSS_LEGENDRE
            .iter()
            .map(|(node, weight)| radius * weight * f(centre + radius * node))
            .sum()
    };
    if low > 0.0 && high > 1.5 * low {
        rule(&|log| f(log.exp()) * log.exp(), low.ln(), high.ln())
    } else {
        rule(&f, low, high)
    }
}
