//! Notices a sample whose traces were copied, as by joining an export twice or using weights as counts.
//!
//! Copies pass for evidence, and the learner then keeps every accident as a state. They show in that
//! hardly any trace is unique, though the model has many traces too rare to be drawn twice. A source that
//! truly has few traces has no such model.

use serde::Serialize;

use super::corpus::Corpus;
use crate::{Job, Pdfa, Result, Sample};

/// The model's traces that are drawn, or as many as have about this many symbols.
const DRAWS: f64 = 4000.0;
const TOKENS: f64 = 2e6;
/// "Hardly any" is under one in this many, and "many" is at least this many.
const FACTOR: f64 = 20.0;

/// Too few unique traces.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Repeats {
    /// The distinct traces.
    pub distinct: usize,
    /// Those that occur once.
    pub unique: usize,
    /// How many would, in as many traces of the model.
    pub expected: f64,
}

/// What shows that the traces of `sample`, which `model` was learned from, are copies, if anything does.
pub fn repeats(model: &Pdfa, sample: &Sample, job: &Job) -> Result<Option<Repeats>> {
    in_corpus(model, &Corpus::new(sample, job)?, job)
}

pub(super) fn in_corpus(model: &Pdfa, corpus: &Corpus, job: &Job) -> Result<Option<Repeats>> {
    let (distinct, unique) =
        (corpus.nb_traces(), corpus.weights.iter().filter(|&&n| n == 1).count());
    if FACTOR * unique.max(1) as f64 > distinct as f64 {
        return Ok(None);
    }
    let traces = corpus.weights.iter().sum::<u64>() as f64;
    let draws = DRAWS.min(TOKENS * traces / corpus.steps()).ceil();
    let scores = model.log_probabilities(&model.sample(draws as usize, 0, job)?, true, job)?;
    // A trace of probability p is unique if none of the other n - 1 is the same.
    let rare: f64 = scores.iter().map(|score| (-(traces - 1.0) * score.exp()).exp()).sum();
    let expected = traces * rare / draws;
    let many = rare >= FACTOR / 2.0 && expected >= FACTOR * unique.max(1) as f64;
    Ok(many.then_some(Repeats { distinct, unique, expected }))
}
