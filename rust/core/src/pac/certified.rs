//! Algorithm 4 of Balle's thesis: a candidate becomes a state only if it is certified to be new.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use super::distinct::Test;
use super::graph::{Exit, Graph, Node};
use crate::model::Walk;
use crate::util::error::ensure;
use crate::{Job, Pdfa, Result, Sample, Symbol};

/// A row of the sample, from a position on.
#[derive(Clone, Copy)]
struct Suffix {
    row: usize,
    start: usize,
}

/// The missing edges that traces have reached.
#[derive(Default)]
struct Candidates {
    /// How many traces each has, and their suffixes.
    held: BTreeMap<Exit, (u64, Vec<Suffix>)>,
    /// Every size that each has had. Sizes only grow, so its latest comes out first.
    sizes: BinaryHeap<(u64, Reverse<Exit>)>,
}

impl Candidates {
    fn extend(&mut self, sample: &Sample, arrivals: impl Iterator<Item = (Exit, Suffix)>) {
        let mut grown = BTreeSet::new();
        for (exit, suffix) in arrivals {
            let (count, suffixes) = self.held.entry(exit).or_default();
            *count += sample.count(suffix.row);
            suffixes.push(suffix);
            grown.insert(exit);
        }
        self.sizes.extend(grown.into_iter().map(|exit| (self.held[&exit].0, Reverse(exit))));
    }

    fn take_largest(&mut self) -> Option<(Exit, Vec<Suffix>)> {
        std::iter::from_fn(|| self.sizes.pop())
            .find_map(|(_, Reverse(exit))| Some((exit, self.held.remove(&exit)?.1)))
    }
}

/// What Algorithm 4 found: the graph, and the marked suffixes that each state had when it was found.
pub struct Certified {
    pub(super) graph: Graph,
    /// Each is cut to the depth of the test.
    pub(super) samples: Vec<Sample>,
}

/// The share of the mass that smoothing takes from a law seen `m` times (thesis, section 4.5.1).
pub(super) fn smoothing(m: f64) -> f64 {
    m.cbrt().recip()
}

impl Certified {
    /// Finds up to `n + 1` states. If the source has at most `n`, then with probability `1 − delta`
    /// no test tells apart two samples of one law.
    pub fn new(sample: &Sample, n: usize, delta: f64, test: Test, job: &Job) -> Result<Self> {
        super::check(sample)?;
        ensure!(n > 0, "n must be at least 1, not 0");
        let sample = &if sample.marks().is_some() { sample.clone() } else { sample.collapse() };
        let (states, s) = (n as f64, sample.alphabet().len() as f64);
        let level = delta / (states * (states * s * s / 2.0 + 1.5 * s + 2.0));

        let mut found = Self { graph: Graph::default(), samples: vec![] };
        let mut candidates = Candidates::default();
        let mut suffixes: Vec<_> = (0..sample.len()).map(|row| Suffix { row, start: 0 }).collect();
        let mut entry: Option<Exit> = None;
        loop {
            let candidate = cut(sample, &suffixes, test.depth(n))?;
            let node = first_symbols(&candidate);
            let state = match test.nearest(&found, (&node, &candidate), n, level, job)? {
                Some(state) => state,
                None => {
                    found.graph.nodes.push(node);
                    found.samples.push(candidate);
                    found.samples.len() - 1
                }
            };
            if let Some((source, symbol)) = entry {
                found.graph.nodes[source].edges.insert(symbol, state);
            }
            // No other trace has a new way to go, so this refills every candidate.
            candidates
                .extend(sample, suffixes.iter().filter_map(|&s| found.leave(sample, state, s)));
            let decided: usize = found.graph.nodes.iter().map(|node| node.edges.len()).sum();
            job.begin((decided + candidates.held.len()) as u64);
            job.advance(decided as u64);
            job.check()?;
            match candidates.take_largest().filter(|_| found.samples.len() <= n) {
                Some((exit, held)) => (entry, suffixes) = (Some(exit), held),
                None => return found.recount(sample, job).map(|()| found),
            }
        }
    }

    /// The missing edge by which `suffix` leaves the graph from `state`, and what is then left of it.
    fn leave(&self, sample: &Sample, mut state: usize, suffix: Suffix) -> Option<(Exit, Suffix)> {
        for (position, &symbol) in sample.word(suffix.row).iter().enumerate().skip(suffix.start) {
            match self.graph.nodes[state].edges.get(&symbol) {
                Some(&next) => state = next,
                None => return Some(((state, symbol), Suffix { start: position + 1, ..suffix })),
            }
        }
        None
    }

    /// Replaces the counts that founded each state with those of all its visits.
    fn recount(&mut self, sample: &Sample, job: &Job) -> Result<()> {
        // Smoothing makes every step possible. After a missing edge, a trace is in the ground state.
        let smoothed = self.pdfa(true)?;
        let add = |count: &mut u128, row, _| *count += u128::from(sample.count(row));
        let counts = Walk::new(&smoothed, sample).group(add, |sum, other| *sum += other, job)?;
        let Graph { nodes, ground } = &mut self.graph;
        nodes.iter_mut().for_each(|node| node.counts.clear());
        for (state, symbol, count) in counts.steps {
            nodes.get_mut(state.index()).unwrap_or(ground).counts.insert(symbol, count);
        }
        Ok(())
    }

    /// The states that were certified, without the ground state.
    pub fn nb_states(&self) -> usize {
        self.samples.len()
    }

    /// The model of the symbols: smoothed as in the thesis, or else with plain frequencies.
    pub fn pdfa(&self, smoothed: bool) -> Result<Pdfa> {
        let alphabet = self.samples[0].alphabet();
        let outcomes = (alphabet.len() + 1) as f64;
        let floor = |m: u128| if smoothed { smoothing(m as f64) / outcomes } else { 0.0 };
        self.graph.smoothed(alphabet.clone(), floor)
    }
}

fn first_symbols(sample: &Sample) -> Node {
    let mut node = Node::default();
    for (row, word) in sample.words().enumerate() {
        let symbol = word.first().copied().unwrap_or(Symbol::END);
        *node.counts.entry(symbol).or_default() += u128::from(sample.count(row));
    }
    node
}

/// The suffixes as a sample, each cut to `depth` symbols. A test of that depth cannot see the cut.
fn cut(sample: &Sample, suffixes: &[Suffix], depth: usize) -> Result<Sample> {
    let (mut symbols, mut offsets, mut values) = (vec![], vec![0], vec![]);
    for &Suffix { row, start } in suffixes {
        let rest = &sample.word(row)[start..];
        let length = rest.len().min(depth);
        symbols.extend_from_slice(&rest[..length]);
        offsets.push(symbols.len());
        if let Some(marks) = sample.marks() {
            values.extend(&sample.word_marks(row)[start..][..length + usize::from(marks.at_end)]);
        }
    }
    let mut part = Sample::from_valid(sample.alphabet().clone(), symbols, offsets);
    if sample.counts().is_some() {
        part =
            part.with_counts(suffixes.iter().map(|suffix| sample.count(suffix.row)).collect())?;
    }
    sample.marks().map_or(Ok(part.clone()), |marks| part.with_marks(marks.with_values(values)))
}
