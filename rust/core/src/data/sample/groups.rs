//! The groups of rows that are independent of each other, where rows are pieces of longer cases.
//!
//! The sessions of one user, or the windows of one stream, are alike. A test or a hold-out that parts
//! them takes one case's habits for evidence, so it must keep each group whole.

use rustc_hash::FxHashMap;

use super::Sample;

/// With fewer cases than this, too few splits of them exist, and they are cut into blocks.
const LEAST_CASES: usize = 5;
/// The fewest and the most blocks. Between those, they are as many as each has rows.
const BLOCKS: [usize; 2] = [10, 32];

/// A partition of a sample's rows.
#[derive(Clone, Debug)]
pub struct Groups {
    /// Each row's group. They are numbered in order of first sight.
    pub of_row: Vec<u32>,
    /// The number of groups.
    pub len: usize,
}

impl Groups {
    /// The groups of rows with equal keys.
    fn by_key<K: std::hash::Hash + Eq>(keys: impl Iterator<Item = K>) -> Self {
        let mut numbers = FxHashMap::default();
        let number = |key| {
            let next = numbers.len() as u32;
            *numbers.entry(key).or_insert(next)
        };
        Self { of_row: keys.map(number).collect(), len: numbers.len() }
    }

    /// Each of so many rows by itself.
    pub fn singletons(len: usize) -> Self {
        Self { of_row: (0..len as u32).collect(), len }
    }

    /// For each group, the sum of `value` over its rows.
    pub fn sums(&self, value: impl Fn(usize) -> u64) -> Vec<u64> {
        let mut sums = vec![0; self.len];
        self.of_row.iter().enumerate().for_each(|(row, &group)| sums[group as usize] += value(row));
        sums
    }

    fn unless_singletons(self) -> Option<Self> {
        (self.len < self.of_row.len()).then_some(self)
    }
}

impl Sample {
    /// The rows of each case, or `None` if no two rows are pieces of one.
    pub fn whole_cases(&self) -> Option<Groups> {
        let keys = (0..).zip(self.cases.as_deref()?).map(|(row, case)| case.ok_or::<usize>(row));
        Groups::by_key(keys).unless_singletons()
    }

    /// The groups that a test or a split keeps whole, or `None` if every trace may go its own way.
    ///
    /// They are the cases. Where those are few, or one has most of the rows, they are blocks of a
    /// case's consecutive rows.
    pub fn independent_groups(&self) -> Option<Groups> {
        let cases = self.whole_cases()?;
        let (sizes, mut seen) = (cases.sums(|_| 1), vec![0; cases.len]);
        let block_size = self.len().div_ceil(self.len().isqrt().clamp(BLOCKS[0], BLOCKS[1]));
        let keys = cases.of_row.iter().map(|&case| {
            let (size, before) = (sizes[case as usize] as usize, seen[case as usize]);
            seen[case as usize] += 1;
            let is_cut = cases.len < LEAST_CASES || 2 * size > self.len();
            (case, if is_cut { before * size.div_ceil(block_size) / size } else { 0 })
        });
        Groups::by_key(keys).unless_singletons()
    }
}
