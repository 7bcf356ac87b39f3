//! Bindings of `pdfalearn::formats::table`.

use std::fmt::Write;

use numpy::PyArray1;
use pdfalearn::Marks;
use pdfalearn::formats::table::{
    self, Coded, Column, Dictionary, Form, Lines, Names, Table, Times,
};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyIndexError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyIterator, PyList, PySlice, PyString, PyType};

use crate::data::PySample;
use crate::util::convert;
use crate::util::error::IntoPyResult;
use crate::util::job::PyJob;
use crate::util::vector::Vector;

/// The cells that share a small dictionary, which stays in the cache, before they join the column's.
const CELLS_AT_ONCE: usize = 1 << 13;

pub type Array<'py, T> = Bound<'py, PyArray1<T>>;

/// Distinct cells, and each row's index among them.
#[derive(IntoPyObject)]
pub struct PyCoded<'py> {
    names: PyNames,
    codes: Array<'py, u32>,
}

impl<'py> PyCoded<'py> {
    fn new(py: Python<'py>, Coded { dictionary, codes }: Coded) -> Self {
        Self { names: PyNames(dictionary.into_names()), codes: PyArray1::from_vec(py, codes) }
    }
}

#[derive(IntoPyObject)]
enum PyColumn<'py> {
    Coded(PyCoded<'py>),
    Stamps { days: PyCoded<'py>, numbers: Array<'py, i64> },
    Text { chunks: Vec<String> },
}

#[derive(IntoPyObject)]
pub struct PyTable<'py> {
    columns: Vec<PyColumn<'py>>,
    lines: PyLines,
}

impl<'py> PyTable<'py> {
    pub fn new(py: Python<'py>, table: Table) -> Self {
        let convert = |column| match column {
            Column::Coded(coded) => PyColumn::Coded(PyCoded::new(py, coded)),
            Column::Stamps(days, numbers) => PyColumn::Stamps {
                days: PyCoded::new(py, days),
                numbers: PyArray1::from_vec(py, numbers),
            },
            Column::Text(chunks) => PyColumn::Text { chunks },
        };
        let columns = table.columns.into_iter().map(convert).collect();
        Self { columns, lines: PyLines(table.lines) }
    }
}

/// Requests for columns, with each form's name resolved.
pub fn forms<K>(requests: Vec<(K, String)>) -> Vec<(K, Form)> {
    let form = |name: &str| match name {
        "coded" => Form::Coded,
        "stamps" => Form::Stamps,
        _ => Form::Text,
    };
    requests.into_iter().map(|(key, name)| (key, form(&name))).collect()
}

#[pyclass(name = "Lines", module = "pdfalearn._native.formats", frozen)]
pub struct PyLines(Lines);

#[pymethods]
impl PyLines {
    fn __len__(&self) -> usize {
        self.0.rows()
    }

    fn __getitem__(&self, row: usize) -> PyResult<usize> {
        self.0.get(row).ok_or_else(|| PyIndexError::new_err(row))
    }
}

/// A sequence of texts that become Python objects only as they are asked for.
#[pyclass(name = "Names", module = "pdfalearn._native.formats", frozen, sequence)]
pub struct PyNames(pub Names);

impl PyNames {
    fn name(&self, index: isize) -> PyResult<&str> {
        let from_start = if index < 0 { index + self.0.len() as isize } else { index } as usize;
        let name = (from_start < self.0.len()).then(|| self.0.get(from_start));
        name.ok_or_else(|| PyIndexError::new_err(index))
    }

    fn chosen(&self, indices: impl Iterator<Item = isize>) -> PyResult<Self> {
        let mut names = Names::default();
        for index in indices {
            names.push(self.name(index)?);
        }
        Ok(Self(names))
    }
}

#[pymethods]
impl PyNames {
    /// The text of each value.
    #[new]
    fn new(values: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (mut names, mut digits) = (Names::default(), String::new());
        for value in values.try_iter()? {
            let value = value?;
            match value.cast_exact::<PyInt>().ok().and_then(|own| own.extract::<i64>().ok()) {
                Some(number) => {
                    digits.clear();
                    _ = write!(digits, "{number}");
                    names.push(&digits);
                }
                None => names.push(value.str()?.to_str()?),
            }
        }
        Ok(Self(names))
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    /// By an integer, a slice or an array of indices.
    fn __getitem__<'py>(&self, index: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let chosen = if let Ok(slice) = index.cast::<PySlice>() {
            let span = slice.indices(self.0.len() as isize)?;
            self.chosen((0..span.slicelength as isize).map(|step| span.start + step * span.step))
        } else if let Ok(indices) = index.extract::<Vector<'py, isize>>() {
            self.chosen(indices.as_array().iter().copied())
        } else {
            return Ok(PyString::new(index.py(), self.name(index.extract()?)?).into_any());
        };
        chosen?.into_bound_py_any(index.py())
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        PyList::new(py, self.0.iter())?.try_iter()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (Vec<&str>,)) {
        (py.get_type::<Self>(), (self.0.iter().collect(),))
    }

    /// For each name, a number below `parts` that is the same on every machine.
    fn spread<'py>(&self, py: Python<'py>, parts: u32) -> Array<'py, u32> {
        PyArray1::from_vec(py, self.0.spread(parts))
    }

    #[getter]
    fn nbytes(&self) -> usize {
        self.0.bytes()
    }

    fn isascii(&self) -> bool {
        self.0.is_ascii()
    }
}

/// Codes a column that comes in chunks, each with its cells end to end and their lengths in bytes.
#[pyfunction]
fn encode_texts<'py>(chunks: &Bound<'py, PyAny>) -> PyResult<PyCoded<'py>> {
    let (py, mut column) = (chunks.py(), Coded::default());
    for chunk in chunks.try_iter()? {
        let (text, lengths): (Bound<'py, PyString>, Vector<'py, u32>) = chunk?.extract()?;
        let (mut rest, lengths) = (text.to_str()?, lengths.as_slice()?);
        py.detach(|| {
            lengths.chunks(CELLS_AT_ONCE).try_for_each(|lengths| {
                let mut part = Coded::default();
                for &length in lengths {
                    let cell;
                    (cell, rest) = rest
                        .split_at_checked(length as usize)
                        .ok_or_else(|| PyValueError::new_err("the lengths do not fit the text"))?;
                    part.push(cell);
                }
                column.append(&part).py()
            })
        })?;
    }
    Ok(PyCoded::new(py, column))
}

#[derive(FromPyObject)]
enum PyIntegers<'py> {
    Wide(Vector<'py, i64>),
    Narrow(Vector<'py, u32>),
}

/// The distinct values, in order of first appearance, and each value's index among them.
#[derive(IntoPyObject)]
struct CodedIntegers<'py> {
    names: Array<'py, i64>,
    codes: Array<'py, u32>,
}

#[pyfunction]
fn encode_integers<'py>(py: Python<'py>, values: PyIntegers<'py>) -> PyResult<CodedIntegers<'py>> {
    let (distinct, codes) = match &values {
        PyIntegers::Wide(own) => {
            own.as_slice().map(|own| py.detach(|| table::encode_integers(own)))
        }
        PyIntegers::Narrow(own) => {
            own.as_slice().map(|own| py.detach(|| table::encode_integers(own)))
        }
    }?
    .py()?;
    Ok(CodedIntegers {
        names: PyArray1::from_vec(py, distinct),
        codes: PyArray1::from_vec(py, codes),
    })
}

/// The distinct names of all the parts, and the index there of each part's names, end to end.
#[pyfunction]
fn merge_names<'py>(py: Python<'py>, parts: Vec<PyRef<'py, PyNames>>) -> PyCoded<'py> {
    let mut dictionary = Dictionary::default();
    let codes = parts.iter().flat_map(|part| dictionary.intern_all(&part.0)).collect();
    PyCoded::new(py, Coded { dictionary, codes })
}

/// The texts of some stamps, with a NUL between any two.
#[pyfunction]
fn join_stamps(days: &PyNames, codes: Vector<'_, u32>, numbers: Vector<'_, i64>) -> String {
    let mut text = String::new();
    for (&code, &number) in codes.as_array().iter().zip(numbers.as_array()) {
        if (code as usize) < days.0.len() {
            table::join_stamp(days.0.get(code as usize), number, &mut text);
        }
        text.push('\0');
    }
    text.pop();
    text
}

/// A late time of each day, and its nanoseconds since that day's start.
#[derive(IntoPyObject)]
struct Probes {
    texts: Vec<String>,
    clocks: Vec<i64>,
}

#[pyfunction]
fn probe_stamps(days: &PyNames) -> Probes {
    let (texts, clocks) = days.0.iter().map(table::probe_stamp).unzip();
    Probes { texts, clocks }
}

#[derive(IntoPyObject)]
struct Steps {
    rises: usize,
    ties: usize,
    falls: usize,
}

#[pyfunction]
fn time_steps(
    py: Python<'_>,
    owners: Vector<'_, u32>,
    nb_cases: usize,
    times: Vector<'_, i64>,
) -> PyResult<Steps> {
    let (owners, times) = (owners.as_slice()?, times.as_slice()?);
    let [rises, ties, falls] = py.detach(|| table::time_steps(owners, nb_cases, times)).py()?;
    Ok(Steps { rises, ties, falls })
}

#[derive(IntoPyObject)]
struct PyCases<'py> {
    cases: Array<'py, u32>,
    rows: Array<'py, u32>,
    offsets: Array<'py, usize>,
    ties: usize,
}

#[pyfunction]
fn group_cases<'py>(
    py: Python<'py>,
    owners: Vector<'py, u32>,
    nb_cases: usize,
    times: Option<Vector<'py, i64>>,
    job: &PyJob,
) -> PyResult<PyCases<'py>> {
    let (owners, times) = (owners.as_slice()?, times.as_ref().map(|t| t.as_slice()).transpose()?);
    let found =
        job.run_sized(py, owners.len(), |job| table::group_cases(owners, nb_cases, times, job))?;
    Ok(PyCases {
        cases: PyArray1::from_vec(py, found.cases),
        rows: PyArray1::from_vec(py, found.rows),
        offsets: PyArray1::from_vec(py, found.offsets),
        ties: found.ties,
    })
}

#[pyfunction]
fn gather_sample(
    symbols: &Bound<'_, PyAny>,
    codes: Vector<'_, u32>,
    rows: Vector<'_, u32>,
    offsets: Vector<'_, usize>,
    job: &PyJob,
) -> PyResult<PySample> {
    let (names, offsets) = (convert::alphabet(symbols)?, offsets.as_array().to_vec());
    let (codes, rows) = (codes.as_slice()?, rows.as_slice()?);
    let gather = |job: &_| table::gather_sample(&names, codes, rows, offsets, job);
    job.run_sized(symbols.py(), rows.len(), gather).map(PySample)
}

#[derive(FromPyObject)]
enum PyTimes<'py> {
    Integers(Vector<'py, i64>),
    Reals(Vector<'py, f64>),
}

impl PyTimes<'_> {
    fn view(&self) -> PyResult<Times<'_>> {
        Ok(match self {
            Self::Integers(times) => Times::Integers(times.as_slice()?),
            Self::Reals(times) => Times::Reals(times.as_slice()?),
        })
    }
}

#[pyfunction]
fn time_gaps<'py>(
    py: Python<'py>,
    times: PyTimes<'_>,
    rows: Vector<'_, u32>,
    scale: (f64, f64),
    job: &PyJob,
) -> PyResult<Array<'py, f64>> {
    let (times, rows) = (times.view()?, rows.as_slice()?);
    let gaps =
        job.run_sized(py, rows.len(), |job| table::durations(times, rows, &[], scale, job))?;
    Ok(PyArray1::from_vec(py, gaps))
}

/// `sample`, whose events are a table's `rows`, marked with the time from each to the next.
#[pyfunction]
fn with_durations(
    py: Python<'_>,
    sample: &PySample,
    times: PyTimes<'_>,
    rows: Vector<'_, u32>,
    scale: (f64, f64),
    seconds: bool,
    job: &PyJob,
) -> PyResult<PySample> {
    let (times, rows) = (times.view()?, rows.as_slice()?);
    job.run_sized(py, rows.len(), |job| {
        let values = table::durations(times, rows, sample.0.offsets(), scale, job)?;
        sample.0.clone().with_marks(Marks { seconds, ..Marks::new(values, None) }).map(PySample)
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyLines>()?;
    module.add_class::<PyNames>()?;
    module.add("INTEGER", table::INTEGER)?;
    module.add_function(wrap_pyfunction!(encode_texts, module)?)?;
    module.add_function(wrap_pyfunction!(encode_integers, module)?)?;
    module.add_function(wrap_pyfunction!(merge_names, module)?)?;
    module.add_function(wrap_pyfunction!(join_stamps, module)?)?;
    module.add_function(wrap_pyfunction!(probe_stamps, module)?)?;
    module.add_function(wrap_pyfunction!(time_steps, module)?)?;
    module.add_function(wrap_pyfunction!(time_gaps, module)?)?;
    module.add_function(wrap_pyfunction!(group_cases, module)?)?;
    module.add_function(wrap_pyfunction!(gather_sample, module)?)?;
    module.add_function(wrap_pyfunction!(with_durations, module)?)
}
