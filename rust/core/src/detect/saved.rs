//! How a detector looks in a saved file. Loading validates every part.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::calibration::{Calibration, Joint};
use super::drift::Baseline;
use super::ranks::{BandedRanks, Ranks};
use super::rules::Rules;
use super::score::{Constants, Scorer};
use super::tails::BY_DENSITY;
use super::{Detector, Model, least_held_out, version1};
use crate::Result;
use crate::util::error::ensure;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedDetector<'a> {
    false_alarm_rate: f64,
    model: Model,
    rules: Cow<'a, Rules>,
    constants: Constants,
    complete: Cow<'a, BandedRanks>,
    running: Cow<'a, Ranks>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    joint: Option<Cow<'a, Joint>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    baseline: Option<Cow<'a, Baseline>>,
}

impl SavedDetector<'_> {
    fn validated(self) -> Result<Detector> {
        let Self { false_alarm_rate, model, rules, constants, complete, running, joint, baseline } =
            self;
        let (total, needed) = (complete.total(), least_held_out(false_alarm_rate)?);
        ensure!(
            joint.is_some() == constants.traces.is_some(),
            "it has only one of the joint calibration and the number of training traces"
        );
        let (complete, running) = (complete.into_owned(), running.into_owned());
        let (calibration, tail) = match joint.map(Cow::into_owned) {
            Some(joint) => (Calibration::Joint { complete, running, joint }, BY_DENSITY),
            None => {
                (Calibration::Version1(version1::Calibration { complete, running }), version1::TAIL)
            }
        };
        calibration.validate()?;
        ensure!(
            total as f64 >= needed,
            "a false-alarm rate of {false_alarm_rate:?} needs {needed} held-out traces, and there are {total}"
        );
        let scorer = Scorer::new(model, rules.into_owned(), constants, tail)?;
        let baseline = baseline.map(Cow::into_owned);
        baseline.iter().try_for_each(|baseline| baseline.validate(&scorer))?;
        Ok(Detector { false_alarm_rate, scorer, calibration, baseline })
    }
}

impl Serialize for Detector {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let (complete, running, joint) = self.calibration.parts();
        SavedDetector {
            false_alarm_rate: self.false_alarm_rate,
            model: self.scorer.model.clone(),
            rules: Cow::Borrowed(&self.scorer.rules),
            constants: self.scorer.constants,
            complete: Cow::Borrowed(complete),
            running: Cow::Borrowed(running),
            joint: joint.map(Cow::Borrowed),
            baseline: self.baseline.as_ref().map(Cow::Borrowed),
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Detector {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        SavedDetector::deserialize(deserializer)?.validated().map_err(serde::de::Error::custom)
    }
}

impl crate::util::store::Stored for Detector {
    const KIND: &str = "detector";
}
