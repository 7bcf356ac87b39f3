//! Tries a merge out: runs the candidate's suffixes through the states as if it had been made.
//!
//! Two states can look alike for hundreds of steps, as the levels of a buffer do. But a trace that is
//! put in the wrong one stays wrong, and in the end takes steps that the state it is in never does.

use rustc_hash::FxHashMap;

use super::profile::Suffix;
use super::trie::Trie;
use crate::learn::bayes::Discrepancy;
use crate::learn::corpus::Corpus;
use crate::learn::counts::{Counts, NOWHERE};

/// The discrepancy is computed after so many suffixes, and then each time that they have grown as many times.
const CHECK_EVERY: usize = 8;

/// The merge of the node `candidate` into the state `red`, which is yet to be made.
pub struct Replay<'a> {
    pub corpus: &'a Corpus,
    pub trie: &'a Trie<'a>,
    pub candidate: u32,
    pub red: u32,
}

impl Replay<'_> {
    /// The [`Discrepancy`] between what the suffixes do in each state and what that state's traces did.
    ///
    /// A suffix is followed for up to `horizon` steps, or until it meets another candidate. If they all
    /// meet one and show nothing, the result is `None`. The test stops early once it passes `enough`, and
    /// adds the steps and cells that it read to `work`.
    pub fn discrepancy(
        &self,
        suffixes: &[Suffix],
        horizon: usize,
        enough: f64,
        work: &mut usize,
    ) -> Option<f64> {
        // By state, the steps that the suffixes took there.
        let mut taken: FxHashMap<u32, Counts> = FxHashMap::default();
        let (mut nats, mut next_check, mut stuck) = (0.0, CHECK_EVERY, 0);
        for (done, &(start, weight)) in (1..).zip(suffixes) {
            let mut state = self.red;
            for token in self.corpus.tokens[start..].iter().take(horizon) {
                *work += 1;
                let counts = taken.entry(state).or_default();
                let index = counts.entry(token.symbol(), false);
                counts.count(index, None, weight);
                match self.next(state, token.symbol()).filter(|_| !token.is_cut()) {
                    Some(next) => state = next,
                    None => {
                        stuck += usize::from(token.symbol() != self.corpus.end && !token.is_cut());
                        break;
                    }
                }
            }
            if done == next_check || done == suffixes.len() {
                let mut found = Discrepancy::default();
                taken
                    .iter()
                    .for_each(|(&state, own)| found.add_states(own, self.trie.counts(state)));
                (nats, next_check) = (found.nats(), next_check * CHECK_EVERY);
                *work += found.cells;
                if nats > enough {
                    break;
                }
            }
        }
        (nats > enough || stuck < suffixes.len()).then_some(nats)
    }

    /// The state after `symbol` in `state`, if that is decided.
    #[inline]
    fn next(&self, state: u32, symbol: u32) -> Option<u32> {
        let counts = self.trie.counts(state);
        match counts.edges[counts.find(symbol).ok()?].target {
            NOWHERE => None,
            node if node == self.candidate => Some(self.red),
            node => self.trie.is_red(node).then_some(node),
        }
    }
}
