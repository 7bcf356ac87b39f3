//! Groups a sample's marks by the symbol and the edge that carry them.

use std::ops::Range;

use super::batch::Batch;
use crate::model::Walk;
use crate::model::walk::Step;
use crate::{Job, Result, StateId};

/// The marks of one symbol.
#[derive(Default)]
pub(super) struct Group {
    pub batches: Vec<Batch>,
    /// Each state that has marks on the symbol, in order, with the range of its batches.
    pub edges: Vec<(StateId, Range<usize>)>,
    /// Whether the symbol was seen without a mark where it could have had one.
    pub seen_unmarked: bool,
}

/// The marks of one edge, in a batch for each task that found any.
#[derive(Default)]
struct EdgeMarks {
    batch: Batch,
    other_batches: Vec<Batch>,
    seen_unmarked: bool,
}

/// The marks of each of the model's symbols, and last those of the end.
///
/// With `first_unmarked`, a trace's first step is not one that could have had a mark.
pub(super) fn gather(walk: &Walk<'_>, first_unmarked: bool, job: &Job) -> Result<Vec<Group>> {
    let counts = walk.sample().counts();
    let add = |edge: &mut EdgeMarks, row: usize, step: Step| match step.mark.is_nan() {
        true => edge.seen_unmarked |= step.position > 0 || !first_unmarked,
        false => edge.batch.push(step.mark, counts.map(|counts| counts[row] as f64)),
    };
    let merge = |edge: &mut EdgeMarks, other: EdgeMarks| {
        edge.other_batches.push(other.batch);
        edge.seen_unmarked |= other.seen_unmarked;
    };
    let end = walk.pdfa().alphabet().len();
    let mut groups: Vec<Group> = (0..=end).map(|_| Group::default()).collect();
    for (state, symbol, edge) in walk.group(add, merge, job)?.all_possible(walk)?.steps {
        let group = &mut groups[symbol.index().min(end)];
        group.seen_unmarked |= edge.seen_unmarked;
        let (first, batches) = (group.batches.len(), edge.other_batches.into_iter());
        group.batches.extend(batches.chain([edge.batch]).filter(|batch| !batch.is_empty()));
        if group.batches.len() > first {
            group.edges.push((state, first..group.batches.len()));
        }
    }
    Ok(groups)
}
