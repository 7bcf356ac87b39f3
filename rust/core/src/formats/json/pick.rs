//! Collects the values at some paths as columns.
//!
//! Rows nest: a document has resources, and a resource has spans. Each level of that nesting becomes
//! a table, whose rows know their row in the table above. So a field of an outer object is held
//! once, and may stand before or after the inner rows.

use std::borrow::Cow;

use super::paths::{Path, Paths};
use super::walk::{Spot, Stop, Visitor, Walked};
use crate::Result;
use crate::formats::origin::excerpt;
use crate::formats::table::{Form, Table};
use crate::util::error::{Cause, ensure};

/// The cells that are picked before they go to their columns: few enough to stay in the first cache.
const CELLS_AT_ONCE: usize = 768;

/// A table to collect. Paths are given by their indices in [`Paths`].
#[derive(Clone, Debug)]
pub struct Level {
    /// Each value at this path is a row.
    pub path: usize,
    /// Each column's paths, which lie within `path`. `{"a.b": 1}` and `{"a": {"b": 1}}` have two.
    pub columns: Vec<(Vec<usize>, Form)>,
}

/// The rows of one [`Level`].
#[derive(Debug)]
pub struct Picked {
    /// Its columns.
    pub table: Table,
    /// For each row, its row in the level above, or its file in the first level.
    pub owners: Vec<u32>,
}

impl Picked {
    pub(super) fn new(level: &Level) -> Self {
        Self { table: Table::new(level.columns.iter().map(|&(_, form)| form)), owners: vec![] }
    }
}

/// Adds the levels of a later piece of text to the `whole`.
pub(super) fn append(whole: &mut [Picked], part: Vec<Picked>) -> Result<()> {
    let mut rows_above = 0;
    for (own, later) in whole.iter_mut().zip(part) {
        let rows = own.owners.len() as u32;
        own.owners.extend(later.owners.iter().map(|owner| owner + rows_above));
        own.table.append(later.table)?;
        rows_above = rows;
    }
    Ok(())
}

/// What to do with the values at one path.
#[derive(Clone, Default)]
struct Task {
    is_visited: bool,
    /// The level of which each is a row.
    level: Option<usize>,
    /// The level and the column of each cell that it fills.
    cells: Vec<(usize, usize)>,
}

pub(super) struct Plan<'a> {
    paths: &'a Paths,
    levels: &'a [Level],
    tasks: Vec<Task>,
}

impl<'a> Plan<'a> {
    pub fn new(paths: &'a Paths, levels: &'a [Level]) -> Result<Self> {
        let mut tasks = vec![Task::default(); paths.all().len()];
        // Marks the way up from `path`, and says whether it leads to `outer`.
        let reach = |tasks: &mut [Task], mut path: usize, outer: usize| {
            while path > outer && path < tasks.len() {
                tasks[path].is_visited = true;
                path = paths.all()[path].parent;
            }
            path == outer
        };
        for (index, level) in levels.iter().enumerate() {
            let fits = match index.checked_sub(1).map(|above| levels[above].path) {
                Some(above) => level.path > above && reach(&mut tasks, level.path, above),
                None => level.path == 0,
            };
            ensure!(fits, "the first level must be the root, and each other lie within the last");
            tasks[level.path].level = Some(index);
            for (column, (own, _)) in level.columns.iter().enumerate() {
                for &path in own {
                    ensure!(reach(&mut tasks, path, level.path), "a column lies outside its level");
                    tasks[path].cells.push((index, column));
                }
            }
        }
        Ok(Self { paths, levels, tasks })
    }
}

/// Collects the levels of one piece of text.
pub(super) struct Picker<'a, 't> {
    plan: &'a Plan<'a>,
    file: u32,
    picked: Vec<Picked>,
    /// For each level, its latest rows end to end, which are not yet in its table.
    cells: Vec<Vec<Cow<'t, str>>>,
}

impl<'a> Picker<'a, '_> {
    pub fn new(plan: &'a Plan<'a>, file: u32) -> Self {
        let picked = plan.levels.iter().map(Picked::new).collect();
        Self { plan, file, picked, cells: vec![vec![]; plan.levels.len()] }
    }

    pub fn finish(mut self) -> Result<Vec<Picked>> {
        for (own, cells) in self.picked.iter_mut().zip(&self.cells) {
            own.table.extend(cells)?;
        }
        Ok(self.picked)
    }

    #[inline]
    fn start_row(&mut self, level: usize, line: usize) -> Result<()> {
        let owner = match level.checked_sub(1) {
            Some(above) => self.picked[above].owners.len() as u32 - 1,
            None => self.file,
        };
        let (own, cells) = (&mut self.picked[level], &mut self.cells[level]);
        if cells.len() >= CELLS_AT_ONCE {
            own.table.extend(cells)?;
            cells.clear();
        }
        own.owners.push(owner);
        own.table.lines.push(line);
        cells.resize(cells.len() + self.plan.levels[level].columns.len(), Cow::Borrowed(""));
        Ok(())
    }
}

impl<'t> Visitor<'t> for Picker<'_, 't> {
    #[inline]
    fn path(&self, index: usize) -> &Path {
        &self.plan.paths.all()[index]
    }

    #[inline]
    fn child(&mut self, parent: usize, key: &str, position: usize) -> Option<usize> {
        let found = self.plan.paths.find(parent, key, position);
        found.filter(|&child| self.plan.tasks[child].is_visited)
    }

    #[inline]
    fn object(&mut self, path: usize, mut spot: Spot<'_, 't>) -> Walked {
        match self.plan.tasks[path].level {
            Some(level) => Ok(self.start_row(level, spot.line())?),
            None => Ok(()),
        }
    }

    #[inline]
    fn scalar(
        &mut self,
        path: usize,
        mut spot: Spot<'_, 't>,
        text: impl FnOnce() -> Cow<'t, str>,
    ) -> Walked {
        let (task, key) = (&self.plan.tasks[path], &self.plan.paths.all()[path].key);
        if let Some(level) = task.level {
            self.start_row(level, spot.line())?;
        }
        if task.cells.is_empty() {
            return Ok(());
        }
        let text = text();
        if matches!(&text, Cow::Owned(escaped) if escaped.contains('\0')) {
            let cause = format!("{} has an escape for zero or for half a character", excerpt(key));
            return Err(Stop::Content(spot.index, cause.into()));
        }
        for &(level, column) in &task.cells {
            let (width, cells) = (self.plan.levels[level].columns.len(), &mut self.cells[level]);
            let row = cells.len() - width;
            let cell = &mut cells[row + column];
            if cell.is_empty() {
                cell.clone_from(&text);
            } else if !text.is_empty() && *cell != text {
                let (key, first, second) = (excerpt(key), excerpt(cell), excerpt(&text));
                let cause = format!("{key} is both {first} and {second} in one row");
                let advice = ": {records=} makes a row of each item of a list";
                return Err(Stop::Content(spot.index, Cause::new(cause, advice)));
            }
        }
        Ok(())
    }
}
