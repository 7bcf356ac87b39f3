//! All that a learner may know of the traces that were drawn.

use crate::data::trie::Node;
use crate::{Symbol, Trie};

/// A sample that can be asked only how many of its traces go on with each symbol.
pub trait Counts {
    /// Some of the traces, each read up to some point. A learner cannot look inside.
    type Group;

    /// How many traces there are, and all of them, unread.
    fn all(&self) -> (u128, Self::Group);

    /// Reads one more symbol, or the end, of each trace, and gives `part` those that agree on it.
    fn split(&mut self, group: Self::Group, part: impl FnMut(Symbol, u128, Self::Group));

    /// Adds `group` to `groups`, which from now on will be read together.
    fn join(groups: &mut Vec<Self::Group>, group: Self::Group) {
        groups.push(group);
    }
}

impl Counts for Trie {
    type Group = Node;

    fn all(&self) -> (u128, Node) {
        (self.count(&self.root()).into(), self.root())
    }

    fn split(&mut self, node: Node, mut part: impl FnMut(Symbol, u128, Node)) {
        for (symbol, child) in self.children(&node) {
            part(symbol, self.count(&child).into(), child);
        }
    }
}
