//! Follows the words of a sample through a marked model, to draw, score or collect their marks.

use std::borrow::Cow;

use super::{Gpdfa, Law};
use crate::model::StepTable;
use crate::util::error::ensure;
use crate::util::job::pieces;
use crate::util::{memory, random};
use crate::{Edge, Job, Marks, Result, Sample, StateId, Symbol};

/// Steps per parallel task, and per random stream.
const BLOCK: usize = 1 << 14;

/// What is shown the law of each step.
type Visit<'a> = &'a mut dyn FnMut(Option<&Law>);

impl Gpdfa {
    /// A function that shows `visit` the law of each step of a row of `sample`, its end included.
    fn law_walker<'a>(&'a self, sample: &'a Sample) -> impl Fn(usize, Visit<'_>) {
        let law = |state, edge: Option<Edge>| self.law(state, edge?.symbol);
        let table = StepTable::new(&self.pdfa, sample.nb_events(), law);
        let columns = self.pdfa.columns(sample.alphabet());
        move |row, visit| {
            let word = sample.word(row).iter().map(|symbol| columns[symbol.index()]);
            let steps = word.chain([self.pdfa.column(Some(Symbol::END))]);
            table.walk(&self.pdfa, law, StateId::INITIAL, steps, |_, law| visit(law));
        }
    }

    /// Draws `n` words that start with `prefix`, and all their marks. They depend on the seed alone.
    pub fn sample(&self, prefix: &[Symbol], n: usize, seed: u64, job: &Job) -> Result<Sample> {
        let steps = n as f64 * (prefix.len() as f64 + self.pdfa.expected_length(job)? + 1.0);
        let bytes = steps * (size_of::<Symbol>() + size_of::<f64>()) as f64;
        memory::ensure_room(bytes, || format!("{n} words with their marks"))?;
        let words = self.pdfa.sample_after(prefix, n, seed, job)?;

        let at_end = self.has_end_marks();
        let start = |row: usize| words.offsets()[row] + usize::from(at_end) * row;
        let mut values: Vec<f64> = memory::zeros(start(n), "the marks")?;
        let blocks = words.row_blocks(BLOCK);
        let lengths = blocks.iter().map(|rows| start(rows.end) - start(rows.start));
        // The words' streams are numbered from 0, so none of them has this seed.
        let seed = random::derive(seed, u64::MAX);
        let walk = self.law_walker(&words);
        job.begin(n as u64);
        job.map(pieces(&mut values, lengths).zip(&blocks), |(values, rows)| {
            let mut stream = random::stream(seed, rows.start as u64);
            let lengths = rows.clone().map(|row| start(row + 1) - start(row));
            for (marks, row) in pieces(values, lengths).zip(rows.clone()) {
                let mut marks = marks.iter_mut().enumerate();
                walk(row, &mut |law| {
                    if let Some((position, mark)) = marks.next() {
                        let law = law.filter(|_| position > 0 || !self.laws.first_unmarked);
                        *mark = law.map_or(f64::NAN, |law| law.draw(&mut stream));
                    }
                });
            }
            job.advance(rows.len() as u64);
            Ok(())
        })?;
        let (categories, seconds) = (self.laws.categories.clone(), self.laws.seconds);
        words.clone().with_marks(Marks { values, categories, at_end, seconds })
    }

    /// `sample` with its categories numbered as the model's, and those that the model lacks after
    /// them. Marks of the other kind are an error.
    pub fn align_marks<'a>(&self, sample: &'a Sample) -> Result<Cow<'a, Sample>> {
        let Some(marks) = sample.marks() else { return Ok(Cow::Borrowed(sample)) };
        if let (Some(known), Some(found)) = (&self.laws.categories, &marks.categories) {
            let both = known.extended(found);
            let marks = marks.recode(&std::sync::Arc::new(both));
            return sample.clone().with_marks(marks).map(Cow::Owned);
        }
        let categorical = self.laws.categories.is_some();
        ensure!(
            categorical == marks.categories.is_some() || marks.values.iter().all(|x| x.is_nan()),
            "the sample has {} marks, but the model's are {}: give the sample that mark_kind",
            marks.kind(),
            if categorical { "of kind \"category\"" } else { "of kind \"real\"" }
        );
        Ok(Cow::Borrowed(sample))
    }

    /// The log density of each row's word and marks or, unless `complete`, of starting with them.
    ///
    /// A missing mark is ignored, and so is a mark on a step that has no law.
    pub fn log_densities(&self, sample: &Sample, complete: bool, job: &Job) -> Result<Vec<f64>> {
        let sample = &*self.align_marks(sample)?;
        let mut scores = self.pdfa.log_probabilities(sample, complete, job)?;
        let (walk, blocks) = (self.law_walker(sample), sample.row_blocks(BLOCK));
        job.begin(sample.len() as u64);
        let lengths = blocks.iter().map(|rows| rows.len());
        job.map(pieces(&mut scores, lengths).zip(&blocks), |(scores, rows)| {
            for (score, row) in scores.iter_mut().zip(rows.clone()) {
                let steps = sample.word(row).len() + usize::from(complete);
                let mut marks = sample.word_marks(row).iter().take(steps).enumerate();
                walk(row, &mut |law| {
                    let scored = marks.next().filter(|step| step.0 > 0 || !self.laws.first_ignored);
                    *score += scored.zip(law).map_or(0.0, |((_, &x), law)| law.log_density(x));
                });
            }
            job.advance(rows.len() as u64);
            Ok(())
        })?;
        Ok(scores)
    }
}
