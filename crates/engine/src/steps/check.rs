use std::collections::BTreeMap;

use arrow::{
    array::{BooleanArray, Datum, RecordBatch, Scalar},
    compute::kernels::cmp,
    datatypes::Schema,
    error::ArrowError,
};
use weft_formats::{spell::to_text, types::type_of};
use weft_model::{
    Diagnostic,
    steps::{
        Check,
        check::{Pattern, Rule},
    },
};

use super::{
    Open,
    demands::{missing, regex, require},
    only,
    sample::hold_counted,
};
use crate::{
    execution::{Context, Mode},
    explain::Failure,
    faults::{is_null, spell_values},
    flow::{Flow, Input, Opened, Shape, index_of, indices_of},
    partitions::{marks, with_repeats},
    rejects::Failed,
    values::{conform, quote, typed, unite, word},
};

/// Gives the rows that break one rule, each with the reason.
type Test = Box<dyn Fn(&RecordBatch) -> Result<Vec<(usize, String)>, Failure> + Send + Sync>;

impl Open for Check {
    async fn open(self, context: &Context, inputs: Vec<Input>) -> Result<Opened, Failure> {
        let counts = context.mode == Mode::Run && self.rules.iter().any(|rule| matches!(rule, Rule::RowCount { .. }));
        let mut rows = match only(inputs) {
            Ok(rows) => rows,
            Err(Shape::Empty) if counts => {
                return check_count(&self.rules, 0).map(|()| Opened::without_rows(Shape::Empty));
            }
            Err(shape) => return Ok(Opened::without_rows(shape)),
        };
        let schema = rows.schema.clone();
        if counts {
            // No row passes before the count is known, so a later step that stops reading cannot get around it.
            let (rules, context, batches) = (self.rules.clone(), context.clone(), rows.batches);
            rows = Flow::later(schema.clone(), async move {
                let (held, count) = hold_counted(batches, &context).await?;
                check_count(&rules, count).map(|()| held.replay())
            });
        }
        let mut tests = Vec::new();
        for (at, rule) in self.rules.iter().enumerate() {
            let setting = format!("/rules/{at}");
            let places = |fields| indices_of(&schema, fields, &format!("{setting}/fields"));
            let made = match rule {
                Rule::NotNull { fields } => places(fields)?.into_iter().map(not_null).collect(),
                Rule::Unique { fields } => {
                    let (key, repeats) = (places(fields)?, rows.schema.fields().len());
                    rows = with_repeats(rows, &key, context);
                    vec![unique(key, repeats)]
                }
                Rule::Range { fields, min, max } => range(&schema, &places(fields)?, min, max, &setting)?,
                Rule::Pattern { field, is, regex } => {
                    vec![pattern(index_of(&schema, field, &format!("{setting}/field"))?, *is, regex, &setting)?]
                }
                Rule::RowCount { min: None, max: None } => return Err(no_limit(&setting).into()),
                Rule::RowCount { .. } => Vec::new(),
            };
            tests.extend(made.into_iter().map(|test| (setting.clone(), test)));
        }
        Ok(context.sift(rows, &schema, move |rows| faults(&tests, rows)).trimmed_to(&schema).into())
    }
}

fn faults(tests: &[(String, Test)], rows: &RecordBatch) -> Result<Failed, Failure> {
    let mut failed: BTreeMap<usize, Diagnostic> = BTreeMap::new();
    for (setting, test) in tests {
        for (row, reason) in test(rows)? {
            let first = || Diagnostic::error(&reason).advise("Correct the row or the rule.").in_setting(setting);
            failed.entry(row).and_modify(|problem| problem.cause += &format!("; {reason}")).or_insert_with(first);
        }
    }
    Ok(failed.into_iter().collect())
}

fn no_limit(setting: &str) -> Diagnostic {
    missing("limit", "Fill in \"At least\", \"At most\" or both.", setting)
}

fn check_count(rules: &[Rule], count: u64) -> Result<(), Failure> {
    for (at, rule) in rules.iter().enumerate() {
        let (wanted, limit, key) = match *rule {
            Rule::RowCount { min: Some(min), .. } if count < min => ("at least", min, "min"),
            Rule::RowCount { max: Some(max), .. } if count > max => ("at most", max, "max"),
            _ => continue,
        };
        let problem = Diagnostic::error(format!("the number of rows is {count}, and must be {wanted} {limit}"));
        return Err(Failure::Failed(
            problem.advise("Correct the input or the rule.").in_setting(format!("/rules/{at}/{key}")),
        ));
    }
    Ok(())
}

fn not_null(place: usize) -> Test {
    Box::new(move |rows| {
        let nulls = (0..rows.num_rows()).filter(|row| is_null(rows, place, *row));
        Ok(nulls.map(|row| (row, format!("`{}` is null", rows.schema_ref().field(place).name()))).collect())
    })
}

fn unique(key: Vec<usize>, repeats: usize) -> Test {
    Box::new(move |rows| {
        let repeats = marks(rows, repeats).values().set_indices();
        let with_key = repeats.filter(|row| !key.iter().any(|place| is_null(rows, *place, *row)));
        Ok(with_key.map(|row| (row, format!("an earlier row also has {}", spell_values(rows, &key, row)))).collect())
    })
}

fn range(schema: &Schema, places: &[usize], min: &str, max: &str, setting: &str) -> Result<Vec<Test>, Diagnostic> {
    type Beyond = fn(&dyn Datum, &dyn Datum) -> Result<BooleanArray, ArrowError>;
    let limits = [(min, "min", "below", cmp::lt as Beyond), (max, "max", "above", cmp::gt)];
    if limits.iter().all(|(text, ..)| text.trim().is_empty()) {
        return Err(no_limit(setting));
    }
    let mut tests: Vec<Test> = Vec::new();
    for &place in places {
        let (field, own) = (schema.field(place), schema.field(place).data_type());
        require(
            type_of(own).is_number() || own.is_temporal(),
            field,
            "a number, date or time",
            &format!("{setting}/fields"),
        )?;
        for (text, key, side, beyond) in limits.into_iter().filter(|(text, ..)| !text.trim().is_empty()) {
            let limit = typed(text, own).map_err(|problem| {
                problem
                    .advise(format!("`{}` is {}: type such a value.", field.name(), word(own)))
                    .in_setting(format!("{setting}/{key}"))
            })?;
            let (common, fault) = (unite(own, limit.data_type()), format!("{side} {}", text.trim()));
            let limit = Scalar::new(conform(&limit, &common)?);
            tests.push(Box::new(move |rows| {
                let outside = beyond(&conform(rows.column(place), &common)?, &limit)?;
                Ok(reasons(rows, place, outside.iter(), &fault))
            }));
        }
    }
    Ok(tests)
}

fn pattern(place: usize, is: Pattern, own: &str, setting: &str) -> Result<Test, Diagnostic> {
    let setting = format!("{setting}/regex");
    let (pattern, fault) = match is {
        Pattern::Regex if own.is_empty() => return Err(missing("regular expression", "Type it in.", &setting)),
        // On its own first, because `a)(b` would be sound between the brackets below.
        Pattern::Regex => regex(own, false, &setting).map(|_| (own, format!("not of the form `{own}`")))?,
        _ if !own.is_empty() => {
            let problem = Diagnostic::error("this regular expression would not be used");
            return Err(problem.advise("Clear it, or choose \"Regex\".").in_setting(setting));
        }
        Pattern::Digits => ("[0-9]+", "not only digits".into()),
        Pattern::Letters => (r"[\p{L}\p{M}]+", "not only letters".into()),
        Pattern::LettersOrDigits => (r"[\p{L}\p{M}0-9]+", "not only letters and digits".into()),
        Pattern::Email => (r"[^@\s,;<>]+@[^@\s,;<>.]+(\.[^@\s,;<>.]+)+", "not an email address".into()),
        Pattern::NotBlank => (r"(?s).*\S.*", "blank".into()),
    };
    let whole = regex(&format!("^(?:{pattern})$"), false, &setting)?;
    Ok(Box::new(move |rows| {
        let texts = to_text(rows.column(place))?;
        Ok(reasons(rows, place, texts.iter().map(|text| text.map(|text| !whole.is_match(text))), &fault))
    }))
}

fn reasons(
    rows: &RecordBatch,
    place: usize,
    breaks: impl Iterator<Item = Option<bool>>,
    fault: &str,
) -> Vec<(usize, String)> {
    let name = rows.schema_ref().field(place).name();
    let broken = breaks.enumerate().filter(|(_, breaks)| *breaks == Some(true));
    broken
        .map(|(row, _)| (row, format!("`{name}` is `{}`, which is {fault}", quote(rows.column(place), row))))
        .collect()
}
