//! Tests that two samples of suffixes come from sources that differ, or are less than μ apart.

use crate::certify::limits::{Limits, Risk};
use crate::{Job, Result, Sample, Symbol};

/// A row of the traces, from a position on.
#[derive(Clone, Copy)]
pub struct Suffix {
    pub row: usize,
    pub start: usize,
}

/// A suffix of one of the two samples, as far as it has been read.
struct Reader<'a> {
    last: Symbol,
    side: u8,
    rest: &'a [Symbol],
    count: u64,
}

fn counts(readers: &[Reader]) -> [u64; 2] {
    let mut counts = [0; 2];
    readers.iter().for_each(|reader| counts[usize::from(reader.side)] += reader.count);
    counts
}

/// Whether, for every prefix, each sample's upper limit is less than `mu` above the other's lower.
///
/// For sources that are `mu` apart, that has at most twice the risk, even if the samples share traces.
pub fn are_close(
    words: &Sample,
    samples: [&[Suffix]; 2],
    mu: f64,
    risk: Risk,
    job: &Job,
) -> Result<bool> {
    let may_lead = |[a, b]: [(Limits, f64); 2]| {
        a.0.rough(a.1)[1] - b.0.rough(b.1)[0] >= mu && a.0.upper(a.1) - b.0.lower(b.1) >= mu
    };
    any_prefix(words, samples, mu, risk, may_lead, job).map(|found| !found)
}

/// Whether the samples' limits are apart on some prefix that may have a probability of `least` or more.
pub fn differ(
    words: &Sample,
    samples: [&[Suffix]; 2],
    least: f64,
    risk: Risk,
    job: &Job,
) -> Result<bool> {
    let leads = |[a, b]: [(Limits, f64); 2]| a.0.lower(a.1) > b.0.upper(b.1);
    any_prefix(words, samples, least, risk, leads, job)
}

/// Whether `holds` of the two samples' limits and counts, in either order, at some prefix.
///
/// A prefix is not made longer once both its upper limits are below `least`.
fn any_prefix(
    words: &Sample,
    samples: [&[Suffix]; 2],
    least: f64,
    risk: Risk,
    holds: impl Fn([(Limits, f64); 2]) -> bool,
    job: &Job,
) -> Result<bool> {
    let sides = (0..).zip(samples).flat_map(|(side, own)| own.iter().map(move |&s| (side, s)));
    let mut readers: Vec<Reader> = sides
        .map(|(side, Suffix { row, start })| {
            let (rest, count) = (&words.word(row)[start..], words.count(row));
            Reader { last: Symbol::END, side, rest, count }
        })
        .collect();
    let limits = counts(&readers).map(|size| risk.among(size));
    let either = |counts: [f64; 2]| {
        let [a, b] = [0, 1].map(|side| (limits[side], counts[side]));
        holds([a, b]) || holds([b, a])
    };
    // A prefix that neither sample has.
    if either([0.0; 2]) {
        return Ok(true);
    }
    let mut open = vec![readers.as_mut_slice()];
    while let Some(group) = open.pop() {
        job.check()?;
        for reader in group.iter_mut() {
            reader.last = reader.rest.split_off_first().copied().unwrap_or(Symbol::END);
        }
        group.sort_unstable_by_key(|reader| reader.last);
        for child in group.chunk_by_mut(|a, b| a.last == b.last) {
            let counts = counts(child).map(|count| count as f64);
            if either(counts) {
                return Ok(true);
            }
            let is_heavy = (0..2).any(|side| limits[side].rough(counts[side])[1] >= least);
            if child[0].last != Symbol::END && is_heavy {
                open.push(child);
            }
        }
    }
    Ok(false)
}
