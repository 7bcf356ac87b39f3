//! Sparse elimination, as Grassmann, Taksar and Heyman do it.
//!
//! A row keeps its chance of leaving the chain, so the chance of not looping is a sum, and never
//! `1 - p`. In a chain nothing is then subtracted, which keeps the digits of tiny chances, and of loops
//! near 1.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Matrix, System};
use crate::{Job, Result};

/// Elimination stops at this many entries, of 20 bytes each.
const MAX_ENTRIES: usize = 1 << 26;

/// One row. Its `moves` and its `exit` sum to 1.
#[derive(Default)]
struct Equation {
    moves: Vec<(u32, f64)>,
    exit: f64,
    reward: f64,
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

pub struct Elimination {
    /// An open row has no loop, and moves only to open rows, in rising order.
    rows: Vec<Equation>,
    /// For each row, those that move to it; some may have been eliminated since.
    sources: Vec<Vec<u32>>,
    /// Whether a row is not yet eliminated.
    open: Vec<bool>,
    eliminated: Vec<u32>,
}

impl Elimination {
    pub fn new(system: &System) -> Self {
        let size = system.matrix.len();
        let mut sources = vec![vec![]; size];
        let equation = |id: usize| {
            let mut moves: Vec<_> = system.matrix.row(id).collect();
            moves.sort_unstable_by_key(|entry| entry.0);
            moves.dedup_by(|next, kept| {
                kept.1 += if next.0 == kept.0 { next.1 } else { 0.0 };
                next.0 == kept.0
            });
            moves.iter().for_each(|entry| sources[entry.0 as usize].push(id as u32));
            Equation { moves, exit: system.exits[id], reward: system.rewards[id] }
        };
        let rows = (0..size).map(equation).collect();
        Self { rows, sources, open: vec![true; size], eliminated: vec![] }
    }

    fn open_rows(&self) -> Vec<usize> {
        (0..self.rows.len()).filter(|&id| self.open[id]).collect()
    }

    /// Markowitz's bound on the entries that eliminating a row adds.
    fn cost(&mut self, id: usize) -> usize {
        self.sources[id].retain(|&source| self.open[source as usize]);
        self.sources[id].len() * self.rows[id].moves.len()
    }

    /// Eliminates the cheapest rows, until none is left or about `work` entries have been written.
    pub fn advance(&mut self, mut work: usize, job: &Job) -> Result<()> {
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

    /// The system of the rows that are not yet eliminated.
    pub fn rest(&self, is_chain: bool) -> System {
        let (open, mut places) = (self.open_rows(), vec![0; self.rows.len()]);
        (0..).zip(&open).for_each(|(place, &id)| places[id] = place);
        let (mut matrix, rows) = (Matrix::default(), open.iter().map(|&id| &self.rows[id]));
        for row in rows.clone() {
            matrix.push_row(row.moves.iter().map(|&(to, weight)| (places[to as usize], weight)));
        }
        let (exits, rewards) = rows.map(|row| (row.exit, row.reward)).unzip();
        System { matrix, exits, rewards, is_chain }
    }

    /// The values of all the rows, given those of the [`rest`](Self::rest).
    pub fn substitute_back(&self, rest: Vec<f64>) -> Vec<f64> {
        let mut values = vec![0.0; self.rows.len()];
        self.open_rows().into_iter().zip(rest).for_each(|(id, value)| values[id] = value);
        for &id in self.eliminated.iter().rev() {
            let row = &self.rows[id as usize];
            let later = row.moves.iter().map(|&(to, weight)| weight * values[to as usize]);
            values[id as usize] = row.reward + later.sum::<f64>();
        }
        values
    }
}
