//! The counted trie while it is being folded into an automaton.
//!
//! Red nodes are states. The others form trees that hang from them, and the roots of those trees are
//! the candidates. A tree is unfolded only as far as some test looks: until then, its traces wait at a
//! node as cursors into the corpus. So each step of each trace is taken once, however often it is folded.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::mem;

use super::profile::Suffix;
use super::subsampler::Subsampler;
use crate::learn::corpus::{Corpus, Token};
use crate::learn::counts::{Automaton, Counts, NOWHERE};
use crate::util::random;

/// Up to this many symbols, a red node has an edge for each, so that following one takes no search.
const DENSE: usize = 128;
/// A freed node keeps buffers up to this size for its next use.
const KEPT: usize = 32;

/// A trace on its way: the position of its next token, and its weight.
#[derive(Clone, Copy, Default)]
struct Cursor(usize, u64);

#[derive(Default)]
struct Node {
    /// The steps already taken from here.
    counts: Counts,
    /// Traces that have arrived and gone no further. A red node has none.
    waiting: Vec<Cursor>,
    /// Where one of the traces that end here does so.
    ended: usize,
    /// The open traces that were cut on arriving here: the position after one, and the weight of all.
    cut: Cursor,
    red: bool,
}

impl Node {
    /// Takes in a trace that has just taken the step `token`.
    #[inline]
    fn receive(&mut self, token: Token, cursor: Cursor) {
        if token.is_cut() { self.add_cut(cursor) } else { self.waiting.push(cursor) }
    }

    fn add_cut(&mut self, Cursor(position, weight): Cursor) {
        if weight > 0 {
            self.cut = Cursor(position, self.cut.1 + weight);
        }
    }
}

/// An edge from a red node to one that is not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Candidate {
    pub parent: u32,
    pub symbol: u32,
    pub node: u32,
}

pub struct Trie<'a> {
    corpus: &'a Corpus,
    nodes: Vec<Node>,
    free: Vec<u32>,
    /// The red nodes, in order of promotion. The first is the root.
    reds: Vec<u32>,
    /// Candidates by weight, then by their parent's rank and their symbol. Some entries are stale.
    queue: BinaryHeap<(u64, Reverse<(u32, u32)>)>,
    /// For each red node, its place in `reds`. For a candidate, 1 while it is listed in `grown`.
    ranks: Vec<u32>,
    /// The candidates that gained traces since the queue was last filled.
    grown: Vec<Candidate>,
}

impl<'a> Trie<'a> {
    /// The whole trie, with its root as the only state.
    pub fn new(corpus: &'a Corpus) -> Self {
        let (free, reds, queue, ranks, grown) = Default::default();
        let mut trie = Self { corpus, nodes: vec![], free, reds, queue, ranks, grown };
        let root = trie.allocate();
        let cursors = corpus
            .starts
            .iter()
            .zip(&corpus.weights)
            .map(|(&start, &weight)| Cursor(start, weight));
        trie.nodes[root as usize].waiting = cursors.collect();
        trie.promote(root);
        trie
    }

    pub fn reds(&self) -> &[u32] {
        &self.reds
    }

    /// A red node's place among the [`reds`](Self::reds).
    pub fn rank(&self, red: u32) -> u32 {
        self.ranks[red as usize]
    }

    pub fn is_red(&self, node: u32) -> bool {
        self.nodes[node as usize].red
    }

    /// What follows a node, which must be red or [unfolded](Self::unfold).
    #[inline]
    pub fn counts(&self, node: u32) -> &Counts {
        &self.nodes[node as usize].counts
    }

    /// The position in the corpus and the weight of each trace that waits at `node`.
    pub fn waiting(&self, node: u32) -> impl Iterator<Item = (usize, u64)> {
        self.nodes[node as usize].waiting.iter().map(|cursor| (cursor.0, cursor.1))
    }

    /// About `size` of the suffixes in the tree of `root`, picked at random, or all.
    ///
    /// Nothing may have been merged into the tree's root, which must be unfolded.
    pub fn suffixes(&self, root: u32, size: f64) -> Vec<Suffix> {
        let spacing = (self.counts(root).total as f64 / size).max(1.0).round() as u64;
        let mut subsampler =
            Subsampler::new(spacing, random::derive(root.into(), self.reds.len() as u64));
        let (mut suffixes, mut stack) = (vec![], vec![(root, 0, self.counts(root).total)]);
        while let Some((node, depth, traces)) = stack.pop() {
            if subsampler.skips(traces) {
                continue;
            }
            let Node { counts, waiting, ended, cut, .. } = &self.nodes[node as usize];
            for edge in &counts.edges {
                if edge.target != NOWHERE {
                    stack.push((edge.target, depth + 1, edge.count));
                } else if let picked @ 1.. = subsampler.pick(edge.count) {
                    suffixes.push((ended - depth, picked));
                }
            }
            // A trace that was cut at the root has no suffix.
            for &Cursor(position, weight) in waiting.iter().chain((depth > 0).then_some(cut)) {
                if let picked @ 1.. = subsampler.pick(weight) {
                    suffixes.push((position - depth, picked));
                }
            }
        }
        suffixes
    }

    /// Moves the traces that wait at `node` one step on, so that its counts are complete.
    #[inline]
    pub fn unfold(&mut self, node: u32) {
        if !self.nodes[node as usize].waiting.is_empty() {
            self.step_waiting(node);
        }
    }

    fn step_waiting(&mut self, node: u32) {
        let Node { mut counts, mut waiting, mut ended, cut, red } =
            mem::take(&mut self.nodes[node as usize]);
        let corpus = self.corpus;
        let dense = corpus.width() <= DENSE.min(2 * waiting.len());
        if dense {
            counts.spread(corpus.width(), corpus.marked);
        } else if waiting.len() > DENSE {
            // New edges then come in order, and each insertion moves few others.
            waiting.sort_by_cached_key(|cursor| corpus.tokens[cursor.0].symbol());
        }
        if dense && waiting.len() > KEPT {
            self.make_room(&mut counts, &waiting);
        }
        for Cursor(position, weight) in prefetched(corpus, &waiting) {
            let token = corpus.tokens[position];
            let index = counts.entry(token.symbol(), corpus.marked);
            counts.count(index, token.bin(), weight);
            if token.symbol() == corpus.end {
                ended = position;
            } else {
                let edge = &mut counts.edges[index];
                if edge.target == NOWHERE {
                    edge.target = self.allocate();
                }
                self.nodes[edge.target as usize].receive(token, Cursor(position + 1, weight));
            }
        }
        if dense {
            counts.compact();
        }
        self.nodes[node as usize] = Node { counts, waiting: emptied(waiting), ended, cut, red };
    }

    /// Gives each child of a dense node room for the `waiting` traces that will step to it.
    fn make_room(&mut self, counts: &mut Counts, waiting: &[Cursor]) {
        let mut sizes = [0; DENSE];
        waiting
            .iter()
            .for_each(|cursor| sizes[self.corpus.tokens[cursor.0].symbol() as usize] += 1);
        let events = counts.edges[..self.corpus.end as usize].iter_mut().zip(sizes);
        for (edge, size) in events.filter(|&(_, size)| size > 0) {
            if edge.target == NOWHERE {
                edge.target = self.allocate();
            }
            self.nodes[edge.target as usize].waiting.reserve(size);
        }
    }

    /// The heaviest candidate. It must be promoted, merged or postponed before the next call.
    pub fn heaviest(&mut self) -> Option<Candidate> {
        for Candidate { parent, symbol, node } in self.grown.drain(..) {
            self.ranks[node as usize] = 0;
            let counts = &self.nodes[parent as usize].counts;
            let weight = counts.find(symbol).map_or(0, |index| counts.edges[index].count);
            self.queue.push((weight, Reverse((self.ranks[parent as usize], symbol))));
        }
        // A candidate only grows, so its newest entry comes first, and the others find it resolved.
        while let Some((_, Reverse((rank, symbol)))) = self.queue.pop() {
            let parent = self.reds[rank as usize];
            let counts = self.counts(parent);
            let node = counts.edges[counts.find(symbol).ok()?].target;
            if !self.nodes[node as usize].red {
                return Some(Candidate { parent, symbol, node });
            }
        }
        None
    }

    /// Puts a candidate back, behind those that have over a quarter of its traces, until it grows.
    pub fn postpone(&mut self, Candidate { parent, symbol, node }: Candidate) {
        self.queue.push((self.counts(node).total / 4, Reverse((self.rank(parent), symbol))));
    }

    /// Makes a state of `node`, and candidates of its children.
    pub fn promote(&mut self, node: u32) {
        self.unfold(node);
        let mut counts = mem::take(&mut self.nodes[node as usize].counts);
        for edge in counts.edges.iter().filter(|edge| edge.target != NOWHERE) {
            self.note_growth(Candidate { parent: node, symbol: edge.symbol, node: edge.target });
        }
        if self.corpus.width() <= DENSE {
            counts.spread(self.corpus.width(), self.corpus.marked);
        }
        let Node { ended, cut, .. } = self.nodes[node as usize];
        self.nodes[node as usize] = Node { counts, waiting: vec![], ended, cut, red: true };
        self.ranks[node as usize] = self.reds.len() as u32;
        self.reds.push(node);
    }

    /// Points the candidate's edge at `red`, and folds its tree into what follows `red`.
    pub fn merge(&mut self, candidate: Candidate, red: u32) {
        let parent = &mut self.nodes[candidate.parent as usize].counts;
        let index = parent.entry(candidate.symbol, self.corpus.marked);
        parent.edges[index].target = red;
        let mut folds = vec![(red, candidate.node)];
        while let Some((into, from)) = folds.pop() {
            let Node { mut counts, waiting, ended, cut, .. } =
                mem::take(&mut self.nodes[from as usize]);
            for (from, edge) in counts.edges.iter().enumerate() {
                let host = &mut self.nodes[into as usize];
                let index = host.counts.absorb(&counts, from);
                if edge.target == NOWHERE {
                    host.ended = ended;
                    continue;
                }
                let target = &mut host.counts.edges[index].target;
                if *target == NOWHERE {
                    *target = edge.target;
                } else {
                    folds.push((*target, edge.target));
                }
                let grown = Candidate { parent: into, symbol: edge.symbol, node: *target };
                if host.red && !self.nodes[grown.node as usize].red {
                    self.note_growth(grown);
                }
            }
            if self.nodes[into as usize].red {
                prefetched(self.corpus, &waiting).for_each(|cursor| self.run(into, cursor));
            } else {
                self.nodes[into as usize].waiting.extend_from_slice(&waiting);
                self.nodes[into as usize].add_cut(cut);
            }
            counts.clear();
            let counts = if counts.edges.capacity() <= KEPT { counts } else { Counts::default() };
            self.nodes[from as usize] =
                Node { counts, waiting: emptied(waiting), ..Node::default() };
            self.free.push(from);
        }
    }

    /// Takes a trace through the red nodes, until it ends, is cut or reaches a candidate.
    #[inline]
    fn run(&mut self, mut red: u32, Cursor(start, weight): Cursor) {
        let corpus = self.corpus;
        for (position, &token) in (start..).zip(&corpus.tokens[start..]) {
            let counts = &mut self.nodes[red as usize].counts;
            let index = counts.entry(token.symbol(), corpus.marked);
            counts.count(index, token.bin(), weight);
            let mut node = counts.edges[index].target;
            if node == NOWHERE {
                if token.symbol() == corpus.end {
                    return;
                }
                node = self.allocate();
                self.nodes[red as usize].counts.edges[index].target = node;
            }
            if !self.nodes[node as usize].red {
                self.nodes[node as usize].receive(token, Cursor(position + 1, weight));
                return self.note_growth(Candidate { parent: red, symbol: token.symbol(), node });
            }
            if token.is_cut() {
                return;
            }
            red = node;
        }
    }

    /// The red nodes, numbered by rank. No candidate may be left.
    pub fn into_automaton(mut self) -> Automaton {
        let state = |&red: &u32| {
            let mut counts = mem::take(&mut self.nodes[red as usize].counts);
            counts.compact();
            for edge in counts.edges.iter_mut().filter(|edge| edge.target != NOWHERE) {
                edge.target = self.ranks[edge.target as usize];
            }
            counts
        };
        Automaton(self.reds.iter().map(state).collect())
    }

    #[inline]
    fn note_growth(&mut self, candidate: Candidate) {
        if mem::replace(&mut self.ranks[candidate.node as usize], 1) == 0 {
            self.grown.push(candidate);
            // Inserting into a long list is slow, and a full one takes no insertions.
            let parent = &mut self.nodes[candidate.parent as usize].counts;
            if parent.edges.len() > DENSE.max(self.corpus.width() / 32) {
                parent.spread(self.corpus.width(), self.corpus.marked);
            }
        }
    }

    fn allocate(&mut self) -> u32 {
        self.free.pop().unwrap_or_else(|| {
            self.nodes.push(Node::default());
            self.ranks.push(0);
            self.nodes.len() as u32 - 1
        })
    }
}

/// The cursors, with their tokens read a batch ahead, so that the cache misses overlap.
#[inline]
fn prefetched<'a>(corpus: &'a Corpus, cursors: &'a [Cursor]) -> impl Iterator<Item = Cursor> + 'a {
    cursors.chunks(32).flat_map(|batch| {
        std::hint::black_box(
            batch.iter().fold(0, |bits, cursor| bits | corpus.tokens[cursor.0].bits()),
        );
        batch.iter().copied()
    })
}

fn emptied(mut cursors: Vec<Cursor>) -> Vec<Cursor> {
    cursors.clear();
    if cursors.capacity() <= KEPT { cursors } else { vec![] }
}
