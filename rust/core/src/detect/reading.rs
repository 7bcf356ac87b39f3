//! Scores the rows of a sample.

use rustc_hash::FxHashMap;

use super::calibration::Stages;
use super::rules::Tally;
use super::score::{Counted, Scorer, Scores, Sums};
use crate::model::Walk;
use crate::util::random;
use crate::{Result, Sample, StateId};

/// What each tally that a task has met adds. Logs have few distinct ones.
pub type Tallies = FxHashMap<u64, Counted>;

/// A sample that is ready to be scored.
pub struct Reading<'a> {
    scorer: &'a Scorer,
    pub walk: Walk<'a>,
    /// For each symbol of the sample: its slot in a tally, and that slot's random number. The sum of
    /// those numbers over a trace stands for its tally.
    slots: Vec<u8>,
    keys: Vec<u64>,
}

impl<'a> Reading<'a> {
    /// `sample` in the model's terms. Marks that the model has no laws for are left aside.
    pub fn new(scorer: &'a Scorer, sample: &Sample, complete: bool) -> Result<Self> {
        let symbols = sample.alphabet().translate(scorer.model.pdfa().alphabet());
        let slots = scorer.rules.slots(&symbols);
        let keys = slots.iter().map(|&slot| random::derive(0, slot.into())).collect();
        Ok(Self { scorer, walk: scorer.model.walk(sample)?.complete(complete), slots, keys })
    }

    #[inline]
    pub fn sample(&self) -> &Sample {
        self.walk.sample()
    }

    pub fn tally(&self, row: usize) -> Tally {
        Tally::new(self.sample().word(row), &self.slots)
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
    pub fn complete(&self, row: usize, tallies: &mut Tallies) -> Scores {
        let word = self.sample().word(row);
        let key = word.iter().map(|symbol| self.keys[symbol.index()]).fold(0, u64::wrapping_add);
        let counted = *tallies.entry(key).or_insert_with(|| self.scorer.counted(&self.tally(row)));
        Scores::new(self.sums(row, true, |_| ()), counted, word.len())
    }

    /// A running trace scores as its worst prefix does, so an alarm is never taken back. `starts`
    /// has the least length of each stage.
    #[inline]
    pub fn running(&self, row: usize, starts: &[usize]) -> Stages {
        let (mut length, mut burden, mut worst) = (0, 0.0, Stages::default());
        self.sums(row, false, |sums| {
            length += 1;
            // Only an unusual step can raise the score.
            if sums.burden > std::mem::replace(&mut burden, sums.burden) {
                let score = burden / self.scorer.span(length);
                let stage = starts.partition_point(|&start| start <= length) - 1;
                worst[stage..].iter_mut().for_each(|worst| *worst = score.max(*worst));
            }
        });
        worst
    }
}
