//! Ron, Singer and Tishby's learner: a prefix trie, folded one depth at a time.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::graph::{Exit, Node, Surroundings};
use super::suffixes::Suffixes;
use crate::util::error::ensure;
use crate::util::memory;
use crate::{Edge, Job, Pdfa, Result, Sample, StateId, Symbol, Trie};

/// Prefixes of one length that will be one state: what follows them, and the edges that they end on.
#[derive(Default)]
struct Class {
    suffixes: Suffixes<Trie>,
    entries: Vec<Exit>,
}

impl Class {
    fn absorb(&mut self, other: Self) {
        self.suffixes.absorb(other.suffixes);
        self.entries.extend(other.entries);
    }
}

/// Learns an acyclic model, whose traces are no longer than the sample's longest.
///
/// Prefixes of one length with at least `m0` traces each share a state if what follows them is less
/// than `mu / 2` apart in prefix L∞. The rarer ones share another. Each outcome gets `gamma_min`.
pub fn ron_singer_tishby(
    sample: &Sample,
    mu: f64,
    m0: u128,
    gamma_min: f64,
    job: &Job,
) -> Result<Pdfa> {
    super::check(sample)?;
    let (alphabet, depth) = (sample.alphabet(), sample.words().map(<[_]>::len).max().unwrap_or(0));
    let outcomes = alphabet.len() + 1;
    ensure!(
        gamma_min >= 0.0 && gamma_min * outcomes as f64 <= 1.0,
        "gamma_min must be from 0 to 1/{outcomes}, for {} symbols and the end, not {gamma_min}",
        alphabet.len()
    );
    if depth == 0 {
        let stop = Edge { count: sample.total().into(), ..Edge::new(Symbol::END, StateId(1), 1.0) };
        return Pdfa::new(alphabet.clone(), vec![vec![stop].into()], vec![]);
    }
    let smooths = gamma_min > 0.0;
    if smooths {
        let bytes = (depth * size_of::<Edge>()) as f64 * outcomes as f64;
        memory::ensure_room(bytes, || format!("smoothing {outcomes} outcomes at {depth} depths"))?;
    }
    let mut trie = Trie::new(sample, None, job)?;
    let (nodes, starts) = unfold(&mut trie, depth, (mu, m0), smooths, job)?;

    // After the last depth traces only stop, so what would be its rare state is the final one.
    let end = StateId(nodes.len() as u32);
    let (mut states, mut backoffs) = (vec![], vec![]);
    for (level, bounds) in starts.windows(2).enumerate() {
        let elsewhere = starts.get(level + 2).map_or(end, |&after| StateId(after as u32 - 1));
        let uniform = StateId(end.0 + 1 + backoffs.len() as u32);
        let around = Surroundings { end, elsewhere, uniform };
        let level = nodes[bounds[0]..bounds[1]].iter();
        states.extend(level.map(|node| node.smoothed(outcomes, gamma_min, around)));
        if states[bounds[0]..].iter().any(|row| row.backoff.is_some()) {
            backoffs.push(around.uniform_row(alphabet));
        }
    }
    Pdfa::new(alphabet.clone(), states, backoffs)
}

/// The states, and where each depth starts among them. A depth's rare state, if any, is its last.
fn unfold(
    trie: &mut Trie,
    depth: usize,
    (mu, m0): (f64, u128),
    smooths: bool,
    job: &Job,
) -> Result<(Vec<Node>, Vec<usize>)> {
    let nb_symbols = trie.sample().alphabet().len();
    let (mut nodes, mut starts) = (Vec::<Node>::new(), vec![0]);
    let mut frequent = vec![Class { suffixes: Suffixes::of(trie), entries: vec![] }];
    let mut rare: Option<Class> = None;
    job.begin(depth as u64);
    for _ in 0..depth {
        let folded = fold(std::mem::take(&mut frequent), mu, trie, job)?;
        let classes = folded.into_iter().map(|class| (class, m0));
        // All that follows a rare prefix is rare, however many of them there are.
        for (mut class, needed) in classes.chain(rare.take().map(|class| (class, u128::MAX))) {
            job.check()?;
            let state = nodes.len();
            for (source, symbol) in class.entries {
                nodes[source].edges.insert(symbol, state);
            }
            nodes.push(Node::counting(&mut class.suffixes, trie));
            let mut children = class.suffixes.into_children(trie);
            children.remove(&Symbol::END);
            if smooths && children.len() < nb_symbols {
                rare.get_or_insert_default();
            }
            for (symbol, suffixes) in children {
                let child = Class { suffixes, entries: vec![(state, symbol)] };
                if child.suffixes.count() >= needed {
                    frequent.push(child);
                } else {
                    rare.get_or_insert_default().absorb(child);
                }
            }
        }
        starts.push(nodes.len());
        job.advance(1);
    }
    Ok((nodes, starts))
}

/// Joins classes, the largest first, until no two are alike.
fn fold(mut classes: Vec<Class>, mu: f64, trie: &mut Trie, job: &Job) -> Result<Vec<Class>> {
    loop {
        classes.sort_by_key(|class| Reverse(class.suffixes.count()));
        let (before, mut kept) = (classes.len(), Vec::<Class>::new());
        for mut class in classes {
            job.check()?;
            let mut others = kept.iter_mut();
            match others.position(|other| alike(&mut other.suffixes, &mut class.suffixes, mu, trie))
            {
                Some(other) => kept[other].absorb(class),
                None => kept.push(class),
            }
        }
        if kept.len() == before {
            return Ok(kept);
        }
        classes = kept;
    }
}

/// Whether every prefix, the end being a symbol, has frequencies less than `mu / 2` apart.
fn alike(a: &mut Suffixes<Trie>, b: &mut Suffixes<Trie>, mu: f64, trie: &mut Trie) -> bool {
    let totals = [a.count() as f64, b.count() as f64];
    let mut stack = vec![(a, b)];
    while let Some((a, b)) = stack.pop() {
        let sides = [a.children(trie), b.children(trie)];
        let mut heavy = BTreeSet::new();
        for symbol in sides[0].keys().chain(sides[1].keys()) {
            let count = |side: usize| sides[side].get(symbol).map_or(0, Suffixes::count);
            let [p, q] = [0, 1].map(|side| count(side) as f64 / totals[side]);
            if (p - q).abs() >= mu / 2.0 {
                return false;
            }
            // Such a symbol is on both sides, or the gap would have been too wide.
            if p.max(q) >= mu / 2.0 {
                heavy.insert(*symbol);
            }
        }
        let [a, b] = sides.map(|side| side.iter_mut().filter(|(symbol, _)| heavy.contains(symbol)));
        stack.extend(a.zip(b).map(|((_, a), (_, b))| (a, b)));
    }
    true
}
