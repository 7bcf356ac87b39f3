//! The learners and the simulation, on a source whose every figure is known.

use super::suffixes::Suffixes;
use super::*;
use crate::model::marked::{Family, Law};
use crate::{Alphabet, Edge, Ending, Job, Marks, Pdfa, StateId, Symbol, Trie};

const A: Symbol = Symbol(0);
const B: Symbol = Symbol(1);

/// State 0 takes `A` to state 1, or `B` to itself. State 1 takes `A` back, or stops.
fn source() -> Pdfa {
    let edge = |symbol, next, probability| Edge::new(symbol, StateId(next), probability);
    let first = vec![edge(A, 1, 0.7), edge(B, 0, 0.3)];
    let second = vec![edge(A, 0, 0.2), edge(Symbol::END, 2, 0.8)];
    Pdfa::new(Alphabet::numbered(2).into(), vec![first.into(), second.into()], vec![]).unwrap()
}

/// Asserts that `model` has the edges of the source, with probabilities that are within `tolerance`.
fn assert_near_source(model: &Pdfa, tolerance: f64) {
    let source = source();
    assert_eq!(model.nb_states(), 2);
    for state in source.states() {
        for edge in source.transitions(state) {
            let found = model.step(state, edge.symbol).unwrap();
            assert_eq!(found.next, edge.next);
            assert!((found.probability - edge.probability).abs() < tolerance, "{found:?}");
        }
    }
}

#[test]
fn drawing_by_counts_gives_each_word_its_probability() {
    let (source, job, size) = (source(), &Job::default(), 1_000_000);
    let sample = sample_counts(&source, size, 0, job).unwrap();
    assert_eq!((sample.total(), sample.collapse().len()), (size, sample.len()));
    for (row, log) in source.log_probabilities(&sample, true, job).unwrap().iter().enumerate() {
        let mean = size as f64 * log.exp();
        assert!((sample.count(row) as f64 - mean).abs() < 5.0 * mean.sqrt() + 3.0);
    }
}

#[test]
fn joined_suffixes_keep_their_counts_whether_or_not_they_were_read() {
    let sample = Sample::from_words([vec!["a", "b"], vec!["b", "b"], vec!["b", "a"], vec!["b"]]);
    let trie = &mut Trie::new(&sample, None, &Job::default()).unwrap();
    let mut parts = Suffixes::of(trie).into_children(trie);
    let (mut after_a, mut after_b) = (parts.remove(&A).unwrap(), parts.remove(&B).unwrap());
    after_b.children(trie);
    after_a.absorb(after_b);
    let counts: Vec<_> =
        after_a.children(trie).iter().map(|(&s, rest)| (s, rest.count())).collect();
    assert_eq!(counts, [(A, 1), (B, 2), (Symbol::END, 1)]);
}

#[test]
fn growth_finds_the_graph_from_more_words_than_64_bits_can_count() {
    let (source, job) = (source(), &Job::default());
    let words = |seed| Simulation::new(&source, 1 << 80, seed).unwrap();
    let mut growth = Growth::new(0.3, 1 << 40, Bound::WithoutFinal(2));
    assert_eq!(growth.grow(words(0), usize::MAX, job).unwrap(), 3);
    assert!(growth.can_end() && growth.has_stops());
    let found =
        estimate(growth.graph(), words(1), source.alphabet().clone(), job).unwrap().unwrap();
    assert_near_source(&found.model, 1e-9);
    assert_eq!(found.left_graph, 0);
    assert!(Growth::new(0.3, 1, Bound::WithoutFinal(1)).grow(words(2), 9, job).is_err());
}

#[test]
fn balles_learner_counts_every_visit_and_fits_each_edges_marks() {
    let job = &Job::default();
    let sample = source().sample(40_000, 0, job).unwrap();
    let values = sample.symbols().iter().map(|&symbol| if symbol == A { 2.0 } else { 4.0 });
    let sample = sample.clone().with_marks(Marks::new(values.collect(), None)).unwrap();
    let found = Certified::new(&sample, 2, 0.05, Test::Discrepancy(None), job).unwrap();
    let model = found.gpdfa(&sample, None, false, job).unwrap();
    assert_near_source(model.pdfa(), 0.01);
    let steps: u128 = found.graph.nodes.iter().map(graph::Node::total).sum();
    assert_eq!(steps as usize, sample.nb_events() + sample.len());
    let Some(Law::Real(law)) = model.law(StateId(0), B) else { panic!("the edge has no law") };
    let expected = Law::from(Family::Exponential { rate: 0.25 });
    assert!((law.log_density(1.0) - expected.log_density(1.0)).abs() < 1e-9);
}

#[test]
fn steps_after_a_missing_edge_are_counted_in_the_ground_state() {
    let (sample, job) = (Sample::from_words([["a", "b", "b", "a"]]), &Job::default());
    let found = Certified::new(&sample, 1, 0.05, Test::Own(&|_, _, _| Ok(true)), job).unwrap();
    let ground: Vec<_> = found.graph.ground.counts.into_iter().collect();
    assert_eq!(ground, [(A, 1), (B, 1), (Symbol::END, 1)]);
}

#[test]
fn the_acyclic_learner_joins_prefixes_that_go_on_alike() {
    let (job, words) = (&Job::default(), [["a", "a"], ["a", "b"], ["b", "a"], ["b", "b"]]);
    let learn = |counts: [u64; 4]| {
        let sample = Sample::from_words(words).with_counts(counts.into()).unwrap();
        ron_singer_tishby(&sample, 0.4, 10, 0.0, job).unwrap().nb_states()
    };
    assert_eq!([learn([50, 50, 48, 52]), learn([80, 20, 20, 80])], [2, 3]);
    let open = Sample::from_words(words).with_endings(vec![Ending::Open; 4]).unwrap();
    assert!(ron_singer_tishby(&open, 0.4, 10, 0.0, job).is_err());
}
