//! Samples that the learner derives from the user's: with one more event, or cut down to a size.

use super::{Marks, Sample, Times};
use crate::{Ending, Result, Symbol};

/// An event that is added to the end of a row.
#[derive(Clone, Copy, Debug)]
pub struct NextEvent {
    /// Its symbol, in the sample's alphabet.
    pub symbol: Symbol,
    /// The time since the row's last event, or NaN.
    pub wait: f64,
}

impl Sample {
    /// The same rows, each followed by its event in `next` if it has one.
    ///
    /// The event's mark is its wait if the marks are the waits, and is otherwise missing.
    pub fn continued(&self, next: &[Option<NextEvent>]) -> Self {
        let mut offsets = Vec::with_capacity(self.offsets.len());
        offsets.push(0);
        for (row, next) in next.iter().enumerate() {
            offsets.push(offsets[row] + self.word(row).len() + usize::from(next.is_some()));
        }
        let symbols = self.inserted(&self.symbols, next, false, |_, event| event.symbol);
        let marks = self.marks().map(|marks| {
            let are_waits = self.marks_are_waits();
            let mark = |_, event: NextEvent| if are_waits { event.wait } else { f64::NAN };
            marks.with_values(self.inserted(&marks.values, next, marks.at_end, mark)).into()
        });
        let times = self.times().map(|times| {
            let events = times.events.as_ref().map(|events| {
                self.inserted(events, next, false, |row, event| {
                    let last = events[self.events(row)].last().unwrap_or(&times.starts[row]);
                    times.unit.after(*last, event.wait)
                })
            });
            let (starts, cutoffs) = (times.starts.clone(), times.cutoffs.clone());
            Times { unit: times.unit, events, starts, cutoffs }.into()
        });
        Self { symbols: symbols.into(), offsets: offsets.into(), marks, times, ..self.clone() }
    }

    /// `values`, which follow the events and perhaps the ends, with one more for each `next` event.
    fn inserted<T: Copy>(
        &self,
        values: &[T],
        next: &[Option<NextEvent>],
        at_end: bool,
        value: impl Fn(usize, NextEvent) -> T,
    ) -> Vec<T> {
        let (mut all, mut copied) = (Vec::with_capacity(values.len() + next.len()), 0);
        for (row, event) in next.iter().enumerate().filter_map(|(row, next)| Some((row, (*next)?)))
        {
            let place = self.offsets[row + 1] + usize::from(at_end) * row;
            all.extend_from_slice(&values[std::mem::replace(&mut copied, place)..place]);
            all.push(value(row, event));
        }
        all.extend_from_slice(&values[copied..]);
        all
    }

    /// The same traces, in which each open one has a row of its own, so that each can go its own way.
    ///
    /// If that would add too many steps, each counted open row is cut into fewer, equal rows.
    pub fn with_open_traces_apart(&self) -> Result<Self> {
        const MAX_STEPS: f64 = 4e6;
        let is_shared = |row: &usize| self.is_open(*row) && self.count(*row) > 1;
        let steps = |row| self.count(row) as f64 * (self.word(row).len() + 1) as f64;
        let steps: f64 = (0..self.len()).filter(is_shared).map(steps).sum();
        if steps == 0.0 {
            return Ok(self.clone());
        }
        let (share, mut rows, mut counts) = ((MAX_STEPS / steps).min(1.0), vec![], vec![]);
        for row in 0..self.len() {
            let count = self.count(row);
            let pieces = if is_shared(&row) { (count as f64 * share).ceil() as u64 } else { 1 };
            rows.extend((0..pieces).map(|_| row));
            counts.extend((0..pieces).map(|piece| (count + piece) / pieces));
        }
        Self { counts: None, ..self.clone() }.select(&rows)?.with_counts(counts)
    }

    /// The symbols and counts of the rows, each cut to `depth` events. A row that has so many is open.
    pub fn first_events(&self, depth: usize) -> Self {
        let (mut symbols, mut offsets, mut endings) = (vec![], vec![0], vec![]);
        for (row, word) in self.words().enumerate() {
            symbols.extend_from_slice(&word[..word.len().min(depth)]);
            offsets.push(symbols.len());
            endings.push(if word.len() >= depth { Ending::Open } else { self.ending(row) });
        }
        let cut = Self::from_valid(self.alphabet.clone(), symbols, offsets);
        Self { counts: self.counts.clone(), endings: Some(endings.into()), ..cut }
    }

    /// Whether the events are activities, whose marks are the times that they took until their own time.
    pub fn has_activities(&self) -> bool {
        self.has_event_times() && self.marks().is_some_and(|marks| marks.working && !marks.at_end)
    }

    /// The sample or, if it has activities, the same with the time that each adds to its case as marks.
    pub fn with_elapsed_marks(&self) -> Result<Self> {
        let Some(marks) = self.marks().filter(|_| self.has_activities()) else {
            return Ok(self.clone());
        };
        let gaps = (0..self.len()).flat_map(|row| self.gaps(row));
        let values = gaps.map(|gap| if gap < 0.0 { 0.0 } else { gap }).collect();
        self.clone().with_marks(Marks { working: false, ..marks.with_values(values) })
    }

    /// Whether each mark after a row's first is the time since the event before.
    pub fn marks_are_waits(&self) -> bool {
        let is_wait = |row, position: usize| {
            let (mark, wait) = (self.word_marks(row)[position], self.wait(row, position));
            // Times may have been rounded to microseconds.
            mark.is_nan() || wait.is_nan() || (mark - wait).abs() <= 2e-6 + 1e-9 * wait
        };
        self.has_event_times()
            && self.marks().is_some_and(|marks| marks.categories.is_none())
            && (0..self.len()).all(|row| (1..self.word(row).len()).all(|at| is_wait(row, at)))
    }

    /// The sample or, if it has over `steps` steps, each distinct trace once, thinned to about so many.
    ///
    /// Which traces stay depends on neither the order of the rows nor chance. Times may be lost.
    pub fn thinned_to(&self, steps: usize) -> Result<Self> {
        let size = |sample: &Self| (sample.nb_events() + sample.len()) as f64;
        if size(self) <= steps as f64 {
            return Ok(self.clone());
        }
        let distinct = self.collapse();
        let share = steps as f64 / size(&distinct);
        if share >= 1.0 {
            return Ok(distinct);
        }
        let kept = |row| {
            let lot = distinct.row_hash(row) as f64 / 2f64.powi(64);
            (share * distinct.count(row) as f64 + lot) as u64
        };
        let thinned = distinct.part(&(0..distinct.len()).map(kept).collect::<Vec<_>>())?;
        Ok(if thinned.is_empty() { distinct } else { thinned })
    }
}
