//! The windows in which series are proven to change, and the disjoint ones that are reported.

use std::ops::Range;

use super::series::{Disjoint, Series};
use crate::numeric::hypergeometric::Factorials;

/// The most events that have a say in where a change lies: those that show it soonest.
const WITNESSES: usize = 64;

/// Series along the same entries: the thresholds of one run's marks, or any other series by itself.
pub struct Group {
    pub series: Vec<Series>,
    /// Ranges of entries, each with the series that changes there. The narrowest come first.
    pub alarms: Vec<(Range<usize>, usize)>,
}

impl Group {
    pub fn new(series: Vec<Series>, alpha: f64, factorials: &Factorials) -> Self {
        let mut alarms = vec![];
        for (index, own) in series.iter().enumerate() {
            alarms.extend(own.alarms(alpha, factorials).into_iter().map(|window| (window, index)));
        }
        alarms.sort_by_key(|(window, _)| window.len());
        Self { series, alarms }
    }

    /// The entries of each series.
    pub fn len(&self) -> usize {
        self.series[0].len
    }

    /// Tests the series again, with these discounts.
    pub fn discount(&mut self, discounts: &[f64], alpha: f64, factorials: &Factorials) {
        if self.series[0].discounts != discounts {
            self.series.iter_mut().for_each(|series| series.discounts = discounts.to_vec());
            *self = Self::new(std::mem::take(&mut self.series), alpha, factorials);
        }
    }
}

/// Rows that are proven to hold a change.
pub struct Proven {
    pub window: Range<usize>,
    /// The series with an alarm that overlaps it, each as its group and its index there.
    pub witnesses: Vec<(usize, usize)>,
}

/// Disjoint alarms, narrowest preferred, in the order of their rows.
pub fn disjoint(groups: &[Group]) -> Vec<Proven> {
    let mut alarms = vec![];
    for (index, group) in groups.iter().enumerate() {
        let row = |entry| group.series[0].row(entry);
        for (entries, series) in &group.alarms {
            alarms.push((row(entries.start)..row(entries.end - 1) + 1, (index, *series)));
        }
    }
    alarms.sort_by_key(|(window, _)| window.len());
    let mut chosen = Disjoint::default();
    alarms.iter().for_each(|(window, _)| _ = chosen.offer(window.clone()));
    let mut proven: Vec<_> =
        chosen.ranges().map(|window| Proven { window, witnesses: vec![] }).collect();
    for (alarm, series) in alarms {
        let first = proven.partition_point(|it| it.window.end <= alarm.start);
        let last = proven.partition_point(|it| it.window.start < alarm.end);
        let with_room = proven[first..last].iter_mut().filter(|it| it.witnesses.len() < WITNESSES);
        with_room.for_each(|it| it.witnesses.push(series));
    }
    proven
}
