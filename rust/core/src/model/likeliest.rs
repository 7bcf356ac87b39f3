//! The most probable traces, by A* search.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::{Pdfa, StateId};
use crate::numeric::paths::{cost, shortest_paths};
use crate::util::memory::Growth;
use crate::{Error, Job, Result, Symbol};

/// The most prefixes that the search may hold.
const MAX_PREFIXES: usize = 50_000_000;
/// The most traces that can be found, as each takes a prefix for itself and one for its end.
const MAX_WORDS: usize = MAX_PREFIXES / 2;
/// The most symbols in the traces together. Those of a single loop grow with the square of `k`.
const MAX_SYMBOLS: usize = 100_000_000;
/// The bytes of a prefix with its place in the queue, both in vectors that may be half empty, and of a symbol here and in Python.
const PREFIX_BYTES: usize = 80;
const SYMBOL_BYTES: usize = 12;

/// Costs are not negative, so their bits sort as they do.
fn cheapest_first(cost: f64) -> Reverse<u64> {
    Reverse((cost + 0.0).to_bits())
}

impl Pdfa {
    /// The `k` most probable traces with their probabilities, likeliest first; all, if there are fewer.
    pub fn most_probable(&self, k: usize, job: &Job) -> Result<Vec<(Vec<Symbol>, f64)>> {
        if k > MAX_WORDS && self.has_more_words_than(MAX_WORDS, job)? {
            return Err(Error::Limit(format!("k is {k}, and the limit is {MAX_WORDS} traces")));
        }
        let remaining = self.least_costs_to_end();
        // A prefix is its parent and its last symbol. The queue ranks it by how much worse than the best
        // trace it must be. That is exactly 0 along a best edge, so ties are followed depth first.
        let mut prefixes = vec![(0, Symbol::END)];
        let mut queue = BinaryHeap::from([(cheapest_first(0.0), 0, Some(StateId::INITIAL))]);
        let (mut words, mut symbols, mut growth) = (vec![], 0, Growth::default());
        while words.len() < k
            && let Some((Reverse(regret), prefix, state)) = queue.pop()
        {
            job.check()?;
            let bytes = PREFIX_BYTES * prefixes.len() + SYMBOL_BYTES * symbols;
            growth.ensure_room(bytes as f64, || format!("the search for {k} traces"))?;
            let Some(state) = state else {
                let ancestors =
                    std::iter::successors(Some(prefixes[prefix].0), |&at| Some(prefixes[at].0));
                let mut word: Vec<_> =
                    ancestors.take_while(|&at| at > 0).map(|at| prefixes[at].1).collect();
                word.reverse();
                symbols += word.len();
                if symbols > MAX_SYMBOLS {
                    return Err(Error::Limit(format!(
                        "k is {k}, and the first {} traces already pass the limit of {MAX_SYMBOLS} symbols",
                        words.len() + 1
                    )));
                }
                let steps = self.path(word.iter().copied().chain([Symbol::END]));
                let probability = steps.map(|edge| edge.probability).product();
                words.push((word, probability));
                continue;
            };
            let mut edges: Vec<_> = (self.transitions(state).into_iter())
                .map(|edge| {
                    let least = cost(edge.probability) + remaining[edge.next.index()];
                    ((least - remaining[state.index()]).max(0.0), edge)
                })
                .collect();
            edges.sort_by(|a, b| a.0.total_cmp(&b.0));
            for (extra, edge) in edges.into_iter().rev() {
                let next = (edge.symbol != Symbol::END).then_some(edge.next);
                queue.push((cheapest_first(f64::from_bits(regret) + extra), prefixes.len(), next));
                prefixes.push((prefix, edge.symbol));
            }
            if prefixes.len() > MAX_PREFIXES {
                return Err(Error::Limit(format!(
                    "the search for {k} traces passed {MAX_PREFIXES} prefixes with {} found",
                    words.len()
                )));
            }
        }
        words.sort_by(|a: &(_, f64), b| b.1.total_cmp(&a.1));
        Ok(words)
    }

    /// Counts the traces by their length. A path longer than the states holds a loop, and so no end of traces.
    fn has_more_words_than(&self, limit: usize, job: &Job) -> Result<bool> {
        let (mut open, mut words) = (FxHashMap::from_iter([(StateId::INITIAL, 1)]), 0);
        for _ in 0..=self.nb_states {
            job.check()?;
            for (state, prefixes) in std::mem::take(&mut open) {
                for edge in self.transitions(state) {
                    let ends = edge.symbol == Symbol::END || edge.next == self.final_state();
                    *(if ends { &mut words } else { open.entry(edge.next).or_default() }) +=
                        prefixes;
                }
            }
            if words + open.values().sum::<usize>() > limit {
                return Ok(true);
            }
        }
        Ok(!open.is_empty())
    }

    /// For each row, a lower bound on the cost of ending.
    ///
    /// It is exact but for letting a row use a back-off's edge that its own edge overrides.
    fn least_costs_to_end(&self) -> Vec<f64> {
        let mut sources = vec![vec![]; self.rows.len()];
        for (id, row) in self.rows.iter().enumerate() {
            let edges = row.edges.iter().map(|edge| (edge.next, edge.probability));
            for (next, probability) in
                edges.chain(row.backoff.map(|backoff| (backoff.row, backoff.weight)))
            {
                sources[next.index()].push((id, cost(probability), ()));
            }
        }
        let into = |row: usize| sources[row].iter().copied();
        let routes = shortest_paths(self.rows.len(), [(self.nb_states, 0.0)], into);
        routes.iter().map(|route| route.cost).collect()
    }
}
