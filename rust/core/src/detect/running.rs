//! Judges the rows that may still have been open when their log was cut off.
//!
//! Such a row alarms only if it is odd both as a finished trace and as a running one, so the rate holds
//! whichever it is. As a running one it is odd if its steps are, or if it has been silent for too long.

use rustc_hash::FxHashMap;

use super::Detector;
use super::calibration::{Checks, Stages};
use super::scoring::{CountScoreCache, Scoring};
use crate::{Job, Result, Sample};

/// A row that is open with a lower probability than this is judged as finished.
const NEGLIGIBLE: f64 = 1e-6;
/// The share of the false-alarm rate that a trace's silences may use, all together.
const SILENCE_SHARE: f64 = 0.5;

/// What gave a row its p-value.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Basis {
    /// The whole trace, with its end.
    #[default]
    Complete,
    /// The steps of a trace that is still running.
    Running,
    /// How long such a trace has been silent.
    Silence,
}

/// How one row was judged.
#[derive(Clone, Copy, Debug, Default)]
pub struct Judgement {
    /// The chance that a normal trace is as odd.
    pub pvalue: f64,
    /// What gave that p-value.
    pub basis: Basis,
}

/// What one task remembers. Ranking a short trace takes longer than scoring it, and short traces repeat
/// their scores.
#[derive(Default)]
pub(super) struct Memo {
    tallies: CountScoreCache,
    complete: FxHashMap<(u64, u64, usize), f64>,
    running: FxHashMap<([u64; size_of::<Stages>() / 8], usize), f64>,
}

/// A sample whose rows are ready to be judged.
pub(super) struct RowJudge<'a> {
    detector: &'a Detector,
    pub scoring: Scoring<'a>,
    sample: &'a Sample,
    /// Whether the rows are taken as finished, unless their endings or times say otherwise.
    complete: bool,
    /// For each row, the probability that it is open. It is empty if none can be.
    open_probabilities: Vec<f64>,
    stage_starts: Vec<usize>,
}

impl<'a> RowJudge<'a> {
    pub fn new(
        detector: &'a Detector,
        sample: &'a Sample,
        complete: bool,
        job: &Job,
    ) -> Result<Self> {
        let pdfa = detector.model().pdfa();
        let may_be_open =
            sample.has_open_rows() || (pdfa.waits().is_some() && sample.has_calendar());
        let open_probabilities =
            if complete && may_be_open { pdfa.open_probabilities(sample, job)? } else { vec![] };
        let (scoring, stage_starts) =
            (Scoring::new(&detector.scorer, sample)?, detector.calibration.stages());
        Ok(Self { detector, scoring, sample, complete, open_probabilities, stage_starts })
    }

    #[inline]
    pub fn judge(&self, row: usize, memo: &mut Memo) -> Judgement {
        if !self.complete {
            return self.as_running(row, memo);
        }
        let finished = self.as_complete(row, memo);
        match self.open_probabilities.get(row) {
            Some(&probability) if probability > NEGLIGIBLE => {
                self.as_maybe_open(row, finished, memo)
            }
            _ => finished,
        }
    }

    #[inline]
    fn as_complete(&self, row: usize, memo: &mut Memo) -> Judgement {
        let scores = self.scoring.complete(row, &mut memo.tallies);
        let length = self.sample.word(row).len();
        let pvalue = *(memo.complete)
            .entry((scores.peak.to_bits(), scores.breadth.to_bits(), length))
            .or_insert_with(|| self.detector.calibration.complete(scores, length, Checks::One));
        Judgement { pvalue, basis: Basis::Complete }
    }

    #[inline]
    fn as_running(&self, row: usize, memo: &mut Memo) -> Judgement {
        let scores = self.scoring.running(row, &self.stage_starts);
        let length = self.sample.word(row).len();
        let rank = || self.detector.calibration.so_far(&scores, &self.stage_starts, length);
        let pvalue = match scores == Stages::default() {
            true => rank(),
            false => *memo.running.entry((scores.map(f64::to_bits), length)).or_insert_with(rank),
        };
        Judgement { pvalue, basis: Basis::Running }
    }

    fn as_maybe_open(&self, row: usize, finished: Judgement, memo: &mut Memo) -> Judgement {
        let (running, is_open) = (self.as_running(row, memo), self.sample.is_open(row));
        // A silence is no odder than having ended there.
        let silence = self.silence_pvalue(row).max(finished.pvalue);
        let is_overdue = silence <= self.detector.false_alarm_rate;
        let basis = if is_overdue { Basis::Silence } else { Basis::Running };
        let open =
            if silence < running.pvalue { Judgement { pvalue: silence, basis } } else { running };
        if is_open || open.pvalue > finished.pvalue { open } else { finished }
    }

    /// A bound on the chance that a normal trace is ever silent for as long, in any of its steps.
    fn silence_pvalue(&self, row: usize) -> f64 {
        let (pdfa, silence) = (self.detector.model().pdfa(), self.sample.silence(row));
        if pdfa.waits().is_none() || silence.is_nan() {
            return 1.0;
        }
        let chance = pdfa.chance_of_waiting(self.scoring.walk.last_state(row), silence);
        (chance * self.detector.scorer.span(self.sample.word(row).len()) / SILENCE_SHARE).min(1.0)
    }
}
