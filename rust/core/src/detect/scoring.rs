//! Scores the rows of a sample.

use rustc_hash::FxHashMap;

use super::calibration::Stages;
use super::rules::SymbolCounts;
use super::score::{CountScores, Scorer, Scores, Sums};
use crate::model::Walk;
use crate::util::random;
use crate::{Result, Sample, StateId};

/// The scores of each set of symbol counts that a task has met, by its hash. Logs have few distinct ones.
pub type CountScoreCache = FxHashMap<u64, CountScores>;

/// A sample that is ready to be scored.
pub struct Scoring<'a> {
    scorer: &'a Scorer,
    pub walk: Walk<'a>,
    /// For each symbol of the sample: its slot in the symbol counts, and that slot's random number. The sum of
    /// those numbers over a trace is the hash of its counts.
    slots: Vec<u8>,
    keys: Vec<u64>,
}

impl<'a> Scoring<'a> {
    /// `sample` in the model's terms. Marks that the model has no laws for are left aside.
    ///
    /// Every row has an end step in the walk, so that an open one can be scored either way.
    pub fn new(scorer: &'a Scorer, sample: &Sample) -> Result<Self> {
        let mut sample = sample.without_endings();
        if scorer.constants.ignores_first_mark {
            sample = sample.without_first_marks();
        }
        let symbols = sample.alphabet().translate(scorer.model.pdfa().alphabet());
        let slots = scorer.rules.slots(&symbols);
        let keys = slots.iter().map(|&slot| random::derive(0, slot.into())).collect();
        Ok(Self { scorer, walk: scorer.model.walk(&sample)?, slots, keys })
    }

    #[inline]
    pub fn sample(&self) -> &Sample {
        self.walk.sample()
    }

    pub fn tally(&self, row: usize) -> SymbolCounts {
        SymbolCounts::new(self.sample().word(row), &self.slots)
    }

    /// The sums of a row, with its end if it is `complete`. `visit` sees them after each step.
    #[inline(always)]
    pub fn sums(&self, row: usize, complete: bool, mut visit: impl FnMut(&Sums)) -> Sums {
        let (steps, mut sums) = (&self.scorer.steps, Sums::default());
        let mut marks = self.sample().word_marks(row).iter();
        let nb_steps = self.sample().word(row).len() + usize::from(complete);
        steps.walk(
            StateId::INITIAL,
            self.walk.columns(row).take(nb_steps),
            // Unless it is inlined, the sums leave the registers.
            #[inline(always)]
            |_, step| {
                let mark = marks.next().map_or(0.0, |&mark| steps.mark_weight(step, mark));
                self.scorer.add(&mut sums, step, mark);
                visit(&sums);
            },
        );
        sums
    }

    #[inline]
    pub fn complete(&self, row: usize, tallies: &mut CountScoreCache) -> Scores {
        let word = self.sample().word(row);
        let key = word.iter().map(|symbol| self.keys[symbol.index()]).fold(0, u64::wrapping_add);
        let counted = *tallies.entry(key).or_insert_with(|| self.scorer.counted(&self.tally(row)));
        Scores::new(self.sums(row, true, |_| ()), counted, word.len())
    }

    /// A running trace scores as its worst prefix does, so an alarm is never withdrawn. `starts`
    /// has the least length of each stage.
    #[inline]
    pub fn running(&self, row: usize, starts: &[usize]) -> Stages {
        let (mut length, mut excess_weight, mut worst) = (0, 0.0, Stages::default());
        self.sums(row, false, |sums| {
            length += 1;
            // Only an unusual step can raise the score.
            if sums.excess_weight > std::mem::replace(&mut excess_weight, sums.excess_weight) {
                let score = excess_weight / self.scorer.span(length);
                let stage = starts.partition_point(|&start| start <= length) - 1;
                worst[stage..].iter_mut().for_each(|worst| *worst = score.max(*worst));
            }
        });
        worst
    }
}
