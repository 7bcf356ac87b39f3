//! Histograms of positive numbers on a logarithmic scale, which put waits in order without a sort.

use rustc_hash::FxHashMap;

/// The low bits of a float that are dropped. It leaves 32 bins to each power of two, 2 or 3% wide.
const SHIFT: u32 = 47;

/// A narrow range of numbers. Bins sort as their numbers do, and the first holds all up to 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LogBin(u32);

impl LogBin {
    /// The bin of 0.
    pub const ZERO: Self = Self(0);

    /// The bin of a number. NaN goes with 0.
    #[inline]
    pub fn of(value: f64) -> Self {
        if value > 0.0 { Self((value.to_bits() >> SHIFT) as u32) } else { Self::ZERO }
    }

    /// The least number in the bin.
    pub fn low(self) -> f64 {
        f64::from_bits(u64::from(self.0) << SHIFT)
    }

    /// The least number above the bin, or 0 for the bin of 0.
    pub fn high(self) -> f64 {
        if self == Self::ZERO { 0.0 } else { Self(self.0 + 1).low() }
    }
}

/// The numbers in one bin.
#[derive(Clone, Copy, Debug)]
pub struct Tally {
    /// Their total weight.
    pub weight: f64,
    /// The least of them.
    pub least: f64,
    /// The greatest of them.
    pub most: f64,
}

/// Weighted numbers, by bin. With whole weights, it does not depend on the order in which they came.
#[derive(Clone, Debug, Default)]
pub struct LogHistogram(FxHashMap<LogBin, Tally>);

impl LogHistogram {
    /// Adds a number, unless it is NaN.
    #[inline]
    pub fn add(&mut self, value: f64, weight: f64) {
        if !value.is_nan() {
            self.add_tally(LogBin::of(value), Tally { weight, least: value, most: value });
        }
    }

    /// Adds all the numbers of `other`.
    pub fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(&bin, &tally)| self.add_tally(bin, tally));
    }

    #[inline]
    fn add_tally(&mut self, bin: LogBin, new: Tally) {
        let old = self.0.entry(bin).or_insert(Tally { weight: 0.0, ..new });
        old.weight += new.weight;
        (old.least, old.most) = (old.least.min(new.least), old.most.max(new.most));
    }

    /// The bins that hold any number, in rising order.
    pub fn bins(&self) -> Vec<(LogBin, Tally)> {
        let mut bins: Vec<_> = self.0.iter().map(|(&bin, &tally)| (bin, tally)).collect();
        bins.sort_unstable_by_key(|entry| entry.0);
        bins
    }
}
