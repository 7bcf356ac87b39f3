//! The Bayes factor between two sets of counts having one distribution and having two.
//!
//! Under a Dirichlet prior with pseudo-counts `α`, counts `a` have the marginal likelihood
//! `B(a + α) / B(α)`, where `B` is the multivariate beta function. So the log Bayes factor is
//! `ln B(a + b + α) + ln B(α) - ln B(a + α) - ln B(b + α)`, as in Stolcke and Omohundro's Bayesian
//! model merging (1993).

mod concentration;
mod conditional;
mod discrepancy;
mod odds;
mod partition;

use std::sync::Arc;

use concentration::{concentration, mark_concentration};
pub use discrepancy::Discrepancy;
use odds::Odds;
pub use partition::Partition;

use super::Parameters;
use super::corpus::bins::BINS;
use super::corpus::{Corpus, Inputs, Token};
use super::counts::{Automaton, Counts};

/// Wider alphabets have one prior mean for all symbols.
const MAX_BIGRAM_WIDTH: usize = 256;

/// The rest of the mean is the unigram, so that no symbol of the corpus is impossible.
const MAX_BIGRAM_SHARE: f64 = 0.9;

/// The steps that two states need for their [`Discrepancy`] to be tested.
const LEAST_FOR_DISCREPANCY: u64 = 100;

/// With this many nats against two states being one, there is no need to look for more.
const CLEAR: f64 = 20.0;

/// Dirichlet priors centred on what the whole sample does.
#[derive(Clone)]
pub struct Prior {
    width: usize,
    /// The steps of all the traces.
    pub steps: f64,
    /// Each symbol's share of all steps.
    unigram: Vec<f64>,
    /// The same, or with inputs its share of the steps that have its input.
    overall: Vec<f64>,
    inputs: Option<Arc<Inputs>>,
    /// The mean share of each symbol after each symbol, or just one such row.
    means: Vec<f64>,
    /// The total concentration on what follows a state.
    pub concentration: f64,
    /// The nats that a new state must outweigh for being diffuse. Such a state has many edges, each of
    /// which gives noise a chance to speak.
    pub state_penalty: f64,
    /// The share of each bin, by symbol.
    bins: Vec<[f64; BINS]>,
    /// The total concentration on an edge's marks.
    on_marks: f64,
}

impl Prior {
    pub fn new(corpus: &Corpus, parameters: &Parameters) -> Self {
        let width = corpus.width();
        let stride = if width <= MAX_BIGRAM_WIDTH { width } else { 0 };
        let mut pairs = vec![0; width.max(stride * width)];
        let mut marks = vec![[0; BINS + 1]; if corpus.marked { width } else { 0 }];
        for (tokens, weight) in corpus.traces(0..corpus.nb_traces()) {
            let mut last = corpus.end as usize;
            for token in tokens {
                pairs[last * stride + token.symbol() as usize] += weight;
                last = token.symbol() as usize;
                if let Some(marks) = marks.get_mut(last) {
                    marks[token.bin().unwrap_or(BINS)] += weight;
                }
            }
        }
        let mut unigram = vec![0; width];
        pairs.iter().enumerate().for_each(|(cell, count)| unigram[cell % width] += count);
        let steps = unigram.iter().sum::<u64>() as f64;
        let inputs = corpus.inputs.clone();
        let given = |counts: &[u64], default: &[f64]| match &inputs {
            Some(inputs) => conditional::shares(inputs, counts, default),
            None => shares(counts).collect(),
        };
        let overall = given(&unigram, &vec![0.0; width]);
        let unigram: Vec<f64> = shares(&unigram).collect();
        let concentration = concentration(corpus, &overall, parameters);
        let weight = if stride > 0 {
            (parameters.bigram_weight / concentration).min(MAX_BIGRAM_SHARE)
        } else {
            0.0
        };
        let row = |row| {
            let pairs = given(row, &overall).into_iter().zip(&overall);
            pairs.map(|(pair, share)| weight * pair + (1.0 - weight) * share)
        };
        let means = pairs.chunks(width).flat_map(row).collect();
        let bins = |marks: &[u64; BINS + 1]| {
            let total = marks[..BINS].iter().sum::<u64>().max(1) as f64;
            std::array::from_fn(|bin| marks[bin] as f64 / total)
        };
        let bins: Vec<_> = marks.iter().map(bins).collect();
        let on_marks =
            if corpus.marked { mark_concentration(corpus, &bins, parameters) } else { 0.0 };
        let state_penalty = parameters.diffuse_penalty
            * (concentration / parameters.diffuse_concentration).ln().max(0.0);
        Self {
            width,
            steps,
            state_penalty,
            unigram,
            overall,
            inputs,
            means,
            concentration,
            bins,
            on_marks,
        }
    }

    /// The same prior with this concentration, and no regard to the last symbol.
    pub fn sparse(&self, concentration: f64) -> Self {
        Self { concentration, state_penalty: 0.0, means: self.overall.clone(), ..self.clone() }
    }

    /// The log probability of the counts, given the graph.
    ///
    /// Each state takes the likeliest of several concentrations, so no kind of state is a surprise.
    pub fn log_marginal(&self, states: &Automaton) -> f64 {
        if let Some(inputs) = &self.inputs {
            return states.iter().map(|state| self.log_marginal_given(inputs, state)).sum();
        }
        let of_state = |state: &Counts| {
            let symbols = [1.0, 8.0, self.concentration.max(64.0)].map(|concentration| {
                let cells = state
                    .edges
                    .iter()
                    .map(|edge| log_rising(concentration * self.share(edge.symbol), edge.count));
                cells.sum::<f64>() - log_rising(concentration, state.total)
            });
            let marks = state.edges.iter().zip(&state.marks).map(|(edge, marks)| {
                let bins = self.bins[edge.symbol as usize].iter().zip(marks);
                bins.map(|(share, &count)| log_rising(self.on_marks * share, count)).sum::<f64>()
                    - log_rising(self.on_marks, marks.iter().sum())
            });
            symbols.into_iter().fold(f64::MIN, f64::max) + marks.sum::<f64>()
        };
        states.iter().map(of_state).sum()
    }

    /// The symbol's share of all steps.
    pub fn share(&self, symbol: u32) -> f64 {
        self.unigram[symbol as usize]
    }

    /// The symbols and the end, by falling share.
    pub fn commonest_first(&self) -> Vec<u32> {
        let mut symbols: Vec<u32> = (0..self.width as u32).collect();
        symbols.sort_by(|&a, &b| self.share(b).total_cmp(&self.share(a)));
        symbols
    }

    /// The prior's weight on `symbol` after `last`.
    #[inline]
    pub fn pseudo_count(&self, last: u32, symbol: u32) -> f64 {
        self.concentration * self.means(last)[symbol as usize]
    }

    /// The probability of `token` after `last` in a state, with `left_out` such tokens not counted.
    pub fn predict(&self, last: u32, state: &Counts, token: Token, left_out: u64) -> f64 {
        let share = |count: u64, prior: f64, total: u64, concentration: f64| {
            (count.saturating_sub(left_out) as f64 + prior)
                / (total.saturating_sub(left_out) as f64 + concentration)
        };
        let (symbol, concentration) = (token.symbol(), self.concentration);
        let index = state.find(symbol).ok();
        let count = index.map_or(0, |index| state.edges[index].count);
        let prior = self.pseudo_count(last, symbol);
        let mark = token.bin().map_or(1.0, |bin| {
            let marks = index.map_or([0; BINS], |index| state.marks[index]);
            share(
                marks[bin],
                self.on_marks * self.bins[symbol as usize][bin],
                marks.iter().sum(),
                self.on_marks,
            )
        });
        share(count, prior, state.tries(symbol, self.inputs.as_deref()), concentration) * mark
    }

    #[inline]
    fn means(&self, last: u32) -> &[f64] {
        &self.means[if self.means.len() > self.width { last as usize * self.width } else { 0 }..]
    }

    /// The log Bayes factor for `own` and `other` having one distribution, where `last` led to `own`.
    ///
    /// Where their [`Discrepancy`] shows a difference that the prior does not expect, that counts instead.
    #[inline]
    pub fn bayes_factor(&self, last: u32, own: &Counts, other: &Counts) -> f64 {
        if let Some(inputs) = &self.inputs {
            return self.bayes_factor_given(inputs, last, own, other);
        }
        self.with_discrepancy(self.dirichlet_factor(last, own, other, own), own, other)
    }

    #[inline]
    fn with_discrepancy(&self, factor: f64, own: &Counts, other: &Counts) -> f64 {
        let is_clear = factor <= -self.state_penalty - CLEAR;
        match if is_clear { 0.0 } else { self.unexpected_difference(own, other) } {
            0.0 => factor,
            against => factor.min(-against),
        }
    }

    /// The same under the Dirichlet prior alone, and without regard to inputs.
    ///
    /// It leaves out the terms of the edges that have no count in `only`, which has the edges of `own`.
    #[inline]
    fn dirichlet_factor(&self, last: u32, own: &Counts, other: &Counts, only: &Counts) -> f64 {
        let (means, concentration) = (self.means(last), self.concentration);
        let mut odds = Odds::default();
        for (index, _) in only.edges.iter().enumerate().filter(|(_, edge)| edge.count > 0) {
            let edge = own.edges[index];
            // States often have the same edges, or else `other` may have every symbol.
            let guess = if other.edges.len() == own.edges.len() { index } else { edge.symbol as _ };
            let Ok(twin) = other.find_near(edge.symbol, guess) else { continue };
            let prior = concentration * means[edge.symbol as usize];
            odds.pool(edge.count, other.edges[twin].count, prior);
            if let Some(bins) = self.bins.get(edge.symbol as usize) {
                let (own, other) = (&own.marks[index], &other.marks[twin]);
                (0..BINS)
                    .for_each(|bin| odds.pool(own[bin], other[bin], self.on_marks * bins[bin]));
                odds.unpool(own.iter().sum(), other.iter().sum(), self.on_marks);
            }
        }
        odds.unpool(own.total, other.total, concentration);
        odds.ln()
    }

    /// The nats by which the [`Discrepancy`] between two states passes what chance could give, or 0.
    #[inline]
    pub fn unexpected_difference(&self, own: &Counts, other: &Counts) -> f64 {
        if own.total.min(other.total) < LEAST_FOR_DISCREPANCY {
            return 0.0;
        }
        let mut discrepancy = Discrepancy::default();
        discrepancy.add_states(own, other);
        (discrepancy.nats() - self.steps.ln()).max(0.0)
    }

    /// The evidence for a split that chance alone gives, because the prior is centred on these very counts.
    ///
    /// It is the normal approximation's, and is positive only where the prior weighs as much as the data.
    pub fn centring_bias(&self, part: &Counts, rest: &Counts) -> f64 {
        let [a, b] = [part, rest].map(|counts| counts.total as f64 / self.concentration);
        let fit = a * b / (a + b) * ((1.0 + a).recip() + (1.0 + b).recip());
        let cost = a.ln_1p() + b.ln_1p() - (a + b).ln_1p();
        let share = (part.total + rest.total) as f64 / self.steps;
        (share * fit - cost).max(0.0) * part.edges.len() as f64 / 2.0
    }

    /// The log Bayes factor for `part` having one distribution with the rest of `whole`, which is left as it was.
    pub fn held_out_bayes_factor(&self, last: u32, part: &Counts, whole: &mut Counts) -> f64 {
        whole.subtract(part);
        let bayes_factor = self.bayes_factor(last, part, whole);
        whole.add(part);
        bayes_factor
    }
}

/// The log of the rising factorial `Γ(prior + count) / Γ(prior)`.
#[inline]
pub fn log_rising(prior: f64, count: u64) -> f64 {
    match count {
        0 => 0.0,
        1 => prior.ln(),
        _ => libm::lgamma(prior + count as f64) - libm::lgamma(prior),
    }
}

fn shares(counts: &[u64]) -> impl Iterator<Item = f64> {
    let total = counts.iter().sum::<u64>().max(1) as f64;
    counts.iter().map(move |&count| count as f64 / total)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use crate::learn::testing::{Fixture, counts, random_sample};
    use crate::util::random;

    #[test]
    fn the_bayes_factor_is_that_of_polyas_urn() {
        let (prior, mut stream) =
            (Fixture::new(&random_sample(0, 3, 3, 500)).prior, random::stream(0, 0));
        // The log probability of drawing the samples one after another, from one urn.
        let urn = |samples: &[[u64; 4]]| {
            let mut balls = [0, 1, 2, 3].map(|symbol| prior.pseudo_count(1, symbol));
            let mut sum = 0.0;
            for (symbol, &count) in samples.iter().flat_map(|sample| sample.iter().enumerate()) {
                for _ in 0..count {
                    sum += (balls[symbol] / balls.iter().sum::<f64>()).ln();
                    balls[symbol] += 1.0;
                }
            }
            sum
        };
        for trial in 0..200 {
            let [a, b] = [0; 2].map(|_| [0; 4].map(|_| stream.random_range(0..2 << (trial % 10))));
            let found = prior.bayes_factor(1, &counts(&a), &counts(&b));
            assert!((found - (urn(&[a, b]) - urn(&[a]) - urn(&[b]))).abs() < 1e-4, "{a:?} {b:?}");
        }
    }

    #[test]
    fn the_concentration_is_high_only_where_states_are_alike() {
        let concentration =
            |states| Fixture::new(&random_sample(3, states, 8, 5000)).prior.concentration;
        assert!(concentration(1) >= 64.0 && concentration(30) <= 8.0);
    }
}
