//! How many traces of each event were dealt to one side, in many deals at once.
//!
//! The rows between two stops of a chain are a *piece*. A piece's rows lie all over the sample, so
//! summing one piece after another would miss the cache at every row of a large sample. Instead the
//! rows are cut into blocks that fit the cache, and each block adds its part to every piece.

use std::ops::Range;

use bytemuck::Zeroable;
use multiversion::multiversion;

use super::chain::Chain;
use crate::{Job, Result};

/// The deals that run side by side.
pub const LANES: usize = 32;
/// The bytes of a block's tree. Half of a usual second-level cache.
const BLOCK_BYTES: usize = 1 << 19;

/// An integer that holds the traces of a block. The narrower, the more of them a vector adds.
pub trait Count: Copy + Into<u32> + Zeroable {
    const MAX: u32;

    fn narrow(words: u32) -> Self;
}

impl Count for u16 {
    const MAX: u32 = Self::MAX as u32;

    #[inline(always)]
    fn narrow(words: u32) -> Self {
        words as Self
    }
}

impl Count for u32 {
    const MAX: u32 = Self::MAX;

    #[inline(always)]
    fn narrow(words: u32) -> Self {
        words
    }
}

/// A number of traces in each deal.
#[derive(Clone, Copy, Zeroable)]
#[repr(align(64))]
pub struct Lanes<C>(pub [C; LANES]);

impl<C: Count> Lanes<C> {
    #[inline(always)]
    pub fn add<D: Count>(&mut self, more: &Lanes<D>) {
        for lane in 0..LANES {
            self.0[lane] = C::narrow(u32::wrapping_add(self.0[lane].into(), more.0[lane].into()));
        }
    }
}

/// Consecutive rows, and what they add to each piece.
///
/// Rows that share a run are often neighbours, so sums are taken from a binary tree over the rows.
/// Its root is node 1, node `i` is the sum of `2i` and `2i + 1`, and row `r` is node `len + r`.
pub struct Block {
    pub rows: Range<usize>,
    /// Each piece that has rows here, and its number of terms.
    parts: Vec<(u32, u32)>,
    /// The slots to sum, part after part.
    terms: Vec<u16>,
}

/// Where a node of the tree over `len` rows is kept: the rows first, then the sums.
fn slot(node: usize, len: usize) -> usize {
    if node >= len { node - len } else { node + len }
}

impl Block {
    /// The additions that it takes.
    pub fn steps(&self) -> usize {
        self.rows.len() + self.terms.len()
    }

    /// Adds the block's part to the sum of each piece. `dealt` starts with the traces of its rows,
    /// and has as many slots again.
    pub fn add_to<C: Count>(&self, sums: &mut [Lanes<u32>], dealt: &mut [Lanes<C>]) {
        add_parts(self, sums, dealt);
    }

    /// Notes that `rows`, which ascend and lie in the block, are in `piece`.
    fn push(&mut self, piece: u32, rows: &[u32]) {
        let (len, known) = (self.rows.len(), self.terms.len());
        for neighbours in rows.chunk_by(|a, b| a + 1 == *b) {
            let mut start = len + neighbours[0] as usize - self.rows.start;
            let mut end = start + neighbours.len();
            while start < end {
                self.terms.extend((start % 2 == 1).then(|| slot(start, len) as u16));
                self.terms.extend((end % 2 == 1).then(|| slot(end - 1, len) as u16));
                (start, end) = (start.div_ceil(2), end / 2);
            }
        }
        self.parts.push((piece, (self.terms.len() - known) as u32));
    }

    /// Orders the parts by their number of terms. In a large sample most parts are short, and the end
    /// of each one's loop would otherwise be mispredicted.
    fn sort_parts(&mut self) {
        let mut rest = &self.terms[..];
        let with_terms = |&(piece, nb_terms): &(u32, u32)| {
            (piece, rest.split_off(..nb_terms as usize).unwrap_or_default())
        };
        let mut parts: Vec<(u32, &[u16])> = self.parts.iter().map(with_terms).collect();
        parts.sort_by_key(|(_, terms)| terms.len());
        self.parts = parts.iter().map(|&(piece, terms)| (piece, terms.len() as u32)).collect();
        self.terms = parts.iter().flat_map(|(_, terms)| *terms).copied().collect();
    }
}

/// The blocks of rows with these `counts`. In none can `side` traces overflow a `C`.
pub fn blocks_of<C: Count>(
    counts: &[u32],
    side: u32,
    chains: &[Chain],
    job: &Job,
) -> Result<Vec<Block>> {
    let most_rows = BLOCK_BYTES / (2 * size_of::<Lanes<C>>());
    let (mut blocks, mut words) = (Vec::<Block>::new(), 0);
    for (row, &count) in counts.iter().enumerate() {
        words += count;
        match blocks.last_mut() {
            Some(last) if last.rows.len() < most_rows && words.min(side) <= C::MAX => {
                last.rows.end += 1;
            }
            _ => {
                blocks.push(Block { rows: row..row + 1, parts: vec![], terms: vec![] });
                words = count;
            }
        }
    }
    let pieces = chains
        .iter()
        .flat_map(|chain| chain.stops.windows(2).map(|stops| &chain.rows[stops[0]..stops[1]]));
    for (piece, rows) in (0..).zip(pieces) {
        job.check()?;
        let mut rows = rows.to_vec();
        rows.sort_unstable();
        let mut rest = &rows[..];
        while let Some(&first) = rest.first() {
            let at = blocks.partition_point(|block| block.rows.end <= first as usize);
            let inside = rest.partition_point(|&row| (row as usize) < blocks[at].rows.end);
            blocks[at].push(piece, &rest[..inside]);
            rest = &rest[inside..];
        }
    }
    blocks.iter_mut().for_each(Block::sort_parts);
    Ok(blocks)
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq+avx512bw", "x86_64+avx2"))]
fn add_parts<C: Count>(block: &Block, sums: &mut [Lanes<u32>], dealt: &mut [Lanes<C>]) {
    let len = block.rows.len();
    for node in (1..len).rev() {
        let mut sum = dealt[slot(2 * node, len)];
        sum.add(&dealt[slot(2 * node + 1, len)]);
        dealt[slot(node, len)] = sum;
    }
    let mut terms = &block.terms[..];
    for &(piece, nb_terms) in &block.parts {
        let (own, rest) = terms.split_at(nb_terms as usize);
        let mut sum = Lanes::<C>::zeroed();
        for &term in own {
            sum.add(&dealt[usize::from(term)]);
        }
        sums[piece as usize].add(&sum);
        terms = rest;
    }
}
