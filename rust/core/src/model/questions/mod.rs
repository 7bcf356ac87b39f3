//! Questions about what is still to come: whether a goal does, how often a symbol does, and when.
//!
//! Each is one backward solve, which answers it for every state at once.

mod guide;
mod markov;
mod passage;
mod through;

pub(crate) use guide::Guide;
pub(super) use markov::Markov;
pub use passage::{Distribution, Outlook, Passage, Start};

use super::{Pdfa, StateId};
use crate::numeric::linear::Matrix;
use crate::numeric::paths::{cost, shortest_paths};
use crate::util::error::ensure;
use crate::{Job, Result, Symbol};

/// Some of a model's symbols, which may include the end.
#[derive(Clone, Debug)]
pub struct SymbolSet(Vec<bool>);

impl SymbolSet {
    /// The set of `symbols`, each of which is the model's or [`Symbol::END`].
    pub fn new(model: &Pdfa, symbols: impl IntoIterator<Item = Symbol>) -> Result<Self> {
        let end = model.alphabet().len();
        let mut members = vec![false; end + 1];
        for symbol in symbols {
            let known = symbol == Symbol::END || symbol.index() < end;
            ensure!(known, "symbol number {} is outside an alphabet of {end}", symbol.0);
            members[symbol.index().min(end)] = true;
        }
        Ok(Self(members))
    }

    #[inline]
    fn has(&self, symbol: Symbol) -> bool {
        self.0[symbol.index().min(self.0.len() - 1)]
    }
}

impl Markov {
    /// For each state, the expected sum of `rewards` up to the end, or to a symbol that `stops` it.
    ///
    /// `rewards` has one for each visit to a state, and may be negative.
    fn total(
        &self,
        rewards: &[f64],
        stops: impl Fn(Symbol) -> bool,
        job: &Job,
    ) -> Result<Vec<f64>> {
        let (mut matrix, mut exits) = (Matrix::default(), vec![]);
        let is_exit = |branch: &&markov::Branch| {
            self.is_step(branch) && (branch.symbol == Symbol::END || stops(branch.symbol))
        };
        for branches in &self.nodes {
            exits.push(branches.iter().filter(is_exit).map(|branch| branch.probability).sum());
            let moves = branches.iter().filter(|branch| !is_exit(branch));
            matrix.push_row(moves.map(|branch| (branch.to, branch.probability)));
        }
        let part = |sign: f64| {
            let mut part: Vec<f64> =
                rewards.iter().map(|reward| (sign * reward).max(0.0)).collect();
            part.resize(self.nodes.len(), 0.0);
            matrix.totals(&exits, &part, job)
        };
        let mut totals = part(1.0)?;
        if rewards.iter().any(|&reward| reward < 0.0) {
            totals.iter_mut().zip(part(-1.0)?).for_each(|(total, losses)| *total -= losses);
        }
        totals.truncate(rewards.len());
        Ok(totals)
    }
}

impl Pdfa {
    fn markov(&self) -> &Markov {
        self.markov.get_or_init(|| Markov::new(self))
    }

    /// For each state, the final one included, the mean `value` of its next step.
    fn mean_of_step(&self, value: impl Fn(Symbol, StateId) -> f64) -> Vec<f64> {
        let mut means = self.markov().mean_of_step(value);
        means.truncate(self.nb_states + 1);
        means
    }

    /// For each state, the final one included, the chance that a `goal` symbol comes with no `avoid`
    /// symbol before it.
    ///
    /// ```
    /// use pdfalearn::model::questions::SymbolSet;
    /// use pdfalearn::{Alphabet, Edge, Job, Pdfa, StateId, Symbol};
    ///
    /// // A loop that is all but certain, and two ways out of it.
    /// let edges = [(0, 0, 1.0), (1, 1, 1e-50), (2, 1, 3e-50)];
    /// let edges = edges.map(|(symbol, next, p)| Edge::new(Symbol(symbol), StateId(next), p));
    /// let model = Pdfa::new(Alphabet::numbered(3).into(), vec![edges.to_vec().into()], vec![])?;
    /// let (goal, avoid) = (SymbolSet::new(&model, [Symbol(1)])?, SymbolSet::new(&model, [])?);
    /// assert!((model.reach(&goal, &avoid, &Job::default())?[0] - 0.25).abs() < 1e-15);
    /// # Ok::<(), pdfalearn::Error>(())
    /// ```
    pub fn reach(&self, goal: &SymbolSet, avoid: &SymbolSet, job: &Job) -> Result<Vec<f64>> {
        let rewards = self.mean_of_step(|symbol, _| goal.has(symbol).into());
        let chances = self.markov().total(&rewards, |s| goal.has(s) || avoid.has(s), job)?;
        Ok(chances.iter().map(|chance| chance.min(1.0)).collect())
    }

    /// For each state, the final one included, how many of `symbols` are to come on average.
    pub fn expected_counts(&self, symbols: &SymbolSet, job: &Job) -> Result<Vec<f64>> {
        let rewards = self.mean_of_step(|symbol, _| symbols.has(symbol).into());
        self.markov().total(&rewards, |_| false, job)
    }

    /// For each state, the final one included, the chance that a symbol is still to come, and that
    /// the last is one of `symbols`.
    pub fn ends_with(&self, symbols: &SymbolSet, job: &Job) -> Result<Vec<f64>> {
        let rewards = self.mean_of_step(|symbol, next| {
            let last = symbol != Symbol::END && symbols.has(symbol);
            if last { self.probability(next, Symbol::END) } else { 0.0 }
        });
        self.markov().total(&rewards, |_| false, job)
    }

    /// For each state, the mean of `values`, which are by state, just after the next of `symbols`.
    ///
    /// That is given that one comes, and NaN where none can.
    pub fn since(&self, symbols: &SymbolSet, values: &[f64], job: &Job) -> Result<Vec<f64>> {
        ensure!(values.len() == self.nb_states + 1, "there must be a value for each state");
        let value =
            |symbol, next: StateId| if symbols.has(symbol) { values[next.index()] } else { 0.0 };
        let sums =
            self.markov().total(&self.mean_of_step(value), |symbol| symbols.has(symbol), job)?;
        let chances = self.reach(symbols, &SymbolSet::new(self, [])?, job)?;
        Ok(sums.iter().zip(chances).map(|(sum, chance)| sum / chance).collect())
    }

    /// How often a trace visits a state that had `symbol`, and now mostly takes steps never seen there.
    ///
    /// A what-if leaves such states when it makes their only symbol rare.
    pub fn unseen_steps_beside(&self, symbol: Symbol, original: &Self, job: &Job) -> Result<f64> {
        let mostly_seen = |model: &Self, state| {
            let seen = model.row(state).edges.iter().filter(|edge| edge.count > 0);
            seen.map(|edge| edge.probability).sum::<f64>() > 0.5
        };
        let is_noise = |state| {
            original.row(state).edge(symbol).is_some_and(|edge| edge.count > 0)
                && mostly_seen(original, state)
                && !mostly_seen(self, state)
        };
        let visits = self.states().zip(self.expected_visits(job)?);
        Ok(visits.filter(|visit| is_noise(visit.0)).map(|visit| visit.1).sum())
    }

    /// For each state, the last step of its likeliest prefix: the state before, and the symbol.
    ///
    /// The initial state has none, nor has one that cannot be reached.
    pub fn likeliest_entries(&self) -> Vec<Option<(StateId, Symbol)>> {
        let nodes = &self.markov().nodes;
        let branches = |node: usize| {
            nodes[node].iter().map(|b| (b.to as usize, cost(b.probability), b.symbol))
        };
        let routes = shortest_paths(nodes.len(), [(0, 0.0)], branches);
        let entry = |state: usize| {
            let (mut from, symbol) = routes[state].entry?;
            // Inner nodes only pick a block of symbols, on the way from a state.
            while from > self.nb_states {
                from = routes[from].entry?.0;
            }
            Some((StateId(from as u32), symbol))
        };
        (0..self.nb_states).map(entry).collect()
    }
}
