//! Finds the edges whose traces behave differently from the others in the state that they enter.

use crate::learn::Learner;
use crate::learn::bayes::Partition;
use crate::learn::counts::{Counts, IncomingCounts};

/// Some edges that should lead to a copy of their target.
pub struct Split {
    pub evidence: f64,
    /// The state and the index of each edge.
    pub sources: Vec<(usize, usize)>,
}

/// The edges that should leave `state` together, if any.
pub fn split(learner: Learner<'_>, state: &Counts, incoming: &[IncomingCounts]) -> Option<Split> {
    by_output(learner, state, incoming).or_else(|| by_deviation(learner, state, incoming))
}

/// In an MDP, all the edges that have one output, since the last output often shows the state.
///
/// There are few such groups, so little evidence is spent on picking one.
fn by_output(learner: Learner<'_>, state: &Counts, incoming: &[IncomingCounts]) -> Option<Split> {
    let inputs = learner.corpus.inputs.as_ref()?;
    let mut edges: Vec<_> = incoming.iter().filter(|edge| edge.source.is_some()).collect();
    edges.sort_by_key(|edge| inputs.output(edge.symbol));
    let groups = edges.chunk_by(|a, b| inputs.output(a.symbol) == inputs.output(b.symbol));
    let threshold =
        learner.parameters.output_split_threshold + (groups.clone().count() as f64).ln();
    let mut rest = state.clone();
    let split = |edges: &[&IncomingCounts]| {
        let mut group = edges[0].counts.clone();
        edges[1..].iter().for_each(|edge| group.add(&edge.counts));
        let evidence = -learner.prior.held_out_bayes_factor(edges[0].symbol, &group, &mut rest);
        Split { evidence, sources: edges.iter().filter_map(|edge| edge.source).collect() }
    };
    let best = groups
        .filter(|edges| edges.len() > 1)
        .map(split)
        .max_by(|a, b| a.evidence.total_cmp(&b.evidence));
    best.filter(|best| best.evidence > threshold)
}

/// The edge that deviates most, with those that deviate alike.
fn by_deviation(
    learner: Learner<'_>,
    state: &Counts,
    incoming: &[IncomingCounts],
) -> Option<Split> {
    let Learner { prior, parameters, .. } = learner;
    let threshold = if state.marks.is_empty() {
        parameters.split_threshold
    } else {
        parameters.marked_split_threshold
    } + (incoming.len() as f64).ln();
    // Each further edge is picked from among many too.
    let penalty = ((incoming.len() as f64).ln() - parameters.split_edge_allowance).max(1.0);
    let mut rest = state.clone();
    let mut order: Vec<(f64, &IncomingCounts)> = vec![];
    for edge in incoming.iter().filter(|edge| edge.source.is_some()) {
        order.push((-prior.held_out_bayes_factor(edge.symbol, &edge.counts, &mut rest), edge));
    }
    order.sort_by(|a, b| b.0.total_cmp(&a.0));
    let &(mut evidence, seed) = order.first()?;
    // The most deviant edge leaves, and takes along each other edge that strengthens the case.
    let mut parts = Partition::new(prior, seed.symbol, seed.counts.clone(), rest);
    let mut sources = Vec::from_iter(seed.source);
    for &(_, edge) in &order[1..] {
        let price = penalty * sources.len() as f64;
        if let Some(factor) = parts.move_if_below(&edge.counts, -evidence - price) {
            evidence = -factor - price;
            sources.extend(edge.source);
        }
    }
    let evidence = evidence - prior.centring_bias(&parts.group, &parts.rest);
    (evidence > threshold + prior.state_penalty).then_some(Split { evidence, sources })
}
