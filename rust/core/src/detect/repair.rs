//! Names a fault after the one edit that makes the trace likeliest.

use super::steps::surprisal_of;
use super::{Detector, Reason};
use crate::{StateId, Symbol};

/// A repair is judged on this many steps after the fault.
pub const LOOKAHEAD: usize = 32;
/// The surprisal that a repair must save.
const LEAST_GAIN: f64 = 2.0;

impl Detector {
    /// The surprisal of these columns, from `state` on.
    fn cost(&self, state: StateId, columns: impl IntoIterator<Item = usize>) -> f64 {
        let mut sum = 0.0;
        self.scorer.steps.walk(state, columns, |_, step| sum += surprisal_of(step.weight));
        sum
    }

    /// The place before which `symbol` would make `columns` likeliest, if it would help anywhere.
    /// `states` has the state before each column.
    pub(super) fn best_place(
        &self,
        states: impl Iterator<Item = StateId>,
        columns: &[usize],
        symbol: Symbol,
    ) -> Option<usize> {
        let gains = states.enumerate().map(|(at, state)| {
            let rest = columns[at..].iter().copied().take(LOOKAHEAD);
            let repaired = std::iter::once(symbol.index()).chain(rest.clone());
            (at, self.cost(state, rest) - self.cost(state, repaired))
        });
        gains.filter(|gain| gain.1 > 0.0).max_by(|a, b| a.1.total_cmp(&b.1)).map(|gain| gain.0)
    }

    /// The kind of fault at `window[at]`, by which edit of the window lowers its surprisal most.
    pub(super) fn diagnose(
        &self,
        start: StateId,
        window: &[usize],
        at: usize,
        expected: &[Symbol],
    ) -> Reason {
        let end = self.scorer.steps.end();
        let mut repairs = vec![];
        let mut repair = |reason, replaced: std::ops::Range<usize>, with: &[usize]| {
            repairs.push((
                reason,
                [&window[..replaced.start], with, &window[replaced.end..]].concat(),
            ));
        };
        for first in 0..=at {
            if let Some(&second) = window.get(first + 1).filter(|&&column| column != end) {
                repair(Reason::WrongOrder, first..first + 2, &[second, window[first]]);
            }
        }
        // Only what follows an event can show that it is one too many, unless it is a repeat.
        let repeat = at > 0 && window[at - 1] == window[at];
        if repeat || at + 1 < window.len() {
            repair(Reason::SurplusEvent, at..at + 1, &[]);
        }
        for symbol in expected.iter().filter(|&&symbol| symbol != Symbol::END) {
            repair(Reason::MissingEvent, at..at, &[symbol.index()]);
            repair(Reason::UnexpectedEvent, at..at + 1, &[symbol.index()]);
        }
        let cost = |columns: &[usize]| self.cost(start, columns.iter().copied());
        // A fault that inserts a symbol could have inserted any other, so it is a less likely
        // explanation. That does not hold for a repeat of the symbol before.
        let choice = libm::log(self.model().pdfa().alphabet().len() as f64);
        let doubt = |reason| match reason {
            Reason::SurplusEvent if repeat => 0.0,
            Reason::SurplusEvent | Reason::UnexpectedEvent => choice,
            _ => 0.0,
        };
        let bar = cost(window) - LEAST_GAIN;
        (repairs.iter().map(|(reason, columns)| (*reason, cost(columns))))
            .filter(|&(_, cost)| cost < bar)
            .min_by(|a, b| (a.1 + doubt(a.0)).total_cmp(&(b.1 + doubt(b.0))))
            .map_or(Reason::UnexpectedEvent, |(reason, _)| reason)
    }
}
