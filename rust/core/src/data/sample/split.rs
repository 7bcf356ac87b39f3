//! Random parts of a sample. Every split of traces into those to learn from and others is made here.
//!
//! A part is given as a count for each row. Each trace is dealt by itself, so the copies of a counted
//! row go their own ways, and a part and its rest are independent samples of the source.

use rand::RngExt;
use rand_distr::Binomial;

use super::Sample;
use crate::numeric::binomial::thin;
use crate::util::error::ensure;
use crate::util::random::Stream;
use crate::{Job, Result};

impl Sample {
    /// For each row, how many of its traces go to a part that takes each with probability `share`.
    pub fn deal(&self, share: f64, stream: &mut Stream) -> Vec<u64> {
        (0..self.len()).map(|row| thin(self.count(row), share, stream)).collect()
    }

    /// For each row, how many of its traces are among `size` that are drawn without replacement.
    ///
    /// It finds the traces with the smallest random keys, and draws the keys one bit at a time.
    pub fn deal_exactly(&self, mut size: u64, stream: &mut Stream, job: &Job) -> Result<Vec<u64>> {
        ensure!(size <= self.total(), "cannot draw {size} of {} traces", self.total());
        let mut chosen = vec![0; self.len()];
        let mut undecided: Vec<_> = (0..self.len()).map(|row| (row, self.count(row))).collect();
        while size > 0 {
            job.check()?;
            let low: Vec<u64> = undecided.iter().map(|&(_, count)| heads(count, stream)).collect();
            let all_fit = low.iter().sum::<u64>() <= size;
            for ((row, count), low) in undecided.iter_mut().zip(low) {
                if all_fit {
                    chosen[*row] += low;
                    *count -= low;
                    size -= low;
                } else {
                    *count = low;
                }
            }
            undecided.retain(|&(_, count)| count > 0);
        }
        Ok(chosen)
    }

    /// The sample that has `counts[row]` of each row's trace. Rows of which it has none are left out.
    pub fn part(&self, counts: &[u64]) -> Result<Self> {
        ensure!(counts.len() == self.len(), "{} counts for {} rows", counts.len(), self.len());
        let rows: Vec<usize> = (0..self.len()).filter(|&row| counts[row] > 0).collect();
        let selected = self.select(&rows)?;
        if self.counts.is_none() && counts.iter().all(|&count| count <= 1) {
            return Ok(selected);
        }
        selected.with_counts(rows.iter().map(|&row| counts[row]).collect())
    }

    /// The traces that [`part`](Self::part) leaves out.
    pub fn rest(&self, counts: &[u64]) -> Result<Self> {
        let left = counts.iter().enumerate().map(|(row, taken)| self.count(row) - taken);
        self.part(&left.collect::<Vec<_>>())
    }

    /// A part that has each trace with probability `share`.
    pub fn thin(&self, share: f64, stream: &mut Stream) -> Result<Self> {
        self.part(&self.deal(share, stream))
    }
}

fn heads(tosses: u64, stream: &mut Stream) -> u64 {
    if tosses < 64 {
        return (stream.random::<u64>() >> (64 - tosses)).count_ones().into();
    }
    stream.sample(Binomial::new(tosses, 0.5).expect("a half is a probability"))
}
