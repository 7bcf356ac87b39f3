//! Bindings of `pdfalearn::certify`. Symbols cross by name, with `None` for the end.

use pdfalearn::certify::{self as core, Bounds, EventBounds, Misfits, Options};
use pdfalearn::stats::discrepancy::{Discrepancy, MarkSet};
use pdfalearn::stats::structure::{ContextMisfit, Effort, Future, Misfit, Past};
use pdfalearn::{Alphabet, Symbol};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use pythonize::pythonize;

use crate::data::PySample;
use crate::model::PyModel;
use crate::util::convert;
use crate::util::job::PyJob;

type Name<'py> = Option<Bound<'py, PyAny>>;

/// A fact about a visit. Its kind says which of a number and symbols it has.
#[derive(IntoPyObject)]
struct Fact<'py> {
    kind: &'static str,
    number: u32,
    symbols: Vec<Name<'py>>,
}

#[derive(IntoPyObject)]
struct PyMisfit<'py> {
    state: u32,
    past: Fact<'py>,
    other: Option<Fact<'py>>,
    future: Fact<'py>,
    sizes: [u64; 2],
    hits: [u64; 2],
    pvalue: f64,
}

/// An event, with its share of the traces and its probability in the model.
#[derive(IntoPyObject)]
struct PyWitness<'py> {
    symbols: Vec<Name<'py>>,
    at_most: Option<f64>,
    categories: Option<Vec<Name<'py>>>,
    share: f64,
    probability: f64,
}

#[derive(IntoPyObject)]
struct PyBounds<'py> {
    low: f64,
    high: f64,
    witness: Option<PyWitness<'py>>,
}

struct Names<'py>(Bound<'py, PyTuple>);

impl<'py> Names<'py> {
    fn new(py: Python<'py>, alphabet: &Alphabet) -> PyResult<Self> {
        convert::names(py, alphabet).map(Self)
    }

    /// END is past the last name.
    fn of(&self, symbols: &[Symbol]) -> Vec<Name<'py>> {
        symbols.iter().map(|symbol| self.0.get_item(symbol.index()).ok()).collect()
    }

    fn fact(&self, kind: &'static str, number: u32, symbols: &[Symbol]) -> Fact<'py> {
        Fact { kind, number, symbols: self.of(symbols) }
    }

    fn past(&self, past: Past) -> Fact<'py> {
        match past {
            Past::Seen(symbol) => self.fact("seen", 0, &[symbol]),
            Past::Back(1, symbol) => self.fact("recent", 0, &[symbol]),
            Past::Back(steps, symbol) => self.fact("back", steps, &[symbol]),
            Past::Entered(state, symbol) => self.fact("entered", state.0, &[symbol]),
            Past::Began(symbol) => self.fact("began", 0, &[symbol]),
            Past::Position(0) => self.fact("start", 0, &[]),
            Past::Position(position) => self.fact("position", position, &[]),
            Past::Odd(symbol) => self.fact("odd", 0, &[symbol]),
            Past::Times(times, symbol) => self.fact("times", times, &[symbol]),
        }
    }

    fn future(&self, future: Future) -> Fact<'py> {
        match future {
            Future::Next(Symbol::END) => self.fact("stop", 0, &[]),
            Future::Next(symbol) => self.fact("next", 0, &[symbol]),
            Future::Ahead(steps, symbol) => self.fact("ahead", steps, &[symbol]),
            Future::Within(steps) => self.fact("within", steps, &[]),
            Future::Last(symbol) => self.fact("last", 0, &[symbol]),
        }
    }

    fn misfit(&self, &Misfit { claim, sizes, hits, pvalue }: &Misfit) -> PyMisfit<'py> {
        let (past, other) = (self.past(claim.past), claim.other.map(|past| self.past(past)));
        let (state, future) = (claim.state.0, self.future(claim.future));
        PyMisfit { state, past, other, future, sizes, hits, pvalue }
    }

    fn context_misfit(&self, misfit: &ContextMisfit) -> PyMisfit<'py> {
        let &ContextMisfit { state, ref context, is_whole, next, sizes, hits, pvalue } = misfit;
        let kind = match is_whole {
            true if context.is_empty() => "start",
            true => "whole",
            false => "recent",
        };
        let (past, future) = (self.fact(kind, 0, context), self.future(Future::Next(next)));
        PyMisfit { state: state.0, past, other: None, future, sizes, hits, pvalue }
    }
}

fn marked_witness<'py>(py: Python<'py>, found: &Discrepancy) -> PyResult<PyWitness<'py>> {
    let (at_most, categories) = match (&found.event.marks, &found.categories) {
        (MarkSet::AtMost(mark), _) => (Some(*mark), None),
        (MarkSet::Categories(set), Some(names)) => (None, Some(Names::new(py, names)?.of(set))),
        _ => (None, None),
    };
    let [share, probability] = [0, 1].map(|i| found.counts[i] as f64 / found.sizes[i] as f64);
    let symbols = Names::new(py, &found.alphabet)?.of(&found.event.symbols);
    Ok(PyWitness { symbols, at_most, categories, share, probability })
}

fn event_bounds(py: Python<'_>, found: EventBounds) -> PyResult<PyBounds<'_>> {
    let witness = found.witness.map(|witness| marked_witness(py, &witness)).transpose()?;
    Ok(PyBounds { low: found.bounds.low, high: found.bounds.high, witness })
}

#[derive(IntoPyObject)]
struct PyCertificate<'py> {
    tv_low: f64,
    tv_high: Bound<'py, PyAny>,
    prefix_linf: PyBounds<'py>,
    marks: Option<PyBounds<'py>>,
    duration: Option<PyBounds<'py>>,
    singletons: u64,
    risk: f64,
}

#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "they are the Python function's")]
fn certify<'py>(
    model: &Bound<'py, PyModel>,
    sample: &PySample,
    delta: f64,
    mu: Option<f64>,
    depth: Option<usize>,
    fresh: bool,
    seed: u64,
    job: &PyJob,
) -> PyResult<PyCertificate<'py>> {
    let (py, model, options) = (model.py(), &model.get().0, Options { delta, mu, depth });
    let found = job.run(py, |job| core::certify(model, &sample.0, options, fresh, seed, job))?;
    let core::Witness { symbols, share, probability } = found.witness;
    let symbols = Names::new(py, &found.alphabet)?.of(&symbols);
    let witness = Some(PyWitness { symbols, at_most: None, categories: None, share, probability });
    let Bounds { low, high } = found.prefix_linf;
    Ok(PyCertificate {
        tv_low: found.variation_low,
        tv_high: pythonize(py, &found.variation_high)?,
        prefix_linf: PyBounds { low, high, witness },
        marks: found.marks.map(|found| event_bounds(py, found)).transpose()?,
        duration: found.duration.map(|found| event_bounds(py, found)).transpose()?,
        singletons: found.singletons,
        risk: found.risk,
    })
}

#[pyfunction]
fn variation_ceiling<'py>(
    py: Python<'py>,
    model: &PyModel,
    sample: &PySample,
    delta: f64,
    mu: Option<f64>,
    depth: Option<usize>,
    job: &PyJob,
) -> PyResult<Bound<'py, PyAny>> {
    let options = Options { delta, mu, depth };
    let found =
        job.run(py, |job| core::variation_ceiling(model.graph(), &sample.0, options, job))?;
    Ok(pythonize(py, &found)?)
}

#[pyfunction]
fn is_learned_from(
    py: Python<'_>,
    model: &PyModel,
    sample: &PySample,
    job: &PyJob,
) -> PyResult<bool> {
    job.run(py, |job| core::is_learned_from(model.graph(), &sample.0, job))
}

#[derive(IntoPyObject)]
struct PyMissingEdge<'py> {
    state: u32,
    step: Fact<'py>,
    count: u64,
}

#[derive(IntoPyObject)]
struct PyGraphTest<'py> {
    missing_edges: Vec<PyMissingEdge<'py>>,
    misfits: Vec<PyMisfit<'py>>,
}

/// The structure tests. A `quick` one reads a bounded part of the traces, and lists no missing edge.
#[pyfunction]
fn test_graph<'py>(
    py: Python<'py>,
    model: &PyModel,
    sample: &PySample,
    quick: bool,
    seed: u64,
    job: &PyJob,
) -> PyResult<PyGraphTest<'py>> {
    let (model, sample) = (model.graph(), &sample.0);
    let (missing, Misfits { by_traces, by_visits }) = job.run(py, |job| {
        let missing = if quick { vec![] } else { core::missing_edges(model, sample, job)? };
        let effort = if quick { Effort::QUICK } else { Effort::FULL };
        Ok((missing, Misfits::new(model, sample, effort, seed, job)?))
    })?;
    let names = Names::new(py, &model.alphabet().extended(sample.alphabet()))?;
    let missing_edges = missing.iter().map(|edge| {
        let step = names.future(Future::Next(edge.symbol));
        PyMissingEdge { state: edge.state.0, step, count: edge.count }
    });
    let misfits = (by_traces.iter().map(|misfit| names.misfit(misfit)))
        .chain(by_visits.misfits.iter().map(|misfit| names.context_misfit(misfit)));
    Ok(PyGraphTest { missing_edges: missing_edges.collect(), misfits: misfits.collect() })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(certify, module)?)?;
    module.add_function(wrap_pyfunction!(is_learned_from, module)?)?;
    module.add_function(wrap_pyfunction!(test_graph, module)?)?;
    module.add_function(wrap_pyfunction!(variation_ceiling, module)?)
}
