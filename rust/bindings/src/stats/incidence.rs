//! Bindings of `pdfalearn::numeric::incidence`.

use numpy::PyReadonlyArray1;
use pdfalearn::numeric::incidence::{Incidence, Observation, Outcome};
use pdfalearn::numeric::proportion::Estimate;
use pyo3::prelude::*;
use pythonize::pythonize;
use serde::Serialize;

#[derive(FromPyObject)]
struct Observations<'py> {
    times: PyReadonlyArray1<'py, f64>,
    outcomes: PyReadonlyArray1<'py, u8>,
    weights: PyReadonlyArray1<'py, f64>,
    is_certain: bool,
}

#[derive(Serialize)]
struct Found {
    probability: Estimate,
    unresolved: f64,
    cdf: Vec<Estimate>,
    quantiles: Vec<Estimate>,
}

#[pyfunction]
fn incidence<'py>(
    py: Python<'py>,
    observations: Observations<'py>,
    confidence: f64,
    times: Vec<f64>,
    levels: Vec<f64>,
) -> PyResult<Bound<'py, PyAny>> {
    let outcome = |code| match code {
        0 => Outcome::Censored,
        1 => Outcome::Reached,
        _ => Outcome::Missed,
    };
    let rows = (observations.times.as_slice()?.iter())
        .zip(observations.outcomes.as_slice()?)
        .zip(observations.weights.as_slice()?)
        .map(|((&time, &code), &weight)| Observation { time, outcome: outcome(code), weight });
    let (rows, is_certain) = (rows.collect(), observations.is_certain);
    let found = py.detach(|| {
        let curve = Incidence::new(rows, is_certain, confidence);
        Found {
            probability: curve.probability(),
            unresolved: curve.unresolved(),
            cdf: times.iter().map(|&time| curve.cdf(time)).collect(),
            quantiles: levels.iter().map(|&level| curve.quantile(level)).collect(),
        }
    });
    Ok(pythonize(py, &found)?)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(incidence, module)?)
}
