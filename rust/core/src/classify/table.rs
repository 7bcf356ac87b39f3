//! Numbers that are kept for sequences of symbols, under a hash of each sequence.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::Symbol;

/// The key of the empty sequence.
pub const EMPTY: u64 = 0;

/// The key of a sequence with one more symbol. Saved files hold these keys, so it may never change.
///
/// A key has 53 bits, which every reader of JSON keeps exactly.
#[inline]
pub fn extended(key: u64, symbol: Symbol) -> u64 {
    let mix = |x: u64| (x ^ x >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    mix(mix(key).wrapping_add(mix(u64::from(symbol.0) + 1).rotate_left(32))) >> 11
}

type Entry = (u64, Vec<f32>);

/// It is saved as a list in the order of the keys.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<Entry>", into = "Vec<Entry>")]
pub struct Table(FxHashMap<u64, Vec<f32>>);

impl Table {
    #[inline]
    pub fn get(&self, key: u64) -> Option<&[f32]> {
        self.0.get(&key).map(Vec::as_slice)
    }

    /// Whether every key has so many numbers, all of them finite.
    pub fn has_width(&self, width: usize) -> bool {
        self.0.values().all(|own| own.len() == width && own.iter().all(|x| x.is_finite()))
    }
}

impl FromIterator<Entry> for Table {
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Self {
        Self(entries.into_iter().collect())
    }
}

impl From<Vec<Entry>> for Table {
    fn from(entries: Vec<Entry>) -> Self {
        entries.into_iter().collect()
    }
}

impl From<Table> for Vec<Entry> {
    fn from(table: Table) -> Self {
        let mut entries = Self::from_iter(table.0);
        entries.sort_unstable_by_key(|entry| entry.0);
        entries
    }
}
