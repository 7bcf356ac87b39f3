//! Picks columns out of a CSV file.
//!
//! Blocks are parsed side by side, each as if it began a row. One that ends inside quotes shows
//! that the next did not, and that one is then parsed again together with the open row.

use std::borrow::Cow;

use csv_core::{ReadRecordResult, ReaderBuilder};

use super::blocks::parse_blocks;
use super::origin::Origin;
use super::source::{Block, Source, take_line};
use super::table::{Form, Table};
use crate::util::error::{Cause, ensure};
use crate::{Job, Result};

/// Parts the cells that an open-ended last column holds.
pub const OVERFLOW: &str = "\x1f";
/// The cells that are picked before they go to their columns: few enough to stay in the first cache.
const CELLS_AT_ONCE: usize = 768;

/// Where the table is in a CSV file.
#[derive(Clone, Debug)]
pub struct CsvShape {
    /// The names of the columns.
    pub header: Vec<String>,
    /// The line after the header, from 1. The lines above it may hold anything.
    pub first_line: usize,
    /// The ASCII character between cells.
    pub separator: u8,
    /// Whether `header` stands in the file, and so may be repeated there.
    pub has_header: bool,
    /// Whether the last column also takes a row's further cells, parted by [`OVERFLOW`].
    pub open_ended: bool,
    /// Whether quotes enclose cells. With `None` they do, unless they seem to swallow rows.
    pub quotes: Option<bool>,
}

/// The rows of a CSV file.
#[derive(Debug)]
pub struct CsvRows {
    /// All that are complete.
    pub table: Table,
    /// The line of a last row whose quotes never close. In a growing file they may yet.
    pub unclosed_line: Option<usize>,
}

struct Parser<'a> {
    origin: Origin,
    shape: &'a CsvShape,
    columns: &'a [(usize, Form)],
}

impl Parser<'_> {
    fn table(&self) -> Table {
        Table::new(self.columns.iter().map(|&(_, form)| form))
    }

    /// The rows of a block, and its last row if the block ends inside that row's quotes.
    fn parse(&self, block: &Block) -> Result<(Table, Option<Block>)> {
        let mut text = block.with_line_feeds();
        if !text.ends_with('\n') {
            text.to_mut().push('\n');
        }
        let (mut rest, mut line, mut table) = (&*text, block.first_line, self.table());
        while line < self.shape.first_line && !rest.is_empty() {
            take_line(&mut rest);
            line += 1;
        }
        let quotes = match self.shape.quotes {
            Some(false) => 0,
            _ => memchr::memchr_iter(b'"', rest.as_bytes()).count(),
        };
        match self.plain_rows(rest, line, quotes, &mut table) {
            Ok(true) => return Ok((table, None)),
            Err(error) if quotes == 0 => return Err(error),
            _ => table = self.table(),
        }
        let open = self.quoted_rows(&self.without_padding(rest), line, &mut table)?;
        Ok((table, open))
    }

    /// Takes each line as a row, cut at each separator, so that no cell has to be copied. Says
    /// whether that was right: whether each of the text's `quotes` is at one end of a cell, with
    /// another at the other end.
    fn plain_rows(
        &self,
        text: &str,
        mut line: usize,
        mut quotes: usize,
        table: &mut Table,
    ) -> Result<bool> {
        let (mut start, mut cells, mut picked) = (0, vec![], vec![]);
        for end in cell_ends(text.as_bytes(), self.shape.separator) {
            let mut cell = &text[start..end];
            if quotes > 0
                && let Some(opened) = cell.strip_prefix('"')
            {
                let Some(inner) = opened.strip_suffix('"') else { return Ok(false) };
                (cell, quotes) = (inner, quotes - 2);
            }
            cells.push(cell);
            start = end + 1;
            if text.as_bytes()[end] != b'\n' {
                continue;
            }
            if cells.len() > self.shape.header.len() {
                table.extend(&picked)?;
                picked.clear();
                self.add_row(&cells, line, table)?;
            } else if self.is_row(&cells) {
                table.lines.push(line);
                picked.extend(self.pick(&cells));
            }
            if picked.len() >= CELLS_AT_ONCE {
                table.extend(&picked)?;
                picked.clear();
            }
            cells.clear();
            line += 1;
        }
        table.extend(&picked)?;
        Ok(quotes == 0)
    }

    /// The text without the spaces before each cell's opening quote, which the parser would miss.
    fn without_padding<'t>(&self, text: &'t str) -> Cow<'t, str> {
        if self.shape.separator == b' ' || !text.contains(" \"") {
            return text.into();
        }
        let (mut kept, mut copied, mut closed, mut inside) = (String::new(), 0, None, false);
        for quote in memchr::memchr_iter(b'"', text.as_bytes()) {
            let before = text[..quote].trim_end_matches(' ');
            let starts_cell = before
                .bytes()
                .last()
                .is_none_or(|byte| byte == self.shape.separator || byte == b'\n');
            if inside {
                (inside, closed) = (false, Some(quote + 1));
            } else if starts_cell {
                kept.push_str(&before[copied..]);
                (inside, copied) = (true, quote);
            } else {
                // Two quotes in a row stand for one, and the cell goes on.
                inside = closed == Some(quote);
            }
        }
        (kept + &text[copied..]).into()
    }

    fn quoted_rows(&self, mut text: &str, line: usize, table: &mut Table) -> Result<Option<Block>> {
        let mut reader = ReaderBuilder::new().delimiter(self.shape.separator).build();
        // No row has more bytes or more cells than the text, and untouched pages cost nothing.
        let (mut bytes, mut ends) = (vec![0; text.len()], vec![0; text.len()]);
        reader.set_line(line as u64);
        loop {
            let row = text.trim_start_matches('\n');
            let line = reader.line() as usize + text.len() - row.len();
            if row.is_empty() {
                return Ok(None);
            }
            let (result, read, written, width) =
                reader.read_record(text.as_bytes(), &mut bytes, &mut ends);
            if result != ReadRecordResult::Record {
                return Ok(Some(Block { first_line: line, text: row.to_owned() }));
            }
            if reader.line() as usize > line + 1 && self.has_stray_quote(&text[..read]) {
                let text = "a quote opens a cell, and only one inside a later row closes it";
                let advice = ": {quotes=False} takes quotes as text";
                return Err(self.origin.fault(line, Cause::new(text, advice)));
            }
            if reader.line() as usize > line + 1 && self.swallows_rows(&text[..read]) {
                let text = "a quoted cell runs over lines that each look like a row";
                let advice =
                    ": {quotes=False} takes quotes as text, and {quotes=True} keeps the one cell";
                return Err(self.origin.fault(line, Cause::new(text, advice)));
            }
            // Only ASCII was taken out of the text, so it is still UTF-8.
            let joined = str::from_utf8(&bytes[..written]).unwrap_or_default();
            let starts = std::iter::once(&0).chain(&ends[..width]);
            let cells: Vec<_> = starts.zip(&ends[..width]).map(|(&a, &b)| &joined[a..b]).collect();
            self.add_row(&cells, line, table)?;
            text = &text[read..];
        }
    }

    /// Whether text follows a closing quote. The parser allows that, but in a row of several lines
    /// it means that two unmatched quotes have swallowed the rows between them.
    fn has_stray_quote(&self, row: &str) -> bool {
        let ends_cell = |byte: u8| byte == self.shape.separator || byte.is_ascii_whitespace();
        let mut after_closing = row.split('"').skip(2).step_by(2);
        !after_closing.all(|text| text.bytes().next().is_none_or(ends_cell))
    }

    /// Whether each line of a row has the cells of a whole row, as it would between stray quotes.
    fn swallows_rows(&self, row: &str) -> bool {
        let cells = |line: &str| line.split(char::from(self.shape.separator)).count();
        let width = self.shape.header.len();
        let mut lines = row.trim_matches('\n').lines();
        self.shape.quotes.is_none()
            && width > 1
            && lines.clone().count() > 1
            && lines.all(|line| cells(line) == width)
    }

    /// Whether the cells are neither all empty, nor the header again.
    #[inline]
    fn is_row(&self, cells: &[&str]) -> bool {
        let all = || cells.iter().copied().map(trim);
        !(all().all(str::is_empty) || (self.shape.has_header && all().eq(&self.shape.header)))
    }

    /// The cells of the columns that were asked for.
    #[inline]
    fn pick<'t>(&self, cells: &[&'t str]) -> impl Iterator<Item = &'t str> {
        self.columns.iter().map(|&(index, _)| cells.get(index).copied().map_or("", trim))
    }

    fn add_row(&self, cells: &[&str], line: usize, table: &mut Table) -> Result<()> {
        let header = &self.shape.header;
        if !self.is_row(cells) {
            return Ok(());
        }
        if self.shape.open_ended && cells.len() > header.len() {
            let (own, further) = cells.split_at(header.len().saturating_sub(1));
            let last = further.join(OVERFLOW);
            return self.add_row(&[own, &[last.as_str()]].concat(), line, table);
        }
        if !cells.iter().skip(header.len()).all(|cell| trim(cell).is_empty()) {
            let (found, expected) = (cells.len(), header.len());
            let separator = char::from(self.shape.separator);
            let cause = format!(
                "it has {found} cells, and the header has {expected}: a cell that holds {separator:?} needs quotes"
            );
            return Err(self.origin.fault(line, cause));
        }
        table.lines.push(line);
        table.extend(&self.pick(cells).collect::<Vec<_>>())
    }
}

/// The positions of the separators and the line feeds.
///
/// Cells are too short for a call of `memchr` each. As in simdjson (Langdale and Lemire, 2019), 64
/// bytes are compared at once, and give a mask with a bit for each.
fn cell_ends(text: &[u8], separator: u8) -> impl Iterator<Item = usize> {
    let mask_at = move |start: usize| {
        let rest = &text[start..];
        let mut flags = [0; 64];
        let flag = |byte: u8| u8::from((byte == separator) | (byte == b'\n'));
        match rest.first_chunk::<64>() {
            Some(bytes) => (0..64).for_each(|index| flags[index] = flag(bytes[index])),
            None => (0..rest.len()).for_each(|index| flags[index] = flag(rest[index])),
        }
        // The product has the lowest bits of the eight bytes side by side, in its highest byte.
        let pack = |word: &[u8; 8]| u64::from_le_bytes(*word).wrapping_mul(0x0102_0408_1020_4080);
        flags.as_chunks().0.iter().rfold(0, |mask, word| mask << 8 | pack(word) >> 56)
    };
    let (mut start, mut mask): (usize, u64) = (0, mask_at(0));
    std::iter::from_fn(move || {
        while mask == 0 {
            start += 64;
            mask = (start < text.len()).then(|| mask_at(start))?;
        }
        let end = start + mask.trailing_zeros() as usize;
        mask &= mask - 1;
        Some(end)
    })
}

/// A cell without the white space around it.
#[inline]
fn trim(cell: &str) -> &str {
    let is_plain = |byte: Option<&u8>| byte.is_none_or(u8::is_ascii_graphic);
    if is_plain(cell.as_bytes().first()) && is_plain(cell.as_bytes().last()) {
        return cell;
    }
    cell.trim()
}

/// Reads some `columns`, each given by its index and by the form to hold it in.
///
/// Rows with only empty cells are passed over, and so are repeats of the header, which joining two
/// files leaves behind. A row may lack its last cells, but may not have more than the header.
pub fn read_csv(
    source: &mut Source,
    shape: &CsvShape,
    columns: &[(usize, Form)],
    job: &Job,
) -> Result<CsvRows> {
    ensure!(shape.separator.is_ascii(), "the separator must be an ASCII character");
    ensure!(!shape.header.is_empty(), "a table needs a column");
    let parser = Parser { origin: source.origin.clone(), shape, columns };
    // `open` starts with a row whose quotes were still open after `tried` bytes.
    let (mut table, mut open, mut tried) = (parser.table(), None::<Block>, 0);
    let merge = |block: &Block, mut parsed: Result<(Table, Option<Block>)>| {
        if let Some(row) = &mut open {
            parser.origin.check_line(tried, row.first_line)?;
            row.text.push_str(&block.text);
            // Waiting until the text has doubled keeps the work linear.
            if row.text.len() < 2 * tried {
                return Ok(());
            }
            parsed = parser.parse(row);
        }
        let part;
        (part, open) = parsed?;
        tried = open.as_ref().map_or(0, |row| row.text.len());
        table.append(part)
    };
    parse_blocks(source, None, job, |block| parser.parse(block), merge)?;
    if let Some(row) = open {
        let part;
        (part, open) = parser.parse(&row)?;
        table.append(part)?;
    }
    Ok(CsvRows { table, unclosed_line: open.map(|row| row.first_line) })
}
