//! Guesses where an unseen edge leads from where its symbol leads in the states that are most alike.
//!
//! A symbol's busiest edge is a poor guide where states keep count of something: a trace that strays
//! there loses the count, and every later step is a surprise.

use crate::learn::counts::{Automaton, NOWHERE};

/// The most pairs of states, times symbols, that are compared.
const MAX_WORK: usize = 1 << 21;
/// A state's vote grows by a factor of e for each such part of a unit of similarity.
const SHARPNESS: f32 = 6.0;
/// What it adds to two states' similarity if the same symbols enter them, and if their edges have the
/// same targets. The same next symbols add 1.
const SAME_ENTRY: f32 = 0.5;
const SAME_TARGETS: f32 = 0.3;

pub struct SimilarStates<'a> {
    states: &'a Automaton,
    width: usize,
    /// By state and symbol: the square root of its share of the steps that leave the state, and of those
    /// that enter it, and its target.
    leaving: Vec<f32>,
    entering: Vec<f32>,
    targets: Vec<u32>,
}

impl<'a> SimilarStates<'a> {
    /// `None` if the automaton is too large to compare all its states, or if no edge was taken just once.
    /// New traces then hardly take an unseen one.
    pub fn new(states: &'a Automaton, width: usize) -> Option<Self> {
        let cells = states.len() * width;
        if cells.saturating_mul(states.len()) > MAX_WORK
            || states.edges().all(|edge| edge.count != 1)
        {
            return None;
        }
        let (mut leaving, mut entering, mut targets) =
            (vec![0.0; cells], vec![0.0; cells], vec![NOWHERE; cells]);
        for (state, counts) in states.iter().enumerate() {
            for edge in &counts.edges {
                let cell = |state: usize| state * width + edge.symbol as usize;
                (leaving[cell(state)], targets[cell(state)]) = (edge.count as f32, edge.target);
                if edge.target != NOWHERE {
                    entering[cell(edge.target as usize)] += edge.count as f32;
                }
            }
        }
        for counts in leaving.chunks_mut(width).chain(entering.chunks_mut(width)) {
            let total = counts.iter().sum::<f32>().max(1.0);
            counts.iter_mut().for_each(|count| *count = (*count / total).sqrt());
        }
        Some(Self { states, width, leaving, entering, targets })
    }

    /// For each symbol that `state` lacks and another state has, the target with the most votes.
    pub fn targets(&self, state: usize) -> Vec<Option<u32>> {
        let mut votes = vec![0.0; self.width * self.states.len()];
        for (other, counts) in self.states.iter().enumerate() {
            let vote = (SHARPNESS * self.similarity(state, other)).exp();
            for edge in counts.edges.iter().filter(|edge| edge.target != NOWHERE) {
                votes[edge.symbol as usize * self.states.len() + edge.target as usize] += vote;
            }
        }
        let winner = |votes: &[f32]| {
            let voted = (0..).zip(votes).filter(|own| *own.1 > 0.0);
            voted.max_by(|a, b| a.1.total_cmp(b.1)).map(|own| own.0)
        };
        votes.chunks(self.states.len()).map(winner).collect()
    }

    /// A weighted sum of Bhattacharyya coefficients.
    fn similarity(&self, first: usize, second: usize) -> f32 {
        let of_symbol = |symbol: usize| {
            let (a, b) = (first * self.width + symbol, second * self.width + symbol);
            let agreement = if self.targets[a] == self.targets[b] { SAME_TARGETS } else { 0.0 };
            (1.0 + agreement) * self.leaving[a] * self.leaving[b]
                + SAME_ENTRY * self.entering[a] * self.entering[b]
        };
        (0..self.width).map(of_symbol).sum()
    }
}
