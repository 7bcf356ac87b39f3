//! Finds the edges whose traces behave differently from the others in the state that they enter.

use crate::learn::Learner;
use crate::learn::counts::{Counts, IncomingCounts};

/// Some edges that should lead to a copy of their target.
pub struct Split {
    pub evidence: f64,
    /// The state and the index of each edge.
    pub sources: Vec<(usize, usize)>,
}

/// The edges that should leave `state` together, if any.
pub fn split(learner: Learner<'_>, state: &Counts, incoming: &[IncomingCounts]) -> Option<Split> {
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
    let (mut group, mut sources) = (seed.counts.clone(), Vec::from_iter(seed.source));
    rest.subtract(&seed.counts);
    for &(_, edge) in &order[1..] {
        rest.subtract(&edge.counts);
        group.add(&edge.counts);
        let against =
            -prior.bayes_factor(seed.symbol, &group, &rest) - penalty * sources.len() as f64;
        if against > evidence && rest.total > 0 {
            evidence = against;
            sources.extend(edge.source);
        } else {
            group.subtract(&edge.counts);
            rest.add(&edge.counts);
        }
    }
    let evidence = evidence - prior.centring_bias(&group, &rest);
    (evidence > threshold + prior.state_penalty).then_some(Split { evidence, sources })
}
