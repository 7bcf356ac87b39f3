//! The core's errors as Python exceptions.

use pdfalearn::Error;
use pdfalearn::util::error::LineFault;
use pyo3::create_exception;
use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError, PyValueError};
use pyo3::prelude::*;

create_exception!(pdfalearn, FormatError, PyValueError, "A file cannot be read as its format.");
create_exception!(pdfalearn, LimitError, PyValueError, "A request is past a stated limit.");

/// The exception for a faulty line, which has its place and its options as attributes.
fn at_line(py: Python<'_>, fault: LineFault) -> PyResult<PyErr> {
    let LineFault { path, line, cause, is_limit } = fault;
    let arguments = (path.into_os_string(), line, cause.text, cause.advice, is_limit);
    let messages = py.import("pdfalearn._util.messages")?;
    messages.call_method1("line_error", arguments).map(PyErr::from_value)
}

/// The exception for a wrong argument, whose message knows the argument's name.
fn about(py: Python<'_>, name: &str, text: &str) -> PyResult<PyErr> {
    let message = py.import("pdfalearn._util.checks")?.call_method1("about", (name, text))?;
    Ok(PyValueError::new_err(message.unbind()))
}

/// Gives the core's results a `.py()`.
pub trait IntoPyResult<T> {
    fn py(self) -> PyResult<T>;
}

impl<T> IntoPyResult<T> for pdfalearn::Result<T> {
    fn py(self) -> PyResult<T> {
        self.map_err(|error| match error {
            Error::Invalid(message) => PyValueError::new_err(message),
            Error::Argument(name, text) => {
                Python::attach(|py| about(py, name, &text).unwrap_or_else(|e| e))
            }
            Error::Format(message) => FormatError::new_err(message),
            Error::Limit(message) => LimitError::new_err(message),
            Error::Line(fault) => Python::attach(|py| at_line(py, *fault).unwrap_or_else(|e| e)),
            Error::Cancelled => PyKeyboardInterrupt::new_err(()),
            Error::Io { path, source } => match source.raw_os_error() {
                // With these arguments OSError becomes its subclass, such as FileNotFoundError.
                Some(code) if cfg!(unix) => {
                    let message = source.to_string().replace(&format!(" (os error {code})"), "");
                    PyOSError::new_err((code, message, path.into_os_string()))
                }
                _ => std::io::Error::new(source.kind(), format!("{}: {source}", path.display()))
                    .into(),
            },
        })
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let py = module.py();
    for class in [py.get_type::<FormatError>(), py.get_type::<LimitError>()] {
        // An error in data has its own values of these.
        class.setattr("place", py.None())?;
        class.setattr("options", ())?;
        module.add(class.name()?, class)?;
    }
    Ok(())
}
