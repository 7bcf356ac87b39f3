//! The bounds on the goals' chances, and whether they are narrow enough to stop.
//!
//! The bounds hold at any stopping time, but only given the graph. A wrong merge can make a goal look
//! certain, and a rule that stopped at the first narrow bounds would wait for just such a model. So the
//! models of a little less data must agree. Their strategies have been played since, which exposes them.

use super::history::History;
use super::{Options, learn};
use crate::model::mdp::{Bounds, ENOUGH_TRIES, Goal, Mdp};
use crate::{Job, Result};

/// The shares of the steps whose models must also have narrow bounds.
const EARLIER: [f64; 2] = [0.85, 0.7];

/// A goal of the user, if the system has given it.
pub type Bounded = Option<(Goal, Bounds)>;

impl Options {
    /// The tries after which an input is taken to have shown all its outputs in a state.
    ///
    /// An output that is as likely as the tolerance then stays unseen with probability `delta`.
    pub(super) fn enough_tries(&self) -> u64 {
        let tries = self.tolerance.map_or(0.0, |tolerance| -self.delta.ln() / tolerance);
        (tries.ceil() as u64).max(ENOUGH_TRIES)
    }

    pub(super) fn bounds(&self, model: &Mdp, job: &Job) -> Result<Vec<Bounded>> {
        let bound = |output| {
            let goal = Goal {
                outputs: vec![output],
                avoid: vec![],
                steps: self.goal_steps,
                maximize: true,
            };
            let bounds = model.bounds(&goal, self.delta, self.enough_tries(), job)?;
            Ok((goal, bounds))
        };
        let outputs = self.goals.translate(model.outputs()).into_iter();
        outputs.map(|output| output.map(bound).transpose()).collect()
    }

    /// Whether to stop, given the `latest` bounds. It depends on the runs alone, so a later call agrees.
    pub(super) fn is_met(&self, latest: &[Bounded], history: &History, job: &Job) -> Result<bool> {
        let is_narrow =
            |all: &[Bounded]| self.tolerance.is_some_and(|most| widest(all) <= Some(most));
        if !is_narrow(latest) {
            return Ok(false);
        }
        for share in EARLIER {
            let steps = (share * history.nb_steps() as f64).ceil() as usize;
            let earlier = self.bounds(&learn(history, steps, job)?, job)?;
            let overlaps = earlier.iter().zip(latest).all(|(a, b)| {
                let ([low, high], [other_low, other_high]) = (limits(a), limits(b));
                low.max(other_low) <= high.min(other_high) + 1e-9
            });
            if !overlaps || !is_narrow(&earlier) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn limits(goal: &Bounded) -> [f64; 2] {
    goal.as_ref().map_or([0.0, 1.0], |(_, bounds)| [bounds.low.chances[0], bounds.high.chances[0]])
}

/// The distance between a goal's bounds. Nothing is known of one that the system has not given.
pub fn width(goal: &Bounded) -> f64 {
    let [low, high] = limits(goal);
    high - low
}

/// The greatest [`width`], if there is a goal.
pub fn widest(goals: &[Bounded]) -> Option<f64> {
    goals.iter().map(width).reduce(f64::max)
}
