//! Counted traces in flat arrays. Unlike a [`Sample`]'s, they grow and shrink in place.

use std::hash::Hasher;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHasher;

use super::names::Names;
use super::survivors;
use crate::data::sample::{Ending, Instant, TimeUnit, Times};
use crate::util::error::ensure;
use crate::util::random::Stream;
use crate::{Marks, Result, Sample, Symbol};

/// The bytes of a row besides its events: its offset, its count and its time of arrival.
pub const ROW_BYTES: usize = 24;

/// Equal traces may have several rows until [`settle`](Self::settle) pools them.
#[derive(Clone, Debug)]
pub struct Rows {
    pub symbols: Vec<Symbol>,
    /// Equal marks have equal bits: there is one NaN, and no negative zero.
    pub marks: Vec<f64>,
    /// Whether ends have marks; `None` without marks.
    pub at_end: Option<bool>,
    pub offsets: Vec<usize>,
    pub counts: Vec<u64>,
    /// The reservoir's clock when each row came.
    pub arrivals: Vec<f64>,
    /// Whether each row is an open trace. It is empty until one is.
    pub open: Vec<bool>,
    /// For each row of a batch that had open traces and times: the wait before each event but the
    /// first, and then the silence. It is empty until a row has them.
    pub waits: Vec<Box<[f64]>>,
    /// The lengths of the `waits`, added up.
    pub nb_waits: usize,
}

impl Default for Rows {
    fn default() -> Self {
        let (symbols, marks, counts, arrivals, open, waits) = Default::default();
        let offsets = vec![0];
        Self { symbols, marks, at_end: None, offsets, counts, arrivals, open, waits, nb_waits: 0 }
    }
}

impl Rows {
    /// No rows yet, for marks like those of `sample`.
    pub fn like(sample: &Sample) -> Self {
        Self { at_end: sample.marks().map(|marks| marks.at_end), ..Self::default() }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.symbols[..])
            + size_of_val(&self.marks[..])
            + ROW_BYTES * self.counts.len()
            + self.open.len()
            + size_of_val(&self.waits[..])
            + size_of::<f64>() * self.nb_waits
    }

    pub fn push(
        &mut self,
        trace: impl ExactSizeIterator<Item = Symbol>,
        marks: impl ExactSizeIterator<Item = f64>,
        count: u64,
        arrival: f64,
        is_open: bool,
        waits: Box<[f64]>,
    ) {
        if !waits.is_empty() || !self.waits.is_empty() {
            self.nb_waits += waits.len();
            self.waits.resize(self.counts.len(), Box::default());
            append(&mut self.waits, [waits].into_iter());
        }
        if is_open || !self.open.is_empty() {
            self.open.resize(self.counts.len(), false);
            append(&mut self.open, [is_open].into_iter());
        }
        append(&mut self.symbols, trace);
        append(&mut self.marks, marks);
        append(&mut self.offsets, [self.symbols.len()].into_iter());
        append(&mut self.counts, [count].into_iter());
        append(&mut self.arrivals, [arrival].into_iter());
    }

    /// Where the marks of `row` lie, if its trace lies at `events`.
    fn marks_at(&self, row: usize, events: &Range<usize>) -> Range<usize> {
        self.at_end
            .map(usize::from)
            .map_or(0..0, |extra| events.start + extra * row..events.end + extra * (row + 1))
    }

    /// A row's symbols, marks, ending and waits, as bytes to hash and compare.
    fn content(&self, row: usize) -> [&[u8]; 4] {
        let events = self.offsets[row]..self.offsets[row + 1];
        let marks = &self.marks[self.marks_at(row, &events)];
        let open = self.open.get(row..=row).unwrap_or_default();
        [
            bytemuck::cast_slice(&self.symbols[events]),
            bytemuck::cast_slice(marks),
            bytemuck::cast_slice(open),
            self.waits.get(row).map_or(&[], |waits| bytemuck::cast_slice(waits)),
        ]
    }

    /// Does the thinning that is due at `clock`, pools equal rows, and sets every arrival to 0.
    pub fn settle(&mut self, clock: f64, stream: &mut Stream) {
        for (count, arrival) in self.counts.iter_mut().zip(&mut self.arrivals) {
            *count = survivors(*count, libm::exp(std::mem::take(arrival) - clock), stream);
        }
        self.pool();
        self.close_gaps();
    }

    /// Moves the counts of equal rows to the first of them.
    fn pool(&mut self) {
        let hash = |row| {
            let mut hasher = FxHasher::default();
            self.content(row).into_iter().for_each(|bytes| hasher.write(bytes));
            hasher.finish()
        };
        let mut order: Vec<_> = (0..self.counts.len()).map(|row| (hash(row), row)).collect();
        order.sort_unstable();
        let mut counts = std::mem::take(&mut self.counts);
        for alike in order.chunk_by_mut(|a, b| a.0 == b.0) {
            alike.sort_unstable_by_key(|&(_, row)| (self.content(row), row));
            for equal in alike.chunk_by(|a, b| self.content(a.1) == self.content(b.1)) {
                let sum = equal.iter().map(|&(_, row)| std::mem::take(&mut counts[row])).sum();
                counts[equal[0].1] = sum;
            }
        }
        self.counts = counts;
    }

    /// Removes the rows whose count is 0.
    fn close_gaps(&mut self) {
        let mut counts = self.counts.iter();
        self.open.retain(|_| counts.next() != Some(&0));
        let mut counts = self.counts.iter();
        self.waits.retain(|_| counts.next() != Some(&0));
        self.nb_waits = self.waits.iter().map(|waits| waits.len()).sum();
        let (mut nb_rows, mut nb_events, mut nb_marks, mut start) = (0, 0, 0, 0);
        for row in 0..self.counts.len() {
            let events = start..self.offsets[row + 1];
            start = events.end;
            if self.counts[row] > 0 {
                let marks = self.marks_at(row, &events);
                self.symbols.copy_within(events.clone(), nb_events);
                self.marks.copy_within(marks.clone(), nb_marks);
                (nb_events, nb_marks) = (nb_events + events.len(), nb_marks + marks.len());
                self.counts[nb_rows] = self.counts[row];
                nb_rows += 1;
                self.offsets[nb_rows] = nb_events;
            }
        }
        shorten(&mut self.symbols, nb_events);
        shorten(&mut self.marks, nb_marks);
        shorten(&mut self.offsets, nb_rows + 1);
        shorten(&mut self.counts, nb_rows);
        shorten(&mut self.arrivals, nb_rows);
        shorten(&mut self.open, nb_rows);
        shorten(&mut self.waits, nb_rows);
    }

    pub fn drop_unused_names(&mut self, symbols: &mut Names, categories: Option<&mut Names>) {
        self.recode_symbols(&symbols.retain(self.symbols.iter().map(|symbol| symbol.index())));
        if let Some(categories) = categories {
            let known = self.marks.iter().filter(|mark| !mark.is_nan());
            self.recode_categories(&categories.retain(known.map(|&mark| mark as usize)));
        }
    }

    fn recode_symbols(&mut self, codes: &[Option<Symbol>]) {
        for symbol in &mut self.symbols {
            *symbol = codes[symbol.index()].expect("a symbol in use has a code");
        }
    }

    fn recode_categories(&mut self, codes: &[Option<Symbol>]) {
        for mark in self.marks.iter_mut().filter(|mark| !mark.is_nan()) {
            *mark = codes[*mark as usize].expect("a category in use has a code").0.into();
        }
    }

    /// The rows as a sample with these names. It fails if they are not valid.
    pub fn into_sample(
        self,
        symbols: &Names,
        categories: Option<&Names>,
        seconds: bool,
    ) -> Result<Sample> {
        let alphabet = Arc::new(symbols.alphabet().clone());
        let sample = Sample::new(alphabet, self.symbols, self.offsets)?.with_counts(self.counts)?;
        let mut sample = sample.over(&symbols.ordered());
        if !self.open.is_empty() {
            let ending = |&is_open: &bool| if is_open { Ending::Open } else { Ending::Finished };
            sample = sample.with_endings(self.open.iter().map(ending).collect())?;
        }
        let Some(at_end) = self.at_end else { return with_waits(sample, &self.waits) };
        let own = categories.map(|names| Arc::new(names.alphabet().clone()));
        let sample = sample.with_marks(Marks { at_end, seconds, ..Marks::new(self.marks, own) })?;
        let sample = with_waits(sample, &self.waits)?;
        match categories.zip(sample.marks()) {
            Some((names, marks)) => {
                sample.clone().with_marks(marks.recode(&names.ordered().into()))
            }
            None => Ok(sample),
        }
    }
}

/// `sample` with times that have these `waits`. In a row that has none, durations stand in for them.
///
/// The rows' starts are missing: the finished traces of other batches have no known follow-up.
fn with_waits(sample: Sample, waits: &[Box<[f64]>]) -> Result<Sample> {
    if waits.is_empty() {
        return Ok(sample);
    }
    let (unit, rows) = (TimeUnit::Number, sample.len());
    ensure!(waits.len() == rows, "{} lists of waits for {rows} rows", waits.len());
    let has_durations = sample.marks().is_some_and(|marks| marks.seconds);
    let (mut events, mut cutoffs) = (Vec::with_capacity(sample.nb_events()), vec![]);
    for (row, waits) in waits.iter().enumerate() {
        let (length, mut time) = (sample.word(row).len(), Instant(0));
        let known = match waits.is_empty() && has_durations {
            true => sample.word_marks(row).get(1..length).unwrap_or_default(),
            false => waits,
        };
        for position in 0..length {
            events.push(time);
            time = unit.after(time, known.get(position).copied().unwrap_or(f64::NAN));
        }
        cutoffs.push(time);
    }
    let starts = vec![unit.missing(); rows];
    sample.with_times(Times { unit, events: Some(events), starts, cutoffs })
}

/// Extends `vector`, which grows by an eighth at a time: doubling could pass the budget.
fn append<T>(vector: &mut Vec<T>, items: impl ExactSizeIterator<Item = T>) {
    if vector.capacity() < vector.len() + items.len() {
        vector.reserve_exact(items.len() + vector.len() / 8);
    }
    vector.extend(items);
}

/// Truncates `vector`. It keeps room to grow until the next compaction, and gives back the rest.
fn shorten<T>(vector: &mut Vec<T>, len: usize) {
    vector.truncate(len);
    vector.shrink_to(len + len / 2);
}
