//! What a model remembers of its sample, so that an answer can say when the sample disagrees.

use serde::{Deserialize, Serialize};

use super::Pdfa;
use crate::numeric::quantile::{Tie, quantile};
use crate::{Alphabet, Sample};

/// The levels of the quantiles that are kept.
const LEVELS: [f64; 3] = [0.5, 0.9, 0.99];

/// Figures about whole traces, which the counts on edges do not determine.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Training {
    /// The number of traces.
    pub traces: u64,
    /// How many of those were taken as independent, if the others were found to be copies.
    #[serde(default)]
    pub originals: Option<u64>,
    /// For each symbol, the traces that have it.
    pub with_symbol: Vec<u64>,
    /// With real marks, levels and the quantiles there of the sum of a trace's marks.
    pub durations: Vec<(f64, f64)>,
}

impl Training {
    /// The figures of `sample`, for a model over `alphabet`.
    pub fn new(sample: &Sample, alphabet: &Alphabet) -> Self {
        // By the sample's symbol: the last row that had it, and the traces so far.
        let mut seen = vec![(usize::MAX, 0); sample.alphabet().len()];
        for (row, word) in sample.words().enumerate() {
            let count = sample.count(row);
            for symbol in word {
                let (last, traces) = &mut seen[symbol.index()];
                *traces += count * u64::from(std::mem::replace(last, row) != row);
            }
        }
        let theirs = alphabet.translate(sample.alphabet());
        let with_symbol = theirs.iter().map(|same| same.map_or(0, |s| seen[s.index()].1)).collect();
        Self { traces: sample.total(), originals: None, with_symbol, durations: durations(sample) }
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

fn durations(sample: &Sample) -> Vec<(f64, f64)> {
    if sample.marks().is_none_or(|marks| marks.categories.is_some()) {
        return vec![];
    }
    let sum = |row| sample.word_marks(row).iter().filter(|mark| !mark.is_nan()).sum::<f64>() + 0.0;
    let mut sums: Vec<_> =
        (0..sample.len()).map(|row| (sum(row), sample.count(row) as f64)).collect();
    let at = |level| quantile(&mut sums, level, Tie::Lower).map(|sum| (level, sum));
    LEVELS.into_iter().filter_map(at).filter(|entry| entry.1.is_finite()).collect()
}
