//! Short patterns of symbols, and a linear rule over them that tells classes apart.
//!
//! A trace is the tf-idf vector of its patterns. The rule is a support vector machine for each class
//! against the rest, with the squared hinge loss, solved by dual coordinate descent (Hsieh, Chang,
//! Lin, Keerthi and Sundararajan, 2008).

use std::cmp::Reverse;

use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::table::{EMPTY, Table, extended};
use crate::numeric::sparse::SparseRows;
use crate::util::random;
use crate::{Job, Result, Sample, Symbol};

/// Stands before a trace's first symbol.
const START: Symbol = Symbol(u32::MAX - 1);
/// Stands for the symbols between a pair.
const GAP: Symbol = Symbol(u32::MAX - 2);
/// The cost of a trace on the wrong side of the margin.
const COST: f64 = 5.0;
/// Descent stops once no gradient is larger, or after so many passes.
const TOLERANCE: f64 = 0.05;
const MAX_PASSES: usize = 50;
/// Only the commonest patterns are kept, so that a rule has at most this many weights.
const MAX_WEIGHTS: usize = 1 << 18;

/// Which patterns to count.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Patterns {
    /// Runs of up to this many symbols. The start and the end count as symbols.
    pub run: u8,
    /// Pairs with from 1 to this many symbols between them.
    pub gap: u8,
}

/// A pattern in a trace, with the steps of its first and its last symbol.
#[derive(Clone, Copy)]
pub(super) struct Occurrence {
    key: u64,
    steps: [usize; 2],
}

impl Patterns {
    /// Shows `visit` the patterns in the `symbols` of a trace's steps.
    fn each(self, symbols: &[Symbol], mut visit: impl FnMut(Occurrence)) {
        for (last, &symbol) in symbols.iter().enumerate() {
            let earlier = || symbols[..last].iter().copied().rev().chain([START]).zip(1..);
            let mut key = extended(EMPTY, symbol);
            let mut found =
                |key, back| visit(Occurrence { key, steps: [last.saturating_sub(back), last] });
            found(key, 0);
            let pair = extended(key, GAP);
            for (symbol, back) in earlier().take(usize::from(self.run).saturating_sub(1)) {
                key = extended(key, symbol);
                found(key, back);
            }
            for (symbol, back) in earlier().skip(1).take(self.gap.into()) {
                found(extended(pair, symbol), back);
            }
        }
    }

    /// A row of length 1 for each trace, over at most `limit` patterns.
    pub fn vectors(self, sample: &Sample, limit: usize) -> Vectors {
        let (counts, keys) = SparseRows::counting(sample.len(), |row, keys| {
            let end = (!sample.is_open(row)).then_some(Symbol::END);
            let symbols: Vec<Symbol> = sample.word(row).iter().copied().chain(end).collect();
            self.each(&symbols, |found| keys.push(found.key));
        });
        let rows = counts.presence().transposed_times(&vec![1.0; sample.len()], 1);
        let mut kept: Vec<usize> = (0..keys.len()).collect();
        kept.sort_unstable_by_key(|&column| (Reverse(rows[column] as u64), keys[column]));
        kept.truncate(limit);
        let mut columns = vec![None; keys.len()];
        (0..).zip(&kept).for_each(|(new, &old)| columns[old] = Some(new));
        let rarity = |&old: &usize| 1.0 + ((1.0 + sample.len() as f64) / (1.0 + rows[old])).ln();
        let idf: Vec<f32> = kept.iter().map(|old| rarity(old) as f32).collect();
        let mut matrix = SparseRows::new(kept.len());
        for row in 0..sample.len() {
            let entries = counts.row(row).iter().filter_map(|&(old, count)| {
                columns[old as usize].map(|new: u32| (new, tf_idf(count, idf[new as usize])))
            });
            let length = entries.clone().map(|entry| entry.1 * entry.1).sum::<f32>().sqrt();
            matrix.push_row(entries.map(|(column, value)| (column, value / length)));
        }
        Vectors { matrix, keys: kept.iter().map(|&old| keys[old]).collect(), idf }
    }
}

fn tf_idf(count: f32, idf: f32) -> f32 {
    (1.0 + count.ln()) * idf
}

/// The tf-idf vectors of a sample's traces.
pub struct Vectors {
    /// A row for each trace, and a column for each pattern.
    pub matrix: SparseRows,
    keys: Vec<u64>,
    idf: Vec<f32>,
}

/// A linear score for each class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rule {
    patterns: Patterns,
    /// For each pattern, its inverse document frequency and then its weight for each class.
    table: Table,
}

impl Rule {
    /// The rule for the traces of `sample`, whose classes are `labels`.
    pub fn fit(
        patterns: Patterns,
        sample: &Sample,
        labels: &[usize],
        classes: usize,
        job: &Job,
    ) -> Result<Self> {
        let Vectors { matrix, keys, idf } = patterns.vectors(sample, MAX_WEIGHTS / classes);
        let fit = |class| separate(&matrix, sample, |row| labels[row] == class, job);
        let mut weights = job.map(0..if classes == 2 { 1 } else { classes }, fit)?;
        if classes == 2 {
            weights.push(weights[0].iter().map(|weight| -weight).collect());
        }
        let values = |column: usize| {
            let own = weights.iter().map(move |weights| weights[column] as f32);
            std::iter::once(idf[column]).chain(own).collect()
        };
        Ok(Self { patterns, table: keys.into_iter().zip((0..).map(values)).collect() })
    }

    pub fn is_for(&self, classes: usize) -> bool {
        self.table.has_width(classes + 1)
    }

    /// Shows `add` the terms of each class's score, with a step and the class. A pattern's term is
    /// shared between its first and its last step.
    pub fn read(&self, symbols: &[Symbol], mut add: impl FnMut(usize, usize, f64)) {
        let mut found = vec![];
        self.patterns.each(symbols, |own| {
            found.extend(self.table.get(own.key).map(|values| (own, values)));
        });
        found.sort_unstable_by_key(|(own, _)| own.key);
        let by_pattern = || {
            let same = found.chunk_by(|a, b| a.0.key == b.0.key);
            same.map(|same| (same, f64::from(tf_idf(same.len() as f32, same[0].1[0]))))
        };
        let length = by_pattern().map(|(_, value)| value * value).sum::<f64>().sqrt();
        for (same, value) in by_pattern().filter(|_| length > 0.0) {
            let share = value / length / (2 * same.len()) as f64;
            for step in same.iter().flat_map(|(own, _)| own.steps) {
                for (class, &weight) in same[0].1[1..].iter().enumerate() {
                    add(step, class, share * f64::from(weight));
                }
            }
        }
    }
}

/// The weights that put the rows that are `inside` above 1, and the others below −1.
fn separate(
    matrix: &SparseRows,
    sample: &Sample,
    inside: impl Fn(usize) -> bool,
    job: &Job,
) -> Result<Vec<f64>> {
    let (mut weights, mut duals) = (vec![0.0; matrix.width()], vec![0.0; matrix.height()]);
    let (mut order, mut stream) = (Vec::from_iter(0..matrix.height()), random::stream(0, 0));
    for _ in 0..MAX_PASSES {
        job.check()?;
        order.shuffle(&mut stream);
        let mut steepest: f64 = 0.0;
        for &row in &order {
            let entries = matrix.row(row).iter().map(|&(at, x)| (at as usize, f64::from(x)));
            let sign = if inside(row) { 1.0 } else { -1.0 };
            let ridge = 0.5 / (COST * sample.count(row) as f64);
            let score: f64 = entries.clone().map(|(at, x)| weights[at] * x).sum();
            let gradient = sign * score - 1.0 + ridge * duals[row];
            let change = (-gradient / (1.0 + ridge)).max(-duals[row]);
            if change != 0.0 {
                steepest = steepest.max(gradient.abs());
                duals[row] += change;
                entries.for_each(|(at, x)| weights[at] += sign * change * x);
            }
        }
        if steepest < TOLERANCE {
            break;
        }
    }
    Ok(weights)
}
