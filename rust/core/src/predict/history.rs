//! Every prefix of the training cases, with what followed it.
//!
//! An open case borrows the rest of its run from a random prefix that was in the same state
//! and waited at least as long. That is Efron's redistribution to the right (1967), which gives
//! Kaplan and Meier's estimate. Leaving such cases out would favour the quick ones.

use rand::RngExt;

use super::Options;
use super::cases::{Cases, seconds};
use super::features::{Column, Prefix, Table, choose_columns};
use super::trees::{Forest, HeldOut, Problem, Settings, fit};
use crate::model::Walk;
use crate::util::random::{Stream, derive, stream};
use crate::{Job, Pdfa, Result, Symbol};

/// A borrowed run may itself be unfinished. After so many, the case's future is left unknown.
const MAX_LOANS: usize = 100;
/// From so many prefixes on, forests are fitted in a way that spends data to save time.
const LARGE: usize = 100_000;

pub struct History {
    pub columns: Vec<Column>,
    /// Its cases are those that are independent: the sessions of one user have the same number.
    pub table: Table,
    /// By prefix, the next symbol or [`Symbol::END`], if it is known.
    pub next: Vec<Option<Symbol>>,
    /// The seconds until the next event. NaN if there is none, or it is not known.
    pub gaps: Vec<f64>,
    /// The seconds until the end, where there is a gap.
    pub remaining: Vec<f64>,
    /// By outcome and prefix, 1 if it came later, 0 if not, and NaN if that is not known.
    pub outcomes: Vec<Vec<f64>>,
    /// If some cases are open, the longest time for which any was watched.
    pub span: Option<f64>,
}

impl History {
    /// `cases` must have the model's alphabet.
    pub fn new(model: &Pdfa, cases: &Cases<'_>, options: &Options, job: &Job) -> Result<Self> {
        let sample = cases.sample;
        let walk = Walk::new(model, sample).complete(false);
        let prefix = || Prefix::new(&walk, cases);
        let columns = choose_columns(prefix(), cases, options, job)?;
        let parts = job.map(sample.row_blocks(1 << 14), |rows| {
            let (mut table, mut prefix) = (Table::default(), prefix());
            rows.for_each(|row| prefix.walk(row, |prefix| table.push(prefix, &columns)));
            Ok(table)
        })?;
        let mut table = Table::default();
        parts.into_iter().for_each(|part| table.append(part));
        let mut history = Self {
            columns,
            table,
            next: vec![],
            gaps: vec![],
            remaining: vec![],
            outcomes: vec![vec![]; options.outcomes.len()],
            span: None,
        };
        (0..sample.len()).for_each(|row| history.observe(cases, row, &options.outcomes));
        if sample.has_open_rows() {
            history.span = (0..sample.len()).map(|row| sample.follow_up(row, 0)).reduce(f64::max);
            history.complete(cases, model.nb_states(), job)?;
        }
        if let Some(groups) = sample.independent_groups() {
            history.table.cases.iter_mut().for_each(|case| *case = groups.of_row[*case as usize]);
        }
        Ok(history)
    }

    /// Whether there are so many prefixes that time matters more than the last of the accuracy.
    pub fn is_large(&self) -> bool {
        self.table.len() >= LARGE
    }

    /// Records what the log shows after each prefix of a case.
    fn observe(&mut self, cases: &Cases<'_>, row: usize, outcomes: &[Symbol]) {
        let (word, durations, ended) =
            (cases.sample.word(row), cases.durations(row), !cases.sample.is_open(row));
        self.next.extend(word.iter().copied().map(Some).chain([ended.then_some(Symbol::END)]));
        let first = self.gaps.len();
        let gap =
            |at: usize| durations.get(at).copied().unwrap_or_else(|| cases.sample.wait(row, at));
        self.gaps.extend((0..word.len()).map(gap).map(seconds));
        self.gaps
            .push(durations.get(word.len()).filter(|_| ended).copied().map_or(f64::NAN, seconds));
        self.remaining.resize(self.gaps.len(), 0.0);
        let mut remaining = 0.0;
        for prefix in (first..self.gaps.len()).rev() {
            remaining += seconds(self.gaps[prefix]);
            self.remaining[prefix] = remaining;
        }
        for (comes, outcome) in self.outcomes.iter_mut().zip(outcomes) {
            let until = word.iter().rposition(|symbol| symbol == outcome).map_or(0, |at| at + 1);
            comes.extend((0..=word.len()).map(|at| f64::from(u8::from(at < until))));
        }
    }

    /// Gives each unfinished case a future.
    fn complete(&mut self, cases: &Cases<'_>, nb_states: usize, job: &Job) -> Result<()> {
        let lenders = Lenders::new(self, cases, nb_states);
        let running = (0..cases.sample.len()).filter(|&row| cases.sample.is_open(row));
        let futures = job.map(running, |row| {
            let loans = lenders.loans(row, &mut stream(0, row as u64));
            Ok((row, loans.map(|loans| self.future(&loans))))
        })?;
        for (row, future) in futures {
            let (first, last) = (cases.sample.offsets()[row] + row, last_prefix(cases, row));
            let added = future.as_ref().map_or(f64::NAN, |future| future.remaining);
            self.remaining[first..=last].iter_mut().for_each(|remaining| *remaining += added);
            for (index, comes) in self.outcomes.iter_mut().enumerate() {
                // Without a future the whole case goes, or only its outcomes that came would count.
                let later = future.as_ref().map(|future| future.outcomes[index]);
                for comes in &mut comes[first..=last] {
                    *comes = later.map_or(f64::NAN, |later| later.max(*comes));
                }
            }
            if let Some(future) = future {
                (self.next[last], self.gaps[last]) = (future.next, future.gap);
            }
        }
        Ok(())
    }

    fn future(&self, loans: &[Loan]) -> Future {
        let comes =
            |comes: &Vec<f64>| loans.iter().map(|loan| comes[loan.prefix]).fold(0.0, f64::max);
        Future {
            next: self.next[loans[0].prefix],
            gap: self.gaps[loans[0].prefix] + loans[0].overdue,
            remaining: loans.iter().map(|loan| self.remaining[loan.prefix] + loan.overdue).sum(),
            outcomes: self.outcomes.iter().map(comes).collect(),
        }
    }

    /// A forest for the `target` of some prefixes.
    pub fn fit(
        &self,
        mut rows: Vec<u32>,
        target: impl Fn(usize) -> f64,
        settings: Settings,
        job: &Job,
    ) -> Result<(Forest, HeldOut)> {
        thin(&mut rows, settings.max_rows);
        let targets = rows.iter().map(|&row| target(row as usize)).collect();
        let (table, columns) = (self.table.select(&rows), &self.columns[..]);
        let problem = Problem { table, targets, columns, settings, is_thrifty: self.is_large() };
        let (forest, mut held_out) = fit(&problem, job)?;
        held_out.iter_mut().for_each(|(index, _)| *index = rows[*index as usize]);
        Ok((forest, held_out))
    }

    /// The prefixes whose value is not NaN.
    pub fn known(values: &[f64]) -> Vec<u32> {
        (0..values.len() as u32).filter(|&row| !values[row as usize].is_nan()).collect()
    }
}

/// Leaves a random sample of about `most` of the prefixes, or all if they are fewer.
pub fn thin(rows: &mut Vec<u32>, most: usize) {
    let share = most as f64 / rows.len() as f64;
    rows.retain(|&row| (derive(1, row.into()) as f64) <= share * u64::MAX as f64);
}

/// How long an open case had been silent, or 0 if that is not known.
fn silence(cases: &Cases<'_>, row: usize) -> f64 {
    cases.sample.silence(row).max(0.0)
}

fn last_prefix(cases: &Cases<'_>, row: usize) -> usize {
    cases.sample.offsets()[row + 1] + row
}

/// What is taken to follow the last event of an unfinished case.
struct Future {
    next: Option<Symbol>,
    gap: f64,
    remaining: f64,
    outcomes: Vec<f64>,
}

/// The run that followed a prefix, after a gap that is longer by `overdue`.
struct Loan {
    prefix: usize,
    overdue: f64,
}

struct Lenders<'a> {
    cases: &'a Cases<'a>,
    table: &'a Table,
    /// By state, its waits in ascending order: the seconds, whether an event came, and the prefix.
    waits: Vec<Vec<(f64, bool, usize)>>,
}

impl<'a> Lenders<'a> {
    fn new(history: &'a History, cases: &'a Cases<'a>, nb_states: usize) -> Self {
        let (table, mut waits) = (&history.table, vec![vec![]; nb_states]);
        for (prefix, &gap) in history.gaps.iter().enumerate() {
            let waits = &mut waits[table.states[prefix].index()];
            if history.next[prefix].is_none() {
                waits.push((silence(cases, table.cases[prefix] as usize), false, prefix));
            } else if !gap.is_nan() {
                waits.push((gap, true, prefix));
            }
        }
        waits
            .iter_mut()
            .for_each(|waits| waits.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1))));
        Self { cases, table, waits }
    }

    /// The runs that lead from the last event of a running case to an end.
    fn loans(&self, mut row: usize, random: &mut Stream) -> Option<Vec<Loan>> {
        let mut loans = vec![];
        while self.cases.sample.is_open(row) {
            let loan = self.borrow(row, random).filter(|_| loans.len() < MAX_LOANS)?;
            row = self.table.cases[loan.prefix] as usize;
            loans.push(loan);
        }
        Some(loans)
    }

    fn borrow(&self, row: usize, random: &mut Stream) -> Option<Loan> {
        let waits = &self.waits[self.table.states[last_prefix(self.cases, row)].index()];
        let mut waited = silence(self.cases, row);
        loop {
            let longer = waits.partition_point(|&(wait, came, _)| (wait, came) <= (waited, false));
            if longer == waits.len() {
                let &(wait, _, prefix) = waits.iter().rfind(|(_, came, _)| *came)?;
                return Some(Loan { prefix, overdue: waited - wait });
            }
            let (wait, came, prefix) = waits[random.random_range(longer..waits.len())];
            if came {
                return Some(Loan { prefix, overdue: 0.0 });
            }
            waited = wait;
        }
    }
}
