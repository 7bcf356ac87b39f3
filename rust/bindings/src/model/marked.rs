//! The laws of a model's marks. Symbols and categories cross as indices, with `None` for the end.

use std::sync::Arc;

use numpy::IntoPyArray;
use pdfalearn::model::marked::{Categorical, Family, Law, Laws, Mixture};
use pdfalearn::{Model, StateId};
use pyo3::prelude::*;
use pythonize::pythonize;

use super::{Floats, PyModel, symbol};
use crate::data::PySample;
use crate::util::convert;
use crate::util::error::IntoPyResult;
use crate::util::job::PyJob;
use crate::util::vector::Vector;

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

/// `model` with a law for each of these states and symbols.
#[pyfunction]
fn with_laws(
    model: &PyModel,
    laws: Vec<(u32, Option<u32>, PyLaw)>,
    categories: Option<&Bound<'_, PyAny>>,
    seconds: bool,
    first_unmarked: bool,
) -> PyResult<PyModel> {
    let categories = categories.map(convert::alphabet).transpose()?.map(Arc::new);
    let size = categories.as_ref().map_or(0, |names| names.len() as u32);
    let by_edge = laws.into_iter().map(|(state, index, law)| {
        let law = match law {
            PyLaw::Real(law) => Law::Real(law.0),
            PyLaw::Category(excess) => Law::Category(Categorical { size, floor: 0.0, excess }),
        };
        ((StateId(state), symbol(index)), law)
    });
    let laws =
        Laws { by_edge: by_edge.collect(), categories, seconds, first_unmarked, ..Laws::default() };
    Model::from_steps(model.graph().clone(), laws).map(PyModel).py()
}

/// `model` with laws and a clock that are fitted to the marks of `sample`.
#[pyfunction]
fn fit(py: Python<'_>, model: &PyModel, sample: &PySample, job: &PyJob) -> PyResult<PyModel> {
    job.run(py, |job| Model::fit(model.graph().clone(), &sample.0, job)?.with_clock(&sample.0, job))
        .map(PyModel)
}

#[pyfunction]
fn has_law(model: &PyModel, state: u32, index: Option<u32>) -> bool {
    model.0.drawn_law(StateId(state), symbol(index)).is_some()
}

#[pyfunction]
fn law(model: &PyModel, state: u32, index: Option<u32>) -> Option<PyLaw> {
    model.0.drawn_law(StateId(state), symbol(index)).map(|law| match law {
        Law::Real(law) => PyLaw::Real(PyMixture(law.clone())),
        Law::Category(law) => PyLaw::Category(law.support()),
    })
}

#[derive(IntoPyObject)]
struct TypicalMarks<'py> {
    medians: Floats<'py>,
    means: Floats<'py>,
}

/// The median and the mean of the real marks on each step, or NaN where there is none.
#[pyfunction]
fn typical_marks<'py>(
    py: Python<'py>,
    model: &PyModel,
    steps: Vec<(u32, Option<u32>)>,
    job: &PyJob,
) -> PyResult<TypicalMarks<'py>> {
    let typical = |&(state, index): &_| match model.0.drawn_law(StateId(state), symbol(index)) {
        Some(Law::Real(law)) => (law.quantile(0.5), law.mean()),
        _ => (f64::NAN, f64::NAN),
    };
    let of_some = |steps: &[_]| Ok(steps.iter().map(typical).collect::<Vec<_>>());
    let found = job.run(py, |job| job.map(steps.chunks(256), of_some))?;
    let (medians, means): (Vec<_>, Vec<_>) = found.into_iter().flatten().unzip();
    Ok(TypicalMarks { medians: medians.into_pyarray(py), means: means.into_pyarray(py) })
}

#[pyfunction]
fn guards<'py>(py: Python<'py>, model: &PyModel) -> PyResult<Bound<'py, PyAny>> {
    Ok(pythonize(py, &model.0.guards())?)
}

/// The mean working and waiting time of each edge: in `sample`, or else as the model remembers them.
#[pyfunction]
fn activities<'py>(
    py: Python<'py>,
    model: &PyModel,
    sample: Option<&PySample>,
    job: &PyJob,
) -> PyResult<Bound<'py, PyAny>> {
    let found = match sample {
        Some(sample) => job.run(py, |job| model.graph().activities(&sample.0, job))?,
        None => model.0.laws().map_or(vec![], |laws| laws.activities.clone()),
    };
    Ok(pythonize(py, &found)?)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyMixture>()?;
    module.add_function(wrap_pyfunction!(with_laws, module)?)?;
    module.add_function(wrap_pyfunction!(guards, module)?)?;
    module.add_function(wrap_pyfunction!(activities, module)?)?;
    module.add_function(wrap_pyfunction!(fit, module)?)?;
    module.add_function(wrap_pyfunction!(has_law, module)?)?;
    module.add_function(wrap_pyfunction!(law, module)?)?;
    module.add_function(wrap_pyfunction!(typical_marks, module)?)
}
