//! The classic merge test of Carrasco and Oncina's ALERGIA.

use rustc_hash::FxHashMap;

use super::trie::{Candidate, Trie};
use super::{MergeTest, Verdict};
use crate::learn::counts::{CountedEdge, Counts, NOWHERE};

/// A state with more edges than this is not read in full for each comparison.
const WIDE: usize = 256;

/// Rejects a merge if any frequency, at the two nodes or below them, differs past Hoeffding's bound.
pub struct Alergia {
    /// `sqrt(ln(2 / alpha) / 2)`.
    scale: f64,
    pairs: Vec<(u32, u32)>,
    rankings: FxHashMap<u32, Ranking>,
}

/// A wide state's symbols by falling count, when it had `total` traces. Counts only grow.
#[derive(Default)]
struct Ranking {
    total: u64,
    symbols: Vec<(u64, u32)>,
}

impl Alergia {
    pub fn new(alpha: f64) -> Self {
        let scale = ((2f64.ln() - alpha.ln()) / 2.0).sqrt();
        Self { scale, pairs: vec![], rankings: FxHashMap::default() }
    }

    /// The most that two frequencies out of so many traces may differ by.
    fn bound(&self, a: u64, b: u64) -> f64 {
        self.scale * ((a as f64).sqrt().recip() + (b as f64).sqrt().recip())
    }

    /// Whether `host` has a symbol that `own` lacks, with a frequency past the bound.
    fn misses_a_symbol(&mut self, trie: &Trie<'_>, own: &Counts, host: u32) -> bool {
        let other = trie.counts(host);
        let most = self.bound(own.total, other.total) * other.total as f64;
        let missed =
            |edge: &CountedEdge| edge.count as f64 > most && own.find(edge.symbol).is_err();
        if other.edges.len() <= WIDE || !trie.is_red(host) {
            return other.edges.iter().any(missed);
        }
        let ranking = self.rankings.entry(host).or_default();
        if (other.total - ranking.total) as f64 > most / 2.0 {
            ranking.total = other.total;
            ranking.symbols = other.edges.iter().map(|edge| (edge.count, edge.symbol)).collect();
            ranking.symbols.sort_unstable_by(|a, b| b.cmp(a));
        }
        let heavy = ranking.symbols.iter().take_while(|symbol| symbol.0 as f64 > most / 2.0);
        heavy.filter_map(|symbol| other.find(symbol.1).ok()).any(|at| missed(&other.edges[at]))
    }
}

/// The largest difference in the frequency of a symbol of `a`, alone or with one bin of marks.
fn largest_gap(a: &Counts, b: &Counts) -> f64 {
    let gap = |x: u64, y: u64| (x as f64 / a.total as f64 - y as f64 / b.total as f64).abs();
    let mut largest: f64 = 0.0;
    for (index, edge) in a.edges.iter().enumerate() {
        let twin = b.find(edge.symbol).ok();
        largest = largest.max(gap(edge.count, twin.map_or(0, |twin| b.edges[twin].count)));
        for (bin, &count) in a.marks.get(index).into_iter().flatten().enumerate() {
            largest = largest.max(gap(count, twin.map_or(0, |twin| b.marks[twin][bin])));
        }
    }
    largest
}

impl MergeTest for Alergia {
    const VETOED: bool = false;

    fn compare(&mut self, trie: &mut Trie<'_>, candidate: Candidate, red: u32) -> Verdict {
        // Of the states that pass, the one whose next symbols are nearest is preferred.
        let traces = trie.counts(candidate.node).total as f64;
        let support =
            -2.0 * traces * largest_gap(trie.counts(candidate.node), trie.counts(red)).powi(2);
        self.pairs.clear();
        self.pairs.push((candidate.node, red));
        while let Some((node, host)) = self.pairs.pop() {
            trie.unfold(node);
            trie.unfold(host);
            let (own, other) = (trie.counts(node), trie.counts(host));
            if largest_gap(own, other) > self.bound(own.total, other.total)
                || self.misses_a_symbol(trie, own, host)
            {
                return Verdict { rejected: true, support };
            }
            // Counts only fall down the candidate's tree, and past a bound of 1 nothing can differ.
            for edge in own.edges.iter().filter(|edge| edge.target != NOWHERE) {
                let twin = other.find(edge.symbol).map_or(NOWHERE, |twin| other.edges[twin].target);
                if twin != NOWHERE && self.bound(edge.count, u64::MAX) < 1.0 {
                    self.pairs.push((edge.target, twin));
                }
            }
        }
        Verdict { rejected: false, support }
    }

    fn promotion_threshold(&self, _: u32, _: u64, _: bool) -> Option<f64> {
        Some(f64::NEG_INFINITY)
    }
}
