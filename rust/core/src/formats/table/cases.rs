//! Puts the rows of an event table in order, case by case, and makes a sample of them.

use std::ops::Range;

use crate::util::error::ensure;
use crate::util::job::{blocks, pieces};
use crate::util::memory;
use crate::{Alphabet, Error, Job, Result, Sample, Symbol};

/// The events in one task.
const TASK: usize = 1 << 17;

/// The order of a table's rows and cases.
#[derive(Debug, PartialEq)]
pub struct Cases {
    /// The cases, in order.
    pub cases: Vec<u32>,
    /// The rows of the first case in order, then those of the second, and so on.
    pub rows: Vec<u32>,
    /// The rows of `cases[i]` are `rows[offsets[i]..offsets[i + 1]]`.
    pub offsets: Vec<usize>,
    /// The rows that have the time of the row before them in their case.
    pub ties: usize,
}

/// Each row's time.
#[derive(Clone, Copy)]
pub enum Times<'a> {
    /// Whole numbers, whose differences are exact.
    Integers(&'a [i64]),
    /// Any others.
    Reals(&'a [f64]),
}

fn check_indices(indices: &[u32], len: usize) -> Result<()> {
    let largest = indices.iter().fold(0, |largest, &index| index.max(largest));
    ensure!(indices.is_empty() || (largest as usize) < len, "index {largest} is out of range");
    Ok(())
}

/// How often a case's time rises, stays and falls from one of its rows to the next.
pub fn time_steps(owners: &[u32], nb_cases: usize, times: &[i64]) -> Result<[usize; 3]> {
    check_indices(owners, nb_cases)?;
    let (mut latest, mut seen) = (vec![0; nb_cases], vec![false; nb_cases]);
    let (mut rises, mut ties, mut falls) = (0, 0, 0);
    for (&case, &time) in owners.iter().zip(times) {
        let before = std::mem::replace(&mut latest[case as usize], time);
        let counts = std::mem::replace(&mut seen[case as usize], true);
        rises += usize::from(counts & (before < time));
        ties += usize::from(counts & (before == time));
        falls += usize::from(counts & (before > time));
    }
    Ok([rises, ties, falls])
}

/// Groups rows by their case, `owners[row]`, which is below `nb_cases`.
///
/// With `times`, each case's rows sort stably by time, and the cases by their first row in that
/// order. A case without rows follows the case before it. Without times nothing is reordered.
///
/// It is a counting sort, so the only comparisons are among cases, and within those out of order.
pub fn group_cases(
    owners: &[u32],
    nb_cases: usize,
    times: Option<&[i64]>,
    job: &Job,
) -> Result<Cases> {
    check_indices(owners, nb_cases)?;
    ensure!(times.is_none_or(|times| times.len() == owners.len()), "each row needs one time");
    if owners.len() > u32::MAX as usize {
        return Err(Error::Limit(format!("{} events; the limit is {}", owners.len(), u32::MAX)));
    }
    let sizes = || {
        let mut sizes = vec![0u32; nb_cases];
        owners.iter().for_each(|&case| sizes[case as usize] += 1);
        sizes
    };
    let (mut next, cases) = match times {
        Some(times) if owners.len() > TASK => job.join(sizes, || by_start(owners, nb_cases, times)),
        Some(times) => (sizes(), by_start(owners, nb_cases, times)),
        None => (sizes(), (0..nb_cases as u32).collect()),
    };
    job.check()?;
    // Each case's size makes way for the place of its next row.
    let (mut offsets, mut end) = (Vec::with_capacity(nb_cases + 1), 0);
    offsets.push(0);
    for &case in &cases {
        end += std::mem::replace(&mut next[case as usize], end);
        offsets.push(end as usize);
    }
    let mut rows = memory::zeros(owners.len(), "the order of the events")?;
    for (row, &case) in owners.iter().enumerate() {
        rows[next[case as usize] as usize] = row as u32;
        next[case as usize] += 1;
    }
    let ties = times.map_or(Ok(0), |times| sort_each(&mut rows, &offsets, times, job))?;
    Ok(Cases { cases, rows, offsets, ties })
}

/// The cases, by the time and then the row of their earliest event.
fn by_start(owners: &[u32], nb_cases: usize, times: &[i64]) -> Vec<u32> {
    const NONE: u32 = u32::MAX;
    let mut firsts: Vec<_> = (0..nb_cases as u32).map(|case| (i64::MAX, NONE, case)).collect();
    for (row, (&case, &time)) in owners.iter().zip(times).enumerate().rev() {
        let first = &mut firsts[case as usize];
        *first = std::hint::select_unpredictable(time <= first.0, (time, row as u32, case), *first);
    }
    let mut before = (i64::MIN, 0);
    for (time, row, _) in &mut firsts {
        if *row == NONE {
            (*time, *row) = before;
        }
        before = (*time, *row);
    }
    // One wide key compares without a branch.
    firsts.sort_unstable_by_key(|&(time, row, case)| {
        i128::from(time) << 64 | i128::from(row) << 32 | i128::from(case)
    });
    firsts.iter().map(|&(.., case)| case).collect()
}

/// Consecutive cases with about [`TASK`] events in all.
fn tasks(offsets: &[usize]) -> Vec<Range<usize>> {
    let (mut tasks, mut start, nb_cases) = (vec![], 0, offsets.len() - 1);
    while start < nb_cases {
        let end = offsets[..nb_cases].partition_point(|&offset| offset < offsets[start] + TASK);
        tasks.push(start..end);
        start = end;
    }
    tasks
}

/// Sorts each case's rows by time and then by row, and counts the ties.
fn sort_each(rows: &mut [u32], offsets: &[usize], times: &[i64], job: &Job) -> Result<usize> {
    let tasks = tasks(offsets);
    let parts = pieces(rows, tasks.iter().map(|task| offsets[task.end] - offsets[task.start]));
    let ties = job.map(tasks.iter().zip(parts), |(task, rows)| {
        // Fetched in one loop, the times of scattered rows do not wait for each other.
        let keys: Vec<i64> = rows.iter().map(|&row| times[row as usize]).collect();
        let (mut ties, mut events) = (0, Vec::<i128>::new());
        for case in task.clone() {
            let span = offsets[case] - offsets[task.start]..offsets[case + 1] - offsets[task.start];
            let (keys, rows) = (&keys[span.clone()], &mut rows[span]);
            if keys.is_sorted() {
                ties += keys.windows(2).filter(|pair| pair[0] == pair[1]).count();
                continue;
            }
            let event = |(&key, &row): (&i64, &u32)| i128::from(key) << 32 | i128::from(row);
            events.clear();
            events.extend(keys.iter().zip(&*rows).map(event));
            events.sort_unstable();
            ties += events.windows(2).filter(|pair| pair[0] >> 32 == pair[1] >> 32).count();
            rows.iter_mut().zip(&events).for_each(|(row, &event)| *row = event as u32);
        }
        Ok(ties)
    })?;
    Ok(ties.into_iter().sum())
}

/// The sample whose events are `codes[row]` for each of `rows`, cut at `offsets`.
///
/// Its alphabet has only the names that it uses, in natural order.
pub fn gather_sample(
    names: &Alphabet,
    codes: &[u32],
    rows: &[u32],
    offsets: Vec<usize>,
    job: &Job,
) -> Result<Sample> {
    check_indices(rows, codes.len())?;
    let mut symbols: Vec<Symbol> = memory::zeros(rows.len(), "the events")?;
    job.map(symbols.chunks_mut(TASK).zip(rows.chunks(TASK)), |(symbols, rows)| {
        symbols.iter_mut().zip(rows).for_each(|(symbol, &row)| symbol.0 = codes[row as usize]);
        Ok(())
    })?;
    Ok(Sample::new(names.clone().into(), symbols, offsets)?.trimmed())
}

/// For each of `rows`, the time since the one before it, times `numerator / denominator`. The
/// first gets 0, and those at `starts` get NaN.
pub fn durations(
    times: Times<'_>,
    rows: &[u32],
    starts: &[usize],
    (numerator, denominator): (f64, f64),
    job: &Job,
) -> Result<Vec<f64>> {
    let scaled = |gap: f64| gap * numerator / denominator;
    let mut gaps = match times {
        Times::Integers(times) => differences(times, rows, job, |before, after| {
            let size = after.abs_diff(before) as f64;
            scaled(if after < before { -size } else { size })
        }),
        Times::Reals(times) => {
            differences(times, rows, job, |before, after| scaled(after - before))
        }
    }?;
    for &first in starts.iter().filter(|&&first| first < rows.len()) {
        gaps[first] = f64::NAN;
    }
    Ok(gaps)
}

fn differences<T: Copy + Sync>(
    times: &[T],
    rows: &[u32],
    job: &Job,
    gap: impl Fn(T, T) -> f64 + Sync,
) -> Result<Vec<f64>> {
    check_indices(rows, times.len())?;
    let mut gaps = memory::zeros(rows.len(), "the durations")?;
    job.map(blocks(rows.len(), TASK).zip(gaps.chunks_mut(TASK)), |(task, gaps)| {
        let mut before = times[rows[task.start.saturating_sub(1)] as usize];
        for (own, &row) in gaps.iter_mut().zip(&rows[task]) {
            let time = times[row as usize];
            *own = gap(std::mem::replace(&mut before, time), time);
        }
        Ok(())
    })?;
    Ok(gaps)
}
