//! The hot loop of parsing: cutting a line at white space, and numbering the pieces.

use crate::{Alphabet, Symbol};

const CACHE_BITS: u32 = 11;
const EACH_BYTE: u64 = u64::MAX / 0xff;

/// Numbers tokens in order of first appearance.
///
/// A token of up to seven bytes is read as one integer and found in a direct-mapped cache. No branch
/// then depends on its length, which a processor could not predict.
pub(super) struct TokenCache {
    pub alphabet: Alphabet,
    /// Short tokens, packed little-endian. Text holds no zero byte, so the packing is one to one.
    cache: Box<[(u64, Symbol); 1 << CACHE_BITS]>,
}

impl Default for TokenCache {
    fn default() -> Self {
        let cache = Box::new([(u64::MAX, Symbol::END); 1 << CACHE_BITS]);
        Self { alphabet: Alphabet::default(), cache }
    }
}

impl TokenCache {
    /// Appends the symbol of each token of `line`, as `split_ascii_whitespace` would cut it.
    pub fn extend(&mut self, symbols: &mut Vec<Symbol>, line: &str) {
        let bytes = line.as_bytes();
        let (mut start, tail) = (0, last_bytes(bytes));
        while start < bytes.len() {
            let window = match bytes[start..].first_chunk() {
                Some(&chunk) => u64::from_le_bytes(chunk),
                None => tail >> (8 * (8 - (bytes.len() - start))),
            };
            // The lowest bit set here is the top bit of the first byte that is at most a space.
            let low = window.wrapping_sub(0x21 * EACH_BYTE) & !window & (0x80 * EACH_BYTE);
            let length = low.trailing_zeros() as usize / 8;
            if (1..8).contains(&length) && (window >> (8 * length)) as u8 & !b' ' == 0 {
                let key = window & ((1 << (8 * length)) - 1);
                symbols.push(self.cached(key, || &line[start..start + length]));
                start += length + 1;
            } else {
                let rest = &bytes[start..];
                let length = rest.iter().position(u8::is_ascii_whitespace).unwrap_or(rest.len());
                if length > 0 {
                    symbols.push(self.alphabet.intern(&line[start..start + length]));
                }
                start += length + 1;
            }
        }
    }

    /// The symbol of one character.
    #[inline]
    pub fn character(&mut self, character: char) -> Symbol {
        let mut bytes = [0; 8];
        character.encode_utf8(&mut bytes);
        self.cached(u64::from_le_bytes(bytes), || character.to_string())
    }

    #[inline]
    fn cached<T: AsRef<str>>(&mut self, key: u64, text: impl FnOnce() -> T) -> Symbol {
        let slot = key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - CACHE_BITS);
        let entry = &mut self.cache[slot as usize];
        if entry.0 != key {
            *entry = (key, self.alphabet.intern(text().as_ref()));
        }
        entry.1
    }
}

/// The last eight bytes, little-endian, with zeros in front if there are fewer.
fn last_bytes(bytes: &[u8]) -> u64 {
    match bytes.last_chunk() {
        Some(&chunk) => u64::from_le_bytes(chunk),
        None => bytes.iter().fold(0, |packed, &byte| (packed >> 8) | (u64::from(byte) << 56)),
    }
}
