//! The evidence of outputs given inputs.
//!
//! A state then has a Dirichlet-multinomial for each input, and the Bayes factor is the product of
//! theirs. How often each input was chosen is no evidence, and neither is where a run was ended.
//!
//! The exception is an input that the tester withheld. Nothing is known of what it does there, so that
//! place must not share a state with one where it was tried: the model would invent its outputs.

use super::odds::Odds;
use super::{Prior, log_rising};
use crate::learn::bayes::discrepancy::likelihood_ratio;
use crate::learn::corpus::Inputs;
use crate::learn::counts::{CountedEdge, Counts};

/// An input is withheld if it has fewer tries than this, which cannot show what it does,
const FEW_TRIES: u64 = 8;
/// and the other state is given it this many times as often,
const RARITY: f64 = 20.0;
/// and the log likelihood ratio for that is more nats than chance gives in any of many comparisons.
const CHANCE: f64 = 12.0;

/// Each symbol's share of the steps with its input. An input that has none takes its `default` shares.
pub fn shares(inputs: &Inputs, counts: &[u64], default: &[f64]) -> Vec<f64> {
    let mut shares = default.to_vec();
    for symbols in inputs.ranges() {
        if let total @ 1.. = counts[symbols.clone()].iter().sum::<u64>() {
            symbols.for_each(|symbol| shares[symbol] = counts[symbol] as f64 / total as f64);
        }
    }
    shares
}

/// The nats beyond chance for some input of `given` having been withheld in `state`, or 0.
fn withholding(inputs: &Inputs, state: &Counts, given: &Counts) -> f64 {
    let end = inputs.end();
    let [n, m] = [state, given].map(|own| (own.total - own.total_of(end..end + 1)) as f64);
    // The likelihood ratio is at most that of the two states having no input in common.
    if n.min(m) * (1.0 + (n + m).ln()) < CHANCE {
        return 0.0;
    }
    let nats = |(edges, tries): (&[CountedEdge], u64)| {
        let few = state.tries(edges[0].symbol, Some(inputs));
        // That a tester favours an input elsewhere does not make it withheld here.
        let (x, y) = (few as f64, (tries as f64).min(m / (inputs.count() - 1) as f64));
        let is_rare = edges[0].symbol != end && few < FEW_TRIES && RARITY * x * m < y * n;
        if is_rare { likelihood_ratio(x, n, y, m) - CHANCE } else { 0.0 }
    };
    given.by_input(inputs).map(nats).fold(0.0, f64::max)
}

impl Prior {
    pub(super) fn bayes_factor_given(
        &self,
        inputs: &Inputs,
        last: u32,
        own: &Counts,
        other: &Counts,
    ) -> f64 {
        let (means, mut odds) = (self.means(last), Odds::default());
        for (edges, tries) in own.by_input(inputs) {
            let symbols = inputs.alternatives(edges[0].symbol);
            // An input with one outcome tells no two states apart.
            if tries == 0 || symbols.len() == 1 {
                continue;
            }
            for edge in edges {
                if let Ok(twin) = other.find(edge.symbol) {
                    let prior = self.concentration * means[edge.symbol as usize];
                    odds.pool(edge.count, other.edges[twin].count, prior);
                }
            }
            odds.unpool(tries, other.total_of(symbols), self.concentration);
        }
        odds.ln() - withholding(inputs, own, other) - withholding(inputs, other, own)
    }

    /// The log probability of one state's outputs. Each input takes the likeliest of several concentrations.
    pub(super) fn log_marginal_given(&self, inputs: &Inputs, state: &Counts) -> f64 {
        let of_input = |(edges, tries): (&[_], u64)| {
            let fit = |concentration: f64| {
                let cell = |edge: &CountedEdge| {
                    log_rising(concentration * self.overall[edge.symbol as usize], edge.count)
                };
                edges.iter().map(cell).sum::<f64>() - log_rising(concentration, tries)
            };
            fit(self.concentration).max(fit(self.concentration.max(8.0)))
        };
        state.by_input(inputs).map(of_input).sum()
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use crate::Sample;
    use crate::learn::bayes::Prior;
    use crate::learn::corpus::Inputs;
    use crate::learn::testing::{Fixture, counts};
    use crate::util::random;

    /// Symbols 0 to 2 answer one input, 3 and 4 another, and 5 is the end.
    fn prior() -> Prior {
        let traces =
            ["abd", "bce", "ade", "cca", "edb"].map(|trace| trace.chars().map(String::from));
        let Fixture { mut corpus, parameters, .. } = Fixture::new(&Sample::from_words(traces));
        corpus.inputs = Some(Inputs::new([(0, 0), (0, 1), (0, 2), (1, 0), (1, 1)]).into());
        Prior::new(&corpus, &parameters)
    }

    #[test]
    fn the_bayes_factor_is_that_of_an_urn_for_each_input() {
        let (prior, mut stream) = (prior(), random::stream(0, 0));
        let urns = |samples: &[[u64; 6]]| {
            let mut balls = [0, 1, 2, 3, 4].map(|symbol| prior.pseudo_count(1, symbol));
            let mut sum = 0.0;
            for (symbol, &count) in samples.iter().flat_map(|own| own[..5].iter().enumerate()) {
                let urn = if symbol < 3 { 0..3 } else { 3..5 };
                for _ in 0..count {
                    sum += (balls[symbol] / balls[urn.clone()].iter().sum::<f64>()).ln();
                    balls[symbol] += 1.0;
                }
            }
            sum
        };
        for trial in 0..200 {
            let [a, b] = [0; 2].map(|_| [0; 6].map(|_| stream.random_range(0..2 << (trial % 10))));
            let found = prior.bayes_factor(1, &counts(&a), &counts(&b));
            assert!(
                (found - (urns(&[a, b]) - urns(&[a]) - urns(&[b]))).abs() < 1e-4,
                "{a:?} {b:?}"
            );
        }
    }

    #[test]
    fn how_often_inputs_and_ends_are_chosen_is_no_evidence() {
        let other = counts(&[30, 0, 0, 0, 900, 400]);
        let evidence = |own: &[u64]| prior().bayes_factor(0, &counts(own), &other);
        let by_input = evidence(&[500, 0, 0, 0, 10, 1]) - evidence(&[500, 0, 0, 0, 10, 9000]);
        assert!(by_input == 0.0 && evidence(&[500, 0, 0, 0, 10, 1]) > 0.0);
    }

    #[test]
    fn a_withheld_input_tells_states_apart_unless_chance_explains_it() {
        let other = counts(&[500, 0, 0, 0, 500, 0]);
        assert!(prior().bayes_factor(0, &counts(&[100, 0, 0, 0, 0, 0]), &other) < -40.0);
        assert!(prior().bayes_factor(0, &counts(&[8, 0, 0, 0, 0, 900]), &other) > 0.0);
    }
}
