//! Bindings of `pdfalearn::model::questions`. A set of symbols is a list of indices, with `None` for the end.

use numpy::IntoPyArray;
use pdfalearn::model::questions::{Passage, SymbolSet};
use pdfalearn::{Pdfa, StateId};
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

#[pyclass(name = "Passage", module = "pdfalearn._native.questions", frozen)]
struct PyPassage(Passage);

impl PyPassage {
    fn start(&self, start: Option<u32>) -> PyResult<Option<StateId>> {
        let known = start.is_none_or(|start| StateId(start) <= self.0.pdfa().final_state());
        known
            .then(|| start.map(StateId))
            .ok_or_else(|| pyo3::exceptions::PyIndexError::new_err(start))
    }
}

#[pymethods]
impl PyPassage {
    #[new]
    fn new(py: Python<'_>, model: &PyModel, goal: Indices, job: &PyJob) -> PyResult<Self> {
        let goal = set(model.graph(), goal)?;
        job.run(py, |job| Passage::new(&model.0, goal, job)).map(Self)
    }

    fn chance(&self, start: Option<u32>) -> PyResult<f64> {
        Ok(self.0.chance(self.start(start)?))
    }

    fn mean(&self, start: Option<u32>) -> PyResult<f64> {
        Ok(self.0.mean(self.start(start)?))
    }

    /// The times, the probability of each or less, and the error in those.
    fn distribution<'py>(
        &self,
        py: Python<'py>,
        start: Option<u32>,
        seed: u64,
        job: &PyJob,
    ) -> PyResult<(Floats<'py>, Floats<'py>, f64)> {
        let start = self.start(start)?;
        let found = job.run(py, |job| self.0.distribution(start, seed, job))?;
        Ok((found.times.into_pyarray(py), found.cumulative.into_pyarray(py), found.error))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyPassage>()?;
    module.add_function(wrap_pyfunction!(reach, module)?)?;
    module.add_function(wrap_pyfunction!(expected_counts, module)?)?;
    module.add_function(wrap_pyfunction!(ends_with, module)?)?;
    module.add_function(wrap_pyfunction!(reach_through, module)?)?;
    module.add_function(wrap_pyfunction!(likeliest_entries, module)?)
}
