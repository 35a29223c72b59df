use std::sync::Arc;

use arrow::{
    array::{Array, ArrayRef, BooleanArray, Scalar, StringArray},
    compute::{SortOptions, filter_record_batch, kernels::cmp, sort_to_indices},
};
use futures::{StreamExt, TryStreamExt, stream};
use weft_formats::{read::infer_column, spell::to_text, types::type_of};
use weft_model::{
    Diagnostic, Pipeline, Settings, Type,
    steps::{Watermark, watermark::Mark},
};

use super::Transform;
use crate::{
    Watermarks,
    commit::Effect,
    execution::Context,
    explain::{self, Failure},
    flow::{Flow, Opened, index_of},
    values::{comparable, conform},
};

impl Transform for Watermark {
    fn transform(self, context: &Context, input: Flow) -> Result<impl Into<Opened>, Failure> {
        require_own_name(context)?;
        let (schema, index) = (input.schema.clone(), index_of(&input.schema, &self.field, "/field")?);
        let kind = type_of(schema.field(index).data_type());
        if kind.is_nested() || kind == Type::Json {
            let problem = Diagnostic::error(format!("the field holds {}, which has no highest value", kind.word()));
            return Err(problem.advise("Choose a number, a date, a timestamp or text.").in_setting("/field").into());
        }
        let kept = Watermarks::of(&context.job).all().map_err(Failure::Failed)?.remove(&self.name);
        let mark = kept.or(self.start.filter(|start| !start.is_empty()).map(|value| Mark { value, kind }));
        let field = self.field;
        let newer = context.map_rows(input, &schema, move |rows| {
            let values = rows.column(index);
            if values.logical_null_count() > 0 {
                return Err(Diagnostic::error(format!("`{field}` is null, so the row is neither old nor new")));
            }
            let Some(mark) = &mark else { return Ok(rows.clone()) };
            filter_record_batch(rows, &above(values, mark)?).map_err(explain::arrow)
        });
        let start = (newer.batches, None::<Mark>, context.clone(), self.name);
        let watched = stream::try_unfold(start, move |(mut batches, highest, context, name)| async move {
            let Some(rows) = batches.try_next().await? else {
                context.after_success(highest.map(|mark| Effect::Advance { name, mark }));
                return Ok(None);
            };
            let higher =
                highest_of(rows.column(index))?.filter(|new| highest.as_ref().is_none_or(|old| passes(new, old)));
            Ok(Some((rows, (batches, higher.or(highest), context, name))))
        });
        Ok(Flow::new(schema, watched.boxed()))
    }
}

/// Two steps with one name would each skip the rows that the other has seen.
fn require_own_name(context: &Context) -> Result<(), Diagnostic> {
    let name_in = |step: &weft_model::Step| match &step.settings {
        Settings::Watermark(watermark) if !step.disabled && step.computed.is_empty() => Some(watermark.name.clone()),
        _ => None,
    };
    let Some(name) = name_in(&context.pipeline().steps[&context.step]).filter(|name| !name.contains("${")) else {
        return Ok(());
    };
    // Where nothing is kept, as in a test, pipelines cannot disturb each other.
    let matters = |(name, _): &(&String, _)| context.job.state.is_some() || **name == context.job.pipeline;
    for (pipeline, Pipeline { steps, .. }) in context.job.project.pipelines.iter().filter(matters) {
        let is_other = |id| *pipeline != context.job.pipeline || id != &context.step;
        if let Some((id, _)) = steps.iter().find(|(id, step)| is_other(*id) && name_in(step).as_ref() == Some(&name)) {
            let problem = Diagnostic::error(format!("the step {id} of the pipeline {pipeline} has this name too"));
            return Err(problem.advise("Give each watermark its own.").in_setting("/name"));
        }
    }
    Ok(())
}

/// Whether `new` is higher than `old`. One that cannot be compared replaces it.
pub fn passes(new: &Mark, old: &Mark) -> bool {
    above(&value_of(new), old).map_or(true, |above| above.value(0))
}

fn value_of(mark: &Mark) -> ArrayRef {
    let text = StringArray::from(vec![&*mark.value]);
    if mark.kind == Type::Text { Arc::new(text) } else { infer_column(&text) }
}

fn above(values: &ArrayRef, mark: &Mark) -> Result<BooleanArray, Diagnostic> {
    let least = value_of(mark);
    let Some(both) = comparable(values.data_type(), least.data_type()) else {
        let (held, kept) = (type_of(values.data_type()).word(), type_of(least.data_type()).word());
        let problem = Diagnostic::error(format!("the field holds {held}, but the watermark {} is {kept}", mark.value));
        return Err(problem.advise("Cast the field first, or reset the watermark."));
    };
    cmp::gt(&conform(values, &both)?, &Scalar::new(conform(&least, &both)?)).map_err(explain::arrow)
}

fn highest_of(values: &ArrayRef) -> Result<Option<Mark>, Failure> {
    let descending = SortOptions { descending: true, nulls_first: false };
    let Some(row) = sort_to_indices(values, Some(descending), Some(1))?.values().first().copied() else {
        return Ok(None);
    };
    let value = to_text(&values.slice(row as usize, 1))?.value(0).into();
    Ok(Some(Mark { value, kind: type_of(values.data_type()) }))
}
