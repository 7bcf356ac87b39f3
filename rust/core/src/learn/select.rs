//! Checks the learned automaton against two plainer structures, where the sample is too thin for it.
//!
//! With few traces for each edge, the search fits noise, and a bigram may predict better. With a few
//! traces that come again and again, as in a lexicon, it is better to keep each trace than to merge.
//! Cross-validation decides, and only where a cheap test shows that there is a contest.

use std::sync::Arc;

use serde::Serialize;

use super::corpus::Corpus;
use super::counts::Automaton;
use super::estimate::{self, Unseen, log_probability};
use super::merge::{Evidence, red_blue};
use super::{Found, Learner, MAX_STATES, Parameters, Prior, Test};
use crate::{Alphabet, Pdfa, Result};

const FOLDS: u64 = 5;

/// How a model's states were found.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Structure {
    /// By merging, and then searching.
    Merged,
    /// A state for each last symbol.
    Bigram,
    /// By merging only on positive evidence, so that even a trace seen once keeps its own path.
    Lexicon,
    /// A copy of each merged state for each position, in sequences of a fixed length.
    Positions,
}

/// The smoothed model of the best structure, given the merged one.
pub fn best_model(
    learner: Learner<'_>,
    alphabet: &Arc<Alphabet>,
    Found { states, split, .. }: Found,
    max_states: usize,
) -> Result<(Structure, Pdfa)> {
    let merged = estimate::smoothed(
        alphabet,
        states.clone(),
        Unseen::Likeliest,
        max_states,
        learner.parameters,
    )?;
    let structure = select(learner, &states, &merged)?;
    if structure != Structure::Merged {
        let plain = fit(Learner { log: None, ..learner }, alphabet, structure)?;
        if plain.nb_states() <= max_states {
            return Ok((structure, plain));
        }
    }
    Ok((
        Structure::Merged,
        if split { estimate::specialize(learner, merged, max_states)? } else { merged },
    ))
}

/// The structure that predicts held-out traces best, after a price for each state.
///
/// `model` is the smoothed model of `states`, the merged structure of the whole corpus.
fn select(learner: Learner<'_>, states: &Automaton, model: &Pdfa) -> Result<Structure> {
    let Learner { corpus, parameters, job, .. } = learner;
    let traces: u64 = corpus.weights.iter().sum();
    let singletons = states.edges().filter(|edge| edge.count == 1).count();
    if traces < FOLDS || (singletons as f64) < parameters.thin_share * traces as f64 {
        return Ok(Structure::Merged);
    }
    let evidence = learner.prior.log_marginal(states);
    let mut contest = vec![Structure::Merged];
    if evidence - states.description_length() < learner.prior.log_marginal(&bigram(learner)?) {
        contest.push(Structure::Bigram);
    }
    // A lexicon takes about a state for each token.
    if corpus.tokens.len() <= 2 * MAX_STATES
        && unexplained_repeats(corpus, model, traces) > parameters.repeat_share * -evidence
    {
        contest.push(Structure::Lexicon);
    }
    if contest.len() == 1 {
        return Ok(Structure::Merged);
    }
    let price = parameters.state_price.min(parameters.price_share * -evidence);
    let folds =
        (parameters.validation_tokens / corpus.tokens.len()).clamp(1, FOLDS as usize) as u64;
    let scores = job.map(
        (0..folds).flat_map(|fold| contest.iter().map(move |&own| (fold, own))),
        |(fold, structure)| {
            let [held, train] = corpus.fold(fold, FOLDS);
            let learner = Learner {
                corpus: &train,
                prior: &Prior::new(&train, parameters),
                log: None,
                ..learner
            };
            let model = fit(learner, model.alphabet(), structure)?;
            let likelihood: f64 = held
                .traces(held.all())
                .map(|(trace, n)| n as f64 * log_probability(&model, trace))
                .sum();
            Ok(FOLDS as f64 * likelihood - price * model.nb_states() as f64)
        },
    )?;
    let total = |index: usize| scores[index..].iter().step_by(contest.len()).sum::<f64>();
    let best = (0..contest.len()).rev().max_by(|&a, &b| total(a).total_cmp(&total(b)));
    Ok(contest[best.unwrap_or(0)])
}

/// The smoothed model with this structure.
fn fit(learner: Learner<'_>, alphabet: &Arc<Alphabet>, structure: Structure) -> Result<Pdfa> {
    let (states, unseen) = match structure {
        Structure::Merged | Structure::Positions => {
            (learner.find_states(Test::Evidence, MAX_STATES)?.states, Unseen::Likeliest)
        }
        Structure::Bigram => (bigram(learner)?, Unseen::Likeliest),
        Structure::Lexicon => (lexicon(learner)?, Unseen::Lost),
    };
    let model = estimate::smoothed(alphabet, states, unseen, MAX_STATES, learner.parameters)?;
    estimate::specialize(learner, model, MAX_STATES)
}

/// A state for each symbol that was seen more than once, commonest first, and one for the others.
fn bigram(Learner { corpus, prior, job, .. }: Learner<'_>) -> Result<Automaton> {
    let mut states = vec![1; corpus.width()];
    let common = prior
        .commonest_first()
        .into_iter()
        .filter(|&symbol| prior.share(symbol) * prior.steps > 1.5);
    (2..MAX_STATES - 1)
        .zip(common)
        .for_each(|(state, symbol)| states[symbol as usize] = state as u32);
    let mut bigram =
        Automaton::count(corpus, corpus.width() + 2, |_, symbol| states[symbol as usize], job)?;
    bigram.renumber(|_| false);
    Ok(bigram)
}

/// The red-blue loop under a prior that expects states to have few edges.
fn lexicon(learner: Learner<'_>) -> Result<Automaton> {
    let parameters = &Parameters {
        least_state_traces: 1,
        least_node_traces: 1.0,
        veto: false,
        ..*learner.parameters
    };
    let prior = &learner.prior.sparse(parameters.lexicon_concentration);
    let learner = Learner { prior, parameters, ..learner };
    red_blue(learner, &mut Evidence::new(learner), MAX_STATES - 1)
}

/// The nats lost on traces that come again, though the model finds even one of them unlikely.
fn unexplained_repeats(corpus: &Corpus, model: &Pdfa, traces: u64) -> f64 {
    let loss = |(trace, count): (_, u64)| {
        (count - 1) as f64 * (-log_probability(model, trace) - (traces as f64).ln()).max(0.0)
    };
    corpus.traces(corpus.all()).filter(|trace| trace.1 > 1).map(loss).sum()
}
