//! Chooses how many trees to grow, on cases that are held out.

use super::boost::{Booster, Problem};
use super::{Candidate, Forest, Tree};
use crate::predict::features::Feature;
use crate::util::random::derive;
use crate::{Job, Result};

const FOLDS: u64 = 5;
/// Folds are held out until they have this many rows together.
const ENOUGH_HELD_OUT: u64 = 12_000;
/// It bounds the time of a prediction.
const MAX_TREES: usize = 200;
/// A tree helps if it lowers the held-out loss by this share.
const TOLERANCE: f64 = 1e-4;
/// The era is judged on the latest rows, one in so many, and must help by so many standard errors.
const LATEST: usize = 6;
const ERA_Z: f64 = 3.0;

/// Rows, each with the score of a forest that was grown without its case.
pub type HeldOut = Vec<(u32, f64)>;

/// A forest for all of the problem's rows, with as many trees as cross-validation supports.
pub fn fit(problem: &Problem<'_>, job: &Job) -> Result<(Forest, HeldOut)> {
    let (candidates, rows) = (supported(problem, job)?, problem.table.rows());
    if candidates.is_empty() {
        return Ok((problem.start(&rows), vec![]));
    }
    let fold = |row: u32| derive(0, problem.case(row).into()) % FOLDS;
    let nb_folds = (ENOUGH_HELD_OUT * FOLDS).div_ceil(rows.len().max(1) as u64).min(FOLDS);
    let mut folds: Vec<(Booster<'_>, Vec<u32>)> = (0..FOLDS)
        .map(|held| rows.iter().partition::<Vec<u32>, _>(|&&row| fold(row) != held))
        .filter(|(training, held)| !training.is_empty() && !held.is_empty())
        .take(if problem.is_thrifty { 1 } else { nb_folds as usize })
        .map(|(training, held)| (Booster::new(problem, &candidates, training), held))
        .collect();
    let (nb_trees, held_out) = cross_validate(problem, &mut folds, job)?;
    if let Some((mut booster, _)) = folds.pop().filter(|_| problem.is_thrifty && nb_trees > 0) {
        booster.forest.trees.truncate(nb_trees);
        return Ok((booster.forest, held_out));
    }
    let mut booster = Booster::new(problem, &candidates, rows);
    for _ in 0..nb_trees {
        job.check()?;
        booster.add_tree()?;
    }
    Ok((booster.forest, held_out))
}

/// The columns that may be split. The era is one only if it helps to predict the latest cases from
/// the earlier ones. Random folds would always favour it, as they ask about eras that were seen.
fn supported(problem: &Problem<'_>, job: &Job) -> Result<Vec<Candidate>> {
    let all = problem.candidates();
    let is_era = |own: &&Candidate| problem.columns[own.column].feature == Feature::Start;
    let Some(era) = all.iter().find(is_era) else { return Ok(all) };
    let timeless: Vec<Candidate> = all.iter().filter(|own| !is_era(own)).copied().collect();
    let (rows, era) = (problem.table.rows(), |row: u32| problem.table.bin(row, era.column));
    let mut eras: Vec<u8> = rows.iter().map(|&row| era(row)).collect();
    let first_held = *eras.select_nth_unstable(rows.len() - rows.len().div_ceil(LATEST)).1;
    let (earlier, latest): (Vec<u32>, Vec<u32>) =
        rows.iter().partition(|&&row| era(row) < first_held);
    if earlier.is_empty() {
        return Ok(timeless);
    }
    let forward = |candidates| {
        let mut fold = [(Booster::new(problem, candidates, earlier.clone()), latest.clone())];
        cross_validate(problem, &mut fold, job).map(|(nb_trees, scores)| {
            let trees = &fold[0].0.forest.trees[..nb_trees];
            let mut splits = trees.iter().flat_map(Tree::splits);
            (splits.any(|split| problem.columns[split.column].feature == Feature::Start), scores)
        })
    };
    let (is_asked, dated) = forward(&all)?;
    let helps = is_asked && saving_z_score(problem, &forward(&timeless)?.1, &dated) > ERA_Z;
    Ok(if helps { all } else { timeless })
}

fn loss(problem: &Problem<'_>, &(row, score): &(u32, f64)) -> f64 {
    problem.settings.loss.of(problem.targets[row as usize], score)
}

/// The standard errors by which the `new` scores of some rows have a lower loss than the `old`.
fn saving_z_score(problem: &Problem<'_>, old: &HeldOut, new: &HeldOut) -> f64 {
    let saving = |(old, new): (_, &(u32, f64))| {
        (problem.case(new.0), loss(problem, old) - loss(problem, new))
    };
    z_score(old.iter().zip(new).map(saving))
}

/// Boosts on each fold's training rows, until the loss on the held-out rows stops falling.
fn cross_validate(
    problem: &Problem<'_>,
    folds: &mut [(Booster<'_>, Vec<u32>)],
    job: &Job,
) -> Result<(usize, HeldOut)> {
    let total = |scores: &HeldOut| scores.iter().map(|own| loss(problem, own)).sum::<f64>();
    let held_out = |folds: &[(Booster<'_>, Vec<u32>)]| {
        let mut scores = HeldOut::new();
        for (booster, held) in folds {
            scores.extend(held.iter().map(|&row| (row, booster.score(row))));
        }
        scores
    };
    let first = held_out(folds);
    let (mut best, mut best_size, mut least) = (first.clone(), 0, total(&first));
    for size in 1..=MAX_TREES {
        job.check()?;
        folds.iter_mut().try_for_each(|(booster, _)| booster.add_tree())?;
        let scores = held_out(folds);
        let total = total(&scores);
        if total < least * (1.0 - TOLERANCE) {
            (best, best_size, least) = (scores, size, total);
        } else if size >= best_size + problem.settings.patience {
            break;
        }
    }
    let is_better = saving_z_score(problem, &first, &best) > problem.settings.min_z;
    Ok(if is_better { (best_size, best) } else { (0, first) })
}

/// The sum of some terms over its standard error around 0. Only whole cases are independent.
///
/// Each term comes with its case, and those of a case are next to each other.
pub fn z_score(terms: impl Iterator<Item = (u32, f64)>) -> f64 {
    let (mut sum, mut squares) = (0.0, 0.0);
    for case in terms.collect::<Vec<_>>().chunk_by(|a, b| a.0 == b.0) {
        let term: f64 = case.iter().map(|(_, term)| term).sum();
        (sum, squares) = (sum + term, squares + term * term);
    }
    if squares > 0.0 { sum / squares.sqrt() } else { 0.0 }
}
