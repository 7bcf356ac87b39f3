//! An n-gram model of variable order, as a PDFA whose states are contexts.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::learn::Parameters;
use crate::learn::corpus::Corpus;
use crate::learn::counts::{Counts, NOWHERE};
use crate::learn::estimate::assemble;
use crate::learn::estimate::kneser_ney::Context;
use crate::{Alphabet, Job, Pdfa, Result};

/// The model of the commonest contexts of up to `order` symbols. `max_states` must be at least 2.
pub fn ngram(
    corpus: &Corpus,
    alphabet: &Arc<Alphabet>,
    order: usize,
    max_states: usize,
    parameters: &Parameters,
    job: &Job,
) -> Result<Pdfa> {
    let (contexts, mut deepest) = contexts(corpus, order, max_states, job)?;
    // Keeping exactly the contexts above one count keeps every part of each, so the next is known.
    let least = threshold(&contexts, max_states);
    let mut kept: Vec<usize> =
        (0..contexts.len()).filter(|&id| id < 2 || contexts[id].count >= least).collect();
    // The start of a trace comes first, and children before their parents.
    kept.swap_remove(1);
    kept.sort_unstable_by(|a, b| b.cmp(a));
    kept.insert(0, 1);
    let mut states = vec![NOWHERE; contexts.len()];
    (0..).zip(&kept).for_each(|(state, &id)| states[id] = state);
    for id in 0..contexts.len() {
        if states[id] == NOWHERE {
            states[id] = states[contexts[id].parent as usize];
        }
    }
    deepest.iter_mut().for_each(|id| *id = states[*id as usize]);

    let row = |&id: &usize| {
        let parent =
            if id == 0 { kept.len() } else { states[contexts[id].parent as usize] as usize };
        Context { counts: Counts::default(), parent: Some(parent), level: contexts[id].length + 1 }
    };
    let mut rows: Vec<Context> = kept.iter().map(row).chain([Context::default()]).collect();
    for (ends, &weight) in corpus.starts.windows(2).zip(&corpus.weights) {
        job.check()?;
        for position in ends[0]..ends[1] {
            let counts = &mut rows[deepest[position] as usize].counts;
            let index = counts.entry(corpus.tokens[position].symbol(), false);
            counts.count(index, None, weight);
            let target = &mut counts.edges[index].target;
            if position + 1 < ends[1] {
                *target = deepest[position + 1];
            } else if corpus.tokens[position].is_cut() && *target == NOWHERE {
                // No trace has shown which context comes next, so it is the empty one.
                *target = states[0];
            }
        }
    }
    assemble(alphabet, rows, kept.len(), states[0], parameters)
}

/// The last few symbols before a position. The start of the trace counts as one.
struct Suffix {
    /// The same without its oldest symbol.
    parent: u32,
    length: usize,
    count: u64,
}

/// The least count at which no more than `max_states` contexts remain. One seen once predicts little.
fn threshold(contexts: &[Suffix], max_states: usize) -> u64 {
    let mut counts: Vec<u64> = contexts[2..].iter().map(|context| context.count).collect();
    if counts.len() <= max_states - 2 {
        return 2;
    }
    (*counts.select_nth_unstable_by(max_states - 2, |a, b| b.cmp(a)).1 + 1).max(2)
}

/// The contexts, each after its parent, and the longest at each position. 0 is empty and 1 the start.
fn contexts(
    corpus: &Corpus,
    order: usize,
    max_states: usize,
    job: &Job,
) -> Result<(Vec<Suffix>, Vec<u32>)> {
    let mut contexts =
        vec![Suffix { parent: 0, length: 0, count: 0 }, Suffix { parent: 0, length: 1, count: 0 }];
    let mut deepest = vec![0; corpus.tokens.len()];
    // The positions whose context may grow, each with its trace.
    let mut open: Vec<(usize, usize)> = vec![];
    for (trace, ends) in corpus.starts.windows(2).enumerate() {
        deepest[ends[0]] = 1;
        open.extend((ends[0] + 1..ends[1]).map(|position| (position, trace)));
    }
    for length in 1..=order {
        job.check()?;
        let mut children: FxHashMap<(u32, u32), u32> = FxHashMap::default();
        for &(position, trace) in &open {
            let inside = position >= corpus.starts[trace] + length;
            let oldest =
                if inside { corpus.tokens[position - length].symbol() } else { corpus.end };
            let parent = deepest[position];
            deepest[position] = *children.entry((parent, oldest)).or_insert_with(|| {
                contexts.push(Suffix { parent, length, count: 0 });
                contexts.len() as u32 - 1
            });
            contexts[deepest[position] as usize].count += corpus.weights[trace];
        }
        let least = threshold(&contexts, max_states);
        open.retain(|&(position, trace)| {
            position >= corpus.starts[trace] + length
                && contexts[deepest[position] as usize].count >= least
        });
    }
    Ok((contexts, deepest))
}
