//! The default merge test: Bayesian evidence, summed over the candidate's tree.

use super::trie::{Candidate, Trie};
use super::{MergeTest, Verdict};
use crate::learn::bayes::Prior;
use crate::learn::counts::NOWHERE;
use crate::learn::{Learner, Parameters};

/// The symbols below the candidate that are compared node by node.
pub(super) const MAX_DEPTH: usize = 32;

/// Rejects a merge if, for some subtree rooted at the candidate, the log Bayes factors against it,
/// summed over the nodes and less a penalty for each, pass a threshold.
///
/// A difference far down is blamed on the candidate only if it outweighs the agreement on the way.
pub struct Evidence<'a> {
    prior: &'a Prior,
    parameters: &'a Parameters,
    path: Vec<Visit>,
}

/// A node of the candidate's tree, beside the node that it would be folded into.
struct Visit {
    node: u32,
    host: u32,
    /// The next edge to follow.
    index: usize,
    /// The most evidence against the merge in a subtree rooted here, among the edges followed.
    against: f64,
}

impl<'a> Evidence<'a> {
    pub fn new(learner: Learner<'a>) -> Self {
        Self { prior: learner.prior, parameters: learner.parameters, path: vec![] }
    }
}

impl MergeTest for Evidence<'_> {
    const VETOED: bool = true;

    fn compare(&mut self, trie: &mut Trie<'_>, candidate: Candidate, red: u32) -> Verdict {
        let own = trie.counts(candidate.node);
        let least = (own.total as f64 * self.parameters.least_node_share)
            .max(self.parameters.least_node_traces) as u64;
        let mut support = self.prior.bayes_factor(candidate.symbol, own, trie.counts(red));
        // The sum of `against` over the path, which is the evidence of one subtree.
        let mut against = -support;
        self.path.clear();
        self.path.push(Visit { node: candidate.node, host: red, index: 0, against });
        let threshold = self.parameters.rejection_threshold + self.prior.state_penalty;
        while against <= threshold {
            let depth = self.path.len();
            let visit = &mut self.path[depth - 1];
            let Some(&edge) =
                trie.counts(visit.node).edges.get(visit.index).filter(|_| depth <= MAX_DEPTH)
            else {
                let found = visit.against;
                self.path.pop();
                let Some(parent) = self.path.last_mut() else {
                    return Verdict { rejected: false, support };
                };
                parent.against += found.max(0.0);
                against -= found.min(0.0);
                continue;
            };
            visit.index += 1;
            if edge.count < least || edge.target == NOWHERE {
                continue;
            }
            let hosts = trie.counts(visit.host);
            let host = hosts.find(edge.symbol).map_or(NOWHERE, |twin| hosts.edges[twin].target);
            if host != NOWHERE {
                trie.unfold(edge.target);
                trie.unfold(host);
                let evidence = self.prior.bayes_factor(
                    edge.symbol,
                    trie.counts(edge.target),
                    trie.counts(host),
                );
                support += evidence;
                against -= evidence + self.parameters.node_penalty;
                self.path.push(Visit {
                    node: edge.target,
                    host,
                    index: 0,
                    against: -evidence - self.parameters.node_penalty,
                });
            }
        }
        Verdict { rejected: true, support }
    }

    fn promotion_threshold(&self, symbol: u32, traces: u64, first: bool) -> Option<f64> {
        let deserving = traces >= self.parameters.least_state_traces
            || (first && self.prior.share(symbol) >= self.parameters.common_symbol_share);
        deserving.then(|| -self.prior.state_penalty)
    }
}
