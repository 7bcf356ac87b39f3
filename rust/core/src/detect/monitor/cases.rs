//! The open cases, by their ids.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hash::BuildHasher;
use std::hint::black_box;

use compact_str::CompactString;
use hashbrown::{DefaultHashBuilder, HashTable};

use super::trail::Trail;
use crate::detect::drift::SeenFeatures;
use crate::detect::score::Sums;
use crate::{Name, StateId};

/// One search for cases to give up finds one in this many of the open cases.
const SEARCH_SHARE: usize = 64;

/// How likely a case is to have more events.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Continuation {
    #[default]
    CanOnlyEnd,
    MayBeOver,
    GoesOn,
}

/// The order in which cases are given up. It is out of date once the case's `length` changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    continuation: Continuation,
    /// How many cases had started at its last event.
    last_event: u64,
    serial: u64,
    slot: u32,
    length: u32,
}

/// A case's id. As with symbols, an integer and its decimal spelling are the same.
#[derive(Clone, Copy, Debug)]
pub struct Id<'a> {
    /// Its text.
    pub text: &'a str,
    /// Whether it was given as an integer, and so should be reported as one.
    pub is_number: bool,
}

/// All that is kept of an open case. [`Cases::fetch`] relies on the order of the fields.
#[derive(Clone, Debug)]
#[repr(C)]
pub struct Case {
    pub id: CompactString,
    pub seen: SeenFeatures,
    /// Its latest time, or NaN.
    pub time: f64,
    pub sums: Sums,
    /// How many cases started before it.
    pub serial: u64,
    /// The monitor's count of starts at its last event, which wraps round.
    pub touched: u32,
    /// It is 0 only in a free slot, and while the first event is handled.
    pub length: u32,
    pub state: StateId,
    /// The state before its last step, and that step's column.
    pub previous: (StateId, u32),
    pub is_number: bool,
    /// Whether its real marks are the gaps between its times.
    pub has_gaps: bool,
    pub alarmed: bool,
    pub trail: Trail,
}

impl Case {
    pub fn name(&self) -> Name {
        let number = self.id.parse().ok().filter(|_| self.is_number);
        number.map_or_else(|| self.id.as_str().into(), Name::Number)
    }
}

/// Cases in numbered slots, which are used again.
#[derive(Debug, Default)]
pub struct Cases {
    pub slots: Vec<Case>,
    free: Vec<u32>,
    by_id: HashTable<u32>,
    hasher: DefaultHashBuilder,
    /// The next cases to give up, and the highest continuation that a search found among them.
    candidates: BinaryHeap<Reverse<Rank>>,
    candidate_continuation: Continuation,
}

impl Cases {
    pub fn len(&self) -> usize {
        self.by_id.len()
    }

    #[inline]
    pub fn find(&self, id: &str) -> Option<u32> {
        let is_it = |&slot: &u32| self.slots[slot as usize].id == id;
        self.by_id.find(self.hasher.hash_one(id), is_it).copied()
    }

    /// Brings the cases with these ids into the cache, and gives their likely slots.
    ///
    /// In each loop no read depends on another, so the processor waits for many at once.
    pub fn fetch<'a>(&self, ids: impl Iterator<Item = &'a str>) -> Vec<u32> {
        let hashes: Vec<u64> = ids.map(|id| self.hasher.hash_one(id)).collect();
        let slots: Vec<u32> =
            hashes.iter().filter_map(|&hash| self.by_id.find(hash, |_| true).copied()).collect();
        for case in slots.iter().map(|&slot| &self.slots[slot as usize]) {
            black_box((case.id.is_heap_allocated(), case.time, case.alarmed, case.trail.ends()));
        }
        slots
    }

    /// Adds a case whose id no other has.
    pub fn insert(&mut self, case: Case) -> u32 {
        let Self { slots, free, by_id, hasher, .. } = self;
        let slot = free.pop().unwrap_or(slots.len() as u32);
        match slots.get_mut(slot as usize) {
            Some(place) => *place = case,
            None => {
                if slots.len() == slots.capacity() {
                    // The advice must come before the pages are first written.
                    let mut larger = Vec::with_capacity(2 * slots.len() + 1);
                    #[cfg(target_os = "linux")]
                    crate::util::memory::prefer_huge_pages(larger.spare_capacity_mut());
                    larger.append(slots);
                    *slots = larger;
                }
                slots.push(case);
            }
        }
        let hash = |&slot: &u32| hasher.hash_one(slots[slot as usize].id.as_str());
        by_id.insert_unique(hash(&slot), slot, hash);
        slot
    }

    pub fn remove(&mut self, slot: u32) {
        let case = &mut self.slots[slot as usize];
        let hash = self.hasher.hash_one(std::mem::take(&mut case.id).as_str());
        case.length = 0;
        if let Ok(entry) = self.by_id.find_entry(hash, |&other| other == slot) {
            entry.remove();
        }
        self.free.push(slot);
    }

    /// The slots of the open cases, in the order of their starts.
    pub fn in_order(&self) -> Vec<u32> {
        let mut slots: Vec<u32> = self.by_id.iter().copied().collect();
        slots.sort_unstable_by_key(|&slot| self.slots[slot as usize].serial);
        slots
    }

    /// The case to give up when there is no room, of those that have `started` so far.
    ///
    /// It has the lowest `continuation`. Among those it has been silent longest, and then is the oldest.
    pub fn least_needed(
        &mut self,
        started: u64,
        continuation: impl Fn(&Case) -> Continuation,
    ) -> Option<u32> {
        while let Some(Reverse(rank)) = self.candidates.pop() {
            let case = &self.slots[rank.slot as usize];
            if (case.serial, case.length) == (rank.serial, rank.length) {
                return Some(rank.slot);
            }
        }
        let rank = |&slot: &u32| self.rank(slot, started, continuation(&self.slots[slot as usize]));
        let mut slots: Vec<u32> = self.by_id.iter().copied().collect();
        let last = slots.len().checked_sub(1)? / SEARCH_SHARE;
        slots.select_nth_unstable_by_key(last, rank);
        let (candidates, worst) =
            (slots[..=last].iter().map(rank).map(Reverse), rank(&slots[last]));
        (self.candidates, self.candidate_continuation) = (candidates.collect(), worst.continuation);
        self.candidates.pop().map(|Reverse(rank)| rank.slot)
    }

    /// After an event, makes its case a candidate if it now ranks below some that are.
    #[inline]
    pub fn rerank(
        &mut self,
        slot: u32,
        started: u64,
        continuation: impl Fn(&Case) -> Continuation,
    ) {
        if self.candidate_continuation == Continuation::CanOnlyEnd {
            return;
        }
        let continuation = continuation(&self.slots[slot as usize]);
        if self.candidates.len() > self.len() {
            // Most are out of date, and the next search replaces them.
            (self.candidates, self.candidate_continuation) = Default::default();
        } else if continuation < self.candidate_continuation {
            self.candidates.push(Reverse(self.rank(slot, started, continuation)));
        }
    }

    fn rank(&self, slot: u32, started: u64, continuation: Continuation) -> Rank {
        let Case { touched, serial, length, .. } = self.slots[slot as usize];
        let silence = (started as u32).wrapping_sub(touched);
        Rank {
            continuation,
            last_event: started.saturating_sub(silence.into()),
            serial,
            slot,
            length,
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_case_fills_three_cache_lines() {
        assert_eq!(size_of::<super::Case>(), 192);
    }
}
