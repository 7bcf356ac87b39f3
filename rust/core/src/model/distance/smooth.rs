//! KL, L2 and Hellinger as sums over pairs of states.
//!
//! Each local term vanishes where the two states agree. Going through inner products instead would
//! subtract nearly equal numbers, and lose any distance below 1e-8.

use rustc_hash::FxHashMap;

use super::pairs::PairSum;
use super::table::{Pair, Table};
use crate::{Job, Result, Symbol};

/// The sum of `term` over the two probabilities of each symbol and of stopping.
fn over_outcomes(a: &Table, b: &Table, pair: Pair, term: impl Fn([f64; 2]) -> f64) -> f64 {
    let steps = a.joint_steps(b, pair).map(|step| term(step.probabilities));
    steps.sum::<f64>() + term(a.joint_stops(b, pair))
}

/// `p ln(p / q) − p + q`, which is never negative. The last two terms cancel over a whole law.
fn divergence([p, q]: [f64; 2]) -> f64 {
    let excess = (q - p) / p;
    match p {
        0.0 => q,
        _ if excess.abs() < 0.5 => p * (excess - excess.ln_1p()),
        _ => p * (p.ln() - q.ln()) + (q - p),
    }
}

pub struct Kl<'a> {
    pub a: &'a Table<'a>,
    pub b: &'a Table<'a>,
}

impl Kl<'_> {
    /// The least probability that a state of `b` gives each outcome; absent where that is 0.
    fn floors(&self) -> FxHashMap<Symbol, f64> {
        let b = self.b;
        let last = b.model.final_state().0;
        let enters_last = b.states().any(|state| b.steps(state).iter().any(|s| s.next == last));
        let states = 0..last + u32::from(enters_last);
        let mut floors = FxHashMap::<Symbol, (usize, f64)>::default();
        for state in states.clone() {
            let steps = b.steps(state).iter().map(|step| (step.symbol, step.probability));
            for (symbol, probability) in steps.chain([(Symbol::END, b.stops[state as usize])]) {
                let (seen, least) = floors.entry(symbol).or_insert((0, probability));
                (*seen, *least) = (*seen + 1, least.min(probability));
            }
        }
        let everywhere = floors.into_iter().filter(|(_, (seen, _))| *seen == states.len());
        everywhere.map(|(symbol, (_, least))| (symbol, least)).collect()
    }
}

impl PairSum for Kl<'_> {
    fn tables(&self) -> (&Table<'_>, &Table<'_>) {
        (self.a, self.b)
    }

    fn weight([p, _]: [f64; 2]) -> f64 {
        p
    }

    fn local(&self, pair: Pair) -> f64 {
        over_outcomes(self.a, self.b, pair, divergence)
    }

    fn ceilings(&self, job: &Job) -> Result<Vec<f64>> {
        let (a, floors) = (self.a, self.floors());
        let term = |symbol, p: f64| {
            if p > 0.0 { p * (p / floors.get(&symbol).unwrap_or(&0.0)).ln() } else { 0.0 }
        };
        let worst = |state: u32| {
            let steps = a.steps(state).iter().map(|step| term(step.symbol, step.probability));
            steps.sum::<f64>() + term(Symbol::END, a.stops[state as usize])
        };
        if a.states().map(worst).all(f64::is_finite) {
            a.accumulate(worst, |probability| probability, job)
        } else {
            Ok(vec![f64::INFINITY; a.stops.len()])
        }
    }
}

pub struct SquaredHellinger<'a> {
    pub a: &'a Table<'a>,
    pub b: &'a Table<'a>,
}

impl PairSum for SquaredHellinger<'_> {
    fn tables(&self) -> (&Table<'_>, &Table<'_>) {
        (self.a, self.b)
    }

    fn weight([p, q]: [f64; 2]) -> f64 {
        (p * q).sqrt()
    }

    fn local(&self, pair: Pair) -> f64 {
        over_outcomes(self.a, self.b, pair, |[p, q]| 0.5 * (p.sqrt() - q.sqrt()).powi(2))
    }

    fn ceilings(&self, _: &Job) -> Result<Vec<f64>> {
        Ok(vec![1.0; self.a.stops.len()])
    }
}

/// It rests on `‖pA − qB‖² = pq ‖A − B‖² + (p − q)(p ‖A‖² − q ‖B‖²)`.
pub struct SquaredL2<'a> {
    a: &'a Table<'a>,
    b: &'a Table<'a>,
    /// In each model, the sum of the squared probabilities of each state's traces.
    norms: [Vec<f64>; 2],
}

impl<'a> SquaredL2<'a> {
    pub fn new(a: &'a Table<'a>, b: &'a Table<'a>, job: &Job) -> Result<Self> {
        let norms = |table: &Table| {
            table.accumulate(|state| table.stops[state as usize].powi(2), |p| p * p, job)
        };
        Ok(Self { a, b, norms: [norms(a)?, norms(b)?] })
    }
}

impl PairSum for SquaredL2<'_> {
    fn tables(&self) -> (&Table<'_>, &Table<'_>) {
        (self.a, self.b)
    }

    fn weight([p, q]: [f64; 2]) -> f64 {
        p * q
    }

    fn local(&self, pair: Pair) -> f64 {
        let steps = self.a.joint_steps(self.b, pair).map(|step| {
            let ([p, q], [a, b]) = (step.probabilities, step.next);
            (p - q) * (p * self.norms[0][a as usize] - q * self.norms[1][b as usize])
        });
        let [p, q] = self.a.joint_stops(self.b, pair);
        steps.sum::<f64>() + (p - q).powi(2)
    }

    fn ceilings(&self, _: &Job) -> Result<Vec<f64>> {
        Ok(self.norms[0].iter().map(|norm| norm + 1.0).collect())
    }
}
