//! The rows of a file while it is read: parsed block by block, then joined or collapsed.

use std::hash::Hasher;
use std::ops::Range;

use hashbrown::HashTable;
use rustc_hash::FxHasher;

use super::origin::excerpt;
use crate::util::error::Cause;
use crate::util::memory;
use crate::{Alphabet, Error, Result, Symbol};

pub(super) fn mixed_marks(opening: &str) -> Cause {
    let text = format!("{opening} some events have a :number and others an /output");
    Cause::new(text, ", and {mark=0} or {mark=\"output\"} takes one kind")
}

/// Rows in flat arrays, whose alphabets are in order of first appearance.
pub(super) struct Rows {
    pub alphabet: Alphabet,
    pub symbols: Vec<Symbol>,
    pub offsets: Vec<usize>,
    /// The events' marks, up to the last event that has one. NaN is missing.
    pub marks: Vec<f64>,
    /// The marks index this, unless it is empty.
    pub categories: Alphabet,
    /// Whether some mark is a number and not an index. It must not hold together with categories.
    pub has_numbers: bool,
    /// Each row's label, or nothing.
    pub labels: Vec<Symbol>,
    pub label_names: Alphabet,
}

impl Default for Rows {
    fn default() -> Self {
        Self {
            alphabet: Alphabet::default(),
            symbols: vec![],
            offsets: vec![0],
            marks: vec![],
            categories: Alphabet::default(),
            has_numbers: false,
            labels: vec![],
            label_names: Alphabet::default(),
        }
    }
}

impl Rows {
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Sets the mark of the next event. Empty text is a missing mark.
    pub fn push_mark(&mut self, text: &str, as_text: bool) -> std::result::Result<(), Cause> {
        let value = if text.is_empty() {
            f64::NAN
        } else if as_text {
            self.categories.intern(text).0.into()
        } else {
            self.has_numbers = true;
            let number = text.parse::<f64>().ok().filter(|number| !number.is_infinite());
            number.ok_or_else(|| {
                let text = format!("has the mark {}, which is not a finite number", excerpt(text));
                Cause::new(text, ": {mark_kind=\"category\"} takes any text")
            })?
        };
        if self.mixes_marks() {
            return Err(mixed_marks("breaks the pattern:"));
        }
        self.marks.resize(self.symbols.len(), f64::NAN);
        self.marks.push(value);
        Ok(())
    }

    pub fn mixes_marks(&self) -> bool {
        self.has_numbers && !self.categories.is_empty()
    }

    fn span(&self, row: usize) -> Range<usize> {
        self.offsets[row]..self.offsets[row + 1]
    }

    /// What makes two rows repeats of each other: the label, the trace and the marks that are there.
    fn key(&self, row: usize) -> (Option<&Symbol>, &[Symbol], impl Iterator<Item = (usize, u64)>) {
        let marks = self.marks.iter().skip(self.offsets[row]).take(self.span(row).len());
        let present = marks.enumerate().filter(|(_, mark)| !mark.is_nan());
        let bits = present.map(|(position, mark)| (position, (mark + 0.0).to_bits()));
        (self.labels.get(row), &self.symbols[self.span(row)], bits)
    }

    fn hash(&self, row: usize) -> u64 {
        let ((label, trace, marks), mut hasher) = (self.key(row), FxHasher::default());
        hasher.write_u32(label.map_or(0, |label| label.0));
        hasher.write(bytemuck::cast_slice(trace));
        marks.for_each(|(_, bits)| hasher.write_u64(bits));
        hasher.finish()
    }

    fn repeats(&self, row: usize, other: &Self, other_row: usize) -> bool {
        let (a, b) = (self.key(row), other.key(other_row));
        a.0 == b.0 && a.1 == b.1 && a.2.eq(b.2)
    }

    /// Renumbers `part` into these rows' alphabets, which grow as needed.
    fn adopt(&mut self, part: &mut Self) {
        let table = |own: &mut Alphabet, other: &Alphabet| -> Vec<Symbol> {
            other.names().iter().map(|name| own.insert(name.clone())).collect()
        };
        let symbols = table(&mut self.alphabet, &part.alphabet);
        part.symbols.iter_mut().for_each(|symbol| *symbol = symbols[symbol.index()]);
        let labels = table(&mut self.label_names, &part.label_names);
        part.labels.iter_mut().for_each(|label| *label = labels[label.index()]);
        let categories = table(&mut self.categories, &part.categories);
        if !part.has_numbers {
            for mark in part.marks.iter_mut().filter(|mark| !mark.is_nan()) {
                *mark = categories[*mark as usize].0.into();
            }
        }
        self.has_numbers |= part.has_numbers;
    }

    /// Appends some rows of `part`, which has been adopted.
    fn append(&mut self, part: &Self, rows: Range<usize>) -> Result<()> {
        let (start, end) = (part.offsets[rows.start], part.offsets[rows.end]);
        let before = self.symbols.len();
        if let Some(marks) = part.marks.get(start..end.min(part.marks.len()))
            && !marks.is_empty()
        {
            let added = before + marks.len() - self.marks.len();
            reserve(&mut self.marks, added)?;
            self.marks.resize(before, f64::NAN);
            self.marks.extend_from_slice(marks);
        }
        reserve(&mut self.symbols, end - start)?;
        self.symbols.extend_from_slice(&part.symbols[start..end]);
        reserve(&mut self.offsets, rows.len())?;
        let ends = &part.offsets[rows.start + 1..=rows.end];
        self.offsets.extend(ends.iter().map(|end| end - start + before));
        self.labels.extend_from_slice(part.labels.get(rows).unwrap_or_default());
        Ok(())
    }
}

/// Makes room for `added` more values, or fails where a plain `push` would abort the process.
#[inline]
pub(super) fn reserve<T>(values: &mut Vec<T>, added: usize) -> Result<()> {
    if values.capacity() - values.len() >= added {
        return Ok(());
    }
    let bytes = 2.0 * (values.len() + added) as f64 * size_of::<T>() as f64;
    memory::ensure_room(bytes, || "the file's content".into())?;
    values.try_reserve(added).map_err(|_| {
        Error::Limit(format!("the system refused {:.1} GB for the file's content", bytes / 1e9))
    })
}

/// Joins the blocks' rows in file order, and counts repeats if asked to.
#[derive(Default)]
pub(super) struct Collector {
    pub rows: Rows,
    /// Each row's count, if repeats are collapsed.
    pub counts: Option<Vec<u64>>,
    /// The hash and the index of each distinct row.
    distinct: HashTable<(u64, usize)>,
}

impl Collector {
    pub fn new(collapse: bool) -> Self {
        Self { counts: collapse.then(Vec::new), ..Self::default() }
    }

    pub fn add(&mut self, mut part: Rows) -> Result<()> {
        self.rows.adopt(&mut part);
        let Some(counts) = &mut self.counts else { return self.rows.append(&part, 0..part.len()) };
        for row in 0..part.len() {
            let hash = part.hash(row);
            match self.distinct.find(hash, |&(_, known)| self.rows.repeats(known, &part, row)) {
                Some(&(_, known)) => counts[known] += 1,
                None => {
                    self.distinct.insert_unique(hash, (hash, counts.len()), |entry| entry.0);
                    counts.push(1);
                    self.rows.append(&part, row..row + 1)?;
                }
            }
        }
        Ok(())
    }
}
