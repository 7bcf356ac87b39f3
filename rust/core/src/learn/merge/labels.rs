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

/// Weighs the labels at each pair of nodes that a merge would join.
pub struct Labels<'a> {
    prior: &'a Prior,
    /// The symbol of the first label. The others follow it.
    first: u32,
    shares: Vec<f64>,
    /// The chance of one wrong label over that of the right one.
    error_odds: f64,
    tuning: [f64; 4],
    pairs: Vec<(u32, u32, u32)>,
}

impl<'a> Labels<'a> {
    pub fn new(prior: &'a Prior, first: u32, shares: Vec<f64>, tuning: [f64; 4]) -> Self {
        let error_odds = tuning[0] / (shares.len() - 1).max(1) as f64;
        Self { prior, first, shares, error_odds, tuning, pairs: vec![] }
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
            if self.tuning[1] > 0.0 {
                support += self.tuning[1] * self.prior.bayes_factor(last, own, other);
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
        (symbol < self.first && traces as f64 >= self.tuning[3]).then_some(self.tuning[2])
    }
}
