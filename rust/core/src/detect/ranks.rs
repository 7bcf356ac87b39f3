//! The rank of one score among those of held-out traces: of all, and of those of like length.

use serde::{Deserialize, Serialize};

use super::length_quantiles;
use crate::data::sample::MAX_TOTAL;
use crate::util::error::ensure;
use crate::{Error, Result, Sample};

/// Scores within this share of each other are tied, as rounding differs between machines.
const TIE: f64 = 1e-9;
/// The shares of the training traces at which one band of lengths ends and the next begins.
const CUTS: [f64; 5] = [0.5, 0.75, 0.9, 0.97, 0.98];
/// The most bands that there can be.
pub const MAX_BANDS: usize = CUTS.len() + 1;
/// Only a trace with an unseen symbol or category scores this high.
pub const UNSEEN_SCORE: f64 = 1e80;
/// The fewest training traces that a cut may leave above it.
const SMALLEST_BAND: u64 = 30;
/// How many times the false-alarm rate the traces of one band may have.
const BAND_ALLOWANCE: f64 = 2.0;

/// Held-out scores. They are saved as pairs of a score and its number of traces.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Vec<(f64, u64)>", into = "Vec<(f64, u64)>")]
pub struct Ranks {
    /// Distinct, and falling.
    scores: Vec<f64>,
    /// `above[i]` traces have one of `scores[..i]`.
    above: Vec<u64>,
    unseen: f64,
}

impl Ranks {
    pub fn new(mut counted: Vec<(f64, u64)>) -> Self {
        counted.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let mut ranks = Self { scores: vec![], above: vec![0], unseen: 0.0 };
        for tied in counted.chunk_by(|a, b| a.0 == b.0) {
            ranks.above.push(ranks.total() + tied.iter().map(|entry| entry.1).sum::<u64>());
            ranks.scores.push(tied[0].0);
        }
        ranks.unseen = ranks.at_least(UNSEEN_SCORE);
        ranks
    }

    /// How many held-out traces had something unseen.
    pub fn unseen(&self) -> f64 {
        self.unseen
    }

    pub fn total(&self) -> u64 {
        self.above[self.scores.len()]
    }

    fn counted(&self) -> impl Iterator<Item = (f64, u64)> {
        self.scores.iter().copied().zip(self.above.windows(2).map(|pair| pair[1] - pair[0]))
    }

    /// How many held-out traces score at least as high. So a tie counts against alarming.
    pub fn at_least(&self, score: f64) -> f64 {
        let floor = score * (1.0 - TIE);
        self.above[self.scores.partition_point(|&held_out| held_out >= floor)] as f64
    }

    /// The highest score under `bound`, or 0 if there is none.
    pub fn highest_under(&self, bound: f64) -> f64 {
        self.scores.get(self.scores.partition_point(|&score| score >= bound)).map_or(0.0, |&s| s)
    }

    pub fn pvalue(&self, score: f64) -> f64 {
        (self.at_least(score) + 1.0) / (self.total() as f64 + 1.0)
    }
}

impl From<Ranks> for Vec<(f64, u64)> {
    fn from(ranks: Ranks) -> Self {
        ranks.counted().collect()
    }
}

impl TryFrom<Vec<(f64, u64)>> for Ranks {
    type Error = Error;

    fn try_from(counted: Vec<(f64, u64)>) -> Result<Self> {
        for &(score, count) in &counted {
            ensure!(score >= 0.0, "a held-out score must be at least 0, not {score}");
            ensure!(count > 0, "the held-out score {score} has a count of 0");
        }
        ensure_countable(counted.iter().map(|entry| entry.1))?;
        Ok(Self::new(counted))
    }
}

fn ensure_countable(counts: impl Iterator<Item = u64>) -> Result<()> {
    let total: u128 = counts.map(u128::from).sum();
    ensure!(total <= MAX_TOTAL.into(), "{total} held-out traces are more than a sample can have");
    Ok(())
}

/// The held-out traces with at least `shortest` symbols, but too few for the next band.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Band {
    shortest: usize,
    scores: Ranks,
}

/// How the held-out traces of one band of lengths fare.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BandRate {
    /// The least length in the band. It reaches up to the next band.
    pub shortest: usize,
    /// The held-out traces in it.
    pub traces: u64,
    /// Those that alarm.
    pub alarms: u64,
}

/// A lower bound on a score's p-value, from the held-out scores of one band of lengths. It keeps the
/// traces of one band, such as the longest, from taking most of the false alarms.
#[derive(Clone, Copy, Debug)]
pub enum Floor {
    /// With `k` of the band's `n` scores as high, `(k + 1) / (n + 1)` over [`BAND_ALLOWANCE`], so
    /// the band's rate is within the allowance. A small band would then never alarm. So past its
    /// highest score the floor falls as the score to minus this power.
    Counting { power: f64 },
    /// The same for a band that a running trace may yet reach, but without the traces that had
    /// something unseen. One of those in a small band would keep every shorter trace from alarming.
    Ahead,
    /// A rank that the caller computes from the number of scores that are as high.
    Ranked(fn(f64) -> f64),
}

impl Floor {
    /// `pvalue`, or the floor if that is higher. `self_count` is 1 for a trace that is among the `peers`.
    pub fn raise(self, pvalue: f64, score: f64, peers: &Ranks, self_count: f64) -> f64 {
        let size = (peers.total() as f64 + 1.0 - self_count) * BAND_ALLOWANCE;
        // No floor is this high, so most traces need no search.
        if pvalue >= 1.0 / BAND_ALLOWANCE {
            return pvalue;
        }
        let (above, unseen) = (peers.at_least(score), peers.unseen);
        let past = |highest: f64, power: f64| libm::pow(highest / score, power).min(1.0);
        let rank = match self {
            Self::Ranked(rank) => rank(above - self_count),
            Self::Counting { .. } if above > self_count => above + 1.0 - self_count,
            Self::Counting { power } => past(
                peers.highest_under(if self_count > 0.0 { score } else { f64::INFINITY }),
                power,
            ),
            Self::Ahead if score >= UNSEEN_SCORE => 0.0,
            Self::Ahead if above > unseen => above - unseen + 1.0,
            Self::Ahead => past(peers.highest_under(UNSEEN_SCORE), 1.0),
        };
        pvalue.max(rank / size)
    }
}

/// Held-out scores, of all traces together and by length.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Vec<Band>", into = "Vec<Band>")]
pub struct BandedRanks {
    all: Ranks,
    /// By rising length, from 0.
    bands: Vec<Band>,
}

impl BandedRanks {
    /// The least length of each band. The training traces fix them, so that the held-out ones stay
    /// like new traces.
    pub fn starts(training: &Sample) -> Vec<usize> {
        let traces_from = |length| {
            let rows = (0..training.len()).filter(|&row| training.word(row).len() >= length);
            rows.map(|row| training.count(row)).sum::<u64>()
        };
        let cuts = length_quantiles(training, CUTS).map(|length| length + 1);
        let mut starts = vec![0];
        starts.extend(cuts.into_iter().filter(|&cut| traces_from(cut) >= SMALLEST_BAND));
        starts.dedup();
        starts
    }

    pub fn fit(starts: &[usize], held_out: &Sample, scores: impl Iterator<Item = f64>) -> Self {
        let mut members = vec![vec![]; starts.len()];
        for (row, (word, score)) in held_out.words().zip(scores).enumerate() {
            let band = starts.partition_point(|&start| start <= word.len()) - 1;
            members[band].push((score, held_out.count(row)));
        }
        let band = |(shortest, counted)| Band { shortest, scores: Ranks::new(counted) };
        Self::new(starts.iter().copied().zip(members).map(band).collect())
    }

    fn new(bands: Vec<Band>) -> Self {
        let all = Ranks::new(bands.iter().flat_map(|band| band.scores.counted()).collect());
        Self { all, bands }
    }

    pub fn total(&self) -> u64 {
        self.all.total()
    }

    /// The least length of each band.
    pub fn shortest(&self) -> impl Iterator<Item = usize> {
        self.bands.iter().map(|band| band.shortest)
    }

    /// The index of the band that has this length.
    pub fn band(&self, length: usize) -> usize {
        self.bands.partition_point(|band| band.shortest <= length) - 1
    }

    /// The held-out scores of the bands from this one on.
    pub fn scores_from(self, band: usize) -> Vec<Ranks> {
        self.bands.into_iter().skip(band).map(|band| band.scores).collect()
    }

    /// The p-value among all traces, raised where the score is common for traces of this length.
    /// Raising keeps it valid.
    pub fn pvalue(&self, score: f64, length: usize, floor: Floor) -> f64 {
        floor.raise(self.all.pvalue(score), score, &self.bands[self.band(length)].scores, 0.0)
    }

    /// How the held-out traces fare when each is ranked among the others.
    pub fn rates(&self, false_alarm_rate: f64, floor: Floor) -> Vec<BandRate> {
        let rate = |Band { shortest, scores }: &Band| {
            let alarming = |&(score, _): &_| {
                let overall = self.all.at_least(score) / self.all.total() as f64;
                floor.raise(overall, score, scores, 1.0) <= false_alarm_rate
            };
            let alarms = scores.counted().filter(alarming).map(|(_, count)| count).sum();
            BandRate { shortest: *shortest, traces: scores.total(), alarms }
        };
        self.bands.iter().map(rate).collect()
    }
}

impl From<BandedRanks> for Vec<Band> {
    fn from(banded: BandedRanks) -> Self {
        banded.bands
    }
}

impl TryFrom<Vec<Band>> for BandedRanks {
    type Error = Error;

    fn try_from(bands: Vec<Band>) -> Result<Self> {
        ensure!(
            bands.first().is_some_and(|first| first.shortest == 0)
                && bands.is_sorted_by(|a, b| a.shortest < b.shortest),
            "the bands of lengths must rise from 0"
        );
        ensure_countable(bands.iter().map(|band| band.scores.total()))?;
        Ok(Self::new(bands))
    }
}
