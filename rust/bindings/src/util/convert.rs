//! Python's symbols, traces and marks, to and from the core's.

use pdfalearn::{Alphabet, Marks, Name, Sample, Symbol};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{
    PyBool, PyBytes, PyDict, PyFrozenSet, PyInt, PyIterator, PySet, PyString, PyTuple,
};

use crate::util::error::IntoPyResult;

/// Rows between two looks for Ctrl-C.
const ROWS_PER_CHECK: usize = 1 << 12;

fn wrong_type(value: &Bound<'_, PyAny>, expected: &str) -> PyErr {
    let found = value.get_type().name().map_or_else(|_| "that".into(), |name| name.to_string());
    PyTypeError::new_err(format!("{expected}, not {found}"))
}

/// The same kind of error, with the place in front of its message.
fn locate(py: Python<'_>, error: &PyErr, row: usize, position: Option<usize>) -> PyErr {
    let position = position.map(|position| format!(", position {position}")).unwrap_or_default();
    let message = format!("row {row}{position}: {}", error.value(py));
    if error.is_instance_of::<PyTypeError>(py) {
        PyTypeError::new_err(message)
    } else {
        PyValueError::new_err(message)
    }
}

/// A `str` or an integer as a symbol's name.
pub fn name(value: &Bound<'_, PyAny>) -> PyResult<Name> {
    if let Ok(text) = value.cast::<PyString>() {
        return Ok(text.to_str()?.into());
    }
    match value.extract() {
        Ok(number) if !value.is_instance_of::<PyBool>() => Ok(Name::Number(number)),
        Err(_) if value.is_instance_of::<PyInt>() => Err(PyValueError::new_err(format!(
            "symbol {value} does not fit in 64 bits: give it as a str"
        ))),
        _ => Err(wrong_type(value, "a symbol must be a str or an int")),
    }
}

/// An iterable of distinct names.
pub fn alphabet(names: &Bound<'_, PyAny>) -> PyResult<Alphabet> {
    let names = names.try_iter()?.map(|value| name(&value?));
    Alphabet::new(names.collect::<PyResult<Vec<_>>>()?).py()
}

/// An alphabet's names, each as it was given.
pub fn names<'py>(py: Python<'py>, alphabet: &Alphabet) -> PyResult<Bound<'py, PyTuple>> {
    let object = |name: &Name| match name {
        Name::Number(number) => PyInt::new(py, *number).into_any(),
        Name::Text(text) => PyString::new(py, text).into_any(),
    };
    PyTuple::new(py, alphabet.names().iter().map(object))
}

/// The symbol of a `str` or an integer, which is added to `alphabet` if it is new.
pub fn intern(alphabet: &mut Alphabet, value: &Bound<'_, PyAny>) -> PyResult<Symbol> {
    match value.cast::<PyString>() {
        Ok(text) => Ok(alphabet.intern(text.to_str()?)),
        Err(_) => Ok(alphabet.insert(name(value)?)),
    }
}

/// The items of an ordered collection.
fn ordered<'py>(value: &Bound<'py, PyAny>, expected: &str) -> PyResult<Bound<'py, PyIterator>> {
    let refused = value.is_instance_of::<PySet>()
        || value.is_instance_of::<PyFrozenSet>()
        || value.is_instance_of::<PyDict>()
        || value.is_instance_of::<PyBytes>();
    value.try_iter().ok().filter(|_| !refused).ok_or_else(|| wrong_type(value, expected))
}

/// Calls `item` on each item of each row, and returns where the rows start and the last one ends.
pub fn flatten(
    rows: &Bound<'_, PyAny>,
    expected: &str,
    mut item: impl FnMut(&Bound<'_, PyAny>) -> PyResult<()>,
) -> PyResult<Vec<usize>> {
    let py = rows.py();
    let (mut offsets, mut length) = (vec![0], 0);
    for (row, items) in rows.try_iter()?.enumerate() {
        if row % ROWS_PER_CHECK == 0 {
            py.check_signals()?;
        }
        let items = ordered(&items?, expected).map_err(|error| locate(py, &error, row, None))?;
        for (position, value) in items.enumerate() {
            item(&value?).map_err(|error| locate(py, &error, row, Some(position)))?;
            length += 1;
        }
        offsets.push(length);
    }
    Ok(offsets)
}

/// An iterable of traces, over their symbols in order of first sight.
pub fn words(words: &Bound<'_, PyAny>) -> PyResult<Sample> {
    let (mut names, mut symbols) = (Alphabet::default(), vec![]);
    let offsets = flatten(words, "a trace must be a sequence of symbols", |value| {
        intern(&mut names, value).map(|symbol| symbols.push(symbol))
    })?;
    Sample::new(names.into(), symbols, offsets).py()
}

/// An iterable of each row's marks. Unless `categorical` says, the first mark decides their kind.
pub fn marks(
    rows: &Bound<'_, PyAny>,
    sample: &Sample,
    categorical: Option<bool>,
) -> PyResult<Marks> {
    let (mut names, mut values, mut kind) = (Alphabet::default(), vec![], categorical);
    let offsets = flatten(rows, "a trace's marks must be a sequence", |value| {
        let text = value.is_instance_of::<PyString>();
        let number = match value {
            _ if value.is_none() => Some(f64::NAN),
            _ if text => None,
            _ => Some(
                value
                    .extract()
                    .map_err(|_| wrong_type(value, "a mark must be a number, a str or None"))?,
            ),
        };
        values.push(match number {
            Some(number) if number.is_nan() => f64::NAN,
            _ if *kind.get_or_insert(text) != text && categorical != Some(true) => {
                return Err(PyValueError::new_err(format!(
                    "the mark {value:?} mixes text with real marks: mark_kind=\"category\" takes both as categories"
                )));
            }
            Some(number) if kind == Some(false) => number,
            // A column of integers with gaps arrives as floats.
            Some(number) if !value.is_instance_of::<PyInt>() || value.is_instance_of::<PyBool>() => {
                let whole = number.fract() == 0.0 && number.abs() < 2f64.powi(63);
                let name = if whole { Name::Number(number as i64) } else { Name::Text(number.to_string()) };
                names.insert(name).0.into()
            }
            _ => intern(&mut names, value)?.0.into(),
        });
        Ok(())
    })?;
    let categories = (kind == Some(true)).then(|| names.into());
    Marks::for_rows(sample, values, &offsets, categories).py()
}
