//! A file as a stream of text: unpacked if it is gzipped, decoded, and held to stated limits.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};

use super::gzip::Members;
use super::origin::{Limits, Origin};
use crate::util::error::Cause;
use crate::{Error, Job, Result};

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
/// The bytes read at a time: enough to be worth a task, and few enough to stay in a core's cache.
const BLOCK: usize = 1 << 18;
/// By default a gzipped file may unpack to this many bytes...
const FREE_BYTES: u64 = 1 << 29;
/// ...and this many more for each packed byte. Real logs reach about 60, and gzip itself 1,032.
const MAX_RATIO: u64 = 250;

/// A stretch of a file.
pub(super) struct Block {
    /// The number of the first line, from 1.
    pub first_line: usize,
    pub text: String,
}

impl Block {
    /// The text with LF for each CRLF and CR.
    pub fn with_line_feeds(&self) -> Cow<'_, str> {
        if !self.text.contains('\r') {
            return Cow::Borrowed(&self.text);
        }
        let (mut rest, mut text) = (self.text.as_str(), String::with_capacity(self.text.len()));
        while let Some(end) = memchr::memchr(b'\r', rest.as_bytes()) {
            text.push_str(&rest[..end]);
            rest = &rest[end + 1..];
            if !rest.starts_with('\n') {
                text.push('\n');
            }
        }
        Cow::Owned(text + rest)
    }
}

/// An open file. It is read once and from the start, so a pipe will do.
pub struct Source {
    pub(super) origin: Origin,
    reader: Box<dyn Read + Send + Sync>,
    gzipped: bool,
    /// That of the byte-order mark or the stated encoding.
    decoder: Option<Decoder>,
    /// What the lines start with that are handed out as blank ones.
    comment: Option<String>,
    ends_in_line_end: bool,
    size: u64,
    /// The bytes that `reader` has taken from the file.
    packed: Arc<AtomicU64>,
    unpacked: u64,
    /// Bytes that were read but not yet handed out. They start on line `line`.
    pending: Vec<u8>,
    line: usize,
    exhausted: bool,
}

/// Counts the bytes that pass through a reader.
struct CountingReader<R>(R, Arc<AtomicU64>);

impl<R: Read> Read for CountingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        self.1.fetch_add(length as u64, Relaxed);
        Ok(length)
    }
}

impl Source {
    /// Opens a file. Its content says whether it is gzipped, and not its name.
    ///
    /// Without a byte-order mark or [`Source::decode_as`], the text must be UTF-8.
    pub fn open(path: &Path, limits: Limits) -> Result<Self> {
        let io = Error::io(path);
        let file = File::open(path).map_err(&io)?;
        let size = file.metadata().map_err(&io)?.len();
        Self::new(file, path, size, limits)
    }

    /// Like [`Source::open`], for any `size` bytes, or 0 if that is unknown. Messages use `name`.
    pub fn new(
        mut file: impl Read + Send + Sync + 'static,
        name: &Path,
        size: u64,
        limits: Limits,
    ) -> Result<Self> {
        let mut magic = vec![];
        let io = |error: io::Error| Error::Format(format!("{}: {error}", name.display()));
        file.by_ref().take(2).read_to_end(&mut magic).map_err(|error| {
            if error.raw_os_error().is_some() { Error::io(name)(error) } else { io(error) }
        })?;
        let (gzipped, packed) = (magic == GZIP_MAGIC, Arc::<AtomicU64>::default());
        let raw = CountingReader(Cursor::new(magic).chain(file), packed.clone());
        let mut source = Self {
            origin: Origin { path: name.to_owned(), limits },
            reader: if gzipped { Box::new(Members::new(raw)) } else { Box::new(raw) },
            gzipped,
            decoder: None,
            comment: None,
            ends_in_line_end: true,
            size,
            packed,
            unpacked: 0,
            pending: vec![],
            line: 1,
            exhausted: false,
        };
        source.fill(&Job::default())?;
        if let Some((encoding, length)) = Encoding::for_bom(&source.pending) {
            source.pending.drain(..length);
            source.set_encoding(encoding)?;
        }
        Ok(source)
    }

    /// For a piece of a file: numbers its lines from `line`.
    pub fn starting_at(self, line: usize) -> Self {
        Self { line, ..self }
    }

    /// Sets a fresh source's encoding, unless it has a byte-order mark. Returns whether `label`
    /// is one of the WHATWG standard.
    pub fn decode_as(&mut self, label: &str) -> Result<bool> {
        let encoding = Encoding::for_label_no_replacement(label.as_bytes());
        if let (Some(encoding), None) = (encoding, &self.decoder) {
            self.set_encoding(encoding)?;
        }
        Ok(encoding.is_some())
    }

    fn set_encoding(&mut self, encoding: &'static Encoding) -> Result<()> {
        self.decoder = Some(encoding.new_decoder_without_bom_handling());
        self.transcode(0)
    }

    /// From now on, a line that starts with `prefix` is read as a blank one. The head keeps it.
    pub fn skip_comments(&mut self, prefix: String) {
        self.comment = Some(prefix);
    }

    /// Whether the file is gzipped.
    pub fn is_gzipped(&self) -> bool {
        self.gzipped
    }

    /// Whether what has been read ends as a line does. A file that was cut short seldom does.
    pub fn ends_in_line_end(&self) -> bool {
        self.ends_in_line_end
    }

    /// All the unpacked bytes of a fresh source, for a format that is not text.
    pub fn read_bytes(&mut self, job: &Job) -> Result<Vec<u8>> {
        while !self.exhausted {
            super::rows::reserve(&mut self.pending, BLOCK)?;
            self.fill(job)?;
        }
        Ok(std::mem::take(&mut self.pending))
    }

    /// The next whole lines, with LF between them, or `None` at the end of the file.
    pub fn read_lines(&mut self, job: &Job) -> Result<Option<String>> {
        Ok(self.next_block(job)?.map(|block| block.with_line_feeds().into_owned()))
    }

    /// The start of the file, before anything else has read from it.
    pub fn head(&self) -> &[u8] {
        &self.pending
    }

    /// Whether the end of the file has been read. Of a fresh source: whether its head is all of it.
    pub fn is_exhausted(&self) -> bool {
        self.exhausted
    }

    /// The next lines, or `None` at the end of the file.
    pub(super) fn next_block(&mut self, job: &Job) -> Result<Option<Block>> {
        let block = self.next_text(true, job)?;
        if let Some(block) =
            block.as_ref().filter(|b| b.text.len() > self.origin.limits.max_line_bytes)
        {
            for (line, number) in lines(&block.text).zip(block.first_line..) {
                self.origin.check_line(line.len(), number)?;
            }
        }
        Ok(block)
    }

    /// The next text, or `None` at the end of the file. It may stop within a long line, unless
    /// `whole_lines` is set.
    pub(super) fn next_text(&mut self, whole_lines: bool, job: &Job) -> Result<Option<Block>> {
        let (whole_lines, mut searched) = (whole_lines || self.comment.is_some(), 0);
        let end = loop {
            if self.exhausted {
                break self.pending.len();
            }
            // A final CR may be half of a CRLF, so it cannot end a block yet.
            let settled = self.pending.len() - usize::from(self.pending.ends_with(b"\r"));
            if let Some(last) = memchr::memrchr2(b'\n', b'\r', &self.pending[searched..settled]) {
                break searched + last + 1;
            }
            if !whole_lines && settled >= BLOCK {
                let starts_character = |&end: &usize| self.pending[end] & 0xc0 != 0x80;
                break (settled - 4..settled).rfind(starts_character).unwrap_or(settled);
            }
            searched = settled;
            if whole_lines {
                self.origin.check_line(searched, self.line)?;
            }
            self.fill(job)?;
        };
        if end == 0 {
            return Ok(None);
        }
        let rest = self.pending.split_off(end);
        let bytes = std::mem::replace(&mut self.pending, rest);
        let mut block = Block { first_line: self.line, text: self.decode(bytes)? };
        self.line += count_lines(block.text.as_bytes());
        if let Some(prefix) = self.comment.as_ref().filter(|prefix| block.text.contains(*prefix)) {
            let kept = |line| if str::starts_with(line, prefix) { "" } else { line };
            block.text = lines(&block.text).flat_map(|line| [kept(line), "\n"]).collect();
        }
        Ok(Some(block))
    }

    /// `bytes`, which start on the current line, as text.
    fn decode(&self, bytes: Vec<u8>) -> Result<String> {
        let fault =
            |before: &[u8], cause: Cause| self.origin.fault(self.line + count_lines(before), cause);
        if let Some(position) = memchr::memchr(0, &bytes) {
            return Err(fault(
                &bytes[..position],
                "it holds a zero byte, so this is not text".into(),
            ));
        }
        let text = String::from_utf8(bytes).map_err(|error| {
            let advice = ": give the file's own, such as {encoding=\"windows-1252\"}";
            let cause = Cause::new("it is not UTF-8", advice);
            fault(&error.as_bytes()[..error.utf8_error().valid_up_to()], cause)
        })?;
        // Files that were joined keep their byte-order marks, each at the start of a line.
        if memchr::memmem::find(text.as_bytes(), "\u{feff}".as_bytes()).is_none() {
            return Ok(text);
        }
        let lines = text.split_inclusive(['\n', '\r']);
        Ok(lines.map(|line| line.trim_start_matches('\u{feff}')).collect())
    }

    /// Turns the bytes of `pending` from `start` on into UTF-8. A faulty byte is never replaced,
    /// since two symbols could then become one.
    fn transcode(&mut self, start: usize) -> Result<()> {
        if let Some(decoder) = self.decoder.as_mut().filter(|decoder| decoder.encoding() != UTF_8) {
            let bytes = self.pending.split_off(start);
            let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len()).unwrap_or(0);
            self.pending.resize(start + room, 0);
            let text = &mut self.pending[start..];
            let (result, _, written) =
                decoder.decode_to_utf8_without_replacement(&bytes, text, self.exhausted);
            self.pending.truncate(start + written);
            if result != DecoderResult::InputEmpty {
                let text = format!("it is not {}", decoder.encoding().name());
                let cause = Cause::new(text, ": {encoding=} names the file's own");
                return Err(self.origin.fault(self.line + count_lines(&self.pending), cause));
            }
        }
        if let Some(last) = self.pending.last() {
            self.ends_in_line_end = b"\n\r".contains(last);
        }
        Ok(())
    }

    /// Adds a block's worth of bytes to `pending`, or all that are left.
    fn fill(&mut self, job: &Job) -> Result<()> {
        job.check()?;
        self.pending.reserve(BLOCK);
        let start = self.pending.len();
        let length = match self.reader.by_ref().take(BLOCK as u64).read_to_end(&mut self.pending) {
            Ok(length) => length,
            Err(error) if error.raw_os_error().is_some() => {
                return Err(Error::io(&self.origin.path)(error));
            }
            Err(error) => {
                let cause = format!("the packed data is damaged or cut short: {error}");
                return Err(self.origin.fault(self.line + count_lines(&self.pending), cause));
            }
        };
        self.exhausted = length < BLOCK;
        self.unpacked += length as u64;
        let packed = self.packed.load(Relaxed);
        job.begin(self.size);
        job.advance(packed);
        let limit =
            self.origin.limits.max_unpacked_bytes.unwrap_or(FREE_BYTES + MAX_RATIO * packed);
        if self.gzipped && self.unpacked > limit {
            let cause = format!("the file unpacks to more than {limit} bytes");
            return Err(self.origin.past_limit(
                self.line,
                cause,
                "; {max_unpacked_bytes} raises the limit",
            ));
        }
        self.transcode(start)
    }
}

/// The lines of `text`, without their ends: LF, CRLF or CR.
pub(super) fn lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || (!text.is_empty()).then(|| take_line(&mut text)))
}

/// Removes the first line from `text`, and returns it without its end.
#[inline]
pub(super) fn take_line<'a>(text: &mut &'a str) -> &'a str {
    let end = memchr::memchr2(b'\n', b'\r', text.as_bytes()).unwrap_or(text.len());
    let (line, rest) = text.split_at(end);
    *text = rest.strip_prefix("\r\n").or(rest.get(1..)).unwrap_or_default();
    line
}

/// The number of line ends in `bytes`.
pub(super) fn count_lines(bytes: &[u8]) -> usize {
    let lone = |&position: &usize| bytes.get(position + 1) != Some(&b'\n');
    memchr::memchr_iter(b'\n', bytes).count()
        + memchr::memchr_iter(b'\r', bytes).filter(lone).count()
}
