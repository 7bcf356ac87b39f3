//! Finds the runs of symbols after which a state predicts badly, wherever in a trace they occur.
//!
//! This grows a prediction suffix tree (Ron, Singer and Tishby, 1996) under each state.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::Result;
use crate::learn::Learner;
use crate::learn::bayes::Discrepancy;
use crate::learn::counts::{Automaton, Counts};

/// The most symbols of a context.
const MAX_LENGTH: usize = 24;
/// The occurrences that a context needs to be tested, and to be an anchor.
const LEAST_OCCURRENCES: u64 = 16;
const LEAST_ANCHORS: u64 = 64;
/// The most contexts that are added to an automaton at once: those with the most evidence.
const MAX_ADDED: usize = 128;

/// A run of symbols, in the order in which they occur.
struct Context {
    symbols: Vec<u32>,
    occurrences: u64,
    /// The nats for the next symbol being other than after the longest telling context that it ends with.
    evidence: f64,
}

/// The *telling* contexts, which change what comes next, and the shortest *sufficient* ones, which no
/// telling context extends to the left.
pub struct Contexts {
    telling: Vec<Context>,
    anchors: Vec<Context>,
}

/// A step: the symbol that it is sorted by for now, its position, the start of its trace, and its weight.
#[derive(Clone, Copy)]
struct Occurrence {
    key: u32,
    position: u32,
    start: u32,
    weight: u32,
}

impl Contexts {
    /// The contexts that tell more of the next symbol than the state of `states` does.
    pub fn find(learner: Learner<'_>, states: &Automaton) -> Result<Self> {
        let (corpus, next) = (learner.corpus, states.successor(learner.corpus.width()));
        let mut by_state = vec![vec![]; states.len()];
        corpus.walk(corpus.all(), (0, None), learner.job, |(state, start), step| {
            let (position, weight) = (step.position as u32, step.weight.min(1 << 16) as u32);
            let start = start.unwrap_or(position);
            by_state[state as usize].push(Occurrence { key: 0, position, start, weight });
            (next(state, step.token.symbol()), Some(start))
        })?;
        let mut found = Self { telling: vec![], anchors: vec![] };
        for occurrences in &mut by_state {
            learner.job.check()?;
            let expected = next_symbols(learner, occurrences);
            found.extend(learner, &[], occurrences, &expected);
        }
        found.telling.sort_by(|a, b| b.evidence.total_cmp(&a.evidence));
        Ok(found)
    }

    /// Tests every longer context that ends with `symbols`, and says whether none was telling.
    ///
    /// `expected` is what follows the longest telling context so far.
    fn extend(
        &mut self,
        learner: Learner<'_>,
        symbols: &[u32],
        occurrences: &mut [Occurrence],
        expected: &Counts,
    ) -> bool {
        let (corpus, length) = (learner.corpus, symbols.len() as u32 + 1);
        for own in occurrences.iter_mut() {
            let earlier = own.position.checked_sub(length).filter(|&at| at >= own.start);
            own.key = earlier.map_or(corpus.end, |at| corpus.tokens[at as usize].symbol());
        }
        occurrences.sort_unstable_by_key(|own| own.key);
        // There are about as many contexts as steps, and any of them may stand out by chance.
        let chance = (corpus.tokens.len() as f64).ln() + learner.parameters.veto_margin;
        let (mut all_sufficient, first_anchor) = (true, self.anchors.len());
        for same in occurrences.chunk_by_mut(|a, b| a.key == b.key) {
            if (same.len() as u64) < LEAST_OCCURRENCES || same[0].key == corpus.end {
                continue;
            }
            let (symbols, counts) =
                ([&[same[0].key], symbols].concat(), next_symbols(learner, same));
            let mut discrepancy = Discrepancy::default();
            discrepancy.add_states(&counts, expected);
            let evidence = discrepancy.nats() - chance;
            let expected = if evidence > 0.0 { &counts } else { expected };
            let is_sufficient =
                symbols.len() == MAX_LENGTH || self.extend(learner, &symbols, same, expected);
            all_sufficient &= is_sufficient && evidence <= 0.0;
            let occurrences = same.len() as u64;
            let context = || Context { symbols: symbols.clone(), occurrences, evidence };
            self.telling.extend((evidence > 0.0).then(context));
            self.anchors.extend((is_sufficient && occurrences >= LEAST_ANCHORS).then(context));
        }
        if all_sufficient {
            self.anchors.truncate(first_anchor);
        }
        all_sufficient
    }

    pub fn is_empty(&self) -> bool {
        self.telling.is_empty()
    }

    /// The commonest contexts that seem to fix the state, up to so many.
    pub fn anchors(&self, most: usize) -> Vec<&[u32]> {
        let mut anchors: Vec<&Context> = self.anchors.iter().collect();
        anchors.sort_by_key(|anchor| Reverse(anchor.occurrences));
        anchors.into_iter().take(most).map(|anchor| &anchor.symbols[..]).collect()
    }

    /// The automaton that knows the state of `states` and how far into a telling context the trace is.
    ///
    /// There is none if no context is telling, or if it would have over `max_states`.
    pub fn added_to(
        &self,
        learner: Learner<'_>,
        states: &Automaton,
        max_states: usize,
    ) -> Result<Option<Automaton>> {
        if self.is_empty() {
            return Ok(None);
        }
        let words = self.telling.iter().take(MAX_ADDED).map(|context| &context.symbols[..]);
        let prefixes: BTreeSet<&[u32]> =
            words.flat_map(|word| (1..=word.len()).map(move |length| &word[..length])).collect();
        let longest_match = |matched: &[u32], symbol| {
            let longer = [matched, &[symbol]].concat();
            let longest = (0..longer.len()).find_map(|skipped| prefixes.get(&longer[skipped..]));
            longest.copied().unwrap_or_default()
        };
        Ok(states.product(learner, &[][..], longest_match, max_states)?.map(|(states, _)| states))
    }
}

fn next_symbols(learner: Learner<'_>, occurrences: &[Occurrence]) -> Counts {
    let mut counts = Counts::default();
    if occurrences.len() >= learner.corpus.width() {
        counts.spread(learner.corpus.width(), false);
    }
    for own in occurrences {
        let index = counts.entry(learner.corpus.tokens[own.position as usize].symbol(), false);
        counts.count(index, None, own.weight.into());
    }
    counts
}
