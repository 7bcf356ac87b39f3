//! The time that remains: a forest for its median, and examples for its spread.
//!
//! A prefix is compared with held-out prefixes that were in its state and got a like median. Their
//! quantiles are its interval. Once it has waited, only those that waited longer are like it.

use serde::{Deserialize, Serialize};

use super::history::History;
use super::trees::{Forest, Loss, Settings};
use crate::numeric::lone::round_largest;
use crate::{Job, Result, StateId, Symbol};

/// The fewest prefixes of a group, and the most groups of a state.
const GROUP_SIZE: usize = 100;
const MAX_GROUPS: usize = 12;
/// The fewest cases of a group, and of a state that is not compared with all the others.
const GROUP_CASES: f64 = 40.0;
const STATE_CASES: f64 = 6.0;
/// A log may be too short to show a state's waits if the longest lasted for this share of it.
const LONG: f64 = 1.0 / 3.0;
/// As many waits are then taken to be unseen as lasted for this share of the longest.
const LATE: f64 = 0.25;
/// The most examples that a group keeps.
const MAX_EXAMPLES: usize = 200;
/// The fewest examples that make an estimate for a prefix that has waited.
const MIN_EXAMPLES: usize = 16;
/// Otherwise the time is that of a case that goes on, as a running one is taken to.
const AS_GOOD_AS_ENDED: f64 = 0.99;
/// The same, where only a silence shows the end. That rests on the few longest waits.
const SILENT_FOR_GOOD: f64 = 0.999;
const SETTINGS: Settings = Settings {
    loss: Loss::Absolute,
    depth: 4,
    min_rows: 40.0,
    rate: 0.12,
    min_z: 1.0,
    patience: 10,
    max_rows: 200_000,
    screens: false,
};

/// The seconds until the next event and until the end, in ascending order of the second.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Examples(Vec<(f64, f64)>);

impl Examples {
    /// At most `most` of some examples, each from the middle of an equal share of them.
    fn of(mut all: Vec<(f64, f64)>, most: usize) -> Self {
        all.sort_by(|a, b| a.1.total_cmp(&b.1));
        let size = all.len().min(most);
        let mut kept: Vec<_> =
            (0..size).map(|rank| all[(2 * rank + 1) * all.len() / (2 * size)]).collect();
        round_largest(kept.iter_mut().map(|example| &mut example.0));
        round_largest(kept.iter_mut().map(|example| &mut example.1));
        Self(kept)
    }

    /// Those whose gap is at least `waited`, if there are enough.
    fn waiting(&self, waited: f64, least: usize) -> Option<Vec<(f64, f64)>> {
        let mut waiting = Vec::with_capacity(self.0.len());
        waiting.extend(self.0.iter().filter(|(gap, _)| *gap >= waited));
        (waiting.len() >= least).then_some(waiting)
    }
}

/// The low end, the median and the high end of the examples' remaining times.
///
/// A new value falls below the k-th of n with chance k / (n + 1), which sets the ranks.
fn quantiles(examples: &[(f64, f64)], level: f64) -> [f64; 3] {
    [(1.0 - level) / 2.0, 0.5, (1.0 + level) / 2.0].map(|share| {
        let n = examples.len() as f64;
        let rank = (share * (n + 1.0) - 1.0).clamp(0.0, n - 1.0);
        let (below, above) = (examples[rank as usize].1, examples[rank.ceil() as usize].1);
        below + rank.fract() * (above - below)
    })
}

/// How many independent examples some prefixes are worth, if those of a case are all alike (Kish, 1965).
fn effective_cases(history: &History, rows: &[u32]) -> f64 {
    let mut cases: Vec<u32> = rows.iter().map(|&row| history.table.cases[row as usize]).collect();
    cases.sort_unstable();
    let squares: f64 = cases.chunk_by(|a, b| a == b).map(|same| (same.len() as f64).powi(2)).sum();
    (rows.len() as f64).powi(2) / squares.max(1.0)
}

/// Where each group ends, among prefixes in the order of their `medians`.
fn group_ends(history: &History, rows: &[u32], medians: &[f64]) -> Vec<usize> {
    let size = rows.len().div_ceil(MAX_GROUPS).max(GROUP_SIZE);
    let (mut ends, mut start, mut end) = (vec![], 0, 0);
    while end < rows.len() {
        // Prefixes with one median stay together.
        let last = medians[(end + size).min(rows.len()) - 1];
        end = medians.partition_point(|median| median.total_cmp(&last).is_le());
        if end - start >= size / 2 && effective_cases(history, &rows[start..end]) >= GROUP_CASES {
            ends.push(end);
            start = end;
        }
    }
    // The last few join the group before them.
    ends.last_mut().into_iter().for_each(|last| *last = rows.len());
    ends
}

/// The examples of one state, or of all.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Spread {
    /// In ascending order of their medians, each with the least of them.
    groups: Vec<(f64, Examples)>,
    /// All prefixes, the quarter with the longest gaps, the quarter of those, and so on.
    tails: Vec<Examples>,
}

impl Spread {
    /// Where most visits seem to be `ends`, but events came after long waits, some of the ends are
    /// waits that outlast the log. Each late wait then also stands for one that is twice as long.
    fn new(history: &History, mut held_out: Vec<(u32, f64)>, rows: &[u32], ends: usize) -> Self {
        let longest = rows.iter().map(|&row| history.gaps[row as usize]).fold(0.0, f64::max);
        let is_short =
            ends >= rows.len() && history.span.is_some_and(|span| longest >= LONG * span);
        let late = if is_short { LATE * longest } else { f64::INFINITY };
        let examples = |rows: &[u32]| {
            let example =
                |&row: &u32| (history.gaps[row as usize], history.remaining[row as usize]);
            let unseen = rows.iter().map(example).filter(|example| example.0 > late);
            let unseen = unseen.map(|(gap, remaining)| (2.0 * gap, remaining + gap));
            rows.iter().map(example).chain(unseen).collect::<Vec<_>>()
        };
        // A group keeps only as many examples as are independent, which widens its intervals.
        let group = |rows: &[u32]| {
            let independent = effective_cases(history, rows).round() as usize;
            Examples::of(examples(rows), independent.clamp(MIN_EXAMPLES, MAX_EXAMPLES))
        };
        held_out.sort_by(|a, b| a.1.total_cmp(&b.1));
        let (sorted, medians): (Vec<u32>, Vec<f64>) = held_out.into_iter().unzip();
        let (mut spread, bounds) = (Self::default(), group_ends(history, &sorted, &medians));
        if bounds.len() > 1 {
            let starts = [0].into_iter().chain(bounds.iter().copied());
            let groups = starts
                .zip(&bounds)
                .map(|(start, &end)| (medians[start], group(&sorted[start..end])));
            spread.groups.extend(groups);
        } else if effective_cases(history, rows) >= STATE_CASES {
            spread.groups.push((0.0, group(rows)));
        }
        let mut tail = examples(rows);
        tail.sort_by(|a, b| b.0.total_cmp(&a.0));
        while !tail.is_empty() {
            spread.tails.push(Examples::of(tail.clone(), MAX_EXAMPLES));
            tail.truncate(if tail.len() > MAX_EXAMPLES { tail.len().div_ceil(4) } else { 0 });
        }
        spread
    }

    fn group(&self, median: f64) -> Option<&Examples> {
        let index = self.groups.partition_point(|&(least, _)| least <= median).saturating_sub(1);
        self.groups.get(index).map(|(_, examples)| examples)
    }

    /// The quantiles for a prefix that has outwaited its group.
    fn overdue(&self, waited: f64, level: f64) -> Option<[f64; 3]> {
        let found = self.tails.iter().find_map(|tail| tail.waiting(waited, MIN_EXAMPLES));
        let (examples, waited) = match found {
            Some(examples) => (examples, waited),
            None => {
                // Past the longest waits, more waiting is taken to change nothing.
                let tail = self.tails.last()?;
                let mut gaps: Vec<f64> = tail.0.iter().map(|&(gap, _)| gap).collect();
                let rank = gaps.len().saturating_sub(MIN_EXAMPLES);
                let waited = waited.min(*gaps.select_nth_unstable_by(rank, f64::total_cmp).1);
                (tail.waiting(waited, 1)?, waited)
            }
        };
        Some(quantiles(&examples, level).map(|time| time - waited))
    }

    fn is_valid(&self) -> bool {
        let mut all = self.groups.iter().map(|(_, examples)| examples).chain(&self.tails);
        self.groups.is_sorted_by(|a, b| a.0 <= b.0)
            && all.all(|Examples(all)| !all.is_empty() && all.is_sorted_by(|a, b| a.1 <= b.1))
    }
}

/// The seconds until the end of a case that has not ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Remaining {
    pub forest: Forest,
    /// Whether the end has a duration of its own.
    timed_end: bool,
    /// By state.
    spreads: Vec<Spread>,
    /// For the states with too few examples.
    pooled: Spread,
}

impl Remaining {
    /// The prefixes that are known to go on, and for how long.
    pub fn rows(history: &History) -> Vec<u32> {
        let mut rows = History::known(&history.gaps);
        rows.retain(|&row| !history.remaining[row as usize].is_nan());
        rows
    }

    pub fn fit(history: &History, nb_states: usize, timed_end: bool, job: &Job) -> Result<Self> {
        let all = Self::rows(history);
        let target = |row: usize| history.remaining[row];
        let (forest, mut held_out) = history.fit(all.clone(), target, SETTINGS, job)?;
        if forest.trees.is_empty() {
            // The folds' medians would differ only by chance, and sort the prefixes by their folds.
            held_out = all.iter().copied().zip(forest.scores(&history.table, &all)).collect();
        }
        let mut states = vec![(vec![], vec![], 0); nb_states];
        let state = |row: u32| history.table.states[row as usize].index();
        held_out.iter().for_each(|&(row, median)| states[state(row)].0.push((row, median)));
        all.iter().for_each(|&row| states[state(row)].1.push(row));
        let ends = history.table.rows().into_iter();
        let ends = ends.filter(|&row| history.next[row as usize] == Some(Symbol::END));
        ends.for_each(|row| states[state(row)].2 += 1);
        let spreads = job.map(states, |(held_out, rows, ends)| {
            Ok(Spread::new(history, held_out, &rows, ends))
        })?;
        let pooled = Spread::new(history, held_out, &all, 0);
        Ok(Self { forest, timed_end, spreads, pooled })
    }

    /// Whether a case in this state, has no time left. It ends next with the probability `before` its
    /// silence, and that `after` it.
    pub fn is_over(&self, state: StateId, before: f64, after: f64) -> bool {
        let none_went_on = self.spreads[state.index()].tails.is_empty();
        !self.timed_end && (none_went_on || before >= AS_GOOD_AS_ENDED || after >= SILENT_FOR_GOOD)
    }

    /// The low end, the median and the high end, from the forest's `median` and the time `waited`.
    pub fn interval(&self, state: StateId, median: f64, waited: f64, level: f64) -> [f64; 3] {
        let own = &self.spreads[state.index()];
        let group = own.group(median).or_else(|| self.pooled.group(median));
        let Some(group) = group.or(self.pooled.tails.first()) else { return [0.0; 3] };
        let ([mut low, middle, mut high], mut median) =
            (quantiles(&group.0, level), median.max(0.0));
        if waited > 0.0 {
            let waiting = group.waiting(waited, MIN_EXAMPLES).filter(|_| !own.groups.is_empty());
            [low, median, high] = match waiting {
                Some(waiting) => {
                    // What sets this prefix apart from its group fades as the group thins out.
                    let apart = (median - middle) * waiting.len() as f64 / group.0.len() as f64;
                    let [low, middle, high] = quantiles(&waiting, level).map(|time| time - waited);
                    [low, middle + apart, high]
                }
                None => {
                    let overdue = own.overdue(waited, level);
                    overdue.or_else(|| self.pooled.overdue(waited, level)).unwrap_or_default()
                }
            };
        }
        [low.min(median), median, high.max(median)].map(|time| time.max(0.0))
    }

    pub fn is_valid(&self, nb_states: usize) -> bool {
        self.spreads.len() == nb_states
            && self.spreads.iter().chain([&self.pooled]).all(Spread::is_valid)
    }
}
