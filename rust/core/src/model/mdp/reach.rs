//! The best or worst chance of a goal output, and a strategy that has it.
//!
//! With a bound on the steps this is backward induction. Without one it is policy iteration (Howard,
//! 1960), with each policy's chain solved outright: value iteration cannot tell when it is near.

use std::collections::VecDeque;

use super::{Mdp, Transition, choices, on};
use crate::numeric::linear::Matrix;
use crate::{Error, Job, Result, StateId, Symbol};

/// An input replaces another only if it is better by this share, which is more than rounding.
const MARGIN: f64 = 1e-11;
/// The most transitions that backward induction weighs, over all steps: about a minute's work.
const MAX_WORK: u64 = 10_000_000_000;
/// A bound past that limit is still met if the chances stop changing within this much work.
const SETTLING_WORK: u64 = 100_000_000;
/// The work of a step besides its transitions.
const STEP_WORK: u64 = 16;

/// What a strategy is for.
#[derive(Clone, Debug)]
pub struct Goal {
    /// The outputs to reach, sorted.
    pub outputs: Vec<Symbol>,
    /// The outputs that may not come before, sorted.
    pub avoid: Vec<Symbol>,
    /// The most inputs that may be given.
    pub steps: Option<u64>,
    /// Whether the chance should be as high as it can be, or as low.
    pub maximize: bool,
}

/// The input to give in each state, and the chances that follow.
#[derive(Clone, Debug)]
pub struct Strategy {
    /// The chance of the goal from each state, with all the steps still to go.
    pub chances: Vec<f64>,
    /// For each state, its inputs, each with the fewest steps to go at which it is chosen, rising.
    pub rules: Vec<Vec<(u64, Symbol)>>,
    steps: Option<u64>,
}

impl Strategy {
    /// The input for `state` after `taken` steps, if it has any. Past the bound, it is that of the last step.
    pub fn input(&self, state: StateId, taken: u64) -> Option<Symbol> {
        let left = self.steps.map_or(1, |steps| steps.saturating_sub(taken).max(1));
        let rules = self.rules.get(state.index())?;
        rules[..rules.partition_point(|rule| rule.0 <= left)].last().map(|rule| rule.1)
    }
}

/// What a transition means for the goal.
pub(super) enum Outcome {
    Reached,
    Failed,
    Open(usize),
}

/// An input for each state that has any.
type Policy = Vec<Option<Symbol>>;

impl Goal {
    pub(super) fn outcome(&self, transition: &Transition) -> Outcome {
        let among = |outputs: &[Symbol]| outputs.binary_search(&transition.step.output).is_ok();
        if among(&self.outputs) {
            Outcome::Reached
        } else if among(&self.avoid) {
            Outcome::Failed
        } else {
            Outcome::Open(transition.next.index())
        }
    }

    /// The chance once a transition is taken, given the `chances` of the next states.
    pub(super) fn worth(&self, transition: &Transition, chances: &[f64]) -> f64 {
        match self.outcome(transition) {
            Outcome::Reached => 1.0,
            Outcome::Failed => 0.0,
            Outcome::Open(next) => chances[next],
        }
    }

    /// The chance with one input's transitions, given the `chances` of the next states.
    fn chance(&self, choice: &[Transition], chances: &[f64]) -> f64 {
        choice.iter().map(|own| own.probability * self.worth(own, chances)).sum::<f64>().min(1.0)
    }

    /// Gives `input` the state's best, unless it is as good as any, and returns its chance.
    ///
    /// So an input that makes headway is never given up for one that only waits.
    fn improve(&self, state: &[Transition], input: &mut Option<Symbol>, chances: &[f64]) -> f64 {
        let mut best = input.map(|input| self.chance(on(state, input), chances));
        for choice in choices(state) {
            let chance = self.chance(choice, chances);
            let beats = |best: f64| match self.maximize {
                true => chance > best * (1.0 + MARGIN),
                false => chance < best * (1.0 - MARGIN),
            };
            if best.is_none_or(beats) {
                (best, *input) = (Some(chance), Some(choice[0].step.input));
            }
        }
        best.unwrap_or(0.0)
    }
}

impl Mdp {
    /// The best strategy for the goal, among the inputs that each state has.
    pub fn strategy(&self, goal: &Goal, job: &Job) -> Result<Strategy> {
        match goal.steps {
            Some(steps) => induct(self.states.clone(), goal, steps, |_, _| {}, job),
            None => self.iterate_policies(goal, job),
        }
    }

    /// Each round solves the policy's chain, and takes every strict improvement.
    ///
    /// For the maximum any start will do: the chances only rise, and stop at a fixed point of the
    /// optimality equations, of which the optimum is the least. For the minimum, the states that can
    /// keep clear of the goal for ever start by doing so. The others then have one fixed point.
    fn iterate_policies(&self, goal: &Goal, job: &Job) -> Result<Strategy> {
        let mut policy = self.first_policy(goal);
        loop {
            job.check()?;
            let (chances, before) = (self.evaluate(goal, &policy, job)?, policy.clone());
            for (state, input) in self.states.iter().zip(&mut policy) {
                goal.improve(state, input, &chances);
            }
            if policy == before {
                let rules = |input: Option<Symbol>| Vec::from_iter(input.map(|input| (1, input)));
                let rules = policy.into_iter().map(rules).collect();
                return Ok(Strategy { chances, rules, steps: None });
            }
        }
    }

    /// For the maximum, a shortest way to the goal. For the minimum, a sure way past it, where there is one.
    fn first_policy(&self, goal: &Goal) -> Policy {
        let all: Vec<Vec<&[Transition]>> =
            self.states.iter().map(|state| choices(state).collect()).collect();
        let leading = leading(goal, &all, !goal.maximize);
        let pick = |(choices, leading): (&Vec<&[Transition]>, Vec<usize>)| {
            let index = match goal.maximize {
                true => leading.first().copied(),
                false => (0..choices.len()).find(|index| !leading.contains(index)),
            };
            choices.get(index.unwrap_or(0)).map(|choice| choice[0].step.input)
        };
        all.iter().zip(leading).map(pick).collect()
    }

    /// The chance of the goal from each state, under a policy.
    fn evaluate(&self, goal: &Goal, policy: &Policy, job: &Job) -> Result<Vec<f64>> {
        let (mut matrix, mut exits, mut rewards) = (Matrix::default(), vec![], vec![]);
        for (state, input) in self.states.iter().zip(policy) {
            let (mut moves, mut exit, mut reward) = (vec![], 0.0, 0.0);
            for own in input.map_or(&[][..], |input| on(state, input)) {
                match goal.outcome(own) {
                    Outcome::Open(next) => moves.push((next as u32, own.probability)),
                    Outcome::Failed => exit += own.probability,
                    Outcome::Reached => reward += own.probability,
                }
            }
            matrix.push_row(moves.into_iter().filter(|entry| entry.1 > 0.0));
            exits.push(exit + reward);
            rewards.push(reward);
        }
        Ok(matrix
            .totals(&exits, &rewards, job)?
            .into_iter()
            .map(|chance| chance.min(1.0))
            .collect())
    }
}

/// Backward induction. Before each step, `adapt` may change the probabilities, given the later chances.
pub(super) fn induct(
    mut states: Vec<Vec<Transition>>,
    goal: &Goal,
    steps: u64,
    mut adapt: impl FnMut(&mut [Vec<Transition>], &[f64]),
    job: &Job,
) -> Result<Strategy> {
    let mut chances = vec![0.0; states.len()];
    let mut rules: Vec<Vec<(u64, Symbol)>> = vec![vec![]; states.len()];
    let work = STEP_WORK + states.iter().map(|state| state.len() as u64).sum::<u64>();
    for left in 1..=steps {
        job.check()?;
        if steps > MAX_WORK / work && left > SETTLING_WORK / work {
            return Err(Error::Limit(format!(
                "steps={steps} is past this model's limit of {}, and the chances still change after {left} steps: give fewer steps, or none for no bound",
                MAX_WORK / work
            )));
        }
        adapt(&mut states, &chances);
        let longer = states.iter().zip(&mut rules).map(|(state, rules)| {
            let before = rules.last().map(|rule| rule.1);
            let mut input = before;
            let chance = goal.improve(state, &mut input, &chances);
            rules.extend(input.filter(|_| input != before).map(|input| (left, input)));
            chance
        });
        let longer: Vec<f64> = longer.collect();
        if longer == chances {
            break;
        }
        chances = longer;
    }
    Ok(Strategy { chances, rules, steps: Some(steps) })
}

/// For each state, the indices of its choices that may lead to the goal, nearest first.
///
/// It searches backward. A state counts as leading there once one of its choices does, or with
/// `every`, once they all do.
fn leading(goal: &Goal, states: &[Vec<&[Transition]>], every: bool) -> Vec<Vec<usize>> {
    let (mut sources, mut queue) = (vec![vec![]; states.len()], VecDeque::new());
    for (state, choices) in states.iter().enumerate() {
        for (index, choice) in choices.iter().enumerate() {
            for own in *choice {
                match goal.outcome(own) {
                    Outcome::Reached => queue.push_back((state, index)),
                    Outcome::Open(next) => sources[next].push((state, index)),
                    Outcome::Failed => {}
                }
            }
        }
    }
    let mut found: Vec<Vec<bool>> = states.iter().map(|own| vec![false; own.len()]).collect();
    let mut leading = vec![vec![]; states.len()];
    while let Some((state, index)) = queue.pop_front() {
        if !std::mem::replace(&mut found[state][index], true) {
            leading[state].push(index);
            if leading[state].len() == if every { states[state].len() } else { 1 } {
                queue.extend(&sources[state]);
            }
        }
    }
    leading
}
