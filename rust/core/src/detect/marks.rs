//! The weight of a mark. It depends on the chance of a mark at least as odd, so it has no unit.

use std::cmp::Ordering;

use super::steps::{POWER, USUAL, weight_of};
use super::tails::Tail;
use crate::model::marked::{Categorical, Law, Mixture};

/// Weights are tabulated in steps of half a standard deviation, this many to each side of each component.
const HALF_SCORES: i32 = 16;

/// The weights of the marks of one distribution.
#[derive(Debug)]
pub enum MarkWeights {
    Real(RealWeights),
    Category {
        /// The categories that have more than the law's floor, in order, with their weights.
        listed: Vec<(u32, f64)>,
        /// The weight of the others below `size`.
        unlisted: f64,
        size: u32,
        likeliest: u32,
        /// The weight of a category that the model lacks.
        unseen: f64,
    },
}

impl MarkWeights {
    /// Tails are trusted up to the surprisal `horizon`.
    pub fn new(law: &Law, tail: Tail, horizon: f64, unseen: f64) -> Self {
        match law {
            Law::Real(law) => Self::Real(RealWeights::new(law, tail, horizon)),
            Law::Category(Categorical { size, floor, excess }) => {
                // Among a thousand equally likely categories, none is odd.
                let likeliest = floor + excess.iter().map(|entry| entry.1).fold(0.0, f64::max);
                let weight = |excess: f64| tail_weight((floor + excess) / likeliest, horizon);
                let listed = excess.iter().map(|&(category, excess)| (category, weight(excess)));
                Self::Category {
                    listed: listed.collect(),
                    unlisted: weight(0.0),
                    size: *size,
                    likeliest: excess.iter().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |e| e.0),
                    unseen,
                }
            }
        }
    }

    /// What the mark adds to the weight of its step: nothing, if it is usual or missing.
    #[inline]
    pub fn weight(&self, mark: f64) -> f64 {
        match self {
            _ if mark.is_nan() => 0.0,
            Self::Real(scale) => scale.weight(mark),
            Self::Category { size, unseen, .. } if mark as u32 >= *size => *unseen,
            Self::Category { listed, unlisted, .. } => {
                let found = listed.binary_search_by_key(&(mark as u32), |entry| entry.0);
                found.map_or(*unlisted, |index| listed[index].1)
            }
        }
    }

    /// Compares the mark with the median. The likeliest category counts as below, and the others as above.
    #[inline]
    pub fn side(&self, mark: f64) -> Ordering {
        match self {
            Self::Real(scale) => mark.partial_cmp(&scale.median).unwrap_or(Ordering::Equal),
            _ if mark.is_nan() => Ordering::Equal,
            Self::Category { likeliest, .. } if mark as u32 == *likeliest => Ordering::Less,
            Self::Category { .. } => Ordering::Greater,
        }
    }

    /// A value such that every greater mark weighs at least `weight`. It may be infinite.
    pub fn all_outweigh(&self, weight: f64) -> f64 {
        match self {
            Self::Real(scale) => scale.all_outweigh(weight),
            Self::Category { .. } => f64::INFINITY,
        }
    }
}

/// The weights of real marks, interpolated, as a mixture's tails are slow to work out.
#[derive(Debug)]
pub struct RealWeights {
    /// Rising values, with their weights.
    knots: Vec<(f64, f64)>,
    /// The least and the greatest of the longest run of usual values, which need no search.
    usual: (f64, f64),
    median: f64,
    law: Mixture,
    tail: Tail,
    horizon: f64,
}

impl RealWeights {
    fn new(law: &Mixture, tail: Tail, horizon: f64) -> Self {
        let scores = (-HALF_SCORES..=HALF_SCORES).map(|halves| f64::from(halves) / 2.0);
        let mut values: Vec<f64> = (law.components.iter())
            .flat_map(|&(_, family)| scores.clone().map(move |score| family.at_score(score)))
            .filter(|value| value.is_finite())
            .collect();
        if law.zero > 0.0 {
            values.extend([-f64::MIN_POSITIVE, 0.0, f64::MIN_POSITIVE]);
        }
        if tail.may_jump {
            for (_, family) in &law.components {
                let [low, high] = [-8.0, 8.0].map(|score| family.at_score(score));
                let margin = 1e-9 * (family.at_score(1.0) - family.at_score(-1.0));
                let outside = [(low - margin).next_down(), (high + margin).next_up()];
                values.extend(outside.into_iter().filter(|value| value.is_finite()));
            }
        }
        values.sort_by(f64::total_cmp);
        values.dedup();
        let weights: Vec<f64> =
            values.iter().map(|&x| tail_weight((tail.of)(law, x), horizon)).collect();
        // A run of usual values needs only its ends.
        let inner = |i: usize| i > 0 && weights.get(i - 1..=i + 1) == Some(&[0.0; 3]);
        let knots = (0..values.len()).filter(|&i| !inner(i)).map(|i| (values[i], weights[i]));
        let knots: Vec<(f64, f64)> = knots.collect();
        let runs = knots.windows(2).filter(|pair| pair[0].1 == 0.0 && pair[1].1 == 0.0);
        let usual = (runs.map(|pair| (pair[0].0, pair[1].0)))
            .max_by(|a, b| (a.1 - a.0).total_cmp(&(b.1 - b.0)))
            .unwrap_or((f64::INFINITY, f64::NEG_INFINITY));
        Self { knots, usual, median: law.quantile(0.5), law: law.clone(), tail, horizon }
    }

    #[inline]
    fn weight(&self, x: f64) -> f64 {
        if (self.usual.0..=self.usual.1).contains(&x) { 0.0 } else { self.look_up(x) }
    }

    #[inline(never)]
    fn look_up(&self, x: f64) -> f64 {
        let above = self.knots.partition_point(|knot| knot.0 <= x);
        match self.knots.get(above.wrapping_sub(1)..=above) {
            Some(&[(low, first), (high, second)]) => {
                (first + (second - first) * ((x - low) / (high - low))).max(0.0)
            }
            _ => tail_weight((self.tail.of)(&self.law, x), self.horizon),
        }
    }

    fn all_outweigh(&self, weight: f64) -> f64 {
        let Some(last) = self.knots.iter().rposition(|knot| knot.1 < weight) else { return 0.0 };
        let (low, first) = self.knots[last];
        if let Some(&(high, second)) = self.knots.get(last + 1) {
            return low + (high - low) * (weight - first) / (second - first);
        }
        // Past the table, weights only rise.
        let beyond = std::iter::successors(Some(1e-3 * low.abs() + 1e-12), |step| Some(2.0 * step));
        let mut values = beyond.map(|step| low + step);
        values.find(|&x| x.is_infinite() || self.look_up(x) >= weight).unwrap_or(f64::INFINITY)
    }
}

/// The weight of an event of probability `tail`, less that of a usual one.
///
/// Past the horizon the surprisal grows only as its logarithm. Otherwise a law with too thin a tail
/// would let a few normal outliers outweigh every wrong step.
fn tail_weight(tail: f64, horizon: f64) -> f64 {
    if tail >= USUAL {
        return 0.0;
    }
    let surprisal = -libm::log(tail.max(f64::MIN_POSITIVE));
    let trusted = surprisal.min(horizon) + libm::log1p((surprisal - horizon).max(0.0));
    (libm::exp(POWER * trusted) - weight_of(USUAL)).max(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::detect::tails::BY_DENSITY;
    use crate::model::marked::Family::{LogNormal, Normal};
    use crate::util::random;

    #[test]
    fn the_table_follows_the_exact_weights() {
        let components =
            vec![(0.5, LogNormal { mu: 0.0, sigma: 0.7 }), (0.3, Normal { mean: 60.0, std: 2.0 })];
        let law = Mixture { zero: 0.2, components };
        let (scale, mut stream) = (RealWeights::new(&law, BY_DENSITY, 9.0), random::stream(0, 0));
        let drawn = (0..10_000).map(|_| law.draw(&mut stream));
        for x in drawn.chain((-100..1000).map(|x| f64::from(x) / 5.0)) {
            let [table, exact] = [scale.weight(x), tail_weight((BY_DENSITY.of)(&law, x), 9.0)];
            let ratio = (table + weight_of(USUAL)) / (exact + weight_of(USUAL));
            assert!((0.7..1.5).contains(&ratio), "at {x}: {table} for {exact}");
        }
        assert_eq!([0.0, 1.0, 60.0].map(|x| scale.weight(x)), [0.0; 3]);
        assert!([-1.0, 30.0, 1e300].iter().all(|&x| scale.weight(x) > 1e3));
        for weight in [1.0, 100.0, 1e4, 5e4] {
            let least = scale.all_outweigh(weight);
            assert!((1..500).all(|i| scale.weight(least * (1.0 + f64::from(i) / 50.0)) >= weight));
            assert!(least > 60.0 && scale.weight(least / 2.0).min(scale.weight(60.0)) < weight);
        }
    }
}
