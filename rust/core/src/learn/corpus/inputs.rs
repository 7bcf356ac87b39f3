//! Which input each symbol answers, where a symbol is an input joined with an output.

use std::ops::Range;

/// The symbols are numbered input by input, so those of one input are neighbours among a state's edges.
///
/// The end of a run is the tester's choice, so it is an input of its own, with one sure outcome.
#[derive(Debug)]
pub struct Inputs {
    of_symbol: Vec<u32>,
    outputs: Vec<u32>,
    /// The first symbol of each input, and one past the last symbol.
    starts: Vec<u32>,
}

impl Inputs {
    /// From the input and the output of each symbol but the end. Equal inputs must be neighbours.
    pub fn new(steps: impl IntoIterator<Item = (u32, u32)>) -> Self {
        let (inputs, outputs): (Vec<u32>, Vec<u32>) = steps.into_iter().unzip();
        let (mut of_symbol, mut starts) = (vec![], vec![0]);
        let sizes = inputs.chunk_by(u32::eq).map(<[u32]>::len).chain([1]);
        for (input, size) in (0..).zip(sizes) {
            of_symbol.resize(of_symbol.len() + size, input);
            starts.push(of_symbol.len() as u32);
        }
        Self { of_symbol, outputs, starts }
    }

    /// The number of inputs, the end included.
    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    /// The symbol of a run's end.
    pub fn end(&self) -> u32 {
        self.of_symbol.len() as u32 - 1
    }

    #[inline]
    pub fn of(&self, symbol: u32) -> u32 {
        self.of_symbol[symbol as usize]
    }

    /// The output of a symbol other than the end.
    pub fn output(&self, symbol: u32) -> u32 {
        self.outputs[symbol as usize]
    }

    /// The symbols that have the same input as this one.
    #[inline]
    pub fn alternatives(&self, symbol: u32) -> Range<u32> {
        let input = self.of(symbol) as usize;
        self.starts[input]..self.starts[input + 1]
    }

    /// The symbols of each input, as indices.
    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.starts.windows(2).map(|ends| ends[0] as usize..ends[1] as usize)
    }
}
