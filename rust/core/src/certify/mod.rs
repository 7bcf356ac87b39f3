//! What fresh traces prove about the distance from a model to their source.
//!
//! Every upper bound rests on one idea. The event that attains the distance is fixed by the model
//! and the source, so one confidence limit covers it, and the bound is the largest that this limit
//! gives over all the events that it might be. No union over events is paid for. Traces that are not
//! fresh have had a say in that event, so their limits must hold for all events at once. The manual's
//! `docs/methods/certificates.md` has the proofs, which the comments here refer to by number.

mod distinguishable;
mod graph;
mod limits;
mod marks;
mod prefixes;
mod variation;

pub use distinguishable::Coverage;
pub use graph::{Misfits, MissingEdge, is_learned_from, missing_edges};
use limits::Risk;
use marks::Comparison;
pub use marks::EventBounds;
pub use prefixes::Witness;
use serde::Serialize;
use variation::Outcomes;

use crate::stats::words::{self, Halves};
use crate::util::error::ensure;
use crate::util::random;
use crate::{Ending, Job, Model, Pdfa, Result, Sample, Trie};

/// What [`certify`] may assume and risk.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The probability that any of the bounds is false.
    pub delta: f64,
    /// If given, two states of the source are equivalent or at least this far apart in prefix L∞.
    pub mu: Option<f64>,
    /// If given, the total variation is that of each trace's first events, so many at most.
    pub depth: Option<usize>,
}

/// A distance is at least `low` and at most `high`.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Bounds {
    /// The lower bound.
    pub low: f64,
    /// The upper bound.
    pub high: f64,
}

impl Bounds {
    /// What is known without any evidence.
    pub const UNKNOWN: Self = Self { low: 0.0, high: 1.0 };
}

/// Upper bounds on the total variation, which hold together.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Ceiling {
    /// For any source.
    pub any_source: f64,
    /// For a μ-distinguishable one.
    pub with_mu: Option<Coverage>,
}

/// What was proved. Symbols are those of [`alphabet`](Self::alphabet).
#[derive(Clone, Debug)]
pub struct Certificate {
    /// The model's symbols, and then any others that the traces have.
    pub alphabet: std::sync::Arc<crate::Alphabet>,
    /// The total variation is at least this.
    pub variation_low: f64,
    /// It is at most each of these.
    pub variation_high: Ceiling,
    /// The largest gap between the probabilities of one prefix, which may end with END.
    pub prefix_linf: Bounds,
    /// The prefix that gives the lower bound.
    pub witness: Witness,
    /// The same for a prefix with a set for its last mark, if model and traces have marks of one kind.
    pub marks: Option<EventBounds>,
    /// The Kolmogorov-Smirnov distance between the sums of a trace's marks, if those are real.
    pub duration: Option<EventBounds>,
    /// How many traces occur only once, as far as the total variation reads them.
    pub singletons: u64,
    /// The risk that each single bound had.
    pub risk: f64,
}

/// Bounds the distance from `model` to the source of `sample`. Every row is taken as a whole trace.
///
/// The traces must be independent of each other and, if `is_fresh`, of the model. The total variation
/// and the prefixes are those of the model's graph, and the other bounds are about what it draws.
///
/// ```
/// use pdfalearn::certify::{Bounds, Options, certify};
/// use pdfalearn::{Alphabet, Edge, Job, Pdfa, StateId, Symbol};
///
/// let geometric = |stop: f64| {
///     let go_on = Edge::new(Symbol(0), StateId(0), 1.0 - stop);
///     let edges = vec![go_on, Edge::new(Symbol::END, StateId(1), stop)];
///     Pdfa::new(Alphabet::numbered(1).into(), vec![edges.into()], vec![])
/// };
/// let job = Job::default();
/// let (model, sample) = (geometric(0.75)?.into(), geometric(0.5)?.sample(10_000, 0, &job)?);
/// let options = Options { delta: 0.01, mu: None, depth: None };
/// let Bounds { low, high } = certify(&model, &sample, options, true, 0, &job)?.prefix_linf;
/// assert!(0.2 < low && low <= 0.25 && 0.25 <= high && high < 0.3);
/// # Ok::<(), pdfalearn::Error>(())
/// ```
pub fn certify(
    model: &Model,
    sample: &Sample,
    options: Options,
    is_fresh: bool,
    seed: u64,
    job: &Job,
) -> Result<Certificate> {
    let sample = checked(&sample.with_elapsed_marks()?, options)?;
    let has_marks = marks::are_comparable(model, &sample);
    let has_duration = has_marks && model.has_real_marks();
    let risk = options.delta / f64::from(2 * (2 + u8::from(has_marks) + u8::from(has_duration)));
    let (graph, seed) = (&**model.pdfa(), |purpose| random::derive(seed, purpose));

    let words = words::distinct(graph, &sample, job)?;
    let trie = Trie::new(&words, None, job)?;
    let halves = Halves { first: words.deal(0.5, &mut random::stream(seed(3), 0)), words: &words };
    let (witness, prefix_low) = prefixes::lower(graph, &trie, &halves, risk, job)?;
    let compare = || Comparison::new(model, &sample, risk, is_fresh, seed(4), job);
    let comparison = has_marks.then(compare).transpose()?;
    let mut found = Certificate {
        alphabet: words.alphabet().clone(),
        variation_low: 0.0,
        variation_high: Ceiling { any_source: 1.0, with_mu: None },
        prefix_linf: Bounds::UNKNOWN,
        witness,
        marks: comparison.as_ref().map(|both| both.marks(job)).transpose()?,
        duration: comparison.filter(|_| has_duration).map(|both| both.duration(job)).transpose()?,
        singletons: 0,
        risk,
    };
    if !is_fresh {
        // The prefixes also take the risk that the total variation would have had.
        found.prefix_linf.high = prefixes::upper_for_any_model(graph, &trie, 4.0 * risk, job)?;
        return Ok(found);
    }

    let outcomes = Outcomes::new(graph, &words, options.depth, job)?;
    found.singletons = outcomes.singletons();
    found.variation_high = ceiling(graph, &words, &outcomes, risk, options.mu, job)?;
    found.variation_low = outcomes.lower(graph, risk, seed(1), job)?;
    let prefix_high = prefixes::upper(graph, &trie, Risk::new(risk), job)?;
    found.prefix_linf = Bounds { low: prefix_low, high: prefix_high };
    // A prefix is one of the events that total variation ranges over, if that reads far enough.
    if options.depth.is_none_or(|depth| found.witness.symbols.len() <= depth) {
        found.variation_low = found.variation_low.max(prefix_low);
    }
    if options.depth.is_none() {
        found.prefix_linf.high = prefix_high.min(found.variation_high.any_source);
    }
    Ok(found)
}

/// Only the upper bounds on the total variation, which then have all of the risk to themselves.
pub fn variation_ceiling(
    model: &Pdfa,
    sample: &Sample,
    options: Options,
    job: &Job,
) -> Result<Ceiling> {
    let words = words::distinct(model, &checked(sample, options)?, job)?;
    let outcomes = Outcomes::new(model, &words, options.depth, job)?;
    ceiling(model, &words, &outcomes, options.delta, options.mu, job)
}

fn ceiling(
    model: &Pdfa,
    words: &Sample,
    outcomes: &Outcomes,
    delta: f64,
    mu: Option<f64>,
    job: &Job,
) -> Result<Ceiling> {
    let share = if mu.is_some() { delta / 2.0 } else { delta };
    let any_source = outcomes.upper(Risk::new(share));
    let with_mu = mu.map(|mu| distinguishable::upper(model, words, mu, share, any_source, job));
    Ok(Ceiling { any_source, with_mu: with_mu.transpose()? })
}

/// `sample` with every row ended where it stands, if it and the options can be used.
fn checked(sample: &Sample, Options { delta, mu, depth }: Options) -> Result<Sample> {
    ensure!(!sample.is_empty(), "the sample is empty: there is nothing to certify with");
    ensure!(depth != Some(0), depth: "must be at least 1, not 0");
    crate::stats::discrepancy::check_delta(delta)?;
    mu.map(crate::stats::discrepancy::check_mu).transpose()?;
    sample.without_times().with_endings(vec![Ending::Unknown; sample.len()])
}

/// How many of the model's traces have about `steps` steps in all. It is 0 if one could fill memory.
fn affordable(model: &Pdfa, steps: f64, job: &Job) -> Result<u64> {
    let length = if model.has_short_words(job)? { model.expected_length(job)? } else { f64::MAX };
    Ok((steps / (length + 1.0)) as u64)
}
