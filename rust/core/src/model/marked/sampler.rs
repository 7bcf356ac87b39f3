//! Draws traces together with their marks.

use super::Model;
use crate::model::Walk;
use crate::util::job::pieces;
use crate::util::{memory, random};
use crate::{Job, Marks, Result, Sample, Symbol};

/// Steps per parallel task, and per random stream.
const BLOCK: usize = 1 << 14;

impl Model {
    /// Draws `n` traces that start with `prefix`, and all their marks. They depend on the seed alone.
    pub fn sample(&self, prefix: &[Symbol], n: usize, seed: u64, job: &Job) -> Result<Sample> {
        let Some(laws) = self.laws() else { return self.pdfa.sample_after(prefix, n, seed, job) };
        let steps = n as f64 * (prefix.len() as f64 + self.pdfa.expected_length(job)? + 1.0);
        let bytes = steps * (size_of::<Symbol>() + size_of::<f64>()) as f64;
        memory::ensure_room(bytes, || format!("{n} traces with their marks"))?;
        let traces = self.pdfa.sample_after(prefix, n, seed, job)?;

        let at_end = self.has_end_marks();
        let start = |row: usize| traces.offsets()[row] + usize::from(at_end) * row;
        let mut values: Vec<f64> = memory::zeros(start(n), "the marks")?;
        let blocks = traces.row_blocks(BLOCK);
        let lengths = blocks.iter().map(|rows| start(rows.end) - start(rows.start));
        // The symbols' streams are numbered from 0, so none of them has this seed.
        let seed = random::derive(seed, u64::MAX);
        let walk = Walk::new(&self.pdfa, &traces);
        job.begin(n as u64);
        job.map(pieces(&mut values, lengths).zip(&blocks), |(values, rows)| {
            let mut stream = random::stream(seed, rows.start as u64);
            let lengths = rows.clone().map(|row| start(row + 1) - start(row));
            for (marks, row) in pieces(values, lengths).zip(rows.clone()) {
                walk.follow(row, |step| {
                    if let Some(mark) = marks.get_mut(step.position) {
                        let is_marked = step.position > 0 || !laws.first_unmarked;
                        let law = self.law(step.state, step.symbol).filter(|_| is_marked);
                        *mark = law.map_or(f64::NAN, |law| law.draw(&mut stream));
                    }
                });
            }
            job.advance(rows.len() as u64);
            Ok(())
        })?;
        let (categories, seconds) = (laws.categories.clone(), laws.seconds);
        traces.clone().with_marks(Marks { values, categories, at_end, seconds })
    }
}
