//! Encodes a sample as a corpus.

use std::ops::Range;

use super::bins::{BINS, Bins, hash_with};
use super::{Corpus, LOTS, Token};
use crate::util::error::ensure;
use crate::util::job::{blocks, pieces};
use crate::util::memory;
use crate::{Error, Job, Result, Sample, Trie};

/// Traces per parallel task.
const BLOCK: usize = 1 << 13;

impl Corpus {
    /// The distinct traces, in an order that owes nothing to that of the rows.
    pub fn new(sample: &Sample, job: &Job) -> Result<Self> {
        let limit = Token::MAX_SYMBOL;
        if sample.alphabet().len() > limit {
            return Err(Error::Limit(format!("the learner takes up to {limit} distinct symbols")));
        }
        let steps: f64 = (sample.words().enumerate())
            .map(|(row, trace)| (trace.len() + 1) as f64 * sample.count(row) as f64)
            .sum();
        if steps >= i64::MAX as f64 {
            return Err(Error::Limit(format!(
                "the traces have {steps:.1e} steps in all; the limit is 2^63"
            )));
        }
        match Bins::new(sample, job)? {
            None if !sample.has_open_rows() && !sample.has_pieces() => Self::unmarked(sample, job),
            bins => Self::by_row(sample, bins.as_ref(), job)?.pooled(job),
        }
    }

    /// The leaves of the trie. In dictionary order, neighbours take the same steps for a while.
    fn unmarked(sample: &Sample, job: &Job) -> Result<Self> {
        let (rows, weights): (Vec<u32>, Vec<u64>) =
            Trie::new(sample, None, job)?.distinct_rows().unzip();
        let (end, trace) =
            (sample.alphabet().len() as u32, |at: usize| sample.word(rows[at] as usize));
        let fill = |at: usize, tokens: &mut [Token]| {
            let trace = trace(at);
            tokens.iter_mut().zip(trace).for_each(|(token, own)| *token = Token::new(own.0, BINS));
            tokens[trace.len()] = Token::new(end, BINS);
        };
        Self::filled(weights, end, false, |at| trace(at).len() + 1, fill, job)
    }

    /// Every row that has a step, in order, with the bins of its marks.
    fn by_row(sample: &Sample, bins: Option<&Bins>, job: &Job) -> Result<Self> {
        let end = sample.alphabet().len() as u32;
        let length = |row: usize| sample.word(row).len() + usize::from(!sample.is_open(row));
        let rows: Vec<usize> = (0..sample.len()).filter(|&row| length(row) > 0).collect();
        ensure!(
            !rows.is_empty(),
            "every trace is open and has no event yet: there is nothing to learn from"
        );
        let fill = |at: usize, tokens: &mut [Token]| {
            let (trace, marks) = (sample.word(rows[at]), sample.word_marks(rows[at]));
            for (step, token) in tokens.iter_mut().enumerate() {
                let symbol = trace.get(step).map_or(end, |symbol| symbol.0);
                let bin = bins.zip(marks.get(step)).map(|(bins, &mark)| bins.of(symbol, mark));
                *token = Token::new(symbol, bin.unwrap_or(BINS));
            }
            if sample.is_open(rows[at]) {
                tokens[trace.len() - 1] = tokens[trace.len() - 1].cut();
            }
        };
        let weights = rows.iter().map(|&row| sample.count(row)).collect();
        let corpus = Self::filled(weights, end, bins.is_some(), |at| length(rows[at]), fill, job)?;
        Ok(Self { lots: lots(sample, &rows), ..corpus })
    }

    /// Each distinct trace once, in the order of their hashes. Traces in different lots stay apart.
    pub fn pooled(&self, job: &Job) -> Result<Self> {
        let trace = |at: usize| &self.tokens[self.starts[at]..self.starts[at + 1]];
        let identity = |at: usize| (trace(at), self.lots.get(at));
        let hash = |at: usize| {
            let lot = self.lots.get(at).map_or(0, |&lot| lot.into());
            trace(at).iter().fold(lot, |hash, token| hash_with(hash, token.bits().into()))
        };
        let hashes = job.map(blocks(self.nb_traces(), BLOCK), |traces| {
            Ok(traces.map(|at| (hash(at), at)).collect::<Vec<_>>())
        })?;
        let mut order = hashes.concat();
        job.sort_by_key(&mut order, |entry| entry.0);
        let (mut kept, mut weights) = (vec![], vec![]);
        for alike in order.chunk_by_mut(|a, b| a.0 == b.0) {
            let collided = alike[1..].iter().any(|entry| identity(entry.1) != identity(alike[0].1));
            if collided {
                alike.sort_unstable_by_key(|entry| identity(entry.1));
            }
            for equal in alike.chunk_by(|a, b| !collided || identity(a.1) == identity(b.1)) {
                kept.push(equal[0].1);
                weights.push(equal.iter().map(|entry| self.weights[entry.1]).sum());
            }
        }
        let fill = |at: usize, tokens: &mut [Token]| tokens.copy_from_slice(trace(kept[at]));
        let length = |at: usize| trace(kept[at]).len();
        let corpus = Self::filled(weights, self.end, self.marked, length, fill, job)?;
        Ok(Self {
            lots: kept.iter().filter_map(|&at| self.lots.get(at).copied()).collect(),
            ..corpus
        })
    }

    /// A trace for each weight, with as many tokens as `length` says, which `fill` writes.
    fn filled(
        weights: Vec<u64>,
        end: u32,
        marked: bool,
        length: impl Fn(usize) -> usize,
        fill: impl Fn(usize, &mut [Token]) + Sync,
        job: &Job,
    ) -> Result<Self> {
        let nb_traces = weights.len();
        let mut starts = vec![0; nb_traces + 1];
        (0..nb_traces).for_each(|trace| starts[trace + 1] = starts[trace] + length(trace));
        let mut tokens = memory::zeros(starts[nb_traces], "the learner's copy of the traces")?;
        let size = |traces: Range<usize>| starts[traces.end] - starts[traces.start];
        let parts = pieces(&mut tokens, blocks(nb_traces, BLOCK).map(size));
        job.map(parts.zip(blocks(nb_traces, BLOCK)), |(tokens, traces)| {
            let lengths = traces.clone().map(|trace| size(trace..trace + 1));
            pieces(tokens, lengths).zip(traces).for_each(|(tokens, trace)| fill(trace, tokens));
            Ok(())
        })?;
        Ok(Self { tokens, starts, weights, lots: vec![], end, marked, inputs: None })
    }
}

/// The lot of each of these rows, or nothing if no row is a piece of a longer case.
///
/// Cases are dealt in the order of their keys, so that even a few of them fill the lots evenly.
fn lots(sample: &Sample, rows: &[usize]) -> Vec<u8> {
    if !sample.has_pieces() {
        return vec![];
    }
    let mut cases: Vec<_> = rows.iter().filter_map(|&row| sample.case(row)).collect();
    cases.sort_unstable();
    cases.dedup();
    let turn = |row: usize| match sample.case(row) {
        Some(case) => cases.partition_point(|&other| other < case) as u64,
        None => sample.row_hash(row),
    };
    rows.iter().map(|&row| (turn(row) % u64::from(LOTS)) as u8).collect()
}
