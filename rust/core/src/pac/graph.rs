//! The states and edges that a learner has found, and the smoothed model over them.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Counts;
use super::suffixes::Suffixes;
use crate::{Alphabet, Backoff, Edge, Error, Job, Pdfa, Result, Row, StateId, Symbol};

/// The longest trace that is followed through a graph.
const MAX_LENGTH: usize = 1 << 24;

/// An edge, which may be missing: the state that it leaves, and its symbol.
pub(super) type Exit = (usize, Symbol);

/// A state of a [`Graph`].
#[derive(Clone, Debug, Default)]
pub(super) struct Node {
    pub edges: BTreeMap<Symbol, usize>,
    /// How many of the state's traces go on with each symbol, or END. None is 0.
    pub counts: BTreeMap<Symbol, u128>,
}

impl Node {
    /// A node without edges, which counts the first symbols of `suffixes`.
    pub fn counting<C: Counts>(suffixes: &mut Suffixes<C>, words: &mut C) -> Self {
        let children = suffixes.children(words).iter();
        let counts = children.map(|(&symbol, child)| (symbol, child.count())).collect();
        Self { edges: BTreeMap::new(), counts }
    }

    pub fn total(&self) -> u128 {
        self.counts.values().sum()
    }

    pub fn only_stops(&self) -> bool {
        self.counts.keys().eq([&Symbol::END])
    }

    /// The row in which each of `outcomes` has `floor`, and the frequencies share the rest.
    ///
    /// A symbol without an edge goes to `elsewhere`, and one that was never seen is left to
    /// `uniform`, a row that sends it there too.
    pub fn smoothed(&self, outcomes: usize, floor: f64, around: Surroundings) -> Row {
        let total = self.total();
        let floor = if total == 0 { 1.0 / outcomes as f64 } else { floor };
        let weight = f64::min(outcomes as f64 * floor, 1.0);
        let mut symbols: Vec<Symbol> =
            self.edges.keys().chain(self.counts.keys()).copied().chain([Symbol::END]).collect();
        symbols.sort_unstable();
        symbols.dedup();
        let backs_off = symbols.len() < outcomes && floor > 0.0;
        let edge = |symbol| {
            let count = self.counts.get(&symbol).copied().unwrap_or(0);
            let next = match self.edges.get(&symbol) {
                Some(&next) => StateId(next as u32),
                None if symbol == Symbol::END => around.end,
                None => around.elsewhere,
            };
            let probability = count as f64 / total.max(1) as f64 * (1.0 - weight) + floor;
            Edge { symbol, next, probability, count }
        };
        let backoff = backs_off.then_some(Backoff { row: around.uniform, weight });
        Row { edges: symbols.into_iter().map(edge).collect(), backoff }
    }
}

/// The rows that a smoothed state refers to besides its own successors.
#[derive(Clone, Copy)]
pub(super) struct Surroundings {
    pub end: StateId,
    pub elsewhere: StateId,
    pub uniform: StateId,
}

impl Surroundings {
    /// The row that `uniform` stands for.
    pub fn uniform_row(&self, alphabet: &Alphabet) -> Row {
        let share = 1.0 / (alphabet.len() + 1) as f64;
        let moves = alphabet.symbols().map(|symbol| Edge::new(symbol, self.elsewhere, share));
        moves.chain([Edge::new(Symbol::END, self.end, share)]).collect::<Vec<_>>().into()
    }
}

/// States, numbered in order of discovery, of which the first is the initial one.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub(super) nodes: Vec<Node>,
    /// What traces did after a missing edge, if that was counted. It has no edges.
    pub(super) ground: Node,
}

impl Graph {
    /// Follows `suffixes` from the state `start` until they end or leave the graph.
    ///
    /// `step` is told how many took each symbol or END at a state, and `exits` gains those that left.
    pub(super) fn follow<C: Counts>(
        &self,
        (start, suffixes): (usize, Suffixes<C>),
        words: &mut C,
        exits: &mut BTreeMap<Exit, Suffixes<C>>,
        mut step: impl FnMut(Exit, u128),
        job: &Job,
    ) -> Result<()> {
        // The traces advance together, so that those which meet in a state are read as one group.
        let mut front = BTreeMap::from([(start, suffixes)]);
        for _ in 0..MAX_LENGTH {
            if front.is_empty() {
                return Ok(());
            }
            for (state, suffixes) in std::mem::take(&mut front) {
                job.check()?;
                for (symbol, rest) in suffixes.into_children(words) {
                    step((state, symbol), rest.count());
                    match self.nodes[state].edges.get(&symbol) {
                        Some(&next) => front.entry(next).or_default().absorb(rest),
                        None if symbol == Symbol::END => {}
                        None => exits.entry((state, symbol)).or_default().absorb(rest),
                    }
                }
            }
        }
        Err(Error::Limit(format!("a trace has more than {MAX_LENGTH} symbols, which is the limit")))
    }

    /// Whether some state lacks an edge on one of `nb_symbols`.
    pub fn needs_ground(&self, nb_symbols: usize) -> bool {
        self.nodes.iter().any(|node| node.edges.len() < nb_symbols)
    }

    /// The model in which each outcome of a state of `m` traces has at least `floor(m)`.
    ///
    /// Missing edges go to one more state, the *ground*, which loops to itself. It is uniform if it
    /// has no counts, and is then left out if there is no floor.
    pub fn smoothed(&self, alphabet: Arc<Alphabet>, floor: impl Fn(u128) -> f64) -> Result<Pdfa> {
        let (ground, counted) = (self.nodes.len() as u32, self.ground.total() > 0);
        let has_ground = counted || (self.needs_ground(alphabet.len()) && floor(1) > 0.0);
        let end = ground + u32::from(has_ground);
        let around = Surroundings {
            end: StateId(end),
            elsewhere: StateId(ground),
            uniform: StateId(if counted { end + 1 } else { ground }),
        };
        let row = |node: &Node| node.smoothed(alphabet.len() + 1, floor(node.total()), around);
        let mut rows: Vec<Row> = self.nodes.iter().map(row).collect();
        let uniform = around.uniform_row(&alphabet);
        if counted {
            rows.push(row(&self.ground));
            return Pdfa::new(alphabet, rows, vec![uniform]);
        }
        rows.extend(has_ground.then_some(uniform));
        Pdfa::new(alphabet, rows, vec![])
    }
}
