//! Draws from a known model by counts: the traces in a state share out its edges by one multinomial.
//!
//! The law is that of drawing trace by trace, and the cost follows what is read, not what is drawn.

use std::collections::BTreeMap;

use rand::RngExt;
use rustc_hash::FxHashMap;

use super::Counts;
use crate::numeric::binomial::{MAX_TRIALS, binomial};
use crate::util::memory;
use crate::util::random::{self, Stream};
use crate::{Edge, Error, Job, Pdfa, Result, Sample, StateId, Symbol};

/// The bytes of a row of a sample with counts, and of a symbol. A growing array holds both twice.
const ROW_BYTES: f64 = 32.0;
const SYMBOL_BYTES: f64 = 8.0;
/// A sample that cannot be larger than this is drawn without a forecast of its size.
const SMALL_BYTES: f64 = 1e8;
/// Longer traces never repeat, so counts save nothing, and even the forecast would take minutes.
const MAX_MEAN_LENGTH: f64 = 1e8;

/// A state's edges as the leaves of a binary tree, so that few traces cost few draws.
struct Choices {
    edges: Vec<Edge>,
    /// Node `i` has the children `2i` and `2i + 1`; the root is 1, and the leaves come last.
    sums: Vec<f64>,
}

impl Choices {
    fn new(edges: Vec<Edge>) -> Self {
        let mut sums = vec![0.0; edges.len()];
        sums.extend(edges.iter().map(|edge| edge.probability));
        for node in (1..edges.len()).rev() {
            sums[node] = sums[2 * node] + sums[2 * node + 1];
        }
        Self { edges, sums }
    }

    /// Shares `count` traces among the edges under `node`.
    fn deal(
        &self,
        node: usize,
        count: u128,
        stream: &mut Stream,
        take: &mut impl FnMut(&Edge, u128),
    ) {
        if count == 0 {
            return;
        }
        if let Some(leaf) = node.checked_sub(self.edges.len()) {
            return take(&self.edges[leaf], count);
        }
        // Only the smaller of two complementary probabilities is accurate in a float.
        let light = 2 * node + usize::from(self.sums[2 * node + 1] < self.sums[2 * node]);
        let taken = binomial(count, self.sums[light] / self.sums[node], stream);
        self.deal(light, taken, stream, take);
        self.deal(light ^ 1, count - taken, stream, take);
    }
}

/// Traces of a known model, whose symbols are drawn only when they are read.
pub struct Simulation<'a> {
    model: &'a Pdfa,
    total: u128,
    stream: Stream,
    choices: FxHashMap<StateId, Choices>,
}

/// Traces that are in one state of the model.
#[derive(Clone, Copy)]
pub struct Walkers {
    state: StateId,
    count: u128,
}

impl<'a> Simulation<'a> {
    /// `total` traces of `model`.
    pub fn new(model: &'a Pdfa, total: u128, seed: u64) -> Result<Self> {
        if total > MAX_TRIALS {
            return Err(Error::Limit(format!("{total} traces; counts go up to {MAX_TRIALS}")));
        }
        Ok(Self { model, total, stream: random::stream(seed, 0), choices: FxHashMap::default() })
    }
}

impl Counts for Simulation<'_> {
    type Group = Walkers;

    fn all(&self) -> (u128, Walkers) {
        (self.total, Walkers { state: StateId::INITIAL, count: self.total })
    }

    fn split(&mut self, group: Walkers, mut part: impl FnMut(Symbol, u128, Walkers)) {
        let choices = (self.choices.entry(group.state))
            .or_insert_with(|| Choices::new(self.model.transitions(group.state)));
        choices.deal(1, group.count, &mut self.stream, &mut |edge, count| {
            part(edge.symbol, count, Walkers { state: edge.next, count });
        });
    }

    /// What follows depends on the state alone, so traces in one state need not be told apart.
    fn join(groups: &mut Vec<Walkers>, group: Walkers) {
        match groups.binary_search_by_key(&group.state, |walkers| walkers.state) {
            Ok(place) => groups[place].count += group.count,
            Err(place) => groups.insert(place, group),
        }
    }
}

/// Draws `n` traces of `model` as distinct rows with counts, in dictionary order.
pub fn sample_counts(model: &Pdfa, n: u64, seed: u64, job: &Job) -> Result<Sample> {
    let length = model.expected_length(job)?;
    if n > 0 && length > MAX_MEAN_LENGTH {
        return Err(Error::Limit(format!(
            "the traces have a mean length of {length:.1e}, and the limit for drawing by counts is {MAX_MEAN_LENGTH:.0e}"
        )));
    }
    // Traces much longer than the states go round loops, and so differ at least in their lengths.
    let rows = f64::min(n as f64, length / model.nb_states() as f64);
    Room::new(n.into()).ensure(rows, rows * length)?;
    if n as f64 * (ROW_BYTES + SYMBOL_BYTES * length) > SMALL_BYTES {
        forecast(Simulation::new(model, n.into(), !seed)?, job)?;
    }
    let mut words = Simulation::new(model, n.into(), seed)?;
    let (mut symbols, mut offsets, mut counts) = (vec![], vec![0], vec![]);
    let (mut prefix, mut stack, mut room) = (vec![], vec![], Room::new(n.into()));
    let mut branch = |group, depth: usize, stack: &mut Vec<_>| {
        let start = stack.len();
        words.split(group, |symbol, _, group| stack.push((depth, symbol, group)));
        stack[start..].sort_unstable_by_key(|&(_, symbol, _)| std::cmp::Reverse(symbol));
    };
    branch(Walkers { state: StateId::INITIAL, count: n.into() }, 0, &mut stack);
    job.begin(n);
    while let Some((depth, symbol, group)) = stack.pop() {
        job.check()?;
        room.ensure(counts.len() as f64, (symbols.len() + depth) as f64)?;
        prefix.truncate(depth);
        if symbol == Symbol::END {
            symbols.extend_from_slice(&prefix);
            offsets.push(symbols.len());
            counts.push(group.count as u64);
            job.advance(group.count as u64);
        } else {
            prefix.push(symbol);
            branch(group, depth + 1, &mut stack);
        }
    }
    Sample::from_valid(model.alphabet().clone(), symbols, offsets).with_counts(counts)
}

/// Checks that memory can hold a growing sample.
struct Room {
    words: u128,
    growth: memory::Growth,
}

impl Room {
    fn new(words: u128) -> Self {
        Self { words, growth: Default::default() }
    }

    fn ensure(&mut self, rows: f64, symbols: f64) -> Result<()> {
        let bytes = rows * ROW_BYTES + symbols * SYMBOL_BYTES;
        let what = || format!("{rows:.1e} of the distinct traces among {}", self.words);
        self.growth.ensure_room(bytes, what)
    }
}

/// Refuses, before any is drawn, distinct traces that memory could not hold.
///
/// At each depth one prefix stands for all those of a similar count, which estimates the size of
/// the whole trie without bias.
fn forecast(mut words: Simulation, job: &Job) -> Result<()> {
    let (total, all) = words.all();
    let (mut room, mut lots) = (Room::new(total), words.stream.clone());
    lots.jump();
    let (mut level, mut depth, mut rows, mut symbols) = (vec![(1.0, all)], 0.0, 0.0, 0.0);
    while !level.is_empty() {
        job.check()?;
        let mut strata = BTreeMap::new();
        for (weight, group) in level {
            words.split(group, |symbol, count, group| {
                if symbol == Symbol::END {
                    (rows, symbols) = (rows + weight, symbols + weight * depth);
                    return;
                }
                let stratum = (count.ilog2(), group.state.0 % 8);
                let (sum, chosen) = strata.entry(stratum).or_insert((0.0, group));
                *sum += weight;
                if lots.random::<f64>() * *sum < weight {
                    *chosen = group;
                }
            });
        }
        level = strata.into_values().collect();
        depth += 1.0;
        // Each prefix that is still open holds at least one more trace.
        let open: f64 = level.iter().map(|(weight, _)| weight).sum();
        room.ensure(rows + open, symbols + open * depth)?;
    }
    Ok(())
}
