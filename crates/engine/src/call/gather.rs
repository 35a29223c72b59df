//! The rows that many child runs, calls or queries gave. Their fields are known only when the last has ended.

use std::sync::Arc;

use arrow::{
    compute::concat_batches,
    datatypes::{Schema, SchemaRef},
};
use futures::{StreamExt, stream};

use super::PortRows;
use crate::{
    explain::Failure,
    flow::{Batches, Shape},
    stash::{Held, Spool, Stash},
    values::{conform_batch, unite_fields},
};

/// Small batches are joined once there are this many, so that each call leaves next to nothing behind.
const MOST_SMALL: usize = 256;
const SMALL_ROWS: usize = 256;

#[derive(Default)]
pub struct Gathered {
    shape: Option<Shape>,
    batches: Vec<Held>,
    /// They all have the fields `small_schema`.
    small: Vec<Held>,
    small_schema: Option<SchemaRef>,
}

impl Gathered {
    pub fn add(&mut self, PortRows { shape, rows, .. }: PortRows, stash: &Arc<Stash>) -> Result<(), Failure> {
        self.shape = Some(match (self.shape.take(), shape) {
            (Some(Shape::Known(a)), Shape::Known(b)) if a != b => {
                Shape::Known(Schema::new(unite_fields([a.fields(), b.fields()])).into())
            }
            (Some(Shape::Unknown), _) | (_, Shape::Unknown) => Shape::Unknown,
            (Some(kept @ Shape::Known(_)), _) | (Some(kept @ Shape::Off), Shape::Empty) => kept,
            (_, shape) => shape,
        });
        for held in Arc::into_inner(rows.0).expect("a child hands its rows to one caller") {
            let schema = Some(held.schema.clone());
            if held.rows > SMALL_ROWS || self.small.len() >= MOST_SMALL || self.small_schema != schema {
                self.join_small(stash)?;
                self.small_schema = schema;
            }
            if held.rows > SMALL_ROWS { &mut self.batches } else { &mut self.small }.push(held);
        }
        Ok(())
    }

    pub fn add_rows(&mut self, rows: Held, stash: &Arc<Stash>) -> Result<(), Failure> {
        let shape = Shape::Known(rows.schema.clone());
        self.add(PortRows { port: String::new(), shape, rows: Spool(Arc::new(vec![rows])) }, stash)
    }

    fn join_small(&mut self, stash: &Arc<Stash>) -> Result<(), Failure> {
        let small = self.small.drain(..).map(|held| held.get()).collect::<Result<Vec<_>, _>>()?;
        if let Some(first) = small.first() {
            self.batches.push(stash.put(concat_batches(first.schema_ref(), &small)?)?);
        }
        Ok(())
    }

    /// The rows in the order of the calls, united by field name.
    pub fn finish(mut self, otherwise: Shape, stash: &Arc<Stash>) -> Result<(Shape, Batches), Failure> {
        self.join_small(stash)?;
        let shape = self.shape.unwrap_or(otherwise);
        let Some(schema) = shape.schema().cloned() else { return Ok((shape, stream::empty().boxed())) };
        let united = self.batches.into_iter().map(move |held| Ok(conform_batch(&held.get()?, &schema)?));
        Ok((shape, stream::iter(united).boxed()))
    }
}
