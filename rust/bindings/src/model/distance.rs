//! Bindings of `pdfalearn::model::distance`.

use pdfalearn::model::distance::{self as core, Accuracy, Distance, Metric};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::model::PyModel;
use crate::util::job::PyJob;

#[derive(IntoPyObject)]
struct PyDistance {
    value: f64,
    low: f64,
    high: f64,
    confidence: f64,
    exact: bool,
}

fn fields(distance: Distance) -> PyDistance {
    let Distance { value, low, high, confidence } = distance;
    PyDistance { value, low, high, confidence, exact: distance.is_exact() }
}

#[pyfunction]
fn distance(
    py: Python<'_>,
    a: &PyModel,
    b: &PyModel,
    metric: &str,
    tolerance: f64,
    seed: u64,
    job: &PyJob,
) -> PyResult<PyDistance> {
    let metric = match metric {
        "kl" => Metric::Kl,
        "l1" => Metric::L1,
        "tv" => Metric::TotalVariation,
        "l2" => Metric::L2,
        "hellinger" => Metric::Hellinger,
        "linf" => Metric::Linf,
        "prefix_linf" => Metric::PrefixLinf,
        _ => return Err(PyValueError::new_err(format!("no metric {metric:?}"))),
    };
    let accuracy = Accuracy { tolerance, seed };
    job.run(py, |job| core::distance(a.graph(), b.graph(), metric, accuracy, job)).map(fields)
}

#[pyfunction]
fn marked_kl(py: Python<'_>, a: &PyModel, b: &PyModel, job: &PyJob) -> PyResult<PyDistance> {
    job.run(py, |job| core::marked_kl(&a.0, &b.0, job)).map(fields)
}

#[pyfunction]
fn distinguishability(
    py: Python<'_>,
    model: &PyModel,
    prefixes: bool,
    job: &PyJob,
) -> PyResult<f64> {
    job.run(py, |job| core::distinguishability(model.graph(), prefixes, job))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(distance, module)?)?;
    module.add_function(wrap_pyfunction!(marked_kl, module)?)?;
    module.add_function(wrap_pyfunction!(distinguishability, module)?)
}
