//! Bindings of `pdfalearn::stats::discrepancy`.

use numpy::{IntoPyArray, PyArray1};
use pdfalearn::stats::discrepancy::{
    self as statistics, AnyCategories, Counts, Event, Events, Family, Growth, HalfLines, MarkSet,
    MarkSets, Method, OneCategory, Shape, Verdict,
};
use pdfalearn::{Alphabet, Symbol};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyFrozenSet, PyTuple};

use crate::data::PySample;
use crate::util::convert;
use crate::util::error::IntoPyResult;
use crate::util::job::PyJob;

const MARK_SETS: [&dyn MarkSets; 3] = [&OneCategory, &AnyCategories, &HalfLines];

/// An event as Python gives and takes it.
#[derive(IntoPyObject, FromPyObject)]
#[pyo3(from_item_all)]
pub struct PyEvent<'py> {
    at_start: bool,
    /// The run, without END.
    symbols: Bound<'py, PyTuple>,
    at_end: bool,
    marks: Bound<'py, PyAny>,
}

/// Spells out events.
pub struct Names<'py> {
    symbols: Bound<'py, PyTuple>,
    categories: Bound<'py, PyTuple>,
}

impl<'py> Names<'py> {
    pub fn new(
        py: Python<'py>,
        symbols: &Alphabet,
        categories: Option<&Alphabet>,
    ) -> PyResult<Self> {
        let categories = convert::names(py, categories.unwrap_or(&Alphabet::default()))?;
        Ok(Self { symbols: convert::names(py, symbols)?, categories })
    }

    pub fn event(&self, event: &Event) -> PyResult<PyEvent<'py>> {
        let py = self.symbols.py();
        let pick = |names: &Bound<'py, PyTuple>, symbols: &[Symbol]| -> PyResult<Vec<_>> {
            symbols.iter().map(|symbol| names.get_item(symbol.index())).collect()
        };
        let marks = match &event.marks {
            MarkSet::Any => py.None().into_bound(py),
            MarkSet::Categories(set) => {
                PyFrozenSet::new(py, pick(&self.categories, set)?)?.into_any()
            }
            MarkSet::AtMost(mark) => mark.into_bound_py_any(py)?,
        };
        let ended = event.symbols.strip_suffix(&[Symbol::END]);
        let symbols = PyTuple::new(py, pick(&self.symbols, ended.unwrap_or(&event.symbols))?)?;
        Ok(PyEvent { at_start: event.at_start, symbols, at_end: ended.is_some(), marks })
    }
}

fn family(events: &str, marks: Option<&str>, depth: Option<usize>) -> PyResult<Family> {
    let unknown = |name: &str| PyValueError::new_err(format!("no family is called {name:?}"));
    let events = match events {
        "words" => Events::Words,
        "prefixes" => Events::Prefixes,
        "factors" => Events::Factors,
        // A user's own events have no depth, so their number comes in its place.
        "listed" => Events::Listed(depth.unwrap_or(1)),
        _ => return Err(unknown(events)),
    };
    let sets = |name| MARK_SETS.into_iter().find(|sets| sets.name() == name).ok_or(unknown(name));
    let family = Family { events, marks: marks.map(sets).transpose()?, depth };
    family.check().py().map(|()| family)
}

fn method(tight: bool) -> Method {
    if tight { Method::Tight } else { Method::Thesis }
}

#[derive(IntoPyObject, FromPyObject)]
#[pyo3(from_item_all)]
struct PyShape {
    alphabet_size: usize,
    nb_categories: usize,
    longest: usize,
    missing_marks: bool,
}

#[pyclass(name = "Growth", module = "pdfalearn._native.statistics", frozen)]
struct PyGrowth(Growth);

#[pymethods]
impl PyGrowth {
    #[new]
    fn new(
        events: &str,
        marks: Option<&str>,
        depth: Option<usize>,
        shape: PyShape,
    ) -> PyResult<Self> {
        let PyShape { alphabet_size, nb_categories, longest, missing_marks } = shape;
        let shape = Shape { alphabet_size, nb_categories, longest, missing_marks };
        Ok(Self(Growth { family: family(events, marks, depth)?, shape }))
    }

    fn radius(&self, sizes: Counts, delta: f64) -> PyResult<f64> {
        self.0.radius(sizes, delta).py()
    }

    fn interval(&self, value: f64, sizes: Counts, delta: f64, tight: bool) -> PyResult<(f64, f64)> {
        self.0.interval(value, sizes, delta, method(tight)).py()
    }

    fn verdict(
        &self,
        value: f64,
        sizes: Counts,
        delta: f64,
        mu: Option<f64>,
        tight: bool,
    ) -> PyResult<&str> {
        Ok(match self.0.verdict(value, sizes, delta, mu, method(tight)).py()? {
            Verdict::Distinct => "distinct",
            Verdict::Close => "close",
            Verdict::Unclear => "unclear",
        })
    }

    fn words_needed(&self, mu: f64, delta: f64, tight: bool) -> PyResult<u64> {
        self.0.words_needed(mu, delta, method(tight)).py()
    }
}

#[derive(IntoPyObject)]
struct PyDiscrepancy<'py> {
    value: f64,
    event: PyEvent<'py>,
    counts: Counts,
    /// The name of the sets of marks that were searched.
    marks: Option<&'static str>,
    shape: PyShape,
}

#[pyfunction]
fn discrepancy<'py>(
    py: Python<'py>,
    a: &PySample,
    b: &PySample,
    events: &str,
    marks: Option<&str>,
    depth: Option<usize>,
    job: &PyJob,
) -> PyResult<PyDiscrepancy<'py>> {
    let (a, b, family) = (&a.0, &b.0, family(events, marks, depth)?);
    // Deep factors of a few repetitive traces are slow however short the samples are.
    let passes = if family.events == Events::Factors { depth.unwrap_or(1) } else { 1 };
    let steps = (a.nb_events() + a.len() + b.nb_events() + b.len()).saturating_mul(passes);
    let found = job.run_sized(py, steps, |job| statistics::discrepancy(a, b, family, job))?;
    let event =
        Names::new(py, &found.alphabet, found.categories.as_deref())?.event(&found.event)?;
    let Shape { alphabet_size, nb_categories, longest, missing_marks } = found.growth.shape;
    let shape = PyShape { alphabet_size, nb_categories, longest, missing_marks };
    let marks = found.growth.family.marks.map(MarkSets::name);
    Ok(PyDiscrepancy { value: found.value, event, counts: found.counts, marks, shape })
}

/// Whether each row is in an event, whose symbols and categories are matched by their text.
#[pyfunction]
fn matches<'py>(
    py: Python<'py>,
    sample: &PySample,
    event: PyEvent<'py>,
) -> PyResult<Bound<'py, PyArray1<bool>>> {
    let (sample, PyEvent { at_start, symbols: names, at_end, marks }) = (&sample.0, event);
    let find = |alphabet: &Alphabet, names: &Bound<'py, PyAny>| -> PyResult<Vec<Option<Symbol>>> {
        names
            .try_iter()?
            .map(|name| Ok(alphabet.get(&convert::name(&name?)?.to_string())))
            .collect()
    };
    let marks = match sample.categories() {
        _ if marks.is_none() => MarkSet::Any,
        Some(categories) if marks.is_instance_of::<PyFrozenSet>() => {
            let mut set: Vec<_> = find(categories, &marks)?.into_iter().flatten().collect();
            set.sort_unstable();
            MarkSet::Categories(set)
        }
        _ => MarkSet::AtMost(marks.extract()?),
    };
    let run =
        find(sample.alphabet(), &names)?.into_iter().chain(at_end.then_some(Some(Symbol::END)));
    let event = run.collect::<Option<_>>().map(|symbols| Event { at_start, symbols, marks });
    let holds = |row| event.as_ref().is_some_and(|event| event.holds(sample, row));
    Ok(py.detach(|| (0..sample.len()).map(holds).collect::<Vec<_>>()).into_pyarray(py))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyGrowth>()?;
    module.add_function(wrap_pyfunction!(matches, module)?)?;
    module.add_function(wrap_pyfunction!(discrepancy, module)?)
}
