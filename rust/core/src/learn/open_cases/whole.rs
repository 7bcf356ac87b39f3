//! Carries the open cases of a uniform subsample over to the whole log, whose steps were only counted.
//!
//! The counts take every case that was not said to be open as ended. In each state, the same share
//! of those ends is false as in the subsample, and is followed by the same symbols: a ratio estimate.

use std::collections::BTreeMap;

use super::OpenCases;
use crate::model::{StepCounts, Walk};
use crate::{Job, Pdfa, Result, Sample, StateId, Symbol};

/// The events that the open cases of a whole log would borrow.
pub struct Borrowed {
    /// What the count of each step gains. That of an end is negative.
    gains: BTreeMap<(StateId, Symbol), f64>,
    /// For each of the subsample's borrowers, the open cases of the whole that it stands for.
    weights: Vec<f64>,
}

impl Borrowed {
    /// The steps that have a count once the borrowed events are added to `counts`.
    pub fn added_to(&self, counts: &StepCounts) -> Vec<(StateId, Symbol, f64)> {
        let mut sums = self.gains.clone();
        for &(state, symbol, count) in &counts.steps {
            *sums.entry((state, symbol)).or_default() += count;
        }
        let steps = sums.into_iter().map(|((state, symbol), count)| (state, symbol, count));
        steps.filter(|step| step.2 >= 0.5).collect()
    }
}

impl OpenCases {
    /// These are the open cases of `subsample`. The whole has `counts`, and `scale` times its traces.
    pub(in crate::learn) fn borrowed_in_whole(
        &self,
        graph: &Pdfa,
        subsample: &Sample,
        counts: &StepCounts,
        scale: f64,
        job: &Job,
    ) -> Result<Borrowed> {
        let (as_given, found) = (Walk::new(graph, subsample), Walk::new(graph, &self.sample));
        let (own_counts, found_counts) = (as_given.counts(job)?, found.counts(job)?);
        let mut gains = BTreeMap::new();
        // By state: the open cases of the subsample, and those of the whole.
        let mut open = vec![[0.0; 2]; graph.nb_states() + 1];
        for row in (0..subsample.len()).filter(|&row| subsample.is_open(row)) {
            let (count, open) =
                (subsample.count(row) as f64, &mut open[as_given.last_state(row).index()]);
            *open = [open[0] + count, open[1] + scale * count];
        }
        for &(state, _, ends) in own_counts.steps.iter().filter(|step| step.1 == Symbol::END) {
            let of = |counts: &StepCounts| counts.get(state, Symbol::END).copied().unwrap_or(0.0);
            let false_ends = ends - of(&found_counts);
            let in_whole = false_ends / ends * of(counts);
            let open = &mut open[state.index()];
            *open = [open[0] + false_ends, open[1] + in_whole];
            gains.insert((state, Symbol::END), -in_whole);
        }
        let mut weights = vec![];
        for (state, symbol, count) in self.borrowed_steps(graph) {
            let [own, whole] = open[state.index()];
            let weight = count as f64 * whole / own;
            *gains.entry((state, symbol)).or_default() += weight;
            weights.push(weight);
        }
        Ok(Borrowed { gains, weights })
    }

    /// `pdfa`, whose edges no longer count the subsample's borrowed events, without the whole's too.
    pub(in crate::learn) fn uncounting_more(&self, pdfa: Pdfa, borrowed: &Borrowed) -> Pdfa {
        let mut more: BTreeMap<_, f64> = BTreeMap::new();
        let steps = self.borrowed_steps(&pdfa).into_iter();
        for ((state, symbol, count), weight) in steps.zip(&borrowed.weights) {
            *more.entry((state, symbol)).or_default() += weight - count as f64;
        }
        pdfa.uncounting(
            more.into_iter().map(|((state, symbol), n)| (state, symbol, n.round() as u64)),
        )
    }
}
