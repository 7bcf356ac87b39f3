//! One interface over the models whose predictions are mixed.

use std::sync::Arc;

use multiversion::multiversion;
use rand::RngExt;

use super::features::{Predictions, UNLIKELY, features, span};
use super::hmm::Hmm;
use super::lanes::Lanes;
use crate::learn::corpus::{Corpus, Token};
use crate::learn::estimate::path;
use crate::util::random::Stream;
use crate::{Alphabet, Job, Pdfa, Result, Sample, StateId, Symbol};

/// Hidden states with less of the belief than this are left out of the features.
const FAINT: f32 = 1e-5;
/// An exploring step is drawn from the distribution raised to this power, which flattens it.
const POWER: f32 = 0.3;

#[derive(Clone)]
pub enum Expert {
    /// A smoothed PDFA.
    Pdfa(Arc<Pdfa>),
    Hmm(Box<Hmm>),
}

/// The state of a smoothed model before each token of a trace.
pub fn states<'a>(model: &'a Pdfa, tokens: &'a [Token]) -> impl Iterator<Item = StateId> + 'a {
    std::iter::once(StateId::INITIAL)
        .chain(path(model, &tokens[..tokens.len() - 1]).map(|edge| edge.next))
}

impl Expert {
    /// The probability of each token of the corpus.
    pub fn predict(&self, corpus: &Corpus, job: &Job) -> Result<Vec<f32>> {
        let mut probabilities = Vec::with_capacity(corpus.tokens.len());
        for (tokens, _) in corpus.traces(0..corpus.nb_traces()) {
            job.check()?;
            match self {
                Self::Pdfa(model) => {
                    probabilities.extend(path(model, tokens).map(|edge| edge.probability as f32))
                }
                Self::Hmm(model) => predict_hmm(model, tokens, &mut probabilities),
            }
        }
        Ok(probabilities)
    }

    /// The features of each state, times `weight`.
    pub fn features(&self, weight: f32) -> Vec<Lanes> {
        features(&self.predictions())
            .iter()
            .map(|lanes| lanes.map(|value| value * weight))
            .collect()
    }

    /// Traces of about `tokens` tokens in all, with more surprises than the expert expects.
    ///
    /// New traces hold steps that were never seen, and the PDFA must know where to go after them.
    pub fn draw(
        &self,
        alphabet: &Arc<Alphabet>,
        tokens: usize,
        exploration_rate: f32,
        stream: &mut Stream,
    ) -> Sample {
        let (predictions, end) = (self.predictions(), alphabet.len());
        let (mut symbols, mut offsets) = (vec![], vec![0]);
        while symbols.len() + offsets.len() <= tokens.max(1) {
            let mut state = match self {
                Self::Pdfa(_) => 0,
                Self::Hmm(model) => {
                    let start = pick(&model.start.0[..model.size], 1.0, stream);
                    model.context(end as u32) * model.size + start
                }
            };
            while symbols.len() < 2 * tokens {
                let shares = &predictions[state].symbols;
                let power = if stream.random::<f32>() < exploration_rate { POWER } else { 1.0 };
                let symbol = pick(shares, power, stream);
                if symbol == end {
                    break;
                }
                symbols.push(Symbol(symbol as u32));
                state = match self {
                    Self::Pdfa(model) => model
                        .step(StateId(state as u32), Symbol(symbol as u32))
                        .map_or(0, |edge| edge.next.index()),
                    Self::Hmm(model) => {
                        let row = &model.block(state / model.size, symbol)[state % model.size];
                        model.context(symbol as u32) * model.size
                            + pick(&row.0[..model.size], 1.0, stream)
                    }
                };
            }
            offsets.push(symbols.len());
        }
        Sample::from_valid(alphabet.clone(), symbols, offsets)
    }

    fn predictions(&self) -> Vec<Predictions> {
        match self {
            Self::Pdfa(model) => {
                model.states().map(|state| pdfa_predictions(model, state)).collect()
            }
            Self::Hmm(model) => hmm_predictions(model),
        }
    }
}

/// An index, with probability in proportion to its weight raised to `power`.
///
/// Rounding, or weights that are all 0, give the last. So `weights` must hold no padding.
fn pick(weights: &[f32], power: f32, stream: &mut Stream) -> usize {
    let weights =
        weights.iter().map(|&weight| if power == 1.0 { weight } else { weight.powf(power) });
    let mut left = stream.random::<f32>() * weights.clone().sum::<f32>();
    let last = weights.len() - 1;
    weights
        .take_while(|weight| {
            left -= weight;
            left >= 0.0
        })
        .count()
        .min(last)
}

fn pdfa_predictions(model: &Pdfa, state: StateId) -> Predictions {
    let edges = model.transitions(state);
    let moves = edges
        .iter()
        .filter(|edge| edge.symbol != Symbol::END && edge.probability as f32 > UNLIKELY);
    Predictions {
        symbols: edges.iter().map(|edge| edge.probability as f32).collect(),
        moves: moves.map(|edge| (edge.next.index(), edge.probability as f32)).collect(),
    }
}

fn hmm_predictions(model: &Hmm) -> Vec<Predictions> {
    let (size, width) = (model.size, model.width);
    let contexts = model.context(width as u32 - 1) + 1;
    let predictions = |id: usize| {
        let mut predictions = Predictions::default();
        for symbol in 0..width {
            let row = &model.block(id / size, symbol)[id % size];
            predictions.symbols.push(row.sum());
            let likely = row.above(UNLIKELY / 8.0).filter(|_| symbol + 1 < width);
            predictions.moves.extend(
                likely.map(|next| (model.context(symbol as u32) * size + next, row.0[next])),
            );
        }
        predictions
    };
    (0..contexts * size).map(predictions).collect()
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl+bmi1", "x86_64+avx2+bmi1"))]
fn predict_hmm(model: &Hmm, tokens: &[Token], probabilities: &mut Vec<f32>) {
    let mut filter = model.filter();
    for token in tokens {
        probabilities.push(model.advance(&mut filter, token.symbol()));
    }
}

/// Adds the expert's features before each token of a trace to `sums`.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl+bmi1", "x86_64+avx2+bmi1"))]
pub fn add_features(expert: &Expert, features: &[Lanes], tokens: &[Token], sums: &mut [Lanes]) {
    match expert {
        Expert::Pdfa(model) => {
            let span = span(model.alphabet().len() + 1);
            for (sums, state) in sums.chunks_mut(span).zip(states(model, tokens)) {
                for (sum, features) in sums.iter_mut().zip(&features[state.index() * span..]) {
                    sum.add_scaled(1.0, features);
                }
            }
        }
        Expert::Hmm(model) => {
            let (span, mut filter) = (span(model.width), model.filter());
            for (sums, token) in sums.chunks_mut(span).zip(tokens) {
                for (part, sum) in sums.iter_mut().enumerate() {
                    let mut total = *sum;
                    for state in filter.belief.above(FAINT) {
                        let features =
                            &features[(filter.context * model.size + state) * span + part];
                        total.add_scaled(filter.belief.0[state], features);
                    }
                    *sum = total;
                }
                model.advance(&mut filter, token.symbol());
            }
        }
    }
}
