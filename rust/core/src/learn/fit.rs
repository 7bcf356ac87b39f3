//! From a sample to the model that users get: the automaton, its marks, and what it remembers.

use serde::Serialize;

use super::distill::inherit_marks;
use super::{Decision, LearnedGraph, Options, Structure, learn_graph};
use crate::model::{Training, Walk};
use crate::{Job, Model, Result, Sample};

/// A model, and how it came about.
#[derive(Debug)]
pub struct Learned {
    /// The model, with marks if the sample has any.
    pub model: Model,
    /// What the learner found and chose.
    pub details: Details,
}

/// What the learner found and chose.
#[derive(Debug, Serialize)]
pub struct Details {
    /// How the states were found, before any refining.
    pub structure: Structure,
    /// The number of states before refining, if that changed the model.
    pub refined_from: Option<usize>,
    /// Whether refining was left out, because the states were found to be settled.
    pub settled: bool,
    /// How many of the traces were taken as independent, if the others were found to be copies.
    pub originals: Option<u64>,
    /// The decisions of merging and searching, in order, if they were asked for.
    pub decisions: Vec<Decision>,
}

/// Learns a model. The result depends on neither the order of the rows nor the number of threads.
pub fn learn(sample: &Sample, options: &Options, job: &Job) -> Result<Model> {
    learn_in_detail(sample, options, job).map(|learned| learned.model)
}

/// [`learn`], with all that there is to tell.
pub fn learn_in_detail(sample: &Sample, options: &Options, job: &Job) -> Result<Learned> {
    let (given, sample) = (sample, &sample.without_copies(job)?);
    let originals = Some(sample.total()).filter(|&total| total < given.total());
    // Merging keeps only one thread busy, but a small sample is not worth starting another.
    let serial = Job::new(Some(1));
    let (graph, mut training) = (if sample.nb_events() < 1 << 16 { &serial } else { job })
        .join(|| learn_graph(sample, options, job), || Training::new(given, given.alphabet()));
    let LearnedGraph { model: mut pdfa, unrefined, settled, structure, decisions } = graph?;
    if originals.is_some() {
        let counts = Walk::new(&pdfa, given).counts(job)?;
        pdfa = if options.smoothing { pdfa.with_counts(&counts) } else { pdfa.refit(&counts)? };
    }
    training.originals = originals;
    let refined_from = unrefined.as_ref().map(|pdfa| pdfa.nb_states());
    let pdfa = pdfa.trained_on(training).into();
    let model = match unrefined {
        Some(unrefined) => inherit_marks(&Model::fit(unrefined.into(), sample, job)?, pdfa)?,
        None => Model::fit(pdfa, sample, job)?,
    };
    let details = Details { structure, refined_from, settled, originals, decisions };
    Ok(Learned { model, details })
}
