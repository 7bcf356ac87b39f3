//! Draws traces in constant time per symbol, by Walker's alias method.

use std::ops::Range;

use rand::Rng;

use super::{Pdfa, StateId};
use crate::util::job::{blocks, pieces};
use crate::util::memory;
use crate::util::random::{self, Stream};
use crate::{Error, Job, Result, Sample, Symbol};

/// A block of traces has its own random stream, and about this many symbols.
const BLOCK: f64 = 32768.0;
/// Blocks drawn per thread before they are copied into the sample.
const WAVE: usize = 16;
/// The steps that are taken at a time. What they draw beyond a block's last trace is dropped.
const RUN: usize = 256;
/// The blocks that one task draws side by side.
const LANES: usize = 4;
/// The symbol of the outcome that draws again from the back-off row.
const BACK_OFF: Symbol = Symbol(u32::MAX - 1);

/// The slots of one row.
#[derive(Clone, Copy, Debug, Default)]
struct Span {
    start: u32,
    len: u32,
}

/// What one step adds to a block, in one number: its symbol, and from bit 32 on two small counts.
#[derive(Clone, Copy, Debug)]
struct Step(u64);

impl Step {
    fn new(symbol: Symbol, ends: bool) -> Self {
        Self(u64::from(symbol.0) | u64::from(symbol != Symbol::END) << 32 | u64::from(ends) << 48)
    }

    #[inline(always)]
    fn symbol(self) -> Symbol {
        Symbol(self.0 as u32)
    }

    /// The symbols that the step adds in the low 16 bits, and the traces that it ends above them.
    #[inline(always)]
    fn counts(self) -> usize {
        (self.0 >> 32) as usize
    }
}

#[derive(Clone, Copy, Debug)]
struct Outcome {
    step: Step,
    /// That of the table's `start`, if the trace ends here.
    next: Span,
}

/// One of a row's equally likely slots: the first outcome below the threshold, else the second.
#[derive(Clone, Copy, Debug)]
struct Slot {
    threshold: u64,
    outcomes: [Outcome; 2],
}

/// The alias tables of every row.
#[derive(Clone, Debug)]
pub(super) struct Table {
    spans: Vec<Span>,
    slots: Vec<Slot>,
    /// The state that every trace is drawn from.
    start: StateId,
}

/// The traces of one block, as far as they are drawn.
struct Block {
    stream: Stream,
    /// The state that the next step starts from.
    span: Span,
    /// The number of traces wanted.
    size: usize,
    /// Scratch space, whose first `length` symbols are drawn.
    symbols: Vec<Symbol>,
    length: usize,
    /// Scratch space, whose first `words` entries say where a trace ends.
    ends: Vec<usize>,
    words: usize,
}

impl Block {
    fn nb_symbols(&self) -> usize {
        self.ends[self.size - 1]
    }

    /// Takes in the steps of one run. Where a trace ends is data, not a branch that would be mispredicted.
    fn extend(&mut self, steps: &[Step; RUN]) -> Result<()> {
        if self.length + RUN > self.symbols.len() {
            let len = self.length + self.length.clamp(RUN, 1 << 24);
            grow(&mut self.symbols, len, "a very long trace")?;
        }
        let symbols = &mut self.symbols[self.length..][..RUN];
        let (ends, mut counts) = (&mut self.ends[self.words..][..RUN], 0);
        for step in steps {
            let after = counts + step.counts();
            symbols[counts % RUN] = step.symbol();
            ends[(counts >> 16) % RUN] = self.length + (after & 0xffff);
            counts = after;
        }
        (self.length, self.words) = (self.length + (counts & 0xffff), self.words + (counts >> 16));
        Ok(())
    }
}

impl Table {
    fn new(model: &Pdfa, start: StateId) -> Self {
        let mut table = Self { spans: vec![], slots: vec![], start };
        let mut start = 0;
        for row in &model.rows {
            let len = row.edges.len() as u32 + u32::from(row.backoff.is_some());
            table.spans.push(Span { start, len });
            start += len;
        }
        for (id, row) in (0..).map(StateId).zip(&model.rows) {
            let stored = row.edges.iter().map(|edge| {
                let shared =
                    model.backed_off_part(id, edge.symbol).map_or(0.0, |part| part.probability);
                (table.outcome(model, edge.symbol, edge.next), (edge.probability - shared).max(0.0))
            });
            let back_off = row.backoff.map(|backoff| {
                let next = table.spans[backoff.row.index()];
                (Outcome { step: Step::new(BACK_OFF, false), next }, backoff.weight)
            });
            let slots = alias_slots(stored.chain(back_off).collect());
            table.slots.extend(slots);
        }
        table
    }

    fn outcome(&self, model: &Pdfa, symbol: Symbol, next: StateId) -> Outcome {
        let ends = next == model.final_state();
        Outcome {
            step: Step::new(symbol, ends),
            next: self.spans[if ends { self.start } else { next }.index()],
        }
    }

    /// The high half of one product picks the slot, and the low half is the coin within it.
    #[inline(always)]
    fn pick(&self, span: Span, bits: u64) -> &Outcome {
        let product = u128::from(bits) * u128::from(span.len);
        let slot = &self.slots[span.start as usize + (product >> 64) as usize];
        &slot.outcomes[usize::from(product as u64 >= slot.threshold)]
    }

    /// Draws the symbol from the back-off, but follows the state's own edge if it has one.
    #[cold]
    fn back_off(
        &self,
        model: &Pdfa,
        state: Span,
        mut outcome: Outcome,
        stream: &mut Stream,
    ) -> Outcome {
        while outcome.step.symbol() == BACK_OFF {
            outcome = *self.pick(outcome.next, stream.next_u64());
        }
        let state = StateId(self.spans.partition_point(|span| span.start < state.start) as u32);
        model
            .step(state, outcome.step.symbol())
            .map_or(outcome, |edge| self.outcome(model, edge.symbol, edge.next))
    }

    /// Draws until one of the blocks has its traces.
    ///
    /// Each step waits for the one before, so a few blocks side by side take little longer than one.
    fn draw<const N: usize>(&self, model: &Pdfa, blocks: &mut [Block; N], job: &Job) -> Result<()> {
        // Each step's random bits give way to its outcome.
        let mut steps = [[Step(0); RUN]; N];
        while blocks.iter().all(|block| block.words < block.size) {
            job.check()?;
            for (block, steps) in blocks.iter_mut().zip(&mut steps) {
                let mut stream = block.stream.clone();
                steps.fill_with(|| Step(stream.next_u64()));
                block.stream = stream;
            }
            let mut spans = blocks.each_ref().map(|block| block.span);
            #[expect(clippy::needless_range_loop, reason = "the index is into every lane")]
            for index in 0..RUN {
                for (lane, span) in spans.iter_mut().enumerate() {
                    let step = &mut steps[lane][index];
                    let &Outcome { step: taken, next } = self.pick(*span, step.0);
                    (*step, *span) = if taken.symbol() == BACK_OFF {
                        let stream = &mut blocks[lane].stream;
                        let outcome =
                            self.back_off(model, *span, Outcome { step: taken, next }, stream);
                        (outcome.step, outcome.next)
                    } else {
                        (taken, next)
                    };
                }
            }
            for ((block, steps), span) in blocks.iter_mut().zip(&steps).zip(spans) {
                block.span = span;
                block.extend(steps)?;
            }
        }
        Ok(())
    }
}

/// Vose's construction: each light outcome fills its slot from a heavy one.
fn alias_slots(weighted: Vec<(Outcome, f64)>) -> Vec<Slot> {
    let scale = weighted.len() as f64 / weighted.iter().map(|(_, weight)| weight).sum::<f64>();
    let mut shares: Vec<f64> = weighted.iter().map(|(_, weight)| weight * scale).collect();
    let mut slots: Vec<Slot> = weighted
        .iter()
        .map(|&(outcome, _)| Slot { threshold: 0, outcomes: [outcome; 2] })
        .collect();
    let (mut light, mut heavy): (Vec<_>, Vec<_>) = (0..slots.len()).partition(|&i| shares[i] < 1.0);
    while let (Some(short), Some(&donor)) = (light.pop(), heavy.last()) {
        slots[short].threshold = (shares[short] * 2f64.powi(64)) as u64;
        slots[short].outcomes[1] = weighted[donor].0;
        shares[donor] = (shares[donor] + shares[short]) - 1.0;
        if shares[donor] < 1.0 {
            light.extend(heavy.pop());
        }
    }
    slots
}

/// Lengthens `symbols` to `len`, or fails where memory would run out.
fn grow(symbols: &mut Vec<Symbol>, len: usize, what: &str) -> Result<()> {
    // The symbols are held twice for a moment, by a move or by the copy into the sample.
    memory::ensure_room(2.0 * size_of::<Symbol>() as f64 * len as f64, || what.to_owned())?;
    let refused = |_| Error::Limit(format!("the system refused the memory for {what}"));
    symbols.try_reserve(len - symbols.len()).map_err(refused)?;
    symbols.resize(len, Symbol(0));
    Ok(())
}

impl Pdfa {
    /// Draws `n` traces. They depend on the seed alone, and a larger `n` starts with the same traces.
    pub fn sample(&self, n: usize, seed: u64, job: &Job) -> Result<Sample> {
        let table = self.sampling.get_or_init(|| Table::new(self, StateId::INITIAL));
        self.draw_words(table, self.expected_length(job)?, n, seed, job)
    }

    /// Draws `n` of the traces that start with `prefix`.
    pub fn sample_after(
        &self,
        prefix: &[Symbol],
        n: usize,
        seed: u64,
        job: &Job,
    ) -> Result<Sample> {
        let state = self.state_after(prefix)?;
        if prefix.is_empty() {
            return self.sample(n, seed, job);
        }
        let mean: f64 = self.expected_visits_from(state, job)?.iter().sum();
        // The rests, and then the whole traces, each with an offset as large as two symbols.
        let cells = prefix.len() as f64 + 2.0 * (mean + 2.0);
        let bytes = n as f64 * cells * size_of::<Symbol>() as f64;
        memory::ensure_room(bytes, || format!("{n} traces with their prefix"))?;
        let rests = self.draw_words(&Table::new(self, state), mean, n, seed, job)?;
        let size = rests.nb_events() + n * prefix.len();
        let mut symbols = memory::zeros(size, "the traces with their prefix")?;
        symbols.clear();
        symbols.extend(rests.words().flat_map(|rest| prefix.iter().chain(rest)));
        let offsets = (0..).zip(rests.offsets()).map(|(row, end)| end + row * prefix.len());
        Ok(Sample::from_valid(self.alphabet.clone(), symbols, offsets.collect()))
    }

    /// Draws `n` traces from `table`, whose `mean` length is about known.
    fn draw_words(
        &self,
        table: &Table,
        mean: f64,
        n: usize,
        seed: u64,
        job: &Job,
    ) -> Result<Sample> {
        let what = format!("{n} traces of mean length {mean:.1}");
        let expected = n as f64 * mean;
        let bytes = expected * size_of::<Symbol>() as f64 + n as f64 * size_of::<usize>() as f64;
        memory::ensure_room(bytes, || what.clone())?;
        let mut symbols: Vec<Symbol> = memory::zeros((expected * 1.02) as usize + 64, &what)?;
        let mut offsets: Vec<usize> = memory::zeros(n + 1, &what)?;

        // The offset keeps a round mean length, give or take rounding error, off a power of two.
        let block = ((BLOCK / (mean + 1.1)) as usize).next_power_of_two();
        let all: Vec<Range<usize>> = blocks(n, block).collect();
        let wave = if all.len() > 1 { WAVE * job.threads() } else { 1 };
        let mut buffers: Vec<Block> = vec![];
        let mut filled = 0;
        job.begin(n as u64);
        for wave in all.chunks(wave) {
            let mut spare = std::mem::take(&mut buffers).into_iter();
            buffers.extend(wave.iter().map(|words| {
                let (symbols, mut ends) =
                    spare.next().map(|old| (old.symbols, old.ends)).unwrap_or_default();
                ends.resize(words.len() + RUN, 0);
                let (stream, size) =
                    (random::stream(seed, (words.start / block) as u64), words.len());
                let span = table.spans[table.start.index()];
                Block { stream, span, size, symbols, length: 0, ends, words: 0 }
            }));
            job.map(buffers.chunks_mut(LANES), |blocks| {
                if let Some(blocks) = blocks.first_chunk_mut::<LANES>() {
                    table.draw(self, blocks, job)?;
                }
                blocks
                    .iter_mut()
                    .try_for_each(|block| table.draw(self, std::array::from_mut(block), job))
            })?;
            let mut starts = vec![filled];
            for drawn in buffers.iter() {
                filled += drawn.nb_symbols();
                starts.push(filled);
            }
            if filled > symbols.len() {
                grow(&mut symbols, filled, &what)?;
            }
            let symbol_pieces =
                pieces(&mut symbols[starts[0]..], buffers.iter().map(Block::nb_symbols));
            let end_pieces = pieces(&mut offsets[wave[0].start + 1..], wave.iter().map(Range::len));
            job.map(
                symbol_pieces.zip(end_pieces).zip(buffers.iter().zip(starts)),
                |(to, (drawn, start))| {
                    to.0.copy_from_slice(&drawn.symbols[..drawn.nb_symbols()]);
                    to.1.iter_mut()
                        .zip(&drawn.ends)
                        .for_each(|(offset, end)| *offset = start + end);
                    job.advance(to.1.len() as u64);
                    Ok(())
                },
            )?;
        }
        symbols.truncate(filled);
        Ok(Sample::from_valid(self.alphabet.clone(), symbols, offsets))
    }
}
