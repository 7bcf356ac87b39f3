//! Applies a predictor to running cases, or to every prefix of finished ones.

use super::cases::Cases;
use super::features::{Prefix, Table};
use super::next::Distribution;
use super::trees::probability;
use super::waiting::Silence;
use super::{Parts, Predictor};
use crate::model::Walk;
use crate::util::error::ensure;
use crate::util::job::blocks;
use crate::{Job, Result, StateId, Symbol};

/// The prefixes that are scored together. Their bins stay in the cache while each tree reads them.
const BLOCK: usize = 4096;

/// What is predicted after each of some prefixes.
#[derive(Debug, Default)]
pub struct Forecast {
    /// The automaton's state.
    pub states: Vec<StateId>,
    /// The likeliest next symbol, or [`Symbol::END`], and its probability.
    pub next: Vec<(Symbol, f64)>,
    /// The probability of what did come next, or NaN if the model lacks it. Only for every prefix.
    pub actual: Vec<f64>,
    /// By outcome, the probability that it is still to come.
    pub outcomes: Vec<Vec<f64>>,
    /// The interval's low end, the median and the high end, in seconds. Empty without durations.
    pub remaining: Vec<[f64; 3]>,
}

impl Forecast {
    fn append(&mut self, other: Self) {
        self.states.extend(other.states);
        self.next.extend(other.next);
        self.actual.extend(other.actual);
        self.outcomes.iter_mut().zip(other.outcomes).for_each(|(own, more)| own.extend(more));
        self.remaining.extend(other.remaining);
    }
}

impl Predictor {
    /// Predicts for each case once it has `waited` so long since its last event. Without that, it
    /// predicts after every prefix, from the empty one.
    ///
    /// The interval is to hold the remaining time with probability `level`.
    pub fn predict(
        &self,
        cases: &Cases<'_>,
        waited: Option<&[f64]>,
        level: f64,
        job: &Job,
    ) -> Result<Forecast> {
        let (parts, sample) = (&self.0, cases.sample);
        cases.validate(parts.attributes.len())?;
        ensure!(0.0 < level && level < 1.0, "level must be between 0 and 1, not {level}");
        ensure!(waited.is_none_or(|all| all.len() == sample.len()), "each case needs one wait");
        let (model, every_prefix) = (parts.model.pdfa(), waited.is_none());
        let silence = |&row: &u32| {
            let (row, unknown) = (row as usize, Silence::default());
            waited.map_or(unknown, |all| Silence { waited: all[row], is_open: sample.is_open(row) })
        };
        let symbols = sample.alphabet().translate(model.alphabet());
        let walk = Walk::new(model, sample).complete(false);
        let blocks = if every_prefix {
            sample.row_blocks(BLOCK)
        } else {
            blocks(sample.len(), BLOCK).collect()
        };
        job.begin(sample.len() as u64);
        let forecasts = job.map(blocks, |rows| {
            let mut prefix = Prefix::new(&walk, cases);
            let (mut table, mut actual) = (Table::default(), vec![]);
            for row in rows.clone() {
                let word = sample.word(row);
                prefix.walk(row, |prefix| {
                    if every_prefix || prefix.position == word.len() {
                        table.push(prefix, &parts.columns);
                    }
                });
                if every_prefix {
                    actual.extend(word.iter().map(|symbol| symbols[symbol.index()]));
                    actual.push(Some(Symbol::END));
                }
            }
            job.advance(rows.len() as u64);
            let silences: Vec<Silence> = table.cases.iter().map(silence).collect();
            Ok(parts.forecast(&table, &actual, &silences, level))
        })?;
        let mut all =
            Forecast { outcomes: vec![vec![]; parts.outcomes.len()], ..Forecast::default() };
        forecasts.into_iter().for_each(|forecast| all.append(forecast));
        Ok(all)
    }
}

impl Parts {
    fn forecast(
        &self,
        table: &Table,
        actual: &[Option<Symbol>],
        silences: &[Silence],
        level: f64,
    ) -> Forecast {
        let rows = table.rows();
        let mut forecast = Forecast {
            states: table.states.clone(),
            next: vec![(Symbol::END, 0.0); rows.len()],
            actual: vec![f64::NAN; actual.len()],
            ..Forecast::default()
        };
        let mut ends_before = vec![0.0; rows.len()];
        for (state, rows) in table.by_state(rows.clone()) {
            let next = Distribution::new(
                self.model.pdfa(),
                state,
                &self.next[state.index()],
                table,
                &rows,
            );
            for (index, row) in rows.into_iter().map(|row| row as usize).enumerate() {
                let before = |symbol| next.probability(index, symbol);
                let after = silences[row].likeliest(self.model.pdfa(), state, before);
                forecast.next[row] = after.unwrap_or_else(|| next.likeliest(index));
                if forecast.next[row].0 == Symbol::END {
                    ends_before[row] = before(Symbol::END);
                }
                if let Some(&Some(symbol)) = actual.get(row) {
                    forecast.actual[row] = next.probability(index, symbol);
                }
            }
        }
        for (index, (_, forest)) in self.outcomes.iter().enumerate() {
            let waits = self.outcome_waits.get(index);
            let chance = |(row, score): (usize, f64)| {
                let evidence = waits.map(|waits| waits.evidence(table.states[row], silences[row]));
                probability(score + evidence.unwrap_or(0.0))
            };
            let scores = forest.scores(table, &rows).into_iter();
            forecast.outcomes.push(scores.enumerate().map(chance).collect());
        }
        if let Some(remaining) = &self.remaining {
            let interval = |(row, median): (usize, f64)| match forecast.next[row] {
                (Symbol::END, p_end)
                    if remaining.is_over(table.states[row], ends_before[row], p_end) =>
                {
                    [0.0; 3]
                }
                _ => remaining.interval(table.states[row], median, silences[row].waited, level),
            };
            let medians = remaining.forest.scores(table, &rows);
            forecast.remaining = medians.into_iter().enumerate().map(interval).collect();
        }
        forecast
    }
}
