//! Sums over the pairs of states that two models reach on the same prefix.

use rustc_hash::FxHashMap;

use super::table::{Pair, Table};
use super::{Distance, spread};
use crate::numeric::linear::Matrix;
use crate::{Job, Result};

/// The most pairs, and transitions between them, that are solved as one linear system.
const MAX_PAIRS: usize = 1 << 20;
const MAX_STEPS: usize = 1 << 24;

/// A quantity `V >= 0` with `V(pair) = local(pair) + Σ weight · V(next pair)` over shared symbols.
pub trait PairSum {
    fn tables(&self) -> (&Table<'_>, &Table<'_>);

    /// The weight of a symbol with these two positive probabilities.
    fn weight(probabilities: [f64; 2]) -> f64;

    fn local(&self, pair: Pair) -> f64;

    /// For each state of the first model, a bound on `V` whatever the state of the second.
    fn ceilings(&self, job: &Job) -> Result<Vec<f64>>;
}

/// What came of following every pair.
pub enum Explored {
    /// `V` at the initial states, and the weight that reaches each pair. The first entry is the
    /// empty prefix alone: later returns to the initial states have their own.
    Solved {
        total: f64,
        visits: Vec<(Pair, f64)>,
    },
    Infinite,
    TooLarge,
}

/// `V` at the initial states: exact if the pairs are few enough, and otherwise within bounds.
pub fn total(sum: &impl PairSum, job: &Job) -> Result<Distance> {
    match explore(sum, job)? {
        Explored::Solved { total, .. } => Ok(Distance::exactly(total)),
        Explored::Infinite => Ok(Distance::exactly(f64::INFINITY)),
        Explored::TooLarge => spread::total(sum, job),
    }
}

pub fn explore<S: PairSum>(sum: &S, job: &Job) -> Result<Explored> {
    let (a, b) = sum.tables();
    let (mut pairs, mut numbers) = (vec![[0, 0]], FxHashMap::<Pair, u32>::default());
    let (mut flows, mut locals, mut steps) = (Matrix::default(), vec![], 0);
    while let Some(&pair) = pairs.get(locals.len()) {
        job.check()?;
        let local = sum.local(pair);
        if local == f64::INFINITY {
            return Ok(Explored::Infinite);
        }
        locals.push(local);
        steps += a.steps(pair[0]).len().max(b.steps(pair[1]).len());
        if pairs.len() > MAX_PAIRS || steps > MAX_STEPS {
            return Ok(Explored::TooLarge);
        }
        flows.push_row(a.joint_steps(b, pair).filter(|step| step.is_shared()).map(|step| {
            let number = numbers.entry(step.next).or_insert_with(|| {
                pairs.push(step.next);
                pairs.len() as u32 - 1
            });
            (*number, S::weight(step.probabilities))
        }));
    }
    let visits = flows.visits(0, job)?;
    let total: f64 = visits.iter().zip(locals).map(|(visits, local)| visits * local).sum();
    Ok(Explored::Solved { total: total.max(0.0), visits: pairs.into_iter().zip(visits).collect() })
}
