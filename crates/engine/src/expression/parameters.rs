//! The values of a run's parameters and variables.

use std::sync::Arc;

use arrow::{
    array::{ArrayRef, StringArray},
    datatypes::{DataType, Date32Type},
};
use chrono::{DateTime, Utc};
use datafusion::common::ScalarValue;
use indexmap::IndexMap;
use weft_formats::{read::infer_column, spell::to_text, types};
use weft_model::{
    Diagnostic, Pipeline, Step,
    diagnostic::unknown,
    expression::{Piece, Token, pieces, tokens},
    field::{ValueType, position_of},
    project::{Parameter, ParameterType},
    steps::run_mapping::Argument,
};

use super::{Compiled, lone_row, reuse::Kept};
use crate::{Job, explain, values};

#[derive(Clone, Debug)]
pub struct Parameters {
    values: Arc<IndexMap<String, ScalarValue>>,
    /// The required parameters that have no value. They are null, which is enough for a check.
    pub missing: Vec<String>,
    /// What `now()` gives throughout the run.
    pub started: DateTime<Utc>,
    /// The project's variables, which a child sees even where a parameter hides them here.
    variables: Arc<IndexMap<String, ScalarValue>>,
    /// The parameters whose values a caller took from its rows.
    from_rows: Vec<String>,
    /// The expressions that the run's children have compiled.
    for_children: Arc<Kept>,
    /// The same, in a child or in a pipeline that runs often.
    pub(super) kept: Option<Arc<Kept>>,
}

/// What a caller gives for a parameter.
pub struct Given<'a> {
    pub name: &'a str,
    /// One value, or `None` where a check cannot know it.
    pub value: Option<ArrayRef>,
    /// Whether it comes from a row.
    pub is_data: bool,
}

impl Parameters {
    /// A parameter hides a variable of the same name, and takes the variable's value if it has no other.
    pub fn of(job: &Job, pipeline: &Pipeline) -> Result<Self, Diagnostic> {
        let declared = pipeline.parameters.keys().map(String::as_str);
        if let Some(name) = job.parameters.keys().find(|name| !pipeline.parameters.contains_key(*name)) {
            return Err(unknown("parameter", name, declared));
        }
        let variables = job.project.variables_in(job.environment.as_deref())?;
        let mut values = IndexMap::new();
        for (name, variable) in &variables {
            values.insert(name.clone(), parse("variable", name, variable.kind, Some(&variable.value))?);
        }
        let (mut missing, unhidden) = (Vec::new(), Arc::new(values.clone()));
        for (name, parameter) in &pipeline.parameters {
            let variable = variables.get(name).map(|variable| &variable.value);
            let text = job.parameters.get(name).or(parameter.default.as_ref()).or(variable);
            missing.extend(text.is_none().then(|| name.clone()));
            values.insert(name.clone(), parse("parameter", name, parameter.kind, text.map(String::as_str))?);
        }
        let kept = job.plans.as_ref().map(|plans| plans.expressions.clone());
        Ok(Self {
            values: Arc::new(values),
            missing,
            started: Utc::now(),
            variables: unhidden,
            from_rows: job.from_caller.clone(),
            for_children: kept.clone().unwrap_or_default(),
            kept,
        })
    }

    /// The parameters of a pipeline that this one runs.
    pub fn for_call(&self, declared: &IndexMap<String, Parameter>, given: &[Given]) -> Result<Self, Diagnostic> {
        let (mut values, mut missing, mut from_rows) = ((*self.variables).clone(), Vec::new(), Vec::new());
        for (name, Parameter { kind, default, .. }) in declared {
            let is_own = |value: &&ScalarValue| default.is_none() || self.variables.get(name) != Some(value);
            let inherited = || {
                let value = self.values.get(name).filter(is_own)?.to_array().ok();
                Some((value.filter(|_| !self.missing.contains(name)), self.from_rows.contains(name)))
            };
            let given = given.iter().find(|given| given.name == name).map(|given| (given.value.clone(), given.is_data));
            let source = given.or_else(inherited);
            from_rows.extend(source.as_ref().is_some_and(|(_, is_data)| *is_data).then(|| name.clone()));
            let value = match source {
                Some((Some(value), _)) => convert(name, *kind, &value),
                Some((None, _)) => {
                    missing.push(name.clone());
                    parse("parameter", name, *kind, None)
                }
                None if default.is_some() => parse("parameter", name, *kind, default.as_deref()),
                None => Err(Diagnostic::error(format!("the child's parameter `{name}` has no value"))
                    .advise("Give it one here.")),
            };
            values.insert(name.clone(), value.map_err(|problem| problem.in_setting("/parameters"))?);
        }
        let (variables, for_children) = (self.variables.clone(), self.for_children.clone());
        let kept = Some(for_children.clone());
        Ok(Self { values: Arc::new(values), missing, started: self.started, variables, from_rows, for_children, kept })
    }

    /// Whether the expression names a parameter whose value a caller took from its rows.
    pub fn comes_from_rows(&self, sql: &str) -> bool {
        let is_one = |name: &str| self.from_rows.iter().any(|known| known.to_lowercase() == name.to_lowercase());
        !self.from_rows.is_empty()
            && tokens(sql).into_iter().any(|token| is_one(sql[token.span].trim_start_matches('$')))
    }

    /// The values as one would type them. Those that are null are left out.
    pub fn spelled<'a>(&self, names: impl Iterator<Item = &'a String>) -> IndexMap<String, String> {
        let spell = |name: &String| {
            let value = self.values.get(name)?.to_array().ok()?;
            let texts = if *value.data_type() == types::JSON {
                arrow::compute::cast(&value, &types::TEXT).ok()?
            } else {
                value
            };
            Some((name.clone(), to_text(&texts).ok()?.iter().next()??.into()))
        };
        names.filter_map(spell).collect()
    }

    /// The parameters of a mapping that this pipeline runs.
    pub fn for_child(
        &self,
        declared: &IndexMap<String, Parameter>,
        arguments: &[Argument],
    ) -> Result<Self, Diagnostic> {
        let mut given = IndexMap::new();
        for (place, Argument { name, value }) in arguments.iter().enumerate() {
            if !declared.contains_key(name) {
                return Err(unknown("parameter", name, declared.keys().map(String::as_str))
                    .in_setting(format!("/parameters/{place}/name")));
            }
            let value =
                Compiled::new(value, lone_row().schema_ref(), self).and_then(|value| value.evaluate(&lone_row()));
            given.insert(name, value.map_err(|problem| problem.in_setting(format!("/parameters/{place}/value")))?);
        }
        let mut values = (*self.values).clone();
        for (name, parameter) in declared {
            let inherited = self.values.get(name).and_then(|value| value.to_array().ok());
            let text = match given.get(name).or(inherited.as_ref()) {
                Some(value) => to_text(value)?.iter().flatten().next().map(String::from),
                // Paths say where the mapping's own files are, and those are not used.
                None if parameter.default.is_some() || parameter.kind == ParameterType::Path => {
                    parameter.default.clone()
                }
                None => {
                    let problem = Diagnostic::error(format!("the mapping's parameter `{name}` has no value"));
                    return Err(problem.advise("Give it one here.").in_setting("/parameters"));
                }
            };
            values.insert(name.clone(), parse("parameter", name, parameter.kind, text.as_deref())?);
        }
        Ok(Self { values: Arc::new(values), ..self.clone() })
    }

    pub fn get(&self, name: &str) -> Result<&ScalarValue, Diagnostic> {
        let names = self.values.keys().map(String::as_str);
        position_of(name, names.clone())
            .map(|index| &self.values[index])
            .ok_or_else(|| unknown("parameter", name, names))
    }

    /// What `now()` and `today()` give.
    pub(super) fn clock(&self) -> [ScalarValue; 2] {
        let now = ScalarValue::TimestampMicrosecond(Some(self.started.timestamp_micros()), Some("+00:00".into()));
        [now, ScalarValue::Date32(Some(Date32Type::from_naive_date(self.started.date_naive())))]
    }

    pub fn ask_for(name: &str) -> Diagnostic {
        Diagnostic::error(format!("the parameter `{name}` has no value"))
            .advise(format!("Give it one in the Parameters panel, or with `-p {name}=...`."))
    }

    /// Whether the step's settings depend on a parameter that has no value. In an expression, its type is enough.
    pub fn is_missing_for(&self, step: &Step) -> bool {
        let names_one = |sql: &str| {
            let named =
                |token: Token| self.missing.iter().any(|name| name == sql[token.span.clone()].trim_start_matches('$'));
            tokens(sql).into_iter().any(named)
        };
        let embeds_one = |text: &str| {
            pieces(text)
                .into_iter()
                .any(|piece| matches!(piece, Piece::Embedded(span) if names_one(&text[span.clone()])))
        };
        let values = step.settings.to_value();
        let mut texts = step.settings.kind().form().walk(&values).into_iter().filter_map(|found| found.text());
        step.computed.values().any(|sql| names_one(sql)) || texts.any(|(kind, text)| !kind.is_sql() && embeds_one(text))
    }

    pub fn has_exactly(&self, name: &str) -> bool {
        self.values.contains_key(name)
    }
}

/// A value that a caller gave, in the parameter's type. Text is read as if it had been typed.
fn convert(name: &str, kind: ParameterType, value: &ArrayRef) -> Result<ScalarValue, Diagnostic> {
    let fitting = match (kind, value.data_type()) {
        (ParameterType::Text | ParameterType::Path, &types::TEXT)
        | (ParameterType::Integer, DataType::Int64)
        | (ParameterType::Decimal, DataType::Decimal128(..))
        | (ParameterType::Boolean, DataType::Boolean)
        | (ParameterType::Date, DataType::Date32)
        | (ParameterType::Timestamp, DataType::Timestamp(..)) => value.clone(),
        (ParameterType::Json, other) if *other != types::TEXT => values::cast(value, &types::JSON, None)?,
        _ => return parse("parameter", name, kind, to_text(value)?.iter().flatten().next()),
    };
    ScalarValue::try_from_array(&fitting, 0).map_err(explain::datafusion)
}

/// Whether the text, as typed, is a value of the parameter's type.
pub fn check_parameter(name: &str, kind: ParameterType, text: &str) -> Result<(), Diagnostic> {
    parse("parameter", name, kind, Some(text)).map(drop)
}

fn parse(what: &str, name: &str, kind: ParameterType, text: Option<&str>) -> Result<ScalarValue, Diagnostic> {
    let to = match kind {
        ParameterType::Text | ParameterType::Path => return Ok(ScalarValue::Utf8(text.map(String::from))),
        ParameterType::Integer => ValueType::Integer,
        ParameterType::Decimal => ValueType::Decimal,
        ParameterType::Boolean => ValueType::Boolean,
        ParameterType::Date => ValueType::Date,
        ParameterType::Timestamp => ValueType::Timestamp,
        ParameterType::Json => ValueType::Json,
    };
    let texts = StringArray::from(vec![text.filter(|text| !text.is_empty())]);
    // The value keeps the places and the zone that it was typed with.
    let data_type = match to {
        ValueType::Timestamp => match infer_column(&texts).data_type() {
            zoned @ DataType::Timestamp(_, Some(_)) => zoned.clone(),
            _ => types::TIMESTAMP,
        },
        ValueType::Decimal => values::cast_target(infer_column(&texts).data_type(), to),
        _ => types::data_type(to),
    };
    let value = values::cast(&(Arc::new(texts) as ArrayRef), &data_type, None).map_err(|mut problem| {
        problem.cause = format!("the {what} `{name}` is of type {}: {}", values::word(&data_type), problem.cause);
        problem.advise("Give it a value of that type.")
    })?;
    ScalarValue::try_from_array(&value, 0).map_err(explain::datafusion)
}
