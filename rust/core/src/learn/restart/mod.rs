//! Starts the search again from other automata, where the one that was found shows signs of being wrong.
//!
//! Merging decides one edge at a time, from the starts of the traces, and the search looks only one edge
//! back. Some sources give neither enough to go on, although the sample as a whole leaves no doubt. Each
//! *beginning* here is a guess at a whole automaton. The search improves it, and the best one is kept.
//!
//! | Sign | Beginning | Finds |
//! |---|---|---|
//! | long traces, in which states forget what predicts the next symbol | those [`contexts`] | escapes, stuffing, sync words |
//! | the same | the merged states of the [`cycles`] between visits to one context | frames, sessions, parity |
//! | the same | one of the [`counters`] of steps or of a symbol | periods that nothing marks |
//! | sums of symbols that balance, and that the states do not keep | those [`balances`] | buffers, stacks, budgets |
//! | states that differ thinly | merging that favours [`loops`] | modes that shift many symbols' odds |
//! | the same | one state | independent symbols, whose states differ only by noise |

mod balances;
mod contexts;
mod counters;
mod cycles;
mod loops;

use balances::Balances;
use contexts::Contexts;

use super::counts::{Automaton, Counts, NOWHERE, log_likelihood};
use super::{Learner, Parameters, search};
use crate::Result;

/// The beginnings are compared on this many tokens, or on one in so many if that is more.
const TOKENS: usize = 1 << 18;
const ONE_TOKEN_IN: usize = 32;
/// How many times as many redirects are tried on the best beginning.
const THOROUGH: usize = 10;
/// The share of all the nats that adding contexts must gain for more to be added.
const WORTH_A_ROUND: f64 = 0.002;
/// The most states of a beginning.
const MAX_STATES: usize = 2048;

/// Replaces `states` by a better automaton of up to `max_states`, if one is found.
pub fn restart(learner: Learner<'_>, states: &mut Automaton, max_states: usize) -> Result<()> {
    let Learner { corpus, prior, parameters, .. } = learner;
    let is_large = states.len() > parameters.max_redirect_states;
    if !parameters.restart || corpus.inputs.is_some() || is_large {
        return Ok(());
    }
    let keep_if_better = |other: Automaton, states: &mut Automaton| {
        if score(&other) > score(states) {
            *states = other;
        }
    };
    let parameters =
        &Parameters { redirect_sibling_weight: parameters.sibling_weight, ..*parameters };
    let learner = Learner { parameters, log: None, ..learner };
    if loops::differ_thinly(learner, states) {
        keep_if_better(loops::merged(learner, max_states)?, states);
        // The difference may be noise: if a state was duplicated by mistake, each edge leads to the
        // copy that its own traces happen to fit better. So a single state is tried too.
        keep_if_better(Automaton::count(corpus, 1, |_, _| 0, learner.job)?, states);
    }
    let length = prior.steps / corpus.total() as f64;
    if length < parameters.long_trace {
        return Ok(());
    }
    // The concentration was fitted to the starts of the traces, which say little of the rest.
    let whole = Learner { prior: &prior.sparse(parameters.least_concentration), ..learner };
    let corpus = &corpus.excerpt(TOKENS.max(corpus.tokens.len() / ONE_TOKEN_IN));
    let (part, room) = (Learner { corpus, ..whole }, max_states.min(MAX_STATES));
    let memoryless = Automaton::count(corpus, 1, |_, _| 0, learner.job)?;
    let mut beginnings = from_balances(part, states, &memoryless, room)?;
    let is_stream = length >= parameters.stream_length && length >= corpus.total() as f64 / 8.0;
    if is_stream {
        beginnings.extend(from_contexts(part, states, &memoryless, room)?);
    }
    let improved = learner.job.map(beginnings, |beginning| searched(part, beginning, room))?;
    let Some(mut best) = improved.into_iter().max_by(|a, b| score(a).total_cmp(&score(b))) else {
        return Ok(());
    };
    let mut incumbent = states.clone();
    incumbent.recount(part)?;
    incumbent.renumber(|_| false);
    if score(&best) <= score(&incumbent) {
        return Ok(());
    }
    if is_stream {
        best = with_more_contexts(part, best, room)?;
    }
    keep_if_better(searched(whole, best, max_states)?, states);
    Ok(())
}

/// The beginnings that keep balanced sums, unless there are none or `states` already does.
fn from_balances(
    learner: Learner<'_>,
    states: &Automaton,
    memoryless: &Automaton,
    max_states: usize,
) -> Result<Vec<Automaton>> {
    let Some(balances) = Balances::find(learner) else { return Ok(vec![]) };
    let both = balances.added_to(learner, states, max_states)?;
    if both.as_ref().is_some_and(|both| both.len() <= states.len()) {
        return Ok(vec![]);
    }
    let alone = balances.added_to(learner, memoryless, max_states)?;
    let is_small = |own: &Automaton| own.len() <= learner.parameters.max_redirect_states;
    Ok(alone.into_iter().chain(both).filter(is_small).collect())
}

/// The beginnings for streams, unless `states` forgets nothing that a context tells.
fn from_contexts(
    learner: Learner<'_>,
    states: &Automaton,
    memoryless: &Automaton,
    max_states: usize,
) -> Result<Vec<Automaton>> {
    let forgotten = Contexts::find(learner, states)?;
    if forgotten.is_empty() {
        return Ok(vec![]);
    }
    let mut beginnings = vec![forgotten.added_to(learner, states, max_states)?];
    let contexts = match states.len() {
        1 => forgotten,
        _ => {
            let contexts = Contexts::find(learner, memoryless)?;
            beginnings.push(contexts.added_to(learner, memoryless, max_states)?);
            contexts
        }
    };
    beginnings.push(counters::best(learner, memoryless, max_states)?);
    let anchors = contexts.anchors(learner.parameters.stream_anchors);
    beginnings.extend(learner.job.map(anchors, |own| cycles::merged(learner, own, max_states))?);
    Ok(beginnings.into_iter().flatten().collect())
}

/// Adds what the states still forget and searches thoroughly, for as long as that helps.
fn with_more_contexts(
    learner: Learner<'_>,
    mut best: Automaton,
    max_states: usize,
) -> Result<Automaton> {
    // Over few symbols, the next step tells little of where an edge should lead.
    let parameters = &Parameters {
        redirect_targets: THOROUGH * learner.parameters.redirect_targets,
        max_redirects: THOROUGH * learner.parameters.max_redirects,
        ..*learner.parameters
    };
    let learner = Learner { parameters, ..learner };
    for _ in 0..parameters.stream_rounds {
        let forgotten = Contexts::find(learner, &best)?;
        let Some(larger) = forgotten.added_to(learner, &best, max_states)? else { break };
        let larger = searched(learner, larger, max_states)?;
        let gain = score(&larger) - score(&best);
        if gain > 0.0 {
            best = larger;
        }
        if gain < WORTH_A_ROUND * -score(&best) {
            break;
        }
    }
    Ok(best)
}

fn searched(learner: Learner<'_>, mut states: Automaton, max_states: usize) -> Result<Automaton> {
    // A beginning has many states too many, and each round of the search merges only one layer.
    let parameters =
        &Parameters { patience: learner.parameters.search_rounds, ..*learner.parameters };
    search::improve(Learner { parameters, ..learner }, &mut states, max_states)?;
    Ok(states)
}

/// The log likelihood, less a nat for each probability (Akaike's penalty) and the nats that describe the graph.
///
/// It owes nothing to the prior, which some of these sources defy.
fn score(states: &Automaton) -> f64 {
    let of_state = |state: &Counts| {
        let mut targets: Vec<u32> = state.edges.iter().map(|edge| edge.target).collect();
        targets.retain(|&target| target != NOWHERE);
        targets.sort_unstable();
        // Each target is named once, and each edge then picks one of those.
        let shares = targets.chunk_by(u32::eq).map(|same| same.len() as u64);
        let graph =
            shares.clone().count() as f64 * (states.len() as f64).ln() - log_likelihood(shares);
        let marks = state.marks.iter().map(|bins| {
            log_likelihood(bins.iter().copied()) - bins.iter().filter(|&&n| n > 0).count() as f64
        });
        state.log_likelihood() - state.edges.len() as f64 + marks.sum::<f64>() - graph
    };
    states.iter().map(of_state).sum()
}
