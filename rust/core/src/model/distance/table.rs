//! A model with its back-offs written out, over an alphabet that it shares with another.

use crate::numeric::linear::Matrix;
use crate::numeric::paths::{cost, shortest_paths};
use crate::{Alphabet, Error, Job, Pdfa, Result, StateId, Symbol};

/// The most transitions that a model may have, those of its smoothing included.
const MAX_STEPS: usize = 40_000_000;

/// A state of each of two models.
pub type Pair = [u32; 2];

/// A transition on a symbol. Stopping is kept apart.
#[derive(Clone, Copy)]
pub struct Step {
    pub symbol: Symbol,
    pub next: u32,
    pub probability: f64,
}

/// What one symbol does to a pair of states. Where it has probability 0, `next` means nothing.
#[derive(Clone, Copy)]
pub struct JointStep {
    pub next: Pair,
    pub probabilities: [f64; 2],
}

impl JointStep {
    pub fn is_shared(&self) -> bool {
        self.probabilities[0] > 0.0 && self.probabilities[1] > 0.0
    }
}

/// Every transition of every state, the final state included.
pub struct Table<'a> {
    pub model: &'a Pdfa,
    pub stops: Vec<f64>,
    /// State `q` has `steps[starts[q]..starts[q + 1]]`, sorted by symbol.
    starts: Vec<usize>,
    steps: Vec<Step>,
}

impl<'a> Table<'a> {
    /// Both models. The first keeps its symbols' numbers.
    pub fn both(a: &'a Pdfa, b: &'a Pdfa, job: &Job) -> Result<(Self, Self)> {
        Self::ensure_fits(b)?;
        let shared = a.alphabet().extended(b.alphabet());
        Ok((Self::new(a, &shared, job)?, Self::new(b, &shared, job)?))
    }

    /// The model over `alphabet`, which has all its symbols.
    pub fn new(model: &'a Pdfa, alphabet: &Alphabet, job: &Job) -> Result<Self> {
        Self::ensure_fits(model)?;
        let shared: Vec<Symbol> =
            model.alphabet().translate(alphabet).into_iter().flatten().collect();
        let mut table = Self { model, stops: vec![], starts: vec![0], steps: vec![] };
        for state in model.states().chain([model.final_state()]) {
            job.check()?;
            let start = table.steps.len();
            let moves = model.transitions(state).into_iter().filter(|e| e.symbol != Symbol::END);
            table.steps.extend(moves.map(|edge| Step {
                symbol: shared[edge.symbol.index()],
                next: edge.next.0,
                probability: edge.probability,
            }));
            table.steps[start..].sort_unstable_by_key(|step| step.symbol);
            table.starts.push(table.steps.len());
            table.stops.push(model.probability(state, Symbol::END));
        }
        Ok(table)
    }

    pub fn ensure_fits(model: &Pdfa) -> Result<()> {
        let width = |state: StateId| {
            let rows = std::iter::successors(Some(model.row(state)), |row| {
                row.backoff.map(|backoff| model.row(backoff.row))
            });
            rows.map(|row| row.edges.len()).sum::<usize>().min(model.alphabet().len())
        };
        let steps: usize = model.states().map(width).sum();
        if steps > MAX_STEPS {
            return Err(Error::Limit(format!(
                "a model of {} states has {steps} transitions, smoothing included; distances take up to {MAX_STEPS}",
                model.nb_states()
            )));
        }
        Ok(())
    }

    pub fn states(&self) -> std::ops::Range<u32> {
        0..self.stops.len() as u32
    }

    /// The states that some trace reaches, and the final one.
    pub fn reachable(&self) -> Vec<u32> {
        let mut states = vec![0, self.model.final_state().0];
        let mut seen = vec![false; self.stops.len()];
        states.iter().for_each(|&state| seen[state as usize] = true);
        let mut done = 0;
        while let Some(&state) = states.get(done) {
            let next = self.steps(state).iter().map(|step| step.next);
            states.extend(next.filter(|&next| !std::mem::replace(&mut seen[next as usize], true)));
            done += 1;
        }
        states
    }

    #[inline]
    pub fn steps(&self, state: u32) -> &[Step] {
        &self.steps[self.starts[state as usize]..self.starts[state as usize + 1]]
    }

    #[inline]
    pub fn step(&self, state: u32, symbol: Symbol) -> Option<&Step> {
        let steps = self.steps(state);
        // A smoothed state has every symbol, each at its own number.
        steps.get(symbol.index()).filter(|step| step.symbol == symbol).or_else(|| {
            steps.binary_search_by_key(&symbol, |step| step.symbol).ok().map(|i| &steps[i])
        })
    }

    /// The probabilities of stopping, in a state of `self` and a state of `other`.
    #[inline]
    pub fn joint_stops(&self, other: &Self, pair: Pair) -> [f64; 2] {
        [self.stops[pair[0] as usize], other.stops[pair[1] as usize]]
    }

    /// Each symbol that a state of `self` or a state of `other` can emit.
    #[inline]
    pub fn joint_steps<'t>(
        &'t self,
        other: &'t Self,
        pair: Pair,
    ) -> impl Iterator<Item = JointStep> + 't {
        let mut rows = [self.steps(pair[0]), other.steps(pair[1])];
        std::iter::from_fn(move || {
            let first = |row: &[Step]| row.first().map_or(Symbol::END, |step| step.symbol);
            let symbol = first(rows[0]).min(first(rows[1]));
            let mut joint = JointStep { next: [0; 2], probabilities: [0.0; 2] };
            for (side, row) in rows.iter_mut().enumerate() {
                if let Some((step, rest)) = row.split_first().filter(|_| first(row) == symbol) {
                    (joint.next[side], joint.probabilities[side]) = (step.next, step.probability);
                    *row = rest;
                }
            }
            (symbol != Symbol::END).then_some(joint)
        })
    }

    /// For each state, the steps into it: where from, and their probability.
    fn sources(&self) -> Vec<Vec<(u32, f64)>> {
        let mut sources = vec![vec![]; self.stops.len()];
        for state in self.states() {
            for step in self.steps(state) {
                sources[step.next as usize].push((state, step.probability));
            }
        }
        sources
    }

    /// The `x` with `x(q) = own(q) + Σ weight(probability) · x(next)` over the steps of each state.
    pub fn accumulate(
        &self,
        own: impl Fn(u32) -> f64,
        weight: impl Fn(f64) -> f64,
        job: &Job,
    ) -> Result<Vec<f64>> {
        let mut matrix = Matrix::default();
        for sources in self.sources() {
            matrix.push_row(sources.into_iter().map(|(state, step)| (state, weight(step))));
        }
        matrix.transposed().solve(&Vec::from_iter(self.states().map(own)), job)
    }

    /// The probability of each state's likeliest trace.
    pub fn peaks(&self) -> Vec<f64> {
        let sources = self.sources();
        let ends = self.stops.iter().map(|&stop| cost(stop)).enumerate();
        let into =
            |state: usize| sources[state].iter().map(|&(from, p)| (from as usize, cost(p), p));
        let routes = shortest_paths(self.stops.len(), ends, into);
        // Multiplying along the routes keeps the digits that the logarithms lose.
        let mut peaks = vec![f64::NAN; routes.len()];
        let mut pending: Vec<usize> = (0..routes.len()).collect();
        while let Some(state) = pending.pop() {
            match routes[state].entry {
                None => peaks[state] = self.stops[state],
                Some((next, _)) if peaks[next].is_nan() => pending.extend([state, next]),
                Some((next, probability)) => peaks[state] = probability.min(1.0) * peaks[next],
            }
        }
        peaks
    }
}
