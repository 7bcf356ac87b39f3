//! New probabilities for a known structure, from counts that can be gathered in parts and added.

use super::{Unseen, frequencies, smoothed};
use crate::learn::Parameters;
use crate::learn::corpus::Corpus;
use crate::learn::counts::{Automaton, Counts, NOWHERE};
use crate::util::error::ensure;
use crate::{Error, Job, Pdfa, Result, StateId, Symbol};

/// The model with the transitions of `model` and the probabilities of `counts`, which may repeat.
///
/// States that no trace visited are dropped. With `smoothing`, `model` must be smoothed too.
pub fn reestimate(
    model: &Pdfa,
    counts: &[(StateId, Symbol, f64)],
    smoothing: bool,
) -> Result<Pdfa> {
    ensure!(!counts.is_empty(), "there are no counts to estimate from");
    let end = model.alphabet().len() as u32;
    let mut states = Automaton(vec![Counts::default(); model.nb_states() + 1]);
    for &(state, symbol, count) in counts {
        let edge = (state <= model.final_state()).then(|| model.step(state, symbol)).flatten();
        let edge = edge
            .ok_or_else(|| Error::Invalid(format!("state {} has no such transition", state.0)))?;
        let counts = &mut states[state.index()];
        let index = counts.entry(symbol.0.min(end), false);
        counts.count(index, None, count.round() as u64);
        counts.edges[index].target = if symbol == Symbol::END { NOWHERE } else { edge.next.0 };
    }
    if smoothing {
        smoothed(
            model.alphabet(),
            states,
            Unseen::Likeliest,
            model.nb_states(),
            &Parameters::default(),
        )
    } else {
        frequencies(model.alphabet(), states, false)
    }
}

/// The smoothed model with the transitions of the smoothed `model` and the counts of `corpus`.
pub fn refit(model: &Pdfa, corpus: &Corpus, parameters: &Parameters, job: &Job) -> Result<Pdfa> {
    let next =
        |state, symbol| model.step(StateId(state), Symbol(symbol)).map_or(0, |edge| edge.next.0);
    let states = Automaton::count(corpus, model.nb_states(), next, job)?;
    smoothed(model.alphabet(), states, Unseen::Likeliest, usize::MAX, parameters)
}
