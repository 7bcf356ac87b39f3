//! The graph's chance of a goal from everywhere, with which steps can be drawn given that it comes.

use std::sync::OnceLock;

use rand::RngExt;

use super::SymbolSet;
use super::markov::Branch;
use crate::model::marked::clock::{Moment, pick};
use crate::util::random::Stream;
use crate::{Job, Pdfa, Result, StateId, Symbol};

/// The chance of a goal, by node of the model's Markov chain.
#[derive(Debug)]
pub(crate) struct Guide {
    pub(super) goal: SymbolSet,
    chances: Vec<f64>,
    /// By state of a clock, worked out at the first visit: what [`running_sums`](Self::running_sums) gives.
    sums: Vec<OnceLock<Vec<Vec<f64>>>>,
}

impl Guide {
    pub fn new(pdfa: &Pdfa, goal: SymbolSet, job: &Job) -> Result<Self> {
        let sums = vec![OnceLock::new(); pdfa.nb_states() + 1];
        if goal.has(Symbol::END) {
            return Ok(Self { goal, chances: vec![1.0; pdfa.markov().nodes.len()], sums });
        }
        let of_states = pdfa.reach(&goal, &SymbolSet::new(pdfa, [])?, job)?;
        let after =
            |symbol, next: StateId| if goal.has(symbol) { 1.0 } else { of_states[next.index()] };
        let mut chances = pdfa.markov().mean_of_step(after);
        chances[..of_states.len()].copy_from_slice(&of_states);
        Ok(Self { goal, chances, sums })
    }

    /// The guide that leaves every step as likely as it is.
    pub fn to_end(pdfa: &Pdfa, job: &Job) -> Result<Self> {
        Self::new(pdfa, SymbolSet::new(pdfa, [Symbol::END])?, job)
    }

    /// Over the symbols of a `moment` in `state`: the running sums of each one's own probability times
    /// the chance of the goal after it. A guide serves one model.
    #[inline]
    pub fn running_sums(&self, pdfa: &Pdfa, state: StateId, moment: &Moment<'_>) -> &[f64] {
        let after = |symbol| pdfa.step(state, symbol).map_or(0.0, |e| self.after(symbol, e.next));
        &self.sums[state.index()].get_or_init(|| moment.running_sums(after))[moment.band_index]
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
