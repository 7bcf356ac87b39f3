//! Samples: ordered rows of traces in flat arrays.
//!
//! A row may also have a count, marks, times, a stated ending, and the case that it was cut from.

mod censoring;
mod combine;
mod copies;
mod derived;
mod groups;
mod marks;
mod rename;
mod split;
#[cfg(test)]
mod tests;
mod times;

use std::ops::Range;
use std::sync::Arc;

pub use censoring::Derived;
pub use derived::NextEvent;
pub use groups::Groups;
pub use marks::Marks;
pub use times::{Ending, Instant, TimeUnit, Times};

use crate::util::error::ensure;
use crate::{Alphabet, Error, Result, Symbol};

/// The most traces that a sample may stand for, so that NumPy's `int64` holds every count.
pub const MAX_TOTAL: u64 = i64::MAX as u64;

/// An immutable list of traces. Clones share their arrays.
///
/// ```
/// use pdfalearn::Sample;
///
/// let sample = Sample::from_words([vec!["open", "close"], vec![], vec!["open", "close"]]);
/// assert_eq!((sample.len(), sample.nb_events()), (3, 4));
/// assert_eq!(sample.collapse().counts(), Some(&[2, 1][..]));
/// ```
#[derive(Clone, Debug)]
pub struct Sample {
    alphabet: Arc<Alphabet>,
    /// Every trace, end to end. Each symbol is in `alphabet`.
    symbols: Arc<Vec<Symbol>>,
    /// Row `i` is `symbols[offsets[i]..offsets[i + 1]]`.
    offsets: Arc<Vec<usize>>,
    /// How many traces each row stands for: at least 1 each, and at most [`MAX_TOTAL`] in all.
    counts: Option<Arc<Vec<u64>>>,
    marks: Option<Arc<Marks>>,
    times: Option<Arc<Times>>,
    /// `None` if every row's ending is [`Ending::Unknown`].
    endings: Option<Arc<Vec<Ending>>>,
    /// `None` if no row was cut from a longer case.
    cases: Option<Arc<Vec<Option<CaseKey>>>>,
}

/// Identifies the case that a session or a window was cut from: a hash of that case's id.
pub type CaseKey = std::num::NonZeroU64;

impl Sample {
    /// A sample whose row `i` is `symbols[offsets[i]..offsets[i + 1]]`.
    pub fn new(alphabet: Arc<Alphabet>, symbols: Vec<Symbol>, offsets: Vec<usize>) -> Result<Self> {
        ensure!(
            offsets.first() == Some(&0)
                && offsets.last() == Some(&symbols.len())
                && offsets.is_sorted(),
            "the offsets must rise from 0 to the number of symbols, {}",
            symbols.len()
        );
        if let Some(largest) = symbols.iter().copied().max() {
            ensure!(
                largest.index() < alphabet.len(),
                "symbol number {} is outside an alphabet of {}",
                largest.0,
                alphabet.len()
            );
        }
        Ok(Self::from_valid(alphabet, symbols, offsets))
    }

    /// [`new`](Self::new) for arrays that are right by construction.
    pub(crate) fn from_valid(
        alphabet: Arc<Alphabet>,
        symbols: Vec<Symbol>,
        offsets: Vec<usize>,
    ) -> Self {
        Self {
            alphabet,
            symbols: symbols.into(),
            offsets: offsets.into(),
            counts: None,
            marks: None,
            times: None,
            endings: None,
            cases: None,
        }
    }

    /// A sample of traces of text symbols, over their alphabet in natural order.
    pub fn from_words<W: IntoIterator<Item: AsRef<str>>>(
        words: impl IntoIterator<Item = W>,
    ) -> Self {
        let (mut alphabet, mut symbols, mut offsets) = (Alphabet::default(), vec![], vec![0]);
        for word in words {
            symbols.extend(word.into_iter().map(|text| alphabet.intern(text.as_ref())));
            offsets.push(symbols.len());
        }
        Self::from_valid(alphabet.into(), symbols, offsets).sort_alphabets()
    }

    /// The same rows, each standing for `counts[row]` traces.
    pub fn with_counts(self, counts: Vec<u64>) -> Result<Self> {
        ensure!(counts.len() == self.len(), "{} counts for {} rows", counts.len(), self.len());
        if let Some(row) = counts.iter().position(|&count| count == 0) {
            return Err(Error::Invalid(format!("row {row}: a count must be at least 1, not 0")));
        }
        let total: u128 = counts.iter().copied().map(u128::from).sum();
        if total > u128::from(MAX_TOTAL) {
            return Err(Error::Limit(format!(
                "the counts sum to {total}; the limit is {MAX_TOTAL}"
            )));
        }
        Ok(Self { counts: Some(counts.into()), ..self })
    }

    /// The same rows with these marks.
    pub fn with_marks(self, marks: Marks) -> Result<Self> {
        let needed = self.nb_events() + usize::from(marks.at_end) * self.len();
        ensure!(
            marks.values.len() == needed,
            "{} marks where {needed} are needed",
            marks.values.len()
        );
        let marks = Arc::new(marks);
        let sample = Self { marks: Some(marks.clone()), ..self };
        if marks.values.iter().all(|&value| marks.fault(value).is_none()) {
            return Ok(sample);
        }
        for row in 0..sample.len() {
            for (position, &value) in sample.word_marks(row).iter().enumerate() {
                if let Some(fault) = marks.fault(value) {
                    let place = format!("row {row}, position {position}");
                    return Err(Error::Invalid(format!(
                        "{place}: the mark is {value}, but {fault}"
                    )));
                }
            }
        }
        Ok(sample)
    }

    /// The same rows as pieces of longer cases. Rows of one case are not independent of each other.
    pub fn with_cases(self, cases: Vec<Option<CaseKey>>) -> Result<Self> {
        ensure!(cases.len() == self.len(), "{} cases for {} rows", cases.len(), self.len());
        Ok(Self { cases: cases.iter().any(Option::is_some).then(|| cases.into()), ..self })
    }

    /// The case that one row was cut from, or `None` if the row is a whole case.
    #[inline]
    pub fn case(&self, row: usize) -> Option<CaseKey> {
        self.cases.as_ref().and_then(|cases| cases[row])
    }

    /// Whether any row was cut from a longer case.
    pub fn has_pieces(&self) -> bool {
        self.cases.is_some()
    }

    /// The same rows without their marks.
    pub fn without_marks(&self) -> Self {
        Self { marks: None, ..self.clone() }
    }

    /// The symbols' names. It may hold symbols that no trace has.
    pub fn alphabet(&self) -> &Arc<Alphabet> {
        &self.alphabet
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Whether there is no row.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of traces that the rows stand for.
    pub fn total(&self) -> u64 {
        self.counts().map_or(self.len() as u64, |counts| counts.iter().sum())
    }

    /// The number of symbols stored, counts aside.
    pub fn nb_events(&self) -> usize {
        self.symbols.len()
    }

    /// Every trace, end to end.
    pub fn symbols(&self) -> &[Symbol] {
        &self.symbols
    }

    /// Where each row starts in [`symbols`](Self::symbols), and where the last ends.
    pub fn offsets(&self) -> &[usize] {
        &self.offsets
    }

    /// The rows' counts, or `None` if each row is one trace.
    pub fn counts(&self) -> Option<&[u64]> {
        self.counts.as_deref().map(Vec::as_slice)
    }

    /// The marks, if there are any.
    pub fn marks(&self) -> Option<&Marks> {
        self.marks.as_deref()
    }

    /// The categories' names, if the marks are categorical.
    pub fn categories(&self) -> Option<&Arc<Alphabet>> {
        self.marks()?.categories.as_ref()
    }

    /// Whether no row's first step has a mark, as when the marks are the times between events.
    pub fn first_marks_are_missing(&self) -> bool {
        (0..self.len()).all(|row| self.word_marks(row).first().is_none_or(|mark| mark.is_nan()))
    }

    /// The same rows with no mark on their first steps.
    pub fn without_first_marks(self) -> Self {
        let Some(marks) = self.marks().filter(|_| !self.first_marks_are_missing()) else {
            return self;
        };
        let mut values = marks.values.clone();
        for row in (0..self.len()).filter(|&row| !self.word_marks(row).is_empty()) {
            values[self.offsets[row] + usize::from(marks.at_end) * row] = f64::NAN;
        }
        Self { marks: Some(marks.with_values(values).into()), ..self }
    }

    /// Where one row lies among the sample's events.
    #[inline]
    pub fn events(&self, row: usize) -> Range<usize> {
        self.offsets[row]..self.offsets[row + 1]
    }

    /// The trace of one row.
    #[inline]
    pub fn word(&self, row: usize) -> &[Symbol] {
        &self.symbols[self.events(row)]
    }

    /// Each row's trace, in order.
    pub fn words(&self) -> impl ExactSizeIterator<Item = &[Symbol]> + Clone {
        self.offsets.windows(2).map(|ends| &self.symbols[ends[0]..ends[1]])
    }

    /// How many traces one row stands for.
    #[inline]
    pub fn count(&self, row: usize) -> u64 {
        self.counts.as_ref().map_or(1, |counts| counts[row])
    }

    /// One row's marks, its end mark included. Empty if the sample has none.
    #[inline]
    pub fn word_marks(&self, row: usize) -> &[f64] {
        self.marks().map_or(&[], |marks| {
            let start = |row: usize| self.offsets[row] + usize::from(marks.at_end) * row;
            &marks.values[start(row)..start(row + 1)]
        })
    }

    /// For each symbol, the number of traces that have it.
    pub fn traces_with_symbol(&self) -> Vec<u64> {
        self.traces_with(self.alphabet.len(), |row| self.word(row).iter().map(|s| s.index()))
    }

    /// For each of `size` things, the number of traces among whose `things` it is.
    pub fn traces_with<I: Iterator<Item = usize>>(
        &self,
        size: usize,
        things: impl Fn(usize) -> I,
    ) -> Vec<u64> {
        // For each thing: the last row that had it, and the traces so far.
        let mut seen = vec![(usize::MAX, 0); size];
        for row in 0..self.len() {
            let count = self.count(row);
            for thing in things(row) {
                let (last, traces) = &mut seen[thing];
                *traces += count * u64::from(std::mem::replace(last, row) != row);
            }
        }
        seen.into_iter().map(|(_, traces)| traces).collect()
    }

    /// Cuts the rows into consecutive ranges of about `steps` symbols and ends, for parallel work.
    pub fn row_blocks(&self, steps: usize) -> Vec<Range<usize>> {
        let (mut blocks, mut start) = (vec![], 0);
        while start < self.len() {
            let ahead = &self.offsets[start + 1..self.len().min(start + steps)];
            let end = start + 1 + ahead.partition_point(|&end| end < self.offsets[start] + steps);
            blocks.push(start..end);
            start = end;
        }
        blocks
    }
}
