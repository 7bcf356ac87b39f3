//! The crate's one error type.

use std::path::{Path, PathBuf};

/// A result whose error is [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call failed. Every message names the cause and the place.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An argument, a sample or a model breaks a rule.
    #[error("{0}")]
    Invalid(String),
    /// The argument of this name has a wrong value. The text goes on after the name.
    #[error("{0} {1}")]
    Argument(&'static str, String),
    /// A file's content cannot be read as its format.
    #[error("{0}")]
    Format(String),
    /// The request is past a stated limit, or past the machine's memory.
    #[error("{0}")]
    Limit(String),
    /// A line of a data file is faulty, or past a limit.
    #[error("{0}")]
    Line(Box<LineFault>),
    /// The operating system refused to read or write a file.
    #[error("{}: {source}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the operating system said.
        source: std::io::Error,
    },
    /// The [`Job`](crate::Job) was cancelled.
    #[error("cancelled")]
    Cancelled,
}

/// What is wrong at a line of a data file.
#[derive(Debug, thiserror::Error)]
#[error("{}, line {line}: {}{}", path.display(), cause.text, cause.advice.replace(['{', '}'], ""))]
pub struct LineFault {
    /// The file.
    pub path: PathBuf,
    /// The line, from 1.
    pub line: usize,
    /// What is wrong.
    pub cause: Cause,
    /// Whether the line is past a limit, and may otherwise be sound.
    pub is_limit: bool,
}

/// Why a line cannot be read, and what to do about it.
#[derive(Debug)]
pub struct Cause {
    /// The reason, which may quote the file.
    pub text: String,
    /// The rest of the message. Its options stand in braces, as in `{quotes=False}`, so that a
    /// command line can spell them as flags.
    pub advice: &'static str,
}

impl Cause {
    /// A reason with advice.
    pub fn new(text: impl Into<String>, advice: &'static str) -> Self {
        Self { text: text.into(), advice }
    }
}

impl<T: Into<String>> From<T> for Cause {
    fn from(text: T) -> Self {
        Self::new(text, "")
    }
}

impl Error {
    /// For `map_err`: attaches `path` to an I/O error.
    pub fn io(path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |source| Self::Io { path: path.to_owned(), source }
    }
}

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
///
/// A comparison with NaN does not hold, so `ensure!(x > 0.0, ..)` refuses NaN.
/// With `name: "must be…"` as the message, it is an [`Error::Argument`].
macro_rules! ensure {
    ($condition:expr, $name:ident: $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Argument(stringify!($name), format!($($message)+)));
        }
    };
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
