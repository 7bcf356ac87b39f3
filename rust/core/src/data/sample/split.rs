//! Random parts of a sample. Every split of traces into those to learn from and others is made here.
//!
//! A part is given as a count for each row. Each trace is dealt by itself, so the copies of a counted
//! row go their own ways, and a part and its rest are independent samples of the source. The pieces of
//! one case are the exception: they are dealt together, in their [groups](Sample::independent_groups).

use rand::RngExt;
use rand::seq::SliceRandom;
use rand_distr::Binomial;

use super::{Groups, Sample};
use crate::numeric::binomial::thin;
use crate::util::error::ensure;
use crate::util::random::Stream;
use crate::{Job, Result};

impl Sample {
    /// For each row, how many of its traces go to a part that takes each with probability `share`.
    pub fn deal(&self, share: f64, stream: &mut Stream) -> Vec<u64> {
        let Some(groups) = self.independent_groups() else {
            return (0..self.len()).map(|row| thin(self.count(row), share, stream)).collect();
        };
        let taken: Vec<bool> = (0..groups.len).map(|_| thin(1, share, stream) > 0).collect();
        self.counts_of_groups(&groups, &taken)
    }

    /// For each row, how many of its traces are among `size` that are drawn without replacement. The
    /// part is larger only by the rest of the last group that was drawn.
    pub fn deal_at_least(&self, size: u64, stream: &mut Stream, job: &Job) -> Result<Vec<u64>> {
        ensure!(size <= self.total(), "cannot draw {size} of {} traces", self.total());
        let Some(groups) = self.independent_groups() else {
            return self.deal_exactly(size, stream, job);
        };
        let (sizes, mut order) =
            (groups.sums(|row| self.count(row)), Vec::from_iter(0..groups.len));
        order.shuffle(stream);
        let (mut taken, mut drawn) = (vec![false; groups.len], 0);
        for group in order {
            taken[group] = drawn < size;
            drawn += sizes[group];
        }
        Ok(self.counts_of_groups(&groups, &taken))
    }

    fn counts_of_groups(&self, groups: &Groups, taken: &[bool]) -> Vec<u64> {
        let rows = groups.of_row.iter().enumerate();
        rows.map(|(row, &group)| self.count(row) * u64::from(taken[group as usize])).collect()
    }

    /// Finds the `size` traces with the smallest random keys, and draws the keys one bit at a time.
    fn deal_exactly(&self, mut size: u64, stream: &mut Stream, job: &Job) -> Result<Vec<u64>> {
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
