//! The clock's clearest effects on which symbol comes, for people to read.

use serde::Serialize;

use super::{Band, StateClock};
use crate::model::marked::Model;
use crate::numeric::contingency::TwoByTwo;
use crate::{Pdfa, StateId};

/// A guard changes its symbol's probability by at least this much, and by four standard errors.
const LEAST_GAP: f64 = 0.2;
const LEAST_SCORE: f64 = 16.0;

/// A time elapsed past which a state's symbol becomes much more or much less likely.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Guard {
    /// The state.
    pub state: StateId,
    /// The symbol's index, or `None` for stopping.
    pub symbol: Option<u32>,
    /// The time elapsed on entering the state.
    pub elapsed: f64,
    /// The symbol's probability up to that time.
    pub before: f64,
    /// Its probability after that time.
    pub after: f64,
    /// The training visits that came after it.
    pub visits_after: f64,
    /// The squared standardised gap, by which guards are ranked.
    pub score: f64,
}

impl Model {
    /// The clearest guard of each state that has one, the clearest first.
    pub fn guards(&self) -> Vec<Guard> {
        let clocks = self.laws().into_iter().flat_map(|laws| &laws.clock.0);
        let mut guards: Vec<Guard> = clocks.filter_map(|clock| clock.guard(&self.pdfa)).collect();
        guards.sort_by(|a, b| b.score.total_cmp(&a.score));
        guards
    }
}

impl StateClock {
    fn guard(&self, pdfa: &Pdfa) -> Option<Guard> {
        let guard = |(edge, cut): (usize, usize)| {
            let in_graph = pdfa.probability(self.state, self.edges[edge].symbol());
            let hits = |band: &Band| band.visits * (band.own[edge] + band.backoff * in_graph);
            let sides = [&self.bands[..=cut], &self.bands[cut + 1..]];
            let sizes = sides.map(|bands| bands.iter().map(|band| band.visits).sum::<f64>());
            let hits = sides.map(|bands| bands.iter().map(hits).sum::<f64>());
            let (symbol, elapsed) = (self.edges[edge].symbol, self.bounds[cut]);
            let (before, after) = (hits[0] / sizes[0], hits[1] / sizes[1]);
            let score = TwoByTwo::new(hits, sizes).score();
            Guard {
                state: self.state,
                symbol,
                elapsed,
                before,
                after,
                visits_after: sizes[1],
                score,
            }
        };
        let all = (0..self.edges.len())
            .flat_map(|edge| (0..self.bounds.len()).map(move |cut| (edge, cut)));
        let clear = all.map(guard).filter(|guard| {
            (guard.after - guard.before).abs() >= LEAST_GAP && guard.score >= LEAST_SCORE
        });
        // With two symbols, each guard has a mirror image. The one that time makes rarer reads better.
        let rank =
            |guard: &Guard| guard.score * if guard.after < guard.before { 1.05 } else { 1.0 };
        clear.max_by(|a, b| rank(a).total_cmp(&rank(b)))
    }
}
