//! How a band of the clock changes the duration of one edge. Each band has a weight for each *cell*.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::{is_distribution, pick};
use crate::model::marked::{Family, Mixture};
use crate::numeric::log_add;
use crate::util::random::Stream;

/// A deadline's first two cells are for a duration of 0, and for one that follows the edge's law.
pub(super) const AT_ONCE: usize = 0;
pub(super) const UNBOUND: usize = 1;
pub(super) const FIRST_SPAN: usize = 2;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Timing {
    /// The cells are ranges of the duration, within each of which it follows the edge's law.
    Duration {
        /// The longest duration of each cell but the last, rising.
        cuts: Vec<f64>,
        #[serde(skip)]
        cells: Cells,
    },
    /// The step comes at some time elapsed, however late its state was entered, as a deadline does.
    ///
    /// The cells are spans of that time, within which it is uniform. What is already past is left out.
    Deadline {
        /// Where the spans begin and end, rising.
        bounds: Vec<f64>,
        /// What the time until the deadline is multiplied by. It is 1 but in a what-if.
        factor: f64,
    },
}

/// The parts of the edge's law in each cell, which are worked out on first use.
#[derive(Clone, Debug, Default)]
pub(super) struct Cells(OnceLock<Vec<Cell>>);

impl PartialEq for Cells {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[derive(Clone, Debug)]
struct Cell {
    /// The law's probability of the cell.
    mass: f64,
    /// The law's components that reach into the cell, heaviest first. `None` is the mass at zero.
    pieces: Vec<Piece>,
}

#[derive(Clone, Copy, Debug)]
struct Piece {
    mass: f64,
    family: Option<Family>,
    /// The levels of the family's quantiles at the two ends of the cell.
    levels: (f64, f64),
}

/// The ends of a cell. It holds the upper one.
fn ends(cuts: &[f64], cell: usize) -> (f64, f64) {
    let low = cell.checked_sub(1).map_or(f64::NEG_INFINITY, |before| cuts[before]);
    (low, cuts.get(cell).copied().unwrap_or(f64::INFINITY))
}

impl Cells {
    fn get(&self, cuts: &[f64], law: &Mixture) -> &[Cell] {
        let cell = |index| {
            let (low, high) = ends(cuts, index);
            let piece = |&(weight, family): &(f64, Family)| {
                let levels = (family.drawn_cdf(low), family.drawn_cdf(high));
                Piece { mass: weight * (levels.1 - levels.0), family: Some(family), levels }
            };
            let zero = Piece { mass: law.zero, family: None, levels: (0.0, 1.0) };
            let mut pieces: Vec<Piece> = law.components.iter().map(piece).collect();
            pieces.extend((low < 0.0 && 0.0 <= high).then_some(zero));
            pieces.retain(|piece| piece.mass > 0.0);
            pieces.sort_by(|a, b| b.mass.total_cmp(&a.mass));
            Cell { mass: pieces.iter().map(|piece| piece.mass).sum(), pieces }
        };
        self.0.get_or_init(|| (0..=cuts.len()).map(cell).collect())
    }
}

impl Timing {
    pub fn duration(cuts: Vec<f64>) -> Self {
        Self::Duration { cuts, cells: Cells::default() }
    }

    pub fn nb_cells(&self) -> usize {
        match self {
            Self::Duration { cuts, .. } => cuts.len() + 1,
            Self::Deadline { bounds, .. } => FIRST_SPAN + bounds.len().saturating_sub(1),
        }
    }

    /// The cell of a `mark` that was drawn at this time `elapsed`.
    pub fn cell(&self, elapsed: f64, mark: f64) -> usize {
        match self {
            Self::Duration { cuts, .. } => cuts.partition_point(|&cut| cut < mark),
            Self::Deadline { .. } if mark == 0.0 => AT_ONCE,
            Self::Deadline { bounds, factor } => {
                match bounds.partition_point(|&bound| bound < elapsed + mark / factor) {
                    above if mark < 0.0 || above == 0 || above == bounds.len() => UNBOUND,
                    above => FIRST_SPAN + above - 1,
                }
            }
        }
    }

    /// The weights of the cells under which the duration just follows `law`.
    pub fn neutral_weights(&self, law: &Mixture) -> Vec<f64> {
        match self {
            Self::Duration { cuts, cells } => cells.get(cuts, law).iter().map(|c| c.mass).collect(),
            Self::Deadline { .. } => {
                (0..self.nb_cells()).map(|i| f64::from(i == UNBOUND)).collect()
            }
        }
    }

    /// Whether it is valid, and these are weights for its cells.
    pub fn takes(&self, weights: &[f64]) -> bool {
        let rises = |points: &[f64]| points.is_sorted_by(|a, b| a < b);
        let is_valid = match self {
            Self::Duration { cuts, .. } => rises(cuts),
            Self::Deadline { bounds, factor } => rises(bounds) && *factor > 0.0,
        };
        is_valid && weights.len() == self.nb_cells() && is_distribution(weights.iter())
    }

    /// The timing of `factor` times the duration, or `None` if that leaves nothing to vary.
    pub fn scaled(self, factor: f64) -> Option<Self> {
        let scaled = match self {
            Self::Duration { cuts, .. } => {
                Self::duration(cuts.iter().map(|c| c * factor).collect())
            }
            Self::Deadline { bounds, factor: old } => {
                Self::Deadline { bounds, factor: old * factor }
            }
        };
        let uniform = vec![1.0 / scaled.nb_cells() as f64; scaled.nb_cells()];
        (factor > 0.0 && scaled.takes(&uniform)).then_some(scaled)
    }

    pub fn log_density(&self, law: &Mixture, weights: &[f64], elapsed: f64, mark: f64) -> f64 {
        let (cell, plain) = (self.cell(elapsed, mark), law.log_density(mark));
        match self {
            Self::Duration { cuts, cells } => match cells.get(cuts, law)[cell].mass {
                0.0 => plain,
                mass => plain + weights[cell].ln() - mass.ln(),
            },
            Self::Deadline { bounds, factor } => {
                let (bound, ahead) = spans_ahead(bounds, weights, elapsed);
                // Once the deadline is past, its spans' weight goes to the edge's law.
                let spans = if bound > 0.0 { 0.0 } else { weights[FIRST_SPAN..].iter().sum() };
                let unbound = weights[UNBOUND] + spans;
                if cell == AT_ONCE {
                    return (weights[AT_ONCE] + unbound * law.zero).ln();
                }
                let by_law = unbound.ln() + plain;
                if cell == UNBOUND || bound == 0.0 {
                    return by_law;
                }
                let (low, high) = ends(bounds, cell + 1 - FIRST_SPAN);
                let share = (bound * weights[cell]).ln() - ahead.sum::<f64>().ln();
                log_add(by_law, share - (high - low).ln() - factor.ln())
            }
        }
    }

    /// One random duration. The `lots`, from 0 up to 1, choose its cell and its place there.
    pub fn draw(
        &self,
        law: &Mixture,
        weights: &[f64],
        elapsed: f64,
        lots: [f64; 2],
        stream: &mut Stream,
    ) -> f64 {
        match self {
            Self::Duration { cuts, cells } => {
                let index = pick(weights.iter().copied(), lots[0]).unwrap_or(0);
                let mut left = lots[1] * cells.get(cuts, law)[index].mass;
                for &Piece { mass, family, levels } in &cells.get(cuts, law)[index].pieces {
                    if left < mass {
                        let level = levels.0 + (levels.1 - levels.0) * left / mass;
                        let level = level.clamp(f64::MIN_POSITIVE, 1.0 - f64::EPSILON);
                        let (low, high) = ends(cuts, index);
                        let (low, high) = (low.next_up(), high.min(f64::MAX));
                        return family
                            .map_or(0.0, |family| family.quantile(level).max(low).min(high));
                    }
                    left -= mass;
                }
                law.draw(stream)
            }
            Self::Deadline { .. } if lots[0] < weights[AT_ONCE] => 0.0,
            Self::Deadline { bounds, factor } => {
                let (bound, ahead) = spans_ahead(bounds, weights, elapsed);
                let lot = (lots[0] - weights[AT_ONCE]) / bound * ahead.clone().sum::<f64>();
                let Some(span) = pick(ahead, lot) else { return law.draw(stream) };
                let start = bounds[span].max(elapsed);
                factor * (start - elapsed + lots[1] * (bounds[span + 1] - start))
            }
        }
    }
}

/// The probability that the deadline binds, and the weight of each span's part that is still ahead.
fn spans_ahead(
    bounds: &[f64],
    weights: &[f64],
    elapsed: f64,
) -> (f64, impl Iterator<Item = f64> + Clone) {
    let ahead = bounds.windows(2).zip(&weights[FIRST_SPAN..]).map(move |(ends, weight)| {
        weight * ((ends[1] - elapsed) / (ends[1] - ends[0])).clamp(0.0, 1.0)
    });
    let is_overdue = ahead.clone().all(|weight| weight == 0.0);
    (if is_overdue { 0.0 } else { weights[FIRST_SPAN..].iter().sum() }, ahead)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::util::random::stream;

    #[test]
    fn draws_follow_the_density() {
        let components = vec![(0.9, Family::LogNormal { mu: 1.0, sigma: 0.5 })];
        let (law, stream) = (Mixture { zero: 0.1, components }, &mut stream(0, 0));
        let deadline = Timing::Deadline { bounds: vec![2.0, 4.0, 9.0], factor: 2.0 };
        for timing in [Timing::duration(vec![0.0, 2.0, 5.0]), deadline] {
            let weights = [0.2, 0.1, 0.3, 0.4];
            let mut draw =
                |_| timing.draw(&law, &weights, 3.0, [stream.random(), stream.random()], stream);
            let draws: Vec<f64> = (0..50_000).map(&mut draw).collect();
            let density = |x| timing.log_density(&law, &weights, 3.0, x).exp();
            let mut below = density(0.0);
            for step in 0..3000 {
                let x = f64::from(step) / 100.0;
                if step % 100 == 0 {
                    let seen = draws.iter().filter(|&&draw| draw <= x).count() as f64 / 50_000.0;
                    assert!((seen - below).abs() < 0.01, "{timing:?} at {x}: {seen} for {below}");
                }
                below += density(x + 0.005) / 100.0;
            }
            assert!((below - 1.0).abs() < 1e-3);
        }
    }
}
