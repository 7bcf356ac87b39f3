//! Puts real marks in order at the cost of counting them: a sort would take longer than learning.
//!
//! The leading bits of a float choose its cell. Sums within a cell are of small multiples of one
//! power of two, so they are exact, and the order of the marks does not show in them.

use super::batch::{Batch, Extent};
use crate::numeric::lone::{count_lone, rounded};
use crate::numeric::quantile::{Tie, quantile};
/// Marks are fitted as if their magnitudes lay in this range, where their squares are finite.
const MAGNITUDES: (f64, f64) = (1e-100, 1e100);
/// Up to this many marks are sorted, and each distinct value is a cell.
const SORTED: f64 = 128.0;
const MAX_CELLS: f64 = 2048.0;
/// A mark's place within its cell is kept to this many bits.
const PLACE_BITS: u32 = 12;
/// A cell with more than this share of the marks is divided again.
const CROWDED: f64 = 1.0 / 12.0;
/// Marks that differ by less than this share differ by rounding error, and are one value.
pub(super) const ROUNDING: f64 = 16.0 * f64::EPSILON;
/// The rarest values, up to this share of the marks, say nothing of the clock.
const STRAYS: f64 = 0.01;
/// The share of the marks that may lie nearer to another value than one tick.
const OFF_THE_CLOCK: f64 = 0.1;

/// Marks of one sign that lie very close together.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cell {
    pub weight: f64,
    pub low: f64,
    pub high: f64,
    pub mean: f64,
    pub variance: f64,
}

/// Some marks: how many are 0, and the others in rising cells.
pub(super) struct Cells {
    pub zeros: f64,
    pub cells: Vec<Cell>,
}

/// The bits of a mark's magnitude, which sort as it does.
#[inline]
fn magnitude(mark: f64) -> u64 {
    mark.abs().to_bits().clamp(MAGNITUDES.0.to_bits(), MAGNITUDES.1.to_bits())
}

fn clamped(mark: f64) -> f64 {
    f64::from_bits(magnitude(mark)).copysign(mark)
}

impl Cells {
    pub fn new(batches: &[Batch]) -> Self {
        let Self { zeros, cells: found } = Self::divide(batches, None);
        let near = |low: f64, high: f64| high - low <= ROUNDING * high.abs();
        let mut cells = vec![];
        // A long run of near values is a dense spread, as of large numbers that vary little.
        for run in found.chunk_by(|a, b| near(a.high, b.low)) {
            let heaviest = run.iter().max_by(|a, b| a.weight.total_cmp(&b.weight));
            match heaviest.filter(|_| near(run[0].low, run[run.len() - 1].high)) {
                Some(&Cell { mean, .. }) => {
                    let weight = run.iter().map(|cell| cell.weight).sum();
                    cells.push(Cell { weight, low: mean, high: mean, mean, variance: 0.0 });
                }
                None => cells.extend(run),
            }
        }
        round_lone(&mut cells, zeros);
        Self { zeros, cells }
    }

    /// Each level narrows the marks by at least six of their 64 bits, which bounds the recursion.
    fn divide(batches: &[Batch], crowd: Option<f64>) -> Self {
        let Extent { zeros, total, signed, least, most } = Extent::of(batches);
        let (least, most) = (magnitude(least), magnitude(most));
        if total <= SORTED {
            return Self { zeros, cells: sorted(batches) };
        }
        let crowd = crowd.unwrap_or((CROWDED * total).max(SORTED / 8.0));
        let mut cells = vec![];
        for cell in counted(batches, (least, most), total.min(MAX_CELLS) as u64, signed) {
            if cell.weight > crowd && cell.low < cell.high {
                let inside = Batch::filter(batches, |mark| {
                    mark != 0.0 && (cell.low..=cell.high).contains(&clamped(mark))
                });
                cells.extend(Self::divide(&[inside], Some(crowd)).cells);
            } else {
                cells.push(cell);
            }
        }
        Self { zeros, cells }
    }

    /// The resolution that the marks were recorded at. One value, or none, does not show it.
    ///
    /// Strays aside, nine marks in ten lie at least this far from any other value, and from 0.
    pub fn tick(&self) -> Option<f64> {
        let apart = |low: f64, high: f64| if high > low { high - low } else { f64::INFINITY };
        let usual = percentile(self.cells.iter().map(|c| (c.weight, c.weight)).collect(), STRAYS);
        let cells: Vec<&Cell> = self.cells.iter().filter(|cell| cell.weight >= usual).collect();
        let mut gaps: Vec<(f64, f64)> = (cells.iter())
            .map(|cell| (apart(cell.low, cell.high).min(cell.mean.abs()), cell.weight))
            .collect();
        for (index, pair) in cells.windows(2).enumerate() {
            let between = apart(pair[0].high, pair[1].low);
            gaps[index..index + 2].iter_mut().for_each(|gap| gap.0 = gap.0.min(between));
        }
        (cells.first()?.low < cells.last()?.high).then(|| percentile(gaps, OFF_THE_CLOCK))
    }
}

/// Rounds the marks that stand alone at either end, and a mark that is the only one.
fn round_lone(cells: &mut Vec<Cell>, zeros: f64) {
    let total = zeros + cells.iter().map(|cell| cell.weight).sum::<f64>();
    let weighted = |cell: &Cell| (cell.mean, cell.weight);
    let is_only = matches!(cells[..], [Cell { weight: ..=1.0, .. }]);
    let low = count_lone(cells.iter().map(weighted), total).max(is_only.into());
    let high = cells.len() - count_lone(cells.iter().rev().map(weighted), total);
    for index in (0..low).chain(high..cells.len()) {
        let (Cell { weight, .. }, mean) = (cells[index], rounded(cells[index].mean));
        cells[index] = Cell { weight, low: mean, high: mean, mean, variance: 0.0 };
    }
    cells.dedup_by(|cell, kept| {
        let is_same = cell.mean == kept.mean;
        kept.weight += if is_same { cell.weight } else { 0.0 };
        is_same
    });
}

/// The least of some weighted values that has more than `share` of the weight at or below it.
fn percentile(mut weighted: Vec<(f64, f64)>, share: f64) -> f64 {
    quantile(&mut weighted, share, Tie::Upper).unwrap_or(f64::INFINITY)
}

fn sorted(batches: &[Batch]) -> Vec<Cell> {
    let mut marks = vec![];
    Batch::each(batches, |mark, count| {
        marks.extend((mark != 0.0).then(|| (clamped(mark), count)));
    });
    marks.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let cell = |run: &[(f64, f64)]| {
        let (value, weight) = (run[0].0, run.iter().map(|mark| mark.1).sum());
        Cell { weight, low: value, high: value, mean: value, variance: 0.0 }
    };
    marks.chunk_by(|a, b| a.0 == b.0).map(cell).collect()
}

/// The weight of one cell, its extreme magnitudes, and sums of powers of the places within it.
#[derive(Clone, Copy)]
struct Tally {
    extremes: (u64, u64),
    sums: [f64; 3],
}

/// Counts the marks, whose magnitudes lie from `least` to `most`, in about `size` cells a sign.
fn counted(batches: &[Batch], (least, most): (u64, u64), size: u64, signed: bool) -> Vec<Cell> {
    // A cell spans at most a quarter of a power of two.
    let shift = (u64::BITS - ((most - least) / size).leading_zeros()).min(50);
    let (first, len) = (least >> shift, ((most >> shift) - (least >> shift) + 1) as usize);
    let dropped = shift.saturating_sub(PLACE_BITS);
    let empty = Tally { extremes: (u64::MAX, 0), sums: [0.0; 3] };
    let mut tallies = vec![empty; len << u8::from(signed)];
    Batch::each(batches, |mark, count| {
        if mark != 0.0 {
            let bits = magnitude(mark);
            let index = ((bits >> shift) - first) as usize + usize::from(mark < 0.0) * len;
            let place = f64::from(((bits & ((1 << shift) - 1)) >> dropped) as u32);
            let Tally { extremes, sums } = &mut tallies[index];
            *extremes = (extremes.0.min(bits), extremes.1.max(bits));
            *sums = [sums[0] + count, sums[1] + count * place, sums[2] + count * place * place];
        }
    });
    let cell = |tally: &Tally| {
        let [weight, sum, squares] = tally.sums;
        let start = tally.extremes.0 >> shift << shift;
        let unit = f64::from_bits(start + (1 << dropped)) - f64::from_bits(start);
        let (low, high) = (f64::from_bits(tally.extremes.0), f64::from_bits(tally.extremes.1));
        let place = sum / weight;
        let mean = (f64::from_bits(start) + unit * place).clamp(low, high);
        let variance = (squares / weight - place * place).max(0.0) * unit * unit;
        Cell { weight, low, high, mean, variance }
    };
    let mirror = |cell: Cell| Cell { low: -cell.high, high: -cell.low, mean: -cell.mean, ..cell };
    let used = |tally: &&Tally| tally.sums[0] > 0.0;
    let (positive, negative) = tallies.split_at(len);
    let negative = negative.iter().rev().filter(used).map(cell).map(mirror);
    negative.chain(positive.iter().filter(used).map(cell)).collect()
}
