//! Puts the position into the states, for sequences of a fixed length such as 72 months of a career.
//!
//! An automaton that does not count ends such a sequence anywhere. Here each of its states gets a copy
//! for each position. A copy has few visits, so its distribution is shrunk toward its original's, by as
//! much as predicts left-out steps best.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::model_edge;
use crate::learn::Learner;
use crate::learn::counts::{Automaton, CountedEdge, Counts, NOWHERE};
use crate::{Alphabet, Backoff, Pdfa, Result, Row, StateId};

/// The share of the finished traces that must have the greatest length. The others are drop-outs.
const LEAST_COMPLETE: f64 = 0.8;
/// The most edges that the model may store.
const MAX_EDGES: usize = 1 << 21;
/// The pseudo-counts with which a sequence goes on past its length.
const OVERRUN: f64 = 0.01;

/// The product of an automaton with the position.
pub struct Positions {
    /// The counted product. It has one state for the last position.
    pub states: Automaton,
    /// Each state's position, and its original.
    origins: Vec<(usize, u32)>,
    /// The original states, without the ends at the last position.
    originals: Automaton,
    length: usize,
}

impl Positions {
    /// The product with `states`, if the traces have a fixed length and knowing it is worth the states.
    pub fn find(
        learner: Learner<'_>,
        states: &Automaton,
        max_states: usize,
    ) -> Result<Option<Self>> {
        let Learner { corpus, parameters, .. } = learner;
        let Some(length) = fixed_length(learner) else { return Ok(None) };
        let successor = states.successor(corpus.width());
        let Some((product, origins)) = states.product(learner, 0, |at, _| at + 1, max_states)?
        else {
            return Ok(None);
        };
        let (product, origins) = with_one_last_state(product, origins, length);
        let mut originals = states.clone();
        originals.iter_mut().for_each(Counts::clear);
        for (copy, &(_, state)) in product.iter().zip(&origins).filter(|own| own.1.0 < length) {
            let original = &mut originals[state as usize];
            for (from, edge) in copy.edges.iter().enumerate() {
                let index = original.absorb(copy, from);
                original.edges[index].target = match edge.target {
                    NOWHERE => NOWHERE,
                    _ => successor(state, edge.symbol),
                };
            }
        }
        let gain = log_likelihood(&originals) - log_likelihood(states);
        let price = parameters.state_price * (product.len() as f64 - states.len() as f64).max(1.0);
        let edges: usize = origins.iter().map(|own| originals[own.1 as usize].edges.len()).sum();
        let is_worth = gain > price && edges + length * corpus.width() <= MAX_EDGES;
        Ok(is_worth.then_some(Self { states: product, origins, originals, length }))
    }

    /// The smoothed model. A step that no trace took there still moves on by one position.
    ///
    /// A state backs off to a row for its position, which has the overall frequencies.
    pub fn smoothed(&self, alphabet: &Arc<Alphabet>) -> Result<Pdfa> {
        let (nb_states, end) = (self.states.len(), alphabet.len() as u32);
        let (overall, target) = (self.overall(end), self.targets(end));
        let strength = self.strength(&overall);
        let edge = |symbol, target, count, probability| {
            model_edge(&CountedEdge { symbol, target, count }, probability, alphabet, nb_states)
        };
        let row = |(counts, &(position, state)): (&Counts, &(usize, u32))| {
            let row = StateId((nb_states + 1 + position) as u32);
            if position == self.length {
                let weight = OVERRUN / (counts.total as f64 + 1.0);
                let stop = 1.0 - weight + weight * overall[end as usize];
                let edges = vec![edge(end, NOWHERE, counts.total, stop)];
                return Row { edges, backoff: Some(Backoff { row, weight }) };
            }
            let (original, mass) =
                (&self.originals[state as usize], counts.total as f64 + strength);
            let own = |known: &CountedEdge| {
                let count = counts.find(known.symbol).map_or(0, |index| counts.edges[index].count);
                let share = (known.count as f64 + overall[known.symbol as usize])
                    / (original.total as f64 + 1.0);
                let target = target(position, known.symbol, Some(known.target));
                edge(known.symbol, target, count, (count as f64 + strength * share) / mass)
            };
            let weight = strength / mass / (original.total as f64 + 1.0);
            Row {
                edges: original.edges.iter().map(own).collect(),
                backoff: Some(Backoff { row, weight }),
            }
        };
        let any_state = |position| {
            let own = |(symbol, &share)| edge(symbol, target(position, symbol, None), 0, share);
            Row::from((0..).zip(&overall).map(own).collect::<Vec<_>>())
        };
        let states = self.states.iter().zip(&self.origins).map(row).collect();
        Pdfa::new(alphabet.clone(), states, (0..=self.length).map(any_state).collect())
    }

    /// The share of each symbol, and of an early end, among the steps before the last position.
    fn overall(&self, end: u32) -> Vec<f64> {
        let mut counts = vec![1.0; end as usize + 1];
        self.originals.edges().for_each(|edge| counts[edge.symbol as usize] += edge.count as f64);
        let total: f64 = counts.iter().sum();
        counts.into_iter().map(|count| count / total).collect()
    }

    /// Where a symbol leads from a position: to the next copy of the given original if there is one, or
    /// else to that of the symbol's usual target, or else to the busiest state of the next position.
    fn targets(&self, end: u32) -> impl Fn(usize, u32, Option<u32>) -> u32 {
        let copies: FxHashMap<(usize, u32), u32> = self.origins.iter().copied().zip(0..).collect();
        let usual = self.originals.default_targets(end as usize + 1);
        let mut busiest = vec![(0, 0); self.length + 1];
        for ((state, counts), &(position, _)) in (0..).zip(self.states.iter()).zip(&self.origins) {
            busiest[position] = busiest[position].max((counts.total, state));
        }
        move |position, symbol, original| {
            let next = (position + 1).min(busiest.len() - 1);
            let mut originals = original.into_iter().chain([usual[symbol as usize]]);
            let copy = originals.find_map(|original| copies.get(&(next, original)));
            if symbol == end { NOWHERE } else { copy.copied().unwrap_or(busiest[next].1) }
        }
    }

    /// The pseudo-counts of the original in a copy, by leave-one-out likelihood.
    fn strength(&self, overall: &[f64]) -> f64 {
        let likelihood = |strength: f64| {
            let mut sum = 0.0;
            let copies = self.states.iter().zip(&self.origins).filter(|own| own.1.0 < self.length);
            for (counts, &(_, state)) in copies {
                let original = &self.originals[state as usize];
                for edge in &counts.edges {
                    let pooled =
                        original.find(edge.symbol).map_or(1, |at| original.edges[at].count);
                    let share = (pooled as f64 - 1.0 + overall[edge.symbol as usize])
                        / original.total as f64;
                    let (count, total) = (edge.count as f64, counts.total as f64);
                    sum +=
                        count * ((count - 1.0 + strength * share) / (total - 1.0 + strength)).ln();
                }
            }
            (sum, strength)
        };
        let trials = (0..24).map(|power| likelihood(2f64.powi(power)));
        trials.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(1.0, |best| best.1)
    }
}

/// The length that nearly all the finished traces have, and that no trace passes.
///
/// With fewer traces than steps, they are streams that were recorded for equally long. Windows have
/// equal lengths by construction.
fn fixed_length(Learner { corpus, .. }: Learner<'_>) -> Option<usize> {
    let (mut length, mut complete, mut finished) = (0, 0, 0);
    for (trace, weight) in corpus.traces(corpus.all()) {
        let ends = !trace[trace.len() - 1].is_cut();
        let own = trace.len() - usize::from(ends);
        if own > length {
            (length, complete) = (own, 0);
        }
        finished += if ends { weight } else { 0 };
        complete += if ends && own == length { weight } else { 0 };
    }
    let is_fixed = complete as f64 >= LEAST_COMPLETE * finished as f64;
    (is_fixed && length > 0 && complete >= length as u64 && !corpus.has_pieces()).then_some(length)
}

/// The product with its states at the last position merged, and each state's position and original.
fn with_one_last_state(
    mut product: Automaton,
    pairs: Vec<(u32, usize)>,
    length: usize,
) -> (Automaton, Vec<(usize, u32)>) {
    let (mut states, mut origins, mut last) = (vec![], vec![], Counts::default());
    let earlier = pairs.iter().filter(|pair| pair.1 < length).count() as u32;
    let mut numbers = vec![earlier; pairs.len()];
    for ((counts, (state, position)), number) in product.drain(..).zip(pairs).zip(&mut numbers) {
        if position < length {
            *number = states.len() as u32;
            states.push(counts);
            origins.push((position, state));
        } else if !counts.edges.is_empty() {
            last.absorb(&counts, 0);
        }
    }
    for edge in states.iter_mut().flat_map(|state| &mut state.edges) {
        edge.target = numbers.get(edge.target as usize).copied().unwrap_or(NOWHERE);
    }
    states.push(last);
    origins.push((length, 0));
    (Automaton(states), origins)
}

fn log_likelihood(states: &Automaton) -> f64 {
    states.iter().map(Counts::log_likelihood).sum()
}
