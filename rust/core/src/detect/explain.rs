//! Where a trace goes wrong, and how.

use super::calibration::Checks;
use super::repair::LOOKAHEAD;
use super::rules::SymbolCounts;
use super::running::{Basis, Judgement, Memo, RowJudge};
use super::score::{CountScores, Scores, Sums};
use super::scoring::Scoring;
use super::steps::{StepWeight, surprisal_of};
use super::{Breach, Detector};
use crate::util::error::ensure;
use crate::util::job::blocks;
use crate::{Job, Result, Sample, StateId, Symbol};

/// A step with this share of the worst one's surprisal is blamed instead, if it comes first: what
/// follows a fault often looks worse than the fault.
pub const BLAME_SHARE: f64 = 0.75;
/// The most events that are named as expected.
const MAX_EXPECTED: usize = 5;
/// An event is expected if it is at least this likely, relative to the likeliest.
const PLAUSIBLE: f64 = 0.02;
/// Rows per parallel task.
const BLOCK: usize = 256;

/// What is wrong with a trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// It does not alarm.
    Normal,
    /// The model lacks the symbol.
    UnseenSymbol,
    /// It stops where others go on.
    EarlyEnd,
    /// Something that should have come did not.
    MissingEvent,
    /// It would be usual without the event.
    SurplusEvent,
    /// It would be usual if the event and its neighbour changed places.
    WrongOrder,
    /// The event is unlikely there, in none of those ways.
    UnexpectedEvent,
    /// The event's mark is unlikely.
    OddMark,
    /// It is open, and has been silent for too long.
    Overdue,
}

impl Reason {
    /// The reason in words.
    pub fn name(self) -> &'static str {
        match self {
            Self::Normal => "normal",
            Self::UnseenSymbol => "unseen symbol",
            Self::EarlyEnd => "early end",
            Self::MissingEvent => "missing event",
            Self::SurplusEvent => "surplus event",
            Self::WrongOrder => "wrong order",
            Self::UnexpectedEvent => "unexpected event",
            Self::OddMark => "odd mark",
            Self::Overdue => "overdue",
        }
    }
}

/// The score that raises an alarm.
#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    /// The weights of the steps and marks. It is also that of a trace that does not alarm.
    Steps,
    /// A rule, where the steps alone raise no alarm.
    Rule(Breach),
    /// The breadth, where neither the steps nor a rule raise an alarm.
    Throughout {
        /// The mean probability of the steps.
        probability: f64,
        /// The absent symbols that most training traces have, commonest first.
        lacking: Vec<Symbol>,
    },
}

/// Successive steps of a trace: all of them, or those that a monitor remembers.
pub(super) struct Excerpt {
    /// The state before the first, and that step's position in the trace.
    pub start: StateId,
    pub offset: usize,
    /// With the end, if it is among them.
    pub columns: Vec<usize>,
    /// The marks of as many steps as are known.
    pub marks: Vec<f64>,
}

/// How a trace of `length` symbols was judged.
#[derive(Clone, Copy)]
pub(super) struct Verdict {
    pub pvalue: f64,
    pub length: usize,
    pub complete: bool,
    pub checks: Checks,
}

/// The step to blame for an alarm, or the oddest step of a trace that raises none.
#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    /// The trace's p-value.
    pub pvalue: f64,
    /// The step's index. That of the end is the trace's length.
    pub position: usize,
    /// What is wrong there.
    pub reason: Reason,
    /// The model's state before the step.
    pub state: StateId,
    /// What was expected there, likeliest first.
    pub expected: Vec<Symbol>,
    /// Which score alarms.
    pub cause: Cause,
    /// The step's symbol, if the model has it.
    pub observed: Option<Symbol>,
    /// That of the step before, if the model has it and it is known.
    pub previous: Option<Symbol>,
    /// The step's mark, or NaN. For an overdue trace, it is how long that has been silent.
    pub mark: f64,
    /// The surprisal of the step's symbol.
    pub surprisal: f64,
    /// That of its mark, or 0 if the mark is usual.
    pub mark_surprisal: f64,
    /// Those two for every step that is known.
    pub surprisals: Vec<[f64; 2]>,
}

impl Detector {
    /// Explains these rows of `sample`.
    pub fn explain(
        &self,
        sample: &Sample,
        rows: &[usize],
        complete: bool,
        job: &Job,
    ) -> Result<Vec<Explanation>> {
        let last = rows.iter().max();
        ensure!(last < Some(&sample.len()), "a row is outside the sample of {}", sample.len());
        let judge = RowJudge::new(self, sample, complete, job)?;
        job.begin(rows.len() as u64);
        let explained = job.map(blocks(rows.len(), BLOCK), |block| {
            job.advance(block.len() as u64);
            let mut memo = Memo::default();
            let explain = |&row| self.explain_row(&judge.scoring, row, judge.judge(row, &mut memo));
            Ok(rows[block].iter().map(explain).collect::<Vec<_>>())
        })?;
        Ok(explained.into_iter().flatten().collect())
    }

    fn explain_row(&self, scoring: &Scoring<'_>, row: usize, judgement: Judgement) -> Explanation {
        let (Judgement { pvalue, basis }, sample) = (judgement, scoring.sample());
        let (length, checks, complete) =
            (sample.word(row).len(), Checks::One, basis == Basis::Complete);
        let cause = match basis {
            Basis::Complete if pvalue <= self.false_alarm_rate => {
                self.judge_end(scoring.sums(row, true, |_| ()), &scoring.tally(row), length, checks)
                    .1
            }
            _ => Cause::Steps,
        };
        let excerpt = Excerpt {
            start: StateId::INITIAL,
            offset: 0,
            columns: scoring.walk.columns(row).take(length + usize::from(complete)).collect(),
            marks: sample.word_marks(row).to_vec(),
        };
        let explanation = self.blame(&excerpt, cause, Verdict { pvalue, length, complete, checks });
        if basis != Basis::Silence {
            return explanation;
        }
        let state = scoring.walk.last_state(row);
        Explanation {
            position: length,
            reason: Reason::Overdue,
            state,
            expected: self.expected_events(state),
            observed: None,
            previous: excerpt.columns.last().and_then(|&column| self.scorer.steps.symbol(column)),
            mark: sample.silence(row),
            ..explanation
        }
    }

    /// The p-value of a complete trace, and the first score that is enough to make it alarm.
    pub(super) fn judge_end(
        &self,
        sums: Sums,
        tally: &SymbolCounts,
        length: usize,
        checks: Checks,
    ) -> (f64, Cause) {
        let pvalue = |scores| self.calibration.complete(scores, length, checks);
        let alarms =
            |Scores { peak, .. }| pvalue(Scores { peak, breadth: 0.0 }) <= self.false_alarm_rate;
        let (rules, scores) =
            (&self.scorer.rules, Scores::new(sums, self.scorer.counted(tally), length));
        let pvalue = pvalue(scores);
        if pvalue > self.false_alarm_rate
            || alarms(Scores::new(sums, CountScores::default(), length))
        {
            return (pvalue, Cause::Steps);
        }
        if let Some(breach) = rules.breach(tally).filter(|_| alarms(scores)) {
            return (pvalue, Cause::Rule(breach));
        }
        let half = self.scorer.constants.traces.unwrap_or(0) / 2;
        let absent = rules.absent(tally).filter_map(|rule| rules.supports().nth(rule));
        let lacking = absent.filter(|rule| rule.1 > half).map(|rule| rule.0).collect();
        (pvalue, Cause::Throughout { probability: 1.0 - sums.miss / (length + 1) as f64, lacking })
    }

    /// Picks the step of `excerpt` to blame, and names its fault.
    pub(super) fn blame(&self, excerpt: &Excerpt, cause: Cause, verdict: Verdict) -> Explanation {
        let (table, Excerpt { start, offset, columns, marks }) = (&self.scorer.steps, excerpt);
        let mark = |at: usize| marks.get(at).copied().unwrap_or(f64::NAN);
        // A trace may be very long, so only its states and its steps' two weights are kept.
        let mut states = Vec::with_capacity(columns.len());
        let mut weights = Vec::with_capacity(columns.len());
        table.walk(*start, columns.iter().copied(), |state, step| {
            weights.push([step.weight, table.mark_weight(step, mark(states.len()))]);
            states.push(state);
        });
        let alarms_alone = |at: usize, mark: f64| {
            let mut alarms = false;
            table.walk(states[at], [columns[at]], |_, step| {
                alarms = self.alarms_alone(step, mark, offset + at, verdict);
            });
            alarms
        };
        let alarm = verdict.pvalue <= self.false_alarm_rate;
        let at = match cause {
            Cause::Rule(Breach { other: (symbol, count), allowed: Some(allowed), .. }) => {
                let places = (0..columns.len()).rev().filter(|&at| columns[at] == symbol.index());
                places.take(count - allowed).last().unwrap_or(columns.len() - 1)
            }
            Cause::Rule(Breach { other: (symbol, _), .. }) => self
                .best_place(states.iter().copied(), columns, symbol)
                .unwrap_or(columns.len() - 1),
            _ => {
                let share = if alarm && cause == Cause::Steps { BLAME_SHARE } else { 1.0 };
                let worst = weights.iter().map(|[step, mark]| step + mark).fold(0.0, f64::max);
                let enough = share * surprisal_of(worst);
                let is_blamed = |(at, &[step, mark]): (usize, &[f64; 2])| {
                    surprisal_of(step + mark) >= enough || alarms_alone(at, mark)
                };
                weights.iter().enumerate().position(is_blamed).unwrap_or(0)
            }
        };

        let mut surprisals = weights;
        surprisals.iter_mut().for_each(|pair| *pair = pair.map(surprisal_of));
        let [surprisal, mark_surprisal] = surprisals.get(at).copied().unwrap_or_default();
        let state = states.get(at).copied().unwrap_or(*start);
        let symbol = |at: usize| table.symbol(*columns.get(at)?);
        let (observed, mut expected) = (symbol(at), self.expected(state));
        let at_end = observed == Some(Symbol::END);
        // The mark of a step that is itself wrong was judged by another step's distribution.
        let is_wrong_step = || alarms_alone(at, 0.0);
        let reason = match cause {
            _ if !alarm => Reason::Normal,
            Cause::Rule(Breach { other, allowed: Some(_), .. }) => {
                expected.retain(|&symbol| symbol != other.0);
                Reason::SurplusEvent
            }
            Cause::Rule(_) if at_end && !expected.contains(&Symbol::END) => Reason::EarlyEnd,
            Cause::Rule(Breach { other, .. }) => {
                expected = vec![other.0];
                Reason::MissingEvent
            }
            _ if mark_surprisal > surprisal && !is_wrong_step() => Reason::OddMark,
            _ if observed.is_none() => Reason::UnseenSymbol,
            Cause::Throughout { .. } => Reason::UnexpectedEvent,
            _ if at_end => Reason::EarlyEnd,
            _ => {
                let first = at.saturating_sub(1);
                let window = &columns[first..columns.len().min(first + LOOKAHEAD)];
                self.diagnose(states[first], window, at - first, &expected)
            }
        };
        Explanation {
            pvalue: verdict.pvalue,
            position: offset + at,
            reason,
            state,
            expected,
            cause,
            observed,
            previous: at.checked_sub(1).and_then(symbol),
            mark: mark(at),
            surprisal,
            mark_surprisal,
            surprisals,
        }
    }

    /// Whether the trace would alarm if all its other steps were certain.
    fn alarms_alone(&self, step: StepWeight, mark: f64, position: usize, verdict: Verdict) -> bool {
        let (Verdict { length, checks, .. }, mut sums) = (verdict, Sums::default());
        self.scorer.add(&mut sums, step, mark);
        let pvalue = if verdict.complete {
            let scores =
                Scores { breadth: 0.0, ..Scores::new(sums, CountScores::default(), length) };
            self.calibration.complete(scores, length, checks)
        } else {
            self.calibration.running(
                sums.excess_weight / self.scorer.span(position + 1),
                position + 1,
                checks,
            )
        };
        pvalue <= self.false_alarm_rate
    }

    /// The plausible steps from `state` other than the end.
    pub(super) fn expected_events(&self, state: StateId) -> Vec<Symbol> {
        self.expected(state).into_iter().filter(|&symbol| symbol != Symbol::END).collect()
    }

    /// The plausible steps from `state`, likeliest first.
    pub(super) fn expected(&self, state: StateId) -> Vec<Symbol> {
        let mut edges = self.model().pdfa().transitions(state);
        edges.sort_by(|a, b| b.probability.total_cmp(&a.probability));
        let plausible =
            edges.iter().filter(|edge| edge.probability >= PLAUSIBLE * edges[0].probability);
        plausible.take(MAX_EXPECTED).map(|edge| edge.symbol).collect()
    }
}
