//! The counted prefix trie of a sample.
//!
//! The trie is implicit: it stores the rows in dictionary order, and a node is the run of rows that
//! start with its prefix. Memory is a few numbers per row, whatever the alphabet and the traces'
//! length, and every node can reach its rows, and so their marks.

use std::ops::Range;

use crate::util::job::{blocks, pieces};
use crate::{Error, Job, Result, Sample, Symbol};

/// Rows per parallel task.
const BLOCK: usize = 1 << 14;
/// The first pass deals the rows into at most this many buckets, which are sorted independently.
const BUCKETS: usize = 64;

/// The prefixes of a sample's traces, with their counts.
///
/// ```
/// use pdfalearn::{Job, Sample, Symbol, Trie};
///
/// let sample = Sample::from_words([vec!["a", "b"], vec!["a"], vec!["b"]]);
/// let trie = Trie::new(&sample, None, &Job::default())?;
/// let node = trie.find(&[Symbol(0)]).unwrap();
/// assert_eq!(trie.count(&node), 2);
/// assert_eq!(trie.children(&node).map(|(symbol, _)| symbol).collect::<Vec<_>>(), [Symbol(1), Symbol::END]);
/// # Ok::<(), pdfalearn::Error>(())
/// ```
#[derive(Debug)]
pub struct Trie {
    sample: Sample,
    /// Nodes deeper than this have no children.
    depth: usize,
    /// The rows in dictionary order, with [`Symbol::END`] after each trace; equal traces by row.
    order: Vec<u32>,
    /// Where each distinct trace starts in `order`, and then `order.len()`.
    starts: Vec<u32>,
    /// The counts of all distinct traces before each one, and then the total.
    before: Vec<u64>,
}

/// A prefix that some trace has. It may end with [`Symbol::END`], and then has no children.
#[derive(Clone, Debug)]
pub struct Node {
    depth: usize,
    /// The distinct traces that start with the prefix.
    words: Range<usize>,
}

impl Node {
    /// The length of the prefix.
    pub fn depth(&self) -> usize {
        self.depth
    }
}

impl Trie {
    /// The trie of `sample`'s prefixes of up to `depth` symbols, each of which may be followed by END.
    pub fn new(sample: &Sample, depth: Option<usize>, job: &Job) -> Result<Self> {
        if sample.len() >= u32::MAX as usize {
            return Err(Error::Limit(format!("a trie holds fewer than {} rows", u32::MAX)));
        }
        let depth = depth.unwrap_or(usize::MAX - 1);
        let bits = (usize::BITS - sample.alphabet().len().leading_zeros()).max(1);
        let sorter = Sorter { sample, bits, width: (u64::BITS / bits) as usize, depth };
        let dealt = sorter.deal(job)?;
        let sizes: Vec<usize> =
            (0..dealt[0].len()).map(|i| dealt.iter().map(|block| block[i].len()).sum()).collect();
        let mut order = vec![0; sample.len()];
        let sorted = job.map(pieces(&mut order, sizes).enumerate(), |(bucket, rows)| {
            let mut entries = Vec::with_capacity(rows.len());
            dealt.iter().for_each(|block| entries.extend_from_slice(&block[bucket]));
            sorter.sort(&mut entries, job)?;
            let mut words: Vec<(u32, u64)> = vec![];
            for (row, entry) in rows.iter_mut().zip(&entries) {
                *row = entry.row;
                let count = sample.count(entry.row as usize);
                match words.last_mut().filter(|_| entry.repeats) {
                    Some(word) => *word = (word.0 + 1, word.1 + count),
                    None => words.push((1, count)),
                }
            }
            Ok(words)
        })?;
        let nb_words = sorted.iter().map(Vec::len).sum::<usize>();
        let (mut starts, mut before) = (vec![0; nb_words + 1], vec![0; nb_words + 1]);
        for (word, &(rows, count)) in sorted.iter().flatten().enumerate() {
            starts[word + 1] = starts[word] + rows;
            before[word + 1] = before[word] + count;
        }
        Ok(Self { sample: sample.clone(), depth, order, starts, before })
    }

    /// The sample that the trie indexes.
    pub fn sample(&self) -> &Sample {
        &self.sample
    }

    /// The empty prefix.
    pub fn root(&self) -> Node {
        Node { depth: 0, words: 0..self.starts.len() - 1 }
    }

    /// How many traces start with the node's prefix.
    pub fn count(&self, node: &Node) -> u64 {
        self.before[node.words.end] - self.before[node.words.start]
    }

    /// The rows that start with the node's prefix, in dictionary order.
    pub fn rows(&self, node: &Node) -> &[u32] {
        &self.order[self.starts[node.words.start] as usize..self.starts[node.words.end] as usize]
    }

    /// The node's children in order of their symbols, so with [`Symbol::END`] last.
    pub fn children(&self, node: &Node) -> impl Iterator<Item = (Symbol, Node)> + use<'_> {
        let (depth, Range { mut start, end }) = (node.depth, node.words.clone());
        let open = start < end && depth <= self.depth && depth <= self.word(start).len();
        std::iter::from_fn(move || {
            (open && start < end).then(|| {
                let symbol = self.symbol(start, depth);
                let words = start..self.first_past(start + 1..end, depth, |next| next == symbol);
                start = words.end;
                (symbol, Node { depth: depth + 1, words })
            })
        })
        .filter(move |(symbol, _)| depth < self.depth || *symbol == Symbol::END)
    }

    /// The node of `prefix`, which may end with [`Symbol::END`].
    pub fn find(&self, prefix: &[Symbol]) -> Option<Node> {
        let mut words = self.root().words;
        for (depth, &symbol) in prefix.iter().enumerate() {
            if depth >= self.depth + usize::from(symbol == Symbol::END) {
                return None;
            }
            words.start = self.first_past(words.clone(), depth, |next| next < symbol);
            words.end = self.first_past(words.clone(), depth, |next| next == symbol);
        }
        (!words.is_empty()).then_some(Node { depth: prefix.len(), words })
    }

    /// The first row and the count of each distinct trace, in dictionary order.
    ///
    /// Traces that differ only past the depth limit may count as one.
    pub fn distinct_rows(&self) -> impl ExactSizeIterator<Item = (u32, u64)> {
        let counts = self.before.windows(2).map(|sums| sums[1] - sums[0]);
        self.starts.iter().zip(counts).map(|(&start, count)| (self.order[start as usize], count))
    }

    /// The number of distinct prefixes, the empty one included.
    pub fn nb_nodes(&self) -> usize {
        let (mut nodes, mut previous) = (1, &[][..]);
        for word in self.root().words.map(|word| self.word(word)) {
            let word = &word[..word.len().min(self.depth)];
            nodes += word.len() - word.iter().zip(previous).take_while(|(a, b)| a == b).count();
            previous = word;
        }
        nodes
    }

    fn word(&self, word: usize) -> &[Symbol] {
        self.sample.word(self.order[self.starts[word] as usize] as usize)
    }

    fn symbol(&self, word: usize, depth: usize) -> Symbol {
        self.word(word).get(depth).copied().unwrap_or(Symbol::END)
    }

    /// The first of `words` whose symbol at `depth` fails `before`, which holds for a front part.
    fn first_past(
        &self,
        words: Range<usize>,
        depth: usize,
        before: impl Fn(Symbol) -> bool,
    ) -> usize {
        words.start
            + self.starts[words].partition_point(|&start| {
                let word = self.sample.word(self.order[start as usize] as usize);
                before(word.get(depth).copied().unwrap_or(Symbol::END))
            })
    }
}

/// A row being sorted, by the next few symbols of its trace.
#[derive(Clone, Copy)]
struct Entry {
    key: u64,
    row: u32,
    /// Whether the trace equals that of the entry before, once sorted.
    repeats: bool,
}

/// Sorts rows by packing `width` symbols of `bits` bits into a key, and refining the runs that tie.
struct Sorter<'a> {
    sample: &'a Sample,
    bits: u32,
    width: usize,
    depth: usize,
}

impl Sorter<'_> {
    /// The symbols from `start` on, padded with ones, which stand for END.
    #[inline]
    fn key(&self, row: u32, start: usize) -> u64 {
        let rest = &self.sample.word(row as usize)[start..];
        let taken = &rest[..rest.len().min(self.width)];
        let inverted = taken
            .iter()
            .fold(0, |key, symbol| key << self.bits | (u64::from(symbol.0) ^ self.end()));
        !inverted.unbounded_shl((self.width - taken.len()) as u32 * self.bits)
    }

    fn end(&self) -> u64 {
        (1 << self.bits) - 1
    }

    /// For each block of rows, its entries by bucket. Buckets hold ascending ranges of keys.
    fn deal(&self, job: &Job) -> Result<Vec<Vec<Vec<Entry>>>> {
        let rows = self.sample.len();
        let nb_buckets = rows.div_ceil(BLOCK).clamp(1, BUCKETS).next_power_of_two();
        let probes = 16 * nb_buckets;
        let mut keys: Vec<u64> = (0..probes.min(rows))
            .map(|i| self.key((i * rows / probes.min(rows)) as u32, 0))
            .collect();
        keys.sort_unstable();
        let splitters: Vec<u64> = keys.into_iter().step_by(16).skip(1).collect();
        job.map(blocks(rows.max(1), 4 * BLOCK), |block| {
            let room = block.len() / nb_buckets * 5 / 4;
            let mut buckets: Vec<_> =
                (0..=splitters.len()).map(|_| Vec::with_capacity(room)).collect();
            for row in block.start as u32..block.end.min(rows) as u32 {
                let key = self.key(row, 0);
                let bucket = splitters.partition_point(|&splitter| splitter <= key);
                buckets[bucket].push(Entry { key, row, repeats: false });
            }
            Ok(buckets)
        })
    }

    fn sort(&self, entries: &mut [Entry], job: &Job) -> Result<()> {
        let mut runs = vec![(entries, 0)];
        while let Some((run, start)) = runs.pop() {
            job.check()?;
            if start > 0 {
                run.iter_mut().for_each(|entry| entry.key = self.key(entry.row, start));
            }
            // Stable, so that equal traces stay in row order.
            run.sort_by_key(|entry| entry.key);
            let next = start + self.width;
            for tied in run.chunk_by_mut(|a, b| a.key == b.key).filter(|tied| tied.len() > 1) {
                if tied[0].key & self.end() == self.end() || next > self.depth {
                    tied[1..].iter_mut().for_each(|entry| entry.repeats = true);
                } else {
                    runs.push((tied, next));
                }
            }
        }
        Ok(())
    }
}
