//! Tells classes of traces apart, by several weighted models over one sample.
//!
//! Each class has a model from the default learner. The [`Evidence`] turns what the models and a few
//! simpler rules say of a trace into features, and a [`Classifier`] weighs those in a softmax. Every
//! feature is a sum over the trace's steps, so a decision can be explained step by step, exactly.

mod evidence;
mod patterns;
mod table;

pub use evidence::{Evidence, FEATURES, Query, Reader, SITUATIONS};
pub use patterns::{Patterns, Vectors};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;

use crate::util::error::ensure;
use crate::util::store::Stored;
use crate::{Job, Result, Sample};

/// The weight of each feature, and then a constant.
pub type Weights = [f64; FEATURES + 1];

/// What is shown of a class. Symbols are indices into the models' alphabet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Class {
    /// Its text, number or truth value.
    pub label: Value,
    /// The traces that it had in the user's sample.
    pub traces: u64,
    /// Their mean number of symbols.
    pub length: f64,
    /// A few of them that stand for it well.
    pub typical: Vec<Vec<u32>>,
    /// What sets it apart.
    pub contrasts: Vec<Contrast>,
}

/// A run of symbols that a class has more often, or less often, than the others.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Contrast {
    /// One symbol or two. `None` stands for the start or the end.
    pub run: Vec<Option<u32>>,
    /// The share of the class's traces that have it, and that of the other traces.
    pub shares: [f64; 2],
}

/// Gives each class a probability for a trace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct Classifier {
    classes: Vec<Class>,
    evidence: Evidence,
    /// For each situation, the weights of each class.
    weights: [Vec<Weights>; SITUATIONS],
}

impl Classifier {
    /// Checks that the parts fit each other.
    pub fn new(
        classes: Vec<Class>,
        evidence: Evidence,
        weights: [Vec<Weights>; SITUATIONS],
    ) -> Result<Self> {
        evidence.validate()?;
        ensure!(
            classes.len() == evidence.models.len()
                && weights.iter().all(|own| own.len() == classes.len())
                && weights.iter().flatten().flatten().all(|weight| weight.is_finite()),
            "there must be a model and finite weights for each class"
        );
        let symbols = evidence.models[0].pdfa().alphabet().len();
        for Class { label, traces, typical, contrasts, .. } in &classes {
            let in_runs = contrasts.iter().flat_map(|contrast| contrast.run.iter().flatten());
            ensure!(
                (label.is_string() || label.is_number() || label.is_boolean())
                    && *traces > 0
                    && contrasts.iter().all(|contrast| matches!(contrast.run.len(), 1 | 2))
                    && typical.iter().flatten().chain(in_runs).all(|&at| (at as usize) < symbols),
                "the description of the class {label} is not valid"
            );
        }
        Ok(Self { classes, evidence, weights })
    }

    /// What is shown of each class.
    pub fn classes(&self) -> &[Class] {
        &self.classes
    }

    /// The models, and all else that the features come from.
    pub fn evidence(&self) -> &Evidence {
        &self.evidence
    }

    /// Row after row, the probability of each class. Unless `complete`, every trace is running.
    pub fn probabilities(&self, sample: &Sample, complete: bool, job: &Job) -> Result<Vec<f64>> {
        let (reader, classes) = (self.evidence.reader(sample)?, self.classes.len());
        let rows = reader.walk().map(job, |row, features: &mut Vec<Weights>| {
            features.clear();
            features.resize(classes, std::array::from_fn(|at| f64::from(at == FEATURES)));
            let add = |term: evidence::Term| features[term.class][term.feature] += term.value;
            let weights = &self.weights[reader.read(query(row, complete), add)];
            let score = |(a, b): (&Weights, &Weights)| a.iter().zip(b).map(|(a, b)| a * b).sum();
            softmax(features.iter().zip(weights).map(score).collect())
        })?;
        Ok(rows.concat())
    }

    /// The terms of each class's score for the first row: the constants, and then step after step.
    pub fn terms(&self, sample: &Sample, complete: bool) -> Result<Vec<Vec<f64>>> {
        ensure!(!sample.is_empty(), "there is no trace to explain");
        let (reader, query) = (self.evidence.reader(sample)?, query(0, complete));
        let weights = &self.weights[reader.read(query, |_| ())];
        let mut terms = vec![vec![0.0; weights.len()]; sample.word(0).len() + 2];
        terms[0] = weights.iter().map(|own| own[FEATURES]).collect();
        reader.read(query, |evidence::Term { step, class, feature, value }| {
            terms[step + 1][class] += weights[class][feature] * value;
        });
        Ok(terms)
    }
}

fn query(row: usize, complete: bool) -> Query {
    Query { row, running_at: (!complete).then_some(usize::MAX) }
}

fn softmax(mut scores: Vec<f64>) -> Vec<f64> {
    let best = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    scores.iter_mut().for_each(|score| *score = (*score - best).exp());
    let total: f64 = scores.iter().sum();
    scores.iter_mut().for_each(|score| *score /= total);
    scores
}

impl Stored for Classifier {
    const KIND: &'static str = "classifier";
}

impl Serialize for Classifier {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Classifier {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let Self { classes, evidence, weights } = Self::deserialize(deserializer)?;
        Self::new(classes, evidence, weights).map_err(de::Error::custom)
    }
}
