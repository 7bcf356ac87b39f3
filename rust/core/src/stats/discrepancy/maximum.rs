//! The largest gap between two samples over a family of events.

use std::sync::Arc;

use super::runs::Factors;
use super::search::{Rules, widest_event};
use super::{
    AnyCategories, Counts, Event, Growth, HalfLines, MarkSet, MarkSets, Method, Shape, Totals,
    Verdict, sieve,
};
use crate::util::error::ensure;
use crate::{Alphabet, Error, Job, Result, Sample, Trie};

/// The longest factor, unless a depth is given.
pub const FACTOR_DEPTH: usize = 3;

/// The runs of symbols that a family's events are about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Events {
    /// The trace is x. Marks play no part.
    Words,
    /// The trace starts with x, which may end with END only if there are end marks.
    Prefixes,
    /// The trace starts with x, which may end with END. An end without a mark has a missing one.
    EndedPrefixes,
    /// The trace, with its start and its end, contains x.
    Factors,
    /// One of so many events that the caller has listed and counted. They have only a [`Growth`].
    Listed(usize),
}

/// A family of events.
#[derive(Clone, Copy, Debug)]
pub struct Family {
    /// The runs.
    pub events: Events,
    /// The sets for the mark that ends a run. `None` means [`HalfLines`] for real marks and
    /// [`AnyCategories`] for categories; in a result, it means that marks played no part.
    pub marks: Option<&'static dyn MarkSets>,
    /// The longest run. `None` means no limit, or [`FACTOR_DEPTH`] for factors.
    pub depth: Option<usize>,
}

impl Family {
    /// Fails if the parts do not go together.
    pub fn check(&self) -> Result<()> {
        ensure!(self.depth != Some(0), "depth must be at least 1, not 0");
        ensure!(
            self.events != Events::Words || self.marks.is_none(),
            "events=\"words\" takes no marks: use \"prefixes\" or \"factors\" to compare them"
        );
        Ok(())
    }

    /// The family with the sets that suit the marks of `sample`.
    fn resolve(self, sample: &Sample) -> Result<Self> {
        self.check()?;
        let categorical = sample.categories().is_some();
        if let Some(sets) = self.marks {
            ensure!(
                sample.marks().is_some() && sets.categorical() == categorical,
                "marks={:?} is for {} marks, but the samples have {} marks",
                sets.name(),
                if sets.categorical() { "categorical" } else { "real" },
                sample.marks().map_or("no", |marks| marks.kind())
            );
            return Ok(self);
        }
        let default: &dyn MarkSets = if categorical { &AnyCategories } else { &HalfLines };
        let marked = sample.marks().is_some() && self.events != Events::Words;
        Ok(Self { marks: marked.then_some(default), ..self })
    }
}

/// The event on which two samples differ most.
#[derive(Clone, Debug)]
pub struct Discrepancy {
    /// The gap between the event's shares of the two samples.
    pub value: f64,
    /// The witness: of the widest events, the shortest and then the first in dictionary order.
    pub event: Event,
    /// The traces of each sample that are in the event.
    pub counts: Counts,
    /// The traces of each sample.
    pub sizes: Counts,
    /// The names of the event's symbols.
    pub alphabet: Arc<Alphabet>,
    /// The names of its categories, if the marks are categorical.
    pub categories: Option<Arc<Alphabet>>,
    /// The growth bound of the family that was searched.
    pub growth: Growth,
}

impl Discrepancy {
    /// Δ(δ): see [`Growth::radius`].
    pub fn radius(&self, delta: f64) -> Result<f64> {
        self.growth.radius(self.sizes, delta)
    }

    /// See [`Growth::verdict`].
    pub fn verdict(&self, delta: f64, mu: Option<f64>) -> Result<Verdict> {
        self.growth.verdict(self.value, self.sizes, delta, mu, Method::Thesis)
    }
}

/// The exact maximum over `family` of the gap between an event's shares of `a` and of `b`.
///
/// ```
/// use pdfalearn::stats::discrepancy::{Events, Family, Verdict, discrepancy};
/// use pdfalearn::{Job, Sample};
///
/// let a = Sample::from_words([["open", "read"], ["open", "close"]]);
/// let b = Sample::from_words([["open", "close"]]);
/// let family = Family { events: Events::Prefixes, marks: None, depth: None };
/// let found = discrepancy(&a, &b, family, &Job::default())?;
/// assert_eq!((found.value, found.counts), (0.5, [1, 1]));
/// assert_eq!(found.verdict(0.05, None)?, Verdict::Unclear);
/// # Ok::<(), pdfalearn::Error>(())
/// ```
pub fn discrepancy(a: &Sample, b: &Sample, family: Family, job: &Job) -> Result<Discrepancy> {
    let samples = comparable(a, b)?;
    let family = family.resolve(&samples[0])?;
    let shape = shape(&samples, family, job)?;
    let totals = Totals(samples.each_ref().map(Sample::total));
    let end_marks = samples[0].marks().is_some_and(|marks| marks.at_end);
    let rules = Rules {
        depth: match family.events {
            Events::Words => family.depth.unwrap_or(usize::MAX).saturating_add(1),
            Events::Factors => family.depth.unwrap_or(FACTOR_DEPTH),
            Events::Prefixes | Events::EndedPrefixes => family.depth.unwrap_or(usize::MAX),
            Events::Listed(_) => return Err(Error::Invalid("listed events have no search".into())),
        },
        open_runs: family.events != Events::Words,
        ended_runs: family.events != Events::Prefixes || end_marks,
        sets: family.marks,
        any_mark: family.marks.is_none() || shape.missing_marks,
    };
    let [a, b] = &samples;
    let found = if family.events == Events::Factors {
        widest_event(&[Factors::new(a)?, Factors::new(b)?], totals, rules, job)?
    } else if let Some(found) = sieve::widest_event(&samples, totals, rules, job)? {
        Some(found)
    } else {
        let trie = |sample| Trie::new(sample, family.depth.map(|depth| depth.min(1 << 62)), job);
        widest_event(&[trie(a)?, trie(b)?], totals, rules, job)?
    };
    let everything = Event { at_start: true, symbols: vec![], marks: MarkSet::Any };
    let (event, counts) = found.unwrap_or((everything, totals.0));
    Ok(Discrepancy {
        value: totals.gap(counts) as f64 / totals.bound(totals.0) as f64,
        event,
        counts,
        sizes: totals.0,
        alphabet: a.alphabet().clone(),
        categories: a.categories().cloned(),
        growth: Growth { family, shape },
    })
}

/// Both samples over the same alphabets, in natural order, so that ties do not depend on numbering.
pub(crate) fn comparable(a: &Sample, b: &Sample) -> Result<[Sample; 2]> {
    ensure!(!a.is_empty(), "the first sample is empty");
    ensure!(!b.is_empty(), "the second sample is empty");
    Ok(<[Sample; 2]>::from(a.align(b)?).map(Sample::sort_alphabets))
}

fn shape(samples: &[Sample; 2], family: Family, job: &Job) -> Result<Shape> {
    let mut shape = Shape { alphabet_size: samples[0].alphabet().len(), ..Shape::default() };
    let Some(marks) = samples[0].marks().filter(|_| family.marks.is_some()) else {
        return Ok(shape);
    };
    shape.nb_categories = samples[0].categories().map_or(0, |categories| categories.len());
    if family.depth.is_none() {
        let longest = samples.iter().flat_map(Sample::words).map(<[_]>::len).max();
        shape.longest = longest.unwrap_or(0) + usize::from(marks.at_end);
    }
    shape.missing_marks = (family.events == Events::EndedPrefixes && !marks.at_end)
        || any_mark_missing(samples, job)?;
    Ok(shape)
}

fn any_mark_missing(samples: &[Sample; 2], job: &Job) -> Result<bool> {
    // Without an early exit, the inner loop is vectorised.
    let gap_in = |marks: &[f64]| marks.iter().fold(false, |found, mark| found | mark.is_nan());
    let scan = |marks: &[f64]| marks.chunks(1 << 10).any(gap_in);
    let sides = samples.iter().filter_map(Sample::marks).map(|marks| marks.values.as_slice());
    if samples[0].nb_events() < 1 << 16 {
        return Ok(sides.into_iter().any(scan));
    }
    let blocks = sides.flat_map(|marks| marks.chunks(1 << 18));
    Ok(job.map(blocks, |marks| Ok(scan(marks)))?.contains(&true))
}
