//! Finds the traces that are unlike normal ones, at a false-alarm rate that is chosen beforehand.
//!
//! The normal traces are split at random. One part fixes how a trace is scored: a model, and rules
//! on how often symbols come together. The other part is only scored, and a new trace's p-value is
//! its rank among those scores. Nothing is refitted afterwards, so a new normal trace and the
//! held-out ones are exchangeable, and the rate holds however wrong the model is.

mod calibration;
mod drift;
mod explain;
mod fit;
mod marks;
pub mod monitor;
mod ranks;
mod repair;
mod rules;
mod running;
mod saved;
mod score;
mod scoring;
mod steps;
mod tails;
mod version1;

use crate::numeric::quantile::{Tie, quantile};
use crate::util::error::ensure;
use crate::{Job, Model, Result, Sample};
use calibration::Calibration;
use drift::Baseline;
pub use drift::{Change, Feature, Shift};
pub use explain::{Cause, Explanation, Reason};
pub use ranks::BandRate;
pub use rules::Breach;
use running::RowJudge;
pub use running::{Basis, Judgement};
use score::Scorer;

/// What [`Detector::fit`] should do.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The share of normal traces that may alarm.
    pub false_alarm_rate: f64,
    /// The most states that the model may have.
    pub max_states: Option<usize>,
    /// Decides which traces are held out.
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self { false_alarm_rate: 0.01, max_states: None, seed: 0 }
    }
}

/// A way to score traces, and the scores of normal traces that had no part in making it.
///
/// ```
/// use pdfalearn::detect::{Detector, Options};
/// use pdfalearn::{Job, Sample};
///
/// let job = Job::default();
/// let normal = Sample::from_words([["open", "read", "close"]]).with_counts(vec![1000])?;
/// let detector = Detector::fit(&normal, &Options::default(), &job)?;
/// let new = Sample::from_words([vec!["open", "read", "close"], vec!["open", "close"]]);
/// assert_eq!(detector.pvalues(&new, true, &job)?, [1.0, 1.0 / 501.0]);
/// # Ok::<(), pdfalearn::Error>(())
/// ```
#[derive(Debug)]
pub struct Detector {
    false_alarm_rate: f64,
    scorer: Scorer,
    calibration: Calibration,
    /// What a monitor compares its first cases with. A saved file may lack it.
    baseline: Option<Baseline>,
}

impl Detector {
    /// A trace alarms if its p-value is at most this.
    pub fn false_alarm_rate(&self) -> f64 {
        self.false_alarm_rate
    }

    /// The model that scores the traces.
    pub fn model(&self) -> &Model {
        &self.scorer.model
    }

    /// How the held-out traces fare, by length, when each is ranked among the others.
    pub fn bands(&self) -> Vec<BandRate> {
        self.calibration.rates(self.false_alarm_rate)
    }

    /// Each row's p-value: a normal trace has one of `p` or less with probability at most `p`.
    ///
    /// Unless `complete`, the rows are traces that are still running. A p-value then only falls as
    /// its trace grows, and the bound holds for the last one, so it may be watched at every event.
    pub fn pvalues(&self, sample: &Sample, complete: bool, job: &Job) -> Result<Vec<f64>> {
        Ok(self.judge(sample, complete, job)?.into_iter().map(|row| row.pvalue).collect())
    }

    /// Each row's p-value, and what gave it. Even if `complete`, a row that may be open alarms only if
    /// it is odd as a running trace too, or has been silent for too long.
    pub fn judge(&self, sample: &Sample, complete: bool, job: &Job) -> Result<Vec<Judgement>> {
        let judge = RowJudge::new(self, sample, complete, job)?;
        judge.scoring.walk.map(job, |row, memo| judge.judge(row, memo))
    }
}

/// The fewest held-out traces among which the top rank has a p-value of at most `rate`.
fn least_held_out(rate: f64) -> Result<f64> {
    ensure!(
        0.0 < rate && rate < 1.0,
        "false_alarm_rate must be strictly between 0 and 1, not {rate}"
    );
    let ranks = (1.0 / rate).floor();
    Ok(if 1.0 / ranks <= rate { ranks - 1.0 } else { ranks })
}

/// The least length that each share of a sample's traces does not exceed.
fn length_quantiles<const N: usize>(sample: &Sample, shares: [f64; N]) -> [usize; N] {
    let weighted = |row| (sample.word(row).len() as f64, sample.count(row) as f64);
    let mut lengths: Vec<_> = (0..sample.len()).map(weighted).collect();
    shares.map(|share| quantile(&mut lengths, share, Tie::Lower).unwrap_or(0.0) as usize)
}
