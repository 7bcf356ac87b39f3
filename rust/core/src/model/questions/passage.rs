//! The first-passage time to a goal, given that the goal comes.
//!
//! Given that, a step is as likely as its probability times the goal's chance after it (Doob's
//! h-transform). So the mean is one more solve, and a goal of any rarity can be simulated.

use std::sync::{Arc, OnceLock};

use rand::RngExt;

use super::SymbolSet;
use super::markov::Branch;
use crate::model::marked::{Law, Model};
use crate::util::error::ensure;
use crate::util::job::blocks;
use crate::util::random::{self, Stream};
use crate::{Error, Job, Pdfa, Result, StateId, Symbol};

/// The fewest and the most traces that are simulated, and the steps that they may take together.
const DRAWS: (usize, usize) = (1000, 100_000);
const SIMULATED_STEPS: f64 = 1e8;
/// The chance that a simulated distribution is further off than its stated error.
const RISK: f64 = 0.01;
/// The branches that the exact distribution of a number of steps may follow.
const EXACT_WORK: usize = 1 << 24;
/// That distribution is complete once this little of it is left.
const NEGLIGIBLE: f64 = 1e-12;

/// A distribution on finitely many times.
#[derive(Clone, Debug)]
pub struct Distribution {
    /// The times, in rising order.
    pub times: Vec<f64>,
    /// The probability of each time or an earlier one.
    pub cumulative: Vec<f64>,
    /// A bound on the error in `cumulative`, at all times together.
    pub error: f64,
}

/// The time to one goal from every state: the sum of real marks or, without any, the symbols.
///
/// A `start` is the state after a prefix, or `None` for the start of a word.
#[derive(Debug)]
pub struct Passage {
    pdfa: Arc<Pdfa>,
    marks: Option<Model>,
    goal: SymbolSet,
    /// By node, the chance of the goal.
    chances: Vec<f64>,
    /// By state, the mean of the time where the goal comes and of 0 where it does not.
    times: Vec<f64>,
    /// The same for a whole word, whose first step may have no mark.
    whole_time: f64,
    /// The same for the number of symbols, derived on first use.
    lengths: OnceLock<Vec<f64>>,
}

fn mean(law: Option<&Law>) -> f64 {
    if let Some(Law::Real(law)) = law { law.mean() } else { 0.0 }
}

impl Passage {
    /// The time up to `goal`: the sum of the model's real marks, the goal's own included.
    ///
    /// Without real marks it is the number of symbols. The goal counts too, unless it is the end.
    pub fn new(model: &Model, goal: SymbolSet, job: &Job) -> Result<Self> {
        let pdfa = model.pdfa();
        let Some(laws) = model.laws().filter(|_| model.has_real_marks()) else {
            let mut passage = Self::without_times(pdfa.clone(), goal, job)?;
            passage.times = passage.lengths(job)?.to_vec();
            passage.whole_time = passage.times[0];
            return Ok(passage);
        };
        let mut passage = Self::without_times(pdfa.clone(), goal, job)?;
        let symbols = pdfa.alphabet().symbols().chain([Symbol::END]);
        let shared: Vec<f64> = symbols.map(|symbol| mean(laws.by_symbol.get(&symbol))).collect();
        let shared = |symbol| shared[pdfa.column(Some(symbol))];
        // A step that cannot lead to the goal adds nothing, even if its mean is infinite.
        let weighed = |symbol, next, time: f64| match passage.chance_after(symbol, next) {
            0.0 => 0.0,
            chance => chance * time,
        };
        let mut rewards = pdfa.mean_of_step(|symbol, next| weighed(symbol, next, shared(symbol)));
        // Sorted, because a hash table's order would show in the rounding.
        let mut own: Vec<_> = laws.by_edge.iter().collect();
        own.sort_unstable_by_key(|entry| entry.0);
        for (&(state, symbol), law) in own {
            if let Some(edge) = pdfa.step(state, symbol) {
                let extra = weighed(symbol, edge.next, mean(Some(law)) - shared(symbol));
                rewards[state.index()] += edge.probability * extra;
            }
        }
        let times = pdfa.markov().total(&rewards, |symbol| passage.goal.has(symbol), job)?;
        let later = |s, next: StateId| if passage.ends_on(s) { 0.0 } else { times[next.index()] };
        let whole_time = if laws.first_unmarked { pdfa.mean_of_step(later)[0] } else { times[0] };
        (passage.times, passage.whole_time, passage.marks) =
            (times, whole_time, Some(model.clone()));
        Ok(passage)
    }

    fn without_times(pdfa: Arc<Pdfa>, goal: SymbolSet, job: &Job) -> Result<Self> {
        let chances = match goal.has(Symbol::END) {
            true => vec![1.0; pdfa.markov().nodes.len()],
            false => {
                let of_states = pdfa.reach(&goal, &SymbolSet::new(&pdfa, [])?, job)?;
                let after =
                    |s, next: StateId| if goal.has(s) { 1.0 } else { of_states[next.index()] };
                let mut chances = pdfa.markov().mean_of_step(after);
                chances[..of_states.len()].copy_from_slice(&of_states);
                chances
            }
        };
        let (times, whole_time, lengths) = Default::default();
        Ok(Self { pdfa, marks: None, goal, chances, times, whole_time, lengths })
    }

    fn ends_on(&self, symbol: Symbol) -> bool {
        symbol == Symbol::END || self.goal.has(symbol)
    }

    /// The chance of the goal, once a step has been chosen.
    #[inline]
    fn chance_after(&self, symbol: Symbol, next: StateId) -> f64 {
        // Stopping enters the final state, whose chance is that of the end.
        if self.goal.has(symbol) { 1.0 } else { self.chances[next.index()] }
    }

    fn lengths(&self, job: &Job) -> Result<&[f64]> {
        if let Some(lengths) = self.lengths.get() {
            return Ok(lengths);
        }
        let counted = |s, next| if s == Symbol::END { 0.0 } else { self.chance_after(s, next) };
        let rewards = self.pdfa.mean_of_step(counted);
        let lengths = self.pdfa.markov().total(&rewards, |symbol| self.goal.has(symbol), job)?;
        Ok(self.lengths.get_or_init(|| lengths))
    }

    /// The model's symbols and states.
    pub fn pdfa(&self) -> &Pdfa {
        &self.pdfa
    }

    /// The chance that the goal comes.
    pub fn chance(&self, start: Option<StateId>) -> f64 {
        self.chances[start.map_or(0, StateId::index)].min(1.0)
    }

    /// The mean time, or NaN if the goal cannot come.
    pub fn mean(&self, start: Option<StateId>) -> f64 {
        start.map_or(self.whole_time, |state| self.times[state.index()]) / self.chance(start) + 0.0
    }

    /// The distribution of the time: exact for a few steps, and otherwise simulated.
    pub fn distribution(
        &self,
        start: Option<StateId>,
        seed: u64,
        job: &Job,
    ) -> Result<Distribution> {
        ensure!(self.chance(start) > 0.0, "the goal cannot come");
        let state = start.unwrap_or(StateId::INITIAL);
        if let Some(exact) = self.marks.is_none().then(|| self.count_steps(state)).flatten() {
            return Ok(exact);
        }
        let length = self.lengths(job)?[state.index()] / self.chance(start);
        let draws = ((SIMULATED_STEPS / (length + 1.0)) as usize).min(DRAWS.1);
        if draws < DRAWS.0 {
            return Err(Error::Limit(format!(
                "the goal is {length:.3e} steps away on average, and quantiles are simulated only up to {}; the mean has no such limit",
                SIMULATED_STEPS / DRAWS.0 as f64
            )));
        }
        job.begin(draws as u64);
        let parts = job.map(blocks(draws, DRAWS.0), |block| {
            let mut stream = random::stream(seed, block.start as u64);
            job.advance(block.len() as u64);
            block.map(|_| self.draw(start, &mut stream, job)).collect::<Result<Vec<_>>>()
        })?;
        let mut times = parts.concat();
        times.sort_unstable_by(f64::total_cmp);
        let cumulative = (1..=draws).map(|rank| rank as f64 / draws as f64).collect();
        // The Dvoretzky-Kiefer-Wolfowitz inequality.
        let error = ((2.0 / RISK).ln() / (2.0 * draws as f64)).sqrt();
        Ok(Distribution { times, cumulative, error })
    }

    /// How likely a branch of `node` is, given that the goal comes.
    #[inline]
    fn conditioned(&self, node: usize, branch: &Branch) -> f64 {
        let after = match self.pdfa.markov().is_step(branch) {
            true => self.chance_after(branch.symbol, StateId(branch.to)),
            false => self.chances[branch.to as usize],
        };
        branch.probability * after / self.chances[node]
    }

    /// One random time.
    fn draw(&self, start: Option<StateId>, stream: &mut Stream, job: &Job) -> Result<f64> {
        let markov = self.pdfa.markov();
        let mut state = start.unwrap_or(StateId::INITIAL);
        let (mut node, mut time, mut is_first) = (state.index(), 0.0, start.is_none());
        loop {
            job.check()?;
            let mut left: f64 = stream.random();
            let mut branches = markov.nodes[node].iter();
            let chosen = branches.find(|branch| {
                left -= self.conditioned(node, branch);
                left < 0.0
            });
            // Only rounding error leaves the branches unspent.
            let Some(branch) = chosen else { continue };
            node = branch.to as usize;
            if markov.is_step(branch) {
                time += match &self.marks {
                    None => f64::from(branch.symbol != Symbol::END),
                    Some(model) if is_first && model.first_unmarked() => 0.0,
                    Some(model) => model.law(state, branch.symbol).map_or(0.0, |l| l.draw(stream)),
                };
                if self.ends_on(branch.symbol) {
                    return Ok(time);
                }
                (state, is_first) = (StateId(branch.to), false);
            }
        }
    }

    /// The distribution of the number of symbols, by moving all the probability a step at a time.
    fn count_steps(&self, start: StateId) -> Option<Distribution> {
        let markov = self.pdfa.markov();
        let mut now = vec![0.0; markov.nodes.len()];
        let mut next = now.clone();
        now[start.index()] = 1.0;
        let (mut cumulative, mut arrived, mut work) = (vec![], 0.0, 0);
        while work < EXACT_WORK {
            // What stops now has no more symbols, and what takes the goal has one more.
            let (mut stopped, mut taken, mut left) = (0.0, 0.0, 0.0);
            for node in markov.downward() {
                let mass = std::mem::take(&mut now[node]);
                let branches = if mass > 0.0 { &markov.nodes[node][..] } else { &[] };
                work += 1 + branches.len();
                for branch in branches {
                    let flow = mass * self.conditioned(node, branch);
                    if !markov.is_step(branch) {
                        now[branch.to as usize] += flow;
                    } else if branch.symbol == Symbol::END {
                        stopped += flow;
                    } else {
                        left += flow;
                        *(if self.goal.has(branch.symbol) {
                            &mut taken
                        } else {
                            &mut next[branch.to as usize]
                        }) += flow;
                    }
                }
            }
            cumulative.push(f64::min(arrived + stopped, 1.0));
            arrived += stopped + taken;
            if left <= NEGLIGIBLE {
                let times = (0..cumulative.len()).map(|steps| steps as f64).collect();
                return Some(Distribution { times, cumulative, error: left });
            }
            std::mem::swap(&mut now, &mut next);
        }
        None
    }
}
