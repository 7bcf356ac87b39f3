//! Finds a state's bands of time elapsed, by splitting for as long as held-out likelihood gains.
//!
//! A visit has a symbol, and its duration falls in a cell of that symbol's timing. A band's
//! distributions of both are shrunk toward those of the band that it was split from, each as strongly
//! as leaving one out asks for.

use std::ops::Range;

/// The fewest visits of a band.
pub(super) const LEAST_VISITS: f64 = 20.0;
/// The most times that a state is split in a row.
const MAX_DEPTH: usize = 6;
/// The numbers of visits that a band's parent may count as. Choosing among them costs a nat.
const STRENGTHS: [f64; 6] = [1.0, 4.0, 16.0, 64.0, 256.0, 1024.0];
const STRENGTH_PRICE: f64 = 1.0;
/// In the end, a band's symbols move toward their own frequencies, beside which the estimate so far
/// counts as this many visits. A rare symbol hardly shows in the likelihood, but its time is asked for.
const SYMBOL_STRENGTH: f64 = 20.0;

/// A band: a run of the slots between the places where a cut may be.
pub(super) struct Node {
    pub slots: Range<usize>,
    pub counts: Vec<f64>,
    /// The smoothed probability of each count's outcome within its group.
    pub shares: Vec<f64>,
    /// The same if one such outcome were left out.
    held_out: Vec<f64>,
    /// The part of the symbols' shares that comes from the graph.
    pub backoff: f64,
}

pub(super) struct Tree<'a> {
    slots: &'a [Vec<f64>],
    /// The ranges of a row of counts that each make one distribution. The first is the symbols'.
    groups: &'a [Range<usize>],
    /// The held-out nats that the best split gained.
    pub evidence: f64,
    /// The bands, in order.
    pub leaves: Vec<Node>,
}

impl<'a> Tree<'a> {
    /// The bands of `slots`, each a row of counts. `prior` has the model's probability of each count.
    pub fn new(slots: &'a [Vec<f64>], groups: &'a [Range<usize>], prior: &[f64]) -> Self {
        let mut tree = Self { slots, groups, evidence: 0.0, leaves: vec![] };
        tree.grow(tree.root(prior), 0);
        if let leaves @ [_, _, ..] = &mut tree.leaves[..] {
            leaves.iter_mut().for_each(|leaf| leaf.shrink(&groups[0], SYMBOL_STRENGTH));
        }
        tree
    }

    fn counts(&self, slots: Range<usize>) -> Vec<f64> {
        let mut counts = vec![0.0; self.slots[0].len()];
        for slot in &self.slots[slots] {
            counts.iter_mut().zip(slot).for_each(|(sum, count)| *sum += count);
        }
        counts
    }

    /// All the slots. Their symbols are the graph's, and their cells are shrunk toward the edges' laws.
    fn root(&self, prior: &[f64]) -> Node {
        let (slots, shares) = (0..self.slots.len(), prior.to_vec());
        let counts = self.counts(slots.clone());
        let mut root = Node { slots, counts, held_out: shares.clone(), shares, backoff: 1.0 };
        let visits: f64 = root.counts[self.groups[0].clone()].iter().sum();
        for share in &mut root.held_out[self.groups[0].clone()] {
            *share = ((visits * *share - 1.0) / (visits - 1.0)).max(0.5 * *share);
        }
        for group in &self.groups[1..] {
            // A cell that the law rules out, as those of a deadline, needs its own frequency.
            let is_ruled_out = group.clone().any(|i| prior[i] == 0.0 && root.counts[i] > 0.0);
            let strength =
                if is_ruled_out { STRENGTHS[0] } else { best_strength(|s| root.gain(group, s)).1 };
            root.shrink(group, strength);
        }
        root
    }

    fn grow(&mut self, node: Node, depth: usize) {
        match (depth < MAX_DEPTH).then(|| self.split(&node)).flatten() {
            Some(children) => children.into_iter().for_each(|child| self.grow(child, depth + 1)),
            None => self.leaves.push(node),
        }
    }

    /// The two halves of a band, if they predict better than it does.
    fn split(&mut self, node: &Node) -> Option<[Node; 2]> {
        let place = self.best_place(node)?;
        let mut children = [node.slots.start..place, place..node.slots.end].map(|slots| Node {
            counts: self.counts(slots.clone()),
            shares: node.shares.clone(),
            held_out: node.held_out.clone(),
            backoff: node.backoff,
            slots,
        });
        let mut gained = 0.0;
        for group in self.groups {
            let gain =
                |strength| children.iter().map(|child| child.gain(group, strength)).sum::<f64>();
            let (gain, strength) = best_strength(gain);
            if gain > 0.0 {
                gained += gain;
                children.iter_mut().for_each(|child| child.shrink(group, strength));
            }
        }
        self.evidence = self.evidence.max(gained);
        (gained > 0.0).then_some(children)
    }

    /// The first slot of the second half, for the cut with the greatest likelihood.
    fn best_place(&self, node: &Node) -> Option<usize> {
        let term = |count: f64| if count > 1.0 { count * count.ln() } else { 0.0 };
        let sum = |counts: &[f64], group: &Range<usize>| counts[group.clone()].iter().sum::<f64>();
        let totals: Vec<f64> = self.groups.iter().map(|group| sum(&node.counts, group)).collect();
        let (mut before, mut sizes) = (vec![0.0; node.counts.len()], vec![0.0; totals.len()]);
        let (mut likelihood, mut best) = (0.0, None::<(f64, usize)>);
        // Moves `count` of `all` from the second half to the first, and gives the change in the terms.
        let shift = |first: &mut f64, all: f64, count: f64| {
            let old = term(*first) + term(all - *first);
            *first += count;
            term(*first) + term(all - *first) - old
        };
        for slot in node.slots.start..node.slots.end - 1 {
            let counts = &self.slots[slot];
            for (index, &count) in counts.iter().enumerate().filter(|entry| *entry.1 > 0.0) {
                likelihood += shift(&mut before[index], node.counts[index], count);
            }
            for (index, group) in self.groups.iter().enumerate() {
                let count = sum(counts, group);
                if count > 0.0 {
                    likelihood -= shift(&mut sizes[index], totals[index], count);
                }
            }
            let is_allowed = sizes[0].min(totals[0] - sizes[0]) >= LEAST_VISITS;
            if is_allowed && best.is_none_or(|best| likelihood > best.0) {
                best = Some((likelihood, slot + 1));
            }
        }
        best.map(|best| best.1)
    }
}

/// The greatest gain of any strength, less the price of choosing, and that strength.
fn best_strength(gain: impl Fn(f64) -> f64) -> (f64, f64) {
    let options = STRENGTHS.map(|strength| (gain(strength) - STRENGTH_PRICE, strength));
    options
        .into_iter()
        .fold((f64::NEG_INFINITY, STRENGTHS[0]), |a, b| if b.0 > a.0 { b } else { a })
}

impl Node {
    /// The nats by which [`shrink`](Self::shrink) would predict each left-out visit better.
    fn gain(&self, group: &Range<usize>, strength: f64) -> f64 {
        let others = self.counts[group.clone()].iter().sum::<f64>() - 1.0 + strength;
        let seen =
            group.clone().filter(|&index| self.counts[index] > 0.0 && self.held_out[index] > 0.0);
        let term = |index: usize| {
            let count = self.counts[index];
            count * (((count - 1.0) / self.held_out[index] + strength) / others).ln()
        };
        seen.map(term).sum()
    }

    /// Replaces a group's shares by its own frequencies, beside which they count as `strength` visits.
    fn shrink(&mut self, group: &Range<usize>, strength: f64) {
        let total = self.counts[group.clone()].iter().sum::<f64>() + strength;
        for index in group.clone() {
            let count = self.counts[index];
            self.shares[index] = (count + strength * self.shares[index]) / total;
            self.held_out[index] = ((count - 1.0).max(0.0) + strength * self.held_out[index])
                / (total - 1.0).max(strength);
        }
        if group.start == 0 {
            self.backoff *= strength / total;
        }
    }
}
