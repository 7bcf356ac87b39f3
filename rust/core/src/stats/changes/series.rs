//! One event along an ordered sample, and exact tests of its share in windows of every size.
//!
//! The windows lie on a grid that depends only on the series' length. Where nothing changes, a
//! window's rows are exchangeable, so Fisher's test of its two parts is exact. Each window gets a
//! share of alpha, and the shares sum to 1.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use multiversion::multiversion;

use super::sessions::evidence_among_cases;
use crate::numeric::hypergeometric::Factorials;

/// The blocks in a window's two parts. The lopsided ones see short bursts, and changes near an end.
const SHAPES: [[usize; 2]; 4] = [[4, 4], [6, 6], [2, 16], [16, 2]];
/// The most blocks in a part.
const REACH: usize = 16;
/// Windows that are screened together.
const BATCH: usize = 64;
/// The prior odds of an event never happening on one side of a change, against its happening once.
/// Even odds would often take the first occurrence of a new event for a stray, and so run late.
const PURE_ODDS: usize = 32;

/// Ranges that do not overlap, by their starts.
#[derive(Default)]
pub struct Disjoint(BTreeMap<usize, usize>);

impl Disjoint {
    fn overlaps(&self, range: &Range<usize>) -> bool {
        self.0.range(..range.end).next_back().is_some_and(|(_, &end)| end > range.start)
    }

    /// Adds `range`, unless it overlaps one that is there. Says whether it was added.
    pub fn offer(&mut self, range: Range<usize>) -> bool {
        !self.overlaps(&range) && self.0.insert(range.start, range.end).is_none()
    }

    /// The ranges, in ascending order.
    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.0.iter().map(|(&start, &end)| start..end)
    }
}

/// Which of some rows are in an event. An *entry* is an index into those rows.
pub struct Series {
    /// The rows in ascending order, or `None` for every row.
    pub rows: Option<Arc<[u32]>>,
    /// The number of entries.
    pub len: usize,
    /// The entries that are in the event or, if they are fewer, those that are not; ascending.
    pub hits: Vec<u32>,
    /// The logarithm of the series' share of alpha.
    pub log_share: f64,
    /// What log p-values are divided by, for windows with parts of up to 1, 2, 4… entries. The last
    /// serves all larger windows too. There are none for independent traces.
    pub discounts: Vec<f64>,
    /// Only windows that reach this entry are tested.
    pub first_new: usize,
    /// The case of each of the sample's rows, if they are pieces of many.
    pub cases: Option<Arc<[u32]>>,
}

impl Series {
    /// A series of independent traces.
    pub fn new(rows: Option<Arc<[u32]>>, len: usize, hits: Vec<u32>, share: f64) -> Self {
        Self {
            rows,
            len,
            hits,
            log_share: libm::log(share),
            discounts: vec![],
            first_new: 0,
            cases: None,
        }
    }

    /// The row of an entry.
    pub fn row(&self, entry: usize) -> usize {
        self.rows.as_ref().map_or(entry, |rows| rows[entry] as usize)
    }

    /// The entries before a row.
    pub fn entry(&self, row: usize) -> usize {
        self.rows.as_ref().map_or(row, |rows| rows.partition_point(|&own| (own as usize) < row))
    }

    /// The entries among some rows.
    pub fn entries(&self, rows: &Range<usize>) -> Range<usize> {
        self.entry(rows.start)..self.entry(rows.end)
    }

    /// Whether each of `entries` is a hit.
    pub fn are_hits(&self, entries: Range<usize>) -> impl Iterator<Item = bool> {
        let mut ahead = self.hits[self.hits_before(entries.start)..].iter().peekable();
        entries.map(move |entry| ahead.next_if(|&&hit| hit as usize == entry).is_some())
    }

    /// The discount for a window whose larger part has so many entries.
    pub fn discount(&self, part: usize) -> f64 {
        let level = part.next_power_of_two().ilog2() as usize;
        self.discounts.get(level).or(self.discounts.last()).copied().unwrap_or(1.0)
    }

    /// The hits before an entry.
    pub fn hits_before(&self, entry: usize) -> usize {
        self.hits.partition_point(|&hit| (hit as usize) < entry)
    }

    /// The sizes of the grid's blocks. Long series need no tiny ones, which could prove nothing.
    fn scales(&self) -> impl Iterator<Item = usize> {
        let finest = 1 << ((self.len.ilog2() / 3).clamp(1, 3) - 1);
        let coarser = |&block: &usize| (12 * block < self.len).then_some(2 * block);
        std::iter::successors(Some(finest), coarser)
    }

    /// The logarithm of each window's share of alpha, at one scale.
    fn log_level(&self, block: usize) -> f64 {
        let too_early = (self.first_new / block).saturating_sub(REACH);
        let cuts = ((self.len - 1) / block).saturating_sub(too_early).max(1);
        let windows = SHAPES.len() * self.scales().count() * cuts;
        self.log_share - libm::log(windows as f64)
    }

    /// The first entry of a window, that of its second part, and its end.
    fn window(&self, block: usize, cut: usize, [left, right]: [usize; 2]) -> [usize; 3] {
        [cut.saturating_sub(left), cut, cut + right].map(|blocks| (blocks * block).min(self.len))
    }

    fn log_pvalue(&self, window: [usize; 3], factorials: &Factorials) -> f64 {
        let parts = |[start, cut, end]: [usize; 3]| [cut - start, end - cut];
        let hits = parts(window.map(|entry| self.hits_before(entry)));
        let sizes = parts(window);
        factorials.log_pvalue(hits, sizes) / self.discount(sizes[0].max(sizes[1]))
    }

    /// What remains of a window's `log_pvalue` once the pieces of each case are taken together.
    fn among_cases(&self, [start, cut, end]: [usize; 3], log_pvalue: f64) -> f64 {
        let Some(cases) = &self.cases else { return log_pvalue };
        let rows = |entries: Range<usize>| {
            entries.clone().map(|entry| cases[self.row(entry)]).zip(self.are_hits(entries))
        };
        // Bursts and cases often explain the same variation, so only the larger discount counts.
        let nats = -log_pvalue * self.discount((cut - start).max(end - cut));
        log_pvalue.max(-evidence_among_cases(nats, [start..cut, cut..end], rows))
    }

    /// Disjoint ranges of entries in which the event's share is proven to change, narrowest preferred.
    pub fn alarms(&self, alpha: f64, factorials: &Factorials) -> Vec<Range<usize>> {
        let (mut found, mut before) = (Disjoint::default(), vec![]);
        for block in self.scales() {
            let needed = -(libm::log(alpha) + self.log_level(block));
            if !self.is_dense_enough(block, needed) {
                continue;
            }
            self.count_blocks(block, &mut before);
            let bar = (0.9 * needed * self.discount(2 * block)) as f32;
            let mut alarms = vec![];
            for shape in SHAPES {
                // Pearson's statistic is seldom below minus the log p-value, and a miss is safe.
                for cut in screen(&before, self.len, block, shape, bar) {
                    let window @ [start, _, end] = self.window(block, cut, shape);
                    if end > self.first_new && !found.overlaps(&(start..end)) {
                        alarms.push((window, self.log_pvalue(window, factorials)));
                    }
                }
            }
            alarms.retain(|&(_, log_pvalue)| log_pvalue <= -needed);
            let width = |&([start, _, end], _): &([usize; 3], f64)| end - start;
            alarms.sort_by(|a, b| width(a).cmp(&width(b)).then(a.1.total_cmp(&b.1)));
            for same_width in alarms.chunk_by(|a, b| width(a) == width(b)) {
                // Grouping a window by case takes a pass over it, so of those that overlap only the
                // clearest is tried.
                let mut tried = Disjoint::default();
                for &(window @ [start, _, end], log_pvalue) in same_width {
                    if !found.overlaps(&(start..end))
                        && tried.offer(start..end)
                        && self.among_cases(window, log_pvalue) <= -needed
                    {
                        found.offer(start..end);
                    }
                }
            }
        }
        found.ranges().collect()
    }

    /// Whether some window has enough hits to give `needed` nats, however they lie in it.
    fn is_dense_enough(&self, block: usize, needed: f64) -> bool {
        let span = (REACH + 2) * block;
        let hits = (needed / libm::log(span as f64)).max(1.0) as usize;
        self.hits.windows(hits).any(|run| ((run[hits - 1] - run[0]) as usize) < span)
    }

    /// The hits before each block, with [`REACH`] empty blocks added at both ends.
    fn count_blocks(&self, block: usize, before: &mut Vec<u32>) {
        before.clear();
        before.resize(self.len.div_ceil(block) + 2 * REACH + 1, 0);
        for (count, &hit) in (1..).zip(&self.hits) {
            before[(hit as usize >> block.ilog2()) + REACH + 1] = count;
        }
        let mut most = 0;
        for count in before {
            most = most.max(*count);
            *count = most;
        }
    }

    /// The hits before each multiple of `block`, a power of 2, up to the series' length.
    pub fn hits_by_block<'a>(&self, block: usize, buffer: &'a mut Vec<u32>) -> &'a [u32] {
        self.count_blocks(block, buffer);
        &buffer[REACH..=REACH + self.len / block]
    }

    /// The least adjusted log p-value of the windows that lie in `stretch` and span row `index`.
    pub fn evidence(&self, stretch: &Range<usize>, index: usize, factorials: &Factorials) -> f64 {
        let [low, at, high] = [stretch.start, index, stretch.end].map(|row| self.entry(row));
        let mut least: f64 = 0.0;
        for block in self.scales() {
            let (level, last) = (self.log_level(block), (self.len - 1) / block);
            let mut windows = vec![];
            for shape @ [left, right] in SHAPES {
                for cut in (at / block).saturating_sub(right).max(1)..=last.min(at / block + left) {
                    let window @ [start, _, end] = self.window(block, cut, shape);
                    if low <= start && start < at && at.max(self.first_new) < end && end <= high {
                        windows.push((window, self.log_pvalue(window, factorials)));
                    }
                }
            }
            let clearest = windows.into_iter().min_by(|a, b| a.1.total_cmp(&b.1));
            if let Some((window, log_pvalue)) = clearest.filter(|it| it.1 - level < least) {
                least = least.min(self.among_cases(window, log_pvalue) - level);
            }
        }
        least
    }

    /// The log likelihood, less a constant, of one change in `stretch` before each of `cuts`.
    /// All are entries.
    pub fn likelihoods(
        &self,
        stretch: &Range<usize>,
        cuts: Range<usize>,
        factorials: &Factorials,
    ) -> impl Iterator<Item = f64> {
        let Range { start, end } = *stretch;
        let [low, mut hits, high] = [start, cuts.start, end].map(|entry| self.hits_before(entry));
        let part = |len: usize, hits: usize| match hits == 0 || hits == len {
            true => libm::log(PURE_ODDS.min(len + 1) as f64),
            false => -factorials.log_choose(len, hits),
        };
        cuts.clone().zip(self.are_hits(cuts)).map(move |(cut, is_hit)| {
            let likelihood = part(cut - start, hits - low) + part(end - cut, high - hits);
            hits += usize::from(is_hit);
            likelihood
        })
    }
}

/// The cuts whose window of this shape has a Pearson statistic above `bar`.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq", "x86_64+avx2"))]
fn screen(before: &[u32], len: usize, block: usize, shape: [usize; 2], bar: f32) -> Vec<usize> {
    let [left, right] = shape;
    let mut cuts = vec![];
    let (last, [most_left, most_right]) = ((len - 1) / block, shape.map(|n| (n * block) as f32));
    for first in (1..=last).step_by(BATCH) {
        let size = BATCH.min(last + 1 - first);
        let from = |cut: usize| &before[cut..cut + size];
        let (starts, middles) = (from(first + REACH - left), from(first + REACH));
        let ends = from(first + REACH + right);
        let (behind, ahead) = ((first * block) as f32, (len - first * block) as f32);
        let passes = |i: usize| {
            let moved = i as i32 as f32 * block as f32;
            let (m, n) = ((behind + moved).min(most_left), (ahead - moved).min(most_right));
            let a = middles[i].wrapping_sub(starts[i]) as i32 as f32;
            let b = ends[i].wrapping_sub(middles[i]) as i32 as f32;
            let gap = a * n - b * m;
            gap * gap > bar * (m * n / (m + n)) * (a + b) * (m + n - a - b)
        };
        if (0..size).fold(false, |any, i| any | passes(i)) {
            cuts.extend((0..size).filter(|&i| passes(i)).map(|i| first + i));
        }
    }
    cuts
}
