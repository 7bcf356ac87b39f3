//! Tells when the cases of a stream change, with a bound on false alarms that holds for ever.
//!
//! Cases are counted in the order in which they start, since short ones end first. On a fixed grid
//! of windows, each feature's share in the latest window is set against that in all earlier cases
//! by Fisher's exact test. The tests' levels sum to the rate, so by the union bound exchangeable
//! cases alarm with at most that probability.
//!
//! Three shortcuts keep the bound, as each can only withhold an alarm that the complete counts
//! would raise: a test may be skipped, a case that is still open counts against the change, and the
//! evidence is divided by the dispersion that dependent cases show.

mod baseline;
mod evidence;
mod features;

use std::cell::LazyCell;
use std::ops::Range;

pub use baseline::{Baseline, Batch};
use evidence::{evidence, is_promising};
pub use features::{EndedCase, Feature, FeatureThresholds, Features, SeenFeatures};
use features::{FAMILIES, OF_MARKS};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::numeric::dispersion::{Share, dispersion};
use crate::util::error::ensure;

/// The cases in the smallest batch. Batches are powers of two, and start at a multiple of their size.
const BLOCK: u64 = 8;
/// A batch is about this many times smaller than its distance from the latest case.
const FINENESS: u64 = 16;
/// No test is made on fewer live cases, which would not show how dependent they are.
const LEAST_LIVE: u64 = 96;
/// No window is tested against fewer earlier cases than this.
const LEAST_EARLIER: u64 = 32;
/// Half of the rate is spent on three times this many cases, and the rest on all later ones.
const HORIZON: f64 = 512.0;
/// The tests wait for about this share of the cases to end.
const AWAITED: f64 = 0.95;
/// The step size of the running estimate of that wait.
const STEP: f64 = 0.1;
/// A feature's dispersion within this many standard errors of 1 is put down to chance.
const CHANCE: f64 = 1.0;
/// A feature's dispersion applies to the others in its family only beyond this many standard errors.
const SHARED_CHANCE: f64 = 4.0;
/// The dispersion before a change is remembered for this many cases.
const MEMORY: u64 = 2048;
/// The most features that a change names.
const NAMED: usize = 3;

/// A dispersion for each family of features.
type Dispersions = [f64; FAMILIES];

/// A feature whose share has changed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shift {
    /// What the cases have.
    pub feature: Feature,
    /// Among the earlier cases that have ended.
    pub before: Share,
    /// Among those of the window.
    pub after: Share,
}

/// A change in the stream.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// The least rate at which it would have alarmed.
    pub pvalue: f64,
    /// How many cases had started before the window that shows it.
    pub position: u64,
    /// What changed, clearest first.
    pub shifts: Vec<Shift>,
}

/// The counts of a stream's features. Cases are numbered from 0 as they start.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Drift {
    rate: f64,
    /// The first case since the last change.
    origin: u64,
    /// Each batch with its first case. They follow each other from `origin` on.
    batches: Vec<(u64, Batch)>,
    /// The windows that end at or before this case have been tested. A batch starts here.
    frontier: u64,
    /// The sum of the batches before the frontier and, until the first change, the held-out traces.
    behind: Batch,
    /// How many cases from the frontier on have ended.
    ended_ahead: u64,
    /// How many cases start during the life of a long one.
    wait: f64,
    /// The dispersions before the last change or, until the first, among the normal traces.
    dispersions: Dispersions,
}

impl Drift {
    /// `dispersion` is that of the [`Baseline`].
    pub fn new(rate: f64, held_out: Batch, dispersion: f64) -> Self {
        let (batches, wait, mut dispersions) = (vec![], (8 * BLOCK) as f64, [1.0; FAMILIES]);
        dispersions[OF_MARKS] = dispersion;
        Self {
            rate,
            origin: 0,
            batches,
            frontier: 0,
            behind: held_out,
            ended_ahead: 0,
            wait,
            dispersions,
        }
    }

    pub fn rate(&self) -> f64 {
        self.rate
    }

    /// The first case that is in no batch.
    fn end(&self) -> u64 {
        self.batches.last().map_or(self.origin, |(first, batch)| first + batch.size)
    }

    /// Makes room for the next case.
    #[inline]
    pub fn start(&mut self, case: u64) {
        if case == self.end() {
            // Fine batches are of no use far ahead of the tests.
            let size = ((case - self.frontier) / (2 * FINENESS)).next_power_of_two();
            let size = size.min(1 << case.trailing_zeros().min(62)).max(BLOCK);
            self.batches.push((case, Batch::new(size, self.behind.counts.len())));
        }
    }

    fn index(&self, case: u64) -> usize {
        self.batches.partition_point(|(first, batch)| first + batch.size <= case)
    }

    /// Counts a case that has ended, when `started` have started, and makes the tests that are due.
    pub fn finish(
        &mut self,
        case: u64,
        started: u64,
        features: &Features,
        ended: &EndedCase<'_>,
    ) -> Option<Change> {
        let is_long = (started - case) as f64 > self.wait;
        self.wait *= 1.0 + STEP * if is_long { AWAITED } else { AWAITED - 1.0 };
        if case >= self.origin {
            let index = self.index(case);
            let late = (case < self.frontier).then_some(&mut self.behind);
            self.ended_ahead += u64::from(late.is_none());
            for batch in late.into_iter().chain([&mut self.batches[index].1]) {
                batch.ended += 1;
                features.count(ended, 1, &mut batch.counts);
            }
        }
        loop {
            let index = self.index(self.frontier);
            let (batch, ahead) = (&self.batches.get(index)?.1, started - self.frontier);
            let has_waited = ahead as f64 >= batch.size as f64 + self.wait.max(1.0);
            if batch.ended < batch.size && !(has_waited && 2 * self.ended_ahead >= ahead) {
                return None;
            }
            self.behind.add(batch);
            self.frontier += batch.size;
            self.ended_ahead -= batch.ended;
            if let Some(change) = self.test(index + 1, &features.list) {
                // The change may have begun well before the window that shows it best.
                let margin = 2 * (self.frontier - change.position);
                let calm = self.index(change.position.saturating_sub(margin));
                self.dispersions = self.shared_dispersions(calm, &features.list);
                self.batches.drain(..=index);
                (self.origin, self.behind) = (self.frontier, Batch::new(0, features.list.len()));
                return Some(change);
            }
            self.coarsen();
        }
    }

    /// Joins the pairs of batches between which no window will start again.
    fn coarsen(&mut self) {
        let frontier = self.frontier;
        self.batches.dedup_by(|(first, batch), (_, earlier)| {
            let spent = frontier.saturating_sub(*first) / FINENESS > 1 << first.trailing_zeros();
            if spent {
                earlier.add(batch);
            }
            spent
        });
    }

    /// Tests the windows that end at the frontier, behind which are so many `batches`.
    fn test(&self, batches: usize, features: &[Feature]) -> Option<Change> {
        let live = self.frontier - self.origin;
        if live < LEAST_LIVE {
            return None;
        }
        // The spending function is 1 - (1 + live / HORIZON)^-1/2, whose slope only falls.
        let spent = BLOCK as f64 / (2.0 * HORIZON) * libm::pow(1.0 + live as f64 / HORIZON, -1.5);
        let tests = window_sizes(self.frontier).count() * 2 * features.len();
        let needed = libm::log(tests as f64 / (self.rate * spent));

        let (mut window, mut index) = (Batch::new(0, features.len()), batches);
        let mut best: Option<(f64, Change)> = None;
        for size in window_sizes(self.frontier).take_while(|&size| size <= live) {
            while window.size < size {
                index -= 1;
                window.add(&self.batches[index].1);
            }
            if window.size > size || self.behind.size - size < LEAST_EARLIER {
                continue;
            }
            // A change need not start just where a window does. The batches around that place would
            // pass for dispersion, and so hide it.
            let (start, margin) = (self.frontier - size, size / 4);
            let (earlier, latest) =
                (self.index(start.saturating_sub(margin.max(1))), self.index(start + margin / 2));
            let shared = LazyCell::new(|| self.shared_dispersions(earlier, features));
            let enough = |found: &f64| *found >= needed;
            let shift = |(at, &feature): (usize, &Feature)| {
                let (found, shift) = self.shift(at, feature, &window, needed)?;
                let groups = [self.shares(0..earlier, at), self.shares(latest..batches, at)];
                let discounted = Some(found / dispersion(&groups, CHANCE)).filter(enough)?;
                Some((
                    Some(discounted.min(found / shared[feature.family()])).filter(enough)?,
                    shift,
                ))
            };
            let mut found: Vec<_> = features.iter().enumerate().filter_map(shift).collect();
            found.sort_by(|a, b| b.0.total_cmp(&a.0));
            let Some(&(most, _)) = found.first() else { continue };
            if best.as_ref().is_none_or(|best| most > best.0) {
                let pvalue = (self.rate * libm::exp(needed - most)).max(f64::MIN_POSITIVE);
                let shifts = found.iter().take(NAMED).map(|found| found.1).collect();
                let change = Change { pvalue, position: self.frontier - size, shifts };
                best = Some((most, change));
            }
        }
        best.map(|best| best.1)
    }

    fn shares(&self, batches: Range<usize>, feature: usize) -> Vec<Share> {
        self.batches[batches].iter().map(|(_, batch)| batch.share(feature)).collect()
    }

    /// The greatest dispersion in each family, among so many `batches`. A few batches can hide it,
    /// so that before the last change counts too.
    fn shared_dispersions(&self, batches: usize, features: &[Feature]) -> Dispersions {
        let is_recent = self.frontier - self.origin < MEMORY;
        let mut shared = if is_recent { self.dispersions } else { [1.0; FAMILIES] };
        for (at, feature) in features.iter().enumerate() {
            let of_feature = dispersion(&[self.shares(0..batches, at)], SHARED_CHANCE);
            shared[feature.family()] = of_feature.max(shared[feature.family()]);
        }
        shared
    }

    /// The evidence that the feature numbered `at` has changed in `window`, if it is as `needed`.
    #[inline(always)]
    fn shift(
        &self,
        at: usize,
        feature: Feature,
        window: &Batch,
        needed: f64,
    ) -> Option<(f64, Shift)> {
        let (all, after) = (self.behind.share(at), window.share(at));
        let before = Share { hits: all.hits - after.hits, cases: all.cases - after.cases };
        let (earlier, latest) = ((self.behind.size - window.size) as f64, window.size as f64);
        // The open cases lack the feature where it seems commoner, and have it where it seems rarer.
        let fewest = |known: Share, cases| Share { hits: known.hits, cases };
        let most = |known: Share, cases| Share { hits: known.hits + cases - known.cases, cases };
        let (more, fewer) = match after.hits * before.cases > before.hits * after.cases {
            true => (fewest(after, latest), most(before, earlier)),
            false if feature.may_fall() => (fewest(before, earlier), most(after, latest)),
            false => return None,
        };
        let found = is_promising(more, fewer, needed).then(|| evidence(more, fewer))?;
        (found >= needed).then_some((found, Shift { feature, before, after }))
    }

    /// Checks saved counts, given the numbers of the cases that are `open`.
    pub fn validate(&self, features: usize, started: u64, open: &[u64]) -> Result<()> {
        ensure!(0.0 < self.rate && self.rate < 1.0, "the drift rate must be between 0 and 1");
        ensure!(self.wait > 0.0, "the wait for long cases must be positive");
        ensure!(
            self.origin <= self.frontier && self.frontier <= started,
            "drift is past the cases"
        );
        self.behind.validate(features)?;
        let (mut next, mut behind, mut ended_ahead) = (self.origin, Batch::new(0, features), 0);
        for (first, batch) in &self.batches {
            batch.validate(features)?;
            let end = first.saturating_add(batch.size);
            let inside = open.iter().filter(|case| (*first..end).contains(case)).count() as u64;
            ensure!(
                *first == next
                    && next < started
                    && batch.size > 0
                    && (end <= self.frontier || next >= self.frontier)
                    && batch.ended + inside <= end.min(started) - first,
                "the batch of cases from {first} does not fit the others"
            );
            if next < self.frontier {
                behind.add(batch)
            } else {
                ended_ahead += batch.ended
            }
            next = end;
        }
        ensure!(
            next >= started && ended_ahead == self.ended_ahead && behind.size <= self.behind.size,
            "the counts for drift do not add up"
        );
        Ok(())
    }
}

/// The rising sizes of the windows that end at a multiple of [`BLOCK`]. Each is at most 1.5 times the
/// last, past the first, and is tested after every fourth or sixth of its length.
fn window_sizes(end: u64) -> impl Iterator<Item = u64> {
    let steps = (0..=(end / BLOCK).trailing_zeros()).map(|level| BLOCK << level);
    [BLOCK, 2 * BLOCK, 3 * BLOCK].into_iter().chain(steps.flat_map(|step| [4 * step, 6 * step]))
}
