//! A what-if: a symbol that is more or less likely, or quicker or slower.

use super::Family::{self, Constant, Exponential, LogNormal, Normal, Uniform};
use super::{Law, Mixture, Model};
use crate::util::error::ensure;
use crate::{Result, StateId, Symbol};

impl Model {
    /// The model with the odds of `symbol` and its marks multiplied, in one state or in all.
    pub fn adjust(
        &self,
        symbol: Symbol,
        odds: f64,
        time_factor: f64,
        state: Option<StateId>,
    ) -> Result<Self> {
        let valid = (0.0..f64::INFINITY).contains(&time_factor);
        ensure!(valid, time_factor: "must be finite and at least 0, not {time_factor}");
        let pdfa = self.pdfa.with_odds(symbol, odds, state)?;
        let Some(mut laws) = self.laws().cloned() else {
            ensure!(time_factor == 1.0, "the model has no marks for time_factor to multiply");
            return Ok(pdfa.into());
        };
        if time_factor != 1.0 {
            let is_changed =
                |step: (StateId, Symbol)| step.1 == symbol && state.is_none_or(|q| q == step.0);
            let mut states = pdfa.states().chain([pdfa.final_state()]);
            let is_timed = |q| matches!(self.drawn_law(q, symbol), Some(Law::Real(_)));
            ensure!(
                states.any(|q| is_changed((q, symbol)) && is_timed(q)),
                "symbol {} has no real mark {}for time_factor to multiply",
                pdfa.alphabet().quote(symbol),
                state.map_or(String::new(), |state| format!("in state {} ", state.0))
            );
            if let Some(state) = state {
                laws.by_edge
                    .extend(self.law(state, symbol).map(|law| ((state, symbol), law.clone())));
            }
            let own = laws.by_edge.iter_mut().filter(|entry| is_changed(*entry.0));
            let shared = laws.by_symbol.get_mut(&symbol).filter(|_| state.is_none());
            for law in own.map(|entry| entry.1).chain(shared) {
                if let Law::Real(law) = law {
                    *law = scaled(law, time_factor);
                }
            }
        }
        laws.clock.adjust(&self.pdfa, symbol, (odds, time_factor), state);
        for activity in laws.activities.iter_mut().filter(|own| own.symbol == symbol.0) {
            if state.is_none_or(|state| state == activity.state) {
                activity.working *= time_factor;
                activity.waiting *= time_factor;
            }
        }
        laws.by_edge.retain(|&(state, symbol), _| pdfa.step(state, symbol).is_some());
        Self::new(pdfa.into(), laws)
    }
}

/// The law of `factor` times a mark.
fn scaled(law: &Mixture, factor: f64) -> Mixture {
    if factor == 0.0 {
        return Mixture { zero: 1.0, components: vec![] };
    }
    let scale = |family: Family| match family {
        Exponential { rate } => Exponential { rate: rate / factor },
        Normal { mean, std } => Normal { mean: mean * factor, std: std * factor },
        LogNormal { mu, sigma } => LogNormal { mu: mu + factor.ln(), sigma },
        Uniform { low, high } => Uniform { low: low * factor, high: high * factor },
        Constant { value, tick } => Constant { value: value * factor, tick: tick * factor },
    };
    let components = law.components.iter().map(|&(weight, family)| (weight, scale(family)));
    Mixture { zero: law.zero, components: components.collect() }
}
