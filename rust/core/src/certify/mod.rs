//! What fresh words prove about the distance from a model to their source.
//!
//! Every upper bound rests on one idea. The event that attains the distance is fixed by the model
//! and the source, so one confidence limit covers it, and the bound is the largest that this limit
//! gives over all the events that it might be. No union over events is paid for. The manual's
//! `docs/methods/certificates.md` has the proofs, which the comments here refer to by number.

mod distinguishable;
mod limits;
mod prefixes;
mod steps;
mod variation;

use crate::model::Walk;
use crate::stats::structure::{self, Effort, Misfit};
use crate::stats::words;
use crate::util::error::ensure;
use crate::util::random;
use crate::{Job, Pdfa, Result, Sample, Trie};
pub use distinguishable::Coverage;
use limits::Risk;
pub use prefixes::Witness;
pub use steps::MissingEdge;

/// What [`certify`] may assume and risk.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The probability that any of the bounds is false.
    pub delta: f64,
    /// If given, two states of the source are equivalent or at least this far apart in prefix L∞.
    pub mu: Option<f64>,
    /// Whether to test the graph too.
    pub structure: bool,
    /// For the random splits of the words. No upper bound depends on it.
    pub seed: u64,
}

/// Upper bounds on the total variation, which hold together.
#[derive(Clone, Copy, Debug)]
pub struct Ceiling {
    /// For any source.
    pub any_source: f64,
    /// For a μ-distinguishable one.
    pub distinguishable: Option<Coverage>,
}

/// What was proved. Symbols are those of [`alphabet`](Self::alphabet).
#[derive(Clone, Debug)]
pub struct Certificate {
    /// The model's symbols, and then any others that the words have.
    pub alphabet: std::sync::Arc<crate::Alphabet>,
    /// The total variation is at least this.
    pub variation_low: f64,
    /// It is at most each of these.
    pub variation_high: Ceiling,
    /// Bounds on the largest gap between the probabilities of one prefix, which may end with END.
    pub prefix_linf: [f64; 2],
    /// The prefix that gives the lower bound.
    pub witness: Witness,
    /// How many words occur only once.
    pub singletons: u64,
    /// The steps that words took and the model forbids, the commonest first.
    pub missing_edges: Vec<MissingEdge>,
    /// The faults of the graph that were tested, the clearest first.
    pub misfits: Vec<Misfit>,
    /// Whether the words take each edge exactly as often as those that the model was learned from.
    pub learned_from: bool,
}

/// Bounds the distance from `model` to the source of `sample`, marks aside.
///
/// The words must be independent of each other and of the model.
///
/// ```
/// use pdfalearn::certify::{Options, certify};
/// use pdfalearn::{Alphabet, Edge, Job, Pdfa, StateId, Symbol};
///
/// let geometric = |stop: f64| {
///     let go_on = Edge::new(Symbol(0), StateId(0), 1.0 - stop);
///     let edges = vec![go_on, Edge::new(Symbol::END, StateId(1), stop)];
///     Pdfa::new(Alphabet::numbered(1).into(), vec![edges.into()], vec![])
/// };
/// let job = Job::default();
/// let sample = geometric(0.5)?.sample(10_000, 0, &job)?;
/// let options = Options { delta: 0.01, mu: None, structure: false, seed: 0 };
/// let [low, high] = certify(&geometric(0.75)?, &sample, options, &job)?.prefix_linf;
/// assert!(0.2 < low && low <= 0.25 && 0.25 <= high && high < 0.3);
/// # Ok::<(), pdfalearn::Error>(())
/// ```
pub fn certify(model: &Pdfa, sample: &Sample, options: Options, job: &Job) -> Result<Certificate> {
    let Options { delta, mu, seed, .. } = options;
    check(sample, delta, mu)?;
    let words = words::distinct(model, sample, job)?;
    let trie = Trie::new(&words, None, job)?;
    let probabilities = variation::probabilities(model, &words, job)?;
    let first = words.deal(0.5, &mut random::stream(random::derive(seed, 3), 0));
    let halves = words::Halves { words: &words, first };

    let quarter = delta / 4.0;
    let variation_high = ceiling(model, &words, &probabilities, quarter, mu, job)?;
    let prefix_high = prefixes::upper(model, &trie, Risk::new(quarter), job)?;
    let (witness, prefix_low) = prefixes::lower(model, &trie, &halves, quarter, job)?;
    let variation_low =
        variation::lower(model, &halves, &probabilities, quarter, random::derive(seed, 1), job)?;

    let steps = Walk::new(model, &words).counts(job)?;
    let misfits = match options.structure {
        true => structure::test(model, &words, Effort::FULL, random::derive(seed, 2), job)?,
        false => vec![],
    };
    Ok(Certificate {
        alphabet: words.alphabet().clone(),
        // A prefix is one of the events that total variation ranges over.
        variation_low: variation_low.max(prefix_low),
        variation_high,
        prefix_linf: [prefix_low, prefix_high.min(variation_high.any_source)],
        witness,
        singletons: (0..words.len()).filter(|&row| words.count(row) == 1).count() as u64,
        learned_from: steps::are_those_of(&steps, model),
        missing_edges: steps::missing_edges(&steps, &words),
        misfits,
    })
}

/// Only the upper bounds on the total variation, which then have all of `delta` to themselves.
pub fn variation_ceiling(
    model: &Pdfa,
    sample: &Sample,
    delta: f64,
    mu: Option<f64>,
    job: &Job,
) -> Result<Ceiling> {
    check(sample, delta, mu)?;
    let words = words::distinct(model, sample, job)?;
    ceiling(model, &words, &variation::probabilities(model, &words, job)?, delta, mu, job)
}

fn ceiling(
    model: &Pdfa,
    words: &Sample,
    probabilities: &[f64],
    delta: f64,
    mu: Option<f64>,
    job: &Job,
) -> Result<Ceiling> {
    let share = if mu.is_some() { delta / 2.0 } else { delta };
    let distinguishable = mu.map(|mu| distinguishable::upper(model, words, mu, share, job));
    Ok(Ceiling {
        any_source: variation::upper(words, probabilities, Risk::new(share)),
        distinguishable: distinguishable.transpose()?,
    })
}

fn check(sample: &Sample, delta: f64, mu: Option<f64>) -> Result<()> {
    ensure!(!sample.is_empty(), "the sample is empty: there is nothing to certify with");
    crate::stats::discrepancy::check_delta(delta)?;
    mu.map_or(Ok(()), crate::stats::discrepancy::check_mu)
}
