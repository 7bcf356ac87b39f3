//! Whether refining has anything to find.
//!
//! A source that is a small PDFA gives the same states from any large part of its traces, and they
//! pass the structure test. The test alone is not enough: on the traces that chose the states it
//! also passes many models of nondeterministic sources, whose states differ from part to part.

use super::ensemble::{Learn, bagged};
use crate::learn::Parameters;
use crate::learn::corpus::Corpus;
use crate::learn::estimate::log_probability;
use crate::stats::structure::{self, Effort};
use crate::util::random;
use crate::{Job, Pdfa, Result, Sample};

/// The bags that are tried, two at a time. One that agrees is enough, as any may lack a rare trace.
const BAGS: [[u64; 2]; 2] = [[0, 1], [2, 3]];

/// Whether `model`, the default one of `sample` and its `corpus`, is as good as they allow.
pub fn is_settled(
    model: &Pdfa,
    sample: &Sample,
    corpus: &Corpus,
    learner: Learn<'_>,
    parameters: &Parameters,
    job: &Job,
) -> Result<bool> {
    let misfits = structure::test(model, sample, Effort::BRIEF, 0, job)?;
    if misfits.iter().any(|misfit| misfit.pvalue < parameters.refine_misfit_level) {
        return Ok(false);
    }
    // Estimating a probability costs about half a nat, so the gap is judged by the edges.
    let edges = model.states().flat_map(|state| &model.row(state).edges);
    let limit = parameters.refine_settled_gap * edges.filter(|edge| edge.count > 0).count() as f64;
    for seeds in BAGS {
        let gaps = job.map(seeds, |seed| {
            let bag = bagged(corpus, learner, &mut random::stream(4, seed), parameters, job)?;
            Ok(jensen_gap(model, &bag, corpus))
        })?;
        if gaps.into_iter().any(|gap| gap < limit) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The nats by which the even mixture of two models beats their mean: `Σ ln cosh(½ ln(p / q))`.
fn jensen_gap(first: &Pdfa, second: &Pdfa, corpus: &Corpus) -> f64 {
    let gap = |(trace, weight): (_, u64)| {
        let apart = (log_probability(first, trace) - log_probability(second, trace)).abs();
        weight as f64 * (apart / 2.0 + (-apart).exp().ln_1p() - std::f64::consts::LN_2)
    };
    corpus.traces(corpus.all()).map(gap).sum()
}
