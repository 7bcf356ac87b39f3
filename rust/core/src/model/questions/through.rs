//! For each symbol, the chance that a trace reaches a goal by way of it.
//!
//! One solve for each symbol gives that. A model with many symbols and few states has a quicker way.
//! Let `N` be the expected visits from state to state before the goal. The steps on one symbol enter
//! only a few states. If `f` counts all those entries, `g` the first of them, and `M` those that follow
//! an entry, then `f = g(I + M)`. Both `f` and `M` come from `N`, so each symbol needs just a tiny solve.

use super::SymbolSet;
use crate::numeric::linear::invert;
use crate::util::error::ensure;
use crate::{Job, Pdfa, Result, StateId, Symbol};

/// The quick way subtracts. It is used only where that magnifies rounding errors by less than this.
const MAX_MAGNIFICATION: f64 = 1e5;
/// Limits on the states, and on the states times the symbols, of a model that is spelt out densely.
const MAX_STATES: usize = 4000;
const MAX_STEPS: usize = 1 << 23;
/// A sparse solve costs about this many dense operations for each entry of its matrix.
const SOLVE_COST: usize = 500;

/// A model spelt out, without the steps that end a trace or reach the goal.
struct Dense {
    /// By symbol, each step as its target, its source and its probability.
    steps: Vec<Vec<(u32, u32, f64)>>,
    visits: Vec<Vec<f64>>,
}

impl Dense {
    fn new(model: &Pdfa, goal: &SymbolSet, job: &Job) -> Result<Option<Self>> {
        let (size, nb_symbols) = (model.nb_states() + 1, model.alphabet().len());
        let entries: usize = model.markov().nodes.iter().map(Vec::len).sum();
        if size > MAX_STATES
            || size * nb_symbols > MAX_STEPS
            || size.pow(3) > SOLVE_COST * nb_symbols * entries
        {
            return Ok(None);
        }
        let (mut steps, mut visits) = (vec![vec![]; nb_symbols], vec![vec![0.0; size]; size]);
        for (state, row) in (0..).zip(&mut visits) {
            row[state as usize] = 1.0;
            for edge in model.transitions(StateId(state)) {
                if edge.symbol != Symbol::END && !goal.has(edge.symbol) {
                    row[edge.next.index()] -= edge.probability;
                    steps[edge.symbol.index()].push((edge.next.0, state, edge.probability));
                }
            }
        }
        invert(&mut visits, job)?;
        let is_sound =
            |row: &Vec<f64>| row.iter().map(|visits| visits.abs()).sum::<f64>() < MAX_MAGNIFICATION;
        Ok(visits.iter().all(is_sound).then_some(Self { steps, visits }))
    }

    /// `None` if rounding would spoil it.
    fn through(&self, symbol: Symbol, chances: &[f64], job: &Job) -> Result<Option<f64>> {
        let mut steps = self.steps[symbol.index()].clone();
        steps.sort_by_key(|step| step.0);
        let groups: Vec<_> = steps.chunk_by(|a, b| a.0 == b.0).collect();
        let entries_from = |state: u32| -> Vec<f64> {
            let visits = &self.visits[state as usize];
            groups
                .iter()
                .map(|group| group.iter().map(|&(_, from, p)| visits[from as usize] * p).sum())
                .collect()
        };
        let mut later: Vec<Vec<f64>> =
            groups.iter().map(|group| entries_from(group[0].0)).collect();
        later.iter_mut().enumerate().for_each(|(index, row)| row[index] += 1.0);
        invert(&mut later, job)?;
        let (mut sum, mut size) = (0.0, 0.0);
        for (entries, row) in entries_from(0).into_iter().zip(&later) {
            for (share, group) in row.iter().zip(&groups) {
                let chance = chances[group[0].0 as usize];
                (sum, size) =
                    (sum + entries * share * chance, size + entries * share.abs() * chance);
            }
        }
        Ok((size <= MAX_MAGNIFICATION * sum).then_some(sum))
    }
}

impl Pdfa {
    /// For each symbol, the chance that it comes before `goal`, and then `goal` comes.
    ///
    /// `chances` are those of reaching `goal`. This is `reach(goal) - reach(goal, avoid = symbol)`,
    /// without the subtraction.
    pub fn reach_through(&self, goal: &SymbolSet, chances: &[f64], job: &Job) -> Result<Vec<f64>> {
        ensure!(chances.len() == self.nb_states() + 1, "there must be a chance for each state");
        job.begin(self.alphabet().len() as u64);
        let dense = Dense::new(self, goal, job)?;
        job.map(self.alphabet().symbols(), |through| {
            job.advance(1);
            if let Some(dense) = &dense
                && let Some(chance) = dense.through(through, chances, job)?
            {
                return Ok(chance);
            }
            let counts = |symbol| symbol == through && !goal.has(symbol);
            let rewards =
                self.mean_of_step(|s, next| if counts(s) { chances[next.index()] } else { 0.0 });
            Ok(self.markov().total(&rewards, |s| s == through || goal.has(s), job)?[0])
        })
    }
}
