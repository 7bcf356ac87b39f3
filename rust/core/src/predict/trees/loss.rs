//! What a sum of trees estimates, and how its errors are counted.

use super::grow::Sums;
use crate::numeric::quantile::{Tie, unweighted};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    /// Targets are 0 or 1, and a score is the log-odds of 1.
    Logistic,
    /// A score is the targets' median.
    Absolute,
}

pub fn probability(log_odds: f64) -> f64 {
    1.0 / (1.0 + (-log_odds).exp())
}

/// The upper of the middle values, or 0 without any.
pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    unweighted(values, 0.5, Tie::Upper).unwrap_or(0.0)
}

impl Loss {
    pub fn of(self, target: f64, score: f64) -> f64 {
        match self {
            Self::Logistic => (if target > 0.5 { -score } else { score }).exp().ln_1p(),
            Self::Absolute => (target - score.max(0.0)).abs(),
        }
    }

    /// For a row whose score moves by `unit` times a tree's value.
    pub fn derivatives(self, target: f64, score: f64, unit: f32) -> Sums {
        let (gradient, hessian) = match self {
            Self::Logistic => {
                let p = probability(score);
                (target - p, p * (1.0 - p))
            }
            Self::Absolute => (f64::from(i8::from(target > score) - i8::from(target < score)), 1.0),
        };
        let (gradient, hessian) = (unit * gradient as f32, unit * hessian as f32);
        Sums { gradient, hessian, rows: 1.0, variance: unit * hessian }
    }
}
