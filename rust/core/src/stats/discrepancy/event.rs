//! Events: sets of marked traces that a person can read.

use crate::{Sample, Symbol};

/// A set of marks. A missing mark lies only in [`Any`](Self::Any).
#[derive(Clone, Debug, PartialEq)]
pub enum MarkSet {
    /// Any mark, or none.
    Any,
    /// These categories, in ascending order.
    Categories(Vec<Symbol>),
    /// The real numbers up to this one.
    AtMost(f64),
}

impl MarkSet {
    /// Whether `mark`, which is NaN if missing, lies in the set.
    pub fn contains(&self, mark: f64) -> bool {
        match self {
            Self::Any => true,
            Self::Categories(set) => {
                !mark.is_nan() && set.binary_search(&Symbol(mark as u32)).is_ok()
            }
            Self::AtMost(threshold) => mark <= *threshold,
        }
    }
}

/// The traces that hold a run of symbols, with the mark that ends its first occurrence in a set.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// Whether the run must start the trace.
    pub at_start: bool,
    /// The run. Its last symbol may be [`Symbol::END`].
    pub symbols: Vec<Symbol>,
    /// Where the mark of the run's last symbol lies.
    pub marks: MarkSet,
}

impl Event {
    /// Whether a row is in the event. The sample must be over the event's alphabet.
    pub fn holds(&self, sample: &Sample, row: usize) -> bool {
        self.symbols.is_empty() || self.mark(sample, row).is_some_and(|x| self.marks.contains(x))
    }

    /// The mark that ends the run's first occurrence in a row, which may be NaN; `None` without the run.
    pub fn mark(&self, sample: &Sample, row: usize) -> Option<f64> {
        let word = sample.word(row);
        let start = match self.symbols.split_last() {
            None => None,
            Some((&Symbol::END, run)) => word.ends_with(run).then(|| word.len() - run.len()),
            Some(_) if self.at_start => word.starts_with(&self.symbols).then_some(0),
            Some(_) => word.windows(self.symbols.len()).position(|run| run == self.symbols),
        };
        let start = start.filter(|&start| start == 0 || !self.at_start)?;
        Some(mark_at(sample, row, start + self.symbols.len() - 1))
    }
}

/// The mark at a position of a row, or NaN if there is none.
#[inline]
pub(super) fn mark_at(sample: &Sample, row: usize, position: usize) -> f64 {
    // Adding zero turns -0 into 0, so that equal marks sort together.
    sample.word_marks(row).get(position).map_or(f64::NAN, |mark| mark + 0.0)
}
