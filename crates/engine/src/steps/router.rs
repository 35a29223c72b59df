use arrow::{
    array::{BooleanArray, RecordBatch},
    buffer::BooleanBuffer,
    compute::{filter_record_batch, not, or},
};
use futures::{StreamExt, TryStreamExt, stream};
use weft_model::{
    Diagnostic,
    pipeline::REJECTS,
    steps::{
        Router,
        router::{OTHERWISE, RouterMode},
    },
};

use super::Transform;
use crate::{
    execution::Context,
    explain::{self, Failure},
    expression::Compiled,
    flow::{Flow, Opened, Shape},
};

impl Transform for Router {
    fn transform(self, context: &Context, input: Flow) -> Result<impl Into<Opened>, Failure> {
        let mut conditions = Vec::new();
        for (place, route) in self.routes.iter().enumerate() {
            let earlier = self.routes[..place].iter().map(|route| &*route.name);
            if earlier.chain([OTHERWISE, REJECTS]).any(|name| name == &*route.name) {
                let problem = Diagnostic::error(format!("there is already a port `{}`", route.name));
                return Err(problem
                    .advise("Give the route another name.")
                    .in_setting(format!("/routes/{place}/name"))
                    .into());
            }
            conditions.push(context.condition(
                &route.condition,
                &input.schema,
                &format!("/routes/{place}/condition"),
            )?);
        }
        let shape = Shape::Known(input.schema.clone());
        let routed = context.route_rows(input, move |rows| route(rows, &conditions, self.mode));
        let batches = routed.map_ok(|ports| stream::iter(ports).enumerate().map(Ok)).try_flatten();
        Ok(Opened::new(shape, batches))
    }
}

fn route(rows: &RecordBatch, conditions: &[Compiled], mode: RouterMode) -> Result<Vec<RecordBatch>, Diagnostic> {
    let keep = |rows: &RecordBatch, wanted: &BooleanArray| filter_record_batch(rows, wanted).map_err(explain::arrow);
    let none_of = |rows: &RecordBatch| BooleanArray::from(BooleanBuffer::new_unset(rows.num_rows()));
    let (mut ports, mut rest, mut taken) = (Vec::new(), rows.clone(), none_of(rows));
    for condition in conditions {
        let matches = condition.holds(&rest)?;
        ports.push(keep(&rest, &matches)?);
        taken = or(&taken, &matches).map_err(explain::arrow)?;
        // A row that has found its route cannot fail a later condition.
        if mode == RouterMode::First {
            rest = keep(&rest, &not(&taken).map_err(explain::arrow)?)?;
            taken = none_of(&rest);
        }
    }
    ports.push(keep(&rest, &not(&taken).map_err(explain::arrow)?)?);
    Ok(ports)
}
