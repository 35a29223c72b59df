//! The Write table steps of one turn. Parents are made and filled first, and emptied last.

use weft_connectors::{Access, database};
use weft_model::{catalogue::Table, steps::write_table::WriteMode};

use super::{Load, failed};
use crate::explain::Failure;

/// A load, with its table unless the rows choose that.
struct Placed {
    load: Load,
    place: Option<(Access, String)>,
    table: Option<Table>,
}

pub async fn load(loads: Vec<Load>) -> Result<(), Failure> {
    let mut placed = Vec::new();
    for load in loads {
        let place = load.place().map_err(|problem| problem.in_step(&load.context.step))?;
        let mut one = Placed { load, place, table: None };
        one.advance(Phase::Find).await?;
        placed.push(one);
    }
    let mut placed = parents_first(placed);
    for one in &mut placed {
        one.advance(Phase::Make).await?;
    }
    for one in placed.iter_mut().rev() {
        one.advance(Phase::Clear).await?;
    }
    let (deleting, others): (Vec<_>, Vec<_>) =
        placed.into_iter().map(|one| one.load).partition(|load| load.step.mode == WriteMode::Delete);
    for load in deleting.into_iter().rev().chain(others) {
        let step = load.context.step.clone();
        load.run().await.map_err(|failure| failure.at_run_time().map(|problem| problem.in_step(&step)))?;
    }
    Ok(())
}

enum Phase {
    Find,
    Make,
    Clear,
}

impl Placed {
    async fn advance(&mut self, phase: Phase) -> Result<(), Failure> {
        let (Some((access, name)), load) = (&self.place, &mut self.load) else { return Ok(()) };
        let (context, table) = (load.context.clone(), &mut self.table);
        let work = async {
            let mut lease = context.databases.for_writing(access).await?;
            match (phase, &*table) {
                (Phase::Find, _) => *table = lease.find_table(name).await?,
                (Phase::Make, _) => *table = load.table(&mut lease, name).await?,
                (Phase::Clear, Some(table)) => load.clear(&mut lease, table).await?,
                (Phase::Clear, None) => {}
            }
            lease.give_back();
            Ok(())
        };
        work.await.map_err(|fault| failed(fault, access).map(|problem| problem.in_step(&context.step)))
    }

    fn is_child_of(&self, other: &Self) -> bool {
        let (Some((access, own)), Some((other_access, name))) = (&self.place, &other.place) else { return false };
        let is_named = self.load.step.parents.iter().any(|parent| parent.table.eq_ignore_ascii_case(name));
        let mut keys = self.table.iter().flat_map(|table| &table.foreign_keys);
        let is_declared = other.table.as_ref().is_some_and(|parent| keys.any(|key| key.parent == parent.id));
        own != name && database::is_same(access, other_access) && (is_named || is_declared)
    }
}

/// Tables that refer to each other keep the order of their steps.
fn parents_first(mut waiting: Vec<Placed>) -> Vec<Placed> {
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        let free = waiting.iter().position(|one| !waiting.iter().any(|other| one.is_child_of(other)));
        ordered.push(waiting.remove(free.unwrap_or(0)));
    }
    ordered
}
