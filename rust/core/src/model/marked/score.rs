//! Scores traces together with their marks.

use std::sync::Arc;

use super::Model;
use crate::model::walk::{Step, Walk};
use crate::util::error::ensure;
use crate::{Job, Result, Sample};

impl Model {
    /// The walk of `sample` through the model, with its marks in the model's terms.
    ///
    /// Categories are numbered as the model's, and those that it lacks come after them. Marks of the
    /// other kind are an error. A model without marks ignores those of the sample. A model of
    /// activities takes the time that each adds to its case.
    pub fn walk(&self, sample: &Sample) -> Result<Walk<'_>> {
        let (Some(laws), Some(marks)) = (self.laws(), sample.marks()) else {
            return Ok(Walk::new(&self.pdfa, &sample.without_marks()));
        };
        if let (Some(known), Some(found)) = (&laws.categories, &marks.categories) {
            let marks = marks.recode(&Arc::new(known.extended(found)));
            return Ok(Walk::new(&self.pdfa, &sample.clone().with_marks(marks)?));
        }
        let categorical = laws.categories.is_some();
        ensure!(
            categorical == marks.categories.is_some() || marks.values.iter().all(|x| x.is_nan()),
            "the sample has {} marks, but the model's are {}: give the sample that mark_kind",
            marks.kind(),
            if categorical { "of kind \"category\"" } else { "of kind \"real\"" }
        );
        match self.has_activities() {
            true => Ok(Walk::new(&self.pdfa, &sample.with_elapsed_marks()?)),
            false => Ok(Walk::new(&self.pdfa, sample)),
        }
    }

    /// The log probability of each row with its marks; with real marks it is a log density.
    ///
    /// An open row has no end step, and unless `complete` no row has. A missing mark is ignored, and
    /// so is a mark on a step that has no law. The clock stops at a missing mark, as the time elapsed
    /// is unknown from there on.
    pub fn log_probabilities(
        &self,
        sample: &Sample,
        complete: bool,
        job: &Job,
    ) -> Result<Vec<f64>> {
        if self.laws().is_none() || sample.marks().is_none() {
            return self.pdfa.log_probabilities(sample, complete, job);
        }
        let walk = self.walk(sample)?.complete(complete);
        walk.map(job, |row, ()| {
            let mut score = walk.log_probability(row);
            self.follow_marks(&walk, row, |_, nats| score += nats);
            score
        })
    }

    /// Shows `visit` each step of a row of this model's [`walk`](Self::walk), with what its mark and
    /// the clock add to the step's log probability.
    #[inline]
    pub fn follow_marks(&self, walk: &Walk<'_>, row: usize, mut visit: impl FnMut(Step, f64)) {
        let Some(laws) = self.laws().filter(|_| walk.sample().marks().is_some()) else {
            walk.follow(row, |step| visit(step, 0.0));
            return;
        };
        let mut elapsed = 0.0;
        walk.follow(row, |step| {
            let moment = self.moment(step.state, elapsed).filter(|_| step.is_possible());
            let mut nats = moment.map_or(0.0, |moment| {
                moment.probability(step.symbol, step.log_probability.exp()).ln()
                    - step.log_probability
            });
            if step.is_possible() && (step.position > 0 || !laws.first_ignored) {
                nats += self.mark_log_density(step.state, moment.as_ref(), step.symbol, step.mark);
            }
            elapsed += self.time_added(step);
            visit(step, nats);
        });
    }
}
