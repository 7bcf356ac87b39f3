//! Red-blue state merging (Lang, Pearlmutter and Price, 1998): the one loop that every test runs in.
//!
//! Red nodes are states, and blue ones, the *candidates*, are their children in the prefix trie. The
//! heaviest candidate is merged into the red state that the test supports most, or else promoted.

mod alergia;
mod evidence;
mod labels;
mod profile;
mod replay;
mod shortlist;
mod subsampler;
mod trie;
mod veto;

pub use alergia::Alergia;
pub use evidence::Evidence;
pub use labels::{LabelTest, Labels};
use rustc_hash::FxHashSet;
use shortlist::Shortlist;
use trie::Candidate;
pub use trie::Trie;
use veto::Veto;

use super::Learner;
use super::counts::{Automaton, IncomingEdges};
use super::log::{Access, Action};
use crate::Result;

/// Decides which state, if any, a candidate is the same as.
pub trait MergeTest {
    /// Whether the merges that it allows must also pass the veto.
    const VETOED: bool;

    /// Compares the candidate, which is unfolded, with a red node.
    fn compare(&mut self, trie: &mut Trie<'_>, candidate: Candidate, red: u32) -> Verdict;

    /// The support, prior included, that a merge needs to beat making a new state.
    ///
    /// With `None` the candidate is merged even if every state rejects it. `first` says that no other
    /// edge on its symbol has been resolved.
    fn promotion_threshold(&self, symbol: u32, traces: u64, first: bool) -> Option<f64>;
}

/// What a test says of one merge.
#[derive(Clone, Copy, Debug)]
pub struct Verdict {
    pub rejected: bool,
    /// The log odds for the merge, as far as the test looked.
    pub support: f64,
}

/// A red state that the candidate was tested against.
#[derive(Clone, Copy)]
struct Comparison {
    red: u32,
    /// [`Action::Outranked`] for as long as nothing speaks against the merge.
    action: Action,
    /// The log odds for the merge, with the prior on where edges lead.
    score: f64,
}

impl Comparison {
    fn rank(&self) -> (bool, f64) {
        (self.action == Action::Outranked, self.score)
    }
}

/// Resolves the heaviest candidate until none is left, and returns up to `max_states` states.
pub fn red_blue<T: MergeTest>(
    learner: Learner<'_>,
    test: &mut T,
    max_states: usize,
) -> Result<Automaton> {
    resolve_all(learner, test, max_states, false)
}

fn resolve_all<T: MergeTest>(
    learner: Learner<'_>,
    test: &mut T,
    max_states: usize,
    has_vetoed: bool,
) -> Result<Automaton> {
    let parameters = learner.parameters;
    let mut trie = Trie::new(learner.corpus);
    let mut shortlist = Shortlist::new(learner);
    let mut veto = (T::VETOED && parameters.veto).then(|| Veto::new(learner, &trie, has_vetoed));
    let (mut incoming, mut access, mut comparisons) =
        (IncomingEdges::default(), Access(vec![None]), vec![]);
    let mut postponed = FxHashSet::default();
    for resolved in 0.. {
        let Some(candidate) = trie.heaviest() else { break };
        learner.job.check()?;
        // The first merges matter most, and had only the quick test. Starting again is still cheap.
        if !has_vetoed
            && resolved <= parameters.early_veto_candidates
            && veto.as_ref().is_some_and(|veto| veto.has_vetoed)
        {
            learner.forget();
            return resolve_all(learner, test, max_states, true);
        }
        trie.unfold(candidate.node);
        let (traces, room) = (trie.counts(candidate.node).total, trie.reds().len() < max_states);
        let bar = test
            .promotion_threshold(candidate.symbol, traces, !incoming.has(candidate.symbol))
            .filter(|_| room);
        comparisons.clear();
        for &red in shortlist.reds_to_test(
            &trie,
            candidate,
            veto.as_ref().is_some_and(|veto| veto.has_vetoed),
        ) {
            let Verdict { rejected, support } = test.compare(&mut trie, candidate, red);
            let action = if rejected { Action::Refused } else { Action::Outranked };
            // The prior costs a look-up, which is skipped for a merge that cannot win.
            let prior = || {
                (parameters.unentered_weight
                    + incoming.count(candidate.symbol, red)
                    + parameters.sibling_weight * incoming.siblings(candidate.parent, red)
                    + if red == candidate.parent { parameters.loop_weight } else { 0.0 })
                .ln()
            };
            let score = support + if rejected && bar.is_some() { 0.0 } else { prior() };
            comparisons.push(Comparison { red, action, score });
        }
        let mut check_veto = |red| {
            veto.as_mut().map_or((false, 0.0), |veto| veto.against(&mut trie, candidate.node, red))
        };
        let state = choose(&mut comparisons, bar, room, &mut check_veto).unwrap_or(candidate.node);
        if let Some(veto) = veto.as_mut().filter(|veto| veto.should_wait(state))
            && postponed.insert((candidate.parent, candidate.symbol))
        {
            veto.postpone();
            trie.postpone(candidate);
            continue;
        }

        let edge = (trie.rank(candidate.parent), candidate.symbol);
        let decision = |action, red: Option<u32>, evidence| {
            access.decision(
                action,
                (edge.0, Some(edge.1)),
                red.map(|red| trie.rank(red)),
                traces,
                evidence,
            )
        };
        learner.note(|| {
            let tried =
                comparisons.iter().map(|own| decision(own.action, Some(own.red), Some(own.score)));
            tried.chain((state == candidate.node).then(|| decision(Action::Promoted, None, None)))
        });
        if let Some(veto) = &mut veto {
            veto.resolve(&trie, candidate.node, state);
        }
        if state == candidate.node {
            trie.promote(state);
            access.0.push(Some(edge));
        } else {
            trie.merge(candidate, state);
        }
        incoming.add(candidate.symbol, state);
        incoming.add_sibling(candidate.parent, state);
        shortlist.note_entry(candidate, state);
    }
    Ok(trie.into_automaton())
}

/// The red state with most score that clears the `bar`, if there is one, and is not vetoed.
///
/// `check_veto` says whether a merge is vetoed, and the nats against it. It is costly and only lowers
/// a score, so it is asked only while a state may still win. Without `room`, some state is chosen.
fn choose(
    comparisons: &mut [Comparison],
    bar: Option<f64>,
    room: bool,
    mut check_veto: impl FnMut(u32) -> (bool, f64),
) -> Option<u32> {
    let eligible = |own: &Comparison| {
        bar.is_none_or(|bar| own.action == Action::Outranked && own.score >= bar)
    };
    let mut order: Vec<&mut Comparison> =
        comparisons.iter_mut().filter(|own| eligible(own)).collect();
    order.sort_by(|a, b| b.rank().0.cmp(&a.rank().0).then(b.score.total_cmp(&a.score)));
    let mut best: Option<&mut Comparison> = None;
    for trial in order {
        if best.as_ref().is_some_and(|best| best.rank() >= trial.rank()) {
            break;
        }
        let (vetoed, against) = check_veto(trial.red);
        trial.score -= against;
        if vetoed && room {
            (trial.action, trial.score) = (Action::Vetoed, -against);
        } else if best.as_ref().is_none_or(|best| trial.rank() > best.rank()) {
            best = Some(trial);
        }
    }
    let best = best?;
    best.action = Action::Merged;
    Some(best.red)
}

#[cfg(test)]
mod tests;
