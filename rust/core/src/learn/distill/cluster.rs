//! Finds states for the PDFA that imitates a mixture, from the mixture's features along many traces.
//!
//! It is red-blue merging and splitting again, but on what the mixture expects and not on what was
//! counted. So a state needs no more traces than it takes to be worth having.

use multiversion::multiversion;
use rustc_hash::FxHashMap;

use super::lanes::Lanes;
use super::transfer::TransferSet;
use crate::learn::Parameters;
use crate::learn::counts::Automaton;
use crate::learn::merge::Trie;
use crate::{Job, Result};

/// The next state for each state and symbol, with no more than `max_states` states if that can be.
pub fn cluster(
    transfer: &TransferSet,
    max_states: usize,
    parameters: &Parameters,
    job: &Job,
) -> Result<Option<Vec<u32>>> {
    let steps = transfer.corpus.steps();
    let mut price = parameters.refine_state_price * steps / 1e6;
    while price < steps {
        // A part of the room is left for the revisions.
        if let Some(mut next) = merge(transfer, price, max_states - max_states / 4, job)? {
            let mut origins = (0..(next.len() / transfer.corpus.width()) as u64).collect();
            for _ in 0..parameters.refine_rounds {
                revise(transfer, &mut next, &mut origins, price, max_states, job)?;
            }
            return Ok(Some(next));
        }
        price *= 3.0;
    }
    Ok(None)
}

/// The states' features, grouped by the key that an edge must share with its target.
#[derive(Default)]
struct Centres(FxHashMap<u64, (Vec<u32>, Vec<Lanes>)>);

impl Centres {
    fn add(&mut self, key: u64, state: u32, centre: &[Lanes]) {
        let (states, centres) = self.0.entry(key).or_default();
        states.push(state);
        centres.extend(centre);
    }

    /// The state nearest to `point`, and its squared distance.
    fn nearest(&self, key: u64, point: &[Lanes]) -> Option<(u32, f64)> {
        let (states, centres) = self.0.get(&key)?;
        let (index, distance) = closest(centres, point);
        Some((states[index], distance.into()))
    }
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl+bmi1", "x86_64+avx2+bmi1"))]
fn closest(centres: &[Lanes], point: &[Lanes]) -> (usize, f32) {
    let mut best = (0, f32::INFINITY);
    for (index, centre) in centres.chunks(point.len()).enumerate() {
        let mut distance = 0.0;
        for (a, b) in centre.iter().zip(point) {
            distance += a.zip(b, |a, b| (a - b) * (a - b)).sum();
        }
        if distance < best.1 {
            best = (index, distance);
        }
    }
    best
}

/// The sum of the features at some tokens.
#[derive(Clone, Default)]
struct Sum {
    traces: f64,
    features: Vec<Lanes>,
}

impl Sum {
    fn add(&mut self, transfer: &TransferSet, position: usize, weight: u64) {
        self.traces += weight as f64;
        self.features.resize(transfer.span(), Lanes::ZERO);
        transfer.add_roots(position, weight as f32, &mut self.features);
    }

    fn absorb(&mut self, other: &Self) {
        self.traces += other.traces;
        self.features.resize(other.features.len(), Lanes::ZERO);
        self.features
            .iter_mut()
            .zip(&other.features)
            .for_each(|(sum, term)| sum.add_scaled(1.0, term));
    }

    fn mean(&self) -> Vec<Lanes> {
        self.features.iter().map(|sum| sum.map(|value| value / self.traces as f32)).collect()
    }
}

/// Places each edge, heaviest first, by the traces that first reach it.
fn merge(
    transfer: &TransferSet,
    price: f64,
    max_states: usize,
    job: &Job,
) -> Result<Option<Vec<u32>>> {
    let (mut trie, mut centres) = (Trie::new(&transfer.corpus), Centres::default());
    // For each state, an earlier one that is like it.
    let mut nearest_states = vec![None];
    while let Some(candidate) = trie.heaviest() {
        job.check()?;
        // No candidate is ever unfolded, so all its traces wait at its root.
        let mut sum = Sum::default();
        trie.waiting(candidate.node)
            .for_each(|(position, weight)| sum.add(transfer, position, weight));
        let centre = sum.mean();
        let key =
            trie.waiting(candidate.node).next().map_or(0, |(position, _)| transfer.keys[position]);
        match centres.nearest(key, &centre) {
            Some((state, distance)) if sum.traces * distance < price => {
                trie.merge(candidate, trie.reds()[state as usize])
            }
            _ if nearest_states.len() >= max_states => return Ok(None),
            nearest => {
                trie.promote(candidate.node);
                centres.add(key, nearest_states.len() as u32, &centre);
                nearest_states.push(nearest.map(|(state, _)| state as usize));
            }
        }
    }
    Ok(Some(complete(&trie.into_automaton(), &nearest_states, transfer.corpus.width())))
}

/// An edge that no trace took leads where that of a like state does, or else the busiest on its symbol.
fn complete(states: &Automaton, nearest_states: &[Option<usize>], width: usize) -> Vec<u32> {
    let defaults = states.default_targets(width);
    let mut next = Vec::with_capacity(states.len() * width);
    for (state, (counts, like)) in states.iter().zip(nearest_states).enumerate() {
        match like {
            Some(like) => next.extend_from_within(like * width..(like + 1) * width),
            None => next.extend(&defaults),
        }
        counts
            .edges
            .iter()
            .for_each(|edge| next[state * width + edge.symbol as usize] = edge.target);
    }
    next
}

/// Moves each edge that sits badly to a nearer copy of its target, or to a new one.
///
/// `origins` has the merged state that each state is a copy of. An edge never leaves that family: the
/// edges out of a stranger may be untried, and traces that take a wrong one can stay lost for long.
fn revise(
    transfer: &TransferSet,
    next: &mut Vec<u32>,
    origins: &mut Vec<u64>,
    price: f64,
    max_states: usize,
    job: &Job,
) -> Result<()> {
    let width = transfer.corpus.width();
    let (mut states, mut edges) =
        (vec![Sum::default(); next.len() / width], vec![Sum::default(); next.len()]);
    transfer.corpus.walk(transfer.corpus.all(), None, job, |edge: Option<usize>, step| {
        edge.inspect(|&edge| edges[edge].add(transfer, step.position, step.weight));
        Some(edge.map_or(0, |edge| next[edge] as usize) * width + step.token.symbol() as usize)
    })?;
    for (sum, &target) in edges.iter().zip(next.iter()).filter(|(sum, _)| sum.traces > 0.0) {
        states[target as usize].absorb(sum);
    }
    let mut centres = Centres::default();
    let means: Vec<Vec<Lanes>> = states.iter().map(Sum::mean).collect();
    for state in (0..states.len()).filter(|&state| states[state].traces > 0.0) {
        centres.add(origins[state], state as u32, &means[state]);
    }
    let misfit = |(edge, sum): (usize, &Sum)| {
        let cost = sum.traces * f64::from(closest(&means[next[edge] as usize], &sum.mean()).1);
        (cost > price / 4.0).then_some((cost, edge))
    };
    let mut misfits: Vec<_> =
        edges.iter().enumerate().filter(|(_, sum)| sum.traces > 0.0).filter_map(misfit).collect();
    misfits.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut originals = vec![];
    for (_, edge) in misfits {
        job.check()?;
        let (sum, centre, size) =
            (&edges[edge], edges[edge].mean(), states.len() + originals.len());
        let origin = origins[next[edge] as usize];
        match centres.nearest(origin, &centre) {
            Some((state, distance)) if sum.traces * distance < price || size == max_states => {
                next[edge] = state
            }
            Some((state, _)) => {
                originals.push(state as usize);
                origins.push(origin);
                centres.add(origin, size as u32, &centre);
                next[edge] = size as u32;
            }
            None => {}
        }
    }
    originals
        .into_iter()
        .for_each(|state| next.extend_from_within(state * width..(state + 1) * width));
    Ok(())
}
