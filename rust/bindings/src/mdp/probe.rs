//! The prober, which calls back into Python for each step of the system.

use std::path::PathBuf;

use pdfalearn::probe::{Options, Prober};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::data::PySample;
use crate::util::convert;
use crate::util::error::IntoPyResult;
use crate::util::job::PyJob;

#[pyclass(name = "Prober", module = "pdfalearn._native.mdp")]
pub struct PyProber {
    prober: Prober,
    inputs: Py<PyTuple>,
}

#[derive(IntoPyObject)]
struct Status {
    steps: u64,
    states: usize,
    width: Option<f64>,
    is_settled: bool,
}

#[pymethods]
impl PyProber {
    #[new]
    #[expect(clippy::too_many_arguments)]
    fn new(
        inputs: &Bound<'_, PyAny>,
        max_steps: u64,
        goals: &Bound<'_, PyAny>,
        goal_steps: Option<u64>,
        tolerance: Option<f64>,
        delta: f64,
        seed: u64,
        journal: Option<PathBuf>,
    ) -> PyResult<Self> {
        let goals = convert::alphabet(goals)?;
        let options = Options { max_steps, goals, goal_steps, tolerance, delta, seed };
        let prober = Prober::new(&convert::alphabet(inputs)?, options, journal.as_deref()).py()?;
        Ok(Self { inputs: convert::names(inputs.py(), prober.inputs())?.unbind(), prober })
    }

    /// Learns again if that is due, and says whether another run is wanted.
    fn prepare(&mut self, py: Python<'_>, job: &PyJob) -> PyResult<bool> {
        if self.prober.is_learning_due() {
            job.run(py, |job| self.prober.learn(job))?;
        }
        Ok(!self.prober.is_done())
    }

    /// Makes one run on a system that was just reset.
    ///
    /// Python handles Ctrl-C only inside `step`, so every output that `step` returns is recorded.
    fn run(&mut self, step: &Bound<'_, PyAny>) -> PyResult<()> {
        let (py, inputs) = (step.py(), self.inputs.bind(step.py()));
        self.prober.start_run();
        while let Some(input) = self.prober.next_input() {
            let input_name = inputs.get_item(input.index())?;
            let output = step.call1((&input_name,))?;
            let name = convert::name(&output).map_err(|error| {
                let cause = error.value(py);
                let message = format!("step({input_name:?}) must return the output: {cause}");
                PyErr::from_type(error.get_type(py), message)
            })?;
            self.prober.observe(input, name).py()?;
        }
        self.prober.end_run().py()
    }

    fn runs(&self) -> PyResult<PySample> {
        self.prober.runs().map(PySample).py()
    }

    /// Writes the journal through to the disk, and lets others use it.
    fn close(&mut self) -> PyResult<()> {
        self.prober.close().py()
    }

    fn status(&self) -> Status {
        let prober = &self.prober;
        Status {
            steps: prober.nb_steps(),
            states: prober.nb_states(),
            width: prober.width(),
            is_settled: prober.is_settled(),
        }
    }
}
