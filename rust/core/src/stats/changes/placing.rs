//! Where in its window a change lies: at the mean of its posterior, which is Pitman's estimator.
//!
//! The peak of the likelihood is biased. When a rare event begins, the peak is at its first
//! occurrence, which is never before the change and is late by the event's mean gap.

use std::ops::Range;

use super::series::Series;
use crate::numeric::hypergeometric::Factorials;

/// Steps in the search for the weight of the witnesses. They find it to 2%.
const BISECTIONS: usize = 8;

/// One change, and what is known of it.
pub struct Placing<'a> {
    /// The series that show it.
    pub witnesses: &'a [&'a Series],
    /// Rows that hold no other change.
    pub stretch: Range<usize>,
    /// The rows among them that are proven to hold it.
    pub window: &'a Range<usize>,
    pub factorials: &'a Factorials,
}

impl Placing<'_> {
    /// The likeliest first row after the change.
    pub fn likeliest(&self) -> usize {
        self.peak(&self.log_likelihoods())
    }

    /// The expected first row after the change, if all in the window are alike beforehand.
    pub fn expected(&self) -> usize {
        let likelihoods = self.log_likelihoods();
        let (first, peak) = (self.window.start + 1, self.peak(&likelihoods));
        let (weight, highest) = (self.weight(peak), likelihoods[peak - first]);
        let (mut mass, mut moment) = (0.0, 0.0);
        for (offset, likelihood) in likelihoods.into_iter().enumerate() {
            let odds = libm::exp(weight * (likelihood - highest));
            (mass, moment) = (mass + odds, moment + odds * offset as f64);
        }
        first + (moment / mass).round() as usize
    }

    fn peak(&self, likelihoods: &[f64]) -> usize {
        let rows = (self.window.start + 1..).zip(likelihoods);
        rows.max_by(|a, b| a.1.total_cmp(b.1)).map_or(self.window.start + 1, |(row, _)| row)
    }

    /// For each row of the window but its first, the witnesses' sum for a change just before it.
    fn log_likelihoods(&self) -> Vec<f64> {
        let first = self.window.start + 1;
        let mut sums = vec![0.0; self.window.end - first];
        for series in self.witnesses {
            let (stretch, cuts) = (series.entries(&self.stretch), series.entries(self.window));
            let cuts = cuts.start..cuts.end + 1;
            let discount = series.discount(self.window.len() / 2);
            // A cut before an entry stands for every row since the entry before.
            let mut done = 0;
            for (cut, value) in
                cuts.clone().zip(series.likelihoods(&stretch, cuts, self.factorials))
            {
                let last = if cut < series.len { series.row(cut) } else { self.window.end };
                let end = (last + 1 - first).min(sums.len());
                sums[done..end].iter_mut().for_each(|sum| *sum += value / discount);
                done = end;
            }
        }
        sums
    }

    /// What the sum of log likelihoods counts for, given that witnesses repeat one another.
    ///
    /// A true likelihood ratio has mean 1 among rows that are drawn from its denominator. This is the
    /// largest power, up to 1, at which the mean is at most 1 on both sides of row `index`. With k
    /// copies of one witness it is 1 / k.
    fn weight(&self, index: usize) -> f64 {
        let ratios = self.log_ratios(index);
        let (before, after) = ratios.split_at(index - self.stretch.start);
        let is_fair = |ratios: &[f64], power: f64| {
            ratios.iter().map(|ratio| libm::expm1(power * ratio)).sum::<f64>() <= 0.0
        };
        let (mut low, mut high) = (1.0 / self.witnesses.len() as f64, 1.0);
        for _ in 0..BISECTIONS {
            let middle = f64::sqrt(low * high);
            let fair = is_fair(before, middle) && is_fair(after, -middle);
            (low, high) = if fair { (middle, high) } else { (low, middle) };
        }
        high
    }

    /// For each row of the stretch, the witnesses' log odds that it is after a change at `index`.
    fn log_ratios(&self, index: usize) -> Vec<f64> {
        let mut ratios = vec![0.0; self.stretch.len()];
        for series in self.witnesses {
            let [before, after] =
                [self.stretch.start..index, index..self.stretch.end].map(|rows| {
                    let entries = series.entries(&rows);
                    let hits = series.hits_before(entries.end) - series.hits_before(entries.start);
                    (hits as f64 + 0.5) / (entries.len() as f64 + 1.0)
                });
            let odds = [(1.0 - after) / (1.0 - before), after / before].map(libm::log);
            let entries = series.entries(&self.stretch);
            for (entry, is_hit) in entries.clone().zip(series.are_hits(entries)) {
                ratios[series.row(entry) - self.stretch.start] += odds[usize::from(is_hit)];
            }
        }
        ratios
    }
}
