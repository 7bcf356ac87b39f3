//! The mark laws of Algorithm 4, each from all the marks of one edge (thesis, 4.5).

use std::collections::BTreeMap;

use super::certified::{Certified, smoothing};
use crate::model::Walk;
use crate::model::marked::{Categorical, Family, Law, Laws, Model};
use crate::util::error::ensure;
use crate::{Error, Job, Result, Sample, Symbol};

/// Marks, none of them missing, each with the number of traces that it stands for.
type Observed = [(f64, f64)];

fn total(marks: &Observed) -> f64 {
    marks.iter().map(|&(_, count)| count).sum()
}

fn mean(marks: &Observed, of: impl Fn(f64) -> f64) -> f64 {
    let total = total(marks);
    marks.iter().map(|&(mark, count)| of(mark) * (count / total)).sum()
}

enum Estimator {
    Categories(u32),
    /// The rate is clipped to this range.
    Exponential(f64, f64),
    /// For samples with negative marks. This variance counts as one more observation in each law.
    Normal(f64),
}

impl Estimator {
    fn new(sample: &Sample, all: &Observed, rates: Option<(f64, f64)>) -> Result<Self> {
        if let Some(categories) = sample.categories() {
            ensure!(rates.is_none(), "rate_range is for real marks, but these are categories");
            return Ok(Self::Categories(categories.len() as u32));
        }
        let marks = all.iter().map(|&(mark, _)| mark);
        if let Some(negative) = marks.clone().find(|&mark| mark < 0.0) {
            ensure!(rates.is_none(), "rate_range is for exponential marks, but one is {negative}");
            let centre = mean(all, |mark| mark);
            let variance = mean(all, |mark| (mark - centre).powi(2));
            return Ok(Self::Normal(if variance > 0.0 { variance } else { 1.0 }));
        }
        // By default the range is so wide that only a law whose marks are all 0 is clipped.
        let least = marks.filter(|&mark| mark > 0.0).reduce(f64::min).unwrap_or(1.0);
        let widest = (f64::MIN_POSITIVE, (total(all) / least).clamp(1.0, f64::MAX));
        let (low, high) = rates.unwrap_or(widest);
        ensure!(
            0.0 < low && low <= high && high.is_finite(),
            "rate_range must be (low, high) with 0 < low <= high < inf, not ({low}, {high})"
        );
        Ok(Self::Exponential(low, high))
    }

    fn fit(&self, marks: &Observed, smoothed: bool) -> Law {
        match *self {
            Self::Categories(size) => {
                let (total, mut counts) = (total(marks), BTreeMap::<u32, f64>::new());
                for &(mark, count) in marks {
                    *counts.entry(mark as u32).or_default() += count;
                }
                let spread = if smoothed || total == 0.0 { smoothing(total.max(1.0)) } else { 0.0 };
                let excess = counts.into_iter().map(|(c, n)| (c, n / total * (1.0 - spread)));
                let floor = spread / f64::from(size);
                Law::Category(Categorical { size, floor, excess: excess.collect() })
            }
            Self::Exponential(low, high) => {
                let rate = mean(marks, f64::abs).recip().clamp(low, high);
                Family::Exponential { rate }.into()
            }
            Self::Normal(overall) => {
                let (centre, m) = (mean(marks, |mark| mark), total(marks));
                let variance = (m * mean(marks, |x| (x - centre).powi(2)) + overall) / (m + 1.0);
                Family::Normal { mean: centre, std: variance.sqrt() }.into()
            }
        }
    }
}

impl Certified {
    /// The marked model, for the `sample` that was learned from.
    ///
    /// Real marks are exponential, with rates within `rates`, or normal if any is negative. A step
    /// whose marks were never seen is uniform over the categories, or has the law of all real marks.
    pub fn gpdfa(
        &self,
        sample: &Sample,
        rates: Option<(f64, f64)>,
        smoothed: bool,
        job: &Job,
    ) -> Result<Model> {
        let marks = sample.marks().ok_or(Error::Invalid("the sample has no marks".into()))?;
        let of_row =
            |row| sample.word_marks(row).iter().map(move |&x| (x, sample.count(row) as f64));
        let all: Vec<_> = (0..sample.len()).flat_map(of_row).filter(|x| !x.0.is_nan()).collect();
        ensure!(!all.is_empty(), "every mark is missing: learn from sample.without_marks()");
        let estimator = Estimator::new(sample, &all, rates)?;

        let mut laws = Laws {
            categories: marks.categories.clone(),
            seconds: marks.seconds,
            ..Laws::default()
        };
        let unseen = estimator.fit(if marks.categories.is_some() { &[] } else { &all }, smoothed);
        let symbols = sample.alphabet().symbols().chain(marks.at_end.then_some(Symbol::END));
        laws.by_symbol.extend(symbols.map(|symbol| (symbol, unseen.clone())));
        laws.first_unmarked = sample.first_marks_are_missing();
        laws.first_ignored = laws.first_unmarked;
        let pdfa = self.pdfa(smoothed)?;
        for (state, symbol, marks) in Walk::new(&pdfa, sample).marks(job)?.steps {
            if !marks.is_empty() {
                laws.by_edge.insert((state, symbol), estimator.fit(&marks, smoothed));
            }
        }
        Model::new(pdfa.into(), laws)
    }
}
