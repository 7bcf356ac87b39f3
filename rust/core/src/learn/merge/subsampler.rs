//! Picks a random share of some traces, in time that follows the picks and not the traces.

use rand::RngExt;
use rand_distr::{Binomial, Distribution};

use crate::util::random::{self, Stream};

/// Picks each trace independently. Evenly spaced picks would fall in step with a regular source.
pub struct Subsampler {
    share: f64,
    /// The traces that are passed before the next pick.
    gap: u64,
    stream: Stream,
}

impl Subsampler {
    /// One that picks a trace in `spacing`, on average.
    pub fn new(spacing: u64, seed: u64) -> Self {
        let mut subsampler =
            Self { share: (spacing as f64).recip(), gap: 0, stream: random::stream(seed, spacing) };
        subsampler.draw_gap();
        subsampler
    }

    fn draw_gap(&mut self) {
        if self.share < 1.0 {
            self.gap = ((1.0 - self.stream.random::<f64>()).ln() / (-self.share).ln_1p()) as u64;
        }
    }

    /// Passes so many traces, if none of them is picked.
    #[inline]
    pub fn skips(&mut self, traces: u64) -> bool {
        self.gap.checked_sub(traces).map(|left| self.gap = left).is_some()
    }

    /// How many of the next `traces` are picked.
    #[inline]
    pub fn pick(&mut self, traces: u64) -> u64 {
        if self.skips(traces) {
            return 0;
        }
        let rest = traces - self.gap - 1;
        self.draw_gap();
        match rest {
            0 => 1,
            _ => {
                1 + Binomial::new(rest, self.share).map_or(0, |more| more.sample(&mut self.stream))
            }
        }
    }
}
