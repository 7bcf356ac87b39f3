//! When a sample's events happened, when observation stopped, and which traces had not ended by then.

use bytemuck::{Pod, Zeroable};

use super::Sample;
use crate::util::error::ensure;
use crate::{Error, Result};

/// In a log with a calendar, cases start over at least this share of the time that it covers.
const LEAST_SPREAD_OF_STARTS: f64 = 0.02;

/// A point in time, in eight bytes. Its [`TimeUnit`] says how to read them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Instant(pub i64);

/// How a sample's instants are stored. Each is the layout of a NumPy type, which can then view them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeUnit {
    /// Nanoseconds since 1970. The least integer is a missing time.
    Nanoseconds,
    /// Microseconds since 1970, which also span the years that nanoseconds cannot.
    Microseconds,
    /// The bits of a float, in a unit that the source did not state. NaN is a missing time.
    Number,
}

impl TimeUnit {
    /// The instant that stands for an unknown time.
    pub fn missing(self) -> Instant {
        match self {
            Self::Number => Instant(f64::NAN.to_bits() as i64),
            _ => Instant(i64::MIN),
        }
    }

    /// The time from `earlier` to `later`: in seconds for dates, and NaN if either is missing.
    #[inline]
    pub fn between(self, earlier: Instant, later: Instant) -> f64 {
        let per_second = match self {
            Self::Number => {
                return f64::from_bits(later.0 as u64) - f64::from_bits(earlier.0 as u64);
            }
            _ if earlier.0 == i64::MIN || later.0 == i64::MIN => return f64::NAN,
            Self::Nanoseconds => 1e9,
            Self::Microseconds => 1e6,
        };
        let ticks = later.0.abs_diff(earlier.0) as f64;
        (if later.0 < earlier.0 { -ticks } else { ticks }) / per_second
    }

    /// The instant that comes `time` after `earlier`, where `time` is as [`between`](Self::between) gives it.
    pub fn after(self, earlier: Instant, time: f64) -> Instant {
        match self {
            Self::Number => Instant((self.value(earlier) + time).to_bits() as i64),
            _ if earlier == self.missing() || time.is_nan() => self.missing(),
            Self::Nanoseconds => Instant(earlier.0.saturating_add((time * 1e9).round() as i64)),
            Self::Microseconds => Instant(earlier.0.saturating_add((time * 1e6).round() as i64)),
        }
    }

    /// The instant as a number: the seconds since 1970 for a date, and NaN if it is missing.
    #[inline]
    pub fn value(self, instant: Instant) -> f64 {
        self.between(Instant(0), instant)
    }
}

/// The times of a [`Sample`].
#[derive(Clone, Debug)]
pub struct Times {
    /// The unit of all the instants.
    pub unit: TimeUnit,
    /// Each event's time, aligned with the sample's symbols; `None` if only the starts are known.
    pub events: Option<Vec<Instant>>,
    /// When each row starts: at its first event or, where activities take time, when the first began.
    pub starts: Vec<Instant>,
    /// When observation of each row stopped. Rows differ only if they come from different sources.
    pub cutoffs: Vec<Instant>,
}

/// Whether a row's trace is known to have ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Ending {
    /// Nobody said. It counts as finished, unless the sample's times show that it may not be.
    #[default]
    Unknown,
    /// It ended with its last event.
    Finished,
    /// It was still running when observation stopped, so it has no end step.
    Open,
}

impl Times {
    /// The times of these rows of `sample`.
    pub(super) fn select(&self, sample: &Sample, rows: &[usize]) -> Self {
        let of_events = |all: &Vec<Instant>| {
            rows.iter().flat_map(|&row| &all[sample.events(row)]).copied().collect()
        };
        Self {
            unit: self.unit,
            events: self.events.as_ref().map(of_events),
            starts: rows.iter().map(|&row| self.starts[row]).collect(),
            cutoffs: rows.iter().map(|&row| self.cutoffs[row]).collect(),
        }
    }

    /// The times of the rows of both samples. Those that one sample lacks are missing.
    pub(super) fn concat(samples: [&Sample; 2]) -> Result<Option<Self>> {
        let units: Vec<_> = samples.iter().filter_map(|part| Some(part.times()?.unit)).collect();
        let unit = match units[..] {
            [] => return Ok(None),
            [a, b] if a != b && units.contains(&TimeUnit::Number) => {
                return Err(Error::Invalid(
                    "one sample's times are dates and the other's are plain numbers: read the numbers with time_unit=, or either with time=False".into(),
                ));
            }
            [a, b] if a != b => common_date_unit(samples),
            [unit, ..] => unit,
        };
        let join = |array: fn(&Times) -> Option<&Vec<Instant>>, len: fn(&Sample) -> usize| {
            let mut joined = Vec::with_capacity(samples.iter().map(|part| len(part)).sum());
            for part in samples {
                match part.times().and_then(|times| Some((times.unit, array(times)?))) {
                    Some((from, instants)) => {
                        joined.extend(instants.iter().map(|&time| convert(time, from, unit)));
                    }
                    None => joined.resize(joined.len() + len(part), unit.missing()),
                }
            }
            joined
        };
        let has_events =
            samples.iter().any(|part| part.times().is_some_and(|t| t.events.is_some()));
        Ok(Some(Self {
            unit,
            events: has_events.then(|| join(|times| times.events.as_ref(), Sample::nb_events)),
            starts: join(|times| Some(&times.starts), Sample::len),
            cutoffs: join(|times| Some(&times.cutoffs), Sample::len),
        }))
    }
}

/// Nanoseconds if they can hold every date of both samples, and otherwise microseconds.
fn common_date_unit(samples: [&Sample; 2]) -> TimeUnit {
    let coarse = samples.into_iter().filter_map(Sample::times);
    let mut instants = coarse
        .filter(|times| times.unit == TimeUnit::Microseconds)
        .flat_map(|t| t.starts.iter().chain(&t.cutoffs).chain(t.events.iter().flatten()));
    let fits = instants.all(|time| time.0 == i64::MIN || time.0.checked_mul(1000).is_some());
    if fits { TimeUnit::Nanoseconds } else { TimeUnit::Microseconds }
}

fn convert(instant: Instant, from: TimeUnit, to: TimeUnit) -> Instant {
    match to {
        _ if from == to || instant == from.missing() => instant,
        TimeUnit::Nanoseconds => Instant(instant.0 * 1000),
        _ => Instant(instant.0.div_euclid(1000)),
    }
}

impl Sample {
    /// The same rows with these times.
    pub fn with_times(self, times: Times) -> Result<Self> {
        let events = times.events.as_ref().map_or(self.nb_events(), Vec::len);
        ensure!(events == self.nb_events(), "{events} times for {} events", self.nb_events());
        ensure!(
            times.starts.len() == self.len() && times.cutoffs.len() == self.len(),
            "each of the {} rows needs a start and a cut-off",
            self.len()
        );
        Ok(Self { times: Some(times.into()), ..self })
    }

    /// The same rows with no times. Those that were said to be open stay so.
    pub fn without_times(&self) -> Self {
        Self { times: None, ..self.clone() }
    }

    /// The times, if the source had any.
    pub fn times(&self) -> Option<&Times> {
        self.times.as_deref()
    }

    /// The same rows, each of which is said to have ended or not.
    pub fn with_endings(self, endings: Vec<Ending>) -> Result<Self> {
        let (given, rows) = (endings.len(), self.len());
        ensure!(given == rows, "unfinished has {given} values for {rows} rows");
        let is_stated = endings.iter().any(|&ending| ending != Ending::Unknown);
        Ok(Self { endings: is_stated.then(|| endings.into()), ..self })
    }

    /// The same rows, with nothing said of their endings.
    pub fn without_endings(&self) -> Self {
        Self { endings: None, ..self.clone() }
    }

    /// What is known of how one row ends.
    #[inline]
    pub fn ending(&self, row: usize) -> Ending {
        self.endings.as_ref().map_or(Ending::Unknown, |endings| endings[row])
    }

    /// Whether one row is said to be still running.
    #[inline]
    pub fn is_open(&self, row: usize) -> bool {
        self.ending(row) == Ending::Open
    }

    /// Whether any row is said to be still running.
    pub fn has_open_rows(&self) -> bool {
        self.endings.as_ref().is_some_and(|endings| endings.contains(&Ending::Open))
    }

    /// The time before each of a row's events, from the one before or from the row's start.
    ///
    /// It is empty if the events have no times.
    pub fn gaps(&self, row: usize) -> impl Iterator<Item = f64> {
        self.times().into_iter().flat_map(move |times| {
            let events = times.events.as_ref().map_or(&[][..], |all| &all[self.events(row)]);
            events.iter().scan(times.starts[row], |before, &time| {
                Some(times.unit.between(std::mem::replace(before, time), time))
            })
        })
    }

    /// Whether the events have times.
    pub fn has_event_times(&self) -> bool {
        self.times().is_some_and(|times| times.events.is_some())
    }

    /// The wait for the event at `position`, since the one before. NaN if there is no such pair.
    #[inline]
    pub fn wait(&self, row: usize, position: usize) -> f64 {
        let Some(Times { unit, events: Some(events), .. }) = self.times() else { return f64::NAN };
        match events[self.events(row)].get(position.wrapping_sub(1)..=position) {
            Some(&[before, after]) => unit.between(before, after),
            _ => f64::NAN,
        }
    }

    /// How long a row was observed after its first `position` events, or NaN if that is not known.
    #[inline]
    pub fn follow_up(&self, row: usize, position: usize) -> f64 {
        let Some(times @ Times { events: Some(events), .. }) = self.times() else {
            return f64::NAN;
        };
        let since = events[self.events(row)][..position].last().unwrap_or(&times.starts[row]);
        let time = times.unit.between(*since, times.cutoffs[row]);
        if time < 0.0 { 0.0 } else { time }
    }

    /// How long a row had run by the last of its first `position` events, or 0 if that is not known.
    #[inline]
    pub fn age(&self, row: usize, position: usize) -> f64 {
        let Some(times @ Times { events: Some(events), .. }) = self.times() else { return 0.0 };
        let last = events[self.events(row)][..position].last();
        last.map_or(0.0, |&last| times.unit.between(times.starts[row], last).max(0.0))
    }

    /// Whether the rows start at different times of one calendar, so that they can show a cut-off.
    ///
    /// Times that count from each case's own start do not: the starts then lie close together.
    pub fn has_calendar(&self) -> bool {
        let Some(times) = self.times().filter(|times| times.events.is_some()) else { return false };
        let values = |instants: &[Instant]| {
            let values = instants.iter().map(|&instant| times.unit.value(instant));
            values.fold((f64::NAN, f64::NAN), |(low, high), x| (low.min(x), high.max(x)))
        };
        let ((first, last), (_, cutoff)) = (values(&times.starts), values(&times.cutoffs));
        last - first > LEAST_SPREAD_OF_STARTS * (cutoff - first).max(0.0)
    }

    /// How long a row had been silent when observation stopped, or NaN if that is not known.
    pub fn silence(&self, row: usize) -> f64 {
        self.follow_up(row, self.word(row).len())
    }
}
