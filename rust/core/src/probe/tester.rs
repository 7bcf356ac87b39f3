//! Chooses the inputs of each run, and where it ends.
//!
//! There are three kinds of run, each with a fixed share of the steps.
//! - *Exploring* goes from one rewarding try to the next, as the `coverage` plans.
//! - *Rehearsing* plays a strategy for a goal.
//! - *Wandering* explores up to its first try, and then gives random inputs for a time of any order of
//!   magnitude. It finds what the model gives no hint of, such as a counter that overflows.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::coverage::{Move, Place};
use super::history::History;
use super::plan::Plan;
use crate::Symbol;
use crate::model::mdp::Step;
use crate::util::random::Stream;

/// The share of the steps that wander.
const WANDERING_SHARE: f64 = 0.1;
/// The fewest and the most random inputs of a wandering run.
const MIN_WANDER: f64 = 6.0;
const MAX_WANDER: u64 = 2000;
/// The chance that a rehearsal gives a random input in place of its own.
const STRAY_CHANCE: f64 = 0.05;
/// The chance that a try goes on with a witness that it starts.
const WITNESS_CHANCE: f64 = 0.8;
/// The chance of each further random input, after a try and after a surprise.
const TAIL_CHANCE: f32 = 0.5;
const SURPRISED_TAIL_CHANCE: f32 = 0.7;
/// The length of the runs before there is a model.
const FIRST_LENGTH: u64 = 10;

#[derive(Clone, Copy, Default, PartialEq)]
enum Kind {
    #[default]
    Exploring,
    Rehearsing,
    Wandering,
}

#[derive(Default)]
struct Run {
    kind: Kind,
    taken: u64,
    last: Option<Step>,
    /// `None` once the run has left the model.
    place: Option<Place>,
    rehearsal: usize,
    /// The rest of a witness, last input first. It comes before anything else.
    script: Vec<Symbol>,
    /// The random inputs that come after that.
    detour: u64,
    ends_after_detour: bool,
    /// The inputs that a wandering run draws from. With none, all are drawn.
    favourites: Vec<Symbol>,
}

pub struct Tester {
    pub plan: Option<Plan>,
    pub stream: Stream,
    /// The steps that the plan's model could not explain.
    pub surprises: u64,
    /// The steps of each kind of run.
    spent: [f64; 3],
    run: Run,
}

impl Tester {
    pub fn new(stream: Stream) -> Self {
        Self { plan: None, stream, surprises: 0, spent: [0.0; 3], run: Run::default() }
    }

    pub fn is_at_start(&self) -> bool {
        self.run.taken == 0
    }

    pub fn start_run(&mut self) {
        let Some(plan) = &self.plan else {
            self.run = Run { detour: FIRST_LENGTH, ends_after_detour: true, ..Run::default() };
            return;
        };
        let shares =
            [1.0 - WANDERING_SHARE - plan.rehearsal_share, plan.rehearsal_share, WANDERING_SHARE];
        let lead = |kind: &Kind| self.spent[*kind as usize] / shares[*kind as usize];
        let kinds = [Kind::Exploring, Kind::Rehearsing, Kind::Wandering].into_iter();
        let kind = kinds.min_by(|a, b| lead(a).total_cmp(&lead(b))).unwrap_or_default();
        self.run = Run { kind, place: Some(plan.coverage.start()), ..Run::default() };
        if kind == Kind::Rehearsing {
            let indices = Vec::from_iter(0..plan.rehearsals.len());
            let drawn =
                indices.choose_weighted(&mut self.stream, |&own| plan.rehearsals[own].weight);
            self.run.rehearsal = drawn.map_or(usize::MAX, |&index| index);
        }
    }

    /// The next input, or `None` to end the run. A run has at least one.
    pub fn next_input(&mut self, history: &History) -> Option<Symbol> {
        if let Some(input) = self.run.script.pop() {
            return Some(input);
        }
        if self.run.detour == 0
            && !self.run.ends_after_detour
            && let Some(input) = self.planned_input(history)
        {
            return Some(input);
        }
        if self.run.detour == 0 && self.run.taken > 0 {
            return None;
        }
        self.run.detour = self.run.detour.saturating_sub(1);
        Some(self.random_input(history))
    }

    fn planned_input(&mut self, history: &History) -> Option<Symbol> {
        let (plan, run) = (self.plan.as_mut()?, &mut self.run);
        let place = run.place?;
        if run.kind == Kind::Rehearsing
            && let Some(rehearsal) = plan.rehearsals.get(run.rehearsal)
        {
            let input = rehearsal.input(plan.coverage.state(place), run.taken, run.last);
            if input.is_some() && self.stream.random_bool(STRAY_CHANCE) {
                return Some(plan.coverage.telling_input(place, &mut self.stream));
            }
            if input.is_none() {
                (run.detour, run.ends_after_detour) =
                    (geometric(TAIL_CHANCE, &mut self.stream), true);
            }
            return input;
        }
        if run.taken >= 10 * plan.horizon {
            return None;
        }
        match plan.coverage.best_move(place, run.taken > 0, &mut self.stream) {
            Move::Reset if run.kind == Kind::Wandering => {
                self.wander(history);
                None
            }
            Move::Reset => None,
            Move::Travel(input) => Some(input),
            Move::Try(input) if run.kind == Kind::Wandering => {
                self.wander(history);
                Some(input)
            }
            Move::Try(input) => {
                let witnesses = plan.witnesses[plan.coverage.state(place).index()].iter();
                let fitting: Vec<_> =
                    witnesses.filter(|witness| witness.inputs[0] == input).collect();
                if let Some(witness) = fitting.choose(&mut self.stream)
                    && self.stream.random_bool(WITNESS_CHANCE)
                {
                    run.script = witness.inputs[1..].iter().rev().copied().collect();
                }
                run.detour = geometric(TAIL_CHANCE, &mut self.stream);
                run.ends_after_detour = 2 * run.taken >= plan.horizon;
                Some(input)
            }
        }
    }

    /// Starts a last detour, whose length passes `n` with a chance in proportion to `1 / n`.
    ///
    /// Half of these keep to a few inputs, since some inputs undo what others build up.
    fn wander(&mut self, history: &History) {
        let length = MIN_WANDER / (1.0 - self.stream.random::<f64>());
        self.run.detour = (length as u64).min(20 + history.nb_steps() / 50).min(MAX_WANDER);
        self.run.ends_after_detour = true;
        if self.stream.random_bool(0.5) {
            let inputs = 0..history.inputs.len() as u32;
            let count = 1 + geometric(0.6, &mut self.stream);
            self.run.favourites =
                (0..count).map(|_| Symbol(self.stream.random_range(inputs.clone()))).collect();
        }
    }

    fn random_input(&mut self, history: &History) -> Symbol {
        let any = Symbol(self.stream.random_range(0..history.inputs.len() as u32));
        match (&self.plan, self.run.place) {
            (None, _) => history
                .tries
                .iter()
                .position(|&tries| tries == 0)
                .map_or(any, |input| Symbol(input as u32)),
            (Some(plan), Some(place)) if self.run.kind != Kind::Wandering => {
                plan.coverage.telling_input(place, &mut self.stream)
            }
            _ => self.run.favourites.choose(&mut self.stream).copied().unwrap_or(any),
        }
    }

    pub fn observe(&mut self, step: Step) {
        let run = &mut self.run;
        (run.taken, run.last) = (run.taken + 1, Some(step));
        if let Some(plan) = &mut self.plan {
            self.spent[run.kind as usize] += 1.0;
            if let Some(place) = run.place {
                run.place = plan.coverage.advance(place, step);
                if run.place.is_none() {
                    self.surprises += 1;
                    run.detour =
                        run.detour.max(1 + geometric(SURPRISED_TAIL_CHANCE, &mut self.stream));
                    run.ends_after_detour = true;
                }
            }
        }
    }
}

/// The number of successes before the first failure.
fn geometric(success: f32, stream: &mut Stream) -> u64 {
    std::iter::repeat_with(|| stream.random::<f32>()).take_while(|&lot| lot < success).count()
        as u64
}
