//! Finds the traces that are unlike normal ones, at a false-alarm rate that is chosen beforehand.
//!
//! The normal traces are split at random. One part fixes how a trace is scored: a model, and rules
//! on how often symbols come together. The other part is only scored, and a new trace's p-value is
//! its rank among those scores. Nothing is refitted afterwards, so a new normal trace and the
//! held-out ones are exchangeable, and the rate holds however wrong the model is.

mod calibration;
mod drift;
mod explain;
mod marks;
pub mod monitor;
mod ranks;
mod reading;
mod repair;
mod rules;
mod saved;
mod score;
mod steps;
mod tails;
mod version1;

use rustc_hash::FxHashMap;

use crate::learn::{self, learn};
use crate::numeric::quantile::{Tie, quantile};
use crate::util::error::ensure;
use crate::{Job, Model, Result, Sample};
use calibration::{Calibration, Checks, Stages};
use drift::Baseline;
pub use drift::{Change, Feature, Share, Shift};
pub use explain::{Cause, Explanation, Reason};
pub use ranks::BandRate;
use ranks::Banded;
use reading::{Reading, Tallies};
pub use rules::Breach;
use score::Scorer;

/// A third of the traces is held out, or up to half if that is needed to raise this many alarms.
/// The more are learned from, the fewer rare but normal ways are new to the model.
const FEW_ALARMS: f64 = 10.0;
/// No more traces are held out than would raise this many alarms, which fix the rate within 5%.
const AMPLE_ALARMS: f64 = 500.0;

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
    /// Learns from at least half of the `normal` traces, and calibrates on the others.
    pub fn fit(normal: &Sample, options: &Options, job: &Job) -> Result<Self> {
        let (rate, total) = (options.false_alarm_rate, normal.total());
        let needed = 2.0 * least_held_out(rate)?;
        ensure!(
            total as f64 >= needed,
            "a false-alarm rate of {rate:?} needs at least {needed} normal traces, and there are {total}: give more traces, or a higher rate"
        );
        let [few, ample] = [FEW_ALARMS, AMPLE_ALARMS].map(|alarms| (alarms / rate) as u64);
        let size = (total / 3).clamp(few, ample).min(total / 2);
        let (training, held_out) = hold_out(normal, size, options.seed, job)?;
        // Copies of states and plainer structures predict better by blurring what is never seen.
        // Marks are judged by their edges' laws, so a clock would go unused.
        let settings = learn::Options {
            max_states: options.max_states,
            select: false,
            clock: false,
            ..Default::default()
        };
        let scorer = Scorer::fit(learn(&training, &settings, job)?, &training, rate, job)?;
        let (reading, starts) =
            (Reading::new(&scorer, &held_out, true)?, Banded::starts(&training));
        let scores = reading.walk.map(job, |row, tallies| {
            (reading.complete(row, tallies), reading.running(row, &starts))
        })?;
        let calibration = Calibration::fit(&starts, &held_out, &scores, rate);
        let baseline = Some(Baseline::fit(&scorer, normal, &training, &held_out, job)?);
        Ok(Self { false_alarm_rate: rate, scorer, calibration, baseline })
    }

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
        let (reading, calibration) =
            (Reading::new(&self.scorer, sample, complete)?, &self.calibration);
        // Ranking a short trace takes longer than scoring it, and short traces repeat their scores.
        if complete {
            reading.walk.map(job, |row, (tallies, known): &mut (Tallies, FxHashMap<_, f64>)| {
                let (scores, length) = (reading.complete(row, tallies), sample.word(row).len());
                *known
                    .entry((scores.peak.to_bits(), scores.breadth.to_bits(), length))
                    .or_insert_with(|| calibration.complete(scores, length, Checks::One))
            })
        } else {
            let starts = calibration.stages();
            reading.walk.map(job, |row, known: &mut FxHashMap<_, f64>| {
                let (scores, length) = (reading.running(row, &starts), sample.word(row).len());
                let rank = || calibration.so_far(&scores, &starts, length);
                if scores == Stages::default() {
                    return rank();
                }
                *known.entry((scores.map(f64::to_bits), length)).or_insert_with(rank)
            })
        }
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

/// The traces to learn from, and `size` others. The split is the same whether copies are rows or counts.
fn hold_out(sample: &Sample, size: u64, seed: u64, job: &Job) -> Result<(Sample, Sample)> {
    let sample = sample.collapse();
    let held_out = sample.deal_exactly(size, &mut crate::util::random::stream(seed, 0), job)?;
    let training = sample.rest(&held_out)?.trimmed();
    let has_marks = training.marks().is_some_and(|marks| marks.values.iter().any(|x| !x.is_nan()));
    Ok((if has_marks { training } else { training.without_marks() }, sample.part(&held_out)?))
}
