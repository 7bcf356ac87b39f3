//! A sample as the learner reads it: each distinct trace once, with its end, and its marks in bins.

pub mod bins;
mod encode;
mod inputs;

use std::ops::Range;
use std::sync::Arc;

use rand::seq::SliceRandom;
use rand_distr::{Binomial, Distribution};

use self::bins::BINS;
pub use self::inputs::Inputs;
use crate::util::random::{self, Stream};
use crate::{Job, Result};

const BIN_BITS: u32 = 4;
/// The lots that cases are dealt into, so that they can be held out whole.
const LOTS: u8 = 20;
/// The bit of a token that is set on the last step of an open trace.
const CUT: u32 = 1 << 31;

/// One step of a trace: its symbol, with one past the alphabet for the end, and its mark's bin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, bytemuck::Zeroable)]
pub struct Token(u32);

impl Token {
    pub const MAX_SYMBOL: usize = (CUT >> BIN_BITS) as usize - 1;

    pub fn new(symbol: u32, bin: usize) -> Self {
        Self(symbol << BIN_BITS | bin as u32)
    }

    /// The symbol and the bin as one number.
    pub fn bits(self) -> u32 {
        self.0
    }

    #[inline]
    pub fn symbol(self) -> u32 {
        (self.0 & !CUT) >> BIN_BITS
    }

    /// The same step as the last one of an open trace.
    pub fn cut(self) -> Self {
        Self(self.0 | CUT)
    }

    /// Whether observation stopped after this step. The next token then belongs to another trace.
    #[inline]
    pub fn is_cut(self) -> bool {
        self.0 & CUT != 0
    }

    /// The bin of the step's mark, if it has one.
    #[inline]
    pub fn bin(self) -> Option<usize> {
        Some((self.0 & ((1 << BIN_BITS) - 1)) as usize).filter(|&bin| bin < BINS)
    }
}

/// A token where it stands in a [`Corpus`], with the weight of its trace.
#[derive(Clone, Copy)]
pub struct Step {
    pub position: usize,
    pub token: Token,
    pub weight: u64,
}

/// Traces end to end. A finished one closes with the symbol [`end`](Self::end). An open one has no
/// such step, and its last token [is cut](Token::is_cut). No trace is without tokens.
#[derive(Debug)]
pub struct Corpus {
    pub tokens: Vec<Token>,
    /// Where each trace starts in `tokens`, and where the last one ends.
    pub starts: Vec<usize>,
    /// How many traces each stands for.
    pub weights: Vec<u64>,
    /// If rows are pieces of longer cases, each trace's lot. The pieces of a case are in one lot.
    pub lots: Vec<u8>,
    /// The symbol of a trace's end, which is the size of the alphabet.
    pub end: u32,
    pub marked: bool,
    /// Each symbol's input, if the traces are runs of inputs joined with outputs.
    pub inputs: Option<Arc<Inputs>>,
}

impl Corpus {
    /// The number of symbols, the end included.
    pub fn width(&self) -> usize {
        self.end as usize + 1
    }

    pub fn nb_traces(&self) -> usize {
        self.weights.len()
    }

    /// The range of all the traces.
    pub fn all(&self) -> Range<usize> {
        0..self.nb_traces()
    }

    /// The traces, cut into `n` ranges with about as many tokens each.
    pub fn parts(&self, n: usize) -> impl Iterator<Item = Range<usize>> {
        let cut = move |part| self.starts.partition_point(|&at| at < self.tokens.len() * part / n);
        (0..n).map(move |part| cut(part)..cut(part + 1))
    }

    /// The number of tokens that the traces stand for.
    pub fn steps(&self) -> f64 {
        self.traces(self.all()).map(|(tokens, weight)| tokens.len() as f64 * weight as f64).sum()
    }

    /// The number of traces that the distinct ones stand for.
    pub fn total(&self) -> u64 {
        self.weights.iter().sum()
    }

    /// The position after the last token of the trace that has this position.
    pub fn trace_end(&self, position: usize) -> usize {
        self.starts[self.starts.partition_point(|&start| start <= position)]
    }

    /// Whether the traces are pieces of longer cases.
    pub fn has_pieces(&self) -> bool {
        !self.lots.is_empty()
    }

    /// A corpus of the same kind without any traces.
    pub fn emptied(&self) -> Self {
        let (tokens, weights, lots) = Default::default();
        Self { tokens, starts: vec![0], weights, lots, inputs: self.inputs.clone(), ..*self }
    }

    /// Adds a trace, which must end or be cut. The corpus must not have pieces.
    pub fn push(&mut self, tokens: impl IntoIterator<Item = Token>, weight: u64) {
        self.tokens.extend(tokens);
        self.starts.push(self.tokens.len());
        self.weights.push(weight);
    }

    /// The traces to which `weight` gives a positive one.
    fn reweigh(&self, mut weight: impl FnMut(usize) -> u64) -> Self {
        let mut corpus = self.emptied();
        for (trace, (tokens, _)) in self.traces(self.all()).enumerate() {
            if let new @ 1.. = weight(trace) {
                corpus.push(tokens.iter().copied(), new);
                corpus.lots.extend(self.lots.get(trace));
            }
        }
        corpus
    }

    /// The traces with these weights, and the traces with what is left of theirs.
    fn divide(&self, taken: &[u64]) -> [Self; 2] {
        [
            self.reweigh(|trace| taken[trace]),
            self.reweigh(|trace| self.weights[trace] - taken[trace]),
        ]
    }

    /// The traces of these lots and the others, unless one of the two would be empty.
    fn divide_lots(&self, chosen: impl Fn(u8) -> bool) -> Option<[Self; 2]> {
        let taken = self.lots.iter().zip(&self.weights);
        let taken: Vec<u64> =
            taken.map(|(&lot, &weight)| if chosen(lot) { weight } else { 0 }).collect();
        (taken.contains(&0) && taken.iter().any(|&weight| weight > 0)).then(|| self.divide(&taken))
    }

    /// The traces that are not open.
    pub fn finished(&self) -> Self {
        let is_open = |trace: usize| self.tokens[self.starts[trace + 1] - 1].is_cut();
        self.reweigh(|trace| if is_open(trace) { 0 } else { self.weights[trace] })
    }

    /// A random part of about `share` of the traces, and the others. A case's pieces stay together.
    pub fn split(&self, share: f64, stream: &mut Stream) -> [Self; 2] {
        if self.has_pieces() {
            let mut lots: Vec<u8> = (0..LOTS).filter(|lot| self.lots.contains(lot)).collect();
            lots.shuffle(stream);
            lots.truncate((share * lots.len() as f64).round() as usize);
            if let Some(parts) = self.divide_lots(|lot| lots.contains(&lot)) {
                return parts;
            }
        }
        self.divide(
            &self.weights.iter().map(|&weight| draw(weight, share, stream)).collect::<Vec<_>>(),
        )
    }

    /// One of `folds` parts, among which the traces or their cases are dealt in turn, and the others.
    pub fn fold(&self, fold: u64, folds: u64) -> [Self; 2] {
        if let Some(parts) = self.divide_lots(|lot| u64::from(lot) % folds == fold) {
            return parts;
        }
        let mut dealt = fold;
        let deal = |&weight: &u64| {
            dealt = dealt % folds + weight;
            dealt / folds
        };
        self.divide(&self.weights.iter().map(deal).collect::<Vec<_>>())
    }

    /// About `size` tokens: a random part of the traces, of which the longest are cut short.
    pub fn excerpt(&self, size: usize) -> Self {
        let mut excerpt = self.emptied();
        let thin = self.thin(size);
        for (tokens, weight) in thin.traces(thin.all()) {
            let last =
                if tokens.len() > size { tokens[size - 1].cut() } else { tokens[tokens.len() - 1] };
            excerpt
                .push(tokens[..tokens.len().min(size) - 1].iter().copied().chain([last]), weight);
        }
        excerpt
    }

    /// All the traces, or a random part of them of about `size` tokens. It has at least one trace.
    pub fn thin(&self, size: usize) -> Self {
        // The tokens that are left on average if each trace is kept with probability `share`.
        let left = |share: f64| {
            self.traces(self.all())
                .map(|(tokens, weight)| tokens.len() as f64 * (share * weight as f64).min(1.0))
                .sum::<f64>()
        };
        let mut share = 1.0;
        while left(share) > size as f64 {
            share *= (size as f64 / left(share)).min(0.8);
        }
        let mut stream = random::stream(0, 0);
        let thin = self.reweigh(|trace| draw(self.weights[trace], share, &mut stream));
        if thin.nb_traces() > 0 { thin } else { self.reweigh(|trace| u64::from(trace == 0)) }
    }

    /// Adds the traces of `other`. Which traces are pieces of one case is forgotten.
    pub fn append(&mut self, other: &Self) {
        self.starts.extend(other.starts[1..].iter().map(|start| start + self.tokens.len()));
        self.tokens.extend(&other.tokens);
        self.weights.extend(&other.weights);
        self.lots.clear();
    }

    /// Takes each of these traces from the state `start`, through the states that `next` gives.
    #[inline(always)]
    pub fn walk<S: Copy>(
        &self,
        traces: Range<usize>,
        start: S,
        job: &Job,
        mut next: impl FnMut(S, Step) -> S,
    ) -> Result<()> {
        for ((tokens, weight), &first) in self.traces(traces.clone()).zip(&self.starts[traces]) {
            job.check()?;
            let mut state = start;
            for (position, &token) in (first..).zip(tokens) {
                state = next(state, Step { position, token, weight });
            }
        }
        Ok(())
    }

    /// The tokens and the weight of each of these traces.
    pub fn traces(&self, traces: Range<usize>) -> impl Iterator<Item = (&[Token], u64)> + Clone {
        traces.map(|trace| {
            (&self.tokens[self.starts[trace]..self.starts[trace + 1]], self.weights[trace])
        })
    }
}

/// How many of `weight` traces are drawn, each with probability `share`.
fn draw(weight: u64, share: f64, stream: &mut Stream) -> u64 {
    Binomial::new(weight, share).map_or(0, |binomial| binomial.sample(stream))
}

#[cfg(test)]
mod tests {
    use crate::learn::testing::{Fixture, random_sample};
    use crate::util::random;
    use crate::{Marks, Sample};

    #[test]
    fn equal_traces_are_pooled_and_closed_by_the_end() {
        let corpus = Fixture::of(&[("ba", 2), ("", 1), ("ba", 3)]).corpus;
        let traces = corpus.traces(corpus.all());
        let mut traces: Vec<(Vec<u32>, u64)> = traces
            .map(|(trace, n)| (trace.iter().map(|token| token.symbol()).collect(), n))
            .collect();
        traces.sort();
        assert_eq!(traces, [(vec![1, 0, 2], 5), (vec![2], 1)]);
    }

    #[test]
    fn marks_fall_into_equally_full_bins() {
        let values = (0..800).map(|mark| f64::from(mark).powi(3)).collect();
        let marks = Marks::new(values, None);
        let corpus =
            Fixture::new(&Sample::from_words([["a"]; 800]).with_marks(marks).unwrap()).corpus;
        assert_eq!(corpus.nb_traces(), 8);
        assert!(corpus.weights.iter().all(|weight| weight.abs_diff(100) <= 1));
    }

    #[test]
    fn each_trace_is_held_out_in_exactly_one_fold() {
        let corpus = Fixture::new(&random_sample(0, 4, 6, 1000)).corpus;
        let folds = [0, 1, 2, 3, 4].map(|fold| corpus.fold(fold, 5));
        assert!(folds.iter().all(|[held, _]| held.weights.iter().sum::<u64>() == 200));
        assert!(folds.iter().all(|[held, rest]| held.steps() + rest.steps() == corpus.steps()));
        assert_eq!(folds.iter().map(|[held, _]| held.steps()).sum::<f64>(), corpus.steps());
    }

    #[test]
    fn the_pieces_of_a_case_are_held_out_together() {
        // Each of 30 cases has a symbol of its own, and 10 pieces.
        let pieces = (0..300).map(|row| vec![format!("{}", row % 30); 1 + row % 7]);
        let cases = (0..300).map(|row| std::num::NonZeroU64::new(1 + row % 30)).collect();
        let corpus = Fixture::new(&Sample::from_words(pieces).with_cases(cases).unwrap()).corpus;
        for [held, rest] in [corpus.fold(1, 5), corpus.split(0.2, &mut random::stream(0, 0))] {
            let in_rest = |token| rest.tokens.contains(token);
            assert!((40..=80).contains(&held.total()) && held.total() + rest.total() == 300);
            assert!(!held.tokens.iter().filter(|token| token.symbol() != held.end).any(in_rest));
        }
    }

    #[test]
    fn splitting_loses_no_step_and_thinning_meets_its_size() {
        let corpus = Fixture::new(&random_sample(0, 4, 6, 20_000)).corpus;
        let [a, b] = corpus.split(0.25, &mut random::stream(0, 0));
        assert_eq!(a.steps() + b.steps(), corpus.steps());
        assert!((a.steps() / corpus.steps() - 0.25).abs() < 0.02);
        assert!((2000..6000).contains(&corpus.thin(5000).tokens.len()));
    }
}
