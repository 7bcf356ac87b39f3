//! Automata with hidden, non-deterministic states, fitted by online expectation-maximization.

use std::collections::BTreeMap;

use multiversion::multiversion;
use rand::RngExt;
use rand::seq::SliceRandom;

use super::lanes::Lanes;
use crate::learn::corpus::{Corpus, Token};
use crate::util::random::Stream;
use crate::{Job, Result};

/// A state with less of the belief, or of the posterior, is skipped. Beliefs are sparse, so most are.
///
/// A skipped move cannot grow back, so a floor that is much higher traps the fit in poor optima.
const NEGLIGIBLE: f32 = 1e-6;
/// The traces of prior that each state's symbols have, and each of its symbols' moves.
const SYMBOL_PRIOR: f32 = 0.5;
const MOVE_PRIOR: f32 = 0.1;
/// The tokens between two updates: at least this many, and `STRIDE` for each row of the model.
const BATCH: usize = 2000;
const STRIDE: usize = 3;
/// The share of the statistics that a batch replaces, at first.
const RATE: f32 = 0.5;
/// The most passes that [`Hmm::settle`] takes.
const MAX_PASSES: usize = 8;
/// At the start, the guide's moves weigh this much beside the random ones.
const GUIDANCE: f32 = 2.0;
/// The backward pass runs over at most this many tokens of a trace at a time.
const WINDOW: usize = 1024;

/// What the next hidden state depends on, besides the present one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Nothing: a hidden Markov model.
    Markov,
    /// The symbol: a probabilistic finite automaton.
    Automaton,
    /// The symbol, and each last symbol has hidden states of its own.
    Cloned,
}

#[derive(Clone)]
pub struct Hmm {
    pub kind: Kind,
    /// The hidden states of one context. A context is the last symbol if cloned, and otherwise 0.
    pub size: usize,
    pub width: usize,
    /// By context and symbol, the first of the `size` rows of `moves`. Unseen pairs share the first block.
    blocks: Vec<usize>,
    /// For each state of a block, the probability of its symbol and each next state.
    moves: Vec<Lanes>,
    /// `moves` with each block transposed.
    reversed: Vec<Lanes>,
    /// The expected counts of `moves`.
    counts: Vec<Lanes>,
    /// By context and symbol, its frequency.
    bases: Vec<f32>,
    /// The belief at the start of a trace, and its expected counts.
    pub start: Lanes,
    starts: Lanes,
}

/// What is known after a prefix.
pub struct Filter {
    pub context: usize,
    pub belief: Lanes,
    /// The vector operations that it took.
    work: usize,
}

/// The belief before a token, and how likely the token then was.
struct Step {
    belief: Lanes,
    block: usize,
    probability: f32,
}

impl Hmm {
    /// A model that starts as the busier states of a guide, whose state at each token is in `guide`.
    pub fn new(
        corpus: &Corpus,
        guide: &[u32],
        kind: Kind,
        size: usize,
        stream: &mut Stream,
    ) -> Self {
        let width = corpus.width();
        let cells = if kind == Kind::Cloned { width * width } else { width };
        let (moves, counts, start, starts) = (vec![], vec![], Lanes::ZERO, Lanes::ZERO);
        let mut model = Self {
            kind,
            size,
            width,
            blocks: vec![0; cells],
            moves,
            reversed: vec![],
            counts,
            bases: vec![0.0; cells],
            start,
            starts,
        };
        let mut pairs = vec![0.0; cells];
        for (tokens, weight) in corpus.traces(0..corpus.nb_traces()) {
            tokens.iter().fold(model.context(corpus.end), |context, token| {
                pairs[context * width + token.symbol() as usize] += weight as f64;
                model.context(token.symbol())
            });
        }
        let mut noise = |scale: f32| {
            let mut lanes = Lanes::ZERO;
            lanes.0[..size].fill_with(|| scale * stream.random::<f32>().powi(3) / size as f32);
            lanes
        };
        model.counts = vec![Lanes::ZERO; size];
        for (cell, &count) in pairs.iter().enumerate().filter(|&(_, &count)| count > 0.0) {
            let total: f64 = pairs[cell - cell % width..][..width].iter().sum();
            (model.blocks[cell], model.bases[cell]) = (model.counts.len(), (count / total) as f32);
            let shares = noise(size as f32);
            model
                .counts
                .extend(shares.0[..size].iter().map(|share| noise((0.02 + share) * count as f32)));
        }
        model.starts = noise(1.0);
        // A Markov model's states are not those that follow a symbol, so the guide would mislead it.
        if kind != Kind::Markov {
            model.follow(corpus, guide, stream);
        }
        model.moves = vec![Lanes::ZERO; model.counts.len()];
        model.reversed = model.moves.clone();
        maximize(&mut model);
        model
    }

    /// Gives the hidden states to a random choice of the guide's, and counts the guide's moves.
    fn follow(&mut self, corpus: &Corpus, guide: &[u32], stream: &mut Stream) {
        let mut flows: BTreeMap<(usize, u32, u32), (u32, f32)> = BTreeMap::new();
        for (ends, &weight) in corpus.starts.windows(2).zip(&corpus.weights) {
            let mut context = self.context(corpus.end);
            for position in ends[0]..ends[1] {
                let symbol = corpus.tokens[position].symbol();
                if corpus.tokens[position].is_cut() {
                    break;
                }
                let next = if symbol == corpus.end { 0 } else { guide[position + 1] };
                flows.entry((context, guide[position], symbol)).or_insert((next, 0.0)).1 +=
                    weight as f32;
                context = self.context(symbol);
            }
        }
        let mut traffic: BTreeMap<(usize, u32), f32> = BTreeMap::new();
        for (&(context, state, _), flow) in &flows {
            *traffic.entry((context, state)).or_default() += flow.1;
        }
        let mut ranked: Vec<_> = traffic
            .into_iter()
            .map(|(key, traffic)| {
                (key, if key.1 == 0 { f32::MAX } else { traffic * stream.random::<f32>() })
            })
            .collect();
        ranked.sort_by(|a, b| a.0.0.cmp(&b.0.0).then(b.1.total_cmp(&a.1)));
        let lanes: BTreeMap<(usize, u32), usize> = ranked
            .chunk_by(|a, b| a.0.0 == b.0.0)
            .flat_map(|states| states.iter().map(|state| state.0).zip(0..self.size))
            .collect();
        for ((context, state, symbol), (next, count)) in flows {
            let Some(&lane) = lanes.get(&(context, state)) else { continue };
            let next = lanes.get(&(self.context(symbol), next));
            let counts =
                &mut self.counts[self.blocks[context * self.width + symbol as usize] + lane].0;
            let count = count * GUIDANCE;
            match next {
                Some(&next) => counts[next] += count,
                None => {
                    counts[..self.size].iter_mut().for_each(|sum| *sum += count / self.size as f32)
                }
            }
        }
        self.starts.0[0] += 1.0;
    }

    #[inline(always)]
    pub fn context(&self, last: u32) -> usize {
        if self.kind == Kind::Cloned { last as usize } else { 0 }
    }

    /// The rows of `moves` for `symbol` in `context`. They are zero for a pair that was never seen.
    #[inline(always)]
    pub fn block(&self, context: usize, symbol: usize) -> &[Lanes] {
        &self.moves[self.blocks[context * self.width + symbol]..][..self.size]
    }

    /// What is known at the start of a trace.
    #[inline(always)]
    pub fn filter(&self) -> Filter {
        Filter { context: self.context(self.width as u32 - 1), belief: self.start, work: 0 }
    }

    /// Takes in one more symbol, and returns how likely it was.
    #[inline(always)]
    pub fn advance(&self, filter: &mut Filter, symbol: u32) -> f32 {
        let (block, active) =
            (self.block(filter.context, symbol as usize), filter.belief.above(NEGLIGIBLE));
        let mut next = Lanes::ZERO;
        for state in active {
            next.add_scaled(filter.belief.0[state], &block[state]);
        }
        (filter.context, filter.work) = (self.context(symbol), filter.work + active.len() + 20);
        let probability = next.sum();
        if probability < 1e-30 {
            filter.belief.0[..self.size].fill(1.0 / self.size as f32);
            return 0.0;
        }
        let scale = probability.recip();
        filter.belief = next.map(|share| share * scale);
        probability
    }

    /// Fits on shuffled batches until `work` rows have been read or `epochs` have passed.
    pub fn fit(
        &mut self,
        corpus: &Corpus,
        work: usize,
        epochs: usize,
        stream: &mut Stream,
        job: &Job,
    ) -> Result<()> {
        // A heavy trace comes in several parts, so that no batch is all one trace.
        let part = (corpus.weights.iter().sum::<u64>() / corpus.nb_traces() as u64).max(1) * 2;
        let mut visits: Vec<(&[Token], f32)> = vec![];
        for (tokens, weight) in corpus.traces(0..corpus.nb_traces()) {
            let parts = weight.div_ceil(part);
            visits.extend(std::iter::repeat_n(
                (tokens, weight as f32 / parts as f32),
                parts as usize,
            ));
        }
        let epoch: usize = visits.iter().map(|visit| visit.0.len()).sum();
        let batch = BATCH.max(self.moves.len() * STRIDE).max(32 * epoch / visits.len()).min(epoch);
        let (mut spent, mut read, mut next, mut steps) = (0, 0, visits.len(), vec![]);
        loop {
            let done = (spent as f32 / work as f32).max(read as f32 / (epochs * epoch) as f32);
            if done >= 1.0 {
                return Ok(());
            }
            let share = batch as f32 / epoch as f32;
            let rate = (RATE * (1.0 - done)).max(share);
            decay(self, 1.0 - rate);
            let goal = read + batch;
            while read < goal {
                job.check()?;
                if next == visits.len() {
                    visits.shuffle(stream);
                    next = 0;
                }
                let (tokens, weight) = visits[next];
                spent += expect(self, tokens, weight * rate / share, &mut steps);
                (read, next) = (read + tokens.len(), next + 1);
            }
            maximize(self);
            spent += self.moves.len() * (20 + self.size / 2);
        }
    }

    /// Takes whole passes over `corpus`, which leave none of the batches' noise, until `work` is done.
    pub fn settle(&mut self, corpus: &Corpus, work: usize, job: &Job) -> Result<()> {
        let (mut spent, mut steps) = (0, vec![]);
        for _ in 0..MAX_PASSES {
            decay(self, 0.0);
            for (tokens, weight) in corpus.traces(0..corpus.nb_traces()) {
                job.check()?;
                spent += expect(self, tokens, weight as f32, &mut steps);
            }
            maximize(self);
            if spent >= work {
                break;
            }
        }
        Ok(())
    }

    /// Whether such a model is small enough to fit quickly.
    pub fn fits(kind: Kind, size: usize, width: usize) -> bool {
        size * width * if kind == Kind::Cloned { width.min(16) } else { 1 } <= 1 << 16
    }
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl+bmi1", "x86_64+avx2+bmi1"))]
fn decay(model: &mut Hmm, kept: f32) {
    // Subnormal numbers are slow, so the tiniest counts become 0.
    for counts in model.counts.iter_mut().chain([&mut model.starts]) {
        *counts = counts.map(|count| if count > 1e-12 { count * kept } else { 0.0 });
    }
}

/// Adds a trace's expected counts, and returns the work done, in rows.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl+bmi1", "x86_64+avx2+bmi1"))]
fn expect(model: &mut Hmm, tokens: &[Token], weight: f32, steps: &mut Vec<Step>) -> usize {
    let mut filter = model.filter();
    for (window, tokens) in tokens.chunks(WINDOW).enumerate() {
        steps.clear();
        for token in tokens {
            let (belief, block) = (
                filter.belief,
                model.blocks[filter.context * model.width + token.symbol() as usize],
            );
            steps.push(Step {
                belief,
                block,
                probability: model.advance(&mut filter, token.symbol()),
            });
        }
        // `later` is how much likelier the rest of the trace is from each state than from the belief.
        let mut later = Lanes::ZERO.map(|_| 1.0);
        let mut entered = filter.belief.above(NEGLIGIBLE);
        for step in steps.iter().rev() {
            if step.probability == 0.0 {
                (later, entered) = (Lanes::ZERO.map(|_| 1.0), step.belief.above(NEGLIGIBLE));
                continue;
            }
            let scale = step.probability.recip();
            let ahead = later.map(|odds| odds * scale);
            later = Lanes::ZERO;
            for state in entered {
                later.add_scaled(ahead.0[state], &model.reversed[step.block + state]);
            }
            // A state that the forward pass skipped must not come back with unbounded odds.
            later =
                later.zip(
                    &step.belief,
                    |odds, share| if share > NEGLIGIBLE && odds > 1e-9 { odds } else { 0.0 },
                );
            entered = later.zip(&step.belief, |odds, share| odds * share).above(NEGLIGIBLE);
            for state in entered {
                let flows = model.moves[step.block + state].zip(&ahead, |a, b| a * b);
                model.counts[step.block + state].add_scaled(weight * step.belief.0[state], &flows);
            }
            filter.work += 2 * entered.len();
        }
        if window == 0 {
            model.starts.add_scaled(weight, &model.start.zip(&later, |a, b| a * b));
        }
    }
    filter.work
}

/// Sets the probabilities from the counts.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl+bmi1", "x86_64+avx2+bmi1"))]
fn maximize(model: &mut Hmm) {
    let Hmm { kind, size, width, blocks, moves, reversed, counts, bases, start, starts } = model;
    let mut uniform = Lanes::ZERO;
    uniform.0[..*size].fill(1.0 / *size as f32);
    let law = |counts: &Lanes, prior: f32, base: &Lanes| {
        let mut counts = *counts;
        counts.add_scaled(prior, base);
        let scale = counts.sum().recip();
        counts.map(|count| count * scale)
    };
    *start = law(starts, MOVE_PRIOR, &uniform);
    for (blocks, bases) in blocks.chunks(*width).zip(bases.chunks(*width)) {
        let seen = || blocks.iter().zip(bases).enumerate().filter(|(_, (block, _))| **block > 0);
        // Where each symbol leads, from any state, is the prior on where it leads from one.
        let mut priors = vec![];
        for (_, (&block, _)) in seen() {
            let mut pooled = Lanes::ZERO;
            counts[block..][..*size].iter().for_each(|counts| pooled.add_scaled(1.0, counts));
            priors.push(law(&pooled, 1.0, &uniform));
        }
        for state in 0..*size {
            let (mut pooled, mut total) = (Lanes::ZERO, SYMBOL_PRIOR);
            for (symbol, (&block, _)) in seen() {
                total += counts[block + state].sum();
                if *kind == Kind::Markov && symbol + 1 < *width {
                    pooled.add_scaled(1.0, &counts[block + state]);
                }
            }
            let pooled = law(&pooled, MOVE_PRIOR, &uniform);
            for ((_, (&block, base)), prior) in seen().zip(&priors) {
                let own = &counts[block + state];
                let emission = (own.sum() + SYMBOL_PRIOR * base) / total;
                let next = if *kind == Kind::Markov { pooled } else { law(own, MOVE_PRIOR, prior) };
                moves[block + state] =
                    next.map(|share| if share > 0.0 { (share * emission).max(1e-18) } else { 0.0 });
            }
        }
    }
    for (moves, reversed) in moves.chunks(*size).zip(reversed.chunks_mut(*size)) {
        for (to, reversed) in reversed.iter_mut().enumerate() {
            reversed.0.iter_mut().zip(moves).for_each(|(share, moves)| *share = moves.0[to]);
        }
    }
}
