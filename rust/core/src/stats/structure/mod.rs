//! Whether a model's graph is wrong, whatever its probabilities, and where (theorem 5 of
//! `docs/methods/certificates.md`).
//!
//! If the graph is right, what follows a visit to a state does not depend on what came before. Some
//! words propose claims to the contrary, and the others put each to Fisher's exact test. There a
//! word gives one visit at most, chosen without looking ahead, so the visits are independent and
//! nothing needs to be simulated.

mod features;
mod screen;

use features::Memory;
pub use features::{Future, Past};
pub use screen::Claim;

use super::words::distinct;
use crate::util::binomial::thin;
use crate::util::random::{self, Stream};
use crate::{Job, Pdfa, Result, Sample};

/// About the most words that are read, which keeps the test's factorials accurate.
const MAX_WORDS: f64 = 1e8;

/// How much of a sample is read. The rest is left out at random.
#[derive(Clone, Copy, Debug)]
pub struct Effort {
    /// The visits in distinct words that propose claims, which are the costly ones.
    screened: f64,
    /// The symbols in all.
    read: f64,
}

impl Effort {
    /// For a certificate.
    pub const FULL: Self = Self { screened: 1e6, read: f64::INFINITY };
    /// For a check that takes some milliseconds at any size.
    pub const QUICK: Self = Self { screened: 2e4, read: 3e5 };
    /// The same claims, tested on every word, so that the order of the rows has no say.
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

    // The first half is set aside whole, so that its own words alone decide how much of it is read.
    let first = words.deal(0.5, stream);
    let mut screened = words.part(&first)?;
    while screened.words().map(features::visits).sum::<usize>() as f64 > effort.screened {
        screened = screened.thin(0.7, stream)?;
    }
    let claims = screen::propose(model, &screened, job)?;

    let mut misfits = measure(model, &words, &first, &claims, stream, job)?;
    for (rank, misfit) in (1..).zip(&mut misfits) {
        let Misfit { mut hits, mut sizes, .. } = *misfit;
        if !misfit.claim.likelier {
            hits.reverse();
            sizes.reverse();
        }
        // Bonferroni's correction, with weights 1 / (rank · (rank + 1)), whose sum is below 1.
        misfit.pvalue = (fisher(hits, sizes) * f64::from(rank * (rank + 1))).min(1.0);
    }
    misfits.sort_by(|a, b| a.pvalue.total_cmp(&b.pvalue));
    let mut states = rustc_hash::FxHashSet::default();
    misfits.retain(|misfit| states.insert(misfit.claim.state));
    Ok(misfits)
}

/// Counts, for each claim, at most one visit of each word that is not among the `first`.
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
    for (row, word) in words.words().enumerate().filter(|&(row, _)| words.count(row) > first[row]) {
        job.check()?;
        waiting.fill(words.count(row) - first[row]);
        memory.walk(model, word, |visit| {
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

/// The one-sided p-value of Fisher's test that the first share is the larger. It is 1 if it is not.
fn fisher(hits: [u64; 2], sizes: [u64; 2]) -> f64 {
    let ([mut a, mut b], [m, n]) = (hits.map(|x| x as f64), sizes.map(|x| x as f64));
    if a * n <= b * m {
        return 1.0;
    }
    let ln_choose =
        |n: f64, k: f64| libm::lgamma(n + 1.0) - libm::lgamma(k + 1.0) - libm::lgamma(n - k + 1.0);
    let first = ln_choose(m, a) + ln_choose(n, b) - ln_choose(m + n, a + b);
    let (mut sum, mut term) = (0.0, 1.0);
    while term > 1e-17 * sum {
        sum += term;
        term *= (m - a) * b / ((a + 1.0) * (n - b + 1.0));
        (a, b) = (a + 1.0, b - 1.0);
    }
    (first.exp() * sum).clamp(f64::MIN_POSITIVE, 1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fishers_test_by_hand() {
        assert!((fisher([4, 0], [4, 4]) - 1.0 / 70.0).abs() < 1e-12);
        assert!((fisher([3, 1], [4, 4]) - 17.0 / 70.0).abs() < 1e-12);
        assert_eq!([fisher([1, 3], [4, 4]), fisher([0, 0], [0, 4])], [1.0; 2]);
    }
}
