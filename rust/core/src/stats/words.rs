//! The traces as tests and bounds read them: distinct, counted, and split at random.

use crate::{Job, Pdfa, Result, Sample, Trie};

/// Each trace once, with its count, in dictionary order. The model's symbols keep their numbers.
pub fn distinct(model: &Pdfa, sample: &Sample, job: &Job) -> Result<Sample> {
    let sample = sample.without_marks().without_times();
    let trie = Trie::new(&sample, None, job)?;
    let (rows, counts): (Vec<_>, Vec<_>) =
        trie.distinct_rows().map(|(row, count)| (row as usize, count)).unzip();
    Ok(sample.select(&rows)?.with_counts(counts)?.over(model.alphabet()))
}

/// Traces in two parts: the first chooses an event, and the second measures it.
pub struct Halves<'a> {
    pub words: &'a Sample,
    /// How many of each row's traces are in the first part.
    pub first: Vec<u64>,
}

impl Halves<'_> {
    /// How many traces of the second part are in these rows.
    pub fn second(&self, rows: impl Iterator<Item = usize>) -> u64 {
        rows.map(|row| self.words.count(row) - self.first[row]).sum()
    }

    pub fn second_size(&self) -> u64 {
        self.second(0..self.words.len())
    }
}
