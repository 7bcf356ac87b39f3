//! Events that are activities, with a start and an end.
//!
//! Their marks are the times that they took, whose sum leaves out the waiting and counts overlaps
//! twice. So a model learns the time from each activity's end to the next one's, which adds up to
//! the time elapsed, and only remembers how much of it is work.

use serde::{Deserialize, Serialize};

use super::Model;
use crate::model::walk::{Step, Walk};
use crate::{Job, Pdfa, Result, Sample, StateId, Symbol};

/// The mean times of the activity on one edge.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Activity {
    /// The edge's state.
    pub state: StateId,
    /// Its symbol's index.
    pub symbol: u32,
    /// From the activity's start to its end.
    pub working: f64,
    /// From the end of the activity before, or the case's start, to its start. It is 0 where they overlap.
    pub waiting: f64,
}

impl Pdfa {
    /// The activities of `sample` on each edge. There are none unless its marks are working times.
    pub fn activities(&self, sample: &Sample, job: &Job) -> Result<Vec<Activity>> {
        if !sample.has_activities() {
            return Ok(vec![]);
        }
        let elapsed = sample.with_elapsed_marks()?;
        let add = |sums: &mut [f64; 3], row: usize, step: Step| {
            if let Some(time) = elapsed.word_marks(row).get(step.position).filter(|x| !x.is_nan()) {
                let (working, count) = (step.mark.max(0.0), sample.count(row) as f64);
                let parts = [1.0, working, (time - working).max(0.0)];
                sums.iter_mut().zip(parts).for_each(|(sum, part)| *sum += count * part);
            }
        };
        let merge =
            |sums: &mut [f64; 3], other: [f64; 3]| *sums = [0, 1, 2].map(|i| sums[i] + other[i]);
        let steps = Walk::new(self, sample).group(add, merge, job)?.steps.into_iter();
        let seen = steps.filter(|step| step.1 != Symbol::END && step.2[0] > 0.0);
        let activity = |(state, symbol, [count, working, waiting]): (_, Symbol, [f64; 3])| {
            Activity { state, symbol: symbol.0, working: working / count, waiting: waiting / count }
        };
        Ok(seen.map(activity).collect())
    }
}

impl Model {
    /// Whether the model was fitted to the time that activities add to their cases.
    pub fn has_activities(&self) -> bool {
        self.laws().is_some_and(|laws| !laws.activities.is_empty())
    }

    /// The same model, which remembers the activities of `sample`, if it has any.
    pub fn with_activities(self, sample: &Sample, job: &Job) -> Result<Self> {
        let activities = self.pdfa.activities(sample, job)?;
        match self.laws().filter(|_| !activities.is_empty()) {
            Some(laws) => Self::new(self.pdfa.clone(), super::Laws { activities, ..laws.clone() }),
            None => Ok(self),
        }
    }
}
