//! Marked models and their laws. Symbols and categories cross as indices, with `None` for the end.

use std::sync::Arc;

use numpy::{IntoPyArray, PyArray1};
use pdfalearn::model::marked::{Categorical, Family, Gpdfa, Law, Laws, Mixture};
use pdfalearn::util::store;
use pdfalearn::{Job, StateId, Symbol};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::data::PySample;
use crate::model::{PyPdfa, symbol};
use crate::util::convert;
use crate::util::error::IntoPyResult;
use crate::util::job::PyJob;
use crate::util::vector::Vector;

type Floats<'py> = Bound<'py, PyArray1<f64>>;
/// A weight, and a family's name with its parameters.
type PyComponent = (f64, (String, Vec<f64>));

#[pyclass(name = "Mixture", module = "pdfalearn._native.marked", frozen, from_py_object)]
#[derive(Clone)]
struct PyMixture(Mixture);

/// `f` of each value, where a missing value stays missing.
fn each<'py>(values: &Vector<'py, f64>, f: impl Fn(f64) -> f64) -> Floats<'py> {
    values.as_array().mapv(|x| if x.is_nan() { x } else { f(x) }).into_pyarray(values.py())
}

#[pymethods]
impl PyMixture {
    #[new]
    fn new(zero: f64, components: Vec<PyComponent>) -> PyResult<Self> {
        let parse = |(weight, parts)| Ok((weight, Family::try_from(parts)?));
        let components =
            components.into_iter().map(parse).collect::<pdfalearn::Result<_>>().py()?;
        let law = Mixture { zero, components };
        law.validate().map(|()| Self(law)).py()
    }

    fn parts(&self) -> (f64, Vec<PyComponent>) {
        (self.0.zero, self.0.components.iter().map(|&(w, family)| (w, family.into())).collect())
    }

    fn mean(&self) -> f64 {
        self.0.mean()
    }

    fn log_density<'py>(&self, values: Vector<'py, f64>) -> Floats<'py> {
        each(&values, |x| self.0.log_density(x))
    }

    fn cdf<'py>(&self, values: Vector<'py, f64>) -> Floats<'py> {
        each(&values, |x| self.0.cdf(x))
    }

    fn quantile<'py>(&self, values: Vector<'py, f64>) -> Floats<'py> {
        each(&values, |level| self.0.quantile(level))
    }
}

/// A real law, or each possible category with its probability.
#[derive(FromPyObject, IntoPyObject)]
enum PyLaw {
    Real(PyMixture),
    Category(Vec<(u32, f64)>),
}

#[pyclass(name = "Gpdfa", module = "pdfalearn._native.marked", frozen, eq)]
#[derive(PartialEq)]
pub struct PyGpdfa(pub Arc<Gpdfa>);

impl From<Gpdfa> for PyGpdfa {
    fn from(model: Gpdfa) -> Self {
        Self(model.into())
    }
}

#[pymethods]
impl PyGpdfa {
    #[new]
    fn new(
        pdfa: &PyPdfa,
        laws: Vec<(u32, Option<u32>, PyLaw)>,
        categories: Option<&Bound<'_, PyAny>>,
        seconds: bool,
        first_unmarked: bool,
    ) -> PyResult<Self> {
        let categories = categories.map(convert::alphabet).transpose()?.map(Arc::new);
        let size = categories.as_ref().map_or(0, |names| names.len() as u32);
        let by_edge = laws.into_iter().map(|(state, index, law)| {
            let law = match law {
                PyLaw::Real(law) => Law::Real(law.0),
                PyLaw::Category(excess) => Law::Category(Categorical { size, floor: 0.0, excess }),
            };
            ((StateId(state), symbol(index)), law)
        });
        let laws = Laws {
            by_edge: by_edge.collect(),
            categories,
            seconds,
            first_unmarked,
            ..Laws::default()
        };
        Gpdfa::from_steps(pdfa.0.clone(), laws).map(Self::from).py()
    }

    #[staticmethod]
    fn fit(py: Python<'_>, pdfa: &PyPdfa, sample: &PySample, job: &PyJob) -> PyResult<Self> {
        let model = job.run(py, |job| Gpdfa::fit(pdfa.0.clone(), &sample.0, job))?;
        Ok(model.into())
    }

    #[staticmethod]
    fn from_json(py: Python<'_>, json: &str) -> PyResult<Self> {
        py.detach(|| store::from_json::<Gpdfa>(json)).map(Self::from).py()
    }

    fn to_json(&self, py: Python<'_>, report: Option<&str>) -> PyResult<String> {
        py.detach(|| store::to_json(&*self.0, report)).py()
    }

    fn pdfa(&self) -> PyPdfa {
        PyPdfa(self.0.pdfa().clone())
    }

    fn categories<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyTuple>>> {
        self.0.laws().categories.as_ref().map(|names| convert::names(py, names)).transpose()
    }

    fn seconds(&self) -> bool {
        self.0.laws().seconds
    }

    fn first_unmarked(&self) -> bool {
        self.0.laws().first_unmarked
    }

    fn has_law(&self, state: u32, index: Option<u32>) -> bool {
        self.0.drawn_law(StateId(state), symbol(index)).is_some()
    }

    fn law(&self, state: u32, index: Option<u32>) -> Option<PyLaw> {
        self.0.drawn_law(StateId(state), symbol(index)).map(|law| match law {
            Law::Real(law) => PyLaw::Real(PyMixture(law.clone())),
            Law::Category(law) => PyLaw::Category(law.support()),
        })
    }

    fn log_densities<'py>(
        &self,
        py: Python<'py>,
        sample: &PySample,
        complete: bool,
        job: &PyJob,
    ) -> PyResult<Floats<'py>> {
        let steps = sample.0.nb_events() + sample.0.len();
        let score = |job: &Job| self.0.log_densities(&sample.0, complete, job);
        Ok(job.run_sized(py, steps, score)?.into_pyarray(py))
    }

    fn sample(
        &self,
        py: Python<'_>,
        prefix: Vec<u32>,
        n: usize,
        seed: u64,
        job: &PyJob,
    ) -> PyResult<PySample> {
        job.run(py, |job| self.0.sample(bytemuck::cast_slice(&prefix), n, seed, job)).map(PySample)
    }

    fn adjust(
        &self,
        py: Python<'_>,
        index: Option<u32>,
        odds: f64,
        time_factor: f64,
        state: Option<u32>,
    ) -> PyResult<Self> {
        let adjust = || self.0.adjust(symbol(index), odds, time_factor, state.map(StateId));
        py.detach(adjust).map(Self::from).py()
    }

    /// The median and the mean of the real marks on each step, or NaN where there is none.
    fn typical_marks(
        &self,
        py: Python<'_>,
        steps: Vec<(u32, u32)>,
        job: &PyJob,
    ) -> PyResult<Vec<(f64, f64)>> {
        let typical =
            |&(state, index): &(u32, u32)| match self.0.drawn_law(StateId(state), Symbol(index)) {
                Some(Law::Real(law)) => (law.quantile(0.5), law.mean()),
                _ => (f64::NAN, f64::NAN),
            };
        let of_some = |steps: &[_]| Ok(steps.iter().map(typical).collect::<Vec<_>>());
        Ok(job.run(py, |job| job.map(steps.chunks(256), of_some))?.concat())
    }

    fn marks_at<'py>(
        &self,
        py: Python<'py>,
        sample: &PySample,
        state: u32,
        index: Option<u32>,
        job: &PyJob,
    ) -> PyResult<(Floats<'py>, Floats<'py>)> {
        let step = (StateId(state), symbol(index));
        self.0.align_marks(&sample.0).py()?;
        let mut all = job.run(py, |job| self.0.pdfa().observed_marks(&sample.0, job))?;
        let found = all.remove(&step).unwrap_or_default().0;
        let (marks, counts): (Vec<_>, Vec<_>) =
            found.into_iter().map(|(mark, count)| (mark, count as f64)).unzip();
        Ok((marks.into_pyarray(py), counts.into_pyarray(py)))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyMixture>()?;
    module.add_class::<PyGpdfa>()
}
