//! Bindings of `pdfalearn::certify`. Symbols cross by name, with `None` for the end.

use pdfalearn::certify::{self as core, Ceiling, Options};
use pdfalearn::stats::structure::{self, Effort, Future, Misfit, Past};
use pdfalearn::{Alphabet, Symbol};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::data::PySample;
use crate::model::PyModel;
use crate::util::convert;
use crate::util::job::PyJob;

type Name<'py> = Option<Bound<'py, PyAny>>;
/// A fact about a visit: its kind, and a number and a symbol where the kind has them.
type Fact<'py> = (&'static str, u32, Name<'py>);
/// The state, the past, the other past, the future, the sizes, the hits and the p-value.
type PyMisfit<'py> = (u32, Fact<'py>, Option<Fact<'py>>, Fact<'py>, [u64; 2], [u64; 2], f64);
/// The bound for any source; and with `mu` the bound, the edges passed and the share outside them.
type PyCeiling = (f64, Option<(f64, usize, f64)>);

struct Names<'py>(Bound<'py, PyTuple>);

impl<'py> Names<'py> {
    fn new(py: Python<'py>, alphabet: &Alphabet) -> PyResult<Self> {
        convert::names(py, alphabet).map(Self)
    }

    /// END is past the last name.
    fn of(&self, symbol: Symbol) -> Name<'py> {
        self.0.get_item(symbol.index()).ok()
    }

    fn past(&self, past: Past) -> Fact<'py> {
        match past {
            Past::Seen(symbol) => ("seen", 0, self.of(symbol)),
            Past::Back(steps, symbol) => ("back", steps, self.of(symbol)),
            Past::Entered(state, symbol) => ("entered", state.0, self.of(symbol)),
            Past::Began(symbol) => ("began", 0, self.of(symbol)),
            Past::Position(position) => ("position", position, None),
            Past::Odd(symbol) => ("odd", 0, self.of(symbol)),
            Past::Times(times, symbol) => ("times", times, self.of(symbol)),
        }
    }

    fn misfit(&self, &Misfit { claim, sizes, hits, pvalue }: &Misfit) -> PyMisfit<'py> {
        let future = match claim.future {
            Future::Next(symbol) => ("next", 0, self.of(symbol)),
            Future::Ahead(steps, symbol) => ("ahead", steps, self.of(symbol)),
            Future::Within(steps) => ("within", steps, None),
            Future::Last(symbol) => ("last", 0, self.of(symbol)),
        };
        let other = claim.other.map(|past| self.past(past));
        (claim.state.0, self.past(claim.past), other, future, sizes, hits, pvalue)
    }
}

fn ceiling(found: Ceiling) -> PyCeiling {
    (found.any_source, found.distinguishable.map(|with| (with.bound, with.edges, with.outside)))
}

#[derive(IntoPyObject)]
struct Found<'py> {
    tv_low: f64,
    tv_high: PyCeiling,
    prefix_linf: [f64; 2],
    /// The prefix, its share of the words, and its probability.
    witness: (Vec<Name<'py>>, f64, f64),
    singletons: u64,
    missing_edges: Vec<(u32, Name<'py>, u64)>,
    misfits: Vec<PyMisfit<'py>>,
    learned_from: bool,
}

#[pyfunction]
fn certify<'py>(
    model: &Bound<'py, PyModel>,
    sample: &PySample,
    delta: f64,
    mu: Option<f64>,
    structure: bool,
    seed: u64,
    job: &PyJob,
) -> PyResult<Found<'py>> {
    let (py, model, options) =
        (model.py(), model.get().graph(), Options { delta, mu, structure, seed });
    let found = job.run(py, |job| core::certify(model, &sample.0, options, job))?;
    let names = Names::new(py, &found.alphabet)?;
    let prefix = found.witness.symbols.iter().map(|&symbol| names.of(symbol)).collect();
    let missing = found.missing_edges.iter();
    Ok(Found {
        tv_low: found.variation_low,
        tv_high: ceiling(found.variation_high),
        prefix_linf: found.prefix_linf,
        witness: (prefix, found.witness.share, found.witness.probability),
        singletons: found.singletons,
        missing_edges: missing.map(|e| (e.state.0, names.of(e.symbol), e.count)).collect(),
        misfits: found.misfits.iter().map(|misfit| names.misfit(misfit)).collect(),
        learned_from: found.learned_from,
    })
}

#[pyfunction]
fn variation_ceiling(
    py: Python<'_>,
    model: &PyModel,
    sample: &PySample,
    delta: f64,
    mu: Option<f64>,
    job: &PyJob,
) -> PyResult<PyCeiling> {
    job.run(py, |job| core::variation_ceiling(model.graph(), &sample.0, delta, mu, job))
        .map(ceiling)
}

/// The structure test alone, on a bounded part of the words.
#[pyfunction]
fn quick_misfits<'py>(
    py: Python<'py>,
    model: &PyModel,
    sample: &PySample,
    seed: u64,
    job: &PyJob,
) -> PyResult<Vec<PyMisfit<'py>>> {
    let found =
        job.run(py, |job| structure::test(model.graph(), &sample.0, Effort::QUICK, seed, job))?;
    let names = Names::new(py, &model.graph().alphabet().extended(sample.0.alphabet()))?;
    Ok(found.iter().map(|misfit| names.misfit(misfit)).collect())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(certify, module)?)?;
    module.add_function(wrap_pyfunction!(quick_misfits, module)?)?;
    module.add_function(wrap_pyfunction!(variation_ceiling, module)?)
}
