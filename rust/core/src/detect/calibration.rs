//! From scores to p-values.
//!
//! A trace has several scores, which are not comparable. Each is replaced by its rank among the held-out
//! traces, where rank 1 is the oddest, and the trace's least rank becomes its combined score. That treats
//! the held-out traces and the new one alike, so the rank of the combined score is a valid p-value. Unlike
//! a Bonferroni correction, it loses none of the rate where two scores flag the same traces.

use serde::{Deserialize, Serialize};

use super::ranks::{BandRate, BandedRanks, Floor, MAX_BANDS, Ranks, UNSEEN_SCORE};
use super::score::Scores;
use super::steps::POWER;
use super::version1;
use crate::util::error::ensure;
use crate::{Result, Sample};

/// The peak score alone gets this share of the false alarms, and the two scores split the rest evenly.
/// So the peak has four fifths of them.
const PEAK_ONLY_SHARE: f64 = 0.6;
/// A new trace's rank is multiplied by this, so that it precedes the held-out trace that it displaces.
const JUST_BEFORE: f64 = 1.0 - 1e-8;
/// A running trace's rank is multiplied by this, so that it never ties with the same rank of a peak.
const JUST_AFTER: f64 = 1.0 + 1e-7;
/// The lower bounds on a p-value within a band of lengths, for complete and for running traces. A
/// running trace is checked at every event, so its bound falls more slowly past the highest score.
const AT_END: Floor = Floor::Counting { power: 4.0 };
const WHILE_RUNNING: Floor = Floor::Counting { power: 1.0 };

/// The checks of one trace that share the false-alarm rate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Checks {
    /// Either those of its prefixes, or that of its end.
    One,
    /// Both, as in a monitor.
    Life,
}

/// The held-out traces' scores.
#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "a detector has just one")]
pub enum Calibration {
    Joint {
        /// One over each trace's best rank at its end.
        complete: BandedRanks,
        /// The highest score that each had while it was running.
        running: Ranks,
        joint: Joint,
    },
    Version1(version1::Calibration),
}

/// The held-out ranks with which a trace's several checks share one false-alarm rate.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Joint {
    peak: Ranks,
    breadth: Ranks,
    /// This is added to each rank by breadth, which gives the peak its larger share of the alarms.
    handicap: f64,
    /// One over the rank while running.
    running: BandedRanks,
    /// One over the least rank of all, while running and at the end.
    life: BandedRanks,
    /// For each band and each longer band: one over the ranks that the longer band's traces had when
    /// they were as long as the first band allows.
    longer: Vec<Vec<Ranks>>,
}

/// A running trace's highest score up to the end of each band of lengths, or as far as it has come.
pub type Stages = [f64; MAX_BANDS];

impl Calibration {
    /// `scores` has those of each held-out row, for bands with these `starts`.
    pub fn fit(
        starts: &[usize],
        held_out: &Sample,
        scores: &[(Scores, Stages)],
        rate: f64,
    ) -> Self {
        type Row = (Scores, Stages);
        let ranks = |score: fn(&Row) -> f64| {
            let counts = (0..held_out.len()).map(|row| held_out.count(row));
            Ranks::new(scores.iter().map(score).zip(counts).collect())
        };
        let (peak, breadth) = (ranks(|row| row.0.peak), ranks(|row| row.0.breadth));
        let running = ranks(|row| row.1[MAX_BANDS - 1]);
        let handicap = (PEAK_ONLY_SHARE * rate * (held_out.total() + 1) as f64).floor() + 0.5;
        let at_end = |(scores, _): &Row| {
            held_out_rank(&peak, scores.peak).min(breadth.at_least(scores.breadth) + handicap)
        };
        let before = |row: &Row| held_out_rank(&running, row.1[MAX_BANDS - 1]) * JUST_AFTER;
        let banded = |rank: &dyn Fn(&Row) -> f64| {
            BandedRanks::fit(starts, held_out, scores.iter().map(|row| 1.0 / rank(row)))
        };
        let so_far = |stage: usize| {
            let rank = |row: &Row| {
                let score = row.1[stage];
                if score == row.1[MAX_BANDS - 1] {
                    before(row)
                } else {
                    new_rank(&running, score) * JUST_AFTER
                }
            };
            banded(&rank).scores_from(stage + 1)
        };
        let (complete, life) = (banded(&at_end), banded(&|row| at_end(row).min(before(row))));
        let longer = (0..starts.len()).map(so_far).collect();
        let joint = Joint { running: banded(&before), life, longer, peak, breadth, handicap };
        Self::Joint { complete, running, joint }
    }

    /// The scores of complete traces, those of running ones, and what joins them.
    pub fn parts(&self) -> (&BandedRanks, &Ranks, Option<&Joint>) {
        match self {
            Self::Joint { complete, running, joint } => (complete, running, Some(joint)),
            Self::Version1(old) => (&old.complete, &old.running, None),
        }
    }

    pub fn validate(&self) -> Result<()> {
        let (complete, running, joint) = self.parts();
        let total = complete.total();
        ensure!(
            total == running.total(),
            "there are scores of {total} complete traces, but of {} running ones",
            running.total()
        );
        if let Some(Joint { peak, breadth, handicap, running, life, longer }) = joint {
            ensure!(
                [peak.total(), breadth.total(), running.total(), life.total()] == [total; 4],
                "the joint calibration is not of the {total} held-out traces"
            );
            let bands = complete.shortest().count();
            ensure!(
                bands <= MAX_BANDS
                    && longer.len() == bands
                    && [running, life].iter().all(|ranks| ranks.shortest().eq(complete.shortest())),
                "the joint calibration has other bands of lengths"
            );
            ensure!(*handicap >= 0.0, "the handicap must be at least 0, not {handicap}");
        }
        Ok(())
    }

    pub fn rates(&self, rate: f64) -> Vec<BandRate> {
        match self {
            Self::Joint { complete, .. } => complete.rates(rate, AT_END),
            Self::Version1(old) => old.rates(rate),
        }
    }

    /// The lengths at which the p-value of a running score can change, from 0.
    pub fn stages(&self) -> Vec<usize> {
        self.parts().2.map_or(vec![0], |joint| joint.life.shortest().collect())
    }

    /// The p-value of a complete trace of `length` symbols.
    pub fn complete(&self, scores: Scores, length: usize, checks: Checks) -> f64 {
        let (complete, joint) = match self {
            Self::Joint { complete, joint, .. } => (complete, joint),
            Self::Version1(old) => return old.complete(scores.peak, length, checks),
        };
        let by_breadth =
            (joint.breadth.at_least(scores.breadth) + 1.0 + joint.handicap) * JUST_BEFORE;
        let rank = new_rank(&joint.peak, scores.peak).min(by_breadth);
        let bands = if checks == Checks::Life { &joint.life } else { complete };
        bands.pvalue(1.0 / rank, length, AT_END)
    }

    /// The p-value of a score that a running trace has at this length. It falls as the score rises.
    ///
    /// The trace may still grow into any longer band. So its p-value is raised to each such band's
    /// floor, which comes from the scores that the band's traces had at this band's greatest length.
    pub fn running(&self, score: f64, length: usize, checks: Checks) -> f64 {
        let (running, joint) = match self {
            Self::Joint { running, joint, .. } => (running, joint),
            Self::Version1(old) => return old.running(score, checks),
        };
        let bands = if checks == Checks::Life { &joint.life } else { &joint.running };
        let score = 1.0 / (new_rank(running, score) * JUST_AFTER);
        let in_band = bands.pvalue(score, length, WHILE_RUNNING);
        let longer = joint.longer[bands.band(length)].iter();
        longer.fold(in_band, |pvalue, peers| Floor::Ahead.raise(pvalue, score, peers, 0.0))
    }

    /// The least p-value that a running trace of `length` symbols has had. `starts` are the stages.
    pub fn so_far(&self, scores: &Stages, starts: &[usize], length: usize) -> f64 {
        let reached =
            starts.iter().zip(scores).filter(|&(&start, &score)| start <= length && score > 0.0);
        reached.map(|(&start, &score)| self.running(score, start, Checks::One)).fold(1.0, f64::min)
    }
}

/// The rank of a held-out score, from 1. Traces with an unseen symbol or category share a rank below 1.
fn held_out_rank(ranks: &Ranks, score: f64) -> f64 {
    if score >= UNSEEN_SCORE { 0.5 / UNSEEN_SCORE } else { ranks.at_least(score) - ranks.unseen() }
}

/// The rank of a new score. Past the highest held-out score it goes on falling, as the probability
/// of a step with such a weight does.
fn new_rank(ranks: &Ranks, score: f64) -> f64 {
    match held_out_rank(ranks, score) {
        tied if score >= UNSEEN_SCORE => tied * JUST_AFTER * JUST_AFTER,
        0.0 => libm::pow(ranks.highest_under(UNSEEN_SCORE) / score, 1.0 / POWER)
            .clamp(2.0 / UNSEEN_SCORE, JUST_BEFORE),
        above => (above + 1.0) * JUST_BEFORE,
    }
}
