//! Whether a model's graph is wrong, whatever its probabilities, and where (theorem 5 of
//! `docs/methods/certificates.md`).
//!
//! If the graph is right, what follows a visit to a state does not depend on what came before. Some
//! traces propose claims to the contrary, and the others put each to Fisher's exact test. There a
//! trace gives one visit at most, chosen without looking ahead, so the visits are independent and
//! nothing needs to be simulated.

mod contexts;
mod features;
mod screen;

pub use contexts::{ContextMisfit, ContextTest};
use features::Memory;
pub use features::{Future, Past};
pub use screen::Claim;

use super::words::distinct;
use crate::model::Walk;
use crate::numeric::binomial::thin;
use crate::numeric::contingency::TwoByTwo;
use crate::util::random::{self, Stream};
use crate::{Job, Pdfa, Result, Sample};

/// About the most traces that are read, which keeps the test's factorials accurate.
const MAX_WORDS: f64 = 1e8;

/// How much of a sample is read. The rest is left out at random.
#[derive(Clone, Copy, Debug)]
pub struct Effort {
    /// The visits in distinct traces that propose claims, which are the costly ones.
    screened: f64,
    /// The symbols in all.
    read: f64,
}

impl Effort {
    /// For a certificate.
    pub const FULL: Self = Self { screened: 1e6, read: f64::INFINITY };
    /// For a check that takes some milliseconds at any size.
    pub const QUICK: Self = Self { screened: 2e4, read: 3e5 };
    /// The same claims, tested on every trace, so that the order of the rows has no say.
    pub const BRIEF: Self = Self { read: f64::INFINITY, ..Self::QUICK };
}

/// A claim that was tested.
#[derive(Clone, Copy, Debug)]
pub struct Misfit {
    /// What was claimed.
    pub claim: Claim,
    /// The visits of each kind that were chosen.
    pub sizes: [u64; 2],
    /// Those of them that had the future.
    pub hits: [u64; 2],
    /// If the graph is right, the least of these is at most α with probability at most α.
    pub pvalue: f64,
}

/// The test of every visit against the last few symbols. It shares its risk with [`test()`].
pub fn test_contexts(
    model: &Pdfa,
    sample: &Sample,
    effort: Effort,
    job: &Job,
) -> Result<ContextTest> {
    match effort.read.is_finite() || sample.is_empty() {
        true => contexts::test(model, sample, effort.read, job),
        false => contexts::test(model, &distinct(model, sample, job)?, effort.read, job),
    }
}

/// The clearest tested claim about each of some states, the clearest first.
pub fn test(
    model: &Pdfa,
    sample: &Sample,
    effort: Effort,
    seed: u64,
    job: &Job,
) -> Result<Vec<Misfit>> {
    let stream = &mut random::stream(seed, 0);
    let share =
        f64::min(effort.read / sample.nb_events() as f64, MAX_WORDS / sample.total() as f64);
    let mut sample = sample.without_marks();
    if share < 1.0 {
        sample = sample.thin(share, stream)?;
    }
    if sample.is_empty() {
        return Ok(vec![]);
    }
    let words = distinct(model, &sample, job)?;

    // The first half is set aside whole, so that its own traces alone decide how much of it is read.
    let first = words.deal(0.5, stream);
    let mut screened = words.part(&first)?;
    while screened.words().map(features::visits).sum::<usize>() as f64 > effort.screened {
        screened = screened.thin(0.7, stream)?;
    }
    let claims = screen::propose(model, &screened, job)?;

    let mut misfits = measure(model, &words, &first, &claims, stream, job)?;
    for (rank, misfit) in (1..).zip(&mut misfits) {
        let table = TwoByTwo::new(misfit.hits.map(|n| n as f64), misfit.sizes.map(|n| n as f64));
        let table = if misfit.claim.likelier { table } else { table.swapped() };
        // Bonferroni's correction, with weights 1 / (rank · (rank + 1)), which leave 1/13 of the risk.
        misfit.pvalue = (table.fisher_pvalue() * f64::from(rank * (rank + 1))).min(1.0);
    }
    misfits.sort_by(|a, b| a.pvalue.total_cmp(&b.pvalue));
    let mut states = rustc_hash::FxHashSet::default();
    misfits.retain(|misfit| states.insert(misfit.claim.state));
    Ok(misfits)
}

/// Counts, for each claim, at most one visit of each trace that is not among the `first`.
fn measure(
    model: &Pdfa,
    words: &Sample,
    first: &[u64],
    claims: &[Claim],
    stream: &mut Stream,
    job: &Job,
) -> Result<Vec<Misfit>> {
    let untested = |&claim| Misfit { claim, sizes: [0; 2], hits: [0; 2], pvalue: 1.0 };
    let mut misfits: Vec<Misfit> = claims.iter().map(untested).collect();
    let (mut memory, mut waiting) = (Memory::new(model), vec![0; claims.len()]);
    let walk = Walk::new(model, words);
    for row in (0..words.len()).filter(|&row| words.count(row) > first[row]) {
        job.check()?;
        waiting.fill(words.count(row) - first[row]);
        memory.follow(&walk, row, |visit| {
            for (Misfit { claim, sizes, hits, .. }, waiting) in misfits.iter_mut().zip(&mut waiting)
            {
                if claim.state != visit.state || *waiting == 0 {
                    continue;
                }
                let kind = usize::from(!visit.had(claim.past));
                if kind == 0 || claim.other.is_none_or(|other| visit.had(other)) {
                    let chosen = thin(*waiting, claim.rates[kind], stream);
                    *waiting -= chosen;
                    sizes[kind] += chosen;
                    hits[kind] += if visit.will(claim.future) { chosen } else { 0 };
                }
            }
        });
    }
    Ok(misfits)
}
