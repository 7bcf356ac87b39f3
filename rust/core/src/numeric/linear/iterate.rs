//! Restarted GMRES (Saad and Schultz, 1986), preconditioned by Gauss-Seidel sweeps.
//!
//! A small residual is no proof for a chain that hardly ends, so a chain's error is bounded too. If each
//! residual is at most `e` times its value `x`, the errors are at most `e` times the solution `y` of
//! `y = x + Ay`. A rough `y` is enough to show that.

use super::System;
use crate::{Job, Result};

/// The iteration ends when the residual is this small beside the solution.
const TOLERANCE: f64 = 2e-15;
/// A residual this many times as large is accepted once it stops falling: rounding is all that is left.
const ROUNDING: f64 = 500.0;
/// The proven relative error of a chain's values. The real one is about a hundredth of it.
const MAX_ERROR: f64 = 2e-10;
/// GMRES keeps this many vectors at first, and doubles them when it stalls.
const BASIS: usize = 24;
/// The most numbers in GMRES's vectors.
const BASIS_ROOM: usize = 1 << 27;

/// What each row's residual is measured against.
#[derive(Clone, Copy)]
enum Scale<'a> {
    Largest,
    Own,
    Given(&'a [f64]),
}

impl System {
    /// The solution, unless it cannot be found or checked. More `work` allows a larger basis.
    ///
    /// With none, a chain is given up as soon as it converges slowly.
    pub(super) fn iterate(&self, work: usize, job: &Job) -> Result<Option<Vec<f64>>> {
        let size = self.matrix.len().max(1);
        let max_basis = (work / size / 4).isqrt().max(4 * BASIS).min(BASIS_ROOM / size);
        let max_basis = if work == 0 && self.is_chain { 0 } else { max_basis };
        let refine = |values: &mut Vec<f64>, rewards: &[f64], scale: Scale<'_>, tolerance| {
            self.refine(values, rewards, scale, tolerance, max_basis, job)
        };
        let mut values = vec![0.0; self.matrix.len()];
        if !self.is_chain {
            let residual = refine(&mut values, &self.rewards, Scale::Largest, TOLERANCE)?;
            return Ok((residual <= ROUNDING * TOLERANCE).then_some(values));
        }
        // Rounding alone would pass the allowed error, if the chain takes this long to end.
        if size > 1 && largest(&self.exits) * MAX_ERROR < f64::EPSILON {
            return Ok(None);
        }
        // The values must be roughly right before they can scale their own residuals.
        if refine(&mut values, &self.rewards, Scale::Largest, 1e-6)? > 1e-6 {
            return Ok(None);
        }
        let residual = refine(&mut values, &self.rewards, Scale::Own, TOLERANCE)?;
        if residual > ROUNDING * TOLERANCE || values.iter().any(|&value| value < 0.0) {
            return Ok(None);
        }
        let rewards = values.iter().map(|value| value.max(f64::MIN_POSITIVE)).collect::<Vec<_>>();
        let mut bounds = vec![0.0; values.len()];
        let slack = refine(&mut bounds, &rewards, Scale::Given(&rewards), 0.25)?;
        let is_close = |(bound, value): (&f64, &f64)| {
            (residual + f64::EPSILON) * bound.abs() <= (1.0 - slack) * MAX_ERROR * value
        };
        Ok((slack <= 0.25 && bounds.iter().zip(&rewards).all(is_close)).then_some(values))
    }

    /// One Gauss-Seidel sweep, in place.
    fn sweep(&self, values: &mut [f64], rewards: Option<&[f64]>) {
        for row in 0..values.len() {
            let (span, mut later) = (self.matrix.span(row), 0.0);
            let (columns, weights) =
                (&self.matrix.columns[span.clone()], &self.matrix.weights[span]);
            for entry in 0..columns.len() {
                later += weights[entry] * values[columns[entry] as usize];
            }
            values[row] = rewards.map_or(0.0, |rewards| rewards[row]) + later;
        }
    }

    /// Improves `values` until their scaled residual is within `tolerance` or stops falling, and returns it.
    fn refine(
        &self,
        values: &mut Vec<f64>,
        rewards: &[f64],
        scale: Scale<'_>,
        tolerance: f64,
        max_basis: usize,
        job: &Job,
    ) -> Result<f64> {
        let (mut previous, mut basis) = (f64::INFINITY, BASIS);
        loop {
            let before = values.clone();
            self.sweep(values, Some(rewards));
            let mut scales = match scale {
                Scale::Largest => vec![largest(values); values.len()],
                Scale::Own => {
                    values.iter().zip(&before).map(|(a, b)| a.abs().max(b.abs())).collect()
                }
                Scale::Given(scales) => scales.to_vec(),
            };
            scales.iter_mut().for_each(|scale| *scale = scale.max(f64::MIN_POSITIVE));
            let changes = values.iter().zip(&before).zip(&scales);
            let residual: Vec<f64> =
                changes.map(|((new, old), scale)| (new - old) / scale).collect();
            let (worst, norm) = (largest(&residual), dot(&residual, &residual).sqrt());
            if !norm.is_finite() {
                return Ok(f64::INFINITY);
            }
            let is_stalled = norm > previous * if max_basis == 0 { 0.01 } else { 0.5 };
            basis *= 1 + usize::from(is_stalled);
            if worst <= tolerance
                || basis > max_basis.max(BASIS)
                || (is_stalled && worst <= ROUNDING * TOLERANCE)
            {
                return Ok(worst);
            }
            previous = norm;
            let apply = |vector: &[f64]| {
                let mut moved: Vec<f64> =
                    vector.iter().zip(&scales).map(|(x, scale)| x * scale).collect();
                self.sweep(&mut moved, None);
                moved
                    .iter_mut()
                    .zip(vector)
                    .zip(&scales)
                    .for_each(|((moved, x), scale)| *moved = x - *moved / scale);
                moved
            };
            // The largest entry of the residual falls about as its norm does.
            let step = gmres_step(apply, residual, basis, 0.1 * tolerance * norm / worst, job)?;
            let steps = before.iter().zip(step).zip(&scales);
            *values = steps.map(|((old, step), scale)| old + step * scale).collect();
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

fn largest(vector: &[f64]) -> f64 {
    vector.iter().fold(0.0, |most, x| x.abs().max(most))
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    // Separate sums let the processor add several products at once.
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        (0..8).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}

pub(super) fn add_scaled(sum: &mut [f64], factor: f64, term: &[f64]) {
    sum.iter_mut().zip(term).for_each(|(sum, term)| *sum += factor * term);
}

fn normalize(vector: &mut [f64]) -> f64 {
    let norm = dot(vector, vector).sqrt();
    vector.iter_mut().for_each(|x| *x /= norm);
    norm
}
