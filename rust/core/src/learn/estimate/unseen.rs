//! Where an edge leads that no trace took.

use crate::learn::counts::{Automaton, CountedEdge, Counts, NOWHERE};
use crate::{Pdfa, Result, Symbol};

/// The most edges that are stored only to say where they lead.
const MAX_EDGES: usize = 1 << 21;
/// How many more of a state's edges must agree with each other than with their symbols' usual targets.
const MARGIN: usize = 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Unseen {
    /// Where its symbol usually does, or where the state's other edges do if that is the better guide.
    /// The second suits a state that counts, or that remembers something while any symbol passes.
    Likeliest,
    /// To a state that knows only the overall frequencies, and that no trace leaves.
    Lost,
}

/// For each state and then for the back-off rows, the target of all its unseen edges, if it has one.
pub fn targets(states: &Automaton, unseen: Unseen, lost: u32, width: usize) -> Vec<Option<u32>> {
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

/// The model with its unseen edges led to these `targets`, and the same probabilities.
pub fn redirect(model: Pdfa, targets: &[Option<u32>]) -> Result<Pdfa> {
    if targets.iter().all(Option::is_none) {
        return Ok(model);
    }
    let (mut rows, nb_states) = (model.rows().to_vec(), model.nb_states());
    for (state, row) in (0..).map(crate::StateId).zip(&mut rows) {
        let Some(target) = targets[state.index().min(nb_states)] else { continue };
        let mut edges =
            if state.index() < nb_states { model.transitions(state) } else { row.edges.clone() };
        edges.retain(|edge| edge.count == 0 && edge.symbol != Symbol::END && edge.next.0 != target);
        edges.iter_mut().for_each(|edge| edge.next.0 = target);
        row.edges
            .retain(|own| edges.binary_search_by_key(&own.symbol, |edge| edge.symbol).is_err());
        row.edges.extend(edges);
    }
    let backoffs = rows.split_off(nb_states + 1);
    rows.pop();
    Pdfa::new(model.alphabet().clone(), rows, backoffs)
}
