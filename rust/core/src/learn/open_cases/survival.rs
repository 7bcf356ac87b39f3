//! The Kaplan-Meier estimate of the wait in one state, with the share of visits that never go on.
//!
//! A case's last wait is censored by the cut-off. What outlasts every wait is taken to have stopped,
//! so this is a mixture cure model, and old cases stand in for labels.

use crate::Symbol;
use crate::numeric::histogram::{LogBin, LogHistogram, Tally};

/// The last part of a state's follow-up, in which events show that more were still to come.
const LAST_STRETCH: f64 = 0.4;

/// What was seen of the waits in one state, or in several together.
#[derive(Clone, Default)]
pub struct Visits {
    /// The waits that ended in an event, by bin and symbol.
    pub events: Vec<(LogBin, Symbol, Tally)>,
    /// The silences of cases that may be open.
    pub silences: LogHistogram,
    /// The cases that are known to have stopped.
    pub stops: f64,
}

impl Visits {
    pub fn merge(&mut self, other: &Self) {
        self.events.extend(&other.events);
        self.silences.merge(&other.silences);
        self.stops += other.stops;
    }
}

/// A step function that falls from 1 to the share of visits that stop.
#[derive(Default)]
pub struct Survival {
    /// Each bin that has an event, with the share of visits that wait beyond it.
    curve: Vec<(LogBin, f64)>,
    /// The events in order, each with its share of the visits added to those of all later ones.
    events: Vec<(LogBin, Symbol, Tally, f64)>,
    /// The longest time for which any visit was watched.
    longest: f64,
}

impl Survival {
    /// The estimate from `visits`, and from `strength` more visits that follow the `prior`.
    pub fn new(visits: &Visits, prior: &Self, strength: f64) -> Self {
        let silences = visits.silences.bins();
        // For each bin: the events that were seen, those of the prior, and the silences.
        let mut entries: Vec<(LogBin, [f64; 3])> = (visits.events.iter())
            .map(|(bin, _, tally)| (*bin, [tally.weight, 0.0, 0.0]))
            .chain(silences.iter().map(|(bin, tally)| (*bin, [0.0, 0.0, tally.weight])))
            .collect();
        let mut before = 1.0;
        for &(bin, after) in &prior.curve {
            entries.push((
                bin,
                [0.0, strength * (std::mem::replace(&mut before, after) - after), 0.0],
            ));
        }
        entries.sort_by_key(|entry| entry.0);
        let total = |entries: &[(LogBin, [f64; 3])]| {
            [0, 1, 2].map(|kind| entries.iter().map(|entry| entry.1[kind]).sum::<f64>())
        };
        let mut at_risk = total(&entries).iter().sum::<f64>() + visits.stops + strength * before;
        let (mut curve, mut shares, mut surviving) = (vec![], vec![], 1.0);
        for same in entries.chunk_by(|a, b| a.0 == b.0) {
            let (bin, [seen, expected, silent]) = (same[0].0, total(same));
            if seen + expected > 0.0 {
                // Half of a bin's silences end before its events, but none comes before a wait of 0.
                let watched = at_risk - if bin == LogBin::ZERO { 0.0 } else { 0.5 * silent };
                shares.push(surviving / watched);
                surviving *= (1.0 - (seen + expected) / watched).max(0.0);
                curve.push((bin, surviving));
            }
            at_risk -= seen + expected + silent;
        }
        let mut events: Vec<_> =
            visits.events.iter().map(|&(b, s, tally)| (b, s, tally, 0.0)).collect();
        events.sort_by_key(|event| (event.0, event.1));
        let mut later = 0.0;
        for (bin, _, tally, share) in events.iter_mut().rev() {
            later += tally.weight * shares[curve.partition_point(|point| point.0 < *bin)];
            *share = later;
        }
        let longest =
            silences.last().into_iter().map(|bin| &bin.1).chain(events.last().map(|e| &e.2));
        let longest = longest.map(|tally| tally.most).fold(0.0, f64::max);
        Self { curve, events, longest }
    }

    /// The share of visits that stop.
    pub fn stop(&self) -> f64 {
        self.curve.last().map_or(1.0, |point| point.1)
    }

    /// The share of visits that have no event within a time in this bin.
    pub fn at(&self, bin: LogBin) -> f64 {
        let index = self.curve.partition_point(|point| point.0 < bin);
        let before = index.checked_sub(1).map_or(1.0, |index| self.curve[index].1);
        match self.curve.get(index).filter(|point| point.0 == bin) {
            Some(&(LogBin::ZERO, after)) => after,
            Some(&(_, after)) => before.midpoint(after),
            None => before,
        }
    }

    /// The probability that a case which has been silent for this long is still open.
    pub fn open_probability(&self, silence: f64) -> f64 {
        let surviving = self.at(LogBin::of(silence));
        if surviving > 0.0 { 1.0 - self.stop() / surviving } else { 1.0 }
    }

    /// A guess at the share of visits that seem to stop, but only wait longer than the log shows.
    ///
    /// It is as many as went on in the last stretch of the follow-up (after Maller and Zhou, 1994).
    pub fn unseen_share(&self) -> f64 {
        let start = (1.0 - LAST_STRETCH) * self.longest;
        let late = &self.events[self.events.partition_point(|event| event.2.most < start)..];
        late.first().map_or(0.0, |event| event.3.min(self.stop()))
    }

    /// The symbol and the wait at the quantile `lot` of the events that come after `silence`.
    pub fn event_after(&self, silence: f64, lot: f64) -> Option<(Symbol, f64)> {
        let (bin, events) = (LogBin::of(silence), &self.events);
        let is_past = |event: &(LogBin, _, Tally, _)| {
            event.0 < bin || (event.0 == bin && event.2.most <= silence)
        };
        let first = events.partition_point(|event| event.0 < bin);
        let first = first + events[first..].iter().take_while(|event| is_past(event)).count();
        let rank = (1.0 - lot) * events.get(first)?.3;
        let index = first + events[first + 1..].partition_point(|event| event.3 > rank);
        let (_, symbol, Tally { least, most, .. }, through) = events[index];
        // Only a bin's extremes are known, and both are waits that were seen.
        let later = events.get(index + 1).map_or(0.0, |event| event.3);
        let wait = if rank > through.midpoint(later) && least > silence { least } else { most };
        Some((symbol, wait.max(silence)))
    }

    /// The symbol that came after the longest wait.
    pub fn slowest_symbol(&self) -> Option<Symbol> {
        self.events.last().map(|event| event.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Events after 1 and 4, and silences of 2 and 8.
    fn survival() -> Survival {
        let event =
            |wait| (LogBin::of(wait), Symbol(0), Tally { weight: 1.0, least: wait, most: wait });
        let mut visits = Visits { events: vec![event(1.0), event(4.0)], ..Visits::default() };
        [2.0, 8.0].into_iter().for_each(|silence| visits.silences.add(silence, 1.0));
        Survival::new(&visits, &Survival::default(), 0.0)
    }

    #[test]
    fn the_curve_is_kaplan_and_meiers() {
        let survival = survival();
        assert_eq!([0.5, 2.0, 8.0].map(|time| survival.at(LogBin::of(time))), [1.0, 0.75, 0.375]);
        assert_eq!([2.0, 8.0].map(|silence| survival.open_probability(silence)), [0.5, 0.0]);
    }

    #[test]
    fn an_event_is_drawn_by_its_share_among_the_longer_waits() {
        let wait = |silence, lot| survival().event_after(silence, lot).map(|event| event.1);
        assert_eq!([wait(0.0, 0.39), wait(0.0, 0.41)], [Some(1.0), Some(4.0)]);
        assert_eq!([wait(2.0, 0.0), wait(4.0, 0.0)], [Some(4.0), None]);
    }
}
