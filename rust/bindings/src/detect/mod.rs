//! The detector and the monitor.

mod findings;
mod monitor;

use std::sync::Arc;

use findings::PyExplanation;
use numpy::PyArray1;
use pdfalearn::detect::{BandRate, Basis, Detector, Options};
use pdfalearn::util::store;
use pyo3::prelude::*;

use crate::data::PySample;
use crate::model::PyModel;
use crate::util::error::IntoPyResult;
use crate::util::job::PyJob;

#[derive(IntoPyObject)]
struct PyBand {
    shortest: usize,
    traces: u64,
    alarms: u64,
}

#[derive(IntoPyObject)]
struct PyJudgements<'py> {
    pvalues: Bound<'py, PyArray1<f64>>,
    /// Whether each row was judged as a running trace.
    running: Bound<'py, PyArray1<bool>>,
}

#[pyclass(name = "Detector", module = "pdfalearn._native.detector", frozen)]
struct PyDetector(Arc<Detector>);

#[pymethods]
impl PyDetector {
    #[staticmethod]
    fn fit(
        py: Python<'_>,
        normal: &PySample,
        false_alarm_rate: f64,
        max_states: Option<usize>,
        seed: u64,
        job: &PyJob,
    ) -> PyResult<Self> {
        let options = Options { false_alarm_rate, max_states, seed };
        job.run(py, |job| Detector::fit(&normal.0, &options, job)).map(|fitted| Self(fitted.into()))
    }

    #[staticmethod]
    fn from_json(py: Python<'_>, json: &str) -> PyResult<Self> {
        py.detach(|| store::from_json::<Detector>(json)).map(|saved| Self(saved.into())).py()
    }

    fn to_json(&self, py: Python<'_>, report: Option<&str>) -> PyResult<String> {
        py.detach(|| store::to_json(&*self.0, report)).py()
    }

    fn false_alarm_rate(&self) -> f64 {
        self.0.false_alarm_rate()
    }

    fn model(&self) -> PyModel {
        PyModel(self.0.model().clone())
    }

    fn bands(&self) -> Vec<PyBand> {
        let band = |BandRate { shortest, traces, alarms }| PyBand { shortest, traces, alarms };
        self.0.bands().into_iter().map(band).collect()
    }

    fn judge<'py>(
        &self,
        py: Python<'py>,
        sample: &PySample,
        complete: bool,
        job: &PyJob,
    ) -> PyResult<PyJudgements<'py>> {
        let steps = sample.0.nb_events() + sample.0.len();
        let rows = job.run_sized(py, steps, |job| self.0.judge(&sample.0, complete, job))?;
        Ok(PyJudgements {
            pvalues: PyArray1::from_iter(py, rows.iter().map(|row| row.pvalue)),
            running: PyArray1::from_iter(py, rows.iter().map(|row| row.basis != Basis::Complete)),
        })
    }

    fn explain(
        &self,
        py: Python<'_>,
        sample: &PySample,
        rows: Vec<usize>,
        complete: bool,
        job: &PyJob,
    ) -> PyResult<Vec<PyExplanation>> {
        let steps = sample.0.nb_events() + sample.0.len();
        let found =
            job.run_sized(py, steps, |job| self.0.explain(&sample.0, &rows, complete, job))?;
        Ok(found.into_iter().map(PyExplanation::from).collect())
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<monitor::PyMonitor>()?;
    module.add_class::<PyDetector>()
}
