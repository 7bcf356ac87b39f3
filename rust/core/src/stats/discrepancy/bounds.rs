//! How far a discrepancy between samples can be from that between their sources.
//!
//! These are Propositions 4.4.1 and 4.4.2 and Lemma 4.4.5 of Balle's thesis, in logarithms.
//! [`Method::Tight`] has narrower margins.

use super::{Counts, Events, FACTOR_DEPTH, Family};
use crate::data::sample::MAX_TOTAL;
use crate::numeric::log_add;
use crate::util::error::ensure;
use crate::{Error, Result};

/// What a family's growth depends on besides the family. A certificate needs it fixed beforehand.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Shape {
    /// The symbols, which matter to factors.
    pub alphabet_size: usize,
    /// The categories of categorical marks.
    pub nb_categories: usize,
    /// The most marks on a trace, which stands in for the depth of marked prefixes without one.
    pub longest: usize,
    /// Whether "any mark or none" is one more set of marks.
    pub missing_marks: bool,
}

/// A bound on the number of ways in which a family's events can split a sample.
#[derive(Clone, Copy, Debug)]
pub struct Growth {
    /// The events.
    pub family: Family,
    /// The traces that they are about.
    pub shape: Shape,
}

/// Which theorem gives the margins around a discrepancy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Δ(δ) on both sides. The samples may depend on each other.
    Thesis,
    /// For independent samples. It needs some tens of times fewer traces.
    Tight,
}

/// What a discrepancy proves about the sources of its samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The sources differ.
    Distinct,
    /// Their discrepancy is below the given μ.
    Close,
    /// The samples are too small to say.
    Unclear,
}

pub(crate) fn check_delta(delta: f64) -> Result<()> {
    ensure!(0.0 < delta && delta < 1.0, "delta must be strictly between 0 and 1, not {delta}");
    Ok(())
}

pub(crate) fn check_mu(mu: f64) -> Result<()> {
    ensure!(0.0 < mu && mu <= 1.0, mu: "must be above 0 and at most 1, not {mu}");
    Ok(())
}

impl Growth {
    /// ln Π(m).
    pub fn log(&self, m: f64) -> f64 {
        let Self { family, shape } = self;
        let sets = family.marks.map(|sets| {
            let growth = sets.log_growth(m, shape.nb_categories);
            if shape.missing_marks { log_add(growth, 0.0) } else { growth }
        });
        match (family.events, sets) {
            (Events::Listed(events), _) => (events as f64).ln(),
            (Events::Words, _) => m.ln_1p(),
            (Events::Prefixes | Events::EndedPrefixes, None) => (2.0 * m).ln(),
            (Events::Prefixes | Events::EndedPrefixes, Some(sets)) => {
                (2.0 * m * family.depth.unwrap_or(shape.longest).max(1) as f64).ln() + sets
            }
            (Events::Factors, sets) => {
                // The sum of base^k for k from 1 to the depth: every possible run, seen or not.
                let base = shape.alphabet_size as f64 + 2.0;
                let longest = family.depth.unwrap_or(FACTOR_DEPTH) as f64 * base.ln();
                let shorter = -(-longest).exp_m1() * base / (base - 1.0);
                longest + shorter.ln() + sets.unwrap_or(0.0)
            }
        }
    }

    /// Δ(δ) for samples of these sizes: each one-sided error exceeds it with probability at most δ.
    pub fn radius(&self, sizes: Counts, delta: f64) -> Result<f64> {
        check_delta(delta)?;
        Ok(self.radius_at(sizes, delta.ln()))
    }

    fn radius_at(&self, sizes: Counts, log_delta: f64) -> f64 {
        let [m, n] = sizes.map(|size| size as f64);
        let effective = m * n / (m.sqrt() + n.sqrt()).powi(2);
        let splits = log_add(self.log(2.0 * m), self.log(2.0 * n));
        (8.0 / effective * (4f64.ln() + splits - log_delta)).sqrt()
    }

    /// How far below and above the samples' discrepancy the sources' may be, each at a risk of δ.
    fn margins(&self, sizes: Counts, log_delta: f64, method: Method) -> [f64; 2] {
        match method {
            Method::Thesis => [self.radius_at(sizes, log_delta); 2],
            Method::Tight => super::tight::margins(self, sizes, log_delta),
        }
    }

    /// Bounds that hold the sources' discrepancy with probability 1 - δ, given the samples' `value`.
    pub fn interval(
        &self,
        value: f64,
        sizes: Counts,
        delta: f64,
        method: Method,
    ) -> Result<(f64, f64)> {
        check_delta(delta)?;
        let [below, above] = self.margins(sizes, delta.ln() - 2f64.ln(), method);
        Ok(((value - below).max(0.0), (value + above).min(1.0)))
    }

    /// What `value` proves. Each clear verdict is wrong with probability at most δ.
    pub fn verdict(
        &self,
        value: f64,
        sizes: Counts,
        delta: f64,
        mu: Option<f64>,
        method: Method,
    ) -> Result<Verdict> {
        check_delta(delta)?;
        mu.map(check_mu).transpose()?;
        let [below, above] = self.margins(sizes, delta.ln(), method);
        Ok(match mu {
            _ if value > below => Verdict::Distinct,
            Some(mu) if value + above < mu => Verdict::Close,
            _ => Verdict::Unclear,
        })
    }

    /// The fewest traces a side at which no value is [`Verdict::Unclear`]: the margins sum to under μ.
    pub fn words_needed(&self, mu: f64, delta: f64, method: Method) -> Result<u64> {
        check_mu(mu)?;
        check_delta(delta)?;
        let enough = |m| self.margins([m, m], delta.ln(), method).iter().sum::<f64>() < mu;
        if !enough(MAX_TOTAL) {
            return Err(Error::Limit(format!(
                "mu = {mu:e} needs more than {MAX_TOTAL} traces, which is the limit of a sample"
            )));
        }
        let (mut too_few, mut needed) = (0, MAX_TOTAL);
        while needed - too_few > 1 {
            let middle = too_few.midpoint(needed);
            if enough(middle) { needed = middle } else { too_few = middle }
        }
        Ok(needed)
    }
}
