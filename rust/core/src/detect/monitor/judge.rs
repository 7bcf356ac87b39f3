//! Checks one case against the detector: at an event, at its end, and while it waits.

use std::sync::Arc;

use super::alarm::{Fault, Finding, Overdue};
use super::cases::{Case, Continuation};
use super::limits::{Limits, events};
use super::trail::{Layout, RecordedStep};
use super::{Event, Mark};
use crate::Result;
use crate::detect::calibration::Checks;
use crate::detect::drift::{FeatureThresholds, Features};
use crate::detect::explain::Verdict;
use crate::detect::rules::SymbolCounts;
use crate::detect::score::Sums;
use crate::detect::steps::{StepWeight, weight_of};
use crate::detect::{Cause, Detector};

/// A case that ends with this probability can only end: the rest is about what smoothing leaves.
const CERTAIN_END: f64 = 0.98;

/// A detector, prepared for single steps.
#[derive(Debug)]
pub struct Judge {
    pub detector: Arc<Detector>,
    pub features: Features,
    pub layout: Layout,
    pub limits: Limits,
    /// For each column, the index of its rule, or one past all the rules if it has none.
    rules: Vec<u8>,
}

/// A case with its end added.
pub struct FinalScores {
    pub step: StepWeight,
    pub sums: Sums,
    pub tally: SymbolCounts,
    pvalue: f64,
    cause: Cause,
}

impl Judge {
    pub fn new(detector: Arc<Detector>, thresholds: FeatureThresholds) -> Result<Self> {
        let scorer = &detector.scorer;
        let (features, layout) = (Features::new(thresholds, scorer)?, Layout::new(scorer));
        let (limits, rules) = (Limits::new(&detector), scorer.rules_by_column());
        Ok(Self { detector, features, layout, limits, rules })
    }

    /// Adds an event to `case`. It tells whether the event makes a pair that has no feature.
    #[inline(always)]
    pub fn advance(&self, case: &mut Case, column: u32, mark: f64) -> (RecordedStep, bool) {
        let (scorer, rule) = (&self.detector.scorer, self.rules[column as usize].into());
        let (step, next) = scorer.steps.take(case.state, column as usize);
        let (mark_weight, side) = scorer.steps.judge_mark(step, mark);
        scorer.add(&mut case.sums, step, mark_weight);
        let is_other = self.features.add_step(&mut case.seen, (case.previous.1, column), step);
        self.features.add_mark(&mut case.seen, rule, side, mark_weight);
        let (position, previous, weight) = (case.length, case.previous, step.weight + mark_weight);
        let recorded = RecordedStep { position, column, previous, weight, mark, mark_weight };
        case.trail.count(self.layout, rule);
        case.trail.record(self.layout, recorded);
        (case.previous, case.state) = ((case.state, column), next);
        case.length += 1;
        (recorded, is_other)
    }

    /// The fault of a running case, whose `last` step was `event`.
    #[inline(never)]
    pub fn running_fault(
        &self,
        case: &Case,
        last: RecordedStep,
        event: Event<'_>,
    ) -> Option<Finding> {
        let (detector, length, checks) = (&self.detector, case.length as usize, Checks::Life);
        let score = case.sums.excess_weight / detector.scorer.span(length);
        if score < self.limits.score(length) {
            return None;
        }
        let pvalue = detector.calibration.running(score, length, checks);
        let verdict = Verdict { pvalue, length, complete: false, checks };
        let excerpt = case.trail.excerpt(self.layout, last, false);
        let explanation = detector.blame(&excerpt, Cause::Steps, verdict);
        let is_last = explanation.position + 1 == length;
        let category = match event.mark {
            Mark::Category(name) if is_last => Some(name.to_owned()),
            _ => None,
        };
        let symbol = is_last.then(|| event.symbol.to_owned());
        Some(Finding::Fault(Fault { explanation, symbol, category }.into()))
    }

    pub fn continuation(&self, case: &Case) -> Continuation {
        let steps = &self.detector.scorer.steps;
        match steps.take(case.state, steps.end()).0.weight {
            weight if weight <= weight_of(CERTAIN_END) => Continuation::CanOnlyEnd,
            weight if weight <= weight_of(0.5) => Continuation::MayBeOver,
            _ => Continuation::GoesOn,
        }
    }

    pub fn ending(&self, case: &Case) -> FinalScores {
        let (scorer, tally) = (&self.detector.scorer, case.trail.tally(self.layout));
        let (step, mut sums) = (scorer.steps.take(case.state, scorer.steps.end()).0, case.sums);
        scorer.add(&mut sums, step, 0.0);
        let length = case.length as usize;
        let (pvalue, cause) = self.detector.judge_end(sums, &tally, length, Checks::Life);
        FinalScores { step, sums, tally, pvalue, cause }
    }

    /// The fault of a case that has ended.
    pub fn final_fault(&self, case: &Case, ending: &FinalScores) -> Option<Finding> {
        let FinalScores { step, pvalue, ref cause, .. } = *ending;
        (pvalue <= self.detector.false_alarm_rate).then(|| {
            let end = RecordedStep {
                position: case.length,
                column: self.detector.scorer.steps.end() as u32,
                previous: case.previous,
                weight: step.weight,
                mark: f64::NAN,
                mark_weight: 0.0,
            };
            let excerpt = case.trail.excerpt(self.layout, end, matches!(cause, Cause::Rule(_)));
            let length = case.length as usize;
            let verdict = Verdict { pvalue, length, complete: true, checks: Checks::Life };
            let explanation = self.detector.blame(&excerpt, cause.clone(), verdict);
            Finding::Fault(Fault { explanation, symbol: None, category: None }.into())
        })
    }

    /// The time after which `case` is overdue. It is infinite if the case may just as well be over.
    pub fn deadline(&self, case: &Case) -> f64 {
        if self.ending(case).pvalue > self.detector.false_alarm_rate {
            return f64::INFINITY;
        }
        case.time + self.limits.wait(&self.detector, case.state, case.length as usize)
    }

    /// The finding about a case that is past its deadline at `now`.
    pub fn overdue(&self, case: &Case, now: f64) -> Finding {
        let (detector, scorer) = (&self.detector, &self.detector.scorer);
        let (waited, position) = (now - case.time, case.length as usize);
        let excess_weights = events(detector, case.state)
            .map(|step| scorer.excess(step.weight) + scorer.steps.mark_weight(step, waited));
        let excess_weight = case.sums.excess_weight + excess_weights.fold(f64::INFINITY, f64::min);
        let score =
            (excess_weight / scorer.span(position + 1)).max(self.limits.score(position + 1));
        let pvalue = detector.calibration.running(score, position + 1, Checks::Life);
        Finding::Overdue(Overdue {
            pvalue: pvalue.max(self.ending(case).pvalue),
            position,
            state: case.state,
            previous: scorer.steps.symbol(case.previous.1 as usize),
            expected: detector.expected_events(case.state),
            waited,
        })
    }
}
