//! Strategies to play on the real system, so that tries go where they decide the chance of a goal.
//!
//! Each is the best strategy of a model drawn from the posterior (Thompson, 1933), so every way to the
//! goal that may be the best is played. That also exposes a short cut which a wrong merge invented.

use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::model::mdp::{Goal, Mdp, Step, Strategy};
use crate::util::random::Stream;
use crate::{Job, Result, StateId, Symbol};

/// The share of strategies that avoid some output, as users may later ask.
const AVOIDING_SHARE: f64 = 0.3;
/// The weight of a strategy that cannot fail. That of an even chance is a quarter more.
const SURE_WEIGHT: f64 = 0.02;
/// The share of strategies whose bound on the steps is the user's, if there is one.
const ASKED_SHARE: f64 = 0.8;

/// A strategy, and the most inputs that a run of it gives.
pub struct Rehearsal {
    pub goal: Goal,
    pub strategy: Strategy,
    pub length: u64,
    /// How much of the steps it deserves, beside the others.
    pub weight: f64,
}

impl Rehearsal {
    /// For one of `outputs`, mostly within `steps` if given, and otherwise within a random number.
    ///
    /// It adds to `influence` what each choice adds to the error of that chance.
    pub fn draw(
        model: &Mdp,
        outputs: &[Symbol],
        horizon: u64,
        steps: Option<u64>,
        influence: &mut [f64],
        stream: &mut Stream,
        job: &Job,
    ) -> Result<Self> {
        let length = (2.0 * (horizon as f64 / 2.0).powf(stream.random::<f64>().sqrt())) as u64;
        let length = steps
            .filter(|_| stream.random_bool(ASKED_SHARE))
            .map_or(length, |steps| steps.min(4 * horizon));
        let outputs = Vec::from_iter(outputs.choose(stream).copied());
        let avoid = Symbol(stream.random_range(0..model.outputs().len() as u32));
        let avoid = Vec::from_iter(stream.random_bool(AVOIDING_SHARE).then_some(avoid));
        let goal = Goal { outputs, avoid, steps: Some(length), maximize: true };
        let (strategy, variances) = model.redrawn(stream).influence(&goal, length, job)?;
        // A draw with a large error is scaled down, so that it does not take all the tries.
        let error: f64 =
            variances.iter().map(|variance| variance.sqrt()).sum::<f64>().sqrt() + 1e-3;
        influence.iter_mut().zip(variances).for_each(|(sum, variance)| *sum += variance / error);
        let chance = strategy.chances[0];
        let weight = if chance > 0.0 { SURE_WEIGHT + chance * (1.0 - chance) } else { 0.0 };
        Ok(Self { goal, strategy, length, weight })
    }

    /// The next input, or `None` once the goal is reached or out of reach.
    pub fn input(&self, state: StateId, taken: u64, last: Option<Step>) -> Option<Symbol> {
        let mut ends = self.goal.outputs.iter().chain(&self.goal.avoid);
        let is_over = ends.any(|&output| last.is_some_and(|step| step.output == output))
            || taken >= self.length
            || self.strategy.chances[state.index()] == 0.0;
        if is_over { None } else { self.strategy.input(state, taken) }
    }
}
