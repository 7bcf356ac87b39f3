//! Classifiers, and the sparse matrices on which kinds of traces are found.

use numpy::{IntoPyArray, PyArray1};
use pdfalearn::classify::{Classifier, Evidence, FEATURES, Patterns, Query, SITUATIONS};
use pdfalearn::learn::{self, LabelTest, Options, Parameters};
use pdfalearn::model::Walk;
use pdfalearn::numeric::sparse::SparseRows;
use pdfalearn::util::store;
use pdfalearn::{Sample, Symbol};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pythonize::{depythonize, pythonize};

use crate::data::PySample;
use crate::model::{Floats, PyModel};
use crate::util::error::IntoPyResult;
use crate::util::job::PyJob;
use crate::util::vector::Vector;

fn samples(parts: &[PyRef<'_, PySample>]) -> Vec<Sample> {
    parts.iter().map(|part| part.0.clone()).collect()
}

/// The default learner's model of each part, learned side by side. Without `select`, it tries no
/// other structure and no restart.
#[pyfunction]
fn learn_each(
    py: Python<'_>,
    parts: Vec<PyRef<'_, PySample>>,
    max_states: Option<usize>,
    select: bool,
    job: &PyJob,
) -> PyResult<Vec<PyModel>> {
    let parameters = Parameters { restart: select, ..Parameters::default() };
    let options = Options { max_states, select, parameters, ..Options::default() };
    let parts = samples(&parts);
    job.run(py, |job| job.map(&parts, |part| learn::learn(part, &options, job).map(PyModel)))
}

#[pyfunction]
fn learn_labelled(
    py: Python<'_>,
    parts: Vec<PyRef<'_, PySample>>,
    error_rate: f64,
    symbol_weight: f64,
    threshold: f64,
    job: &PyJob,
) -> PyResult<PyModel> {
    let (parts, test) = (samples(&parts), LabelTest { error_rate, symbol_weight, threshold });
    job.run(py, |job| learn::learn_labelled(&parts, test, job)).map(PyModel::from)
}

#[pyclass(name = "Evidence", module = "pdfalearn._native.classify", frozen)]
struct PyEvidence(Evidence);

#[derive(IntoPyObject)]
struct PyFeatures<'py> {
    situations: Bound<'py, PyArray1<usize>>,
    values: Floats<'py>,
}

#[pymethods]
impl PyEvidence {
    #[new]
    fn new(models: Vec<PyRef<'_, PyModel>>, traces: Vec<u64>) -> PyResult<Self> {
        Evidence::new(models.iter().map(|model| model.0.clone()).collect(), traces).map(Self).py()
    }

    #[staticmethod]
    fn fit(
        py: Python<'_>,
        models: Vec<PyRef<'_, PyModel>>,
        parts: Vec<PyRef<'_, PySample>>,
        graphs: Vec<PyRef<'_, PyModel>>,
        job: &PyJob,
    ) -> PyResult<Self> {
        let (models, parts) = (models.iter().map(|own| own.0.clone()).collect(), samples(&parts));
        let graphs = graphs.iter().map(|graph| pdfalearn::Pdfa::clone(graph.graph())).collect();
        job.run(py, |job| Evidence::fit(models, &parts, graphs, job)).map(Self)
    }

    fn bagged(&self, others: Vec<PyRef<'_, Self>>) -> PyResult<Self> {
        let others: Vec<_> = others.iter().map(|other| &other.0).collect();
        self.0.clone().bagged(&others).map(Self).py()
    }

    /// The features of `rows`, each taken as running after so many symbols, or whole for −1.
    fn features<'py>(
        &self,
        py: Python<'py>,
        sample: &PySample,
        rows: Vec<usize>,
        lengths: Vec<i64>,
        job: &PyJob,
    ) -> PyResult<PyFeatures<'py>> {
        let query = |(row, length)| Query { row, running_at: usize::try_from(length).ok() };
        let queries: Vec<Query> = rows.into_iter().zip(lengths).map(query).collect();
        let (situations, values) =
            job.run(py, |job| self.0.reader(&sample.0)?.features(&queries, job))?;
        Ok(PyFeatures { situations: situations.into_pyarray(py), values: values.into_pyarray(py) })
    }
}

#[pyclass(name = "Classifier", module = "pdfalearn._native.classify", frozen, eq)]
#[derive(PartialEq)]
struct PyClassifier(Classifier);

#[pymethods]
impl PyClassifier {
    #[new]
    fn new(
        classes: &Bound<'_, PyAny>,
        evidence: &PyEvidence,
        weights: [Vec<[f64; FEATURES + 1]>; SITUATIONS],
    ) -> PyResult<Self> {
        Classifier::new(depythonize(classes)?, evidence.0.clone(), weights).map(Self).py()
    }

    #[staticmethod]
    fn from_json(py: Python<'_>, json: &str) -> PyResult<Self> {
        py.detach(|| store::from_json(json)).map(Self).py()
    }

    fn to_json(&self, py: Python<'_>, report: Option<&str>) -> PyResult<String> {
        py.detach(|| store::to_json(&self.0, report)).py()
    }

    fn classes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, self.0.classes())?)
    }

    fn models(&self) -> Vec<PyModel> {
        self.0.evidence().models.iter().cloned().map(PyModel).collect()
    }

    fn probabilities<'py>(
        &self,
        py: Python<'py>,
        sample: &PySample,
        complete: bool,
        job: &PyJob,
    ) -> PyResult<Floats<'py>> {
        Ok(job.run(py, |job| self.0.probabilities(&sample.0, complete, job))?.into_pyarray(py))
    }

    fn terms(&self, py: Python<'_>, sample: &PySample, complete: bool) -> PyResult<Vec<Vec<f64>>> {
        py.detach(|| self.0.terms(&sample.0, complete)).py()
    }
}

/// A matrix with a row for each trace. Where it counts steps, each column has a context and a symbol.
#[pyclass(name = "Matrix", module = "pdfalearn._native.classify", frozen)]
struct PyMatrix {
    rows: SparseRows,
    keys: Vec<u64>,
}

fn key(context: u32, symbol: Symbol) -> u64 {
    u64::from(context) << 32 | u64::from(symbol.0)
}

impl PyMatrix {
    fn counting(py: Python<'_>, rows: usize, keys: impl Fn(usize, &mut Vec<u64>) + Send) -> Self {
        let (rows, keys) = py.detach(move || SparseRows::counting(rows, keys));
        Self { rows, keys }
    }

    fn product<'py>(
        dense: &Vector<'py, f64>,
        rows: usize,
        size: usize,
        multiply: impl FnOnce(&[f64]) -> Vec<f64> + Send,
    ) -> PyResult<Floats<'py>> {
        let (py, dense) = (dense.py(), dense.as_slice()?);
        if size == 0 || dense.len() != rows * size {
            return Err(PyValueError::new_err("the matrices' shapes do not fit"));
        }
        Ok(py.detach(|| multiply(dense)).into_pyarray(py))
    }
}

#[pymethods]
impl PyMatrix {
    /// The steps on a model's graph. A context is a state.
    #[staticmethod]
    fn of_steps(py: Python<'_>, model: &PyModel, sample: &PySample) -> Self {
        let walk = &Walk::new(model.graph(), &sample.0);
        Self::counting(py, sample.0.len(), |row, keys| {
            walk.follow(row, |step| keys.push(key(step.state.0, step.symbol)));
        })
    }

    /// The steps whose context is the symbol before them or, unless `pairs`, always the same.
    #[staticmethod]
    fn of_symbols(py: Python<'_>, sample: &PySample, pairs: bool) -> Self {
        let sample = &sample.0;
        Self::counting(py, sample.len(), |row, keys| {
            let (end, mut last) = ((!sample.is_open(row)).then_some(Symbol::END), Symbol::END);
            for symbol in sample.word(row).iter().copied().chain(end) {
                keys.push(key(if pairs { last.0 } else { 0 }, symbol));
                last = symbol;
            }
        })
    }

    /// The tf-idf vectors of the symbols and their pairs.
    #[staticmethod]
    fn of_patterns(py: Python<'_>, sample: &PySample) -> Self {
        let vectors = py.detach(|| Patterns { run: 2, gap: 0 }.vectors(&sample.0, usize::MAX));
        Self { rows: vectors.matrix, keys: vec![] }
    }

    /// Each column's context, with −1 for the start.
    fn contexts<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<i32>> {
        PyArray1::from_iter(py, self.keys.iter().map(|key| (key >> 32) as i32))
    }

    /// Each column's symbol, with −1 for the end.
    fn symbols<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<i32>> {
        PyArray1::from_iter(py, self.keys.iter().map(|&key| key as i32))
    }

    fn presence(&self) -> Self {
        Self { rows: self.rows.presence(), keys: self.keys.clone() }
    }

    fn times<'py>(&self, dense: Vector<'py, f64>, size: usize) -> PyResult<Floats<'py>> {
        Self::product(&dense, self.rows.width(), size, |dense| self.rows.times(dense, size))
    }

    fn transposed_times<'py>(&self, dense: Vector<'py, f64>, size: usize) -> PyResult<Floats<'py>> {
        let multiply = |dense: &[f64]| self.rows.transposed_times(dense, size);
        Self::product(&dense, self.rows.height(), size, multiply)
    }
}

/// The log of the gamma function of each value.
#[pyfunction]
fn log_gamma<'py>(values: Vector<'py, f64>) -> Floats<'py> {
    let of = |value: &f64| pdfalearn::numeric::contingency::log_factorial(value - 1.0);
    PyArray1::from_iter(values.py(), values.as_array().iter().map(of))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyClassifier>()?;
    module.add_class::<PyEvidence>()?;
    module.add_class::<PyMatrix>()?;
    module.add("FEATURES", FEATURES)?;
    module.add_function(wrap_pyfunction!(learn_each, module)?)?;
    module.add_function(wrap_pyfunction!(learn_labelled, module)?)?;
    module.add_function(wrap_pyfunction!(log_gamma, module)?)
}
