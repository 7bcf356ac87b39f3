//! The events at one run: having it, and having a mark of some kind there.

use std::cmp::Reverse;
use std::f64::consts::FRAC_PI_2;
use std::ops::Range;

use crate::stats::discrepancy::MarkSet;
use crate::stats::discrepancy::runs::{Place, Runs};
use crate::{Sample, Symbol};

/// The most categories that are tested one by one at a run: the most frequent.
const CATEGORIES: usize = 256;

/// How fine a catalogue is.
#[derive(Clone, Copy)]
pub struct Grain {
    /// An event is left out if fewer traces than this are in it, or fewer are not.
    pub support: u64,
    /// The marks at a run of several symbols, or at a prefix, are left out if fewer traces have the run.
    pub mark_support: u64,
    /// The most thresholds for the real marks at a run.
    pub cuts: usize,
}

/// The events at one run. Each is a range of one list of rows, so a running sum counts them all.
pub struct Chain {
    /// The run.
    pub place: Place,
    /// For events about marks, the rows with the run by ascending mark, and the missing last.
    /// Otherwise the rows with the run or, if they are fewer, those without: tests treat both alike.
    pub rows: Vec<u32>,
    /// The positions in `rows` at which an event or a scope starts or ends, ascending from 0.
    pub stops: Vec<usize>,
    /// The events.
    pub splits: Vec<Split>,
}

/// An event, and the rows that it splits in two.
pub struct Split {
    /// Its marks.
    pub marks: MarkSet,
    /// Its rows, as indices into the chain's stops.
    pub inside: Range<usize>,
    /// The stop before which lie the rows that it splits; `None` for the whole sample.
    ///
    /// Marks are compared among the traces that have them. So a run that only became more frequent
    /// does not look slower, and the traces without it add no noise.
    pub scope: Option<usize>,
    /// Whether it is about having a mark at all, so that the scope has rows without one.
    pub about_missing: bool,
    /// The traces of its rows.
    pub size: u64,
    /// The traces of its scope.
    pub total: u64,
    /// How many times more its share varies than among independent traces, if rows come in groups.
    pub design_effect: f64,
}

impl Split {
    /// Whether it cuts real marks in two.
    pub fn is_threshold(&self) -> bool {
        matches!(self.marks, MarkSet::AtMost(threshold) if threshold.is_finite())
    }
}

impl Chain {
    /// The rows of an event.
    pub fn inside(&self, split: &Split) -> &[u32] {
        &self.rows[self.stops[split.inside.start]..self.stops[split.inside.end]]
    }

    /// The rows that an event splits, unless they are all rows.
    pub fn scope(&self, split: &Split) -> Option<&[u32]> {
        split.scope.map(|stop| &self.rows[..self.stops[stop]])
    }

    /// From 0 for a single symbol, to 3 for four or more. Long runs are many, and are trusted less.
    pub fn complexity(&self) -> usize {
        self.place.length().clamp(1, 4) - 1
    }
}

/// Makes the chains of a sample's runs.
#[derive(Clone, Copy)]
pub struct Cutter<'a> {
    pub sample: &'a Sample,
    /// The sample's traces.
    pub total: u64,
    pub grain: Grain,
    /// Whether no trace has a mark on its first event, as none has a duration there.
    pub first_unmarked: bool,
}

impl Cutter<'_> {
    /// The event of having the run.
    pub fn presence<R: Runs>(&self, tree: &R, node: &R::Node) -> Chain {
        let mut rows: Vec<u32> = tree.marks(node).map(|(row, _)| row as u32).collect();
        let mut size = tree.count(node);
        rows.sort_unstable();
        if 2 * rows.len() > self.sample.len() {
            let mut present = rows.into_iter().peekable();
            let absent = |row: &u32| present.next_if_eq(row).is_none();
            (rows, size) =
                ((0..self.sample.len() as u32).filter(absent).collect(), self.total - size);
        }
        let (marks, total) = (MarkSet::Any, self.total);
        let split = Split {
            marks,
            inside: 0..1,
            scope: None,
            about_missing: false,
            size,
            total,
            design_effect: 1.0,
        };
        let stops = vec![0, rows.len()];
        self.chain(tree.place(node), rows, stops, vec![split])
    }

    /// The events about the mark that ends the run.
    pub fn marks<R: Runs>(&self, tree: &R, node: &R::Node) -> Chain {
        let (mut known, missing): (Vec<_>, Vec<_>) =
            tree.marks(node).partition(|(_, mark)| !mark.is_nan());
        known.sort_unstable_by(|a, b| a.1.total_cmp(&b.1));
        // Each distinct mark, with the rows and the traces up to it.
        let mut steps = vec![(f64::NEG_INFINITY, 0, 0)];
        for tied in known.chunk_by(|a, b| a.1 == b.1) {
            let (_, rows, words) = steps[steps.len() - 1];
            let more: u64 = tied.iter().map(|&(row, _)| self.sample.count(row)).sum();
            steps.push((tied[0].1, rows + tied.len(), words + more));
        }
        let (last, total) = (steps.len() - 1, steps[steps.len() - 1].2);
        let words = |range: &Range<usize>| steps[range.end].2 - steps[range.start].2;
        let categorical = self.sample.categories().is_some();
        let ranges: Vec<Range<usize>> = if categorical {
            let mut ranges: Vec<_> = (0..last).map(|step| step..step + 1).collect();
            ranges.sort_by_key(|range| Reverse(words(range)));
            // Two categories make one split.
            ranges.into_iter().skip(usize::from(last == 2)).take(CATEGORIES).collect()
        } else {
            let reaching =
                |share| steps.partition_point(|step| (step.2 as f64) < share * total as f64);
            // A quantile that falls on the largest mark would split nothing, so it steps back.
            let mut cuts: Vec<_> = self.quantiles(total).map(reaching).collect();
            cuts.iter_mut().for_each(|cut| *cut = (*cut).min(last.saturating_sub(1)));
            cuts.dedup();
            cuts.into_iter().map(|cut| 0..cut).collect()
        };
        let set = |range: &Range<usize>| {
            let symbols =
                steps[range.start + 1..=range.end].iter().map(|step| Symbol(step.0 as u32));
            match categorical {
                true => MarkSet::Categories(symbols.collect()),
                false if range.end == last => MarkSet::AtMost(f64::INFINITY),
                false => MarkSet::AtMost(steps[range.end].0),
            }
        };
        let mut stops = vec![0, known.len(), known.len() + missing.len()];
        stops.extend(ranges.iter().flat_map(|range| [steps[range.start].1, steps[range.end].1]));
        stops.sort_unstable();
        stops.dedup();
        let stop = |step: usize| stops.partition_point(|&stop| stop < steps[step].1);
        let split = |range: Range<usize>, about_missing| Split {
            marks: set(&range),
            inside: stop(range.start)..stop(range.end),
            scope: Some(if about_missing { stops.len() - 1 } else { stop(last) }),
            about_missing,
            size: words(&range),
            total: if about_missing { tree.count(node) } else { total },
            design_effect: 1.0,
        };
        let splits = ranges.into_iter().map(|range| split(range, false));
        // Where first events lack their marks, having one would only mean not being first.
        let place = tree.place(node);
        let single =
            (place.length() == 1).then(|| place.event(self.sample, MarkSet::Any).symbols[0]);
        let is_first = |&(row, _): &(usize, f64)| {
            single == Some(self.sample.word(row).first().copied().unwrap_or(Symbol::END))
        };
        let telling = !(self.first_unmarked && missing.iter().any(is_first));
        let splits = splits.chain(telling.then(|| split(0..last, true))).collect();
        let rows = known.iter().chain(&missing).map(|&(row, _)| row as u32).collect();
        self.chain(place, rows, stops, splits)
    }

    /// Shares that lie evenly on the scale where a share's standard error is constant.
    fn quantiles(&self, words: u64) -> impl Iterator<Item = f64> {
        let parts = (words.isqrt() as usize).clamp(2, self.grain.cuts + 1).next_multiple_of(2);
        (1..parts).map(move |part| libm::sin(FRAC_PI_2 * part as f64 / parts as f64).powi(2))
    }

    fn chain(
        &self,
        place: Place,
        rows: Vec<u32>,
        stops: Vec<usize>,
        mut splits: Vec<Split>,
    ) -> Chain {
        splits.retain(|split| split.size.min(split.total - split.size) >= self.grain.support);
        Chain { place, rows, stops, splits }
    }
}
