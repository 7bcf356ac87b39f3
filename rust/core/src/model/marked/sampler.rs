//! Draws traces together with their marks.

use super::Model;
use crate::model::Walk;
use crate::model::questions::Guide;
use crate::util::job::{blocks, pieces};
use crate::util::{memory, random};
use crate::{Job, Marks, Result, Sample, Symbol};

/// Steps per parallel task, and per random stream.
const BLOCK: usize = 1 << 14;
/// Traces per task and stream, with a clock. They share the particles that draw their prefix.
const CLOCKED_BLOCK: usize = 1 << 11;

impl Model {
    /// Draws `n` traces that start with `prefix`, and all their marks. They depend on the seed alone.
    pub fn sample(&self, prefix: &[Symbol], n: usize, seed: u64, job: &Job) -> Result<Sample> {
        let Some(laws) = self.laws() else { return self.pdfa.sample_after(prefix, n, seed, job) };
        let steps = n as f64 * (prefix.len() as f64 + self.pdfa.expected_length(job)? + 1.0);
        let bytes = steps * (size_of::<Symbol>() + size_of::<f64>()) as f64;
        memory::ensure_room(bytes, || format!("{n} traces with their marks"))?;
        if self.has_clock() {
            return self.sample_by_clock(prefix, n, seed, job);
        }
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
        self.marked(traces.clone(), values)
    }

    fn marked(&self, traces: Sample, values: Vec<f64>) -> Result<Sample> {
        let (at_end, seconds) =
            (self.has_end_marks(), self.laws().is_some_and(|laws| laws.seconds));
        traces.with_marks(Marks {
            at_end,
            seconds,
            ..Marks::new(values, self.categories().cloned())
        })
    }

    fn sample_by_clock(&self, prefix: &[Symbol], n: usize, seed: u64, job: &Job) -> Result<Sample> {
        self.pdfa.state_after(prefix)?;
        let (guide, at_end) = (Guide::to_end(&self.pdfa, job)?, self.has_end_marks());
        job.begin(n as u64);
        let parts = job.map(blocks(n, CLOCKED_BLOCK), |rows| {
            let stream = &mut random::stream(seed, rows.start as u64);
            let starts = self.draw_prefixes(prefix, CLOCKED_BLOCK, stream);
            let (mut symbols, mut marks, mut ends) = (vec![], vec![], vec![]);
            for row in 0..rows.len() {
                // Neighbouring particles often share their past, so an odd stride spreads the rows out.
                let index = (row * 1267 + CLOCKED_BLOCK / 2) % CLOCKED_BLOCK;
                let mut particle = starts.particles[index];
                symbols.extend(prefix);
                marks.extend(starts.marks(index));
                loop {
                    job.check()?;
                    let (symbol, mark) = self.step_toward(&guide, &mut particle, stream);
                    if symbol == Symbol::END {
                        marks.extend(at_end.then_some(mark));
                        break;
                    }
                    symbols.push(symbol);
                    marks.push(mark);
                }
                ends.push(symbols.len());
            }
            job.advance(rows.len() as u64);
            Ok((symbols, marks, ends))
        })?;
        let (mut symbols, mut values, mut offsets) = (vec![], vec![], vec![0]);
        for (own_symbols, marks, ends) in parts {
            offsets.extend(ends.iter().map(|end| symbols.len() + end));
            symbols.extend(own_symbols);
            values.extend(marks);
        }
        self.marked(Sample::from_valid(self.pdfa.alphabet().clone(), symbols, offsets), values)
    }
}
