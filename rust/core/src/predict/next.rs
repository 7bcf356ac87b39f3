//! The next symbol in one state, as a chain of choices.
//!
//! The first forest gives the odds of the state's commonest symbol, the second those of the next
//! commonest if the first does not come, and so on. The model shares out what is left.

use serde::{Deserialize, Serialize};

use super::features::Table;
use super::history::History;
use super::trees::{Forest, Loss, Settings, probability};
use crate::{Job, Pdfa, Result, StateId, Symbol};

/// A choice is learned if each answer was seen this often.
const MIN_ANSWERS: usize = 8;
const MAX_CHOICES: usize = 12;
const SETTINGS: Settings = Settings {
    loss: Loss::Logistic,
    depth: 3,
    min_rows: 8.0,
    rate: 0.15,
    min_z: 0.0,
    patience: 10,
    max_rows: 200_000,
    screens: true,
};
/// A large log may have thousands of choices.
const THRIFTY: Settings = Settings { rate: 0.35, patience: 3, max_rows: 30_000, ..SETTINGS };

/// Whether one symbol comes, given that those before it in the chain do not.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Choice {
    /// The symbol's index, or `None` for the end.
    pub symbol: Option<u32>,
    pub forest: Forest,
}

pub fn index(symbol: Symbol) -> Option<u32> {
    (symbol != Symbol::END).then_some(symbol.0)
}

/// The chain of the state that `rows` are in.
pub fn fit(history: &History, mut rows: Vec<u32>, job: &Job) -> Result<Vec<Choice>> {
    let mut seen: Vec<Symbol> = rows.iter().filter_map(|&row| history.next[row as usize]).collect();
    seen.sort_unstable();
    let mut runs: Vec<&[Symbol]> = seen.chunk_by(|a, b| a == b).collect();
    runs.sort_by_key(|run| std::cmp::Reverse(run.len()));
    rows.retain(|&row| history.next[row as usize].is_some());
    let (mut chain, settings) = (vec![], if history.is_large() { THRIFTY } else { SETTINGS });
    for run in runs.into_iter().take(MAX_CHOICES) {
        if run.len().min(rows.len() - run.len()) < MIN_ANSWERS {
            break;
        }
        let comes = |row: usize| history.next[row] == Some(run[0]);
        let target = |row| f64::from(u8::from(comes(row)));
        let (forest, _) = history.fit(rows.clone(), target, settings, job)?;
        chain.push(Choice { symbol: index(run[0]), forest });
        rows.retain(|&row| !comes(row as usize));
    }
    Ok(chain)
}

/// The distribution of the next symbol for some prefixes in one state.
pub struct Distribution<'a> {
    model: &'a Pdfa,
    state: StateId,
    /// Those of the chain, and the likeliest of the others. Each has a probability for each prefix.
    pub symbols: Vec<(Symbol, Vec<f64>)>,
    /// For each prefix, the factor on the model's probability of a symbol that is not in the chain.
    factors: Vec<f64>,
}

impl<'a> Distribution<'a> {
    pub fn new(
        model: &'a Pdfa,
        state: StateId,
        chain: &[Choice],
        table: &Table,
        rows: &[u32],
    ) -> Self {
        let (mut symbols, mut left) = (vec![], vec![1.0; rows.len()]);
        for choice in chain {
            let mut scores = choice.forest.scores(table, rows);
            for (score, left) in scores.iter_mut().zip(&mut left) {
                (*score, *left) = (*left * probability(*score), *left * probability(-*score));
            }
            symbols.push((choice.symbol.map_or(Symbol::END, Symbol), scores));
        }
        let mut others = model.transitions(state);
        others.retain(|edge| symbols.iter().all(|(symbol, _)| *symbol != edge.symbol));
        let total: f64 = others.iter().map(|edge| edge.probability).sum();
        let factors: Vec<f64> =
            left.iter().map(|left| left / total.max(f64::MIN_POSITIVE)).collect();
        if let Some(edge) =
            others.iter().rev().max_by(|a, b| a.probability.total_cmp(&b.probability))
        {
            symbols.push((
                edge.symbol,
                factors.iter().map(|factor| factor * edge.probability).collect(),
            ));
        }
        Self { model, state, symbols, factors }
    }

    /// For the prefix of this index.
    pub fn probability(&self, index: usize, symbol: Symbol) -> f64 {
        match self.symbols.iter().find(|(listed, _)| *listed == symbol) {
            Some((_, probabilities)) => probabilities[index],
            None => self.factors[index] * self.model.probability(self.state, symbol),
        }
    }

    pub fn likeliest(&self, index: usize) -> (Symbol, f64) {
        let all =
            self.symbols.iter().map(|(symbol, probabilities)| (*symbol, probabilities[index]));
        all.rev().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((Symbol::END, 1.0))
    }
}
