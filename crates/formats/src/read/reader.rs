//! Reads text by a plan, and checks as it goes that a plan from a sample still holds.

use std::sync::Arc;

use arrow::{array::RecordBatch, datatypes::SchemaRef};
use weft_model::Diagnostic;

use super::{
    Chunk, Context, Inference, ReadError,
    block::Block,
    parse::cells::Cells,
    piece::Piece,
    pipeline::{Framing, Pipeline, Stop},
    plan::{Basis, Planned, Survey},
    position::counted,
    verbatim,
};

/// What a worker makes of a block.
struct Built {
    piece: Piece,
    survey: Option<Survey>,
    /// The file of a block whose rows go on in the next one, from the same list.
    continued: bool,
    empty_rows: u64,
    verbatim: Option<RecordBatch>,
}

pub struct TextReader {
    context: Arc<Context>,
    basis: Arc<Basis>,
    schema: SchemaRef,
    complete: bool,
    told: Vec<Diagnostic>,
    pipeline: Pipeline<Built>,
    current: Option<Piece>,
    seen: Survey,
    items_before: u64,
    empty_rows: u64,
    childless: u64,
    ended: bool,
}

impl TextReader {
    /// With `carries_text`, the rows are built only to validate them, and the text itself is handed on.
    pub fn new(context: Arc<Context>, basis: Arc<Basis>, inference: &Inference, carries_text: bool) -> Self {
        let (complete, narrowed) = (inference.complete, inference.narrowed.clone());
        let (shared, shared_basis) = (context.clone(), basis.clone());
        let work = move |block: &Block, cells: &Cells| {
            let survey = (!complete).then(|| Survey::of(block, cells, &shared));
            // The first block is the sample, which must not count twice.
            let is_sample = block.documents[0].file == 0 && block.is_first;
            if let Some(survey) = survey.as_ref().filter(|_| !is_sample) {
                let mut both = shared_basis.survey.clone();
                both.merge(survey);
                check(&shared, &shared_basis, &both)?;
            }
            let plan = narrowed.as_deref().unwrap_or(&shared_basis.plan);
            let (piece, any_misfit) = Piece::build(block, cells, plan, &shared)?;
            if any_misfit && shared.structure.is_none() {
                return Err(Stop::Misfit);
            }
            let continued = block.continues && block.streamed.contains(&plan.keys);
            let verbatim = carries_text.then(|| verbatim::text_of(block)).transpose()?;
            Ok(Built { piece, survey, continued, empty_rows: cells.empty_rows, verbatim })
        };
        Self {
            pipeline: Pipeline::new(context.clone(), basis.framing.clone(), false, Arc::new(work)),
            context,
            basis,
            schema: inference.schema.clone(),
            complete,
            told: inference.notes.clone(),
            current: None,
            seen: Survey::default(),
            items_before: 0,
            empty_rows: 0,
            childless: 0,
            ended: false,
        }
    }

    fn advance(&mut self) -> Result<Option<Chunk>, Stop> {
        let mut piece = match self.current.take() {
            Some(piece) => piece,
            None => {
                let Some(mut built) = self.pipeline.next().transpose()? else { return self.finish() };
                if !self.pipeline.late.is_empty() {
                    return Err(Stop::Misfit);
                }
                built.survey.inspect(|survey| self.seen.merge(survey));
                built.piece.items_before = self.items_before;
                self.items_before = if built.continued { self.items_before + built.piece.items } else { 0 };
                self.empty_rows += built.empty_rows;
                self.childless += built.piece.rows.childless;
                if let Some(rows) = built.verbatim {
                    // A record cannot be left out of a text that is carried whole.
                    let first_reject = built.piece.rejects.into_iter().next();
                    let chunk = Chunk { rows, rejects: Vec::new(), notes: Vec::new() };
                    return first_reject.map_or(Ok(Some(chunk)), |reject| Err(reject.problem.into()));
                }
                built.piece
            }
        };
        let rows = piece.next_batch(&self.schema, &self.context)?;
        let chunk = Chunk { rows, rejects: std::mem::take(&mut piece.rejects), notes: Vec::new() };
        self.current = Some(piece).filter(|piece| !piece.is_spent());
        Ok(Some(chunk))
    }

    /// A last chunk with the notes that only the whole source could give.
    fn finish(&mut self) -> Result<Option<Chunk>, Stop> {
        self.ended = true;
        let survey = if self.complete { &self.basis.survey } else { &self.seen };
        let planned = check(&self.context, &self.basis, survey)?;
        let mut notes: Vec<Diagnostic> = planned.notes.into_iter().filter(|note| !self.told.contains(note)).collect();
        notes.extend(planned.lacking.filter(|_| self.schema != verbatim::schema()));

        if self.empty_rows > 0 {
            notes.push(Diagnostic::note(format!("skipped {}", counted(self.empty_rows, "empty row"))));
        }
        if self.childless > 0 && self.basis.plan.records.path.len() + usize::from(survey.shape.listed) > 1 {
            let (parents, path) = (counted(self.childless, "parent"), self.basis.plan.records.path.join("."));
            let note = Diagnostic::note(format!("`{path}` has no items in {parents}, which gave no row"));
            notes.push(note.advise("To keep every parent, read the parents and use a Flatten."));
        }
        let rows = RecordBatch::new_empty(self.schema.clone());
        Ok((!notes.is_empty()).then_some(Chunk { rows, rejects: Vec::new(), notes }))
    }
}

/// The plan for a survey, if it is the one that is being read by.
fn check(context: &Context, basis: &Basis, survey: &Survey) -> Result<Planned, Stop> {
    let planned = Planned::new(context, survey).map_err(|_| Stop::Misfit)?;
    let holds = planned.plan == basis.plan && !basis.plan.reframe(survey, &mut Framing::clone(&basis.framing));
    if holds { Ok(planned) } else { Err(Stop::Misfit) }
}

impl Iterator for TextReader {
    type Item = Result<Chunk, ReadError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.ended {
            return None;
        }
        let next = self.advance().map_err(|stop| match stop {
            Stop::Failed(problem) => ReadError::Failed(problem),
            _ if self.complete => ReadError::Failed(
                Diagnostic::error("the input changed while it was being read").advise("Run again once it is complete."),
            ),
            _ => ReadError::Misfit,
        });
        self.ended |= next.is_err();
        next.transpose()
    }
}
