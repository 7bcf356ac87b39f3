//! Families of sets of marks, each with its own inner maximization.

use std::cmp::Reverse;
use std::f64::consts::LN_2;
use std::fmt::Debug;

use super::MarkSet;
use crate::Symbol;

/// A number of traces in the first sample and in the second.
pub type Counts = [u64; 2];

/// The sizes of two samples. Gaps are integers over the product of both, so ties are exact.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Totals(pub Counts);

impl Totals {
    fn scaled(self, [a, b]: Counts) -> [u128; 2] {
        [u128::from(a) * u128::from(self.0[1]), u128::from(b) * u128::from(self.0[0])]
    }

    /// How far apart the two shares are.
    pub fn gap(self, counts: Counts) -> u128 {
        let [a, b] = self.scaled(counts);
        a.abs_diff(b)
    }

    /// The larger share, which no subset's gap can exceed.
    pub fn bound(self, counts: Counts) -> u128 {
        let [a, b] = self.scaled(counts);
        a.max(b)
    }

    /// The sample with the larger share, unless the shares are equal.
    pub fn leader(self, counts: Counts) -> Option<usize> {
        let [a, b] = self.scaled(counts);
        (a != b).then_some(usize::from(a < b))
    }
}

pub(super) fn add(a: Counts, b: Counts) -> Counts {
    [a[0] + b[0], a[1] + b[1]]
}

/// One value of a mark, and how many traces carry it.
#[derive(Clone, Copy, Debug)]
pub struct Tally {
    /// A real number, or the index of a category.
    pub mark: f64,
    /// The traces that carry it.
    pub counts: Counts,
}

impl Tally {
    /// One tally for each distinct mark, from tallies in ascending order.
    pub(super) fn merge_ties(tallies: &mut Vec<Self>) {
        tallies.dedup_by(|next, kept| {
            let tied = next.mark == kept.mark;
            if tied {
                kept.counts = add(kept.counts, next.counts);
            }
            tied
        });
    }
}

/// A family of sets of marks. To add one, implement this.
pub trait MarkSets: Debug + Sync {
    /// What users call the family.
    fn name(&self) -> &'static str;

    /// Whether it is for categories, as against real marks.
    fn categorical(&self) -> bool;

    /// The logarithm of the most ways in which the sets can split `m` marks.
    fn log_growth(&self, m: f64, nb_categories: usize) -> f64;

    /// The set with the largest gap, given the distinct marks in ascending order.
    fn widest(&self, tallies: &[Tally], totals: Totals) -> Option<(MarkSet, Counts)>;

    /// Whether the sets are exactly the half-lines, which large samples can search without sorting.
    fn are_half_lines(&self) -> bool {
        false
    }
}

/// Single categories, for the supremum distance. The first wins a tie.
#[derive(Debug)]
pub struct OneCategory;

impl MarkSets for OneCategory {
    fn name(&self) -> &'static str {
        "sup"
    }

    fn categorical(&self) -> bool {
        true
    }

    fn log_growth(&self, _: f64, nb_categories: usize) -> f64 {
        (nb_categories as f64).ln_1p()
    }

    fn widest(&self, tallies: &[Tally], totals: Totals) -> Option<(MarkSet, Counts)> {
        let best = tallies.iter().min_by_key(|tally| Reverse(totals.gap(tally.counts)))?;
        Some((MarkSet::Categories(vec![Symbol(best.mark as u32)]), best.counts))
    }
}

/// All sets of categories, for total variation: the best is where one of the samples leads.
#[derive(Debug)]
pub struct AnyCategories;

impl MarkSets for AnyCategories {
    fn name(&self) -> &'static str {
        "tv"
    }

    fn categorical(&self) -> bool {
        true
    }

    fn log_growth(&self, _: f64, nb_categories: usize) -> f64 {
        nb_categories as f64 * LN_2
    }

    fn widest(&self, tallies: &[Tally], totals: Totals) -> Option<(MarkSet, Counts)> {
        let mut leads = [(vec![], [0, 0]), (vec![], [0, 0])];
        for tally in tallies {
            if let Some(side) = totals.leader(tally.counts) {
                let (set, counts) = &mut leads[side];
                set.push(Symbol(tally.mark as u32));
                *counts = add(*counts, tally.counts);
            }
        }
        // The set with the first category wins a tie, whichever sample came first.
        let (set, counts) = leads
            .into_iter()
            .min_by_key(|(set, counts)| (Reverse(totals.gap(*counts)), set.first().copied()))?;
        (!tallies.is_empty()).then_some((MarkSet::Categories(set), counts))
    }
}

/// The sets (-∞, t], for the Kolmogorov-Smirnov distance. The least t wins a tie.
#[derive(Debug)]
pub struct HalfLines;

impl HalfLines {
    /// The best threshold among `tallies`, when the traces `below` have smaller marks than all.
    pub(super) fn widest_after(below: Counts, tallies: &[Tally], totals: Totals) -> Option<Tally> {
        let running = tallies.iter().scan(below, |counts, tally| {
            *counts = add(*counts, tally.counts);
            Some(Tally { mark: tally.mark, counts: *counts })
        });
        running.min_by_key(|tally| Reverse(totals.gap(tally.counts)))
    }
}

impl MarkSets for HalfLines {
    fn name(&self) -> &'static str {
        "ks"
    }

    fn categorical(&self) -> bool {
        false
    }

    fn log_growth(&self, m: f64, _: usize) -> f64 {
        m.ln_1p()
    }

    fn widest(&self, tallies: &[Tally], totals: Totals) -> Option<(MarkSet, Counts)> {
        let best = Self::widest_after([0, 0], tallies, totals)?;
        Some((MarkSet::AtMost(best.mark), best.counts))
    }

    fn are_half_lines(&self) -> bool {
        true
    }
}
