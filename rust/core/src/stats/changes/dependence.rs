//! Neighbouring traces that are alike, as those that wait in one queue are.
//!
//! An event's share then varies more from block to block than the tests allow for. The ratio of the
//! two variances is measured at every block size, between the changes, and a window's log p-value
//! is divided by the ratio at its own size. For large blocks that is the long-run variance ratio.
//!
//! A false change hides some of the variation. So the ratios are measured again whenever they have
//! removed changes. They never fall, and are at least 1: that keeps the bound for independent traces.

use std::ops::Range;

use super::alarms::{Group, disjoint};
use super::series::Disjoint;
use crate::numeric::dispersion::VarianceRatio;
use crate::numeric::hypergeometric::Factorials;
use crate::{Job, Result};

/// The largest blocks that are measured are so many to a series.
const FEWEST_BLOCKS: usize = 8;
/// The degrees of freedom that a ratio needs to be used.
const LEAST_FREEDOM: f64 = 4.0;
/// Changes that were missed hardly show in blocks up to this size, so a hint of dependence will do.
const SHORT_BLOCK: usize = 16;
/// Longer blocks count as evidence if a series has this many, and they have this z-score.
const MANY_BLOCKS: usize = 64;
const LONG_Z_SCORE: f64 = 6.0;
/// Dependence with this z-score is taken to touch the whole sample, and every series is discounted
/// as much, up to a limit.
const SURE_Z_SCORE: f64 = 5.0;
const MOST_SHARED: f64 = 3.0;
/// A group is measured again if the shared discount is this many times its own.
const STALE: f64 = 1.1;
/// The brief incidents that are no sign of dependence.
const INCIDENTS: usize = 4;
/// A pair of blocks starts at every half block. Overlaps multiply the variance of a sum of squared
/// gaps by this: 1 + 2 (1/16 + 1/4 + 1/16), from the squared correlations at the three shifts.
const OVERLAP: f64 = 1.75;

/// The squared gap between two neighbouring blocks, and its mean for independent traces.
#[derive(Clone, Copy, Default)]
struct Pair {
    square: f32,
    variance: f32,
}

/// The variance ratio that these pairs show, with Satterthwaite's degrees of freedom, if those suffice.
fn variance_ratio(pairs: impl Iterator<Item = Pair>) -> Option<VarianceRatio> {
    let (mut squares, mut variance, mut spread) = (0.0, 0.0, 0.0);
    for pair in pairs {
        squares += f64::from(pair.square);
        variance += f64::from(pair.variance);
        spread += f64::from(pair.variance).powi(2);
    }
    let freedom = variance * variance / (OVERLAP * spread);
    (freedom >= LEAST_FREEDOM).then(|| VarianceRatio { value: squares / variance, freedom })
}

/// Discounts the groups that are witnesses of a change, until no other takes their place.
pub fn discount(
    groups: &mut [Group],
    nb_rows: usize,
    alpha: f64,
    factorials: &Factorials,
    job: &Job,
) -> Result<()> {
    let (mut is_measured, mut shared) = (vec![false; groups.len()], 1.0_f64);
    loop {
        // The neighbours in a series that has few of the rows are further apart, and less alike.
        let least = move |group: &Group| {
            (1.0 + (shared - 1.0) * group.len() as f64 / nb_rows as f64).min(MOST_SHARED)
        };
        let mut is_due = vec![false; groups.len()];
        for (index, _) in disjoint(groups).into_iter().flat_map(|proven| proven.witnesses) {
            let group = &groups[index];
            is_due[index] |=
                !is_measured[index] || least(group) > STALE * group.series[0].discount(1);
            is_measured[index] = true;
        }
        if !is_due.contains(&true) {
            return Ok(());
        }
        let due = groups.iter_mut().zip(is_due).filter_map(|(group, due)| due.then_some(group));
        let sure = job.map(due, |group| {
            let z_score = measure(group, least(group), alpha, factorials);
            Ok((z_score > SURE_Z_SCORE).then(|| group.series[0].discount(nb_rows)))
        })?;
        shared = sure.into_iter().flatten().fold(shared, f64::max);
    }
}

/// Raises the discounts of one group, to `least` or more. Gives the largest z-score of dependence.
///
/// Its series are measured together: a rare threshold has too few bursts to show that it has any.
fn measure(group: &mut Group, least: f64, alpha: f64, factorials: &Factorials) -> f64 {
    let len = group.len();
    let blocks = (1..len.ilog2()).map(|level| 1 << level);
    let measured = blocks.take_while(|block| block * FEWEST_BLOCKS <= len);
    let pairs: Vec<_> = measured.map(|block| (block, pairs(group, block))).collect();
    let mut discounts: Vec<f64> =
        (0..=len.ilog2()).map(|level| group.series[0].discount(1 << level).max(least)).collect();
    let (mut nb_changes, mut largest_z_score) = (usize::MAX, 0.0_f64);
    loop {
        let mut is_dependent = discounts.last() > Some(&1.0);
        if is_dependent {
            group.discount(&discounts, alpha, factorials);
        }
        let changes = changes(group, factorials);
        if changes.len() >= nb_changes {
            return largest_z_score;
        }
        nb_changes = changes.len();
        let ratio =
            |(block, pairs): &(usize, Vec<Pair>)| variance_ratio(between(pairs, *block, &changes));
        let ratios: Vec<VarianceRatio> = pairs.iter().map_while(ratio).collect();
        for (ratio, &(block, _)) in ratios.iter().zip(&pairs) {
            if let Some(needed) = needed_z_score(block, len) {
                is_dependent |= ratio.z_score() > needed;
                largest_z_score = largest_z_score.max(ratio.z_score());
            }
        }
        if !is_dependent {
            return largest_z_score;
        }
        for (level, estimate) in (1..discounts.len()).zip(estimates(&ratios)) {
            discounts[level] = discounts[level].max(discounts[level - 1]).max(estimate);
        }
    }
}

/// The z-score at which blocks of this size show dependence in a series, if they can.
///
/// It grows with the series' length as under BIC: a short series can give no more than a hint.
fn needed_z_score(block: usize, len: usize) -> Option<f64> {
    if block <= SHORT_BLOCK {
        return Some((2.0 * libm::log(len as f64 / 100.0)).max(1.0).sqrt());
    }
    (block * MANY_BLOCKS <= len).then_some(LONG_Z_SCORE)
}

/// The ratios for blocks of 2, 4, 8… entries, without end.
///
/// Each is a standard error above its estimate, since the least of many estimates would otherwise decide.
/// Past those that were measured, the last growth goes on, and its logarithm halves at each step.
/// That is how the ratio of an AR(1) process nears its limit.
fn estimates(ratios: &[VarianceRatio]) -> impl Iterator<Item = f64> {
    // Blocks of one entry have a ratio of 1. The growth is the mean of the last two steps.
    let values: Vec<f64> = [1.0].into_iter().chain(ratios.iter().map(|it| it.value)).collect();
    let steps = ratios.len().min(2);
    let growth = values[ratios.len()] / values[ratios.len() - steps].max(1.0);
    let growth = if steps == 2 { growth.sqrt() } else { growth }.clamp(1.0, 2.0);
    let last = (ratios.last().map_or(1.0, |ratio| ratio.upper()), growth);
    let next = |&(estimate, growth): &(f64, f64)| Some((estimate * growth.sqrt(), growth.sqrt()));
    let beyond = std::iter::successors(next(&last), next).map(|(estimate, _)| estimate);
    ratios.iter().map(|ratio| ratio.upper()).chain(beyond)
}

/// The pairs of blocks of one size, summed over the group. Pair `i` starts at `i * block / 2`.
fn pairs(group: &Group, block: usize) -> Vec<Pair> {
    let (step, total, mut before) = (block / 2, 2.0 * block as f32, vec![]);
    let mut pairs = vec![Pair::default(); group.len() / step - 3];
    for series in &group.series {
        for (pair, hits) in pairs.iter_mut().zip(series.hits_by_block(step, &mut before).windows(5))
        {
            let (first, second) = ((hits[2] - hits[0]) as f32, (hits[4] - hits[2]) as f32);
            pair.square += (first - second) * (first - second);
            pair.variance += (first + second) * (total - first - second) / (total - 1.0);
        }
    }
    pairs
}

/// The entries that no pair may span, in order: the likeliest place in each alarm.
///
/// A brief incident has two changes in one alarm. A few of those are no sign of dependence, so the
/// narrowest alarms are left out whole.
fn changes(group: &Group, factorials: &Factorials) -> Vec<Range<usize>> {
    let (mut chosen, mut changes, mut left_out) = (Disjoint::default(), vec![], 0);
    for (window, index) in &group.alarms {
        if !chosen.offer(window.clone()) {
            continue;
        }
        left_out += window.len();
        if changes.len() < INCIDENTS && left_out <= group.len() / 8 {
            changes.push(window.clone());
        } else {
            let cuts = window.start + 1..window.end;
            let likelihoods =
                cuts.clone().zip(group.series[*index].likelihoods(window, cuts, factorials));
            changes.extend(likelihoods.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(cut, _)| cut..cut));
        }
    }
    changes.sort_unstable_by_key(|change| change.start);
    changes
}

/// The pairs that have none of `changes` within them.
fn between(pairs: &[Pair], block: usize, changes: &[Range<usize>]) -> impl Iterator<Item = Pair> {
    let mut ahead = changes.iter().peekable();
    (0..).step_by(block / 2).zip(pairs).filter_map(move |(start, &pair)| {
        while ahead.next_if(|change| change.end <= start).is_some() {}
        ahead.peek().is_none_or(|change| change.start >= start + 2 * block).then_some(pair)
    })
}
