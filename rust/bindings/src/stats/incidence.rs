//! Bindings of `pdfalearn::numeric::incidence`.

use numpy::{PyArray1, PyReadonlyArray1};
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

impl Observations<'_> {
    fn rows(&self) -> PyResult<Vec<Observation>> {
        let outcome = |code| match code {
            0 => Outcome::Censored,
            1 => Outcome::Reached,
            _ => Outcome::Missed,
        };
        let rows = (self.times.as_slice()?.iter())
            .zip(self.outcomes.as_slice()?)
            .zip(self.weights.as_slice()?)
            .map(|((&time, &code), &weight)| Observation { time, outcome: outcome(code), weight });
        Ok(rows.collect())
    }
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
    let (rows, is_certain) = (observations.rows()?, observations.is_certain);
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

/// The share of all subjects that each observation stands for. A censored one has none.
#[pyfunction]
fn shares<'py>(observations: Observations<'py>) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let rows = observations.rows()?;
    let curve = Incidence::new(rows.clone(), observations.is_certain, 0.0);
    let share = |own: &Observation| match own.outcome {
        Outcome::Censored => 0.0,
        _ => own.weight * curve.share_at(own.time),
    };
    Ok(PyArray1::from_iter(observations.times.py(), rows.iter().map(share)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(shares, module)?)?;
    module.add_function(wrap_pyfunction!(incidence, module)?)
}
