//! Picks the few states that a candidate is worth testing against, once there are many.

use rustc_hash::FxHashMap;

use super::trie::{Candidate, Trie};
use crate::learn::counts::Index;
use crate::learn::{Learner, Parameters};

pub struct Shortlist<'a> {
    parameters: &'a Parameters,
    index: Index,
    /// Candidates served since the counts were last read.
    age: usize,
    recent: Vec<Vec<u32>>,
    /// Where the latest edge out of each red node led.
    latest: FxHashMap<u32, u32>,
    chosen: Vec<u32>,
}

impl<'a> Shortlist<'a> {
    pub fn new(Learner { corpus, parameters, .. }: Learner<'a>) -> Self {
        let recent = vec![vec![]; corpus.width()];
        let index = Index::new(corpus, parameters.shortlist_margin);
        Self { parameters, index, age: 0, recent, latest: FxHashMap::default(), chosen: vec![] }
    }

    /// Records that an edge on `symbol` now enters the red node `state`.
    pub fn note_entry(&mut self, candidate: Candidate, state: u32) {
        self.latest.insert(candidate.parent, state);
        let recent = &mut self.recent[candidate.symbol as usize];
        recent.retain(|&other| other != state);
        recent.insert(0, state);
        recent.truncate(self.parameters.recent_states);
    }

    /// The red nodes to test the unfolded candidate against. There is at least one.
    pub fn reds_to_test(
        &mut self,
        trie: &Trie<'_>,
        candidate: Candidate,
        has_vetoed: bool,
    ) -> &[u32] {
        let reds = trie.reds();
        if reds.len() <= self.parameters.shortlist_size {
            reds.clone_into(&mut self.chosen);
            return &self.chosen;
        }
        self.refresh(trie);
        let own = trie.counts(candidate.node);
        self.index.choose(
            own,
            self.parameters.shortlist_size.max(
                own.total.saturating_mul(if has_vetoed { 8 } else { 1 }).min(reds.len() as u64)
                    as usize,
            ),
            &mut self.chosen,
        );
        self.chosen.iter_mut().for_each(|rank| *rank = reds[*rank as usize]);
        for &state in self.recent[candidate.symbol as usize]
            .iter()
            .chain(self.latest.get(&candidate.parent).filter(|_| has_vetoed))
        {
            if !self.chosen.contains(&state) {
                self.chosen.push(state);
            }
        }
        &self.chosen
    }

    /// Indexes the new states, and all of them again once that costs little a candidate.
    fn refresh(&mut self, trie: &Trie<'_>) {
        self.age += 1;
        if self.age > self.index.nb_states() / 2 + self.index.nb_symbols() {
            self.index.clear();
            self.age = 0;
        }
        for &red in &trie.reds()[self.index.nb_states()..] {
            self.index.add(trie.counts(red));
        }
    }
}
