//! The default learner: merge states by evidence, search for a better automaton, smooth, and select.
//!
//! Use it to get an accurate model from the sample that you have. For a guarantee, which asks for far
//! more traces, see [`pac`](crate::pac).

mod bayes;
mod corpus;
mod counts;
mod distill;
mod estimate;
mod fit;
mod labelled;
mod log;
mod mdp;
mod merge;
pub mod online;
mod open_cases;
mod parameters;
mod restart;
mod search;
mod select;
#[cfg(test)]
mod testing;

use std::sync::Arc;

use bayes::Prior;
use corpus::Corpus;
use counts::Automaton;
pub use estimate::refit::reestimate;
use estimate::{Positions, Unseen};
pub use fit::{Details, Learned, fit_to_counts, learn, learn_in_detail, refit};
pub use labelled::learn_labelled;
use log::Log;
pub use log::{Action, Decision};
pub use mdp::learn_mdp;
pub use merge::LabelTest;
use merge::{Alergia, Evidence, red_blue};
pub use open_cases::OpenCases;
pub use parameters::Parameters;
pub use select::Structure;

use crate::util::error::ensure;
use crate::{Job, Pdfa, Result, Sample};

/// The most states that a learned model has.
pub const MAX_STATES: usize = 50_000;

/// The units of progress in finding the states.
const STAGES: u64 = 2;

/// How to decide whether a candidate is a state that is already known.
#[derive(Clone, Copy, Debug, Default)]
pub enum Test {
    /// Bayesian evidence, which needs no tuning.
    #[default]
    Evidence,
    /// ALERGIA's Hoeffding test. A smaller `alpha`, in `(0, 1)`, merges more.
    Alergia {
        /// The level of each comparison of two frequencies.
        alpha: f64,
    },
}

/// What [`learn`] should do. The default suits most samples.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The merge test.
    pub test: Test,
    /// The most states that the model may have.
    pub max_states: Option<usize>,
    /// Whether to trade size and time for accuracy.
    pub refine: bool,
    /// Whether every trace over the alphabet gets a positive probability.
    pub smoothing: bool,
    /// Whether a plainer structure, or copies of states, may be chosen where they predict better.
    pub select: bool,
    /// Whether a model with real marks may get a clock.
    pub clock: bool,
    /// Whether to record every decision.
    pub explain: bool,
    /// The learner's constants.
    pub parameters: Parameters,
}

impl Default for Options {
    fn default() -> Self {
        let (test, parameters) = Default::default();
        Self {
            test,
            max_states: None,
            refine: false,
            smoothing: true,
            select: true,
            clock: true,
            explain: false,
            parameters,
        }
    }
}

/// The automaton of the symbols, and how it came about.
#[derive(Debug)]
struct LearnedGraph {
    /// The model of the symbols.
    pub model: Pdfa,
    /// The model before refining, if that changed it. With marks, each refined state lies in one of its.
    pub unrefined: Option<Pdfa>,
    /// Whether refining was left out, because the states were found to be settled.
    pub settled: bool,
    /// How the states were found, before any refining.
    pub structure: Structure,
    /// The decisions of merging and searching, in order, if they were asked for.
    pub decisions: Vec<Decision>,
}

/// Learns the automaton. Marks count as evidence that states differ, but their laws are not fitted here.
fn learn_graph(sample: &Sample, options: &Options, job: &Job) -> Result<LearnedGraph> {
    let Options { test, smoothing, refine, ref parameters, .. } = *options;
    ensure!(!sample.is_empty(), "the sample is empty: there is nothing to learn from");
    ensure!(options.max_states != Some(0), "max_states must be at least 1");
    ensure!(smoothing || !refine, "a refined model is always smoothed: leave smoothing on");
    if let Test::Alergia { alpha } = test {
        ensure!(alpha > 0.0 && alpha < 1.0, "alpha must be strictly between 0 and 1, not {alpha}");
    }
    let max_states = options.max_states.unwrap_or(MAX_STATES).min(MAX_STATES);
    let (alphabet, end_marks) =
        (sample.alphabet(), sample.marks().is_some_and(|marks| marks.at_end));

    job.begin(1 + STAGES);
    let corpus = Corpus::new(sample, job)?;
    job.advance(1);
    let pipeline = |corpus: &Corpus, select: bool, log: Option<&Log>| {
        let learner =
            Learner { corpus, prior: &Prior::new(corpus, parameters), parameters, job, log };
        let found = learner.find_states(test, max_states)?;
        // Selecting judges symbols alone, and so might give up the states that marks tell apart.
        let select = select && !corpus.marked && matches!(test, Test::Evidence);
        if select && let Some(positions) = Positions::find(learner, &found.states, max_states)? {
            let model = match smoothing {
                true => positions.smoothed(alphabet)?,
                false => estimate::frequencies(alphabet, positions.states, end_marks)?,
            };
            return Ok((Structure::Positions, model));
        }
        if select && smoothing {
            return select::best_model(learner, alphabet, found, max_states);
        }
        let model = match smoothing {
            true => estimate::smoothed(
                alphabet,
                found.states,
                Unseen::Likeliest,
                max_states,
                parameters,
            )?,
            false => estimate::frequencies(alphabet, found.states, end_marks)?,
        };
        Ok((Structure::Merged, model))
    };
    let log = options.explain.then(Log::default);
    let (structure, mut model) = pipeline(&corpus, options.select, log.as_ref())?;
    let mut unrefined = None;
    let learn_from = |corpus: &Corpus, select| Ok(pipeline(corpus, select, None)?.1);
    let refine = refine && model.nb_states() < max_states;
    let settled = refine
        && structure == Structure::Merged
        && distill::is_settled(&model, sample, &corpus, &learn_from, parameters, job)?;
    if refine && !settled {
        let base = Arc::new(model.clone());
        let refined =
            distill::refine(&corpus, base.clone(), &learn_from, max_states, parameters, job)?;
        if !Arc::ptr_eq(&refined, &base) {
            unrefined = Some(std::mem::replace(&mut model, Arc::unwrap_or_clone(refined)));
        }
    }
    let decisions = log.and_then(|log| log.into_inner().ok()).unwrap_or_default();
    Ok(LearnedGraph { model, unrefined, settled, structure, decisions })
}

/// What every stage reads.
#[derive(Clone, Copy)]
struct Learner<'a> {
    corpus: &'a Corpus,
    prior: &'a Prior,
    parameters: &'a Parameters,
    job: &'a Job,
    log: Option<&'a Log>,
}

/// The counted automaton, and what it took to find it.
struct Found {
    states: Automaton,
    /// Whether the search split any state.
    split: bool,
}

impl Learner<'_> {
    fn find_states(self, test: Test, max_states: usize) -> Result<Found> {
        let room = search::room_to_prune(max_states);
        let mut states = match test {
            Test::Evidence => red_blue(self, &mut Evidence::new(self), room)?,
            Test::Alergia { alpha } => red_blue(self, &mut Alergia::new(alpha), room)?,
        };
        self.job.advance(1);
        let mut split = false;
        if matches!(test, Test::Evidence) {
            split = search::improve(self, &mut states, room)?;
            restart::restart(self, &mut states, room)?;
        }
        self.job.advance(1);
        let pruned = states.len() > max_states;
        if pruned {
            states = search::prune(self, states, max_states)?;
        }
        Ok(Found { states, split: split && !pruned })
    }
}
