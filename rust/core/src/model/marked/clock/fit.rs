//! Fits the clock. A model gets one only if some state clearly depends on the time elapsed.
//!
//! All its states then follow their own visits more closely than the likelihood alone would ask for.
//! Quantiles of a sum of steps gain by that: noise averages out along a trace, and bias does not.

use super::bands::{LEAST_VISITS, Node, Tree};
use super::cells::{LEAST_MARKS, Visit, choose_timing, local_weights, sorted, total};
use super::timing::Timing;
use super::{Band, Clock, ClockedEdge, StateClock, time_of};
use crate::model::marked::{Law, Mixture, Model};
use crate::model::walk::{Step, Walk};
use crate::numeric::rounding::{TIME_UNITS, round_cuts};
use crate::{Job, Result, Sample, StateId, Symbol};

/// The clock is fitted to about this many steps at most.
const MAX_STEPS: usize = 400_000;
/// With more than this share of negative marks, the marks are no times.
const STRAY_NEGATIVES: f64 = 0.05;
/// The most places at which a state's time elapsed may be cut.
const MAX_BOUNDS: usize = 128;
/// The held-out nats that some split must gain, beyond the logarithm of the number of states.
const LEAST_EVIDENCE: f64 = 7.0;

impl Model {
    /// The same model with a clock, where the real marks of `sample`, which it was fitted to, support one.
    pub fn with_clock(self, sample: &Sample, job: &Job) -> Result<Self> {
        let (Some(laws), Some(marks)) = (self.laws(), sample.marks()) else { return Ok(self) };
        let count = |holds: fn(&&f64) -> bool| marks.values.iter().filter(holds).count() as f64;
        if !self.has_real_marks() || count(|x| **x < 0.0) > STRAY_NEGATIVES * count(|x| !x.is_nan())
        {
            return Ok(self);
        }
        let sample = sample.without_times().thinned_to(MAX_STEPS)?;
        let walk = Walk::new(&self.pdfa, &sample);
        let mut elapsed = Vec::with_capacity(sample.nb_events() + sample.len());
        for row in 0..sample.len() {
            elapsed.resize(sample.offsets()[row] + row, f64::NAN);
            let mut time = 0.0;
            walk.follow(row, |step| {
                elapsed.push(time);
                time += self.time_added(step);
            });
        }
        let add = |visits: &mut Vec<Visit>, row: usize, step: Step| {
            let elapsed = elapsed[sample.offsets()[row] + row + step.position];
            if elapsed.is_finite() {
                visits.push(Visit { elapsed, mark: step.mark, weight: sample.count(row) as f64 });
            }
        };
        let grouped = walk.group(add, |visits, others| visits.extend(others), job)?;
        let units: &[f64] = if laws.seconds { &TIME_UNITS } else { &[] };
        let clocks = job.map(grouped.by_state(), |steps| Ok(fit_state(&self, steps, units)))?;
        let (clocks, evidence): (Vec<_>, Vec<f64>) = clocks.into_iter().flatten().unzip();
        if evidence.iter().all(|&nats| nats < LEAST_EVIDENCE + (clocks.len() as f64).ln()) {
            return Ok(self);
        }
        let mut laws = laws.clone();
        laws.clock = Clock(clocks);
        Self::new(self.pdfa, laws)
    }

    /// What a step adds to the time elapsed. It is NaN if the step should have a mark and has none.
    #[inline]
    pub(crate) fn time_added(&self, step: Step) -> f64 {
        if step.position == 0 && self.first_unmarked() {
            return 0.0;
        }
        let is_missing = step.mark.is_nan() && self.law(step.state, step.symbol).is_some();
        if is_missing { f64::NAN } else { time_of(step.mark) }
    }
}

/// A state's clock, and the nats of evidence that it needs one.
fn fit_state(
    model: &Model,
    steps: &[(StateId, Symbol, Vec<Visit>)],
    units: &[f64],
) -> Option<(StateClock, f64)> {
    let (state, visits) = (steps[0].0, steps.iter().map(|step| total(&step.2)).sum::<f64>());
    if visits < LEAST_MARKS {
        return None;
    }
    let mut places = vec![];
    if visits >= 2.0 * LEAST_VISITS {
        let times = sorted(steps.iter().flat_map(|step| &step.2), |visit| visit.elapsed);
        places = round_cuts(&times, MAX_BOUNDS.min((visits / 5.0) as usize), units);
    }
    let timing = |(_, symbol, visits): &(_, Symbol, Vec<Visit>)| match model.law(state, *symbol)? {
        Law::Real(law) => Some((choose_timing(visits, units)?, law)),
        Law::Category(_) => None,
    };
    let timings: Vec<Option<(Timing, &Mixture)>> = steps.iter().map(timing).collect();

    // All the counts of a band lie in one row: first its symbols, then the cells of each timing.
    let mut prior: Vec<f64> =
        steps.iter().map(|step| model.pdfa().probability(state, step.1)).collect();
    let mut groups = Vec::from_iter(std::iter::once(0..prior.len()));
    for timing in &timings {
        let start = prior.len();
        prior.extend(timing.iter().flat_map(|(timing, law)| timing.neutral_weights(law)));
        groups.push(start..prior.len());
    }
    let mut slots = vec![vec![0.0; prior.len()]; places.len() + 1];
    for (edge, (step, timing)) in steps.iter().zip(&timings).enumerate() {
        for &Visit { elapsed, mark, weight } in &step.2 {
            let counts = &mut slots[places.partition_point(|&place| place < elapsed)];
            counts[edge] += weight;
            if let Some((timing, _)) = timing.as_ref().filter(|_| !mark.is_nan()) {
                counts[groups[edge + 1].start + timing.cell(elapsed, mark)] += weight;
            }
        }
    }
    let Tree { leaves, evidence, .. } = Tree::new(&slots, &groups, &prior);
    let has_deadline = timings.iter().flatten().any(|own| matches!(own.0, Timing::Deadline { .. }));
    let edges: Vec<ClockedEdge> = (steps.iter().zip(timings))
        .map(|(step, timing)| ClockedEdge {
            symbol: (step.1 != Symbol::END).then_some(step.1.0),
            timing: timing.map(|(timing, _)| timing),
        })
        .collect();
    if leaves.len() == 1 && edges.iter().all(|edge| edge.timing.is_none()) {
        return None;
    }
    let band = |leaf: &Node| {
        let own = leaf.shares.iter().zip(&prior).take(edges.len());
        let weights = edges.iter().zip(&groups[1..]).map(|(edge, cells)| {
            let (counts, shares) = (&leaf.counts[cells.clone()], &leaf.shares[cells.clone()]);
            match &edge.timing {
                Some(Timing::Duration { cuts, .. }) => local_weights(cuts, counts, shares),
                _ => shares.to_vec(),
            }
        });
        Band {
            visits: leaf.counts[..edges.len()].iter().sum(),
            own: own.map(|(share, in_graph)| (share - leaf.backoff * in_graph).max(0.0)).collect(),
            backoff: leaf.backoff,
            weights: weights.collect(),
        }
    };
    let bands = leaves.iter().map(band).collect();
    let bounds = leaves[1..].iter().map(|leaf| places[leaf.slots.start - 1]).collect();
    let evidence = if has_deadline { f64::INFINITY } else { evidence };
    Some((StateClock { state, bounds, edges, bands }, evidence))
}
