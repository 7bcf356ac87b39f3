//! Fits the laws of a given automaton to a sample's marks.
//!
//! One pass groups the marks by symbol and edge, and each group is counted in a way that the order of
//! the rows cannot touch. A symbol's law is fitted first, and its edges' laws are shrunk toward it.

mod batch;
mod bins;
mod categories;
mod cells;
mod components;
mod gather;
mod reals;
mod relatives;

use std::sync::Arc;

use super::{Law, Laws, Model};
use crate::model::Walk;
use crate::{Job, Pdfa, Result, Sample, StateId, Symbol};

/// Samples with fewer marks than this are fitted on the calling thread.
const SMALL: usize = 1 << 14;

/// The law of one symbol, if it has marks, and those of its edges that differ from it.
type Fitted = (Option<Law>, Vec<(StateId, Law)>);

impl Model {
    /// Fits a law to each symbol's marks in `sample`, and to each edge whose marks differ from those.
    ///
    /// A sample without marks gives a model without any. Every trace must be possible in `pdfa`. A symbol that is always seen without a mark gets no law,
    /// and one that is never seen gets the law of all the marks together.
    pub fn fit(pdfa: Arc<Pdfa>, sample: &Sample, job: &Job) -> Result<Self> {
        let Some(marks) = sample.marks() else { return Ok(pdfa.into()) };
        let serial = Job::new(Some(1));
        let job = if marks.values.len() < SMALL { &serial } else { job };
        let first_unmarked = sample.first_marks_are_missing();
        let groups = gather::gather(&Walk::new(&pdfa, sample), first_unmarked, job)?;
        let (fitted, pooled) = match &marks.categories {
            Some(categories) => categories::fit(&groups, categories.len() as u32, job)?,
            None => reals::fit(&groups, job)?,
        };

        let categories = marks.categories.clone();
        let mut laws = Laws {
            categories,
            seconds: marks.seconds,
            first_unmarked,
            first_ignored: first_unmarked,
            ..Laws::default()
        };
        let symbols = pdfa.alphabet().symbols().chain(marks.at_end.then_some(Symbol::END));
        for ((symbol, (shared, own)), group) in symbols.zip(fitted).zip(&groups) {
            let shared =
                shared.or_else(|| pooled.as_ref().filter(|_| !group.seen_unmarked).cloned());
            laws.by_symbol.extend(shared.map(|law| (symbol, law)));
            laws.by_edge.extend(own.into_iter().map(|(state, law)| ((state, symbol), law)));
        }
        Self::new(pdfa, laws)
    }
}
