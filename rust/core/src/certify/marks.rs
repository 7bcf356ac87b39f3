//! Bounds on the marks, and on the durations of whole traces (theorems 8 and 9).
//!
//! The model is known here only by traces that are drawn from it. So the bounds are about just what
//! [`Model::sample`] gives, its clock included.

use super::Bounds;
use super::limits::Risk;
use crate::stats::discrepancy::{Discrepancy, Events, Family, comparable, discrepancy};
use crate::util::random;
use crate::{Alphabet, Job, Marks, Model, Result, Sample, Symbol};

/// Traces are drawn from the model at this many for each that was observed, within limits.
const DRAWS_PER_TRACE: u64 = 10;
const LEAST_DRAWS: u64 = 1_000;
const MOST_DRAWS: u64 = 200_000;
const MOST_STEPS: f64 = 4e6;
/// The bits of a duration that are rounded away, so that the error of its sum does not part equal ones.
const ROUNDED_BITS: u32 = 12;

/// Bounds on the largest error over a family of events, and the event with the widest gap in the samples.
#[derive(Clone, Debug)]
pub struct EventBounds {
    /// The bounds.
    pub bounds: Bounds,
    /// The observed traces are its first sample, and the drawn ones its second.
    pub witness: Option<Discrepancy>,
}

/// The observed traces beside those that were drawn from the model.
pub struct Comparison {
    /// `None` if the model's traces are too long to draw.
    samples: Option<[Sample; 2]>,
    /// The risk of each bound.
    risk: f64,
    is_fresh: bool,
    seed: u64,
}

/// Whether the model and the traces have the same kind of marks, on the same steps.
pub fn are_comparable(model: &Model, sample: &Sample) -> bool {
    model.laws().zip(sample.marks()).is_some_and(|(laws, marks)| {
        laws.categories.is_some() == marks.categories.is_some()
            && model.has_end_marks() == marks.at_end
    })
}

impl Comparison {
    pub fn new(
        model: &Model,
        sample: &Sample,
        risk: f64,
        is_fresh: bool,
        seed: u64,
        job: &Job,
    ) -> Result<Self> {
        let wanted = sample.total().saturating_mul(DRAWS_PER_TRACE).clamp(LEAST_DRAWS, MOST_DRAWS);
        let samples = match super::affordable(model.pdfa(), MOST_STEPS, job)?.min(wanted) {
            0 => None,
            draws => Some(comparable(sample, &model.sample(&[], draws as usize, seed, job)?)?),
        };
        Ok(Self { samples, risk, is_fresh, seed })
    }

    /// The events are prefixes, each with its last mark in a half-line or in a set of categories.
    pub fn marks(&self, job: &Job) -> Result<EventBounds> {
        self.bound(self.samples.as_ref(), |observed| self.radius_of_marks(observed), job)
    }

    /// The events are that the sum of a trace's real marks is at most some time.
    pub fn duration(&self, job: &Job) -> Result<EventBounds> {
        let totals = match &self.samples {
            Some([observed, drawn]) => Some([durations(observed)?, durations(drawn)?]),
            None => None,
        };
        // The inequality of Dvoretzky, Kiefer and Wolfowitz, with Massart's constant.
        let radius = |observed: &Sample| hoeffding((2.0 / self.risk).ln(), &[observed]);
        self.bound(totals.as_ref(), radius, job)
    }

    /// `uniform_radius` bounds the observed traces' error on all the events at once.
    fn bound(
        &self,
        samples: Option<&[Sample; 2]>,
        uniform_radius: impl Fn(&Sample) -> f64,
        job: &Job,
    ) -> Result<EventBounds> {
        let Some([observed, drawn]) = samples else {
            return Ok(EventBounds { bounds: Bounds::UNKNOWN, witness: None });
        };
        let (widest, nats) = (widest(observed, drawn, job)?, -self.risk.ln());
        let (low, radius) = match self.is_fresh {
            true => (self.lower(observed, drawn, job)?, hoeffding(nats, &[observed, drawn])),
            false => (0.0, uniform_radius(observed) + hoeffding(nats, &[drawn])),
        };
        let bounds = Bounds { low, high: (widest.value + radius).min(1.0) };
        Ok(EventBounds { bounds, witness: Some(widest) })
    }

    /// Half of each sample chooses an event and the side that leads, and the other halves measure it.
    fn lower(&self, observed: &Sample, drawn: &Sample, job: &Job) -> Result<f64> {
        let stream = &mut random::stream(random::derive(self.seed, 1), 0);
        let first = [observed.deal(0.5, stream), drawn.deal(0.5, stream)];
        let (a, b) = (observed.part(&first[0])?, drawn.part(&first[1])?);
        if a.is_empty() || b.is_empty() {
            return Ok(0.0);
        }
        let chosen = widest(&a, &b, job)?;
        let risk = Risk::new(self.risk / 2.0);
        let limits = [(observed, &first[0]), (drawn, &first[1])].map(|(sample, first)| {
            let (rows, second) = (0..sample.len(), |row: usize| sample.count(row) - first[row]);
            let limits = risk.among(rows.clone().map(second).sum());
            let count: u64 = rows.filter(|&row| chosen.event.holds(sample, row)).map(second).sum();
            Bounds { low: limits.lower(count as f64), high: limits.upper(count as f64) }
        });
        let share = |side: usize| chosen.counts[side] as f64 / chosen.sizes[side] as f64;
        let leader = usize::from(share(1) > share(0));
        Ok((limits[leader].low - limits[1 - leader].high).max(0.0))
    }

    /// The radius `t` of theorem 9. Sets of categories have none, since unseen categories may be many.
    fn radius_of_marks(&self, observed: &Sample) -> f64 {
        if observed.categories().is_some() {
            return 1.0;
        }
        let depth = observed.words().map(<[_]>::len).max().unwrap_or(0) as f64 + 1.0;
        let nats = (2.0 * depth * (depth + 1.0) / self.risk).ln();
        let radius = |scale: f64| {
            let subsets = 2.0 * scale * observed.total() as f64 * depth + 1.0;
            scale / (scale - 1.0) * hoeffding(nats + subsets.ln(), &[observed])
        };
        (1..=20).map(|power| radius(2f64.powi(power))).fold(f64::INFINITY, f64::min)
    }
}

fn widest(a: &Sample, b: &Sample, job: &Job) -> Result<Discrepancy> {
    discrepancy(a, b, Family { events: Events::EndedPrefixes, marks: None, depth: None }, job)
}

/// What the error of one share, or of the gap between two, exceeds with probability `exp(−nats)`.
fn hoeffding(nats: f64, samples: &[&Sample]) -> f64 {
    (nats / 2.0 * samples.iter().map(|sample| 1.0 / sample.total() as f64).sum::<f64>()).sqrt()
}

/// Each trace as one event, whose mark is the sum of the trace's marks.
fn durations(sample: &Sample) -> Result<Sample> {
    let (rows, half) = (sample.len(), 1 << (ROUNDED_BITS - 1));
    let total = |row| {
        let sum: f64 = sample.word_marks(row).iter().filter(|mark| !mark.is_nan()).sum();
        let rounded = f64::from_bits((sum.to_bits() + half) >> ROUNDED_BITS << ROUNDED_BITS);
        rounded.clamp(f64::MIN, f64::MAX)
    };
    Sample::new(Alphabet::numbered(1).into(), vec![Symbol(0); rows], (0..=rows).collect())?
        .with_counts((0..rows).map(|row| sample.count(row)).collect())?
        .with_marks(Marks::new((0..rows).map(total).collect(), None))
}
