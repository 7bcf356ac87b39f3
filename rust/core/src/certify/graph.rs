//! Whether a model's graph is right: the edges that it lacks, and both structure tests.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::model::{Training, Walk};
use crate::stats::structure::{self, ContextTest, Effort, Misfit};
use crate::{Job, Pdfa, Result, Sample, StateId, Symbol};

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

/// The claims against a graph that were tested, each list with its clearest first.
#[derive(Clone, Debug)]
pub struct Misfits {
    /// Those that were tested on one visit of each trace.
    pub by_traces: Vec<Misfit>,
    /// Those that were tested on every visit.
    pub by_visits: ContextTest,
}

impl Misfits {
    /// Runs both tests.
    pub fn new(
        model: &Pdfa,
        sample: &Sample,
        effort: Effort,
        seed: u64,
        job: &Job,
    ) -> Result<Self> {
        Ok(Self {
            by_traces: structure::test(model, sample, effort, seed, job)?,
            by_visits: structure::test_contexts(model, sample, effort, job)?,
        })
    }

    /// If the graph is right, this is at most α with probability at most α.
    pub fn pvalue(&self) -> f64 {
        let by_traces = self.by_traces.iter().map(|misfit| misfit.pvalue);
        by_traces
            .chain(self.by_visits.misfits.iter().map(|misfit| misfit.pvalue))
            .fold(1.0, f64::min)
    }
}

/// The steps at which the traces of `sample` are blocked, the commonest first.
pub fn missing_edges(model: &Pdfa, sample: &Sample, job: &Job) -> Result<Vec<MissingEdge>> {
    let mut totals = BTreeMap::<_, u64>::new();
    for trace in Walk::new(model, sample).counts(job)?.blocked {
        *totals.entry((trace.step.state, trace.step.symbol)).or_default() +=
            sample.count(trace.row);
    }
    let edge = |((state, symbol), count)| MissingEdge { state, symbol, count };
    let mut edges: Vec<_> = totals.into_iter().map(edge).collect();
    edges.sort_by_key(|edge| Reverse(edge.count));
    Ok(edges)
}

/// Whether the traces take each edge exactly as often as the training traces, and have their marks.
///
/// Ends are left out, since the learner may have taken some of the traces as open.
pub fn is_learned_from(model: &Pdfa, sample: &Sample, job: &Job) -> Result<bool> {
    let checksum = sample.with_elapsed_marks()?.mark_checksum();
    let is_other = |own: &Training| {
        let differ = |(a, b): (f32, f32)| (a - b).abs() > 1e-6 * a;
        own.traces != sample.total() || own.mark_checksum.zip(checksum).is_some_and(differ)
    };
    if !model.has_counts() || model.training().is_some_and(is_other) {
        return Ok(false);
    }
    let counts = Walk::new(model, sample).complete(false).counts(job)?;
    let edges = model.states().flat_map(|state| &model.row(state).edges);
    let counted = edges.filter(|edge| edge.count > 0 && edge.symbol != Symbol::END);
    Ok(counts.blocked.is_empty()
        && counted.count() == counts.steps.len()
        && counts.steps.iter().all(|&(state, symbol, count)| {
            let is_same = |stored: u128| (stored as f64 - count).abs() <= 1e-12 * count;
            model.row(state).edge(symbol).is_some_and(|edge| is_same(edge.count))
        }))
}
