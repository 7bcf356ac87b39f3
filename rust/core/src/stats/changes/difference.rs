//! One way in which two samples differ: its shares, its importance and its examples.

use super::folding::Finding;
use crate::numeric::quantile::{Tie, quantile};
use crate::stats::discrepancy::{Counts, Event, MarkSet, Totals};
use crate::{Sample, Symbol};

/// The example rows of a difference, on each side.
const EXAMPLES: usize = 3;
/// Real marks that are under this share of a whole trace's matter less.
const MINOR: f64 = 0.01;

/// One way in which two samples differ.
#[derive(Clone, Debug)]
pub struct Difference {
    /// The event.
    pub event: Event,
    /// The traces of each sample that are in it.
    pub counts: Counts,
    /// The traces of each sample that it was tested among: all, or those with a mark at its run.
    pub scope: Counts,
    /// Whether those are just the traces with a mark at its run.
    pub among_marked: bool,
    /// For a threshold, the median mark at its run in each sample.
    pub medians: Option<[f64; 2]>,
    /// The chance that any event would score as high if the samples had one source.
    pub pvalue: f64,
    /// How much it matters: the gap within its scope, times the share of the traces in that scope.
    /// For real marks that are a minor part of a trace's, it falls with the root of their size.
    pub importance: f64,
    /// The factor of `importance` that is for the size of the marks.
    pub weight: f64,
    /// The first rows in the event of the sample that has more of it, and the first rows that
    /// are not in it (though in its scope) of the other.
    pub examples: [Vec<usize>; 2],
}

/// `pooled` has the distinct rows of both `samples`, and `sides` has each one's traces on each side.
pub fn describe(
    samples: &[Sample; 2],
    pooled: &Sample,
    sides: &[Counts],
    pvalue: f64,
    Finding { event, scope, .. }: Finding,
) -> Difference {
    let among_marked = scope.as_ref().is_some_and(|marks| *marks != MarkSet::Any);
    let around = scope.map(|marks| Event { marks, ..event.clone() });
    let in_scope = |sample, row| around.as_ref().is_none_or(|around| around.holds(sample, row));
    let count = |holds: &dyn Fn(usize) -> bool| {
        let rows = (0..pooled.len()).filter(|&row| holds(row));
        rows.fold([0, 0], |[a, b], row| [a + sides[row][0], b + sides[row][1]])
    };
    let (counts, scope) =
        (count(&|row| event.holds(pooled, row)), count(&|row| in_scope(pooled, row)));
    let examples = [0, 1].map(|side| {
        let (sample, leads) = (&samples[side], Totals(scope).leader(counts) == Some(side));
        let typical = |&row: &usize| event.holds(sample, row) == leads && in_scope(sample, row);
        (0..sample.len()).filter(typical).take(EXAMPLES).collect()
    });
    let [a, b] = [0, 1].map(|side| counts[side] as f64 / scope[side] as f64);
    let covered = (scope[0] + scope[1]) as f64 / pooled.total() as f64;
    let is_threshold = matches!(event.marks, MarkSet::AtMost(threshold) if threshold.is_finite());
    let weight = if is_threshold { weight_of_marks(pooled, &event) } else { 1.0 };
    let medians = is_threshold.then(|| medians(pooled, sides, &event));
    let importance = (a - b).abs() * covered * weight;
    Difference { event, counts, scope, among_marked, medians, pvalue, importance, weight, examples }
}

fn medians(pooled: &Sample, sides: &[Counts], event: &Event) -> [f64; 2] {
    let marks = (0..pooled.len()).filter_map(|row| Some((event.mark(pooled, row)?, sides[row])));
    let marks: Vec<_> = marks.filter(|(mark, _)| !mark.is_nan()).collect();
    [0, 1].map(|side| {
        let on_side = marks.iter().filter(|(_, counts)| counts[side] > 0);
        let mut weighted: Vec<_> = on_side.map(|&(mark, n)| (mark, n[side] as f64)).collect();
        quantile(&mut weighted, 0.5, Tie::Mean).unwrap_or(f64::NAN)
    })
}

/// 1, unless the last symbol of `event` has, on average, a minor part of a trace's marks.
fn weight_of_marks(sample: &Sample, event: &Event) -> f64 {
    let (mut own, mut nb_own, mut all) = (0.0, 0.0, 0.0);
    for (row, word) in sample.words().enumerate() {
        let count = sample.count(row) as f64;
        let steps = word.iter().chain([&Symbol::END]).zip(sample.word_marks(row));
        for (symbol, mark) in steps.filter(|step| !step.1.is_nan()) {
            all += count * mark.abs();
            if Some(symbol) == event.symbols.last() {
                (own, nb_own) = (own + count * mark.abs(), nb_own + count);
            }
        }
    }
    (own / nb_own / (MINOR * all / sample.total() as f64)).sqrt().min(1.0)
}
