//! How many subjects reach a goal, and when, if some were not watched to their end.
//!
//! This is the estimator of Aalen and Johansen (1978), in which ending without the goal is a competing
//! risk. Where nothing competes, it is that of Kaplan and Meier (1958). An interval is Clopper and
//! Pearson's, for as many trials as would have the estimate's variance (Dorey and Korn, 1987). Without
//! censoring that is the number of subjects, so the intervals are then exact.

use super::proportion::{Estimate, exact_interval};

/// A share that equals a level but for rounding has reached it.
const ROUNDING: f64 = 1e-12;

/// How the watch over a subject ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It was still waiting, and nothing later is known.
    Censored,
    /// It reached the goal.
    Reached,
    /// It can no longer reach the goal.
    Missed,
}

/// One subject, or several that are alike.
#[derive(Clone, Copy, Debug)]
pub struct Observation {
    /// When the outcome came.
    pub time: f64,
    /// What came then.
    pub outcome: Outcome,
    /// How many independent subjects it stands for, above 0.
    pub weight: f64,
}

/// What happened at one time. Subjects that were censored then count as still at risk.
struct Jump {
    time: f64,
    at_risk: f64,
    reached: f64,
    missed: f64,
    /// The weight of the subjects that were not censored before this time.
    uncensored: f64,
    /// The estimated share that was still waiting just before.
    waiting: f64,
}

/// The cumulative incidence of a goal.
pub struct Incidence {
    jumps: Vec<Jump>,
    unresolved: f64,
    is_certain: bool,
    confidence: f64,
}

impl Incidence {
    /// The estimate from `observations`. A goal that `is_certain`, such as the end, comes to all in time.
    pub fn new(mut observations: Vec<Observation>, is_certain: bool, confidence: f64) -> Self {
        observations.sort_unstable_by(|a, b| a.time.total_cmp(&b.time));
        let mut jumps: Vec<Jump> = vec![];
        let mut at_risk = 0.0;
        // Summing from the last subject keeps small risk sets exact.
        for same in observations.chunk_by(|a, b| a.time == b.time).rev() {
            let weight =
                |outcome| same.iter().filter(|o| o.outcome == outcome).map(|o| o.weight).sum();
            let (reached, missed): (f64, f64) = (weight(Outcome::Reached), weight(Outcome::Missed));
            at_risk += reached + missed + weight(Outcome::Censored);
            let time = same[0].time;
            jumps.push(Jump { time, at_risk, reached, missed, uncensored: 0.0, waiting: 0.0 });
        }
        jumps.reverse();
        let (mut waiting, mut resolved) = (1.0, 0.0);
        for jump in &mut jumps {
            (jump.waiting, jump.uncensored) = (waiting, resolved + jump.at_risk);
            waiting *= 1.0 - (jump.reached + jump.missed) / jump.at_risk;
            resolved += jump.reached + jump.missed;
        }
        Self { jumps, unresolved: waiting, is_certain, confidence }
    }

    /// The estimated share that waits for longer than any subject was watched.
    pub fn unresolved(&self) -> f64 {
        self.unresolved
    }

    /// The share of all subjects that one stands for if its outcome is seen at `time`.
    ///
    /// It grows with time, as each censored subject passes its share on to those that outlast it.
    pub fn share_at(&self, time: f64) -> f64 {
        let jump = self.jumps.get(self.jumps.partition_point(|jump| jump.time < time));
        jump.map_or(0.0, |jump| jump.waiting / jump.at_risk)
    }

    /// The probability of the goal. The upper limit allows that all of the unresolved share reaches it.
    pub fn probability(&self) -> Estimate {
        if self.is_certain {
            return Estimate { value: 1.0, low: 1.0, high: 1.0 };
        }
        let trials = self.jumps.last().map_or(0.0, |jump| jump.uncensored);
        let [least, most] = [0.0, 1.0].map(|late| self.interval(self.mean(|_| 1.0, late), trials));
        Estimate { high: most.high.max(least.high), ..least }
    }

    /// Among the subjects that reach the goal, the share that does so by `time`. NaN if none did.
    ///
    /// The lower limit allows that all of the unresolved share reaches it later.
    pub fn cdf(&self, time: f64) -> Estimate {
        let next = self.jumps.partition_point(|jump| jump.time <= time);
        let uncensored = self.jumps.get(next).or(self.jumps.last()).map_or(0.0, |j| j.uncensored);
        let among = |late: f64| {
            let total = self.mean(|_| 1.0, late).0;
            if total == 0.0 {
                return Estimate { value: f64::NAN, low: 0.0, high: 1.0 };
            }
            let share = (self.mean(|t| f64::from(t <= time), 0.0).0 / total).min(1.0);
            // The delta method for a ratio.
            let spread = self.mean(|t| f64::from(t <= time) - share, -share * late).1;
            self.interval((share, spread / (total * total)), uncensored * total)
        };
        let with_late = among(1.0);
        if self.is_certain || self.unresolved == 0.0 {
            return with_late;
        }
        let seen = among(0.0);
        Estimate { low: with_late.low.min(seen.low), ..seen }
    }

    /// The least time at which [`cdf`](Self::cdf) reaches `level`, and the times at which its limits do.
    ///
    /// A time that was not reached is infinite, and a lower limit before every subject is −∞.
    pub fn quantile(&self, level: f64) -> Estimate {
        let first = |share: fn(Estimate) -> f64| {
            let is_short = |time| share(self.cdf(time)) < level - ROUNDING;
            if !is_short(f64::NEG_INFINITY) {
                return f64::NEG_INFINITY;
            }
            let index = self.jumps.partition_point(|jump| is_short(jump.time));
            self.jumps.get(index).map_or(f64::INFINITY, |jump| jump.time)
        };
        if self.cdf(0.0).value.is_nan() {
            return Estimate { value: f64::NAN, low: f64::NAN, high: f64::NAN };
        }
        let value = first(|share| if share.value > 0.0 { share.value } else { -1.0 });
        let (low, high) = (first(|share| share.high), first(|share| share.low));
        Estimate { value, low: low.min(value), high: high.max(value) }
    }

    /// The mean of a payoff, and the variance of that mean by Greenwood's formula.
    ///
    /// Reaching the goal pays `payoff(time)`, missing it pays 0, and staying unresolved pays `late`.
    fn mean(&self, payoff: impl Fn(f64) -> f64, late: f64) -> (f64, f64) {
        let (mut later, mut variance) = (late, 0.0);
        for jump in self.jumps.iter().rev() {
            let staying = jump.at_risk - (jump.reached + jump.missed);
            let parts = [(jump.reached, payoff(jump.time)), (jump.missed, 0.0), (staying, later)];
            later = parts.iter().map(|(weight, pay)| weight * pay).sum::<f64>() / jump.at_risk;
            let squares: f64 = parts.iter().map(|(w, pay)| w * (pay - later).powi(2)).sum();
            variance += (jump.waiting / jump.at_risk).powi(2) * squares;
        }
        (later, variance)
    }

    /// A share of 0 or 1 has no variance to go by, and rests on the `uncensored` subjects.
    fn interval(&self, (share, variance): (f64, f64), uncensored: f64) -> Estimate {
        let share = share.clamp(0.0, 1.0);
        let is_inside = share.min(1.0 - share) > ROUNDING && variance > 0.0;
        let trials = if is_inside { share * (1.0 - share) / variance } else { uncensored };
        exact_interval(share, trials, self.confidence)
    }
}

#[cfg(test)]
mod tests {
    use super::Outcome::{Censored, Missed, Reached};
    use super::*;

    fn incidence(subjects: &[(f64, Outcome)], is_certain: bool) -> Incidence {
        let observe = |&(time, outcome)| Observation { time, outcome, weight: 1.0 };
        Incidence::new(subjects.iter().map(observe).collect(), is_certain, 0.95)
    }

    #[test]
    fn a_censored_subject_passes_its_share_to_those_after_it() {
        let subjects = [(1.0, Reached), (2.0, Censored), (4.0, Reached), (8.0, Censored)];
        let curve = incidence(&subjects, true);
        assert_eq!([0.5, 2.0, 8.0].map(|time| curve.cdf(time).value), [0.0, 0.25, 0.625]);
        assert_eq!([0.25, 0.5, 0.7].map(|p| curve.quantile(p).value), [1.0, 4.0, f64::INFINITY]);
        assert_eq!(curve.unresolved(), 0.375);
    }

    #[test]
    fn without_censoring_the_intervals_are_the_exact_ones() {
        let subject = |i: u32| (f64::from(i / 2), if i % 4 == 1 { Missed } else { Reached });
        let curve = incidence(&(0..40).map(subject).collect::<Vec<_>>(), false);
        let pairs = [
            (curve.probability(), exact_interval(0.75, 40.0, 0.95)),
            (curve.cdf(3.0), exact_interval(0.2, 30.0, 0.95)),
            (curve.cdf(-1.0), exact_interval(0.0, 30.0, 0.95)),
        ];
        for (found, exact) in pairs {
            assert!((found.low - exact.low).abs() + (found.high - exact.high).abs() < 1e-9);
        }
    }
}
