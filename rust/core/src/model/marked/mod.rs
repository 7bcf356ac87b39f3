//! The model that users get: a [`Pdfa`] whose events may carry marks.
//!
//! With marks it is the generalized PDFA of Balle's thesis (2013, chapter 4). It draws a symbol from
//! its [`Pdfa`], and then a mark from the [`Law`] of that step. Marks never choose the next state.
//! Build one from [`Laws`], or fit one with [`Model::fit`]. A learned model may also have a [`Clock`],
//! through which the marks so far change the probabilities and the marks of the next step.

mod activities;
mod adjust;
mod categorical;
pub(crate) mod clock;
mod family;
mod fit;
mod mixture;
mod sampler;
mod saved;
mod score;
pub(crate) mod simulation;
mod skip;

use std::sync::Arc;

pub use activities::Activity;
pub use categorical::Categorical;
pub use clock::{Clock, Guard};
pub use family::Family;
pub use mixture::Mixture;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::util::error::ensure;
use crate::util::random::Stream;
use crate::{Alphabet, Error, Pdfa, Result, StateId, Symbol};

/// The law of one step's mark. As in a [`Sample`](crate::Sample), a category is its index.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Law {
    /// The law of a real number.
    Real(Mixture),
    /// The law of a category.
    Category(Categorical),
}

impl From<Family> for Law {
    fn from(family: Family) -> Self {
        Self::Real(family.into())
    }
}

impl Law {
    /// The log density of a real mark, or the log probability of a category. 0 for a missing mark.
    pub fn log_density(&self, mark: f64) -> f64 {
        match self {
            _ if mark.is_nan() => 0.0,
            Self::Real(law) => law.log_density(mark),
            Self::Category(law) => law.probability(mark as u32).ln(),
        }
    }

    /// One random mark.
    pub fn draw(&self, stream: &mut Stream) -> f64 {
        match self {
            Self::Real(law) => law.draw(stream),
            Self::Category(law) => law.draw(stream).into(),
        }
    }

    /// The KL divergence to `other`, in which this law's category `i` is `translation[i]`.
    pub fn kl(&self, other: &Self, translation: &[Option<Symbol>]) -> f64 {
        match (self, other) {
            (Self::Real(p), Self::Real(q)) => p.kl(q),
            (Self::Category(p), Self::Category(q)) => p.kl(q, translation),
            _ => f64::INFINITY,
        }
    }

    fn validate(&self, categories: Option<&Alphabet>) -> Result<()> {
        match (self, categories) {
            (Self::Real(law), None) => law.validate(),
            (Self::Category(law), Some(names)) if law.size as usize == names.len() => {
                law.validate()
            }
            _ => Err(Error::Invalid("it is not a law of the model's kind of marks".into())),
        }
    }
}

fn ensure_total(total: f64) -> Result<()> {
    let rounded = (total * 1e12).round() / 1e12 + 0.0;
    ensure!((total - 1.0).abs() <= 1e-9, "the probabilities sum to {rounded}, not 1");
    Ok(())
}

/// All that a [`Model`] adds to its [`Pdfa`]. [`Symbol::END`] stands for stopping throughout.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Laws {
    /// The steps that have a law of their own.
    pub by_edge: FxHashMap<(StateId, Symbol), Law>,
    /// The law of a symbol's other steps. A step with neither law has no mark.
    pub by_symbol: FxHashMap<Symbol, Law>,
    /// The categories' names, or `None` for real marks.
    pub categories: Option<Arc<Alphabet>>,
    /// Whether the marks are durations in seconds.
    pub seconds: bool,
    /// Whether a trace's first step is drawn without a mark, as no gap precedes a case's first event.
    pub first_unmarked: bool,
    /// Whether a mark on that step is then left out of scores. Files of version 1 score it.
    pub first_ignored: bool,
    /// How the next step depends on the time elapsed. Only a learned model has a clock.
    pub clock: Clock,
    /// Where events are activities with a start and an end: the parts of each step's time, in order.
    pub activities: Vec<Activity>,
}

/// An immutable PDFA and, if its events carry marks, valid laws for them. Clones share their parts.
///
/// ```
/// use pdfalearn::model::marked::{Family, Laws, Model};
/// use pdfalearn::{Alphabet, Edge, Pdfa, StateId, Symbol};
///
/// let edges = vec![Edge::new(Symbol(0), StateId(0), 0.5), Edge::new(Symbol::END, StateId(1), 0.5)];
/// let pdfa = Pdfa::new(Alphabet::numbered(1).into(), vec![edges.into()], vec![])?;
/// let mut laws = Laws::default();
/// laws.by_symbol.insert(Symbol(0), Family::Exponential { rate: 0.25 }.into());
/// let model = Model::new(pdfa.into(), laws)?;
/// assert_eq!(model.law(StateId::INITIAL, Symbol(0)).unwrap().log_density(0.0), 0.25_f64.ln());
/// # Ok::<(), pdfalearn::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Model {
    pdfa: Arc<Pdfa>,
    laws: Option<Arc<Laws>>,
    /// Whether no mark is ever drawn in the initial state, as only unmarked first steps leave it.
    start_unmarked: bool,
}

impl From<Arc<Pdfa>> for Model {
    fn from(pdfa: Arc<Pdfa>) -> Self {
        Self { pdfa, laws: None, start_unmarked: false }
    }
}

impl From<Pdfa> for Model {
    fn from(pdfa: Pdfa) -> Self {
        Arc::new(pdfa).into()
    }
}

impl Model {
    /// Validates the laws, and that each belongs to a possible step.
    pub fn new(pdfa: Arc<Pdfa>, laws: Laws) -> Result<Self> {
        let alphabet = pdfa.alphabet();
        let own = laws.by_edge.iter().map(|(&(state, symbol), law)| (Some(state), symbol, law));
        let shared = laws.by_symbol.iter().map(|(&symbol, law)| (None, symbol, law));
        for (state, symbol, law) in own.chain(shared) {
            let place = || {
                let state = state.map(|state| format!("state {}, ", state.0)).unwrap_or_default();
                format!("{state}symbol {}", alphabet.quote(symbol))
            };
            let possible = state
                .map_or(symbol == Symbol::END || symbol.index() < alphabet.len(), {
                    |state| state <= pdfa.final_state() && pdfa.step(state, symbol).is_some()
                });
            ensure!(possible, "{}: there is a mark law, but no such transition", place());
            law.validate(laws.categories.as_deref())
                .map_err(|error| Error::Invalid(format!("{}: {error}", place())))?;
        }
        ensure!(!laws.seconds || laws.categories.is_none(), "categories cannot be seconds");
        laws.clock.validate(&pdfa, &laws)?;
        let start_unmarked = laws.first_unmarked && !pdfa.returns_to_start();
        Ok(Self { pdfa, laws: Some(laws.into()), start_unmarked })
    }

    /// The model whose `laws` list each step, as [`drawn_law`](Self::drawn_law) gives them.
    ///
    /// Every transition on a symbol needs a law, but for unmarked first steps. A learned `pdfa` may
    /// also have symbols without any.
    pub fn from_steps(pdfa: Arc<Pdfa>, mut laws: Laws) -> Result<Self> {
        let learned = pdfa.has_counts();
        laws.first_unmarked |=
            learned && laws.by_edge.keys().all(|step| step.0 != StateId::INITIAL);
        laws.first_ignored = laws.first_unmarked;
        let marked: FxHashSet<Symbol> = laws.by_edge.keys().map(|step| step.1).collect();
        let model = Self::new(pdfa, laws)?;
        for (state, symbol) in model.steps() {
            ensure!(
                model.law(state, symbol).is_some()
                    || symbol == Symbol::END
                    || (state == StateId::INITIAL && model.start_unmarked)
                    || (learned && !marked.contains(&symbol)),
                "state {}, symbol {}: the transition has no mark law",
                state.0,
                model.pdfa.alphabet().quote(symbol)
            );
        }
        Ok(model)
    }

    /// Every possible step, stops included.
    fn steps(&self) -> impl Iterator<Item = (StateId, Symbol)> {
        let states = self.pdfa.states().chain([self.pdfa.final_state()]);
        states.flat_map(|q| self.pdfa.transitions(q).into_iter().map(move |edge| (q, edge.symbol)))
    }

    /// The automaton that draws the symbols.
    pub fn pdfa(&self) -> &Arc<Pdfa> {
        &self.pdfa
    }

    /// The laws as they are stored, or `None` for a model without marks.
    pub fn laws(&self) -> Option<&Laws> {
        self.laws.as_deref()
    }

    /// The categories' names, if the marks are categorical.
    pub fn categories(&self) -> Option<&Arc<Alphabet>> {
        self.laws()?.categories.as_ref()
    }

    /// Whether the events carry real numbers.
    pub fn has_real_marks(&self) -> bool {
        self.laws().is_some_and(|laws| laws.categories.is_none())
    }

    /// Whether a trace's first step is drawn without a mark, though later steps have one.
    pub fn first_unmarked(&self) -> bool {
        self.laws().is_some_and(|laws| laws.first_unmarked)
    }

    /// For each of this model's categories, the category of `other` with the same name.
    pub fn translate_categories(&self, other: &Self) -> Vec<Option<Symbol>> {
        let both = self.categories().zip(other.categories());
        both.map_or(vec![], |(own, theirs)| own.translate(theirs))
    }

    /// The law of the mark when `state` emits `symbol`, or `None` if that step has no mark.
    #[inline]
    pub fn law(&self, state: StateId, symbol: Symbol) -> Option<&Law> {
        let laws = self.laws()?;
        laws.by_edge.get(&(state, symbol)).or_else(|| laws.by_symbol.get(&symbol))
    }

    /// [`law`](Self::law), unless no mark is ever drawn from it.
    pub fn drawn_law(&self, state: StateId, symbol: Symbol) -> Option<&Law> {
        self.law(state, symbol).filter(|_| state != StateId::INITIAL || !self.start_unmarked)
    }

    /// Whether stopping has a mark anywhere.
    pub fn has_end_marks(&self) -> bool {
        let mut states = self.pdfa.states().chain([self.pdfa.final_state()]);
        states.any(|state| self.law(state, Symbol::END).is_some())
    }
}

/// Models are equal if every step has the same law, however the laws are stored.
impl PartialEq for Model {
    fn eq(&self, other: &Self) -> bool {
        let (Some(a), Some(b)) = (self.laws(), other.laws()) else {
            return self.laws == other.laws && self.pdfa == other.pdfa;
        };
        let translation = self.translate_categories(other);
        let same_law = |(q, symbol)| match (self.drawn_law(q, symbol), other.drawn_law(q, symbol)) {
            (Some(Law::Category(own)), Some(Law::Category(theirs))) => {
                let same = |&(category, p): &(u32, f64)| {
                    translation[category as usize].is_some_and(|c| theirs.probability(c.0) == p)
                };
                let support = own.support();
                support.len() == theirs.support().len() && support.iter().all(same)
            }
            (own, theirs) => own == theirs,
        };
        let alike =
            (a.seconds, a.first_unmarked, &a.clock) == (b.seconds, b.first_unmarked, &b.clock);
        self.pdfa == other.pdfa && (a == b || (alike && self.steps().all(same_law)))
    }
}
