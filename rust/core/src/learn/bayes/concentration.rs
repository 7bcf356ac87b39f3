//! How closely states keep to the overall frequencies, estimated before any state is known.
//!
//! Traces with the same prefix are in the same state, so the busy prefixes are a sample of the states.
//! A prior that expects few followers would take any two sparse states over a wide alphabet for
//! different.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::log_rising;
use crate::learn::Parameters;
use crate::learn::corpus::bins::{BINS, hash_with, uniform};
use crate::learn::corpus::{Corpus, Token};

/// The largest concentration of marks that is tried. Past it, the prior is as good as certain.
const MAX_ON_MARKS: f64 = 256.0;

/// The likeliest Dirichlet concentration of the states around `shares`.
pub fn concentration(corpus: &Corpus, shares: &[f64], parameters: &Parameters) -> f64 {
    let steps = busy_steps(corpus, parameters, |prefix, token| {
        // With inputs, a prefix has a distribution for each.
        let symbol = token.symbol();
        let prefix =
            corpus.inputs.as_ref().map_or(prefix, |own| hash_with(prefix, own.of(symbol).into()));
        Some(Step { prefix, symbol, bin: 0 })
    });
    likeliest(
        &steps,
        |step| shares[step.symbol as usize],
        parameters.least_concentration..parameters.most_concentration,
    )
}

/// The likeliest concentration of an edge's marks around the `shares` of its symbol's bins.
///
/// It is large where marks ignore the state, so that their agreeing does not hide what symbols show.
pub fn mark_concentration(corpus: &Corpus, shares: &[[f64; BINS]], parameters: &Parameters) -> f64 {
    let steps = busy_steps(corpus, parameters, |prefix, token| {
        let symbol = token.symbol();
        Some(Step { prefix: hash_with(prefix, symbol.into()), symbol, bin: token.bin()? })
    });
    let range = parameters.least_mark_concentration..MAX_ON_MARKS;
    likeliest(&steps, |step| shares[step.symbol as usize][step.bin], range)
}

/// The hash of a prefix, and the symbol or the bin that follows it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Step {
    prefix: u64,
    symbol: u32,
    bin: usize,
}

/// The steps from prefixes that several of the sampled traces share, in order and with their traces.
///
/// `step` makes one from the hash of the prefix and the next token.
fn busy_steps(
    corpus: &Corpus,
    parameters: &Parameters,
    step: impl Fn(u64, Token) -> Option<Step>,
) -> Vec<(Step, u64)> {
    let wanted = parameters.prefix_traces.max(4 * corpus.width()) as f64;
    let share = (wanted / corpus.weights.iter().sum::<u64>() as f64).min(1.0);
    let mut steps: FxHashMap<Step, u64> = FxHashMap::default();
    for (trace, (tokens, weight)) in corpus.traces(0..corpus.nb_traces()).enumerate() {
        let taken = (share * weight as f64 + uniform(trace)) as u64;
        let mut prefix = 0;
        for &token in tokens.iter().take(if taken > 0 { parameters.prefix_depth } else { 0 }) {
            if let Some(step) = step(prefix, token) {
                *steps.entry(step).or_default() += taken;
            }
            prefix = hash_with(prefix, token.symbol().into());
        }
    }
    let mut steps: Vec<_> = steps.into_iter().collect();
    steps.sort_unstable();
    prefixes(&steps).filter(|steps| traces(steps) > 1).flatten().copied().collect()
}

fn prefixes(steps: &[(Step, u64)]) -> impl Iterator<Item = &[(Step, u64)]> {
    steps.chunk_by(|a, b| a.0.prefix == b.0.prefix)
}

fn traces(steps: &[(Step, u64)]) -> u64 {
    steps.iter().map(|&(_, count)| count).sum()
}

/// Doubles the concentration while that helps.
fn likeliest(steps: &[(Step, u64)], shares: impl Fn(Step) -> f64 + Copy, range: Range<f64>) -> f64 {
    let mut best = (range.start, log_likelihood(steps, shares, range.start));
    while best.0 < range.end {
        let fit = log_likelihood(steps, shares, 2.0 * best.0);
        if fit <= best.1 {
            break;
        }
        best = (2.0 * best.0, fit);
    }
    best.0
}

fn log_likelihood(steps: &[(Step, u64)], shares: impl Fn(Step) -> f64, concentration: f64) -> f64 {
    let cell = |&(step, count): &(Step, u64)| log_rising(concentration * shares(step), count);
    prefixes(steps)
        .map(|steps| steps.iter().map(cell).sum::<f64>() - log_rising(concentration, traces(steps)))
        .sum()
}
