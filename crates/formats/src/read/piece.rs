//! The rows and rejects of one block.

use std::{collections::HashMap, ops::Range, sync::Arc};

use arrow::{
    array::{ArrayRef, AsArray, RecordBatch, RecordBatchOptions, StringArray, UInt32Array},
    compute::take,
    datatypes::SchemaRef,
};
use weft_model::Diagnostic;

use super::{
    Context, Reject,
    block::{Block, Locator},
    build::{Builder, Misfit},
    infer::names::names_of,
    parse::cells::{Cells, NONE, ROOTS, Tie},
    plan::{Plan, widening},
    properties::Provenance,
    records::Rows,
};
use crate::spell::failure;

pub struct Piece {
    pub rows: Rows,
    /// The first columns, which a worker has taken already.
    ready: Option<(Vec<ArrayRef>, Range<usize>)>,
    file_of_root: Vec<usize>,
    /// The name of the rows' element or key. `None` where each has its own.
    node_name: Option<Option<String>>,
    /// The items that earlier blocks had of the same list.
    pub items_before: u64,
    pub items: u64,
    pub rejects: Vec<Reject>,
}

impl Piece {
    pub fn new(rows: Rows, file_of_root: Vec<usize>, node_name: Option<String>) -> Self {
        let items = rows.positions.len() as u64;
        Self {
            rows,
            ready: None,
            file_of_root,
            node_name: Some(node_name),
            items_before: 0,
            items,
            rejects: Vec::new(),
        }
    }

    /// Also returns whether any value did not fit.
    pub fn build(block: &Block, cells: &Cells, plan: &Plan, context: &Context) -> Result<(Self, bool), Diagnostic> {
        let levels: Vec<u32> = (0..=plan.keys.len()).map_while(|depth| cells.find_path(&plan.keys[..depth])).collect();
        let mut builder = Builder::new(cells, levels.iter().copied());
        let roots = builder.roots(&plan.reading);
        let root_cells = &cells.column(ROOTS).cells;
        let positions = root_cells.chunk_by(|a, b| a.parent == b.parent).flat_map(|run| 1..=run.len() as u32).collect();
        let file_of_root = root_cells.iter().map(|cell| block.documents[cell.parent as usize].file).collect();
        let key = plan.keys.last().or(cells.root_element.as_ref());
        let mut piece =
            Self::new(plan.records.rows(roots, positions), file_of_root, key.map(|key| key.name.to_string()));
        piece.node_name.take_if(|_| key.is_some_and(|key| key.tie == Tie::Pattern));

        // A short list beside a streamed one is in every block, and an empty root element is no record.
        let is_repeat = block.continues && !block.streamed.iter().any(|list| plan.passes_through(list));
        if is_repeat || (plan.records.fields.is_empty() && cells.root_element.is_some()) {
            piece.rows.retain(&[]);
        }
        let any_misfit = !builder.misfits.is_empty();
        let mut bad: Vec<_> =
            cells.bad_rows.iter().map(|row| (row.span.start, row.span.clone(), row.problem.clone())).collect();
        if any_misfit {
            bad.extend(piece.remove_misfits(builder, cells, context));
            bad.sort_by_key(|(offset, ..)| *offset);
        }
        let mut locator = Locator::new(block, context);
        let reject = |(offset, span, problem): (usize, Range<usize>, Diagnostic)| Reject {
            problem: locator.mark(offset, problem),
            record: cells.text[span].to_owned(),
        };
        piece.rejects = bad.into_iter().map(reject).collect();
        piece.ready = Some(piece.rows.next_columns()?);
        Ok((piece, any_misfit))
    }

    /// Takes out each row that holds a misfit, or whose ancestor does. Returns each one's offset, span and problem.
    fn remove_misfits(
        &mut self,
        builder: Builder,
        cells: &Cells,
        context: &Context,
    ) -> Vec<(usize, Range<usize>, Diagnostic)> {
        let Builder { misfits, traced, .. } = builder;
        let mut by_owner: HashMap<(u32, u32), (usize, Diagnostic)> = HashMap::new();
        for misfit in misfits {
            let mut owner = (misfit.column, misfit.cell);
            let offset = cells.column(owner.0).cells[owner.1 as usize].span().start;
            while !traced.iter().any(|(column, _)| *column == owner.0) {
                let column = cells.column(owner.0);
                owner = (column.parent, column.cells[owner.1 as usize].parent);
            }
            by_owner.entry(owner).or_insert_with(|| (offset, explain(misfit, cells)));
        }
        let (mut kept, mut bad) = (Vec::new(), Vec::new());
        for row in 0..self.rows.positions.len() {
            let owners = traced.iter().zip(&self.rows.levels).filter_map(|((column, cells), (_, picks))| {
                Some((*column, *cells.get(picks[row] as usize).filter(|cell| **cell != NONE)?))
            });
            let Some(((offset, problem), (column, cell))) =
                owners.clone().rev().find_map(|owner| by_owner.get(&owner)).zip(owners.clone().next_back())
            else {
                kept.push(row);
                continue;
            };
            let span = cells.column(column).cells[cell as usize].span();
            let file = self.file_of_root[self.rows.levels[0].1[row] as usize];
            let problem = problem.clone().advise("Correct the file, or widen the structure.");
            let offset = if span.contains(offset) { *offset } else { span.start };
            bad.push((offset, span, problem.offer(widening(context, file..file + 1))));
        }
        self.rows.retain(&kept);
        bad
    }

    pub fn is_spent(&self) -> bool {
        self.ready.is_none() && self.rows.is_spent()
    }

    pub fn next_batch(&mut self, schema: &SchemaRef, context: &Context) -> Result<RecordBatch, Diagnostic> {
        let (mut columns, range) = self.ready.take().map_or_else(|| self.rows.next_columns(), Ok)?;
        if !context.properties.is_empty() {
            let roots = &self.rows.levels[0].1[range.clone()];
            let positions = self.rows.positions[range.clone()].iter();
            let provenance = Provenance {
                files: &context.files,
                file_of_row: roots.iter().map(|root| self.file_of_root[*root as usize]).collect(),
                names: self.names(range.clone())?,
                positions: positions.map(|at| (*at > 0).then_some(self.items_before as i64 + i64::from(*at))).collect(),
            };
            columns.extend(context.properties.iter().map(|property| provenance.column(*property)));
        }
        let options = RecordBatchOptions::new().with_row_count(Some(range.len()));
        RecordBatch::try_new_with_options(schema.clone(), columns, &options).map_err(failure)
    }

    fn names(&self, range: Range<usize>) -> Result<ArrayRef, Diagnostic> {
        let (items, picks) = &self.rows.levels[self.rows.levels.len() - 1];
        match (&self.node_name, items.as_struct_opt()) {
            // The name by which an item matched its pattern is its first field.
            (None, Some(items)) => {
                let picks: UInt32Array = picks[range].iter().map(|pick| (*pick != NONE).then_some(*pick)).collect();
                take(items.column(0), &picks, None).map_err(failure)
            }
            (name, _) => Ok(Arc::new(StringArray::from(vec![name.as_ref().and_then(Option::as_deref); range.len()]))),
        }
    }
}

/// A misfit's problem, with the path of its field.
pub fn explain(misfit: Misfit, cells: &Cells) -> Diagnostic {
    let path = cells.path_of(misfit.column);
    let names: Vec<String> = path.iter().flat_map(|key| names_of([key].into_iter(), None)).collect();
    let mut problem = misfit.problem;
    if !names.is_empty() {
        problem.cause = format!("in `{}`, {}", names.join("."), problem.cause);
    }
    problem
}
