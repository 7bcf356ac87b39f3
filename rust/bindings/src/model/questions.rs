//! Bindings of `pdfalearn::model::questions`. A set of symbols is a list of indices, with `None` for the end.

use numpy::{IntoPyArray, PyArray1};
use pdfalearn::model::Row;
use pdfalearn::model::questions::{Passage, SymbolSet};
use pdfalearn::{Pdfa, StateId};
use pyo3::prelude::*;

use super::marked::PyGpdfa;
use super::{PyEdge, PyPdfa, edge, state, symbol};
use crate::data::PySample;
use crate::util::error::IntoPyResult;
use crate::util::job::PyJob;

type Floats<'py> = Bound<'py, PyArray1<f64>>;
type Indices = Vec<Option<u32>>;

fn set(model: &Pdfa, indices: Indices) -> PyResult<SymbolSet> {
    SymbolSet::new(model, indices.into_iter().map(symbol)).py()
}

#[pyfunction]
fn reach<'py>(
    py: Python<'py>,
    model: &PyPdfa,
    goal: Indices,
    avoid: Indices,
    job: &PyJob,
) -> PyResult<Floats<'py>> {
    let (goal, avoid) = (set(&model.0, goal)?, set(&model.0, avoid)?);
    Ok(job.run(py, |job| model.0.reach(&goal, &avoid, job))?.into_pyarray(py))
}

#[pyfunction]
fn expected_counts<'py>(
    py: Python<'py>,
    model: &PyPdfa,
    symbols: Indices,
    job: &PyJob,
) -> PyResult<Floats<'py>> {
    let symbols = set(&model.0, symbols)?;
    Ok(job.run(py, |job| model.0.expected_counts(&symbols, job))?.into_pyarray(py))
}

#[pyfunction]
fn ends_with<'py>(
    py: Python<'py>,
    model: &PyPdfa,
    symbols: Indices,
    job: &PyJob,
) -> PyResult<Floats<'py>> {
    let symbols = set(&model.0, symbols)?;
    Ok(job.run(py, |job| model.0.ends_with(&symbols, job))?.into_pyarray(py))
}

/// A row's edges, and the row that it backs off to with its weight.
type PyRow = (Vec<PyEdge>, Option<(u32, f64)>);

#[pyfunction]
fn rows(model: &PyPdfa) -> Vec<PyRow> {
    let row = |row: &Row| {
        let edges = row.edges.iter().copied().map(edge).collect();
        (edges, row.backoff.map(|backoff| (backoff.row.0, backoff.weight)))
    };
    model.0.rows().iter().map(row).collect()
}

#[pyfunction]
fn reach_through<'py>(
    py: Python<'py>,
    model: &PyPdfa,
    goal: Indices,
    chances: Vec<f64>,
    job: &PyJob,
) -> PyResult<Floats<'py>> {
    let goal = set(&model.0, goal)?;
    Ok(job.run(py, |job| model.0.reach_through(&goal, &chances, job))?.into_pyarray(py))
}

#[pyfunction]
fn likeliest_entries(
    py: Python<'_>,
    model: &PyPdfa,
    job: &PyJob,
) -> PyResult<Vec<Option<(u32, u32)>>> {
    let entries = job.run(py, |_| Ok(model.0.likeliest_entries()))?;
    Ok(entries.into_iter().map(|entry| entry.map(|(state, symbol)| (state.0, symbol.0))).collect())
}

/// A state and a symbol's index, or `u32::MAX` for the end; and its marks' median, mean and sum.
type Observed = ((u32, u32), (f64, f64, f64));

#[pyfunction]
fn observed_marks(
    py: Python<'_>,
    model: &PyPdfa,
    sample: &PySample,
    job: &PyJob,
) -> PyResult<Vec<Observed>> {
    job.run(py, |job| {
        let steps = model.0.observed_marks(&sample.0, job)?.into_iter();
        let summed = steps.map(|((state, symbol), marks)| {
            ((state.0, symbol.0), (marks.median(), marks.sum() / marks.count(), marks.sum()))
        });
        Ok(summed.collect())
    })
}

#[pyclass(name = "Passage", module = "pdfalearn._native.questions", frozen)]
struct PyPassage(Passage);

impl PyPassage {
    fn start(&self, start: Option<u32>) -> PyResult<Option<StateId>> {
        start.map(|start| state(self.0.pdfa(), start)).transpose()
    }
}

#[pymethods]
impl PyPassage {
    #[staticmethod]
    fn in_steps(py: Python<'_>, model: &PyPdfa, goal: Indices, job: &PyJob) -> PyResult<Self> {
        let goal = set(&model.0, goal)?;
        job.run(py, |job| Passage::in_steps(model.0.clone(), goal, job)).map(Self)
    }

    #[staticmethod]
    fn in_marks(py: Python<'_>, model: &PyGpdfa, goal: Indices, job: &PyJob) -> PyResult<Self> {
        let goal = set(model.0.pdfa(), goal)?;
        job.run(py, |job| Passage::in_marks(model.0.clone(), goal, job)).map(Self)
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

#[pyfunction]
fn visited_states<'py>(
    py: Python<'py>,
    model: &PyPdfa,
    sample: &PySample,
    job: &PyJob,
) -> PyResult<Bound<'py, PyArray1<u32>>> {
    Ok(job.run(py, |job| model.0.visited_states(&sample.0, job))?.into_pyarray(py))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyPassage>()?;
    module.add_function(wrap_pyfunction!(reach, module)?)?;
    module.add_function(wrap_pyfunction!(expected_counts, module)?)?;
    module.add_function(wrap_pyfunction!(ends_with, module)?)?;
    module.add_function(wrap_pyfunction!(rows, module)?)?;
    module.add_function(wrap_pyfunction!(reach_through, module)?)?;
    module.add_function(wrap_pyfunction!(likeliest_entries, module)?)?;
    module.add_function(wrap_pyfunction!(visited_states, module)?)?;
    module.add_function(wrap_pyfunction!(observed_marks, module)?)
}
