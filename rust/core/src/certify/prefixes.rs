//! Bounds on the prefix L∞ from a model to any source (theorems 2, 3 and 9). A prefix may end with END.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::limits::Risk;
use crate::data::trie::Node;
use crate::stats::words::Halves;
use crate::{Edge, Job, Pdfa, Result, StateId, Symbol, Trie};

/// A prefix on which the traces and the model differ much.
#[derive(Clone, Debug)]
pub struct Witness {
    /// The prefix. Its last symbol may be [`Symbol::END`].
    pub symbols: Vec<Symbol>,
    /// The share of all the traces that start with it.
    pub share: f64,
    /// The model's probability of starting with it.
    pub probability: f64,
}

/// The largest, over all prefixes, of the distance from the model's probability to the farther limit.
pub fn upper(model: &Pdfa, trie: &Trie, risk: Risk, job: &Job) -> Result<f64> {
    let limits = risk.among(trie.count(&trie.root()));
    let gap = |count: f64, probability: f64, best: f64| {
        let [low, high] = limits.rough(count);
        let above = if high - probability > best { limits.upper(count) - probability } else { 0.0 };
        let below = if probability - low > best { probability - limits.lower(count) } else { 0.0 };
        above.max(below)
    };
    // The source may have a prefix that neither the traces nor the model have.
    let unseen = limits.upper(0.0);
    Ok(widest(model, trie, unseen, gap, |count| limits.rough(count)[1], job)?.0)
}

/// An upper bound that holds even if the model was made from the traces.
///
/// Prefixes are intervals in dictionary order, so two one-sided bands cover them all at once.
pub fn upper_for_any_model(model: &Pdfa, trie: &Trie, delta: f64, job: &Job) -> Result<f64> {
    let size = trie.count(&trie.root()) as f64;
    let radius = 2.0 * ((2.0 / delta).ln() / (2.0 * size)).sqrt();
    Ok((widest_gap(model, trie, job)?.0 + radius).min(1.0))
}

/// The largest gap between a prefix's share of the traces and its probability, and that prefix.
fn widest_gap(model: &Pdfa, trie: &Trie, job: &Job) -> Result<(f64, Vec<Symbol>)> {
    let size = trie.count(&trie.root()) as f64;
    let gap = |count: f64, probability: f64, _| (count / size - probability).abs();
    widest(model, trie, -1.0, gap, |count| count / size, job)
}

/// The widest prefix in the first half, and the gap that the second half proves on it.
pub fn lower(
    model: &Pdfa,
    all: &Trie,
    halves: &Halves,
    delta: f64,
    job: &Job,
) -> Result<(Witness, f64)> {
    let first = halves.words.part(&halves.first)?;
    let symbols = match first.is_empty() {
        true => vec![],
        false => widest_gap(model, &Trie::new(&first, None, job)?, job)?.1,
    };
    let steps: Vec<f64> = model.path(symbols.iter().copied()).map(|e| e.probability).collect();
    let probability = if steps.len() == symbols.len() { steps.iter().product() } else { 0.0 };
    let count_in = |words: &Trie| words.find(&symbols).map_or(0, |node| words.count(&node)) as f64;
    let rows = all.find(&symbols).map_or(&[][..], |node| all.rows(&node));
    let count = halves.second(rows.iter().map(|&row| row as usize)) as f64;

    // Only the limit on the side where the source really lies can do harm, but with equal
    // probabilities both can, so each has half of the risk.
    let limits = Risk::new(delta / 2.0).among(halves.second_size());
    let proved = f64::max(limits.lower(count) - probability, probability - limits.upper(count));
    let share = count_in(all) / halves.words.total() as f64;
    Ok((Witness { symbols, share, probability }, proved.max(0.0)))
}

/// The largest `gap(count, probability, best so far)` above `floor`, and the shortest prefix with it.
///
/// No longer prefix may have a gap above both the `probability` of a prefix and `ceiling(count)`.
/// Of the prefixes that no trace has, only the likeliest after each that some trace has is tried.
fn widest(
    model: &Pdfa,
    trie: &Trie,
    floor: f64,
    gap: impl Fn(f64, f64, f64) -> f64,
    ceiling: impl Fn(f64) -> f64,
    job: &Job,
) -> Result<(f64, Vec<Symbol>)> {
    let mut likeliest: FxHashMap<StateId, Vec<Edge>> = FxHashMap::default();
    let (mut best, mut witness) = (floor, None::<(Node, Symbol)>);
    // After a step that the model forbids, the probability is 0 and the state means nothing.
    let mut open = VecDeque::from([(trie.root(), StateId::INITIAL, 1.0_f64)]);
    while let Some((node, state, probability)) = open.pop_front() {
        if probability.max(ceiling(trie.count(&node) as f64)) <= best {
            continue;
        }
        job.check()?;
        let mut offer = |symbol: Symbol, count: u64, probability: f64| {
            let found = gap(count as f64, probability, best);
            if found > best {
                (best, witness) = (found, Some((node.clone(), symbol)));
            }
        };
        let mut seen = vec![];
        for (symbol, child) in trie.children(&node) {
            let step = model.step(state, symbol);
            let (next, step) = step.map_or((state, 0.0), |edge| (edge.next, edge.probability));
            offer(symbol, trie.count(&child), probability * step);
            seen.push(symbol);
            if symbol != Symbol::END {
                open.push_back((child, next, probability * step));
            }
        }
        let edges = likeliest.entry(state).or_insert_with(|| {
            let mut edges = model.transitions(state);
            edges.sort_by(|a, b| b.probability.total_cmp(&a.probability));
            edges
        });
        if let Some(edge) = edges.iter().find(|edge| seen.binary_search(&edge.symbol).is_err()) {
            offer(edge.symbol, 0, probability * edge.probability);
        }
    }
    let spell = |(node, last): (Node, Symbol)| {
        let word = trie.sample().word(trie.rows(&node)[0] as usize);
        [&word[..node.depth()], &[last]].concat()
    };
    Ok((best, witness.map_or(vec![], spell)))
}
