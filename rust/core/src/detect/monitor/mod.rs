//! Watches a live stream, in which the events of many cases are interleaved.
//!
//! Each open case has a fixed amount of state. It is judged at each event, at its end and while it
//! waits, and the detector's false-alarm rate holds for all of those checks together.

mod alarm;
mod cases;
mod judge;
mod limits;
mod saved;
mod timers;
mod trail;

use std::sync::Arc;

pub use alarm::{Alarm, Fault, Finding, Overdue};
pub use cases::Id;
use cases::{Case, Cases, Continuation};
use judge::Judge;
use serde::{Deserialize, Serialize};
use timers::Timers;
use trail::Trail;

use super::Detector;
use super::drift::{Baseline, Drift, EndedCase};
use crate::util::error::ensure;
use crate::{Error, Job, Name, Result, StateId};

/// Slots are numbered in 32 bits.
pub const MAX_CASES: usize = 1 << 31;
/// From this time on, a float holds no digit past the microseconds, as with seconds since 1970.
const COARSE_TIME: f64 = 1e8;
/// The most votes that an example of a new pair can gather, so that a later one can replace it.
const MAX_VOTES: u8 = 8;

/// The settings of a [`Monitor`].
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// A longer silence ends a case.
    pub idle: Option<f64>,
    /// With this many cases open, a new one takes the place of the one likeliest to be over.
    pub max_cases: usize,
    /// The chance that a stream of exchangeable cases ever raises a drift alarm.
    pub drift_rate: Option<f64>,
}

/// An event's mark.
#[derive(Clone, Copy, Debug)]
pub enum Mark<'a> {
    /// None was given. A real mark is then the time since the case's last event.
    Unstated,
    /// NaN is a mark that is missing.
    Real(f64),
    /// A category's name.
    Category(&'a str),
}

/// What happened in one case.
#[derive(Clone, Copy, Debug)]
pub struct Event<'a> {
    /// The case.
    pub case: Id<'a>,
    /// The symbol's text.
    pub symbol: &'a str,
    /// A finite time, or NaN.
    pub time: f64,
    /// Its mark. One of the wrong kind for the model is left aside.
    pub mark: Mark<'a>,
}

/// What a monitor has seen.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Counts {
    /// All the events.
    pub events: u64,
    /// The cases that have started.
    pub cases: u64,
    /// The alarms, of every kind.
    pub alarms: u64,
    /// The events whose time was before that of an earlier one in their case.
    pub late: u64,
    /// The cases that were given up to make room.
    pub dropped: u64,
    /// The last of those.
    pub last_dropped: Option<Name>,
}

/// The open cases of a stream, and its counts for drift.
///
/// ```
/// use pdfalearn::detect::monitor::{Event, Id, Mark, Monitor, Options};
/// use pdfalearn::detect::{self, Detector};
/// use pdfalearn::{Job, Sample};
///
/// let job = Job::default();
/// let normal = Sample::from_words([["open", "read", "close"]]).with_counts(vec![1000])?;
/// let detector = Detector::fit(&normal, &detect::Options::default(), &job)?;
/// let options = Options { idle: None, max_cases: 100, drift_rate: None };
/// let mut monitor = Monitor::new(detector.into(), options, &job)?;
/// let case = Id { text: "A-17", is_number: false };
/// for (symbol, alarms) in [("open", 0), ("close", 1)] {
///     monitor.push(Event { case, symbol, time: f64::NAN, mark: Mark::Unstated });
///     assert_eq!(monitor.take_alarms().len(), alarms);
/// }
/// # Ok::<(), pdfalearn::Error>(())
/// ```
#[derive(Debug)]
pub struct Monitor {
    judge: Judge,
    /// It is infinite if no silence ends a case.
    idle: f64,
    max_cases: usize,
    cases: Cases,
    timers: Timers,
    drift: Option<Drift>,
    /// An example for drift alarms: the columns of a recent pair of steps that has no feature, with its
    /// lead in a majority vote among such pairs.
    other_pair: ((u32, u32), u8),
    counts: Counts,
    alarms: Vec<Alarm>,
}

impl Monitor {
    /// A monitor with no open case.
    pub fn new(detector: Arc<Detector>, options: Options, job: &Job) -> Result<Self> {
        let Baseline { thresholds, held_out, dispersion } = match &detector.baseline {
            Some(baseline) => baseline.clone(),
            None => Baseline::of_model(&detector.scorer, job)?,
        };
        ensure!(
            options.drift_rate.is_none_or(|rate| 0.0 < rate && rate < 1.0),
            "drift_rate must be strictly between 0 and 1"
        );
        let drift = options.drift_rate.map(|rate| Drift::new(rate, held_out, dispersion));
        Self::empty(Judge::new(detector, thresholds)?, options.idle, options.max_cases, drift)
    }

    fn empty(
        judge: Judge,
        idle: Option<f64>,
        max_cases: usize,
        drift: Option<Drift>,
    ) -> Result<Self> {
        if let super::calibration::Calibration::Version1(old) = &judge.detector.calibration {
            old.check_for_monitor(judge.detector.false_alarm_rate)?;
        }
        let (cases, timers, other_pair, counts, alarms) = Default::default();
        let mut monitor =
            Self { judge, idle: 0.0, max_cases, cases, timers, drift, other_pair, counts, alarms };
        monitor.set_limits(idle, max_cases)?;
        Ok(monitor)
    }

    /// Changes two of the [`Options`], also for the cases that are open.
    pub fn set_limits(&mut self, idle: Option<f64>, max_cases: usize) -> Result<()> {
        let idle = idle.unwrap_or(f64::INFINITY);
        ensure!(idle > 0.0, "idle must be positive, not {idle}");
        ensure!(max_cases > 0, "max_cases must be at least 1");
        ensure!(max_cases >= self.nb_open(), "more than max_cases cases are open");
        if max_cases > MAX_CASES {
            return Err(Error::Limit(format!(
                "max_cases is {max_cases}, and the limit is {MAX_CASES}"
            )));
        }
        (self.idle, self.max_cases) = (idle, max_cases);
        self.cases.in_order().into_iter().for_each(|slot| self.schedule(slot));
        Ok(())
    }

    /// The detector that judges the cases.
    pub fn detector(&self) -> &Arc<Detector> {
        &self.judge.detector
    }

    /// The options that it was made with.
    pub fn options(&self) -> Options {
        let (idle, max_cases) = (self.idle.is_finite().then_some(self.idle), self.max_cases);
        Options { idle, max_cases, drift_rate: self.drift.as_ref().map(Drift::rate) }
    }

    /// What it has seen.
    pub fn counts(&self) -> &Counts {
        &self.counts
    }

    /// How many cases are open.
    pub fn nb_open(&self) -> usize {
        self.cases.len()
    }

    /// The open cases, in the order of their starts.
    pub fn open_cases(&self) -> Vec<Name> {
        self.cases.in_order().iter().map(|&slot| self.cases.slots[slot as usize].name()).collect()
    }

    /// Whether this case is open.
    pub fn is_open(&self, case: &str) -> bool {
        self.cases.find(case).is_some()
    }

    /// The alarms since the last call.
    pub fn take_alarms(&mut self) -> Vec<Alarm> {
        std::mem::take(&mut self.alarms)
    }

    /// Makes the next pushes to these cases faster. It changes nothing. A few dozen at once are best.
    pub fn expect<'a>(&self, cases: impl Iterator<Item = &'a str>) {
        let slots = self.cases.fetch(cases);
        if self.timers.first().is_some() {
            self.timers.fetch(slots);
        }
    }

    /// Adds an event to its case, which it opens if need be.
    #[inline]
    pub fn push(&mut self, event: Event<'_>) {
        let slot = match self.cases.find(event.case.text) {
            Some(slot) if !self.is_over(slot, event.time) => slot,
            found => self.open(event, found),
        };
        let (judge, case) = (&self.judge, &mut self.cases.slots[slot as usize]);
        let (model, is_late) = (judge.detector.model(), event.time < case.time);
        let mark = match (event.mark, model.laws()) {
            (_, None) => f64::NAN,
            (Mark::Category(name), Some(laws)) => (laws.categories.as_ref())
                .map_or(f64::NAN, |all| all.get(name).map_or(all.len(), |c| c.index()) as f64),
            (Mark::Real(mark), Some(laws)) if laws.categories.is_none() => {
                case.has_gaps &= mark.is_nan() || (laws.seconds && laws.first_unmarked);
                mark
            }
            _ if case.has_gaps && !is_late => gap(case.time, event.time),
            _ => f64::NAN,
        };
        let is_ignored = case.length == 0 && judge.detector.scorer.constants.ignores_first_mark;
        let mark = if is_ignored { f64::NAN } else { mark };
        self.counts.events += 1;
        self.counts.late += u64::from(is_late);
        case.touched = self.counts.cases as u32;
        // After an event without a time, nobody knows how long the next one took.
        case.has_gaps &= !event.time.is_nan();
        case.time = case.time.max(event.time);
        let column = model.pdfa().column(model.pdfa().alphabet().get(event.symbol)) as u32;
        let (last, is_other) = judge.advance(case, column, mark);
        if is_other {
            vote(&mut self.other_pair, (last.previous.1, column));
        }
        if case.sums.excess_weight >= judge.limits.least_excess_weight
            && !case.alarmed
            && let Some(finding) = judge.running_fault(case, last, event)
        {
            self.raise(Some(slot), event.time, finding);
        }
        self.schedule(slot);
        self.cases.rerank(slot, self.counts.cases, |case| self.judge.continuation(case));
    }

    /// Ends a case, if it is open.
    pub fn end(&mut self, case: &str) {
        if let Some(slot) = self.cases.find(case) {
            self.close(slot, self.cases.slots[slot as usize].time);
        }
    }

    /// Ends every open case, in the order of their starts.
    pub fn end_all(&mut self) {
        for slot in self.cases.in_order() {
            self.close(slot, self.cases.slots[slot as usize].time);
        }
    }

    /// Says that every event before `now` has been pushed: overdue cases alarm, and idle ones end.
    #[inline]
    pub fn tick(&mut self, now: f64) {
        while let Some((time, _)) = self.timers.first().filter(|first| first.0 < now) {
            self.wake(time, now);
        }
    }

    /// Checks the cases whose timers are set to `time`, in an order that saving does not change.
    #[inline(never)]
    fn wake(&mut self, time: f64, now: f64) {
        let mut due = vec![];
        while let Some((_, slot)) = self.timers.first().filter(|first| first.0 == time) {
            self.timers.set(slot, f64::INFINITY);
            due.push(slot);
        }
        due.sort_unstable_by_key(|&slot| self.cases.slots[slot as usize].serial);
        for slot in due {
            let case = &self.cases.slots[slot as usize];
            let over = case.time + self.idle;
            if time >= over {
                self.close(slot, now);
                continue;
            }
            let mut deadline = self.judge.deadline(case);
            if deadline <= time {
                self.raise(Some(slot), now, self.judge.overdue(case, now));
                deadline = f64::INFINITY;
            }
            self.timers.set(slot, deadline.min(over));
        }
    }

    #[inline]
    fn schedule(&mut self, slot: u32) {
        let (case, Judge { limits, detector, .. }) =
            (&self.cases.slots[slot as usize], &mut self.judge);
        let waits = case.has_gaps && !case.alarmed;
        let least_wait =
            if waits { limits.least_wait(detector, case.state) } else { f64::INFINITY };
        self.timers.set(slot, case.time + least_wait.min(self.idle));
    }

    /// Whether an event at `time` is too late to belong to this case, or one too many to count.
    #[inline]
    fn is_over(&self, slot: u32, time: f64) -> bool {
        let case = &self.cases.slots[slot as usize];
        time > case.time + self.idle || case.length == u32::MAX
    }

    /// Opens a case for `event`, in place of an `old` one of the same id.
    fn open(&mut self, event: Event<'_>, old: Option<u32>) -> u32 {
        if let Some(slot) = old {
            self.close(slot, event.time);
        }
        if self.cases.len() >= self.max_cases {
            self.make_room(event.time);
        }
        let (detector, serial) = (&self.judge.detector, self.counts.cases);
        self.counts.cases += 1;
        if let Some(drift) = &mut self.drift {
            drift.start(serial);
        }
        self.cases.insert(Case {
            id: event.case.text.into(),
            is_number: event.case.is_number,
            serial,
            touched: 0,
            time: f64::NAN,
            has_gaps: detector.model().has_real_marks(),
            alarmed: false,
            length: 0,
            state: StateId::INITIAL,
            previous: (StateId::INITIAL, detector.scorer.steps.end() as u32),
            sums: Default::default(),
            seen: Default::default(),
            trail: Trail::new(self.judge.layout),
        })
    }

    /// Frees one case. It is judged if it is idle at `time` or can only end, and else dropped.
    fn make_room(&mut self, time: f64) {
        let continuation = |case: &Case| self.judge.continuation(case);
        let Some(slot) = self.cases.least_needed(self.counts.cases, continuation) else { return };
        let case = &self.cases.slots[slot as usize];
        if self.is_over(slot, time) || continuation(case) == Continuation::CanOnlyEnd {
            return self.close(slot, time);
        }
        self.counts.dropped += 1;
        self.counts.last_dropped = Some(self.cases.slots[slot as usize].name());
        self.timers.set(slot, f64::INFINITY);
        self.cases.remove(slot);
    }

    fn close(&mut self, slot: u32, time: f64) {
        let (judge, case) = (&self.judge, &self.cases.slots[slot as usize]);
        let (ending, steps) = (judge.ending(case), &judge.detector.scorer.steps);
        let fault = if case.alarmed { None } else { judge.final_fault(case, &ending) };
        let change = self.drift.as_mut().and_then(|drift| {
            let (mut seen, pair) = (case.seen, (case.previous.1, steps.end() as u32));
            if judge.features.add_step(&mut seen, pair, ending.step) {
                vote(&mut self.other_pair, pair);
            }
            let length = case.length as usize;
            let ended = EndedCase { seen, tally: &ending.tally, sums: ending.sums, length };
            let change = drift.finish(case.serial, self.counts.cases, &judge.features, &ended)?;
            let example = <[u32; 2]>::from(self.other_pair.0);
            Some(Finding::Drift(change, example.map(|column| steps.symbol(column as usize))))
        });
        for (slot, finding) in [(Some(slot), fault), (None, change)] {
            finding.into_iter().for_each(|finding| self.raise(slot, time, finding));
        }
        self.timers.set(slot, f64::INFINITY);
        self.cases.remove(slot);
    }

    fn raise(&mut self, slot: Option<u32>, time: f64, finding: Finding) {
        let case = slot.map(|slot| {
            let case = &mut self.cases.slots[slot as usize];
            case.alarmed = true;
            case.name()
        });
        self.alarms.push(Alarm { number: self.counts.alarms, case, time, finding });
        self.counts.alarms += 1;
    }
}

/// The time between two events, as reading a file gives it, so that equal gaps tie.
#[inline]
fn gap(earlier: f64, later: f64) -> f64 {
    let gap = (later - earlier).clamp(0.0, f64::MAX);
    // Adding a half and truncating is several times faster than `round`, on x86-64.
    if later > COARSE_TIME && gap < COARSE_TIME {
        (gap * 1e6 + 0.5) as i64 as f64 / 1e6
    } else {
        gap
    }
}

/// One step of Boyer and Moore's majority vote.
fn vote((leader, lead): &mut ((u32, u32), u8), pair: (u32, u32)) {
    if *lead == 0 {
        *leader = pair;
    }
    *lead = if *leader == pair { (*lead).min(MAX_VOTES - 1) + 1 } else { *lead - 1 };
}
