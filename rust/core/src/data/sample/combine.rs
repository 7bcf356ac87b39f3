//! Samples made from other samples: selected, joined or collapsed.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Marks, Sample, Times};
use crate::util::error::ensure;
use crate::util::{memory, random};
use crate::{Error, Result, Symbol};

impl Sample {
    /// These rows, in this order. A row may be named more than once.
    pub fn select(&self, rows: &[usize]) -> Result<Self> {
        if let Some(row) = rows.iter().find(|&&row| row >= self.len()) {
            return Err(Error::Invalid(format!("no row {row} in a sample of {}", self.len())));
        }
        let row_bytes =
            |&row: &usize| size_of_val(self.word(row)) + size_of_val(self.word_marks(row));
        let bytes: usize = rows.iter().map(row_bytes).sum();
        memory::ensure_room(bytes as f64, || format!("selecting {} rows", rows.len()))?;
        let selected = Self {
            times: self.times().map(|times| times.select(self, rows).into()),
            cases: self.cases.as_ref().map(|cases| pick(cases, rows)),
            ..self.gather(rows)
        };
        match self.counts() {
            Some(counts) => selected.with_counts(rows.iter().map(|&row| counts[row]).collect()),
            None => Ok(selected),
        }
    }

    pub(super) fn row(&self, row: usize) -> Row<'_> {
        Row { symbols: self.word(row), marks: self.word_marks(row), is_open: self.is_open(row) }
    }

    /// A number that stands for a row's symbols and marks, wherever the row is.
    pub fn row_hash(&self, row: usize) -> u64 {
        random::derive(FxBuildHasher.hash_one(self.row(row)), 0)
    }

    /// The symbols, marks and endings of these rows, without their counts, times or cases.
    fn gather(&self, rows: &[usize]) -> Self {
        let mut symbols = Vec::with_capacity(rows.iter().map(|&row| self.word(row).len()).sum());
        let mut offsets = Vec::with_capacity(rows.len() + 1);
        let mut values = vec![];
        offsets.push(0);
        for &row in rows {
            symbols.extend_from_slice(self.word(row));
            values.extend_from_slice(self.word_marks(row));
            offsets.push(symbols.len());
        }
        let marks = self.marks().map(|marks| marks.with_values(values).into());
        let endings = self.endings.as_ref().map(|endings| pick(endings, rows));
        Self { marks, endings, ..Self::from_valid(self.alphabet.clone(), symbols, offsets) }
    }

    /// One counted row for each set of equal rows, in order of first sight. Times and cases are lost.
    pub fn collapse(&self) -> Self {
        let mut slots: FxHashMap<Row<'_>, usize> = FxHashMap::default();
        let (mut rows, mut counts) = (vec![], vec![]);
        for row in 0..self.len() {
            let slot = *slots.entry(self.row(row)).or_insert_with(|| {
                rows.push(row);
                counts.push(0);
                rows.len() - 1
            });
            counts[slot] += self.count(row);
        }
        Self { counts: Some(counts.into()), ..self.gather(&rows) }
    }

    /// Both samples over one alphabet and one list of categories, matched by text.
    ///
    /// Fails unless both have the same kind of marks, or neither has any.
    pub fn align(&self, other: &Self) -> Result<(Self, Self)> {
        let describe = |sample: &Self| match sample.marks() {
            None => "no marks".to_owned(),
            Some(marks) if marks.at_end => format!("{} marks, with end marks", marks.kind()),
            Some(marks) => format!("{} marks", marks.kind()),
        };
        let (first, second) = (describe(self), describe(other));
        ensure!(first == second, "the first sample has {first}, but the second has {second}");
        let alphabet = Arc::new(self.alphabet.union(&other.alphabet));
        let categories =
            self.categories().zip(other.categories()).map(|(a, b)| Arc::new(a.union(b)));
        let renumber = |sample: &Self| sample.clone().renumber(&alphabet, categories.as_ref());
        Ok((renumber(self), renumber(other)))
    }

    /// The rows of `self`, then those of `other`.
    pub fn concat(&self, other: &Self) -> Result<Self> {
        let (a, b) = self.align(other)?;
        let shifted = b.offsets[1..].iter().map(|offset| offset + a.nb_events());
        let offsets = a.offsets.iter().copied().chain(shifted).collect();
        let marks = a.marks().zip(b.marks()).map(|(first, second)| {
            let values = [first.values.as_slice(), &second.values].concat();
            let (seconds, working) =
                (first.seconds && second.seconds, first.working && second.working);
            Marks { seconds, working, ..first.with_values(values) }.into()
        });
        let symbols = [a.symbols(), b.symbols()].concat();
        let rows = || [&a, &b].into_iter().flat_map(|part| (0..part.len()).map(move |i| (part, i)));
        let joined = Self {
            marks,
            times: Times::concat([&a, &b])?.map(Arc::new),
            endings: (a.endings.is_some() || b.endings.is_some())
                .then(|| Arc::new(rows().map(|(part, row)| part.ending(row)).collect())),
            cases: (a.cases.is_some() || b.cases.is_some())
                .then(|| Arc::new(rows().map(|(part, row)| part.case(row)).collect())),
            ..Self::from_valid(a.alphabet.clone(), symbols, offsets)
        };
        if a.counts.is_none() && b.counts.is_none() {
            return Ok(joined);
        }
        joined.with_counts(rows().map(|(part, row)| part.count(row)).collect())
    }
}

fn pick<T: Copy>(values: &[T], rows: &[usize]) -> Arc<Vec<T>> {
    Arc::new(rows.iter().map(|&row| values[row]).collect())
}

/// Samples are equal if their rows have the same symbols, marks and counts, and the same rows are
/// open. Symbols match by their text. Times, cut-offs and cases are ignored.
impl PartialEq for Sample {
    fn eq(&self, other: &Self) -> bool {
        let Ok((a, b)) = self.align(other) else { return false };
        let same = |row| a.row(row) == b.row(row) && a.count(row) == b.count(row);
        a.len() == b.len() && (0..a.len()).all(same)
    }
}

/// A trace as a hash key. Missing marks equal each other, and so do 0 and -0.
pub(super) struct Row<'a> {
    symbols: &'a [Symbol],
    marks: &'a [f64],
    is_open: bool,
}

impl Row<'_> {
    fn mark_keys(&self) -> impl Iterator<Item = u64> {
        self.marks.iter().map(|&mark| if mark.is_nan() { u64::MAX } else { (mark + 0.0).to_bits() })
    }
}

impl PartialEq for Row<'_> {
    fn eq(&self, other: &Self) -> bool {
        (self.symbols, self.is_open) == (other.symbols, other.is_open)
            && self.mark_keys().eq(other.mark_keys())
    }
}

impl Eq for Row<'_> {}

impl Hash for Row<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(bytemuck::cast_slice(self.symbols));
        self.mark_keys().for_each(|key| state.write_u64(key));
    }
}
