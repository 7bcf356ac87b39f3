//! Signs that μ is too large. Leaving μ out only widens a bound, so no proof rests on these tests.

use std::cmp::Reverse;

use super::suffixes::{Suffix, are_close, differ};
use crate::certify::Misfits;
use crate::certify::limits::Risk;
use crate::stats::structure::Effort;
use crate::{Job, Pdfa, Result, Sample, StateId};

/// The p-value at which the structure test refutes μ.
const LEVEL: f64 = 1e-4;
/// The risk of each limit when states are compared, which is on many prefixes of many pairs.
const RISK: f64 = 1e-7;
/// How many of the busiest states are compared with each other.
const COMPARED: usize = 32;

/// Whether the graph is wrong for traces that take only edges which passed their tests.
///
/// Those edges were shown to lead within μ of their targets, and so to lead to them if μ is true.
pub fn has_hidden_states(model: &Pdfa, inside: &Sample, job: &Job) -> Result<bool> {
    let found = Misfits::new(model, inside, Effort::FULL, 0, job)?;
    Ok(found.pvalue().min(found.by_visits.rough_pvalue) <= LEVEL)
}

/// Whether the `suffixes` of some two states show both that they differ, and that it is by under μ.
pub fn has_near_states(
    model: &Pdfa,
    words: &Sample,
    suffixes: Vec<Vec<Suffix>>,
    mu: f64,
    job: &Job,
) -> Result<bool> {
    let mut states: Vec<_> = (0..).map(StateId).zip(suffixes).collect();
    states.sort_by_cached_key(|(_, own)| {
        Reverse(own.iter().map(|s| words.count(s.row)).sum::<u64>())
    });
    states.truncate(COMPARED);
    let leads = |a: StateId, b: StateId| {
        model.row(a).edges.iter().any(|e| e.probability - model.probability(b, e.symbol) >= mu)
    };
    let risk = Risk::new(RISK);
    for (index, (a, first)) in states.iter().enumerate() {
        // Most pairs are far apart in the model's very next step, and need no look at the traces.
        for (_, second) in states[..index].iter().filter(|(b, _)| !leads(*a, *b) && !leads(*b, *a))
        {
            if are_close(words, [first, second], mu, risk, job)?
                && differ(words, [first, second], mu, risk, job)?
            {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
