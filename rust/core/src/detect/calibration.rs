//! From scores to p-values.
//!
//! Scores of different kinds meet on the scale of their ranks among the held-out traces: a trace is
//! as odd as its best rank. That is a symmetric function of the held-out traces and the new one
//! together, so its own rank is a valid p-value, and no rate is lost where two scores agree.

use serde::{Deserialize, Serialize};

use super::ranks::{BandRate, Banded, Floor, MAX_BANDS, NEW, Ranks};
use super::score::Scores;
use super::steps::POWER;
use super::version1;
use crate::util::error::ensure;
use crate::{Result, Sample};

/// This share of the false alarms goes to the peak before the breadth gets any, and then they take
/// turns. So the peak has four fifths.
const HEAD_START: f64 = 0.6;
/// A new trace comes just before the held-out one whose rank it takes.
const JUST_BEFORE: f64 = 1.0 - 1e-8;
/// A running rank comes just after the same rank of a peak, so that the two never tie.
const JUST_AFTER: f64 = 1.0 + 1e-7;
/// The floors within a band of lengths. A running trace has many checks, so its floor falls slowly.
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
        complete: Banded,
        /// The highest score that each had while it was running.
        running: Ranks,
        joint: Joint,
    },
    Version1(version1::Calibration),
}

/// What lets the checks of one trace share the false-alarm rate.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Joint {
    peak: Ranks,
    breadth: Ranks,
    /// What is added to a rank by breadth.
    handicap: f64,
    /// One over the rank while running.
    running: Banded,
    /// One over the best rank of all.
    life: Banded,
    /// For each band, and each later one: one over the ranks that the later one's traces had had.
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
        let handicap = (HEAD_START * rate * (held_out.total() + 1) as f64).floor() + 0.5;
        let at_end = |(scores, _): &Row| {
            own_rank(&peak, scores.peak).min(breadth.at_least(scores.breadth) + handicap)
        };
        let before = |row: &Row| own_rank(&running, row.1[MAX_BANDS - 1]) * JUST_AFTER;
        let banded = |rank: &dyn Fn(&Row) -> f64| {
            Banded::fit(starts, held_out, scores.iter().map(|row| 1.0 / rank(row)))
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
    pub fn parts(&self) -> (&Banded, &Ranks, Option<&Joint>) {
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
                    && [running, life].iter().all(|own| own.shortest().eq(complete.shortest())),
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
    /// The trace may yet come to any later band, and so is held to the floor of each, among the
    /// scores that its traces had had by the end of this one.
    pub fn running(&self, score: f64, length: usize, checks: Checks) -> f64 {
        let (running, joint) = match self {
            Self::Joint { running, joint, .. } => (running, joint),
            Self::Version1(old) => return old.running(score, checks),
        };
        let bands = if checks == Checks::Life { &joint.life } else { &joint.running };
        let score = 1.0 / (new_rank(running, score) * JUST_AFTER);
        let own = bands.pvalue(score, length, WHILE_RUNNING);
        let longer = joint.longer[bands.band(length)].iter();
        longer.fold(own, |pvalue, peers| Floor::Ahead.raise(pvalue, score, peers, 0.0))
    }

    /// The least p-value that a running trace of `length` symbols has had. `starts` are the stages.
    pub fn so_far(&self, scores: &Stages, starts: &[usize], length: usize) -> f64 {
        let reached =
            starts.iter().zip(scores).filter(|&(&start, &score)| start <= length && score > 0.0);
        reached.map(|(&start, &score)| self.running(score, start, Checks::One)).fold(1.0, f64::min)
    }
}

/// The rank of a held-out score, from 1. Those with something unseen tie, ahead of all ranks.
fn own_rank(ranks: &Ranks, score: f64) -> f64 {
    if score >= NEW { 0.5 / NEW } else { ranks.at_least(score) - ranks.unseen() }
}

/// The rank of a new score. Past the highest held-out score it goes on falling, as the probability
/// of a step with such a weight does.
fn new_rank(ranks: &Ranks, score: f64) -> f64 {
    match own_rank(ranks, score) {
        tied if score >= NEW => tied * JUST_AFTER * JUST_AFTER,
        0.0 => {
            libm::pow(ranks.highest_under(NEW) / score, 1.0 / POWER).clamp(2.0 / NEW, JUST_BEFORE)
        }
        above => (above + 1.0) * JUST_BEFORE,
    }
}
