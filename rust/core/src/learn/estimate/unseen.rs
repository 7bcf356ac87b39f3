//! Where an edge leads that no trace took.

use super::similar::SimilarStates;
use crate::learn::counts::{Automaton, CountedEdge, Counts, NOWHERE};
use crate::{Edge, Pdfa, Result, StateId, Symbol};

/// The most edges that are stored only to say where they lead.
const MAX_EDGES: usize = 1 << 21;
/// How many more of a state's edges must agree with each other than with their symbols' usual targets.
const MARGIN: usize = 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Unseen {
    /// Where the state's other edges do, if they agree. That suits a state that counts, or that remembers
    /// something while any symbol passes. Otherwise where its symbol does in similar states.
    Likeliest,
    /// To a state that knows only the overall frequencies, and that no trace leaves.
    Lost,
}

/// Where the edges lead that no trace took, as far as that is not where the back-off rows lead.
pub struct Targets {
    /// For each state and then for the back-off rows, the target of all its unseen edges, if it has one.
    common: Vec<Option<u32>>,
    /// For each state, the target of each symbol in similar states. It may be empty.
    by_symbol: Vec<Vec<Option<u32>>>,
}

impl Targets {
    pub fn new(states: &Automaton, unseen: Unseen, lost: u32, width: usize) -> Self {
        let similar =
            (unseen == Unseen::Likeliest).then(|| SimilarStates::new(states, width)).flatten();
        let by_symbol =
            similar.iter().flat_map(|own| (0..states.len()).map(|state| own.targets(state)));
        Self { common: common_targets(states, unseen, lost, width), by_symbol: by_symbol.collect() }
    }

    /// The model with its unseen edges led to these targets, and the same probabilities.
    pub fn apply(&self, model: Pdfa) -> Result<Pdfa> {
        if self.by_symbol.is_empty() && self.common.iter().all(Option::is_none) {
            return Ok(model);
        }
        let (mut rows, nb_states) = (model.rows().to_vec(), model.nb_states());
        for (state, row) in (0..).map(StateId).zip(&mut rows) {
            let (common, by_symbol) =
                (self.common[state.index().min(nb_states)], self.by_symbol.get(state.index()));
            if common.is_none() && by_symbol.is_none() {
                continue;
            }
            let edges = if state.index() < nb_states {
                model.transitions(state)
            } else {
                row.edges.clone()
            };
            let unseen =
                edges.into_iter().filter(|edge| edge.count == 0 && edge.symbol != Symbol::END);
            let moved = |edge: Edge| {
                let next = StateId(common.or_else(|| by_symbol?[edge.symbol.index()])?);
                (next != edge.next).then_some(Edge { next, ..edge })
            };
            let edges: Vec<Edge> = unseen.filter_map(moved).collect();
            row.edges
                .retain(|own| edges.binary_search_by_key(&own.symbol, |edge| edge.symbol).is_err());
            row.edges.extend(edges);
        }
        let backoffs = rows.split_off(nb_states + 1);
        rows.pop();
        Pdfa::new(model.alphabet().clone(), rows, backoffs)
    }
}

fn common_targets(states: &Automaton, unseen: Unseen, lost: u32, width: usize) -> Vec<Option<u32>> {
    let defaults = states.default_targets(width);
    let mut room = MAX_EDGES;
    let common_target = |state: &Counts| {
        let mut edges: Vec<&CountedEdge> =
            state.edges.iter().filter(|edge| edge.target != NOWHERE).collect();
        // Unseen edges are most like the lighter half.
        edges.sort_by_key(|edge| edge.count);
        edges.truncate(edges.len().div_ceil(2).max(2 * MARGIN));
        edges.sort_by_key(|edge| edge.target);
        let same = edges.chunk_by(|a, b| a.target == b.target).max_by_key(|same| same.len())?;
        let usual =
            edges.iter().filter(|edge| defaults[edge.symbol as usize] == edge.target).count();
        let own = edges.iter().filter(|edge| edge.target == same[0].target).count();
        let better = 2 * own > edges.len() && own >= 2 * MARGIN && own >= usual;
        room = room.checked_sub(width).filter(|_| better)?;
        Some(same[0].target)
    };
    match unseen {
        Unseen::Likeliest => states.iter().map(common_target).chain([None]).collect(),
        Unseen::Lost => states.iter().map(|_| None).chain([Some(lost)]).collect(),
    }
}
