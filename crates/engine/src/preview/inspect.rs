//! What the designer asks of a finished preview.

use arrow::array::{Array, AsArray, RecordBatch};
use weft_formats::types::{fields_of, type_of};
use weft_model::{
    Diagnostic, Port, Settings, StepId, Type,
    form::TextKind,
    preview::{Cell, Evaluation, Page},
};

use super::{Preview, cells::cells_of, problem_of, profile::profile};
use crate::{
    expression::{Compiled, Parameters, Template, check_syntax, lone_row},
    files::push_to_name,
    rejects::isolate,
    steps::{check_query, rows_before},
};

impl Preview {
    /// All of a port's previewed rows, if they could be worked out.
    pub fn rows(&self, port: &Port) -> Option<&RecordBatch> {
        self.ports.get(port)?.rows.as_ref()
    }

    pub fn page(&self, port: &Port, offset: usize, count: usize) -> Option<Page> {
        let captured = self.ports.get(port)?;
        let Some(all) = &captured.rows else {
            let fields = fields_of(captured.shape.schema()?.fields());
            return Some(Page { profiles: vec![Default::default(); fields.len()], fields, ..Page::default() });
        };
        let offset = offset.min(all.num_rows());
        let shown = all.slice(offset, count.min(all.num_rows() - offset));
        let mut columns: Vec<_> = shown.columns().iter().map(|column| cells_of(column).into_iter()).collect();
        Some(Page {
            fields: fields_of(all.schema_ref().fields()),
            profiles: captured.profiles.get_or_init(|| all.columns().iter().map(profile).collect()).clone(),
            offset,
            rows: (0..shown.num_rows()).map(|_| columns.iter_mut().filter_map(Iterator::next).collect()).collect(),
            available: all.num_rows(),
        })
    }

    /// Tries a setting's text on the rows that reach a step. `setting` is its JSON pointer.
    pub fn evaluate(
        &self,
        step: &StepId,
        setting: &str,
        kind: TextKind,
        text: &str,
        row: usize,
    ) -> Result<Evaluation, Diagnostic> {
        let unknown = Evaluation { kind: Type::Null, value: None, matches: None, rows: 0 };
        let Some(parameters) = &self.parameters else { return Ok(unknown) };
        if kind == TextKind::Query {
            let inputs = self.inputs_of(step);
            return match inputs.iter().all(|input| input.shape.schema().is_some()) {
                true => check_query(text, &inputs, parameters).map_err(problem_of),
                false => check_syntax(text, true, parameters),
            }
            .map(|()| unknown);
        }
        let Some(rows) = self.rows_for(step, setting, parameters) else {
            return if kind.is_sql() { check_syntax(text, false, parameters).map(|()| unknown) } else { Ok(unknown) };
        };
        let one = rows.slice(row.min(rows.num_rows().saturating_sub(1)), rows.num_rows().min(1));
        let counted = Evaluation { rows: rows.num_rows() as u64, ..unknown };
        if !kind.is_sql() {
            let template = Template::new(text, rows.schema_ref(), parameters)?;
            let one = if template.uses_row() { one } else { lone_row() };
            let texts =
                template.render(&one, if kind == TextKind::TargetPath { push_to_name } else { String::push_str })?;
            let value = texts.iter().flatten().next().map(|text| Cell::Text(text.into()));
            return Ok(Evaluation { kind: Type::Text, value, ..counted });
        }
        let compile = if kind == TextKind::Condition { Compiled::condition } else { Compiled::new };
        let compiled = compile(text, rows.schema_ref(), parameters)?;
        let matches = (kind == TextKind::Condition).then(|| {
            let parts = isolate(rows.num_rows(), |range| compiled.evaluate(&rows.slice(range.start, range.len())));
            parts.filter_map(|(_, part)| part.ok()).map(|part| part.as_boolean().true_count() as u64).sum()
        });
        let value = cells_of(&compiled.evaluate(&one)?).pop();
        Ok(Evaluation { kind: type_of(&compiled.data_type), value, matches, ..counted })
    }

    /// The rows that a setting's expression sees, if their fields are known.
    fn rows_for(&self, id: &StepId, setting: &str, parameters: &Parameters) -> Option<RecordBatch> {
        let step = self.pipeline.steps.get(id)?;
        let feeder = match self.feeders(id).first() {
            _ if step.computed.contains_key(setting) => return Some(lone_row()),
            None if step.settings.kind().about().family == weft_model::steps::Family::Source => {
                return self.own_rows(id, &step.settings);
            }
            first => first?.1?,
        };
        let rows = feeder.rows.clone().unwrap_or(RecordBatch::new_empty(feeder.shape.schema()?.clone()));
        match &step.settings {
            Settings::Fields(fields) => rows_before(fields, setting, &rows, parameters)
                .or_else(|_| rows_before(fields, setting, &rows.slice(0, 0), parameters))
                .ok(),
            _ => Some(rows),
        }
    }

    /// A Rows step's expressions may use its other fields.
    fn own_rows(&self, id: &StepId, settings: &Settings) -> Option<RecordBatch> {
        let own = self
            .ports
            .get(&Port::new(id.clone(), weft_model::pipeline::OUT))
            .and_then(|captured| captured.rows.clone());
        own.filter(|rows| matches!(settings, Settings::Rows(_)) && !rows.columns().iter().any(Array::is_empty))
            .or(Some(lone_row()))
    }
}
