//! Predicts what comes next in a running case, how it will end, and when.
//!
//! The automaton's state gives a first estimate of each. Guards then correct it: small boosted
//! trees that ask about the case's attributes, its past and the time.

mod cases;
mod features;
mod forecast;
mod history;
mod next;
mod remaining;
mod rules;
mod saved;
mod trees;
mod waiting;

use serde::{Deserialize, Serialize};

pub use self::cases::{Attribute, Cases, Kind, Source, Values};
pub use self::features::Feature;
pub use self::forecast::Forecast;
use self::history::History;
use self::remaining::Remaining;
pub use self::rules::{Condition, Rule, Target};
use self::saved::Parts;
use self::trees::{Loss, Settings};
use self::waiting::OutcomeWaits;
use crate::Model;
use crate::util::error::ensure;
use crate::{Job, Result, Symbol};

const OUTCOME: Settings = Settings {
    loss: Loss::Logistic,
    depth: 5,
    min_rows: 8.0,
    rate: 0.15,
    min_z: 0.0,
    patience: 10,
    max_rows: 200_000,
    screens: false,
};

/// What to predict, and from what.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The symbols of which to predict whether they are still to come.
    pub outcomes: Vec<Symbol>,
    /// What each of [`Cases::attributes`] is.
    pub attributes: Vec<Attribute>,
}

/// An automaton with guards.
#[derive(Debug, Serialize, Deserialize)]
#[serde(try_from = "Parts")]
pub struct Predictor(Parts);

impl Predictor {
    /// Learns guards for `model` from `cases`, which have its alphabet.
    pub fn fit(model: Model, cases: &Cases<'_>, options: Options, job: &Job) -> Result<Self> {
        let pdfa = model.pdfa();
        cases.validate(options.attributes.len())?;
        ensure!(
            cases.sample.alphabet() == pdfa.alphabet(),
            "the cases must have the model's alphabet"
        );
        let has_finished = (0..cases.sample.len()).any(|row| !cases.sample.is_open(row));
        ensure!(has_finished, "there is no finished case to learn from");
        let history = History::new(pdfa, cases, &options, job)?;
        let (size, timed) = (history.table.len() as u64, cases.has_durations());
        job.begin(size * (1 + options.outcomes.len() as u64 + u64::from(timed)));

        let fit_time = || {
            let timed_end = cases.sample.marks().is_some_and(|marks| marks.at_end);
            let fit = || {
                Remaining::fit(&history, pdfa.nb_states(), timed_end, job)
                    .inspect(|_| job.advance(size))
            };
            timed.then(fit).transpose()
        };
        let fit_outcomes = || {
            job.map(&history.outcomes, |comes| {
                history
                    .fit(History::known(comes), |row| comes[row], OUTCOME, job)
                    .inspect(|_| job.advance(size))
            })
        };
        let fit_next = || {
            job.map(history.table.by_state(history.table.rows()), |(state, rows)| {
                let size = rows.len() as u64;
                Ok((state, next::fit(&history, rows, job).inspect(|_| job.advance(size))?))
            })
        };
        let (time, (outcomes, chains)) = job.join(fit_time, || job.join(fit_outcomes, fit_next));

        let waits = |comes: &Vec<f64>| Ok(OutcomeWaits::new(&history, comes, pdfa.nb_states()));
        let mut parts = Parts {
            outcome_waits: job.map(&history.outcomes, waits)?,
            next: vec![vec![]; pdfa.nb_states()],
            model,
            attributes: options.attributes,
            columns: history.columns.clone(),
            outcomes: vec![],
            remaining: time?,
            rules: vec![],
        };
        chains?.into_iter().for_each(|(state, chain)| parts.next[state.index()] = chain);
        for (symbol, (forest, _)) in options.outcomes.iter().zip(outcomes?) {
            parts.outcomes.push((symbol.0, forest));
        }
        parts.rules = rules::summarize(&parts, &history, job)?;
        parts.try_into()
    }

    /// The automaton whose states the guards are in.
    pub fn model(&self) -> &Model {
        &self.0.model
    }

    /// The attributes that [`Cases`] must have values for, in this order.
    pub fn attributes(&self) -> &[Attribute] {
        &self.0.attributes
    }

    /// The symbols whose coming it predicts.
    pub fn outcomes(&self) -> impl Iterator<Item = Symbol> {
        self.0.outcomes.iter().map(|&(symbol, _)| Symbol(symbol))
    }

    /// Whether it predicts the time that remains.
    pub fn has_durations(&self) -> bool {
        self.0.remaining.is_some()
    }

    /// Whether any guard asks about `feature`.
    pub fn asks(&self, feature: Feature) -> bool {
        let mut splits = self.0.forests().flat_map(|(_, _, forest)| forest.splits());
        splits.any(|split| self.0.columns[split.column].feature == feature)
    }
}
