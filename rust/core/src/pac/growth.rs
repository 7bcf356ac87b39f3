//! Finds the states: the largest candidate joins a state within μ/2 of it in L∞, or becomes one.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::Counts;
use super::graph::{Exit, Graph, Node};
use super::suffixes::Suffixes;
use crate::util::error::ensure;
use crate::{Error, Job, Result, Symbol};

/// A suffix rarer than this share of μ counts as absent, so that the light part of a trie is never read.
///
/// That can widen a gap past μ/2 only at a suffix that is four times as frequent on one side as on
/// the other. Two samples of one state do that far less often than the theorems allow them to err.
const ABSENT: f64 = 1.0 / 8.0;
/// The most prefixes that are read from one candidate, or remembered of all.
const MAX_PREFIXES: usize = 1 << 23;

/// The most states that a graph may have.
#[derive(Clone, Copy, Debug)]
pub enum Bound {
    /// Without a state that only stops, as Palmer and Goldberg count.
    WithoutFinal(usize),
    /// With it, as Clark and Thollard do.
    WithFinal(usize),
}

/// The frequencies of the frequent suffixes, by their number in [`Growth::prefixes`].
type Profile = FxHashMap<usize, f64>;

fn gap(a: &Profile, b: &Profile) -> f64 {
    let lead = |a: &Profile, b: &Profile| {
        a.iter().map(|(word, share)| share - b.get(word).unwrap_or(&0.0)).fold(0.0, f64::max)
    };
    lead(a, b).max(lead(b, a))
}

/// A graph that is being learned.
#[derive(Debug)]
pub struct Growth {
    mu: f64,
    /// The fewest traces with which a candidate is decided.
    m0: u128,
    bound: Bound,
    graph: Graph,
    /// For each state, the suffixes that it had when it was found.
    profiles: Vec<Profile>,
    /// Numbers each prefix by the number of the one before it, and its last symbol. The empty one is 0.
    prefixes: FxHashMap<(usize, Symbol), usize>,
    ends: bool,
    stops: bool,
}

impl Growth {
    /// No states yet, for a target whose states are `mu` apart.
    pub fn new(mu: f64, m0: u128, bound: Bound) -> Self {
        let (graph, profiles, prefixes) = Default::default();
        Self { mu, m0, bound, graph, profiles, prefixes, ends: false, stops: false }
    }

    /// The states and edges so far.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// Whether a trace has ended without leaving the graph.
    pub fn can_end(&self) -> bool {
        self.ends
    }

    /// Whether a trace has ended in a state where others go on, so that the end is one more symbol.
    pub fn has_stops(&self) -> bool {
        self.stops
    }

    /// Decides up to `max_edges` candidates on `words`, and returns how many had enough of them.
    ///
    /// Palmer and Goldberg decide all on one sample, and Clark and Thollard draw afresh for each.
    pub fn grow<C: Counts>(&mut self, mut words: C, max_edges: usize, job: &Job) -> Result<usize> {
        let words = &mut words;
        let (mut all, mut candidates) = (Suffixes::of(words), BTreeMap::new());
        ensure!(all.count() > 0, "there are no traces to learn from");
        if self.profiles.is_empty() {
            self.place(&mut all, words, job)?;
        }
        let mut moving = (0, all);
        for decided in 0..max_edges {
            let Self { graph, ends, stops, .. } = self;
            let step = |(state, symbol): Exit, _| {
                *ends |= symbol == Symbol::END;
                *stops |= symbol == Symbol::END && !graph.nodes[state].only_stops();
            };
            graph.follow(moving, words, &mut candidates, step, job)?;
            let sizes =
                candidates.iter().map(|(&exit, suffixes)| (suffixes.count(), Reverse(exit)));
            let largest = sizes.max().filter(|&(count, _)| count >= self.m0);
            let Some(((state, symbol), mut suffixes)) =
                largest.and_then(|(_, Reverse(exit))| candidates.remove_entry(&exit))
            else {
                return Ok(decided);
            };
            let next = self.place(&mut suffixes, words, job)?;
            self.graph.nodes[state].edges.insert(symbol, next);
            moving = (next, suffixes);
        }
        Ok(max_edges)
    }

    /// The nearest state within μ/2 of `suffixes`, or else a new one.
    fn place<C: Counts>(
        &mut self,
        suffixes: &mut Suffixes<C>,
        words: &mut C,
        job: &Job,
    ) -> Result<usize> {
        let profile = self.profile(suffixes, words, job)?;
        let gaps = self.profiles.iter().map(|known| gap(known, &profile)).enumerate();
        let near = gaps.filter(|&(_, gap)| gap <= self.mu / 2.0);
        if let Some((state, _)) = near.min_by(|a, b| a.1.total_cmp(&b.1)) {
            return Ok(state);
        }
        self.profiles.push(profile);
        self.graph.nodes.push(Node::counting(suffixes, words));
        let nodes = &self.graph.nodes;
        let (found, n, counted) = match self.bound {
            Bound::WithoutFinal(n) => {
                (nodes.iter().filter(|node| !node.only_stops()).count(), n, "")
            }
            Bound::WithFinal(n) => (nodes.len(), n, " (a state that only stops counts as one)"),
        };
        ensure!(
            found <= n,
            "the graph outgrows n={n} states{counted}: raise n, unless the {} traces of the last state found are too few to compare at mu={}",
            suffixes.count(),
            self.mu
        );
        Ok(nodes.len() - 1)
    }

    fn profile<C: Counts>(
        &mut self,
        suffixes: &mut Suffixes<C>,
        words: &mut C,
        job: &Job,
    ) -> Result<Profile> {
        let total = suffixes.count() as f64;
        let (mut profile, mut stack, mut read) = (Profile::default(), vec![(0, suffixes)], 0);
        while let Some((prefix, suffixes)) = stack.pop() {
            job.check()?;
            let children = suffixes.children(words);
            read += children.len();
            if read.max(self.prefixes.len()) > MAX_PREFIXES {
                return Err(Error::Limit(format!(
                    "the tests at mu={:e} would read more than {MAX_PREFIXES} prefixes: raise mu",
                    self.mu
                )));
            }
            for (&symbol, rest) in children {
                let share = rest.count() as f64 / total;
                if share < ABSENT * self.mu {
                    continue;
                }
                if symbol == Symbol::END {
                    profile.insert(prefix, share);
                } else {
                    let fresh = self.prefixes.len() + 1;
                    stack.push((*self.prefixes.entry((prefix, symbol)).or_insert(fresh), rest));
                }
            }
        }
        Ok(profile)
    }
}
