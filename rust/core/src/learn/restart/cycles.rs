//! Cuts long traces into many short ones, each of which starts right after the same context, the *anchor*.
//!
//! If the anchor fixes the state, the cycles are independent traces from that state, and merging
//! can use them all. The end of a cycle stands for the anchor's last symbol.

use crate::Result;
use crate::learn::corpus::bins::BINS;
use crate::learn::corpus::{Corpus, Token};
use crate::learn::counts::Automaton;
use crate::learn::merge::{Evidence, red_blue};
use crate::learn::{Learner, Prior, search};

/// The traces, and the steps of each, that are read to choose the initial state.
const FIRST_TRACES: usize = 100;
const FIRST_STEPS: usize = 100;

/// The automaton of the whole traces that merging their cycles gives. Its counts are stale.
pub fn merged(
    learner: Learner<'_>,
    anchor: &[u32],
    max_states: usize,
) -> Result<Option<Automaton>> {
    let corpus = &cycles(learner.corpus, anchor).pooled(learner.job)?;
    if corpus.nb_traces() == 0 {
        return Ok(None);
    }
    let of_cycles = Learner { corpus, prior: &Prior::new(corpus, learner.parameters), ..learner };
    let mut states = red_blue(of_cycles, &mut Evidence::new(of_cycles), max_states)?;
    if states.len() > learner.parameters.max_redirect_states {
        return Ok(None);
    }
    search::improve(of_cycles, &mut states, max_states)?;
    for state in states.iter_mut() {
        let Ok(end) = state.find(corpus.end) else { continue };
        let ends = std::mem::take(&mut state.edges[end].count);
        let index = state.entry(anchor[anchor.len() - 1], corpus.marked);
        let edge = &mut state.edges[index];
        if ends > edge.count {
            edge.target = 0;
        }
        edge.count += ends;
    }
    let start = likeliest_start(learner, &states);
    states.start_in(start);
    Ok(Some(states))
}

/// What lies between each occurrence of `anchor` and the next one's last symbol.
fn cycles(corpus: &Corpus, anchor: &[u32]) -> Corpus {
    let mut cycles = corpus.emptied();
    for (trace, weight) in corpus.traces(corpus.all()) {
        let is_anchor =
            |run: &[Token]| run.iter().map(|token| token.symbol()).eq(anchor.iter().copied());
        let runs = (anchor.len()..).zip(trace.windows(anchor.len()));
        let cuts: Vec<usize> = runs.filter(|(_, run)| is_anchor(run)).map(|(end, _)| end).collect();
        for ends in cuts.windows(2) {
            let steps = trace[ends[0]..ends[1] - 1].iter().copied();
            cycles.push(steps.chain([Token::new(corpus.end, BINS)]), weight);
        }
    }
    cycles
}

/// The state from which the first steps of the traces are likeliest.
fn likeliest_start(Learner { corpus, prior, .. }: Learner<'_>, states: &Automaton) -> u32 {
    let next = states.successor(corpus.width());
    let log_likelihood = |start: u32| {
        let mut sum = 0.0;
        for (trace, _) in corpus.traces(corpus.all()).take(FIRST_TRACES) {
            let (mut state, mut last) = (start, corpus.end);
            for &token in trace.iter().take(FIRST_STEPS) {
                sum += prior.predict(last, &states[state as usize], token, 0).ln();
                (state, last) = (next(state, token.symbol()), token.symbol());
            }
        }
        (sum, start)
    };
    let scores = (0..states.len() as u32).rev().map(log_likelihood);
    scores.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |best| best.1)
}
