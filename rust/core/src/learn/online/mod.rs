//! What an online learner keeps of a stream: a random sample of its traces that fits a budget.
//!
//! Equal traces share a counted row, so nothing is lost until the distinct ones fill the budget. From
//! then on every trace, old or new, is kept with one probability, which falls as needed. This is
//! Gibbons and Matias's concise sample (SIGMOD 1998). With a half-life h, the probability is also
//! proportional to 2^(-age / h).
//!
//! Traces are dropped and never down-weighted, since [`learn`](super::learn) takes a count for that
//! many independent observations.
//!
//! Times are dropped, so that equal traces can share a row. Only a batch with open traces keeps its
//! waits, since how long an open trace has been silent tells what comes next in it.

mod names;
mod rows;
mod saved;

use std::f64::consts::LN_2;

use rand_distr::{Binomial, Distribution};

use self::names::Names;
use self::rows::{ROW_BYTES, Rows};
use crate::data::sample::MAX_TOTAL;
use crate::util::error::ensure;
use crate::util::random::{self, Stream};
use crate::{Alphabet, Error, Result, Sample, Symbol};

/// The least budget, in bytes.
pub const MIN_BUDGET: usize = 1000;
/// Fewer bytes than this are not worth compacting.
const SMALL: usize = 1 << 16;

/// A random sample of a stream's traces, within a budget of memory.
///
/// ```
/// use pdfalearn::Sample;
/// use pdfalearn::learn::online::Reservoir;
///
/// let mut reservoir = Reservoir::new(1 << 20, None, 0)?;
/// for _ in 0..3 {
///     reservoir.update(&Sample::from_words([["open", "close"]]))?;
/// }
/// assert_eq!(reservoir.sample()?.counts(), Some(&[3][..]));
/// # Ok::<(), pdfalearn::Error>(())
/// ```
#[derive(Debug)]
pub struct Reservoir {
    budget: usize,
    half_life: Option<f64>,
    seed: u64,
    /// The batches so far. Each has a random stream of its own.
    batches: u64,
    seen: u64,
    /// The logarithm of the probability with which the newest trace was admitted.
    log_rate: f64,
    /// Thinning is put off until the rows are compacted. This clock says how much is due: a trace
    /// that came at `t` has then survived with probability exp(t - clock).
    clock: f64,
    /// The bytes that were in use after the last compaction.
    compacted: usize,
    seconds: bool,
    symbols: Names,
    categories: Option<Names>,
    rows: Rows,
}

impl Reservoir {
    /// An empty reservoir. The budget is in bytes, and the half-life in traces.
    pub fn new(budget: usize, half_life: Option<f64>, seed: u64) -> Result<Self> {
        ensure!(budget >= MIN_BUDGET, "memory_budget must be at least {MIN_BUDGET}, not {budget}");
        if let Some(half_life) = half_life {
            ensure!(
                half_life >= 1.0 && half_life.is_finite(),
                "half_life must be a finite number of traces, at least 1, not {half_life}"
            );
        }
        Ok(Self {
            budget,
            half_life,
            seed,
            batches: 0,
            seen: 0,
            log_rate: 0.0,
            clock: 0.0,
            compacted: 0,
            seconds: false,
            symbols: Names::default(),
            categories: None,
            rows: Rows::default(),
        })
    }

    /// Takes the next traces, oldest first.
    ///
    /// A batch that is refused changes nothing.
    pub fn update(&mut self, batch: &Sample) -> Result<()> {
        if batch.is_empty() {
            return Ok(());
        }
        let (batch, keeps_waits) =
            (&batch.with_elapsed_marks()?, batch.has_open_rows() && batch.has_event_times());
        self.check(batch, keeps_waits)?;
        let seconds = batch.marks().is_some_and(|marks| marks.seconds);
        if self.seen == 0 {
            self.rows = Rows::like(batch);
            self.categories = batch.categories().map(|_| Names::default());
            self.seconds = seconds;
        }
        self.seconds &= seconds;
        self.symbols.declare(batch.alphabet(), self.room_for_names());
        let room = self.room_for_names();
        if let Some((names, own)) = self.categories.as_mut().zip(batch.categories()) {
            names.declare(own, room);
        }
        let mut stream = random::stream(self.seed, self.batches);
        let total = batch.total();
        // Counts have lost the order, so the traces of such a batch are all of its mean age.
        let shared = (total > batch.len() as u64).then(|| self.age(total));
        for row in 0..batch.len() {
            let weight = shared.unwrap_or_else(|| self.age(1));
            let count = survivors(batch.count(row), weight * libm::exp(self.log_rate), &mut stream);
            if count > 0 {
                self.push(batch, row, count, keeps_waits);
                if self.bytes() > self.room().min(SMALL.max(2 * self.compacted)) {
                    self.compact(&mut stream);
                }
            }
        }
        self.symbols.end_batch();
        self.categories.iter_mut().for_each(Names::end_batch);
        self.seen += total;
        self.batches += 1;
        Ok(())
    }

    /// The traces that are kept, each distinct one once. Asking changes nothing that follows.
    pub fn sample(&self) -> Result<Sample> {
        let mut stream = random::stream(self.seed, u64::MAX - self.batches);
        let mut rows = self.rows.clone();
        rows.settle(self.clock, &mut stream);
        rows.into_sample(&self.symbols, self.categories.as_ref(), self.seconds)
    }

    /// The traces of all the batches.
    pub fn seen(&self) -> u64 {
        self.seen
    }

    /// The probability with which the newest trace was admitted: 1, unless the budget is short.
    pub fn rate(&self) -> f64 {
        libm::exp(self.log_rate)
    }

    /// Whether the budget was too short for the names of symbols or categories that no kept trace has.
    pub fn lost_names(&self) -> bool {
        self.symbols.lost || self.categories.as_ref().is_some_and(|names| names.lost)
    }

    /// The budget, in bytes.
    pub fn budget(&self) -> usize {
        self.budget
    }

    /// The age, in traces, at which a trace is half as likely to be kept as the newest.
    pub fn half_life(&self) -> Option<f64> {
        self.half_life
    }

    /// The symbols that it knows.
    pub fn symbols(&self) -> &Alphabet {
        self.symbols.alphabet()
    }

    /// The bytes of the rows and the names.
    pub fn bytes(&self) -> usize {
        self.rows.bytes() + self.bytes_of_names()
    }

    fn bytes_of_names(&self) -> usize {
        self.symbols.bytes() + self.categories.as_ref().map_or(0, Names::bytes)
    }

    /// The most bytes that are held. The other half of the budget is for growing and compacting.
    fn room(&self) -> usize {
        self.budget / 2
    }

    /// The most bytes that a compaction leaves, so that the next is not due at once.
    fn target(&self) -> usize {
        self.room() / 5 * 4
    }

    /// How many more bytes may go to names that no trace needs. They get half of the target.
    fn room_for_names(&self) -> usize {
        (self.target() / 2).saturating_sub(self.bytes_of_names())
    }

    fn check(&self, batch: &Sample, keeps_waits: bool) -> Result<()> {
        let ours = (self.rows.at_end).map(|at_end| (self.categories.is_some(), at_end));
        let theirs = batch.marks().map(|marks| (marks.categories.is_some(), marks.at_end));
        ensure!(
            self.seen == 0 || ours == theirs,
            "the earlier batches have {}, but this one has {}",
            describe(ours),
            describe(theirs)
        );
        if batch.total() > MAX_TOTAL - self.seen {
            return Err(Error::Limit(format!("a stream may have {MAX_TOTAL} traces in all")));
        }
        let all_names = names::bytes_of(batch.alphabet().names())
            + batch.categories().map_or(0, |categories| names::bytes_of(categories.names()));
        for row in 0..batch.len() {
            let events = size_of_val(batch.word(row))
                + size_of_val(batch.word_marks(row))
                + usize::from(keeps_waits) * size_of::<f64>() * (batch.word(row).len() + 3);
            if ROW_BYTES + events + all_names <= self.target() {
                continue;
            }
            let bytes = ROW_BYTES + events + names::bytes_in_row(batch, row);
            if bytes > self.target() {
                return Err(Error::Limit(format!(
                    "row {row}: a trace of {} events needs a memory_budget of {} bytes by itself, and the budget is {}",
                    batch.word(row).len(),
                    bytes.div_ceil(4) * 10,
                    self.budget
                )));
            }
        }
        Ok(())
    }

    /// Lets `traces` traces pass, and gives their mean weight beside the newest's.
    ///
    /// Only the ratio between old and new matters. So the rate of admission rises while it can, and
    /// only then are the old traces thinned. That is how a stream recovers from a costly stretch.
    fn age(&mut self, traces: u64) -> f64 {
        let Some(half_life) = self.half_life else { return 1.0 };
        let (step, traces) = (LN_2 / half_life, traces as f64);
        let risen = self.log_rate + step * traces;
        self.clock += risen.max(0.0);
        self.log_rate = risen.min(0.0);
        libm::expm1(-step * traces) / (traces * libm::expm1(-step))
    }

    fn push(&mut self, batch: &Sample, row: usize, count: u64, keeps_waits: bool) {
        let later = (1..batch.word(row).len()).map(|position| batch.wait(row, position));
        let waits = keeps_waits.then(|| later.chain([batch.silence(row)]).collect());
        let trace = batch.word(row).iter().map(|&own| self.symbols.code(batch.alphabet(), own));
        let mut categories = self.categories.as_mut().zip(batch.categories());
        let marks = batch.word_marks(row).iter().map(|&mark| match &mut categories {
            _ if mark.is_nan() => f64::NAN,
            Some((names, own)) => names.code(own, Symbol(mark as u32)).0.into(),
            None => mark + 0.0,
        });
        self.rows.push(
            trace,
            marks,
            count,
            self.clock,
            batch.is_open(row),
            waits.unwrap_or_default(),
        );
    }

    /// Pools equal rows, and then thins the traces until they fit.
    fn compact(&mut self, stream: &mut Stream) {
        let mut least: f64 = 0.02;
        loop {
            self.rows.settle(std::mem::take(&mut self.clock), stream);
            if self.bytes() > self.target() && self.room_for_names() == 0 {
                self.rows.drop_unused_names(&mut self.symbols, self.categories.as_mut());
            }
            if self.bytes() <= self.target() {
                break;
            }
            // A row with a count outlasts most thinning, so one step may not be enough.
            self.clock = libm::log(self.bytes() as f64 / self.target() as f64).max(least);
            self.log_rate -= self.clock;
            least = (1.5 * least).min(LN_2);
        }
        self.compacted = self.bytes();
    }
}

/// How many of `traces` traces are left, if each is with this probability.
fn survivors(traces: u64, probability: f64, stream: &mut Stream) -> u64 {
    if probability >= 1.0 {
        return traces;
    }
    Binomial::new(traces, probability).map_or(0, |binomial| binomial.sample(stream))
}

/// A kind of marks: whether they are categories, and whether ends have them.
fn describe(kind: Option<(bool, bool)>) -> String {
    let Some((categorical, at_end)) = kind else { return "no marks".into() };
    let kind = if categorical { "categorical" } else { "real" };
    format!("{kind} marks{}", if at_end { ", with end marks" } else { "" })
}
