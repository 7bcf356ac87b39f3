//! Merges again, on the presumption that most symbols leave the state as it is.
//!
//! Where states differ a little in each of hundreds of symbols, no single edge has the traces to show
//! where it leads. Edges then drift to the busiest state, which becomes a blend of all.

use std::cmp::Reverse;

use crate::Result;
use crate::learn::counts::{Automaton, Counts};
use crate::learn::merge::{Evidence, red_blue};
use crate::learn::{Learner, Parameters, search};

/// The symbols that a state must have to count as wide, and the busiest such states that are compared.
const LEAST_SYMBOLS: usize = 50;
const COMPARED: usize = 16;
/// A difference is thin if it gives fewer nats than this for each step of the lighter state.
const THIN: f64 = 0.1;
/// The prior weight of a loop: in merging, where it wins unless the test refuses it, and in the search.
const MERGING_WEIGHT: f64 = 1e100;
const SEARCHING_WEIGHT: f64 = 1e4;

/// Whether two of the busiest states differ, but only a little.
pub fn differ_thinly(Learner { prior, .. }: Learner<'_>, states: &Automaton) -> bool {
    let mut wide: Vec<&Counts> =
        states.iter().filter(|state| state.edges.len() >= LEAST_SYMBOLS).collect();
    wide.sort_by_key(|state| Reverse(state.total));
    wide.truncate(COMPARED);
    let mut pairs = (1..wide.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
    pairs.any(|(a, b)| {
        // The states are in order, so `a` is the one with fewer steps.
        let nats = prior.unexpected_difference(wide[a], wide[b]);
        nats > 0.0 && nats < THIN * wide[a].total as f64
    })
}

/// The automaton that merging and searching find if they favour loops.
pub fn merged(learner: Learner<'_>, max_states: usize) -> Result<Automaton> {
    let [merging, searching] = [MERGING_WEIGHT, SEARCHING_WEIGHT].map(|loop_weight| Parameters {
        loop_weight,
        copies_keep_loops: true,
        ..*learner.parameters
    });
    let merging = Learner { parameters: &merging, ..learner };
    let mut states = red_blue(merging, &mut Evidence::new(merging), max_states)?;
    search::improve(Learner { parameters: &searching, ..learner }, &mut states, max_states)?;
    Ok(states)
}
