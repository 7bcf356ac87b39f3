//! What a line holds in each format that has a trace on each line.

use super::origin::excerpt;
use super::rows::Rows;
use super::source::{Block, lines};
use super::tokens::TokenCache;
use crate::util::error::Cause;

/// How the traces of a file are written.
#[derive(Clone, Copy, Debug)]
pub enum Layout {
    /// Symbols between white space. An empty line is the empty trace.
    Lines,
    /// A symbol for each character, bar white space around the line. An empty line is the empty trace.
    Chars,
    /// The header `traces alphabet_size`, then `length symbol…`, with integers for symbols.
    Pautomac,
    /// The same header, then `[label] length symbol[:number,…][/output]…`.
    Abbadingo(Abbadingo),
}

/// The dialect of an Abbadingo file.
#[derive(Clone, Copy, Debug)]
pub struct Abbadingo {
    /// Whether each line starts with a label. SPiCe files have none.
    pub labels: bool,
    /// Which of an event's values is its mark. With `None`, events may have one value at most.
    pub mark: Option<MarkField>,
    /// Whether the marks are categories. With `None`, outputs are, unless all are numbers and some
    /// have a decimal point.
    pub categorical: Option<bool>,
}

/// One of the values in `symbol:number,number/output`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MarkField {
    /// The number at this index, from 0.
    Number(usize),
    /// The text after the slash.
    Output,
}

/// Parses the lines of one block.
pub(super) struct Parser {
    layout: Layout,
    /// The header's number of symbols, which bounds those of a PAutomaC file.
    alphabet_size: usize,
    tokens: TokenCache,
    rows: Rows,
}

impl Parser {
    /// The rows of `block`, or the number of its first faulty line and the fault.
    pub fn parse(
        block: &Block,
        layout: Layout,
        alphabet_size: usize,
    ) -> Result<Rows, (usize, Cause)> {
        let mut parser =
            Self { layout, alphabet_size, tokens: TokenCache::default(), rows: Rows::default() };
        parser.rows.symbols.reserve(block.text.len() / 2);
        // Such as the no-break space, which the tokenizer does not know.
        let is_rare_space = |c: char| !c.is_ascii() && c.is_whitespace();
        let respaced = (!matches!(layout, Layout::Chars) && !block.text.is_ascii())
            .then(|| block.text.replace(is_rare_space, " "));
        for (line, number) in
            lines(respaced.as_ref().unwrap_or(&block.text)).zip(block.first_line..)
        {
            parser.line(line).map_err(|fault| (number, fault))?;
        }
        Ok(Rows { alphabet: parser.tokens.alphabet, ..parser.rows })
    }

    fn line(&mut self, line: &str) -> Result<(), Cause> {
        let symbols = &mut self.rows.symbols;
        match self.layout {
            Layout::Lines => self.tokens.extend(symbols, line),
            Layout::Chars => symbols.extend(line.trim().chars().map(|c| self.tokens.character(c))),
            _ if line.trim_ascii().is_empty() => return Ok(()),
            Layout::Pautomac => self.pautomac(line)?,
            Layout::Abbadingo(dialect) => self.abbadingo(line, dialect)?,
        }
        self.rows.offsets.push(self.rows.symbols.len());
        Ok(())
    }

    fn pautomac(&mut self, line: &str) -> Result<(), Cause> {
        let (length, trace) = first_token(line);
        let known = self.tokens.alphabet.len();
        self.tokens.extend(&mut self.rows.symbols, trace);
        self.check_length(length)?;
        let size = self.alphabet_size;
        for name in &self.tokens.alphabet.names()[known..] {
            let text = name.to_string();
            if !text.parse::<usize>().is_ok_and(|index| index < size && index.to_string() == text) {
                let symbol = excerpt(&text);
                return Err(Cause::new(
                    format!("the symbol {symbol} is not an integer below the header's {size}"),
                    "; {format=\"abbadingo\"} takes any symbol",
                ));
            }
        }
        Ok(())
    }

    fn abbadingo(&mut self, mut line: &str, dialect: Abbadingo) -> Result<(), Cause> {
        if dialect.labels {
            let label;
            (label, line) = first_token(line);
            self.rows.labels.push(self.rows.label_names.intern(label));
        }
        let (length, trace) = first_token(line);
        if memchr::memchr2(b':', b'/', trace.as_bytes()).is_none() {
            self.tokens.extend(&mut self.rows.symbols, trace);
        } else {
            for token in trace.split_ascii_whitespace() {
                self.event(token, dialect).map_err(|cause| Cause {
                    text: format!("the event {} {}", excerpt(token), cause.text),
                    ..cause
                })?;
            }
        }
        // FlexFringe writes the attributes and the output of a whole trace after its length.
        self.check_length(length.split_once([':', '/']).map_or(length, |(length, _)| length))
    }

    fn event(&mut self, token: &str, dialect: Abbadingo) -> Result<(), Cause> {
        let (rest, output) = token.split_once('/').unwrap_or((token, ""));
        let (symbol, numbers) = rest.split_once(':').unwrap_or((rest, ""));
        if symbol.is_empty() {
            return Err("has no symbol before its ':' or '/'".into());
        }
        let field = match dialect.mark {
            Some(field) => field,
            None if numbers.contains(',') || !(numbers.is_empty() || output.is_empty()) => {
                let advice = ": {mark=0} takes its first number, and {mark=\"output\"} its output";
                return Err(Cause::new("has several values", advice));
            }
            None if token[symbol.len()..].starts_with(':') && output.is_empty() => {
                MarkField::Number(0)
            }
            None => MarkField::Output,
        };
        let mark = match field {
            MarkField::Number(index) => numbers.split(',').nth(index).unwrap_or_default(),
            MarkField::Output => output,
        };
        let as_text = dialect.categorical.unwrap_or(field == MarkField::Output);
        if symbol.len() < token.len() {
            self.rows.push_mark(mark, as_text)?;
        }
        self.rows.symbols.push(self.tokens.alphabet.intern(symbol));
        Ok(())
    }

    /// Holds the row being parsed against the length that its line states.
    fn check_length(&self, stated: &str) -> Result<(), Cause> {
        let found = self.rows.symbols.len() - self.rows.offsets[self.rows.len()];
        match stated.parse::<usize>() {
            Ok(length) if length == found => Ok(()),
            Ok(length) => {
                Err(format!("the stated length is {length}, but {found} symbols follow").into())
            }
            Err(_) => Err(format!("expected the trace's length, found {}", excerpt(stated)).into()),
        }
    }
}

/// The first token of `line`, and what follows it.
pub(super) fn first_token(line: &str) -> (&str, &str) {
    let line = line.trim_ascii_start();
    let end = line.bytes().position(|byte| byte.is_ascii_whitespace()).unwrap_or(line.len());
    (&line[..end], line[end..].trim_ascii_start())
}
