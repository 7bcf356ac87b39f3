//! JSON as tables.
//!
//! The text is held in memory and walked twice. [`Json::survey`] checks it and finds its [`Paths`],
//! from which the caller chooses rows and columns. [`Json::pick`] then collects just those, and
//! skips all else. Lines of JSON are walked side by side, and a whole document by one thread.

mod paths;
mod pick;
mod walk;

pub use paths::{Path, Paths};
pub use pick::{Level, Picked};

use super::origin::Origin;
use super::rows::reserve;
use super::source::{Source, count_lines, lines};
use crate::{Error, Job, Result};
use walk::{Stop, Visitor};

/// The pieces that each thread walks before their results are merged, which bounds the memory.
const PIECES_PER_THREAD: usize = 16;

/// Some lines of a file with a document on each, or the whole of any other file.
struct Piece {
    file: usize,
    first_line: usize,
    text: String,
    by_line: bool,
    /// The lines that the survey left out, in order.
    faulty: Vec<usize>,
}

/// The text of some files, which are read as one.
#[derive(Default)]
pub struct Json {
    origins: Vec<Origin>,
    pieces: Vec<Piece>,
    paths: Paths,
}

impl Json {
    /// Reads a file: a document on each line, or else documents with any layout.
    pub fn add(&mut self, source: &mut Source, by_line: bool, job: &Job) -> Result<()> {
        let file = self.origins.len();
        self.origins.push(source.origin.clone());
        let piece = |first_line, mut text| {
            blank_half_characters(&mut text);
            Piece { file, first_line, text, by_line, faulty: vec![] }
        };
        if by_line {
            while let Some(block) = source.next_block(job)? {
                self.pieces.push(piece(block.first_line, block.text));
            }
            return Ok(());
        }
        let mut bytes = vec![];
        while let Some(block) = source.next_text(false, job)? {
            reserve(&mut bytes, block.text.len())?;
            bytes.extend_from_slice(block.text.as_bytes());
        }
        self.pieces.push(piece(1, String::from_utf8(bytes).expect("each block is UTF-8")));
        Ok(())
    }

    /// The paths that the survey found.
    pub fn paths(&self) -> &Paths {
        &self.paths
    }

    /// Checks the text and finds its paths, starting from `known`.
    ///
    /// If it `is_tolerant`, a faulty line is left out from now on, and its error is returned.
    pub fn survey(&mut self, known: &Paths, is_tolerant: bool, job: &Job) -> Result<Vec<Error>> {
        let (mut paths, mut faults, origins) = (known.clone(), vec![], &self.origins);
        for batch in self.pieces.chunks_mut(PIECES_PER_THREAD * job.threads()) {
            let parts = job.map(batch, |piece| {
                let (mut own, mut errors, mut faulty) = (known.clone(), vec![], vec![]);
                piece.walk(&mut own, &origins[piece.file], job, |line, error| {
                    if !is_tolerant {
                        return Err(error);
                    }
                    faulty.push(line);
                    errors.push(error);
                    Ok(())
                })?;
                piece.faulty = faulty;
                Ok((own, errors))
            })?;
            for (own, errors) in parts {
                paths.merge(own);
                faults.extend(errors);
            }
        }
        self.paths = paths;
        Ok(faults)
    }

    /// A table for each of the `levels`. The first must be the root, and each other lie within the
    /// one before it.
    pub fn pick(&self, levels: &[Level], job: &Job) -> Result<Vec<Picked>> {
        let plan = pick::Plan::new(&self.paths, levels)?;
        let mut whole: Vec<Picked> = levels.iter().map(Picked::new).collect();
        for batch in self.pieces.chunks(PIECES_PER_THREAD * job.threads()) {
            let parts = job.map(batch, |piece| {
                let mut picker = pick::Picker::new(&plan, piece.file as u32);
                piece.walk(&mut picker, &self.origins[piece.file], job, |_, error| Err(error))?;
                picker.finish()
            })?;
            parts.into_iter().try_for_each(|part| pick::append(&mut whole, part))?;
        }
        Ok(whole)
    }
}

impl Piece {
    /// Shows each document to `visitor`. `reject` gets the number and the error of a faulty line.
    fn walk<'t>(
        &'t self,
        visitor: &mut impl Visitor<'t>,
        origin: &Origin,
        job: &Job,
        mut reject: impl FnMut(usize, Error) -> Result<()>,
    ) -> Result<()> {
        if !self.by_line {
            return walk::documents(&self.text, visitor, job)
                .map_err(|stop| error(stop, &self.text, self.first_line, origin));
        }
        for (line, number) in lines(&self.text).zip(self.first_line..) {
            if self.faulty.binary_search(&number).is_err()
                && let Err(stop) = walk::line(line, number, visitor, job)
            {
                match error(stop, line, number, origin) {
                    fault @ Error::Line(_) => reject(number, fault)?,
                    other => return Err(other),
                }
            }
        }
        Ok(())
    }
}

/// The error for what stopped the walk of `text`, which starts on `first_line`.
fn error(stop: Stop, text: &str, first_line: usize, origin: &Origin) -> Error {
    let before = |index: usize| &text[..text.floor_char_boundary(index)];
    let line = |index| first_line + count_lines(before(index).as_bytes());
    match stop {
        Stop::Syntax(error) => {
            let start = before(error.index).rsplit(['\n', '\r']).next().unwrap_or_default();
            let (column, reason) = (start.chars().count() + 1, error.error_type.to_string());
            let reason = reason.replace("EOF", "it is cut short");
            let cause = format!("it is not JSON, from character {column} on: {reason}");
            origin.fault(line(error.index), cause)
        }
        Stop::Content(index, cause) => origin.fault(line(index), cause),
        Stop::TooDeep(index) => {
            let cause = format!("it nests over {} deep", walk::MAX_DEPTH);
            origin.past_limit(line(index), cause, "")
        }
        Stop::Other(error) => error,
    }
}

/// Turns each escape for half a character into `\u0000`.
///
/// JavaScript writes such halves where it cuts a text short, and the parser would refuse the whole
/// file for one. A value with a zero is refused only if it is picked.
fn blank_half_characters(text: &mut String) {
    let unit = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    let (mut halves, mut paired_until) = (vec![], 0);
    for at in memchr::memmem::find_iter(text.as_bytes(), b"\\u") {
        let is_escape = text[..at].bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 0;
        match (unit(at).filter(|_| is_escape && at >= paired_until), unit(at + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => paired_until = at + 12,
            (Some(0xd800..=0xdfff), _) => halves.push(at),
            _ => {}
        }
    }
    halves.into_iter().for_each(|at| text.replace_range(at..at + 6, "\\u0000"));
}
