//! Saved files: one versioned JSON envelope for every kind of model, and writing that cannot tear.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::Path;

use flate2::Compression;
use flate2::read::GzDecoder;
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

/// What a saved file says of itself. The core does not look inside the fields that are JSON.
#[derive(Debug, Deserialize)]
pub struct Header {
    format: Option<String>,
    version: Option<u64>,
    /// The [`Stored::KIND`] of the body.
    #[serde(default)]
    pub kind: String,
    /// How the model was made.
    pub report: Option<Box<RawValue>>,
    /// What turns the messages of a log into the model's symbols.
    pub templates: Option<Box<RawValue>>,
    /// The options with which the model's data was read.
    pub reading: Option<Box<RawValue>>,
    /// How far the command `watch` has read its input.
    pub watch: Option<Box<RawValue>>,
}

#[derive(Deserialize)]
struct Body<T> {
    model: T,
}

/// The fields beside a model, by name.
type Fields<'a> = BTreeMap<&'a str, &'a RawValue>;

#[derive(Serialize)]
struct Envelope<'a, T> {
    format: &'a str,
    version: u64,
    kind: &'a str,
    #[serde(flatten)]
    fields: Fields<'a>,
    model: &'a T,
}

impl<'a, T: Serialize> Envelope<'a, T> {
    fn new(kind: &'a str, fields: Fields<'a>, model: &'a T) -> Self {
        Self { format: FORMAT, version: VERSION, kind, fields, model }
    }

    fn text(&self) -> Result<String> {
        Ok(serde_json::to_string(self).map_err(unsavable)? + "\n")
    }
}

fn unsavable(error: serde_json::Error) -> Error {
    Error::Invalid(format!("cannot be saved: {error}"))
}

/// The text of the saved file of `model`. The `report` is JSON.
pub fn to_json<T: Stored>(model: &T, report: Option<&str>) -> Result<String> {
    let report = serde_json::from_str(report.unwrap_or("null")).map_err(unsavable)?;
    Envelope::new(T::KIND, [("report", report)].into(), model).text()
}

/// The text of a saved file, with the JSON object `fields` as those beside its model.
pub fn with_fields(json: &str, fields: &str) -> Result<String> {
    let (header, body) = (header(json)?, parse::<Body<Box<RawValue>>>(json)?);
    let fields = serde_json::from_str(fields).map_err(unsavable)?;
    Envelope::new(&header.kind, fields, &body.model).text()
}

/// Saves `model` and the JSON object `fields`, without holding the file's text in memory.
pub fn save<T: Stored>(model: &T, fields: &str, path: &Path) -> Result<()> {
    let envelope = Envelope::new(T::KIND, serde_json::from_str(fields).map_err(unsavable)?, model);
    write_atomically(path, |file| {
        let mut file = BufWriter::new(file);
        let written = serde_json::to_writer(&mut file, &envelope).map_err(io::Error::from);
        written.and_then(|()| writeln!(file)).and_then(|()| file.flush()).map_err(Error::io(path))
    })
}

/// Reads what [`save`] wrote, without holding the file's text in memory.
pub fn load<T: Stored>(path: &Path) -> Result<(Header, T)> {
    fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
        let file = fs::File::open(path).map_err(Error::io(path))?;
        let file: Box<dyn Read> =
            if is_gzip(path) { Box::new(GzDecoder::new(file)) } else { Box::new(file) };
        serde_json::from_reader(BufReader::new(file)).map_err(|error| invalid(&error, false))
    }
    let header = read::<Header>(path)?.checked()?;
    header.expect::<T>()?;
    Ok((header, read::<Body<T>>(path)?.model))
}

impl Header {
    /// Checks that this release can read the rest.
    fn checked(self) -> Result<Self> {
        match (self.format.as_deref(), self.version) {
            (Some(FORMAT), Some(1..=VERSION)) => Ok(self),
            (Some(FORMAT), Some(version @ 1..)) => Err(Error::Format(format!(
                "the file has format version {version}, and this release reads up to {VERSION}: upgrade pdfalearn"
            ))),
            _ => Err(Error::Format(
                "not a pdfalearn model: its format or version is missing or wrong".into(),
            )),
        }
    }

    fn expect<T: Stored>(&self) -> Result<()> {
        let (expected, found) = (T::KIND, &self.kind);
        if found == expected {
            return Ok(());
        }
        Err(Error::Format(format!("expected a file of kind {expected:?}, found {found:?}")))
    }
}

/// Reads the header of a saved file, and checks that this release can read the rest.
pub fn header(json: &str) -> Result<Header> {
    parse::<Header>(json)?.checked()
}

/// Reads and validates the model in the text of a saved file.
pub fn from_json<T: Stored>(json: &str) -> Result<T> {
    header(json)?.expect::<T>()?;
    Ok(parse::<Body<T>>(json)?.model)
}

fn parse<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| {
        // A number that breaks off after its point or sign is a syntax error, not an early end.
        let end = json.lines().enumerate().last().map(|(index, line)| (index + 1, line.len()));
        let at_end = error.is_syntax()
            && Some((error.line(), error.column())) == end
            && !json.trim_end().ends_with('}');
        invalid(&error, at_end)
    })
}

fn invalid(error: &serde_json::Error, is_at_end: bool) -> Error {
    let is_cut = error.is_eof() || is_at_end;
    let cause = if is_cut { "the model file is cut short" } else { "not a valid pdfalearn model" };
    Error::Format(format!("{cause}: {error}"))
}

fn is_gzip(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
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
        if !is_gzip(path) {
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
