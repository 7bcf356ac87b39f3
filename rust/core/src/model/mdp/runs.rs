//! Runs of inputs and outputs: reading them from a sample, scoring them, and drawing them.

use rand::RngExt;
use rand_distr::Gamma;

use super::{Mdp, Step, Strategy, Transition, choices};
use crate::util::error::ensure;
use crate::util::random::{self, Stream};
use crate::util::{job, memory};
use crate::{Alphabet, Error, Job, Marks, Result, Sample, StateId, Symbol};

/// Steps in one parallel task.
const BLOCK: usize = 1 << 15;

/// A sample whose symbols are inputs, each with its output as a categorical mark.
#[derive(Clone, Copy)]
pub struct Runs<'a> {
    sample: &'a Sample,
    outputs: &'a Alphabet,
}

impl<'a> Runs<'a> {
    /// Checks that every input has an output, and that nothing else has.
    pub fn new(sample: &'a Sample) -> Result<Self> {
        let Some(outputs) = sample.categories() else {
            let found = if sample.marks().is_some() { "real marks" } else { "no marks" };
            return Err(Error::Invalid(format!(
                "the sample has {found}, but the outputs must be its marks, with mark_kind=\"category\""
            )));
        };
        for (row, trace) in sample.words().enumerate() {
            let (marks, end) = sample.word_marks(row).split_at(trace.len());
            if let Some(position) = marks.iter().position(|mark| mark.is_nan()) {
                return Err(Error::Invalid(format!(
                    "row {row}, position {position}: the input {} has no output; give silence a name",
                    sample.alphabet().quote(trace[position])
                )));
            }
            let stray = end.iter().any(|mark| !mark.is_nan());
            ensure!(!stray, "row {row}: its end has a mark, but every output needs an input");
        }
        Ok(Self { sample, outputs })
    }

    /// The sample, with a row for each run.
    pub fn sample(self) -> &'a Sample {
        self.sample
    }

    /// The inputs' names.
    pub fn inputs(self) -> &'a Alphabet {
        self.sample.alphabet()
    }

    /// The outputs' names.
    pub fn outputs(self) -> &'a Alphabet {
        self.outputs
    }

    /// The steps of one run.
    #[inline]
    pub fn steps(self, row: usize) -> impl Iterator<Item = Step> + 'a {
        let pairs = self.sample.word(row).iter().zip(self.sample.word_marks(row));
        pairs.map(|(&input, &mark)| Step { input, output: Symbol(mark as u32) })
    }
}

impl Mdp {
    /// The log probability of each run's outputs, given its inputs. A foreign name is impossible.
    pub fn log_probabilities(
        &self,
        runs: Runs<'_>,
        smoothing: bool,
        job: &Job,
    ) -> Result<Vec<f64>> {
        let inputs = runs.inputs().translate(&self.inputs);
        let outputs = runs.outputs().translate(&self.outputs);
        let score = |row: usize| {
            let walked = runs.steps(row).try_fold((StateId::INITIAL, 0.0), |(state, sum), step| {
                let (input, output) = (inputs[step.input.index()]?, outputs[step.output.index()]?);
                let (next, probability) = self.step(state, Step { input, output }, smoothing)?;
                Some((next, sum + probability.ln()))
            });
            walked.map_or(f64::NEG_INFINITY, |(_, sum)| sum)
        };
        let blocks = runs.sample.row_blocks(BLOCK);
        Ok(job.map(blocks, |rows| Ok(rows.map(score).collect::<Vec<_>>()))?.concat())
    }

    /// A model of the same graph that the counts make about as plausible: a draw from the posterior.
    pub fn redrawn(&self, stream: &mut Stream) -> Self {
        let mut model = self.clone();
        let all = model.states.iter_mut();
        let all = all.flat_map(|state| state.chunk_by_mut(|a, b| a.step.input == b.step.input));
        for choice in all.filter(|choice| choice.len() > 1) {
            let tries: f64 = choice.iter().map(|own| own.count as f64).sum();
            for own in choice.iter_mut() {
                let law = Gamma::new(own.probability * tries + 0.5, 1.0);
                own.probability = stream.sample(law.expect("the shape is positive"));
            }
            let total: f64 = choice.iter().map(|own| own.probability).sum();
            choice.iter_mut().for_each(|own| own.probability /= total);
        }
        model
    }

    /// The outputs that these inputs get in one run. Each must be an input of the model.
    pub fn simulate(&self, inputs: &[Symbol], seed: u64) -> Result<Vec<Symbol>> {
        let (mut state, mut stream) = (StateId::INITIAL, random::stream(seed, 0));
        let answer = |&input: &Symbol| {
            ensure!(input.index() < self.inputs.len(), "there is no input number {}", input.0);
            let taken = draw(self.answers(state, input), &mut stream);
            state = taken.next;
            Ok(taken.step.output)
        };
        inputs.iter().map(answer).collect()
    }

    /// `n` runs of so many steps, whose inputs follow a strategy for this model, or are drawn evenly
    /// from those that the state has. A run ends early in a state that has none.
    pub fn sample(
        &self,
        n: usize,
        steps: usize,
        strategy: Option<&Strategy>,
        seed: u64,
        job: &Job,
    ) -> Result<Sample> {
        // Python holds each step again, as a tuple in a list.
        let bytes = 96.0 * n as f64 * (steps as f64 + 1.0);
        memory::ensure_room(bytes, || format!("{n} runs of {steps} steps"))?;
        let offered: Vec<Vec<Symbol>> = (self.states.iter())
            .map(|state| choices(state).map(|choice| choice[0].step.input).collect())
            .collect();
        let run = |stream: &mut Stream| {
            let (mut state, mut run) = (StateId::INITIAL, vec![]);
            while run.len() < steps
                && let offered @ [_, ..] = &offered[state.index()][..]
            {
                let planned = strategy.and_then(|plan| plan.input(state, run.len() as u64));
                let input =
                    planned.unwrap_or_else(|| offered[stream.random_range(0..offered.len())]);
                let taken = draw(self.answers(state, input), stream);
                run.push(taken.step);
                state = taken.next;
            }
            run
        };
        let blocks = job::blocks(n, BLOCK.div_ceil(steps.max(1))).zip(0..);
        let blocks = job.map(blocks, |(rows, block)| {
            let mut stream = random::stream(seed, block);
            Ok(rows.map(|_| run(&mut stream)).collect::<Vec<_>>())
        })?;
        let (mut inputs, mut values, mut offsets) = (vec![], vec![], vec![0]);
        for run in blocks.into_iter().flatten() {
            inputs.extend(run.iter().map(|step| step.input));
            values.extend(run.iter().map(|step| f64::from(step.output.0)));
            offsets.push(inputs.len());
        }
        let marks = Marks::new(values, Some(self.outputs.clone()));
        Sample::from_valid(self.inputs.clone(), inputs, offsets).with_marks(marks)
    }
}

/// One of an input's transitions, of which there is at least one. The last takes what rounding leaves.
fn draw<'a>(answers: &'a [Transition], stream: &mut Stream) -> &'a Transition {
    let mut left: f64 = stream.random();
    let reached = |own: &&Transition| {
        left -= own.probability;
        left < 0.0
    };
    answers.iter().find(reached).unwrap_or(&answers[answers.len() - 1])
}
