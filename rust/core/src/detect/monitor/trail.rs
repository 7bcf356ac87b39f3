//! What a case remembers of its symbols, in a fixed number of bits: how often each came, for the
//! rules, and an excerpt of them, for an explanation.
//!
//! The excerpt is the whole of a short case. In a long one it starts just before the step that the
//! detector would blame.

use serde::{Deserialize, Serialize};

use crate::detect::explain::{BLAME_SHARE, Excerpt};
use crate::detect::rules::SymbolCounts;
use crate::detect::score::Scorer;
use crate::detect::steps::{USUAL, weight_of};
use crate::util::error::ensure;
use crate::{Result, StateId};

/// With this many bytes, an open case fills three cache lines.
const BYTES: usize = 54;
/// The counts share this many bits, and the excerpt has the rest.
const COUNT_BITS: usize = 320;
const MAX_COUNT_WIDTH: usize = 16;
/// A step to blame should have room for this many steps after it, which show the kind of fault.
const STEPS_AFTER_BLAMED: usize = 3;

/// How one detector's trails use their bits.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    rules: usize,
    count_width: usize,
    column_width: usize,
    /// The most columns in an excerpt.
    capacity: usize,
    /// The weight that makes a first step worth blaming.
    bar: f32,
}

impl Layout {
    pub fn new(scorer: &Scorer) -> Self {
        let rules = scorer.rules.supports().len();
        let count_width = (COUNT_BITS / rules.max(1)).min(MAX_COUNT_WIDTH);
        let column_width = (scorer.steps.end() + 1).ilog2() as usize + 1;
        let capacity = ((8 * BYTES - rules * count_width) / column_width).min(u8::MAX.into());
        Self { rules, count_width, column_width, capacity, bar: weight_of(USUAL) as f32 }
    }

    /// Counts stop here.
    fn cap(self) -> usize {
        (1 << self.count_width) - 1
    }

    /// The first bit and the width of a count.
    fn count(self, rule: usize) -> (usize, usize) {
        (rule * self.count_width, self.count_width)
    }

    fn column(self, index: usize) -> (usize, usize) {
        (self.rules * self.count_width + index * self.column_width, self.column_width)
    }
}

/// One step of a case.
#[derive(Clone, Copy)]
pub struct RecordedStep {
    pub position: u32,
    pub column: u32,
    /// The state before the previous step, and that step's column.
    pub previous: (StateId, u32),
    /// The weight of the step with its mark.
    pub weight: f64,
    pub mark: f64,
    pub mark_weight: f64,
}

#[derive(Clone, Debug)]
#[repr(C)]
pub struct Trail {
    /// The heaviest mark in the excerpt, and its weight.
    mark: f64,
    mark_weight: f32,
    /// A step of more than this weight would be blamed in place of those so far.
    bar: f32,
    /// The state before the excerpt, its position, and its number of columns.
    start: StateId,
    offset: u32,
    filled: u8,
    /// The index of that mark in the excerpt.
    mark_at: u8,
    bits: [u8; BYTES],
}

impl Trail {
    pub fn new(layout: Layout) -> Self {
        Self {
            start: StateId::INITIAL,
            offset: 0,
            filled: 0,
            bar: layout.bar,
            mark: f64::NAN,
            mark_weight: 0.0,
            mark_at: 0,
            bits: [0; BYTES],
        }
    }

    /// A byte from each of its two cache lines. Reading them brings it into the cache.
    pub fn ends(&self) -> (u8, u8) {
        (self.filled, self.bits[BYTES - 1])
    }

    /// The eight bytes that hold a field, their place, and the field's first bit in them.
    #[inline(always)]
    fn word(&self, first: usize) -> (u64, usize, usize) {
        let at = (first / 8).min(BYTES - 8);
        (bytemuck::pod_read_unaligned::<u64>(&self.bits[at..at + 8]).to_le(), at, first - 8 * at)
    }

    #[inline(always)]
    fn get(&self, (first, width): (usize, usize)) -> usize {
        let (word, _, shift) = self.word(first);
        (word >> shift & ((1 << width) - 1)) as usize
    }

    #[inline(always)]
    fn set(&mut self, (first, width): (usize, usize), value: usize) {
        let (word, at, shift) = self.word(first);
        let word = word & !(((1 << width) - 1) << shift) | (value as u64) << shift;
        self.bits[at..at + 8].copy_from_slice(&word.to_le_bytes());
    }

    /// Counts the symbol of this rule, if there is such a rule.
    #[inline(always)]
    pub fn count(&mut self, layout: Layout, rule: usize) {
        if rule < layout.rules {
            self.set(layout.count(rule), (self.get(layout.count(rule)) + 1).min(layout.cap()));
        }
    }

    pub fn tally(&self, layout: Layout) -> SymbolCounts {
        SymbolCounts::of_counts(
            (0..layout.rules).map(|rule| self.get(layout.count(rule))),
            layout.cap(),
        )
    }

    #[inline(always)]
    fn append(&mut self, layout: Layout, column: u32) {
        self.set(layout.column(self.filled.into()), column as usize);
        self.filled += 1;
    }

    #[inline(always)]
    pub fn record(&mut self, layout: Layout, step: RecordedStep) {
        if step.weight > self.bar.into() {
            self.note_heavy_step(layout, step);
        }
        if ((step.position - self.offset) as usize) < layout.capacity {
            if step.mark_weight > self.mark_weight.into() {
                (self.mark, self.mark_at) = (step.mark, self.filled);
                self.mark_weight = step.mark_weight as f32;
            }
            self.append(layout, step.column);
        }
    }

    /// Notes a step that would now be blamed, and restarts the excerpt there if it is nearly full.
    #[inline(never)]
    fn note_heavy_step(&mut self, layout: Layout, step: RecordedStep) {
        self.bar = libm::pow(step.weight, 1.0 / BLAME_SHARE).min(f32::MAX.into()) as f32;
        let index = (step.position - self.offset) as usize;
        if index > 0 && index + STEPS_AFTER_BLAMED >= layout.capacity {
            (self.start, self.offset, self.filled) = (step.previous.0, step.position - 1, 0);
            (self.mark, self.mark_weight) = (f64::NAN, 0.0);
            self.append(layout, step.previous.1);
        }
    }

    /// The steps to explain an alarm by. They are the excerpt, and `last` if that comes right after it.
    /// If `last` lies further on and is to blame, they are just `last` and the step before.
    /// `last` need not have been recorded.
    pub fn excerpt(&self, layout: Layout, last: RecordedStep, is_blamed: bool) -> Excerpt {
        let (offset, index) = (self.offset as usize, (last.position - self.offset) as usize);
        if index > self.filled.into() && (is_blamed || last.weight > self.bar.into()) {
            return Excerpt {
                start: last.previous.0,
                offset: last.position as usize - 1,
                columns: vec![last.previous.1 as usize, last.column as usize],
                marks: vec![f64::NAN, last.mark],
            };
        }
        let mut columns: Vec<usize> = self.columns(layout).collect();
        columns.extend((index == columns.len()).then_some(last.column as usize));
        let mark = |at| match at {
            _ if at == index => last.mark,
            _ if at == usize::from(self.mark_at) => self.mark,
            _ => f64::NAN,
        };
        Excerpt {
            start: self.start,
            offset,
            marks: (0..columns.len()).map(mark).collect(),
            columns,
        }
    }

    fn columns(&self, layout: Layout) -> impl Iterator<Item = usize> {
        (0..self.filled.into()).map(move |index| self.get(layout.column(index)))
    }

    pub fn saved(&self, layout: Layout) -> SavedTrail {
        SavedTrail {
            counts: self.tally(layout).counted().collect(),
            start: self.start.0,
            offset: self.offset,
            columns: self.columns(layout).map(|column| column as u32).collect(),
            bar: self.bar,
            mark: (!self.mark.is_nan()).then_some((
                self.mark_at,
                self.mark,
                self.mark_weight.min(f32::MAX),
            )),
        }
    }
}

/// A trail in a saved file, which does not depend on how bits are laid out.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedTrail {
    counts: Vec<(usize, usize)>,
    start: u32,
    offset: u32,
    columns: Vec<u32>,
    bar: f32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    mark: Option<(u8, f64, f32)>,
}

impl SavedTrail {
    /// The trail of a case of `length` symbols.
    pub fn validated(self, layout: Layout, scorer: &Scorer, length: u32) -> Result<Trail> {
        let Self { counts, start, offset, columns, bar, mark } = self;
        ensure!(
            (start as usize) < scorer.model.pdfa().nb_states()
                && offset < length
                && columns.len() == ((length - offset) as usize).min(layout.capacity)
                && columns.iter().all(|&column| scorer.steps.is_event(column as usize))
                && counts.iter().all(|&(rule, _)| rule < layout.rules),
            "its steps do not fit the detector"
        );
        let (mark_at, mark, mark_weight) = mark.unwrap_or((0, f64::NAN, 0.0));
        let (start, empty) = (StateId(start), Trail::new(layout));
        let mut trail = Trail { start, offset, bar, mark, mark_weight, mark_at, ..empty };
        for (rule, count) in counts {
            trail.set(layout.count(rule), count.min(layout.cap()));
        }
        columns.into_iter().for_each(|column| trail.append(layout, column));
        Ok(trail)
    }
}
