//! How a monitor looks in a saved file. Loading validates every part.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use super::cases::Case;
use super::judge::Judge;
use super::trail::SavedTrail;
use super::{Counts, Monitor};
use crate::data::sample::MAX_TOTAL;
use crate::detect::Detector;
use crate::detect::drift::{Drift, FeatureThresholds, SeenFeatures};
use crate::detect::score::Sums;
use crate::util::error::ensure;
use crate::{Error, Name, Result, StateId};

/// All of a monitor but its open cases.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings<'a> {
    detector: Arc<Detector>,
    idle: Option<f64>,
    max_cases: usize,
    #[serde(rename = "usual")]
    thresholds: Cow<'a, FeatureThresholds>,
    drift: Cow<'a, Option<Drift>>,
    other_pair: ((u32, u32), u8),
    counts: Cow<'a, Counts>,
}

/// The number of fields in [`Settings`].
const NB_SETTINGS: usize = 7;

#[derive(Serialize)]
struct SavedMonitor<'a> {
    #[serde(flatten)]
    settings: Settings<'a>,
    cases: CaseList<'a>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedCase {
    id: Name,
    serial: u64,
    touched: u32,
    time: Option<f64>,
    has_gaps: bool,
    alarmed: bool,
    length: u32,
    state: u32,
    previous: (u32, u32),
    sums: Sums,
    seen: SeenFeatures,
    trail: SavedTrail,
}

impl SavedCase {
    fn new(case: &Case, judge: &Judge) -> Self {
        let Case { serial, touched, has_gaps, alarmed, length, sums, seen, .. } = *case;
        let (id, time) = (case.name(), (!case.time.is_nan()).then_some(case.time));
        let (state, previous) = (case.state.0, (case.previous.0.0, case.previous.1));
        let trail = case.trail.saved(judge.layout);
        Self {
            id,
            serial,
            touched,
            time,
            has_gaps,
            alarmed,
            length,
            state,
            previous,
            sums,
            seen,
            trail,
        }
    }

    fn validated(self, judge: &Judge) -> Result<Case> {
        let Self { serial, touched, has_gaps, alarmed, length, state, previous, sums, .. } = self;
        let scorer = &judge.detector.scorer;
        ensure!(
            (state.max(previous.0) as usize) < scorer.model.pdfa().nb_states()
                && scorer.steps.is_event(previous.1 as usize),
            "its state or its last symbol is not the detector's"
        );
        ensure!(sums.weight.min(sums.excess_weight).min(sums.miss) >= 0.0, "it has a negative sum");
        Ok(Case {
            id: self.id.to_string().into(),
            is_number: matches!(self.id, Name::Number(_)),
            serial,
            touched,
            time: self.time.unwrap_or(f64::NAN),
            has_gaps,
            alarmed,
            length,
            state: StateId(state),
            previous: (StateId(previous.0), previous.1),
            sums,
            seen: self.seen,
            trail: self.trail.validated(judge.layout, scorer, length)?,
        })
    }
}

/// Serializes the open cases one at a time, in the order of their starts.
struct CaseList<'a>(&'a Monitor);

impl Serialize for CaseList<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let Monitor { cases, judge, .. } = self.0;
        let saved = |slot: u32| SavedCase::new(&cases.slots[slot as usize], judge);
        serializer.collect_seq(cases.in_order().into_iter().map(saved))
    }
}

impl Serialize for Monitor {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let settings = Settings {
            detector: self.judge.detector.clone(),
            idle: self.options().idle,
            max_cases: self.max_cases,
            thresholds: Cow::Borrowed(&self.judge.features.thresholds),
            drift: Cow::Borrowed(&self.drift),
            other_pair: self.other_pair,
            counts: Cow::Borrowed(&self.counts),
        };
        SavedMonitor { settings, cases: CaseList(self) }.serialize(serializer)
    }
}

impl Settings<'_> {
    /// The monitor with no open case.
    fn validated(self) -> Result<Monitor> {
        let Self { detector, idle, max_cases, thresholds, drift, other_pair, counts } = self;
        let Counts { events, cases: started, alarms, late, dropped, .. } = *counts;
        ensure!(
            [events, started, alarms, late, dropped].iter().all(|&count| count <= MAX_TOTAL),
            "its counts are past {MAX_TOTAL}"
        );
        let judge = Judge::new(detector, thresholds.into_owned())?;
        let mut monitor = Monitor::empty(judge, idle, max_cases, drift.into_owned())?;
        (monitor.other_pair, monitor.counts) = (other_pair, counts.into_owned());
        Ok(monitor)
    }
}

/// Adds each saved case to a monitor as it is parsed, so that no second copy of them is held.
struct CaseLoader {
    monitor: Monitor,
    serials: Vec<u64>,
}

impl CaseLoader {
    fn new<E: de::Error>(fields: &Fields) -> std::result::Result<Self, E> {
        let text = serde_json::to_string(fields).map_err(E::custom)?;
        let settings: Settings<'_> = serde_json::from_str(&text).map_err(E::custom)?;
        Ok(Self { monitor: settings.validated().map_err(E::custom)?, serials: vec![] })
    }

    fn add(&mut self, case: SavedCase) -> Result<()> {
        let (monitor, id) = (&mut self.monitor, case.id.to_string());
        ensure!(
            self.serials.last() < Some(&case.serial) && case.serial < monitor.counts.cases,
            "the open cases must be in the order of their starts"
        );
        ensure!(monitor.nb_open() < monitor.max_cases, "more than max_cases cases are open");
        ensure!(!monitor.is_open(&id), "the case {id:?} is open twice");
        self.serials.push(case.serial);
        let located = |error| Error::Invalid(format!("the case {id:?}: {error}"));
        let slot = monitor.cases.insert(case.validated(&monitor.judge).map_err(located)?);
        monitor.schedule(slot);
        Ok(())
    }

    fn finish(self) -> Result<Monitor> {
        let Monitor { drift, judge, counts, .. } = &self.monitor;
        if let Some(drift) = drift {
            drift.validate(judge.features.list.len(), counts.cases, &self.serials)?;
        }
        Ok(self.monitor)
    }
}

impl<'de> DeserializeSeed<'de> for CaseLoader {
    type Value = Monitor;

    fn deserialize<D: Deserializer<'de>>(self, cases: D) -> std::result::Result<Monitor, D::Error> {
        cases.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for CaseLoader {
    type Value = Monitor;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a list of cases")
    }

    fn visit_seq<A: SeqAccess<'de>>(
        mut self,
        mut cases: A,
    ) -> std::result::Result<Monitor, A::Error> {
        while let Some(case) = cases.next_element()? {
            self.add(case).map_err(de::Error::custom)?;
        }
        self.finish().map_err(de::Error::custom)
    }
}

/// The fields of a saved monitor, as JSON.
type Fields = BTreeMap<String, Box<RawValue>>;

struct MonitorVisitor;

impl<'de> Visitor<'de> for MonitorVisitor {
    type Value = Monitor;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a monitor")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> std::result::Result<Monitor, A::Error> {
        let mut fields = Fields::new();
        while let Some(key) = map.next_key::<String>()? {
            if key == "cases" && fields.len() >= NB_SETTINGS {
                return map.next_value_seed(CaseLoader::new(&fields)?);
            }
            fields.insert(key, map.next_value()?);
        }
        // A tool has moved the cases from the end, as by sorting the keys.
        let cases = fields.remove("cases").ok_or_else(|| de::Error::missing_field("cases"))?;
        CaseLoader::new(&fields)?.deserialize(&*cases).map_err(de::Error::custom)
    }
}

impl<'de> Deserialize<'de> for Monitor {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_map(MonitorVisitor)
    }
}

impl crate::util::store::Stored for Monitor {
    const KIND: &str = "monitor";
}
