//! The values of a run's parameters and variables.

use std::sync::Arc;

use arrow::{
    array::{ArrayRef, StringArray},
    datatypes::DataType,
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

use super::{Compiled, lone_row};
use crate::{Job, explain, values};

#[derive(Clone, Debug)]
pub struct Parameters {
    values: Arc<IndexMap<String, ScalarValue>>,
    /// The required parameters that have no value. They are null, which is enough for a check.
    pub missing: Vec<String>,
    /// What `now()` gives throughout the run.
    pub started: DateTime<Utc>,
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
        let mut missing = Vec::new();
        for (name, parameter) in &pipeline.parameters {
            let variable = variables.get(name).map(|variable| &variable.value);
            let text = job.parameters.get(name).or(parameter.default.as_ref()).or(variable);
            missing.extend(text.is_none().then(|| name.clone()));
            values.insert(name.clone(), parse("parameter", name, parameter.kind, text.map(String::as_str))?);
        }
        Ok(Self { values: Arc::new(values), missing, started: Utc::now() })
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

fn parse(what: &str, name: &str, kind: ParameterType, text: Option<&str>) -> Result<ScalarValue, Diagnostic> {
    let to = match kind {
        ParameterType::Text | ParameterType::Path => ValueType::Text,
        ParameterType::Integer => ValueType::Integer,
        ParameterType::Decimal => ValueType::Decimal,
        ParameterType::Boolean => ValueType::Boolean,
        ParameterType::Date => ValueType::Date,
        ParameterType::Timestamp => ValueType::Timestamp,
        ParameterType::Json => ValueType::Json,
    };
    let texts = StringArray::from(vec![text.filter(|text| to == ValueType::Text || !text.is_empty())]);
    // The value keeps the places and the zone that it was typed with.
    let data_type = match (to, infer_column(&texts).data_type()) {
        (ValueType::Timestamp, zoned @ DataType::Timestamp(_, Some(_))) => zoned.clone(),
        (ValueType::Decimal, plain) => values::cast_target(plain, to),
        _ => types::data_type(to),
    };
    let value = values::cast(&(Arc::new(texts) as ArrayRef), &data_type, None).map_err(|mut problem| {
        problem.cause = format!("the {what} `{name}` is of type {}: {}", values::word(&data_type), problem.cause);
        problem.advise("Give it a value of that type.")
    })?;
    ScalarValue::try_from_array(&value, 0).map_err(explain::datafusion)
}
