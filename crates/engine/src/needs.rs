//! Which of a step's fields the steps after it can use. The others travel as nulls, which cost nothing to carry
//! through a join or a sort, and keep their names, so that no clash or message changes.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use arrow::{array::new_null_array, datatypes::DataType};
use futures::StreamExt;
use parking_lot::Mutex;
use weft_model::{
    Pipeline, Settings, Step, StepId,
    expression::{TokenKind, tokens, unquote},
    pipeline::OnError,
    steps::fields::Change,
};

use crate::{
    execution::{Context, Mode},
    flow::Flow,
    values::{batch_of, field, schema_of},
};

type Names = Arc<HashSet<String>>;

/// For each step of a pipeline, what [`names_after`] gives.
#[derive(Default)]
pub struct Needs(Mutex<HashMap<StepId, Option<Names>>>);

impl Context {
    /// The names that the steps after this one use. `None` if they may use any field, as a preview shows them all.
    pub fn needed(&self) -> Option<Names> {
        let work_out = || names_after(&self.step, self.pipeline()).map(Arc::new);
        (self.mode == Mode::Run)
            .then(|| self.needs.0.lock().entry(self.step.clone()).or_insert_with(work_out).clone())?
    }
}

pub fn without_unused(rows: Flow, names: &HashSet<String>) -> Flow {
    let typed = |old: &arrow::datatypes::FieldRef| {
        if is_among(old.name(), names) { old.data_type().clone() } else { DataType::Null }
    };
    let schema = schema_of(rows.schema.fields().iter().map(|old| field(old.name(), typed(old))));
    let blanked = schema.clone();
    let batches = rows.batches.map(move |batch| {
        let batch = batch?;
        let columns = batch.columns().iter().zip(blanked.fields()).map(|(column, field)| match field.data_type() {
            DataType::Null => new_null_array(&DataType::Null, column.len()),
            _ => column.clone(),
        });
        Ok(batch_of(&blanked, columns.collect(), batch.num_rows())?)
    });
    Flow::new(schema, batches)
}

/// A join or a nested table puts something before a name, so to be a part of one is enough.
pub fn is_among(name: &str, used: &HashSet<String>) -> bool {
    let name = name.to_lowercase();
    used.iter().any(|used| used.contains(&name))
}

/// Every name in the settings that the rows can reach, in lower case. `None` if some step takes whole rows.
fn names_after(source: &StepId, pipeline: &Pipeline) -> Option<HashSet<String>> {
    let (mut names, mut seen, mut pending) = (HashSet::new(), HashSet::new(), vec![source]);
    while let Some(id) = pending.pop() {
        for next in pipeline.wires_from(id).map(|wire| &wire.to.step).filter(|next| seen.insert(*next)) {
            let step = pipeline.steps.get(next)?;
            pending.extend(passes_fields_on(step)?.then_some(next));
            let values = step.settings.to_value();
            for (kind, text) in step.settings.kind().form().walk(&values).iter().filter_map(|found| found.text()) {
                if text.contains("${") {
                    return None;
                }
                let words = tokens(text).into_iter().filter(|_| kind.is_sql()).map(|token| unquote(&text[token.span]));
                names.extend(words.chain([text.into()]).map(|name| name.to_lowercase()));
            }
        }
    }
    Some(names)
}

/// Whether fields that the step does not name are in its output. `None` if it looks at them itself.
fn passes_fields_on(step: &Step) -> Option<bool> {
    match &step.settings {
        _ if step.on_error != OnError::Stop || !step.computed.is_empty() || step.disabled => None,
        Settings::Filter(_) | Settings::Flatten(_) | Settings::Join(_) | Settings::Limit(_) => Some(true),
        Settings::Router(_) | Settings::Sort(_) | Settings::Union(_) => Some(true),
        Settings::Fields(fields) => Some(!fields.changes.iter().any(|change| matches!(change, Change::Keep { .. }))),
        Settings::Group(_) => Some(false),
        Settings::Nest(nest) if !nest.fields.is_empty() => Some(false),
        Settings::Sql(sql) if !takes_whole_rows(&sql.query) => Some(false),
        _ => None,
    }
}

/// Errs on the side of yes. Only `count(*)` and a `*` between two names are known to be harmless.
fn takes_whole_rows(query: &str) -> bool {
    let all = tokens(query);
    let is = |index: usize, word: &str| {
        all.get(index).is_some_and(|token| query[token.span.clone()].eq_ignore_ascii_case(word))
    };
    let is_operand =
        |index: usize| all.get(index).is_some_and(|token| matches!(token.kind, TokenKind::Name | TokenKind::Number));
    (1..all.len()).any(|index| {
        let is_harmless =
            (is(index - 1, "(") && is(index + 1, ")")) || (is_operand(index - 1) && is_operand(index + 1));
        // New names for a table's fields, as in `FROM orders o(a, b)`, go by place.
        let renames = all[index].kind == TokenKind::Function && (is_operand(index - 1) || is(index - 1, "as"));
        (is(index, "*") && !is_harmless) || is(index, "natural") || renames
    })
}
