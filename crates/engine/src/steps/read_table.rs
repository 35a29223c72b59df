use std::collections::HashMap;

use arrow::array::RecordBatch;
use weft_connectors::database::{self, Comparison, Fault, Gather, Selection, Session, Test};
use weft_model::{
    Diagnostic,
    catalogue::{Column, Table},
    diagnostic::unknown,
    steps::ReadTable,
};

use super::{Open, rows_or_one};
use crate::{
    databases::{Ask, Conduct, Pushdown, Reader, value_for},
    execution::{Context, Mode},
    explain::Failure,
    expression::{Compiled, Template},
    flow::{Input, Opened},
    sources::PREVIEW_ROWS,
};

impl Open for ReadTable {
    async fn open(self, context: &Context, inputs: Vec<Input>) -> Result<Opened, Failure> {
        let input = match rows_or_one(inputs) {
            Ok(input) => input,
            Err(shape) => return Ok(Opened::without_rows(shape)),
        };
        let mut matching = Vec::new();
        for (place, test) in self.matching.iter().enumerate() {
            let column = context.template(&test.column, &input.schema, &format!("/matching/{place}/column"))?;
            matching
                .push((column, context.expression(&test.equals, &input.schema, &format!("/matching/{place}/equals"))?));
        }
        let ask = Selecting {
            table: context.template(&self.table, &input.schema, "/table")?,
            matching,
            columns: self.columns,
            pushdown: if self.keep_input { Pushdown::default() } else { Pushdown::after(context) },
            limit: (context.mode == Mode::Preview).then_some(PREVIEW_ROWS as u64 + 1),
            described: HashMap::new(),
        };
        Reader { ask, account: context.database_name(&self.account, &input)?, keeps_input: self.keep_input }
            .open(context, input)
            .await
    }
}

struct Selecting {
    table: Template,
    matching: Vec<(Template, Compiled)>,
    columns: Vec<String>,
    pushdown: Pushdown,
    limit: Option<u64>,
    /// By account and name.
    described: HashMap<(String, String), Table>,
}

impl Ask for Selecting {
    const CONDUCT: Conduct = Conduct::Reads;

    async fn ask(&mut self, session: &mut Session, row: &RecordBatch, answer: Gather) -> database::Result<u64> {
        let of_row = |problem: Diagnostic| Fault::Row(problem.cause.clone());
        let text = |template: &Template| {
            template.render(row, String::push_str).map(|texts| texts.value(0).to_owned()).map_err(of_row)
        };
        let key = (session.access.name.clone(), text(&self.table)?);
        if !self.described.contains_key(&key) {
            let table = session.table(&key.1).await.map_err(|fault| match fault {
                Fault::Told(_) if self.table.uses_row() => Fault::Row(format!("there is no table `{}`", key.1)),
                Fault::Told(problem) => Fault::Told(problem.in_setting("/table")),
                other => other,
            })?;
            self.described.insert(key.clone(), table);
        }
        let (table, dialect) = (&self.described[&key], session.dialect());
        let column = |name: &str| match table.column(name) {
            Some(column) => Ok(column.clone()),
            None if dialect.is_schemaless() => Ok(Column { name: name.into(), ..Column::default() }),
            None => {
                let mut problem = unknown("column", name, table.columns.iter().map(|column| &*column.name));
                problem.cause += &format!(" in the table `{}`", table.id);
                Err(Fault::Told(problem))
            }
        };
        let tested =
            self.matching.iter().map(|(name, _)| column(&text(name)?)).collect::<database::Result<Vec<_>>>()?;
        let chosen = self.columns.iter().map(|name| column(name)).collect::<database::Result<Vec<_>>>()?;
        let columns = if chosen.is_empty() && !dialect.is_schemaless() { &table.columns } else { &chosen };
        let mut selection =
            Selection { table, columns: columns.iter().collect(), tests: Vec::new(), limit: self.limit };
        for (column, (_, value)) in tested.iter().zip(&self.matching) {
            let values = Vec::from_iter(value_for(&value.evaluate(row).map_err(of_row)?, 0, column, dialect));
            selection.tests.push(Test { column, comparison: Comparison::Equal, values });
        }
        self.pushdown.narrow(&mut selection, dialect);
        session.select(&selection, answer).await.map(|()| 0).map_err(|fault| fault.in_table(&table.id))
    }
}
