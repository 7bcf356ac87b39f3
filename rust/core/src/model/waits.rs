//! How long cases wait in each state, which tells whether a silent case may still be open.
//!
//! A case that has been silent for a time `s` in state `q` has either ended, or is waiting for some
//! symbol `a`. The likelihood of the silence is `P(stop | q) + Σ P(a | q) · P(wait for a in q > s)`.

use serde::{Deserialize, Serialize};

use super::walk::Step;
use super::{Pdfa, StateId, Walk};
use crate::numeric::histogram::LogHistogram;
use crate::numeric::rounding::roundest;
use crate::util::error::ensure;
use crate::{Ending, Job, Result, Sample, Symbol};

/// The levels of the quantiles that a curve keeps.
const LEVELS: [f64; 12] = [0.0, 0.05, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.98, 0.995, 1.0];
/// An edge with fewer waits than this has no curve of its own, and takes that of its symbol.
const LEAST_WAITS: f64 = 5.0;

/// The survival function of some waits, as their quantiles. They are rounded by a few percent.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WaitCurve {
    count: f64,
    quantiles: [f64; LEVELS.len()],
}

impl WaitCurve {
    /// The curve of these waits, unless there are none.
    pub fn new(waits: &LogHistogram) -> Option<Self> {
        let bins = waits.bins();
        let count: f64 = bins.iter().map(|bin| bin.1.weight).sum();
        let (mut index, mut through) = (0, bins.first()?.1.weight);
        let quantiles = LEVELS.map(|level| {
            while through < level * count && index + 1 < bins.len() {
                index += 1;
                through += bins[index].1.weight;
            }
            let (low, high) = (bins[index].0.low(), bins[index].0.high());
            match level {
                0.0 => roundest(0.98 * low, low).min(low),
                _ => roundest(high, 1.02 * high).min(f64::MAX),
            }
        });
        let rising = |before: &mut f64, quantile: f64| {
            *before = before.max(quantile);
            Some(*before)
        };
        let mut rising = quantiles.into_iter().scan(0.0, rising);
        Some(Self { count, quantiles: std::array::from_fn(|_| rising.next().unwrap_or(0.0)) })
    }

    /// The number of waits.
    pub fn count(&self) -> f64 {
        self.count
    }

    /// The longest wait.
    pub fn longest(&self) -> f64 {
        self.quantiles[LEVELS.len() - 1]
    }

    /// The share of the waits that are longer than `time`.
    pub fn survival(&self, time: f64) -> f64 {
        match self.quantiles.partition_point(|&quantile| quantile <= time) {
            0 => 1.0,
            above if above == LEVELS.len() => 0.0,
            above => {
                let (low, high) = (self.quantiles[above - 1], self.quantiles[above]);
                let part = (time - low) / (high - low);
                1.0 - LEVELS[above - 1] - part * (LEVELS[above] - LEVELS[above - 1])
            }
        }
    }

    /// The chance that a new wait is longer than `time`. One in `count + 1` is longer than all seen.
    pub fn chance_of_longer(&self, time: f64) -> f64 {
        let beyond = if time > self.longest() { (self.longest() / time).powi(4) } else { 1.0 };
        (self.count * self.survival(time) + beyond) / (self.count + 1.0)
    }

    /// Fails unless the count is positive and the quantiles rise from 0.
    pub fn validate(&self) -> Result<()> {
        ensure!(
            self.count > 0.0 && self.quantiles[0] >= 0.0 && self.quantiles.is_sorted(),
            "a curve of waits needs a positive count, and quantiles that rise from 0"
        );
        Ok(())
    }
}

/// The waits before each of a model's steps, in the unit of the sample's times: seconds for dates.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Waits {
    /// For each symbol, those in all states together.
    by_symbol: Vec<Option<WaitCurve>>,
    /// The state, the symbol's index and the curve of each busier edge, in order.
    by_edge: Vec<(StateId, u32, WaitCurve)>,
    /// The cut-off of the sample, if it was found to hold only finished cases.
    pub complete_at: Option<f64>,
}

impl Waits {
    /// The waits of the traces of `walk`, or `None` if their events have no times.
    pub fn new(walk: &Walk<'_>, job: &Job) -> Result<Option<Self>> {
        let sample = walk.sample();
        if !sample.has_event_times() {
            return Ok(None);
        }
        let add = |waits: &mut LogHistogram, row, step: Step| {
            waits.add(sample.wait(row, step.position), sample.count(row) as f64);
        };
        let steps = walk.group(add, |waits, other| waits.merge(&other), job)?.steps;
        let mut pooled = vec![LogHistogram::default(); walk.pdfa().alphabet().len()];
        let mut by_edge = vec![];
        for (state, symbol, waits) in steps.iter().filter(|step| step.1 != Symbol::END) {
            pooled[symbol.index()].merge(waits);
            let curve = WaitCurve::new(waits).filter(|curve| curve.count >= LEAST_WAITS);
            by_edge.extend(curve.map(|curve| (*state, symbol.0, curve)));
        }
        let by_symbol = pooled.iter().map(WaitCurve::new).collect();
        Ok(Some(Self { by_symbol, by_edge, complete_at: None }))
    }

    pub(super) fn validate(&self, nb_symbols: usize) -> Result<()> {
        ensure!(
            self.by_symbol.len() == nb_symbols
                && self.by_edge.is_sorted_by(|a, b| (a.0, a.1) < (b.0, b.1)),
            "the waits must be listed for each symbol, and for edges in order"
        );
        let own = self.by_edge.iter().map(|edge| &edge.2);
        self.by_symbol.iter().flatten().chain(own).try_for_each(WaitCurve::validate)
    }

    /// The waits for `symbol` in `state` or, if few were seen there, in all states.
    pub fn curve(&self, state: StateId, symbol: Symbol) -> Option<&WaitCurve> {
        match self.by_edge.binary_search_by_key(&(state, symbol.0), |edge| (edge.0, edge.1)) {
            Ok(index) => Some(&self.by_edge[index].2),
            Err(_) => self.by_symbol.get(symbol.index())?.as_ref(),
        }
    }
}

impl Pdfa {
    /// The waits of the sample that the model was fitted to, if that had times.
    pub fn waits(&self) -> Option<&Waits> {
        self.training()?.waits.as_ref()
    }

    /// Each symbol that was seen to follow `state`, with its probability and its waits.
    pub fn waits_in(&self, state: StateId) -> impl Iterator<Item = (Symbol, f64, &WaitCurve)> {
        let seen = self.row(state).edges.iter().filter(|edge| edge.count > 0);
        seen.filter_map(move |edge| {
            Some((edge.symbol, edge.probability, self.waits()?.curve(state, edge.symbol)?))
        })
    }

    /// The chance that a case in `state` goes on, but only after more than `time`.
    pub fn chance_of_waiting(&self, state: StateId, time: f64) -> f64 {
        self.waits_in(state).map(|(_, chance, curve)| chance * curve.chance_of_longer(time)).sum()
    }

    /// For each row, the probability that it was still open when observation stopped.
    ///
    /// It is 0 or 1 for a row whose ending is stated, and 0 if the model or the sample lacks times.
    pub fn open_probabilities(&self, sample: &Sample, job: &Job) -> Result<Vec<f64>> {
        let walk = Walk::new(self, sample);
        let waits = self.waits().filter(|_| sample.has_calendar());
        let times = waits.zip(sample.times());
        walk.map(job, |row, ()| {
            let silence = sample.silence(row);
            let is_unknown = times.is_some_and(|(waits, times)| {
                waits.complete_at != Some(times.unit.value(times.cutoffs[row]))
            });
            if sample.ending(row) != Ending::Unknown || !is_unknown || silence.is_nan() {
                return f64::from(sample.is_open(row));
            }
            let state = walk.last_state(row);
            let waiting = self.chance_of_waiting(state, silence);
            if waiting > 0.0 {
                waiting / (waiting + self.probability(state, Symbol::END))
            } else {
                0.0
            }
        })
    }
}
