//! A sparse matrix by rows, and its products with narrow dense matrices.

use rustc_hash::FxHashMap;

/// A matrix in compressed sparse rows. Dense matrices beside it are flat, row after row.
#[derive(Clone, Debug)]
pub struct SparseRows {
    offsets: Vec<usize>,
    entries: Vec<(u32, f32)>,
    width: usize,
}

impl SparseRows {
    /// A matrix of so many columns, with no rows yet.
    pub fn new(width: usize) -> Self {
        Self { offsets: vec![0], entries: vec![], width }
    }

    /// How often each row has each key, and the key of each column. `keys` lists those of a row.
    pub fn counting(rows: usize, mut keys: impl FnMut(usize, &mut Vec<u64>)) -> (Self, Vec<u64>) {
        let (mut matrix, mut columns) = (Self::new(0), FxHashMap::default());
        let (mut all, mut own) = (vec![], vec![]);
        for row in 0..rows {
            own.clear();
            keys(row, &mut own);
            own.sort_unstable();
            matrix.push_row(own.chunk_by(u64::eq).map(|same| {
                let column = columns.entry(same[0]).or_insert_with(|| {
                    all.push(same[0]);
                    all.len() as u32 - 1
                });
                (*column, same.len() as f32)
            }));
        }
        (Self { width: all.len(), ..matrix }, all)
    }

    /// Adds a row of columns and values.
    pub fn push_row(&mut self, entries: impl IntoIterator<Item = (u32, f32)>) {
        self.entries.extend(entries);
        self.offsets.push(self.entries.len());
    }

    /// The number of rows.
    pub fn height(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The columns and values of a row.
    #[inline]
    pub fn row(&self, row: usize) -> &[(u32, f32)] {
        &self.entries[self.offsets[row]..self.offsets[row + 1]]
    }

    /// The matrix with 1 in the place of every entry.
    pub fn presence(&self) -> Self {
        let entries = self.entries.iter().map(|entry| (entry.0, 1.0)).collect();
        Self { offsets: self.offsets.clone(), entries, width: self.width }
    }

    /// The product with `dense`, which has `size` columns and a row for each column of this matrix.
    pub fn times(&self, dense: &[f64], size: usize) -> Vec<f64> {
        let mut product = vec![0.0; self.height() * size];
        for (row, sums) in product.chunks_mut(size).enumerate() {
            for &(column, value) in self.row(row) {
                add_multiple(sums, &dense[column as usize * size..][..size], value);
            }
        }
        product
    }

    /// The product of the transpose with `dense`, which has `size` columns and as many rows as this.
    pub fn transposed_times(&self, dense: &[f64], size: usize) -> Vec<f64> {
        let mut product = vec![0.0; self.width * size];
        for (row, terms) in dense.chunks(size).enumerate() {
            for &(column, value) in self.row(row) {
                add_multiple(&mut product[column as usize * size..][..size], terms, value);
            }
        }
        product
    }
}

#[inline]
fn add_multiple(sums: &mut [f64], terms: &[f64], factor: f32) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += f64::from(factor) * term);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_are_those_of_the_dense_matrix() {
        let rows: [&[u64]; 3] = [&[7, 3, 7], &[], &[9, 3]];
        let (matrix, keys) = SparseRows::counting(3, |row, keys| keys.extend(rows[row]));
        // The dense matrix is [[1, 2, 0], [0, 0, 0], [1, 0, 1]].
        assert_eq!(keys, [3, 7, 9]);
        let dense = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
        assert_eq!(matrix.times(&dense, 2), [7.0, 10.0, 0.0, 0.0, 6.0, 8.0]);
        assert_eq!(matrix.transposed_times(&dense, 2), [6.0, 8.0, 2.0, 4.0, 5.0, 6.0]);
        assert_eq!(matrix.presence().times(&[1.0; 3], 1), [2.0, 0.0, 2.0]);
    }
}
