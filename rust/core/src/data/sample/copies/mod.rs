//! Estimates how many of a sample's traces are independent, when some may be copies of others.
//!
//! An export that was joined twice, or weights that were given as counts, make every accident look
//! like a pattern. Copying shows in the *improbable* traces, which a source would hardly give twice:
//! how often those occur is how often traces were copied. A source with few distinct traces, such as a
//! lexicon, repeats improbable traces too, so [`Copying::estimate`] asks for more than repeats.

mod estimate;
mod ngram;
#[cfg(test)]
mod tests;

use estimate::Copying;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Marks, Sample, Times};
use crate::util::random;
use crate::{Job, Result};

/// The most distinct traces that the estimate reads.
const SURVEYED: usize = 4096;
/// Times tell traces apart if there are this many distinct starts for each trace.
const FINE_TIMES: f64 = 0.9;
/// Steps that one parallel task hashes.
const BLOCK: usize = 1 << 18;

/// One of the distinct traces.
#[derive(Clone, Copy)]
struct Distinct {
    /// A row that has it.
    row: usize,
    /// How often it occurs in all the rows.
    count: u64,
}

impl Sample {
    /// For each row, how many of its traces are not copies, or `None` if nothing shows copying.
    ///
    /// The result suits [`part`](Self::part). Each distinct trace keeps at least one occurrence, and
    /// those that it keeps are evenly spread over its rows. Traces are equal if their symbols and
    /// their marks are. Where times tell cases apart, copies are first sought by their times too, which
    /// shows them even among traces that are all alike.
    pub fn originals(&self, job: &Job) -> Result<Option<Vec<u64>>> {
        if let Some(timed) = self.marked_by_times()?
            && let Some(originals) = timed.originals_by_content(job)?
        {
            return Ok(Some(originals));
        }
        self.originals_by_content(job)
    }

    /// The same rows with a hash of each event's time and its row as marks, if some rows start together
    /// and those are nearly always equal throughout. With coarse times, cases start together by chance.
    fn marked_by_times(&self) -> Result<Option<Self>> {
        let Some(Times { starts, events: Some(events), .. }) = self.times() else {
            return Ok(None);
        };
        let nb_starts = starts.iter().map(|time| time.0).collect::<FxHashSet<_>>().len() as f64;
        if nb_starts >= FINE_TIMES * self.total() as f64 {
            return Ok(None);
        }
        let marks = (0..self.len()).flat_map(|row| {
            let hash = self.row_hash(row);
            events[self.events(row)]
                .iter()
                .map(move |time| random::derive(hash, time.0 as u64) as f64)
        });
        let timed = self.clone().with_marks(Marks::new(marks.collect(), None))?;
        Ok((nb_starts >= FINE_TIMES * timed.collapse().len() as f64).then_some(timed))
    }

    fn originals_by_content(&self, job: &Job) -> Result<Option<Vec<u64>>> {
        let hashes = job.map(self.row_blocks(BLOCK), |rows| {
            Ok(rows
                .map(|row| self.row_hash(row) ^ u64::from(self.is_open(row)))
                .collect::<Vec<_>>())
        })?;
        let hashes = || hashes.iter().flatten().copied();
        let (surveyed, share) = self.survey(hashes());
        let Some(copying) = Copying::estimate(self, &surveyed, share, job)? else {
            return Ok(None);
        };
        // By hash: the trace's count, and how much of it the rows so far have had.
        let mut traces: FxHashMap<u64, (u64, u64)> = FxHashMap::default();
        for (row, hash) in hashes().enumerate() {
            traces.entry(hash).or_default().0 += self.count(row);
        }
        let originals = hashes().enumerate().map(|(row, hash)| {
            let (count, passed) = traces.entry(hash).or_default();
            let (kept, phase) = (copying.originals(*count), hash % *count);
            let among_first = |n: u64| {
                (u128::from(n) * u128::from(kept) + u128::from(phase)) / u128::from(*count)
            };
            let before = among_first(*passed);
            *passed += self.count(row);
            (among_first(*passed) - before) as u64
        });
        Ok(Some(originals.collect()))
    }

    /// The traces that are not copies: the sample itself, unless [`originals`](Self::originals) finds some.
    pub fn without_copies(&self, job: &Job) -> Result<Self> {
        self.originals(job)?.map_or_else(|| Ok(self.clone()), |counts| self.part(&counts))
    }

    /// The distinct traces with the smallest hashes, in that order, and the share of all that they are.
    fn survey(&self, hashes: impl Iterator<Item = u64>) -> (Vec<Distinct>, f64) {
        let (mut found, mut largest) = (FxHashMap::default(), u64::MAX);
        for (row, hash) in hashes.enumerate() {
            if hash <= largest {
                found.entry(hash).or_insert(Distinct { row, count: 0 }).count += self.count(row);
            }
            while found.len() > SURVEYED {
                largest /= 2;
                found.retain(|&hash, _| hash <= largest);
            }
        }
        let mut found: Vec<_> = found.into_iter().collect();
        found.sort_unstable_by_key(|entry| entry.0);
        (found.into_iter().map(|entry| entry.1).collect(), largest as f64 / u64::MAX as f64)
    }
}
