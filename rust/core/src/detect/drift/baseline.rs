//! The counts of features in a batch of cases, and in the normal traces that a stream starts from.

use serde::{Deserialize, Serialize};

use super::features::{FeatureThresholds, Features, OF_MARKS};
use super::{MEMORY, SHARED_CHANCE};
use crate::data::sample::MAX_TOTAL;
use crate::detect::score::Scorer;
use crate::numeric::dispersion::{Share, dispersion};
use crate::util::error::ensure;
use crate::{Job, Result, Sample};

/// The cases in each batch of the normal traces.
const PAST_BATCH: usize = 32;
/// For a detector that was saved without a baseline, this many traces are drawn from its model.
const DRAWN: usize = 1000;

/// The features of a detector, and how many held-out traces have each.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    #[serde(rename = "usual")]
    pub thresholds: FeatureThresholds,
    pub held_out: Batch,
    /// The dispersion of the marks along the normal traces. The first live cases cannot show it.
    pub dispersion: f64,
}

impl Baseline {
    /// `normal` has the traces of `training` and of `held_out`, in their order.
    pub fn fit(
        scorer: &Scorer,
        normal: &Sample,
        training: &Sample,
        held_out: &Sample,
        job: &Job,
    ) -> Result<Self> {
        let features = Features::new(FeatureThresholds::fit(scorer, training, job)?, scorer)?;
        let (size, counts) = (held_out.total(), features.count_in(scorer, held_out, job)?);
        let dispersion = mark_dispersion(&features, scorer, normal, job)?;
        Ok(Self {
            thresholds: features.thresholds,
            held_out: Batch { size, ended: size, counts },
            dispersion,
        })
    }

    /// For a detector that has none: the features of traces drawn from its model, and no counts.
    pub fn of_model(scorer: &Scorer, job: &Job) -> Result<Self> {
        let thresholds =
            FeatureThresholds::fit(scorer, &scorer.model.pdfa().sample(DRAWN, 0, job)?, job)?;
        let held_out = Batch::new(0, Features::new(thresholds.clone(), scorer)?.list.len());
        Ok(Self { thresholds, held_out, dispersion: 1.0 })
    }

    pub fn validate(&self, scorer: &Scorer) -> Result<()> {
        ensure!(self.dispersion >= 1.0, "the dispersion must be at least 1");
        self.held_out.validate(Features::new(self.thresholds.clone(), scorer)?.list.len())
    }
}

/// The greatest dispersion of a feature of the marks, among the latest of some traces.
///
/// Symbols are left out: a sample that is sorted by its traces would look like a dependent one.
fn mark_dispersion(
    features: &Features,
    scorer: &Scorer,
    sample: &Sample,
    job: &Job,
) -> Result<f64> {
    if sample.marks().is_none() || sample.total() != sample.len() as u64 {
        return Ok(1.0);
    }
    let latest: Vec<usize> = (sample.len().saturating_sub(MEMORY as usize)..sample.len()).collect();
    let count_in = |rows: &[usize]| features.count_in(scorer, &sample.select(rows)?, job);
    let batches = latest.chunks_exact(PAST_BATCH).map(count_in).collect::<Result<Vec<_>>>()?;
    let of_marks =
        features.list.iter().enumerate().filter(|(_, feature)| feature.family() == OF_MARKS);
    let of_feature = |(at, _): (usize, _)| {
        let share = |counts: &Vec<u64>| Share { hits: counts[at] as f64, cases: PAST_BATCH as f64 };
        dispersion(&[batches.iter().map(share).collect()], SHARED_CHANCE)
    };
    Ok(of_marks.map(of_feature).fold(1.0, f64::max))
}

/// Successive cases.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Batch {
    pub(super) size: u64,
    pub(super) ended: u64,
    /// How many of the ended ones have each feature.
    pub(super) counts: Vec<u64>,
}

impl Batch {
    pub fn new(size: u64, features: usize) -> Self {
        Self { size, ended: 0, counts: vec![0; features] }
    }

    pub(super) fn add(&mut self, other: &Self) {
        (self.size, self.ended) = (self.size + other.size, self.ended + other.ended);
        self.counts.iter_mut().zip(&other.counts).for_each(|(count, more)| *count += more);
    }

    pub(super) fn share(&self, feature: usize) -> Share {
        Share { hits: self.counts[feature] as f64, cases: self.ended as f64 }
    }

    pub(super) fn validate(&self, features: usize) -> Result<()> {
        ensure!(
            self.counts.len() == features
                && self.size <= MAX_TOTAL
                && self.ended <= self.size
                && self.counts.iter().all(|&count| count <= self.ended),
            "the counts for drift do not fit their {features} features and their cases"
        );
        Ok(())
    }
}
