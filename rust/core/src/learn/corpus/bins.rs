//! Sorts each symbol's marks into a few bins, so that marks count as evidence the way symbols do.
//!
//! Bins ask nothing of the marks' distribution: zeros, heavy tails and coarse clocks need no special case.

use rustc_hash::FxHashMap;

use crate::{Job, Result, Sample};

/// The bins of one symbol. The number itself stands for a missing mark.
pub const BINS: usize = 8;

/// A symbol's cuts come from about this many of its marks, or from one in 32 if that is more.
const ENOUGH: f64 = 2048.0;

/// How many marks fell in each bin.
pub type Histogram = [u64; BINS];

pub enum Bins {
    /// For each symbol, the largest mark of each bin but the last. The bins are about equally full.
    Real(Vec<[f64; BINS - 1]>),
    /// The bin of each symbol and category. Past the commonest few, categories share bins.
    Categories(FxHashMap<(u32, u32), usize>),
}

impl Bins {
    /// The bins of a marked sample.
    pub fn new(sample: &Sample, job: &Job) -> Result<Option<Self>> {
        let Some(marks) = sample.marks() else { return Ok(None) };
        let symbols = pick(sample, marks.categories.is_some(), job)?;
        if marks.categories.is_none() {
            return Ok(Some(Self::Real(job.map(symbols, |mut marks| Ok(cuts(&mut marks)))?)));
        }
        let mut bins = FxHashMap::default();
        for (symbol, marks) in (0..).zip(symbols) {
            let mut totals: FxHashMap<u32, u128> = FxHashMap::default();
            for (category, count) in marks {
                *totals.entry(category as u32).or_default() += u128::from(count);
            }
            let mut totals: Vec<_> = totals.into_iter().collect();
            totals.sort_unstable_by_key(|&(category, total)| (std::cmp::Reverse(total), category));
            bins.extend(
                totals.iter().enumerate().map(|(rank, total)| ((symbol, total.0), rank % BINS)),
            );
        }
        Ok(Some(Self::Categories(bins)))
    }

    /// The bin of a mark that the sample has in this symbol, or [`BINS`] for a missing one.
    #[inline]
    pub fn of(&self, symbol: u32, mark: f64) -> usize {
        match self {
            _ if mark.is_nan() => BINS,
            Self::Real(cuts) => {
                cuts[symbol as usize].map(|cut| usize::from(cut < mark)).iter().sum()
            }
            Self::Categories(bins) => bins[&(symbol, mark as u32)],
        }
    }
}

/// The marks of each symbol with their counts: `all` of them, or enough for rough cuts.
///
/// A hash of the row's marks so far picks them, so the order of the rows does not matter.
fn pick(sample: &Sample, all: bool, job: &Job) -> Result<Vec<Vec<(f64, u64)>>> {
    let end = sample.alphabet().len();
    let parts = sample.row_blocks(((sample.nb_events() + 1) / job.threads() + 1).max(1 << 16));
    let symbols = |row: usize| {
        let end_step = (!sample.is_open(row)).then_some(end);
        sample.word(row).iter().map(|symbol| symbol.index()).chain(end_step)
    };
    let sizes = job.map(parts.clone(), |rows| {
        let mut sizes = vec![0u128; end + 1];
        for row in rows {
            symbols(row).for_each(|symbol| sizes[symbol] += u128::from(sample.count(row)));
        }
        Ok(sizes)
    })?;
    let limit = |symbol: usize| {
        let size = sizes.iter().map(|sizes| sizes[symbol]).sum::<u128>() as f64;
        let share = if all { 1.0 } else { (ENOUGH / size).max(1.0 / 32.0) };
        (share * u64::MAX as f64) as u64
    };
    let limits: Vec<u64> = (0..=end).map(limit).collect();
    let picked = job.map(parts, |rows| {
        let mut picked = vec![];
        for row in rows {
            let mut hash = 0;
            for (symbol, &mark) in symbols(row).zip(sample.word_marks(row)) {
                if !mark.is_nan() {
                    hash = hash_with(hash, (mark + 0.0).to_bits());
                    if hash <= limits[symbol] {
                        picked.push((symbol, (mark, sample.count(row))));
                    }
                }
            }
        }
        Ok(picked)
    })?;
    let mut marks = vec![vec![]; end + 1];
    picked.into_iter().flatten().for_each(|(symbol, mark)| marks[symbol].push(mark));
    Ok(marks)
}

/// A number from 0 up to 1 that looks random, and depends on `index` alone.
#[inline]
pub fn uniform(index: usize) -> f64 {
    (hash_with(hash_with(0, index as u64), 0) >> 11) as f64 / (1u64 << 53) as f64
}

/// A hash that has taken in one more value. Its high bits are the well-mixed ones.
#[inline]
pub fn hash_with(hash: u64, value: u64) -> u64 {
    (hash.rotate_left(29) ^ !value).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// Evenly spaced quantiles of weighted marks, by selection: a sort would cost more than the learning.
fn cuts(marks: &mut [(f64, u64)]) -> [f64; BINS - 1] {
    let weight = |marks: &[(f64, u64)]| marks.iter().map(|mark| u128::from(mark.1)).sum::<u128>();
    let total = weight(marks);
    let rank = |cut: usize| total * (cut as u128 + 1) / BINS as u128;
    let mut cuts = [f64::INFINITY; BINS - 1];
    let mut parts = vec![(marks, 0, 0..BINS - 1)];
    while let Some((marks, before, wanted)) = parts.pop() {
        if marks.is_empty() || wanted.is_empty() {
            continue;
        }
        let (low, middle, high) =
            marks.select_nth_unstable_by(marks.len() / 2, |a, b| a.0.total_cmp(&b.0));
        let below = before + weight(low);
        let through = below + u128::from(middle.1);
        let split = |limit| wanted.start + wanted.clone().filter(|&cut| rank(cut) < limit).count();
        let (first, last) = (split(below), split(through));
        cuts[first..last].fill(middle.0);
        parts.extend([(low, before, wanted.start..first), (high, through, last..wanted.end)]);
    }
    // A mark that fills several bins, as zero often does, gets one to itself.
    for cut in 0..BINS - 2 {
        if cuts[cut] == cuts[cut + 1] && (cut == 0 || cuts[cut - 1] < cuts[cut].next_down()) {
            cuts[cut] = cuts[cut].next_down();
        }
    }
    cuts
}
