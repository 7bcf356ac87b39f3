//! The order in which a model's edges are tested. It depends on the model alone, never on the traces.
//!
//! Any order is sound in which each edge comes after one that enters its state. The tests stop at
//! the first edge with too few traces, so the next edge is always the one by which the model's traces
//! most often leave the graph so far. That probability is found only roughly.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, VecDeque};

use rustc_hash::FxHashMap;

use crate::{Edge, Job, Pdfa, Result, StateId, Symbol};

/// The mass that a new edge lets in is passed on until a state holds this share of it or less, and
/// at most so many times.
const SETTLED: f64 = 0.01;
const MAX_PASSES: usize = 1000;

pub struct Ranked {
    pub target: StateId,
    /// Whether no earlier edge enters the target, nor does a trace start there. It needs no test.
    pub founds_target: bool,
}

/// The edges on symbols, in order.
#[derive(Default)]
pub struct Order {
    pub edges: Vec<Ranked>,
    /// Each edge's place in `edges`, from 1.
    pub ranks: FxHashMap<(StateId, Symbol), usize>,
}

/// A state that the graph so far reaches.
#[derive(Default)]
struct Reached {
    /// The edges that are in the order, and those that are not yet.
    ranked: Vec<Edge>,
    /// The least likely first.
    unranked: Vec<Edge>,
    /// The visits by traces that have stayed in the graph: passed on to the edges, and not yet.
    visits: f64,
    pending: f64,
}

impl Order {
    /// Leaves out the edges that a trace takes fewer than `least` times on average.
    pub fn new(model: &Pdfa, least: f64, job: &Job) -> Result<Self> {
        let visits = model.expected_visits(job)?;
        let reach = |state: StateId| {
            let visits = visits.get(state.index()).copied().unwrap_or(0.0);
            let mut unranked = model.transitions(state);
            unranked.retain(|e| e.symbol != Symbol::END && visits * e.probability >= least);
            unranked.sort_by(|a, b| a.probability.total_cmp(&b.probability));
            Reached { unranked, ..Reached::default() }
        };
        // Positive floats are in the order of their bits.
        let exit =
            |state: &Reached| Some((state.visits * state.unranked.last()?.probability).to_bits());
        let mut states = FxHashMap::from_iter([(StateId::INITIAL, reach(StateId::INITIAL))]);
        let (mut order, mut exits) = (Self::default(), BinaryHeap::new());
        let mut changed = let_in(&mut states, StateId::INITIAL, 1.0);
        loop {
            job.check()?;
            exits.extend(changed.iter().filter_map(|id| Some((exit(&states[id])?, Reverse(*id)))));
            let mut largest = std::iter::from_fn(|| exits.pop());
            let Some((mass, Reverse(id))) =
                largest.find(|(m, id)| exit(&states[&id.0]) == Some(*m))
            else {
                return Ok(order);
            };
            let state = states.entry(id).or_default();
            let Some(edge) = state.unranked.pop() else { continue };
            state.ranked.push(edge);
            let founds_target = !states.contains_key(&edge.next);
            states.entry(edge.next).or_insert_with(|| reach(edge.next));
            order.edges.push(Ranked { target: edge.next, founds_target });
            order.ranks.insert((id, edge.symbol), order.edges.len());
            changed = let_in(&mut states, edge.next, f64::from_bits(mass));
            changed.insert(id);
        }
    }
}

/// Lets `mass` into `entry` and on along the ranked edges. Returns the states that it visited.
fn let_in(
    states: &mut FxHashMap<StateId, Reached>,
    entry: StateId,
    mass: f64,
) -> BTreeSet<StateId> {
    let (mut queue, mut visited) = (VecDeque::from([entry]), BTreeSet::new());
    states.entry(entry).or_default().pending += mass;
    for _ in 0..MAX_PASSES {
        let Some(id) = queue.pop_front() else { break };
        let state = states.entry(id).or_default();
        let passed = std::mem::take(&mut state.pending);
        state.visits += passed;
        visited.insert(id);
        for edge in state.ranked.clone() {
            let pending = &mut states.entry(edge.next).or_default().pending;
            *pending += passed * edge.probability;
            if *pending > SETTLED * mass && !queue.contains(&edge.next) {
                queue.push_back(edge.next);
            }
        }
    }
    visited
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Alphabet;

    #[test]
    fn a_busy_edge_waits_while_few_words_reach_it_within_the_graph() {
        let edge = |symbol, next, p| Edge::new(Symbol(symbol), StateId(next), p);
        // State 1 is entered by three edges, so its own edge is the busiest after the first.
        let start = vec![edge(0, 1, 0.4), edge(1, 1, 0.35), edge(2, 1, 0.25)];
        let second = vec![edge(0, 2, 0.5), Edge::new(Symbol::END, StateId(2), 0.5)];
        let model =
            Pdfa::new(Alphabet::numbered(3).into(), vec![start.into(), second.into()], vec![]);
        let order = Order::new(&model.unwrap(), 0.0, &Job::default()).unwrap();
        let ranks =
            [(0, 0), (0, 1), (1, 0), (0, 2)].map(|(q, a)| order.ranks[&(StateId(q), Symbol(a))]);
        assert_eq!(ranks, [1, 2, 3, 4]);
        let founders: Vec<bool> = order.edges.iter().map(|edge| edge.founds_target).collect();
        assert_eq!(founders, [true, false, true, false]);
    }
}
