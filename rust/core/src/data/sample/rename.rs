//! Samples with other symbols: renumbered, trimmed to those in use, renamed or dropped.

use std::sync::Arc;

use super::{Marks, Sample, Times};
use crate::util::error::ensure;
use crate::{Alphabet, Name, Result, Symbol};

impl Sample {
    /// The same rows with the symbols and the categories numbered in natural order.
    pub fn sort_alphabets(self) -> Self {
        let alphabet = Arc::new(self.alphabet.sorted());
        let categories = self.categories().map(|categories| Arc::new(categories.sorted()));
        self.renumber(&alphabet, categories.as_ref())
    }

    /// The same rows over `declared`, followed by any symbols of its own that `declared` lacks.
    pub fn over(self, declared: &Alphabet) -> Self {
        let alphabet = Arc::new(declared.extended(&self.alphabet));
        self.renumber(&alphabet, None)
    }

    /// The same rows over just the symbols and the categories that they use, in natural order.
    ///
    /// A model learned from one part of a sample must not know of a symbol that only the other part
    /// has: it would treat those held-out traces more kindly than new ones.
    pub fn trimmed(self) -> Self {
        let alphabet = self.alphabet.subset(self.symbols.iter().copied()).sorted().into();
        let categories = self.marks().and_then(|marks| {
            let known = marks.values.iter().filter(|mark| !mark.is_nan());
            let used = marks.categories.as_ref()?.subset(known.map(|&mark| Symbol(mark as u32)));
            Some(Arc::new(used.sorted()))
        });
        self.renumber(&alphabet, categories.as_ref())
    }

    /// The same rows over alphabets that hold every name in use. It works in place if it can.
    pub(crate) fn renumber(
        mut self,
        alphabet: &Arc<Alphabet>,
        categories: Option<&Arc<Alphabet>>,
    ) -> Self {
        let table = self.alphabet.translate(alphabet);
        if !table.iter().copied().eq(self.alphabet.symbols().map(Some)) {
            for symbol in Arc::make_mut(&mut self.symbols) {
                *symbol = table[symbol.index()].expect("the alphabet holds every name in use");
            }
        }
        if let Some(categories) = categories.filter(|&wanted| Some(wanted) != self.categories()) {
            self.marks = self.marks().map(|marks| marks.recode(categories).into());
        }
        Self { alphabet: alphabet.clone(), ..self }
    }

    /// The same rows with each symbol renamed to `names[symbol]`, or dropped where that is `None`.
    ///
    /// Where the marks are the seconds between events, the time before a dropped event is added to
    /// that before the next.
    pub fn renamed(&self, names: Vec<Option<Name>>) -> Result<Self> {
        ensure!(names.len() == self.alphabet.len(), "each symbol needs a new name or none");
        let mut alphabet = Alphabet::default();
        let table: Vec<_> = names.into_iter().map(|name| Some(alphabet.insert(name?))).collect();
        let is_kept = |event: usize| table[self.symbols[event].index()].is_some();
        let (mut symbols, mut offsets) = (vec![], vec![0]);
        for trace in self.words() {
            symbols.extend(trace.iter().filter_map(|symbol| table[symbol.index()]));
            offsets.push(symbols.len());
        }
        let mut renamed = self.clone();
        if symbols.len() < self.nb_events() {
            renamed.marks = self.marks().map(|marks| self.kept_marks(marks, is_kept).into());
            renamed.times = self.times().map(|times| self.kept_times(times, is_kept).into());
        }
        (renamed.alphabet, renamed.symbols) = (alphabet.into(), symbols.into());
        Ok(Self { offsets: offsets.into(), ..renamed }.sort_alphabets())
    }

    fn kept_marks(&self, marks: &Marks, is_kept: impl Fn(usize) -> bool) -> Marks {
        let are_gaps = marks.seconds && self.first_marks_are_missing();
        let mut values = vec![];
        for row in 0..self.len() {
            // A row's first gap is missing, and so is any sum that holds it.
            let (events, mut skipped) = (self.events(row), 0.0);
            for (event, &mark) in (events.start..).zip(self.word_marks(row)) {
                if event == events.end || is_kept(event) {
                    values.push(mark + std::mem::take(&mut skipped));
                } else if are_gaps {
                    skipped += mark;
                }
            }
        }
        marks.with_values(values)
    }

    fn kept_times(&self, times: &Times, is_kept: impl Fn(usize) -> bool) -> Times {
        let Some(events) = &times.events else { return times.clone() };
        // A row that started at its first event now starts at its first kept one.
        let start = |(row, &start)| match self.events(row).find(|&event| is_kept(event)) {
            Some(first) if events[self.offsets[row]] == start => events[first],
            _ => start,
        };
        Times {
            events: Some((0..events.len()).filter(|&i| is_kept(i)).map(|i| events[i]).collect()),
            starts: times.starts.iter().enumerate().map(start).collect(),
            cutoffs: times.cutoffs.clone(),
            unit: times.unit,
        }
    }
}
