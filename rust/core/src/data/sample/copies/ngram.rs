//! A rough model of traces, which only has to tell the improbable ones from the others.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::{Job, Result, Sample, Symbol};

/// The steps of a trace that are read. A prefix is at least as probable as the whole.
const MAX_STEPS: usize = 256;

/// The chance of a particular real mark that no other trace has.
const NEW_MARK: f64 = 1e-4;

/// A symbol or a mark where it occurs.
#[derive(Clone, Copy)]
struct Event {
    outcome: u64,
    /// The hashes of its contexts, from the shortest to the longest.
    contexts: [u64; 4],
    /// Its probability before anything is seen.
    prior: f64,
}

/// The log probability of each of these rows under a model of the rows of the other parity.
pub fn held_out_scores(sample: &Sample, rows: &[usize], job: &Job) -> Result<Vec<f64>> {
    let models = job.map(0..2, |parity| {
        let mut model = Ngram::default();
        let half = rows.iter().skip(parity).step_by(2);
        half.flat_map(|&row| events(sample, row)).for_each(|event| model.add(event));
        Ok(model)
    })?;
    let score = |(index, &row): (usize, &usize)| {
        events(sample, row).map(|event| models[1 - index % 2].probability(event).ln()).sum()
    };
    Ok(rows.iter().enumerate().map(score).collect())
}

/// Each symbol of a row after the last two and its position, and each mark after its symbol.
fn events(sample: &Sample, row: usize) -> impl Iterator<Item = Event> {
    let (trace, marks) = (sample.word(row), sample.word_marks(row));
    let symbol = |position: usize| trace.get(position).unwrap_or(&Symbol::END).0;
    let steps = (trace.len() + usize::from(!sample.is_open(row))).min(MAX_STEPS);
    let any_symbol = 1.0 / (sample.alphabet().len() + 1) as f64;
    let any_mark = sample.categories().map_or(NEW_MARK, |categories| 1.0 / categories.len() as f64);
    (0..steps).flat_map(move |position| {
        let [own, last, before] = [0, 1, 2].map(|back| symbol(position.wrapping_sub(back)));
        let contexts = |kind: u8, parts: [u32; 3]| {
            [0, 1, 2, 3].map(|length| FxBuildHasher.hash_one((kind, &parts[..length])))
        };
        let mark = marks.get(position).filter(|mark| !mark.is_nan());
        let mark = mark.map(|mark| Event {
            outcome: (mark + 0.0).to_bits(),
            contexts: contexts(1, [own, last, before]),
            prior: any_mark,
        });
        let contexts = contexts(0, [last, before, position as u32]);
        [Event { outcome: own.into(), contexts, prior: any_symbol }].into_iter().chain(mark)
    })
}

/// An interpolated n-gram with Witten-Bell smoothing.
#[derive(Default)]
struct Ngram {
    /// By context and outcome.
    counts: FxHashMap<(u64, u64), u32>,
    /// By context, its count and its number of distinct outcomes.
    contexts: FxHashMap<u64, (u32, u32)>,
}

impl Ngram {
    fn add(&mut self, Event { outcome, contexts, .. }: Event) {
        for context in contexts {
            let count = self.counts.entry((context, outcome)).or_default();
            let (total, outcomes) = self.contexts.entry(context).or_default();
            *outcomes += u32::from(*count == 0);
            *count += 1;
            *total += 1;
        }
    }

    fn probability(&self, Event { outcome, contexts, prior }: Event) -> f64 {
        contexts.into_iter().fold(prior, |shorter, context| {
            let Some(&(total, outcomes)) = self.contexts.get(&context) else { return shorter };
            let count = self.counts.get(&(context, outcome)).copied().unwrap_or(0);
            (f64::from(count) + f64::from(outcomes) * shorter) / f64::from(total + outcomes)
        })
    }
}
