//! Counts what has been tried where, and finds the way to the try that would teach most.
//!
//! A try has two rewards, and both fall with the square of the tries so far.
//! - For an input in a *state*, it is the gain in the precision of its probabilities.
//! - For an input after a *transition*, it is the chance to expose a wrong merge. If the transition
//!   really leads somewhere else, some input answers differently after it than in its supposed target.
//!
//! Value iteration gives each state the best reward that can be reached from it, discounted for each
//! step on the way. Resetting the system is one of the moves, which is what ends a run.

use rand::RngExt;

use super::history::History;
use super::witness::Witness;
use crate::model::mdp::{Mdp, Step, Transition, choices};
use crate::util::random::Stream;
use crate::{StateId, Symbol};

/// The reward of the first try of an input in a state. That of a first check is about 1.
const ROW_REWARD: f32 = 4.0;
/// What random outputs add to it, at most, whether or not they matter to a goal.
const RANDOMNESS_REWARD: f32 = 50.0;
/// What it is at least, while the input has too few tries there for the bounds to close.
const UNSETTLED_REWARD: f32 = 2000.0;
/// Tries for the precision of the goals, for each try that checks a transition.
const MEASURING: f32 = 2.0;
/// The reward of a first check by an input that all states answer alike.
const LEAST_DISTINCTNESS: f32 = 0.1;
/// How fast the reward of a check grows as its outputs fit worse.
const SUSPICION: f32 = 5.0;
/// How fast it grows with the transition's visits for each input, and the most that it grows by.
const TRAFFIC_WEIGHT: f32 = 0.1;
const MAX_TRAFFIC_FACTOR: f32 = 10.0;
/// An input with fewer tries after a busy transition looks withheld, and has at least this reward.
const FEW_TRIES: u32 = 8;
const WITHHELD_REWARD: f32 = 0.25;
/// A reward is discounted to about a third over this many steps, plus the model's depth.
const PATIENCE: f32 = 20.0;
/// The steps that a reset is taken to cost.
const RESET_STEPS: i32 = 2;
/// The share of random noise on the value of each input.
const NOISE: f32 = 0.01;
/// An input is given for its own sake if its reward is this share of the value of where it leads.
const OWN_SAKE: f32 = 0.7;
/// The rows and edges that planning may read for each step of the system.
const WORK_PER_STEP: usize = 500;
/// The most tries of one input in one state, for each try of a plain check.
const MAX_MEASURING: f32 = 200.0;
/// A weaker witness gets no more tries than one of this power.
const LEAST_POWER: f32 = 0.15;
const MAX_SWEEPS: usize = 40;
/// Value iteration ends when no value grows by more than this factor.
const SETTLED: f32 = 1.05;

/// The transition that a run took last, by its number. The start of a run counts as one.
#[derive(Clone, Copy)]
pub struct Place(usize);

#[derive(Clone, Copy)]
struct Edge {
    step: Step,
    next: u32,
    probability: f32,
    /// The nats by which it is more surprising than the outputs of its input are on average.
    surprise: f32,
    visits: u32,
    /// The highest reward of an input after it.
    reward: f32,
}

/// One input in one state.
#[derive(Clone, Default)]
struct Row {
    edges: std::ops::Range<usize>,
    tries: u32,
    /// The reward of a first try, for precision.
    uncertainty: f32,
    /// The reward of a first try after a transition. It is high if other states answer otherwise.
    distinctness: f32,
}

/// One input after one transition.
#[derive(Clone, Copy, Default)]
struct Check {
    tries: u32,
    /// The sum of the surprise of its outputs. It is near 0 if the transition's target is right.
    surprise: f32,
}

impl Check {
    /// The factor on its reward for outputs that fit the target badly, perhaps just by chance.
    fn suspicion(self) -> f32 {
        1.0 + SUSPICION
            * (self.surprise.max(0.0).powi(2) / (1.0 + self.tries as f32)).powi(2).min(100.0)
    }
}

/// What to do next.
pub enum Move {
    /// Give an input in order to get somewhere.
    Travel(Symbol),
    /// Give an input for its own reward.
    Try(Symbol),
    Reset,
}

pub struct Coverage {
    nb_inputs: usize,
    /// The model's transitions, and then the start.
    edges: Vec<Edge>,
    /// By state and input.
    rows: Vec<Row>,
    /// By edge and input.
    checks: Vec<Check>,
    values: Vec<f32>,
    discount: f32,
    /// The work of planning that the steps since have not yet paid for.
    debt: usize,
}

fn fading(tries: u32) -> f32 {
    (1.0 + tries as f32).powi(-2)
}

/// The model's transitions, and its rows with the rewards that need no more than the model.
fn tables(model: &Mdp) -> (Vec<Edge>, Vec<Row>) {
    let nb_inputs = model.inputs().len();
    let untried = Row { uncertainty: ROW_REWARD, distinctness: 1.0, ..Row::default() };
    let (mut edges, mut rows) = (vec![], vec![untried; model.nb_states() * nb_inputs]);
    for (transitions, rows) in model.states().iter().zip(rows.chunks_mut(nb_inputs)) {
        for choice in choices(transitions) {
            let mean = |of: &dyn Fn(&Transition) -> f64| {
                choice.iter().map(|own| own.probability * of(own)).sum::<f64>()
            };
            let (purity, entropy) =
                (mean(&|own| own.probability), mean(&|own| -own.probability.ln()));
            let agreement = mean(&|own| model.mean_probability(own.step));
            let row = &mut rows[choice[0].step.input.index()];
            row.edges = edges.len()..edges.len() + choice.len();
            row.uncertainty += RANDOMNESS_REWARD * (1.0 - purity) as f32;
            row.distinctness = LEAST_DISTINCTNESS + (1.0 - agreement / purity).max(0.0) as f32;
            edges.extend(choice.iter().map(|own| Edge {
                step: own.step,
                next: own.next.0,
                probability: own.probability as f32,
                surprise: (-own.probability.ln() - entropy) as f32,
                visits: 0,
                reward: 0.0,
            }));
        }
    }
    (edges, rows)
}

impl Coverage {
    /// `influence` is by state and input, as [`Mdp::influence`] gives it. Each input is soon given
    /// `enough_tries` in every state.
    pub fn new(
        model: &Mdp,
        history: &History,
        witnesses: &[Vec<Witness>],
        influence: &[f64],
        enough_tries: u64,
        depth: u64,
    ) -> Self {
        let (nb_inputs, (mut edges, mut rows)) = (model.inputs().len(), tables(model));
        for (rows, witnesses) in rows.chunks_mut(nb_inputs).zip(witnesses) {
            for witness in witnesses {
                rows[witness.inputs[0].index()].distinctness +=
                    (witness.power as f32).max(LEAST_POWER).powf(-1.5);
            }
        }
        // Tries end up in proportion to the roots of their rewards.
        let after = |edge: &Edge| &rows[edge.next as usize * nb_inputs..][..nb_inputs];
        let checks: f32 = edges.iter().flat_map(after).map(|row| row.distinctness.sqrt()).sum();
        let errors: f64 = influence.iter().map(|variance| variance.sqrt()).sum();
        for (row, variance) in rows.iter_mut().zip(influence) {
            let share = (variance.sqrt() / errors.max(1e-4)) as f32;
            row.uncertainty += (MEASURING * checks * share).min(MAX_MEASURING).powi(2);
        }
        edges.push(Edge { next: 0, ..edges[0] });
        let mut coverage = Self {
            nb_inputs,
            checks: vec![Check::default(); edges.len() * nb_inputs],
            edges,
            rows,
            values: vec![0.0; model.nb_states()],
            discount: 1.0 - (PATIENCE + depth as f32).recip(),
            debt: 0,
        };
        for run in history.runs() {
            run.iter().try_fold(coverage.start(), |place, &step| coverage.count(place, step));
        }
        for row in coverage.rows.iter_mut().filter(|row| u64::from(row.tries) < enough_tries) {
            row.uncertainty = row.uncertainty.max(UNSETTLED_REWARD);
        }
        (0..coverage.edges.len()).for_each(|edge| coverage.update_reward(Place(edge)));
        coverage
    }

    pub fn start(&self) -> Place {
        Place(self.edges.len() - 1)
    }

    pub fn state(&self, place: Place) -> StateId {
        StateId(self.edges[place.0].next)
    }

    fn rows(&self, state: usize) -> &[Row] {
        &self.rows[state * self.nb_inputs..][..self.nb_inputs]
    }

    /// Records a step. It returns the new place, or `None` if the model has no such transition.
    pub fn advance(&mut self, place: Place, step: Step) -> Option<Place> {
        let next = self.count(place, step);
        self.update_reward(place);
        self.debt = self.debt.saturating_sub(WORK_PER_STEP);
        next
    }

    fn count(&mut self, place: Place, step: Step) -> Option<Place> {
        let state = self.state(place).index();
        let visits = &mut self.edges[place.0].visits;
        *visits = visits.saturating_add(1);
        let check = &mut self.checks[place.0 * self.nb_inputs + step.input.index()];
        check.tries = check.tries.saturating_add(1);
        let row = &mut self.rows[state * self.nb_inputs + step.input.index()];
        row.tries = row.tries.saturating_add(1);
        let index = self.edges[row.edges.clone()].binary_search_by_key(&step, |edge| edge.step);
        let edge = row.edges.start + index.ok()?;
        check.surprise += self.edges[edge].surprise;
        Some(Place(edge))
    }

    /// The reward of each input at a place.
    fn rewards(&self, place: Place) -> impl Iterator<Item = f32> {
        let checks = &self.checks[place.0 * self.nb_inputs..];
        let rows = self.rows(self.state(place).index()).iter().zip(checks);
        // The tries that each input would have if all had the same.
        let visits = self.edges[place.0].visits as f32 / self.nb_inputs as f32;
        let weight = 1.0 + TRAFFIC_WEIGHT * visits;
        rows.map(move |(row, check)| {
            // The learner would give a state of its own to a busy place where an input was withheld.
            let is_withheld =
                check.tries < FEW_TRIES && visits > FEW_TRIES as f32 + 4.0 * check.tries as f32;
            let reward = row.distinctness
                * weight.min(MAX_TRAFFIC_FACTOR)
                * check.suspicion()
                * fading(check.tries);
            if is_withheld { reward.max(WITHHELD_REWARD) } else { reward }
        })
    }

    fn update_reward(&mut self, place: Place) {
        self.edges[place.0].reward = self.rewards(place).fold(0.0, f32::max);
    }

    fn value_after(&self, edge: &Edge) -> f32 {
        edge.reward.max(self.values[edge.next as usize])
    }

    fn value_of_reset(&self) -> f32 {
        self.discount.powi(RESET_STEPS) * self.value_after(&self.edges[self.start().0])
    }

    /// The value of giving an input for the sake of where it leads.
    fn value_of_travel(&self, row: &Row) -> f32 {
        let edges = self.edges[row.edges.clone()].iter();
        self.discount * edges.map(|edge| edge.probability * self.value_after(edge)).sum::<f32>()
    }

    fn plan(&mut self) {
        for state in 0..self.values.len() {
            let rewards = self.rows(state).iter().map(|row| row.uncertainty * fading(row.tries));
            self.values[state] = rewards.fold(0.0, f32::max);
        }
        for _ in 0..MAX_SWEEPS {
            let (reset, mut is_settled) = (self.value_of_reset(), true);
            for state in (0..self.values.len()).rev() {
                let before = self.values[state];
                let values = self.rows(state).iter().map(|row| self.value_of_travel(row));
                self.values[state] = values.fold(before.max(reset), f32::max);
                is_settled &= self.values[state] <= SETTLED * before;
            }
            self.debt += self.rows.len() + self.edges.len();
            if is_settled {
                break;
            }
        }
    }

    pub fn best_move(&mut self, place: Place, may_reset: bool, stream: &mut Stream) -> Move {
        if self.debt == 0 {
            self.plan();
        }
        let mut best = (if may_reset { self.value_of_reset() } else { -1.0 }, Move::Reset);
        let rows = self.rows(self.state(place).index()).iter().zip(self.rewards(place));
        for (input, (row, reward)) in (0..).map(Symbol).zip(rows) {
            let reward = reward + row.uncertainty * fading(row.tries);
            let travel = self.value_of_travel(row);
            // The noise breaks ties, so that equally good ways are all taken.
            let value = (reward + travel) * (1.0 + NOISE * stream.random::<f32>());
            if value > best.0 {
                best = (
                    value,
                    if reward >= OWN_SAKE * travel {
                        Move::Try(input)
                    } else {
                        Move::Travel(input)
                    },
                );
            }
        }
        best.1
    }

    /// A random input, which is likelier the better it tells this state from the others.
    pub fn telling_input(&self, place: Place, stream: &mut Stream) -> Symbol {
        let rows = self.rows(self.state(place).index());
        let mut left =
            stream.random::<f32>() * rows.iter().map(|row| row.distinctness).sum::<f32>();
        let drawn = rows.iter().position(|row| {
            left -= row.distinctness;
            left < 0.0
        });
        Symbol(drawn.unwrap_or(0) as u32)
    }
}
