//! The counts of a state in two parts, whose Bayes factor is kept up to date as counts change sides.
//!
//! A light edge has few of a wide state's symbols, so moving it changes few of the factor's terms.

use super::Prior;
use crate::learn::counts::Counts;

/// A group of a state's counts, and the rest of them. Both have the edges of the state.
pub struct Partition<'a> {
    prior: &'a Prior,
    /// The symbol that leads to the group.
    last: u32,
    pub group: Counts,
    pub rest: Counts,
    /// Their log Bayes factor under the Dirichlet prior alone.
    dirichlet_factor: f64,
}

impl<'a> Partition<'a> {
    pub fn new(prior: &'a Prior, last: u32, group: Counts, mut whole: Counts) -> Self {
        whole.subtract(&group);
        let dirichlet_factor = prior.dirichlet_factor(last, &group, &whole, &group);
        Self { prior, last, group, rest: whole, dirichlet_factor }
    }

    /// Moves `counts` into the group if that leaves a rest, and a log Bayes factor under `limit`.
    /// It then returns that factor.
    pub fn move_if_below(&mut self, counts: &Counts, limit: f64) -> Option<f64> {
        let Self { prior, last, group, rest, .. } = self;
        let before = prior.dirichlet_factor(*last, group, rest, counts);
        group.add(counts);
        rest.subtract(counts);
        let after = prior.dirichlet_factor(*last, group, rest, counts);
        let dirichlet_factor = self.dirichlet_factor - before + after;
        let factor = match prior.inputs {
            Some(_) => prior.bayes_factor(*last, group, rest),
            None => prior.with_discrepancy(dirichlet_factor, group, rest),
        };
        if factor < limit && rest.total > 0 {
            self.dirichlet_factor = dirichlet_factor;
            return Some(factor);
        }
        group.subtract(counts);
        rest.add(counts);
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::testing::{Fixture, random_sample};

    #[test]
    fn the_running_factor_is_that_of_the_whole_parts() {
        let fixture = Fixture::new(&random_sample(0, 8, 12, 2000));
        let (learner, prior) = (fixture.learner(), &fixture.prior);
        let mut states =
            crate::learn::Automaton::count(learner.corpus, 1, |_, _| 0, learner.job).unwrap();
        let incoming = states.recount(learner).unwrap().remove(0);
        let mut parts = Partition::new(prior, 1, incoming[0].counts.clone(), states[0].clone());
        for (index, edge) in incoming[1..incoming.len() - 1].iter().enumerate() {
            let limit = if index % 3 == 0 { f64::MIN } else { f64::MAX };
            let found = parts.move_if_below(&edge.counts, limit);
            assert_eq!(found.is_some(), index % 3 != 0);
            let whole = prior.bayes_factor(1, &parts.group, &parts.rest);
            assert!(found.is_none_or(|found| (found - whole).abs() < 1e-6));
        }
    }
}
