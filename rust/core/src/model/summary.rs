//! Exact expectations over all of a model's traces.

use super::{Pdfa, StateId};
use crate::numeric::linear::Matrix;
use crate::{Job, Result, Symbol};

impl Pdfa {
    /// How often a trace visits each state on average. The final state is left out.
    pub fn expected_visits(&self, job: &Job) -> Result<&[f64]> {
        if let Some(visits) = self.visits.get() {
            return Ok(visits);
        }
        let visits = self.expected_visits_from(StateId::INITIAL, job)?;
        Ok(self.visits.get_or_init(|| visits))
    }

    /// How often the rest of a trace visits each state on average, once it is in `start`.
    pub fn expected_visits_from(&self, start: StateId, job: &Job) -> Result<Vec<f64>> {
        // The unknowns are the draws from each row, made as a state or as another row's back-off. A
        // stored edge overrides where its symbol would lead the back-off, so that flow is taken back.
        let mut flows = Matrix::default();
        for (id, row) in (0..).map(StateId).zip(&self.rows) {
            let moves = row.edges.iter().filter(|edge| edge.symbol != Symbol::END);
            let overridden = moves.clone().filter_map(|edge| self.backed_off_part(id, edge.symbol));
            flows.push_row(
                (moves.map(|edge| (edge.next.0, edge.probability)))
                    .chain(overridden.map(|part| (part.next.0, -part.probability)))
                    .chain(row.backoff.map(|backoff| (backoff.row.0, backoff.weight))),
            );
        }
        let draws = flows.visits(start.index(), job)?;
        let mut visits = draws.clone();
        for (row, draws) in self.rows.iter().zip(draws) {
            if let Some(backoff) = row.backoff {
                visits[backoff.row.index()] -= draws * backoff.weight;
            }
        }
        Ok(visits[..self.nb_states].iter().map(|visits| visits.max(0.0)).collect())
    }

    /// The mean number of symbols in a trace.
    pub fn expected_length(&self, job: &Job) -> Result<f64> {
        let visits = self.states().zip(self.expected_visits(job)?);
        Ok(visits
            .map(|(state, visits)| visits * (1.0 - self.probability(state, Symbol::END)))
            .sum())
    }

    /// The entropy of the distribution over traces, in nats.
    pub fn entropy(&self, job: &Job) -> Result<f64> {
        let term = |probability: f64| {
            if probability > 0.0 { -probability * probability.ln() } else { 0.0 }
        };
        // A row's entropy is this, plus its back-off's entropy times the weight.
        let own: Vec<f64> = ((0..).map(StateId).zip(&self.rows))
            .map(|(id, row)| {
                let stored = row.edges.iter().map(|edge| {
                    let shared = self.backed_off_part(id, edge.symbol);
                    term(edge.probability) - shared.map_or(0.0, |part| term(part.probability))
                });
                stored.sum::<f64>() + row.backoff.map_or(0.0, |backoff| term(backoff.weight))
            })
            .collect();
        let of_state =
            |state| self.chain(state).map(|(row, weight)| weight * own[row.index()]).sum::<f64>();
        let visits = self.states().zip(self.expected_visits(job)?);
        Ok(visits.map(|(state, visits)| visits * of_state(state)).sum::<f64>() + 0.0)
    }
}
