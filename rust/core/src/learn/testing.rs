//! Small samples and automata for the tests of each stage.

use std::sync::Arc;

use rand::RngExt;

use super::Learner;
use super::bayes::Prior;
use super::corpus::Corpus;
use super::counts::{Automaton, Counts};
use super::parameters::Parameters;
use crate::util::random;
use crate::{Alphabet, Edge, Job, Pdfa, Row, Sample, StateId, Symbol};

/// Owns what a [`Learner`] borrows.
pub struct Fixture {
    pub alphabet: Arc<Alphabet>,
    pub corpus: Corpus,
    pub prior: Prior,
    pub parameters: Parameters,
    pub job: Job,
}

impl Fixture {
    pub fn new(sample: &Sample) -> Self {
        let (parameters, job) = (Parameters::default(), Job::new(Some(1)));
        let corpus = Corpus::new(sample, &job).unwrap();
        let prior = Prior::new(&corpus, &parameters);
        Self { alphabet: sample.alphabet().clone(), corpus, prior, parameters, job }
    }

    /// Traces of characters with their counts. The symbols are numbered in alphabetical order.
    pub fn of(traces: &[(&str, u64)]) -> Self {
        let sample =
            Sample::from_words(traces.iter().map(|trace| trace.0.chars().map(String::from)));
        Self::new(&sample.with_counts(traces.iter().map(|trace| trace.1).collect()).unwrap())
    }

    pub fn learner(&self) -> Learner<'_> {
        let Self { corpus, prior, parameters, job, .. } = self;
        Learner { corpus, prior, parameters, job, log: None }
    }

    /// The corpus counted through these edges, each a state, a letter and a target.
    pub fn automaton(&self, edges: &[(u32, char, u32)]) -> Automaton {
        let nb_states = edges.iter().map(|edge| edge.2 as usize + 1).max().unwrap_or(1);
        let next = |state, symbol| {
            edges.iter().find(|edge| (edge.0, self.symbol(edge.1)) == (state, symbol)).unwrap().2
        };
        Automaton::count(&self.corpus, nb_states, next, &self.job).unwrap()
    }

    pub fn symbol(&self, letter: char) -> u32 {
        let letter = Sample::from_words([[letter.to_string()]]);
        letter.alphabet().translate(&self.alphabet)[0].unwrap().0
    }

    pub fn state_after(&self, states: &Automaton, prefix: &str) -> u32 {
        prefix.chars().fold(0, |state, letter| {
            let counts = &states[state as usize];
            counts.edges[counts.find(self.symbol(letter)).unwrap()].target
        })
    }
}

/// The counts of a state that saw each symbol so many times.
pub fn counts(by_symbol: &[u64]) -> Counts {
    let mut counts = Counts::default();
    for (symbol, &count) in (0..).zip(by_symbol).filter(|entry| *entry.1 > 0) {
        let index = counts.entry(symbol, false);
        counts.count(index, None, count);
    }
    counts
}

/// Traces of a random automaton in which every state can stop.
pub fn random_sample(seed: u64, nb_states: u32, nb_symbols: u32, nb_traces: usize) -> Sample {
    let mut stream = random::stream(seed, 0);
    let mut row = |_| {
        let weights: Vec<f64> = (0..nb_symbols).map(|_| stream.random::<f64>().powi(3)).collect();
        let scale = 0.8 / weights.iter().sum::<f64>();
        let mut edges = vec![Edge::new(Symbol::END, StateId(nb_states), 0.2)];
        edges.extend((0..).zip(weights).map(|(symbol, weight)| {
            Edge::new(Symbol(symbol), StateId(stream.random_range(0..nb_states)), weight * scale)
        }));
        Row::from(edges)
    };
    let alphabet = Alphabet::numbered(nb_symbols as usize).into();
    let model = Pdfa::new(alphabet, (0..nb_states).map(&mut row).collect(), vec![]).unwrap();
    model.sample(nb_traces, seed, &Job::new(Some(1))).unwrap()
}
