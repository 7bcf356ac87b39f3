//! The merge test for labelled traces: evidence-driven merging that tolerates wrong labels.
//!
//! Each trace has its label as a last symbol. A state is taken to have one true label, which a trace
//! that ends there shows with a small chance of error. So labels that agree are evidence for a merge,
//! as in the EDSM of Lang, Pearlmutter and Price (1998), and a conflict counts heavily against it
//! without ruling it out.

use super::trie::{Candidate, Trie};
use super::{MergeTest, Verdict};
use crate::learn::bayes::Prior;
use crate::learn::counts::{Counts, NOWHERE};

/// The nats against a merge at which a comparison stops.
const HOPELESS: f64 = 25.0;
/// The traces that a candidate needs to become a state.
const LEAST_TRACES: u64 = 2;

/// How labels are weighed.
#[derive(Clone, Copy, Debug)]
pub struct LabelTest {
    /// The chance that a label is wrong, in `(0, 1)`.
    pub error_rate: f64,
    /// The share of the default test's evidence, from the next symbols, that is added.
    pub symbol_weight: f64,
    /// The nats that a merge needs to beat making a new state.
    pub threshold: f64,
}

/// Weighs the labels at each pair of nodes that a merge would join.
pub struct Labels<'a> {
    prior: &'a Prior,
    /// The symbol of the first label. The others follow it.
    first: u32,
    shares: Vec<f64>,
    /// The chance of one wrong label over that of the right one.
    error_odds: f64,
    test: LabelTest,
    /// The nodes still to compare, each with its host and the symbol that led to it.
    pairs: Vec<(u32, u32, u32)>,
}

impl<'a> Labels<'a> {
    /// The labels' symbols start at `first`, and the labels have these `shares` of the traces.
    pub fn new(prior: &'a Prior, first: u32, shares: Vec<f64>, test: LabelTest) -> Self {
        let error_odds = test.error_rate / (shares.len() - 1).max(1) as f64;
        Self { prior, first, shares, error_odds, test, pairs: vec![] }
    }

    /// The log Bayes factor for two nodes having the same true label.
    fn agreement(&self, own: &Counts, other: &Counts) -> f64 {
        let count = |node: &Counts, label| node.find(label).map_or(0, |at| node.edges[at].count);
        let labels = self.first..self.first + self.shares.len() as u32;
        let most = |node| labels.clone().map(|label| count(node, label)).max().unwrap_or(0);
        let mosts = [most(own), most(other)];
        if mosts.contains(&0) {
            return 0.0;
        }
        let (mut together, mut apart) = (0.0, [0.0; 2]);
        for (label, share) in labels.clone().zip(&self.shares) {
            let fit =
                |node, most: u64| self.error_odds.powi((most - count(node, label)).min(50) as i32);
            let (a, b) = (fit(own, mosts[0]), fit(other, mosts[1]));
            (together, apart) =
                (together + share * a * b, [apart[0] + share * a, apart[1] + share * b]);
        }
        (together / (apart[0] * apart[1])).ln()
    }
}

impl MergeTest for Labels<'_> {
    const VETOED: bool = false;

    fn compare(&mut self, trie: &mut Trie<'_>, candidate: Candidate, red: u32) -> Verdict {
        let mut support = 0.0;
        self.pairs.clear();
        self.pairs.push((candidate.node, red, candidate.symbol));
        while let Some((node, host, last)) = self.pairs.pop() {
            trie.unfold(node);
            trie.unfold(host);
            let (own, other) = (trie.counts(node), trie.counts(host));
            support += self.agreement(own, other);
            if self.test.symbol_weight > 0.0 {
                support += self.test.symbol_weight * self.prior.bayes_factor(last, own, other);
            }
            if support < -HOPELESS {
                return Verdict { rejected: true, support };
            }
            for edge in own.edges.iter().filter(|edge| edge.symbol < self.first) {
                let twin = other.find(edge.symbol).map_or(NOWHERE, |at| other.edges[at].target);
                if edge.target != NOWHERE && twin != NOWHERE {
                    let twin = if twin == candidate.node { red } else { twin };
                    self.pairs.push((edge.target, twin, edge.symbol));
                }
            }
        }
        Verdict { rejected: false, support }
    }

    fn promotion_threshold(&self, symbol: u32, traces: u64, _: bool) -> Option<f64> {
        (symbol < self.first && traces >= LEAST_TRACES).then_some(self.test.threshold)
    }
}
