//! Cuts the cases' starts into eras, so that guards can tell recent cases from old ones.
//!
//! A new case falls in the latest era. Old cases thus count for it only as far as they are alike.

use super::{Feature, Scale};
use crate::numeric::quantile::{Tie, unweighted};
use crate::predict::cases::{Cases, seconds};

const MAX_ERAS: usize = 20;
const CASES_PER_ERA: usize = 40;
/// In a log that was cut off, the latest era lasts so many times as long as a slow case.
const SLOW_CASES: f64 = 3.0;
/// The quantile of the cases' durations that counts as slow.
const SLOW: f64 = 0.9;

/// The bins for some of the `starts` of `cases`.
pub fn eras(mut starts: Vec<f64>, cases: &Cases<'_>) -> Scale {
    starts.retain(|start| start.is_finite());
    let most = (cases.sample.len() / CASES_PER_ERA).clamp(1, MAX_ERAS);
    let mut cuts =
        Scale::of_numbers(starts.clone(), most, Feature::Start.units()).points().to_vec();
    // A cut may lie anywhere between two quantiles, so the outer ones could leave an era empty.
    starts.sort_unstable_by(f64::total_cmp);
    let margin = starts.len() / (2 * most);
    let (first, last) = (starts[margin], starts[starts.len() - 1 - margin].min(latest_cut(cases)));
    cuts.retain(|cut| (first..=last).contains(cut));
    Scale::Cuts(cuts)
}

/// The time after which no era may begin.
///
/// If cases start until the log's very end and none is unfinished, the slow ones among the latest
/// are missing or cut short. A short last era would learn that cases have become quick.
fn latest_cut(cases: &Cases<'_>) -> f64 {
    let duration = |row| cases.durations(row).iter().copied().map(seconds).sum::<f64>();
    let durations: Vec<f64> = (0..cases.sample.len()).map(duration).collect();
    let ends = cases.starts.iter().zip(&durations).map(|(start, duration)| start + duration);
    let end = ends.fold(f64::MIN, f64::max);
    let last_start = cases.starts.iter().copied().fold(f64::MIN, f64::max);
    let slow = unweighted(durations, SLOW, Tie::Upper).unwrap_or(0.0);
    let is_cut = !cases.sample.has_open_rows() && end - last_start < slow / 2.0;
    if is_cut { end - SLOW_CASES * slow } else { f64::INFINITY }
}
