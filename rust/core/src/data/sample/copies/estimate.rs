//! Decides whether traces were copied, and how often, from the counts of the improbable ones.
//!
//! There are two signs of copying, and a lexicon shows neither.
//!
//! - *A peak.* In independent draws from any source, each trace's count is nearly Poisson. So the
//!   numbers `f(k)` of traces that occur `k` times obey `f(k)² ≤ f(k − 1) · f(k + 1) · (k + 1) / k`,
//!   by the Cauchy-Schwarz inequality. Copying some or all traces `k` times breaks that.
//! - *A plateau.* Weights that vary leave no peak. But then counts fall with the traces' probability
//!   only until they reach the weight of a single trace, and stay there however improbable it is.

use super::Distinct;
use super::ngram::held_out_scores;
use crate::{Job, Result, Sample};

/// A trace is improbable if it is expected this often among as many draws as there are distinct traces.
const IMPROBABLE: f64 = 0.02;
/// The improbable traces that it takes to show a peak, and a plateau.
const LEAST_FOR_PEAK: usize = 20;
const LEAST_FOR_PLATEAU: usize = 60;
/// The standard score at which a sign is clear, and that at which it needs the support of another.
const CLEAR: f64 = 4.0;
const SUGGESTIVE: f64 = 2.0;
/// A peak at 2 is the first place to look, so it is not the largest of many accidents.
const CLEAR_AT_TWO: f64 = 3.2;
/// Nine in ten improbable traces must occur at most this many times as often as a typical one. Counts
/// that vary more, as by Zipf's law, are the source's own.
const MAX_SPREAD: u64 = 4;
/// On a plateau, log counts fall by under this for each nat of improbability. Without copies it is 1.
const MAX_SLOPE: f64 = 0.06;

/// How the traces of a sample were copied.
#[derive(Clone, Copy, Debug)]
pub struct Copying {
    /// How often a trace occurs on average, itself included.
    mean: f64,
    /// A count up to this is taken for the copies of a single trace.
    most: u64,
}

/// A distinct trace's count, and its log probability under a model of the others.
#[derive(Clone, Copy)]
struct Scored {
    count: u64,
    score: f64,
}

impl Copying {
    /// How `sample` was copied, if it was. The `surveyed` traces are a random `share` of its distinct ones.
    pub fn estimate(
        sample: &Sample,
        surveyed: &[Distinct],
        share: f64,
        job: &Job,
    ) -> Result<Option<Self>> {
        let all = Counts::new(surveyed.iter().map(|trace| trace.count));
        // Most samples are cleared here, without a model.
        if surveyed.len() < LEAST_FOR_PEAK || (all.quantile(0.5) == 1 && !all.may_have_peak()) {
            return Ok(None);
        }
        let rows: Vec<usize> = surveyed.iter().map(|trace| trace.row).collect();
        let mut traces: Vec<Scored> = (surveyed.iter().zip(held_out_scores(sample, &rows, job)?))
            .map(|(trace, score)| Scored { count: trace.count, score })
            .collect();
        traces.sort_by(|a, b| a.score.total_cmp(&b.score));
        let bar = (IMPROBABLE * share / traces.len() as f64).ln();
        let nb_improbable = traces.partition_point(|trace| trace.score < bar);
        Ok((nb_improbable >= LEAST_FOR_PEAK).then(|| Self::of(&traces, nb_improbable)).flatten())
    }

    /// The same from traces in ascending order of their scores, of which the first are improbable.
    fn of(traces: &[Scored], nb_improbable: usize) -> Option<Self> {
        let first = |size: usize| &traces[..size.min(nb_improbable)];
        let counts = |traces: &[Scored]| Counts::new(traces.iter().map(|trace| trace.count));
        // The model is rough, so the less probable a trace is, the more its count is trusted.
        let lower_half = first((traces.len() / 2).max(2 * LEAST_FOR_PLATEAU));
        let lowest = counts(first((traces.len() / 4).max(2 * LEAST_FOR_PEAK)));
        let peaks = [counts(lower_half).peak(), counts(first(nb_improbable)).peak()];
        let (peak, sharpness) = if peaks[0].1 > peaks[1].1 { peaks[0] } else { peaks[1] };
        let rises = rise(&traces[traces.len() - traces.len() / 10..], lower_half) > CLEAR;
        let needed = match (peak, rises) {
            (2, true) => SUGGESTIVE,
            (2, false) => CLEAR_AT_TWO,
            _ => CLEAR,
        };
        let has_peak = sharpness > needed;
        let has_plateau = rises && lowest.quantile(0.5) > 1 && is_level(lower_half);
        let typical = lowest.quantile(0.5).max(if has_peak { peak } else { 1 });
        let most = lowest.quantile(0.9).max(typical);
        if !(has_peak || has_plateau) || most / MAX_SPREAD > typical {
            return None;
        }
        if has_peak && traces.iter().all(|trace| trace.count % peak == 0) {
            // The sample that was copied whole may have had copies already.
            let divided = traces.iter().map(|&trace| Scored { count: trace.count / peak, ..trace });
            let before = Self::of(&divided.collect::<Vec<_>>(), nb_improbable);
            let Self { mean, most } = before.unwrap_or(Self { mean: 1.0, most: 1 });
            return Some(Self { mean: mean * peak as f64, most: most * peak });
        }
        // Weights that vary have a tail, which belongs to single traces too.
        let most = if has_peak {
            most
        } else {
            lowest.quantile(0.99).min(typical.saturating_mul(MAX_SPREAD))
        };
        Some(Self { mean: mean(lowest.0.iter().map(|&count| count.min(most) as f64)), most })
    }

    /// How many independent occurrences of a trace its `count` stands for.
    pub fn originals(self, count: u64) -> u64 {
        if count <= self.most { 1 } else { ((count as f64 / self.mean).round() as u64).min(count) }
    }
}

/// The counts of some distinct traces, in ascending order.
struct Counts(Vec<u64>);

impl Counts {
    fn new(counts: impl Iterator<Item = u64>) -> Self {
        let mut counts: Vec<u64> = counts.collect();
        counts.sort_unstable();
        Self(counts)
    }

    fn quantile(&self, level: f64) -> u64 {
        self.0[(level * self.0.len() as f64) as usize]
    }

    /// Whether the counts of the improbable traces among these may have a peak, which the others blunt.
    fn may_have_peak(&self) -> bool {
        let [once, twice, thrice] = [1, 2, 3].map(|count| self.traces_with(count));
        twice * twice > once * thrice || self.peak().1 > CLEAR - 1.0
    }

    fn traces_with(&self, count: u64) -> f64 {
        let up_to = |count: u64| self.0.partition_point(|&other| other <= count);
        (up_to(count) - up_to(count - 1)) as f64
    }

    /// The count that most exceeds what independent draws allow, and the standard score of its excess.
    fn peak(&self) -> (u64, f64) {
        let traces_with = |count| self.traces_with(count);
        let repeated = self.0.chunk_by(u64::eq).map(|same| same[0]).filter(|&count| count > 1);
        repeated
            .map(|count| (count, excess(count, [count - 1, count, count + 1].map(traces_with))))
            .fold((2, 0.0), |best, other| if other.1 > best.1 { other } else { best })
    }
}

/// The root of the likelihood-ratio statistic against the bound on `f(count)`, or 0 if that holds.
///
/// `observed` has the numbers of traces that occur one time fewer, `count` times, and one time more.
fn excess(count: u64, observed: [f64; 3]) -> f64 {
    let ([below, at, above], ratio) = (observed, 1.0 + 1.0 / count as f64);
    // The likeliest means on the bound move equally many traces from the peak to each neighbour.
    let (a, b) = (4.0 - ratio, 4.0 * at + ratio * (below + above));
    let c = (at * at - ratio * below * above).max(0.0);
    let moved = 2.0 * c / (b + (b * b - 4.0 * a * c).sqrt());
    let cells = observed.into_iter().zip([below + moved, at - 2.0 * moved, above + moved]);
    let nats: f64 = cells.filter(|cell| cell.0 > 0.0).map(|(n, mean)| n * (n / mean).ln()).sum();
    (2.0 * nats).max(0.0).sqrt()
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let size = values.len() as f64;
    values.sum::<f64>() / size
}

fn log_counts(traces: &[Scored]) -> impl ExactSizeIterator<Item = f64> {
    traces.iter().map(|trace| (trace.count as f64).ln())
}

/// The standard score of how much more often the `probable` traces occur than the `improbable` ones.
fn rise(probable: &[Scored], improbable: &[Scored]) -> f64 {
    let level = mean(log_counts(improbable));
    let variance = mean(log_counts(improbable).map(|value| (value - level).powi(2)));
    let sizes = 1.0 / probable.len() as f64 + 1.0 / improbable.len() as f64;
    (mean(log_counts(probable)) - level) / (variance * sizes).sqrt()
}

/// Whether the counts of these traces, which are in order of their scores, do not depend on those.
fn is_level(traces: &[Scored]) -> bool {
    let (lower, upper) = traces.split_at(traces.len() / 2);
    let nats = upper[upper.len() / 2].score - lower[lower.len() / 2].score;
    traces.len() >= LEAST_FOR_PLATEAU
        && mean(log_counts(upper)) - mean(log_counts(lower)) < MAX_SLOPE * nats
}
