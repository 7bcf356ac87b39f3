//! The names of a stream's symbols or categories. A stream may never stop bringing new ones.

use serde::{Deserialize, Serialize};

use crate::{Alphabet, Name, Sample, Symbol};

/// What an [`Alphabet`] spends on a name besides its text: a place in a list and one in a table,
/// either of which may be half empty.
const NAME_BYTES: usize = 96;

/// The bytes that an alphabet needs for these names. It holds each text twice.
pub fn bytes_of<'a>(names: impl IntoIterator<Item = &'a Name>) -> usize {
    let text = |name: &Name| match name {
        Name::Number(_) => 4,
        Name::Text(text) => text.len(),
    };
    names.into_iter().map(|name| NAME_BYTES + 2 * text(name)).sum()
}

/// The bytes of the distinct symbols and categories of one row.
pub fn bytes_in_row(sample: &Sample, row: usize) -> usize {
    let distinct = |alphabet: &Alphabet, mut codes: Vec<usize>| {
        codes.sort_unstable();
        codes.dedup();
        bytes_of(codes.into_iter().map(|code| &alphabet.names()[code]))
    };
    let known = sample.word_marks(row).iter().filter(|mark| !mark.is_nan());
    distinct(sample.alphabet(), sample.word(row).iter().map(|symbol| symbol.index()).collect())
        + sample.categories().map_or(0, |all| distinct(all, known.map(|&x| x as usize).collect()))
}

/// An alphabet that grows with the batches, numbered in order of arrival.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Names {
    names: Alphabet,
    /// Whether a later batch added a name. As when samples are joined, the order is then natural.
    grown: bool,
    /// Whether a name was left out for want of room.
    pub lost: bool,
    #[serde(skip)]
    bytes: usize,
    /// For the batch at hand: the code here of each of its own, where that is known.
    #[serde(skip)]
    codes: Vec<Option<Symbol>>,
}

impl Names {
    pub fn alphabet(&self) -> &Alphabet {
        &self.names
    }

    /// The names in the order that the joined batches would have.
    pub fn ordered(&self) -> Alphabet {
        if self.grown { self.names.sorted() } else { self.names.clone() }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Sets what a saved file leaves out.
    pub fn measured(self) -> Self {
        Self { bytes: bytes_of(self.names.names()), ..self }
    }

    /// Starts a batch. Its new names are all taken now if they fit in `room`, and else as needed.
    pub fn declare(&mut self, batch: &Alphabet, room: usize) {
        self.codes = batch.translate(&self.names);
        let new: Vec<Symbol> =
            batch.symbols().filter(|s| self.codes[s.index()].is_none()).collect();
        self.grown |= !new.is_empty() && !self.names.is_empty();
        if bytes_of(new.iter().map(|symbol| &batch.names()[symbol.index()])) <= room {
            new.into_iter().for_each(|symbol| _ = self.code(batch, symbol));
        } else {
            self.grown = true;
        }
    }

    /// The code of one of the batch's symbols, which is added if it is new.
    pub fn code(&mut self, batch: &Alphabet, symbol: Symbol) -> Symbol {
        *self.codes[symbol.index()].get_or_insert_with(|| {
            let name = &batch.names()[symbol.index()];
            self.bytes += bytes_of([name]);
            self.names.insert(name.clone())
        })
    }

    pub fn end_batch(&mut self) {
        self.lost |= std::mem::take(&mut self.codes).contains(&None);
    }

    /// Keeps the names with these codes, and gives the new code for each old one.
    pub fn retain(&mut self, used: impl Iterator<Item = usize>) -> Vec<Option<Symbol>> {
        let kept = self.names.subset(used.map(|code| Symbol(code as u32)));
        let new = self.names.translate(&kept);
        self.lost |= kept.len() < self.names.len();
        self.bytes = bytes_of(kept.names());
        self.names = kept;
        self.codes.iter_mut().for_each(|code| *code = code.and_then(|old| new[old.index()]));
        new
    }
}
