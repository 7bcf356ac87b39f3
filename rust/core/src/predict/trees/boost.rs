//! Stochastic gradient boosting (Friedman, 2002), from each state's own estimate.

use rand::RngExt;

use super::Forest;
use super::estimate::{Estimate, Example};
use super::grow::{Candidate, Grower, Sums};
use super::loss::Loss;
use super::tree::Tree;
use crate::Result;
use crate::numeric::quantile::{Tie, quantile};
use crate::predict::features::{Column, Table};
use crate::util::random::{Stream, stream};

/// The most rows that one tree is grown on, and their greatest share of all.
const MAX_ROWS: f64 = 16_000.0;
const MAX_SHARE: f64 = 0.7;
/// The chance that a tree may split a column.
const COLUMN_SHARE: f64 = 0.5;
/// With so few columns, every tree may split them all.
const FEW_COLUMNS: usize = 6;
/// The largest Newton step, in log-odds.
const MAX_STEP: f32 = 4.0;

/// How one kind of forest is grown.
#[derive(Clone, Copy)]
pub struct Settings {
    pub loss: Loss,
    /// The most levels of splits in a tree.
    pub depth: usize,
    /// The fewest rows in a leaf.
    pub min_rows: f32,
    /// The learning rate: the share of its step that a leaf takes.
    pub rate: f32,
    /// The standard errors by which the trees must lower the held-out loss, or there are none.
    pub min_z: f64,
    /// Boosting stops after so many trees that did not lower the held-out loss.
    pub patience: usize,
    /// The forest is fitted to a random sample of about so many rows at most.
    pub max_rows: usize,
    /// Whether only the columns that tell something by themselves may be split.
    pub screens: bool,
}

/// Something to estimate for each row of a table. A case's rows are next to each other.
pub struct Problem<'a> {
    pub table: Table,
    pub targets: Vec<f64>,
    pub columns: &'a [Column],
    pub settings: Settings,
    /// Whether to keep the trees of one fold, rather than grow them again on all the rows.
    pub is_thrifty: bool,
}

impl Problem<'_> {
    pub fn case(&self, row: u32) -> u32 {
        self.table.cases[row as usize]
    }

    /// A forest without trees: the estimate in each state, from these rows.
    pub(super) fn start(&self, rows: &[u32]) -> Forest {
        let example = |&row: &u32| Example {
            case: self.case(row),
            elapsed: self.table.elapsed[row as usize],
            target: self.targets[row as usize],
        };
        let of = |rows: &[u32], wider| {
            Estimate::new(self.settings.loss, &rows.iter().map(example).collect::<Vec<_>>(), wider)
        };
        let elsewhere = of(rows, None);
        let estimate = |(state, rows): (_, Vec<u32>)| (state, of(&rows, Some(elsewhere)));
        let states = self.table.by_state(rows.to_vec()).into_iter().map(estimate).collect();
        Forest { states, elsewhere, trees: vec![] }
    }
}

/// A forest that is being grown on some rows, with its scores for all rows.
pub struct Booster<'a> {
    problem: &'a Problem<'a>,
    candidates: &'a [Candidate],
    training: Vec<u32>,
    all: Vec<u32>,
    derivatives: Vec<Sums>,
    random: Stream,
    /// By row, its state's estimate and the sum of the trees.
    estimates: Vec<Estimate>,
    sums: Vec<f64>,
    pub forest: Forest,
}

impl<'a> Booster<'a> {
    pub fn new(problem: &'a Problem<'a>, candidates: &'a [Candidate], training: Vec<u32>) -> Self {
        let (forest, all) = (problem.start(&training), problem.table.rows());
        Self {
            problem,
            candidates,
            training,
            derivatives: vec![Sums::default(); all.len()],
            random: stream(0, 0),
            estimates: problem.table.states.iter().map(|&state| forest.estimate(state)).collect(),
            sums: vec![0.0; all.len()],
            all,
            forest,
        }
    }

    pub fn score(&self, row: u32) -> f64 {
        let estimate = self.estimates[row as usize];
        estimate.at(self.problem.table.elapsed[row as usize])
            + estimate.unit * self.sums[row as usize]
    }

    pub fn add_tree(&mut self) -> Result<()> {
        let tree = self.grow()?;
        tree.add(&self.problem.table, &self.all, &mut self.sums);
        self.forest.trees.push(tree);
        Ok(())
    }

    fn grow(&mut self) -> Result<Tree> {
        let Problem { table, targets, columns, settings, .. } = self.problem;
        let share = (MAX_ROWS / self.training.len() as f64).min(MAX_SHARE);
        let rows: Vec<u32> = if share < 0.25 {
            // One row from each short run takes far fewer draws.
            let runs = self.training.chunks((1.0 / share) as usize);
            runs.map(|run| run[self.random.random_range(0..run.len())]).collect()
        } else {
            self.training.iter().copied().filter(|_| self.random.random::<f64>() < share).collect()
        };
        for &row in &rows {
            let (score, row) = (self.score(row), row as usize);
            let unit = self.estimates[row].unit / self.forest.elsewhere.unit;
            self.derivatives[row] = settings.loss.derivatives(targets[row], score, unit as f32);
        }
        let is_few = settings.screens && self.candidates.len() <= FEW_COLUMNS;
        let drawn = |_: &Candidate| is_few || self.random.random_bool(COLUMN_SHARE);
        let candidates: Vec<Candidate> = self.candidates.iter().copied().filter(drawn).collect();
        let (derivatives, min_rows) = (&self.derivatives[..], settings.min_rows);
        let grower = Grower { table, columns, candidates: &candidates, derivatives, min_rows };
        grower.grow(&rows, settings.depth, &|rows| settings.rate * self.step(rows))
    }

    /// The value that would suit the rows of a leaf best.
    fn step(&self, rows: &[u32]) -> f32 {
        match self.problem.settings.loss {
            Loss::Logistic => {
                let add = |sum, &row: &u32| sum + self.derivatives[row as usize];
                rows.iter().fold(Sums::default(), add).step().clamp(-MAX_STEP, MAX_STEP)
            }
            Loss::Absolute => {
                let error = |&row: &u32| {
                    let unit = self.estimates[row as usize].unit;
                    ((self.problem.targets[row as usize] - self.score(row)) / unit, unit)
                };
                let mut errors: Vec<_> = rows.iter().map(error).collect();
                quantile(&mut errors, 0.5, Tie::Lower).unwrap_or(0.0) as f32
            }
        }
    }
}
