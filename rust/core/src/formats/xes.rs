//! Picks attributes out of an XES log (IEEE 1849), as a stream.
//!
//! Only the attributes directly under a trace or an event count: nested ones describe their parent.
//! A `<global>` promises that an attribute is present, and is never used to fill one in. No DTD is
//! read and no entity is expanded, beyond XML's five and character references.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use quick_xml::events::attributes::Attribute;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::origin::excerpt;
use super::rows::reserve;
use super::source::Source;
use super::stream::{Stream, unwrap_error};
use super::table::{Form, MISSING, Table};
use crate::{Error, Job, Result};

/// The keys of this many traces, and of as many events, are noted for error messages.
const ROWS_SURVEYED: usize = 1000;
const XML_ENTITIES: [&str; 5] = ["amp", "apos", "gt", "lt", "quot"];

/// The attributes of the traces, or those of the events.
#[derive(Debug)]
pub struct Scope {
    /// A row for each trace or event, and a column for each key that was asked for.
    pub table: Table,
    /// For each column, the XES types (`string`, `int`, …) that its cells had. None if it is absent.
    pub types: Vec<BTreeSet<String>>,
    /// The keys that the first rows have.
    pub keys_seen: BTreeSet<String>,
    keys: Vec<String>,
    /// For each column, whether some cell was NaN.
    has_missing: Vec<bool>,
    /// The line and the cells of the element that is open.
    line: usize,
    cells: Vec<String>,
}

/// The content of an XES file.
#[derive(Debug)]
pub struct XesLog {
    /// The traces, in file order.
    pub traces: Scope,
    /// The events, in file order.
    pub events: Scope,
    /// Each event's trace, or [`MISSING`] for one that is directly under the log.
    pub owners: Vec<u32>,
}

impl Scope {
    fn new(columns: &[(String, Form)]) -> Self {
        Self {
            table: Table::new(columns.iter().map(|&(_, form)| form)),
            types: vec![BTreeSet::new(); columns.len()],
            keys_seen: BTreeSet::new(),
            keys: columns.iter().map(|(key, _)| key.clone()).collect(),
            has_missing: vec![false; columns.len()],
            line: 0,
            cells: vec![String::new(); columns.len()],
        }
    }

    /// Takes note of an attribute of the open element.
    fn set(&mut self, element: &BytesStart<'_>) -> std::result::Result<(), String> {
        let mut attributes = element.attributes();
        // Looking for repeated names would allocate for each tag.
        attributes.with_checks(false);
        // The value is parsed only for a key that is wanted, unless it comes first.
        let mut value = None;
        let key = loop {
            let Some(found) = attributes.next() else { return Ok(()) };
            let found = found.map_err(|error| error.to_string())?;
            match found.key.as_ref() {
                "key" => break text(&found)?,
                "value" => value = Some(found),
                _ => {}
            }
        };
        if self.table.lines.rows() < ROWS_SURVEYED && self.keys_seen.len() < ROWS_SURVEYED {
            self.keys_seen.insert(key.to_string());
        }
        for column in (0..self.keys.len()).filter(|&column| self.keys[column] == key) {
            while value.is_none()
                && let Some(found) = attributes.next()
            {
                let found = found.map_err(|error| error.to_string())?;
                value = (found.key.as_ref() == "value").then_some(found);
            }
            let value = value.as_ref().map(text).transpose()?.unwrap_or_default();
            let kind = element.local_name();
            // pm4py writes a missing value of any type so.
            let is_missing = kind.as_ref() == "float" && value.eq_ignore_ascii_case("nan");
            if is_missing {
                self.has_missing[column] = true;
                continue;
            }
            if !self.cells[column].is_empty() && self.cells[column] != value {
                return Err(format!("the key {} is given twice", excerpt(&key)));
            }
            self.cells[column].clear();
            self.cells[column].push_str(&value);
            if !self.types[column].contains(kind.as_ref()) {
                self.types[column].insert(kind.as_ref().to_owned());
            }
        }
        Ok(())
    }

    /// A key whose values are all missing is still there.
    fn finish(&mut self) {
        for (types, &has_missing) in self.types.iter_mut().zip(&self.has_missing) {
            if has_missing && types.is_empty() {
                types.insert("float".into());
            }
        }
    }

    fn close(&mut self) -> Result<()> {
        self.table.lines.push(self.line);
        self.table.extend(&self.cells)?;
        self.cells.iter_mut().for_each(String::clear);
        Ok(())
    }
}

fn text<'a>(attribute: &Attribute<'a>) -> std::result::Result<Cow<'a, str>, String> {
    attribute.normalized_value(XmlVersion::Implicit1_0).map_err(|error| {
        format!("cannot read {}, as no entity is expanded: {error}", excerpt(&attribute.value))
    })
}

/// What an open element is.
#[derive(Clone, Copy, PartialEq)]
enum Element {
    Log,
    Trace,
    Event,
    Other,
}

impl XesLog {
    fn open(
        &mut self,
        tag: &BytesStart<'_>,
        parent: Option<Element>,
        stream: &mut Stream<'_>,
    ) -> std::result::Result<Element, String> {
        match (parent, tag.local_name().as_ref()) {
            (None, "log") => Ok(Element::Log),
            (None, name) => Err(format!("expected the XES element log, found {}", excerpt(name))),
            (Some(Element::Log), "trace") => {
                self.traces.line = stream.line();
                Ok(Element::Trace)
            }
            (Some(Element::Log | Element::Trace), "event") => {
                self.events.line = stream.line();
                Ok(Element::Event)
            }
            (_, name @ ("log" | "trace" | "event")) => {
                Err(format!("XES allows no <{name}> inside this element"))
            }
            (Some(Element::Trace), _) => self.traces.set(tag).map(|()| Element::Other),
            (Some(Element::Event), _) => self.events.set(tag).map(|()| Element::Other),
            _ => Ok(Element::Other),
        }
    }

    fn close(&mut self, element: Option<Element>, parent: Option<Element>) -> Result<()> {
        match element {
            Some(Element::Trace) => self.traces.close(),
            Some(Element::Event) => {
                let trace = self.traces.table.lines.rows() as u32;
                reserve(&mut self.owners, 1)?;
                self.owners.push(if parent == Some(Element::Trace) { trace } else { MISSING });
                self.events.close()
            }
            _ => Ok(()),
        }
    }
}

/// Reads some attributes of the traces and of the events, each given by its key and by whether it
/// is to be coded.
pub fn read_xes(
    source: &mut Source,
    trace_keys: &[(String, Form)],
    event_keys: &[(String, Form)],
    job: &Job,
) -> Result<XesLog> {
    let mut log =
        XesLog { traces: Scope::new(trace_keys), events: Scope::new(event_keys), owners: vec![] };
    let max_depth = source.origin.limits.max_xml_depth;
    let mut reader = Reader::from_reader(Stream::new(source, job));
    reader.config_mut().trim_text_start = true;
    let (mut buffer, mut path, mut has_log) = (vec![], vec![], false);
    loop {
        buffer.clear();
        let event = reader.read_event_into(&mut buffer);
        let stream = reader.get_mut();
        let event = event.map_err(|error| xml_fault(error, stream))?;
        stream.end_record()?;
        let parent = path.last().copied();
        match &event {
            Event::Start(_) | Event::Empty(_) if path.len() >= max_depth => {
                let (line, cause) = (stream.line(), format!("elements nest over {max_depth} deep"));
                return Err(stream.source.origin.past_limit(
                    line,
                    cause,
                    "; {max_xml_depth} raises the limit",
                ));
            }
            Event::Start(tag) | Event::Empty(tag) => {
                let element =
                    log.open(tag, parent, stream).map_err(|cause| fault(stream, &cause))?;
                has_log = true;
                match event {
                    Event::Start(_) => path.push(element),
                    _ => log.close(Some(element), parent)?,
                }
            }
            Event::End(_) => log.close(path.pop(), path.last().copied())?,
            // XES has no text. Here it is what is left of a tag that lost its `<`.
            Event::Text(text) if matches!(parent, Some(Element::Trace | Element::Event)) => {
                return Err(fault(stream, &format!("stray text, {}", excerpt(text.trim()))));
            }
            // A declared entity may hold events, or whole traces.
            Event::GeneralRef(name) if !name.is_char_ref() && !XML_ENTITIES.contains(&&**name) => {
                let cause = format!("cannot read {}, as no entity is expanded", excerpt(name));
                return Err(fault(stream, &cause));
            }
            Event::Eof if !path.is_empty() => return Err(fault(stream, "the file is cut short")),
            Event::Eof if !has_log => return Err(fault(stream, "there is no XES element log")),
            Event::Eof => {
                log.traces.finish();
                log.events.finish();
                return Ok(log);
            }
            _ => {}
        }
    }
}

fn fault(stream: &mut Stream<'_>, cause: &str) -> Error {
    let line = stream.line();
    stream.source.origin.fault(line, cause)
}

fn xml_fault(error: quick_xml::Error, stream: &mut Stream<'_>) -> Error {
    match error {
        quick_xml::Error::Io(error) => {
            Arc::into_inner(error).map_or_else(|| fault(stream, "it cannot be read"), unwrap_error)
        }
        error => fault(stream, &format!("the XML is faulty or cut short: {error:.200}")),
    }
}
