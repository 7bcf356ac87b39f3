//! Palmer and Goldberg's second algorithm: a graph's probabilities, as plain frequencies.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Counts;
use super::graph::{Exit, Graph, Node};
use super::suffixes::Suffixes;
use crate::{Alphabet, Edge, Error, Job, Pdfa, Result, Row, StateId, Symbol};

/// A graph with the frequencies of some traces.
pub struct Estimated {
    /// The model.
    pub model: Pdfa,
    /// How many of the traces left the graph.
    pub left_graph: u128,
}

/// Traces `words` through `graph`.
///
/// Edges that no trace took are dropped, and so are the states that cannot end without them. There is
/// no model if the initial state is one of those. A state that only stops becomes the final state.
pub fn estimate<C: Counts>(
    graph: &Graph,
    mut words: C,
    alphabet: Arc<Alphabet>,
    job: &Job,
) -> Result<Option<Estimated>> {
    let (mut traced, mut exits, mut steps) = (graph.clone(), BTreeMap::new(), Some(0u128));
    traced.nodes.iter_mut().for_each(|node| node.counts.clear());
    let step = |(state, symbol): Exit, count| {
        steps = steps.and_then(|steps| steps.checked_add(count));
        if steps.is_some() {
            *traced.nodes[state].counts.entry(symbol).or_default() += count;
        }
    };
    graph.follow((0, Suffixes::of(&words)), &mut words, &mut exits, step, job)?;
    if steps.is_none() {
        return Err(Error::Limit("the traces have more symbols than 128 bits can count".into()));
    }
    let ends = endings(&traced.nodes);
    if !ends[0] {
        return Ok(None);
    }
    for Node { edges, counts } in &mut traced.nodes {
        counts.retain(|symbol, _| edges.get(symbol).map_or(*symbol == Symbol::END, |&to| ends[to]));
    }
    let model = Pdfa::new(alphabet, rows(&traced.nodes, &ends), vec![])?;
    Ok(Some(Estimated { model, left_graph: exits.values().map(Suffixes::count).sum() }))
}

/// The rows of the nodes that can end, in their order.
fn rows(nodes: &[Node], ends: &[bool]) -> Vec<Row> {
    let is_state = |&node: &usize| ends[node] && (node == 0 || !nodes[node].only_stops());
    let states: Vec<usize> = (0..nodes.len()).filter(is_state).collect();
    let number = |node: Option<&usize>| {
        StateId(node.and_then(|node| states.binary_search(node).ok()).unwrap_or(states.len()) as u32)
    };
    let row = |node: &Node| {
        let total = node.total() as f64;
        let edges = node.counts.iter().map(|(&symbol, &count)| {
            let next = number(node.edges.get(&symbol));
            Edge { symbol, next, probability: count as f64 / total, count }
        });
        edges.collect::<Vec<_>>().into()
    };
    states.iter().map(|&state| row(&nodes[state])).collect()
}

/// For each node, whether counted edges lead from it to one where a trace has ended.
fn endings(nodes: &[Node]) -> Vec<bool> {
    let mut sources = vec![vec![]; nodes.len()];
    for (state, node) in nodes.iter().enumerate() {
        let taken = node.counts.keys().filter_map(|symbol| node.edges.get(symbol));
        taken.for_each(|&next| sources[next].push(state));
    }
    let stops = |&state: &usize| nodes[state].counts.contains_key(&Symbol::END);
    let mut stack: Vec<usize> = (0..nodes.len()).filter(stops).collect();
    let mut ends = vec![false; nodes.len()];
    while let Some(state) = stack.pop() {
        if !std::mem::replace(&mut ends[state], true) {
            stack.extend(&sources[state]);
        }
    }
    ends
}
