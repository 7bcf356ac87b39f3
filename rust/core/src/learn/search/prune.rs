//! Finds the best automaton of at most a given size, starting from a larger one.
//!
//! The search takes the same path whatever the limit, which only says when to stop and which of the
//! sizes met may be returned. So a larger limit never gives a worse fit to the traces that were read.

use super::dense::{Search, Table};
use super::improve;
use super::merge::Merges;
use crate::Result;
use crate::learn::Learner;
use crate::learn::counts::{Automaton, Index};

/// How many states to learn before pruning to `max_states`.
pub fn room_to_prune(max_states: usize) -> usize {
    (max_states * 3 / 2).clamp(512, crate::learn::MAX_STATES)
}

/// The best `max_states` states that the search finds, counted over the whole corpus.
pub fn prune(learner: Learner<'_>, mut states: Automaton, max_states: usize) -> Result<Automaton> {
    let learner = Learner { log: None, ..learner };
    let dense_states = learner.parameters.prune_dense_states;
    let mut coarse = None;
    if max_states > dense_states {
        merge_cheapest(learner, &mut states, max_states)?;
        let mut improved = states.clone();
        improve(learner, &mut improved, max_states)?;
        if max_states > 2 * dense_states {
            return Ok(improved);
        }
        // Just past its reach, the dense search may still do better.
        coarse = Some(improved);
    }
    merge_cheapest(learner, &mut states, dense_states)?;
    let dense = search_densely(learner, &states, max_states.min(dense_states))?;
    let evidence = |states| learner.prior.log_marginal(states);
    Ok(coarse
        .filter(|coarse| learner.prior.log_marginal(coarse) > evidence(&dense))
        .unwrap_or(dense))
}

/// Merges the states whose next steps differ least, a few at a time, until `size` are left.
fn merge_cheapest(learner: Learner<'_>, states: &mut Automaton, size: usize) -> Result<()> {
    let Learner { corpus, prior, parameters, job, .. } = learner;
    while states.len() > size {
        let mut index = Index::new(corpus, 8.0 * parameters.shortlist_margin);
        states.iter().for_each(|state| index.add(state));
        let (mut pairs, mut partners) = (vec![], vec![]);
        for (dropped, own) in (0..).zip(states.iter()).skip(1).filter(|state| state.1.total > 0) {
            job.check()?;
            index.choose(own, parameters.merge_partners, &mut partners);
            partners.push(0);
            let busier = partners.iter().filter(|&&kept| {
                kept == 0 || (states[kept as usize].total, dropped) > (own.total, kept)
            });
            pairs.extend(busier.map(|&kept| {
                (
                    dropped,
                    kept,
                    prior.bayes_factor(corpus.end, own, &states[kept as usize])
                        - disagreement(states, dropped, kept),
                )
            }));
        }
        pairs.sort_by(|a, b| b.2.total_cmp(&a.2));
        // A state that takes traces in does not go in the same batch.
        let (mut went, mut took) = (vec![false; states.len()], vec![false; states.len()]);
        pairs.retain(|&(dropped, kept, _)| {
            let free = !(went[dropped as usize] || took[dropped as usize] || went[kept as usize]);
            (went[dropped as usize], took[kept as usize]) =
                (went[dropped as usize] || free, took[kept as usize] || free);
            free
        });
        pairs.truncate(states.len().div_ceil(16).min(states.len() - size));
        Merges { pairs, gain: 0.0 }.apply(states);
        states.renumber(|_| false);
        states.recount(learner)?;
    }
    Ok(())
}

/// The traces that would be led elsewhere if two states were merged. Each is taken to cost a nat.
fn disagreement(states: &Automaton, dropped: u32, kept: u32) -> f64 {
    let other = &states[kept as usize];
    let diverted = states[dropped as usize].edges.iter().filter_map(|edge| {
        let twin = other.edges[other.find(edge.symbol).ok()?];
        let same = |target| if target == dropped { kept } else { target };
        (same(twin.target) != same(edge.target)).then_some(edge.count.min(twin.count))
    });
    diverted.sum::<u64>() as f64
}

/// Drops states down to one. Then, from small sizes up, grows the best so far and drops states again.
fn search_densely(
    learner: Learner<'_>,
    states: &Automaton,
    max_states: usize,
) -> Result<Automaton> {
    let thin = learner.corpus.thin(learner.parameters.prune_tokens);
    let thinly = Learner { corpus: &thin, ..learner };
    let search = Search::new(thinly)?;
    let mut met = search.descend(search.complete(states)?, 1, 1)?;
    let best = |met: &[Table], size: usize| {
        let allowed = met.iter().filter(|table| search.size(table) <= size);
        allowed.max_by(|a, b| a.score.total_cmp(&b.score)).cloned().unwrap_or_default()
    };
    let sizes = std::iter::successors(Some(2), |size| Some(size + 1 + size / 6));
    for size in sizes.take_while(|size| size * 5 / 6 <= max_states) {
        let mut grown = search.automaton(&best(&met, size), &thin)?;
        improve(thinly, &mut grown, size + 2 + size / 4)?;
        met.extend(search.descend(
            search.complete(&grown)?,
            size * 5 / 6,
            learner.parameters.prune_rounds,
        )?);
    }
    search.automaton(&best(&met, max_states), learner.corpus)
}
