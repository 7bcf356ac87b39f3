//! The scores and the waits at which a running case alarms.
//!
//! A case is overdue once it is sure to alarm whatever comes next, its end included. So an overdue
//! alarm only brings a later one forward, and adds nothing to the false-alarm rate.

use crate::StateId;
use crate::detect::Detector;
use crate::detect::calibration::Checks;
use crate::detect::steps::{StepWeight, weight_of};

/// Limits are raised by this share, so that rounding cannot put a score on the wrong side.
const MARGIN: f64 = 1e-6;

#[derive(Debug)]
pub struct Limits {
    /// From each of these rising lengths on, the least running score that alarms.
    stages: Vec<(usize, f64)>,
    /// For each state, a wait that no case there is overdue before. It is NaN until it is needed.
    least_waits: Vec<f64>,
    /// No case alarms with less excess weight.
    pub least_excess_weight: f64,
}

impl Limits {
    pub fn new(detector: &Detector) -> Self {
        let Detector { calibration, scorer, false_alarm_rate, .. } = detector;
        let least_score = |length| {
            // Bisects the floats by rank. The p-value only falls as the score rises.
            let (mut passes, mut alarms) = (0, f64::INFINITY.to_bits());
            while passes + 1 < alarms {
                let middle = passes.midpoint(alarms);
                let pvalue = calibration.running(f64::from_bits(middle), length, Checks::Life);
                *(if pvalue <= *false_alarm_rate { &mut alarms } else { &mut passes }) = middle;
            }
            (length, f64::from_bits(alarms))
        };
        let stages: Vec<_> = calibration.stages().into_iter().map(least_score).collect();
        let excess_weights = stages.iter().map(|&(length, score)| score * scorer.span(length));
        let least_excess_weight = excess_weights.fold(f64::INFINITY, f64::min) * (1.0 - MARGIN);
        let least_waits = vec![f64::NAN; detector.model().pdfa().nb_states() + 1];
        Self { stages, least_waits, least_excess_weight }
    }

    /// The least running score that alarms in a case of `length` symbols.
    pub fn score(&self, length: usize) -> f64 {
        self.stages[self.stages.partition_point(|stage| stage.0 <= length) - 1].1
    }

    /// No case in `state` is overdue after a shorter wait.
    #[inline]
    pub fn least_wait(&mut self, detector: &Detector, state: StateId) -> f64 {
        let known = &mut self.least_waits[state.index()];
        if known.is_nan() {
            *known = wait(detector, state, self.least_excess_weight);
        }
        *known
    }

    /// After this wait, any next event makes a case of `length` symbols alarm.
    pub fn wait(&self, detector: &Detector, state: StateId, length: usize) -> f64 {
        let excess_weight = self.score(length + 1) * detector.scorer.span(length + 1);
        wait(detector, state, excess_weight * (1.0 + MARGIN))
    }
}

/// Every step from `state` but the end.
pub fn events(detector: &Detector, state: StateId) -> impl Iterator<Item = StepWeight> {
    let steps = &detector.scorer.steps;
    let columns = (0..=steps.end() + 1).filter(|&column| steps.is_event(column));
    columns.map(move |column| steps.take(state, column).0)
}

/// The wait after which every event from `state` has this `excess_weight` by itself.
#[inline(never)]
fn wait(detector: &Detector, state: StateId, excess_weight: f64) -> f64 {
    let scorer = &detector.scorer;
    // Where most cases are over, no event is due.
    if scorer.steps.take(state, scorer.steps.end()).0.weight <= weight_of(0.5) {
        return f64::INFINITY;
    }
    let wait = |step: StepWeight| match excess_weight - scorer.excess(step.weight) {
        lacking if lacking <= 0.0 => 0.0,
        lacking => {
            scorer.steps.scale(step).map_or(f64::INFINITY, |scale| scale.all_outweigh(lacking))
        }
    };
    events(detector, state).map(wait).fold(0.0, f64::max)
}
