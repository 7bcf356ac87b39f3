//! The change in likelihood from redirecting an edge, found by following its traces along both paths.
//!
//! The traces are drawn with probability proportional to their weight, and the sum is Horvitz and
//! Thompson's estimate.

use rustc_hash::FxHashMap;

use crate::Result;
use crate::learn::Learner;
use crate::learn::corpus::Step;
use crate::learn::corpus::bins::{hash_with, uniform};
use crate::learn::counts::{Automaton, Counts, Lookup};

/// An edge, and the state that it might lead to instead.
#[derive(Clone, Copy)]
pub struct Redirect {
    pub source: u32,
    pub symbol: u32,
    pub target: u32,
}

/// The nats that each redirect gains. Two paths have met once their states have the same `representative`,
/// which is the state that each is about to be merged into.
///
/// One whose first traces lose more than `max_loss` nats is given up, and gains minus infinity.
pub fn gains(
    learner: Learner<'_>,
    states: &Automaton,
    redirects: &[Redirect],
    representative: impl Fn(u32) -> u32 + Sync,
    max_loss: f64,
) -> Result<Vec<f64>> {
    let Learner { corpus, prior, parameters, job, .. } = learner;
    if redirects.is_empty() {
        return Ok(vec![]);
    }
    let traversals = traversals(learner, states, redirects)?;
    let next = states.successor(corpus.width());
    let gain = |redirect: &Redirect, position: usize| {
        let (mut old, mut new) =
            (next(redirect.source, redirect.symbol), representative(redirect.target));
        let mut gain = 0.0;
        for pair in corpus.tokens[position..].windows(2).take(parameters.followed_steps) {
            let (last, token) = (pair[0].symbol(), pair[1]);
            if pair[0].is_cut() || representative(old) == new {
                break;
            }
            // The trace was counted along its old path, and must not vouch for itself there.
            let there = prior.predict(last, &states[new as usize], token, 0);
            gain += (there / prior.predict(last, &states[old as usize], token, 1)).ln();
            if token.symbol() == corpus.end {
                break;
            }
            // The new path may come back to the edge, and then takes it as redirected.
            let again = (new, token.symbol()) == (representative(redirect.source), redirect.symbol);
            new = representative(if again { redirect.target } else { next(new, token.symbol()) });
            old = next(old, token.symbol());
        }
        gain
    };
    job.map(redirects, |redirect| {
        let (mut total, mut seen) = (0.0, 0.0);
        for &Traversal { position, sampling_weight } in
            &traversals[&(redirect.source, redirect.symbol)]
        {
            let gain = gain(redirect, position);
            seen += gain;
            if seen < -max_loss {
                return Ok(f64::NEG_INFINITY);
            }
            total += sampling_weight * gain;
        }
        Ok(total)
    })
}

/// Where a trace takes an edge.
struct Traversal {
    position: usize,
    /// Its weight, and that of its share of the traces that are not followed.
    sampling_weight: f64,
}

/// Some traversals of each edge, by state and symbol, in no order that the corpus's would bias.
type Traversals = FxHashMap<(u32, u32), Vec<Traversal>>;

fn traversals(
    learner: Learner<'_>,
    states: &[Counts],
    redirects: &[Redirect],
) -> Result<Traversals> {
    let Learner { corpus, parameters, job, .. } = learner;
    let mut traversals: Traversals =
        redirects.iter().map(|redirect| ((redirect.source, redirect.symbol), vec![])).collect();
    // The least weight of a traversal that is sure to be taken, or 0 for the other edges.
    let lookup = Lookup::new(corpus, states, |state, index| {
        let edge = states[state].edges[index];
        let wanted = traversals.contains_key(&(state as u32, edge.symbol));
        if wanted { (edge.count as f64 / parameters.followed_traces) as f32 } else { 0.0 }
    });
    let nb_parts = (corpus.tokens.len() >> 15).clamp(1, job.threads());
    let parts = job.map(corpus.parts(nb_parts), |traces| {
        let mut found = vec![];
        corpus.walk(traces, 0, job, |state, Step { position, token, weight }| {
            let (target, sure) = lookup.get(state, token.symbol()).unwrap_or_default();
            if sure > 0.0 {
                let (weight, sampling_weight) = (weight as f64, f64::from(sure).max(weight as f64));
                if uniform(position) * sampling_weight <= weight {
                    found.push(((state, token.symbol()), Traversal { position, sampling_weight }));
                }
            }
            target
        })?;
        Ok(found)
    })?;
    for (edge, traversal) in parts.into_iter().flatten() {
        traversals.entry(edge).or_default().push(traversal);
    }
    for traversals in traversals.values_mut() {
        traversals.sort_unstable_by_key(|traversal| {
            hash_with(hash_with(1, traversal.position as u64), 1)
        });
    }
    Ok(traversals)
}
