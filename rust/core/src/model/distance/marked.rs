//! KL divergence between marked models (Balle's thesis, Theorem 4.3.2).

use rustc_hash::FxHashMap;

use super::Distance;
use super::pairs::{Explored, explore};
use super::smooth::Kl;
use super::table::Table;
use crate::model::marked::{Law, Model};
use crate::util::error::ensure;
use crate::{Error, Job, Result, StateId, Symbol};

/// The most pairs of laws that may need numerical integration, at about a millisecond each.
const MAX_INTEGRALS: usize = 200_000;

/// The KL divergence of the symbols, plus that of each step's mark times how often it is taken.
///
/// A step that has no mark in `a` adds nothing. One that has a mark only in `a` makes it infinite.
pub fn marked_kl(a: &Model, b: &Model, job: &Job) -> Result<Distance> {
    ensure!(
        a.categories().is_some() == b.categories().is_some(),
        "one model's marks are real and the other's are categories"
    );
    let translation = a.translate_categories(b);
    let tables = &Table::both(a.pdfa(), b.pdfa(), job)?;
    let (symbols_kl, visits) = match explore(&Kl { a: &tables.0, b: &tables.1 }, job)? {
        Explored::Solved { total, visits } => (total, visits),
        Explored::Infinite => return Ok(Distance::exactly(f64::INFINITY)),
        Explored::TooLarge => return Err(too_large("states")),
    };

    let symbols = a.pdfa().alphabet().translate(b.pdfa().alphabet());
    let (mut places, mut terms) = (FxHashMap::default(), Vec::<(&Law, &Law, f64)>::new());
    let marks_first = |edge: &crate::Edge| a.law(StateId::INITIAL, edge.symbol).is_some();
    if b.first_unmarked()
        && !a.first_unmarked()
        && a.pdfa().transitions(StateId::INITIAL).iter().any(marks_first)
    {
        return Ok(Distance::exactly(f64::INFINITY));
    }
    for &([own, other], visits) in &visits[usize::from(a.first_unmarked())..] {
        job.check()?;
        let moves = tables.0.steps(own).iter().map(|step| (step.symbol, step.probability));
        let stop = (Symbol::END, tables.0.stops[own as usize]);
        for (symbol, probability) in moves.chain([stop]).filter(|step| step.1 > 0.0) {
            let Some(p) = a.law(StateId(own), symbol) else { continue };
            let same = if symbol == Symbol::END { Some(symbol) } else { symbols[symbol.index()] };
            let Some(q) = same.and_then(|same| b.law(StateId(other), same)) else {
                return Ok(Distance::exactly(f64::INFINITY));
            };
            let place = places.entry([p, q].map(std::ptr::from_ref)).or_insert_with(|| {
                terms.push((p, q, 0.0));
                terms.len() - 1
            });
            terms[*place].2 += visits * probability;
        }
    }
    let mixed = |law: &Law| matches!(law, Law::Real(law) if law.components.len() > 1);
    if terms.iter().filter(|(p, q, _)| mixed(p) || mixed(q)).count() > MAX_INTEGRALS {
        return Err(too_large("mark laws"));
    }
    job.begin(terms.len() as u64);
    let parts = job.map(terms.chunks(64), |terms| {
        job.advance(terms.len() as u64);
        // Every step here can happen, even if its weight has been rounded to 0.
        let term = |&(p, q, weight): &(&Law, &Law, f64)| {
            weight.max(f64::MIN_POSITIVE) * p.kl(q, &translation)
        };
        Ok(terms.iter().map(term).sum::<f64>())
    })?;
    Ok(Distance::exactly(symbols_kl + parts.iter().sum::<f64>()))
}

fn too_large(what: &str) -> Error {
    Error::Limit(format!(
        "the models reach too many pairs of {what} for KL with marks; that of their `pdfa` is a lower bound"
    ))
}
