//! Input sequences that tell a state from the states most like it.
//!
//! A transition that leads to the wrong state most likely belongs to such a rival, and random inputs
//! seldom show that if it takes several inputs in order, or an output that is rare.

use rand::RngExt;
use rand::seq::index;
use rustc_hash::FxHashSet;

use crate::model::mdp::{Mdp, Transition, choices, on};
use crate::util::random::Stream;
use crate::{StateId, Symbol};

/// The states among which rivals are sought, and the rivals of each state.
const CANDIDATES: usize = 128;
const RIVALS: usize = 4;
/// The pairs of states that one search may look at.
const MAX_PAIRS: usize = 32;
/// Each further input must raise a sequence's power by this factor.
const LENGTH_COST: f64 = 1.25;
/// A weaker difference may be sampling error, and would take too many tries anyway.
const LEAST_POWER: f64 = 0.03;

#[derive(Clone, Default)]
pub struct Witness {
    pub inputs: Vec<Symbol>,
    /// From 0 to 1: about the inverse of the tries that it takes to see the difference.
    pub power: f64,
}

/// The transitions that two states share on an input, each with the root of the product of their
/// probabilities. One minus the sum of these is the squared Hellinger distance.
fn shared<'a>(
    a: &'a [Transition],
    b: &'a [Transition],
) -> impl Iterator<Item = ([StateId; 2], f64)> + 'a {
    a.iter().filter_map(|own| {
        let twin = b.iter().find(|twin| twin.step == own.step)?;
        Some(([own.next, twin.next], (own.probability * twin.probability).sqrt()))
    })
}

/// The choices of two states on each input that both have tried.
fn both(model: &Mdp, pair: [StateId; 2]) -> impl Iterator<Item = [&[Transition]; 2]> {
    let [own, other] = pair.map(|state| &model.states()[state.index()]);
    choices(own)
        .map(|choice| [choice, on(other, choice[0].step.input)])
        .filter(|[_, twin]| !twin.is_empty())
}

fn distance([a, b]: [&[Transition]; 2]) -> f64 {
    1.0 - shared(a, b).map(|own| own.1).sum::<f64>()
}

/// The most powerful short sequence, by a breadth-first search over pairs of states.
fn separate(model: &Mdp, pair: [StateId; 2]) -> Witness {
    // Each pair has the entry that it was reached from, the input, and the chance of getting there.
    let mut queue = vec![(pair, 0, Symbol(0), 1.0)];
    let mut seen = FxHashSet::from_iter([pair]);
    let (mut best, mut position) = ((0.0, 0.0, 0, Symbol(0)), 0);
    while let Some(&(pair, _, _, chance)) = queue.get(position) {
        let may_be_better = chance > best.0;
        for [a, b] in both(model, pair).take_while(|_| may_be_better) {
            let (input, power) = (a[0].step.input, distance([a, b]));
            if chance * power > best.0 {
                best = (chance * power, power, position, input);
            }
            for (next, overlap) in shared(a, b) {
                if next[0] != next[1] && queue.len() < MAX_PAIRS && seen.insert(next) {
                    queue.push((next, position, input, chance * overlap / LENGTH_COST));
                }
            }
        }
        position += 1;
    }
    let (_, power, mut position, last) = best;
    let mut inputs = vec![last];
    while position > 0 {
        inputs.insert(0, queue[position].2);
        position = queue[position].1;
    }
    Witness { inputs, power }
}

/// For each state, distinct sequences that tell it from some of its rivals.
pub fn witnesses(model: &Mdp, stream: &mut Stream) -> Vec<Vec<Witness>> {
    let nb_states = model.nb_states();
    // The work grows with the model, and not with its square.
    let nb_candidates =
        nb_states.min((CANDIDATES * 8 / model.inputs().len()).clamp(2 * RIVALS, CANDIDATES));
    let of_state = |state: StateId| {
        let others = index::sample(stream, nb_states, nb_candidates)
            .into_iter()
            .map(|other| StateId(other as u32));
        let mut gap = |other| {
            both(model, [state, other]).map(distance).sum::<f64>() + 0.1 * stream.random::<f64>()
        };
        let mut rivals: Vec<_> =
            others.filter(|&other| other != state).map(|other| (gap(other), other)).collect();
        rivals.sort_by(|a, b| a.0.total_cmp(&b.0));
        let found = rivals.iter().take(RIVALS).map(|rival| separate(model, [state, rival.1]));
        let mut found: Vec<Witness> = found.filter(|witness| witness.power > LEAST_POWER).collect();
        found.sort_by(|a, b| a.inputs.cmp(&b.inputs).then(a.power.total_cmp(&b.power)));
        found.dedup_by(|a, b| a.inputs == b.inputs);
        found
    };
    (0..nb_states as u32).map(StateId).map(of_state).collect()
}
