//! The Markov decision process: a system that takes an input, and answers with a random output.
//!
//! The input and the output together decide the next state, so the state is known after any history.
//! This is also called a stochastic Mealy machine.
//!
//! A state need not have every input. Such an input is *untried* there. No strategy chooses it. Where
//! it is given all the same, the state borrows what the input does in the states that have it.

mod bounds;
mod influence;
mod reach;
mod runs;
mod saved;

use std::sync::Arc;

pub use bounds::{Bounds, ENOUGH_TRIES};
pub use reach::{Goal, Strategy};
pub use runs::Runs;

use crate::util::error::ensure;
use crate::{Alphabet, Result, StateId, Symbol};

/// How far from 1 an input's total may be.
const TOLERANCE: f64 = 1e-9;

/// An input, and the output that answered it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Step {
    /// A symbol of the inputs' alphabet.
    pub input: Symbol,
    /// A symbol of the outputs' alphabet.
    pub output: Symbol,
}

/// One way in which a state answers an input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transition {
    /// The input and the output.
    pub step: Step,
    /// The state entered.
    pub next: StateId,
    /// The probability of the output, given the input.
    pub probability: f64,
    /// How often the training runs took it; 0 if the model was not learned.
    pub count: u64,
}

/// An immutable, valid MDP: in each state, the outputs of each input that it has sum to 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Mdp {
    inputs: Arc<Alphabet>,
    outputs: Arc<Alphabet>,
    /// Each state's transitions, sorted by step.
    states: Vec<Vec<Transition>>,
    /// Each input's mean distribution over the states that have it, sorted by step.
    borrowed: Vec<Transition>,
}

impl Mdp {
    /// Validates a model. Transitions may come in any order, and those of probability 0 are dropped.
    pub fn new(
        inputs: Arc<Alphabet>,
        outputs: Arc<Alphabet>,
        states: Vec<Vec<Transition>>,
    ) -> Result<Self> {
        ensure!(!states.is_empty(), "a model needs at least one state");
        let mut model = Self { inputs, outputs, states, borrowed: vec![] };
        for state in 0..model.nb_states() {
            model.states[state].sort_by_key(|own| own.step);
            model.check(state)?;
            model.states[state].retain(|own| own.probability > 0.0);
        }
        model.borrowed = mean_transitions(&model.states);
        for input in model.inputs.symbols() {
            let name = model.inputs.quote(input);
            ensure!(!on(&model.borrowed, input).is_empty(), "no state has the input {name}");
        }
        Ok(model)
    }

    fn check(&self, state: usize) -> Result<()> {
        for choice in choices(&self.states[state]) {
            let input = choice[0].step.input;
            let place = || format!("state {state}, input {}", self.inputs.quote(input));
            ensure!(input.index() < self.inputs.len(), "{}: there is no such input", place());
            for (index, own) in choice.iter().enumerate() {
                let place =
                    || format!("{}, output {}", place(), self.outputs.quote(own.step.output));
                let known = own.step.output.index() < self.outputs.len();
                ensure!(known, "{}: there is no such output", place());
                ensure!(
                    index == 0 || choice[index - 1].step != own.step,
                    "{}: it has two transitions",
                    place()
                );
                ensure!(
                    own.next.index() < self.nb_states(),
                    "{}: the next state is {}, but the last state is {}",
                    place(),
                    own.next.0,
                    self.nb_states() - 1
                );
                ensure!(
                    (0.0..=1.0 + TOLERANCE).contains(&own.probability),
                    "{}: the probability must be between 0 and 1, not {}",
                    place(),
                    own.probability
                );
            }
            let total: f64 = choice.iter().map(|own| own.probability).sum();
            ensure!(
                (total - 1.0).abs() <= TOLERANCE,
                "{}: the probabilities sum to {}, not 1",
                place(),
                (total * 1e12).round() / 1e12
            );
        }
        Ok(())
    }

    /// The inputs' names.
    pub fn inputs(&self) -> &Arc<Alphabet> {
        &self.inputs
    }

    /// The outputs' names.
    pub fn outputs(&self) -> &Arc<Alphabet> {
        &self.outputs
    }

    /// The number of states. Every run starts in state 0.
    pub fn nb_states(&self) -> usize {
        self.states.len()
    }

    /// Each state's own transitions, sorted by input and then by output.
    pub fn states(&self) -> &[Vec<Transition>] {
        &self.states
    }

    /// Each state and input that have no transition.
    pub fn untried(&self) -> impl Iterator<Item = (StateId, Symbol)> {
        (0..).zip(&self.states).flat_map(|(state, own)| {
            let inputs = self.inputs.symbols().filter(|&input| on(own, input).is_empty());
            inputs.map(move |input| (StateId(state), input))
        })
    }

    /// How `state` answers `input`: by its own transitions, or if it has none, by borrowed ones.
    pub fn answers(&self, state: StateId, input: Symbol) -> &[Transition] {
        match on(&self.states[state.index()], input) {
            [] => on(&self.borrowed, input),
            own => own,
        }
    }

    /// The mean probability of a step's output, over the states that have its input.
    pub fn mean_probability(&self, step: Step) -> f64 {
        find(&self.borrowed, step).map_or(0.0, |found| found.probability)
    }

    /// Where a step leads, and its probability. `None` if it is impossible.
    ///
    /// With `smoothing`, each input counts as tried once more, with the borrowed distribution. A model
    /// without counts is exact, and is not smoothed.
    pub fn step(&self, state: StateId, step: Step, smoothing: bool) -> Option<(StateId, f64)> {
        let own = on(&self.states[state.index()], step.input);
        let tries: f64 = match smoothing {
            true => own.iter().map(|own| own.count as f64).sum(),
            false => 0.0,
        };
        let weight = if own.is_empty() || tries > 0.0 { (tries + 1.0).recip() } else { 0.0 };
        let (own, borrowed) = (find(own, step), find(&self.borrowed, step));
        let part = |found: Option<&Transition>| found.map_or(0.0, |found| found.probability);
        let probability = (1.0 - weight) * part(own) + weight * part(borrowed);
        own.or(borrowed).filter(|_| probability > 0.0).map(|found| (found.next, probability))
    }

    /// Where a step leads, even if the model finds it impossible: where it does in other states, and
    /// failing that nowhere new.
    pub fn follow(&self, state: StateId, step: Step) -> StateId {
        let found = find(&self.states[state.index()], step).or_else(|| find(&self.borrowed, step));
        found.map_or(state, |found| found.next)
    }
}

/// Sorted transitions, input by input.
pub(crate) fn choices(transitions: &[Transition]) -> impl Iterator<Item = &[Transition]> {
    transitions.chunk_by(|a, b| a.step.input == b.step.input)
}

/// Those of some sorted transitions that have this input.
pub(crate) fn on(transitions: &[Transition], input: Symbol) -> &[Transition] {
    let rest = &transitions[transitions.partition_point(|own| own.step.input < input)..];
    &rest[..rest.partition_point(|own| own.step.input == input)]
}

fn find(transitions: &[Transition], step: Step) -> Option<&Transition> {
    transitions.binary_search_by_key(&step, |own| own.step).ok().map(|index| &transitions[index])
}

/// Each step with its mean probability, and the target that has most of it.
///
/// States weigh alike, because how often each is visited depends on the choice of inputs.
fn mean_transitions(states: &[Vec<Transition>]) -> Vec<Transition> {
    let mass = |some: &[Transition]| some.iter().map(|own| own.probability).sum::<f64>();
    let mut all = states.concat();
    all.sort_by_key(|own| (own.step, own.next));
    let mut means = vec![];
    for choice in choices(&all) {
        let total = mass(choice);
        for same in choice.chunk_by(|a, b| a.step == b.step) {
            let targets = same.chunk_by(|a, b| a.next == b.next);
            let usual = targets.max_by(|a, b| mass(a).total_cmp(&mass(b))).unwrap_or(same);
            means.push(Transition { probability: mass(same) / total, count: 0, ..usual[0] });
        }
    }
    means
}
