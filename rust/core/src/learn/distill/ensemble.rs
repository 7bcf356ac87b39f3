//! Trains the experts on part of the traces, and finds out on the rest which deserve a say.

use std::sync::Arc;

use super::expert::{self, Expert};
use super::hmm::{Hmm, Kind};
use super::mixture::{Mixture, Prefixes, log_likelihood, mix, weigh};
use super::ngram::ngram;
use crate::learn::Parameters;
use crate::learn::corpus::Corpus;
use crate::learn::estimate::refit::refit;
use crate::util::random::{self, Stream};
use crate::{Job, Pdfa, Result};

/// The n-gram experts' longest contexts.
const ORDERS: [usize; 3] = [3, 8, 24];
/// The hidden models of the first round. Later ones are of the kinds that did well.
const FIRST_ROUND: [(Kind, usize); 6] = [
    (Kind::Automaton, 64),
    (Kind::Markov, 64),
    (Kind::Cloned, 32),
    (Kind::Automaton, 32),
    (Kind::Markov, 32),
    (Kind::Cloned, 64),
];
/// The most passes of a hidden model over a small corpus.
const EPOCHS: usize = 100;

/// The units of progress: one for each expert, the stages of the default ones, and some for the rest.
pub fn effort(parameters: &Parameters) -> u64 {
    let experts = ORDERS.len() + FIRST_ROUND.len() + parameters.refine_second_round;
    experts as u64 + (1 + parameters.refine_bags as u64) * (1 + crate::learn::STAGES) + 8
}

/// Learns the default model of a corpus or, with `false`, its merged states and no more.
pub type Learn<'a> = &'a (dyn Fn(&Corpus, bool) -> Result<Pdfa> + Sync);

/// The states of a random four fifths of the traces, with the probabilities of them all.
pub fn bagged(
    corpus: &Corpus,
    learner: Learn<'_>,
    stream: &mut Stream,
    parameters: &Parameters,
    job: &Job,
) -> Result<Pdfa> {
    let [bag, _] = corpus.split(0.8, stream);
    let model = learner(if bag.nb_traces() > 0 { &bag } else { corpus }, false)?;
    refit(&model, corpus, parameters, job)
}

/// How an expert is made, so that it can be made again from all the traces.
#[derive(Clone, Copy, Debug)]
enum Recipe {
    Default,
    Ngram(usize),
    Bag,
    Hmm(Kind, usize),
}

pub struct Ensemble<'a> {
    learner: Learn<'a>,
    /// The default model of all the traces.
    base: &'a Arc<Pdfa>,
    /// The most states of an n-gram.
    max_contexts: usize,
    train: Corpus,
    held: Corpus,
    recipes: Vec<Recipe>,
    experts: Vec<Expert>,
    /// Each expert's probability of each held-out token.
    predictions: Vec<Vec<f32>>,
    parameters: &'a Parameters,
    job: &'a Job,
}

impl<'a> Ensemble<'a> {
    /// The default model and the n-grams, unless the corpus is too small to hold traces out.
    pub fn new(
        corpus: &Corpus,
        base: &'a Arc<Pdfa>,
        learner: Learn<'a>,
        max_contexts: usize,
        parameters: &'a Parameters,
        job: &'a Job,
    ) -> Result<Option<Self>> {
        let [held, train] = corpus.split(parameters.refine_held_out, &mut random::stream(2, 0));
        let (recipes, experts, predictions) = Default::default();
        let mut ensemble = Self {
            learner,
            base,
            max_contexts,
            train,
            held,
            recipes,
            experts,
            predictions,
            parameters,
            job,
        };
        if ensemble.held.nb_traces() == 0 || ensemble.train.nb_traces() == 0 {
            return Ok(None);
        }
        ensemble.add([Recipe::Default].into_iter().chain(ORDERS.map(Recipe::Ngram)).collect())?;
        Ok(Some(ensemble))
    }

    /// The best of the default model and the n-grams, learned from `corpus`, with its held-out score.
    pub fn best_single(&self, corpus: &Corpus, default_only: bool) -> Result<(Arc<Pdfa>, f64)> {
        let scores = self.predictions[..=if default_only { 0 } else { ORDERS.len() }]
            .iter()
            .map(|predicted| log_likelihood(&self.held, predicted));
        // The best of several n-grams is favoured by selection, so a larger model must win by a margin.
        let margin = self.parameters.refine_selection_margin;
        let scores = scores
            .enumerate()
            .map(|(index, score)| (index, score + if index == 0 { margin } else { -margin }));
        let (best, score) = scores.rev().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((0, 0.0));
        let model = match self.recipes[best] {
            Recipe::Ngram(order) => self.ngram(corpus, order)?,
            _ => self.base.clone(),
        };
        Ok((model, score / self.held.steps()))
    }

    /// Adds the costly experts, and returns the mixture learned from `corpus` with its held-out score.
    ///
    /// It gives up if the mixture does not beat `single_score` after the first round of training.
    pub fn mixture<'t>(
        mut self,
        corpus: &'t Corpus,
        single_score: f64,
    ) -> Result<Option<(Mixture<'t>, f64)>> {
        let hidden =
            FIRST_ROUND.into_iter().filter(|&(kind, size)| Hmm::fits(kind, size, corpus.width()));
        let hidden = hidden.map(|(kind, size)| Recipe::Hmm(kind, size));
        let Parameters { refine_bags, refine_bag_tokens, .. } = *self.parameters;
        let bags = (refine_bag_tokens / self.train.tokens.len()).max(2).min(refine_bags);
        self.add(hidden.chain(std::iter::repeat_n(Recipe::Bag, bags)).collect())?;
        let weights = weigh(&self.held, &self.predictions);
        let first_score =
            log_likelihood(&self.held, &mix(&self.predictions, &weights)) / self.held.steps();
        if first_score <= single_score {
            return Ok(None);
        }
        self.second_round(weights)?;

        let mut weights = weigh(&self.held, &self.predictions);
        // The default model always stays: it makes every trace possible.
        weights[1..]
            .iter_mut()
            .filter(|weight| **weight < self.parameters.refine_least_weight)
            .for_each(|weight| *weight = 0.0);
        let total: f64 = weights.iter().sum();
        weights.iter_mut().for_each(|weight| *weight /= total);
        let (mixed, prefixes) = (mix(&self.predictions, &weights), Prefixes::new(&self.train));
        let trials = (3..=24).map(|power| 2f32.powi(power)).map(|strength| {
            (log_likelihood(&self.held, &prefixes.correct(&self.held, &mixed, strength)), strength)
        });
        let (score, strength) =
            trials.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((0.0, f32::MAX));

        let chosen: Vec<usize> = (0..weights.len()).filter(|&index| weights[index] > 0.0).collect();
        let score = score / self.held.steps();
        let experts =
            self.job.map(chosen, |index| Ok((self.retrain(index, corpus)?, weights[index])))?;
        Ok(Some((Mixture { experts, prefixes: Prefixes::new(corpus), strength }, score)))
    }

    fn add(&mut self, recipes: Vec<Recipe>) -> Result<()> {
        let first = self.experts.len();
        let trained = self.job.map(recipes.iter().enumerate(), |(index, &recipe)| {
            self.with_predictions(self.train(
                recipe,
                first + index,
                self.parameters.refine_effort,
            )?)
        })?;
        self.recipes.extend(recipes);
        for (expert, predicted) in trained {
            self.experts.push(expert);
            self.predictions.push(predicted);
        }
        Ok(())
    }

    /// Trains the weightiest hidden models further, and starts others like them.
    fn second_round(&mut self, weights: Vec<f64>) -> Result<()> {
        let mut hidden: Vec<(usize, f64)> = (weights.into_iter().enumerate())
            .filter(|&(index, weight)| {
                matches!(self.recipes[index], Recipe::Hmm(..))
                    && weight >= self.parameters.refine_least_weight
            })
            .collect();
        // The less say the hidden models have, the less it is worth to train them.
        let say: f64 = hidden.iter().map(|own| own.1).sum();
        let nb_runs = (say * self.parameters.refine_second_round as f64).ceil() as usize;
        // Runs are shared out in proportion to weight, by highest averages: a model with k runs
        // bids weight / (k + 1). Its first run continues it, and the others start afresh.
        let mut runs: Vec<(usize, bool)> = vec![];
        while runs.len() < nb_runs
            && let Some(best) = hidden.iter_mut().max_by(|a, b| a.1.total_cmp(&b.1))
        {
            let taken = runs.iter().filter(|run| run.0 == best.0).count() as f64;
            runs.push((best.0, taken == 0.0));
            best.1 *= (taken + 1.0) / (taken + 2.0);
        }
        let work = self.parameters.refine_effort * 3 / 2;
        let trained = self.job.map(runs.iter().enumerate(), |(run, &(index, continues))| {
            let number = self.experts.len() + run;
            self.with_predictions(match &self.experts[index] {
                Expert::Hmm(model) if continues => self.fit(model.clone(), number, work)?,
                _ => self.train(self.recipes[index], number, work)?,
            })
        })?;
        for ((index, _), (expert, predicted)) in runs.into_iter().zip(trained) {
            self.recipes.push(self.recipes[index]);
            self.experts.push(expert);
            self.predictions.push(predicted);
        }
        Ok(())
    }

    fn with_predictions(&self, expert: Expert) -> Result<(Expert, Vec<f32>)> {
        let predicted = expert.predict(&self.held, self.job)?;
        self.job.advance(1);
        Ok((expert, predicted))
    }

    /// The expert numbered `number`, from the traces that are not held out.
    fn train(&self, recipe: Recipe, number: usize, work: usize) -> Result<Expert> {
        let mut stream = random::stream(0, number as u64);
        Ok(match recipe {
            Recipe::Default => Expert::Pdfa((self.learner)(&self.train, true)?.into()),
            Recipe::Ngram(order) => Expert::Pdfa(self.ngram(&self.train, order)?),
            Recipe::Bag => {
                let Self { train, learner, parameters, job, .. } = self;
                Expert::Pdfa(bagged(train, *learner, &mut stream, parameters, job)?.into())
            }
            Recipe::Hmm(kind, size) => {
                let guide = match &self.experts[0] {
                    Expert::Pdfa(model) => model,
                    Expert::Hmm(_) => self.base,
                };
                let traces = self.train.traces(0..self.train.nb_traces());
                let states: Vec<u32> = traces
                    .flat_map(|trace| expert::states(guide, trace.0))
                    .map(|state| state.0)
                    .collect();
                self.fit(
                    Hmm::new(&self.train, &states, kind, size, &mut stream).into(),
                    number,
                    work,
                )?
            }
        })
    }

    fn fit(&self, mut model: Box<Hmm>, number: usize, work: usize) -> Result<Expert> {
        model.fit(&self.train, work, EPOCHS, &mut random::stream(1, number as u64), self.job)?;
        model.settle(&self.train, work / 8, self.job)?;
        Ok(Expert::Hmm(model))
    }

    /// An expert again, with the held-out traces.
    fn retrain(&self, index: usize, corpus: &Corpus) -> Result<Expert> {
        Ok(match (self.recipes[index], &self.experts[index]) {
            (Recipe::Default, _) => Expert::Pdfa(self.base.clone()),
            (Recipe::Ngram(order), _) => Expert::Pdfa(self.ngram(corpus, order)?),
            (_, Expert::Pdfa(model)) => {
                Expert::Pdfa(refit(model, corpus, self.parameters, self.job)?.into())
            }
            (_, Expert::Hmm(model)) => {
                let mut model = model.clone();
                model.settle(corpus, self.parameters.refine_effort / 4, self.job)?;
                Expert::Hmm(model)
            }
        })
    }

    fn ngram(&self, corpus: &Corpus, order: usize) -> Result<Arc<Pdfa>> {
        ngram(corpus, self.base.alphabet(), order, self.max_contexts, self.parameters, self.job)
            .map(Arc::new)
    }
}
