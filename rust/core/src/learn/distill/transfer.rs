//! The transfer set: many traces like those to come, with the mixture's features before each token.

use multiversion::multiversion;

use super::expert;
use super::features::span;
use super::lanes::{LANES, Lanes};
use super::mixture::{Mixture, UNIT};
use crate::learn::Parameters;
use crate::learn::corpus::Corpus;
use crate::util::random;
use crate::{Job, Pdfa, Result, StateId};

pub struct TransferSet {
    pub corpus: Corpus,
    /// For each token, a number that all the tokens of a state should share.
    pub keys: Vec<u64>,
    features: Vec<[u16; LANES]>,
}

impl TransferSet {
    /// Some of the finished `observed` traces, and many drawn from the experts.
    ///
    /// The key is the last symbol. Only `base` knows which states marks tell apart, so for marked traces
    /// its state is part of the key.
    pub fn new(
        mixture: &Mixture<'_>,
        base: &Pdfa,
        observed: &Corpus,
        parameters: &Parameters,
        job: &Job,
    ) -> Result<Self> {
        let size = (parameters.refine_transfer_size / span(observed.width()))
            .min((parameters.refine_amplification * observed.steps()) as usize);
        let mut corpus = observed.thin(size / 3).finished();
        corpus.append(&draw(
            mixture,
            base,
            size.saturating_sub(corpus.tokens.len()).max(1),
            parameters,
            job,
        )?);
        let mut keys = Vec::with_capacity(corpus.tokens.len());
        for (tokens, _) in corpus.traces(0..corpus.nb_traces()) {
            let lasts = [corpus.end].into_iter().chain(tokens.iter().map(|token| token.symbol()));
            let key = |(state, last): (StateId, u32)| {
                u64::from(if observed.marked { state.0 } else { 0 }) << 32 | u64::from(last)
            };
            keys.extend(expert::states(base, tokens).zip(lasts).map(key));
        }
        Ok(Self { features: mixture.features(&corpus, job)?, corpus, keys })
    }

    /// The vectors before one token.
    pub fn span(&self) -> usize {
        span(self.corpus.width())
    }

    /// Adds the square roots of the features before a token, times `weight`, to `sums`.
    #[inline]
    pub fn add_roots(&self, position: usize, weight: f32, sums: &mut [Lanes]) {
        add_scaled(&self.features[position * sums.len()..][..sums.len()], weight / UNIT, sums);
    }

    /// The probability of each symbol before a token. None is 0.
    #[inline]
    pub fn distribution(&self, position: usize) -> impl Iterator<Item = f64> {
        let roots = &self.features[position * self.span()..].as_flattened()[..self.corpus.width()];
        roots.iter().map(|&root| f64::from(f32::from(root.max(1)) * UNIT.recip()).powi(2))
    }
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl+bmi1", "x86_64+avx2+bmi1"))]
fn add_scaled(roots: &[[u16; LANES]], factor: f32, sums: &mut [Lanes]) {
    for (sum, roots) in sums.iter_mut().zip(roots) {
        sum.0.iter_mut().zip(roots).for_each(|(sum, &root)| *sum += factor * f32::from(root));
    }
}

/// About `tokens` tokens of distinct traces, drawn from each expert in proportion to its weight.
fn draw(
    mixture: &Mixture<'_>,
    base: &Pdfa,
    tokens: usize,
    parameters: &Parameters,
    job: &Job,
) -> Result<Corpus> {
    let draw = |tokens: usize| {
        let drawn = job.map(mixture.experts.iter().zip(0..), |((expert, weight), seed)| {
            Ok(expert.draw(
                base.alphabet(),
                (tokens as f64 * weight) as usize,
                parameters.refine_exploration_rate,
                &mut random::stream(3, seed),
            ))
        })?;
        let sample =
            drawn[1..].iter().try_fold(drawn[0].clone(), |sample, more| sample.concat(more))?;
        Corpus::new(&sample, job)
    };
    // A repeated trace takes no room, so a source with few distinct traces can give many more.
    let first = draw(tokens)?;
    match (tokens / first.tokens.len()).min(4) {
        0 | 1 => Ok(first),
        factor => draw(tokens * factor),
    }
}
