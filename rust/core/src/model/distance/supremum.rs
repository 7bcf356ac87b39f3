//! The largest gap between two probabilities of one trace or prefix, by best-first search.
//!
//! The search follows each model's lead over the other apart. A prefix with probabilities `p` and
//! `q` gives a suffix `x` the lead `p · (A(x) − q/p · B(x))`. Prefixes reach a pair of states in
//! falling order of `p`, so only one with a lower `q/p` than all before it can do better than they.
//! That is what ends the search on equal cyclic models.

use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::Distance;
use super::table::{Pair, Table};
use crate::numeric::paths::Ranked;
use crate::{Job, Result};

/// The search ends when no prefix can beat the best gap by more than this.
const TOLERANCE: f64 = 1e-14;
/// The most transitions that one call follows.
pub const MAX_WORK: u64 = 200_000_000;
/// The most prefixes that a search keeps.
const MAX_OPEN: usize = 1 << 23;

#[derive(Clone, Copy, PartialEq)]
pub enum Events {
    Words,
    Prefixes,
    /// Both: a prefix may end with the end.
    EndedPrefixes,
}

#[derive(Clone, Copy)]
struct Prefix {
    pair: Pair,
    probabilities: [f64; 2],
    /// The model whose lead is sought: 0 or 1.
    leader: u8,
}

pub struct Search<'a> {
    tables: [&'a Table<'a>; 2],
    events: Events,
    /// In each model, the probability of the likeliest event from each state.
    pub peaks: [Vec<f64>; 2],
    open: BinaryHeap<Ranked<Prefix>>,
    least_ratios: FxHashMap<(Pair, u8), f64>,
    pub work: u64,
}

impl<'a> Search<'a> {
    pub fn new(a: &'a Table<'a>, b: &'a Table<'a>, events: Events) -> Self {
        let peaks = [a, b].map(|table| match events {
            Events::Words => table.peaks(),
            Events::Prefixes | Events::EndedPrefixes => vec![1.0; table.stops.len()],
        });
        let (open, least_ratios) = Default::default();
        Self { tables: [a, b], events, peaks, open, least_ratios, work: 0 }
    }

    /// The most that any event at or below the prefix can lead by.
    fn bound(&self, prefix: &Prefix) -> f64 {
        let leader = usize::from(prefix.leader);
        prefix.probabilities[leader] * self.peaks[leader][prefix.pair[leader] as usize]
    }

    /// Whether stopping, or the likeliest trace after some one symbol, already shows such a gap.
    pub fn is_plainly_apart(&mut self, pair: Pair, gap: f64) -> bool {
        let [a, b] = self.tables;
        let likeliest = a.joint_steps(b, pair).map(|step| {
            [0, 1].map(|side| step.probabilities[side] * self.peaks[side][step.next[side] as usize])
        });
        self.work += 1;
        [a.joint_stops(b, pair)].into_iter().chain(likeliest).any(|[p, q]| (p - q).abs() >= gap)
    }

    /// Bounds on the largest gap between the states `start`. A gap of `enough` ends the search.
    pub fn run(&mut self, start: Pair, enough: f64, job: &Job) -> Result<Distance> {
        let [a, b] = self.tables;
        self.open.clear();
        self.least_ratios.clear();
        self.least_ratios.shrink_to(64);
        for leader in [0, 1] {
            let prefix = Prefix { pair: start, probabilities: [1.0; 2], leader };
            self.open.push(Ranked(self.bound(&prefix), prefix));
        }
        let mut best = 0.0;
        while let Some(Ranked(bound, prefix)) = self.open.pop() {
            job.check()?;
            let kept = self.open.len() + self.least_ratios.len();
            if bound <= best + TOLERANCE
                || best >= enough
                || self.work > MAX_WORK
                || kept > MAX_OPEN
            {
                return Ok(Distance::between(best, best, bound.max(best)));
            }
            let (leader, other) = (usize::from(prefix.leader), usize::from(1 - prefix.leader));
            let ratio = prefix.probabilities[other] / prefix.probabilities[leader];
            let least = self.least_ratios.entry((prefix.pair, prefix.leader)).or_insert(f64::MAX);
            if ratio >= *least {
                continue;
            }
            *least = ratio;
            let extend = |by: [f64; 2]| [0, 1].map(|side| prefix.probabilities[side] * by[side]);
            if self.events != Events::Prefixes {
                let [p, q] = extend(a.joint_stops(b, prefix.pair));
                best = best.max((p - q).abs());
            }
            for step in a.joint_steps(b, prefix.pair) {
                self.work += 1;
                let probabilities = extend(step.probabilities);
                let longer = Prefix { pair: step.next, probabilities, ..prefix };
                // One model's likeliest event leads by at least its excess over the other's.
                let bound = self.bound(&longer);
                best = best.max(bound - self.bound(&Prefix { leader: other as u8, ..longer }));
                if bound > best {
                    self.work += 4;
                    self.open.push(Ranked(bound, longer));
                }
            }
        }
        Ok(Distance::exactly(best))
    }
}

pub fn largest_gap(a: &Table, b: &Table, events: Events, job: &Job) -> Result<Distance> {
    Search::new(a, b, events).run([0, 0], f64::INFINITY, job)
}
