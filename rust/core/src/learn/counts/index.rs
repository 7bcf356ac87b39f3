//! An inverted index that scores every state by how well it predicts some next symbols.
//!
//! That costs a few vector operations a state, far less than any test.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Counts;
use crate::learn::corpus::{Corpus, Inputs};

/// With this many states for each one that can be chosen, only those are scored.
const SPARSE: usize = 32;

/// States are known by their rank: the order in which they were added.
pub struct Index {
    /// For each symbol, the states that have it, and the log of their odds on it. With inputs,
    /// each input follows, with the states that tried it and minus the log of how often.
    postings: Vec<Vec<(u32, f32)>>,
    /// The symbols with postings.
    used: Vec<u32>,
    /// For each state, the log of its total.
    costs: Vec<f32>,
    /// The first states by cost, which is not negative and so sorts as its bits do.
    lightest: BTreeSet<(u32, u32)>,
    scores: Vec<f32>,
    /// How many nats behind the best a state may be, beyond what fitting the counts would gain.
    margin: f32,
    width: usize,
    inputs: Option<Arc<Inputs>>,
}

impl Index {
    pub fn new(corpus: &Corpus, margin: f32) -> Self {
        let (width, inputs) = (corpus.width(), corpus.inputs.clone());
        let postings = vec![vec![]; width + inputs.as_deref().map_or(0, Inputs::count)];
        let (used, costs, lightest, scores) = Default::default();
        Self { postings, used, costs, lightest, scores, margin, width, inputs }
    }

    pub fn nb_states(&self) -> usize {
        self.costs.len()
    }

    pub fn nb_symbols(&self) -> usize {
        self.used.len()
    }

    pub fn clear(&mut self) {
        self.used.drain(..).for_each(|symbol| self.postings[symbol as usize].clear());
        self.costs.clear();
        self.lightest.clear();
    }

    /// Adds a state, smoothed with one trace spread over all symbols, or over each input's.
    pub fn add(&mut self, counts: &Counts) {
        let Self { postings, used, costs, width, inputs, .. } = self;
        let mut post = |key: usize, odds: f32| {
            if postings[key].is_empty() {
                used.push(key as u32);
            }
            postings[key].push((costs.len() as u32, odds));
        };
        for edge in counts.edges.iter().filter(|edge| edge.count > 0) {
            let outcomes =
                inputs.as_ref().map_or(*width, |own| own.alternatives(edge.symbol).len());
            post(edge.symbol as usize, (1.0 + edge.count as f32 * outcomes as f32).ln());
        }
        let Some(inputs) = inputs else {
            return costs.push((1.0 + counts.total as f32).ln());
        };
        for (edges, tries) in counts.by_input(inputs).filter(|input| input.1 > 0) {
            post(*width + inputs.of(edges[0].symbol) as usize, -(1.0 + tries as f32).ln());
        }
        costs.push(0.0);
    }

    /// Sets `chosen` to the states that predict `own` about as well as any: the best `room`, by rank.
    pub fn choose(&mut self, own: &Counts, room: usize, chosen: &mut Vec<u32>) {
        let postings: usize = self.keys(own).map(|(key, _)| self.postings[key].len()).sum();
        self.choose_by(own, room, (postings + room) * SPARSE < self.nb_states(), chosen);
    }

    fn choose_by(&mut self, own: &Counts, room: usize, sparse: bool, chosen: &mut Vec<u32>) {
        let (traces, mut scores) = (own.total.max(1) as f32, std::mem::take(&mut self.scores));
        if sparse {
            self.contenders(own, room, chosen);
            scores.resize(self.nb_states(), 0.0);
            chosen.iter().for_each(|&rank| scores[rank as usize] = -self.costs[rank as usize]);
        } else {
            scores.clear();
            scores.extend(self.costs.iter().map(|cost| -cost));
        }
        for (key, count) in self.keys(own) {
            let share = count as f32 / traces;
            for &(rank, odds) in &self.postings[key] {
                scores[rank as usize] += share * odds;
            }
        }
        // The counts behind the scores may lag, and so do those of a young state: allow for both.
        let slack = (self.margin + own.edges.len() as f32 * traces.ln()) / traces;
        let higher = |best: f32, own: f32| if own > best { own } else { best };
        if sparse {
            let best = chosen.iter().map(|&rank| scores[rank as usize]).fold(f32::MIN, higher);
            chosen.retain(|&rank| scores[rank as usize] >= best - slack - 1e-3);
        } else {
            let floor = scores.iter().copied().fold(f32::MIN, higher) - slack - 1e-3;
            chosen.clear();
            chosen.extend((0..).zip(&scores).filter(|own| *own.1 >= floor).map(|own| own.0));
        }
        if chosen.len() > room {
            chosen.select_nth_unstable_by(room, |&a, &b| {
                scores[b as usize].total_cmp(&scores[a as usize]).then(a.cmp(&b))
            });
            chosen.truncate(room);
            chosen.sort_unstable();
        }
        self.scores = scores;
    }

    /// The places in `postings` that `own` reads, each with its count.
    fn keys(&self, own: &Counts) -> impl Iterator<Item = (usize, u64)> {
        let tried = self.inputs.iter().flat_map(|inputs| {
            own.by_input(inputs)
                .map(|(edges, tries)| (self.width + inputs.of(edges[0].symbol) as usize, tries))
        });
        own.edges.iter().map(|edge| (edge.symbol as usize, edge.count)).chain(tried)
    }

    /// The states that can be among the best `room`, by rank: those that share a symbol with `own`,
    /// and the lightest of the others, whose score is their cost alone.
    fn contenders(&mut self, own: &Counts, room: usize, ranks: &mut Vec<u32>) {
        let new = self.lightest.len()..self.nb_states();
        self.lightest.extend(new.map(|rank| (self.costs[rank].to_bits(), rank as u32)));
        ranks.clear();
        ranks.extend(self.keys(own).flat_map(|(key, _)| &self.postings[key]).map(|own| own.0));
        ranks.extend(self.lightest.iter().take(ranks.len() + room).map(|own| own.1));
        ranks.sort_unstable();
        ranks.dedup();
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::learn::testing::{Fixture, counts};
    use crate::util::random;

    #[test]
    fn scoring_only_the_contenders_chooses_the_same_states() {
        let corpus = Fixture::of(&[("abcdefghijklmnopqrstuvwxyz", 1)]).corpus;
        let (mut index, mut stream) = (Index::new(&corpus, 8.0), random::stream(0, 0));
        for _ in 0..300 {
            let mut state = [0; 27];
            (0..2).for_each(|_| state[stream.random_range(0..27)] += stream.random_range(1..6));
            let [mut sparse, mut dense] = [vec![], vec![]];
            let room = stream.random_range(1..60);
            index.choose_by(&counts(&state), room, true, &mut sparse);
            index.choose_by(&counts(&state), room, false, &mut dense);
            assert_eq!(sparse, dense);
            index.add(&counts(&state));
        }
    }
}
