//! The default learner on runs of inputs and outputs.
//!
//! Each input is joined with its output into one symbol, and the corpus is told which input each
//! symbol has. Merging and searching then weigh only the outputs, given the inputs.

mod pool;
mod tie;

use std::cmp::Reverse;
use std::sync::Arc;

use pool::{Row, pool};
use rustc_hash::FxHashMap;
use tie::tie;

use super::bayes::Prior;
use super::corpus::{Corpus, Inputs};
use super::counts::{Automaton, Counts};
use super::merge::{Evidence, red_blue};
use super::{Learner, MAX_STATES, Parameters, STAGES, Test};
use crate::model::mdp::{Mdp, Runs, Step, Transition};
use crate::util::error::ensure;
use crate::{Alphabet, Job, Name, Result, Sample, StateId, Symbol};

/// A graph may be fitting noise if the outputs take more nats a step than this to predict,
const RANDOM_OUTPUTS: f64 = 0.15;
/// and the graph takes more than this share of those nats to describe.
const COSTLY_GRAPH: f64 = 0.1;

impl Parameters {
    /// The constants for these runs.
    ///
    /// `python -m benches mdp --set` measures other values.
    pub fn for_runs(runs: &Sample) -> Self {
        let inputs = runs.alphabet().len();
        let steps = |row| runs.count(row) as f64 * runs.word(row).len() as f64;
        let steps: f64 = (0..runs.len()).map(steps).sum();
        Self {
            // A device answers most inputs in one way, so one surprising output is evidence.
            least_concentration: 0.25,
            most_concentration: 1.0,
            // Runs fan out over the inputs, and the nodes two steps ahead must still be read.
            least_node_share: (0.75 / (inputs as f64).powi(2)).min(0.01),
            // Where outputs are nearly sure, even one run that disagrees is evidence. In a large
            // sample some do so by chance.
            least_node_traces: (steps / 90_000.0).floor().clamp(1.0, 3.0),
            rejection_threshold: 4.0,
            unentered_weight: 0.15,
            loop_weight: 2.0,
            // A wrong target soon gives a wrong output, so few short paths show it.
            followed_traces: 64.0,
            followed_steps: 16,
            redirect_targets: 6,
            ruled_out: 3.0,
            negligible_gain: 3e-4,
            patience: 1,
            search_rounds: 6,
            // A state has an entering edge for each input of many states, each with few tries. Sorting
            // those by their luck would make a state that gives a rare output far too often.
            split_threshold: 5.0,
            split_edge_allowance: 0.0,
            redirect_unentered_weight: 0.05,
            merge_penalty: 0.0,
            tolerated_loss: 0.0,
            ..Self::default()
        }
    }
}

/// Learns an MDP. Without `pooling`, its probabilities are each state's own frequencies.
///
/// The result depends on neither the order of the runs nor the number of threads.
pub fn learn_mdp(runs: Runs<'_>, pooling: bool, parameters: &Parameters, job: &Job) -> Result<Mdp> {
    ensure!(
        runs.sample().nb_events() > 0,
        "the runs have no steps: there is nothing to learn from"
    );
    job.begin(1 + STAGES);
    let (joined, steps) = join(runs, job)?;
    let inputs = Arc::new(Inputs::new(steps.iter().map(|step| (step.input.0, step.output.0))));
    let corpus = &Corpus { inputs: Some(inputs.clone()), ..Corpus::new(&joined, job)? };
    job.advance(1);
    let learner =
        Learner { corpus, prior: &Prior::new(corpus, parameters), parameters, job, log: None };
    let states = find_states(learner)?;

    let (input_names, input) = used(runs.inputs(), steps.iter().map(|step| step.input));
    let (output_names, output) = used(runs.outputs(), steps.iter().map(|step| step.output));
    let estimates = job.map(rows(&states, &inputs), |rows| {
        let estimates = if pooling {
            pool(&rows, parameters)
        } else {
            rows.iter().map(Row::frequencies).collect()
        };
        Ok(rows.iter().map(|row| row.state).zip(estimates).collect::<Vec<_>>())
    })?;
    let (owners, mut estimates): (Vec<_>, Vec<_>) = estimates.into_iter().flatten().unzip();
    if pooling {
        tie(&mut estimates);
    }
    let mut transitions = vec![vec![]; states.len()];
    for (state, estimate) in owners.into_iter().zip(estimates) {
        transitions[state].extend(estimate.into_iter().map(|(edge, probability)| {
            let step = steps[edge.symbol as usize];
            let step = Step { input: input(step.input), output: output(step.output) };
            Transition { step, next: StateId(edge.target), probability, count: edge.count }
        }));
    }
    Mdp::new(input_names.into(), output_names.into(), transitions)
}

/// Where outputs are random, single runs disagree by chance, and trusting them makes states of noise.
/// So the states are then also found without that trust, and those are kept if they are far fewer
/// and have more evidence.
fn find_states(learner: Learner<'_>) -> Result<Automaton> {
    let find = |learner: Learner<'_>| Ok(learner.find_states(Test::Evidence, MAX_STATES)?.states);
    let states = find(learner)?;
    let nats = -learner.prior.log_marginal(&states);
    if nats < RANDOM_OUTPUTS * learner.prior.steps
        || states.description_length() < COSTLY_GRAPH * nats
    {
        return Ok(states);
    }
    let Parameters { least_node_traces, most_concentration, .. } = Parameters::default();
    let parameters = &Parameters { least_node_traces, most_concentration, ..*learner.parameters };
    let prior = &Prior::new(learner.corpus, parameters);
    let (learner, half) = (Learner { prior, parameters, ..learner }, states.len() / 2);
    // Merging alone is quick, and mostly shows that the states are needed.
    if red_blue(learner, &mut Evidence::new(learner), half + 1)?.len() > half {
        return Ok(states);
    }
    let cautious = find(learner)?;
    let evidence = |states: &Automaton| prior.log_marginal(states) - states.description_length();
    Ok(if cautious.len() <= half && evidence(&cautious) > evidence(&states) {
        cautious
    } else {
        states
    })
}

/// For each input but the end, what it did in each state that tried it, heaviest first.
fn rows<'a>(states: &'a [Counts], inputs: &Inputs) -> Vec<Vec<Row<'a>>> {
    let mut rows: Vec<Vec<Row<'_>>> = (0..inputs.count()).map(|_| vec![]).collect();
    for (state, counts) in states.iter().enumerate() {
        for (edges, tries) in counts.by_input(inputs) {
            rows[inputs.of(edges[0].symbol) as usize].push(Row { state, edges, tries });
        }
    }
    rows.pop();
    rows.iter_mut().for_each(|rows| rows.sort_by_key(|row| Reverse(row.tries)));
    rows
}

/// The runs as traces of joined symbols, and the step that each symbol stands for, in order.
fn join(runs: Runs<'_>, job: &Job) -> Result<(Sample, Vec<Step>)> {
    let sample = runs.sample();
    let (mut numbers, mut steps) = (FxHashMap::<u64, u32>::default(), vec![]);
    let mut symbols = Vec::with_capacity(sample.nb_events());
    for row in 0..sample.len() {
        job.check()?;
        for step in runs.steps(row) {
            let key = u64::from(step.input.0) << 32 | u64::from(step.output.0);
            symbols.push(Symbol(numbers.get(&key).copied().unwrap_or_else(|| {
                numbers.insert(key, steps.len() as u32);
                steps.push((step, steps.len()));
                steps.len() as u32 - 1
            })));
        }
    }
    steps.sort_unstable();
    let mut sorted = vec![Symbol(0); steps.len()];
    (0..).zip(&steps).for_each(|(rank, step)| sorted[step.1] = Symbol(rank));
    symbols.iter_mut().for_each(|symbol| *symbol = sorted[symbol.index()]);
    let steps: Vec<Step> = steps.into_iter().map(|step| step.0).collect();
    let alphabet = Alphabet::numbered(steps.len()).into();
    let joined = Sample::from_valid(alphabet, symbols, sample.offsets().to_vec());
    match sample.counts() {
        Some(counts) => Ok((joined.with_counts(counts.to_vec())?, steps)),
        None => Ok((joined, steps)),
    }
}

/// The alphabet of just these symbols, and the number that each has there.
fn used(
    alphabet: &Alphabet,
    symbols: impl Iterator<Item = Symbol>,
) -> (Alphabet, impl Fn(Symbol) -> Symbol) {
    let mut kept: Vec<Symbol> = symbols.collect();
    kept.sort_unstable();
    kept.dedup();
    let name = |symbol: &Symbol| -> Name { alphabet.names()[symbol.index()].clone() };
    let names = kept.iter().map(name).collect();
    (names, move |symbol| Symbol(kept.partition_point(|&own| own < symbol) as u32))
}
