//! Cuts a feature's values into a few bins, at numbers that are easy to read.

use serde::{Deserialize, Serialize};

use crate::numeric::rounding::roundest_in;

/// The bin of a value that the log leaves empty.
pub const MISSING: u8 = 0;
/// The bin of a value that the log cannot tell, such as the hour without start times.
pub const UNKNOWN: u8 = 1;
/// The bin of the lowest value, or of the first category.
pub const FIRST: u8 = 2;
/// The most bins of a feature.
pub const BINS: usize = 128;
/// The most cuts, or categories with a bin of their own.
const MOST: usize = BINS - FIRST as usize - 1;

/// How values become bins.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scale {
    /// Ascending numbers. A value's bin counts those that it exceeds.
    Cuts(Vec<f64>),
    /// Ascending categories. One more bin is for all others.
    Categories(Vec<f64>),
}

impl Scale {
    /// At most `most` cuts near the quantiles of `values`, round in one of the descending `units`.
    pub fn of_numbers(mut values: Vec<f64>, most: usize, units: &[f64]) -> Self {
        let has_infinity = values.contains(&f64::INFINITY);
        values.retain(|value| value.is_finite());
        values.sort_unstable_by(f64::total_cmp);
        let (most, n) = (most.min(MOST - 1), values.len());
        let mut windows: Vec<_> =
            values.windows(2).map(|pair| (pair[0], pair[1])).filter(|(a, b)| a < b).collect();
        if windows.len() > most {
            let window = |index: usize| {
                // The windows adjoin, so that no round number falls between two of them.
                let [low, high] = [index, index + 1].map(|end| values[end * (n - 1) / most]);
                let next = values.get(values.partition_point(|&value| value <= low))?;
                Some((low, high.max(*next)))
            };
            windows = (0..most).filter_map(window).collect();
        }
        if let Some(&last) = values.last().filter(|_| has_infinity) {
            windows.push((last, 2.0 * last + 1.0));
        }
        let cut = |(low, high)| roundest_in(low, high, units);
        let mut cuts: Vec<f64> = windows.into_iter().map(cut).collect();
        cuts.sort_unstable_by(f64::total_cmp);
        cuts.dedup();
        Self::Cuts(cuts)
    }

    /// A bin for each of the commonest categories. Negative ones are known to be rare.
    pub fn of_categories(mut values: Vec<f64>) -> Self {
        values.retain(|&value| value >= 0.0);
        values.sort_unstable_by(f64::total_cmp);
        let mut runs: Vec<&[f64]> = values.chunk_by(|a, b| a == b).collect();
        runs.sort_by_key(|run| std::cmp::Reverse(run.len()));
        let mut categories: Vec<f64> = runs.iter().take(MOST).map(|run| run[0]).collect();
        categories.sort_unstable_by(f64::total_cmp);
        Self::Categories(categories)
    }

    /// The cuts, or the categories.
    pub fn points(&self) -> &[f64] {
        let (Self::Cuts(points) | Self::Categories(points)) = self;
        points
    }

    /// The number of bins, with [`MISSING`] and [`UNKNOWN`].
    pub fn nb_bins(&self) -> usize {
        usize::from(FIRST) + self.points().len() + 1
    }

    #[inline]
    pub fn bin(&self, value: Option<f64>) -> u8 {
        let Some(value) = value else { return UNKNOWN };
        if value.is_nan() {
            return MISSING;
        }
        let points = self.points();
        // Most symbols have not occurred in a prefix, which puts their features at one end.
        let below = match points {
            [first, ..] if value <= *first => 0,
            [.., last] if value > *last => points.len(),
            _ => points.partition_point(|&point| point < value),
        };
        let is_other = matches!(self, Self::Categories(_)) && points.get(below) != Some(&value);
        FIRST + if is_other { points.len() } else { below } as u8
    }

    pub fn is_valid(&self) -> bool {
        self.points().len() <= MOST && self.points().is_sorted_by(|a, b| a < b)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_are_round_and_part_every_two_values() {
        let values = vec![-7.3, -0.5, 0.26, 0.31, 19_870.0, 20_140.0];
        let scale = Scale::of_numbers(values.clone(), 10, &[]);
        assert_eq!(scale.points(), [-7.0, 0.0, 0.3, 10_000.0, 20_000.0]);
        let bins: Vec<u8> = values.into_iter().map(|value| scale.bin(Some(value))).collect();
        assert_eq!(bins, [2, 3, 4, 5, 6, 7]);
        assert_eq!((scale.bin(Some(f64::NAN)), scale.bin(None)), (MISSING, UNKNOWN));
    }

    #[test]
    fn rare_and_unseen_categories_share_a_bin() {
        let scale = Scale::of_categories(vec![4.0, 1.0, -1.0, 4.0]);
        assert_eq!([1.0, 4.0, -1.0, 2.0, 9.0].map(|value| scale.bin(Some(value))), [2, 3, 4, 4, 4]);
    }
}
