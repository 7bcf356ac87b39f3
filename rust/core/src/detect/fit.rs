//! From normal traces to a detector: those that fix the scores, and those that calibrate them.

use super::calibration::Calibration;
use super::drift::Baseline;
use super::ranks::BandedRanks;
use super::score::Scorer;
use super::scoring::Scoring;
use super::{Detector, Options, least_held_out};
use crate::learn::{self, OpenCases, learn};
use crate::util::error::ensure;
use crate::util::random;
use crate::{Job, Marks, Result, Sample};

/// A third of the traces is held out, or up to half if that is needed to raise this many alarms.
/// The more are learned from, the fewer rare but normal traces are new to the model.
const FEW_ALARMS: f64 = 10.0;
/// No more traces are held out than would raise this many alarms, which fix the rate within 5%.
const AMPLE_ALARMS: f64 = 500.0;

impl Detector {
    /// Learns from about half of the `normal` traces or more, and calibrates on the others.
    ///
    /// Copies count once, the pieces of a case stay together, and open cases are not taken as ended.
    pub fn fit(normal: &Sample, options: &Options, job: &Job) -> Result<Self> {
        let (rate, given) = (options.false_alarm_rate, normal.total());
        ensure_enough(rate, given, "")?;
        let normal = normal.without_copies(job)?;
        ensure_enough(rate, normal.total(), &format!(" among the {given} that are not copies"))?;
        let normal = OpenCases::infer(&with_plain_marks(normal)?, None, job)?.sample;
        let normal_finished = finished(&normal)?;
        ensure_enough(rate, normal_finished.total(), " that are not still open")?;
        let (training, held_out) = hold_out(&normal, rate, options.seed, job)?;

        // Copies of states and plainer structures predict better by blurring what is never seen.
        // Marks are judged by their edges' laws, so a clock would go unused.
        let settings = learn::Options {
            max_states: options.max_states,
            select: false,
            clock: false,
            ..Default::default()
        };
        let model = learn(&training, &settings, job)?;
        // An open case breaks rules that it would have kept in the end.
        let training = finished(&training)?;
        let scorer = Scorer::fit(model, &training, rate, job)?;
        let (scoring, starts) = (Scoring::new(&scorer, &held_out)?, BandedRanks::starts(&training));
        let scores = scoring.walk.map(job, |row, tallies| {
            (scoring.complete(row, tallies), scoring.running(row, &starts))
        })?;
        let calibration = Calibration::fit(&starts, &held_out, &scores, rate);
        let baseline = Some(Baseline::fit(&scorer, &normal_finished, &training, &held_out, job)?);
        Ok(Self { false_alarm_rate: rate, scorer, calibration, baseline })
    }
}

/// Fails unless so many `traces`, of which `which` says more, are enough for this rate.
fn ensure_enough(rate: f64, traces: u64, which: &str) -> Result<()> {
    let needed = 2.0 * least_held_out(rate)?;
    ensure!(
        traces as f64 >= needed,
        "a false-alarm rate of {rate:?} needs at least {needed} normal traces, and there are {traces}{which}: give more traces, or a higher rate"
    );
    Ok(())
}

/// `sample` with marks that the learner takes as they are. A detector judges the time that an activity
/// took, which a live event can state, and not the time that it adds to its case.
fn with_plain_marks(sample: Sample) -> Result<Sample> {
    let Some(marks) = sample.marks().filter(|marks| marks.working) else { return Ok(sample) };
    let marks = Marks { working: false, ..marks.clone() };
    sample.with_marks(marks)
}

fn finished(sample: &Sample) -> Result<Sample> {
    if !sample.has_open_rows() {
        return Ok(sample.clone());
    }
    sample.select(&(0..sample.len()).filter(|&row| !sample.is_open(row)).collect::<Vec<_>>())
}

/// The traces to learn from, and finished ones that stand for all the others.
///
/// Without times or sessions, the split is the same whether repeats are rows or counts.
fn hold_out(sample: &Sample, rate: f64, seed: u64, job: &Job) -> Result<(Sample, Sample)> {
    let keeps_rows = sample.has_event_times() || sample.has_pieces();
    let sample = if keeps_rows { sample.clone() } else { sample.collapse() };
    let [few, ample] = [FEW_ALARMS, AMPLE_ALARMS].map(|alarms| (alarms / rate) as u64);
    let size = (sample.total() / 3).clamp(few, ample).min(sample.total() / 2);
    let chosen = sample.deal_at_least(size, &mut random::stream(seed, 0), job)?;
    let held_out = sample.part(&chosen)?.finished_with_weights()?;
    let training = sample.rest(&chosen)?.trimmed();
    ensure!(
        held_out.total() as f64 >= least_held_out(rate)? && !finished(&training)?.is_empty(),
        "too few of the normal traces are finished and of different cases for a false-alarm rate of {rate:?}: give more traces, or a higher rate"
    );
    let has_marks = training.marks().is_some_and(|marks| marks.values.iter().any(|x| !x.is_nan()));
    Ok((if has_marks { training } else { training.without_marks() }, held_out.collapse()))
}
