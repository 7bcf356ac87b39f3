//! The red-blue loop against a slow learner that builds the whole trie and folds it recursively.

use std::collections::BTreeMap;

use rand::RngExt;
use rand::seq::SliceRandom;

use super::*;
use crate::Sample;
use crate::learn::counts::NOWHERE;
use crate::learn::testing::{Fixture, random_sample};
use crate::util::random;

#[derive(Clone, Default)]
struct Node {
    counts: BTreeMap<u32, u64>,
    children: BTreeMap<u32, usize>,
}

struct Oracle<'a> {
    fixture: &'a Fixture,
    nodes: Vec<Node>,
    reds: Vec<usize>,
}

impl<'a> Oracle<'a> {
    fn new(fixture: &'a Fixture) -> Self {
        let (corpus, mut nodes) = (&fixture.corpus, vec![Node::default()]);
        for (tokens, weight) in corpus.traces(corpus.all()) {
            let mut node = 0;
            for symbol in tokens.iter().map(|token| token.symbol()) {
                *nodes[node].counts.entry(symbol).or_default() += weight;
                if symbol != corpus.end {
                    nodes.push(Node::default());
                    let fresh = nodes.len() - 1;
                    node = *nodes[node].children.entry(symbol).or_insert(fresh);
                }
            }
        }
        Self { fixture, nodes, reds: vec![0] }
    }

    /// The log probability of the counts under the Dirichlet-multinomial prior after `last`.
    fn marginal(&self, last: u32, nodes: &[usize]) -> f64 {
        let (mut sum, mut prior, mut total) = (0.0, 0.0, 0.0);
        for symbol in 0..=self.fixture.corpus.end {
            let count: u64 = nodes.iter().filter_map(|&n| self.nodes[n].counts.get(&symbol)).sum();
            let alpha = self.fixture.prior.pseudo_count(last, symbol);
            if count > 0 {
                sum += libm::lgamma(alpha + count as f64) - libm::lgamma(alpha);
            }
            (prior, total) = (prior + alpha, total + count as f64);
        }
        sum + libm::lgamma(prior) - libm::lgamma(prior + total)
    }

    /// The summed log Bayes factors for the merge, and the most against it in a rooted subtree.
    fn weigh(&self, last: u32, node: usize, host: usize, least: u64, depth: usize) -> (f64, f64) {
        let parameters = &self.fixture.parameters;
        let mut support = self.marginal(last, &[node, host])
            - self.marginal(last, &[node])
            - self.marginal(last, &[host]);
        let mut against = -support;
        for (&symbol, &child) in &self.nodes[node].children {
            let compared = self.nodes[node].counts[&symbol] >= least && depth < evidence::MAX_DEPTH;
            if let Some(&twin) = self.nodes[host].children.get(&symbol).filter(|_| compared) {
                let below = self.weigh(symbol, child, twin, least, depth + 1);
                support += below.0;
                against += (below.1 - parameters.node_penalty).max(0.0);
            }
        }
        (support, against)
    }

    fn fold(&mut self, into: usize, from: usize) {
        let Node { counts, children } = self.nodes[from].clone();
        for (symbol, count) in counts {
            *self.nodes[into].counts.entry(symbol).or_default() += count;
        }
        for (symbol, child) in children {
            let twin = *self.nodes[into].children.entry(symbol).or_insert(child);
            if twin != child {
                self.fold(twin, child);
            }
        }
    }

    /// The edges out of red nodes, each as its parent, symbol and child.
    fn edges(&self) -> Vec<(usize, u32, usize)> {
        let edges = |&red: &usize| self.nodes[red].children.iter().map(move |(&s, &c)| (red, s, c));
        self.reds.iter().flat_map(edges).collect()
    }

    fn learn(&mut self) {
        let Fixture { parameters, prior, .. } = self.fixture;
        loop {
            let blue = self.edges().into_iter().filter(|edge| !self.reds.contains(&edge.2));
            let weight = |edge: &(usize, u32, usize)| self.nodes[edge.0].counts[&edge.1];
            let Some((parent, symbol, node)) = blue.rev().max_by_key(weight) else { return };
            let traces = self.nodes[parent].counts[&symbol] as f64;
            let least = (traces * parameters.least_node_share).max(parameters.least_node_traces);
            let penalty = prior.state_penalty;
            let score = |&red: &usize| {
                let (support, against) = self.weigh(symbol, node, red, least as u64, 0);
                let entering = self.edges().iter().filter(|e| (e.1, e.2) == (symbol, red)).count();
                let siblings =
                    self.nodes[parent].children.values().filter(|&&child| child == red).count();
                let edges = entering as f64 + parameters.sibling_weight * siblings as f64;
                let score = support + (parameters.unentered_weight + edges).ln();
                (against <= parameters.rejection_threshold + penalty && score >= -penalty)
                    .then_some((score, red))
            };
            // Of states that tie but for rounding, the first is taken.
            let better = |best: (f64, usize), own: (f64, usize)| {
                if own.0 > best.0 + 1e-9 { own } else { best }
            };
            match self.reds.iter().filter_map(score).reduce(better) {
                Some((_, red)) => {
                    self.nodes[parent].children.insert(symbol, red);
                    self.fold(red, node);
                }
                None => self.reds.push(node),
            }
        }
    }

    /// Each state's symbols, with their targets and counts.
    fn states(&self) -> Vec<Vec<(u32, u32, u64)>> {
        let rank = |child| self.reds.iter().position(|red| red == child).unwrap() as u32;
        let state = |&red: &usize| {
            let Node { counts, children } = &self.nodes[red];
            counts.iter().map(|(&s, &n)| (s, children.get(&s).map_or(NOWHERE, rank), n)).collect()
        };
        self.reds.iter().map(state).collect()
    }
}

#[test]
fn the_loop_makes_the_oracles_decisions() {
    let mut sizes = vec![];
    for seed in 0..40 {
        let sample =
            random_sample(seed, 2 + seed as u32 % 9, 2 + seed as u32 % 4, 30 << (seed % 6));
        let mut fixture = Fixture::new(&sample);
        // The oracle tests every state, lets any candidate become one, and has no veto.
        fixture.parameters.shortlist_size = usize::MAX;
        fixture.parameters.least_state_traces = 0;
        fixture.parameters.veto = false;
        let learner = fixture.learner();
        let found = red_blue(learner, &mut Evidence::new(learner), usize::MAX).unwrap();
        let found: Vec<Vec<_>> = (found.iter())
            .map(|state| state.edges.iter().map(|e| (e.symbol, e.target, e.count)).collect())
            .collect();
        let mut oracle = Oracle::new(&fixture);
        oracle.learn();
        assert_eq!(found, oracle.states(), "seed {seed}");
        sizes.push(found.len());
    }
    assert!(sizes.iter().any(|&size| size > 5), "the samples are too easy: {sizes:?}");
}

#[test]
fn the_limit_on_states_holds_and_loses_no_step() {
    let fixture = Fixture::new(&random_sample(1, 12, 4, 5000));
    let found = red_blue(fixture.learner(), &mut Alergia::new(0.05), 3).unwrap();
    let steps: u64 = found.iter().map(|state| state.total).sum();
    assert_eq!((found.len(), steps as f64), (3, fixture.corpus.steps()));
}

#[test]
fn a_trees_suffixes_are_those_of_its_traces_after_any_folding() {
    let fixture = Fixture::new(&random_sample(2, 4, 3, 3000));
    let (corpus, mut trie) = (&fixture.corpus, Trie::new(&fixture.corpus));
    let symbols = |start: usize| -> Vec<u32> {
        corpus.tokens[start..]
            .iter()
            .map(|token| token.symbol())
            .take_while(|&s| s != corpus.end)
            .collect()
    };
    // Unfold a tree some way, and fold it into the root: its symbol becomes a loop.
    let looped = trie.heaviest().unwrap();
    trie.unfold(looped.node);
    Evidence::new(fixture.learner()).compare(&mut trie, looped, looped.parent);
    trie.merge(looped, looped.parent);
    let next = trie.heaviest().unwrap();
    trie.unfold(next.node);

    let (mut found, mut expected) = (BTreeMap::new(), BTreeMap::new());
    for (start, weight) in trie.suffixes(next.node, f64::INFINITY) {
        *found.entry(symbols(start)).or_insert(0) += weight;
    }
    for (&start, weight) in corpus.starts.iter().zip(&corpus.weights) {
        let rest: Vec<u32> =
            symbols(start).into_iter().skip_while(|&s| s == looped.symbol).collect();
        if rest.first() == Some(&next.symbol) {
            *expected.entry(rest[1..].to_vec()).or_insert(0) += weight;
        }
    }
    assert_eq!(found, expected);
    let picked: u64 = trie.suffixes(next.node, 50.0).iter().map(|suffix| suffix.1).sum();
    assert!(picked.abs_diff(50) <= 25, "{picked}");
}

#[test]
fn only_the_veto_sees_a_difference_behind_many_branches() {
    let mut stream = random::stream(0, 0);
    let trace = |_| [0; 8].map(|_| stream.random_range(0..10).to_string());
    let mut fixture = Fixture::new(&Sample::from_words((0..5000).map(trace)));
    for (veto, states) in [(false, 1), (true, 9)] {
        fixture.parameters.veto = veto;
        let learner = fixture.learner();
        assert_eq!(red_blue(learner, &mut Evidence::new(learner), 100).unwrap().len(), states);
    }
}

#[test]
fn profiles_of_one_source_pass_their_bound_no_more_often_than_it_says() {
    let sample = random_sample(4, 6, 12, 400 * 110);
    let fixture = Fixture::new(&sample);
    let (corpus, mut stream) = (&fixture.corpus, random::stream(0, 0));
    let traces = corpus.starts.iter().zip(&corpus.weights);
    let mut traces: Vec<_> = traces.flat_map(|(&start, &n)| vec![(start, 1); n as usize]).collect();
    traces.shuffle(&mut stream);
    let mut profiler = profile::Profiler::new(fixture.learner(), 100);
    let mut nats = |traces: &[_]| {
        let [a, b] =
            [&traces[..10], &traces[10..]].map(|part| profiler.profile(part.iter().copied()));
        a.discrepancy(&b, f64::INFINITY, &mut 0)
    };
    let passed = traces.chunks(110).filter(|traces| nats(traces) > 3.0).count();
    assert!(passed as f64 <= 400.0 * (-3f64).exp(), "{passed}");
}
