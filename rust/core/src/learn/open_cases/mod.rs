//! Finds the cases that were still open when a log was cut off, and lets the learner allow for them.
//!
//! Taking such a case as finished invents an end, and leaving it out favours quick cases. So does
//! leaving out just its last wait, which is more likely to be a long one. Each open case therefore
//! borrows one more event from the visits to its state that waited longer (Efron's redistribution to
//! the right, 1967), and stays open after that. Whether a trace is cut there depends only on its past,
//! so plain counts and plain fits of the result are those of the process.

mod cutoff;
mod survival;
mod whole;

use cutoff::FollowUps;
use survival::{Survival, Visits};

use super::{Options, Parameters, learn_graph};
use crate::data::sample::NextEvent;
use crate::model::Training;
use crate::model::waits::{WaitCurve, Waits};
use crate::model::walk::{Grouped, Step, Walk};
use crate::numeric::histogram::LogHistogram;
use crate::{Ending, Job, Pdfa, Result, Sample, StateId, Symbol};

/// The steps that the states are learned from, where no model is given. They need not be fine.
const GRAPH_STEPS: usize = 30_000;
/// How many visits the states that share an entering symbol count as, beside a state's own.
const POOL_STRENGTH: f64 = 2.0;
/// The nats of evidence for a cut-off, without which no case is inferred to be open.
const LEAST_EVIDENCE: f64 = 3.0;
/// No step weighs more than if this share of the cases had been watched for as long.
const LEAST_WATCHED: f64 = 0.2;
/// A state's waits are cut short if this share of all the cases may wait longer than the log shows.
const NOTABLE_SHARE: f64 = 0.005;

/// The open cases of a sample.
#[derive(Clone, Debug)]
pub struct OpenCases {
    /// The sample, with every row's ending stated. Of the rows that may be open, as many are as their
    /// probabilities add up to. A cut-off that only a few stray dates gave is moved back to the others.
    pub sample: Sample,
    /// For each row, the probability that it is open.
    pub probabilities: Vec<f64>,
    /// The same rows, with a borrowed event after each open one. Models are fitted to these.
    pub continued: Sample,
    /// The rows that have a borrowed event.
    borrowers: Vec<usize>,
    /// The rows that end in a state whose longest waits the log is too short to show.
    pub cut_short: Vec<usize>,
    /// Whether the times showed that the log holds only finished cases.
    is_complete: bool,
}

impl OpenCases {
    /// Infers the endings that `sample` does not state, in the states of `graph` or else in its own.
    pub fn infer(sample: &Sample, graph: Option<&Pdfa>, job: &Job) -> Result<Self> {
        let has_unknown = (0..sample.len()).any(|row| sample.ending(row) == Ending::Unknown);
        let watched = match has_unknown {
            true => cutoff::without_stray_dates(sample)?,
            false => sample.clone(),
        };
        let may_infer = has_unknown && watched.has_calendar();
        if !may_infer && !sample.has_open_rows() {
            return Ok(Self::none(sample, false));
        }
        let learned;
        let graph = match graph {
            Some(graph) => graph,
            None => {
                let symbols = sample.without_marks().thinned_to(GRAPH_STEPS)?;
                let parameters = Parameters { restart: false, ..Parameters::default() };
                let options = Options { select: false, parameters, ..Options::default() };
                learned = learn_graph(&symbols, &options, job)?.model;
                &learned
            }
        };
        let walk = Walk::new(graph, &watched).complete(false);
        let last_states = walk.map(job, |row, ()| walk.last_state(row).index())?;
        let mut states = StateWaits::new(&walk, &last_states, may_infer, job)?;
        let is_cut = may_infer && states.evidence_of_cutoff() > LEAST_EVIDENCE;
        if may_infer && !is_cut {
            if !sample.has_open_rows() {
                return Ok(Self::none(sample, true));
            }
            states = StateWaits::new(&walk, &last_states, false, job)?;
        }
        let probability = |row: usize| match (sample.ending(row), watched.silence(row)) {
            (Ending::Unknown, silence) if is_cut && !silence.is_nan() => {
                states.own[last_states[row]].open_probability(silence)
            }
            _ => f64::from(sample.is_open(row)),
        };
        let probabilities: Vec<f64> = (0..sample.len()).map(probability).collect();
        let open = choose_open(&watched, &last_states, &probabilities);

        let (mut endings, mut next) =
            (vec![Ending::Finished; sample.len()], vec![None; sample.len()]);
        let symbols = graph.alphabet().translate(sample.alphabet());
        for (index, &row) in open.iter().enumerate() {
            // Successive multiples of the golden ratio spread the draws more evenly than chance would.
            let lot = (0.5 + index as f64 * 0.618_033_988_749_895).fract();
            let event = states.borrow(last_states[row], watched.silence(row), lot);
            let state = StateId(last_states[row] as u32);
            let event = event.filter(|event| graph.step(state, event.0).is_some());
            next[row] =
                event.and_then(|(s, wait)| Some(NextEvent { symbol: symbols[s.index()]?, wait }));
            endings[row] = Ending::Open;
        }
        let is_short = states.cut_short(is_cut, sample.total() as f64);
        let sample = watched.clone().with_endings(endings)?;
        Ok(Self {
            continued: sample.continued(&next),
            borrowers: open.into_iter().filter(|&row| next[row].is_some()).collect(),
            cut_short: (0..sample.len()).filter(|&row| is_short[last_states[row]]).collect(),
            sample,
            probabilities,
            is_complete: false,
        })
    }

    fn none(sample: &Sample, is_complete: bool) -> Self {
        Self {
            sample: sample.clone(),
            probabilities: vec![0.0; sample.len()],
            continued: sample.clone(),
            borrowers: vec![],
            cut_short: vec![],
            is_complete,
        }
    }

    /// `pdfa`, which was fitted to [`continued`](Self::continued), with what it remembers of the sample.
    ///
    /// Its edges then count only the events that happened.
    pub fn record(&self, pdfa: Pdfa, mut training: Training, job: &Job) -> Result<Pdfa> {
        let pdfa = self.allow_for_age(pdfa, job)?;
        training.waits = Waits::new(&Walk::new(&pdfa, &self.continued), job)?;
        if let Some((waits, times)) = training.waits.as_mut().zip(self.sample.times()) {
            let cutoffs = times.cutoffs.iter().map(|&cutoff| times.unit.value(cutoff));
            waits.complete_at = cutoffs.reduce(f64::max).filter(|_| self.is_complete);
        }
        let walk = Walk::new(&pdfa, &self.sample);
        training.cut_short = self.cut_short.iter().map(|&row| walk.last_state(row)).collect();
        training.cut_short.sort_unstable();
        training.cut_short.dedup();
        let borrowed = self.borrowed_steps(&pdfa);
        Ok(pdfa.uncounting(borrowed).trained_on(training))
    }

    /// The state, the symbol and the count of each borrowed event.
    fn borrowed_steps(&self, pdfa: &Pdfa) -> Vec<(StateId, Symbol, u64)> {
        let walk = Walk::new(pdfa, &self.sample);
        let symbols = self.sample.alphabet().translate(pdfa.alphabet());
        let borrowed = self.borrowers.iter().filter_map(|&row| {
            let symbol = symbols[self.continued.word(row).last()?.index()]?;
            Some((walk.last_state(row), symbol, self.sample.count(row)))
        });
        borrowed.collect()
    }

    /// `pdfa` with more weight on the steps that cases took late in their life.
    ///
    /// Only cases that started early were watched to a great age, and old cases may go on differently
    /// from young ones in the same state. So a step weighs one over the share of cases that were
    /// watched for as long as its own had run (inverse probability of censoring weighting).
    fn allow_for_age(&self, pdfa: Pdfa, job: &Job) -> Result<Pdfa> {
        let sample = &self.continued;
        if self.borrowers.is_empty() || !sample.has_event_times() {
            return Ok(pdfa);
        }
        let mut follow_ups = LogHistogram::default();
        (0..sample.len())
            .for_each(|row| follow_ups.add(sample.follow_up(row, 0), sample.count(row) as f64));
        let Some(watched) = WaitCurve::new(&follow_ups) else { return Ok(pdfa) };
        let add = |sums: &mut [f64; 2], row, step: Step| {
            let age = sample.age(row, step.position);
            // Whole weights add up to the same in any order.
            let weight = f64::from((1000.0 / watched.survival(age).max(LEAST_WATCHED)) as u32);
            let count = sample.count(row) as f64;
            *sums = [sums[0] + count * weight, sums[1] + count];
        };
        let merge =
            |sums: &mut [f64; 2], other: [f64; 2]| *sums = [sums[0] + other[0], sums[1] + other[1]];
        let Grouped { steps, blocked } = Walk::new(&pdfa, sample).group(add, merge, job)?;
        let steps =
            steps.into_iter().map(|(state, symbol, sums)| (state, symbol, sums[0] / sums[1]));
        pdfa.tilted(&Grouped { steps: steps.collect(), blocked })
    }
}

/// The rows that are taken as open, by state and silence. In each state they are as many as expected.
fn choose_open(sample: &Sample, states: &[usize], probabilities: &[f64]) -> Vec<usize> {
    let mut rows: Vec<usize> = (0..sample.len()).filter(|&row| probabilities[row] > 0.0).collect();
    rows.sort_by_cached_key(|&row| {
        let silence = sample.silence(row).max(0.0).to_bits();
        (states[row], silence, sample.row_hash(row), sample.count(row))
    });
    let mut open = vec![];
    for same in rows.chunk_by(|&a, &b| states[a] == states[b]) {
        let mut owed = 0.0;
        for &row in same {
            let count = sample.count(row) as f64;
            owed += probabilities[row] * count;
            if owed >= 0.5 * count || sample.is_open(row) {
                owed -= count;
                open.push(row);
            }
        }
    }
    open
}

/// The waits in each state of a graph.
struct StateWaits {
    own: Vec<Survival>,
    follow_ups: Vec<FollowUps>,
    visits: Vec<f64>,
    /// For each state, the symbol that enters it most, which is its index in `pools`.
    pool_of: Vec<usize>,
    /// The waits in all the states that one symbol enters most, and last in those that none enters.
    pools: Vec<Survival>,
}

impl StateWaits {
    /// Unless some endings are to be `inferred`, only the visits that are known to go on are counted.
    fn new(walk: &Walk<'_>, last_states: &[usize], inferred: bool, job: &Job) -> Result<Self> {
        let (sample, graph) = (walk.sample(), walk.pdfa());
        let (nb_states, nb_symbols) = (graph.nb_states() + 1, graph.alphabet().len());
        let is_timed = sample.has_event_times();
        let add = |(waits, follow_ups): &mut (LogHistogram, LogHistogram), row, step: Step| {
            let count = sample.count(row) as f64;
            // Without times, every wait is as long as any other, and longer than every silence.
            waits.add(if is_timed { sample.wait(row, step.position) } else { 1.0 }, count);
            if inferred && step.position > 0 {
                follow_ups.add(sample.follow_up(row, step.position), count);
            }
        };
        let merge = |sums: &mut (LogHistogram, LogHistogram), other: (_, _)| {
            sums.0.merge(&other.0);
            sums.1.merge(&other.1);
        };
        let mut visits = vec![Visits::default(); nb_states];
        let mut follow_ups = vec![FollowUps::default(); nb_states];
        for (state, symbol, (waits, watched)) in walk.group(add, merge, job)?.steps {
            let events = waits.bins().into_iter().map(|(bin, tally)| (bin, symbol, tally));
            visits[state.index()].events.extend(events);
            follow_ups[state.index()].continued.merge(&watched);
        }
        let mut last_visits = vec![0.0; nb_states];
        for (row, &state) in last_states.iter().enumerate() {
            let (count, silence) = (sample.count(row) as f64, sample.silence(row));
            follow_ups[state].last.add(silence, count);
            match sample.ending(row) {
                Ending::Open => visits[state].silences.add(silence.max(0.0), count),
                _ if !inferred => continue,
                Ending::Unknown if !silence.is_nan() => visits[state].silences.add(silence, count),
                _ => visits[state].stops += count,
            }
            last_visits[state] += count;
        }

        let mut entering = vec![(0, nb_symbols); nb_states];
        for edge in graph.states().flat_map(|state| &graph.row(state).edges) {
            let busiest = &mut entering[edge.next.index()];
            *busiest = (edge.count, edge.symbol.index().min(nb_symbols)).max(*busiest);
        }
        let pool_of: Vec<usize> = entering.into_iter().map(|(_, symbol)| symbol).collect();
        let mut pools = vec![Visits::default(); nb_symbols + 1];
        visits.iter().zip(&pool_of).for_each(|(own, &pool)| pools[pool].merge(own));
        let pools = job.map(&pools, |pool| Ok(Survival::new(pool, &Survival::default(), 0.0)))?;
        let own = job.map(visits.iter().zip(&pool_of), |(own, &pool)| {
            Ok(Survival::new(own, &pools[pool], POOL_STRENGTH))
        })?;
        let events = |own: &Visits| own.events.iter().map(|event| event.2.weight).sum::<f64>();
        let visits = visits.iter().zip(last_visits).map(|(own, last)| events(own) + last).collect();
        Ok(Self { own, follow_ups, visits, pool_of, pools })
    }

    fn evidence_of_cutoff(&self) -> f64 {
        let states = self.follow_ups.iter().zip(&self.own);
        states.map(|(follow_ups, survival)| follow_ups.evidence_of_cutoff(survival)).sum()
    }

    /// The next symbol of an open case, and its wait. If no wait was as long, it is the silence.
    fn borrow(&self, state: usize, silence: f64, lot: f64) -> Option<(Symbol, f64)> {
        let (own, known) = (&self.own[state], silence.max(0.0));
        let (symbol, wait) = (own.event_after(known, lot))
            .or_else(|| self.pools[self.pool_of[state]].event_after(known, lot))
            .or_else(|| Some((own.slowest_symbol()?, known)))?;
        Some((symbol, if silence.is_nan() { f64::NAN } else { wait }))
    }

    /// For each state, whether a notable share of all `traces` may wait there longer than was seen.
    fn cut_short(&self, inferred: bool, traces: f64) -> Vec<bool> {
        // Where only cases that go on were counted, all that seems to stop is still waiting.
        let unseen = |own: &Survival| if inferred { own.unseen_share() } else { own.stop() };
        let mut by_pool = vec![0.0; self.pools.len()];
        for (&pool, visits) in self.pool_of.iter().zip(&self.visits) {
            by_pool[pool] += visits * unseen(&self.pools[pool]);
        }
        self.pool_of.iter().map(|&pool| by_pool[pool] >= NOTABLE_SHARE * traces).collect()
    }
}
