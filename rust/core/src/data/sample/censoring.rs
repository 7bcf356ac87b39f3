//! Three ways to make rows alike again when some were cut off before their end.
//!
//! Rows can be cut at one age, so that all were watched for equally long. The open ones can pass their
//! weight to the finished ones that outlasted them. Or they can be completed from other rows.

use std::cmp::Reverse;
use std::ops::Range;

use rand::RngExt;
use rustc_hash::FxHashMap;

use super::Sample;
use crate::util::random::{self, Stream};
use crate::{Result, Symbol};

/// A finished trace stands for at most this many traces, since the few longest would otherwise decide.
const MAX_WEIGHT: f64 = 5.0;
/// An open row that stands for many traces is completed in at most this many ways.
const MAX_COMPLETIONS: u64 = 256;

/// Rows that were made from those of a sample. They keep their cases, but have no times or endings.
#[derive(Clone, Debug)]
pub struct Derived {
    /// The new rows.
    pub sample: Sample,
    /// For each, the row that it was made from.
    pub rows: Vec<usize>,
}

/// Builds a [`Derived`] row by row.
struct Builder<'a> {
    source: &'a Sample,
    symbols: Vec<Symbol>,
    marks: Vec<f64>,
    offsets: Vec<usize>,
    rows: Vec<usize>,
    counts: Vec<u64>,
}

impl<'a> Builder<'a> {
    fn new(source: &'a Sample) -> Self {
        let (symbols, marks, rows, counts) = Default::default();
        Self { source, symbols, marks, offsets: vec![0], rows, counts }
    }

    /// Adds some events of a row of the source to the row that is being built.
    fn add(&mut self, row: usize, positions: Range<usize>) {
        self.symbols.extend(&self.source.word(row)[positions.clone()]);
        self.marks.extend(self.source.word_marks(row).get(positions).unwrap_or(&[]));
    }

    /// Ends the row that is being built, with the end mark of the row `ends_as` if there is one.
    fn finish(&mut self, row: usize, count: u64, ends_as: Option<usize>) {
        if self.source.marks().is_some_and(|marks| marks.at_end) {
            let mark = ends_as.and_then(|other| self.source.word_marks(other).last());
            self.marks.push(mark.copied().unwrap_or(f64::NAN));
        }
        self.offsets.push(self.symbols.len());
        self.rows.push(row);
        self.counts.push(count);
    }

    fn build(self) -> Derived {
        let Self { source, symbols, marks, offsets, rows, counts } = self;
        let cases = source.cases.as_ref().map(|_| rows.iter().map(|&row| source.case(row)));
        let sample = Sample {
            marks: source.marks().map(|kind| kind.with_values(marks).into()),
            counts: source.counts.is_some().then(|| counts.into()),
            cases: cases.map(|cases| cases.collect::<Vec<_>>().into()),
            ..Sample::from_valid(source.alphabet.clone(), symbols, offsets)
        };
        Derived { sample, rows }
    }
}

impl Sample {
    /// The time from a row's start to each of its events. It is empty if the events have no times.
    pub fn ages(&self, row: usize) -> impl Iterator<Item = f64> {
        self.times().into_iter().flat_map(move |times| {
            let events = times.events.as_ref().map_or(&[][..], |all| &all[self.events(row)]);
            events.iter().map(move |&time| times.unit.between(times.starts[row], time))
        })
    }

    /// Some rows, each as an export would have shown it at an age, which is a time since its start.
    ///
    /// An event without a time stays. A row whose first activity had not yet ended is left out.
    pub fn at_ages(&self, rows: impl Iterator<Item = (usize, f64)>) -> Derived {
        let mut builder = Builder::new(self);
        for (row, limit) in rows {
            let (length, mut kept) = (self.word(row).len(), 0);
            let ages = self.ages(row).chain(std::iter::repeat(f64::NAN)).take(length);
            for (position, _) in ages.enumerate().filter(|(_, age)| age.is_nan() || *age <= limit) {
                builder.add(row, position..position + 1);
                kept += 1;
            }
            if kept > 0 || length == 0 {
                let has_ended = kept == length && !self.is_open(row);
                builder.finish(row, self.count(row), has_ended.then_some(row));
            }
        }
        builder.build()
    }

    /// The finished rows, with counts that let them stand for the open ones too.
    ///
    /// Each open trace shares its weight among those that went on for longer than it was watched: in
    /// time or, without a calendar, in events. That is Kaplan and Meier's estimate (Efron, 1967).
    pub fn finished_with_weights(&self) -> Result<Self> {
        if !self.has_open_rows() {
            return Ok(self.clone());
        }
        let is_timed = self.has_calendar();
        let observed = |row: usize| match (is_timed, self.is_open(row)) {
            (false, _) => self.word(row).len() as f64,
            (true, true) => self.follow_up(row, 0).max(0.0),
            (true, false) => self.ages(row).fold(0.0, f64::max),
        };
        let mut rows: Vec<usize> = (0..self.len()).collect();
        rows.sort_by_cached_key(|&row| (observed(row).to_bits(), self.is_open(row)));
        let (mut counts, mut left) = (vec![0; self.len()], self.total());
        // Fractions of a trace are carried from row to row, so that the counts are whole.
        let (mut weight, mut carried) = (1.0_f64, 0.5);
        for row in rows {
            let count = self.count(row);
            left -= count;
            if self.is_open(row) {
                weight *= (left + count) as f64 / left.max(1) as f64;
            } else {
                carried += count as f64 * (weight.min(MAX_WEIGHT) - 1.0);
                counts[row] = count + carried as u64;
                carried = carried.fract();
            }
        }
        self.part(&counts)
    }

    /// The rows in order, where each open one goes on as a random row did that got further.
    ///
    /// That row had the same past or, if none had, the same last two events, or the same last one. This
    /// assumes that being cut off says nothing of what would have come next.
    pub fn completed(&self, stream: &mut Stream) -> Derived {
        let donors = Donors::new(self);
        let mut builder = Builder::new(self);
        for row in 0..self.len() {
            let count = self.count(row);
            let ways = if self.is_open(row) { count.min(MAX_COMPLETIONS) } else { 1 };
            for way in 0..ways {
                let mut rest = Some((row, 0));
                let mut last = row;
                while let Some((donor, position)) = rest {
                    builder.add(donor, position..self.word(donor).len());
                    (last, rest) = (donor, donors.draw(donor, stream));
                }
                builder.finish(row, (count + way) / ways, Some(last));
            }
        }
        builder.build()
    }
}

/// The places from which other rows went on, for each context that an open row ends in.
struct Donors<'a> {
    sample: &'a Sample,
    /// A row, a position in it, and the traces up to and including it. Finished rows come first, and
    /// then open ones by falling length.
    places: FxHashMap<u64, Vec<(usize, usize, u64)>>,
}

impl<'a> Donors<'a> {
    fn new(sample: &'a Sample) -> Self {
        let open = (0..sample.len()).filter(|&row| sample.is_open(row));
        let wanted = open.filter_map(|row| contexts(sample.word(row)).last()).flatten();
        let mut places: FxHashMap<_, Vec<(_, _, u64)>> = wanted.map(|key| (key, vec![])).collect();
        let mut rows: Vec<usize> = (0..sample.len()).collect();
        rows.sort_by_key(|&row| (sample.is_open(row), Reverse(sample.word(row).len())));
        for row in rows {
            let trace = sample.word(row);
            for (position, keys) in contexts(trace).take(trace.len()).enumerate() {
                for key in keys {
                    let Some(list) = places.get_mut(&key) else { continue };
                    let before = list.last().map_or(0, |place| place.2);
                    list.push((row, position, before.saturating_add(sample.count(row))));
                }
            }
        }
        Self { sample, places }
    }

    /// The row and the position from which `row` goes on, if it is open.
    ///
    /// A donor that is open itself is longer, so a chain of donors comes to an end.
    fn draw(&self, row: usize, stream: &mut Stream) -> Option<(usize, usize)> {
        let (sample, trace) = (self.sample, self.sample.word(row));
        let keys = sample.is_open(row).then(|| contexts(trace).last())??;
        keys.into_iter().find_map(|key| {
            let places = &self.places[&key];
            let usable = places.partition_point(|&(donor, ..)| {
                !sample.is_open(donor) || sample.word(donor).len() > trace.len()
            });
            let lot = stream.random_range(0..places[..usable].last()?.2);
            let (donor, position, _) = places[places.partition_point(|place| place.2 <= lot)];
            Some((donor, position))
        })
    }
}

/// Before each event and after the last: hashes of the whole past, its last two events and its last one.
fn contexts(trace: &[Symbol]) -> impl Iterator<Item = [u64; 3]> {
    const START: [u64; 3] = [0, 1, 2];
    let later = trace.iter().scan(START, |keys, symbol| {
        let [whole, _, last] = *keys;
        *keys = [whole, last, 3].map(|before| random::derive(before, symbol.0.into()));
        Some(*keys)
    });
    std::iter::once(START).chain(later)
}
