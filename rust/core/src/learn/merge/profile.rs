//! Histograms of some suffixes that pool over branches, and the test of whether two differ.
//!
//! Each suffix falls in at most one cell of each histogram, so the cells of independent suffixes are
//! multinomial, however much the histograms overlap.
//!
//! The suffix of an open trace falls in no cell, since its length and its last symbols are unknown.
//! Two profiles of one state then differ if one has lost more suffixes in this way, but only by as
//! many as it lost beyond the other. The test forgives each cell that much.

use crate::learn::Learner;
use crate::learn::bayes::Discrepancy;
use crate::learn::corpus::{Corpus, Token};

/// The cells of a histogram. Rare symbols share cells, and lengths and counts wrap around.
const CELLS: usize = 64;
/// The commonest symbols have histograms of their own. The others share these.
const SYMBOLS: usize = 4096;
/// The symbols before the end that have a histogram each.
const LAST: usize = 3;

/// A suffix, as the position of its first token and the number of traces that it stands for.
pub type Suffix = (usize, u64);

/// The counts of the cells that some suffixes fall in.
#[derive(Default)]
pub struct Profile {
    pub traces: u64,
    /// Those of them that were cut off.
    open: u64,
    /// By `histogram * CELLS + cell`, in order.
    cells: Vec<(u32, f32)>,
}

/// Makes profiles. Its histograms are, in order:
///
/// - the length, exactly and on a log scale;
/// - each of the last few symbols;
/// - for each symbol, how often it occurs, and what follows it first;
/// - for each `k`, the symbol `k` steps ahead.
pub struct Profiler<'a> {
    corpus: &'a Corpus,
    /// Each symbol's rank by frequency.
    ranks: Vec<u32>,
    /// The most symbols of a suffix that are read.
    pub horizon: usize,
    /// Scratch space, which is all zero between calls: the cells, and the counts within one suffix.
    cells: Vec<f32>,
    occurrences: Vec<u32>,
    /// The tokens that have been read.
    pub work: usize,
}

impl<'a> Profiler<'a> {
    pub fn new(Learner { corpus, prior, .. }: Learner<'a>, horizon: usize) -> Self {
        let mut ranks = vec![0; corpus.width()];
        (0..).zip(prior.commonest_first()).for_each(|(rank, symbol)| ranks[symbol as usize] = rank);
        Self { corpus, ranks, horizon, cells: vec![], occurrences: vec![0; SYMBOLS], work: 0 }
    }

    pub fn profile(&mut self, suffixes: impl Iterator<Item = Suffix>) -> Profile {
        let Self { corpus, ranks, horizon, cells, occurrences, work } = self;
        let rank = |token: Token, room: usize| match ranks[token.symbol() as usize] as usize {
            rank if rank < room => rank,
            rank => room / 2 + rank % (room / 2),
        };
        let ahead = 2 + LAST + 2 * corpus.width().min(SYMBOLS);
        let (mut touched, mut seen, mut traces, mut open) = (vec![], vec![], 0, 0);
        for (start, weight) in suffixes {
            traces += weight;
            let rest = &corpus.tokens[start..];
            let length = rest
                .iter()
                .take(*horizon)
                .take_while(|t| t.symbol() != corpus.end && !t.is_cut())
                .count();
            *work += length;
            if length < *horizon && rest[length].is_cut() {
                open += weight;
                continue;
            }
            cells.resize(cells.len().max((ahead + length) * CELLS), 0.0);
            let mut add = |histogram: usize, cell: usize| {
                let index = histogram * CELLS + cell % CELLS;
                if cells[index] == 0.0 {
                    touched.push(index as u32);
                }
                cells[index] += weight as f32;
            };
            add(0, length);
            add(1, (length * length + 1).ilog2() as usize);
            for (back, &token) in rest[..length].iter().rev().take(LAST).enumerate() {
                add(2 + back, rank(token, CELLS));
            }
            for (step, pair) in rest.windows(2).take(length).enumerate() {
                let symbol = rank(pair[0], SYMBOLS);
                add(ahead + step, rank(pair[0], CELLS));
                if occurrences[symbol] == 0 {
                    seen.push(symbol);
                    add(3 + LAST + 2 * symbol, rank(pair[1], CELLS));
                }
                occurrences[symbol] += 1;
            }
            for symbol in seen.drain(..) {
                add(2 + LAST + 2 * symbol, std::mem::take(&mut occurrences[symbol]) as usize);
            }
        }
        touched.sort_unstable();
        let take = |index: u32| (index, std::mem::take(&mut cells[index as usize]));
        Profile { traces, open, cells: touched.into_iter().map(take).collect() }
    }
}

impl Profile {
    /// Minus the log of a bound on the chance that one source gives two profiles this far apart.
    ///
    /// It is the most that one cell or one histogram shows, less the log of the number of cells.
    /// It stops early once that is sure to pass `enough`, and adds the cells that it read to `work`.
    pub fn discrepancy(&self, other: &Self, enough: f64, work: &mut usize) -> f64 {
        let certain = enough + ((2 * (self.cells.len() + other.cells.len())) as f64).ln();
        let (n, m) = (self.traces as f64, other.traces as f64);
        let (mut a, mut b, mut found) = (&self.cells[..], &other.cells[..], Discrepancy::default());
        let excess_open = self.open as f64 / n - other.open as f64 / m;
        let forgive = |x: f64, y: f64| match y / m - x / n {
            gap if gap > 0.0 && excess_open > 0.0 => [x + n * gap.min(excess_open), y],
            gap if gap < 0.0 && excess_open < 0.0 => [x, y - m * gap.max(excess_open)],
            _ => [x, y],
        };
        let finished = [n - self.open as f64, m - other.open as f64];
        let next = |cells: &[(u32, f32)]| cells.first().map_or(u32::MAX, |cell| cell.0);
        while found.largest <= certain && !(a.is_empty() && b.is_empty()) {
            let end = (next(a).min(next(b)) / CELLS as u32 + 1) * CELLS as u32;
            let mut left = finished;
            let mut weigh = |[x, y]: [f64; 2]| {
                let [x, y] = forgive(x, y);
                found.add_cell(x, n, y, m);
            };
            while let index = next(a).min(next(b))
                && index < end
            {
                let take = |cells: &mut &[(u32, f32)]| match cells.split_first() {
                    Some((first, rest)) if first.0 == index => {
                        *cells = rest;
                        f64::from(first.1)
                    }
                    _ => 0.0,
                };
                let counts = [take(&mut a), take(&mut b)];
                left = [left[0] - counts[0], left[1] - counts[1]];
                weigh(counts);
            }
            weigh(left.map(|count| count.max(0.0)));
            found.end_histogram();
        }
        *work += found.cells;
        found.nats()
    }
}
