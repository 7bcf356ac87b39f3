//! The graph's chance of a goal from everywhere, with which steps can be drawn given that it comes.

use rand::RngExt;

use super::SymbolSet;
use super::markov::Branch;
use crate::model::marked::clock::pick;
use crate::util::random::Stream;
use crate::{Job, Pdfa, Result, StateId, Symbol};

/// The chance of a goal, by node of the model's Markov chain.
#[derive(Debug)]
pub(crate) struct Guide {
    pub(super) goal: SymbolSet,
    chances: Vec<f64>,
}

impl Guide {
    pub fn new(pdfa: &Pdfa, goal: SymbolSet, job: &Job) -> Result<Self> {
        if goal.has(Symbol::END) {
            return Ok(Self { goal, chances: vec![1.0; pdfa.markov().nodes.len()] });
        }
        let of_states = pdfa.reach(&goal, &SymbolSet::new(pdfa, [])?, job)?;
        let after =
            |symbol, next: StateId| if goal.has(symbol) { 1.0 } else { of_states[next.index()] };
        let mut chances = pdfa.markov().mean_of_step(after);
        chances[..of_states.len()].copy_from_slice(&of_states);
        Ok(Self { goal, chances })
    }

    /// The guide that leaves every step as likely as it is.
    pub fn to_end(pdfa: &Pdfa, job: &Job) -> Result<Self> {
        Self::new(pdfa, SymbolSet::new(pdfa, [Symbol::END])?, job)
    }

    /// Whether the goal is sure to come, as the end is part of it.
    pub fn is_certain(&self) -> bool {
        self.goal.has(Symbol::END)
    }

    /// Whether there is nothing left to wait for after this symbol.
    pub fn ends_on(&self, symbol: Symbol) -> bool {
        symbol == Symbol::END || self.goal.has(symbol)
    }

    /// The chance of the goal from a state.
    #[inline]
    pub fn chance(&self, state: StateId) -> f64 {
        self.chances[state.index()].min(1.0)
    }

    /// The chance of the goal, once a step has been chosen.
    #[inline]
    pub fn after(&self, symbol: Symbol, next: StateId) -> f64 {
        // Stopping enters the final state, whose chance is that of the end.
        if self.goal.has(symbol) { 1.0 } else { self.chances[next.index()] }
    }

    /// How likely a branch of `node` is, given that the goal comes.
    #[inline]
    pub(super) fn conditioned(&self, pdfa: &Pdfa, node: usize, branch: &Branch) -> f64 {
        let after = match pdfa.markov().is_step(branch) {
            true => self.after(branch.symbol, StateId(branch.to)),
            false => self.chances[branch.to as usize],
        };
        branch.probability * after / self.chances[node]
    }

    /// A random symbol and the next state, given that the goal comes. Its chance must be positive.
    pub fn draw(&self, pdfa: &Pdfa, state: StateId, stream: &mut Stream) -> (Symbol, StateId) {
        let (markov, mut node) = (pdfa.markov(), state.index());
        loop {
            let weights =
                markov.nodes[node].iter().map(|branch| self.conditioned(pdfa, node, branch));
            // Only rounding error leaves the branches unspent.
            let index = pick(weights.clone(), stream.random())
                .or_else(|| weights.into_iter().rposition(|weight| weight > 0.0));
            let branch = &markov.nodes[node][index.unwrap_or(0)];
            if markov.is_step(branch) {
                return (branch.symbol, StateId(branch.to));
            }
            node = branch.to as usize;
        }
    }
}
