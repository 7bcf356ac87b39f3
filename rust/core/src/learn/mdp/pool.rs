//! Estimates what an input does in a state from the states that answer it alike too.
//!
//! A best chance is a maximum over estimates, so plain frequencies overstate it: a strategy heads for
//! the state whose few tries happened to go well. This is empirical Bayes. An input's distributions
//! are taken to come from a mixture of Dirichlets, with a component for each set of outputs that some
//! state showed. EM fits the mixture, and each state gets its posterior mean. Where states differ, the
//! fitted concentration is low, and their frequencies hardly move.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use crate::learn::Parameters;
use crate::learn::bayes::log_rising;
use crate::learn::counts::CountedEdge;

/// Rounds of EM, and the steps in each on the weights alone, which are slow to settle and cheap.
const ROUNDS: usize = 4;
const WEIGHT_STEPS: usize = 16;
/// A row may belong to its own component, or to one of this many of the input's heaviest.
const SHARED: usize = 32;
/// Rows that are asked where an output leads.
const DONORS: usize = 256;
/// The concentrations that are tried are the powers of 4 up to this one.
const MAX_POWER: i32 = 7;

/// What one input did in one state.
pub struct Row<'a> {
    pub state: usize,
    pub edges: &'a [CountedEdge],
    pub tries: u64,
}

/// A row's edges with their probabilities. Those that it never took have the count 0.
pub type Estimate = Vec<(CountedEdge, f64)>;

impl Row<'_> {
    pub fn frequencies(&self) -> Estimate {
        self.edges.iter().map(|&edge| (edge, edge.count as f64 / self.tries as f64)).collect()
    }

    fn edge(&self, symbol: u32) -> Option<&CountedEdge> {
        self.edges.binary_search_by_key(&symbol, |edge| edge.symbol).ok().map(|at| &self.edges[at])
    }
}

/// A Dirichlet over some of the input's symbols.
struct Component {
    symbols: Vec<u32>,
    mean: Vec<f64>,
    concentration: f64,
}

impl Component {
    fn place(&self, edge: &CountedEdge) -> usize {
        self.symbols.partition_point(|&symbol| symbol < edge.symbol)
    }

    fn covers(&self, row: &Row<'_>) -> bool {
        row.edges.iter().all(|edge| self.symbols.binary_search(&edge.symbol).is_ok())
    }

    fn log_likelihood(&self, row: &Row<'_>) -> f64 {
        if self.symbols.len() == 1 {
            return 0.0;
        }
        let cell = |edge| log_rising(self.concentration * self.mean[self.place(edge)], edge.count);
        row.edges.iter().map(cell).sum::<f64>() - log_rising(self.concentration, row.tries)
    }

    /// The component with this concentration that fits `members`, and its restricted log likelihood.
    ///
    /// That pays for the fitted mean, without which a few rows would seem closer than they are.
    fn refit(&self, members: &[(&Row<'_>, f64)], concentration: f64) -> (Self, f64) {
        let mut mean = vec![f64::EPSILON; self.symbols.len()];
        for (row, share) in members {
            // A row weighs by its precision, which the spread between states bounds.
            let weight = share * (1.0 + concentration) / (row.tries as f64 + concentration);
            row.edges.iter().for_each(|edge| mean[self.place(edge)] += weight * edge.count as f64);
        }
        let precision: f64 = mean.iter().sum();
        mean.iter_mut().for_each(|share| *share /= precision);
        let fitted = Self { symbols: self.symbols.clone(), mean, concentration };
        let fit: f64 = members.iter().map(|(row, share)| share * fitted.log_likelihood(row)).sum();
        (fitted, fit - (self.symbols.len() - 1) as f64 / 2.0 * precision.ln_1p())
    }
}

struct Mixture<'a> {
    rows: &'a [Row<'a>],
    components: Vec<Component>,
    weights: Vec<f64>,
    /// For each row, the components that cover it, each with its posterior probability.
    shares: Vec<Vec<(usize, f64)>>,
}

impl<'a> Mixture<'a> {
    /// Each row starts in the component of its own symbols.
    fn new(rows: &'a [Row<'a>]) -> Self {
        let (mut components, mut weights, mut own) = (vec![], vec![], vec![]);
        let mut numbers = FxHashMap::<Vec<u32>, usize>::default();
        for row in rows {
            let symbols: Vec<u32> = row.edges.iter().map(|edge| edge.symbol).collect();
            let number = *numbers.entry(symbols.clone()).or_insert_with(|| {
                components.push(Component { symbols, mean: vec![1.0], concentration: 1.0 });
                weights.push(0.0);
                components.len() - 1
            });
            weights[number] += 1.0;
            own.push(number);
        }
        let shares = |(row, own): (&Row<'_>, usize)| {
            let others = (0..components.len().min(SHARED))
                .filter(|&other| other != own && components[other].covers(row));
            others.map(|other| (other, 0.0)).chain([(own, 1.0)]).collect()
        };
        let shares = rows.iter().zip(own).map(shares).collect();
        Self { rows, components, weights, shares }
    }

    fn fit_components(&mut self) {
        let mut members = vec![vec![]; self.components.len()];
        for (row, shares) in self.rows.iter().zip(&self.shares) {
            for &(component, share) in shares.iter().filter(|own| own.1 > 1e-6) {
                members[component].push((row, share));
            }
        }
        for (component, members) in self.components.iter_mut().zip(members) {
            // One row shows no spread, so it must not be taken for a sure law.
            let powers = 0..=if members.len() > 1 { MAX_POWER } else { 0 };
            if component.symbols.len() > 1 {
                let fits = powers.map(|power| component.refit(&members, 4f64.powi(power)));
                if let Some((best, _)) = fits.max_by(|a, b| a.1.total_cmp(&b.1)) {
                    *component = best;
                }
            }
        }
    }

    fn fit_shares(&mut self, lone: f64) {
        let likelihoods = |(row, shares): (&Row<'_>, &Vec<(usize, f64)>)| {
            let logs = shares.iter().map(|own| self.components[own.0].log_likelihood(row));
            let logs: Vec<f64> = logs.collect();
            let most = logs.iter().copied().fold(f64::MIN, f64::max);
            logs.into_iter().map(|log| (log - most).exp()).collect()
        };
        let likelihoods: Vec<Vec<f64>> =
            self.rows.iter().zip(&self.shares).map(likelihoods).collect();
        for _ in 0..WEIGHT_STEPS {
            let mut weights = vec![f64::EPSILON; self.weights.len()];
            for (shares, likelihoods) in self.shares.iter_mut().zip(&likelihoods) {
                // A row does not vouch for its own component, or two lucky tries would make a law.
                for ((component, share), likelihood) in shares.iter_mut().zip(likelihoods) {
                    *share = ((self.weights[*component] - *share).max(0.0) + lone) * likelihood;
                }
                let total: f64 = shares.iter().map(|own| own.1).sum();
                for (component, share) in shares {
                    *share /= total;
                    weights[*component] += *share;
                }
            }
            self.weights = weights;
        }
    }

    /// The posterior mean of a row, without the unseen symbols that have less than `least`.
    fn estimate(&self, row: &Row<'_>, shares: &[(usize, f64)], least: f64) -> Estimate {
        let mut parts = vec![];
        for &(component, share) in shares {
            let Component { symbols, mean, concentration } = &self.components[component];
            for (&symbol, mean) in symbols.iter().zip(mean) {
                let count = row.edge(symbol).map_or(0, |edge| edge.count) as f64;
                let posterior = (count + concentration * mean) / (row.tries as f64 + concentration);
                parts.push((symbol, share * posterior));
            }
        }
        parts.sort_by_key(|part| part.0);
        let edge = |parts: &[(u32, f64)]| {
            let (symbol, probability) = (parts[0].0, parts.iter().map(|part| part.1).sum());
            let unseen = || (probability >= least).then(|| self.borrowed_edge(row, symbol))?;
            Some((row.edge(symbol).copied().or_else(unseen)?, probability))
        };
        let edges: Estimate = parts.chunk_by(|a, b| a.0 == b.0).filter_map(edge).collect();
        let total: f64 = edges.iter().map(|edge| edge.1).sum();
        edges.into_iter().map(|(edge, probability)| (edge, probability / total)).collect()
    }

    /// The edge on `symbol` of the heaviest row among those whose other edges go most where `row`'s do.
    fn borrowed_edge(&self, row: &Row<'_>, symbol: u32) -> Option<CountedEdge> {
        let agreement = |donor: &Row<'_>| {
            let same = |own: &&CountedEdge| {
                donor.edge(own.symbol).is_some_and(|twin| twin.target == own.target)
            };
            row.edges.iter().filter(same).count()
        };
        let donors = self.rows.iter().take(DONORS);
        let edges = donors.filter_map(|donor| Some((agreement(donor), donor.edge(symbol)?)));
        let (_, &edge) = edges.min_by_key(|own| Reverse(own.0))?;
        Some(CountedEdge { count: 0, ..edge })
    }
}

/// The estimates of one input's rows, which come heaviest first.
pub fn pool(rows: &[Row<'_>], parameters: &Parameters) -> Vec<Estimate> {
    let mut mixture = Mixture::new(rows);
    for _ in 0..ROUNDS {
        mixture.fit_components();
        mixture.fit_shares(parameters.lone_component_weight);
    }
    let least = parameters.least_unseen_output;
    let rows = rows.iter().zip(&mixture.shares);
    rows.map(|(row, shares)| mixture.estimate(row, shares, least)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The probability of symbol 1 in each row, given the counts of symbols 0 and 1.
    fn pooled(counts: &[[u64; 2]]) -> Vec<f64> {
        let edges = |counts: &[u64; 2]| {
            let edges = (0..).zip(counts).filter(|own| *own.1 > 0);
            edges.map(|(symbol, &count)| CountedEdge { symbol, target: symbol, count }).collect()
        };
        let edges: Vec<Vec<CountedEdge>> = counts.iter().map(edges).collect();
        let row =
            |state: usize| Row { state, edges: &edges[state], tries: counts[state].iter().sum() };
        let rows: Vec<Row<'_>> = (0..counts.len()).map(row).collect();
        let second =
            |own: Estimate| own.iter().find(|own| own.0.symbol == 1).map_or(0.0, |own| own.1);
        pool(&rows, &Parameters::default()).into_iter().map(second).collect()
    }

    #[test]
    fn states_that_agree_lend_their_tries_to_a_rare_one() {
        let mut counts = [[905, 95], [890, 110], [452, 48], [88, 12]].repeat(5);
        counts.extend([[6, 3], [2, 0], [0, 1]]);
        let mut found = pooled(&counts);
        // The last state may also be one that always gives its only output, which adds a little.
        assert!((0.1..0.15).contains(&found.pop().unwrap()));
        assert!(found.iter().all(|p| (p - 0.1).abs() < 0.005), "{found:?}");
    }

    #[test]
    fn states_that_differ_keep_their_frequencies() {
        let found = pooled(&[[900, 100], [700, 300], [500, 500], [1000, 0], [0, 1000]]);
        assert!(found.iter().zip([0.1, 0.3, 0.5]).all(|(p, own)| (p - own).abs() < 0.01));
        assert_eq!(found[3..], [0.0, 1.0]);
    }

    #[test]
    fn a_lone_state_keeps_its_frequencies() {
        assert!((pooled(&[[3, 1]])[0] - 0.25).abs() < 1e-12);
    }
}
