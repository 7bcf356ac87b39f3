//! Each move of the search, on an automaton that needs just that move.

use super::likelihood::{Redirect, gains};
use super::*;
use crate::learn::testing::Fixture;

/// After `a` or `b` comes `x`, and after `c` comes `y`.
fn fixture() -> Fixture {
    Fixture::of(&[("ax", 100), ("bx", 50), ("cy", 100)])
}

fn edges(after: [u32; 3]) -> Vec<(u32, char, u32)> {
    let mut edges = vec![(0, 'a', after[0]), (0, 'b', after[1]), (0, 'c', after[2])];
    edges.extend(after.iter().flat_map(|&state| [(state, 'x', 1), (state, 'y', 1)]));
    edges
}

#[test]
fn an_edge_into_the_wrong_state_is_redirected() {
    let fixture = fixture();
    let mut states = fixture.automaton(&edges([2, 3, 3]));
    let incoming = states.recount(fixture.learner()).unwrap();
    assert!(redirect(fixture.learner(), &mut states, &incoming).unwrap().0 > 20.0);
    assert_eq!(["a", "b", "c"].map(|prefix| fixture.state_after(&states, prefix)), [2, 2, 3]);
}

#[test]
fn a_redirect_gains_the_log_odds_of_its_traces() {
    let fixture = fixture();
    let states = fixture.automaton(&edges([2, 3, 3]));
    let (b, x) = (fixture.symbol('b'), fixture.symbol('x'));
    let redirect = Redirect { source: 0, symbol: b, target: 2 };
    let gain = gains(fixture.learner(), &states, &[redirect], |state| state, f64::INFINITY);
    let (alpha, all) = (fixture.prior.pseudo_count(b, x), fixture.prior.concentration);
    let odds = (100.0 + alpha) / (100.0 + all) / ((49.0 + alpha) / (149.0 + all));
    assert!((gain.unwrap()[0] - 50.0 * odds.ln()).abs() < 1e-9);
}

#[test]
fn only_a_state_that_hides_two_is_split() {
    let fixture = fixture();
    let sources = |after| {
        let mut states = fixture.automaton(&edges(after));
        let incoming = states.recount(fixture.learner()).unwrap();
        let splits = splits(fixture.learner(), &states, &incoming).unwrap();
        splits.into_iter().map(|(state, split)| (state, split.sources)).collect::<Vec<_>>()
    };
    assert_eq!(sources([2, 2, 2]), [(2, vec![(0, 2)])]);
    assert_eq!(sources([2, 2, 3]), []);
}

#[test]
fn only_a_state_that_repeats_another_is_merged() {
    let fixture = Fixture::of(&[("ax", 10_000), ("bx", 5000), ("cy", 10_000)]);
    let mut states = fixture.automaton(&edges([2, 3, 4]));
    let incoming = states.recount(fixture.learner()).unwrap();
    Merges::find(fixture.learner(), &states, &incoming, [].into_iter()).unwrap().apply(&mut states);
    assert_eq!(["a", "b", "c"].map(|prefix| fixture.state_after(&states, prefix)), [2, 2, 4]);
}

#[test]
fn the_search_finds_the_target_from_one_state() {
    let fixture = fixture();
    let mut states = fixture.automaton(&['a', 'b', 'c', 'x', 'y'].map(|letter| (0, letter, 0)));
    improve(fixture.learner(), &mut states, usize::MAX).unwrap();
    assert_eq!(states.len(), 4);
    assert_eq!(fixture.state_after(&states, "a"), fixture.state_after(&states, "b"));
}

#[test]
fn pruning_gives_up_the_difference_that_matters_least() {
    let fixture =
        Fixture::of(&[("ax", 60), ("ay", 40), ("bx", 40), ("by", 60), ("cy", 100), ("c", 900)]);
    let states = prune(fixture.learner(), fixture.automaton(&edges([2, 3, 4])), 4).unwrap();
    let [a, b, c] = ["a", "b", "c"].map(|prefix| fixture.state_after(&states, prefix));
    assert!(states.len() <= 4 && a == b && b != c);
}

#[test]
fn a_change_is_worse_only_if_it_loses_likelihood() {
    let fixture = fixture();
    let [right, wrong, large] =
        [[2, 2, 3], [2, 2, 2], [2, 3, 4]].map(|after| fixture.automaton(&edges(after)));
    assert!(is_worse(fixture.learner(), &wrong, &right));
    assert!(
        !is_worse(fixture.learner(), &right, &large)
            && !is_worse(fixture.learner(), &right, &wrong)
    );
}
