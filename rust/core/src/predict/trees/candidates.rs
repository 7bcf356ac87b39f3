//! Chooses the columns that a forest may split, and how much more a split on each must gain.

use super::boost::Problem;
use super::grow::{Candidate, Grower, Sums};
use crate::predict::features::Feature;

/// A split on the era must gain so many times more, since every new case falls on one side of it.
const ERA_PENALTY: f32 = 4.0;
/// The most columns that pass the screen, and the least that one of them gains by itself.
const MAX_SCREENED: usize = 16;
const MIN_GAIN: f32 = 7.0;
/// Noise gains about twice the logarithm of the number of columns. The best must gain this much more.
const MARGIN: f32 = 2.0;
const THRIFTY_MARGIN: f32 = 6.0;

impl Problem<'_> {
    /// The columns that may be split, each with the root of its design effect as its penalty.
    ///
    /// There are none if the forest is screened and no column tells more than noise would.
    pub(super) fn candidates(&self) -> Vec<Candidate> {
        let (rows, loss) = (self.table.rows(), self.settings.loss);
        let scores = self.start(&rows).scores(&self.table, &rows);
        let slope = |(&target, score)| loss.derivatives(target, score, 1.0);
        let derivatives: Vec<Sums> = self.targets.iter().zip(scores).map(slope).collect();
        let gains = |columns: &[usize]| {
            let plain = |&column: &usize| Candidate { column, penalty: 1.0 };
            let candidates: Vec<_> = columns.iter().map(plain).collect();
            let (table, min_rows) = (&self.table, self.settings.min_rows);
            let (candidates, derivatives) = (&candidates[..], &derivatives[..]);
            Grower { table, columns: self.columns, candidates, derivatives, min_rows }.gains(&rows)
        };
        let mut columns: Vec<usize> = (0..self.columns.len()).collect();
        let margin = if self.is_thrifty { THRIFTY_MARGIN } else { MARGIN };
        let beyond_noise = 2.0 * (columns.len() as f32).ln() + margin;
        let is_era = |column: usize| self.columns[column].feature == Feature::Start;
        if self.settings.screens {
            let gains = gains(&columns);
            if gains.iter().all(|&gain| gain < beyond_noise) {
                return vec![];
            }
            columns.retain(|&column| gains[column] >= MIN_GAIN);
            columns.sort_by(|&a, &b| gains[b].total_cmp(&gains[a]));
            columns.truncate(MAX_SCREENED);
            columns.sort_unstable();
        }
        if self.is_thrifty {
            // Judging the era takes two more forests.
            columns.retain(|&column| !is_era(column) || gains(&[column])[0] >= beyond_noise);
        }
        let effects = self.design_effects(&columns, &derivatives);
        let candidate = |(column, effect): (usize, Option<f64>)| {
            let penalty = effect?.max(1.0).sqrt() as f32;
            Some(Candidate {
                column,
                penalty: penalty * if is_era(column) { ERA_PENALTY } else { 1.0 },
            })
        };
        columns.into_iter().zip(effects).filter_map(candidate).collect()
    }

    /// For each of `columns` that varies, the variance of `Σ gradient × centred bin` when cases are
    /// independent, over its variance if rows were. Without it, whatever tells cases apart would seem
    /// to predict.
    fn design_effects(&self, columns: &[usize], derivatives: &[Sums]) -> Vec<Option<f64>> {
        let (rows, width) = (self.table.rows(), columns.len());
        let bins = |row: u32| {
            let bins = self.table.row(row);
            columns.iter().map(move |&column| f64::from(bins[column]))
        };
        let mut means = vec![0.0; width];
        for &row in &rows {
            means.iter_mut().zip(bins(row)).for_each(|(sum, bin)| *sum += bin);
        }
        means.iter_mut().for_each(|sum| *sum /= rows.len() as f64);
        let [mut by_case, mut by_row, mut sums] = [(); 3].map(|()| vec![0.0; width]);
        for case in rows.chunk_by(|&a, &b| self.case(a) == self.case(b)) {
            for &row in case {
                let gradient = f64::from(derivatives[row as usize].gradient);
                let terms = bins(row).zip(&means).map(|(bin, mean)| gradient * (bin - mean));
                for ((sum, squares), term) in sums.iter_mut().zip(&mut by_row).zip(terms) {
                    (*sum, *squares) = (*sum + term, *squares + term * term);
                }
            }
            for (squares, sum) in by_case.iter_mut().zip(&mut sums) {
                *squares += std::mem::take(sum).powi(2);
            }
        }
        let effect = |(by_case, by_row): (f64, f64)| (by_row > 0.0).then(|| by_case / by_row);
        by_case.into_iter().zip(by_row).map(effect).collect()
    }
}
