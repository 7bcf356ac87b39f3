//! Bounds on the best or worst chance of a goal, from the counts of a learned model.
//!
//! Each probability gets a [sequential interval](crate::numeric::sequential), so all of them hold at
//! once, whenever and for whatever reason the testing stops. The bounds are the extremes of the chance
//! over the models inside those intervals (Givan, Leach and Dean, 2000).
//!
//! The graph is taken as given, except where it rests on too little. An untried input may do anything.
//! An input with few tries, or one to which pooling gave an output, may have outputs that were not yet
//! seen. And a transition that was taken once or twice may be a stray run of another state.

use std::ops::Range;

use super::reach::{Goal, Outcome, induct};
use super::{Mdp, Step, Strategy, Transition, on};
use crate::numeric::sequential;
use crate::{Job, Result, StateId, Symbol};

/// After this many tries, an input is taken to have shown all its outputs in a state.
pub const ENOUGH_TRIES: u64 = 50;
/// A transition that was taken fewer times may lead anywhere.
const ENOUGH_COUNT: u64 = 3;
/// The search for the extreme model ends when no chance moves by more than this.
const SETTLED: f64 = 1e-12;

/// The outputs of a [`Relaxed`] model.
const REACHED: Symbol = Symbol(0);
const FAILED: Symbol = Symbol(1);
const OPEN: Symbol = Symbol(2);
/// Counts as `REACHED` for the upper bound, and as `FAILED` for the lower.
const UNKNOWN: Symbol = Symbol(3);

/// The strategies of the least and of the most favourable model that the counts allow.
#[derive(Debug)]
pub struct Bounds {
    /// Its chances are the lower bounds.
    pub low: Strategy,
    /// Its chances are the upper bounds. It may choose an untried input.
    pub high: Strategy,
}

impl Mdp {
    /// Bounds on the chance of [`strategy`](Self::strategy) from the initial state.
    ///
    /// Given the graph, they fail with probability at most `delta`. An input with under `enough_tries`
    /// in a state may have unseen outputs there. A model without counts is exact.
    pub fn bounds(&self, goal: &Goal, delta: f64, enough_tries: u64, job: &Job) -> Result<Bounds> {
        if self.states.iter().flatten().all(|own| own.count == 0) {
            let exact = self.strategy(goal, job)?;
            return Ok(Bounds { low: exact.clone(), high: exact });
        }
        let choices = self.choices_for(goal, enough_tries);
        let nb_intervals: usize = choices.iter().flatten().map(Choice::nb_intervals).sum();
        let alpha = delta / nb_intervals.max(1) as f64;
        let relaxed = Relaxed::new(&choices, alpha);
        let solve = |outputs, avoid, sign| {
            relaxed.solve(self, &Goal { outputs, avoid, ..*goal }, sign, job)
        };
        let low = solve(vec![REACHED], vec![FAILED, UNKNOWN], -1.0)?;
        Ok(Bounds { low, high: solve(vec![REACHED, UNKNOWN], vec![FAILED], 1.0)? })
    }

    /// Every input of each state that a run can enter before it meets an output of the goal.
    fn choices_for(&self, goal: &Goal, enough_tries: u64) -> Vec<Vec<Choice>> {
        let mut choices: Vec<Vec<Choice>> = self.states.iter().map(|_| vec![]).collect();
        let mut pending = vec![0];
        while let Some(state) = pending.pop() {
            if choices[state].is_empty() {
                let choice = |input| Choice::new(input, &self.states[state], goal, enough_tries);
                choices[state] = self.inputs.symbols().map(choice).collect();
                let cells = choices[state].iter().flat_map(|choice| &choice.cells);
                pending.extend(cells.map(|cell| cell.next.index()));
            }
        }
        choices
    }
}

/// What one input did in one state.
struct Choice {
    input: Symbol,
    /// Outputs that mean the same for the goal share a cell, which narrows the intervals.
    cells: Vec<Transition>,
    tries: u64,
    may_have_unseen: bool,
}

impl Choice {
    fn new(input: Symbol, state: &[Transition], goal: &Goal, enough_tries: u64) -> Self {
        let cell = |own: &Transition| {
            let (output, next) = match goal.outcome(own) {
                _ if own.count < ENOUGH_COUNT => (UNKNOWN, StateId::INITIAL),
                Outcome::Reached => (REACHED, StateId::INITIAL),
                Outcome::Failed => (FAILED, StateId::INITIAL),
                Outcome::Open(_) => (OPEN, own.next),
            };
            Transition { step: Step { input, output }, next, ..*own }
        };
        let all = on(state, input);
        let mut cells: Vec<_> = all.iter().filter(|own| own.count > 0).map(cell).collect();
        let tries = cells.iter().fold(0, |sum: u64, cell| sum.saturating_add(cell.count));
        let may_have_unseen = tries < enough_tries || cells.len() < all.len();
        cells.sort_by_key(|cell| (cell.step, cell.next));
        cells.dedup_by(|later, kept| {
            let same = (later.step, later.next) == (kept.step, kept.next);
            kept.count = kept.count.saturating_add(if same { later.count } else { 0 });
            same
        });
        Self { input, cells, tries, may_have_unseen }
    }

    /// How many intervals may fail. The two of a choice with two cells fail together.
    fn nb_intervals(&self) -> usize {
        let len = self.cells.len();
        (if len > 2 { len } else { len / 2 }) + usize::from(self.may_have_unseen)
    }
}

/// A model whose probabilities may move within limits, toward the goal or away from it.
struct Relaxed {
    states: Vec<Vec<Transition>>,
    /// The choices that have more than one cell.
    movable: Vec<Movable>,
}

struct Movable {
    state: usize,
    cells: Range<usize>,
    limits: Vec<[f64; 2]>,
    /// The probability that the cells share.
    total: f64,
}

impl Relaxed {
    /// Unseen outputs get all the probability that they may have.
    fn new(choices: &[Vec<Choice>], alpha: f64) -> Self {
        let (mut states, mut movable) = (vec![vec![]; choices.len()], vec![]);
        for (state, (own, choices)) in states.iter_mut().zip(choices).enumerate() {
            for &Choice { input, ref cells, tries, may_have_unseen } in choices {
                let total = if may_have_unseen { alpha.powf((tries as f64).recip()) } else { 1.0 };
                if cells.len() > 1 {
                    // The intervals are for the probabilities given that the output is a seen one.
                    let limits = |cell: &Transition| {
                        sequential::interval(cell.count, tries, alpha).map(|limit| total * limit)
                    };
                    let limits = cells.iter().map(limits).collect();
                    let cells = own.len()..own.len() + cells.len();
                    movable.push(Movable { state, cells, limits, total });
                }
                own.extend(cells.iter().map(|&cell| Transition { probability: total, ..cell }));
                if may_have_unseen {
                    let (step, next) = (Step { input, output: UNKNOWN }, StateId::INITIAL);
                    own.push(Transition { step, next, probability: 1.0 - total, count: 0 });
                }
            }
        }
        Self { states, movable }
    }

    /// The strategy of the model with the highest chance if `sign` is 1, or the lowest if it is -1.
    ///
    /// With no bound on the steps, it alternates between the extreme model and that model's strategy.
    ///
    /// No limit is 0, so all these models have one graph, and the alternation has one fixed point.
    fn solve(&self, original: &Mdp, goal: &Goal, sign: f64, job: &Job) -> Result<Strategy> {
        let tilt = |states: &mut [Vec<Transition>], chances: &[f64]| {
            for choice in &self.movable {
                choice.tilt(states, |cell| -sign * goal.worth(cell, chances));
            }
        };
        if let Some(steps) = goal.steps {
            return induct(self.states.clone(), goal, steps, tilt, job);
        }
        let mut model = Mdp { states: self.states.clone(), ..original.clone() };
        let mut chances = vec![-sign * f64::MAX; model.nb_states()];
        loop {
            tilt(&mut model.states, &chances);
            let strategy = model.strategy(goal, job)?;
            if strategy.chances.iter().zip(&chances).all(|(new, old)| sign * (new - old) <= SETTLED)
            {
                return Ok(strategy);
            }
            chances = strategy.chances;
        }
    }
}

impl Movable {
    /// Gives each cell its lower limit, and the rest of the total to those of least `rank` first.
    fn tilt(&self, states: &mut [Vec<Transition>], rank: impl Fn(&Transition) -> f64) {
        let cells = &mut states[self.state][self.cells.clone()];
        let mut order: Vec<_> = cells.iter_mut().zip(&self.limits).collect();
        order.sort_by(|a, b| rank(a.0).total_cmp(&rank(b.0)));
        let mut spare = self.total - self.limits.iter().map(|limits| limits[0]).sum::<f64>();
        for (cell, [low, high]) in order {
            let extra = spare.min(high - low).max(0.0);
            (cell.probability, spare) = (low + extra, spare - extra);
        }
    }
}
