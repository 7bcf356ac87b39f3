//! The inverse of a small dense matrix, for when every one of its columns is wanted.

use super::iterate::add_scaled;
use crate::{Job, Result};

/// Inverts the rows in place, by Gauss-Jordan elimination.
///
/// It does not pivot, which is stable for `I - A` with `A` a chain that ends, and for its inverse.
pub fn invert(rows: &mut [Vec<f64>], job: &Job) -> Result<()> {
    for k in 0..rows.len() {
        job.check()?;
        let mut pivot_row = std::mem::take(&mut rows[k]);
        let pivot = std::mem::replace(&mut pivot_row[k], 1.0);
        pivot_row.iter_mut().for_each(|entry| *entry /= pivot);
        for row in rows.iter_mut().filter(|row| row.get(k).is_some_and(|&entry| entry != 0.0)) {
            let factor = std::mem::take(&mut row[k]);
            add_scaled(row, -factor, &pivot_row);
        }
        rows[k] = pivot_row;
    }
    Ok(())
}
