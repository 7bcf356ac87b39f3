//! Picks the distinct findings from a list of events, most of which repeat one another.
//!
//! One change in a process moves dozens of events. An event is folded into the findings before it
//! if it is related to some of them, and the sides no longer differ on it among traces that agree
//! on those. Without the first condition, a finding that tells the sides apart perfectly would
//! swallow all others.
//!
//! Two rules serve the reader and not the statistics. An event that only lengthens a finding's run,
//! or picks out nearly its traces, is folded whatever the gap that remains. And a large gap in having
//! one symbol stays unless a finding nearly restates it: an outcome matters even once it is explained.

use super::chain::{Chain, Split};
use crate::numeric::contingency::TwoByTwo;
use crate::stats::discrepancy::{Counts, Event, MarkSet};
use crate::{Job, Result, Sample, Symbol};

/// The most findings that are reported.
pub const MAX_FINDINGS: usize = 20;
/// Events go together if their association within each side is above three standard errors.
const ASSOCIATED: f64 = 9.0;
/// Events with this correlation, of either sign, pick out nearly the same traces.
const DUPLICATE: f64 = 0.9;
/// A symbol whose shares are this far apart stays, unless it has this correlation with a finding.
const LARGE_GAP: f64 = 0.1;
const RESTATED: f64 = 0.6;

/// An event that the sides differ on.
pub struct Candidate<'a> {
    pub chain: &'a Chain,
    pub split: &'a Split,
    pub score: f64,
}

/// A candidate that was kept.
pub struct Finding {
    pub event: Event,
    pub score: f64,
    /// The marks of the traces that the event was tested among; `None` for all traces.
    pub scope: Option<MarkSet>,
    /// Whether the first side has more of its scope in the event.
    first_leads: bool,
    /// Whether the rows that stand for it are those outside it.
    inverted: bool,
    /// Its symbols, and those of the events that split the traces just as it does.
    symbols: Vec<Symbol>,
}

/// The traces of each side that are in an event, and then those in its scope.
type Cells = [Counts; 2];

fn table([inside, scope]: Cells) -> TwoByTwo {
    let [cell, event, side, total] =
        [inside[0], inside[0] + inside[1], scope[0], scope[0] + scope[1]];
    TwoByTwo { cell: cell as f64, event: event as f64, side: side as f64, total: total as f64 }
}

fn add(sum: &mut Cells, more: &Cells) {
    sum.as_flattened_mut().iter_mut().zip(more.as_flattened()).for_each(|(sum, more)| *sum += more);
}

/// The Cochran-Mantel-Haenszel statistic: the squared standardised gap, summed over strata.
fn stratified(tables: impl Iterator<Item = Cells>) -> f64 {
    let sum = |(excess, variance), table: TwoByTwo| {
        (excess + table.excess(), variance + table.variance())
    };
    let (excess, variance) = tables.map(table).fold((0.0, 0.0), sum);
    if variance > 0.0 { excess * excess / variance } else { 0.0 }
}

/// The rows, grouped by which findings they are in.
struct Strata<'a> {
    /// The traces that each row has on each side.
    sides: &'a [Counts],
    of_row: Vec<u32>,
    /// Each stratum's findings, a bit each, and its traces.
    strata: Vec<(u32, Counts)>,
}

impl Strata<'_> {
    /// The candidate's cells in each stratum that its scope meets, with the stratum's findings.
    fn cells(&self, Candidate { chain, split, .. }: &Candidate<'_>) -> Vec<(u32, Cells)> {
        let whole = |words| if split.scope.is_none() { words } else { [0, 0] };
        let mut cells: Vec<_> = self
            .strata
            .iter()
            .map(|&(findings, words)| (findings, [[0, 0], whole(words)]))
            .collect();
        for (part, rows) in
            [chain.inside(split), chain.scope(split).unwrap_or(&[])].iter().enumerate()
        {
            for &row in *rows {
                let sum = &mut cells[self.of_row[row as usize] as usize].1[part];
                (0..2).for_each(|side| sum[side] += self.sides[row as usize][side]);
            }
        }
        cells.retain(|(_, [_, scope])| *scope != [0, 0]);
        cells
    }

    /// Splits the strata by the rows of finding number `index`.
    fn split(&mut self, index: usize, rows: &[u32]) {
        let mut twins = vec![None; self.strata.len()];
        for &row in rows {
            let old = self.of_row[row as usize] as usize;
            let new = *twins[old].get_or_insert_with(|| {
                self.strata.push((self.strata[old].0 | 1 << index, [0, 0]));
                self.strata.len() - 1
            });
            self.of_row[row as usize] = new as u32;
            for (side, words) in self.sides[row as usize].into_iter().enumerate() {
                self.strata[old].1[side] -= words;
                self.strata[new].1[side] += words;
            }
        }
    }
}

impl Finding {
    /// Whether both are about the marks of one symbol.
    fn shares_marks(&self, other: &Self) -> bool {
        self.scope.is_some()
            && self.scope == other.scope
            && self.event.symbols.last() == other.event.symbols.last()
    }

    /// Whether this says what `earlier` does: of the same marks, or with more symbols.
    fn repeats(&self, earlier: &Self) -> bool {
        let (run, other) = (&self.event.symbols, &earlier.event.symbols);
        let agrees = self.first_leads == earlier.first_leads;
        match &self.event.marks {
            MarkSet::AtMost(_) => {
                self.shares_marks(earlier)
                    && (agrees || run.ends_with(other) || other.ends_with(run))
            }
            marks if *marks != earlier.event.marks || !agrees => false,
            MarkSet::Any if earlier.event.at_start => self.event.at_start && run.starts_with(other),
            MarkSet::Any => run.windows(other.len()).any(|part| part == other),
            MarkSet::Categories(_) => run.ends_with(other),
        }
    }

    /// Whether this event, with these cells, may echo finding number `index`.
    fn is_related(&self, cells: &[(u32, Cells)], index: usize, earlier: &Self) -> bool {
        let shares_symbol = || self.event.symbols.iter().any(|s| earlier.symbols.contains(s));
        match (&self.scope, &earlier.scope) {
            // Having a run comes before its mark, so marks explain nothing about it.
            (None, Some(_)) => return false,
            (None, None) if shares_symbol() => return true,
            _ if self.shares_marks(earlier) => return true,
            _ => {}
        }
        let by_finding = by_finding(cells, index);
        let on = |side: usize| [0, 1].map(|part| by_finding.map(|cells| cells[part][side]));
        stratified([on(0), on(1)].into_iter()) > ASSOCIATED
    }
}

/// The distinct ones of `candidates`, which come best first. A score up to `bar` may be chance.
pub fn fold(
    sample: &Sample,
    sides: &[Counts],
    candidates: &[Candidate<'_>],
    bar: f64,
    job: &Job,
) -> Result<Vec<Finding>> {
    let words = [0, 1].map(|side| sides.iter().map(|counts| counts[side]).sum());
    let mut strata = Strata { sides, of_row: vec![0; sides.len()], strata: vec![(0, words)] };
    let mut findings: Vec<Finding> = vec![];
    for candidate @ &Candidate { chain, split, score } in candidates {
        job.check()?;
        let mut cells = strata.cells(candidate);
        let scope = if split.about_missing { MarkSet::Any } else { MarkSet::AtMost(f64::INFINITY) };
        let event = chain.place.event(sample, split.marks.clone());
        let inverted =
            chain.inside(split).first().is_some_and(|&row| !event.holds(sample, row as usize));
        let whole = table(total(&cells));
        let finding = Finding {
            symbols: event.symbols.clone(),
            event,
            score,
            scope: split.scope.map(|_| scope),
            first_leads: (whole.excess() > 0.0) != inverted,
            inverted,
        };
        let is_twin = |&index: &usize| {
            let pure = |[inside, scope]: &Cells| *inside == [0, 0] || inside == scope;
            split.scope.is_none() && by_finding(&cells, index).iter().all(pure)
        };
        if let Some(twin) = (0..findings.len()).find(is_twin) {
            findings[twin].symbols.extend(finding.symbols);
            continue;
        }
        let plain =
            findings.iter().enumerate().filter(|(_, f)| f.scope.is_none() && split.scope.is_none());
        let correlations: Vec<f64> = plain
            .map(|(index, earlier)| {
                correlation(by_finding(&cells, index))
                    * if earlier.inverted == inverted { 1.0 } else { -1.0 }
            })
            .collect();
        if findings.iter().any(|earlier| finding.repeats(earlier))
            || correlations.iter().any(|correlation| correlation.abs() >= DUPLICATE)
        {
            continue;
        }
        let stands_alone = split.scope.is_none()
            && chain.place.length() == 1
            && !chain.place.at_start()
            && whole.gap().abs() >= LARGE_GAP
            && correlations.iter().all(|&correlation| correlation < RESTATED);
        let related = findings.iter().enumerate().fold(0, |bits, (index, earlier)| {
            bits | u32::from(finding.is_related(&cells, index, earlier)) << index
        });
        cells.sort_unstable_by_key(|(findings, _)| findings & related);
        let agreeing = cells.chunk_by(|a, b| a.0 & related == b.0 & related);
        if stands_alone
            || related == 0
            || stratified(agreeing.map(total)) > bar * split.design_effect
        {
            strata.split(findings.len(), chain.inside(split));
            findings.push(finding);
        }
        if findings.len() == MAX_FINDINGS {
            break;
        }
    }
    Ok(findings)
}

/// The correlation, over both sides, of an event with the finding that its cells are split by.
fn correlation([outside, within]: [Cells; 2]) -> f64 {
    let both = |[inside, scope]: Cells| (inside[0] + inside[1], scope[0] + scope[1]);
    let (within, outside) = (both(within), both(outside));
    table([[within.0, outside.0], [within.1, outside.1]]).correlation()
}

fn total(cells: &[(u32, Cells)]) -> Cells {
    let mut sum = Cells::default();
    cells.iter().for_each(|(_, more)| add(&mut sum, more));
    sum
}

/// The cells among the traces outside finding number `index`, and among those in it.
fn by_finding(cells: &[(u32, Cells)], index: usize) -> [Cells; 2] {
    let mut sums = [Cells::default(); 2];
    for (findings, cells) in cells {
        add(&mut sums[(findings >> index & 1) as usize], cells);
    }
    sums
}
