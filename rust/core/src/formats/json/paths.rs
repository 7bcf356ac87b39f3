//! The keys of some JSON, as a tree. A list adds no step: its items have the path of the list.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::walk::{Spot, Visitor, Walked};

/// The step that stands for each member of an object whose keys are ids. Each member is seen as
/// an object of a `key` and a `value`.
pub(super) const EACH: &str = "*";
/// The most keys that are recorded for the objects at one path.
const MAX_KEYS: usize = 10_000;
/// Past this many paths, only those of one or two steps are recorded, up to five times as many.
const MAX_PATHS: usize = 100_000;
/// The values that are kept of each path, and the characters of each.
const VALUES_KEPT: usize = 50;
const CHARACTERS_KEPT: usize = 200;

/// One path, and what was found there.
#[derive(Clone, Debug, Default)]
pub struct Path {
    /// The index of the path without the last step. The root, which is at 0, is its own parent.
    pub parent: usize,
    /// The last step.
    pub key: String,
    /// How many objects it has.
    pub objects: usize,
    /// How many strings, numbers and booleans it has.
    pub scalars: usize,
    /// Whether it has a list.
    pub is_list: bool,
    /// The first scalars, as text.
    pub values: Vec<String>,
    /// Whether some of its keys were past the limits, and so are unknown.
    pub is_crowded: bool,
    steps: usize,
    pub(super) is_keyed: bool,
    pub(super) may_hold_pairs: bool,
    children: Vec<usize>,
    by_key: FxHashMap<String, usize>,
}

/// All the paths, each after its parent.
#[derive(Clone, Debug)]
pub struct Paths(Vec<Path>);

impl Default for Paths {
    fn default() -> Self {
        Self(vec![Path::default()])
    }
}

impl Paths {
    /// Before a survey: the steps of the `dotted` paths, as far as each one's last `*`.
    pub fn with_wildcards(dotted: &[String]) -> Self {
        let mut paths = Self::default();
        for steps in dotted.iter().map(|path| path.split('.').collect::<Vec<_>>()) {
            let length = steps.iter().rposition(|&step| step == EACH).map_or(0, |last| last + 1);
            steps[..length].iter().try_fold(0, |parent, &step| {
                paths.0[parent].is_keyed |= step == EACH;
                paths.add(parent, step, 0)
            });
        }
        paths
    }

    /// The paths, by index.
    pub fn all(&self) -> &[Path] {
        &self.0
    }

    /// Most objects have their keys in one order, so the key's `position` is tried first.
    #[inline]
    pub(super) fn find(&self, parent: usize, key: &str, position: usize) -> Option<usize> {
        let own = &self.0[parent];
        let expected = own.children.get(position).filter(|&&child| self.0[child].key == key);
        expected.or_else(|| own.by_key.get(key)).copied()
    }

    #[inline]
    fn add(&mut self, parent: usize, key: &str, position: usize) -> Option<usize> {
        self.find(parent, key, position).or_else(|| self.insert(parent, key))
    }

    #[cold]
    fn insert(&mut self, parent: usize, key: &str) -> Option<usize> {
        let (index, own) = (self.0.len(), &mut self.0[parent]);
        let (steps, room) = (own.steps + 1, if own.steps < 2 { 5 * MAX_PATHS } else { MAX_PATHS });
        if own.children.len() >= MAX_KEYS || index >= room {
            own.is_crowded = true;
            return None;
        }
        own.children.push(index);
        own.by_key.insert(key.to_owned(), index);
        let may_hold_pairs = matches!(key, "attributes" | "tags");
        self.0.push(Path { parent, key: key.to_owned(), steps, may_hold_pairs, ..Path::default() });
        Some(index)
    }

    /// Adds what was found in later text.
    pub(super) fn merge(&mut self, later: Self) {
        let mut indices: Vec<Option<usize>> = vec![];
        for path in later.0 {
            let index = match indices.get(path.parent) {
                Some(parent) => parent.and_then(|parent| self.add(parent, &path.key, 0)),
                None => Some(0),
            };
            indices.push(index);
            if let Some(own) = index.map(|index| &mut self.0[index]) {
                own.objects += path.objects;
                own.scalars += path.scalars;
                own.is_list |= path.is_list;
                own.is_crowded |= path.is_crowded;
                own.values.extend(path.values.into_iter().take(VALUES_KEPT - own.values.len()));
            }
        }
    }
}

impl<'t> Visitor<'t> for Paths {
    #[inline]
    fn path(&self, index: usize) -> &Path {
        &self.0[index]
    }

    #[inline]
    fn child(&mut self, parent: usize, key: &str, position: usize) -> Option<usize> {
        self.add(parent, key, position)
    }

    #[inline]
    fn list(&mut self, path: usize) {
        self.0[path].is_list = true;
    }

    #[inline]
    fn object(&mut self, path: usize, _: Spot<'_, 't>) -> Walked {
        self.0[path].objects += 1;
        Ok(())
    }

    #[inline]
    fn scalar(
        &mut self,
        path: usize,
        _: Spot<'_, 't>,
        text: impl FnOnce() -> Cow<'t, str>,
    ) -> Walked {
        let own = &mut self.0[path];
        own.scalars += 1;
        if own.values.len() < VALUES_KEPT {
            own.values.push(text().chars().take(CHARACTERS_KEPT).collect());
        }
        Ok(())
    }
}
