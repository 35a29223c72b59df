use arrow::datatypes::{DataType, Field};
use weft_formats::types::type_of;
use weft_model::{
    Diagnostic, Type,
    expression::unquote,
    field::free_name,
    steps::{
        Group,
        group::{Aggregate, Total},
        sort::Order,
    },
};

use super::Transform;
use crate::{
    execution::Context,
    explain::Failure,
    expression::Compiled,
    flow::{Flow, Opened, columns_at, fields_at, indices_of},
    query::{self, Strategy},
    sorting::sort_stably,
    values::{batch_of, field, schema_of, word},
};

impl Transform for Group {
    fn transform(self, context: &Context, input: Flow) -> Result<impl Into<Opened>, Failure> {
        if self.by.is_empty() && self.totals.is_empty() {
            return Err(Diagnostic::error("there is nothing to give")
                .advise("Add a field to group by, or a total.")
                .into());
        }
        let keys = indices_of(&input.schema, &self.by, "/by")?;
        let mut fields = fields_at(&input.schema, &keys);
        let mut names: Vec<String> = fields.iter().map(|field| field.name().clone()).collect();
        let mut operands = Vec::new();
        for (place, total) in self.totals.iter().enumerate() {
            let operand = operand_of(total, &input, &format!("/totals/{place}/of"), context)?;
            names.push(name_of(total, &names).map_err(|problem| problem.in_setting(format!("/totals/{place}/name")))?);
            fields.push(field("#operand", operand.data_type.clone()));
            operands.push(operand);
        }
        let sql = sql_for(keys.len(), &self.totals);
        let order = Vec::from_iter((0..keys.len()).map(|key| (key, Order::Ascending)));
        let prepared = schema_of(fields);
        let rows = context.map_rows(input, &prepared.clone(), move |rows| {
            let columns =
                columns_at(rows, &keys).into_iter().map(Ok).chain(operands.iter().map(|of| of.evaluate(rows)));
            batch_of(&prepared, columns.collect::<Result<_, _>>()?, rows.num_rows())
        });
        let plan = query::plan_by_place(&sql, rows.numbered(), context)?;
        let result = query::result_schema(&plan)?;
        let schema =
            schema_of(result.fields().iter().zip(names).map(|(field, name)| Field::clone(field).with_name(name)));
        let strategy = Strategy { parallel: !query::depends_on_order(&plan), ..Strategy::PARALLEL };
        let groups = Flow::later(result, query::execute(plan, strategy, context.clone())).trimmed_to(&schema);
        if order.is_empty() { Ok(groups) } else { sort_stably(groups, &order, context) }
    }
}

fn operand_of(total: &Total, input: &Flow, setting: &str, context: &Context) -> Result<Compiled, Diagnostic> {
    let text = match total.function {
        _ if !total.of.trim().is_empty() => &*total.of,
        Aggregate::Count => "true",
        _ => return Err(Diagnostic::error("this total has no field").advise("Choose one.").in_setting(setting)),
    };
    let operand = context.expression(text, &input.schema, setting)?;
    let needs_number = matches!(total.function, Aggregate::Sum | Aggregate::Average);
    match type_of(&operand.data_type) {
        // Json is read as a number here, where a value that is none can be rejected.
        Type::Json if needs_number => {
            context.expression(&format!("CAST(({text}\n) AS DECIMAL)"), &input.schema, setting)
        }
        kind if needs_number && !kind.is_number() && operand.data_type != DataType::Null => {
            let problem =
                Diagnostic::error(format!("this is {}, and the total needs a number", word(&operand.data_type)));
            Err(problem.advise("Change its type in a Fields step first.").in_setting(setting))
        }
        _ => Ok(operand),
    }
}

fn name_of(total: &Total, taken: &[String]) -> Result<String, Diagnostic> {
    let is_taken = |name: &str| taken.iter().any(|other| other == name);
    if total.name.is_empty() {
        let function = serde_json::to_value(total.function).unwrap_or_default();
        let of = unquote(total.of.trim());
        let words = function.as_str().into_iter().chain(of.split(|c: char| !c.is_alphanumeric()));
        return Ok(free_name(&words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_"), is_taken));
    }
    if is_taken(&total.name) {
        return Err(
            Diagnostic::error(format!("there is already a field `{}`", total.name)).advise("Choose another name.")
        );
    }
    Ok(total.name.to_string())
}

/// The fields are the keys, then each total's operand, then the ordinal.
fn sql_for(keys: usize, totals: &[Total]) -> String {
    let ordinal = keys + totals.len();
    let totals = totals.iter().zip(keys..).map(|(total, of)| {
        let in_order = |function| format!("{function}(c{of} ORDER BY c{ordinal}) FILTER (WHERE c{of} IS NOT NULL)");
        match total.function {
            Aggregate::Sum => format!("sum(c{of})"),
            Aggregate::Count => format!("count(c{of})"),
            Aggregate::CountDistinct => format!("count(DISTINCT c{of})"),
            Aggregate::Average => format!("avg(c{of})"),
            Aggregate::Min => format!("min(c{of})"),
            Aggregate::Max => format!("max(c{of})"),
            Aggregate::First => in_order("first_value"),
            Aggregate::Last => in_order("last_value"),
            Aggregate::List => format!("coalesce({}, [])", in_order("array_agg")),
        }
    });
    let keys: Vec<String> = (0..keys).map(|key| format!("c{key}")).collect();
    let results = keys.iter().cloned().chain(totals).collect::<Vec<_>>().join(", ");
    let grouping = if keys.is_empty() { String::new() } else { format!("GROUP BY {}", keys.join(", ")) };
    format!("SELECT {results} FROM rows {grouping}")
}
