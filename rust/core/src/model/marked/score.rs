//! Scores traces together with their marks.

use std::sync::Arc;

use super::Model;
use crate::model::Walk;
use crate::util::error::ensure;
use crate::{Job, Result, Sample};

impl Model {
    /// The walk of `sample` through the model, with its marks in the model's terms.
    ///
    /// Categories are numbered as the model's, and those that it lacks come after them. Marks of the
    /// other kind are an error. A model without marks ignores those of the sample.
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
        Ok(Walk::new(&self.pdfa, sample))
    }

    /// The log probability of each row with its marks; with real marks it is a log density.
    ///
    /// An open row has no end step, and unless `complete` no row has. A missing mark is ignored, and
    /// so is a mark on a step that has no law.
    pub fn log_probabilities(
        &self,
        sample: &Sample,
        complete: bool,
        job: &Job,
    ) -> Result<Vec<f64>> {
        let Some(laws) = self.laws() else {
            return self.pdfa.log_probabilities(sample, complete, job);
        };
        let walk = self.walk(sample)?.complete(complete);
        walk.map(job, |row, ()| {
            let mut score = walk.log_probability(row);
            walk.follow(row, |step| {
                if step.is_possible() && (step.position > 0 || !laws.first_ignored) {
                    let law = self.law(step.state, step.symbol);
                    score += law.map_or(0.0, |law| law.log_density(step.mark));
                }
            });
            score
        })
    }
}
