//! The states that a sample visits in a model, and the marks that it has on each step.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{Pdfa, StateId};
use crate::numeric::quantile::{Tie, quantile};
use crate::{Error, Job, Result, Sample, Symbol};

/// Steps per parallel task.
const BLOCK: usize = 1 << 16;

/// Marks in rising order, each with its row's count.
#[derive(Clone, Debug, Default)]
pub struct Observed(pub Vec<(f64, u64)>);

impl Observed {
    /// How many marks there are.
    pub fn count(&self) -> f64 {
        self.0.iter().map(|&(_, count)| count as f64).sum()
    }

    /// Their sum.
    pub fn sum(&self) -> f64 {
        self.0.iter().map(|&(mark, count)| mark * count as f64).sum()
    }

    /// The middle mark, or the mean of the middle two.
    pub fn median(&self) -> f64 {
        let mut weighted: Vec<_> = self.0.iter().map(|&(mark, n)| (mark, n as f64)).collect();
        quantile(&mut weighted, 0.5, Tie::Mean).unwrap_or(f64::NAN)
    }
}

impl Pdfa {
    /// Row after row, the state before each symbol and before the end. An impossible word is an error.
    pub fn visited_states(&self, sample: &Sample, job: &Job) -> Result<Vec<u32>> {
        let symbols = sample.alphabet().translate(self.alphabet());
        let parts = job.map(sample.row_blocks(BLOCK), |rows| {
            let mut states = vec![];
            for row in rows {
                let (word, before) = (sample.word(row), states.len());
                states.push(StateId::INITIAL.0);
                let known = word.iter().map_while(|symbol| symbols[symbol.index()]);
                states.extend(self.path(known).map(|edge| edge.next.0));
                if states.len() <= before + word.len() {
                    return Err(Error::Invalid(format!("row {row}: the word is impossible")));
                }
            }
            Ok(states)
        })?;
        Ok(parts.concat())
    }

    /// The marks of `sample` by state and symbol. A word is followed up to its first impossible step.
    pub fn observed_marks(
        &self,
        sample: &Sample,
        job: &Job,
    ) -> Result<BTreeMap<(StateId, Symbol), Observed>> {
        let symbols = sample.alphabet().translate(self.alphabet());
        let parts = job.map(sample.row_blocks(BLOCK), |rows| {
            let mut found: FxHashMap<_, Vec<_>> = FxHashMap::default();
            for row in rows {
                let word = sample.word(row).iter().map(|symbol| symbols[symbol.index()]);
                let edges = self.path(word.chain([Some(Symbol::END)]).map_while(|symbol| symbol));
                let mut state = StateId::INITIAL;
                for (&mark, edge) in sample.word_marks(row).iter().zip(edges) {
                    if !mark.is_nan() {
                        found
                            .entry((state, edge.symbol))
                            .or_default()
                            .push((mark, sample.count(row)));
                    }
                    state = edge.next;
                }
            }
            Ok(found)
        })?;
        let mut all: BTreeMap<_, Observed> = BTreeMap::new();
        for (step, marks) in parts.into_iter().flatten() {
            all.entry(step).or_default().0.extend(marks);
        }
        job.map(all.values_mut(), |marks| {
            marks.0.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
            Ok(())
        })?;
        Ok(all)
    }
}
