//! Compares like with like in a log that was cut off while some cases were open.
//!
//! A case's *follow-up* is the time from its start to the cut-off. Late cases have less of it, so they
//! lack the events that take long to come. But cases that were all watched up to some age, and are all
//! cut at that age, are exchangeable again, whichever of them have ended.

use std::sync::Arc;

use crate::data::sample::Derived;
use crate::util::random;
use crate::{Result, Sample};

/// From one horizon to the next, at most one in this many of the rows joins those that are searched.
const STEPS: usize = 8;
/// No horizon is added for fewer late rows than this, which could prove nothing.
const LEAST_ROWS: usize = 8;
/// A horizon is not worth a search if the next hides fewer events than this.
const LEAST_EVENTS: usize = 8;
/// The rows that a horizon adds are searched among up to this many times as many.
const CONTEXT: usize = 9;

/// Rows that are exchangeable where nothing changes.
pub struct View {
    pub sample: Sample,
    /// Their rows in the whole sample, in ascending order, or `None` if they are all.
    pub rows: Option<Arc<[u32]>>,
    /// The rows before this one, in the whole sample, are in a view with a longer horizon too.
    pub first_new: usize,
}

/// The views in which to search `sample` for changes. With no open row, the only one is the sample.
///
/// Each has the rows that were watched up to its *horizon*, cut at that age. The first horizon is long
/// enough for every event, and each of the others takes in later rows.
pub fn views(sample: &Sample) -> Vec<View> {
    let whole = |sample| vec![View { sample, rows: None, first_new: 0 }];
    if !sample.has_open_rows() {
        return whole(sample.clone());
    }
    if !sample.has_calendar() {
        return whole(sample.completed(&mut random::stream(0, 0)).sample);
    }
    let (rows, mut watched_before) = (by_follow_up(sample), 0);
    let view = |horizon: f64| {
        let watched = rows.partition_point(|&row| follow_up(sample, row) >= horizon);
        let new = &rows[std::mem::replace(&mut watched_before, watched)..watched];
        let mut members = rows[watched.saturating_sub(CONTEXT * new.len())..watched].to_vec();
        members.sort_unstable();
        let cut = sample.at_ages(members.into_iter().map(|row| (row, horizon)));
        let rows = Some(cut.rows.iter().map(|&row| row as u32).collect());
        Some(View { sample: cut.sample, rows, first_new: *new.iter().min()? })
    };
    let views = horizons(sample, &rows).into_iter().filter_map(view);
    views.filter(|view| !view.sample.is_empty()).collect()
}

/// The two samples, made comparable. Without open rows, that is `None`.
///
/// Rows are matched by the rank of their follow-up within their sample, and cut at the shorter of their
/// own and their match's. Both sides are then watched for the same mix of times, and no row is lost.
pub fn equally_watched([a, b]: &[Sample; 2]) -> Result<Option<[Derived; 2]>> {
    if !a.has_open_rows() && !b.has_open_rows() {
        return Ok(None);
    }
    let is_timed = |sample: &Sample| sample.has_event_times() || !sample.has_open_rows();
    // Two short periods have no calendar each, but have one together.
    let has_calendar = a.has_calendar()
        || b.has_calendar()
        || a.without_marks().concat(&b.without_marks()).is_ok_and(|both| both.has_calendar());
    if !(is_timed(a) && is_timed(b) && has_calendar) {
        return completed(a, b).map(Some);
    }
    let cut = |sample: &Sample, other: &Sample| match sample.has_event_times() {
        _ if !other.has_event_times() => long_watched(sample),
        true if other.has_open_rows() => matched(sample, other),
        _ => sample.at_ages((0..sample.len()).map(|row| (row, f64::INFINITY))),
    };
    Ok(Some([cut(a, b), cut(b, a)]))
}

/// A row's follow-up, which is infinite if it is not known.
fn follow_up(sample: &Sample, row: usize) -> f64 {
    sample.follow_up(row, 0).min(f64::INFINITY)
}

/// The rows by falling follow-up. Ties are shuffled, since a file may be sorted by its outcomes.
fn by_follow_up(sample: &Sample) -> Vec<usize> {
    let mut rows: Vec<usize> = (0..sample.len()).collect();
    let key =
        |&row: &usize| (!follow_up(sample, row).abs().to_bits(), random::derive(0, row as u64));
    rows.sort_by_cached_key(key);
    rows
}

/// Falling horizons, of which the last takes in all the rows. `rows` are by falling follow-up.
fn horizons(sample: &Sample, rows: &[usize]) -> Vec<f64> {
    let ages = || (0..sample.len()).flat_map(|row| sample.ages(row));
    let (oldest_event, step) = (ages().fold(0.0, f64::max), rows.len().div_ceil(STEPS));
    let late = rows.len() - rows.partition_point(|&row| follow_up(sample, row) >= oldest_event);
    // How many of the latest rows each horizon leaves out. It halves toward the end of the log.
    let fewer = |&late: &usize| match late {
        0 => None,
        _ if late < 2 * LEAST_ROWS => Some(0),
        _ => Some(late - step.min(late / 2)),
    };
    let left_out = std::iter::successors(Some(late.min(rows.len() - step)), fewer);
    let all: Vec<f64> =
        left_out.map(|late| follow_up(sample, rows[rows.len() - 1 - late])).collect();
    // By the number of horizons that show them, the events.
    let mut events = vec![0; all.len() + 1];
    ages().for_each(|age| events[all.partition_point(|&horizon| horizon >= age)] += 1);
    events[all.len()] = LEAST_EVENTS;
    let mut hidden = 0;
    let is_kept = |(_, events): &(f64, &usize)| {
        hidden += *events;
        hidden >= LEAST_EVENTS && std::mem::take(&mut hidden) > 0
    };
    all.into_iter().zip(&events[1..]).filter(is_kept).map(|(horizon, _)| horizon).collect()
}

/// `sample` with each row cut at the follow-up that has the same rank in `other`.
fn matched(sample: &Sample, other: &Sample) -> Derived {
    let (others, scale) = (by_follow_up(other), other.total() as f64 / sample.total() as f64);
    let mut ages = vec![0.0; sample.len()];
    let (mut passed, mut index, mut reached) = (0.0, 0, other.count(others[0]) as f64);
    for row in by_follow_up(sample) {
        let count = sample.count(row) as f64;
        while reached < (passed + 0.5 * count) * scale && index + 1 < others.len() {
            index += 1;
            reached += other.count(others[index]) as f64;
        }
        ages[row] = follow_up(other, others[index]);
        passed += count;
    }
    sample.at_ages(ages.into_iter().enumerate())
}

/// The finished rows that were watched for long enough to stand beside whole traces without times.
fn long_watched(sample: &Sample) -> Derived {
    let horizon = horizons(sample, &by_follow_up(sample))[0];
    let is_kept = |&row: &usize| follow_up(sample, row) >= horizon && !sample.is_open(row);
    sample.at_ages((0..sample.len()).filter(is_kept).map(|row| (row, f64::INFINITY)))
}

/// Both samples with their open rows completed from the rows of both, as if they had one source.
fn completed(a: &Sample, b: &Sample) -> Result<[Derived; 2]> {
    let both = a.without_times().concat(&b.without_times())?.completed(&mut random::stream(0, 0));
    let side = |own: std::ops::Range<usize>| -> Result<Derived> {
        let kept: Vec<_> = (0..both.rows.len()).filter(|&i| own.contains(&both.rows[i])).collect();
        let rows = kept.iter().map(|&i| both.rows[i] - own.start).collect();
        Ok(Derived { sample: both.sample.select(&kept)?, rows })
    };
    Ok([side(0..a.len())?, side(a.len()..a.len() + b.len())?])
}
