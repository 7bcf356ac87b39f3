//! Saved files.

use std::fs::{File, TryLockError};
use std::io;
use std::path::PathBuf;

use pdfalearn::Error;
use pdfalearn::util::store::{self, Header};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;
use serde_json::value::RawValue;

use crate::util::error::IntoPyResult;

/// The kind of a saved file, and the JSON text of each field beside its model.
#[derive(IntoPyObject)]
pub struct PyHeader {
    kind: String,
    report: Option<String>,
    templates: Option<String>,
    reading: Option<String>,
    watch: Option<String>,
}

impl From<Header> for PyHeader {
    fn from(Header { kind, report, templates, reading, watch, .. }: Header) -> Self {
        let text = |json: Option<Box<RawValue>>| json.map(|json| json.to_string());
        let [report, templates, reading, watch] = [report, templates, reading, watch].map(text);
        Self { kind, report, templates, reading, watch }
    }
}

#[pyfunction]
fn read_header(json: &str) -> PyResult<PyHeader> {
    store::header(json).map(PyHeader::from).py()
}

#[pyfunction]
fn with_fields(json: &str, fields: &str) -> PyResult<String> {
    store::with_fields(json, fields).py()
}

/// `content` is bytes, or an iterable of bytes that need not all be in memory at once.
#[pyfunction]
fn write_atomically(py: Python<'_>, path: PathBuf, content: &Bound<'_, PyAny>) -> PyResult<()> {
    let is_whole = content.is_instance_of::<PyBytes>();
    let pieces =
        if is_whole { (content,).into_pyobject(py)?.try_iter()? } else { content.try_iter()? };
    let (pieces, mut failure) = (pieces.unbind(), None);
    let next = |py: Python<'_>| -> Option<PyResult<PyBackedBytes>> {
        Some(pieces.bind(py).clone().next()?.and_then(|piece| Ok(piece.extract()?)))
    };
    let written = py.detach(|| {
        store::write_atomically(&path, |file| {
            while let Some(piece) = Python::attach(next) {
                let piece = piece.map_err(|error| {
                    failure = Some(error);
                    Error::Cancelled
                })?;
                file.write_all(&piece).map_err(Error::io(&path))?;
            }
            Ok(())
        })
    });
    failure.map_or_else(|| written.py(), Err)
}

/// An exclusive lock on a file, which ends with `release` or with the process.
#[pyclass(module = "pdfalearn._native")]
struct FileLock(Option<File>);

#[pymethods]
impl FileLock {
    /// Raises `BlockingIOError` if another holds it.
    #[new]
    fn new(path: PathBuf) -> PyResult<Self> {
        let file = File::options().create(true).append(true).read(true).open(&path);
        let file = file.map_err(Error::io(&path)).py()?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => Err(io::Error::from(io::ErrorKind::WouldBlock).into()),
            // Some network file systems have no locks.
            _ => Ok(Self(Some(file))),
        }
    }

    fn release(&mut self) {
        self.0 = None;
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<FileLock>()?;
    module.add_function(wrap_pyfunction!(read_header, module)?)?;
    module.add_function(wrap_pyfunction!(with_fields, module)?)?;
    module.add_function(wrap_pyfunction!(write_atomically, module)?)
}
