//! How a marked model looks in a saved file. Loading validates it like any other.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Activity, Clock, Law, Laws, Model};
use crate::util::store::{self, Stored};
use crate::{Alphabet, Error, Pdfa, Result, StateId, Symbol};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedGpdfa<'a> {
    pdfa: Arc<Pdfa>,
    categories: Option<Arc<Alphabet>>,
    seconds: bool,
    first_unmarked: bool,
    #[serde(default)]
    first_ignored: bool,
    /// The state or null for all other states, the symbol's index or null for stopping, and the law.
    laws: Vec<(Option<StateId>, Option<u32>, Cow<'a, Law>)>,
    #[serde(default, skip_serializing_if = "Clock::is_empty")]
    clock: Cow<'a, Clock>,
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    activities: Cow<'a, [Activity]>,
}

/// A model as other saved kinds hold it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum SavedModel<'a> {
    Pdfa(Arc<Pdfa>),
    Gpdfa(SavedGpdfa<'a>),
}

impl<'a> SavedGpdfa<'a> {
    fn new(pdfa: &Arc<Pdfa>, laws: &'a Laws) -> Self {
        let Laws {
            by_edge,
            by_symbol,
            categories,
            seconds,
            first_unmarked,
            first_ignored,
            clock,
            activities,
        } = laws;
        let own = by_edge.iter().map(|(&(state, symbol), law)| (Some(state), symbol, law));
        let mut laws: Vec<_> = (own
            .chain(by_symbol.iter().map(|(&symbol, law)| (None, symbol, law))))
        .map(|(state, symbol, law)| {
            (state, (symbol != Symbol::END).then_some(symbol.0), Cow::Borrowed(law))
        })
        .collect();
        laws.sort_by_key(|entry| (entry.0, entry.1));
        Self {
            pdfa: pdfa.clone(),
            categories: categories.clone(),
            seconds: *seconds,
            first_unmarked: *first_unmarked,
            first_ignored: *first_ignored,
            laws,
            clock: Cow::Borrowed(clock),
            activities: Cow::Borrowed(activities),
        }
    }

    fn validated(self) -> Result<Model> {
        let Self { pdfa, categories, seconds, first_unmarked, first_ignored, laws: saved, .. } =
            self;
        let (clock, activities) = (self.clock.into_owned(), self.activities.into_owned());
        let mut laws = Laws {
            categories,
            seconds,
            first_unmarked,
            first_ignored,
            clock,
            activities,
            ..Laws::default()
        };
        for (state, index, law) in saved {
            let symbol = index.map_or(Symbol::END, Symbol);
            let earlier = match state {
                Some(state) => laws.by_edge.insert((state, symbol), law.into_owned()),
                None => laws.by_symbol.insert(symbol, law.into_owned()),
            };
            if earlier.is_some() {
                let symbol = pdfa.alphabet().quote(symbol);
                return Err(Error::Invalid(format!("symbol {symbol}: one step has two mark laws")));
            }
        }
        Model::new(pdfa, laws)
    }
}

impl Stored for SavedGpdfa<'_> {
    const KIND: &'static str = "gpdfa";
}

impl Model {
    /// The text of the model's saved file, whose kind is `pdfa` or `gpdfa`. The `report` is JSON.
    pub fn to_json(&self, report: Option<&str>) -> Result<String> {
        match self.laws() {
            None => store::to_json(&*self.pdfa, report),
            Some(laws) => store::to_json(&SavedGpdfa::new(&self.pdfa, laws), report),
        }
    }

    /// Reads and validates the model in the text of a saved file of either kind.
    pub fn from_json(json: &str) -> Result<Self> {
        if store::header(json)?.kind != SavedGpdfa::KIND {
            return store::from_json::<Pdfa>(json).map(Self::from);
        }
        let invalid = |error| Error::Format(format!("not a valid pdfalearn model: {error}"));
        store::from_json::<SavedGpdfa<'_>>(json)?.validated().map_err(invalid)
    }
}

impl Serialize for Model {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        match self.laws() {
            None => SavedModel::Pdfa(self.pdfa.clone()).serialize(serializer),
            Some(laws) => {
                SavedModel::Gpdfa(SavedGpdfa::new(&self.pdfa, laws)).serialize(serializer)
            }
        }
    }
}

impl<'de> Deserialize<'de> for Model {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        match SavedModel::deserialize(deserializer)? {
            SavedModel::Pdfa(pdfa) => Ok(pdfa.into()),
            SavedModel::Gpdfa(saved) => saved.validated().map_err(serde::de::Error::custom),
        }
    }
}
