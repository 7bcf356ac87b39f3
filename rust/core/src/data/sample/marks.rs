//! The values that events carry: durations, outputs and the like.

use std::sync::Arc;

use crate::util::error::ensure;
use crate::{Alphabet, Result, Sample};

/// One mark per event of a [`Sample`], flat and in row order.
#[derive(Clone, Debug)]
pub struct Marks {
    /// Finite real numbers, or indices into `categories`. NaN is a missing mark.
    pub values: Vec<f64>,
    /// The categories' names, or `None` for real marks.
    pub categories: Option<Arc<Alphabet>>,
    /// Whether each row has one more mark, after its last symbol's, for its end.
    pub at_end: bool,
    /// Whether the marks are durations in seconds.
    pub seconds: bool,
    /// Whether each mark is the time that its activity took, which ended at the event's time.
    pub working: bool,
}

impl Marks {
    /// One mark per symbol: real numbers of no stated unit, or indices into `categories`.
    pub fn new(values: Vec<f64>, categories: Option<Arc<Alphabet>>) -> Self {
        Self { values, categories, at_end: false, seconds: false, working: false }
    }

    /// The marks of `sample` whose row `i` is `values[offsets[i]..offsets[i + 1]]`.
    ///
    /// The first row shows whether there are end marks, and all the others must agree.
    pub fn for_rows(
        sample: &Sample,
        values: Vec<f64>,
        offsets: &[usize],
        categories: Option<Arc<Alphabet>>,
    ) -> Result<Self> {
        let rows = offsets.len().saturating_sub(1);
        ensure!(
            rows == sample.len(),
            "there are marks for {rows} rows, but {} traces",
            sample.len()
        );
        let at_end = rows > 0 && offsets[1] == sample.word(0).len() + 1;
        for (row, (word, ends)) in sample.words().zip(offsets.windows(2)).enumerate() {
            ensure!(
                ends[1] - ends[0] == word.len() + usize::from(at_end),
                "row {row} has a trace of length {} and marks of length {}: each trace needs one mark per symbol or, throughout the sample, one more for its end",
                word.len(),
                ends[1] - ends[0]
            );
        }
        Ok(Self { at_end, ..Self::new(values, categories) })
    }

    /// Marks of the same kind with other values.
    pub fn with_values(&self, values: Vec<f64>) -> Self {
        Self { values, categories: self.categories.clone(), ..*self }
    }

    /// The kind of the marks, in words.
    pub fn kind(&self) -> &'static str {
        if self.categories.is_some() { "categorical" } else { "real" }
    }

    /// The same categorical marks as indices into `categories`; one that it lacks becomes missing.
    pub fn recode(&self, categories: &Arc<Alphabet>) -> Self {
        let Some(own) = &self.categories else { return self.clone() };
        let table = own.translate(categories);
        let recode = |&value: &f64| {
            let category = if value.is_nan() { None } else { table[value as usize] };
            category.map_or(f64::NAN, |category| f64::from(category.0))
        };
        Self {
            values: self.values.iter().map(recode).collect(),
            categories: Some(categories.clone()),
            ..*self
        }
    }

    /// What is wrong with `value` as one of these marks, if anything.
    #[inline]
    pub(super) fn fault(&self, value: f64) -> Option<&'static str> {
        match &self.categories {
            None => value.is_infinite().then_some("marks must be finite or missing"),
            _ if value.is_nan() => None,
            Some(categories) => {
                let known = value.fract() == 0.0 && (0.0..categories.len() as f64).contains(&value);
                (!known).then_some("it is not the index of a category")
            }
        }
    }
}

impl Sample {
    /// A number that two samples of a source seldom share, whatever the order of the rows.
    ///
    /// It is the mean size of the real marks, or the chance that two marks have the same category.
    pub fn mark_checksum(&self) -> Option<f32> {
        let categories = self.marks()?.categories.as_ref();
        let (mut sums, mut total) = (vec![0.0; categories.map_or(1, |names| names.len())], 0.0);
        for row in 0..self.len() {
            let count = self.count(row) as f64;
            for &mark in self.word_marks(row).iter().filter(|mark| !mark.is_nan()) {
                total += count;
                match categories {
                    Some(_) => sums[mark as usize] += count,
                    None => sums[0] += count * mark.abs(),
                }
            }
        }
        let power = if categories.is_some() { 2 } else { 1 };
        let checksum = sums.iter().map(|sum| (sum / total).powi(power)).sum::<f64>() as f32;
        checksum.is_finite().then_some(checksum)
    }
}
