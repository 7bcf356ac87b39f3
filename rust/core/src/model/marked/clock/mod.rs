//! The clock of a learned model: a state's next symbol and its duration depend on the time elapsed.
//!
//! The time elapsed is the running sum of a trace's non-negative real marks. A state that has a clock
//! cuts it into *bands*. Each band has its own probabilities for the state's symbols, backed off to
//! those of the graph, and its own [`Timing`] weights for their durations. So the graph and its
//! edges' laws stay what the model does on average, and a band only says how it departs from that.

mod bands;
mod cells;
mod fit;
mod guards;
mod timing;

use rand::RngExt;
use serde::{Deserialize, Serialize};

pub use guards::Guard;
use timing::Timing;

use super::{Law, Laws, Mixture, Model};
use crate::util::error::ensure;
use crate::util::random::Stream;
use crate::{Pdfa, Result, StateId, Symbol};

/// The states whose next step depends on the time elapsed, in order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Clock(Vec<StateClock>);

/// How one state's next step depends on the time elapsed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StateClock {
    state: StateId,
    /// The greatest time elapsed of each band but the last, rising.
    bounds: Vec<f64>,
    /// The steps that were seen in the state, in order.
    edges: Vec<ClockedEdge>,
    bands: Vec<Band>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ClockedEdge {
    /// The symbol's index, or `None` for the end.
    symbol: Option<u32>,
    /// `None` if the duration follows the edge's law in every band.
    timing: Option<Timing>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Band {
    /// The training visits in the band.
    visits: f64,
    /// For each edge, its probability beyond what `backoff` gives it.
    own: Vec<f64>,
    /// The probability that the symbol is drawn as the graph would draw it.
    backoff: f64,
    /// For each edge, the weights of its timing; empty if it has none.
    weights: Vec<Vec<f64>>,
}

impl ClockedEdge {
    fn symbol(&self) -> Symbol {
        self.symbol.map_or(Symbol::END, Symbol)
    }
}

/// The time that a mark adds to the clock. A missing or negative one adds none.
#[inline]
pub(crate) fn time_of(mark: f64) -> f64 {
    mark.max(0.0)
}

/// A state at some time elapsed.
#[derive(Clone, Copy)]
pub(crate) struct Moment<'a> {
    clock: &'a StateClock,
    band: &'a Band,
    /// The band's number among those of its state.
    pub band_index: usize,
    elapsed: f64,
}

impl Moment<'_> {
    /// For each band of the state, the running sums over the symbols that were seen there of `factor`
    /// times the symbol's probability beyond the back-off's share.
    pub fn running_sums(&self, factor: impl Fn(Symbol) -> f64) -> Vec<Vec<f64>> {
        let factors: Vec<f64> = self.clock.edges.iter().map(|edge| factor(edge.symbol())).collect();
        let add = |sum: &mut f64, (own, factor): (&f64, &f64)| {
            *sum += own * factor;
            Some(*sum)
        };
        let sums = |band: &Band| band.own.iter().zip(&factors).scan(0.0, add).collect();
        self.clock.bands.iter().map(sums).collect()
    }

    /// The symbol at an index of those running sums, or `None` past their end.
    pub fn symbol(&self, index: usize) -> Option<Symbol> {
        self.clock.edges.get(index).map(ClockedEdge::symbol)
    }

    /// The probability that the symbol is drawn as the graph would draw it.
    pub fn backoff(&self) -> f64 {
        self.band.backoff
    }

    fn index(&self, symbol: Symbol) -> Option<usize> {
        self.clock.edges.binary_search_by_key(&symbol, ClockedEdge::symbol).ok()
    }

    /// The probability of a symbol, to which the graph gives the probability `in_graph`.
    pub fn probability(&self, symbol: Symbol, in_graph: f64) -> f64 {
        self.index(symbol).map_or(0.0, |index| self.band.own[index]) + self.band.backoff * in_graph
    }

    fn timing(&self, symbol: Symbol) -> Option<(&Timing, &[f64])> {
        let index = self.index(symbol)?;
        Some((self.clock.edges[index].timing.as_ref()?, &self.band.weights[index]))
    }
}

/// An index, drawn with these weights, or `None` if they leave `lot` unspent.
#[inline]
pub(crate) fn pick(weights: impl IntoIterator<Item = f64>, mut lot: f64) -> Option<usize> {
    weights.into_iter().position(|weight| {
        lot -= weight;
        lot < 0.0
    })
}

impl Clock {
    /// Whether no state has a clock.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn of(&self, state: StateId) -> Option<&StateClock> {
        self.0.binary_search_by_key(&state, |clock| clock.state).ok().map(|index| &self.0[index])
    }

    /// The clock of `pdfa`, in which each of some states, in order, has that of a state of this one.
    ///
    /// A band's share of a step that `pdfa` does not have goes to its back-off.
    pub(super) fn copied(
        &self,
        states: impl Iterator<Item = (StateId, StateId)>,
        pdfa: &Pdfa,
    ) -> Self {
        let copy = |(state, source)| {
            let mut copy = StateClock { state, ..self.of(source)?.clone() };
            for (index, edge) in copy.edges.iter().enumerate() {
                if pdfa.step(state, edge.symbol()).is_none() {
                    copy.bands
                        .iter_mut()
                        .for_each(|b| b.backoff += std::mem::take(&mut b.own[index]));
                }
            }
            Some(copy)
        };
        Self(states.filter_map(copy).collect())
    }

    /// Multiplies the odds of `symbol`, as they are in `pdfa`, and its durations, in one state or in all.
    pub(super) fn adjust(
        &mut self,
        pdfa: &Pdfa,
        symbol: Symbol,
        factors: (f64, f64),
        state: Option<StateId>,
    ) {
        let (odds, time_factor) = factors;
        for clock in
            self.0.iter_mut().filter(|clock| state.is_none_or(|state| state == clock.state))
        {
            let index = clock.edges.iter().position(|edge| edge.symbol() == symbol);
            let in_graph = pdfa.probability(clock.state, symbol);
            for band in &mut clock.bands {
                index.iter().for_each(|&index| band.own[index] *= odds);
                band.backoff *= 1.0 - in_graph + odds * in_graph;
                let total = band.backoff + band.own.iter().sum::<f64>();
                band.own.iter_mut().chain([&mut band.backoff]).for_each(|part| *part /= total);
            }
            if let Some(index) = index {
                let timing = &mut clock.edges[index].timing;
                *timing = timing.take().and_then(|timing| timing.scaled(time_factor));
                if timing.is_none() {
                    clock.bands.iter_mut().for_each(|band| band.weights[index].clear());
                }
            }
        }
    }

    pub(super) fn validate(&self, pdfa: &Pdfa, laws: &Laws) -> Result<()> {
        ensure!(self.is_empty() || laws.categories.is_none(), "categories cannot drive a clock");
        ensure!(
            self.0.is_sorted_by(|a, b| a.state < b.state),
            "the clock's states are not in order"
        );
        for StateClock { state, bounds, edges, bands } in &self.0 {
            let fits = |band: &Band| {
                let timed = edges.iter().zip(&band.own).zip(&band.weights);
                (band.own.len(), band.weights.len()) == (edges.len(), edges.len())
                    && band.backoff > 0.0
                    && band.visits >= 0.0
                    && is_distribution(band.own.iter().chain([&band.backoff]))
                    && timed.into_iter().all(|((edge, &own), weights)| {
                        (own == 0.0 || pdfa.step(*state, edge.symbol()).is_some())
                            && edge.timing.as_ref().is_none_or(|timing| timing.takes(weights))
                    })
            };
            ensure!(
                *state <= pdfa.final_state()
                    && bounds.is_sorted_by(|a, b| a < b)
                    && edges.is_sorted_by(|a, b| a.symbol() < b.symbol())
                    && bands.len() == bounds.len() + 1
                    && bands.iter().all(fits),
                "state {}: its clock does not fit its transitions, or a band does not sum to 1",
                state.0
            );
        }
        Ok(())
    }
}

fn is_distribution<'a>(weights: impl Iterator<Item = &'a f64> + Clone) -> bool {
    weights.clone().all(|&weight| weight >= 0.0) && (weights.sum::<f64>() - 1.0).abs() <= 1e-9
}

impl Model {
    /// Whether any state's next step depends on the time elapsed.
    pub fn has_clock(&self) -> bool {
        self.laws().is_some_and(|laws| !laws.clock.is_empty())
    }

    /// `state` at this time elapsed, or `None` if it has no clock or the time is NaN.
    #[inline]
    pub(crate) fn moment(&self, state: StateId, elapsed: f64) -> Option<Moment<'_>> {
        let clock = self.laws()?.clock.of(state).filter(|_| !elapsed.is_nan())?;
        let band_index = clock.bounds.partition_point(|&bound| bound < elapsed);
        Some(Moment { clock, band: &clock.bands[band_index], band_index, elapsed })
    }

    /// The law of a step's mark, with the timing that it has at this moment if there is one.
    fn timed<'a>(
        &'a self,
        state: StateId,
        moment: Option<&'a Moment<'_>>,
        symbol: Symbol,
    ) -> Option<(&'a Mixture, &'a Timing, &'a [f64], f64)> {
        let (moment, Law::Real(law)) = (moment?, self.law(state, symbol)?) else { return None };
        moment.timing(symbol).map(|(timing, weights)| (law, timing, weights, moment.elapsed))
    }

    /// The log density of a step's mark. It is 0 for a missing mark, and for a step without a law.
    pub(crate) fn mark_log_density(
        &self,
        state: StateId,
        moment: Option<&Moment<'_>>,
        symbol: Symbol,
        mark: f64,
    ) -> f64 {
        match self.timed(state, moment, symbol).filter(|_| !mark.is_nan()) {
            Some((law, timing, weights, elapsed)) => {
                timing.log_density(law, weights, elapsed, mark)
            }
            None => self.law(state, symbol).map_or(0.0, |law| law.log_density(mark)),
        }
    }

    /// One random mark of a step, or NaN if it has no law.
    pub(crate) fn draw_mark(
        &self,
        state: StateId,
        moment: Option<&Moment<'_>>,
        symbol: Symbol,
        stream: &mut Stream,
    ) -> f64 {
        match self.timed(state, moment, symbol) {
            Some((law, timing, weights, elapsed)) => {
                timing.draw(law, weights, elapsed, [stream.random(), stream.random()], stream)
            }
            None => self.law(state, symbol).map_or(f64::NAN, |law| law.draw(stream)),
        }
    }
}
