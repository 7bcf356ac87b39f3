//! What a model remembers of its sample, beyond the counts on its edges.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::waits::Waits;
use super::{Pdfa, StateId};
use crate::util::error::ensure;
use crate::{Alphabet, Result, Sample};

/// Figures about whole traces and their times, which the counts on edges do not determine.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Training {
    /// The number of traces.
    pub traces: u64,
    /// How many of those were taken as independent, if the others were found to be copies.
    #[serde(default)]
    pub originals: Option<u64>,
    /// For each symbol, the traces that have it.
    pub with_symbol: Vec<u64>,
    /// The indices of the symbols that some trace starts with. Files of version 2 lack them.
    #[serde(default)]
    pub first_symbols: Option<Vec<u32>>,
    /// The traces that were taken as still open.
    #[serde(default)]
    pub open: u64,
    /// A [checksum](Sample::mark_checksum) of the marks, by which `certify` knows the sample again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mark_checksum: Option<f32>,
    /// The states whose longest waits the log was too short to show.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cut_short: Vec<StateId>,
    /// How long cases waited before each step, if the sample had times.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waits: Option<Waits>,
    /// Files of version 2 have three quantiles of the traces' durations, which nothing uses.
    #[serde(default, skip_serializing, rename = "durations")]
    _durations: IgnoredAny,
}

impl Training {
    /// The counts of the traces of `sample`, for a model over `alphabet`.
    pub fn new(sample: &Sample, alphabet: &Alphabet) -> Self {
        let ours = sample.alphabet().translate(alphabet);
        let supports = sample.traces_with_symbol();
        let mut with_symbol = vec![0; alphabet.len()];
        for (symbol, traces) in ours.iter().zip(supports) {
            symbol.iter().for_each(|symbol| with_symbol[symbol.index()] = traces);
        }
        let first =
            sample.alphabet().subset(sample.words().filter_map(|trace| trace.first().copied()));
        let mut first: Vec<u32> = first.translate(alphabet).iter().flatten().map(|s| s.0).collect();
        first.sort_unstable();
        let open = (0..sample.len()).filter(|&row| sample.is_open(row));
        Self {
            traces: sample.total(),
            with_symbol,
            first_symbols: Some(first),
            open: open.map(|row| sample.count(row)).sum(),
            mark_checksum: sample.mark_checksum(),
            ..Self::default()
        }
    }

    /// The estimate for a log of so many `traces`, of which the sample was a uniform part.
    pub fn scaled_to(self, traces: u64) -> Self {
        let scale = traces as f64 / self.traces as f64;
        let scaled = |count: u64| ((count as f64 * scale).round() as u64).min(traces);
        Self {
            traces,
            originals: self.originals.map(scaled),
            with_symbol: self.with_symbol.iter().copied().map(scaled).collect(),
            // A rare first symbol may be missing from the part.
            first_symbols: None,
            open: scaled(self.open),
            ..self
        }
    }

    pub(super) fn validate(&self, nb_symbols: usize) -> Result<()> {
        ensure!(
            self.with_symbol.len() == nb_symbols
                && self.with_symbol.iter().chain([&self.open]).all(|&traces| traces <= self.traces),
            "training must have, for each symbol, a count of its traces"
        );
        self.waits.iter().try_for_each(|waits| waits.validate(nb_symbols))
    }
}

impl Pdfa {
    /// The same model, which remembers the sample that it was fitted to. Equality ignores that.
    pub fn trained_on(mut self, training: Training) -> Self {
        self.training = Some(training);
        self
    }

    /// What the model remembers of its sample, if anything.
    pub fn training(&self) -> Option<&Training> {
        self.training.as_ref()
    }
}
