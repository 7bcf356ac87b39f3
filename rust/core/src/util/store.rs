//! Saved files: one versioned JSON envelope for every kind of model, and writing that cannot tear.

use std::fs;
use std::io::{BufWriter, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{Error, Result};

const FORMAT: &str = "pdfalearn";
/// The version that this release writes. Every release reads all earlier ones.
pub const VERSION: u64 = 3;

/// A value that can be the body of a saved file. Deserializing must validate it.
pub trait Stored: Serialize + DeserializeOwned {
    /// The name of this kind of value in the envelope.
    const KIND: &str;
}

/// What a saved file says of itself.
#[derive(Debug, Deserialize)]
pub struct Header {
    format: Option<String>,
    version: Option<u64>,
    /// The [`Stored::KIND`] of the body.
    #[serde(default)]
    pub kind: String,
    /// How the model was made. The core does not look inside.
    pub report: Option<Box<RawValue>>,
    /// What turns the messages of a log into the model's symbols. The core does not look inside.
    pub templates: Option<Box<RawValue>>,
}

#[derive(Deserialize)]
struct Body<T> {
    model: T,
}

#[derive(Serialize)]
struct Envelope<'a, T> {
    format: &'a str,
    version: u64,
    kind: &'a str,
    report: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    templates: Option<&'a RawValue>,
    model: &'a T,
}

/// The text of the saved file of `model`. The `report` is JSON.
pub fn to_json<T: Stored>(model: &T, report: Option<&str>) -> Result<String> {
    let report = report.map(serde_json::from_str).transpose().map_err(unsavable)?;
    Envelope { format: FORMAT, version: VERSION, kind: T::KIND, report, templates: None, model }
        .text()
}

/// The text of a saved file with `templates` added, which are JSON.
pub fn with_templates(json: &str, templates: &str) -> Result<String> {
    let (header, body) = (header(json)?, parse::<Body<Box<RawValue>>>(json)?);
    let envelope = Envelope {
        format: FORMAT,
        version: VERSION,
        kind: &header.kind,
        report: header.report.as_deref(),
        templates: Some(serde_json::from_str(templates).map_err(unsavable)?),
        model: &body.model,
    };
    envelope.text()
}

impl<T: Serialize> Envelope<'_, T> {
    fn text(&self) -> Result<String> {
        Ok(serde_json::to_string(self).map_err(unsavable)? + "\n")
    }
}

fn unsavable(error: serde_json::Error) -> Error {
    Error::Invalid(format!("cannot be saved: {error}"))
}

/// Reads the header of a saved file, and checks that this release can read the rest.
pub fn header(json: &str) -> Result<Header> {
    let header: Header = parse(json)?;
    match (header.format.as_deref(), header.version) {
        (Some(FORMAT), Some(1..=VERSION)) => Ok(header),
        (Some(FORMAT), Some(version @ 1..)) => Err(Error::Format(format!(
            "the file has format version {version}, and this release reads up to {VERSION}: upgrade pdfalearn"
        ))),
        _ => Err(Error::Format(
            "not a pdfalearn model: its format or version is missing or wrong".into(),
        )),
    }
}

/// Reads and validates the model in the text of a saved file.
pub fn from_json<T: Stored>(json: &str) -> Result<T> {
    let kind = header(json)?.kind;
    if kind != T::KIND {
        return Err(Error::Format(format!(
            "expected a file of kind {:?}, found {kind:?}",
            T::KIND
        )));
    }
    Ok(parse::<Body<T>>(json)?.model)
}

fn parse<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| {
        // A number that breaks off after its point or sign is a syntax error, not an early end.
        let end = json.lines().enumerate().last().map(|(index, line)| (index + 1, line.len()));
        let at_end = error.is_syntax()
            && Some((error.line(), error.column())) == end
            && !json.trim_end().ends_with('}');
        let cause = if error.is_eof() || at_end {
            "the model file is cut short"
        } else {
            "not a valid pdfalearn model"
        };
        Error::Format(format!("{cause}: {error}"))
    })
}

/// Replaces the file at `path` with what `write` writes, or leaves it whole if anything fails.
///
/// A symbolic link is followed and an existing file keeps its permissions. A device or a pipe, which
/// cannot be replaced, is written to directly. A name that ends in `.gz` gets gzip.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let io = Error::io(path);
    let fill = |file: &fs::File| {
        if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) {
            let mut writer = BufWriter::new(file);
            write(&mut writer)?;
            return writer.flush().map_err(&io);
        }
        let mut packer = BufWriter::new(GzEncoder::new(file, Compression::default()));
        write(&mut packer)?;
        let encoder = packer.into_inner().map_err(|error| io(error.into_error()))?;
        encoder.finish().map(drop).map_err(&io)
    };
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return fill(&fs::File::create(path).map_err(&io)?);
    }
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path)).map_err(&io)?;
    let create = |path: &Path| fs::File::create_new(path);
    let folder = target.parent().unwrap_or(&target);
    let new = tempfile::Builder::new().prefix(".pdfalearn").make_in(folder, create).map_err(&io)?;
    if let Some(old) = old {
        new.as_file().set_permissions(old.permissions()).map_err(&io)?;
    }
    fill(new.as_file())?;
    new.as_file().sync_all().map_err(&io)?;
    new.persist(&target).map(drop).map_err(|error| io(error.error))
}
