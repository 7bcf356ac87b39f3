//! What is known of a case after each of its events. It is only ever shown the past.

use serde::{Deserialize, Serialize};

use crate::model::walk::{Step, Walk};
use crate::predict::cases::{Cases, Values, seconds};
use crate::{StateId, Symbol};

const HOUR: f64 = 3600.0;
const DAY: f64 = 24.0 * HOUR;

/// Something that a guard can ask of a prefix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Feature {
    /// The automaton's state.
    State,
    /// The latest symbol.
    Last,
    /// The symbol before that.
    Previous,
    /// The number of events.
    Length,
    /// How often the symbol of this index has occurred.
    Count(usize),
    /// The seconds from the start to the latest event.
    Elapsed,
    /// The latest event's duration.
    Gap,
    /// The seconds from the last occurrence of a symbol to the latest event; infinite if none.
    Since(usize),
    /// The latest event's hour, from 0 to 23.
    Hour,
    /// Its day of the week, from 0 for Monday.
    Weekday,
    /// Its day of the month, from 1.
    Day,
    /// When the case started. One without a start is taken to be new.
    Start,
    /// The attribute of this index.
    Attribute(usize),
}

impl Feature {
    /// The units in which its values are read, from the largest.
    pub(super) fn units(self) -> &'static [f64] {
        match self {
            Self::Elapsed | Self::Gap | Self::Since(_) | Self::Start => {
                &crate::numeric::rounding::TIME_UNITS
            }
            _ => &[],
        }
    }
}

/// The day of the month, so many days after 1970 began.
///
/// Years are counted from March, so that a leap day comes last and every five months have 153 days.
fn day_of_month(days: i32) -> f64 {
    const MARCH_2000: i64 = 11_017;
    let mut day = (i64::from(days) - MARCH_2000).rem_euclid(146_097);
    for (length, most) in [(36_524, 3), (1461, 24), (365, 3)] {
        day -= length * (day / length).min(most);
    }
    ((5 * day + 2) % 153 / 5 + 1) as f64
}

/// Walks through cases, one event at a time.
pub struct Prefix<'a> {
    walk: &'a Walk<'a>,
    cases: &'a Cases<'a>,
    timed: bool,
    /// The case.
    pub row: usize,
    /// How many of its events have been read.
    pub position: usize,
    pub state: StateId,
    /// The latest two symbols, or NaN.
    latest: [f64; 2],
    length: usize,
    elapsed: f64,
    gap: f64,
    /// By symbol, its count and the time elapsed at its last occurrence.
    occurrences: Vec<(u32, f64)>,
    /// The symbols whose count is positive.
    seen: Vec<Symbol>,
    attributes: Vec<f64>,
}

const NEVER: (u32, f64) = (0, f64::NEG_INFINITY);

impl<'a> Prefix<'a> {
    /// `walk` is that of the cases' sample, without ends.
    pub fn new(walk: &'a Walk<'a>, cases: &'a Cases<'a>) -> Self {
        Self {
            walk,
            cases,
            timed: cases.has_durations(),
            row: 0,
            position: 0,
            state: StateId::INITIAL,
            latest: [f64::NAN; 2],
            length: 0,
            elapsed: 0.0,
            gap: f64::NAN,
            occurrences: vec![NEVER; walk.pdfa().alphabet().len()],
            seen: vec![],
            attributes: vec![f64::NAN; cases.attributes.len()],
        }
    }

    /// Shows `visit` every prefix of a case, from the empty one to the whole.
    pub fn walk(&mut self, row: usize, mut visit: impl FnMut(&Self)) {
        (self.row, self.position, self.state, self.length) = (row, 0, StateId::INITIAL, 0);
        (self.latest, self.elapsed, self.gap) = ([f64::NAN; 2], 0.0, f64::NAN);
        for (latest, values) in self.attributes.iter_mut().zip(self.cases.attributes) {
            *latest = if let Values::PerCase(values) = values { values[row] } else { f64::NAN };
        }
        visit(self);
        let walk = self.walk;
        walk.follow(row, |step| {
            self.read(step);
            visit(self);
        });
        self.seen.drain(..).for_each(|symbol| self.occurrences[symbol.index()] = NEVER);
    }

    /// A symbol that the model lacks only lets time pass and brings its attributes.
    fn read(&mut self, step: Step) {
        let event = self.cases.sample.offsets()[self.row] + self.position;
        for (latest, values) in self.attributes.iter_mut().zip(self.cases.attributes) {
            match values {
                Values::PerEvent(values) if !values[event].is_nan() => *latest = values[event],
                _ => {}
            }
        }
        self.position += 1;
        self.gap = if self.timed { step.mark } else { f64::NAN };
        self.elapsed += seconds(self.gap);
        let symbol = step.symbol;
        if symbol.index() >= self.occurrences.len() {
            return;
        }
        self.state = step.next;
        self.latest = [symbol.0.into(), self.latest[0]];
        self.length += 1;
        let (count, time) = &mut self.occurrences[symbol.index()];
        self.seen.extend((*count == 0).then_some(symbol));
        (*count, *time) = (count.saturating_add(1), self.elapsed);
    }

    /// NaN if the value is missing, and `None` if these cases cannot tell it.
    #[inline]
    pub fn value(&self, feature: Feature) -> Option<f64> {
        let timed = |value: f64| self.timed.then_some(value);
        let moment = || timed(self.cases.starts[self.row] + self.elapsed);
        match feature {
            Feature::State => Some(self.state.0.into()),
            Feature::Last => Some(self.latest[0]),
            Feature::Previous => Some(self.latest[1]),
            Feature::Length => Some(self.length as f64),
            Feature::Count(symbol) => Some(self.occurrences[symbol].0.into()),
            Feature::Elapsed => timed(self.elapsed),
            Feature::Gap => timed(self.gap),
            Feature::Since(symbol) => timed(self.elapsed - self.occurrences[symbol].1),
            Feature::Hour => moment().map(|t| (t / HOUR).floor().rem_euclid(24.0)),
            // 1970 began on a Thursday.
            Feature::Weekday => moment().map(|t| ((t / DAY).floor() + 3.0).rem_euclid(7.0)),
            Feature::Day => moment()
                .map(|t| if t.is_nan() { t } else { day_of_month((t / DAY).floor() as i32) }),
            Feature::Start => Some(self.cases.starts[self.row].min(f64::INFINITY)),
            Feature::Attribute(index) => match self.cases.attributes[index] {
                Values::Absent => None,
                _ => Some(self.attributes[index]),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn days_of_the_month_follow_the_calendar_from_1600_to_2400() {
        let mut days = -135_140;
        for year in 1600..=2400 {
            let leap = i32::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
            for length in [31, 28 + leap, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31] {
                for day in 1..=length {
                    assert_eq!(day_of_month(days), f64::from(day));
                    days += 1;
                }
            }
        }
    }
}
