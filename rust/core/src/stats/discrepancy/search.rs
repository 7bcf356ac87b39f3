//! Branch and bound over the runs of two samples, a level at a time.
//!
//! No event at or below a node has a gap above the node's larger share. Levels go from short runs
//! to long ones, each in dictionary order, and only a strictly larger gap takes the lead: so the
//! witness is the first of the widest events, on any number of threads.

use super::mark_sets::add;
use super::runs::{Runs, TASK, tasks};
use super::{Counts, Event, MarkSet, MarkSets, Tally, Totals};
use crate::{Job, Result, Symbol};

/// Which runs are events, and with which sets of marks.
#[derive(Clone, Copy)]
pub(super) struct Rules {
    /// The most symbols in a run, START and END included.
    pub depth: usize,
    /// Whether runs that end before the trace does count.
    pub open_runs: bool,
    /// Whether runs that end with END count.
    pub ended_runs: bool,
    pub sets: Option<&'static dyn MarkSets>,
    /// Whether [`MarkSet::Any`] is one of the sets. It wins ties.
    pub any_mark: bool,
}

/// One run in both trees. A sample that lacks it has no node.
struct Pair<N> {
    last: Symbol,
    nodes: [Option<N>; 2],
    counts: Counts,
    size: usize,
}

struct Search<'a, R> {
    trees: &'a [R; 2],
    totals: Totals,
    rules: Rules,
    job: &'a Job,
}

/// The event with the largest gap and its counts, unless the samples have no event of the family.
pub(super) fn widest_event<R: Runs>(
    trees: &[R; 2],
    totals: Totals,
    rules: Rules,
    job: &Job,
) -> Result<Option<(Event, Counts)>> {
    let search = Search { trees, totals, rules, job };
    let mut level = vec![search.pair(Symbol(0), trees.each_ref().map(|tree| Some(tree.root())))];
    let (mut best, mut lead) = (None, None);
    for _ in 0..rules.depth {
        let children = job.map(tasks(&level, |pair| pair.size), |pairs| {
            let children = pairs.iter().flat_map(|pair| search.children(pair));
            Ok(children.filter(|child| Some(totals.bound(child.counts)) > lead).collect::<Vec<_>>())
        })?;
        level = children.into_iter().flatten().collect();
        let leaders =
            job.map(tasks(&level, |pair| pair.size), |pairs| Ok(search.leader(pairs, lead)))?;
        for (pair, marks, counts) in leaders.into_iter().flatten() {
            if Some(totals.gap(counts)) > lead {
                lead = Some(totals.gap(counts));
                best = search.event(pair, marks).map(|event| (event, counts));
            }
        }
        level.retain(|pair| pair.last != Symbol::END && Some(totals.bound(pair.counts)) > lead);
        if level.is_empty() {
            break;
        }
    }
    Ok(best)
}

impl<R: Runs> Search<'_, R> {
    fn pair(&self, last: Symbol, nodes: [Option<R::Node>; 2]) -> Pair<R::Node> {
        let sides = [0, 1].map(|side| nodes[side].as_ref().map(|node| (&self.trees[side], node)));
        let counts = sides.map(|side| side.map_or(0, |(tree, node)| tree.count(node)));
        let size = sides.into_iter().flatten().map(|(tree, node)| tree.size(node)).sum();
        Pair { last, nodes, counts, size }
    }

    /// Runs `work` on the pair's node in each sample, side by side if the pair is large.
    fn on_both<T: Send>(
        &self,
        pair: &Pair<R::Node>,
        work: impl Fn(usize, &R::Node) -> Vec<T> + Sync,
    ) -> (Vec<T>, Vec<T>) {
        let on = |side: usize| pair.nodes[side].as_ref().map_or(vec![], |node| work(side, node));
        if pair.size < TASK { (on(0), on(1)) } else { self.job.join(|| on(0), || on(1)) }
    }

    fn children(&self, pair: &Pair<R::Node>) -> impl Iterator<Item = Pair<R::Node>> {
        let (a, b) = self.on_both(pair, |side, node| self.trees[side].children(node));
        let mut sides = [a, b].map(|children| children.into_iter().peekable());
        std::iter::from_fn(move || {
            let last = sides.iter_mut().filter_map(|side| Some(side.peek()?.0)).min()?;
            let nodes = sides.each_mut().map(|side| side.next_if(|child| child.0 == last));
            Some(self.pair(last, nodes.map(|child| child.map(|(_, node)| node))))
        })
    }

    /// The first of the widest events at these runs, if its gap is above `lead`.
    fn leader<'p>(
        &self,
        pairs: &'p [Pair<R::Node>],
        mut lead: Option<u128>,
    ) -> Option<(&'p Pair<R::Node>, MarkSet, Counts)> {
        let Rules { open_runs, ended_runs, sets, any_mark, .. } = self.rules;
        let mut best = None;
        for pair in pairs {
            let counted = if pair.last == Symbol::END { ended_runs } else { open_runs };
            if !counted || Some(self.totals.bound(pair.counts)) <= lead {
                continue;
            }
            let unmarked = any_mark.then_some((MarkSet::Any, pair.counts));
            let marked = sets.and_then(|sets| sets.widest(&self.tallies(pair), self.totals));
            for (marks, counts) in unmarked.into_iter().chain(marked) {
                if Some(self.totals.gap(counts)) > lead {
                    lead = Some(self.totals.gap(counts));
                    best = Some((pair, marks, counts));
                }
            }
        }
        best
    }

    /// The distinct marks at a run, in ascending order.
    fn tallies(&self, pair: &Pair<R::Node>) -> Vec<Tally> {
        let (a, b) = self.on_both(pair, |side, node| {
            let tree = &self.trees[side];
            let known = tree.marks(node).filter(|(_, mark)| !mark.is_nan());
            let mut marks: Vec<_> =
                known.map(|(row, mark)| (mark, tree.sample().count(row))).collect();
            marks.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            marks
        });
        let mut tallies: Vec<Tally> = vec![];
        let (mut i, mut j) = (0, 0);
        while i < a.len() || j < b.len() {
            let from_a = j == b.len() || (i < a.len() && a[i].0 <= b[j].0);
            let (mark, counts) = if from_a { (a[i].0, [a[i].1, 0]) } else { (b[j].0, [0, b[j].1]) };
            (i, j) = (i + usize::from(from_a), j + usize::from(!from_a));
            match tallies.last_mut().filter(|last| last.mark == mark) {
                Some(last) => last.counts = add(last.counts, counts),
                None => tallies.push(Tally { mark, counts }),
            }
        }
        tallies
    }

    fn event(&self, pair: &Pair<R::Node>, marks: MarkSet) -> Option<Event> {
        let mut sides = self.trees.iter().zip(&pair.nodes);
        let (tree, node) = sides.find_map(|(tree, node)| Some((tree, node.as_ref()?)))?;
        Some(tree.place(node).event(tree.sample(), marks))
    }
}
