//! The first-passage time to a goal, given that the goal comes.
//!
//! Without a clock, its probability and its mean are each one solve. Its distribution is simulated,
//! and with a clock so is everything.

use std::sync::OnceLock;

use super::{Guide, SymbolSet};
use crate::model::marked::Law;
use crate::model::marked::simulation::Particle;
use crate::util::error::ensure;
use crate::util::job::blocks;
use crate::util::random::{self, Stream};
use crate::{Error, Job, Model, Pdfa, Result, StateId, Symbol};

/// The traces that share a random stream. No simulation has fewer.
const BLOCK: usize = 1000;
/// The most traces that are simulated: for quantiles alone, and where every answer waits for them.
const MAX_DRAWS: usize = 100_000;
const MAX_CLOCKED_DRAWS: usize = 40_000;
/// The steps that they may take together.
const SIMULATED_STEPS: f64 = 1e8;
/// The chance that a simulated distribution is further off than its stated error.
const RISK: f64 = 0.01;
/// The branches that the exact distribution of a number of steps may follow.
const EXACT_WORK: usize = 1 << 24;
/// That distribution is complete once this little of it is left.
const NEGLIGIBLE: f64 = 1e-12;
/// A time is a lower bound if a trace passes this often through states whose waits were cut short.
const NOTABLE_VISITS: f64 = 0.005;
/// The fewest simulated visits from which a state's mean time is taken.
const LEAST_VISITS: f64 = 50.0;

/// Where a wait begins.
#[derive(Clone, Debug, Default)]
pub struct Start {
    /// The symbols so far, which must be possible.
    pub prefix: Vec<Symbol>,
    /// The time that they took. Without it, that is averaged over.
    pub elapsed: Option<f64>,
    /// If given, the wait begins only at the next of these symbols, given that one comes.
    pub since: Option<SymbolSet>,
}

/// How likely a goal is, and how long it takes if it comes.
#[derive(Clone, Copy, Debug)]
pub struct Outlook {
    /// The chance that the goal comes.
    pub probability: f64,
    /// The mean time, or NaN if the goal cannot come.
    pub mean: f64,
}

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

/// The time to one goal: the sum of the real marks or, without any, the number of symbols.
#[derive(Debug)]
pub struct Passage {
    model: Model,
    guide: Guide,
    /// Derived on first use, by state: the mean time where the goal comes and 0 where it does not,
    /// the same for the number of symbols, and the visits to states whose waits were cut short.
    times: OnceLock<Vec<f64>>,
    lengths: OnceLock<Vec<f64>>,
    short_visits: OnceLock<Vec<f64>>,
}

fn cached(cell: &OnceLock<Vec<f64>>, solve: impl FnOnce() -> Result<Vec<f64>>) -> Result<&[f64]> {
    if let Some(values) = cell.get() {
        return Ok(values);
    }
    let values = solve()?;
    Ok(cell.get_or_init(|| values))
}

impl Passage {
    /// The time up to `goal`, whose own step counts too, unless it is an end without a mark.
    pub fn new(model: &Model, goal: SymbolSet, job: &Job) -> Result<Self> {
        let (times, lengths, short_visits) = Default::default();
        let guide = Guide::new(model.pdfa(), goal, job)?;
        Ok(Self { model: model.clone(), guide, times, lengths, short_visits })
    }

    /// The model's symbols and states.
    pub fn pdfa(&self) -> &Pdfa {
        self.model.pdfa()
    }

    /// Whether the times have been solved for, so that an [`outlook`](Self::outlook) is quick.
    pub fn is_solved(&self) -> bool {
        (if self.model.has_real_marks() { &self.times } else { &self.lengths }).get().is_some()
    }

    fn until_goal(&self, rewards: &[f64], job: &Job) -> Result<Vec<f64>> {
        self.pdfa().markov().total(rewards, |symbol| self.guide.goal.has(symbol), job)
    }

    fn lengths(&self, job: &Job) -> Result<&[f64]> {
        let counted = |s, next| if s == Symbol::END { 0.0 } else { self.guide.after(s, next) };
        cached(&self.lengths, || self.until_goal(&self.pdfa().mean_of_step(counted), job))
    }

    fn times(&self, job: &Job) -> Result<&[f64]> {
        let Some(laws) = self.model.laws().filter(|_| self.model.has_real_marks()) else {
            return self.lengths(job);
        };
        cached(&self.times, || {
            let pdfa = self.pdfa();
            let mean =
                |law: Option<&Law>| if let Some(Law::Real(law)) = law { law.mean() } else { 0.0 };
            let symbols = pdfa.alphabet().symbols().chain([Symbol::END]);
            let shared: Vec<f64> =
                symbols.map(|symbol| mean(laws.by_symbol.get(&symbol))).collect();
            let shared = |symbol| shared[pdfa.column(Some(symbol))];
            // A step that cannot lead to the goal adds nothing, even if its mean is infinite.
            let weighed = |symbol, next, time: f64| match self.guide.after(symbol, next) {
                0.0 => 0.0,
                chance => chance * time,
            };
            let mut rewards =
                pdfa.mean_of_step(|symbol, next| weighed(symbol, next, shared(symbol)));
            // Sorted, because a hash table's order would show in the rounding.
            let mut own: Vec<_> = laws.by_edge.iter().collect();
            own.sort_unstable_by_key(|entry| entry.0);
            for (&(state, symbol), law) in own {
                if let Some(edge) = pdfa.step(state, symbol) {
                    let extra = weighed(symbol, edge.next, mean(Some(law)) - shared(symbol));
                    rewards[state.index()] += edge.probability * extra;
                }
            }
            self.until_goal(&rewards, job)
        })
    }

    /// The mean of `values`, which are by state, where the wait begins.
    fn at_start(&self, values: &[f64], start: &Start, job: &Job) -> Result<f64> {
        let state = self.pdfa().state_after(&start.prefix)?.index();
        match &start.since {
            Some(since) => Ok(self.pdfa().since(since, values, job)?[state]),
            None => Ok(values[state]),
        }
    }

    fn chance(&self, start: &Start, job: &Job) -> Result<f64> {
        if start.since.is_none() {
            return Ok(self.guide.chance(self.pdfa().state_after(&start.prefix)?));
        }
        let states = self.pdfa().states().chain([self.pdfa().final_state()]);
        let chances: Vec<f64> = states.map(|state| self.guide.chance(state)).collect();
        Ok(self.at_start(&chances, start, job)?.min(1.0))
    }

    /// The exact outlook, by the graph and its edges' laws. It ignores the clock.
    pub fn outlook(&self, start: &Start, job: &Job) -> Result<Outlook> {
        let (times, probability) = (self.times(job)?, self.chance(start, job)?);
        let skips_first = self.model.has_real_marks() && self.model.first_unmarked();
        let time = if skips_first && start.prefix.is_empty() && start.since.is_none() {
            let later =
                |s, next: StateId| if self.guide.ends_on(s) { 0.0 } else { times[next.index()] };
            self.pdfa().mean_of_step(later)[0]
        } else {
            self.at_start(times, start, job)?
        };
        Ok(Outlook { probability, mean: time / probability + 0.0 })
    }

    /// Whether the way to the goal may pass through a wait that the log was too short to show.
    pub fn is_lower_bound(&self, start: &Start, job: &Job) -> Result<bool> {
        let short = self.pdfa().training().map_or(&[][..], |training| &training.cut_short);
        if short.is_empty() {
            return Ok(false);
        }
        let visits = cached(&self.short_visits, || {
            let states = self.pdfa().states().chain([self.pdfa().final_state()]);
            let rewards: Vec<f64> =
                states.map(|state| short.binary_search(&state).is_ok().into()).collect();
            self.until_goal(&rewards, job)
        })?;
        Ok(self.at_start(visits, start, job)? >= NOTABLE_VISITS)
    }

    /// The distribution of the time, and the outlook by the same draws. It is exact for a few steps.
    pub fn distribution(
        &self,
        start: &Start,
        seed: u64,
        job: &Job,
    ) -> Result<(Outlook, Distribution)> {
        let (state, chance) = (self.pdfa().state_after(&start.prefix)?, self.chance(start, job)?);
        ensure!(chance > 0.0, "the goal cannot come");
        if !self.model.has_real_marks()
            && start.since.is_none()
            && let Some(exact) = self.count_steps(state)
        {
            return Ok((self.outlook(start, job)?, exact));
        }
        let lead_in =
            start.since.clone().map(|since| Self::new(&self.model, since, job)).transpose()?;
        let mut length =
            self.at_start(self.lengths(job)?, start, job)? / chance + start.prefix.len() as f64;
        if let Some(lead_in) = &lead_in {
            length += lead_in.lengths(job)?[state.index()] / lead_in.guide.chance(state);
        }
        let most = if self.model.has_clock() { MAX_CLOCKED_DRAWS } else { MAX_DRAWS };
        let draws = ((SIMULATED_STEPS / (length + 1.0)) as usize).min(most);
        if draws < BLOCK {
            return Err(Error::Limit(format!(
                "the goal is {length:.3e} steps away on average, and quantiles are simulated only up to {}",
                SIMULATED_STEPS / BLOCK as f64
            )));
        }
        job.begin(draws as u64);
        let parts = job.map(blocks(draws, BLOCK), |block| {
            let stream = &mut random::stream(seed, block.start as u64);
            job.advance(block.len() as u64);
            let particles = match start.elapsed {
                None if self.model.has_clock() => {
                    self.model.draw_prefixes(&start.prefix, block.len(), stream).particles
                }
                elapsed => {
                    let (elapsed, is_new) = (elapsed.unwrap_or(0.0), start.prefix.is_empty());
                    vec![Particle { state, elapsed, is_new, weight: 1.0 }; block.len()]
                }
            };
            let draw = |particle| self.draw(particle, lead_in.as_ref(), stream, job);
            particles.into_iter().map(draw).collect::<Result<Vec<_>>>()
        })?;
        let mut draws = parts.concat();
        let begun: f64 = draws.iter().map(|draw| draw.start_weight).sum();
        draws.retain(|draw| draw.weight > 0.0);
        ensure!(!draws.is_empty(), "the goal is too unlikely from there to be simulated");
        draws.sort_unstable_by(|a, b| a.time.total_cmp(&b.time));
        // Weights may be tiny, so they are scaled before they are squared.
        let total: f64 = draws.iter().map(|draw| draw.weight).sum();
        let sum = |of: fn(f64, f64) -> f64| {
            draws.iter().map(|d| of(d.weight / total, d.time)).sum::<f64>()
        };
        let outlook = Outlook {
            probability: (total / begun).min(1.0),
            mean: sum(|share, time| share * time),
        };
        // The Dvoretzky-Kiefer-Wolfowitz inequality, for the effective number of draws.
        let error = ((2.0 / RISK).ln() / 2.0 * sum(|share, _| share * share)).sqrt();
        let running = |sum: &mut f64, draw: &Draw| {
            *sum += draw.weight;
            Some((*sum / total).min(1.0))
        };
        let cumulative = draws.iter().scan(0.0, running).collect();
        Ok((
            outlook,
            Distribution { times: draws.iter().map(|draw| draw.time).collect(), cumulative, error },
        ))
    }

    /// One random wait, which begins once the goal of `lead_in` has come, if there is one.
    fn draw(
        &self,
        mut particle: Particle,
        lead_in: Option<&Self>,
        stream: &mut Stream,
        job: &Job,
    ) -> Result<Draw> {
        if let Some(lead_in) = lead_in {
            lead_in.run(&mut particle, stream, job)?;
        }
        let (start_weight, chance) = (particle.weight, self.guide.chance(particle.state));
        let time = if chance > 0.0 { self.run(&mut particle, stream, job)? } else { 0.0 };
        Ok(Draw { time, weight: particle.weight * chance, start_weight })
    }

    /// Takes `particle` to the goal, and returns the time that this took.
    fn run(&self, particle: &mut Particle, stream: &mut Stream, job: &Job) -> Result<f64> {
        let (mut time, is_timed) = (0.0, self.model.has_real_marks());
        loop {
            job.check()?;
            let (symbol, mark) = self.model.step_toward(&self.guide, particle, stream);
            time += match is_timed {
                true if mark.is_nan() => 0.0,
                true => mark,
                false => f64::from(symbol != Symbol::END),
            };
            if self.guide.ends_on(symbol) {
                return Ok(time);
            }
        }
    }

    /// The distribution of the number of symbols, by moving all the probability a step at a time.
    fn count_steps(&self, start: StateId) -> Option<Distribution> {
        let markov = self.pdfa().markov();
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
                    let flow = mass * self.guide.conditioned(self.pdfa(), node, branch);
                    if !markov.is_step(branch) {
                        now[branch.to as usize] += flow;
                    } else if branch.symbol == Symbol::END {
                        stopped += flow;
                    } else {
                        left += flow;
                        *(if self.guide.goal.has(branch.symbol) {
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

impl Model {
    /// For each state, the mean time from a visit until the end, whatever prefix led there.
    ///
    /// With a clock it is simulated, but for the states that are seldom visited.
    pub fn times_left(&self, job: &Job) -> Result<Vec<f64>> {
        let passage = Passage::new(self, SymbolSet::new(self.pdfa(), [Symbol::END])?, job)?;
        let mut times = passage.times(job)?.to_vec();
        times.truncate(self.pdfa().nb_states() + 1);
        if !self.has_clock() {
            return Ok(times);
        }
        let length = passage.lengths(job)?[0] + 1.0;
        let draws = ((SIMULATED_STEPS / 10.0 / length) as usize).min(MAX_CLOCKED_DRAWS);
        let sample = self.sample(&[], draws, 0, job)?;
        let walk = self.walk(&sample)?;
        // For each state: its visits, and the time that was left at them.
        let mut sums = vec![(0.0, 0.0); times.len()];
        for row in 0..sample.len() {
            let mut left: f64 = sample.word_marks(row).iter().filter(|x| !x.is_nan()).sum();
            walk.follow(row, |step| {
                let (visits, sum) = &mut sums[step.state.index()];
                (*visits, *sum) = (*visits + 1.0, *sum + left);
                left -= if step.mark.is_nan() { 0.0 } else { step.mark };
            });
        }
        for (time, (visits, sum)) in times.iter_mut().zip(sums) {
            if visits >= LEAST_VISITS {
                *time = (sum / visits).max(0.0);
            }
        }
        Ok(times)
    }
}

/// One simulated wait.
#[derive(Clone, Copy)]
struct Draw {
    time: f64,
    /// Its weight when the wait began, and that times the chance that the goal then came this way.
    start_weight: f64,
    weight: f64,
}
