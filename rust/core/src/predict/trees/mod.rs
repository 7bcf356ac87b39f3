//! Sums of small trees that correct an estimate for each state.

mod boost;
mod candidates;
mod estimate;
mod grow;
mod loss;
mod tree;
mod validate;

use serde::{Deserialize, Serialize};

pub use self::boost::{Problem, Settings};
use self::estimate::Estimate;
pub use self::grow::{Candidate, Grower, Sums};
pub use self::loss::{Loss, median, probability};
pub use self::tree::{Split, Test, Tree};
pub use self::validate::{HeldOut, fit, z_score};
use super::features::{Column, Table};
use crate::StateId;

/// A prefix's score is its state's estimate, corrected by the sum of the trees' values.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Forest {
    /// Ascending states, each with its estimate.
    states: Vec<(StateId, Estimate)>,
    /// The estimate in every other state.
    elsewhere: Estimate,
    pub trees: Vec<Tree>,
}

impl Forest {
    fn estimate(&self, state: StateId) -> Estimate {
        let found = self.states.binary_search_by_key(&state, |&(state, _)| state);
        found.map_or(self.elsewhere, |index| self.states[index].1)
    }

    pub fn scores(&self, table: &Table, rows: &[u32]) -> Vec<f64> {
        let mut sums = vec![0.0; rows.len()];
        self.trees.iter().for_each(|tree| tree.add(table, rows, &mut sums));
        let score = |(&row, sum): (&u32, f64)| {
            let estimate = self.estimate(table.states[row as usize]);
            estimate.at(table.elapsed[row as usize]) + estimate.unit * sum
        };
        rows.iter().zip(sums).map(score).collect()
    }

    pub fn splits(&self) -> impl Iterator<Item = &Split> {
        self.trees.iter().flat_map(Tree::splits)
    }

    pub fn fits(&self, columns: &[Column]) -> bool {
        self.states.is_sorted_by(|a, b| a.0 < b.0) && self.splits().all(|split| split.fits(columns))
    }
}
