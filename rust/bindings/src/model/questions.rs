//! Bindings of `pdfalearn::model::questions`. A set of symbols is a list of indices, with `None` for the end.

use numpy::IntoPyArray;
use pdfalearn::Pdfa;
use pdfalearn::model::questions::{Distribution, Outlook, Passage, Start, SymbolSet};
use pyo3::prelude::*;

use super::{Floats, PyModel, symbol};
use crate::util::error::IntoPyResult;
use crate::util::job::PyJob;

type Indices = Vec<Option<u32>>;

fn set(model: &Pdfa, indices: Indices) -> PyResult<SymbolSet> {
    SymbolSet::new(model, indices.into_iter().map(symbol)).py()
}

#[pyfunction]
fn reach<'py>(
    py: Python<'py>,
    model: &PyModel,
    goal: Indices,
    avoid: Indices,
    job: &PyJob,
) -> PyResult<Floats<'py>> {
    let (goal, avoid) = (set(model.graph(), goal)?, set(model.graph(), avoid)?);
    Ok(job.run(py, |job| model.graph().reach(&goal, &avoid, job))?.into_pyarray(py))
}

#[pyfunction]
fn expected_counts<'py>(
    py: Python<'py>,
    model: &PyModel,
    symbols: Indices,
    job: &PyJob,
) -> PyResult<Floats<'py>> {
    let symbols = set(model.graph(), symbols)?;
    Ok(job.run(py, |job| model.graph().expected_counts(&symbols, job))?.into_pyarray(py))
}

#[pyfunction]
fn ends_with<'py>(
    py: Python<'py>,
    model: &PyModel,
    symbols: Indices,
    job: &PyJob,
) -> PyResult<Floats<'py>> {
    let symbols = set(model.graph(), symbols)?;
    Ok(job.run(py, |job| model.graph().ends_with(&symbols, job))?.into_pyarray(py))
}

#[pyfunction]
fn reach_through<'py>(
    py: Python<'py>,
    model: &PyModel,
    goal: Indices,
    chances: Vec<f64>,
    job: &PyJob,
) -> PyResult<Floats<'py>> {
    let goal = set(model.graph(), goal)?;
    Ok(job.run(py, |job| model.graph().reach_through(&goal, &chances, job))?.into_pyarray(py))
}

#[pyfunction]
fn likeliest_entries(
    py: Python<'_>,
    model: &PyModel,
    job: &PyJob,
) -> PyResult<Vec<Option<(u32, u32)>>> {
    let entries = job.run(py, |_| Ok(model.graph().likeliest_entries()))?;
    Ok(entries.into_iter().map(|entry| entry.map(|(state, symbol)| (state.0, symbol.0))).collect())
}

#[pyfunction]
fn since<'py>(
    py: Python<'py>,
    model: &PyModel,
    symbols: Indices,
    values: Vec<f64>,
    job: &PyJob,
) -> PyResult<Floats<'py>> {
    let symbols = set(model.graph(), symbols)?;
    Ok(job.run(py, |job| model.graph().since(&symbols, &values, job))?.into_pyarray(py))
}

#[pyfunction]
fn times_left<'py>(py: Python<'py>, model: &PyModel, job: &PyJob) -> PyResult<Floats<'py>> {
    Ok(job.run(py, |job| model.0.times_left(job))?.into_pyarray(py))
}

#[pyclass(name = "Passage", module = "pdfalearn._native.questions", frozen)]
struct PyPassage(Passage);

/// The fields of [`Start`].
#[derive(FromPyObject)]
struct PyStart {
    prefix: Vec<u32>,
    elapsed: Option<f64>,
    since: Option<Indices>,
}

#[derive(IntoPyObject)]
struct PyOutlook {
    probability: f64,
    mean: f64,
    is_lower_bound: bool,
}

/// The times, the probability of each or less, the error in those, and the outlook by the same draws.
#[derive(IntoPyObject)]
struct PyDistribution<'py> {
    times: Floats<'py>,
    cumulative: Floats<'py>,
    error: f64,
    probability: f64,
    mean: f64,
}

impl PyPassage {
    fn start(&self, PyStart { prefix, elapsed, since }: PyStart) -> PyResult<Start> {
        let since = since.map(|since| set(self.0.pdfa(), since)).transpose()?;
        Ok(Start { prefix: bytemuck::cast_vec(prefix), elapsed, since })
    }
}

#[pymethods]
impl PyPassage {
    #[new]
    fn new(py: Python<'_>, model: &PyModel, goal: Indices, job: &PyJob) -> PyResult<Self> {
        let goal = set(model.graph(), goal)?;
        job.run(py, |job| Passage::new(&model.0, goal, job)).map(Self)
    }

    fn outlook(&self, py: Python<'_>, start: PyStart, job: &PyJob) -> PyResult<PyOutlook> {
        let start = self.start(start)?;
        // Once it is solved, starting a thread would take longer than answering.
        let steps = if self.0.is_solved() && start.since.is_none() { 0 } else { usize::MAX };
        job.run_sized(py, steps, |job| {
            let Outlook { probability, mean } = self.0.outlook(&start, job)?;
            Ok(PyOutlook { probability, mean, is_lower_bound: self.0.is_lower_bound(&start, job)? })
        })
    }

    fn distribution<'py>(
        &self,
        py: Python<'py>,
        start: PyStart,
        seed: u64,
        job: &PyJob,
    ) -> PyResult<PyDistribution<'py>> {
        let start = self.start(start)?;
        let (Outlook { probability, mean }, Distribution { times, cumulative, error }) =
            job.run(py, |job| self.0.distribution(&start, seed, job))?;
        let (times, cumulative) = (times.into_pyarray(py), cumulative.into_pyarray(py));
        Ok(PyDistribution { times, cumulative, error, probability, mean })
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyPassage>()?;
    module.add_function(wrap_pyfunction!(since, module)?)?;
    module.add_function(wrap_pyfunction!(times_left, module)?)?;
    module.add_function(wrap_pyfunction!(reach, module)?)?;
    module.add_function(wrap_pyfunction!(expected_counts, module)?)?;
    module.add_function(wrap_pyfunction!(ends_with, module)?)?;
    module.add_function(wrap_pyfunction!(reach_through, module)?)?;
    module.add_function(wrap_pyfunction!(likeliest_entries, module)?)
}
