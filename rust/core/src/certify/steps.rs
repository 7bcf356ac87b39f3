//! What the counts of a sample's steps show: that the model was learned from it, or lacks an edge.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::model::StepCounts;
use crate::{Pdfa, Sample, StateId, Symbol};

/// A step that some traces take and the model forbids.
#[derive(Clone, Copy, Debug)]
pub struct MissingEdge {
    /// Where the traces were.
    pub state: StateId,
    /// What they went on with, which may be [`Symbol::END`].
    pub symbol: Symbol,
    /// For how many traces it is the first such step.
    pub count: u64,
}

/// Whether these are exactly the counts that the model holds from its training traces.
pub fn are_those_of(counts: &StepCounts, model: &Pdfa) -> bool {
    let edges = model.states().flat_map(|state| &model.row(state).edges);
    let mut taken = counts.steps.iter().filter(|step| step.0 != model.final_state());
    counts.blocked.is_empty()
        && edges.filter(|edge| edge.count > 0).count() == taken.clone().count()
        && taken.all(|&(state, symbol, count)| {
            let is_same = |stored: u128| (stored as f64 - count).abs() <= 1e-12 * count;
            model.row(state).edge(symbol).is_some_and(|edge| is_same(edge.count))
        })
}

/// The steps at which the traces of `sample` were blocked, the commonest first.
pub fn missing_edges(counts: &StepCounts, sample: &Sample) -> Vec<MissingEdge> {
    let mut totals = BTreeMap::<_, u64>::new();
    for trace in &counts.blocked {
        *totals.entry((trace.step.state, trace.step.symbol)).or_default() +=
            sample.count(trace.row);
    }
    let edge = |((state, symbol), count)| MissingEdge { state, symbol, count };
    let mut edges: Vec<_> = totals.into_iter().map(edge).collect();
    edges.sort_by_key(|edge| Reverse(edge.count));
    edges
}
