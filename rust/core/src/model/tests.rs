use super::*;
use crate::{Ending, Job, Sample};

/// State 0 takes `a` to state 1, which stops or takes `b` back.
fn ping_pong() -> Pdfa {
    let edge = |symbol, next, probability| Edge::new(symbol, StateId(next), probability);
    let second = vec![edge(Symbol(1), 0, 0.25), edge(Symbol::END, 2, 0.75)];
    let rows = vec![vec![edge(Symbol(0), 1, 1.0)].into(), second.into()];
    Pdfa::new(Alphabet::new(["a".into(), "b".into()]).unwrap().into(), rows, vec![]).unwrap()
}

#[test]
fn an_open_row_has_no_end_step() {
    let endings = vec![Ending::Finished, Ending::Open];
    let sample = Sample::from_words([["a"], ["a"]]).with_endings(endings).unwrap();
    let (model, job) = (ping_pong(), Job::default());
    assert_eq!(model.log_probabilities(&sample, true, &job).unwrap(), [0.75_f64.ln(), 0.0]);
    let counts = Walk::new(&model, &sample).counts(&job).unwrap();
    assert_eq!(counts.steps, [(StateId(0), Symbol(0), 2.0), (StateId(1), Symbol::END, 1.0)]);
}

#[test]
fn an_impossible_step_blocks_the_counts_and_leaves_the_state() {
    let (model, sample) = (ping_pong(), Sample::from_words([["a", "z", "b"]]));
    let walk = Walk::new(&model, &sample);
    let counts = walk.counts(&Job::default()).unwrap();
    assert_eq!(counts.steps, [(StateId(0), Symbol(0), 1.0)]);
    assert_eq!((counts.blocked[0].step.position, counts.blocked[0].step.symbol), (1, Symbol(2)));
    assert_eq!(walk.last_state(0), StateId(0));
    let error = counts.all_possible(&walk).unwrap_err().to_string();
    assert_eq!(error, "row 0, position 1: the model cannot take \"z\"");
}

#[test]
fn refitting_takes_real_weights() {
    let (model, job) = (ping_pong(), Job::default());
    let sample = Sample::from_words([&["a"][..], &["a", "b", "a"]]);
    let counts = Walk::new(&model, &sample).weighted_counts(|row| [0.5, 0.25][row], &job).unwrap();
    assert_eq!(model.refit(&counts).unwrap().probability(StateId(1), Symbol(1)), 0.25);
}

#[test]
fn counts_of_drawn_traces_are_near_the_expected_visits_on_any_threads() {
    let model = ping_pong();
    let sample = model.sample(100_000, 0, &Job::default()).unwrap();
    let [one, two] = [1, 2].map(|n| Walk::new(&model, &sample).counts(&Job::new(Some(n))).unwrap());
    assert_eq!(one.steps, two.steps);
    let visits = model.expected_visits(&Job::default()).unwrap()[0];
    assert!((one.get(StateId(0), Symbol(0)).unwrap() / 1e5 - visits).abs() < 0.01);
}

#[test]
fn a_state_that_cannot_end_is_refused() {
    let endless = vec![Edge::new(Symbol(0), StateId(0), 1.0)];
    assert!(Pdfa::new(Alphabet::numbered(1).into(), vec![endless.into()], vec![]).is_err());
}
