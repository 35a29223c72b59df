use weft_model::steps::{WriteTable, write_table::WriteMode};

use super::{Open, only};
use crate::{
    databases::{Load, preview_load},
    execution::{Context, Mode},
    explain::Failure,
    flow::{Flow, Input, Opened, Shape, index_of, indices_of},
    values::schema_of,
};

impl Open for WriteTable {
    async fn open(self, context: &Context, inputs: Vec<Input>) -> Result<Opened, Failure> {
        let input = match only(inputs) {
            Ok(input) => input,
            // With no rows, the table must not go on showing those of an earlier run.
            Err(Shape::Empty) if self.mode == WriteMode::Replace && context.mode == Mode::Run => {
                let load = Load::new(self, Flow::of(schema_of([]), Vec::new()), context);
                return Ok(load.map_or(Opened::without_rows(Shape::Empty), Load::enlist));
            }
            Err(shape) => return Ok(Opened::without_rows(shape)),
        };
        indices_of(&input.schema, &self.keys, "/keys")?;
        self.identity
            .iter()
            .filter(|name| !name.is_empty())
            .try_for_each(|name| index_of(&input.schema, name, "/identity").map(drop))?;
        for (place, parent) in self.parents.iter().enumerate() {
            index_of(&input.schema, &parent.field, &format!("/parents/{place}/field"))?;
        }
        context.rejects.declare(&input.schema);
        let load = Load::new(self, input, context)?;
        match context.mode {
            Mode::Run => Ok(load.enlist()),
            _ => Ok(preview_load(load).await?.into()),
        }
    }
}
