//! Bindings of `pdfalearn::pac`.

use std::sync::{Arc, OnceLock};

use pdfalearn::pac::{self, Certified, Growth, Simulation, Test};
use pdfalearn::stats::discrepancy::{AnyCategories, HalfLines, MarkSets, OneCategory};
use pdfalearn::{Error, Sample, Trie};
use pyo3::prelude::*;

use crate::data::PySample;
use crate::model::PyModel;
use crate::util::convert;
use crate::util::error::IntoPyResult;
use crate::util::job::PyJob;

/// Traces that were drawn, or a model with how many to simulate and a seed.
#[derive(FromPyObject)]
enum Words {
    Recorded(Py<PySample>),
    Simulated(Py<PyModel>, u128, u64),
}

/// Evaluates `$work` with `$counts` bound to either kind of traces, whose types differ.
macro_rules! with_counts {
    ($words:expr, $job:expr, |$counts:ident| $work:expr) => {
        match $words {
            Words::Recorded(sample) => {
                Trie::new(&sample.get().0, None, $job).and_then(|$counts| $work)
            }
            Words::Simulated(model, n, seed) => {
                Simulation::new(model.get().graph(), *n, *seed).and_then(|$counts| $work)
            }
        }
    };
}

#[derive(IntoPyObject)]
struct PyEstimated {
    model: PyModel,
    left_graph: u128,
}

#[pyclass(name = "Growth", module = "pdfalearn._native.pac")]
struct PyGrowth(Growth);

#[pymethods]
impl PyGrowth {
    #[new]
    fn new(mu: f64, m0: u128, n: usize, counts_final: bool) -> Self {
        let bound =
            if counts_final { pac::Bound::WithFinal(n) } else { pac::Bound::WithoutFinal(n) };
        Self(Growth::new(mu, m0, bound))
    }

    fn grow(
        &mut self,
        py: Python<'_>,
        words: Words,
        max_edges: Option<usize>,
        job: &PyJob,
    ) -> PyResult<usize> {
        let max_edges = max_edges.unwrap_or(usize::MAX);
        job.run(py, |job| with_counts!(&words, job, |counts| self.0.grow(counts, max_edges, job)))
    }

    fn has_stops(&self) -> bool {
        self.0.has_stops()
    }

    fn can_end(&self) -> bool {
        self.0.can_end()
    }

    fn needs_ground(&self, nb_symbols: usize) -> bool {
        self.0.graph().needs_ground(nb_symbols)
    }

    fn estimate(
        &self,
        py: Python<'_>,
        words: Words,
        symbols: &Bound<'_, PyAny>,
        job: &PyJob,
    ) -> PyResult<Option<PyEstimated>> {
        let (graph, alphabet) = (self.0.graph(), Arc::new(convert::alphabet(symbols)?));
        let found = job.run(py, |job| {
            with_counts!(&words, job, |counts| pac::estimate(graph, counts, alphabet, job))
        })?;
        Ok(found
            .map(|found| PyEstimated { model: found.model.into(), left_graph: found.left_graph }))
    }

    fn smoothed(&self, symbols: &Bound<'_, PyAny>, gamma_min: f64) -> PyResult<PyModel> {
        let alphabet = convert::alphabet(symbols)?.into();
        self.0.graph().smoothed(alphabet, |_| gamma_min).map(PyModel::from).py()
    }
}

#[pyfunction]
fn ron_singer_tishby(
    py: Python<'_>,
    sample: &PySample,
    mu: f64,
    m0: u128,
    gamma_min: f64,
    job: &PyJob,
) -> PyResult<PyModel> {
    job.run(py, |job| pac::ron_singer_tishby(&sample.0, mu, m0, gamma_min, job)).map(PyModel::from)
}

/// The name of the test's sets of marks, and the range of the rates.
type MarkOptions = (String, Option<(f64, f64)>);

#[derive(IntoPyObject)]
struct PyCertified {
    model: PyModel,
    certified_states: usize,
}

/// `test(a, b, delta)` says if they differ.
#[pyfunction]
fn balle(
    sample: &Bound<'_, PySample>,
    n: usize,
    delta: f64,
    marks: Option<MarkOptions>,
    test: Option<Py<PyAny>>,
    smoothing: bool,
    job: &PyJob,
) -> PyResult<PyCertified> {
    let (py, sample) = (sample.py(), &sample.get().0);
    let learn = |test: Test, job: &pdfalearn::Job| {
        let found = Certified::new(sample, n, delta, test, job)?;
        let model = match marks {
            Some((_, rates)) => PyModel(found.gpdfa(sample, rates, smoothing, job)?),
            None => found.pdfa(smoothing)?.into(),
        };
        Ok(PyCertified { model, certified_states: found.nb_states() })
    };
    let Some(test) = test else {
        let known: [&dyn MarkSets; 3] = [&OneCategory, &AnyCategories, &HalfLines];
        let sets = marks.as_ref().and_then(|marks| known.into_iter().find(|s| s.name() == marks.0));
        return job.run(py, |job| learn(Test::Discrepancy(sets), job));
    };
    let raised = OnceLock::new();
    let distinct = |a: &Sample, b: &Sample, level: f64| {
        let arguments = (PySample(a.clone()), PySample(b.clone()), level);
        Python::attach(|py| test.call1(py, arguments)?.is_truthy(py)).map_err(|error| {
            raised.get_or_init(|| error);
            Error::Cancelled
        })
    };
    // A user's test runs on the user's thread, where it also notices Ctrl-C.
    let learned = job.run_sized(py, 0, |job| learn(Test::Own(&distinct), job));
    raised.into_inner().map_or(learned, Err)
}

#[pyfunction]
fn sample_counts(
    py: Python<'_>,
    model: &PyModel,
    n: u64,
    seed: u64,
    job: &PyJob,
) -> PyResult<PySample> {
    job.run(py, |job| pac::sample_counts(model.graph(), n, seed, job)).map(PySample)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyGrowth>()?;
    module.add_function(wrap_pyfunction!(balle, module)?)?;
    module.add_function(wrap_pyfunction!(ron_singer_tishby, module)?)?;
    module.add_function(wrap_pyfunction!(sample_counts, module)?)
}
