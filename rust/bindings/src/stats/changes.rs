//! Bindings of `pdfalearn::stats::changes`.

use numpy::{IntoPyArray, PyArray1};
use pdfalearn::stats::changes::{self, Change};
use pdfalearn::stats::discrepancy::Counts;
use pyo3::prelude::*;

use crate::data::PySample;
use crate::stats::discrepancy::{Names, PyEvent};
use crate::util::job::PyJob;

#[derive(IntoPyObject)]
struct PyDifference<'py> {
    event: PyEvent<'py>,
    counts: Counts,
    scope: Counts,
    among_marked: bool,
    medians: Option<[f64; 2]>,
    pvalue: f64,
    importance: f64,
    weight: f64,
    examples: [Vec<usize>; 2],
}

#[derive(IntoPyObject)]
struct PyComparison<'py> {
    statistic: f64,
    pvalue: f64,
    perfect_pvalue: f64,
    null_distribution: Bound<'py, PyArray1<f64>>,
    differences: Vec<PyDifference<'py>>,
}

#[pyfunction]
fn compare<'py>(
    py: Python<'py>,
    a: &PySample,
    b: &PySample,
    nb_resamples: usize,
    alpha: f64,
    seed: u64,
    job: &PyJob,
) -> PyResult<PyComparison<'py>> {
    let found = job.run(py, |job| changes::compare(&a.0, &b.0, nb_resamples, alpha, seed, job))?;
    let names = Names::new(py, &found.alphabet, found.categories.as_deref())?;
    let differences = found.differences.into_iter().map(|found| {
        Ok(PyDifference {
            event: names.event(&found.event)?,
            counts: found.counts,
            scope: found.scope,
            among_marked: found.among_marked,
            medians: found.medians,
            pvalue: found.pvalue,
            importance: found.importance,
            weight: found.weight,
            examples: found.examples,
        })
    });
    Ok(PyComparison {
        statistic: found.statistic,
        pvalue: found.pvalue,
        perfect_pvalue: found.perfect_pvalue,
        null_distribution: found.null_distribution.into_pyarray(py),
        differences: differences.collect::<PyResult<_>>()?,
    })
}

#[derive(IntoPyObject)]
struct PyChange {
    index: usize,
    /// The start and the end of the rows that are proven to hold it.
    start: usize,
    end: usize,
    pvalue: f64,
}

#[derive(IntoPyObject)]
struct PySearch {
    changes: Vec<PyChange>,
    discounted: bool,
    has_power: bool,
}

#[pyfunction]
fn change_points(
    py: Python<'_>,
    sample: &PySample,
    alpha: f64,
    discount_bursts: bool,
    job: &PyJob,
) -> PyResult<PySearch> {
    let found = job.run(py, |job| changes::search(&sample.0, alpha, discount_bursts, job))?;
    let changes = found.changes.into_iter().map(|Change { index, window, pvalue }| PyChange {
        index,
        start: window.start,
        end: window.end,
        pvalue,
    });
    Ok(PySearch {
        changes: changes.collect(),
        discounted: found.discounted,
        has_power: found.has_power,
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(compare, module)?)?;
    module.add_function(wrap_pyfunction!(change_points, module)?)
}
