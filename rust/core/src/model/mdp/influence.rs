//! How much the chance of a goal depends on each probability of the model.

use super::reach::{Goal, Outcome, induct};
use super::{Mdp, Strategy, on};
use crate::{Job, Result, StateId};

impl Mdp {
    /// The best strategy within `steps`, and what each input in each state adds to its error.
    ///
    /// The list is by state and then by input. An entry, divided by the tries behind that choice, is the
    /// variance that their sampling error gives the chance from the initial state (the delta method).
    pub fn influence(&self, goal: &Goal, steps: u64, job: &Job) -> Result<(Strategy, Vec<f64>)> {
        let mut chances = vec![];
        let keep = |_: &mut _, later: &[f64]| chances.push(later.to_vec());
        let strategy = induct(self.states.clone(), goal, steps, keep, job)?;

        // The derivative of the chance by each transition's probability.
        let mut slopes: Vec<Vec<f64>> =
            self.states.iter().map(|own| vec![0.0; own.len()]).collect();
        let mut presence = vec![0.0; self.nb_states()];
        presence[0] = 1.0;
        for taken in 0..steps {
            // Induction ends early once the chances stay the same.
            let later = &chances[((steps - taken) as usize).min(chances.len()) - 1];
            let now = std::mem::replace(&mut presence, vec![0.0; self.nb_states()]);
            for (state, share) in now.into_iter().enumerate().filter(|own| own.1 > 0.0) {
                let Some(input) = strategy.input(StateId(state as u32), taken) else { continue };
                let first = self.states[state].partition_point(|own| own.step.input < input);
                for (own, slope) in
                    on(&self.states[state], input).iter().zip(&mut slopes[state][first..])
                {
                    *slope += share * goal.worth(own, later);
                    if let Outcome::Open(next) = goal.outcome(own) {
                        presence[next] += share * own.probability;
                    }
                }
            }
        }

        let mut moments = vec![[0.0; 2]; self.nb_states() * self.inputs.len()];
        for (state, (transitions, slopes)) in self.states.iter().zip(slopes).enumerate() {
            for (own, slope) in transitions.iter().zip(slopes) {
                let [mean, square] =
                    &mut moments[state * self.inputs.len() + own.step.input.index()];
                *mean += own.probability * slope;
                *square += own.probability * slope * slope;
            }
        }
        let variance = |[mean, square]: [f64; 2]| (square * (1.0 - 1e-12) - mean * mean).max(0.0);
        Ok((strategy, moments.into_iter().map(variance).collect()))
    }
}
