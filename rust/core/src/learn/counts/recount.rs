//! Counts the corpus through a complete automaton, and keeps apart what follows each edge.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use super::{Automaton, Counts, Lookup, NOWHERE};
use crate::Result;
use crate::learn::Learner;
use crate::learn::corpus::bins::BINS;

/// The most counters for pairs of edges, in all and beside the corpus. The busiest edges get them.
const CELLS_PER_TOKEN: usize = 2;
const MAX_CELLS: usize = 1 << 22;

/// An edge into a state, and what followed it there.
pub struct IncomingCounts {
    /// The state and the index of the edge, or `None` for the start of a trace.
    pub source: Option<(usize, usize)>,
    pub symbol: u32,
    /// It has the edges of the state, in their order.
    pub counts: Counts,
}

/// For each state, the counts of its busier incoming edges.
pub type Incoming = Vec<Vec<IncomingCounts>>;

impl Automaton {
    /// Counts the corpus afresh. Where a trace needs an edge that its state lacks, it is added.
    pub fn recount(&mut self, learner: Learner<'_>) -> Result<Incoming> {
        loop {
            let layout = Layout::new(learner, self);
            let (cells, missing) = layout.count(learner, self)?;
            if missing.is_empty() {
                return Ok(layout.read(&cells, self));
            }
            for (state, symbol) in missing {
                let index = self[state].entry(symbol, learner.corpus.marked);
                self[state].edges[index].target = layout.defaults[symbol as usize];
            }
        }
    }
}

/// Where the counters are.
///
/// Each edge, and the start, has a block of counters for the edges of the state that it enters. The
/// blocks of the light edges into a state are all the same one.
struct Layout {
    /// The counters of one edge in a block: one for each bin of marks, after one for no mark.
    depth: usize,
    size: usize,
    /// The block of each state's light edges.
    shared: Vec<usize>,
    /// The block of each edge of each state.
    blocks: Vec<Vec<usize>>,
    /// The start, and the edges with a block to themselves.
    owners: Vec<Owner>,
    /// Where the busiest edge on each symbol leads.
    defaults: Vec<u32>,
}

struct Owner {
    source: Option<(usize, usize)>,
    symbol: u32,
    target: usize,
    block: usize,
}

/// The counters, and the states and symbols that lack an edge. With any of those, the counts are short.
type Counted = (Vec<u64>, FxHashSet<(usize, u32)>);

impl Layout {
    fn new(learner: Learner<'_>, states: &Automaton) -> Self {
        let corpus = learner.corpus;
        let (depth, mut size) = (if corpus.marked { BINS + 1 } else { 1 }, 0);
        let mut reserve = |state: &Counts| {
            size += state.edges.len() * depth;
            size - state.edges.len() * depth
        };
        let shared: Vec<usize> = states.iter().map(&mut reserve).collect();
        let mut edges = vec![];
        for (state, counts) in states.iter().enumerate() {
            let onward = counts.edges.iter().enumerate().filter(|(_, edge)| edge.target != NOWHERE);
            edges.extend(onward.map(|(index, &edge)| (state, index, edge)));
        }
        edges.sort_by_key(|(_, _, edge)| Reverse(edge.count));
        let mut blocks: Vec<_> = states.iter().map(|state| vec![0; state.edges.len()]).collect();
        let mut last = reserve(&states[0]);
        let room =
            last + MAX_CELLS.min((CELLS_PER_TOKEN * corpus.tokens.len() + (1 << 16)) * depth);
        let mut owners = vec![Owner { source: None, symbol: corpus.end, target: 0, block: last }];
        for (state, index, edge) in edges {
            let (source, target) = (Some((state, index)), edge.target as usize);
            blocks[state][index] = shared[target];
            if edge.count >= learner.parameters.least_edge_traces && last < room {
                last = reserve(&states[target]);
                blocks[state][index] = last;
                owners.push(Owner { source, symbol: edge.symbol, target, block: last });
            }
        }
        Self {
            depth,
            size,
            shared,
            blocks,
            owners,
            defaults: states.default_targets(corpus.width()),
        }
    }

    fn count(&self, learner: Learner<'_>, states: &[Counts]) -> Result<Counted> {
        let Learner { corpus, job, .. } = learner;
        // An edge's place in its state's blocks, and the block that it leads to.
        let lookup = Lookup::new(corpus, states, |state, index| {
            ((index * self.depth) as u32, self.blocks[state][index])
        });
        // Each part has counters of its own, which must cost little beside its tokens.
        let nb_parts = (corpus.tokens.len() / (self.size + (1 << 14))).clamp(1, job.threads());
        let parts = job.map(corpus.parts(nb_parts), |traces| {
            let (mut cells, mut missing) = (vec![0; self.size], FxHashSet::default());
            corpus.walk(traces, (0, self.owners[0].block), job, |(state, block), step| {
                let (symbol, bin) = (step.token.symbol(), step.token.bin());
                let Some((target, (offset, next))) = lookup.get(state, symbol) else {
                    missing.insert((state as usize, symbol));
                    let target = self.defaults[symbol as usize];
                    return (target, self.shared.get(target as usize).copied().unwrap_or(0));
                };
                cells[block + offset as usize + bin.map_or(0, |bin| bin + 1)] += step.weight;
                (target, next)
            })?;
            Ok((cells, missing))
        })?;
        let add = |mut sums: Counted, (cells, missing): Counted| {
            sums.0.iter_mut().zip(cells).for_each(|(sum, count)| *sum += count);
            sums.1.extend(missing);
            sums
        };
        Ok(parts.into_iter().reduce(add).unwrap_or_default())
    }

    /// Gives the states their counts, and returns those of their incoming edges.
    fn read(self, cells: &[u64], states: &mut [Counts]) -> Incoming {
        let read = |counts: &mut Counts, block: usize| {
            let cells = cells[block..].chunks(self.depth).take(counts.edges.len());
            for (index, cells) in cells.enumerate() {
                counts.edges[index].count = cells.iter().sum();
                if let Some(marks) = counts.marks.get_mut(index) {
                    marks.copy_from_slice(&cells[1..]);
                }
            }
            counts.total = counts.edges.iter().map(|edge| edge.count).sum();
        };
        states.iter_mut().zip(&self.shared).for_each(|(state, &block)| read(state, block));
        let mut incoming: Incoming = states.iter().map(|_| vec![]).collect();
        for &Owner { source, symbol, target, block } in &self.owners {
            let mut counts = states[target].clone();
            read(&mut counts, block);
            states[target].add(&counts);
            incoming[target].push(IncomingCounts { source, symbol, counts });
        }
        incoming
    }
}
