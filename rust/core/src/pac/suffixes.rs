//! Multisets of suffixes, as tries that grow only where a learner reads them.

use std::collections::BTreeMap;
use std::mem::take;

use super::Counts;
use crate::Symbol;

/// Some traces of a sample, each from some point on.
pub struct Suffixes<C: Counts> {
    count: u128,
    /// The suffixes whose first symbol has been read, without it. Those that ended are under END.
    children: BTreeMap<Symbol, Self>,
    /// All the others.
    unread: Vec<C::Group>,
}

impl<C: Counts> Default for Suffixes<C> {
    fn default() -> Self {
        Self { count: 0, children: BTreeMap::new(), unread: vec![] }
    }
}

impl<C: Counts> Suffixes<C> {
    /// The whole sample.
    pub fn of(words: &C) -> Self {
        let (count, all) = words.all();
        Self { count, children: BTreeMap::new(), unread: vec![all] }
    }

    pub fn count(&self) -> u128 {
        self.count
    }

    /// The suffixes by their first symbol. A second look finds the same as the first.
    pub fn children(&mut self, words: &mut C) -> &mut BTreeMap<Symbol, Self> {
        for group in take(&mut self.unread) {
            words.split(group, |symbol, count, group| {
                let child = self.children.entry(symbol).or_default();
                child.count += count;
                if symbol != Symbol::END {
                    C::join(&mut child.unread, group);
                }
            });
        }
        &mut self.children
    }

    pub fn into_children(mut self, words: &mut C) -> BTreeMap<Symbol, Self> {
        take(self.children(words))
    }

    /// Adds the suffixes of `other`.
    pub fn absorb(&mut self, other: Self) {
        let mut stack = vec![(self, other)];
        while let Some((into, mut from)) = stack.pop() {
            if into.count < from.count {
                std::mem::swap(into, &mut from);
            }
            into.count += from.count;
            from.unread.drain(..).for_each(|group| C::join(&mut into.unread, group));
            if from.children.is_empty() {
                continue;
            }
            for &symbol in from.children.keys() {
                into.children.entry(symbol).or_default();
            }
            let pairs = into.children.iter_mut();
            stack.extend(
                pairs.filter_map(|(symbol, into)| Some((into, from.children.remove(symbol)?))),
            );
        }
    }
}

/// The drop that the compiler writes would recurse on depth.
impl<C: Counts> Drop for Suffixes<C> {
    fn drop(&mut self) {
        let mut stack: Vec<Self> = take(&mut self.children).into_values().collect();
        while let Some(mut node) = stack.pop() {
            stack.extend(take(&mut node.children).into_values());
        }
    }
}
