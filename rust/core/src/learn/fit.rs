//! From a sample to the model that users get: the automaton, its marks, and what it remembers.

use serde::Serialize;

use super::distill::inherit_marks;
use super::{Decision, LearnedGraph, OpenCases, Options, Structure, learn_graph, reestimate};
use crate::model::{StepCounts, Training, Walk};
use crate::{Alphabet, Job, Model, Pdfa, Result, Sample};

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
    let evidence = Evidence::new(sample, None, job)?;
    let (given, sample) = (sample, &evidence.originals.continued);
    // Merging keeps only one thread busy, but a small sample is not worth starting another.
    let serial = Job::new(Some(1));
    let (graph, training) = (if sample.nb_events() < 1 << 16 { &serial } else { job })
        .join(|| learn_graph(sample, options, job), || evidence.training(sample.alphabet()));
    let LearnedGraph { model: mut pdfa, unrefined, settled, structure, decisions } = graph?;
    if let Some(all) = evidence.with_copies.as_ref().filter(|_| !options.smoothing) {
        pdfa = pdfa.refit(&Walk::new(&pdfa, &all.continued).counts(job)?)?;
    }
    let (refined_from, originals) = (unrefined.as_ref().map(Pdfa::nb_states), training.originals);
    let pdfa = evidence.record(pdfa, training, job)?.into();
    let model = match unrefined {
        Some(unrefined) => inherit_marks(&Model::fit(unrefined.into(), sample, job)?, pdfa)?,
        None => Model::fit(pdfa, sample, job)?,
    };
    let model = if options.clock { model.with_clock(sample, job)? } else { model };
    let details = Details { structure, refined_from, settled, originals, decisions };
    Ok(Learned { model: model.with_activities(given, job)?, details })
}

/// The same states and next states as `pdfa`, with the probabilities and the marks of `sample`.
pub fn refit(pdfa: &Pdfa, sample: &Sample, job: &Job) -> Result<Model> {
    let evidence = Evidence::new(sample, Some(pdfa), job)?;
    let walk = Walk::new(pdfa, &evidence.all().continued);
    let refitted = pdfa.refit(&walk.counts(job)?.all_possible(&walk)?)?;
    let refitted = evidence.record(refitted, evidence.training(pdfa.alphabet()), job)?;
    let originals = &evidence.originals.continued;
    let model = Model::fit(refitted.into(), originals, job)?.with_clock(originals, job)?;
    model.with_activities(sample, job)
}

/// The model of a log of so many `traces`, from the `counts` of its steps in `graph` and a uniform
/// `subsample` of it. The subsample gives the marks, and the share of the ends that are open cases.
pub fn fit_to_counts(
    graph: &Pdfa,
    counts: &StepCounts,
    traces: u64,
    subsample: &Sample,
    smoothing: bool,
    job: &Job,
) -> Result<Model> {
    let evidence = Evidence::new(subsample, Some(graph), job)?;
    let scale = traces as f64 / subsample.total() as f64;
    let borrowed = evidence.all().borrowed_in_whole(graph, subsample, counts, scale, job)?;
    let pdfa = reestimate(graph, &borrowed.added_to(counts), smoothing)?;
    let training = evidence.training(pdfa.alphabet()).scaled_to(traces);
    let pdfa = evidence.originals.record(pdfa, training, job)?;
    let pdfa = evidence.all().uncounting_more(pdfa, &borrowed);
    let originals = &evidence.originals.continued;
    let model = Model::fit(pdfa.into(), originals, job)?.with_clock(originals, job)?;
    model.with_activities(subsample, job)
}

/// A sample as models are fitted to it: in elapsed time, without copies, and with its open cases found.
struct Evidence {
    originals: OpenCases,
    /// The whole sample, if it has copies. The counts that a model shows are its.
    with_copies: Option<OpenCases>,
}

impl Evidence {
    fn new(sample: &Sample, graph: Option<&Pdfa>, job: &Job) -> Result<Self> {
        let sample = sample.with_elapsed_marks()?;
        let infer =
            |sample: &Sample| OpenCases::infer(&sample.with_open_traces_apart()?, graph, job);
        let originals = infer(&sample.without_copies(job)?)?;
        let has_copies = originals.sample.total() < sample.total();
        let with_copies = has_copies.then(|| infer(&sample)).transpose()?;
        Ok(Self { originals, with_copies })
    }

    fn all(&self) -> &OpenCases {
        self.with_copies.as_ref().unwrap_or(&self.originals)
    }

    fn training(&self, alphabet: &Alphabet) -> Training {
        let mut training = Training::new(&self.all().sample, alphabet);
        training.originals = self.with_copies.as_ref().map(|_| self.originals.sample.total());
        training
    }

    /// `pdfa`, with the counts of what happened and all else that it remembers of the sample.
    fn record(&self, pdfa: Pdfa, training: Training, job: &Job) -> Result<Pdfa> {
        let pdfa = self.originals.record(pdfa, training, job)?;
        let Some(all) = &self.with_copies else { return Ok(pdfa) };
        let counts = Walk::new(&pdfa, &all.sample).counts(job)?;
        Ok(pdfa.with_counts(&counts))
    }
}
