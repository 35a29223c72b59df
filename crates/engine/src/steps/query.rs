use arrow::array::RecordBatch;
use weft_connectors::database::{self, Fault, Gather, Session};
use weft_model::steps::Query;

use super::{Open, rows_or_one};
use crate::{
    databases::{Ask, Conduct, Reader, Script},
    execution::Context,
    explain::Failure,
    flow::{Input, Opened},
};

impl Open for Query {
    async fn open(self, context: &Context, inputs: Vec<Input>) -> Result<Opened, Failure> {
        let input = match rows_or_one(inputs) {
            Ok(input) => input,
            Err(shape) => return Ok(Opened::without_rows(shape)),
        };
        let ask = Querying(Script::new(&self.query, &input.schema, context, "/query")?.without_last_semicolon());
        Reader { ask, account: context.database_name(&self.account, &input)?, keeps_input: self.keep_input }
            .open(context, input)
            .await
    }
}

struct Querying(Script);

impl Ask for Querying {
    const CONDUCT: Conduct = Conduct::MustNotWrite;

    async fn ask(&mut self, session: &mut Session, row: &RecordBatch, answer: Gather) -> database::Result<u64> {
        let statements =
            self.0.statements(row, session.dialect(), false).map_err(|problem| Fault::Row(problem.cause.clone()))?;
        session.query(&statements.into_iter().next().unwrap_or_default(), answer).await.map(|()| 0)
    }
}
