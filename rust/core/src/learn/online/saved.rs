//! How a reservoir looks in a saved file. It holds the thinning that is due, so that a loaded
//! reservoir goes on exactly as the saved one would.

use std::borrow::Cow;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Reservoir;
use super::names::Names;
use super::rows::Rows;
use crate::data::sample::MAX_TOTAL;
use crate::util::error::ensure;
use crate::util::store::Stored;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedReservoir<'a> {
    memory_budget: usize,
    half_life: Option<f64>,
    seed: u64,
    batches: u64,
    seen: u64,
    log_rate: f64,
    clock: f64,
    compacted: usize,
    seconds: bool,
    symbols: Cow<'a, Names>,
    categories: Option<Cow<'a, Names>>,
    end_marks: Option<bool>,
    codes: Cow<'a, [u32]>,
    offsets: Cow<'a, [usize]>,
    counts: Cow<'a, [u64]>,
    arrivals: Cow<'a, [f64]>,
    /// Whether each row is an open trace. It is left out if none ever was.
    #[serde(default, skip_serializing_if = "<[bool]>::is_empty")]
    open: Cow<'a, [bool]>,
    /// For each row, its waits if they are kept. A missing one is null.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    waits: Vec<Vec<Option<f64>>>,
    /// A missing mark is null.
    #[serde(deserialize_with = "null_as_nan")]
    marks: Cow<'a, [f64]>,
}

fn null_as_nan<'de, 'a, D: Deserializer<'de>>(deserializer: D) -> Result<Cow<'a, [f64]>, D::Error> {
    let marks = Vec::<Option<f64>>::deserialize(deserializer)?;
    Ok(marks.iter().map(|mark| mark.map_or(f64::NAN, |mark| mark + 0.0)).collect())
}

impl Serialize for Reservoir {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        SavedReservoir {
            memory_budget: self.budget,
            half_life: self.half_life,
            seed: self.seed,
            batches: self.batches,
            seen: self.seen,
            log_rate: self.log_rate,
            clock: self.clock,
            compacted: self.compacted,
            seconds: self.seconds,
            symbols: Cow::Borrowed(&self.symbols),
            categories: self.categories.as_ref().map(Cow::Borrowed),
            end_marks: self.rows.at_end,
            codes: Cow::Borrowed(bytemuck::cast_slice(&self.rows.symbols)),
            offsets: Cow::Borrowed(&self.rows.offsets),
            counts: Cow::Borrowed(&self.rows.counts),
            arrivals: Cow::Borrowed(&self.rows.arrivals),
            open: Cow::Borrowed(&self.rows.open),
            waits: self
                .rows
                .waits
                .iter()
                .map(|own| own.iter().copied().map(Some).collect())
                .collect(),
            marks: Cow::Borrowed(&self.rows.marks),
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Reservoir {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        SavedReservoir::deserialize(deserializer)?.validated().map_err(Error::custom)
    }
}

impl SavedReservoir<'_> {
    fn validated(self) -> crate::Result<Reservoir> {
        let Self { batches, seen, log_rate, clock, compacted, seconds, .. } = self;
        let rows = Rows {
            symbols: bytemuck::cast_vec(self.codes.into_owned()),
            marks: self.marks.into_owned(),
            at_end: self.end_marks,
            offsets: self.offsets.into_owned(),
            counts: self.counts.into_owned(),
            arrivals: self.arrivals.into_owned(),
            open: self.open.into_owned(),
            waits: self
                .waits
                .iter()
                .map(|own| own.iter().map(|wait| wait.unwrap_or(f64::NAN)).collect())
                .collect(),
            nb_waits: self.waits.iter().map(Vec::len).sum(),
        };
        let symbols = self.symbols.into_owned().measured();
        let categories = self.categories.map(|names| names.into_owned().measured());
        ensure!(
            rows.at_end.is_some() || (rows.marks.is_empty() && categories.is_none()),
            "there are marks or categories, but end_marks is null"
        );
        let kept = rows.clone().into_sample(&symbols, categories.as_ref(), seconds)?.total();
        ensure!(
            kept.max(batches) <= seen && seen <= MAX_TOTAL,
            "{kept} traces cannot be kept of {seen} that were seen in {batches} batches"
        );
        ensure!(log_rate <= 0.0, "log_rate must not be positive, but is {log_rate}");
        ensure!(
            clock >= 0.0
                && rows.arrivals.len() == rows.counts.len()
                && rows.arrivals.iter().all(|arrival| (0.0..=clock).contains(arrival)),
            "each row needs one arrival, from 0 to the clock"
        );
        let empty = Reservoir::new(self.memory_budget, self.half_life, self.seed)?;
        ensure!(compacted <= empty.budget, "compacted is above memory_budget");
        Ok(Reservoir {
            batches,
            seen,
            log_rate,
            clock,
            compacted,
            seconds,
            symbols,
            categories,
            rows,
            ..empty
        })
    }
}

impl Stored for Reservoir {
    const KIND: &str = "online_learner";
}
