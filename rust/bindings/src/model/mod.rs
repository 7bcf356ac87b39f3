//! The model. Symbols cross as indices into its alphabet, with `None` for the end.

pub mod distance;
pub mod marked;
pub mod questions;
pub mod walk;

use std::iter::zip;
use std::sync::Arc;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pdfalearn::{Edge, Model, Pdfa, Row, StateId, Symbol};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::data::PySample;
use crate::util::convert;
use crate::util::error::IntoPyResult;
use crate::util::job::PyJob;

pub type Floats<'py> = Bound<'py, PyArray1<f64>>;

#[pyclass(name = "Model", module = "pdfalearn._native", frozen, eq)]
#[derive(PartialEq)]
pub struct PyModel(pub Model);

#[pyclass(name = "Edge", module = "pdfalearn._native", frozen, get_all)]
pub struct PyEdge {
    index: Option<u32>,
    next: u32,
    probability: f64,
    count: u128,
}

impl From<Edge> for PyEdge {
    fn from(Edge { symbol, next, probability, count }: Edge) -> Self {
        Self { index: index(symbol), next: next.0, probability, count }
    }
}

/// What a state, or a row that states back off to, stores.
#[derive(IntoPyObject)]
struct PyRow {
    edges: Vec<PyEdge>,
    backoff: Option<u32>,
    weight: f64,
}

#[derive(IntoPyObject)]
struct PyTraining {
    traces: u64,
    originals: Option<u64>,
    open: u64,
    with_symbol: Vec<u64>,
    first_symbols: Option<Vec<u32>>,
}

#[derive(IntoPyObject)]
struct LikelyTrace {
    indices: Vec<u32>,
    probability: f64,
}

/// The symbol with this index, or the end for `None`.
pub fn symbol(index: Option<u32>) -> Symbol {
    index.map_or(Symbol::END, Symbol)
}

/// A symbol's index, or `None` for the end.
pub fn index(symbol: Symbol) -> Option<u32> {
    (symbol != Symbol::END).then_some(symbol.0)
}

fn edges(edges: impl IntoIterator<Item = Edge>) -> Vec<PyEdge> {
    edges.into_iter().map(PyEdge::from).collect()
}

impl From<Pdfa> for PyModel {
    fn from(pdfa: Pdfa) -> Self {
        Self(pdfa.into())
    }
}

impl PyModel {
    /// The automaton that draws the symbols.
    pub fn graph(&self) -> &Arc<Pdfa> {
        self.0.pdfa()
    }

    /// A state, which may be the final one.
    fn state(&self, number: u32) -> PyResult<StateId> {
        let known = StateId(number) <= self.graph().final_state();
        known.then_some(StateId(number)).ok_or_else(|| PyIndexError::new_err(number))
    }
}

#[pymethods]
impl PyModel {
    /// A model without marks, from each state's symbols, next states and probabilities.
    #[new]
    fn new(
        symbols: &Bound<'_, PyAny>,
        states: Vec<Vec<(Option<u32>, u32, f64)>>,
    ) -> PyResult<Self> {
        let edge =
            |(index, next, probability)| Edge::new(symbol(index), StateId(next), probability);
        let row = |edges: Vec<_>| Row::from(edges.into_iter().map(edge).collect::<Vec<_>>());
        let states = states.into_iter().map(row).collect();
        Pdfa::new(convert::alphabet(symbols)?.into(), states, vec![]).map(Self::from).py()
    }

    /// The model with these edges, which are columns. The symbol -1 is the end.
    #[staticmethod]
    fn from_edges(
        symbols: &Bound<'_, PyAny>,
        states: PyReadonlyArray1<'_, i64>,
        indices: PyReadonlyArray1<'_, i64>,
        targets: PyReadonlyArray1<'_, i64>,
        probabilities: PyReadonlyArray1<'_, f64>,
        counts: PyReadonlyArray1<'_, u64>,
    ) -> PyResult<Self> {
        let steps = zip(states.as_slice()?, zip(indices.as_slice()?, targets.as_slice()?));
        let weights = zip(probabilities.as_slice()?, counts.as_slice()?);
        let mut rows: Vec<Vec<Edge>> = vec![];
        for ((&state, (&index, &next)), (&probability, &count)) in zip(steps, weights) {
            let (state, next) = (u32::try_from(state)? as usize, StateId(next.try_into()?));
            rows.resize_with(rows.len().max(state + 1), Vec::new);
            let edge = Edge::new(symbol(index.try_into().ok()), next, probability);
            rows[state].push(Edge { count: count.into(), ..edge });
        }
        let rows = rows.into_iter().map(Row::from).collect();
        Pdfa::new(convert::alphabet(symbols)?.into(), rows, vec![]).map(Self::from).py()
    }

    #[staticmethod]
    fn from_json(py: Python<'_>, json: &str) -> PyResult<Self> {
        py.detach(|| Model::from_json(json)).map(Self).py()
    }

    fn to_json(&self, py: Python<'_>, report: Option<&str>) -> PyResult<String> {
        py.detach(|| self.0.to_json(report)).py()
    }

    fn without_marks(&self) -> Self {
        Self(self.graph().clone().into())
    }

    fn has_marks(&self) -> bool {
        self.0.laws().is_some()
    }

    fn categories<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyTuple>>> {
        self.0.categories().map(|names| convert::names(py, names)).transpose()
    }

    fn seconds(&self) -> bool {
        self.0.laws().is_some_and(|laws| laws.seconds)
    }

    fn first_unmarked(&self) -> bool {
        self.0.first_unmarked()
    }

    fn has_clock(&self) -> bool {
        self.0.has_clock()
    }

    fn has_activities(&self) -> bool {
        self.0.has_activities()
    }

    fn nb_states(&self) -> usize {
        self.graph().nb_states()
    }

    fn symbols<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        convert::names(py, self.graph().alphabet())
    }

    fn has_counts(&self) -> bool {
        self.graph().has_counts()
    }

    fn training(&self) -> Option<PyTraining> {
        self.graph().training().map(|training| PyTraining {
            traces: training.traces,
            originals: training.originals,
            open: training.open,
            with_symbol: training.with_symbol.clone(),
            first_symbols: training.first_symbols.clone(),
        })
    }

    fn rows(&self) -> Vec<PyRow> {
        let row = |row: &Row| PyRow {
            edges: edges(row.edges.iter().copied()),
            backoff: row.backoff.map(|backoff| backoff.row.0),
            weight: row.backoff.map_or(0.0, |backoff| backoff.weight),
        };
        self.graph().rows().iter().map(row).collect()
    }

    fn stored(&self, state: u32) -> PyResult<Vec<PyEdge>> {
        Ok(edges(self.graph().row(self.state(state)?).edges.iter().copied()))
    }

    fn transitions(&self, state: u32) -> PyResult<Vec<PyEdge>> {
        Ok(edges(self.graph().transitions(self.state(state)?)))
    }

    fn step(&self, state: u32, index: Option<u32>) -> PyResult<Option<PyEdge>> {
        Ok(self.graph().step(self.state(state)?, symbol(index)).map(PyEdge::from))
    }

    fn path(&self, trace: Vec<Option<u32>>) -> Vec<PyEdge> {
        edges(self.graph().path(trace.into_iter().map(symbol)))
    }

    fn log_probabilities<'py>(
        &self,
        py: Python<'py>,
        sample: &PySample,
        complete: bool,
        job: &PyJob,
    ) -> PyResult<Floats<'py>> {
        let steps = sample.0.nb_events() + sample.0.len();
        let scores =
            job.run_sized(py, steps, |job| self.0.log_probabilities(&sample.0, complete, job))?;
        Ok(scores.into_pyarray(py))
    }

    fn sample(
        &self,
        py: Python<'_>,
        prefix: Vec<u32>,
        n: usize,
        seed: u64,
        job: &PyJob,
    ) -> PyResult<PySample> {
        let prefix: Vec<Symbol> = bytemuck::cast_vec(prefix);
        // What follows a prefix may be much longer than a usual trace.
        let steps = match prefix[..] {
            [] => (n as f64 * (self.expected_length(py, job)? + 1.0)) as usize,
            _ => usize::MAX,
        };
        job.run_sized(py, steps, |job| self.0.sample(&prefix, n, seed, job)).map(PySample)
    }

    fn refit(&self, py: Python<'_>, sample: &PySample, job: &PyJob) -> PyResult<Self> {
        job.run(py, |job| pdfalearn::learn::refit(self.graph(), &sample.0, job)).map(Self)
    }

    fn open_probabilities<'py>(
        &self,
        py: Python<'py>,
        sample: &PySample,
        job: &PyJob,
    ) -> PyResult<Floats<'py>> {
        Ok(job.run(py, |job| self.graph().open_probabilities(&sample.0, job))?.into_pyarray(py))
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
        py.detach(adjust).map(Self).py()
    }

    fn skipping(
        &self,
        py: Python<'_>,
        index: Option<u32>,
        state: Option<u32>,
        job: &PyJob,
    ) -> PyResult<Self> {
        job.run(py, |job| self.0.skipping(symbol(index), state.map(StateId), job)).map(Self)
    }

    fn unseen_steps_beside(
        &self,
        py: Python<'_>,
        index: Option<u32>,
        original: &Self,
        job: &PyJob,
    ) -> PyResult<f64> {
        job.run(py, |job| self.graph().unseen_steps_beside(symbol(index), original.graph(), job))
    }

    fn expected_visits(&self, py: Python<'_>, job: &PyJob) -> PyResult<Vec<f64>> {
        job.run(py, |job| self.graph().expected_visits(job).map(<[f64]>::to_vec))
    }

    fn expected_length(&self, py: Python<'_>, job: &PyJob) -> PyResult<f64> {
        let pdfa = self.graph();
        job.run_sized(py, pdfa.nb_states().saturating_pow(2), |job| pdfa.expected_length(job))
    }

    fn entropy(&self, py: Python<'_>, job: &PyJob) -> PyResult<f64> {
        job.run(py, |job| self.graph().entropy(job))
    }

    fn most_probable(&self, py: Python<'_>, k: usize, job: &PyJob) -> PyResult<Vec<LikelyTrace>> {
        let traces = job.run(py, |job| self.graph().most_probable(k, job))?.into_iter();
        let named =
            |(trace, probability)| LikelyTrace { indices: bytemuck::cast_vec(trace), probability };
        Ok(traces.map(named).collect())
    }
}
