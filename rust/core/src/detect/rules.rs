//! How often symbols come together in one trace, which an automaton is poor at remembering.
//!
//! In a trace that has one symbol, another is absent, or rarer, or as frequent, or more frequent. A
//! rule says which of these no training trace showed. So rules hold "every open has its close",
//! "never both accept and reject" and "always paid", in any order and at any length.

use serde::{Deserialize, Serialize};

use super::steps::weight_of;
use crate::util::error::ensure;
use crate::{Alphabet, Job, Result, Sample, Symbol};

/// Only this many symbols have rules, those in the most traces, so that a set of them is a `u64`.
pub const MAX_RULES: usize = 64;
/// A symbol in fewer training traces has no rule.
const LEAST_SUPPORT: u64 = 2;
/// A breach weighs as much as a step that is this many times rarer than the breach is estimated to
/// be. Most rules that were never broken are strict, while most rare steps are merely rare.
const STRICTNESS: f64 = 1000.0;

/// How one symbol's count compares with that of another symbol, which the trace has.
#[derive(Clone, Copy)]
enum Relation {
    Absent,
    Fewer,
    Equal,
    More,
}

impl Relation {
    fn between(given: usize, other: usize) -> Self {
        match other.cmp(&given) {
            _ if other == 0 => Self::Absent,
            std::cmp::Ordering::Less => Self::Fewer,
            std::cmp::Ordering::Equal => Self::Equal,
            std::cmp::Ordering::Greater => Self::More,
        }
    }
}

/// What holds in every training trace that has one symbol.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    symbol: u32,
    /// How many training traces have the symbol.
    support: u64,
    /// What a breach adds to a trace's score.
    weight: f64,
    /// For each [`Relation`], a bit for each rule whose symbol never had that relation to this one.
    never: [u64; 4],
}

/// The counts of two symbols, in a relation that no training trace had.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Breach {
    /// The symbol whose rule is broken, and its count.
    pub given: (Symbol, usize),
    /// The symbol that comes too seldom or too often beside it, and its count.
    pub other: (Symbol, usize),
    /// The most that `other` may come, if it comes too often.
    pub allowed: Option<usize>,
    /// Whether no training trace had both symbols.
    pub exclusive: bool,
    /// How many training traces have `given`.
    pub support: u64,
}

/// One trace's count of each symbol that has a rule. Symbols without one share a last slot.
pub struct SymbolCounts {
    counts: [usize; MAX_RULES + 1],
    /// The rules whose count is positive, as bits.
    present: u64,
    /// Those whose count may be higher than it says, and so cannot be compared.
    capped: u64,
}

impl SymbolCounts {
    /// `slots` is from [`Rules::slots`].
    pub fn new(word: &[Symbol], slots: &[u8]) -> Self {
        let mut tally = Self { counts: [0; MAX_RULES + 1], present: 0, capped: 0 };
        for symbol in word {
            let slot = slots[symbol.index()];
            tally.counts[usize::from(slot)] += 1;
            tally.present |= 1u64.unbounded_shl(slot.into());
        }
        tally
    }

    /// From the count of each rule's symbol, in the order of the rules. Counts stop at `cap`.
    pub fn of_counts(counts: impl Iterator<Item = usize>, cap: usize) -> Self {
        let mut tally = Self { counts: [0; MAX_RULES + 1], present: 0, capped: 0 };
        for (slot, count) in counts.enumerate() {
            tally.counts[slot] = count;
            tally.present |= u64::from(count > 0) << slot;
            tally.capped |= u64::from(count == cap) << slot;
        }
        tally
    }

    /// The rules whose symbols came, with how often.
    pub fn counted(&self) -> impl Iterator<Item = (usize, usize)> {
        bits(self.present).map(|slot| (slot, self.counts[slot]))
    }

    /// For each [`Relation`], a bit for each symbol that has that relation to the one in slot `given`.
    fn relations(&self, given: usize) -> [u64; 4] {
        let (count, mut fewer, mut more) = (self.counts[given], 0, 0);
        for other in bits(self.present) {
            fewer |= u64::from(self.counts[other] < count) << other;
            more |= u64::from(self.counts[other] > count) << other;
        }
        [!self.present, fewer, self.present & !(fewer | more), more]
    }

    /// The symbols whose relation to the one in slot `given` is one for which `sets` lists them.
    fn matches(&self, given: usize, sets: &[u64; 4]) -> u64 {
        self.relations(given).iter().zip(sets).fold(0, |all, (found, set)| all | found & set)
    }
}

fn bits(mut set: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then_some(set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(lowest)
    })
}

/// The rules, by falling support and weight.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rules(Vec<Rule>);

impl Rules {
    /// The rules of `training`, in which `supports[symbol]` traces have each symbol.
    pub fn fit(training: &Sample, supports: &[u64], job: &Job) -> Result<Self> {
        let rule = |(symbol, &support)| Rule { symbol, support, weight: 0.0, never: [0; 4] };
        let mut rules: Vec<Rule> = (0..).zip(supports).map(rule).collect();
        rules.retain(|rule| rule.support >= LEAST_SUPPORT);
        rules.sort_by_key(|rule| std::cmp::Reverse(rule.support));
        rules.truncate(MAX_RULES);
        let mut rules = Self(rules);
        let slots = rules.slots(&training.alphabet().symbols().map(Some).collect::<Vec<_>>());

        // The relations that some trace showed, and those that two did.
        let (mut seen, mut repeated) = ([[0u64; 4]; MAX_RULES], [[0u64; 4]; MAX_RULES]);
        for (row, word) in training.words().enumerate() {
            job.check()?;
            let (tally, copied) = (SymbolCounts::new(word, &slots), training.count(row) > 1);
            for given in bits(tally.present) {
                for (relation, found) in tally.relations(given).into_iter().enumerate() {
                    let known = if copied { found } else { seen[given][relation] };
                    repeated[given][relation] |= found & known;
                    seen[given][relation] |= found;
                }
            }
        }
        // By the Good-Turing estimate, new traces break a rule about as often as a training trace
        // is the only one to show some relation.
        let mut singleton_traces = 0.0;
        for word in training.words() {
            job.check()?;
            let tally = SymbolCounts::new(word, &slots);
            let alone = |given: usize| tally.matches(given, &repeated[given].map(|set| !set)) != 0;
            singleton_traces += f64::from(bits(tally.present).any(alone));
        }
        let all = rules.all();
        for (rule, seen) in rules.0.iter_mut().zip(seen) {
            rule.never = seen.map(|set| all & !set);
            rule.weight = weight_of((singleton_traces + 1.0) / (STRICTNESS * rule.support as f64));
        }
        Ok(rules)
    }

    /// Each rule's symbol, and how many training traces have it.
    pub fn supports(&self) -> impl ExactSizeIterator<Item = (Symbol, u64)> {
        self.0.iter().map(|rule| (Symbol(rule.symbol), rule.support))
    }

    /// The rules whose symbols did not come.
    pub fn absent(&self, tally: &SymbolCounts) -> impl Iterator<Item = usize> {
        bits(self.all() & !tally.present)
    }

    fn all(&self) -> u64 {
        !u64::MAX.unbounded_shl(self.0.len() as u32)
    }

    pub fn validate(&self, alphabet: &Alphabet) -> Result<()> {
        ensure!(self.0.len() <= MAX_RULES, "there are more than {MAX_RULES} rules");
        for (index, rule) in self.0.iter().enumerate() {
            let earlier = &self.0[..index];
            ensure!(
                (rule.symbol as usize) < alphabet.len()
                    && earlier.iter().all(|other| other.symbol != rule.symbol),
                "rule {index}: symbol number {} is outside the alphabet, or has two rules",
                rule.symbol
            );
            ensure!(
                rule.weight >= 0.0 && earlier.iter().all(|other| other.weight >= rule.weight),
                "rule {index}: the weights must fall, and be at least 0"
            );
            ensure!(
                rule.never.iter().all(|set| set & !self.all() == 0),
                "rule {index} speaks of a rule that is not there"
            );
        }
        Ok(())
    }

    /// Where a [`SymbolCounts`] counts each of these symbols of the model.
    pub fn slots(&self, symbols: &[Option<Symbol>]) -> Vec<u8> {
        let slot = |symbol| self.0.iter().position(|rule| Some(Symbol(rule.symbol)) == symbol);
        symbols.iter().map(|&symbol| slot(symbol).unwrap_or(MAX_RULES) as u8).collect()
    }

    /// The slots of the heaviest rule that is broken, and of a symbol that breaks it.
    fn heaviest_breach(&self, tally: &SymbolCounts) -> Option<(usize, usize)> {
        bits(tally.present & !tally.capped).find_map(|given| {
            Some((given, bits(tally.matches(given, &self.0[given].never) & !tally.capped).next()?))
        })
    }

    /// The weight of the heaviest breach, or 0.
    pub fn weight(&self, tally: &SymbolCounts) -> f64 {
        self.heaviest_breach(tally).map_or(0.0, |(given, _)| self.0[given].weight)
    }

    /// The heaviest breach.
    pub fn breach(&self, tally: &SymbolCounts) -> Option<Breach> {
        let (given, other) = self.heaviest_breach(tally)?;
        let Rule { support, never, .. } = self.0[given];
        let counted = |slot: usize| (Symbol(self.0[slot].symbol), tally.counts[slot]);
        let (count, found) = (tally.counts[given], tally.counts[other]);
        // The greatest count that stands in each relation, up to the one that was found.
        let lesser = [0, count - 1, count].into_iter().zip(never);
        let allowed = (lesser.take(Relation::between(count, found) as usize))
            .filter_map(|(most, never)| (never >> other & 1 == 0).then_some(most))
            .next_back();
        let exclusive = never[1..].iter().all(|set| set >> other & 1 == 1);
        Some(Breach { given: counted(given), other: counted(other), allowed, exclusive, support })
    }
}
