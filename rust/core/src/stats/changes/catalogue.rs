//! The events worth testing in a sample: its factors and prefixes, with cuts of their marks.
//!
//! The catalogue depends on which traces the sample holds, and never on their order or their side.
//! That is what lets a test use it as if it had been fixed beforehand.

use rustc_hash::FxHashSet;

use super::chain::{Chain, Cutter, Grain};
use crate::stats::discrepancy::FACTOR_DEPTH;
use crate::stats::discrepancy::runs::{Factors, Runs, tasks};
use crate::util::random;
use crate::{Job, Result, Sample, Trie};

/// The chains of `sample`. Of runs that split it alike, only the shortest are kept.
pub fn catalogue(sample: &Sample, grain: Grain, job: &Job) -> Result<Vec<Chain>> {
    let factors = Factors::new(sample)?;
    let all_rows = (0..sample.len()).fold(0, |print, row| print ^ fingerprint(row, 0));
    let first_unmarked =
        (0..sample.len()).all(|row| sample.word_marks(row).first().is_none_or(|x| x.is_nan()));
    let cutter = Cutter { sample, total: sample.total(), grain, first_unmarked };
    let seen = [0, all_rows].into_iter().collect();
    let mut builder = Builder { cutter, all_rows, seen, chains: vec![], job };
    builder.add(&factors, FACTOR_DEPTH)?;
    builder.add(&Trie::new(sample, None, job)?, usize::MAX)?;
    Ok(builder.chains)
}

/// A set's fingerprint is the exclusive or of its members'. A collision would only lose an event.
fn fingerprint(row: usize, mark: u64) -> u64 {
    random::derive(row as u64, mark)
}

struct Builder<'a> {
    cutter: Cutter<'a>,
    /// The fingerprint of the set of all rows.
    all_rows: u64,
    seen: FxHashSet<u64>,
    chains: Vec<Chain>,
    job: &'a Job,
}

impl Builder<'_> {
    fn add<R: Runs>(&mut self, tree: &R, depth: usize) -> Result<()> {
        let (cutter, mut level) = (self.cutter, vec![tree.root()]);
        let described = |node: R::Node| {
            let mut prints = [0, 0];
            for (row, mark) in tree.marks(&node) {
                prints[0] ^= fingerprint(row, 0);
                if cutter.sample.marks().is_some() {
                    prints[1] ^= fingerprint(row, if mark.is_nan() { 1 } else { !mark.to_bits() });
                }
            }
            (node, prints)
        };
        for length in 1..=depth {
            let children = self.job.map(tasks(&level, |node| tree.size(node)), |nodes| {
                let children = nodes.iter().flat_map(|node| tree.children(node));
                let frequent =
                    children.filter(|child| tree.count(&child.1) >= cutter.grain.support);
                Ok(frequent.map(|(_, child)| described(child)).collect::<Vec<_>>())
            })?;
            let mut children: Vec<_> = children.into_iter().flatten().collect();
            // Of an event and its complement, the rarer says more.
            children.sort_by_key(|(node, _)| tree.count(node));
            let mut new = vec![];
            for (node, [rows, marks]) in &children {
                let fresh = self.seen.insert(*rows) & self.seen.insert(rows ^ self.all_rows);
                // Single symbols all stay: those that go together show which runs belong together.
                let single = length == 1 && !tree.place(node).at_start();
                let is_common = single || tree.count(node) >= cutter.grain.mark_support;
                new.push((node, fresh || single, is_common && self.seen.insert(*marks)));
            }
            let chains = self.job.map(tasks(&new, |(node, ..)| tree.size(node)), |nodes| {
                let chains = nodes.iter().flat_map(|&(node, new_rows, new_marks)| {
                    let plain = new_rows.then(|| cutter.presence(tree, node));
                    [plain, new_marks.then(|| cutter.marks(tree, node))]
                });
                Ok(chains.flatten().filter(|chain| !chain.splits.is_empty()).collect::<Vec<_>>())
            })?;
            self.chains.extend(chains.into_iter().flatten());
            level = children.into_iter().map(|(node, _)| node).collect();
            if level.is_empty() {
                break;
            }
        }
        Ok(())
    }
}
