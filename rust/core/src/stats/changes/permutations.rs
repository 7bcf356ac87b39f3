//! The largest score of a catalogue under random deals of the traces to the two sides.
//!
//! Many deals run side by side, one in each lane of a vector. An event's counts in all of them
//! then cost one vector addition per distinct trace. Rows are dealt and summed a [`Block`] at a time.

use std::ops::Range;

use bytemuck::Zeroable;
use multiversion::multiversion;
use rand::Rng;

use super::chain::{Chain, Split};
use super::sums::{Block, Count, LANES, Lanes, blocks_of};
use crate::data::sample::Groups;
use crate::numeric::contingency::TwoByTwo;
use crate::numeric::hypergeometric;
use crate::util::job::blocks;
use crate::util::memory;
use crate::util::random::{self, Stream};
use crate::{Job, Result};

/// A row that stands for more traces than this is dealt in one draw, not trace by trace.
const ONE_BY_ONE: u32 = 1 << 10;
/// Each symbol after the first divides a standardised gap by 1.05, up to the fourth. That about
/// matches how runs multiply, so the many long ones do not drown the few short ones.
const TRUST: [f64; 4] = [1.0, 1.0 / 1.1025, 1.0 / 1.215_506_25, 1.0 / 1.340_095_640_625];

/// Blackman and Vigna's xoshiro128++, with a generator in each lane. One stream for all the lanes
/// would be drawn from a number at a time.
#[derive(Clone, Copy)]
struct LaneStreams([[u32; LANES]; 4]);

impl LaneStreams {
    fn new(stream: &mut Stream) -> Self {
        Self(std::array::from_fn(|_| std::array::from_fn(|_| stream.next_u32())))
    }

    #[inline(always)]
    fn next(&mut self, lane: usize) -> u32 {
        let [a, b, c, d] = &mut self.0;
        let (w, x, y, z) = (a[lane], b[lane], c[lane] ^ a[lane], d[lane] ^ b[lane]);
        let bits = w.wrapping_add(d[lane]).rotate_left(7).wrapping_add(w);
        (a[lane], b[lane], c[lane], d[lane]) = (w ^ z, x ^ y, y ^ (x << 9), z.rotate_left(11));
        bits
    }
}

/// The traces of two samples, pooled, and the events to test on them.
pub struct Pool<'a> {
    /// The traces of each row.
    pub counts: &'a [u32],
    /// How many of all the traces are dealt to the first side.
    pub side: u32,
    pub chains: &'a [Chain],
    /// Groups of rows that are dealt whole, with the number of them that go to the first side.
    pub groups: Option<(&'a Groups, u32)>,
}

/// What an event's score is multiplied by.
#[inline]
fn trust(chain: &Chain, split: &Split) -> f64 {
    TRUST[chain.complexity()] / split.design_effect
}

impl Pool<'_> {
    /// The most traces that a deal can give to the first side.
    fn largest_side(&self) -> u32 {
        if self.groups.is_some() { u32::MAX } else { self.side }
    }

    /// The table of an event, given the first side's traces before each stop of its chain.
    #[inline]
    fn table(&self, split: &Split, before: impl Fn(usize) -> u32) -> TwoByTwo {
        TwoByTwo {
            cell: f64::from(before(split.inside.end) - before(split.inside.start)),
            event: split.size as f64,
            side: f64::from(split.scope.map_or(self.side, before)),
            total: split.total as f64,
        }
    }

    /// The score of each event of a chain, when the first side has `dealt` of each row's traces.
    pub fn scores(&self, chain: &Chain, dealt: &[u32]) -> Vec<f64> {
        let mut before = vec![0];
        for piece in chain.stops.windows(2) {
            let rows = chain.rows[piece[0]..piece[1]].iter();
            before.push(rows.fold(before[before.len() - 1], |sum, &row| sum + dealt[row as usize]));
        }
        let score = |split| self.table(split, |stop| before[stop]).score();
        chain.splits.iter().map(|split| trust(chain, split) * score(split)).collect()
    }

    /// The least score of an event that has all the traces of one side, and no others.
    pub fn perfect_score(&self) -> f64 {
        let (side, total) =
            (f64::from(self.side), self.counts.iter().copied().map(f64::from).sum());
        TRUST[TRUST.len() - 1] * TwoByTwo { cell: side, event: side, side, total }.score()
    }

    /// The largest score in each of `nb_deals` random deals.
    pub fn null_scores(&self, nb_deals: usize, seed: u64, job: &Job) -> Result<Vec<f64>> {
        let most = self.counts.iter().copied().max().unwrap_or(0).min(self.largest_side());
        if most <= u16::MAX.into() {
            self.resample::<u16>(nb_deals, seed, job)
        } else {
            self.resample::<u32>(nb_deals, seed, job)
        }
    }

    fn resample<C: Count>(&self, nb_deals: usize, seed: u64, job: &Job) -> Result<Vec<f64>> {
        let row_blocks = blocks_of::<C>(self.counts, self.largest_side(), self.chains, job)?;
        let steps: usize = row_blocks.iter().map(Block::steps).sum();
        let most_rows = row_blocks.iter().map(|block| block.rows.len()).max().unwrap_or(0);
        let nb_pieces = self.chains.iter().map(|chain| chain.stops.len() - 1).sum();
        let mut scores = memory::zeros::<f64>(nb_deals.next_multiple_of(LANES), "the resamples")?;
        // Tasks share no stream, so their size changes no result.
        let batches = scores.as_chunks_mut::<LANES>().0;
        let per_task = ((1 << 24) / steps).min(batches.len().div_ceil(4 * job.threads())).max(1);
        job.begin(batches.len() as u64);
        job.map(
            blocks(batches.len(), per_task).zip(batches.chunks_mut(per_task)),
            |(indices, batches)| {
                let mut dealt = vec![Lanes::<C>::zeroed(); 2 * most_rows];
                let mut sums = memory::zeros::<Lanes<u32>>(nb_pieces, "the resamples")?;
                for (index, best) in indices.zip(batches) {
                    let stream = random::stream(seed, index as u64);
                    let mut deals = Deals::new(self, stream);
                    for block in &row_blocks {
                        job.check()?;
                        deals.deal(self.counts, block.rows.clone(), &mut dealt);
                        block.add_to(&mut sums, &mut dealt);
                    }
                    *best = largest_scores(self, &mut sums, deals.sides(self));
                    job.advance(1);
                }
                Ok(())
            },
        )?;
        scores.truncate(nb_deals);
        Ok(scores)
    }
}

/// A deal in each lane: of single traces, or of whole groups of rows.
#[expect(clippy::large_enum_variant, reason = "a task has just one")]
enum Deals<'a> {
    Words(Dealer),
    Groups {
        of_row: &'a [u32],
        /// For each group, 1 where it is on the first side.
        on_side: Vec<Lanes<u16>>,
        /// The traces that the first side has got so far.
        sides: Lanes<u32>,
    },
}

impl<'a> Deals<'a> {
    fn new(pool: &Pool<'a>, stream: Stream) -> Self {
        let Some((groups, side)) = pool.groups else {
            return Self::Words(Dealer::new(pool.counts.iter().sum(), pool.side, stream));
        };
        let mut on_side = vec![Lanes::zeroed(); groups.len];
        deal(&mut Dealer::new(groups.len as u32, side, stream), &vec![1; groups.len], &mut on_side);
        Self::Groups { of_row: &groups.of_row, on_side, sides: Lanes::zeroed() }
    }

    /// Writes the first side's traces of each of the next `rows`.
    fn deal<C: Count>(&mut self, counts: &[u32], rows: Range<usize>, dealt: &mut [Lanes<C>]) {
        match self {
            Self::Words(dealer) => deal(dealer, &counts[rows], dealt),
            Self::Groups { of_row, on_side, sides } => {
                for (row, dealt) in rows.zip(dealt) {
                    let on_side = on_side[of_row[row] as usize].0;
                    dealt.0 = on_side.map(|is_on| C::narrow(counts[row] * u32::from(is_on)));
                    sides.add(dealt);
                }
            }
        }
    }

    /// The traces of the first side, once all the rows are dealt.
    fn sides(&self, pool: &Pool<'_>) -> [u32; LANES] {
        match self {
            Self::Words(_) => [pool.side; LANES],
            Self::Groups { sides, .. } => sides.0,
        }
    }
}

/// A deal of single traces in each lane, part of the way through the rows.
struct Dealer {
    stream: Stream,
    streams: LaneStreams,
    /// The places left on the first side.
    places: [u32; LANES],
    /// The traces left to deal.
    words: u32,
}

impl Dealer {
    fn new(words: u32, side: u32, mut stream: Stream) -> Self {
        let streams = LaneStreams::new(&mut stream);
        Self { stream, streams, places: [side; LANES], words }
    }
}

/// Deals each trace of the next rows to the first side with the chance: places left, over traces left.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq", "x86_64+avx2"))]
fn deal<C: Count>(dealer: &mut Dealer, counts: &[u32], dealt: &mut [Lanes<C>]) {
    // Copies stay in registers.
    let Dealer { mut streams, mut places, mut words, ref mut stream } = *dealer;
    for (&count, dealt) in counts.iter().zip(dealt) {
        let before = places;
        if count > ONE_BY_ONE {
            places = places.map(|left| left - hypergeometric::draw(words, count, left, stream));
        } else {
            for words in (words - count..words).rev().map(|after| u64::from(after + 1)) {
                for (lane, left) in places.iter_mut().enumerate() {
                    let drawn = (u64::from(streams.next(lane)) * words) >> 32;
                    *left -= u32::from((drawn as u32) < *left);
                }
            }
        }
        words -= count;
        dealt.0 = std::array::from_fn(|lane| C::narrow(before[lane].wrapping_sub(places[lane])));
    }
    (dealer.streams, dealer.places, dealer.words) = (streams, places, words);
}

/// The largest score in each lane, given the first side's traces in each piece. It clears those.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq", "x86_64+avx2"))]
fn largest_scores(pool: &Pool<'_>, pieces: &mut [Lanes<u32>], sides: [u32; LANES]) -> [f64; LANES] {
    let most_stops = pool.chains.iter().map(|chain| chain.stops.len()).max().unwrap_or(0);
    let (mut best, mut sums) = ([0.0; LANES], vec![Lanes::<u32>::zeroed(); most_stops]);
    let mut pieces = pieces.iter_mut();
    for chain in pool.chains {
        let mut sum = Lanes::zeroed();
        for (before, piece) in sums[1..chain.stops.len()].iter_mut().zip(&mut pieces) {
            sum.add(piece);
            (*before, *piece) = (sum, Lanes::zeroed());
        }
        let before = |stop: usize| sums[stop].0;
        for split in &chain.splits {
            let trust = trust(chain, split);
            let [start, end] = [before(split.inside.start), before(split.inside.end)];
            let side = split.scope.map_or(sides, before);
            let (event, total) = (split.size as f64, split.total as f64);
            let table = |lane: usize| {
                let cell = f64::from(end[lane].wrapping_sub(start[lane]));
                TwoByTwo { cell, event, side: f64::from(side[lane]), total }
            };
            let doubt = trust.recip();
            let contends = |lane: usize, best: f64| table(lane).may_exceed(best * doubt);
            if (0..LANES).fold(false, |any, lane| any | contends(lane, best[lane])) {
                for (lane, best) in best.iter_mut().enumerate() {
                    if contends(lane, *best) {
                        *best = best.max(trust * table(lane).score());
                    }
                }
            }
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn each_lane_is_the_named_generator() {
        let mut streams = LaneStreams::new(&mut random::stream(0, 0));
        for lane in 0..LANES {
            let state = streams.0.map(|words| words[lane].to_le_bytes());
            let seed = state.as_flattened().try_into().unwrap();
            let mut reference = rand_xoshiro::Xoshiro128PlusPlus::from_seed(seed);
            assert!((0..100).all(|_| streams.next(lane) == reference.next_u32()));
        }
    }
}
