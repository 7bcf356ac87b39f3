//! Chooses and fits the densities of a mixture, by EM on bins.
//!
//! The best single family stays if the marks agree with it. Otherwise components are added, each
//! where the marks most exceed the fit, for as long as they pay for their parameters.

use super::bins::{Bin, log_densities};
use super::cells::ROUNDING;
use crate::model::marked::Family::{self, Constant, Exponential, LogNormal, Normal};

/// The least standard deviation, in ticks. A normal density is then at most one over the tick.
const NARROWEST: f64 = 0.4;
/// The least spread beside the mean that logarithms can resolve. Normal laws take what is narrower.
const FINEST_LOG: f64 = 1e-10;
/// A normal law suits positive marks only if 0 is this many standard deviations away.
const CLEARANCE: f64 = 4.0;
/// Up to this share of negative marks are strays, as when two clocks disagree.
const STRAYS: f64 = 0.05;
/// A window of bins whose log likelihood ratio against the fit is below this is taken for noise.
const SURPRISE: f64 = 4.5;
/// A fit agrees with its marks if its mean is within this share of theirs, and the share of it below
/// any value is within this much of theirs, beyond sampling error.
const MEAN_ERROR: f64 = 0.05;
const QUANTILE_ERROR: f64 = 0.01;
/// EM ends when a round gains fewer nats than this.
const TOLERANCE: f64 = 0.1;
const MAX_ROUNDS: usize = 24;
/// Terms this many nats below the largest do not show in a sum.
const NEGLIGIBLE: f64 = 30.0;

/// Stand-ins that tell [`Fitter::estimate`] which family is wanted.
const EXPONENTIAL: Family = Exponential { rate: 1.0 };
const NORMAL: Family = Normal { mean: 0.0, std: 1.0 };
const LOG_NORMAL: Family = LogNormal { mu: 0.0, sigma: 1.0 };

/// Weights that sum to 1, and their densities.
pub(super) type Components = Vec<(f64, Family)>;

/// Components with their log likelihood, less the price of their parameters.
#[derive(Clone, Debug)]
pub(super) struct Scored {
    pub components: Components,
    pub score: f64,
}

impl Scored {
    /// The one with the higher score; `self` on a tie.
    pub fn or_better(self, other: Self) -> Self {
        if other.score > self.score { other } else { self }
    }
}

/// The fit of one set of bins.
pub(super) struct Fitter<'a> {
    bins: &'a [Bin],
    pub all: Bin,
    tick: f64,
    /// Whether the sample has a negative mark anywhere.
    signed: bool,
    /// Whether negative marks here are strays, so that log-normals suit the others.
    mostly_positive: bool,
    /// Whether each component must have the mean of the marks that it explains.
    keeps_means: bool,
    /// By `component * bins.len() + bin`: how much of the bin's weight the component explains.
    shares: Vec<f64>,
}

impl<'a> Fitter<'a> {
    pub fn new(bins: &'a [Bin], tick: f64, signed: bool) -> Self {
        let all = Bin::of(bins);
        let negative: f64 = bins.iter().take_while(|bin| bin.low < 0.0).map(|bin| bin.weight).sum();
        let mostly_positive = negative <= STRAYS * all.weight;
        Self { bins, all, tick, signed, mostly_positive, keeps_means: false, shares: vec![] }
    }

    /// Whether `components`, whose weights sum to 1, have about the mean and the quantiles of the marks.
    pub fn agrees(&self, components: &[(f64, Family)]) -> bool {
        let average =
            |of: &dyn Fn(Family) -> f64| components.iter().map(|&(w, f)| w * of(f)).sum::<f64>();
        let size =
            self.bins.iter().map(|bin| bin.weight * bin.mean.abs()).sum::<f64>() / self.all.weight;
        let allowed = QUANTILE_ERROR + self.all.weight.sqrt().recip();
        let mut seen = 0.0;
        (average(&Family::mean) - self.all.mean).abs() <= MEAN_ERROR * size
            && self.bins.windows(2).all(|pair| {
                // Between two bins, the fit may reach the share that was seen anywhere.
                seen += pair[0].weight / self.all.weight;
                let [low, high] = [pair[0].high, pair[1].low].map(|x| average(&|f| f.cdf(x)));
                low - allowed <= seen && seen <= high + allowed
            })
    }

    /// A mixture that [`agrees`](Self::agrees): of few components if they do, else of one for each bin.
    pub fn faithful(&mut self, limit: usize) -> Components {
        self.keeps_means = true;
        let fitted = self.fit(limit).components;
        if self.agrees(&fitted) {
            return fitted;
        }
        let is_spike = |bin: &Bin| bin.low == bin.high && bin.weight > 2.0;
        let family = |bin| if is_spike(bin) { self.constant(bin) } else { self.bell(bin) };
        self.bins.iter().map(|bin| (bin.weight / self.all.weight, family(bin))).collect()
    }

    /// What a parameter must gain: between Akaike's price and Schwarz's.
    fn price(&self) -> f64 {
        1.0 + 0.25 * self.all.weight.ln()
    }

    /// The member of `family` for the marks in `part`.
    ///
    /// Its spread is widened for a part with few marks, and to the clock's tick, keeping its mean.
    fn estimate(&self, family: Family, part: &Bin) -> Family {
        let doubt = (-1.0 - part.weight).exp2();
        if let Exponential { .. } = family {
            Exponential { rate: 1.0 / part.mean.max(self.tick) }
        } else if let LogNormal { .. } = family {
            let narrowest = (NARROWEST * (self.tick / part.mean).min(1.0)).max(FINEST_LOG);
            let (mu, variance) = log_normal(part, self.keeps_means);
            let sigma = (variance + doubt * self.all.log_variance.min(1.0)).sqrt().max(narrowest);
            LogNormal { mu: mu - 0.5 * (sigma * sigma - variance), sigma }
        } else {
            let narrowest = (NARROWEST * self.tick).max(ROUNDING * part.mean.abs());
            let std = (part.variance + doubt * self.all.variance).sqrt().max(narrowest);
            Normal { mean: part.mean, std }
        }
    }

    /// A new component for the marks in `part`.
    fn bell(&self, part: &Bin) -> Family {
        let resolved = part.variance.sqrt().max(self.tick) > FINEST_LOG * part.mean;
        let skewed = part.low > 0.0 && self.mostly_positive && resolved;
        self.estimate(if skewed { LOG_NORMAL } else { NORMAL }, part)
    }

    /// The one value of `bin`, which is scored over a tick that stays on its side of 0.
    fn constant(&self, bin: &Bin) -> Family {
        let size = bin.mean.abs();
        Constant { value: bin.mean, tick: self.tick.min(size).max(4.0 * ROUNDING * size) }
    }

    /// Each bin's one value, with its share of the marks.
    pub fn constants(&self) -> Components {
        self.bins.iter().map(|bin| (bin.weight / self.all.weight, self.constant(bin))).collect()
    }

    /// The E step: fills `shares`, and returns the log likelihood.
    pub fn explain(&mut self, components: &[(f64, Family)]) -> f64 {
        self.shares.clear();
        for &(weight, family) in components {
            log_densities(family, weight.ln(), self.bins, &mut self.shares);
        }
        let (stride, mut likelihood) = (self.bins.len(), 0.0);
        for (index, bin) in self.bins.iter().enumerate() {
            let terms = &mut self.shares[index..];
            let largest = terms.iter().step_by(stride).fold(f64::NEG_INFINITY, |a, &b| a.max(b));
            let mut sum = 0.0;
            for term in terms.iter_mut().step_by(stride) {
                *term = if *term > largest - NEGLIGIBLE { (*term - largest).exp() } else { 0.0 };
                sum += *term;
            }
            let scale = bin.weight / f64::max(sum, 1.0);
            terms.iter_mut().step_by(stride).for_each(|term| *term *= scale);
            likelihood += bin.weight * (largest + sum.ln());
        }
        likelihood
    }

    /// How many of the marks each of `components` explains.
    pub fn explained(&mut self, components: &[(f64, Family)]) -> Vec<f64> {
        if self.bins.is_empty() {
            return vec![0.0; components.len()];
        }
        self.explain(components);
        self.shares.chunks(self.bins.len()).map(|shares| shares.iter().sum()).collect()
    }

    /// The marks that each component explained in the last E step.
    fn parts(&self) -> impl Iterator<Item = Bin> {
        let part = |shares: &[f64]| Bin::pool(self.bins.iter().zip(shares.iter().copied()));
        self.shares.chunks(self.bins.len()).map(part)
    }

    /// `shared` with new weights, in which the old ones count as `strength` marks.
    ///
    /// There are no components in the result if `shared` is better left as it is.
    pub fn reweigh(&mut self, shared: &[(f64, Family)], strength: f64) -> Scored {
        let unchanged = self.explain(shared);
        let mut components = shared.to_vec();
        let mut best = Scored { components: vec![], score: unchanged };
        for _ in 0..3 {
            let (mut moved, mut used) = (0.0, 0.0);
            let counts = self.shares.chunks(self.bins.len()).map(|s| s.iter().sum::<f64>());
            for ((component, count), old) in components.iter_mut().zip(counts).zip(shared) {
                let weight = (count + strength * old.0) / (self.all.weight + strength);
                moved += count * (weight / component.0).ln();
                used += count.min(1.0);
                component.0 = weight;
            }
            // Akaike's price, for the weights that the marks bear on.
            let price = (used - 0.5) * self.all.weight / (self.all.weight + strength);
            if moved < 1.0 {
                break;
            }
            let score = self.explain(&components) - price;
            best = best.or_better(Scored { components: components.clone(), score });
        }
        best
    }

    /// The best mixture of at most `limit` components.
    pub fn fit(&mut self, limit: usize) -> Scored {
        let all = self.all;
        let mut best = Scored { components: vec![], score: f64::NEG_INFINITY };
        let clear = self.signed || all.mean > CLEARANCE * all.variance.sqrt().max(self.tick);
        let positive = all.low > 0.0;
        for (family, suits, nb_parameters) in
            [(LOG_NORMAL, positive, 2.0), (EXPONENTIAL, positive, 1.0), (NORMAL, clear, 2.0)]
        {
            if suits {
                let components = vec![(1.0, self.estimate(family, &all))];
                let score = self.explain(&components) - self.price() * nb_parameters;
                best = best.or_better(Scored { components, score });
            }
        }
        if limit > 1 && self.misfit(&best.components).is_some() {
            best = best.or_better(self.grow(limit));
        }
        self.sharpen_spikes(best)
    }

    /// Adds components while they pay: where the fit misses most or, failing that, by a split.
    fn grow(&mut self, limit: usize) -> Scored {
        let sides = self.bins.chunk_by(|a, b| !self.mostly_positive || a.low * b.low > 0.0);
        let start =
            sides.map(Bin::of).map(|side| (side.weight / self.all.weight, self.bell(&side)));
        let mut grown = self.converge(start.collect());
        for _ in grown.components.len()..limit {
            let Some(new) = self.misfit(&grown.components) else { break };
            let old = grown.components.iter().map(|&(w, family)| (w * (1.0 - new.0), family));
            let mut larger = self.converge(old.chain([new]).collect());
            if larger.score <= grown.score {
                larger = self.converge(split_widest(&grown.components));
            }
            if larger.score <= grown.score {
                break;
            }
            grown = larger;
        }
        grown
    }

    /// EM, from `components`. One that is left with less than a mark is dropped.
    fn converge(&mut self, mut components: Components) -> Scored {
        let mut likelihood = self.explain(&components);
        for _ in 0..MAX_ROUNDS {
            let kept = self.parts().zip(&components).filter(|(part, _)| part.weight >= 0.5);
            components =
                kept.map(|(part, old)| (part.weight, self.estimate(old.1, &part))).collect();
            let total: f64 = components.iter().map(|component| component.0).sum();
            components.iter_mut().for_each(|component| component.0 /= total);
            let before = std::mem::replace(&mut likelihood, self.explain(&components));
            if likelihood < before + TOLERANCE {
                break;
            }
        }
        let score = likelihood - self.price() * (3 * components.len() - 1) as f64;
        Scored { components, score }
    }

    /// A new component for the run of bins whose marks most exceed what `components` expect there.
    fn misfit(&self, components: &[(f64, Family)]) -> Option<(f64, Family)> {
        let (bins, total) = (self.bins, self.all.weight);
        let cdf = |x: f64| components.iter().map(|(w, family)| total * w * family.cdf(x)).sum();
        // The marks observed, and those expected, before each bin and after the last.
        let mut before: Vec<(f64, f64)> = vec![(0.0, 0.0)];
        for (index, bin) in bins.iter().enumerate() {
            let expected =
                bins.get(index + 1).map_or(total, |next| cdf(bin.high.midpoint(next.low)));
            before.push((before[index].0 + bin.weight, expected));
        }
        let (mut worst, mut found) = (SURPRISE, None);
        for width in (0..).map(|power| 1 << power).take_while(|&width| width < bins.len()) {
            for start in (0..=bins.len() - width).step_by(width.div_ceil(4)) {
                let (first, last, bin) = (before[start], before[start + width], &bins[start]);
                let (observed, mut expected) = (last.0 - first.0, last.1 - first.1);
                if width == 1 && bin.low == bin.high && bin.weight > 2.0 {
                    expected = cdf(bin.low + 0.5 * self.tick) - cdf(bin.low - 0.5 * self.tick);
                }
                let expected = expected.max(1e-9);
                let excess = observed - expected;
                // The log likelihood ratio is at most half of Pearson's statistic.
                if excess > 0.0 && 0.5 * excess * excess > worst * expected {
                    let surprise = observed * (observed / expected).ln() - excess;
                    if surprise > worst {
                        (worst, found) = (surprise, Some((excess / total, start..start + width)));
                    }
                }
            }
        }
        found.map(|(share, window)| (share.min(0.9), self.bell(&Bin::of(&bins[window]))))
    }

    /// Makes each component that explains one value of the clock a constant.
    fn sharpen_spikes(&mut self, mut fit: Scored) -> Scored {
        self.explain(&fit.components);
        let explained = self.parts().zip(self.shares.chunks(self.bins.len()));
        for (component, (part, shares)) in fit.components.iter_mut().zip(explained) {
            let radius = 0.5 * self.tick.min(part.mean.abs());
            let fullest = self.bins.iter().zip(shares).max_by(|a, b| a.1.total_cmp(b.1));
            if let Some((bin, _)) = fullest.filter(|(bin, _)| bin.low == bin.high)
                && part.weight > 2.0
                && part.variance.sqrt() < 0.01 * radius
            {
                component.1 = self.constant(bin);
            }
        }
        fit
    }
}

/// The likeliest `mu` and `sigma` squared among the log-normals whose mean is not far above `part`'s.
///
/// Left free, a wide log-normal can have a mean beyond the largest mark, which would ruin the time
/// remaining. The allowance falls like the sampling error, so true log-normals lose little by it.
/// With `keeps_mean`, it has just that mean.
fn log_normal(part: &Bin, keeps_mean: bool) -> (f64, f64) {
    let limit = part.mean.ln() + if keeps_mean { 0.0 } else { 1.0 / part.weight.max(1.0).sqrt() };
    if !keeps_mean && part.log_mean + 0.5 * part.log_variance <= limit {
        return (part.log_mean, part.log_variance);
    }
    // The likelihood is greatest along `mu + variance / 2 = limit` at this root of its derivative.
    let variance = 2.0 * ((1.0 + part.log_variance + (limit - part.log_mean).powi(2)).sqrt() - 1.0);
    (limit - 0.5 * variance, variance)
}

/// `components` with the one of most weight times spread replaced by two, side by side.
fn split_widest(components: &[(f64, Family)]) -> Components {
    let extent = |&(weight, family): &(f64, Family)| match family {
        LogNormal { sigma: spread, .. } | Normal { std: spread, .. } => weight * spread,
        _ => 0.0,
    };
    let mut split = components.to_vec();
    split.sort_by(|a, b| extent(a).total_cmp(&extent(b)));
    if let Some((weight, widest)) = split.pop() {
        let half = |side: f64| match widest {
            LogNormal { mu, sigma } => LogNormal { mu: mu + side * sigma, sigma: 0.8 * sigma },
            Normal { mean, std } => Normal { mean: mean + side * std, std: 0.8 * std },
            other => other,
        };
        split.extend([-0.6, 0.6].map(|side| (0.5 * weight, half(side))));
    }
    split
}
