//! Chooses the cells of an edge's [`Timing`], and their weights in a band.

use super::bands::LEAST_VISITS;
use super::timing::Timing;
use crate::numeric::quantile::{Tie, quantile};
use crate::numeric::rounding::{round_cuts, roundest};

/// The fewest marks of an edge that has a timing, and the most cells of one.
pub(super) const LEAST_MARKS: f64 = 4.0;
const MAX_CELLS: usize = 24;
/// A value with this share of the marks is a spike. Its cell reaches this far, relative to it.
const SPIKE_SHARE: f64 = 0.03;
const SPIKE_WIDTH: f64 = 0.01;
/// The nats by which a deadline must describe an edge better than durations do: in all, and a mark.
const DEADLINE_PRICE: f64 = 3.0;
const DEADLINE_GAIN: f64 = 0.02;
/// A deadline needs visits whose times elapsed differ by this share of the time at which it comes.
const LEAST_SPREAD: f64 = 0.02;
/// Durations count as near each other within about this difference of their logarithms.
const BANDWIDTH: f64 = 0.8;
/// How many marks a band keeps for durations that are near none of its own.
const FAR_MARKS: f64 = 0.7;
/// How many marks the smoothed weights count as, beside the frequencies of the cells themselves.
const SMOOTH_MARKS: f64 = 50.0;

/// One step that was taken on an edge.
#[derive(Clone, Copy)]
pub(super) struct Visit {
    pub elapsed: f64,
    pub mark: f64,
    pub weight: f64,
}

/// The values of some visits in rising order, with their weights.
///
/// They keep eight digits, so that no cut falls between sums that differ only by rounding error.
pub(super) fn sorted<'a>(
    visits: impl Iterator<Item = &'a Visit>,
    value: impl Fn(&Visit) -> f64,
) -> Vec<(f64, f64)> {
    let rounded =
        |x: f64| f64::from_bits((x.to_bits() + (1 << 25)) >> 26 << 26).clamp(f64::MIN, f64::MAX);
    let mut sorted: Vec<_> = visits.map(|visit| (rounded(value(visit)), visit.weight)).collect();
    sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    sorted
}

pub(super) fn total(visits: &[Visit]) -> f64 {
    visits.iter().map(|visit| visit.weight).sum()
}

/// Cells for an edge's durations or, where that describes them better, for the time at which it comes.
pub(super) fn choose_timing(visits: &[Visit], units: &[f64]) -> Option<Timing> {
    let marked: Vec<Visit> = visits.iter().filter(|visit| !visit.mark.is_nan()).copied().collect();
    if total(&marked) < LEAST_MARKS {
        return None;
    }
    let cells = ((0.7 * total(&marked).sqrt()) as usize).clamp(2, MAX_CELLS);
    let mut cuts = cuts_of(&sorted(marked.iter(), |visit| visit.mark), cells, units);
    let positive: Vec<Visit> = marked.iter().filter(|visit| visit.mark > 0.0).copied().collect();
    if positive.len() < marked.len() && !cuts.contains(&0.0) {
        cuts.insert(cuts.partition_point(|&cut| cut < 0.0), 0.0);
    }
    let deadline = deadline_bounds(&positive, &cuts, cells, units);
    Some(deadline.map_or(Timing::duration(cuts), |bounds| Timing::Deadline { bounds, factor: 1.0 }))
}

/// Round cuts. The last lies just past the greatest value, so that a band can rule out more.
///
/// A value that often repeats, such as a whole number of days, gets a narrow cell to itself.
fn cuts_of(sorted: &[(f64, f64)], cells: usize, units: &[f64]) -> Vec<f64> {
    let (mut cuts, most) = (round_cuts(sorted, cells, units), sorted[sorted.len() - 1].0);
    cuts.push(roundest(1.0001 * most, 1.005 * most).max(most).min(f64::MAX));
    let weight = |run: &[(f64, f64)]| run.iter().map(|entry| entry.1).sum::<f64>();
    let often = (SPIKE_SHARE * weight(sorted)).max(LEAST_MARKS);
    for run in sorted.chunk_by(|a, b| a.0 == b.0).filter(|run| weight(run) >= often) {
        let (low, high) = ((1.0 - SPIKE_WIDTH) * run[0].0, (1.0 + SPIKE_WIDTH) * run[0].0);
        if low < high && high.is_finite() {
            cuts.retain(|cut| !(low..=high).contains(cut));
            cuts.extend([low, high]);
        }
    }
    cuts.sort_unstable_by(f64::total_cmp);
    cuts
}

/// The spans of a deadline, if it describes these positive marks better than durations with `cuts`.
fn deadline_bounds(
    visits: &[Visit],
    cuts: &[f64],
    cells: usize,
    units: &[f64],
) -> Option<Vec<f64>> {
    if total(visits) < 2.0 * LEAST_VISITS {
        return None;
    }
    let arrivals = sorted(visits.iter(), |visit| visit.elapsed + visit.mark);
    let spread = {
        let mut starts: Vec<_> = visits.iter().map(|visit| (visit.elapsed, visit.weight)).collect();
        quantile(&mut starts, 0.95, Tie::Upper)? - quantile(&mut starts, 0.05, Tie::Upper)?
    };
    // Where all visits come at about one time, the two descriptions are the same.
    if spread <= LEAST_SPREAD * quantile(&mut arrivals.clone(), 0.5, Tie::Upper)? {
        return None;
    }
    let (least, mut bounds) = (arrivals[0].0, cuts_of(&arrivals, cells, units));
    if bounds[0] >= least {
        bounds.insert(0, roundest(0.995 * least, 0.9999 * least).min(least.next_down()));
    }
    let least = visits.iter().map(|visit| visit.mark).fold(f64::INFINITY, f64::min);
    let lengths = [(1.0 - SPIKE_WIDTH) * least]
        .into_iter()
        .chain(cuts.iter().copied().filter(|&cut| cut >= least));
    let lengths: Vec<f64> = lengths.collect();
    let gain = || histogram_fit(visits, &bounds, true) - histogram_fit(visits, &lengths, false);
    (lengths.len() > 1 && gain() > DEADLINE_PRICE + DEADLINE_GAIN * total(visits)).then_some(bounds)
}

/// The log likelihood of the marks under a histogram with these `bounds`, in each of a few bands.
///
/// The histogram is of the durations or, for a `deadline`, of the times elapsed at which they end.
fn histogram_fit(visits: &[Visit], bounds: &[f64], deadline: bool) -> f64 {
    const BANDS: f64 = 8.0;
    let mut visits = visits.to_vec();
    visits.sort_unstable_by(|a, b| a.elapsed.total_cmp(&b.elapsed).then(a.mark.total_cmp(&b.mark)));
    let start = |visit: &Visit| if deadline { visit.elapsed } else { 0.0 };
    let span =
        |value: f64| bounds.partition_point(|&bound| bound < value).clamp(1, bounds.len() - 1) - 1;
    let (size, mut filled) = ((total(&visits) / BANDS).max(4.0 * LEAST_VISITS), 0.0);
    let bands = visits.chunk_by(|a, b| {
        filled += a.weight;
        let goes_on = filled < size || a.elapsed == b.elapsed;
        filled *= f64::from(goes_on);
        goes_on
    });
    let of_band = |band: &[Visit]| {
        let mut counts = vec![0.0; bounds.len()];
        band.iter().for_each(|visit| counts[span(start(visit) + visit.mark)] += visit.weight);
        let mut later = counts.clone();
        (1..later.len()).rev().for_each(|index| later[index - 1] += later[index]);
        let term = |visit: &Visit| {
            let (from, to) = (span(start(visit)), span(start(visit) + visit.mark));
            let past =
                ((start(visit) - bounds[from]) / (bounds[from + 1] - bounds[from])).clamp(0.0, 1.0);
            let ahead = later[from] - past * counts[from];
            visit.weight * (counts[to] / (ahead * (bounds[to + 1] - bounds[to]))).ln()
        };
        band.iter().map(term).sum::<f64>()
    };
    bands.map(of_band).sum()
}

/// The weights of a duration's cells in a band: the `usual` ones, moved to where its `counts` lie.
///
/// Shrinking toward other bands would give a quick step a little of their slow ones. That costs the
/// likelihood little, but it errs to the same side at every step, and so adds up along a trace. A
/// kernel over the logarithm of the duration borrows only from durations that are near.
pub(super) fn local_weights(cuts: &[f64], counts: &[f64], usual: &[f64]) -> Vec<f64> {
    let middle = |cell: usize| {
        let low = cell.checked_sub(1).map_or(0.0, |before| cuts[before]);
        low.midpoint(cuts[cell.min(cuts.len() - 1)]).max(f64::MIN_POSITIVE).ln()
    };
    let middles: Vec<f64> = (0..counts.len()).map(middle).collect();
    let smoothed = |(own, middle): (&f64, &f64)| {
        let (mut seen, mut expected) = (0.0, f64::MIN_POSITIVE);
        for ((count, usual), other) in counts.iter().zip(usual).zip(&middles) {
            let nearness = (-0.5 * ((other - middle) / BANDWIDTH).powi(2)).exp();
            (seen, expected) = (seen + nearness * count, expected + nearness * usual);
        }
        own / expected * seen + own * FAR_MARKS
    };
    let smooth: Vec<f64> = usual.iter().zip(&middles).map(smoothed).collect();
    let scale = SMOOTH_MARKS / smooth.iter().sum::<f64>();
    let total = SMOOTH_MARKS + counts.iter().sum::<f64>();
    counts.iter().zip(smooth).map(|(count, smooth)| (count + scale * smooth) / total).collect()
}
