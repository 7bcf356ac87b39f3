//! Learns a live system by choosing its inputs.
//!
//! A [`Prober`] alternates between making runs and calling [`learn_mdp`] on all the runs so far. Each
//! model gives a plan for the next runs. The caller owns the system, and drives the loop:
//!
//! ```
//! use pdfalearn::probe::{Options, Prober};
//! use pdfalearn::{Alphabet, Job};
//!
//! let options = Options { max_steps: 500, ..Options::default() };
//! let mut prober = Prober::new(&Alphabet::new(["look".into(), "switch".into()])?, options, None)?;
//! while !prober.is_done() {
//!     let mut is_on = false;
//!     prober.start_run();
//!     while let Some(input) = prober.next_input() {
//!         is_on ^= input.index() == 1;
//!         prober.observe(input, if is_on { "light" } else { "dark" }.into())?;
//!     }
//!     prober.end_run()?;
//!     if prober.is_learning_due() {
//!         prober.learn(&Job::default())?;
//!     }
//! }
//! assert_eq!(prober.nb_states(), 2);
//! # Ok::<(), pdfalearn::Error>(())
//! ```

mod coverage;
mod history;
mod journal;
mod plan;
mod rehearsal;
mod stopping;
mod tester;
mod witness;

use std::path::Path;

use history::History;
use journal::Journal;
use plan::Plan;
use tester::Tester;

use crate::learn::{Parameters, learn_mdp};
use crate::model::mdp::{Mdp, Runs, Step};
use crate::util::error::ensure;
use crate::util::random;
use crate::{Alphabet, Error, Job, Name, Result, Sample, Symbol};

/// The model is learned again once the steps have grown by this share, or after a surprise by less.
const GROWTH: f64 = 0.3;
const LEAST_GROWTH: f64 = 0.05;
const LEAST_NEW_STEPS: f64 = 10.0;
/// The last share of the steps is given without learning in between.
const LAST_SHARE: f64 = 0.08;
/// The most inputs. The plan has a count for each input after each transition.
const MAX_INPUTS: usize = 500;
/// An input is refused once it has given this many outputs that were new, on nearly all its tries.
const MAX_NEW_OUTPUTS: u64 = 200;

/// What to probe for, and when to stop.
#[derive(Clone, Debug)]
pub struct Options {
    /// The most inputs to give, with those in the journal.
    pub max_steps: u64,
    /// The outputs whose chances matter most.
    pub goals: Alphabet,
    /// The steps within which those chances are wanted, if there is a bound.
    pub goal_steps: Option<u64>,
    /// Stop once the bounds of every goal are this close.
    pub tolerance: Option<f64>,
    /// The probability with which a goal's bounds may fail.
    pub delta: f64,
    /// The seed of the random choices.
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        let goals = Alphabet::default();
        Self { max_steps: 10_000, goals, goal_steps: None, tolerance: None, delta: 0.05, seed: 0 }
    }
}

/// Chooses inputs, keeps the runs, and says when to stop.
pub struct Prober {
    options: Options,
    history: History,
    journal: Option<Journal>,
    tester: Tester,
    /// The steps and the states of the latest model.
    learned_steps: u64,
    nb_states: usize,
    width: Option<f64>,
    is_settled: bool,
    /// For each input, its tries in this call, and how many of them gave a new output.
    novelty: Vec<[u64; 2]>,
}

impl Prober {
    /// A prober that goes on from the runs in the `journal` file, and adds every step to it.
    pub fn new(inputs: &Alphabet, options: Options, journal: Option<&Path>) -> Result<Self> {
        ensure!(!inputs.is_empty(), inputs: "must have at least one input");
        if inputs.len() > MAX_INPUTS {
            let given = inputs.len();
            return Err(Error::Limit(format!(
                "there are {given} inputs, and the limit is {MAX_INPUTS}"
            )));
        }
        let has_goals = !options.goals.is_empty();
        ensure!(has_goals || options.tolerance.is_none(), tolerance: "needs goals, whose bounds it is for");
        ensure!(has_goals || options.goal_steps.is_none(), goal_steps: "needs goals");
        let mut history = History::new(inputs.sorted());
        let journal = journal.map(|path| Journal::open(path, &mut history)).transpose()?;
        Ok(Self {
            tester: Tester::new(random::stream(options.seed, history.nb_steps())),
            novelty: vec![[0; 2]; inputs.len()],
            options,
            history,
            journal,
            learned_steps: 0,
            nb_states: 0,
            width: None,
            is_settled: false,
        })
    }

    /// The inputs, as [`next_input`](Self::next_input) numbers them.
    pub fn inputs(&self) -> &Alphabet {
        &self.history.inputs
    }

    /// All the runs, as [`learn_mdp`] takes them.
    pub fn runs(&self) -> Result<Sample> {
        Ok(self.history.sample(usize::MAX)?.sort_alphabets())
    }

    /// The steps of all the runs.
    pub fn nb_steps(&self) -> u64 {
        self.history.nb_steps()
    }

    /// The states of the latest model.
    pub fn nb_states(&self) -> usize {
        self.nb_states
    }

    /// The distance between the widest bounds of a goal in the latest model.
    pub fn width(&self) -> Option<f64> {
        self.width
    }

    /// Whether the bounds of every goal are within the tolerance.
    pub fn is_settled(&self) -> bool {
        self.is_settled
    }

    /// Whether no more runs are wanted.
    pub fn is_done(&self) -> bool {
        self.is_settled || self.nb_steps() >= self.options.max_steps
    }

    /// Call it when the system has been reset.
    pub fn start_run(&mut self) {
        self.tester.start_run();
    }

    /// The input to give next, or `None` if the run is over.
    pub fn next_input(&mut self) -> Option<Symbol> {
        if self.is_done() { None } else { self.tester.next_input(&self.history) }
    }

    /// Records the system's answer to an input.
    pub fn observe(&mut self, input: Symbol, output: Name) -> Result<()> {
        let (history, starts_run) = (&mut self.history, self.tester.is_at_start());
        if let Some(journal) = &mut self.journal {
            journal.write(&history.inputs.names()[input.index()], &output, starts_run)?;
        }
        let known = history.outputs.len();
        let step = Step { input, output: history.outputs.insert(output) };
        history.push(step, starts_run);
        self.tester.observe(step);

        let [tries, new] = &mut self.novelty[input.index()];
        (*tries, *new) = (*tries + 1, *new + u64::from(history.outputs.len() > known));
        ensure!(
            *new < MAX_NEW_OUTPUTS || 10 * *new < 9 * *tries,
            "the input {} got a new output on {new} of its {tries} tries, such as {}: take times, ids and counters out of the outputs, and start again with new runs",
            history.inputs.quote(input),
            history.outputs.quote(step.output)
        );
        Ok(())
    }

    /// Call it when [`next_input`](Self::next_input) has ended the run.
    pub fn end_run(&mut self) -> Result<()> {
        self.journal.as_mut().map_or(Ok(()), Journal::end_run)
    }

    /// Writes the journal through to the disk, and unlocks it.
    pub fn close(&mut self) -> Result<()> {
        self.journal.take().map_or(Ok(()), Journal::close)
    }

    /// Whether there are enough new steps to call [`learn`](Self::learn). Ask between runs.
    pub fn is_learning_due(&self) -> bool {
        let (learned, most) = (self.learned_steps as f64, self.options.max_steps as f64);
        let mut growth = if self.options.tolerance.is_some() { GROWTH / 2.0 } else { GROWTH };
        if self.tester.surprises > 0 {
            // Early rounds are cheap beside the whole budget, so they may come oftener.
            growth = (0.5 * (learned / most).sqrt()).clamp(LEAST_GROWTH, growth);
        }
        // Rounds get shorter near the end, so that little in the last model is untested.
        let left = most - learned;
        let wanted =
            if left > LAST_SHARE * most { (growth * learned).min(0.6 * left) } else { most };
        let is_enough = (self.nb_steps() - self.learned_steps) as f64 >= LEAST_NEW_STEPS + wanted;
        let is_last_check = self.is_done()
            && self.options.tolerance.is_some()
            && self.nb_steps() > self.learned_steps;
        (is_enough || is_last_check) && !self.history.tries.contains(&0)
    }

    /// Learns from all the runs, checks the stopping rule, and plans the next runs.
    pub fn learn(&mut self, job: &Job) -> Result<()> {
        ensure!(!self.history.tries.contains(&0), "some input has not been given yet");
        // Every name is in use, so the model numbers them as the history does.
        self.history.sort_outputs();
        let model = learn(&self.history, usize::MAX, job)?;
        let bounded = self.options.bounds(&model, job)?;
        self.width = stopping::widest(&bounded);
        self.is_settled = self.options.is_met(&bounded, &self.history, job)?;
        let plan =
            Plan::new(&model, bounded, &self.history, &self.options, &mut self.tester.stream, job)?;
        (self.tester.plan, self.tester.surprises) = (Some(plan), 0);
        (self.learned_steps, self.nb_states) = (self.nb_steps(), model.nb_states());
        Ok(())
    }
}

/// The model of the first so many steps.
fn learn(history: &History, steps: usize, job: &Job) -> Result<Mdp> {
    let runs = history.sample(steps)?;
    learn_mdp(Runs::new(&runs)?, true, &Parameters::for_runs(&runs), job)
}
