//! What an edge's law is shrunk toward: the laws of those edges of its symbol that are like it.
//!
//! A lab test takes minutes in some states and a day in others. An edge with a few short marks that
//! borrowed from all of them would get a false tail of days, and a trace passes many such edges. So
//! the prior is a mixture over the symbol's busier edges, each weighted by how well it explains the
//! edge's own marks (empirical Bayes).

use super::bins::Histogram;
use super::components::Fitter;
use crate::model::marked::Mixture;

/// The most edges that others borrow from, and the fewest marks of one.
const MAX_LENDERS: usize = 48;
const LEAST_MARKS: f64 = 8.0;
/// Edges are compared on at most this many marks, so that several count as alike.
const COMPARED_MARKS: f64 = 6.0;
/// The share of a prior that is always the symbol's law.
const SYMBOL_SHARE: f64 = 0.1;
/// The nats by which a prior must suit an edge's marks better than the symbol's law does.
const LEAST_GAIN: f64 = 0.5;

/// The edges of one symbol, by how they use the parts of its law: the mass at zero, and each component.
pub(super) struct Relatives<'a> {
    law: &'a Mixture,
    /// The weights of the parts in the law.
    usual: Vec<f64>,
    /// For each edge, the marks that each part explains.
    counts: Vec<Vec<f64>>,
    /// The busier edges, each with the shares of the parts among its marks.
    lenders: Vec<(usize, Vec<f64>)>,
}

impl<'a> Relatives<'a> {
    pub fn new<'b>(law: &'a Mixture, edges: impl Iterator<Item = &'b Histogram>) -> Self {
        let usual: Vec<f64> =
            [law.zero].into_iter().chain(law.components.iter().map(|own| own.0)).collect();
        let counts_of = |marks: &Histogram| {
            let mut counts = vec![marks.zeros];
            counts.extend(Fitter::new(&marks.bins, 0.0, false).explained(&law.components));
            counts
        };
        let counts: Vec<Vec<f64>> = edges.map(counts_of).collect();
        let total = |edge: usize| counts[edge].iter().sum::<f64>();
        let mut busy: Vec<usize> = (0..counts.len()).filter(|&e| total(e) >= LEAST_MARKS).collect();
        busy.sort_by(|&a, &b| total(b).total_cmp(&total(a)));
        let shares = |edge: usize| {
            let parts = counts[edge].iter().zip(&usual);
            (edge, parts.map(|(count, usual)| (count + usual) / (total(edge) + 1.0)).collect())
        };
        let lenders = busy.into_iter().take(MAX_LENDERS).map(shares).collect();
        Self { law, usual, counts, lenders }
    }

    /// The symbol's law with the weights of the edges like `edge`, if that suits its marks better.
    pub fn prior(&self, edge: usize) -> Option<Mixture> {
        let counts = &self.counts[edge];
        let gain = |shares: &[f64]| {
            let used = counts.iter().zip(shares).zip(&self.usual).filter(|part| *part.0.0 > 0.0);
            used.map(|((count, share), usual)| count * (share / usual).ln()).sum::<f64>()
        };
        let tempering = (COMPARED_MARKS / counts.iter().sum::<f64>()).min(1.0);
        // The symbol's law is one more lender, and has a gain of 0.
        let (mut sums, mut total) = (self.usual.clone(), 1.0);
        for (_, shares) in self.lenders.iter().filter(|lender| lender.0 != edge) {
            let weight = (tempering * gain(shares)).exp();
            sums.iter_mut().zip(shares).for_each(|(sum, share)| *sum += weight * share);
            total += weight;
        }
        let blended =
            |(sum, usual): (&f64, &f64)| (1.0 - SYMBOL_SHARE) * sum / total + SYMBOL_SHARE * usual;
        let shares: Vec<f64> = sums.iter().zip(&self.usual).map(blended).collect();
        let components = shares[1..].iter().zip(&self.law.components).map(|(&w, own)| (w, own.1));
        (gain(&shares) > LEAST_GAIN)
            .then(|| Mixture { zero: shares[0], components: components.collect() })
    }
}
