//! Local search over a complete automaton: redirects edges, splits states and merges them.
//!
//! The red-blue loop decides each edge from the traces that first reach it. An edge is taken again and
//! again, so far more evidence is at hand once the automaton is complete.

mod dense;
mod likelihood;
mod merge;
mod prune;
mod redirect;
mod split;

use std::ops::Range;

use merge::Merges;
pub use prune::{prune, room_to_prune};
use redirect::redirect;
use split::{Split, split};

use super::Learner;
use super::counts::{Automaton, Incoming};
use super::log::{Action, Decision};
use crate::Result;
use crate::util::job::blocks;

/// States with about this many edges in all are one parallel task.
const BLOCK: usize = 1 << 11;

/// Searches until no move gains, with no more than `max_states`. The counts end exact.
///
/// It says whether it split any state, which it seldom does where the source is a small automaton.
pub fn improve(learner: Learner<'_>, states: &mut Automaton, max_states: usize) -> Result<bool> {
    let parameters = learner.parameters;
    let mut incoming = states.recount(learner)?;
    let steps = learner.corpus.steps();
    let (mut redirecting, mut merging) = (parameters.redirect, parameters.merge);
    let (mut patience, mut seen, mut any_split) = (parameters.patience, vec![], false);
    for _ in 0..parameters.search_rounds {
        let (mut moved, before) = (0.0, states.clone());
        if redirecting {
            let crowded;
            (moved, crowded) = redirect(learner, states, &incoming)?;
            // Many plausible moves that gain little come from a source that is no small automaton.
            redirecting = !crowded || moved > parameters.crowded_gain * steps;
        }
        if moved > 0.0 {
            incoming = count_again(learner, states, incoming)?;
            if is_worse(learner, states, &before) {
                (*states, moved, redirecting) = (before, 0.0, false);
                incoming = count_again(learner, states, incoming)?;
            }
        }
        let mut splits =
            if parameters.split { splits(learner, states, &incoming)? } else { vec![] };
        splits.truncate(max_states.saturating_sub(states.len()));
        let merges = match merging {
            true => Merges::find(learner, states, &incoming, splits.iter().map(|split| split.0))?,
            false => Merges::default(),
        };
        let gain = moved + merges.gain + splits.iter().map(|split| split.1.evidence).sum::<f64>();
        // The same gain again means that splitting and merging undo each other.
        if gain == 0.0 || seen.contains(&gain) || patience == 0 {
            break;
        }
        seen.push(gain);
        any_split |= !splits.is_empty();
        patience -= usize::from(gain < parameters.negligible_gain * steps);
        learner.note(|| decisions(states, &splits, &merges));
        let before = (merges.gain > 0.0).then(|| states.clone());
        apply_splits(states, &splits, parameters.copies_keep_loops);
        merges.apply(states);
        incoming = count_again(learner, states, incoming)?;
        if let Some(before) = before.filter(|before| is_worse(learner, states, before)) {
            (*states, merging) = (before, false);
            apply_splits(states, &splits, parameters.copies_keep_loops);
            incoming = count_again(learner, states, incoming)?;
        }
    }
    states.renumber(|_| false);
    Ok(any_split)
}

/// Whether a change lost more likelihood than it saved in describing the graph.
///
/// Moves are judged on some traces for some steps, and may miss what a state remembers for longer.
/// This is exact, so no move undoes a difference that the sample clearly shows.
fn is_worse(learner: Learner<'_>, after: &Automaton, before: &Automaton) -> bool {
    let saved = (before.description_length() - after.description_length()).max(0.0);
    let lost = learner.prior.log_marginal(before) - learner.prior.log_marginal(after);
    lost > saved + learner.parameters.tolerated_loss
}

fn apply_splits(states: &mut Automaton, splits: &[(usize, Split)], keep_loops: bool) {
    for (copy, (_, split)) in (states.len() as u32..).zip(splits) {
        for &(state, index) in &split.sources {
            states[state].edges[index].target = copy;
        }
    }
    for &(state, _) in splits {
        let (mut copy, number) = (states[state].clone(), states.len() as u32);
        let loops =
            copy.edges.iter_mut().filter(|edge| keep_loops && edge.target as usize == state);
        loops.for_each(|edge| edge.target = number);
        states.push(copy);
    }
}

fn decisions(states: &Automaton, splits: &[(usize, Split)], merges: &Merges) -> Vec<Decision> {
    let (access, mut decisions) = (states.access(), vec![]);
    for &(state, Split { evidence, ref sources }) in splits {
        decisions.extend(sources.iter().map(|&(source, index)| {
            let edge = states[source].edges[index];
            access.decision(
                Action::Split,
                (source as u32, Some(edge.symbol)),
                Some(state as u32),
                edge.count,
                Some(-evidence),
            )
        }));
    }
    decisions.extend(merges.pairs.iter().map(|&(dropped, kept, gain)| {
        access.decision(
            Action::Merged,
            (dropped, None),
            Some(kept),
            states[dropped as usize].total,
            Some(gain),
        )
    }));
    decisions
}

/// The states that should be split, with the most evidence first.
fn splits(
    learner: Learner<'_>,
    states: &Automaton,
    incoming: &Incoming,
) -> Result<Vec<(usize, Split)>> {
    let find = |block: Range<usize>| {
        let found = |state: usize| Some((state, split(learner, &states[state], &incoming[state])?));
        Ok(block.filter_map(found).collect::<Vec<_>>())
    };
    let block = (BLOCK * states.len() / states.edges().count().max(1)).max(1);
    let mut splits: Vec<_> =
        learner.job.map(blocks(states.len(), block), find)?.into_iter().flatten().collect();
    splits.sort_by(|a, b| b.1.evidence.total_cmp(&a.1.evidence));
    Ok(splits)
}

/// Recounts after edges have changed. The `stale` counts are freed first, to save memory.
fn count_again(learner: Learner<'_>, states: &mut Automaton, stale: Incoming) -> Result<Incoming> {
    drop(stale);
    states.renumber(|_| false);
    states.recount(learner)
}

#[cfg(test)]
mod tests;
