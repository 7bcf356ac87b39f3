//! Solves `x = b + xA`, the equation of expected visits, for a sparse `A` whose powers vanish.

use crate::{Error, Job, Result};

/// Systems up to this size are solved by elimination.
const DENSE: usize = 200;
/// And up to this size where iterating stalls, as it does on a long walk to and fro.
const DENSE_IF_STALLED: usize = 4096;
/// The iteration ends when the residual is this small beside the solution.
const TOLERANCE: f64 = 1e-15;
/// A residual this small is accepted once it stops falling: rounding is all that is left.
const ROUNDING: f64 = 1e-12;
/// GMRES keeps this many vectors at first, and doubles them when it stalls.
const BASIS: usize = 24;
/// The most numbers in GMRES's vectors.
const BASIS_ROOM: usize = 1 << 27;

/// A square sparse matrix of flows, built one row at a time.
///
/// ```
/// use pdfalearn::{Job, numeric::flows::Flows};
///
/// let mut flows = Flows::default();
/// flows.push_row([(0, 0.5), (1, 0.25)]);
/// flows.push_row([]);
/// assert_eq!(flows.visits(0, &Job::default())?, [2.0, 0.5]);
/// # Ok::<(), pdfalearn::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct Flows {
    ends: Vec<usize>,
    entries: Vec<(u32, f64)>,
}

impl Flows {
    /// Adds the next row as `(column, weight)` pairs. A column may repeat, and a weight be negative.
    pub fn push_row(&mut self, entries: impl IntoIterator<Item = (u32, f64)>) {
        self.entries.extend(entries);
        self.ends.push(self.entries.len());
    }

    /// The `x` with `x = e + xA`, where `e` is one unit at `start`.
    pub fn visits(&self, start: usize, job: &Job) -> Result<Vec<f64>> {
        let mut source = vec![0.0; self.ends.len()];
        source[start] = 1.0;
        let solution = if source.len() <= DENSE {
            self.eliminate(&source, job)?
        } else {
            self.iterate(&source, &self.reverse_postorder(start), job)?
        };
        if solution.iter().all(|x| x.is_finite()) { Ok(solution) } else { Err(unsolved()) }
    }

    fn row(&self, row: usize) -> &[(u32, f64)] {
        &self.entries[row.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[row]]
    }

    /// Gaussian elimination with partial pivoting on the transposed system.
    fn eliminate(&self, source: &[f64], job: &Job) -> Result<Vec<f64>> {
        let n = source.len();
        let mut rows = vec![vec![0.0; n + 1]; n];
        for (from, &amount) in source.iter().enumerate() {
            rows[from][from] += 1.0;
            rows[from][n] = amount;
            self.row(from).iter().for_each(|&(to, weight)| rows[to as usize][from] -= weight);
        }
        for k in 0..n {
            job.check()?;
            let best =
                (k..n).max_by(|&a, &b| f64::abs(rows[a][k]).total_cmp(&f64::abs(rows[b][k])));
            rows.swap(k, best.unwrap_or(k));
            let (done, rest) = rows.split_at_mut(k + 1);
            for row in rest.iter_mut().filter(|row| row[k] != 0.0) {
                let factor = row[k] / done[k][k];
                add_scaled(&mut row[k..], -factor, &done[k][k..]);
            }
        }
        let mut x = vec![0.0; n];
        for k in (0..n).rev() {
            x[k] = (rows[k][n] - dot(&rows[k][k + 1..n], &x[k + 1..])) / rows[k][k];
        }
        Ok(x)
    }

    /// The rows that `start` reaches, ordered so that only edges that close a cycle point back.
    fn reverse_postorder(&self, start: usize) -> Vec<u32> {
        let mut seen = vec![false; self.ends.len()];
        let (mut order, mut stack) = (vec![], vec![(start as u32, self.row(start).iter())]);
        seen[start] = true;
        while let Some((row, entries)) = stack.last_mut() {
            if let Some(&(to, _)) = entries.find(|entry| !seen[entry.0 as usize]) {
                seen[to as usize] = true;
                stack.push((to, self.row(to as usize).iter()));
            } else {
                order.push(*row);
                stack.pop();
            }
        }
        order.reverse();
        order
    }

    /// One Gauss-Seidel sweep: moves each row's pending flow on, and returns what passed each row.
    /// Flow that went back to an earlier row is left in `pending`.
    fn sweep(&self, pending: &mut [f64], order: &[u32]) -> Vec<f64> {
        let mut passed = vec![0.0; pending.len()];
        for &row in order {
            let entries = self.row(row as usize);
            let looping: f64 =
                entries.iter().filter(|entry| entry.0 == row).map(|entry| entry.1).sum();
            let amount = pending[row as usize] / (1.0 - looping);
            entries.iter().for_each(|&(to, weight)| pending[to as usize] += amount * weight);
            pending[row as usize] = 0.0;
            passed[row as usize] = amount;
        }
        passed
    }

    /// Restarted GMRES for the `y` with `y - leftover(y) = source`; sweeping `y` gives the solution.
    fn iterate(&self, source: &[f64], order: &[u32], job: &Job) -> Result<Vec<f64>> {
        let apply = |y: &[f64]| {
            let mut leftover = y.to_vec();
            self.sweep(&mut leftover, order);
            y.iter().zip(leftover).map(|(y, leftover)| y - leftover).collect::<Vec<f64>>()
        };
        let (mut y, mut previous, mut size) = (source.to_vec(), f64::INFINITY, BASIS);
        loop {
            let mut residual = source.to_vec();
            add_scaled(&mut residual, -1.0, &apply(&y));
            let (norm, scale) = (dot(&residual, &residual).sqrt(), dot(&y, &y).sqrt());
            let stalled = norm > 0.5 * previous;
            if norm <= scale * if stalled { ROUNDING } else { TOLERANCE } {
                return Ok(self.sweep(&mut y, order));
            }
            size *= 1 + usize::from(stalled);
            if size > 4 * BASIS && y.len() <= DENSE_IF_STALLED {
                return self.eliminate(source, job);
            }
            if !norm.is_finite() || size * y.len().max(size) > BASIS_ROOM {
                return Err(unsolved());
            }
            previous = norm;
            let step = gmres_step(apply, residual, size, 0.1 * TOLERANCE * scale, job)?;
            add_scaled(&mut y, 1.0, &step);
        }
    }
}

/// The vector in a Krylov space of up to `size` dimensions that `apply` brings nearest to `residual`.
fn gmres_step(
    apply: impl Fn(&[f64]) -> Vec<f64>,
    mut residual: Vec<f64>,
    size: usize,
    target: f64,
    job: &Job,
) -> Result<Vec<f64>> {
    let mut right = vec![normalize(&mut residual)];
    let mut basis = vec![residual];
    let (mut columns, mut rotations) = (Vec::<Vec<f64>>::new(), Vec::<(f64, f64)>::new());
    for k in 0..size {
        job.check()?;
        let mut next = apply(&basis[k]);
        let mut column = vec![];
        for vector in &basis {
            let share = dot(&next, vector);
            add_scaled(&mut next, -share, vector);
            column.push(share);
        }
        let below = normalize(&mut next);
        for (i, &(cos, sin)) in rotations.iter().enumerate() {
            (column[i], column[i + 1]) =
                (cos * column[i] + sin * column[i + 1], cos * column[i + 1] - sin * column[i]);
        }
        let length = column[k].hypot(below);
        let (cos, sin) = (column[k] / length, below / length);
        column[k] = length;
        rotations.push((cos, sin));
        columns.push(column);
        right.push(-sin * right[k]);
        right[k] *= cos;
        if right[k + 1].abs() <= target || below <= f64::EPSILON * length {
            break;
        }
        basis.push(next);
    }
    let mut step = vec![0.0; basis[0].len()];
    for (k, column) in columns.iter().enumerate().rev() {
        let weight = right[k] / column[k];
        add_scaled(&mut right[..k], -weight, column);
        add_scaled(&mut step, weight, &basis[k]);
    }
    Ok(step)
}

fn unsolved() -> Error {
    Error::Limit("the model's words are too long on average to sum over in floating point".into())
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn add_scaled(sum: &mut [f64], factor: f64, term: &[f64]) {
    sum.iter_mut().zip(term).for_each(|(sum, term)| *sum += factor * term);
}

fn normalize(vector: &mut [f64]) -> f64 {
    let norm = dot(vector, vector).sqrt();
    vector.iter_mut().for_each(|x| *x /= norm);
    norm
}
