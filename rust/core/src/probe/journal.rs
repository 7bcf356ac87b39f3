//! The file that keeps every step, as a table of JSON lines that `read` also takes.
//!
//! Each step is handed to the operating system before the next input is given, so killing the process
//! loses nothing. A line that a crash cut short is removed when the file is next opened.

use std::fs::{File, TryLockError};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::history::History;
use crate::model::mdp::Step;
use crate::util::error::ensure;
use crate::{Error, Name, Result};

/// A run is forced to the disk if the last one that was ended this long ago. So a slow system loses no
/// run to a power cut, and a fast one does not wait for the disk.
const SYNC_EVERY: Duration = Duration::from_millis(200);
const LINE_START: &[u8] = b"{\"case\":";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Line<N> {
    /// The number of the run.
    case: u64,
    input: N,
    output: N,
}

pub struct Journal {
    path: PathBuf,
    file: File,
    /// The highest number that a run has.
    run: u64,
    synced: Instant,
}

impl Journal {
    /// Opens or creates the file, locks it, and adds its runs to `history`.
    pub fn open(path: &Path, history: &mut History) -> Result<Self> {
        let (name, io) = (path.display(), Error::io(path));
        ensure!(!path.exists() || path.is_file(), runs: "must be an ordinary file, and {name} is not");
        let file = File::options().read(true).append(true).create(true).open(path).map_err(&io)?;
        // Some network file systems have no locks, which is no reason to refuse.
        let is_taken = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
        ensure!(!is_taken, "{name}: another probe is writing to it");
        let mut journal = Self { path: path.to_owned(), file, run: 0, synced: Instant::now() };
        journal.replay(history)?;
        Ok(journal)
    }

    fn replay(&mut self, history: &mut History) -> Result<()> {
        let (name, io) = (self.path.display(), Error::io(&self.path));
        let (mut reader, mut bytes) = (BufReader::new(&self.file), vec![]);
        let (mut offset, mut previous, mut is_ended) = (0, None, true);
        for number in 1.. {
            offset += bytes.len() as u64;
            bytes.clear();
            if reader.read_until(b'\n', &mut bytes).map_err(&io)? == 0 {
                break;
            }
            is_ended = bytes.ends_with(b"\n");
            let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii();
            let line: Line<Name> = match serde_json::from_slice(text) {
                Ok(line) => line,
                Err(_) if text.is_empty() => continue,
                Err(error) if !is_ended && is_torn(text, &error, previous.is_some()) => {
                    // On Windows, a handle that appends may not truncate.
                    let file = File::options().write(true).open(&self.path).map_err(&io)?;
                    return file.set_len(offset).map_err(&io);
                }
                Err(_) => {
                    return Err(Error::Format(format!(
                        "{name}, line {number}: this is not a step that probe wrote, such as {{\"case\":1,\"input\":\"a\",\"output\":\"b\"}}; the file was left as it is"
                    )));
                }
            };
            let Some(input) = history.inputs.get(&line.input.to_string()) else {
                return Err(Error::Invalid(format!(
                    "{name}, line {number}: {:?} is not among the inputs; add it, or keep the new runs in another file",
                    line.input.to_string()
                )));
            };
            let step = Step { input, output: history.outputs.insert(line.output) };
            history.push(step, previous.replace(line.case) != Some(line.case));
            self.run = self.run.max(line.case);
        }
        if is_ended { Ok(()) } else { self.file.write_all(b"\n").map_err(&io) }
    }

    pub fn write(&mut self, input: &Name, output: &Name, starts_run: bool) -> Result<()> {
        self.run = self.run.wrapping_add(starts_run.into());
        let line = Line { case: self.run, input, output };
        let mut bytes = serde_json::to_vec(&line).expect("names are valid JSON");
        bytes.push(b'\n');
        self.file.write_all(&bytes).map_err(Error::io(&self.path))
    }

    pub fn end_run(&mut self) -> Result<()> {
        if self.synced.elapsed() >= SYNC_EVERY {
            self.file.sync_data().map_err(Error::io(&self.path))?;
            self.synced = Instant::now();
        }
        Ok(())
    }

    pub fn close(self) -> Result<()> {
        // A child that the system forked shares the lock, and would keep it after the file is closed.
        _ = self.file.unlock();
        self.file.sync_data().map_err(Error::io(&self.path))
    }
}

/// Whether a last line is the start of one of ours, or the zeros that a power cut may leave after one.
fn is_torn(text: &[u8], error: &serde_json::Error, follows_a_step: bool) -> bool {
    let starts_alike = text.iter().zip(LINE_START).all(|(a, b)| a == b);
    (starts_alike && error.is_eof()) || (follows_a_step && text.ends_with(&[0]))
}
