//! What a predictor consists of, which is also how it looks in a saved file.

use serde::{Deserialize, Serialize};

use super::features::{Column, Feature, Scale, is_category};
use super::next::Choice;
use super::remaining::Remaining;
use super::rules::{Stored, Target};
use super::trees::Forest;
use super::waiting::OutcomeWaits;
use super::{Attribute, Predictor};
use crate::Model;
use crate::util::error::ensure;
use crate::{Error, Result, StateId};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Parts {
    pub model: Model,
    pub attributes: Vec<Attribute>,
    pub columns: Vec<Column>,
    /// By state.
    pub next: Vec<Vec<Choice>>,
    /// Each with its symbol's index.
    pub outcomes: Vec<(u32, Forest)>,
    /// For each outcome. Files of version 2 have none.
    #[serde(default)]
    pub outcome_waits: Vec<OutcomeWaits>,
    pub remaining: Option<Remaining>,
    pub rules: Vec<Stored>,
}

impl Parts {
    /// Every forest with its target, and its state if it is for only one.
    pub fn forests(&self) -> impl Iterator<Item = (Option<StateId>, Target, &Forest)> {
        let next = self.model.pdfa().states().zip(&self.next).flat_map(|(state, chain)| {
            chain
                .iter()
                .map(move |choice| (Some(state), Target::Next(choice.symbol), &choice.forest))
        });
        let outcomes =
            self.outcomes.iter().map(|(symbol, forest)| (None, Target::Outcome(*symbol), forest));
        let remaining = self.remaining.iter().map(|time| (None, Target::Remaining, &time.forest));
        next.chain(outcomes).chain(remaining)
    }

    fn has_column(&self, Column { feature, scale }: &Column) -> bool {
        let model = self.model.pdfa();
        let (nb_symbols, nb_attributes) = (model.alphabet().len(), self.attributes.len());
        let nb_categories = match *feature {
            Feature::Count(symbol) | Feature::Since(symbol) if symbol >= nb_symbols => {
                return false;
            }
            Feature::Attribute(index) if index >= nb_attributes => return false,
            Feature::Attribute(index) => self.attributes[index].categories.len(),
            Feature::State => model.nb_states(),
            Feature::Weekday => 7,
            _ => nb_symbols,
        };
        let exists = |category: &f64| (0.0..nb_categories as f64).contains(category);
        scale.is_valid()
            && match scale {
                Scale::Cuts(_) => !is_category(*feature, &self.attributes),
                Scale::Categories(all) => {
                    is_category(*feature, &self.attributes) && all.iter().all(exists)
                }
            }
    }
}

impl TryFrom<Parts> for Predictor {
    type Error = Error;

    fn try_from(parts: Parts) -> Result<Self> {
        let model = parts.model.pdfa();
        let nb_states = model.nb_states();
        ensure!(
            parts.next.len() == nb_states,
            "the model has {nb_states} states, and next has {}",
            parts.next.len()
        );
        ensure!(!parts.columns.is_empty(), "there are no columns");
        for (index, column) in parts.columns.iter().enumerate() {
            ensure!(
                parts.has_column(column),
                "column {index} does not fit the model and the attributes"
            );
        }
        for (_, target, forest) in parts.forests() {
            ensure!(
                target.fits(model) && forest.fits(&parts.columns),
                "the trees for {target:?} do not fit the model and the columns"
            );
        }
        ensure!(
            parts.remaining.as_ref().is_none_or(|remaining| remaining.is_valid(nb_states)),
            "the examples of remaining times are incomplete or out of order"
        );
        ensure!(
            [0, parts.outcomes.len()].contains(&parts.outcome_waits.len())
                && parts.outcome_waits.iter().all(|waits| waits.is_valid(nb_states)),
            "the outcomes' waits are incomplete or out of order"
        );
        for (index, rule) in parts.rules.iter().enumerate() {
            ensure!(rule.fits(&parts), "rule {index} does not fit the model and the columns");
        }
        Ok(Self(parts))
    }
}

impl crate::util::store::Stored for Predictor {
    const KIND: &str = "predictor";
}
