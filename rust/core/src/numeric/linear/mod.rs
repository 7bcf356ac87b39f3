//! Solves `x = b + Ax` for a sparse matrix `A` whose powers vanish.
//!
//! Small systems are solved by eliminating rows. Large ones are solved by iterating, with a check of
//! the residual. Where that is slow or fails, the two methods take turns: more and more rows are
//! eliminated, and what is left is iterated. Eliminating removes the short cycles that slow iteration.

mod dense;
mod eliminate;
mod iterate;

pub(crate) use dense::invert;
use eliminate::Elimination;

use crate::{Error, Job, Result};

/// Systems up to this many rows are not iterated.
const SMALL: usize = 200;
/// The entries that elimination may write in its first turn, and in its last. Each turn has four
/// times as many as the one before.
const WORK: (usize, usize) = (1 << 23, 1 << 33);
/// In a large system, the first turn may write each entry this many times.
const REWRITES: usize = 16;

/// A square sparse matrix, built one row at a time.
///
/// ```
/// use pdfalearn::{Job, numeric::linear::Matrix};
///
/// let mut matrix = Matrix::default();
/// matrix.push_row([(0, 0.5), (1, 0.25)]);
/// matrix.push_row([]);
/// assert_eq!(matrix.visits(0, &Job::default())?, [2.0, 0.5]);
/// assert_eq!(matrix.solve(&[0.0, 1.0], &Job::default())?, [0.5, 1.0]);
/// # Ok::<(), pdfalearn::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct Matrix {
    ends: Vec<usize>,
    columns: Vec<u32>,
    weights: Vec<f64>,
}

/// A system in which every row has a way to a finite reward, and none has a loop.
struct System {
    matrix: Matrix,
    /// What each row's weights lack of 1.
    exits: Vec<f64>,
    rewards: Vec<f64>,
    /// Whether nothing is negative, so that each value can have a small relative error.
    is_chain: bool,
}

impl Matrix {
    /// Adds the next row as `(column, weight)` pairs. A column may repeat.
    pub fn push_row(&mut self, entries: impl IntoIterator<Item = (u32, f64)>) {
        for (column, weight) in entries {
            self.columns.push(column);
            self.weights.push(weight);
        }
        self.ends.push(self.columns.len());
    }

    /// The `x` with `x = rewards + Ax`, to a small error beside its largest value.
    ///
    /// Weights may be negative.
    pub fn solve(&self, rewards: &[f64], job: &Job) -> Result<Vec<f64>> {
        let values = self.solve_with(None, rewards, job)?;
        if values.iter().all(|x| x.is_finite()) { Ok(values) } else { Err(unsolved()) }
    }

    /// The `x` with `x = e + xA`, where `e` is one unit at `start`: the expected visits to each row.
    pub fn visits(&self, start: usize, job: &Job) -> Result<Vec<f64>> {
        let mut source = vec![0.0; self.len()];
        source[start] = 1.0;
        self.transposed().solve(&source, job)
    }

    /// For a Markov chain that ends, the expected sum of the rewards from each row on.
    ///
    /// A row and its chance in `exits` sum to 1. No reward is negative, but one may be infinite. Every
    /// value has a small *relative* error, however tiny it is and however near to 1 a loop is.
    pub fn totals(&self, exits: &[f64], rewards: &[f64], job: &Job) -> Result<Vec<f64>> {
        let values = self.solve_with(Some(exits), rewards, job)?;
        if values.iter().any(|x| x.is_nan()) { Err(unsolved()) } else { Ok(values) }
    }

    fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    fn span(&self, row: usize) -> std::ops::Range<usize> {
        row.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[row]
    }

    fn row(&self, row: usize) -> impl Iterator<Item = (u32, f64)> + Clone {
        let span = self.span(row);
        self.columns[span.clone()].iter().copied().zip(self.weights[span].iter().copied())
    }

    /// The matrix whose rows are this one's columns.
    pub fn transposed(&self) -> Self {
        let mut ends = vec![0; self.len()];
        self.columns.iter().for_each(|&column| ends[column as usize] += 1);
        // Each end starts at its row's first entry, and moves on as the row is filled.
        ends.iter_mut().fold(0, |start, end| start + std::mem::replace(end, start));
        let (mut columns, mut weights) =
            (vec![0; self.columns.len()], vec![0.0; self.columns.len()]);
        for row in 0..self.len() {
            for (column, weight) in self.row(row) {
                let end = &mut ends[column as usize];
                (columns[*end], weights[*end]) = (row as u32, weight);
                *end += 1;
            }
        }
        Self { ends, columns, weights }
    }

    /// The rows that `starts` reach, ordered so that only entries that close a cycle point back.
    fn reverse_postorder(&self, starts: impl Iterator<Item = usize>) -> Vec<usize> {
        let (mut is_seen, mut order, mut stack) = (vec![false; self.len()], vec![], vec![]);
        for start in starts {
            if !std::mem::replace(&mut is_seen[start], true) {
                stack.push((start, self.span(start)));
            }
            while let Some((row, span)) = stack.last_mut() {
                let mut columns = span.map(|entry| self.columns[entry] as usize);
                if let Some(next) = columns.find(|&next| !is_seen[next]) {
                    is_seen[next] = true;
                    stack.push((next, self.span(next)));
                } else {
                    order.push(*row);
                    stack.pop();
                }
            }
        }
        order.reverse();
        order
    }

    /// Rows that reach no reward are exactly 0, and those that reach an infinite one are infinite.
    fn solve_with(&self, exits: Option<&[f64]>, rewards: &[f64], job: &Job) -> Result<Vec<f64>> {
        let (sources, mut values) = (self.transposed(), vec![0.0; self.len()]);
        let reaching = |wanted: fn(f64) -> bool| {
            sources.reverse_postorder((0..self.len()).filter(|&row| wanted(rewards[row])))
        };
        reaching(f64::is_infinite).into_iter().for_each(|row| values[row] = f64::INFINITY);
        let mut open = reaching(|reward| reward != 0.0);
        open.retain(|&row| values[row] == 0.0);
        drop(sources);
        let solved = self.restricted(&open, exits, rewards).solve(job)?;
        open.into_iter().zip(solved).for_each(|(row, value)| values[row] = value);
        Ok(values)
    }

    /// The system of the `open` rows, in that order, each solved for its loop.
    fn restricted(&self, open: &[usize], exits: Option<&[f64]>, rewards: &[f64]) -> System {
        let mut places = vec![None; self.len()];
        (0..).zip(open).for_each(|(place, &row)| places[row] = Some(place));
        let mut system = System {
            matrix: Self::default(),
            exits: vec![],
            rewards: vec![],
            is_chain: exits.is_some(),
        };
        for &row in open {
            let (mut looping, mut moving, mut leaving) = (0.0, 0.0, 0.0);
            for (column, weight) in self.row(row) {
                *match places[column as usize] {
                    _ if column as usize == row => &mut looping,
                    Some(_) => &mut moving,
                    None => &mut leaving,
                } += weight;
            }
            // In a chain the chance of not looping is a sum, which keeps the digits that `1 - p` loses.
            let (exit, total) = match exits {
                Some(exits) => (exits[row] + leaving, exits[row] + leaving + moving),
                None => (1.0 - looping - moving, 1.0 - looping),
            };
            let others = self.row(row).filter(|entry| entry.0 as usize != row);
            system.matrix.push_row(
                others.filter_map(|(to, weight)| Some((places[to as usize]?, weight / total))),
            );
            system.exits.push(exit / total);
            system.rewards.push(rewards[row] / total);
        }
        system
    }
}

impl System {
    fn solve(&self, job: &Job) -> Result<Vec<f64>> {
        if self.matrix.len() > SMALL
            && let Some(values) = self.iterate(0, job)?
        {
            return Ok(values);
        }
        let (mut elimination, mut work) =
            (Elimination::new(self), WORK.0.max(REWRITES * self.matrix.columns.len()).min(WORK.1));
        while work <= WORK.1 {
            elimination.advance(work, job)?;
            if let Some(values) = elimination.rest(self.is_chain).iterate(work, job)? {
                return Ok(elimination.substitute_back(values));
            }
            work *= 4;
        }
        Err(unsolved())
    }
}

fn unsolved() -> Error {
    Error::Limit("the model's traces are too long on average to sum over in floating point".into())
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::util::random::stream;

    #[test]
    fn iterating_agrees_with_eliminating_or_gives_up_where_the_chain_hardly_ends() {
        let (job, mut stream) = (Job::default(), stream(0, 0));
        for (scale, converges) in [(0.9, true), (1e-3, true), (1e-9, false), (1e-50, false)] {
            // The second half is a chain of its own, whose rewards are tiny and whose exits are scaled.
            let (mut matrix, mut exits, mut rewards) = (Matrix::default(), vec![], vec![]);
            for id in 0..120 {
                let (first, scale, unit) = if id < 60 { (0, 0.5, 1.0) } else { (60, scale, 1e-30) };
                let exit = scale * stream.random::<f64>();
                let targets =
                    [(id + 1) % 60, stream.random_range(0..60), stream.random_range(0..60)];
                matrix.push_row(targets.map(|to| (first + to, (1.0 - exit) / 3.0)));
                exits.push(exit);
                rewards.push(unit * exit * stream.random::<f64>());
            }
            let system = matrix.restricted(&Vec::from_iter(0..120), Some(&exits), &rewards);
            let iterated = system.iterate(1, &job).unwrap();
            assert_eq!(iterated.is_some(), converges, "at {scale}");
            let eliminated = matrix.totals(&exits, &rewards, &job).unwrap();
            for (iterated, eliminated) in iterated.iter().flatten().zip(eliminated) {
                assert!((iterated / eliminated - 1.0).abs() < 1e-11);
            }
        }
    }
}
