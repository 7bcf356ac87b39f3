//! A permutation test of two samples, and the distinct ways in which they differ.

use std::cmp::Ordering;
use std::sync::Arc;

use super::catalogue::catalogue;
use super::chain::{Chain, Grain, Split};
use super::difference::{Difference, describe};
use super::folding::{Candidate, fold};
use super::follow_up::equally_watched;
use super::permutations::Pool;
use super::sessions::{design_effect, measure_design_effects};
use crate::data::sample::Groups;
use crate::stats::discrepancy::runs::tasks;
use crate::stats::discrepancy::{Counts, comparable};
use crate::util::error::ensure;
use crate::{Alphabet, Error, Job, Result, Sample};

/// The most traces in both samples together.
pub const MAX_WORDS: u64 = u32::MAX as u64;
/// The most thresholds for the real marks at a run.
const CUTS: usize = 23;
/// The marks at a longer run are tested if its traces are as many as this share of the smaller sample.
/// A fixed number would let the events multiply faster than the traces do.
const MARK_SHARE: f64 = 0.004;
/// Scores this close are tied: equal tables can round differently when they are mirrored.
const TIE: f64 = 1e-9;

/// The outcome of [`compare`].
#[derive(Clone, Debug)]
pub struct Comparison {
    /// The largest standardised gap, discounted for long runs.
    pub statistic: f64,
    /// The chance of so large a statistic if the samples had one source.
    pub pvalue: f64,
    /// The largest p-value of an event that would tell the samples apart perfectly.
    pub perfect_pvalue: f64,
    /// The statistic of each resample, in ascending order.
    pub null_distribution: Vec<f64>,
    /// The distinct differences with a p-value of at most `alpha`, the most important first.
    pub differences: Vec<Difference>,
    /// The names of the events' symbols.
    pub alphabet: Arc<Alphabet>,
    /// The names of their categories, if the marks are categorical.
    pub categories: Option<Arc<Alphabet>>,
}

/// Tests whether `a` and `b` have one source, by dealing their traces to two sides at random.
///
/// The pieces of one case are dealt together. If rows are open, both sides are first cut so that they
/// were watched for equally long. With neither, the result depends neither on the order of the rows nor
/// on whether repeats are counted.
///
/// ```
/// use pdfalearn::stats::changes::compare;
/// use pdfalearn::{Job, Sample};
///
/// let words = || Sample::from_words([["order", "pay"], ["order", "cancel"]]);
/// let (a, b) = (words().with_counts(vec![90, 10])?, words().with_counts(vec![50, 50])?);
/// let comparison = compare(&a, &b, 999, 0.05, 0, &Job::default())?;
/// assert_eq!(comparison.pvalue, 0.001);
/// assert_eq!(comparison.differences[0].counts, [10, 50]);
/// # Ok::<(), pdfalearn::Error>(())
/// ```
pub fn compare(
    a: &Sample,
    b: &Sample,
    nb_resamples: usize,
    alpha: f64,
    seed: u64,
    job: &Job,
) -> Result<Comparison> {
    ensure!(0.0 < alpha && alpha < 1.0, "alpha must be strictly between 0 and 1, not {alpha}");
    let samples = comparable(a, b)?;
    let Some(watched) = equally_watched(&samples)? else {
        return test(&samples, nb_resamples, alpha, seed, job);
    };
    let samples = watched.each_ref().map(|side| side.sample.clone());
    ensure!(
        samples.iter().all(|sample| !sample.is_empty()),
        "the samples cannot be compared: one's cases were cut off before the other's got as far"
    );
    let mut comparison = test(&samples, nb_resamples, alpha, seed, job)?;
    for difference in &mut comparison.differences {
        for (examples, side) in difference.examples.iter_mut().zip(&watched) {
            examples.iter_mut().for_each(|row| *row = side.rows[*row]);
            examples.dedup();
        }
    }
    Ok(comparison)
}

/// The permutation test of two samples over the same alphabets, whose rows were watched alike.
fn test(
    samples: &[Sample; 2],
    nb_resamples: usize,
    alpha: f64,
    seed: u64,
    job: &Job,
) -> Result<Comparison> {
    let sizes = samples.each_ref().map(Sample::total);
    if sizes[0] + sizes[1] > MAX_WORDS {
        return Err(Error::Limit(format!(
            "the samples hold {} traces, and compare takes {MAX_WORDS}: discrepancy has no such limit",
            sizes[0] + sizes[1]
        )));
    }
    let Pooled { sample: pooled, sides, groups } = Pooled::new(samples)?;
    let mark_support = (sizes[0].min(sizes[1]) as f64 * MARK_SHARE) as u64;
    let mut chains =
        catalogue(&pooled, Grain { support: support(sizes), mark_support, cuts: CUTS }, job)?;
    drop_hopeless_events(&mut chains, sizes);
    // Dealing to the smaller side makes the result the same whichever sample comes first.
    let smaller = usize::from(sizes[1] < sizes[0]);
    let counts: Vec<u32> = sides.iter().map(|[a, b]| (a + b) as u32).collect();
    let observed: Vec<u32> = sides.iter().map(|counts| counts[smaller] as u32).collect();
    let mut perfect_effect = 1.0;
    if let Some((groups, _)) = &groups {
        measure_design_effects(&mut chains, &pooled, groups, job)?;
        let one_side = (0..pooled.len() as u32).filter(|&row| observed[row as usize] > 0);
        perfect_effect = design_effect(&pooled, groups, one_side);
    }
    let groups = groups.as_ref().map(|(groups, sizes)| (groups, sizes[smaller] as u32));
    let pool = Pool { counts: &counts, side: sizes[smaller] as u32, chains: &chains, groups };

    let mut null = pool.null_scores(nb_resamples, seed, job)?;
    null.sort_unstable_by(f64::total_cmp);
    let pvalue = |score: f64| {
        let lower = null.partition_point(|&resampled| resampled < score * (1.0 - TIE) - TIE);
        (1 + null.len() - lower) as f64 / (1 + null.len()) as f64
    };
    let scores = job.map(tasks(&chains, |chain| chain.rows.len()), |chains| {
        Ok(chains.iter().flat_map(|chain| pool.scores(chain, &observed)).collect::<Vec<_>>())
    })?;
    let best = scores.iter().flatten().copied().fold(0.0, f64::max);

    let splits =
        chains.iter().flat_map(|chain| chain.splits.iter().map(move |split| (chain, split)));
    let scored = splits.zip(scores.into_iter().flatten());
    let mut candidates: Vec<_> = scored
        .filter(|&(_, score)| pvalue(score) <= alpha)
        .map(|((chain, split), score)| Candidate { chain, split, score })
        .collect();
    candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
    let bar = null.iter().copied().rfind(|&score| pvalue(score) > alpha).unwrap_or(0.0);
    let findings = fold(&pooled, &sides, &candidates, bar, job)?;
    let mut differences = job.map(findings, |finding| {
        Ok(describe(samples, &pooled, &sides, pvalue(finding.score), finding))
    })?;
    differences.sort_by(|a, b| b.importance.total_cmp(&a.importance));
    Ok(Comparison {
        statistic: best.sqrt(),
        pvalue: pvalue(best),
        perfect_pvalue: pvalue(pool.perfect_score() / perfect_effect),
        null_distribution: null.iter().map(|score| score.sqrt()).collect(),
        differences,
        alphabet: pooled.alphabet().clone(),
        categories: pooled.categories().cloned(),
    })
}

/// The distinct rows of two samples, in a fixed order.
struct Pooled {
    sample: Sample,
    /// Each row's traces on each side.
    sides: Vec<Counts>,
    /// The groups that are dealt whole, if any, and how many each side has. Only rows of one group
    /// were merged.
    groups: Option<(Groups, [usize; 2])>,
}

impl Pooled {
    fn new(samples: &[Sample; 2]) -> Result<Self> {
        let groups = samples.each_ref().map(Sample::independent_groups);
        let is_grouped = groups.iter().any(Option::is_some);
        let [a, b] = samples.each_ref().map(|sample| match is_grouped {
            true => sample.without_times(),
            false => sample.collapse(),
        });
        let groups = is_grouped.then(|| {
            let [first, second] = groups;
            let first = first.unwrap_or_else(|| Groups::singletons(a.len()));
            let second = second.unwrap_or_else(|| Groups::singletons(b.len()));
            let shifted = second.of_row.iter().map(|group| group + first.len as u32);
            let of_row: Vec<u32> = first.of_row.iter().copied().chain(shifted).collect();
            (of_row, [first.len, second.len])
        });
        let both = a.concat(&b)?;
        let marks = |row| {
            let key = |&mark: &f64| (!mark.is_nan()).then_some((mark + 0.0).to_bits());
            both.word_marks(row).iter().map(key)
        };
        let group = |row: usize| groups.as_ref().map_or(0, |(of_row, _)| of_row[row]);
        let order = |&i: &usize, &j: &usize| {
            let by_marks = both.word(i).cmp(both.word(j)).then_with(|| marks(i).cmp(marks(j)));
            by_marks.then_with(|| group(i).cmp(&group(j)))
        };
        let mut rows: Vec<usize> = (0..both.len()).collect();
        rows.sort_unstable_by(order);
        let (mut distinct, mut sides) = (vec![], vec![]);
        for equal in rows.chunk_by(|i, j| order(i, j) == Ordering::Equal) {
            let mut counts = [0, 0];
            equal.iter().for_each(|&row| counts[usize::from(row >= a.len())] += both.count(row));
            distinct.push(equal[0]);
            sides.push(counts);
        }
        let sample =
            both.select(&distinct)?.with_counts(sides.iter().map(|[a, b]| a + b).collect())?;
        let groups = groups.as_ref().map(|&(_, sizes)| {
            let of_row = distinct.iter().map(|&row| group(row)).collect();
            (Groups { of_row, len: sizes[0] + sizes[1] }, sizes)
        });
        Ok(Self { sample, sides, groups })
    }
}

/// Minus the binary logarithm of the chance that a trace is dealt to the smaller side.
fn bits_per_word([a, b]: Counts) -> f64 {
    libm::log2((a + b) as f64 / a.min(b) as f64)
}

/// The fewest traces that could make an event stand out: by all being on the smaller side.
fn support(sizes: Counts) -> u64 {
    // Six bits are a chance of 1 in 64. Tiny samples cannot offer that many.
    let bits = ((sizes[0] + sizes[1]) as f64 / 8.0).min(6.0);
    ((bits / bits_per_word(sizes)).ceil() as u64).max(1)
}

/// Drops the events that are too rare to stand out among so many others (after Tarone, 1990).
///
/// They are most of the events of a large alphabet. Dropping them saves time, and costs no power.
fn drop_hopeless_events(chains: &mut Vec<Chain>, sizes: Counts) {
    let rarer = |split: &Split| split.size.min(split.total - split.size);
    let mut supports: Vec<u64> = chains.iter().flat_map(|c| c.splits.iter().map(rarer)).collect();
    supports.sort_unstable();
    let is_hopeless = |&least: &u64| {
        let rivals = supports.len() - supports.partition_point(|&support| support <= least);
        rivals as f64 > libm::exp2(least as f64 * bits_per_word(sizes))
    };
    // An event that tells the sides apart perfectly always stays.
    let smaller = sizes[0].min(sizes[1]);
    let least = (1..smaller).find(|least| !is_hopeless(least)).unwrap_or(smaller);
    chains.iter_mut().for_each(|chain| chain.splits.retain(|split| rarer(split) >= least));
    chains.retain(|chain| !chain.splits.is_empty());
}
