//! Solves `x = reward + Px` for a Markov chain that ends, to a small *relative* error in every `x`.
//!
//! Nothing is subtracted. A row keeps its chance of leaving the chain, so the chance of not looping
//! is a sum, and never `1 - p`. That keeps the digits of tiny chances, and of loops near 1.
//!
//! Two methods take turns, on budgets that grow. Eliminating rows, as Grassmann, Taksar and Heyman
//! do, is direct, and suits chains that are small or sparse. Sound value iteration (Quatmann and
//! Katoen, 2018) suits the large ones that elimination would fill in, and bounds its own error.
//! It needs about as many sweeps as a trace has steps, so a chain that hardly ends is eliminated.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::{Error, Job, Result};

/// Iterating ends when each value's bounds are this close, beside the value.
const TOLERANCE: f64 = 1e-12;
/// The entries that elimination may write in its first turn, and in its last. Each turn has four
/// times as many as the one before.
const WORK: (usize, usize) = (1 << 17, 1 << 33);
/// Turns are skipped until one may write each entry this many times, or `SURE_TURN` entries in all.
const REWRITES: usize = 16;
const SURE_TURN: usize = 1 << 21;
/// Iteration gets this many sweeps in a turn, or as long as elimination had if that is more.
const SWEEPS: usize = 1000;
/// Elimination stops at this many entries, of 20 bytes each.
const MAX_ENTRIES: usize = 1 << 26;

/// One equation. Its `moves` and its `exit` sum to 1.
#[derive(Clone, Debug, Default)]
pub struct Equation {
    /// Other rows, or this one, with their probabilities.
    pub moves: Vec<(u32, f64)>,
    pub exit: f64,
    /// At least 0.
    pub reward: f64,
}

impl Equation {
    /// Solves row `own` for its loop: the same equation, given that the chain moves on.
    fn drop_loop(&mut self, own: u32) {
        self.moves.retain(|entry| entry.0 != own);
        let total = self.exit + self.moves.iter().map(|entry| entry.1).sum::<f64>();
        self.moves.iter_mut().for_each(|entry| entry.1 /= total);
        (self.exit, self.reward) = (self.exit / total, self.reward / total);
    }

    /// Replaces the move to row `id` by what that row does, and shows `new` each move that it adds.
    fn substitute(&mut self, id: u32, row: &Self, mut new: impl FnMut(u32)) {
        let Ok(at) = self.moves.binary_search_by_key(&id, |entry| entry.0) else { return };
        let weight = self.moves.remove(at).1;
        let mut merged = Vec::with_capacity(self.moves.len() + row.moves.len());
        let mut old = self.moves.iter().copied().peekable();
        for &(to, probability) in &row.moves {
            merged.extend(std::iter::from_fn(|| old.next_if(|entry| entry.0 < to)));
            let before = old.next_if(|entry| entry.0 == to).map_or_else(
                || {
                    new(to);
                    0.0
                },
                |entry| entry.1,
            );
            merged.push((to, before + weight * probability));
        }
        merged.extend(old);
        merged.shrink_to_fit();
        self.moves = merged;
        self.exit += weight * row.exit;
        self.reward += weight * row.reward;
    }
}

/// The expected sum of the rewards from each row on.
pub fn solve(rows: Vec<Equation>, job: &Job) -> Result<Vec<f64>> {
    let entries: usize = rows.iter().map(|row| row.moves.len() + 1).sum();
    let (mut system, mut work) = (System::new(rows), WORK.0);
    while work < SURE_TURN.min(REWRITES * entries) {
        work *= 4;
    }
    while work <= WORK.1 {
        system.eliminate(work, job)?;
        if system.iterate(work, job)? {
            for &id in system.eliminated.iter().rev() {
                let row = &system.rows[id as usize];
                let later = row.moves.iter().map(|&(to, p)| p * system.values[to as usize]);
                system.values[id as usize] = row.reward + later.sum::<f64>();
            }
            if system.values.iter().any(|value| value.is_nan()) {
                break;
            }
            return Ok(system.values);
        }
        work *= 4;
    }
    Err(Error::Limit("the model's traces wander too long to sum over in floating point".into()))
}

struct System {
    /// An open row has no loop, and moves only to open rows, in rising order.
    rows: Vec<Equation>,
    /// For each row, those that move to it; some may have been eliminated since.
    sources: Vec<Vec<u32>>,
    /// Whether a row is neither known nor eliminated.
    open: Vec<bool>,
    eliminated: Vec<u32>,
    values: Vec<f64>,
}

impl System {
    /// Settles the rows that reach no reward, which are exactly 0, and those that reach an infinite one.
    fn new(mut rows: Vec<Equation>) -> Self {
        let mut sources = vec![vec![]; rows.len()];
        for (id, row) in (0..).zip(&mut rows) {
            row.moves.sort_unstable_by_key(|entry| entry.0);
            row.moves.dedup_by(|next, kept| {
                kept.1 += if next.0 == kept.0 { next.1 } else { 0.0 };
                next.0 == kept.0
            });
            let others = row.moves.iter().filter(|entry| entry.0 != id);
            others.for_each(|entry| sources[entry.0 as usize].push(id));
        }
        let reaching = |wanted: fn(f64) -> bool| {
            let mut found: Vec<bool> = rows.iter().map(|row| wanted(row.reward)).collect();
            let mut stack: Vec<u32> =
                (0..rows.len() as u32).filter(|&i| found[i as usize]).collect();
            while let Some(id) = stack.pop() {
                let is_new = |id: &&u32| !std::mem::replace(&mut found[**id as usize], true);
                stack.extend(sources[id as usize].iter().filter(is_new));
            }
            found
        };
        let (mut open, infinite) = (reaching(|reward| reward > 0.0), reaching(f64::is_infinite));
        open.iter_mut().zip(&infinite).for_each(|(open, infinite)| *open &= !infinite);
        for (id, row) in (0..).zip(&mut rows).filter(|(id, _)| open[*id as usize]) {
            let closed = row.moves.extract_if(.., |entry| !open[entry.0 as usize]);
            row.exit += closed.map(|entry| entry.1).sum::<f64>();
            row.drop_loop(id);
        }
        let values = infinite.iter().map(|&is| if is { f64::INFINITY } else { 0.0 }).collect();
        Self { rows, sources, open, eliminated: vec![], values }
    }

    fn open_rows(&self) -> Vec<usize> {
        (0..self.rows.len()).rev().filter(|&id| self.open[id]).collect()
    }

    /// Markowitz's bound on the entries that eliminating a row adds.
    fn cost(&mut self, id: usize) -> usize {
        self.sources[id].retain(|&source| self.open[source as usize]);
        self.sources[id].len() * self.rows[id].moves.len()
    }

    /// Eliminates the cheapest rows, until none is left or about `work` entries have been written.
    fn eliminate(&mut self, mut work: usize, job: &Job) -> Result<()> {
        let mut entries: usize = self.rows.iter().map(|row| row.moves.len()).sum();
        let mut queue: BinaryHeap<_> =
            self.open_rows().into_iter().map(|id| Reverse((self.cost(id), id))).collect();
        while let Some(Reverse((queued, id))) = queue.pop() {
            job.check()?;
            let cost = self.cost(id);
            if cost > queued {
                queue.push(Reverse((cost, id)));
                continue;
            }
            if cost > work || entries + cost > MAX_ENTRIES {
                break;
            }
            let row = std::mem::take(&mut self.rows[id]);
            for source in std::mem::take(&mut self.sources[id]) {
                let (other, mut loops) = (&mut self.rows[source as usize], false);
                other.substitute(id as u32, &row, |to| {
                    entries += 1;
                    if to == source { loops = true } else { self.sources[to as usize].push(source) }
                });
                if loops {
                    other.drop_loop(source);
                }
                // An allocation costs about as much as this many entries.
                work = work.saturating_sub(other.moves.len() + 32);
            }
            (self.rows[id], self.open[id]) = (row, false);
            self.eliminated.push(id as u32);
        }
        Ok(())
    }

    /// Gauss-Seidel sweeps over the open rows. If they converge, it sets those rows' values.
    ///
    /// After any number of sweeps a row has `gained` some reward, has `left` the chain with some
    /// chance, and `stays` in it otherwise. Its value is `gained` plus `stays` times a mean of
    /// values, and every value lies between the least and the greatest `gained / left`.
    fn iterate(&mut self, work: usize, job: &Job) -> Result<bool> {
        let open = self.open_rows();
        // Sweeps are bound by memory, so the rows are packed in the order in which they are read.
        let mut places = vec![0; self.rows.len()];
        (0..).zip(&open).for_each(|(place, &id)| places[id] = place);
        let rows = || open.iter().map(|&id| &self.rows[id]);
        let heads: Vec<_> = rows().map(|row| (row.reward, row.exit, row.moves.len())).collect();
        let (targets, probabilities): (Vec<u32>, Vec<f64>) =
            rows().flat_map(|row| &row.moves).map(|&(to, p)| (places[to as usize], p)).unzip();
        let mut sums = vec![[0.0, 0.0, 1.0]; open.len()];
        for _ in 0..SWEEPS.max(4 * work / (targets.len() + open.len() + 1)) {
            job.check()?;
            let (mut low, mut high, mut first) = (f64::INFINITY, 0.0_f64, 0);
            for (place, &(mut gained, mut left, len)) in heads.iter().enumerate() {
                let mut stays = 0.0;
                for (&to, p) in targets[first..][..len].iter().zip(&probabilities[first..]) {
                    let next = &sums[to as usize];
                    gained += p * next[0];
                    left += p * next[1];
                    stays += p * next[2];
                }
                (sums[place], first) = ([gained, left, stays], first + len);
                let (least, most) =
                    if left > 0.0 { (gained / left, gained / left) } else { (0.0, f64::MAX) };
                (low, high) = (low.min(least), high.max(most));
            }
            let is_close = |&[gained, _, stays]: &[f64; 3]| {
                stays * (high - low) <= TOLERANCE * (gained + stays * low) + f64::MIN_POSITIVE
            };
            if sums.iter().all(is_close) {
                for (&id, [gained, _, stays]) in open.iter().zip(sums) {
                    self.values[id] = gained + stays * low.midpoint(high);
                }
                return Ok(true);
            }
        }
        Ok(false)
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::util::random::stream;

    #[test]
    fn iterating_agrees_with_eliminating_or_gives_up_where_the_chain_hardly_ends() {
        let (job, mut stream) = (Job::default(), stream(0, 0));
        for (scale, converges) in [(0.9, true), (0.1, true), (1e-9, false), (1e-50, false)] {
            let mut row = |id: u32| {
                let exit = scale * stream.random::<f64>();
                let targets =
                    [(id + 1) % 60, stream.random_range(0..60), stream.random_range(0..60)];
                let moves = targets.map(|to| (to, (1.0 - exit) / 3.0)).into();
                Equation { moves, exit, reward: exit * stream.random::<f64>() }
            };
            let rows: Vec<_> = (0..60).map(&mut row).collect();
            let mut system = System::new(rows.clone());
            assert_eq!(system.iterate(0, &job).unwrap(), converges, "at {scale}");
            for (iterated, eliminated) in system.values.iter().zip(solve(rows, &job).unwrap()) {
                assert!(!converges || (iterated / eliminated - 1.0).abs() < 1e-11);
            }
        }
    }
}
