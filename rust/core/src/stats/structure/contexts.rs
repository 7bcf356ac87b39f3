//! The structure test that uses every visit, so that a few long traces can show a wrong graph.
//!
//! If the graph is right, the likelihood is a product over visits. So the probability that any other
//! predictor gives a state's steps, divided by their best fit on the graph, is an e-value (theorem 10 of
//! `docs/methods/certificates.md`). The predictors here look at the last few symbols. One mixes over
//! all trees of such contexts (Willems, Shtarkov and Tjalkens, 1995), and the others over single ones.

use std::f64::consts::{LN_2, PI};

use libm::lgamma;
use statrs::function::gamma::gamma_ur;

use crate::model::Walk;
use crate::{Job, Pdfa, Result, Sample, StateId, Symbol};

/// The longest context. Large alphabets get fewer symbols, since a context is packed into 64 bits.
const MAX_DEPTH: u32 = 16;
/// A context of fewer visits is not made longer.
const LEAST_VISITS: f64 = 16.0;
/// With more visits than this, rounding could pass for evidence.
const MOST_VISITS: f64 = 1e11;
/// The part of the structure test's risk that its other claims leave.
const SHARE_OF_RISK: f64 = 1.0 / 13.0;
/// Pearson's test looks at contexts of up to this many symbols, in cells that expect this many visits.
const PEARSON_DEPTH: usize = 4;
const LEAST_EXPECTED: f64 = 10.0;

/// What the last few symbols show about a graph.
#[derive(Clone, Debug)]
pub struct ContextTest {
    /// The clearest context of each state that has one, the clearest first.
    pub misfits: Vec<ContextMisfit>,
    /// The p-value of Pearson's test, which sees fainter faults but holds only in the limit.
    pub rough_pvalue: f64,
}

/// A state whose next step depends on the last few symbols.
#[derive(Clone, Debug)]
pub struct ContextMisfit {
    /// The state.
    pub state: StateId,
    /// The symbols just before the visits of the first kind, in order. The second kind is all others.
    pub context: Vec<Symbol>,
    /// Whether the context is all of the trace so far.
    pub is_whole: bool,
    /// The step that is likelier after it.
    pub next: Symbol,
    /// The visits of each kind.
    pub sizes: [u64; 2],
    /// Those of them that took the step.
    pub hits: [u64; 2],
    /// If the graph is right, the least of these is at most α with probability at most α / 13.
    pub pvalue: f64,
}

/// Some equal visits to a state.
#[derive(Clone, Copy)]
struct Visits {
    /// The last symbols, each plus one, with the latest in the highest bits. 0 is the trace's start.
    context: u64,
    /// The index of the next symbol. The end comes after all symbols.
    next: usize,
    count: f64,
}

/// Tests the graph on about `steps` steps.
pub fn test(model: &Pdfa, sample: &Sample, steps: f64, job: &Job) -> Result<ContextTest> {
    let nb_symbols = model.alphabet().len();
    let bits = (usize::BITS - nb_symbols.leading_zeros()).max(1);
    let (walk, mut states, mut read) =
        (Walk::new(model, sample), vec![vec![]; model.nb_states()], 0.0);
    for row in 0..sample.len() {
        job.check()?;
        let (count, mut context, mut is_read) = (sample.count(row) as f64, 0, true);
        walk.follow(row, |step| {
            is_read &= step.is_possible() && read < steps;
            if let Some(visits) = states.get_mut(step.state.index()).filter(|_| is_read) {
                let next = step.symbol.index().min(nb_symbols);
                visits.push(Visits { context, next, count });
                context = context >> bits | (next as u64 + 1) << (u64::BITS - bits);
                read += 1.0;
            }
        });
        if read >= steps {
            break;
        }
    }
    // Each state has two e-values, and each e-value an equal share of the risk.
    let factor = 2.0 * model.nb_states() as f64 / SHARE_OF_RISK;
    let found = job.map(model.states().zip(states), |(state, mut visits): (_, Vec<Visits>)| {
        visits.sort_unstable_by_key(|visit| visit.context);
        let mut tree = Tree::new(&visits, nb_symbols + 1, bits);
        let found = tree.misfit(state, &visits);
        Ok((found.map(|own| ContextMisfit { pvalue: factor * own.pvalue, ..own }), tree.pearson))
    })?;
    let (misfits, sums): (Vec<_>, Vec<_>) = found.into_iter().unzip();
    let mut misfits: Vec<_> = misfits.into_iter().flatten().filter(|m| m.pvalue < 1.0).collect();
    misfits.sort_by(|a, b| a.pvalue.total_cmp(&b.pvalue));
    // At each depth, half of the risk goes to all states together, and half to each by itself.
    let at_depth = |depth: usize| {
        let all = sums.iter().fold(ChiSquared::default(), |sum, own| ChiSquared {
            value: sum.value + own[depth].value,
            freedom: sum.freedom + own[depth].freedom,
        });
        sums.iter().map(|own| own[depth].pvalue() * sums.len() as f64).fold(all.pvalue(), f64::min)
    };
    let least = (0..PEARSON_DEPTH).map(at_depth).fold(1.0, f64::min);
    Ok(ContextTest { misfits, rough_pvalue: (2.0 * PEARSON_DEPTH as f64 * least).min(1.0) })
}

/// Pearson's statistic, with its degrees of freedom.
#[derive(Clone, Copy, Default)]
struct ChiSquared {
    value: f64,
    freedom: f64,
}

impl ChiSquared {
    fn pvalue(self) -> f64 {
        let freedom = self.freedom.max(1.0);
        if self.value > freedom { gamma_ur(freedom / 2.0, self.value / 2.0) } else { 1.0 }
    }
}

/// That one step is likelier after one context than elsewhere.
#[derive(Clone, Copy)]
struct Claim {
    /// The logarithm of its e-value, times its weight among all claims.
    evidence: f64,
    context: u64,
    depth: u32,
    next: usize,
    size: f64,
    hits: f64,
}

/// The contexts of one state.
struct Tree {
    bits: u32,
    /// How often each step was taken, and all of them.
    counts: Vec<f64>,
    total: f64,
    /// The steps that were taken, the commonest first.
    frequent: Vec<usize>,
    /// Zeros, in which a context's steps are counted.
    scratch: Vec<f64>,
    best: Option<Claim>,
    /// For the contexts of each length, from 1.
    pearson: [ChiSquared; PEARSON_DEPTH],
}

/// The log probability of a sequence with these hits, by Krichevsky and Trofimov's mixture of coins.
fn mixed_coin(hits: f64, size: f64) -> f64 {
    lgamma(hits + 0.5) + lgamma(size - hits + 0.5) - lgamma(size + 1.0) - PI.ln()
}

/// The log likelihood of steps with these counts, under their own frequencies.
fn best_fit(counts: &[f64], total: f64) -> f64 {
    counts.iter().filter(|&&count| count > 0.0).map(|count| count * (count / total).ln()).sum()
}

impl Tree {
    fn new(visits: &[Visits], nb_steps: usize, bits: u32) -> Self {
        let mut counts = vec![0.0; nb_steps];
        visits.iter().for_each(|visit| counts[visit.next] += visit.count);
        let mut frequent: Vec<usize> = (0..nb_steps).filter(|&step| counts[step] > 0.0).collect();
        frequent.sort_by(|&a, &b| f64::total_cmp(&counts[b], &counts[a]));
        let (total, scratch) = (counts.iter().sum(), vec![0.0; nb_steps]);
        Self { bits, total, counts, frequent, scratch, best: None, pearson: Default::default() }
    }

    /// The best claim, with one over the larger e-value as its p-value.
    fn misfit(&mut self, state: StateId, visits: &[Visits]) -> Option<ContextMisfit> {
        if visits.is_empty() || self.total > MOST_VISITS {
            return None;
        }
        let of_trees = self.weigh(visits, 0) - best_fit(&self.counts, self.total);
        let Claim { evidence, context, depth, next, size, hits } = self.best?;
        let codes = (0..depth).rev().map(|back| self.code(context, back));
        let context: Vec<_> = codes.filter_map(|code| code.checked_sub(1)).map(Symbol).collect();
        Some(ContextMisfit {
            state,
            is_whole: context.len() < depth as usize,
            context,
            next: if next + 1 == self.counts.len() { Symbol::END } else { Symbol(next as u32) },
            sizes: [size, self.total - size].map(|n| n as u64),
            hits: [hits, self.counts[next] - hits].map(|n| n as u64),
            pvalue: (-evidence.max(of_trees)).exp(),
        })
    }

    /// The part of `context` that lies `back` symbols before the latest.
    fn code(&self, context: u64, back: u32) -> u32 {
        (context << (back * self.bits) >> (u64::BITS - self.bits)) as u32
    }

    /// At most the log probability that the mixture gives visits which share `depth` symbols of context.
    fn weigh(&mut self, visits: &[Visits], depth: u32) -> f64 {
        visits.iter().for_each(|visit| self.scratch[visit.next] += visit.count);
        let size: f64 = visits.iter().map(|visit| visit.count).sum();
        self.add_to_pearson(size, depth as usize);
        let prior = 1.0 / self.counts.len() as f64;
        let (mut own, mut kinds, of_prior) = (-lgamma(size + 1.0), 0, lgamma(prior));
        for &Visits { context, next, .. } in visits {
            let hits = std::mem::take(&mut self.scratch[next]);
            if hits > 0.0 {
                (own, kinds) = (own + lgamma(hits + prior) - of_prior, kinds + 1);
                self.consider(Claim { evidence: 0.0, context, depth, next, size, hits });
            }
        }
        if kinds == 1 || size < LEAST_VISITS || depth == MAX_DEPTH.min(u64::BITS / self.bits) {
            return own - LN_2;
        }
        let shift = u64::BITS - (depth + 1) * self.bits;
        let longer = visits.chunk_by(|a, b| a.context >> shift == b.context >> shift);
        let split = longer.map(|visits| self.weigh(visits, depth + 1)).sum();
        crate::numeric::log_add(own, split) - LN_2
    }

    /// Adds the cells of a context of `size` visits, whose steps are counted in `scratch`.
    fn add_to_pearson(&mut self, size: f64, depth: usize) {
        let Some(sum) = self.pearson.get_mut(depth.wrapping_sub(1)) else { return };
        for &step in &self.frequent {
            let share = self.counts[step] / self.total;
            if size * share < LEAST_EXPECTED {
                break;
            }
            sum.value += (self.scratch[step] - size * share).powi(2) / (size * share);
            sum.freedom += (1.0 - share) * (1.0 - size / self.total);
        }
    }

    fn consider(&mut self, claim: Claim) {
        let (Claim { depth, size, hits, .. }, all_hits) = (claim, self.counts[claim.next]);
        let (share, nb_steps) = (all_hits / self.total, self.counts.len() as f64);
        let variance = size * share * (1.0 - share) * (1.0 - size / self.total);
        // Most claims are nowhere near, and are dismissed without their logarithms.
        if depth == 0 || hits - size * share <= 2.0 * variance.sqrt() + 1.0 {
            return;
        }
        let evidence = mixed_coin(hits, size) + mixed_coin(all_hits - hits, self.total - size)
            - best_fit(&[all_hits, self.total - all_hits], self.total)
            - f64::from(depth) * (2.0 * nb_steps).ln()
            - nb_steps.ln();
        if self.best.is_none_or(|best| evidence > best.evidence) {
            self.best = Some(Claim { evidence, ..claim });
        }
    }
}
