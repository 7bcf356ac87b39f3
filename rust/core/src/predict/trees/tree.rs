//! A small decision tree, whose every node has a value.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::predict::features::{BINS, Column, FIRST, MISSING, Scale, Table, UNKNOWN};
use crate::util::error::ensure;

/// A tree has fewer nodes than this.
const MAX_NODES: usize = 64;
/// So many rows descend side by side, which hides the wait for each one's next node.
const LANES: usize = 16;

/// What a split asks of a value that is not missing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Test {
    /// Whether it exceeds the cut of this index. None exceeds the one past the last.
    Above(u8),
    /// Whether it is a category of one of these indices. The one past the last stands for the rest.
    Among(Vec<u8>),
}

/// A question about one column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Split {
    pub column: usize,
    pub test: Test,
    /// The answer for a missing value. There is none if none was seen here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub missing: Option<bool>,
}

impl Split {
    /// The answer for each bin. There is none for a value that is not known.
    fn answers(&self) -> [Option<bool>; BINS] {
        let mut answers = [Some(false); BINS];
        let values = &mut answers[FIRST.into()..];
        match &self.test {
            Test::Above(cut) => {
                values.iter_mut().skip(usize::from(*cut) + 1).for_each(|own| *own = Some(true))
            }
            Test::Among(categories) => {
                for &category in categories {
                    values
                        .get_mut(usize::from(category))
                        .into_iter()
                        .for_each(|own| *own = Some(true));
                }
            }
        }
        (answers[usize::from(MISSING)], answers[usize::from(UNKNOWN)]) = (self.missing, None);
        answers
    }

    /// The rows that answer no, and those that answer yes.
    pub fn part(&self, table: &Table, rows: &[u32]) -> [Vec<u32>; 2] {
        let answers = self.answers();
        // Each row is written to both sides and stays on one, which takes no branch.
        let ([mut no, mut yes], mut sizes) = ([(); 2].map(|()| vec![0; rows.len()]), [0; 2]);
        for &row in rows {
            let answer = answers[usize::from(table.bin(row, self.column))];
            (no[sizes[0]], yes[sizes[1]]) = (row, row);
            sizes[0] += usize::from(answer == Some(false));
            sizes[1] += usize::from(answer == Some(true));
        }
        no.truncate(sizes[0]);
        yes.truncate(sizes[1]);
        [no, yes]
    }

    pub fn fits(&self, columns: &[Column]) -> bool {
        match (&self.test, columns.get(self.column).map(|column| &column.scale)) {
            (Test::Above(cut), Some(Scale::Cuts(cuts))) => usize::from(*cut) <= cuts.len(),
            (Test::Among(some), Some(Scale::Categories(all))) => {
                some.iter().all(|&index| usize::from(index) <= all.len())
            }
            _ => false,
        }
    }
}

/// A prefix gets the value of the last node that it reaches: a leaf, or one that it cannot answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Node {
    pub value: f32,
    /// The question, and the child for no. The child for yes follows it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub split: Option<(Split, usize)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Vec<Node>", into = "Vec<Node>")]
pub struct Tree {
    nodes: Vec<Node>,
    depth: usize,
    /// By node, the column that it reads and the node that each bin leads to.
    steps: Vec<(usize, [u8; BINS])>,
}

impl TryFrom<Vec<Node>> for Tree {
    type Error = crate::Error;

    fn try_from(nodes: Vec<Node>) -> Result<Self> {
        ensure!((1..MAX_NODES).contains(&nodes.len()), "a tree has {} nodes", nodes.len());
        let (mut depths, mut steps) = (vec![0; nodes.len()], vec![]);
        for (index, node) in nodes.iter().enumerate() {
            ensure!(node.value.is_finite(), "a tree has the value {}", node.value);
            ensure!(index == 0 || depths[index] > 0, "node {index} of a tree has no parent");
            let Some((split, no)) = &node.split else {
                steps.push((0, [index as u8; BINS]));
                continue;
            };
            ensure!(
                (index + 1..nodes.len() - 1).contains(no) && depths[*no..no + 2] == [0, 0],
                "node {index} of a tree has no children of its own"
            );
            let depth = depths[index] + 1;
            depths[*no..no + 2].fill(depth);
            let next =
                |answer: Option<bool>| answer.map_or(index, |yes| no + usize::from(yes)) as u8;
            steps.push((split.column, split.answers().map(next)));
        }
        Ok(Self { nodes, depth: depths.into_iter().max().unwrap_or(0), steps })
    }
}

impl From<Tree> for Vec<Node> {
    fn from(tree: Tree) -> Self {
        tree.nodes
    }
}

impl Tree {
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn splits(&self) -> impl Iterator<Item = &Split> {
        self.nodes.iter().filter_map(|node| node.split.as_ref().map(|(split, _)| split))
    }

    /// Adds the tree's value for each of `rows` to its score.
    pub fn add(&self, table: &Table, rows: &[u32], scores: &mut [f64]) {
        for (rows, scores) in rows.chunks(LANES).zip(scores.chunks_mut(LANES)) {
            let mut nodes = [0_u8; LANES];
            for _ in 0..self.depth {
                for (node, &row) in nodes.iter_mut().zip(rows) {
                    let (column, next) = &self.steps[usize::from(*node)];
                    *node = next[usize::from(table.bin(row, *column)) % BINS];
                }
            }
            for (score, node) in scores.iter_mut().zip(nodes) {
                *score += f64::from(self.nodes[usize::from(node)].value);
            }
        }
    }
}
