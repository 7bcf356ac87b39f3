//! The probabilistic deterministic automaton.
//!
//! A model is a list of sparse *rows*. Rows `0..n` are the states, row `n` is the final state, which
//! only stops, and any later rows exist only to be backed off to. Stopping is an edge on
//! [`Symbol::END`] into the final state.
//!
//! A row may have a [`Backoff`]. A symbol that the row has no edge for then takes the edge of the
//! back-off row, with its probability multiplied by the weight. So a smoothed model gives every trace
//! a positive probability while its memory follows the edges that were observed.

pub mod distance;
mod likeliest;
pub mod marked;
pub mod mdp;
pub mod questions;
mod reweigh;
mod sampler;
mod saved;
mod summary;
#[cfg(test)]
mod tests;
mod training;
mod validate;
pub mod waits;
pub mod walk;

use std::sync::{Arc, OnceLock};

use bytemuck::{Pod, Zeroable};
pub use marked::Model;
use serde::{Deserialize, Serialize};
pub use training::Training;
use walk::StepTable;
pub use walk::{StepCounts, Walk};

use crate::util::error::ensure;
use crate::{Alphabet, Result, Symbol};

/// The index of a state, or of another row, in one model.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable, Serialize, Deserialize,
)]
#[repr(transparent)]
pub struct StateId(pub u32);

impl StateId {
    /// The state in which every trace starts.
    pub const INITIAL: Self = Self(0);

    /// The state as an index into a table.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// One way out of a state.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Edge {
    /// The symbol emitted, or [`Symbol::END`] for stopping.
    pub symbol: Symbol,
    /// The state entered. Stopping enters the final state.
    pub next: StateId,
    /// The whole probability of the symbol, the back-off's share included.
    pub probability: f64,
    /// How many times the training traces took the edge; 0 if the model was not learned.
    pub count: u128,
}

impl Edge {
    /// An edge of a model that was not learned.
    pub fn new(symbol: Symbol, next: StateId, probability: f64) -> Self {
        Self { symbol, next, probability, count: 0 }
    }

    /// The edge as a state sees it: whole if it is its `own`, and otherwise scaled and uncounted.
    #[inline]
    fn seen_from(self, own: bool, weight: f64) -> Self {
        if own { self } else { Self::new(self.symbol, self.next, weight * self.probability) }
    }
}

/// Where a row sends the symbols that it has no edge for.
///
/// The row is a mixture: with probability `weight` it draws its symbol from `row`. So each of its own
/// edges is at least `weight` times as likely as that symbol is in `row`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Backoff {
    /// The row backed off to.
    pub row: StateId,
    /// Its share of the mixture, in `(0, 1]`.
    pub weight: f64,
}

/// A state, or a row to back off to.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    /// The stored edges. In a [`Pdfa`] they are sorted by symbol, and have positive probability.
    pub edges: Vec<Edge>,
    /// Where the other symbols go. Without it they are impossible.
    pub backoff: Option<Backoff>,
}

impl From<Vec<Edge>> for Row {
    fn from(edges: Vec<Edge>) -> Self {
        Self { edges, backoff: None }
    }
}

impl Row {
    /// The stored edge on `symbol`.
    #[inline]
    pub fn edge(&self, symbol: Symbol) -> Option<&Edge> {
        self.edges.binary_search_by_key(&symbol, |edge| edge.symbol).ok().map(|i| &self.edges[i])
    }
}

/// An immutable, valid PDFA: every state sums to 1 and can reach the final state.
///
/// ```
/// use pdfalearn::{Alphabet, Edge, Pdfa, StateId, Symbol};
///
/// // One state, which loops on symbol 0 and enters the final state on symbol 1.
/// let edges = vec![Edge::new(Symbol(0), StateId(0), 0.5), Edge::new(Symbol(1), StateId(1), 0.5)];
/// let model = Pdfa::new(Alphabet::numbered(2).into(), vec![edges.into()], vec![])?;
/// assert_eq!(model.step(StateId::INITIAL, Symbol(1)).unwrap().next, model.final_state());
/// # Ok::<(), pdfalearn::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Pdfa {
    alphabet: Arc<Alphabet>,
    nb_states: usize,
    rows: Vec<Row>,
    training: Option<Training>,
    /// Tables that are derived on first use.
    scoring: OnceLock<StepTable<f64>>,
    sampling: OnceLock<sampler::Table>,
    visits: OnceLock<Vec<f64>>,
    markov: OnceLock<questions::Markov>,
}

impl Pdfa {
    /// Validates a model. The final state is `states.len()`, and `backoffs` are numbered after it.
    ///
    /// Edges may come in any order, and those of probability 0 are dropped.
    pub fn new(alphabet: Arc<Alphabet>, states: Vec<Row>, backoffs: Vec<Row>) -> Result<Self> {
        let nb_states = states.len();
        let mut rows = states;
        rows.push(vec![Edge::new(Symbol::END, StateId(nb_states as u32), 1.0)].into());
        rows.extend(backoffs);
        let (training, scoring, sampling, visits, markov) = Default::default();
        Self { alphabet, nb_states, rows, training, scoring, sampling, visits, markov }.validated()
    }

    /// The symbols' names.
    pub fn alphabet(&self) -> &Arc<Alphabet> {
        &self.alphabet
    }

    /// The number of states, without the final one.
    pub fn nb_states(&self) -> usize {
        self.nb_states
    }

    /// The states, without the final one.
    pub fn states(&self) -> impl ExactSizeIterator<Item = StateId> + Clone + use<> {
        (0..self.nb_states as u32).map(StateId)
    }

    /// The state that only stops.
    pub fn final_state(&self) -> StateId {
        StateId(self.nb_states as u32)
    }

    /// The states, the final state, and then the rows that are only backed off to.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// What one state or row stores.
    #[inline]
    pub fn row(&self, state: StateId) -> &Row {
        &self.rows[state.index()]
    }

    /// The edge that `symbol` takes from `state`, stored or backed off, if it is possible.
    #[inline]
    pub fn step(&self, state: StateId, symbol: Symbol) -> Option<Edge> {
        self.chain(state).find_map(|(row, weight)| {
            Some(self.row(row).edge(symbol)?.seen_from(row == state, weight))
        })
    }

    /// The probability that `state` emits `symbol`, or stops for [`Symbol::END`].
    pub fn probability(&self, state: StateId, symbol: Symbol) -> f64 {
        self.step(state, symbol).map_or(0.0, |edge| edge.probability)
    }

    /// Every possible edge out of `state`, stored or backed off, sorted by symbol.
    pub fn transitions(&self, state: StateId) -> Vec<Edge> {
        let mut edges = vec![];
        for (row, weight) in self.chain(state) {
            edges.extend(
                self.row(row).edges.iter().map(|edge| edge.seen_from(row == state, weight)),
            );
        }
        // The sort is stable, so the edge that stays is that of the nearest row.
        edges.sort_by_key(|edge| edge.symbol);
        edges.dedup_by_key(|edge| edge.symbol);
        edges
    }

    /// The part of a stored edge's probability that comes from its row's back-off, as an edge.
    pub fn backed_off_part(&self, state: StateId, symbol: Symbol) -> Option<Edge> {
        let Backoff { row, weight } = self.row(state).backoff?;
        self.step(row, symbol).map(|edge| Edge::new(symbol, edge.next, weight * edge.probability))
    }

    /// The edges that `word` takes from the initial state, up to its first impossible symbol.
    pub fn path(&self, word: impl IntoIterator<Item = Symbol>) -> impl Iterator<Item = Edge> {
        word.into_iter().scan(StateId::INITIAL, |state, symbol| {
            self.step(*state, symbol).inspect(|edge| *state = edge.next)
        })
    }

    /// The state that `prefix` reaches. An impossible prefix is an error.
    pub fn state_after(&self, prefix: &[Symbol]) -> Result<StateId> {
        let path = self.path(prefix.iter().copied());
        let (steps, state) =
            path.fold((0, StateId::INITIAL), |(steps, _), edge| (steps + 1, edge.next));
        ensure!(
            steps == prefix.len() && !prefix.contains(&Symbol::END),
            "no trace starts with the prefix"
        );
        Ok(state)
    }

    /// Whether some step may lead back to the initial state.
    pub fn returns_to_start(&self) -> bool {
        self.rows.iter().flat_map(|row| &row.edges).any(|edge| edge.next == StateId::INITIAL)
    }

    /// Whether the model was fitted to a sample, so that its edges have counts.
    pub fn has_counts(&self) -> bool {
        self.rows.iter().flat_map(|row| &row.edges).any(|edge| edge.count > 0)
    }

    /// For each row, whether another backs off to it.
    fn backed_off_to(&self) -> Vec<bool> {
        let mut shared = vec![false; self.rows.len()];
        self.rows.iter().filter_map(|row| row.backoff).for_each(|to| shared[to.row.index()] = true);
        shared
    }

    /// Every row, after the one that it backs off to.
    fn rows_from_the_top(&self) -> Vec<StateId> {
        let mut ids: Vec<StateId> = (0..self.rows.len() as u32).map(StateId).collect();
        ids.sort_by_cached_key(|&id| self.chain(id).count());
        ids
    }

    /// `state` and the rows that it backs off to in turn, each with the product of the weights.
    #[inline]
    pub(crate) fn chain(&self, state: StateId) -> impl Iterator<Item = (StateId, f64)> {
        std::iter::successors(Some((state, 1.0)), |&(row, weight)| {
            self.row(row).backoff.map(|backoff| (backoff.row, weight * backoff.weight))
        })
    }
}

impl PartialEq for Pdfa {
    fn eq(&self, other: &Self) -> bool {
        (&self.alphabet, self.nb_states, &self.rows)
            == (&other.alphabet, other.nb_states, &other.rows)
    }
}
