//! Gives a refined model the marks of the model that it refines.
//!
//! Refining splits states by their symbols alone. Fitted afresh, the marks of an edge would be shared
//! out among its many copies, too thinly to estimate. So each copy takes the distribution of the whole.

use std::sync::Arc;

use crate::model::marked::{Laws, Model};
use crate::{Pdfa, Result, StateId};

/// `refined`, with the marks that `unrefined` has after the same prefixes.
pub fn inherit_marks(unrefined: &Model, refined: Arc<Pdfa>) -> Result<Model> {
    let Some(shared) = unrefined.laws() else { return Ok(refined.into()) };
    let mut origins = vec![None; refined.nb_states() + 1];
    origins[0] = Some(StateId::INITIAL);
    let mut reached = vec![(StateId::INITIAL, StateId::INITIAL)];
    // The edges that traces took are sure to keep the two models in step, so they go first.
    for least_count in [1, 0] {
        let mut done = 0;
        while let Some(&(state, origin)) = reached.get(done) {
            for edge in refined.row(state).edges.iter().filter(|edge| edge.count >= least_count) {
                let unknown = &mut origins[edge.next.index()];
                if let (None, Some(twin)) = (*unknown, unrefined.pdfa().step(origin, edge.symbol)) {
                    *unknown = Some(twin.next);
                    reached.push((edge.next, twin.next));
                }
            }
            done += 1;
        }
    }
    let mut laws = Laws { by_edge: Default::default(), ..shared.clone() };
    for (state, origin) in reached {
        for symbol in unrefined.pdfa().row(origin).edges.iter().map(|edge| edge.symbol) {
            let law = shared.by_edge.get(&(origin, symbol));
            laws.by_edge.extend(law.map(|law| ((state, symbol), law.clone())));
        }
    }
    Model::new(refined, laws)
}
