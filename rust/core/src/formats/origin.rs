//! Where text comes from and what is refused there: all that an error message needs.

use std::path::PathBuf;

use crate::util::error::{Cause, LineFault};
use crate::{Error, Result};

/// What a reader refuses.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The longest line, CSV row or XML tag.
    pub max_line_bytes: usize,
    /// The deepest nesting of XML elements.
    pub max_xml_depth: usize,
    /// What a gzipped file may unpack to. `None` is 512 MiB plus 250 times its packed size.
    pub max_unpacked_bytes: Option<u64>,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_line_bytes: 1 << 26, max_xml_depth: 100, max_unpacked_bytes: None }
    }
}

#[derive(Clone)]
pub(super) struct Origin {
    pub path: PathBuf,
    pub limits: Limits,
}

impl Origin {
    /// The error for a fault in the file's content.
    pub fn fault(&self, line: usize, cause: impl Into<Cause>) -> Error {
        let (path, cause) = (self.path.clone(), cause.into());
        Error::Line(LineFault { path, line, cause, is_limit: false }.into())
    }

    /// The error for passing a limit. The `advice` names the option that raises it.
    pub fn past_limit(&self, line: usize, text: String, advice: &'static str) -> Error {
        let (path, cause) = (self.path.clone(), Cause::new(text, advice));
        Error::Line(LineFault { path, line, cause, is_limit: true }.into())
    }

    pub fn check_line(&self, length: usize, line: usize) -> Result<()> {
        let limit = self.limits.max_line_bytes;
        if length <= limit {
            return Ok(());
        }
        Err(self.past_limit(
            line,
            format!("it is longer than {limit} bytes"),
            "; {max_line_bytes} raises the limit",
        ))
    }
}

/// The start of `text`, quoted for a message.
pub(super) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}
