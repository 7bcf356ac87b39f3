//! The predictor. Symbols cross as indices into its model's alphabet.

use numpy::{IntoPyArray, PyArray1};
use pdfalearn::Symbol;
use pdfalearn::predict::{Cases, Feature, Forecast, Options, Predictor, Values};
use pdfalearn::util::store;
use pyo3::prelude::*;
use pythonize::{depythonize, pythonize};

use crate::data::PySample;
use crate::model::PyModel;
use crate::util::error::IntoPyResult;
use crate::util::job::PyJob;
use crate::util::vector::Vector;

type Floats<'py> = Vector<'py, f64>;
type Array<'py, T> = Bound<'py, PyArray1<T>>;

/// An attribute's values: one for each case, or one `per_event`.
#[derive(FromPyObject)]
struct Encoded<'py> {
    values: Floats<'py>,
    per_event: bool,
}

/// The fields of [`Cases`].
#[derive(FromPyObject)]
struct PyCases<'py> {
    sample: PyRef<'py, PySample>,
    starts: Floats<'py>,
    attributes: Vec<Option<Encoded<'py>>>,
}

impl PyCases<'_> {
    fn with<T>(&self, work: impl FnOnce(&Cases<'_>) -> PyResult<T>) -> PyResult<T> {
        let mut attributes = vec![];
        for attribute in &self.attributes {
            attributes.push(match attribute {
                None => Values::Absent,
                Some(Encoded { values, per_event: false }) => Values::PerCase(values.as_slice()?),
                Some(Encoded { values, per_event: true }) => Values::PerEvent(values.as_slice()?),
            });
        }
        work(&Cases {
            sample: &self.sample.0,
            starts: self.starts.as_slice()?,
            attributes: &attributes,
        })
    }
}

/// The columns of a [`Forecast`]. The end is −1.
#[derive(IntoPyObject)]
struct PyForecast<'py> {
    state: Array<'py, i64>,
    next: Array<'py, i64>,
    p_next: Array<'py, f64>,
    actual: Array<'py, f64>,
    outcomes: Vec<Array<'py, f64>>,
    remaining: Array<'py, f64>,
    remaining_low: Array<'py, f64>,
    remaining_high: Array<'py, f64>,
}

impl<'py> PyForecast<'py> {
    fn new(py: Python<'py>, forecast: Forecast) -> Self {
        let index = |symbol: Symbol| if symbol == Symbol::END { -1 } else { symbol.0.into() };
        let [remaining_low, remaining, remaining_high] = [0, 1, 2]
            .map(|index| PyArray1::from_iter(py, forecast.remaining.iter().map(|own| own[index])));
        Self {
            state: PyArray1::from_iter(py, forecast.states.iter().map(|state| state.0.into())),
            next: PyArray1::from_iter(py, forecast.next.iter().map(|next| index(next.0))),
            p_next: PyArray1::from_iter(py, forecast.next.iter().map(|next| next.1)),
            actual: forecast.actual.into_pyarray(py),
            outcomes: forecast.outcomes.into_iter().map(|all| all.into_pyarray(py)).collect(),
            remaining,
            remaining_low,
            remaining_high,
        }
    }
}

#[pyclass(name = "Predictor", module = "pdfalearn._native.predictor", frozen)]
struct PyPredictor(Predictor);

#[pymethods]
impl PyPredictor {
    #[staticmethod]
    fn fit(
        py: Python<'_>,
        model: &PyModel,
        cases: PyCases<'_>,
        outcomes: Vec<u32>,
        attributes: &Bound<'_, PyAny>,
        job: &PyJob,
    ) -> PyResult<Self> {
        let model = model.0.clone();
        let outcomes = outcomes.into_iter().map(Symbol).collect();
        let attributes = depythonize(attributes)?;
        let options = Options { outcomes, attributes };
        cases.with(|cases| job.run(py, |job| Predictor::fit(model, cases, options, job))).map(Self)
    }

    #[staticmethod]
    fn from_json(py: Python<'_>, json: &str) -> PyResult<Self> {
        py.detach(|| store::from_json(json)).map(Self).py()
    }

    fn to_json(&self, py: Python<'_>, report: Option<&str>) -> PyResult<String> {
        py.detach(|| store::to_json(&self.0, report)).py()
    }

    fn model(&self) -> PyModel {
        PyModel(self.0.model().clone())
    }

    fn outcomes(&self) -> Vec<u32> {
        self.0.outcomes().map(|symbol| symbol.0).collect()
    }

    fn has_durations(&self) -> bool {
        self.0.has_durations()
    }

    /// Whether a case's silence can change what is predicted.
    fn knows_waits(&self) -> bool {
        self.0.has_durations() || self.0.model().pdfa().waits().is_some()
    }

    fn attributes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, self.0.attributes())?)
    }

    /// For each attribute, whether any guard asks about it.
    fn asked(&self) -> Vec<bool> {
        (0..self.0.attributes().len()).map(|index| self.0.asks(Feature::Attribute(index))).collect()
    }

    fn rules<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, &self.0.rules())?)
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        cases: PyCases<'py>,
        waited: Option<Floats<'py>>,
        level: f64,
        job: &PyJob,
    ) -> PyResult<PyForecast<'py>> {
        let waited = waited.as_ref().map(|all| all.as_slice()).transpose()?;
        let forecast = cases.with(|cases| {
            // Each prefix goes through hundreds of trees.
            let steps = 100 * (cases.sample.nb_events() + cases.sample.len());
            job.run_sized(py, steps, |job| self.0.predict(cases, waited, level, job))
        })?;
        Ok(PyForecast::new(py, forecast))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyPredictor>()
}
