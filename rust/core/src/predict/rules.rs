//! The guards that matter most in each state: a small tree that sums up the predictor's forests.

use serde::{Deserialize, Serialize};

use super::features::{Column, Feature, Table};
use super::history::{History, thin};
use super::next::{self, Distribution};
use super::remaining::Remaining;
use super::trees::{Candidate, Forest, Grower, Split, Sums, Test, median, probability, z_score};
use super::{Parts, Predictor};
use crate::{Job, Pdfa, Result, StateId};

/// The most conditions of a main guard.
const DEPTH: usize = 2;
/// The fewest prefixes under it.
const MIN_ROWS: f32 = 15.0;
/// The standard errors by which what really followed must differ across each of its conditions.
const MIN_Z: f64 = 4.0;
/// The least difference in the predictions: in a probability, and as a share of a time.
const MIN_POINTS: f64 = 0.05;
const MIN_SHARE: f64 = 0.15;

/// In a large log, the rules come from about so many prefixes, and from so many of each state.
const SUMMARIZED: usize = 60_000;
const SUMMARIZED_IN_STATE: usize = 600;

/// What is predicted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    /// That the symbol of this index is next, or with `None` the end.
    Next(Option<u32>),
    /// That the symbol of this index is still to come.
    Outcome(u32),
    /// The seconds until the end.
    Remaining,
}

impl Target {
    pub(super) fn fits(self, model: &Pdfa) -> bool {
        match self {
            Self::Next(Some(symbol)) | Self::Outcome(symbol) => {
                (symbol as usize) < model.alphabet().len()
            }
            _ => true,
        }
    }
}

/// Questions, each with the answer that a prefix must give.
type Guard = Vec<(Split, bool)>;

/// What the predictor says of the training prefixes that are in a state and pass a guard.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule<G> {
    state: StateId,
    target: Target,
    guard: G,
    /// The mean of the predicted probabilities, or the median of the predicted times.
    predicted: f64,
    /// The same for all prefixes in the state.
    against: f64,
    /// The same for what really followed.
    observed: f64,
    prefixes: usize,
}

/// One part of a guard, in the feature's own values.
#[derive(Clone, Debug, Serialize)]
pub struct Condition {
    feature: Feature,
    /// For a number, its bounds. With neither, only whether it is missing matters.
    above: Option<f64>,
    at_most: Option<f64>,
    /// For a category, those that it is among. −1 stands for the rare and the unseen.
    among: Option<Vec<i64>>,
    /// Whether it must be among them, or must not.
    holds: bool,
    /// Whether a missing value passes, if any was seen.
    missing: Option<bool>,
}

pub(super) type Stored = Rule<Guard>;

impl Condition {
    fn new((split, holds): &(Split, bool), columns: &[Column]) -> Self {
        let Column { feature, scale } = &columns[split.column];
        let point = |index: &u8| scale.points().get(usize::from(*index)).copied();
        let category = |index| point(index).map_or(-1, |point| point as i64);
        let (cut, among) = match &split.test {
            Test::Above(cut) => (point(cut), None),
            Test::Among(some) => (None, Some(some.iter().map(category).collect())),
        };
        let (above, at_most) = if *holds { (cut, None) } else { (None, cut) };
        let missing = split.missing.map(|answer| answer == *holds);
        Self { feature: *feature, above, at_most, among, holds: *holds, missing }
    }

    /// Makes one condition of two on one feature. `later` was chosen among what passes this one.
    fn narrow(&mut self, later: &Self) {
        (self.above, self.at_most) = (later.above.or(self.above), later.at_most.or(self.at_most));
        self.missing = later.missing.or(self.missing);
        let (Some(own), Some(other)) = (&mut self.among, &later.among) else { return };
        match (self.holds, later.holds) {
            (true, _) => own.retain(|category| other.contains(category) == later.holds),
            (false, true) => (*own, self.holds) = (other.clone(), true),
            (false, false) => own.extend(other),
        }
    }
}

fn conditions(guard: &Guard, columns: &[Column]) -> Vec<Condition> {
    let mut conditions: Vec<Condition> = vec![];
    for later in guard.iter().map(|part| Condition::new(part, columns)) {
        match conditions.iter_mut().find(|earlier| earlier.feature == later.feature) {
            Some(earlier) => earlier.narrow(&later),
            None => conditions.push(later),
        }
    }
    conditions
}

impl Stored {
    pub(super) fn fits(&self, parts: &Parts) -> bool {
        let model = parts.model.pdfa();
        self.state.index() < model.nb_states()
            && self.target.fits(model)
            && self.guard.iter().all(|(split, _)| split.fits(&parts.columns))
    }
}

impl Predictor {
    /// The guards that move the predictions most, and that the training cases bear out.
    pub fn rules(&self) -> Vec<Rule<Vec<Condition>>> {
        let readable = |rule: &Stored| {
            let Rule { state, target, predicted, against, observed, prefixes, .. } = *rule;
            let guard = conditions(&rule.guard, &self.0.columns);
            Rule { state, target, guard, predicted, against, observed, prefixes }
        };
        self.0.rules.iter().map(readable).collect()
    }
}

/// The main guards of every state, found by a small tree on the predictor's own predictions.
pub(super) fn summarize(parts: &Parts, history: &History, job: &Job) -> Result<Vec<Stored>> {
    let in_each_state = |rows, find: &(dyn Fn(StateId, &[u32]) -> Vec<Stored> + Sync)| {
        job.map(history.table.by_state(rows), |(state, mut rows)| {
            let all = rows.len();
            if history.is_large() {
                thin(&mut rows, (all * SUMMARIZED / history.table.len()).max(SUMMARIZED_IN_STATE));
            }
            let mut rules = find(state, &rows);
            rules.iter_mut().for_each(|rule| rule.prefixes = rule.prefixes * all / rows.len());
            Ok(rules)
        })
    };
    let known =
        history.table.rows().into_iter().filter(|&row| history.next[row as usize].is_some());
    let mut rules =
        in_each_state(known.collect(), &|state, rows| of_next(parts, history, state, rows))?;
    let of_forest = |target, forest: &Forest, observed: &[f64], rows| {
        in_each_state(rows, &|state, rows| {
            let mut predicted = forest.scores(&history.table, rows);
            let value =
                if target == Target::Remaining { |time: f64| time.max(0.0) } else { probability };
            predicted.iter_mut().for_each(|score| *score = value(*score));
            let observed = rows.iter().map(|&row| observed[row as usize]).collect();
            let series = [Series { target, predicted, observed }];
            find(history, (state, rows), forest.splits(), &series, 0)
        })
    };
    for ((symbol, forest), comes) in parts.outcomes.iter().zip(&history.outcomes) {
        rules.extend(of_forest(Target::Outcome(*symbol), forest, comes, History::known(comes))?);
    }
    if let Some(Remaining { forest, .. }) = &parts.remaining {
        rules.extend(of_forest(
            Target::Remaining,
            forest,
            &history.remaining,
            Remaining::rows(history),
        )?);
    }
    Ok(rules.concat())
}

fn of_next(parts: &Parts, history: &History, state: StateId, rows: &[u32]) -> Vec<Stored> {
    let chain = &parts.next[state.index()];
    let distribution = Distribution::new(parts.model.pdfa(), state, chain, &history.table, rows);
    let series = distribution.symbols.into_iter().map(|(symbol, predicted)| {
        let came = |&row: &u32| f64::from(u8::from(history.next[row as usize] == Some(symbol)));
        Series {
            target: Target::Next(next::index(symbol)),
            predicted,
            observed: rows.iter().map(came).collect(),
        }
    });
    let (series, mut rules): (Vec<_>, Vec<Stored>) = (series.collect(), vec![]);
    for (index, choice) in chain.iter().enumerate() {
        for rule in find(history, (state, rows), choice.forest.splits(), &series, index) {
            if rules.iter().all(|other| other.guard != rule.guard) {
                rules.push(rule);
            }
        }
    }
    rules
}

/// A target's predictions for the prefixes in a state, and what followed them.
struct Series {
    target: Target,
    predicted: Vec<f64>,
    observed: Vec<f64>,
}

impl Series {
    fn typical(&self, values: &[f64], rows: &[u32]) -> f64 {
        let values = rows.iter().map(|&row| values[row as usize]);
        match self.target {
            Target::Remaining => median(values),
            _ => values.sum::<f64>() / rows.len() as f64,
        }
    }

    /// Whether the predictions differ much between two sides, and the facts differ in the same way.
    ///
    /// Choosing a set among so many `categories` fits noise, by under one unit of z² for each.
    fn differs(
        &self,
        rows: &[u32],
        [no, yes]: &[Vec<u32>; 2],
        categories: usize,
        cases: &[u32],
    ) -> bool {
        let [low, high] = [no, yes].map(|side| self.typical(&self.predicted, side));
        let (usual, is_time) =
            (self.typical(&self.observed, rows), self.target == Target::Remaining);
        let share = yes.len() as f64 / rows.len() as f64;
        let term = |row: &u32| {
            let excess = self.observed[*row as usize] - usual;
            let excess = if is_time && excess != 0.0 { excess.signum() } else { excess };
            let side = f64::from(u8::from(yes.binary_search(row).is_ok()));
            (cases[*row as usize], excess * (side - share))
        };
        let z = z_score(rows.iter().map(term)) * (high - low).signum();
        z >= (MIN_Z * MIN_Z + categories as f64).sqrt()
            && (high - low).abs() > if is_time { MIN_SHARE * low.max(high) } else { MIN_POINTS }
    }
}

/// The leaves of a tree on `series[index]`. Each is a rule for the target that it raises most.
fn find<'a>(
    history: &History,
    (state, rows): (StateId, &[u32]),
    splits: impl Iterator<Item = &'a Split>,
    series: &[Series],
    index: usize,
) -> Vec<Stored> {
    let mut used = vec![false; history.columns.len()];
    splits.for_each(|split| used[split.column] = true);
    let candidates = (0..used.len()).filter(|&column| used[column]);
    let candidates: Vec<_> = candidates.map(|column| Candidate { column, penalty: 1.0 }).collect();
    if candidates.is_empty() {
        return vec![];
    }
    let (table, own) = (history.table.select(rows), &series[index]);
    let (all, mut derivatives) = (table.rows(), vec![Sums::default(); rows.len()]);
    let (mut rules, mut pending) = (vec![], vec![(Guard::new(), all.clone())]);
    while let Some((guard, rows)) = pending.pop() {
        if guard.len() < DEPTH {
            standardize(&own.predicted, &rows, &mut derivatives);
            let (table, columns, derivatives) = (&table, &history.columns[..], &derivatives[..]);
            let grower =
                Grower { table, columns, candidates: &candidates, derivatives, min_rows: MIN_ROWS };
            let split = grower.split(&rows).map(|split| (split.part(table, &rows), split));
            let holds = |(sides, split): &(_, Split)| {
                own.differs(&rows, sides, nb_categories(table, &rows, split), &table.cases)
            };
            if let Some((sides, split)) = split.filter(holds) {
                for (answer, side) in [false, true].into_iter().zip(sides) {
                    pending.push(([&guard[..], &[(split.clone(), answer)]].concat(), side));
                }
                continue;
            }
        }
        let rule = |series: &Series| Rule {
            state,
            target: series.target,
            guard: guard.clone(),
            predicted: series.typical(&series.predicted, &rows),
            against: series.typical(&series.predicted, &all),
            observed: series.typical(&series.observed, &rows),
            prefixes: rows.len(),
        };
        let rise = |rule: &Stored| rule.predicted - rule.against;
        let strongest = series.iter().map(rule).max_by(|a, b| rise(a).total_cmp(&rise(b)));
        rules.extend(strongest.filter(|_| !guard.is_empty()));
    }
    rules
}

/// How many categories a split chose among, in these rows.
fn nb_categories(table: &Table, rows: &[u32], split: &Split) -> usize {
    let Test::Among(_) = split.test else { return 0 };
    let seen = rows.iter().fold(0_u128, |seen, &row| seen | 1 << table.bin(row, split.column));
    seen.count_ones() as usize
}

/// Gives `rows` their standard scores as gradients, so that a split gains the variance it explains.
fn standardize(values: &[f64], rows: &[u32], derivatives: &mut [Sums]) {
    let own = || rows.iter().map(|&row| values[row as usize]);
    let mean = own().sum::<f64>() / rows.len() as f64;
    let variance = own().map(|value| (value - mean).powi(2)).sum::<f64>() / rows.len() as f64;
    for (&row, value) in rows.iter().zip(own()) {
        let gradient = if variance > 0.0 { (value - mean) / variance.sqrt() } else { 0.0 };
        derivatives[row as usize] =
            Sums { gradient: gradient as f32, hessian: 1.0, rows: 1.0, variance: 1.0 };
    }
}
