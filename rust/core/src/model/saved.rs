//! How a model looks in a saved file. Loading validates it like any other model.

use std::sync::Arc;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Backoff, Edge, Pdfa, Row, StateId, Training};
use crate::{Alphabet, Symbol};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedPdfa {
    symbols: Arc<Alphabet>,
    states: Vec<SavedRow>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    backoffs: Vec<SavedRow>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    training: Option<Training>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedRow {
    /// The symbol's index or null for stopping, the next state, the probability and the count.
    edges: Vec<(Option<u32>, StateId, f64, u128)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    backoff: Option<Backoff>,
}

impl From<&Row> for SavedRow {
    fn from(row: &Row) -> Self {
        let saved = |edge: &Edge| {
            let symbol = (edge.symbol != Symbol::END).then_some(edge.symbol.0);
            (symbol, edge.next, edge.probability, edge.count)
        };
        Self { edges: row.edges.iter().map(saved).collect(), backoff: row.backoff }
    }
}

impl From<SavedRow> for Row {
    fn from(row: SavedRow) -> Self {
        let edges = row.edges.into_iter().map(|(symbol, next, probability, count)| Edge {
            symbol: symbol.map_or(Symbol::END, Symbol),
            next,
            probability,
            count,
        });
        Self { edges: edges.collect(), backoff: row.backoff }
    }
}

impl Serialize for Pdfa {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let saved = |rows: &[Row]| rows.iter().map(SavedRow::from).collect();
        SavedPdfa {
            symbols: self.alphabet.clone(),
            states: saved(&self.rows[..self.nb_states]),
            backoffs: saved(&self.rows[self.nb_states + 1..]),
            training: self.training.clone(),
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Pdfa {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let saved = SavedPdfa::deserialize(deserializer)?;
        let rows = |rows: Vec<SavedRow>| rows.into_iter().map(Row::from).collect();
        if let Some(training) = &saved.training {
            training.validate(saved.symbols.len()).map_err(Error::custom)?;
        }
        let model = Self::new(saved.symbols, rows(saved.states), rows(saved.backoffs));
        Ok(Self { training: saved.training, ..model.map_err(Error::custom)? })
    }
}

impl crate::util::store::Stored for Pdfa {
    const KIND: &str = "pdfa";
}
