//! Shows each value of some JSON to a visitor, with its path. The parser is jiter.

use std::borrow::Cow;

use jiter::{Jiter, JiterError, Peek};

use super::paths::{EACH, Path};
use crate::formats::source::count_lines;
use crate::util::error::Cause;
use crate::{Error, Job};

/// The deepest nesting of objects and lists. jiter has the same limit for what it skips.
pub(super) const MAX_DEPTH: usize = 200;
/// A list that is a document or an item of a list is seen as an object with it under this key, as
/// the first column of a table without a header is named.
const LIST: &str = "1";
/// The items of lists between two checks for Ctrl-C.
const ITEMS_PER_CHECK: usize = 1 << 14;

/// Why a walk ended early. A number is an index into the text.
pub(super) enum Stop {
    Syntax(JiterError),
    Content(usize, Cause),
    TooDeep(usize),
    Other(Error),
}

pub(super) type Walked = Result<(), Stop>;

impl From<JiterError> for Stop {
    fn from(error: JiterError) -> Self {
        Self::Syntax(error)
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

/// Counts the lines of a text as far as it is asked to.
struct LineCounter<'t> {
    /// Empty if the text is known to be one line.
    text: &'t [u8],
    counted: usize,
    line: usize,
}

/// Where a value starts.
pub(super) struct Spot<'w, 't> {
    pub index: usize,
    lines: &'w mut LineCounter<'t>,
}

impl Spot<'_, '_> {
    #[inline]
    pub fn line(&mut self) -> usize {
        if let Some(passed) = self.lines.text.get(self.lines.counted..self.index) {
            self.lines.line += count_lines(passed);
            self.lines.counted = self.index;
        }
        self.lines.line
    }
}

/// Paths are given by index. An object is shown before its members.
pub(super) trait Visitor<'t> {
    fn path(&self, index: usize) -> &Path;

    /// The path of the member at `position` of an object, or `None` to skip its value.
    fn child(&mut self, parent: usize, key: &str, position: usize) -> Option<usize>;

    fn list(&mut self, _path: usize) {}

    fn object(&mut self, path: usize, spot: Spot<'_, 't>) -> Walked;

    /// A string without the white space around it, a number as it is written, or a boolean. The
    /// text is empty for a null in a list. Other nulls are not shown. NaN and Infinity, which
    /// Python writes, count as null.
    fn scalar(
        &mut self,
        path: usize,
        spot: Spot<'_, 't>,
        text: impl FnOnce() -> Cow<'t, str>,
    ) -> Walked;
}

/// Walks a line that is blank or holds one document.
pub(super) fn line<'t>(
    text: &'t str,
    number: usize,
    visitor: &mut impl Visitor<'t>,
    job: &Job,
) -> Walked {
    let lines = LineCounter { text: &[], counted: 0, line: number };
    let mut walker = Walker::new(text, lines, visitor, job);
    if let Ok(peek) = walker.parser.peek() {
        walker.document(peek)?;
    }
    Ok(walker.parser.finish()?)
}

/// Walks documents that follow each other. Where one is a list of objects or of lists, its items
/// are the documents.
pub(super) fn documents<'t>(text: &'t str, visitor: &mut impl Visitor<'t>, job: &Job) -> Walked {
    let lines = LineCounter { text: text.as_bytes(), counted: 0, line: 1 };
    let mut walker = Walker::new(text, lines, visitor, job);
    while let Ok(peek) = walker.parser.peek() {
        let rest = text.get(walker.parser.current_index() + 1..).unwrap_or_default();
        if peek == Peek::Array && rest.trim_ascii_start().starts_with(['{', '[', ']']) {
            walker.items(Walker::document)?;
        } else {
            walker.document(peek)?;
            job.check()?;
        }
    }
    Ok(())
}

struct Walker<'w, 't, V> {
    text: &'t str,
    parser: Jiter<'t>,
    lines: LineCounter<'t>,
    visitor: &'w mut V,
    job: &'w Job,
    depth: usize,
    items: usize,
}

impl<'w, 't, V: Visitor<'t>> Walker<'w, 't, V> {
    fn new(text: &'t str, lines: LineCounter<'t>, visitor: &'w mut V, job: &'w Job) -> Self {
        let parser = Jiter::new(text.as_bytes()).with_allow_inf_nan();
        Self { text, parser, lines, visitor, job, depth: 0, items: 0 }
    }

    fn document(&mut self, peek: Peek) -> Walked {
        let index = self.parser.current_index();
        match peek {
            Peek::Object | Peek::Array => self.item(peek, 0),
            _ => {
                self.parser.known_skip(peek)?;
                Err(Stop::Content(index, "expected a JSON object or a list".into()))
            }
        }
    }

    /// A document, or an item of a list.
    fn item(&mut self, peek: Peek, path: usize) -> Walked {
        match peek {
            Peek::Object => self.value(peek, Some(path)),
            Peek::Array => {
                self.show_object(path, self.parser.current_index())?;
                let child = self.visitor.child(path, LIST, 0);
                self.value(peek, child)
            }
            _ => self.scalar(peek, path, true),
        }
    }

    /// Without a path, the value is skipped.
    fn value(&mut self, peek: Peek, path: Option<usize>) -> Walked {
        let Some(path) = path else { return Ok(self.parser.known_skip(peek)?) };
        if peek != Peek::Object && peek != Peek::Array {
            return self.scalar(peek, path, false);
        }
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Stop::TooDeep(self.parser.current_index()));
        }
        if peek == Peek::Array {
            self.list(path)?;
        } else if self.visitor.path(path).is_keyed {
            self.entries(path)?;
        } else {
            self.members(path)?;
        }
        self.depth -= 1;
        Ok(())
    }

    #[inline]
    fn scalar(&mut self, peek: Peek, path: usize, is_item: bool) -> Walked {
        let index = self.parser.current_index();
        if peek == Peek::String {
            self.parser.known_bytes()?;
        } else if peek.is_num() {
            self.parser.known_number_bytes(peek)?;
        } else {
            self.parser.known_skip(peek)?;
        }
        let written = &self.text[index..self.parser.current_index()];
        let is_null = matches!(peek, Peek::Null | Peek::NaN) || written.ends_with("Infinity");
        if is_null && !is_item {
            return Ok(());
        }
        let text = || match peek {
            Peek::String => unquoted(written),
            _ => (if is_null { "" } else { written }).into(),
        };
        self.visitor.scalar(path, Spot { index, lines: &mut self.lines }, text)
    }

    fn items(&mut self, mut item: impl FnMut(&mut Self, Peek) -> Walked) -> Walked {
        let mut next = self.parser.known_array()?;
        while let Some(peek) = next {
            item(self, peek)?;
            self.items += 1;
            if self.items.is_multiple_of(ITEMS_PER_CHECK) {
                self.job.check()?;
            }
            next = self.parser.array_step()?;
        }
        Ok(())
    }

    fn list(&mut self, path: usize) -> Walked {
        let may_hold_pairs = self.visitor.path(path).may_hold_pairs;
        if !may_hold_pairs {
            self.visitor.list(path);
        }
        self.items(|walker, peek| {
            if may_hold_pairs && peek == Peek::Object && walker.pair(path)? {
                return Ok(());
            }
            walker.visitor.list(path);
            walker.item(peek, path)
        })
    }

    #[inline]
    fn show_object(&mut self, path: usize, index: usize) -> Walked {
        self.visitor.object(path, Spot { index, lines: &mut self.lines })
    }

    fn members(&mut self, path: usize) -> Walked {
        self.show_object(path, self.parser.current_index())?;
        let (mut next, mut position) = (self.parser.known_object()?, 0);
        while let Some(key) = next {
            let child = self.visitor.child(path, key, position);
            let peek = self.parser.peek()?;
            self.value(peek, child)?;
            (next, position) = (self.parser.next_key()?, position + 1);
        }
        Ok(())
    }

    /// An object whose keys are ids, as a list of objects of a `key` and a `value`.
    fn entries(&mut self, path: usize) -> Walked {
        self.show_object(path, self.parser.current_index())?;
        let Some(entry) = self.visitor.child(path, EACH, 0) else {
            return Ok(self.parser.known_skip(Peek::Object)?);
        };
        self.visitor.list(entry);
        let keys = self.visitor.child(entry, "key", 0);
        let values = self.visitor.child(entry, "value", 1);
        let mut next = self.parser.known_object()?;
        while let Some(key) = next.map(|key| key.trim().to_owned()) {
            let peek = self.parser.peek()?;
            let index = self.parser.current_index();
            self.show_object(entry, index)?;
            if let Some(keys) = keys {
                self.visitor.scalar(keys, Spot { index, lines: &mut self.lines }, || key.into())?;
            }
            self.value(peek, values)?;
            next = self.parser.next_key()?;
        }
        Ok(())
    }

    /// Takes `{"key": "k", "value": v}`, as OpenTelemetry and Jaeger write an attribute, for the
    /// member `k` of `path`. Says whether the object was such a pair, and otherwise leaves it.
    fn pair(&mut self, path: usize) -> Result<bool, Stop> {
        let start = self.parser.clone();
        if self.parser.known_object()? != Some("key") || self.parser.peek()? != Peek::String {
            self.parser = start;
            return Ok(false);
        }
        self.show_object(path, start.current_index())?;
        let child = self.visitor.child(path, self.parser.known_str()?, 0);
        while let Some(key) = self.parser.next_key()? {
            let target = child.filter(|_| key == "value");
            let peek = self.parser.peek()?;
            if peek != Peek::Object {
                self.value(peek, target)?;
                continue;
            }
            // The value is wrapped with its type, as in `{"stringValue": "GET"}`.
            let mut is_open = self.parser.known_object()?.is_some();
            while is_open {
                let peek = self.parser.peek()?;
                self.value(peek, target)?;
                is_open = self.parser.next_key_bytes()?.is_some();
            }
        }
        Ok(true)
    }
}

/// The text of a string that the parser has checked, without the white space around it.
#[inline]
fn unquoted(written: &str) -> Cow<'_, str> {
    if !written.as_bytes().contains(&b'\\') {
        return written[1..written.len() - 1].trim().into();
    }
    Jiter::new(written.as_bytes()).next_str().unwrap_or_default().trim().to_owned().into()
}
