//! State counts: what was seen to follow a state, or a node of the trie.

use std::ops::Range;

use crate::learn::corpus::Inputs;
use crate::learn::corpus::bins::{BINS, Histogram};

/// The target of an edge on the end of a trace, and of an edge that no trace has taken.
pub const NOWHERE: u32 = u32::MAX;

/// How often one symbol followed, and where it leads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CountedEdge {
    pub symbol: u32,
    pub target: u32,
    pub count: u64,
}

/// The edges of a node or a state.
#[derive(Clone, Debug, Default)]
pub struct Counts {
    /// Sorted by symbol. Some may have a count of 0.
    pub edges: Vec<CountedEdge>,
    /// The marks on each edge, or nothing for a sample without marks.
    pub marks: Vec<Histogram>,
    /// The sum of the edges' counts.
    pub total: u64,
}

/// The log likelihood of some outcomes with these counts, under their own frequencies.
pub fn log_likelihood(counts: impl Iterator<Item = u64> + Clone) -> f64 {
    let total = counts.clone().sum::<u64>() as f64;
    counts.filter(|&count| count > 0).map(|count| count as f64 * (count as f64 / total).ln()).sum()
}

impl Counts {
    /// The index of the edge on `symbol`. Where every symbol has an edge, it takes no search.
    #[inline]
    pub fn find(&self, symbol: u32) -> Result<usize, usize> {
        self.find_near(symbol, symbol as usize)
    }

    /// The same, which takes no search if the index is `guess`.
    #[inline]
    pub fn find_near(&self, symbol: u32, guess: usize) -> Result<usize, usize> {
        match self.edges.get(guess) {
            Some(edge) if edge.symbol == symbol => Ok(guess),
            _ => self.edges.binary_search_by_key(&symbol, |edge| edge.symbol),
        }
    }

    /// The log likelihood of the steps under their own frequencies.
    pub fn log_likelihood(&self) -> f64 {
        log_likelihood(self.edges.iter().map(|edge| edge.count))
    }

    /// The steps on a range of symbols.
    #[inline]
    pub fn total_of(&self, symbols: Range<u32>) -> u64 {
        let (Ok(first) | Err(first)) = self.find(symbols.start);
        let edges = self.edges[first..].iter().take_while(|edge| edge.symbol < symbols.end);
        edges.map(|edge| edge.count).sum()
    }

    /// The steps that might have been on `symbol`: all of them, or with inputs those on its input.
    #[inline]
    pub fn tries(&self, symbol: u32, inputs: Option<&Inputs>) -> u64 {
        inputs.map_or(self.total, |inputs| self.total_of(inputs.alternatives(symbol)))
    }

    /// The edges of each input that has any, with the sum of their counts.
    #[inline]
    pub fn by_input<'a>(
        &'a self,
        inputs: &Inputs,
    ) -> impl Iterator<Item = (&'a [CountedEdge], u64)> {
        let groups = self.edges.chunk_by(|a, b| inputs.of(a.symbol) == inputs.of(b.symbol));
        groups.map(|edges| (edges, edges.iter().map(|edge| edge.count).sum()))
    }

    /// The index of the edge on `symbol`, which is added, leading nowhere, if it is missing.
    #[inline(always)]
    pub fn entry(&mut self, symbol: u32, marked: bool) -> usize {
        match self.edges.get(symbol as usize) {
            Some(edge) if edge.symbol == symbol => symbol as usize,
            _ => self.sparse_entry(symbol, marked),
        }
    }

    fn sparse_entry(&mut self, symbol: u32, marked: bool) -> usize {
        self.find(symbol).unwrap_or_else(|index| {
            self.edges.insert(index, CountedEdge { symbol, target: NOWHERE, count: 0 });
            if marked {
                self.marks.insert(index, [0; BINS]);
            }
            index
        })
    }

    /// Counts `weight` more steps along an edge, with their mark in `bin`.
    #[inline]
    pub fn count(&mut self, index: usize, bin: Option<usize>, weight: u64) {
        self.edges[index].count += weight;
        self.total += weight;
        if let Some(bin) = bin {
            self.marks[index][bin] += weight;
        }
    }

    /// Adds the counts of one of `other`'s edges, and returns the index of the edge that took them.
    #[inline]
    pub fn absorb(&mut self, other: &Self, from: usize) -> usize {
        let index = self.entry(other.edges[from].symbol, !other.marks.is_empty());
        self.count(index, None, other.edges[from].count);
        if let Some(marks) = other.marks.get(from) {
            self.marks[index].iter_mut().zip(marks).for_each(|(sum, count)| *sum += count);
        }
        index
    }

    /// Adds the counts of a state with the same edges.
    pub fn add(&mut self, other: &Self) {
        self.shift(other, u64::wrapping_add);
    }

    /// Takes back what [`add`](Self::add) adds.
    pub fn subtract(&mut self, other: &Self) {
        self.shift(other, u64::wrapping_sub);
    }

    fn shift(&mut self, by: &Self, operation: impl Fn(u64, u64) -> u64) {
        self.total = operation(self.total, by.total);
        for (edge, by) in self.edges.iter_mut().zip(&by.edges) {
            edge.count = operation(edge.count, by.count);
        }
        // An edge without a count has no marks, and in a wide state that is most of them.
        let marks = self.marks.iter_mut().zip(&by.marks).zip(&by.edges);
        for ((own, by), _) in marks.filter(|(_, edge)| edge.count > 0) {
            own.iter_mut().zip(by).for_each(|(count, &by)| *count = operation(*count, by));
        }
    }

    /// Adds an edge for each of `width` symbols that has none.
    pub fn spread(&mut self, width: usize, marked: bool) {
        let stored = self.edges.len();
        if stored == width {
            return;
        }
        let blank = |symbol| CountedEdge { symbol: symbol as u32, target: NOWHERE, count: 0 };
        self.edges.extend((stored..width).map(blank));
        self.marks.resize(if marked { width } else { 0 }, [0; BINS]);
        for index in (0..stored).rev() {
            let edge = std::mem::replace(&mut self.edges[index], blank(index));
            self.edges[edge.symbol as usize] = edge;
            if marked {
                self.marks.swap(index, edge.symbol as usize);
            }
        }
    }

    /// Drops the edges that no trace has taken.
    pub fn compact(&mut self) {
        let mut edges = self.edges.iter();
        self.marks.retain(|_| edges.next().is_some_and(|edge| edge.count > 0));
        self.edges.retain(|edge| edge.count > 0);
    }

    pub fn clear(&mut self) {
        self.edges.clear();
        self.marks.clear();
        self.total = 0;
    }
}
