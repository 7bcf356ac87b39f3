//! New probabilities on the same graph: from a sample's counts, or for a what-if.
//!
//! States keep their numbers, and every step that stays possible keeps its next state.

use super::walk::Grouped;
use super::{Backoff, Edge, Pdfa, Row, StateId, StepCounts};
use crate::util::error::ensure;
use crate::{Error, Result, Symbol};

impl Pdfa {
    /// The same model, whose stored edges have these counts.
    pub fn with_counts(mut self, counts: &StepCounts) -> Self {
        for (state, row) in (0..).map(StateId).zip(&mut self.rows[..self.nb_states]) {
            for edge in &mut row.edges {
                edge.count = counts.get(state, edge.symbol).map_or(0, |sum| sum.round() as u128);
            }
        }
        self
    }

    /// The model whose probabilities are the frequencies in `counts`.
    ///
    /// The steps that a state never took stay possible. If they had probability `u` together and the
    /// state was seen `n` times, they keep at most `u / (1 + n·u)`, which is under one more visit's
    /// worth. So a state that was never seen stays as it was.
    pub fn refit(&self, counts: &StepCounts) -> Result<Self> {
        let mut rows = self.detached_rows();
        rows.iter_mut().flat_map(|row| &mut row.edges).for_each(|edge| edge.count = 0);
        for seen in counts.by_state().filter(|seen| seen[0].0 != self.final_state()) {
            let state = seen[0].0;
            let step = |&(_, symbol, weight): &(_, _, f64)| {
                let edge = (state < self.final_state()).then(|| self.step(state, symbol)).flatten();
                let missing =
                    || Error::Invalid(format!("state {} has no such transition", state.0));
                Ok(Edge { count: weight.round() as u128, ..edge.ok_or_else(missing)? })
            };
            let mut edges = seen.iter().map(step).collect::<Result<Vec<_>>>()?;
            let visits: f64 = seen.iter().map(|step| step.2).sum();
            let unseen = (1.0 - edges.iter().map(|edge| edge.probability).sum::<f64>()).max(0.0);
            // A stored edge may not fall below its share of the back-off.
            let rooms = edges.iter().zip(seen);
            let rooms =
                rooms.map(|(edge, step)| step.2 / (visits + 1.0) / self.shared(state, edge));
            let kept = rooms.fold(1.0 / (1.0 + visits * unseen), f64::min);
            for (edge, step) in edges.iter_mut().zip(seen) {
                edge.probability = step.2 / visits * (1.0 - kept * unseen);
            }
            let (seen, row) = (Row::from(edges), &mut rows[state.index()]);
            row.edges.retain(|edge| seen.edge(edge.symbol).is_none());
            row.edges.iter_mut().for_each(|edge| edge.probability *= kept);
            row.edges.extend(seen.edges);
            row.backoff.iter_mut().for_each(|backoff| backoff.weight *= kept);
        }
        self.with_rows(rows)
    }

    /// The model in which each step that has a factor gains or loses in proportion to it, beside the
    /// other such steps of its state. What smoothing gives to a step stays as it is.
    pub fn tilted(&self, factors: &Grouped<f64>) -> Result<Self> {
        let mut rows = self.detached_rows();
        for steps in factors.by_state() {
            let (state, row) = (steps[0].0, &mut rows[steps[0].0.index()]);
            let factor = |edge: &Edge| factors.get(state, edge.symbol);
            let own = |edge: &Edge| (edge.probability - self.shared(state, edge)).max(0.0);
            let seen = row.edges.iter().filter_map(|edge| Some((own(edge), factor(edge)?)));
            let (before, after) =
                seen.fold((0.0, 0.0), |sums, (p, f)| (sums.0 + p, sums.1 + p * f));
            for edge in row.edges.iter_mut().filter(|_| after > 0.0) {
                edge.probability +=
                    factor(edge).map_or(0.0, |f| own(edge) * (f * before / after - 1.0));
            }
        }
        self.with_rows(rows)
    }

    /// The same model, whose edges do not count these steps: a state, a symbol and how many times.
    pub fn uncounting(mut self, steps: impl IntoIterator<Item = (StateId, Symbol, u64)>) -> Self {
        for (state, symbol, count) in steps {
            let edges = &mut self.rows[state.index()].edges;
            if let Ok(index) = edges.binary_search_by_key(&symbol, |edge| edge.symbol) {
                edges[index].count = edges[index].count.saturating_sub(count.into());
            }
        }
        self
    }

    /// The model in which the odds of `symbol` are multiplied by `odds`, in one state or in all.
    pub fn with_odds(&self, symbol: Symbol, odds: f64, state: Option<StateId>) -> Result<Self> {
        ensure!(
            (0.0..f64::INFINITY).contains(&odds),
            odds: "must be finite and at least 0, not {odds}"
        );
        let name = self.alphabet.quote(symbol);
        if let Some(state) = state {
            let possible = state <= self.final_state() && self.step(state, symbol).is_some();
            ensure!(possible, "state {} has no transition on symbol {name}", state.0);
        }
        if odds == 1.0 {
            return self.with_rows(self.rows.clone());
        }
        // A row's total once `symbol` is scaled. The others are added up, as 1 - p may round to 0.
        let mut others = vec![0.0; self.rows.len()];
        for id in self.rows_from_the_top() {
            let row = self.row(id);
            let own = row.edges.iter().filter(|edge| edge.symbol != symbol);
            others[id.index()] = own
                .map(|e| (e.probability - self.shared(id, e)).max(0.0))
                .sum::<f64>()
                + row.backoff.map_or(0.0, |backoff| backoff.weight * others[backoff.row.index()]);
        }
        let total = |id: StateId| others[id.index()] + odds * self.probability(id, symbol);
        let mut rows = if state.is_some() { self.detached_rows() } else { self.rows.clone() };
        let changed = state.map_or(0..rows.len() as u32, |state| state.0..state.0 + 1);
        for id in changed.map(StateId).filter(|&id| self.step(id, symbol).is_some()) {
            if total(id) == 0.0 {
                ensure!(
                    id >= self.final_state(),
                    "state {} has no way on but {name}, so its odds cannot be 0",
                    id.0
                );
                continue;
            }
            let row = &mut rows[id.index()];
            if state.is_some() {
                // Its back-off row does not change with it.
                *row = self.transitions(id).into();
            }
            for edge in &mut row.edges {
                let factor = if edge.symbol == symbol { odds } else { 1.0 };
                edge.probability = (edge.probability * factor / total(id)).min(1.0);
            }
            let scaled = |Backoff { row, weight }| Backoff {
                row,
                weight: (weight * total(row) / total(id)).min(1.0),
            };
            row.backoff = row.backoff.map(scaled).filter(|backoff| backoff.weight > 0.0);
        }
        self.with_rows(rows)
    }

    /// The part of an edge's probability that comes from the back-off.
    fn shared(&self, state: StateId, edge: &Edge) -> f64 {
        self.backed_off_part(state, edge.symbol).map_or(0.0, |part| part.probability)
    }

    /// The rows, with a copy in the place of each state that is backed off to. A state can then be
    /// changed without changing any other.
    fn detached_rows(&self) -> Vec<Row> {
        let (mut rows, shared) = (self.rows.clone(), self.backed_off_to());
        let mut homes: Vec<StateId> = (0..rows.len() as u32).map(StateId).collect();
        for state in self.states().filter(|state| shared[state.index()]) {
            homes[state.index()] = StateId(rows.len() as u32);
            let mut copy = self.row(state).clone();
            copy.edges.iter_mut().for_each(|edge| edge.count = 0);
            rows.push(copy);
        }
        let backoffs = rows.iter_mut().filter_map(|row| row.backoff.as_mut());
        backoffs.for_each(|backoff| backoff.row = homes[backoff.row.index()]);
        rows
    }

    fn with_rows(&self, mut rows: Vec<Row>) -> Result<Self> {
        let backoffs = rows.split_off(self.nb_states + 1);
        rows.pop();
        Self::new(self.alphabet.clone(), rows, backoffs)
    }
}
