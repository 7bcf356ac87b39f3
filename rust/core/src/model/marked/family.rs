//! The parametric families of real marks. A new family is one variant, and one arm in each match.

use std::f64::consts::SQRT_2;

use rand::RngExt;
use rand_distr::{Exp1, StandardNormal};
use serde::{Deserialize, Serialize};

use crate::util::error::ensure;
use crate::util::random::Stream;
use crate::{Error, Result};

/// The logarithm of the square root of 2π.
pub(super) const LN_SQRT_TAU: f64 = 0.918_938_533_204_672_8;

/// A law with a density on the real line.
///
/// A `Constant` is always drawn as its `value`. A point has no density, so it is scored as a clock
/// would see it: its density and its tails are those of the uniform law over one `tick`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "(String, Vec<f64>)", into = "(String, Vec<f64>)")]
#[expect(missing_docs, reason = "the parameters have their textbook names")]
pub enum Family {
    Exponential { rate: f64 },
    Normal { mean: f64, std: f64 },
    LogNormal { mu: f64, sigma: f64 },
    Uniform { low: f64, high: f64 },
    Constant { value: f64, tick: f64 },
}

use Family::{Constant, Exponential, LogNormal, Normal, Uniform};

/// A family from its name and its parameters, in order.
impl TryFrom<(String, Vec<f64>)> for Family {
    type Error = Error;

    fn try_from((name, parameters): (String, Vec<f64>)) -> Result<Self> {
        match (name.as_str(), &parameters[..]) {
            ("Exponential", &[rate]) => Ok(Exponential { rate }),
            ("Normal", &[mean, std]) => Ok(Normal { mean, std }),
            ("LogNormal", &[mu, sigma]) => Ok(LogNormal { mu, sigma }),
            ("Uniform", &[low, high]) => Ok(Uniform { low, high }),
            ("Constant", &[value, tick]) => Ok(Constant { value, tick }),
            _ => Err(Error::Invalid(format!(
                "no family of marks is called {name:?} and has {} parameters",
                parameters.len()
            ))),
        }
    }
}

impl From<Family> for (String, Vec<f64>) {
    fn from(family: Family) -> Self {
        match family {
            Exponential { rate } => ("Exponential".into(), vec![rate]),
            Normal { mean, std } => ("Normal".into(), vec![mean, std]),
            LogNormal { mu, sigma } => ("LogNormal".into(), vec![mu, sigma]),
            Uniform { low, high } => ("Uniform".into(), vec![low, high]),
            Constant { value, tick } => ("Constant".into(), vec![value, tick]),
        }
    }
}

impl Family {
    pub(super) fn validate(self) -> Result<()> {
        let finite = |name: &str, value: f64| {
            ensure!(value.is_finite(), "{name} must be finite, not {value}");
            Ok(())
        };
        let positive = |name: &str, value: f64| {
            ensure!(
                value > 0.0 && value.is_normal(),
                "{name} must be positive and finite, not {value:?}"
            );
            Ok(())
        };
        match self {
            Exponential { rate } => positive("rate", rate),
            Normal { mean, std } => finite("mean", mean).and(positive("std", std)),
            LogNormal { mu, sigma } => finite("mu", mu).and(positive("sigma", sigma)),
            Uniform { low, high } => finite("low", low).and(positive("high - low", high - low)),
            Constant { value, tick } => finite("value", value).and(positive("tick", tick)),
        }
    }

    /// The log density at `x`: `-inf` outside the support.
    pub fn log_density(self, x: f64) -> f64 {
        let normal = |z: f64, scale: f64| -0.5 * z * z - scale.ln() - LN_SQRT_TAU;
        match self {
            Exponential { rate } if x >= 0.0 => rate.ln() - rate * x,
            Normal { mean, std } => normal((x - mean) / std, std),
            LogNormal { mu, sigma } if x > 0.0 => {
                let log = x.ln();
                normal((log - mu) / sigma, sigma) - log
            }
            Uniform { low, high } if (low..=high).contains(&x) => -(high - low).ln(),
            Constant { value, tick } if (x - value).abs() <= 0.5 * tick => -tick.ln(),
            _ => f64::NEG_INFINITY,
        }
    }

    /// The probability of at most `x`.
    pub fn cdf(self, x: f64) -> f64 {
        match self {
            Exponential { rate } => -(-rate * x.max(0.0)).exp_m1(),
            Normal { mean, std } => normal_cdf((x - mean) / std),
            LogNormal { mu, sigma } => normal_cdf((x.max(0.0).ln() - mu) / sigma),
            Uniform { low, high } => ((x - low) / (high - low)).clamp(0.0, 1.0),
            Constant { value, tick } => ((x - value) / tick + 0.5).clamp(0.0, 1.0),
        }
    }

    /// The probability of more than `x`, which keeps its digits far out in the tail.
    pub fn survival(self, x: f64) -> f64 {
        match self {
            Exponential { rate } => (-rate * x.max(0.0)).exp(),
            Normal { mean, std } => normal_cdf((mean - x) / std),
            LogNormal { mu, sigma } => normal_cdf((mu - x.max(0.0).ln()) / sigma),
            Uniform { .. } | Constant { .. } => 1.0 - self.cdf(x),
        }
    }

    /// The expected value.
    pub fn mean(self) -> f64 {
        match self {
            Exponential { rate } => 1.0 / rate,
            Normal { mean, .. } | Constant { value: mean, .. } => mean,
            LogNormal { mu, sigma } => (mu + 0.5 * sigma * sigma).exp(),
            Uniform { low, high } => low.midpoint(high),
        }
    }

    /// The value whose rank is that of `z` in the standard normal law.
    pub(crate) fn at_score(self, z: f64) -> f64 {
        match self {
            Exponential { rate } if z < 0.0 => -(-normal_cdf(z)).ln_1p() / rate,
            Exponential { rate } => -normal_cdf(-z).ln() / rate,
            Normal { mean, std } => mean + std * z,
            LogNormal { mu, sigma } => (mu + sigma * z).exp(),
            Uniform { low, high } => low + (high - low) * normal_cdf(z),
            Constant { value, tick } => value + tick * (normal_cdf(z) - 0.5),
        }
    }

    /// The probability of drawing at most `x`. Unlike [`cdf`](Self::cdf), it takes a constant as a point.
    pub fn drawn_cdf(self, x: f64) -> f64 {
        if let Constant { value, .. } = self { f64::from(x >= value) } else { self.cdf(x) }
    }

    /// The least value whose [`drawn_cdf`](Self::drawn_cdf) reaches `level`.
    pub fn quantile(self, level: f64) -> f64 {
        match self {
            Constant { value, .. } => value,
            _ => self.at_score(-SQRT_2 * statrs::function::erf::erfc_inv(2.0 * level)),
        }
    }

    /// One random value.
    pub fn draw(self, stream: &mut Stream) -> f64 {
        let value = match self {
            Exponential { rate } => stream.sample::<f64, _>(Exp1) / rate,
            Constant { value, .. } => value,
            _ => self.at_score(stream.sample(StandardNormal)),
        };
        // A sample's marks are finite.
        value.clamp(f64::MIN, f64::MAX)
    }

    /// The KL divergence to `other`, where it has a closed form.
    pub(super) fn exact_kl(self, other: Self) -> Option<f64> {
        match (self, other) {
            (Exponential { rate: p }, Exponential { rate: q }) => Some((p / q).ln() + q / p - 1.0),
            (Normal { mean: a, std: s }, Normal { mean: b, std: t })
            | (LogNormal { mu: a, sigma: s }, LogNormal { mu: b, sigma: t }) => {
                Some((t / s).ln() + 0.5 * ((s / t).powi(2) + ((a - b) / t).powi(2) - 1.0))
            }
            (Normal { .. }, _) => Some(f64::INFINITY),
            _ => None,
        }
    }
}

fn normal_cdf(z: f64) -> f64 {
    0.5 * libm::erfc(-z / SQRT_2)
}
