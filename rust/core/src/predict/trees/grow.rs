//! Grows one tree on the gradients of a loss, from histograms of the bins.
//!
//! With `G` and `H` the sums of the first and second derivatives over some rows, a split gains
//! `G²/(H + λ)` summed over its sides, less that of the whole (Chen and Guestrin, 2016). It is
//! scaled to be a chi-squared statistic on noise.

use std::ops::{Add, Sub};

use super::tree::{Node, Split, Test, Tree};
use crate::Result;
use crate::predict::features::{Column, FIRST, MISSING, Scale, Table};

/// The sums over some rows.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(16))]
pub struct Sums {
    /// Of the direction in which each score should move.
    pub gradient: f32,
    pub hessian: f32,
    pub rows: f32,
    /// Of the gradient's variance where there is nothing to learn.
    pub variance: f32,
}

impl Add for Sums {
    type Output = Self;
    #[inline]
    fn add(self, other: Self) -> Self {
        let (gradient, hessian) = (self.gradient + other.gradient, self.hessian + other.hessian);
        Self {
            gradient,
            hessian,
            rows: self.rows + other.rows,
            variance: self.variance + other.variance,
        }
    }
}

impl Sub for Sums {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        let (gradient, hessian) = (self.gradient - other.gradient, self.hessian - other.hessian);
        Self {
            gradient,
            hessian,
            rows: self.rows - other.rows,
            variance: self.variance - other.variance,
        }
    }
}

/// λ, which shrinks the step of a few rows toward none.
const RIDGE: f32 = 2.0;
/// The least gain of a split, and what each further category adds to that.
const MIN_GAIN: f32 = 2.0;
const GAIN_PER_CATEGORY: f32 = 0.7;

impl Sums {
    /// Newton's step.
    pub fn step(self) -> f32 {
        self.gradient / (self.hessian + RIDGE)
    }

    fn score(self) -> f32 {
        self.gradient * self.step()
    }
}

/// A column that a tree may split.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub column: usize,
    /// What its gains are divided by: noise gains more where the rows are not independent.
    pub penalty: f32,
}

pub struct Grower<'a> {
    pub table: &'a Table,
    pub columns: &'a [Column],
    pub candidates: &'a [Candidate],
    /// For each row of the table.
    pub derivatives: &'a [Sums],
    /// The fewest rows on each side of a split.
    pub min_rows: f32,
}

impl Grower<'_> {
    /// A tree of at most `depth` levels of splits, with the `value` of its rows in each leaf.
    pub fn grow(&self, rows: &[u32], depth: usize, value: &dyn Fn(&[u32]) -> f32) -> Result<Tree> {
        let mut nodes = vec![Node { value: 0.0, split: None }];
        self.branch(&mut nodes, 0, (rows, self.histogram(rows)), depth, value);
        nodes.try_into()
    }

    /// The best split of `rows`, if any gains enough.
    pub fn split(&self, rows: &[u32]) -> Option<Split> {
        self.best_split(&self.histogram(rows))
    }

    /// What the best split of `rows` on each candidate gains.
    pub fn gains(&self, rows: &[u32]) -> Vec<f32> {
        let (histogram, mut order) = (self.histogram(rows), vec![]);
        let gain =
            |(candidate, bins)| self.judge(candidate, bins, &mut order).map_or(0.0, |cut| cut.gain);
        self.by_candidate(&histogram).map(gain).collect()
    }

    fn branch(
        &self,
        nodes: &mut Vec<Node>,
        index: usize,
        (rows, mut histogram): (&[u32], Vec<Sums>),
        depth: usize,
        value: &dyn Fn(&[u32]) -> f32,
    ) {
        let may_split = depth > 0 && rows.len() as f32 >= 2.0 * self.min_rows;
        let Some(split) = may_split.then(|| self.best_split(&histogram)).flatten() else {
            nodes[index].value = value(rows);
            return;
        };
        let (sides, no) = (split.part(self.table, rows), nodes.len());
        nodes.resize(no + 2, Node { value: 0.0, split: None });
        let mut histograms = [vec![], vec![]];
        if depth > 1 {
            // The larger side's histogram is what the smaller one leaves of the whole.
            let small = usize::from(sides[1].len() < sides[0].len());
            histograms[small] = self.histogram(&sides[small]);
            histogram
                .iter_mut()
                .zip(&histograms[small])
                .for_each(|(all, &some)| *all = *all - some);
            histograms[1 - small] = histogram;
        }
        let mut mean = 0.0;
        for (child, (side, histogram)) in (no..).zip(sides.iter().zip(histograms)) {
            self.branch(nodes, child, (side, histogram), depth - 1, value);
            mean += nodes[child].value * (side.len() as f32 / rows.len() as f32);
        }
        nodes[index] = Node { value: mean, split: Some((split, no)) };
    }

    fn scale(&self, candidate: &Candidate) -> &Scale {
        &self.columns[candidate.column].scale
    }

    /// The sums in every bin of one candidate after another.
    fn histogram(&self, rows: &[u32]) -> Vec<Sums> {
        let mut size = 0;
        let place = |candidate| {
            let first = size;
            size += self.scale(candidate).nb_bins();
            (candidate.column, first)
        };
        let places: Vec<(usize, usize)> = self.candidates.iter().map(place).collect();
        let mut histogram = vec![Sums::default(); size];
        for &row in rows {
            let (bins, derivatives) = (self.table.row(row), self.derivatives[row as usize]);
            for &(column, first) in &places {
                let sums = &mut histogram[first + usize::from(bins[column])];
                *sums = *sums + derivatives;
            }
        }
        histogram
    }

    /// Each candidate with its part of a histogram.
    fn by_candidate<'h>(
        &self,
        mut histogram: &'h [Sums],
    ) -> impl Iterator<Item = (&Candidate, &'h [Sums])> {
        self.candidates.iter().map_while(move |candidate| {
            Some((candidate, histogram.split_off(..self.scale(candidate).nb_bins())?))
        })
    }

    fn best_split(&self, histogram: &[Sums]) -> Option<Split> {
        let (mut best, mut best_gain, mut order) = (None, MIN_GAIN, vec![]);
        for (candidate, bins) in self.by_candidate(histogram) {
            let cut = self.judge(candidate, bins, &mut order);
            if let Some(cut) = cut.filter(|cut| cut.gain > best_gain) {
                let split = cut.split(candidate.column, self.scale(candidate), &order);
                (best, best_gain) = (Some(split), cut.gain);
            }
        }
        best
    }

    /// A candidate's best cut, with its gain after penalties. It leaves the bins that it cuts in `order`.
    fn judge(
        &self,
        candidate: &Candidate,
        bins: &[Sums],
        order: &mut Vec<(u8, Sums)>,
    ) -> Option<Cut> {
        let (missing, values) = (bins[usize::from(MISSING)], &bins[FIRST.into()..]);
        // Whether a bin is empty is too hard to foresee for a branch.
        order.resize(values.len(), Default::default());
        let mut filled = 0;
        for (bin, &sums) in values.iter().enumerate() {
            order[filled] = (bin as u8, sums);
            filled += usize::from(sums.rows > 0.0);
        }
        order.truncate(filled);
        let mut freedom = 0.0;
        if matches!(self.scale(candidate), Scale::Categories(_)) {
            // The best subset is a run in the order of the steps (Fisher, 1958). Sorting fits
            // noise, by about one unit of gain for each category.
            order.sort_by(|a, b| a.1.step().total_cmp(&b.1.step()));
            freedom = GAIN_PER_CATEGORY * order.len().saturating_sub(2) as f32;
        }
        let cut = self.best_cut(order, missing)?;
        Some(Cut { gain: cut.gain / candidate.penalty - freedom, ..cut })
    }

    fn best_cut(&self, order: &[(u8, Sums)], missing: Sums) -> Option<Cut> {
        let total = order.iter().fold(missing, |total, &(_, sums)| total + sums);
        let (mut best, mut best_score, mut below) = (None, total.score(), Sums::default());
        for (index, &(_, sums)) in order.iter().enumerate() {
            below = below + sums;
            let mut consider = |low: Sums, missing: Option<bool>| {
                let high = total - low;
                if low.rows.min(high.rows) >= self.min_rows {
                    let score = low.score() + high.score();
                    if score > best_score {
                        (best, best_score) =
                            (Some((index + 1, missing, high.rows > low.rows)), score);
                    }
                }
            };
            if missing.rows > 0.0 {
                consider(below, Some(true));
                consider(below + missing, Some(false));
            } else {
                consider(below, None);
            }
        }
        let gain =
            (best_score - total.score()) * (total.hessian + RIDGE) / (total.variance + RIDGE);
        best.map(|(nb_low, missing, mostly_high)| Cut { gain, nb_low, missing, mostly_high })
    }
}

/// A division of ordered bins into a low and a high side.
struct Cut {
    gain: f32,
    nb_low: usize,
    /// Whether missing values go to the high side.
    missing: Option<bool>,
    mostly_high: bool,
}

impl Cut {
    fn split(&self, column: usize, scale: &Scale, order: &[(u8, Sums)]) -> Split {
        let (low, high) = order.split_at(self.nb_low);
        if let Scale::Cuts(cuts) = scale {
            // Past the last cut, the split only asks whether the value is missing.
            let cut = if high.is_empty() { cuts.len() as u8 } else { low[low.len() - 1].0 };
            return Split { column, test: Test::Above(cut), missing: self.missing };
        }
        // The smaller side is listed, so that a category that is new here goes with the larger.
        let (listed, missing) = match self.mostly_high {
            true => (low, self.missing.map(|is_high| !is_high)),
            false => (high, self.missing),
        };
        let mut categories: Vec<u8> = listed.iter().map(|&(category, _)| category).collect();
        categories.sort_unstable();
        Split { column, test: Test::Among(categories), missing }
    }
}
