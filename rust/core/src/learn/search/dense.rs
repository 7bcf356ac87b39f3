//! Drops states from a small, complete automaton, and places its edges anew.
//!
//! One backward pass finds how likely the traces that follow each edge would be from every state. That
//! shows where each edge would rather lead, and which states would be missed least.

use crate::learn::corpus::bins::BINS;
use crate::learn::corpus::{Corpus, Token};
use crate::learn::counts::{Automaton, IncomingEdges, NOWHERE};
use crate::learn::{Learner, Parameters};
use crate::{Job, Result};

/// The commonest symbols have edges of their own in the search. The others share one.
const CLASSES: usize = 128;

/// A complete automaton over classes of symbols, with its counts and its log evidence.
#[derive(Clone, Default)]
pub struct Table {
    /// By state and class.
    next: Vec<u32>,
    /// By state and outcome.
    counts: Vec<f64>,
    pub score: f64,
}

pub struct Search<'a> {
    corpus: &'a Corpus,
    parameters: &'a Parameters,
    job: &'a Job,
    /// The class of each symbol. That of the end is 0.
    classes: Vec<usize>,
    width: usize,
    /// An outcome is a class with one of this many bins.
    depth: usize,
    /// Each outcome's share of all steps.
    shares: Vec<f64>,
}

impl<'a> Search<'a> {
    pub fn new(Learner { corpus, prior, parameters, job, .. }: Learner<'a>) -> Result<Self> {
        let symbols = prior.commonest_first().into_iter().filter(|&symbol| symbol != corpus.end);
        let (width, depth) =
            (corpus.width().min(CLASSES), if corpus.marked { BINS + 1 } else { 1 });
        let mut classes = vec![0; corpus.width()];
        (1..)
            .zip(symbols)
            .for_each(|(rank, symbol)| classes[symbol as usize] = rank.min(width - 1));
        let mut search = Self {
            corpus,
            parameters,
            job,
            classes,
            width,
            depth,
            shares: vec![0.0; width * depth],
        };
        let counts = search.count(vec![0; width])?.counts;
        search.shares = counts.iter().map(|count| count / counts.iter().sum::<f64>()).collect();
        Ok(search)
    }

    #[inline]
    fn outcome(&self, token: Token) -> (usize, usize) {
        let class = self.classes[token.symbol() as usize];
        (class, class * self.depth + token.bin().map_or(0, |bin| bin + 1))
    }

    /// The states with every edge. A missing one leads where the busiest edge of its class does.
    pub fn complete(&self, states: &Automaton) -> Result<Table> {
        let mut edges = vec![(0, 0); states.len() * self.width];
        let mut busiest = vec![(0, 0); self.width];
        for (state, counts) in states.iter().enumerate() {
            for edge in counts.edges.iter().filter(|edge| edge.target != NOWHERE) {
                let class = self.classes[edge.symbol as usize];
                for best in [&mut edges[state * self.width + class], &mut busiest[class]] {
                    *best = (edge.count, edge.target).max(*best);
                }
            }
        }
        let target = |(edge, busiest): (&(u64, u32), &(u64, u32))| {
            if edge.0 > 0 { edge.1 } else { busiest.1 }
        };
        self.count(edges.iter().zip(busiest.iter().cycle()).map(target).collect())
    }

    fn count(&self, next: Vec<u32>) -> Result<Table> {
        let outcomes = self.shares.len();
        let mut counts = vec![0.0; next.len() * self.depth];
        self.corpus.walk(self.corpus.all(), 0, self.job, |state, step| {
            let (class, outcome) = self.outcome(step.token);
            counts[state * outcomes + outcome] += step.weight as f64;
            next[state * self.width + class] as usize
        })?;
        // Dirichlet-multinomial, with a prior of one trace.
        let evidence = |counts: &[f64]| {
            let seen = counts.iter().zip(&self.shares).filter(|&(&count, _)| count > 0.0);
            seen.map(|(count, share)| libm::lgamma(count + share) - libm::lgamma(*share))
                .sum::<f64>()
                - libm::lgamma(counts.iter().sum::<f64>() + 1.0)
        };
        Ok(Table { score: counts.chunks(outcomes).map(evidence).sum(), next, counts })
    }

    /// For each edge and each state, the log odds for the edge leading there, up to a constant.
    fn log_odds(&self, table: &Table) -> Result<Vec<f64>> {
        let (size, outcomes) = (self.size(table), self.shares.len());
        let (mut steps, mut next) = (vec![0f32; size * outcomes], vec![0; size * self.width]);
        let mut entering = IncomingEdges::default();
        for (state, counts) in table.counts.chunks(outcomes).enumerate() {
            let total: f64 = counts.iter().sum();
            let weight = 1.0 + self.parameters.prune_interpolation_weight * total;
            for (outcome, (count, share)) in counts.iter().zip(&self.shares).enumerate() {
                steps[outcome * size + state] =
                    ((count + weight * share) / (total + weight)).ln() as f32;
            }
            for (class, counts) in counts.chunks(self.depth).enumerate() {
                let target = table.next[state * self.width + class];
                next[class * size + state] = target;
                if counts.iter().any(|&count| count > 0.0) {
                    entering.add(class as u32, target);
                }
            }
        }
        let prior = |cell| {
            self.parameters.unentered_weight
                + entering.count((cell / size) as u32, (cell % size) as u32)
        };
        let mut log_odds =
            (0..size * self.width).map(|cell| prior(cell).ln()).collect::<Vec<_>>().repeat(size);
        let (mut edges, mut rest, mut longer) = (vec![], vec![0f32; size], vec![0f32; size]);
        for (tokens, weight) in self.corpus.traces(0..self.corpus.nb_traces()) {
            self.job.check()?;
            edges.extend(tokens.iter().scan(0, |state, &token| {
                let edge = *state * self.width + self.outcome(token).0;
                *state = table.next[edge] as usize;
                Some(edge)
            }));
            rest.fill(0.0);
            for (&token, edge) in tokens.iter().zip(edges.drain(..)).rev() {
                // Only differences between states matter, and they keep their precision this way.
                let (taken, (class, outcome)) =
                    (rest[table.next[edge] as usize], self.outcome(token));
                for (sum, rest) in log_odds[edge * size..][..size].iter_mut().zip(&rest) {
                    *sum += weight as f64 * f64::from(rest - taken);
                }
                let ahead = next[class * size..][..size].iter().zip(&steps[outcome * size..]);
                for (longer, (&target, step)) in longer.iter_mut().zip(ahead) {
                    *longer = step + rest[target as usize] - taken;
                }
                std::mem::swap(&mut rest, &mut longer);
            }
        }
        Ok(log_odds)
    }

    pub fn size(&self, table: &Table) -> usize {
        table.next.len() / self.width
    }

    /// The automata met on the way down to `floor` states, each after `rounds` of redirecting edges.
    pub fn descend(&self, mut table: Table, floor: usize, rounds: usize) -> Result<Vec<Table>> {
        let mut met = vec![];
        loop {
            let mut log_odds = self.log_odds(&table)?;
            for _ in 0..rounds {
                let Some(better) = self.redirect(&table, &log_odds)? else { break };
                table = better;
                log_odds = self.log_odds(&table)?;
            }
            let size = self.size(&table);
            met.push(table.clone());
            if size <= floor {
                return Ok(met);
            }
            let batch = (size / 16).max(1);
            let trials = (0..self.parameters.prune_trials.clamp(1, size - batch))
                .map(|skipped| self.count(self.drop_states(&table, &log_odds, batch, skipped)));
            let trials = trials.collect::<Result<Vec<_>>>()?;
            table = trials.into_iter().max_by(|a, b| a.score.total_cmp(&b.score)).unwrap_or(table);
        }
    }

    /// Moves the edges with most to gain. They affect each other, so fewer are tried if that fails.
    fn redirect(&self, table: &Table, log_odds: &[f64]) -> Result<Option<Table>> {
        let size = self.size(table);
        let mut moves: Vec<(f64, usize, u32)> =
            (log_odds.chunks(size).zip(&table.next).enumerate())
                .map(|(edge, (log_odds, &target))| {
                    let best = best_state(log_odds, |_| true);
                    (log_odds[best] - log_odds[target as usize], edge, best as u32)
                })
                .filter(|entry| entry.0 > 0.5)
                .collect();
        moves.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (mut best, mut pending, mut trials) = (None::<Table>, vec![&moves[..]], 0);
        while let Some(moves) = pending.pop().filter(|moves| !moves.is_empty() && trials < 12) {
            let current = best.as_ref().unwrap_or(table);
            let mut next = current.next.clone();
            moves.iter().for_each(|&(_, edge, target)| next[edge] = target);
            let trial = self.count(next)?;
            trials += 1;
            if trial.score > current.score {
                best = Some(trial);
            } else if moves.len() > 1 {
                pending
                    .extend([&moves[moves.len().div_ceil(4)..], &moves[..moves.len().div_ceil(4)]]);
            }
        }
        Ok(best)
    }

    /// The edges without the `batch` states that would be missed least, the last of
    /// them being the runner-up after `skipped` better choices.
    fn drop_states(
        &self,
        table: &Table,
        log_odds: &[f64],
        batch: usize,
        skipped: usize,
    ) -> Vec<u32> {
        let size = self.size(table);
        let used = |edge: usize| {
            table.counts[edge * self.depth..][..self.depth].iter().any(|&count| count > 0.0)
        };
        let (mut next, mut kept) = (table.next.clone(), vec![true; size]);
        for dropped in 1..=batch {
            let mut losses = vec![0.0; size];
            for (edge, log_odds) in log_odds
                .chunks(size)
                .enumerate()
                .filter(|&(edge, _)| used(edge) && edge % self.width > 0)
            {
                let target = next[edge] as usize;
                losses[target] += log_odds[target]
                    - log_odds[best_state(log_odds, |state| kept[state] && state != target)];
            }
            let mut order: Vec<usize> = (1..size).filter(|&state| kept[state]).collect();
            order.sort_by(|&a, &b| losses[a].total_cmp(&losses[b]));
            kept[order[if dropped == batch { skipped } else { 0 }]] = false;
            for (target, log_odds) in
                next.iter_mut().zip(log_odds.chunks(size)).filter(|edge| !kept[*edge.0 as usize])
            {
                *target = best_state(log_odds, |state| kept[state]) as u32;
            }
        }
        let numbers: Vec<u32> = kept
            .iter()
            .scan(0, |number, &kept| Some(std::mem::replace(number, *number + u32::from(kept))))
            .collect();
        let rows = next.chunks(self.width).zip(kept).filter(|row| row.1);
        rows.flat_map(|row| row.0).map(|&target| numbers[target as usize]).collect()
    }

    /// What follows each state on `corpus`, by symbol.
    pub fn automaton(&self, table: &Table, corpus: &Corpus) -> Result<Automaton> {
        let next =
            |state, symbol| table.next[state as usize * self.width + self.classes[symbol as usize]];
        Automaton::count(corpus, self.size(table), next, self.job)
    }
}

fn best_state(log_odds: &[f64], allowed: impl Fn(usize) -> bool) -> usize {
    let states = (0..log_odds.len()).rev().filter(|&state| allowed(state));
    states.max_by(|&a, &b| log_odds[a].total_cmp(&log_odds[b])).unwrap_or(0)
}
