//! A record of the learner's decisions, for people who ask why two prefixes share a state or do not.

use std::sync::Mutex;

use serde::Serialize;

use super::Learner;

/// What became of a pair of prefixes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// They were given one state.
    Merged,
    /// The merge test found them different.
    Refused,
    /// The second look, at pooled suffixes and light nodes, found them different.
    Vetoed,
    /// They passed the test, but another state, or a new one, had more support.
    Outranked,
    /// The first became a state. There is no second.
    Promoted,
    /// The search led the first's last edge to the second's state.
    Redirected,
    /// The search gave the first a copy of the second's state.
    Split,
}

/// One decision. States are known by prefixes that reach them, since their numbers change.
#[derive(Clone, Debug, Serialize)]
pub struct Decision {
    /// What was decided.
    pub action: Action,
    /// The symbols of the prefix that was judged.
    pub prefix: Vec<u32>,
    /// A prefix of the state that it was compared with.
    pub state: Option<Vec<u32>>,
    /// The traces that it was judged on.
    #[serde(rename = "words")]
    pub traces: u64,
    /// The nats for their being one state; negative if against.
    pub evidence: Option<f64>,
}

pub type Log = Mutex<Vec<Decision>>;

impl Learner<'_> {
    /// Drops the decisions so far.
    pub(super) fn forget(self) {
        if let Some(mut log) = self.log.and_then(|log| log.lock().ok()) {
            log.clear();
        }
    }

    /// Records what `decisions` gives. Without a log, it is not even called.
    #[inline]
    pub(super) fn note<I: IntoIterator<Item = Decision>>(self, decisions: impl FnOnce() -> I) {
        if let Some(mut log) = self.log.and_then(|log| log.lock().ok()) {
            log.extend(decisions());
        }
    }
}

/// The edge by which each state was first reached, which gives it a prefix.
pub struct Access(pub Vec<Option<(u32, u32)>>);

impl Access {
    /// A decision on the prefix of a state, which a symbol may follow, and on the prefix of `other`.
    pub fn decision(
        &self,
        action: Action,
        (state, symbol): (u32, Option<u32>),
        other: Option<u32>,
        traces: u64,
        evidence: Option<f64>,
    ) -> Decision {
        let (prefix, state) =
            (self.prefix(state, symbol), other.map(|other| self.prefix(other, None)));
        Decision { action, prefix, state, traces, evidence }
    }

    /// The source and the symbol of each edge on the way to `state`, last first.
    pub fn edges(&self, state: u32) -> impl Iterator<Item = (u32, u32)> {
        std::iter::successors(self.0[state as usize], |edge| self.0[edge.0 as usize])
    }

    fn prefix(&self, state: u32, symbol: Option<u32>) -> Vec<u32> {
        let edges = self.edges(state);
        let mut prefix: Vec<u32> = symbol.into_iter().chain(edges.map(|edge| edge.1)).collect();
        prefix.reverse();
        prefix
    }
}
