//! Finds the edges whose traces would do better in another state, and leads them there.
//!
//! An edge into a state that only looks like the right one shows no fault on the next step. It mixes
//! the states further on, and splitting would only copy those.

use super::likelihood::{self, Redirect};
use crate::Result;
use crate::learn::Learner;
use crate::learn::counts::{Automaton, Incoming, IncomingCounts, IncomingEdges, Index};
use crate::learn::log::Action;

/// An edge that might lead elsewhere.
struct Move {
    redirect: Redirect,
    /// The index of the edge in its state, and its target now.
    index: usize,
    left: u32,
    /// The log odds for the move.
    gain: f64,
    /// The same with the likelihood of just the next step.
    first_step: f64,
}

/// Makes the moves that the evidence favours, and returns their gain. The counts are then stale.
///
/// It also says whether there were more plausible moves than it could try.
pub fn redirect(
    learner: Learner<'_>,
    states: &mut Automaton,
    incoming: &Incoming,
) -> Result<(f64, bool)> {
    let parameters = learner.parameters;
    let mut moves = candidates(learner, states, incoming)?;
    let crowded = moves.len() > parameters.max_redirects;
    if crowded {
        moves.sort_by(|a, b| b.first_step.total_cmp(&a.first_step));
        moves.truncate(parameters.max_redirects);
    }
    let redirects: Vec<_> = moves.iter().map(|own| own.redirect).collect();
    let gains =
        likelihood::gains(learner, states, &redirects, |state| state, parameters.ruled_out)?;
    for (own, gain) in moves.iter_mut().zip(gains) {
        own.gain += gain;
    }
    moves.retain(|own| own.gain > 0.0);
    moves.sort_by(|a, b| b.gain.total_cmp(&a.gain));
    let access = learner.log.map(|_| states.access());
    // No edge enters a state that another has left: two states might just swap their traces.
    let (mut lost_an_edge, mut total) = (vec![false; states.len()], 0.0);
    for Move { redirect, index, left, gain, .. } in moves {
        let edge = &mut states[redirect.source as usize].edges[index];
        if edge.target == left && !lost_an_edge[redirect.target as usize] {
            (edge.target, lost_an_edge[left as usize]) = (redirect.target, true);
            total += gain;
            let Redirect { source, symbol, target } = redirect;
            learner.note(|| {
                access.as_ref().map(|access| {
                    access.decision(
                        Action::Redirected,
                        (source, Some(symbol)),
                        Some(target),
                        edge.count,
                        Some(gain),
                    )
                })
            });
        }
    }
    Ok((total, crowded))
}

/// The moves that the next step does not rule out, with their prior log odds.
fn candidates(learner: Learner<'_>, states: &Automaton, incoming: &Incoming) -> Result<Vec<Move>> {
    let Learner { corpus, prior, parameters, job, .. } = learner;
    if states.len() > parameters.max_redirect_states {
        return Ok(vec![]);
    }
    let mut index = Index::new(corpus, parameters.shortlist_margin);
    states.iter().for_each(|state| index.add(state));
    let mut entering = IncomingEdges::new(states.edges().map(|edge| (edge.symbol, edge.target)));
    if parameters.redirect_sibling_weight > 0.0 {
        for (source, state) in (0..).zip(states.iter()) {
            state.edges.iter().for_each(|edge| entering.add_sibling(source, edge.target));
        }
    }
    let unentered = parameters.redirect_unentered_weight;
    let (mut moves, mut targets) = (vec![], vec![]);
    for ((left, state), incoming) in (0..).zip(states.iter()).zip(incoming) {
        job.check()?;
        let mut whole = state.clone();
        for IncomingCounts { source, symbol, counts } in
            incoming.iter().filter(|edge| edge.counts.total > 0)
        {
            let (Some((source, edge)), symbol) = (*source, *symbol) else { continue };
            index.choose(counts, parameters.redirect_targets, &mut targets);
            targets.retain(|&target| target != left);
            if targets.is_empty() {
                continue;
            }
            let staying = prior.held_out_bayes_factor(symbol, counts, &mut whole);
            let others = entering.count(symbol, left) - 1.0;
            for &target in &targets {
                let edges = entering.count(symbol, target);
                let base = |state: u32| {
                    let siblings =
                        entering.siblings(source as u32, state) - f64::from(state == left);
                    unentered
                        + parameters.redirect_sibling_weight * siblings
                        + if state as usize == source { parameters.loop_weight } else { 0.0 }
                };
                let gain = ((edges + base(target)) / (others + base(left))).ln();
                let first_step =
                    gain + prior.bayes_factor(symbol, counts, &states[target as usize]) - staying;
                if first_step > -parameters.ruled_out {
                    let redirect = Redirect { source: source as u32, symbol, target };
                    moves.push(Move { redirect, index: edge, left, gain, first_step });
                }
            }
        }
    }
    Ok(moves)
}
