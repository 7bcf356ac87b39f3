//! What `refine` does: trains an ensemble of several kinds of model, and distills it into a PDFA.
//!
//! Real sources are seldom small deterministic automata. Hidden-state models, n-grams and bagged default
//! models each catch something that the others miss, and held-out traces say how much to trust each.

mod cluster;
mod ensemble;
mod expert;
mod features;
mod hmm;
mod lanes;
mod marks;
mod mixture;
mod ngram;
mod settled;
mod student;
mod transfer;

use std::sync::Arc;

use super::Parameters;
use super::corpus::Corpus;
use crate::{Job, Pdfa, Result};
use ensemble::{Ensemble, Learn};
pub use marks::inherit_marks;
pub use settled::is_settled;
use transfer::TransferSet;

/// The experts learn from up to this many tokens.
const MAX_TOKENS: usize = 3_000_000;
/// With more symbols nothing is mixed, and the best single model is returned.
const MAX_WIDTH: usize = 1000;
/// The most pairs of a state and a symbol in the PDFA, and in an n-gram that is mixed.
const MAX_CELLS: usize = 1_500_000;

/// A model that predicts held-out traces better than `base`, or else `base`.
pub fn refine(
    corpus: &Corpus,
    base: Arc<Pdfa>,
    learner: Learn<'_>,
    max_states: usize,
    parameters: &Parameters,
    job: &Job,
) -> Result<Arc<Pdfa>> {
    job.begin(ensemble::effort(parameters));
    let thin = corpus.thin(MAX_TOKENS);
    let mixed = corpus.width() <= MAX_WIDTH;
    let max_states = if mixed { max_states.min(MAX_CELLS / corpus.width()) } else { max_states };
    let Some(ensemble) = Ensemble::new(&thin, &base, learner, max_states, parameters, job)? else {
        return Ok(base);
    };
    // Only the default model knows the states that marks tell apart.
    let (single, single_score) = ensemble.best_single(corpus, corpus.marked)?;
    if !mixed {
        return Ok(single);
    }
    let Some((mixture, score)) = ensemble.mixture(&thin, single_score)? else { return Ok(single) };
    if score <= single_score {
        return Ok(single);
    }
    let transfer = TransferSet::new(&mixture, &base, corpus, parameters, job)?;
    let Some(next) = cluster::cluster(&transfer, max_states, parameters, job)? else {
        return Ok(single);
    };
    let (model, loss) = student::estimate(&transfer, &next, corpus, base.alphabet(), job)?;
    Ok(if score - loss > single_score { model.into() } else { single })
}

#[cfg(test)]
mod tests {
    use super::expert::Expert;
    use super::hmm::{Hmm, Kind};
    use super::mixture::{log_likelihood, weigh};
    use super::ngram::ngram;
    use crate::learn::testing::Fixture;
    use crate::util::random;

    /// The last symbol repeats the first, across two others.
    fn fixture() -> Fixture {
        Fixture::of(&[("axxa", 500), ("bxxb", 500)])
    }

    fn nats_per_trace(fixture: &Fixture, expert: &Expert) -> f64 {
        -log_likelihood(&fixture.corpus, &expert.predict(&fixture.corpus, &fixture.job).unwrap())
            / 1000.0
    }

    #[test]
    fn an_ngram_sees_as_far_as_its_order() {
        let fixture = fixture();
        let Fixture { corpus, alphabet, parameters, job, .. } = &fixture;
        let bits = |order| {
            let model = ngram(corpus, alphabet, order, 100, parameters, job).unwrap();
            nats_per_trace(&fixture, &Expert::Pdfa(model.into())) / 2f64.ln()
        };
        assert!((bits(2) - 2.0).abs() < 0.02 && (bits(3) - 1.0).abs() < 0.02);
    }

    #[test]
    fn a_hidden_model_learns_to_remember() {
        let (fixture, mut stream) = (fixture(), random::stream(0, 0));
        let guide = vec![0; fixture.corpus.tokens.len()];
        let mut model = Hmm::new(&fixture.corpus, &guide, Kind::Automaton, 32, &mut stream);
        model.fit(&fixture.corpus, 1 << 24, 100, &mut stream, &fixture.job).unwrap();
        assert!(nats_per_trace(&fixture, &Expert::Hmm(model.into())) < 1.05 * 2f64.ln());
    }

    #[test]
    fn experts_are_weighed_by_the_traces_that_they_explain() {
        let held = Fixture::of(&[("a", 3000), ("b", 1000)]).corpus;
        let knows = |symbol| {
            held.tokens
                .chunks(2)
                .flat_map(|trace| [f32::from(trace[0].symbol() == symbol), 1.0])
                .collect()
        };
        assert!((weigh(&held, &[knows(0), knows(1)])[0] - 0.75).abs() < 0.01);
    }
}
