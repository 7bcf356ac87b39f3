//! Trees of runs of symbols: a sample's prefixes, or its factors.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::event::mark_at;
use super::{Event, MarkSet};
use crate::data::trie::Node;
use crate::util::memory;
use crate::{Error, Result, Sample, Symbol, Trie};

/// Steps per parallel task.
pub const TASK: usize = 1 << 14;
/// The start of a trace, as the first symbol of a factor.
pub const START: Symbol = Symbol(u32::MAX - 1);

/// A tree whose nodes are runs. A child adds one symbol, so its rows are among its parent's.
pub trait Runs: Sync {
    /// A run that some trace has.
    type Node: Send + Sync;

    /// The sample that the runs come from.
    fn sample(&self) -> &Sample;

    /// The empty run.
    fn root(&self) -> Self::Node;

    /// The runs that are one symbol longer, in order of that symbol.
    fn children(&self, node: &Self::Node) -> Vec<(Symbol, Self::Node)>;

    /// How many traces have the run.
    fn count(&self, node: &Self::Node) -> u64;

    /// About how many steps a visit of the node's rows takes.
    fn size(&self, node: &Self::Node) -> usize;

    /// Each row that has the run, with the mark that ends its first occurrence there, or NaN.
    fn marks(&self, node: &Self::Node) -> impl Iterator<Item = (usize, f64)>;

    /// Where the run can be read.
    fn place(&self, node: &Self::Node) -> Place;
}

/// One occurrence of a run. It stands for the run, and takes no more room for a long one.
#[derive(Clone, Debug)]
pub struct Place {
    row: usize,
    /// Positions in the trace, which is followed by END.
    positions: Range<usize>,
    at_start: bool,
}

impl Place {
    /// Whether the run must start the trace.
    pub fn at_start(&self) -> bool {
        self.at_start
    }

    /// The run's symbols, END included.
    pub fn length(&self) -> usize {
        self.positions.len()
    }

    /// The event of having the run, given the sample that it lies in.
    pub fn event(&self, sample: &Sample, marks: MarkSet) -> Event {
        let symbol = |position| sample.word(self.row).get(position).copied().unwrap_or(Symbol::END);
        let symbols = self.positions.clone().map(symbol).collect();
        Event { at_start: self.at_start, symbols, marks }
    }
}

/// Cuts `nodes` into consecutive pieces that are each worth a task.
pub fn tasks<N>(nodes: &[N], size: impl Fn(&N) -> usize) -> impl Iterator<Item = &[N]> {
    let mut steps = 0;
    nodes.split_inclusive(move |node| {
        steps = size(node) + if steps < TASK { steps } else { 0 };
        steps >= TASK
    })
}

impl Runs for Trie {
    type Node = Node;

    fn sample(&self) -> &Sample {
        self.sample()
    }

    fn root(&self) -> Node {
        self.root()
    }

    fn children(&self, node: &Node) -> Vec<(Symbol, Node)> {
        self.children(node).collect()
    }

    fn count(&self, node: &Node) -> u64 {
        self.count(node)
    }

    fn size(&self, node: &Node) -> usize {
        self.rows(node).len()
    }

    fn marks(&self, node: &Node) -> impl Iterator<Item = (usize, f64)> {
        let rows = self.rows(node).iter().map(|&row| row as usize);
        rows.map(|row| (row, mark_at(self.sample(), row, node.depth().wrapping_sub(1))))
    }

    fn place(&self, node: &Node) -> Place {
        Place { row: self.rows(node)[0] as usize, positions: 0..node.depth(), at_start: true }
    }
}

/// The runs that occur anywhere in a trace, between [`START`] and [`Symbol::END`] inclusive.
pub struct Factors<'a>(&'a Sample);

/// A run and all its occurrences, by row and then from left to right. The root lists none.
pub struct Factor {
    length: usize,
    count: u64,
    occurrences: Vec<Occurrence>,
}

#[derive(Clone, Copy)]
struct Occurrence {
    row: u32,
    /// The position after the run, where 0 is that of the trace's first symbol.
    next: u32,
}

impl<'a> Factors<'a> {
    /// The factors of `sample`.
    pub fn new(sample: &'a Sample) -> Result<Self> {
        let places = sample.nb_events() + 2 * sample.len();
        if places >= u32::MAX as usize {
            return Err(Error::Limit(format!(
                "factors are searched in fewer than {} symbols, starts and ends",
                u32::MAX
            )));
        }
        let bytes = 3 * places * size_of::<Occurrence>();
        memory::ensure_room(bytes as f64, || format!("the factors of {} rows", sample.len()))?;
        Ok(Self(sample))
    }
}

impl Runs for Factors<'_> {
    type Node = Factor;

    fn sample(&self) -> &Sample {
        self.0
    }

    fn root(&self) -> Factor {
        Factor { length: 0, count: self.0.total(), occurrences: vec![] }
    }

    fn children(&self, node: &Factor) -> Vec<(Symbol, Factor)> {
        let mut children: FxHashMap<Symbol, Factor> = FxHashMap::default();
        let mut extend = |symbol, row: u32, next: u32| {
            let empty = || Factor { length: node.length + 1, count: 0, occurrences: vec![] };
            let child = children.entry(symbol).or_insert_with(empty);
            if child.occurrences.last().is_none_or(|last| last.row != row) {
                child.count += self.0.count(row as usize);
            }
            child.occurrences.push(Occurrence { row, next });
        };
        if node.length == 0 {
            for (row, word) in (0..).zip(self.0.words()) {
                let padded = [START].iter().chain(word).chain(&[Symbol::END]);
                (0..).zip(padded).for_each(|(next, &symbol)| extend(symbol, row, next));
            }
        }
        for &Occurrence { row, next } in &node.occurrences {
            let word = self.0.word(row as usize);
            if next as usize <= word.len() {
                extend(word.get(next as usize).copied().unwrap_or(Symbol::END), row, next + 1);
            }
        }
        let mut children: Vec<_> = children.into_iter().collect();
        children.sort_unstable_by_key(|&(symbol, _)| symbol);
        children
    }

    fn count(&self, node: &Factor) -> u64 {
        node.count
    }

    fn size(&self, node: &Factor) -> usize {
        if node.length == 0 { self.0.nb_events() + self.0.len() } else { node.occurrences.len() }
    }

    fn marks(&self, node: &Factor) -> impl Iterator<Item = (usize, f64)> {
        node.occurrences.chunk_by(|a, b| a.row == b.row).map(|in_row| {
            let (row, next) = (in_row[0].row as usize, in_row[0].next as usize);
            (row, mark_at(self.0, row, next.wrapping_sub(1)))
        })
    }

    fn place(&self, node: &Factor) -> Place {
        let (row, next) = (node.occurrences[0].row as usize, node.occurrences[0].next as usize);
        let positions = next.saturating_sub(node.length)..next;
        Place { row, positions, at_start: node.length > next }
    }
}
