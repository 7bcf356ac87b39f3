//! How odd a trace is, by scores that need only a few sums over its steps.
//!
//! - The *peak* is the mean weight of its steps and marks, or that of a rule that it breaks. A mean
//!   does not grow with the length, and the weights vary so much that one wrong step dominates it.
//! - The *breadth* is for a trace that is a little odd throughout: the mean probability that the
//!   model gave to other steps, raised by the surprisal of the symbols that never came.
//! - A trace that is still *running* scores as the peak, but for usual steps, the end and the rules.

use serde::{Deserialize, Serialize};

use super::marks::MarkWeights;
use super::rules::{Rules, SymbolCounts};
use super::steps::{StepWeight, StepWeights, USUAL, weight_of};
use super::tails::{BY_DENSITY, Tail};
use super::{Model, length_quantiles};
use crate::util::error::ensure;
use crate::{Job, Result, Sample};

/// The weight of an unseen symbol or category, unless normal traces often bring one. It exceeds any
/// sum of other weights.
const UNSEEN: f64 = 1e100;
/// Unseen symbols count as routine only if more training traces than this have a symbol of their own.
const ROUTINE: u64 = 5;
/// The breadth doubles when the surprisals of the absent symbols add up to this.
const ABSENCE: f64 = 5.0;

/// What the training traces fix besides the model and the rules.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Constants {
    /// The weight of a symbol that the model lacks.
    unseen_symbol: f64,
    /// The weight of a category that the model lacks.
    unseen_category: f64,
    /// Beyond this surprisal, there were too few training marks to check a distribution's tail.
    horizon: f64,
    /// A running trace's mean is over at least this many steps, or its first step would count most.
    typical_length: usize,
    /// The number of training traces. Without it, no absent symbol adds to the breadth.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub traces: Option<u64>,
    /// Whether a mark on a trace's first step is left aside, as the model leaves it. Detectors that
    /// were saved before version 3 judge it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ignores_first_mark: bool,
}

/// What a trace's steps have added up to.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sums {
    /// The weights of the steps and their marks.
    pub weight: f64,
    /// The same, less the weight of a usual step for each step, so that turns of a usual loop add nothing.
    #[serde(rename = "burden")]
    pub excess_weight: f64,
    /// The probabilities of the steps that were not taken.
    pub miss: f64,
}

/// What a complete trace's counts of symbols add to its scores.
#[derive(Clone, Copy, Debug, Default)]
pub struct CountScores {
    /// The weight of the heaviest rule that it breaks.
    pub breach: f64,
    /// The surprisal of the symbols that it lacks, if each came or not on its own.
    pub absence: f64,
}

/// The scores of a complete trace.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scores {
    pub peak: f64,
    pub breadth: f64,
}

impl Scores {
    /// Of a trace of `length` symbols, whose `sums` include its end.
    #[inline]
    pub fn new(sums: Sums, counted: CountScores, length: usize) -> Self {
        let steps = (length + 1) as f64;
        Self {
            peak: sums.weight.max(counted.breach) / steps,
            breadth: sums.miss / steps * (1.0 + counted.absence / ABSENCE),
        }
    }
}

#[derive(Debug)]
pub struct Scorer {
    pub model: Model,
    pub rules: Rules,
    pub constants: Constants,
    pub steps: StepWeights,
    /// For each rule, the surprisal of a trace's lacking its symbol.
    absences: Vec<f64>,
    /// The greatest weight of a usual step.
    usual: f64,
}

impl Scorer {
    /// `training` is what the model was learned from, over the same alphabets.
    pub fn fit(model: Model, training: &Sample, rate: f64, job: &Job) -> Result<Self> {
        let rows = || 0..training.len();
        let nb_steps: f64 = rows()
            .map(|row| (training.word(row).len() + 1) as f64 * training.count(row) as f64)
            .sum();
        let symbols = Supports::new(training, training.alphabet().len(), |row| {
            training.word(row).iter().map(|symbol| symbol.index())
        });
        let categories = training.categories().map(|names| {
            Supports::new(training, names.len(), |row| {
                let marks = training.word_marks(row).iter();
                marks.filter(|mark| !mark.is_nan()).map(|&mark| mark as usize)
            })
        });
        // If more normal traces have an unseen symbol than may alarm, they would use up every alarm.
        // An unseen symbol then weighs as much as a step that is equally rare.
        let unseen = |spread: &Supports| {
            let routine = (rate * training.total() as f64).max(ROUTINE as f64);
            let novel = spread.novel_traces as f64;
            if novel > routine { weight_of(novel / nb_steps) } else { UNSEEN }
        };
        let constants = Constants {
            unseen_symbol: unseen(&symbols),
            unseen_category: categories.as_ref().map_or(UNSEEN, unseen),
            horizon: libm::log(nb_steps),
            typical_length: length_quantiles(training, [0.5])[0].max(1),
            traces: Some(training.total()),
            ignores_first_mark: model.first_unmarked(),
        };
        Self::new(model, Rules::fit(training, &symbols.supports, job)?, constants, BY_DENSITY)
    }

    pub fn new(model: Model, rules: Rules, constants: Constants, tail: Tail) -> Result<Self> {
        rules.validate(model.pdfa().alphabet())?;
        let Constants { unseen_symbol, unseen_category, horizon, typical_length, traces, .. } =
            constants;
        for weight in [unseen_symbol, unseen_category] {
            ensure!(
                (1.0..=UNSEEN).contains(&weight),
                "the weight of the unseen must be from 1 to {UNSEEN:e}, not {weight:?}"
            );
        }
        ensure!(horizon >= 0.0, "the horizon must be at least 0, not {horizon}");
        ensure!(typical_length > 0, "the typical length must be at least 1");
        ensure!(
            traces.is_none_or(|traces| rules.supports().all(|(_, support)| support <= traces)),
            "a rule was kept by more traces than were trained on"
        );
        let absence = |(_, support): (_, u64)| {
            traces.map_or(0.0, |n| libm::log((n as f64 + 1.0) / ((n - support) as f64 + 0.5)))
        };
        let absences = rules.supports().map(absence).collect();
        let scale = |law: &_| MarkWeights::new(law, tail, horizon, unseen_category);
        let steps = StepWeights::new(&model, unseen_symbol, scale);
        Ok(Self { model, rules, constants, steps, absences, usual: weight_of(USUAL) })
    }

    /// Adds a step, whose mark has the weight `mark`.
    #[inline(always)]
    pub fn add(&self, sums: &mut Sums, step: StepWeight, mark: f64) {
        sums.weight += mark + step.weight;
        sums.excess_weight += mark + self.excess(step.weight);
        sums.miss += f64::from(step.miss);
    }

    /// What a step of this weight adds to the excess weight.
    #[inline(always)]
    pub fn excess(&self, weight: f64) -> f64 {
        (weight - self.usual).max(0.0)
    }

    /// Where the symbol counts hold each column of the steps.
    pub fn rules_by_column(&self) -> Vec<u8> {
        let symbols = (0..=self.steps.end() + 1).map(|column| self.steps.symbol(column));
        self.rules.slots(&symbols.collect::<Vec<_>>())
    }

    pub fn counted(&self, tally: &SymbolCounts) -> CountScores {
        let absence = self.rules.absent(tally).map(|rule| self.absences[rule]).sum();
        CountScores { breach: self.rules.weight(tally), absence }
    }

    /// What the excess weight of a running trace of `length` symbols is divided by to give its score.
    #[inline]
    pub fn span(&self, length: usize) -> f64 {
        length.max(self.constants.typical_length) as f64
    }
}

/// How widespread the symbols, or the categories, of a sample are.
struct Supports {
    /// How many traces have each.
    supports: Vec<u64>,
    /// How many traces have one that no other trace has.
    novel_traces: usize,
}

impl Supports {
    fn new<I: Iterator<Item = usize>>(
        sample: &Sample,
        size: usize,
        of: impl Fn(usize) -> I,
    ) -> Self {
        let supports = sample.traces_with(size, &of);
        let novel = (0..sample.len()).filter(|&row| of(row).any(|index| supports[index] == 1));
        Self { novel_traces: novel.count(), supports }
    }
}
