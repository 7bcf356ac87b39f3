//! What a case's silence says of its next symbol and its outcomes.
//!
//! Guards see a case as it was at its last event. By Bayes' rule, each of their probabilities is then
//! multiplied by the share of such cases that were still silent after as long a wait in that state.

use serde::{Deserialize, Serialize};

use super::history::History;
use crate::model::waits::WaitCurve;
use crate::numeric::histogram::LogHistogram;
use crate::{Pdfa, StateId, Symbol};

/// Each answer of an outcome counts so many more prefixes, which wait as those of both answers do.
const PRIOR_WEIGHT: f64 = 0.5;

/// What is known of a case since its last event.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Silence {
    /// The time that has passed.
    pub waited: f64,
    /// Whether it is said not to have ended.
    pub is_open: bool,
}

impl Silence {
    /// The chance of a wait as long as this one.
    fn chance(self, waits: Option<&WaitCurve>) -> f64 {
        waits.filter(|_| self.waited > 0.0).map_or(1.0, |own| own.chance_of_longer(self.waited))
    }

    /// The likeliest next symbol, given each one's `probability` before the silence.
    ///
    /// It is `None` if the silence tells nothing.
    pub fn likeliest(
        self,
        model: &Pdfa,
        state: StateId,
        probability: impl Fn(Symbol) -> f64,
    ) -> Option<(Symbol, f64)> {
        if !self.is_open && (self.waited == 0.0 || model.waits().is_none()) {
            return None;
        }
        let (mut best, mut before, mut after) = ((Symbol::END, 0.0), 0.0, 0.0);
        for edge in model.row(state).edges.iter().filter(|edge| edge.count > 0) {
            let chance = match edge.symbol {
                Symbol::END => f64::from(!self.is_open),
                symbol => self.chance(model.waits().and_then(|waits| waits.curve(state, symbol))),
            };
            let prior = probability(edge.symbol);
            (before, after) = (before + prior, after + prior * chance);
            if prior * chance > best.1 {
                best = (edge.symbol, prior * chance);
            }
        }
        // The steps that were never seen here keep their share.
        (after > 0.0).then(|| (best.0, best.1 / after * before.min(1.0)))
    }
}

/// The prefixes in one state, after which an outcome did come or did not.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Followed {
    /// How many were their case's last.
    ends: f64,
    /// How long the others waited.
    waits: Option<WaitCurve>,
}

impl Followed {
    /// How many of the prefixes would have shown this silence, and how many there are.
    fn silent(&self, silence: Silence) -> [f64; 2] {
        let went_on = self.waits.as_ref().map_or(0.0, WaitCurve::count);
        let ends = if silence.is_open { 0.0 } else { self.ends };
        [ends + went_on * silence.chance(self.waits.as_ref()), self.ends + went_on]
    }
}

/// For one outcome: by state, the prefixes that it did not follow, and those that it did.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OutcomeWaits(Vec<[Followed; 2]>);

impl OutcomeWaits {
    /// `comes` is one of the history's outcomes.
    pub fn new(history: &History, comes: &[f64], nb_states: usize) -> Self {
        let mut states = vec![<[(f64, LogHistogram); 2]>::default(); nb_states];
        for (prefix, &comes) in comes.iter().enumerate().filter(|(_, comes)| !comes.is_nan()) {
            let state = &mut states[history.table.states[prefix].index()];
            let (ends, waits) = &mut state[usize::from(comes > 0.5)];
            match history.next[prefix] {
                Some(Symbol::END) => *ends += 1.0,
                _ => waits.add(history.gaps[prefix], 1.0),
            }
        }
        let followed = |(ends, waits)| Followed { ends, waits: WaitCurve::new(&waits) };
        Self(states.into_iter().map(|answers| answers.map(followed)).collect())
    }

    /// What the silence adds to the outcome's log-odds.
    pub fn evidence(&self, state: StateId, silence: Silence) -> f64 {
        if silence == Silence::default() {
            return 0.0;
        }
        let [no, yes] = self.0[state.index()].each_ref().map(|own| own.silent(silence));
        let pooled = (no[0] + yes[0]) / (no[1] + yes[1]);
        let share =
            |[silent, all]: [f64; 2]| (silent + PRIOR_WEIGHT * pooled) / (all + PRIOR_WEIGHT);
        if pooled > 0.0 { (share(yes) / share(no)).ln() } else { 0.0 }
    }

    pub fn is_valid(&self, nb_states: usize) -> bool {
        let is_valid = |own: &Followed| {
            own.ends >= 0.0 && own.waits.iter().all(|waits| waits.validate().is_ok())
        };
        self.0.len() == nb_states && self.0.iter().flatten().all(is_valid)
    }
}
