use arrow::{
    array::{RecordBatch, new_null_array},
    datatypes::DataType,
};
use futures::StreamExt;
use weft_connectors::database::{self, Fault, Gather, Session, Typing, Value};
use weft_model::{
    field::{ValueType, free_name},
    steps::Execute,
};

use super::{Open, rows_or_one};
use crate::{
    databases::{Ask, Conduct, Reader, Script},
    execution::{Context, Mode},
    explain::Failure,
    flow::{Flow, Input, Opened, Shape, has_field, with_column, with_field},
    values::field,
};

const ROWS_CHANGED: &str = "rows_changed";

impl Open for Execute {
    async fn open(self, context: &Context, inputs: Vec<Input>) -> Result<Opened, Failure> {
        let input = match rows_or_one(inputs) {
            Ok(input) => input,
            Err(shape) => return Ok(Opened::without_rows(shape)),
        };
        let script = Script::new(&self.statement, &input.schema, context, "/statement")?;
        let script = if self.returns_rows { script.without_last_semicolon() } else { script };
        let account = context.database_name(&self.account, &input)?;
        if context.mode == Mode::Run {
            let ask = Executing { script, returns_rows: self.returns_rows };
            return Reader { ask, account, keeps_input: !self.returns_rows }.open(context, input).await;
        }
        context.rejects.declare(&input.schema);
        if self.returns_rows {
            return Ok(Opened::without_rows(Shape::Unknown));
        }
        let schema = with_field(
            &input.schema,
            field(free_name(ROWS_CHANGED, |name| has_field(&input.schema, name)), DataType::Int64),
        );
        let untouched = schema.clone();
        let batches = input.batches.map(move |rows| {
            let rows = rows?;
            Ok(with_column(&rows, &untouched, new_null_array(&DataType::Int64, rows.num_rows()))?)
        });
        Ok(Flow::new(schema, batches).into())
    }
}

struct Executing {
    script: Script,
    returns_rows: bool,
}

impl Ask for Executing {
    const CONDUCT: Conduct = Conduct::Writes;

    async fn ask(&mut self, session: &mut Session, row: &RecordBatch, mut answer: Gather) -> database::Result<u64> {
        let dialect = session.dialect();
        let mut statements = self
            .script
            .statements(row, dialect, dialect.splits_scripts())
            .map_err(|problem| Fault::Row(problem.cause.clone()))?;
        let (last, mut changed) = (statements.pop_if(|_| self.returns_rows), 0);
        for statement in &statements {
            changed += session.execute(statement).await?;
        }
        if let Some(last) = last {
            return session.query(&last, answer).await.map(|()| changed);
        }
        answer.start([(ROWS_CHANGED.into(), Typing::of(ValueType::Integer))]);
        answer.push(Value::Integer(changed as i64))?;
        answer.end_row();
        answer.finish().await.map(|()| changed)
    }
}
