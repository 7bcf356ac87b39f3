//! What the runs between two rounds of learning go by.

use super::Options;
use super::coverage::Coverage;
use super::history::History;
use super::rehearsal::Rehearsal;
use super::stopping::{Bounded, width};
use super::witness::{Witness, witnesses};
use crate::model::mdp::Mdp;
use crate::util::random::Stream;
use crate::{Job, Result, Symbol};

/// The share of the steps that rehearse, without goals and with them.
const REHEARSING_SHARES: [f64; 2] = [0.2, 0.3];
/// The weight of the strategies behind a goal's bounds, once those are narrow and while they are wide.
const BOUND_WEIGHTS: [f64; 2] = [2.0, 5.0];
/// The transitions that drawing strategies may weigh in one round, for each step so far.
const WORK_PER_STEP: u64 = 120;
const MAX_DRAWS: u64 = 100;

pub struct Plan {
    pub coverage: Coverage,
    /// By state.
    pub witnesses: Vec<Vec<Witness>>,
    pub rehearsals: Vec<Rehearsal>,
    pub rehearsal_share: f64,
    /// The usual bound on the steps of a run. An exploring run ends at its first try past half of it.
    pub horizon: u64,
}

impl Plan {
    pub fn new(
        model: &Mdp,
        bounded: Vec<Bounded>,
        history: &History,
        options: &Options,
        stream: &mut Stream,
        job: &Job,
    ) -> Result<Self> {
        let depth = depth(model);
        let horizon = 12 + 3 * depth;
        let mut rehearsals = vec![];
        for goal in bounded {
            let Some(tolerance) = options.tolerance else { break };
            let weight = BOUND_WEIGHTS[usize::from(width(&goal) > tolerance)];
            let Some((goal, bounds)) = goal else { continue };
            let length = goal.steps.unwrap_or(u64::MAX).min(4 * horizon);
            let rehearsal = |strategy| Rehearsal { goal: goal.clone(), strategy, length, weight };
            rehearsals.extend([bounds.low, bounds.high].map(rehearsal));
        }

        let goals: Vec<Symbol> =
            options.goals.translate(model.outputs()).into_iter().flatten().collect();
        let rehearsal_share = REHEARSING_SHARES[usize::from(!goals.is_empty())];
        let outputs = if goals.is_empty() { model.outputs().symbols().collect() } else { goals };
        // The last rounds are short, and get less work.
        let left = options.max_steps.saturating_sub(history.nb_steps());
        let work = WORK_PER_STEP * history.nb_steps().min(left.saturating_mul(4));
        let nb_transitions = model.states().iter().map(Vec::len).sum::<usize>() as u64;
        let mut influence = vec![0.0; model.nb_states() * model.inputs().len()];
        for _ in 0..(work / (nb_transitions * horizon)).clamp(2, MAX_DRAWS) {
            rehearsals.push(Rehearsal::draw(
                model,
                &outputs,
                horizon,
                options.goal_steps,
                &mut influence,
                stream,
                job,
            )?);
        }

        let witnesses = witnesses(model, stream);
        let enough_tries = options.tolerance.map_or(0, |_| options.enough_tries());
        let coverage = Coverage::new(model, history, &witnesses, &influence, enough_tries, depth);
        Ok(Self { coverage, witnesses, rehearsals, rehearsal_share, horizon })
    }
}

/// The most steps that the shortest way to a state has.
fn depth(model: &Mdp) -> u64 {
    let mut is_seen = vec![false; model.nb_states()];
    let (mut level, mut depth) = (vec![0], 0);
    is_seen[0] = true;
    loop {
        let targets = level
            .iter()
            .flat_map(|&state: &usize| &model.states()[state])
            .map(|own| own.next.index());
        level = targets.filter(|&next| !std::mem::replace(&mut is_seen[next], true)).collect();
        if level.is_empty() {
            return depth;
        }
        depth += 1;
    }
}
