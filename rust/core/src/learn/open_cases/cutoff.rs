//! Whether a log was cut off while cases were running, and when.

use super::survival::Survival;
use crate::data::sample::Times;
use crate::numeric::histogram::LogHistogram;
use crate::numeric::quantile::{Tie, unweighted};
use crate::{Result, Sample};

/// The share of the cases that may end on stray dates, such as a mistyped year.
const STRAY_CASES: f64 = 0.005;
/// A date is stray if it lies this share of the log's span beyond the others.
const STRAY_DISTANCE: f64 = 0.1;

/// For how long each visit to a state could be watched, until the cut-off.
#[derive(Clone, Default)]
pub struct FollowUps {
    /// The visits that had a next event.
    pub continued: LogHistogram,
    /// Those that were their case's last.
    pub last: LogHistogram,
}

impl FollowUps {
    /// The nats by which a cut-off explains which visits were last, better than a log of finished cases.
    ///
    /// With a cut-off, a visit is last if nothing came within its follow-up. In a log whose cases were
    /// followed to their end, the follow-up makes no difference. In one that was filtered to its
    /// finished cases, the visits that were still waiting are missing.
    pub fn evidence_of_cutoff(&self, survival: &Survival) -> f64 {
        let (continued, last) = (self.continued.bins(), self.last.bins());
        let [nb_continued, nb_last] =
            [&continued, &last].map(|bins| bins.iter().map(|bin| bin.1.weight).sum::<f64>());
        let floor = 0.5 / (nb_continued + nb_last + 1.0);
        let log_likelihood = |chance_of_last: &dyn Fn(f64) -> f64| {
            let chance = |bin| chance_of_last(survival.at(bin)).clamp(floor, 1.0 - floor);
            let of_last = last.iter().map(|(bin, tally)| tally.weight * chance(*bin).ln());
            let others =
                continued.iter().map(|(bin, tally)| tally.weight * (-chance(*bin)).ln_1p());
            of_last.chain(others).sum::<f64>()
        };
        let stop = survival.stop();
        let followed = log_likelihood(&|_| nb_last / (nb_last + nb_continued).max(1.0));
        let filtered = log_likelihood(&|silent| stop / (stop + 1.0 - silent).max(floor));
        log_likelihood(&|silent| silent) - followed.max(filtered)
    }
}

/// `sample` with an earlier cut-off, if its own is that of a few stray dates long after the others.
pub fn without_stray_dates(sample: &Sample) -> Result<Sample> {
    let Some(times) = sample.times() else { return Ok(sample.clone()) };
    let silences =
        || (0..sample.len()).map(|row| sample.silence(row)).filter(|time| !time.is_nan());
    let quiet = unweighted(silences(), STRAY_CASES, Tie::Upper).unwrap_or(0.0);
    let span = (0..sample.len()).map(|row| sample.follow_up(row, 0)).fold(0.0, f64::max) - quiet;
    // A cut-off that is no event's time was given by the user.
    if quiet <= STRAY_DISTANCE * span || silences().all(|silence| silence > 0.0) {
        return Ok(sample.clone());
    }
    let shift = silences().filter(|&s| s >= quiet - STRAY_DISTANCE * span).fold(quiet, f64::min);
    let cutoffs = times.cutoffs.iter().map(|&cutoff| times.unit.after(cutoff, -shift)).collect();
    sample.clone().with_times(Times { cutoffs, ..times.clone() })
}
