//! The MDP, its learner and its strategies. Inputs and outputs cross as indices into its alphabets.

mod probe;
mod runs;

use numpy::{IntoPyArray, PyArray1};
use pdfalearn::learn::{Parameters, learn_mdp};
use pdfalearn::model::mdp::{ENOUGH_TRIES, Goal, Mdp, Runs, Step, Strategy, Transition};
use pdfalearn::util::store;
use pdfalearn::{StateId, Symbol};
use pyo3::exceptions::{PyIndexError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::data::PySample;
use crate::util::convert;
use crate::util::error::IntoPyResult;
use crate::util::job::PyJob;

#[pyclass(name = "Mdp", module = "pdfalearn._native.mdp", frozen, eq)]
#[derive(PartialEq)]
struct PyMdp(Mdp);

#[pyclass(name = "Strategy", module = "pdfalearn._native.mdp", frozen)]
struct PyStrategy(Strategy);

#[derive(IntoPyObject)]
struct PyTransition {
    input: u32,
    output: u32,
    next: u32,
    probability: f64,
    count: u64,
}

/// Where a step leads, and its probability.
#[derive(IntoPyObject)]
struct Taken {
    next: u32,
    probability: f64,
}

#[derive(IntoPyObject)]
struct Untried {
    state: u32,
    input: u32,
}

/// An input that a strategy gives in a state, from so many steps to go on.
#[derive(IntoPyObject)]
struct Rule {
    steps_left: u64,
    input: u32,
}

#[derive(IntoPyObject)]
struct PyBounds {
    low: f64,
    high: f64,
}

fn step(input: u32, output: u32) -> Step {
    Step { input: Symbol(input), output: Symbol(output) }
}

fn sorted(mut indices: Vec<u32>) -> Vec<Symbol> {
    indices.sort_unstable();
    bytemuck::cast_vec(indices)
}

impl PyMdp {
    fn state(&self, state: u32) -> PyResult<StateId> {
        let known = (state as usize) < self.0.nb_states();
        known.then_some(StateId(state)).ok_or_else(|| PyIndexError::new_err(state))
    }
}

#[pymethods]
impl PyMdp {
    #[new]
    fn new(
        inputs: &Bound<'_, PyAny>,
        outputs: &Bound<'_, PyAny>,
        states: Vec<Vec<(u32, u32, u32, f64)>>,
    ) -> PyResult<Self> {
        let transition = |(input, output, next, probability)| Transition {
            step: step(input, output),
            next: StateId(next),
            probability,
            count: 0,
        };
        let states = states.into_iter().map(|state| state.into_iter().map(transition).collect());
        let (inputs, outputs) = (convert::alphabet(inputs)?, convert::alphabet(outputs)?);
        Mdp::new(inputs.into(), outputs.into(), states.collect()).map(Self).py()
    }

    #[staticmethod]
    fn from_json(py: Python<'_>, json: &str) -> PyResult<Self> {
        py.detach(|| store::from_json(json)).map(Self).py()
    }

    fn to_json(&self, py: Python<'_>, report: Option<&str>) -> PyResult<String> {
        py.detach(|| store::to_json(&self.0, report)).py()
    }

    fn nb_states(&self) -> usize {
        self.0.nb_states()
    }

    fn inputs<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        convert::names(py, self.0.inputs())
    }

    fn outputs<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        convert::names(py, self.0.outputs())
    }

    fn stored(&self, state: u32) -> PyResult<Vec<PyTransition>> {
        let plain = |&Transition { step, next, probability, count }: &Transition| PyTransition {
            input: step.input.0,
            output: step.output.0,
            next: next.0,
            probability,
            count,
        };
        Ok(self.0.states()[self.state(state)?.index()].iter().map(plain).collect())
    }

    fn untried(&self) -> Vec<Untried> {
        self.0.untried().map(|(state, input)| Untried { state: state.0, input: input.0 }).collect()
    }

    /// `None` for an impossible step.
    fn step(
        &self,
        state: u32,
        input: u32,
        output: u32,
        smoothing: bool,
    ) -> PyResult<Option<Taken>> {
        let taken = self.0.step(self.state(state)?, step(input, output), smoothing);
        Ok(taken.map(|(next, probability)| Taken { next: next.0, probability }))
    }

    fn follow(&self, state: u32, input: u32, output: u32) -> PyResult<u32> {
        Ok(self.0.follow(self.state(state)?, step(input, output)).0)
    }

    fn log_probabilities<'py>(
        &self,
        py: Python<'py>,
        runs: &PySample,
        smoothing: bool,
        job: &PyJob,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let scores = job.run_sized(py, runs.0.nb_events(), |job| {
            self.0.log_probabilities(Runs::new(&runs.0)?, smoothing, job)
        })?;
        Ok(scores.into_pyarray(py))
    }

    fn simulate(&self, inputs: Vec<u32>, seed: u64) -> PyResult<Vec<u32>> {
        self.0.simulate(bytemuck::cast_slice(&inputs), seed).map(bytemuck::cast_vec).py()
    }

    fn sample(
        &self,
        py: Python<'_>,
        n: usize,
        steps: usize,
        strategy: Option<&PyStrategy>,
        seed: u64,
        job: &PyJob,
    ) -> PyResult<PySample> {
        let strategy = strategy.map(|strategy| &strategy.0);
        let size = n.saturating_mul(steps.max(1));
        job.run_sized(py, size, |job| self.0.sample(n, steps, strategy, seed, job)).map(PySample)
    }

    fn strategy(
        &self,
        py: Python<'_>,
        goal: Vec<u32>,
        avoid: Vec<u32>,
        steps: Option<u64>,
        maximize: bool,
        job: &PyJob,
    ) -> PyResult<PyStrategy> {
        let goal = Goal { outputs: sorted(goal), avoid: sorted(avoid), steps, maximize };
        job.run(py, |job| self.0.strategy(&goal, job)).map(PyStrategy)
    }

    #[expect(clippy::too_many_arguments)]
    fn bounds(
        &self,
        py: Python<'_>,
        goal: Vec<u32>,
        avoid: Vec<u32>,
        steps: Option<u64>,
        maximize: bool,
        delta: f64,
        job: &PyJob,
    ) -> PyResult<PyBounds> {
        let goal = Goal { outputs: sorted(goal), avoid: sorted(avoid), steps, maximize };
        let bounds = job.run(py, |job| self.0.bounds(&goal, delta, ENOUGH_TRIES, job))?;
        Ok(PyBounds { low: bounds.low.chances[0], high: bounds.high.chances[0] })
    }
}

#[pymethods]
impl PyStrategy {
    fn chances(&self) -> Vec<f64> {
        self.0.chances.clone()
    }

    /// Each state's rules, by rising steps to go.
    fn rules(&self) -> Vec<Vec<Rule>> {
        let rule = |&(steps_left, input): &(u64, Symbol)| Rule { steps_left, input: input.0 };
        self.0.rules.iter().map(|rules| rules.iter().map(rule).collect()).collect()
    }

    fn input(&self, state: u32, taken: u64) -> Option<u32> {
        self.0.input(StateId(state), taken).map(|input| input.0)
    }
}

/// `changes` is a JSON object of other values for the learner's constants. It is for benchmarks.
#[pyfunction]
fn learn(
    py: Python<'_>,
    runs: &PySample,
    pooling: bool,
    changes: Option<&str>,
    job: &PyJob,
) -> PyResult<PyMdp> {
    let parameters = changed(Parameters::for_runs(&runs.0), changes.unwrap_or("{}"))
        .map_err(|error| PyValueError::new_err(error.to_string()))?;
    job.run(py, |job| learn_mdp(Runs::new(&runs.0)?, pooling, &parameters, job)).map(PyMdp)
}

fn changed(parameters: Parameters, changes: &str) -> serde_json::Result<Parameters> {
    let mut parameters = serde_json::to_value(parameters)?;
    for (name, value) in serde_json::from_str::<serde_json::Map<_, _>>(changes)? {
        parameters[name] = value;
    }
    serde_json::from_value(parameters)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyMdp>()?;
    module.add_class::<PyStrategy>()?;
    module.add_class::<probe::PyProber>()?;
    module.add_function(wrap_pyfunction!(runs::runs, module)?)?;
    module.add_function(wrap_pyfunction!(learn, module)?)
}
