//! Python's files, as the core's readers take them.

use std::io::{self, Read, Write};

use pyo3::prelude::*;

/// A binary file object, such as standard input or a member of an archive.
pub struct PyFile(pub Py<PyAny>);

impl Read for PyFile {
    fn read(&mut self, mut buffer: &mut [u8]) -> io::Result<usize> {
        Python::attach(|py| {
            let fault = |error: PyErr| io::Error::other(error.to_string());
            let bytes = self.0.call_method1(py, "read", (buffer.len(),)).map_err(fault)?;
            buffer.write(bytes.extract::<&[u8]>(py).map_err(|error| fault(error.into()))?)
        })
    }
}
