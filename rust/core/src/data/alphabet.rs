//! Symbols, and the table that gives each one its name.

use std::borrow::Cow;
use std::fmt;

use bytemuck::{Pod, Zeroable};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::util::error::ensure;
use crate::{Error, Result};

/// The index of a symbol in one [`Alphabet`]. It means nothing in another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Symbol(pub u32);

impl Symbol {
    /// The end of a trace. It sorts after every other symbol.
    pub const END: Self = Self(u32::MAX);

    /// The symbol as an index into a table.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What a user calls a symbol or a category. `Number(5)` and `Text("5")` name the same symbol.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a symbol must be a string or a 64-bit integer")]
pub enum Name {
    /// An integer, which matches its decimal spelling.
    Number(i64),
    /// Any text.
    Text(String),
}

impl Name {
    /// The text that identifies it.
    fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Number(number) => number.to_string().into(),
            Self::Text(text) => text.into(),
        }
    }

    /// Its value if it is an integer, however it was given. `Err` sorts after every `Ok`.
    fn value(&self) -> std::result::Result<i64, ()> {
        match self {
            Self::Number(number) => Ok(*number),
            Self::Text(text) => text.parse().map_err(|_| ()),
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

/// Distinct names, numbered from 0. It also holds the categories of categorical marks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Name>", into = "Vec<Name>")]
pub struct Alphabet {
    names: Vec<Name>,
    by_text: FxHashMap<Box<str>, Symbol>,
}

impl Alphabet {
    /// An alphabet of these names, in this order. Two names with the same text are an error.
    pub fn new(names: impl IntoIterator<Item = Name>) -> Result<Self> {
        let mut alphabet = Self::default();
        for (index, name) in names.into_iter().enumerate() {
            let symbol = alphabet.insert(name);
            ensure!(symbol.index() == index, "symbol {} is listed twice", alphabet.quote(symbol));
        }
        Ok(alphabet)
    }

    /// The alphabet of the integers `0..size`.
    pub fn numbered(size: usize) -> Self {
        (0..size as i64).map(Name::Number).collect()
    }

    /// The number of symbols.
    pub fn len(&self) -> usize {
        self.names.len()
    }

    /// Whether there is no symbol.
    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    /// Every name, by symbol.
    pub fn names(&self) -> &[Name] {
        &self.names
    }

    /// Every symbol, in order.
    pub fn symbols(&self) -> impl Iterator<Item = Symbol> + Clone + use<> {
        (0..self.len() as u32).map(Symbol)
    }

    /// The symbol with this text.
    #[inline]
    pub fn get(&self, text: &str) -> Option<Symbol> {
        self.by_text.get(text).copied()
    }

    /// The symbol with this text, added if it is new.
    #[inline]
    pub fn intern(&mut self, text: &str) -> Symbol {
        self.get(text).unwrap_or_else(|| self.insert(text.into()))
    }

    /// The symbol with this name's text, added if it is new.
    pub fn insert(&mut self, name: Name) -> Symbol {
        let mut digits = itoa::Buffer::new();
        let text = match &name {
            Name::Number(number) => digits.format(*number),
            Name::Text(text) => text,
        };
        self.get(text).unwrap_or_else(|| {
            let symbol = Symbol(self.names.len() as u32);
            self.by_text.insert(text.into(), symbol);
            self.names.push(name.clone());
            symbol
        })
    }

    /// The symbol as an error message shows it.
    pub fn quote(&self, symbol: Symbol) -> String {
        match self.names.get(symbol.index()) {
            Some(Name::Text(text)) => format!("{text:?}"),
            Some(number) => number.to_string(),
            None if symbol == Symbol::END => "END".to_owned(),
            None => format!("number {}", symbol.0),
        }
    }

    /// For each symbol of this alphabet, the symbol of `other` with the same text.
    pub fn translate(&self, other: &Self) -> Vec<Option<Symbol>> {
        self.names.iter().map(|name| other.get(&name.text())).collect()
    }

    /// The same names in natural order, which does not depend on which was seen first.
    ///
    /// That is integers by value, however they were given, and then all other text by code point.
    pub fn sorted(&self) -> Self {
        let mut keyed: Vec<_> = self.names.iter().map(|name| (name.value(), name)).collect();
        keyed.sort_by(|a, b| a.0.cmp(&b.0).then_with(|| a.1.text().cmp(&b.1.text())));
        keyed.into_iter().map(|(_, name)| name.clone()).collect()
    }

    /// These names, followed by those of `other` that are new. Each symbol keeps its number.
    pub fn extended(&self, other: &Self) -> Self {
        self.names.iter().chain(&other.names).cloned().collect()
    }

    /// The names of the `used` symbols, which may repeat, in this alphabet's order.
    pub fn subset(&self, used: impl IntoIterator<Item = Symbol>) -> Self {
        let mut is_used = vec![false; self.len()];
        used.into_iter().for_each(|symbol| is_used[symbol.index()] = true);
        let kept = self.names.iter().zip(is_used).filter(|&(_, is_used)| is_used);
        kept.map(|(name, _)| name.clone()).collect()
    }

    /// The names of both: `self` if it lacks none, and otherwise all in natural order.
    pub fn union(&self, other: &Self) -> Self {
        let both = self.extended(other);
        if both.len() == self.len() { both } else { both.sorted() }
    }
}

/// Keeps the first of the names that share a text.
impl FromIterator<Name> for Alphabet {
    fn from_iter<I: IntoIterator<Item = Name>>(names: I) -> Self {
        let (mut alphabet, names) = (Self::default(), names.into_iter());
        alphabet.by_text.reserve(names.size_hint().0);
        for name in names {
            alphabet.insert(name);
        }
        alphabet
    }
}

impl TryFrom<Vec<Name>> for Alphabet {
    type Error = Error;

    fn try_from(names: Vec<Name>) -> Result<Self> {
        Self::new(names)
    }
}

impl From<Alphabet> for Vec<Name> {
    fn from(alphabet: Alphabet) -> Self {
        alphabet.names
    }
}
