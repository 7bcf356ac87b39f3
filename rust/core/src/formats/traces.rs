//! Reads the formats that have a trace on each line.

use std::sync::Arc;

use super::blocks::parse_blocks;
use super::layout::{Abbadingo, Layout, Parser, first_token};
use super::origin::excerpt;
use super::rows::{Collector, Rows, mixed_marks};
use super::source::{Block, Source, take_line};
use crate::{Alphabet, Job, Marks, Result, Sample, Symbol};

/// The most symbols that a PAutomaC header may declare. Each takes memory, used or not.
pub(super) const MAX_DECLARED_SYMBOLS: usize = 1 << 20;

/// The content of a file of traces.
#[derive(Debug)]
pub struct Traces {
    /// The rows, over alphabets in natural order.
    pub sample: Sample,
    /// Each row's label, if the file has labels.
    pub labels: Option<Labels>,
    /// The number of traces that the header states, if there is one.
    pub declared: Option<usize>,
}

/// A label for each row.
#[derive(Debug)]
pub struct Labels {
    /// The distinct labels.
    pub names: Alphabet,
    /// Each row's label.
    pub rows: Vec<Symbol>,
}

#[derive(Clone, Copy)]
struct Header {
    traces: usize,
    alphabet_size: usize,
}

/// Reads a file of traces. With `collapse`, repeats become counts as they are met, so that memory
/// follows the distinct rows.
pub fn read_traces(
    source: &mut Source,
    layout: Layout,
    collapse: bool,
    job: &Job,
) -> Result<Traces> {
    let has_header = !matches!(layout, Layout::Lines | Layout::Chars);
    let (header, rest) = has_header.then(|| read_header(source, layout, job)).transpose()?.unzip();
    let alphabet_size = header.map_or(0, |header| header.alphabet_size);
    let (origin, mut collector) = (source.origin.clone(), Collector::new(collapse));
    let parse = |block: &Block| {
        Parser::parse(block, layout, alphabet_size)
            .map_err(|(line, cause)| origin.fault(line, cause))
    };
    parse_blocks(source, rest, job, parse, |block, part| {
        collector.add(part?)?;
        if collector.rows.mixes_marks() {
            return Err(origin.fault(block.first_line, mixed_marks("from about here,")));
        }
        Ok(())
    })?;
    finish(collector, layout, header)
}

/// The first line that is not blank, and the rest of its block.
fn read_header(source: &mut Source, layout: Layout, job: &Job) -> Result<(Header, Block)> {
    let expected = "expected a header with the numbers of traces and of symbols";
    while let Some(block) = source.next_block(job)? {
        let (mut rest, mut line) = (block.text.as_str(), block.first_line);
        while !rest.is_empty() {
            let text = take_line(&mut rest);
            if text.trim_ascii().is_empty() {
                line += 1;
                continue;
            }
            let header = parse_header(text).ok_or_else(|| {
                source.origin.fault(line, format!("{expected}, found {}", excerpt(text)))
            })?;
            if matches!(layout, Layout::Pautomac) && header.alphabet_size > MAX_DECLARED_SYMBOLS {
                let cause = format!("the header declares over {MAX_DECLARED_SYMBOLS} symbols");
                return Err(source.origin.past_limit(
                    line,
                    cause,
                    "; {format=\"abbadingo\"} raises the limit",
                ));
            }
            return Ok((header, Block { first_line: line + 1, text: rest.to_owned() }));
        }
    }
    Err(source.origin.fault(1, format!("{expected}, but the file is empty")))
}

fn parse_header(line: &str) -> Option<Header> {
    // FlexFringe declares attributes after a colon. The events themselves show what they carry.
    let number = |token: &str| token.split(':').next()?.parse().ok();
    let (traces, rest) = first_token(line);
    let (alphabet_size, rest) = first_token(rest);
    let header = Header { traces: number(traces)?, alphabet_size: number(alphabet_size)? };
    rest.is_empty().then_some(header)
}

fn finish(collector: Collector, layout: Layout, header: Option<Header>) -> Result<Traces> {
    let Rows { alphabet, symbols, offsets, marks, categories, labels, label_names, .. } =
        collector.rows;
    let mut sample = Sample::from_valid(alphabet.into(), symbols, offsets);
    if let Some(counts) = collector.counts {
        sample = sample.with_counts(counts)?;
    }
    let mut row_labels = None;
    if let Layout::Abbadingo(dialect) = layout {
        row_labels = dialect.labels.then_some(Labels { names: label_names, rows: labels });
        if !marks.is_empty() {
            let marks = event_marks(marks, categories, sample.nb_events(), dialect);
            sample = sample.with_marks(marks)?;
        }
    }
    let sample = match (layout, header) {
        (Layout::Pautomac, Some(header)) => sample.over(&Alphabet::numbered(header.alphabet_size)),
        _ => sample.sort_alphabets(),
    };
    Ok(Traces { sample, labels: row_labels, declared: header.map(|header| header.traces) })
}

/// The marks of all events. Outputs that turn out to be measurements become real marks.
fn event_marks(
    mut values: Vec<f64>,
    categories: Alphabet,
    nb_events: usize,
    dialect: Abbadingo,
) -> Marks {
    values.resize(nb_events, f64::NAN);
    let texts = || categories.names().iter().map(ToString::to_string);
    let finite = |text: String| text.parse::<f64>().ok().filter(|number| !number.is_infinite());
    let measured = dialect.categorical.is_none() && texts().any(|text| text.contains('.'));
    let numbers = texts().map(finite).collect::<Option<Vec<f64>>>().filter(|_| measured);
    if let Some(numbers) = &numbers {
        for value in values.iter_mut().filter(|value| !value.is_nan()) {
            *value = numbers[*value as usize];
        }
    }
    let categorical = dialect.categorical.unwrap_or(numbers.is_none() && !categories.is_empty());
    Marks::new(values, categorical.then(|| Arc::new(categories)))
}
