//! Every step that the system has made.

use std::sync::Arc;

use crate::model::mdp::Step;
use crate::{Alphabet, Marks, Result, Sample, Symbol};

/// Runs that grow one step at a time. None is empty.
pub struct History {
    pub inputs: Arc<Alphabet>,
    pub outputs: Alphabet,
    steps: Vec<Step>,
    /// Where each run starts in `steps`.
    starts: Vec<usize>,
    /// How often each input was given.
    pub tries: Vec<u64>,
}

impl History {
    pub fn new(inputs: Alphabet) -> Self {
        let tries = vec![0; inputs.len()];
        let (outputs, steps, starts) = Default::default();
        Self { inputs: inputs.into(), outputs, steps, starts, tries }
    }

    pub fn nb_steps(&self) -> u64 {
        self.steps.len() as u64
    }

    pub fn push(&mut self, step: Step, starts_run: bool) {
        if starts_run {
            self.starts.push(self.steps.len());
        }
        self.steps.push(step);
        self.tries[step.input.index()] += 1;
    }

    fn offsets(&self) -> impl Iterator<Item = usize> {
        self.starts.iter().copied().chain([self.steps.len()])
    }

    pub fn runs(&self) -> impl Iterator<Item = &[Step]> {
        self.offsets().zip(self.offsets().skip(1)).map(|(start, end)| &self.steps[start..end])
    }

    /// Numbers the outputs in natural order, as they are when runs are read from lists or a file.
    pub fn sort_outputs(&mut self) {
        let sorted = self.outputs.sorted();
        if sorted != self.outputs {
            let numbers: Vec<Symbol> =
                self.outputs.translate(&sorted).into_iter().flatten().collect();
            self.steps.iter_mut().for_each(|step| step.output = numbers[step.output.index()]);
            self.outputs = sorted;
        }
    }

    /// The runs up to a number of steps in all.
    pub fn sample(&self, most: usize) -> Result<Sample> {
        let steps = &self.steps[..most.min(self.steps.len())];
        let inputs = steps.iter().map(|step| step.input).collect();
        let outputs = steps.iter().map(|step| f64::from(step.output.0)).collect();
        let offsets = self.offsets().filter(|&offset| offset < steps.len()).chain([steps.len()]);
        Sample::from_valid(self.inputs.clone(), inputs, offsets.collect())
            .with_marks(Marks::new(outputs, Some(self.outputs.clone().into())))
    }
}
