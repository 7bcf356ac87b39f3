//! The default learner.

use numpy::IntoPyArray;
use pdfalearn::StateId;
use pdfalearn::learn::{self, Learned, Options, Parameters, Test};
use pdfalearn::model::StepCounts;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pythonize::pythonize;
use serde_json::json;

use crate::data::PySample;
use crate::model::{Floats, PyModel, symbol};
use crate::util::job::PyJob;

#[derive(IntoPyObject)]
struct PyLearned<'py> {
    model: PyModel,
    details: Bound<'py, PyAny>,
    /// For each state, the visits that its probabilities rest on.
    support: Vec<u128>,
}

#[pyfunction(name = "learn")]
#[expect(clippy::too_many_arguments, reason = "they are the Python function's")]
fn learn_model<'py>(
    py: Python<'py>,
    sample: &PySample,
    alpha: Option<f64>,
    max_states: Option<usize>,
    refine: bool,
    smoothing: bool,
    explain: bool,
    job: &PyJob,
) -> PyResult<PyLearned<'py>> {
    let test = alpha.map_or(Test::Evidence, |alpha| Test::Alergia { alpha });
    let options = Options { test, max_states, refine, smoothing, explain, ..Options::default() };
    let Learned { model, details } =
        job.run(py, |job| learn::learn_in_detail(&sample.0, &options, job))?;
    let visits = |state| model.pdfa().row(state).edges.iter().map(|edge| edge.count).sum();
    let support = model.pdfa().states().map(visits).collect();
    Ok(PyLearned { model: PyModel(model), details: pythonize(py, &details)?, support })
}

/// The learner's constants as JSON, for benchmarks.
#[pyfunction]
fn learner_parameters() -> String {
    json!(Parameters::default()).to_string()
}

/// The smoothed model under other constants, which are given as JSON. It is for benchmarks.
#[pyfunction]
fn learn_with(
    py: Python<'_>,
    sample: &PySample,
    parameters: &str,
    max_states: Option<usize>,
    refine: bool,
    job: &PyJob,
) -> PyResult<PyModel> {
    let parameters = serde_json::from_str(parameters)
        .map_err(|error| PyValueError::new_err(error.to_string()))?;
    let options = Options { max_states, refine, parameters, ..Options::default() };
    job.run(py, |job| learn::learn(&sample.0, &options, job)).map(PyModel)
}

/// The model of a log of so many `traces`, from the counts of its steps in `model` and a subsample.
#[pyfunction]
fn fit_to_counts(
    py: Python<'_>,
    model: &PyModel,
    counts: std::collections::BTreeMap<(u32, Option<u32>), f64>,
    traces: u64,
    subsample: &PySample,
    smoothing: bool,
    job: &PyJob,
) -> PyResult<PyModel> {
    let counted = |((state, index), count)| (StateId(state), symbol(index), count);
    let mut steps: Vec<_> = counts.into_iter().map(counted).collect();
    steps.sort_by_key(|step| (step.0, step.1));
    let (graph, counts) = (model.graph(), StepCounts { steps, blocked: vec![] });
    job.run(py, |job| learn::fit_to_counts(graph, &counts, traces, &subsample.0, smoothing, job))
        .map(PyModel)
}

#[derive(IntoPyObject)]
struct PyOpenCases<'py> {
    sample: PySample,
    continued: PySample,
    probabilities: Floats<'py>,
    cut_short: Vec<usize>,
}

#[pyfunction]
fn open_cases<'py>(py: Python<'py>, sample: &PySample, job: &PyJob) -> PyResult<PyOpenCases<'py>> {
    let found = job.run(py, |job| learn::OpenCases::infer(&sample.0, None, job))?;
    let (sample, continued) = (PySample(found.sample), PySample(found.continued));
    let (probabilities, cut_short) = (found.probabilities.into_pyarray(py), found.cut_short);
    Ok(PyOpenCases { sample, continued, probabilities, cut_short })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(learn_model, module)?)?;
    module.add_function(wrap_pyfunction!(learner_parameters, module)?)?;
    module.add_function(wrap_pyfunction!(learn_with, module)?)?;
    module.add_function(wrap_pyfunction!(open_cases, module)?)?;
    module.add_function(wrap_pyfunction!(fit_to_counts, module)?)
}
