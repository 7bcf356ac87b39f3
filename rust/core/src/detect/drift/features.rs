//! The yes-or-no questions about a case whose answers are watched for drift.
//!
//! The training traces fix them, so the held-out traces answer them as new ones do.

use std::cmp::{Ordering, Reverse};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::detect::length_quantiles;
use crate::detect::rules::SymbolCounts;
use crate::detect::score::{Scorer, Sums};
use crate::detect::scoring::Scoring;
use crate::detect::steps::{StepWeight, weight_of};
use crate::numeric::quantile::{Tie, quantile};
use crate::util::error::ensure;
use crate::{Job, Result, Sample, StateId, Symbol};

/// This many pairs of successive steps have a feature of their own. The others share one.
const PAIRS: usize = 127;
/// The marks of this many symbols have features.
const MARKED: usize = 16;
/// No feature asks for more of one symbol than this, which a monitor can always count past.
const MAX_USUAL_COUNT: usize = 30;
/// A case may be longer than each of these shares of the training traces.
const LENGTHS: [f64; 7] = [0.03, 0.15, 0.3, 0.5, 0.7, 0.85, 0.97];
/// A step, or a mark's tail, with less than this probability is rare.
const RARE: f64 = 0.01;

/// How many families of features there are.
pub const FAMILIES: usize = 3;
/// The family of the features of marks.
pub const OF_MARKS: usize = 2;

/// A yes-or-no property of a case.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Feature {
    /// The second right after the first. [`Symbol::END`] stands for the start too.
    Pair(Symbol, Symbol),
    /// A pair that has no feature of its own.
    OtherPair,
    /// The symbol more than so many times.
    Count(Symbol, usize),
    /// More than so many symbols.
    Length(usize),
    /// A step of probability under 1%.
    RareStep,
    /// Steps whose mean probability is under this.
    Unlikely(f64),
    /// A mark as odd as 1% of its distribution, or odder.
    RareMark,
    /// Marks above their medians, or else below them: the first of this symbol, or most of all.
    /// A category counts as above unless it is the likeliest.
    Marks(Option<Symbol>, bool),
}

impl Feature {
    /// Features of one family tend to share a cause of dependence: load moves every duration, or
    /// the order of all concurrent steps. This is below `FAMILIES`.
    pub fn family(self) -> usize {
        match self {
            Self::Count(..) | Self::Length(_) => 0,
            Self::Pair(..) | Self::OtherPair | Self::RareStep | Self::Unlikely(_) => 1,
            Self::RareMark | Self::Marks(..) => OF_MARKS,
        }
    }

    /// Marks may be missing, which must not look like a change. So only a rise counts for them.
    pub fn may_fall(self) -> bool {
        !matches!(self, Self::RareMark | Self::Marks(..))
    }
}

/// The pairs and thresholds that define the features. They come from the training traces.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FeatureThresholds {
    /// The commonest pairs of columns. That of the end stands for the start too.
    pairs: Vec<(u32, u32)>,
    /// For each rule, the median count of its symbol among the traces that have it.
    counts: Vec<usize>,
    /// Some quantiles of the traces' lengths.
    lengths: Vec<usize>,
    /// The median of the traces' mean probability of another step.
    miss: f64,
}

impl FeatureThresholds {
    pub fn fit(scorer: &Scorer, training: &Sample, job: &Job) -> Result<Self> {
        let scoring = Scoring::new(scorer, training)?;
        // For each pair, its traces and the last row that had it.
        let mut supports = FxHashMap::<(u32, u32), (u64, usize)>::default();
        let mut counts = vec![vec![]; scorer.rules.supports().len()];
        let mut misses = vec![];
        for row in 0..training.len() {
            job.check()?;
            let (copies, mut previous) = (training.count(row), scorer.steps.end());
            for column in scoring.walk.columns(row) {
                let pair = (std::mem::replace(&mut previous, column) as u32, column as u32);
                let (support, last) = supports.entry(pair).or_insert((0, usize::MAX));
                *support += if std::mem::replace(last, row) == row { 0 } else { copies };
            }
            for (rule, count) in scoring.tally(row).counted() {
                counts[rule].push((count as f64, copies));
            }
            let steps = (training.word(row).len() + 1) as f64;
            misses.push((scoring.sums(row, true, |_| ()).miss / steps, copies));
        }
        let mut pairs: Vec<_> = supports.keys().copied().collect();
        pairs.sort_unstable_by_key(|pair| (Reverse(supports[pair].0), *pair));
        pairs.truncate(PAIRS);
        let usual_count = |counts| (median(counts) as usize).clamp(1, MAX_USUAL_COUNT);
        let mut lengths = length_quantiles(training, LENGTHS).to_vec();
        lengths.dedup();
        Ok(Self {
            pairs,
            counts: counts.into_iter().map(usual_count).collect(),
            lengths,
            miss: median(misses),
        })
    }
}

/// Of values with their counts; 0 if there are none.
fn median(counted: Vec<(f64, u64)>) -> f64 {
    let mut weighted: Vec<_> =
        counted.iter().map(|&(value, count)| (value, count as f64)).collect();
    quantile(&mut weighted, 0.5, Tie::Lower).unwrap_or(0.0)
}

/// What a case must remember of its steps, besides its sums and counts.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SeenFeatures {
    /// A bit for each pair.
    pairs: [u64; 2],
    /// For each of the first rules, a bit for a high mark and one for a low mark.
    marks: u32,
    /// The high marks less the low ones.
    balance: i16,
    rare_step: bool,
    rare_mark: bool,
}

/// The features of one detector.
#[derive(Debug)]
pub struct Features {
    pub thresholds: FeatureThresholds,
    pub list: Vec<Feature>,
    bits: FxHashMap<(u32, u32), u8>,
    /// The rules whose marks have features.
    marked: usize,
    rare: (f64, f64),
}

impl Features {
    pub fn new(thresholds: FeatureThresholds, scorer: &Scorer) -> Result<Self> {
        let (steps, symbols) = (&scorer.steps, || scorer.rules.supports().map(|rule| rule.0));
        ensure!(thresholds.pairs.len() <= PAIRS, "more than {PAIRS} pairs are watched for drift");
        ensure!(
            thresholds.counts.len() == symbols().len(),
            "there must be a usual count for each of the {} rules",
            symbols().len()
        );
        let mut list = vec![];
        for &(first, second) in &thresholds.pairs {
            let pair = steps.symbol(first as usize).zip(steps.symbol(second as usize));
            ensure!(pair.is_some(), "the pair ({first}, {second}) is outside the alphabet");
            list.extend(pair.map(|(first, second)| Feature::Pair(first, second)));
        }
        for (symbol, &count) in symbols().zip(&thresholds.counts) {
            list.extend([Feature::Count(symbol, 0), Feature::Count(symbol, count)]);
        }
        list.extend(thresholds.lengths.iter().copied().map(Feature::Length));
        list.extend([
            Feature::OtherPair,
            Feature::RareStep,
            Feature::Unlikely(1.0 - thresholds.miss),
        ]);
        let marked = if scorer.model.laws().is_some() { symbols().len().min(MARKED) } else { 0 };
        if marked > 0 {
            list.push(Feature::RareMark);
            for symbol in [None].into_iter().chain(symbols().take(marked).map(Some)) {
                list.extend([true, false].map(|high| Feature::Marks(symbol, high)));
            }
        }
        let bits = thresholds.pairs.iter().copied().zip(0..).collect();
        let rare = (weight_of(RARE), scorer.excess(weight_of(RARE)));
        Ok(Self { thresholds, list, bits, marked, rare })
    }

    /// Notes a step, whose column is the second of `pair`, and tells whether that is another pair.
    #[inline(always)]
    pub fn add_step(&self, seen: &mut SeenFeatures, pair: (u32, u32), step: StepWeight) -> bool {
        let bit = self.bits.get(&pair).map_or(PAIRS, |&bit| bit.into());
        seen.pairs[bit / 64] |= 1 << (bit % 64);
        seen.rare_step |= step.weight > self.rare.0;
        bit == PAIRS
    }

    /// Notes a mark of this weight, on this side of its median, of the symbol of this rule.
    #[inline(always)]
    pub fn add_mark(&self, seen: &mut SeenFeatures, rule: usize, side: Ordering, weight: f64) {
        seen.rare_mark |= weight > self.rare.1;
        seen.balance = seen.balance.saturating_add(side as i16);
        if side.is_ne() && rule < MARKED && seen.marks >> (2 * rule) & 3 == 0 {
            seen.marks |= 1 << (2 * rule + usize::from(side.is_lt()));
        }
    }

    /// Adds `copies` to the count of each feature of a complete case.
    pub fn count(&self, case: &EndedCase<'_>, copies: u64, counts: &mut [u64]) {
        let EndedCase { seen, tally, sums, length } = *case;
        let has_pair = |bit: usize| seen.pairs[bit / 64] >> (bit % 64) & 1 == 1;
        let (pairs, rest) = counts.split_at_mut(self.thresholds.pairs.len());
        for (bit, count) in pairs.iter_mut().enumerate() {
            *count += copies * u64::from(has_pair(bit));
        }
        let (symbols, rest) = rest.split_at_mut(2 * self.thresholds.counts.len());
        for (rule, count) in tally.counted() {
            symbols[2 * rule] += copies;
            symbols[2 * rule + 1] += copies * u64::from(count > self.thresholds.counts[rule]);
        }
        let others = [
            has_pair(PAIRS),
            seen.rare_step,
            sums.miss / (length + 1) as f64 > self.thresholds.miss * (1.0 + 1e-9),
            seen.rare_mark,
            seen.balance > 0,
            seen.balance < 0,
        ];
        let marks = (0..2 * self.marked).map(|bit| seen.marks >> bit & 1 == 1);
        let longer = self.thresholds.lengths.iter().map(|&usual| length > usual);
        for (count, has) in rest.iter_mut().zip(longer.chain(others).chain(marks)) {
            *count += copies * u64::from(has);
        }
    }

    /// How many traces of `sample` have each feature.
    pub fn count_in(&self, scorer: &Scorer, sample: &Sample, job: &Job) -> Result<Vec<u64>> {
        let (scoring, steps) = (Scoring::new(scorer, sample)?, &scorer.steps);
        let (mut counts, rules) = (vec![0; self.list.len()], scorer.rules_by_column());
        for row in 0..sample.len() {
            job.check()?;
            let (mut seen, mut sums) = (SeenFeatures::default(), Sums::default());
            let (mut state, mut previous) = (StateId::INITIAL, steps.end());
            let mut marks = scoring.sample().word_marks(row).iter();
            for column in scoring.walk.columns(row) {
                let (step, next) = steps.take(state, column);
                let mark = marks.next().copied().unwrap_or(f64::NAN);
                let (weight, side) = steps.judge_mark(step, mark);
                scorer.add(&mut sums, step, weight);
                self.add_step(&mut seen, (previous as u32, column as u32), step);
                self.add_mark(&mut seen, rules[column].into(), side, weight);
                (state, previous) = (next, column);
            }
            let (tally, length) = (&scoring.tally(row), sample.word(row).len());
            self.count(&EndedCase { seen, tally, sums, length }, sample.count(row), &mut counts);
        }
        Ok(counts)
    }
}

/// All that decides the features of a complete case.
pub struct EndedCase<'a> {
    pub seen: SeenFeatures,
    pub tally: &'a SymbolCounts,
    pub sums: Sums,
    pub length: usize,
}
