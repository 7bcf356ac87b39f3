//! Weighs the experts on held-out traces, and corrects them where a prefix has been seen often.

use multiversion::multiversion;

use super::expert::{Expert, add_features};
use super::features::span;
use super::lanes::{LANES, Lanes};
use crate::learn::corpus::{Corpus, Token};
use crate::learn::counts::{Counts, NOWHERE};
use crate::learn::merge::Trie;
use crate::util::job::{blocks, pieces};
use crate::util::memory;
use crate::{Job, Result};

/// Rounds of expectation-maximization for the weights.
const ROUNDS: usize = 100;
/// Each expert is credited with this many tokens beforehand.
const CREDIT: f64 = 1.0;
/// Prefixes with fewer traces do not correct the experts.
const LEAST_WORDS: u64 = 4;
/// Features are stored as their square roots, in units of one over this.
pub const UNIT: f32 = u16::MAX as f32;

/// The weight of each token.
fn token_weights(corpus: &Corpus) -> impl Iterator<Item = f64> {
    corpus
        .traces(0..corpus.nb_traces())
        .flat_map(|(tokens, weight)| std::iter::repeat_n(weight as f64, tokens.len()))
}

pub fn log_likelihood(corpus: &Corpus, probabilities: &[f32]) -> f64 {
    token_weights(corpus)
        .zip(probabilities)
        .map(|(weight, &probability)| weight * f64::from(probability).ln())
        .sum()
}

pub fn mix(predictions: &[Vec<f32>], weights: &[f64]) -> Vec<f32> {
    let mut mixed = vec![0.0; predictions[0].len()];
    for (probabilities, &weight) in predictions.iter().zip(weights) {
        mixed
            .iter_mut()
            .zip(probabilities)
            .for_each(|(sum, probability)| *sum += weight as f32 * probability);
    }
    mixed
}

/// The weights under which the experts' predictions of `held` are likeliest.
pub fn weigh(held: &Corpus, predictions: &[Vec<f32>]) -> Vec<f64> {
    let counts: Vec<f32> = token_weights(held).map(|weight| weight as f32).collect();
    let step = |weights: &[f64]| -> Vec<f64> {
        let mut odds = mix(predictions, weights);
        odds.iter_mut().zip(&counts).for_each(|(mixed, count)| *mixed = count / mixed.max(1e-30));
        let share = |(probabilities, weight): (&Vec<f32>, &f64)| {
            CREDIT
                + weight
                    * probabilities.iter().zip(&odds).map(|(a, b)| f64::from(a * b)).sum::<f64>()
        };
        normalized(predictions.iter().zip(weights).map(share).collect())
    };
    // Alike experts make plain steps tiny, so each is stretched for as long as that pays.
    let objective = |weights: &[f64]| {
        log_likelihood(held, &mix(predictions, weights))
            + CREDIT * weights.iter().map(|weight| weight.ln()).sum::<f64>()
    };
    let mut weights = normalized(vec![1.0; predictions.len()]);
    let (mut best, mut stretch) = (objective(&weights), 1.0);
    for _ in 0..ROUNDS {
        let ratios = step(&weights)
            .into_iter()
            .zip(&weights)
            .map(|(new, old)| old * (new / old).powf(stretch).clamp(0.2, 5.0));
        let trial = normalized(ratios.collect());
        let value = objective(&trial);
        stretch = if value > best { stretch * 1.5 } else { f64::max(1.0, stretch / 3.0) };
        if value > best {
            (weights, best) = (trial, value);
        }
    }
    weights
}

fn normalized(weights: Vec<f64>) -> Vec<f64> {
    let total: f64 = weights.iter().sum();
    weights.into_iter().map(|weight| weight / total).collect()
}

/// What followed the commoner prefixes of some traces.
pub struct Prefixes<'a>(Trie<'a>);

impl<'a> Prefixes<'a> {
    pub fn new(corpus: &'a Corpus) -> Self {
        let mut trie = Trie::new(corpus);
        let mut stack = vec![trie.reds()[0]];
        while let Some(node) = stack.pop() {
            trie.unfold(node);
            let common = trie
                .counts(node)
                .edges
                .iter()
                .filter(|edge| edge.count >= LEAST_WORDS && edge.target != NOWHERE);
            stack.extend(common.map(|edge| edge.target));
        }
        Self(trie)
    }

    /// What followed each prefix of a trace, for as long as the prefix is common.
    fn along(&self, tokens: &[Token]) -> impl Iterator<Item = &Counts> {
        let root = self.0.counts(self.0.reds()[0]);
        let later = tokens.iter().scan(root, |counts, token| {
            let edge = counts.edges[counts.find(token.symbol()).ok()?];
            *counts = self.0.counts(
                Some(edge.target)
                    .filter(|&target| target != NOWHERE && edge.count >= LEAST_WORDS)?,
            );
            Some(*counts)
        });
        std::iter::once(root).chain(later)
    }

    /// The experts' probabilities of the tokens of `corpus`, as `strength` traces beside those of the prefix.
    pub fn correct(&self, corpus: &Corpus, mixed: &[f32], strength: f32) -> Vec<f32> {
        let mut corrected = mixed.to_vec();
        for ((tokens, _), &start) in corpus.traces(0..corpus.nb_traces()).zip(&corpus.starts) {
            for ((counts, token), probability) in
                self.along(tokens).zip(tokens).zip(&mut corrected[start..])
            {
                let count =
                    counts.find(token.symbol()).map_or(0, |index| counts.edges[index].count);
                *probability =
                    (count as f32 + strength * *probability) / (counts.total as f32 + strength);
            }
        }
        corrected
    }
}

/// The weighed experts, ready to say what they expect.
pub struct Mixture<'a> {
    pub experts: Vec<(Expert, f64)>,
    pub prefixes: Prefixes<'a>,
    pub strength: f32,
}

impl Mixture<'_> {
    /// The square roots of the features before each token, in [`UNIT`]s, [`span`] vectors each.
    pub fn features(&self, corpus: &Corpus, job: &Job) -> Result<Vec<[u16; LANES]>> {
        let (width, span) = (corpus.width(), span(corpus.width()));
        let tables =
            job.map(&self.experts, |(expert, weight)| Ok(expert.features(*weight as f32)))?;
        let mut roots = memory::zeros::<[u16; LANES]>(corpus.tokens.len() * span, "refining")?;
        let block = (4096 * corpus.nb_traces() / corpus.tokens.len() / span).max(1);
        let sizes = blocks(corpus.nb_traces(), block)
            .map(|traces| (corpus.starts[traces.end] - corpus.starts[traces.start]) * span);
        job.map(
            pieces(&mut roots, sizes).zip(blocks(corpus.nb_traces(), block)),
            |(roots, traces)| {
                let mut sums = vec![Lanes::ZERO; roots.len()];
                let traces = corpus.traces(traces).map(|trace| trace.0);
                let sizes = traces.clone().map(|tokens| tokens.len() * span);
                for ((expert, _), table) in self.experts.iter().zip(&tables) {
                    job.check()?;
                    pieces(&mut sums, sizes.clone())
                        .zip(traces.clone())
                        .for_each(|(sums, tokens)| add_features(expert, table, tokens, sums));
                }
                for (sums, tokens) in pieces(&mut sums, sizes).zip(traces) {
                    for (sums, counts) in sums.chunks_mut(span).zip(self.prefixes.along(tokens)) {
                        let scale = (counts.total as f32 + self.strength).recip();
                        sums.iter_mut()
                            .flat_map(|sum| &mut sum.0)
                            .take(width)
                            .for_each(|lane| *lane *= self.strength * scale);
                        for edge in &counts.edges {
                            sums[edge.symbol as usize / LANES].0[edge.symbol as usize % LANES] +=
                                edge.count as f32 * scale;
                        }
                    }
                }
                store_roots(roots, &sums);
                Ok(())
            },
        )?;
        Ok(roots)
    }
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl+bmi1", "x86_64+avx2+bmi1"))]
fn store_roots(roots: &mut [[u16; LANES]], sums: &[Lanes]) {
    // Adding 2²³ leaves the nearest integer in a float's low bits. Unlike a cast, that is vectorised.
    const SHIFT: f32 = (1 << 23) as f32;
    for (root, sum) in roots.as_flattened_mut().chunks_exact_mut(LANES).zip(sums) {
        for (root, value) in root.iter_mut().zip(&sum.0) {
            *root = ((value.sqrt() * UNIT).min(UNIT) + SHIFT).to_bits() as u16;
        }
    }
}
