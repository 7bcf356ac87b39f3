//! Where an ordered sample changes.
//!
//! Every event of the catalogue is tested in windows of every size, at levels that sum to alpha.
//! So with probability 1 - alpha, every window that fails its test holds a true change, however
//! many changes there are. One change is reported in each of a set of disjoint such windows, and
//! placed there by its posterior. Nothing is resampled, and the time grows as the sample does.
//!
//! A sample with open rows is searched in several [`views`], which share alpha.

use std::ops::Range;
use std::sync::Arc;

use super::alarms::{Group, Proven, disjoint};
use super::catalogue::catalogue;
use super::chain::{Chain, Grain, Split};
use super::dependence;
use super::follow_up::{View, views};
use super::placing::Placing;
use super::series::Series;
use crate::numeric::hypergeometric::Factorials;
use crate::stats::discrepancy::runs::tasks;
use crate::util::error::ensure;
use crate::{Job, Result, Sample};

const GRAIN: Grain = Grain { support: 4, mark_support: 0, cuts: 9 };
/// With fewer cases than this, their pieces are only allowed for as neighbours that are alike.
const LEAST_CASES: usize = 10;

/// A place at which the traces change.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// The first row after the change, as near as can be told.
    pub index: usize,
    /// Rows that are proven to hold a change: some are before it, and the others after.
    pub window: Range<usize>,
    /// The evidence for a change between its neighbours' windows, adjusted for the whole search.
    pub pvalue: f64,
}

/// The outcome of [`search`].
#[derive(Clone, Debug, PartialEq)]
pub struct Search {
    /// The changes, in order.
    pub changes: Vec<Change>,
    /// Whether neighbouring traces are alike, and some changes fell away once that was allowed for.
    pub discounted: bool,
    /// Whether there are traces enough for the sharpest of changes to be proven.
    pub has_power: bool,
}

/// The changes of `sample`, in order. The chance that any window holds none is at most `alpha`.
///
/// ```
/// use pdfalearn::stats::changes::change_points;
/// use pdfalearn::{Job, Sample};
///
/// let sample = Sample::from_words((0..100).map(|row| [if row < 70 { "old" } else { "new" }]));
/// let changes = change_points(&sample, 0.01, &Job::default())?;
/// assert_eq!(changes.iter().map(|change| change.index).collect::<Vec<_>>(), [70]);
/// # Ok::<(), pdfalearn::Error>(())
/// ```
pub fn change_points(sample: &Sample, alpha: f64, job: &Job) -> Result<Vec<Change>> {
    Ok(search(sample, alpha, true, job)?.changes)
}

/// [`change_points`], which can also report every burst and says whether it discounted any.
pub fn search(sample: &Sample, alpha: f64, discount_bursts: bool, job: &Job) -> Result<Search> {
    ensure!(0.0 < alpha && alpha < 1.0, "alpha must be strictly between 0 and 1, not {alpha}");
    ensure!(!sample.is_empty(), "the sample is empty");
    ensure!(
        sample.total() == sample.len() as u64,
        "the sample is collapsed: its counts have lost the order of the traces, so read it without collapse"
    );
    let factorials = Factorials::new(sample.len());
    let cases = sample.whole_cases().filter(|cases| cases.len >= LEAST_CASES);
    let cases: Option<Arc<[u32]>> = cases.map(|cases| cases.of_row.into());
    let views = views(&sample.clone().sort_alphabets());
    let all_rows: usize = views.iter().map(|view| view.sample.len()).sum();
    let (mut groups, mut share) = (vec![], f64::MIN_POSITIVE);
    for view in &views {
        let part = view.sample.len() as f64 / all_rows as f64;
        let (alarmed, largest) = scan(view, cases.as_ref(), part, alpha, &factorials, job)?;
        groups.extend(alarmed);
        share = share.max(largest);
    }
    let nb_undiscounted = disjoint(&groups).len();
    if discount_bursts {
        dependence::discount(&mut groups, sample.len(), alpha, &factorials, job)?;
    }
    let changes = locate(&groups, sample.len(), alpha, &factorials, job)?;
    // The sharpest change: the event with most of alpha holds in the first half, and never after.
    let sharpest = Series::new(None, sample.len(), (0..sample.len() as u32 / 2).collect(), share);
    let has_power = nb_undiscounted > 0 || !sharpest.alarms(alpha, &factorials).is_empty();
    Ok(Search { discounted: changes.len() < nb_undiscounted, changes, has_power })
}

/// One change in each of a set of disjoint alarms.
fn locate(
    groups: &[Group],
    nb_rows: usize,
    alpha: f64,
    factorials: &Factorials,
    job: &Job,
) -> Result<Vec<Change>> {
    let series = |&(group, index): &(usize, usize)| &groups[group].series[index];
    let (windows, witnesses): (Vec<_>, Vec<Vec<_>>) = (disjoint(groups).into_iter())
        .map(|Proven { window, witnesses }| (window, witnesses.iter().map(series).collect()))
        .unzip();
    // The rows from the end of the previous place to the start of the next.
    let between = |places: &[Range<usize>], i: usize| {
        let start = i.checked_sub(1).map_or(0, |previous| places[previous].end);
        start..places.get(i + 1).map_or(nb_rows, |next| next.start)
    };
    // The neighbours are first known only by their windows, and then by their own estimates.
    let placing = |places: &[Range<usize>], i: usize| Placing {
        witnesses: &witnesses[i],
        stretch: between(places, i),
        window: &windows[i],
        factorials,
    };
    let places = job.map(0..windows.len(), |i| {
        let index = placing(&windows, i).likeliest();
        Ok(index..index)
    })?;
    job.map(0..windows.len(), |i| {
        let (index, stretch) = (placing(&places, i).expected(), between(&windows, i));
        let evidence =
            witnesses[i].iter().map(|series| series.evidence(&stretch, index, factorials));
        let pvalue =
            libm::exp(evidence.fold(0.0, f64::min)).clamp(f64::MIN_POSITIVE.min(alpha), alpha);
        Ok(Change { index, window: windows[i].clone(), pvalue })
    })
}

/// The groups of series that have alarms, and the largest share of alpha that any event has.
///
/// The view's events have this `part` of alpha together.
fn scan(
    view: &View,
    cases: Option<&Arc<[u32]>>,
    part: f64,
    alpha: f64,
    factorials: &Factorials,
    job: &Job,
) -> Result<(Vec<Group>, f64)> {
    let sample = &view.sample;
    let chains = catalogue(sample, GRAIN, job)?;
    // Each class of events has an equal share of alpha, so the few simple ones get most. Within a
    // class, rare events get less: they are many, and can show little.
    let class =
        |chain: &Chain, split: &Split| 2 * chain.complexity() + usize::from(split.scope.is_some());
    let weight = |split: &Split| (split.size.min(split.total - split.size) as f64).sqrt();
    let mut weights = [0.0; 8];
    for chain in &chains {
        chain.splits.iter().for_each(|split| weights[class(chain, split)] += weight(split));
    }
    let nb_classes = weights.iter().filter(|&&weight| weight > 0.0).count() as f64;
    let share = |chain: &Chain, split: &Split| {
        part * weight(split) / weights[class(chain, split)] / nb_classes
    };
    let shares = chains.iter().flat_map(|chain| chain.splits.iter().map(move |s| share(chain, s)));
    let largest = shares.reduce(f64::max).unwrap_or(part);

    job.begin(chains.len() as u64);
    let size = |chain: &Chain| chain.rows.len() * chain.splits.len() + sample.len() / 8;
    let alarmed = job.map(tasks(&chains, size), |chains| {
        let mut alarmed = vec![];
        for chain in chains {
            let mut series = all_series(chain, view, |split| share(chain, split)).map(|series| {
                Series { first_new: series.entry(view.first_new), cases: cases.cloned(), ..series }
            });
            for splits in chain.splits.chunk_by(|a, b| a.is_threshold() && b.is_threshold()) {
                job.check()?;
                let group =
                    Group::new(series.by_ref().take(splits.len()).collect(), alpha, factorials);
                alarmed.extend((!group.alarms.is_empty()).then_some(group));
            }
            job.advance(1);
        }
        Ok(alarmed)
    })?;
    Ok((alarmed.into_iter().flatten().collect(), largest))
}

/// The series of a chain's events, each along the rows of its own scope.
fn all_series(
    chain: &Chain,
    view: &View,
    share: impl Fn(&Split) -> f64,
) -> impl Iterator<Item = Series> {
    chain.splits.chunk_by(|a, b| a.scope == b.scope).flat_map(move |splits| {
        // The rows of the scope in ascending order, each with its position in the chain.
        let scope = chain.scope(&splits[0]);
        let mut entries: Vec<(u32, u32)> = scope.unwrap_or(&[]).iter().copied().zip(0..).collect();
        entries.sort_unstable();
        let in_sample = |row: u32| view.rows.as_ref().map_or(row, |rows| rows[row as usize]);
        let rows: Option<Arc<[u32]>> =
            scope.map(|_| entries.iter().map(|entry| in_sample(entry.0)).collect());
        let shares: Vec<f64> = splits.iter().map(&share).collect();
        splits.iter().zip(shares).map(move |(split, share)| {
            if rows.is_none() {
                return Series::new(
                    view.rows.clone(),
                    view.sample.len(),
                    chain.rows.clone(),
                    share,
                );
            }
            let inside = chain.stops[split.inside.start]..chain.stops[split.inside.end];
            let rarer_inside = 2 * split.size <= split.total;
            let (mut hits, mut nb_hits) = (vec![0; entries.len() / 2 + 1], 0);
            // Marks fall inside at random, so a branch here would be mispredicted.
            for (entry, &(_, position)) in (0..).zip(&entries) {
                hits[nb_hits] = entry;
                nb_hits += usize::from(inside.contains(&(position as usize)) == rarer_inside);
            }
            hits.truncate(nb_hits);
            Series::new(rows.clone(), entries.len(), hits, share)
        })
    })
}
