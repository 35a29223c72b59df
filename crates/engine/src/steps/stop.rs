use futures::{TryStreamExt, stream};
use weft_model::{Diagnostic, steps::Stop};

use super::{Open, rows_or_one};
use crate::{
    execution::{Context, Mode},
    explain::Failure,
    flow::{Input, Opened, Shape},
};

impl Open for Stop {
    async fn open(self, context: &Context, inputs: Vec<Input>) -> Result<Opened, Failure> {
        let mut rows = match rows_or_one(inputs) {
            Ok(rows) => rows,
            Err(shape) => return Ok(Opened::without_rows(shape)),
        };
        if self.status.is_some_and(|status| !(400..=599).contains(&status)) {
            return Err(Diagnostic::error("the status of an error is from 400 to 599").in_setting("/status").into());
        }
        let message = context.template(&self.message, &rows.schema, "/message")?;
        let condition = self.condition.filter(|condition| !condition.trim().is_empty());
        let condition = condition.map(|text| context.condition(&text, &rows.schema, "/condition")).transpose()?;
        let context = context.clone();
        let watch = async move {
            while let Some(batch) = rows.batches.try_next().await?.filter(|_| context.mode != Mode::Check) {
                let first = match &condition {
                    Some(condition) => condition.holds(&batch)?.values().set_indices().next(),
                    None => (batch.num_rows() > 0).then_some(0),
                };
                let Some(row) = first else { continue };
                let text = message.render(&batch.slice(row, 1), String::push_str)?;
                if context.mode == Mode::Run {
                    if let Some((exchange, status)) = context.exchange().zip(self.status) {
                        exchange.refuse(status, text.value(0));
                    }
                    return Err(Failure::Failed(Diagnostic::error(text.value(0))));
                }
                context.note(Diagnostic::warning(format!("a run would stop here: {}", text.value(0))));
                break;
            }
            Ok(stream::empty())
        };
        Ok(Opened::new(Shape::Empty, stream::once(watch).try_flatten()))
    }
}
