//! The Kolmogorov-Smirnov search over the prefixes of large samples, with next to no sorting.
//!
//! Two samples of one source differ so little that the bound of a prefix's share prunes almost
//! nothing. But the same bound holds for a narrow range of marks. One pass over the rows, in the
//! order in which they lie in memory, counts the marks of each frequent prefix in the cells of a
//! [`Grid`]. That gives the exact gap at the top of every cell, and a bound inside it. A second pass
//! collects the marks of the few cells whose bound reaches the best gap, and only those are sorted.

mod grid;

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

use grid::Grid;

use super::mark_sets::add;
use super::search::Rules;
use super::{Counts, Event, HalfLines, MarkSet, Tally, Totals};
use crate::util::job::blocks;
use crate::{Job, Result, Sample, Symbol};

/// Smaller samples are quicker to sort.
const MIN_ROWS: usize = 1 << 11;
/// Rows between two checks for cancellation, and per task of the second pass.
const BLOCK: usize = 1 << 15;
/// The most tasks per sample in the first pass, where each has a whole table of cells.
const TABLES: usize = 8;

/// What the first pass found in some rows of one sample.
struct Census {
    /// The marks in each cell. The table is small, so that it stays in the cache.
    cells: Vec<u32>,
    /// The rows that left the grid, by the slot through which they did.
    exits: Vec<u32>,
}

/// An event. Those of a lower prefix, and then of a lower cell, win ties.
#[derive(Clone, Copy)]
struct Candidate {
    node: usize,
    cell: usize,
    /// The threshold, or NaN for any mark.
    mark: f64,
    counts: Counts,
}

/// A cell that may hold the best threshold.
struct Doubt {
    node: usize,
    cell: usize,
    /// The traces with a mark in an earlier cell of the prefix.
    below: Counts,
    inside: Counts,
}

/// What the cells show.
struct Survey {
    /// The largest gap at the top of a cell, or with any mark.
    lead: u128,
    /// The best event with any mark, if it is not known to be beaten.
    unmarked: Option<Candidate>,
    doubts: Vec<Doubt>,
}

/// A mark that some rows of one block have in a doubtful cell.
#[derive(Clone, Copy)]
struct Sighting {
    mark: f64,
    doubt: u32,
    count: u32,
}

/// For each block of rows, its sample and its sightings in order of their doubts.
type Collected = Vec<(usize, Vec<Sighting>)>;

struct Sieve<'a> {
    samples: &'a [Sample; 2],
    grid: Grid,
    totals: Totals,
    rules: Rules,
    job: &'a Job,
}

/// The same as the plain search gives, or `None` where that search must do the work.
pub(super) fn widest_event(
    samples: &[Sample; 2],
    totals: Totals,
    rules: Rules,
    job: &Job,
) -> Result<Option<(Event, Counts)>> {
    let rows = samples[0].len() + samples[1].len();
    let plain_rows = |sample: &Sample| sample.counts().is_none() && sample.len() < 1 << 31;
    let suited = rules.sets.is_some_and(|sets| sets.are_half_lines())
        && rules.ended_runs == samples[0].marks().is_some_and(|marks| marks.at_end)
        && rows >= 2 * MIN_ROWS
        && samples.iter().all(plain_rows);
    if !suited {
        return Ok(None);
    }
    let Some(grid) = Grid::guess(samples, rules, job)? else { return Ok(None) };
    let sieve = Sieve { samples, grid, totals, rules, job };
    let (a, b) = job.join(|| sieve.census(0), || sieve.census(1));
    let (a, b) = (a?, b?);
    let Survey { lead, unmarked, doubts } = sieve.survey(&a.cells, &b.cells);
    let heavy_exit = |(&a, &b): (&u32, &u32)| totals.bound([a.into(), b.into()]) >= lead;
    if a.exits.iter().zip(&b.exits).any(heavy_exit) {
        return Ok(None);
    }
    let Some(collected) = sieve.collect(&doubts)? else { return Ok(None) };
    let thresholds = job.map((0..).zip(&doubts), |(index, &Doubt { node, cell, below, .. })| {
        let best = HalfLines::widest_after(below, &tallies(&collected, index), totals);
        Ok(best.map(|Tally { mark, counts }| Candidate { node, cell, mark, counts }))
    })?;
    let candidates = thresholds.into_iter().chain([unmarked]).flatten();
    let best = candidates.min_by_key(|found| (Reverse(totals.gap(found.counts)), found.cell));
    Ok(best.map(|Candidate { node, mark, counts, .. }| {
        let marks = if mark.is_nan() { MarkSet::Any } else { MarkSet::AtMost(mark) };
        (Event { at_start: true, symbols: sieve.grid.prefix(node), marks }, counts)
    }))
}

impl Sieve<'_> {
    /// Leads a row through `children`, and returns the slot at which it leaves them, if it does.
    #[inline]
    fn walk(
        &self,
        sample: &Sample,
        row: usize,
        children: &[u32],
        mut visit: impl FnMut(usize, f64),
    ) -> Option<usize> {
        let (word, mut node) = (sample.word(row), 0);
        for (position, &mark) in sample.word_marks(row).iter().take(self.rules.depth).enumerate() {
            let slot = self.grid.slot(node, word.get(position).copied().unwrap_or(Symbol::END));
            node = children[slot] as usize;
            if node == 0 {
                return Some(slot);
            }
            visit(self.grid.scales[node].cell(mark), mark);
        }
        None
    }

    /// The first pass.
    fn census(&self, side: usize) -> Result<Census> {
        let sample = &self.samples[side];
        let nb_tasks = self.job.threads().div_ceil(2).min(TABLES);
        let tasks = blocks(sample.len(), sample.len().div_ceil(nb_tasks));
        let mut parts = self.job.map(tasks, |rows| self.count(sample, rows))?;
        let mut whole = parts.swap_remove(0);
        for part in parts {
            whole.cells.iter_mut().zip(part.cells).for_each(|(cell, more)| *cell += more);
            whole.exits.iter_mut().zip(part.exits).for_each(|(exits, more)| *exits += more);
        }
        Ok(whole)
    }

    fn count(&self, sample: &Sample, rows: Range<usize>) -> Result<Census> {
        let mut cells = vec![0; self.grid.nb_cells()];
        let mut exits = vec![0; self.grid.children.len()];
        for row in rows {
            if row % BLOCK == 0 {
                self.job.check()?;
            }
            if let Some(slot) =
                self.walk(sample, row, &self.grid.children, |cell, _| cells[cell] += 1)
            {
                exits[slot] += 1;
            }
        }
        Ok(Census { cells, exits })
    }

    fn survey(&self, a: &[u32], b: &[u32]) -> Survey {
        let (mut lead, mut unmarked, mut doubts) = (0, None, vec![]);
        let counts = |cell: usize| [a[cell], b[cell]].map(u64::from);
        // The gap is widest inside a cell if all of one sample's marks come before the other's.
        let reach = |Doubt { below, inside, .. }: &Doubt| {
            let gap_after = |first| self.totals.gap(add(*below, first));
            gap_after([inside[0], 0]).max(gap_after([0, inside[1]]))
        };
        for (node, scale) in self.grid.scales.iter().enumerate().skip(1) {
            let (cell, all) = (scale.cells().start, scale.cells().map(counts).fold([0, 0], add));
            if self.rules.any_mark && self.totals.gap(all) > lead {
                lead = self.totals.gap(all);
                unmarked = Some(Candidate { node, cell, mark: f64::NAN, counts: all });
            }
            let mut below = [0, 0];
            for cell in scale.cells().skip(1).filter(|&cell| counts(cell) != [0, 0]) {
                let doubt = Doubt { node, cell, below, inside: counts(cell) };
                below = add(below, doubt.inside);
                if reach(&doubt) >= lead {
                    lead = lead.max(self.totals.gap(below));
                    doubts.push(doubt);
                }
            }
        }
        doubts.retain(|doubt| reach(doubt) >= lead);
        Survey { lead, unmarked, doubts }
    }

    /// The second pass. It gives up if the marks would take more room than the samples do.
    fn collect(&self, doubts: &[Doubt]) -> Result<Option<Collected>> {
        // A bit per cell, so that the test of nearly every mark stays in the nearest cache.
        let mut doubtful = vec![0u64; self.grid.nb_cells().div_ceil(64)];
        let mut doubt_at = vec![0; self.grid.nb_cells()];
        // Only the paths to doubtful cells, so that most rows leave after a step or two.
        let mut children = vec![0; self.grid.children.len()];
        for (index, doubt) in (0..).zip(doubts) {
            doubtful[doubt.cell / 64] |= 1 << (doubt.cell % 64);
            doubt_at[doubt.cell] = index;
            let mut node = doubt.node;
            while node > 0 {
                let (parent, symbol) = self.grid.parents[node];
                let child = &mut children[self.grid.slot(parent, symbol)];
                node = if std::mem::replace(child, node as u32) == 0 { parent } else { 0 };
            }
        }
        let rows = |side: usize| if doubts.is_empty() { 0 } else { self.samples[side].len() };
        let tasks = (0..2).flat_map(|side| blocks(rows(side), BLOCK).map(move |rows| (side, rows)));
        let room = AtomicIsize::new(
            self.samples.iter().map(Sample::nb_events).sum::<usize>() as isize / 2,
        );
        let collected = self.job.map(tasks, |(side, rows)| {
            if room.load(Relaxed) < 0 {
                return Ok(None);
            }
            let mut sightings: Vec<Sighting> = vec![];
            // A cell full of ties takes one entry, since each mark is checked against the last.
            let mut last = vec![usize::MAX; doubts.len()];
            for row in rows {
                self.walk(&self.samples[side], row, &children, |cell, mark| {
                    if doubtful[cell / 64] >> (cell % 64) & 1 == 0 {
                        return;
                    }
                    let doubt: u32 = doubt_at[cell];
                    let last = &mut last[doubt as usize];
                    match sightings.get_mut(*last).filter(|seen| seen.mark == mark) {
                        Some(seen) => seen.count += 1,
                        None => {
                            *last = sightings.len();
                            sightings.push(Sighting { mark: mark + 0.0, doubt, count: 1 });
                        }
                    }
                });
            }
            room.fetch_sub(sightings.len() as isize, Relaxed);
            sightings.sort_unstable_by_key(|seen| seen.doubt);
            Ok(Some((side, sightings)))
        })?;
        Ok(collected.into_iter().collect())
    }
}

/// The distinct marks of one doubtful cell, in ascending order.
fn tallies(collected: &Collected, doubt: u32) -> Vec<Tally> {
    let mut tallies = vec![];
    for (side, sightings) in collected {
        let from = &sightings[sightings.partition_point(|seen| seen.doubt < doubt)..];
        tallies.extend(from.iter().take_while(|seen| seen.doubt == doubt).map(|seen| {
            let counts = [0, 1].map(|own| if own == *side { seen.count.into() } else { 0 });
            Tally { mark: seen.mark, counts }
        }));
    }
    tallies.sort_unstable_by(|a, b| a.mark.total_cmp(&b.mark));
    Tally::merge_ties(&mut tallies);
    tallies
}
