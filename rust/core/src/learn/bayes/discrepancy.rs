//! A test of whether pairs of histograms come from one source, which assumes nothing about how they differ.
//!
//! A Bayes factor expects two different states to be as unlike as the prior's draws. So it misses a
//! small difference in each of many symbols, which this test finds, as it does a large one in one cell.

use crate::learn::counts::Counts;

/// Above this χ², a cell's likelihood ratio is computed exactly. Below it, the two are close enough.
const EXACT_ABOVE: f64 = 6.0;

/// The strongest evidence that one cell, or one whole histogram, has given so far.
#[derive(Default)]
pub struct Discrepancy {
    /// In nats, before the correction for the number of cells.
    pub largest: f64,
    pub cells: usize,
    /// The χ² statistic of the current histogram, and its degrees of freedom.
    chi_square: f64,
    freedom: f64,
}

impl Discrepancy {
    /// Adds a cell of the current histogram, which holds `x` of `n` in one sample and `y` of `m` in the other.
    #[inline]
    pub fn add_cell(&mut self, x: f64, n: f64, y: f64, m: f64) {
        let nats = self.add_lone_cell(x, n, y, m);
        // χ² is no guide to a cell in which the smaller sample expects under one count.
        if (x + y) * n.min(m) >= n + m {
            self.chi_square += 2.0 * nats * (1.0 - (x + y) / (n + m));
            self.freedom += 1.0;
        }
    }

    /// The same for a cell that is no part of a histogram. Returns its log likelihood ratio.
    #[inline]
    pub fn add_lone_cell(&mut self, x: f64, n: f64, y: f64, m: f64) -> f64 {
        let nats = likelihood_ratio(x, n, y, m);
        (self.largest, self.cells) = (self.largest.max(nats), self.cells + 1);
        nats
    }

    /// Judges the current histogram as a whole, by Chernoff's bound on the tail of χ², and starts another.
    pub fn end_histogram(&mut self) {
        let Self { chi_square, freedom, largest, .. } = *self;
        if chi_square > freedom + 2.0 * largest {
            let nats = (chi_square - freedom - freedom * (chi_square / freedom).ln()) / 2.0;
            self.largest = largest.max(nats);
        }
        (self.chi_square, self.freedom) = (0.0, 0.0);
    }

    /// Adds the histograms of the next symbol in two states.
    pub fn add_states(&mut self, own: &Counts, other: &Counts) {
        let (n, m) = (own.total as f64, other.total as f64);
        let mut others = other.edges.iter().filter(|edge| edge.count > 0).peekable();
        for edge in own.edges.iter().filter(|edge| edge.count > 0) {
            while let Some(lone) = others.next_if(|twin| twin.symbol < edge.symbol) {
                self.add_cell(0.0, n, lone.count as f64, m);
            }
            let twin = others.next_if(|twin| twin.symbol == edge.symbol);
            self.add_cell(edge.count as f64, n, twin.map_or(0, |twin| twin.count) as f64, m);
        }
        others.for_each(|lone| self.add_cell(0.0, n, lone.count as f64, m));
        self.end_histogram();
    }

    /// Minus the log of a bound on the chance that one source gives histograms this far apart.
    pub fn nats(&self) -> f64 {
        self.largest - (self.cells as f64).ln_1p()
    }
}

/// The log likelihood ratio for `x` of `n` and `y` of `m` having two probabilities and not one.
///
/// If they have one, it passes `t` with probability at most `2 exp(-t)` on each side, by Chernoff's bound.
#[inline]
pub fn likelihood_ratio(x: f64, n: f64, y: f64, m: f64) -> f64 {
    let (hits, all) = (x + y, n + m);
    let gap = (x * m - y * n).powi(2) * all;
    let scale = n * m * hits * (all - hits);
    if gap <= EXACT_ABOVE * scale || scale <= 0.0 {
        return if scale > 0.0 { gap / scale / 2.0 } else { 0.0 };
    }
    let term = |count: f64, size: f64, both: f64| {
        if count > 0.0 { count * (count * all / (size * both)).ln() } else { 0.0 }
    };
    term(x, n, hits) + term(y, m, hits) + term(n - x, n, all - hits) + term(m - y, m, all - hits)
}
