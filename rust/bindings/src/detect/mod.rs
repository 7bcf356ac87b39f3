//! The detector and the monitor.

mod findings;
mod monitor;

use std::sync::Arc;

use findings::PyExplanation;
use numpy::{IntoPyArray, PyArray1};
use pdfalearn::detect::{Detector, Options};
use pdfalearn::util::store;
use pyo3::prelude::*;

use crate::data::PySample;
use crate::model::PyModel;
use crate::util::error::IntoPyResult;
use crate::util::job::PyJob;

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

    /// Each band's least length, its held-out traces, and how many of them alarm.
    fn bands(&self) -> Vec<(usize, u64, u64)> {
        self.0.bands().iter().map(|band| (band.shortest, band.traces, band.alarms)).collect()
    }

    fn pvalues<'py>(
        &self,
        py: Python<'py>,
        sample: &PySample,
        complete: bool,
        job: &PyJob,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let steps = sample.0.nb_events() + sample.0.len();
        let pvalues = job.run_sized(py, steps, |job| self.0.pvalues(&sample.0, complete, job))?;
        Ok(pvalues.into_pyarray(py))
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
