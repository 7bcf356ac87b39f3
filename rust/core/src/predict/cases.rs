//! What a predictor is given: traces, and what the log says of them besides their symbols.

use serde::{Deserialize, Serialize};

use crate::util::error::ensure;
use crate::{Result, Sample};

/// How an attribute's values were made into numbers. Only categories matter to the core.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// As they are.
    Number,
    /// A span of time, in seconds.
    Span,
    /// A moment, in seconds after the case's start.
    Moment,
    /// An index into the attribute's categories.
    Category,
}

/// Where in a sample an attribute is.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// Among those of the cases.
    Case,
    /// Among those of the events.
    Event,
    /// The events' categorical marks.
    Mark,
    /// The number of cases that are open at each event.
    Workload,
}

/// An attribute that guards may ask about.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Attribute {
    /// Its name in the log.
    pub name: String,
    /// Where it is.
    pub source: Source,
    /// What its values mean.
    pub kind: Kind,
    /// The names of its categories, without the rare ones.
    pub categories: Vec<String>,
}

/// The values of one attribute. NaN is missing, and a category is its index, or −1 if it is rare.
#[derive(Clone, Copy, Debug)]
pub enum Values<'a> {
    /// The log does not have this attribute.
    Absent,
    /// One for each row.
    PerCase(&'a [f64]),
    /// One for each event. A prefix has the latest that is not missing.
    PerEvent(&'a [f64]),
}

/// Traces with their context. Each row is one case, whatever its count.
#[derive(Clone, Copy, Debug)]
pub struct Cases<'a> {
    /// The traces. Real marks are the seconds that each event adds to its case.
    /// For fitting, the pieces of one case must be next to each other.
    pub sample: &'a Sample,
    /// When each case starts, in seconds since 1970, or NaN.
    pub starts: &'a [f64],
    /// The values of each of the predictor's attributes.
    pub attributes: &'a [Values<'a>],
}

impl Cases<'_> {
    pub(super) fn validate(&self, nb_attributes: usize) -> Result<()> {
        let rows = self.sample.len();
        let fits = |values: &Values<'_>| match values {
            Values::Absent => true,
            Values::PerCase(values) => values.len() == rows,
            Values::PerEvent(values) => values.len() == self.sample.nb_events(),
        };
        ensure!(
            self.starts.len() == rows
                && self.attributes.len() == nb_attributes
                && self.attributes.iter().all(fits),
            "the times and attributes do not line up with the {rows} traces"
        );
        Ok(())
    }

    pub(super) fn has_durations(&self) -> bool {
        self.sample.marks().is_some_and(|marks| marks.categories.is_none())
    }

    /// The duration of each of a row's events, and perhaps of its end. Empty without durations.
    pub(super) fn durations(&self, row: usize) -> &[f64] {
        if self.has_durations() { self.sample.word_marks(row) } else { &[] }
    }
}

/// A duration, of which a missing one adds nothing.
pub(super) fn seconds(mark: f64) -> f64 {
    if mark.is_nan() { 0.0 } else { mark }
}
