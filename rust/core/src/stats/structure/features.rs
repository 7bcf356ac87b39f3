//! What the structure test can say about a visit to a state: what came before it, and what after.

use crate::model::Walk;
use crate::{Pdfa, StateId, Symbol};

/// Visits past this position in a trace are not read.
const MAX_POSITION: usize = 512;
/// How many symbols back and ahead are looked at one by one.
const HORIZON: usize = 4;
/// How many of a trace's distinct symbols are proposed as having occurred.
const REMEMBERED: usize = 24;

/// A fact about the symbols before a visit. Of those that fit the data alike, the first is named.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Past {
    /// The symbol has occurred.
    Seen(Symbol),
    /// The symbol so many steps back, from 1, is this one.
    Back(u32, Symbol),
    /// The last step was from this state on this symbol.
    Entered(StateId, Symbol),
    /// The trace began with this symbol.
    Began(Symbol),
    /// Exactly so many symbols have occurred.
    Position(u32),
    /// The symbol has occurred an odd number of times.
    Odd(Symbol),
    /// The last symbol is this one, which has now occurred so many times.
    Times(u32, Symbol),
}

/// A fact about the symbols after a visit, and about nothing else.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Future {
    /// The next symbol, or END.
    Next(Symbol),
    /// The symbol so many steps ahead, from 2, is this one.
    Ahead(u32, Symbol),
    /// At most so many symbols are left.
    Within(u32),
    /// Some symbol is left, and the last is this one.
    Last(Symbol),
}

/// A trace in a state.
pub(super) struct Visit<'a> {
    pub state: StateId,
    before: &'a [Symbol],
    after: &'a [Symbol],
    previous: StateId,
    memory: &'a Memory,
}

/// What has occurred in the trace that is being walked.
pub(super) struct Memory {
    counts: Vec<u32>,
    /// The symbols whose count is positive, in order of first sight.
    seen: Vec<Symbol>,
}

impl Memory {
    pub fn new(model: &Pdfa) -> Self {
        Self { counts: vec![0; model.alphabet().len()], seen: vec![] }
    }

    /// Shows each visit of a row, until it ends or takes a step that the model forbids.
    pub fn follow(&mut self, walk: &Walk<'_>, row: usize, mut show: impl FnMut(&Visit)) {
        self.seen.drain(..).for_each(|symbol| self.counts[symbol.index()] = 0);
        let (trace, mut previous, mut is_read) = (walk.sample().word(row), StateId::INITIAL, true);
        walk.follow(row, |step| {
            if !is_read {
                return;
            }
            let (before, after) = trace.split_at(step.position);
            show(&Visit { state: step.state, before, after, previous, memory: self });
            is_read = step.is_possible() && step.position + 1 < visits(trace);
            if is_read {
                previous = step.state;
                self.counts[step.symbol.index()] += 1;
                if self.counts[step.symbol.index()] == 1 {
                    self.seen.push(step.symbol);
                }
            }
        });
    }
}

/// The most visits that are read of a trace.
pub(super) fn visits(word: &[Symbol]) -> usize {
    word.len().min(MAX_POSITION) + 1
}

impl Visit<'_> {
    fn count(&self, symbol: Symbol) -> u32 {
        self.memory.counts[symbol.index()]
    }

    /// How the state was entered. Each visit has exactly one such fact.
    pub fn entry(&self) -> Past {
        self.before.last().map_or(Past::Position(0), |&last| Past::Entered(self.previous, last))
    }

    pub fn next(&self) -> Future {
        Future::Next(self.after.first().copied().unwrap_or(Symbol::END))
    }

    /// The facts that hold of the past, besides the entry.
    pub fn pasts(&self, mut show: impl FnMut(Past)) {
        let Some(&last) = self.before.last() else { return };
        show(Past::Position(self.before.len() as u32));
        show(Past::Began(self.before[0]));
        show(Past::Times(self.count(last), last));
        let recent = (1..).zip(self.before.iter().rev().take(HORIZON));
        recent.for_each(|(steps, &symbol)| show(Past::Back(steps, symbol)));
        for &symbol in self.memory.seen.iter().take(REMEMBERED) {
            show(Past::Seen(symbol));
            if self.count(symbol) % 2 == 1 {
                show(Past::Odd(symbol));
            }
        }
    }

    /// The facts that hold of the future, besides the next symbol.
    pub fn futures(&self, mut show: impl FnMut(Future)) {
        let coming = (1..).zip(self.after.iter().take(HORIZON)).skip(1);
        coming.for_each(|(steps, &symbol)| show(Future::Ahead(steps, symbol)));
        let limits = [1, 2, 4, 8, 16].into_iter().map(Future::Within);
        limits.filter(|&future| self.will(future)).for_each(&mut show);
        self.after.last().into_iter().for_each(|&last| show(Future::Last(last)));
    }

    pub fn had(&self, past: Past) -> bool {
        let back = |steps: u32| self.before.iter().rev().nth(steps as usize - 1).copied();
        match past {
            Past::Seen(symbol) => self.count(symbol) > 0,
            Past::Back(steps, symbol) => back(steps) == Some(symbol),
            Past::Entered(..) => self.entry() == past,
            Past::Began(symbol) => self.before.first() == Some(&symbol),
            Past::Position(position) => self.before.len() == position as usize,
            Past::Odd(symbol) => self.count(symbol) % 2 == 1,
            Past::Times(times, symbol) => back(1) == Some(symbol) && self.count(symbol) == times,
        }
    }

    pub fn will(&self, future: Future) -> bool {
        match future {
            Future::Next(_) => self.next() == future,
            Future::Ahead(steps, symbol) => self.after.get(steps as usize - 1) == Some(&symbol),
            Future::Within(steps) => self.after.len() <= steps as usize,
            Future::Last(symbol) => self.after.last() == Some(&symbol),
        }
    }
}
