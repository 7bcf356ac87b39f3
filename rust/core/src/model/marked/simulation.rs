//! Draws a trace a step at a time, as a model with a clock needs: each mark changes what comes next.
//!
//! A simulation can be steered toward a goal. Each step is then drawn in proportion to its probability
//! times the graph's chance of the goal after it (Doob's h-transform), so that a goal of any rarity
//! comes. Without a clock that is exact. With one, a weight makes up for what the graph does not know.

use rand::RngExt;

use super::Model;
use super::clock::time_of;
use crate::model::questions::Guide;
use crate::util::random::Stream;
use crate::{StateId, Symbol};

/// A trace that is being drawn.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Particle {
    pub state: StateId,
    /// The time on the clock.
    pub elapsed: f64,
    /// Whether it has taken no step yet.
    pub is_new: bool,
    /// How many times more likely the goal is along its steps than the graph says.
    pub weight: f64,
}

impl Particle {
    pub const START: Self =
        Self { state: StateId::INITIAL, elapsed: 0.0, is_new: true, weight: 1.0 };
}

/// Traces that all start with one prefix, as equally likely draws of its marks.
pub(crate) struct Prefixes {
    pub particles: Vec<Particle>,
    /// For each step and particle: its mark, and the particle that it went on from.
    history: Vec<Vec<(f64, u32)>>,
}

impl Prefixes {
    /// The marks of one particle's prefix.
    pub fn marks(&self, mut particle: usize) -> Vec<f64> {
        let back = self.history.iter().rev().map(|step| {
            let (mark, parent) = step[particle];
            particle = parent as usize;
            mark
        });
        let mut marks: Vec<f64> = back.collect();
        marks.reverse();
        marks
    }
}

impl Model {
    /// Takes one step toward the goal of `guide`, and returns its symbol and its mark or NaN.
    #[inline]
    pub(crate) fn step_toward(
        &self,
        guide: &Guide,
        particle: &mut Particle,
        stream: &mut Stream,
    ) -> (Symbol, f64) {
        let (pdfa, state) = (&*self.pdfa, particle.state);
        let moment = self.moment(state, particle.elapsed);
        let own = moment.and_then(|moment| {
            let sums = guide.running_sums(pdfa, state, &moment);
            let total = sums.last().unwrap_or(&0.0) + moment.backoff() * guide.chance(state);
            particle.weight *= total / guide.chance(state);
            let lot = total * stream.random::<f64>();
            let symbol = moment.symbol(sums.partition_point(|&sum| sum <= lot))?;
            Some((symbol, pdfa.step(state, symbol)?.next))
        });
        let (symbol, next) = own.unwrap_or_else(|| guide.draw(pdfa, state, stream));
        let mark = match particle.is_new && self.first_unmarked() {
            true => f64::NAN,
            false => self.draw_mark(state, moment.as_ref(), symbol, stream),
        };
        *particle = Particle {
            state: next,
            elapsed: particle.elapsed + time_of(mark),
            is_new: false,
            ..*particle
        };
        (symbol, mark)
    }

    /// Draws the marks of a possible `prefix` so many times, given its symbols.
    ///
    /// The symbols say something of the time elapsed, so this is a particle filter: before each step,
    /// the particles are drawn again in proportion to the probability that they give its symbol.
    pub(crate) fn draw_prefixes(
        &self,
        prefix: &[Symbol],
        size: usize,
        stream: &mut Stream,
    ) -> Prefixes {
        let mut drawn = Prefixes { particles: vec![Particle::START; size], history: vec![] };
        for edge in self.pdfa.path(prefix.iter().copied()) {
            let likelihood = |particle: &Particle| {
                let moment = self.moment(particle.state, particle.elapsed);
                moment.map_or(1.0, |moment| moment.probability(edge.symbol, edge.probability))
            };
            let weights: Vec<f64> = drawn.particles.iter().map(likelihood).collect();
            let spacing = weights.iter().sum::<f64>() / size as f64;
            let (mut parent, mut ahead) = (0, weights[0] - spacing * stream.random::<f64>());
            let (mut particles, mut marks) = (Vec::with_capacity(size), Vec::with_capacity(size));
            for _ in 0..size {
                while ahead <= 0.0 && parent + 1 < size {
                    parent += 1;
                    ahead += weights[parent];
                }
                ahead -= spacing;
                let Particle { state, elapsed, is_new, weight } = drawn.particles[parent];
                let mark = match is_new && self.first_unmarked() {
                    true => f64::NAN,
                    false => self.draw_mark(
                        state,
                        self.moment(state, elapsed).as_ref(),
                        edge.symbol,
                        stream,
                    ),
                };
                particles.push(Particle {
                    state: edge.next,
                    elapsed: elapsed + time_of(mark),
                    is_new: false,
                    weight,
                });
                marks.push((mark, parent as u32));
            }
            drawn.particles = particles;
            drawn.history.push(marks);
        }
        drawn
    }
}
