//! The counted automaton: what every stage of the learner builds, reads or changes.

mod incoming;
mod index;
mod lookup;
mod recount;
mod state;

use std::collections::VecDeque;
use std::hash::Hash;
use std::mem;
use std::ops::{Deref, DerefMut};

pub use incoming::IncomingEdges;
pub use index::Index;
pub use lookup::Lookup;
pub use recount::{Incoming, IncomingCounts};
pub use state::{CountedEdge, Counts, NOWHERE, log_likelihood};

use rustc_hash::FxHashMap;

use super::Learner;
use super::corpus::Corpus;
use super::log::Access;
use crate::{Job, Result};

/// A deterministic automaton whose edges count the traces that took them. State 0 is the initial one.
#[derive(Clone, Debug, Default)]
pub struct Automaton(pub Vec<Counts>);

impl Deref for Automaton {
    type Target = Vec<Counts>;

    fn deref(&self) -> &Vec<Counts> {
        &self.0
    }
}

impl DerefMut for Automaton {
    fn deref_mut(&mut self) -> &mut Vec<Counts> {
        &mut self.0
    }
}

/// An automaton whose states are pairs of a state and a memory, with each of those pairs.
pub type Product<M> = (Automaton, Vec<(u32, M)>);

impl Automaton {
    /// Counts the corpus through `nb_states` states, where `next` gives a state's target on a symbol.
    pub fn count(
        corpus: &Corpus,
        nb_states: usize,
        mut next: impl FnMut(u32, u32) -> u32,
        job: &Job,
    ) -> Result<Self> {
        let mut states = vec![Counts::default(); nb_states];
        corpus.walk(corpus.all(), 0, job, |state, step| {
            let (counts, symbol) = (&mut states[state as usize], step.token.symbol());
            // Inserting into a long list is slow, and a full one takes no insertions.
            if counts.edges.len() > corpus.width() / 32 {
                counts.spread(corpus.width(), corpus.marked);
            }
            let index = counts.entry(symbol, corpus.marked);
            if counts.edges[index].count == 0 && symbol != corpus.end {
                counts.edges[index].target = next(state, symbol);
            }
            counts.count(index, step.token.bin(), step.weight);
            counts.edges[index].target
        })?;
        states.iter_mut().for_each(Counts::compact);
        Ok(Self(states))
    }

    /// Counts the corpus through the pairs of a state and a memory, which `remember` updates on each symbol.
    ///
    /// Returns that automaton and each of its states' pairs, unless it has over `max_states`.
    pub fn product<M: Copy + Eq + Hash>(
        &self,
        Learner { corpus, job, .. }: Learner<'_>,
        start: M,
        remember: impl Fn(M, u32) -> M,
        max_states: usize,
    ) -> Result<Option<Product<M>>> {
        let (mut values, mut numbers) = (vec![(0, start)], FxHashMap::from_iter([((0, start), 0)]));
        let (room, successor) =
            (max_states.min(corpus.tokens.len() + 1), self.successor(corpus.width()));
        let next = |number: u32, symbol| {
            let (state, memory) = values[number as usize];
            let value = (successor(state, symbol), remember(memory, symbol));
            let number = *numbers.entry(value).or_insert_with(|| {
                values.push(value);
                values.len() - 1
            });
            number.min(room - 1) as u32
        };
        let mut states = Self::count(corpus, room, next, job)?;
        states.truncate(values.len());
        Ok((values.len() <= room).then_some((states, values)))
    }

    /// The state after a state and a symbol, with the symbol's usual target where an edge is missing.
    pub fn successor(&self, width: usize) -> impl Fn(u32, u32) -> u32 + Sync {
        let defaults = self.default_targets(width);
        move |state, symbol| {
            let counts = &self[state as usize];
            counts
                .find(symbol)
                .map_or(defaults[symbol as usize], |index| counts.edges[index].target)
        }
    }

    /// Makes `state` the initial one, by swapping numbers with it.
    pub fn start_in(&mut self, state: u32) {
        self.swap(0, state as usize);
        for edge in self.iter_mut().flat_map(|counts| &mut counts.edges) {
            if edge.target == 0 || edge.target == state {
                edge.target = state - edge.target;
            }
        }
    }

    /// Every edge, state by state.
    pub fn edges(&self) -> impl Iterator<Item = &CountedEdge> {
        self.iter().flat_map(|state| &state.edges)
    }

    /// The nats that it takes to say where each edge leads, with all states equally likely.
    pub fn description_length(&self) -> f64 {
        let edges = self.edges().filter(|edge| edge.count > 0 && edge.target != NOWHERE);
        edges.count() as f64 * (self.len() as f64).ln()
    }

    /// A shortest prefix for each state that traces reach.
    pub fn access(&self) -> Access {
        let (mut access, mut queue) = (vec![None; self.len()], VecDeque::from([0]));
        while let Some(state) = queue.pop_front() {
            for edge in self[state as usize].edges.iter().filter(|edge| edge.target != 0) {
                if let Some(first @ None) = access.get_mut(edge.target as usize) {
                    *first = Some((state, edge.symbol));
                    queue.push_back(edge.target);
                }
            }
        }
        Access(access)
    }

    /// Where the busiest edge on each symbol leads. A state that lacks an edge borrows that one.
    pub fn default_targets(&self, width: usize) -> Vec<u32> {
        let mut busiest = vec![(0, 0); width];
        busiest[width - 1].1 = NOWHERE;
        for edge in self.edges() {
            let busiest = &mut busiest[edge.symbol as usize];
            *busiest = (edge.count, edge.target).max(*busiest);
        }
        busiest.into_iter().map(|edge| edge.1).collect()
    }

    /// Drops the edges that no trace took, and numbers the states that the others reach breadth first.
    ///
    /// Edges into a later state for which `is_final` holds lead [`NOWHERE`] afterwards.
    pub fn renumber(&mut self, is_final: impl Fn(&Counts) -> bool) {
        let mut numbers: Vec<_> =
            self.iter().map(|state| is_final(state).then_some(NOWHERE)).collect();
        numbers[0] = Some(0);
        let (mut queue, mut reached) = (vec![0], vec![]);
        while let Some(&state) = queue.get(reached.len()) {
            let mut counts = mem::take(&mut self[state]);
            counts.compact();
            for edge in counts.edges.iter_mut().filter(|edge| edge.target != NOWHERE) {
                edge.target = *numbers[edge.target as usize].get_or_insert_with(|| {
                    queue.push(edge.target as usize);
                    queue.len() as u32 - 1
                });
            }
            reached.push(counts);
        }
        self.0 = reached;
    }
}

#[cfg(test)]
mod tests;
