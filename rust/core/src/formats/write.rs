//! Writes the formats that have a trace on each line, such that reading gives the sample back.

use std::fmt::Write as _;
use std::io::Write;
use std::path::Path;

use super::origin::excerpt;
use crate::util::error::ensure;
use crate::util::store;
use crate::{Alphabet, Error, Job, Name, Result, Sample};

/// The most traces in a file. Counts can stand for more traces than any disk holds.
const MAX_TRACES: u64 = 1 << 32;

/// A format that can be written. See [`Layout`](super::Layout).
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Written<'a> {
    /// It holds no marks.
    Lines,
    /// It holds no marks, and only symbols of one character.
    Chars,
    /// It holds no marks, and only symbols that are integers from 0.
    Pautomac,
    /// With each row's label or, as in SPiCe, without. Real marks follow a colon, and categories a slash.
    Abbadingo(Option<&'a [String]>),
}

/// Writes each row as often as its count says, gzipped if the name ends in `.gz`.
///
/// Marks that the format cannot hold are left out. Any other loss is an error, and the file at
/// `path` then stays as it was.
pub fn write_traces(sample: &Sample, path: &Path, format: Written<'_>, job: &Job) -> Result<()> {
    if sample.total() > MAX_TRACES {
        let total = sample.total();
        return Err(Error::Limit(format!("{total} traces to write; the limit is {MAX_TRACES}")));
    }
    let refused = |cause| Error::Invalid(format!("{}: {cause}", path.display()));
    let speller = Speller::new(sample, format).map_err(refused)?;
    let io = Error::io(path);
    let write = |file: &mut dyn Write| {
        let mut line = speller.header();
        file.write_all(line.as_bytes()).map_err(&io)?;
        job.begin(sample.total());
        for row in 0..sample.len() {
            speller.spell(row, &mut line);
            for _ in 0..sample.count(row) {
                job.check()?;
                file.write_all(line.as_bytes()).map_err(&io)?;
            }
            job.advance(sample.count(row));
        }
        Ok(())
    };
    store::write_atomically(path, write)
}

/// The lines of a sample that its format is known to hold.
struct Speller<'a> {
    sample: &'a Sample,
    format: Written<'a>,
    symbols: Vec<String>,
    categories: Option<Vec<String>>,
}

impl<'a> Speller<'a> {
    fn new(sample: &'a Sample, format: Written<'a>) -> Result<Self> {
        let texts =
            |names: &Alphabet| names.names().iter().map(Name::to_string).collect::<Vec<_>>();
        let (symbols, categories) =
            (texts(sample.alphabet()), sample.categories().map(|c| texts(c)));
        let faults: Vec<_> = symbols.iter().map(|text| symbol_fault(text, format)).collect();
        for symbol in sample.symbols() {
            refuse("symbol", &symbols[symbol.index()], faults[symbol.index()])?;
        }
        if let Written::Abbadingo(labels) = format {
            ensure!(labels.is_none_or(|all| all.len() == sample.len()), "each row needs one label");
            labels
                .into_iter()
                .flatten()
                .try_for_each(|text| refuse("label", text, token_fault(text)))?;
            if let Some(marks) = sample.marks() {
                ensure!(!marks.at_end, "the format cannot hold end marks: write without_marks()");
                if let Some(names) = &categories {
                    for &value in marks.values.iter().filter(|value| !value.is_nan()) {
                        let text = &names[value as usize];
                        refuse("category", text, token_fault(text))?;
                    }
                }
            }
        }
        Ok(Self { sample, format, symbols, categories })
    }

    fn header(&self) -> String {
        let total = self.sample.total();
        match self.format {
            Written::Lines | Written::Chars => String::new(),
            Written::Pautomac => {
                let sizes = self.symbols.iter().filter_map(|text| pautomac_index(text));
                format!("{total} {}\n", sizes.max().map_or(0, |largest| largest + 1))
            }
            Written::Abbadingo(_) => {
                let has_numbers = self.sample.marks().is_some() && self.categories.is_none();
                // FlexFringe's declaration of one real attribute, named t.
                let attribute = if has_numbers { ":f/t" } else { "" };
                format!("{total} {}{attribute}\n", self.symbols.len())
            }
        }
    }

    /// Replaces `line` with that of `row`. Writing to a `String` cannot fail.
    fn spell(&self, row: usize, line: &mut String) {
        let trace = self.sample.word(row);
        line.clear();
        let mut marks = [].iter();
        match self.format {
            Written::Lines | Written::Chars => {}
            Written::Pautomac => _ = write!(line, "{}", trace.len()),
            Written::Abbadingo(labels) => {
                _ = match labels {
                    Some(labels) => write!(line, "{} {}", labels[row], trace.len()),
                    None => write!(line, "{}", trace.len()),
                };
                marks = self.sample.word_marks(row).iter();
            }
        }
        for symbol in trace {
            if !line.is_empty() && self.format != Written::Chars {
                line.push(' ');
            }
            line.push_str(&self.symbols[symbol.index()]);
            match (marks.next().filter(|mark| !mark.is_nan()), &self.categories) {
                (Some(&mark), Some(names)) => _ = write!(line, "/{}", names[mark as usize]),
                // FlexFringe wants digits on both sides of a point, and no exponent.
                (Some(mark), None) if mark.fract() == 0.0 => _ = write!(line, ":{}.0", mark + 0.0),
                (Some(mark), None) => _ = write!(line, ":{mark}"),
                (None, _) => {}
            }
        }
        line.push('\n');
    }
}

fn refuse(what: &str, text: &str, fault: Option<&str>) -> Result<()> {
    let Some(fault) = fault else { return Ok(()) };
    Err(Error::Invalid(format!("the format cannot hold the {what} {}: {fault}", excerpt(text))))
}

fn pautomac_index(text: &str) -> Option<usize> {
    let index: usize = text.parse().ok()?;
    (index < super::traces::MAX_DECLARED_SYMBOLS && index.to_string() == text).then_some(index)
}

fn symbol_fault(text: &str, format: Written<'_>) -> Option<&'static str> {
    match format {
        Written::Chars if text.chars().count() != 1 => Some("it is not one character"),
        Written::Pautomac if pautomac_index(text).is_none() => {
            Some("it is not an integer from 0 to 1048575")
        }
        Written::Abbadingo(_) if text.contains([':', '/']) => Some("':' and '/' start a mark"),
        _ => token_fault(text),
    }
}

fn token_fault(text: &str) -> Option<&'static str> {
    if text.is_empty() {
        Some("it is empty")
    } else if text.contains(char::is_whitespace) {
        Some("it holds white space")
    } else if text.contains('\0') || text.starts_with('\u{feff}') {
        Some("it holds a zero byte or starts with a byte-order mark")
    } else {
        None
    }
}
