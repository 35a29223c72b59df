//! The right input is indexed by key, and the left one streams past it, so the rows come in the left one's order.
//! DataFusion's joins would need a sort of the whole result for that.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use arrow::{
    array::{ArrayRef, RecordBatch, UInt32Array, new_null_array},
    datatypes::{DataType, SchemaRef},
};
use futures::{StreamExt, TryStreamExt, stream};
use weft_model::{
    Diagnostic,
    steps::{Join, join::JoinType},
};

use super::{Open, flatten::without_clashes, no_rows};
use crate::{
    execution::Context,
    explain::Failure,
    flow::{BATCH_ROWS, Batches, Flow, Input, Opened, Shape, fields_at, index_of, others, parallel, with_field},
    keys::{Groups, Keys},
    needs::without_unused,
    scatter::{gather, parts_for, scatter},
    sorting::restore_order,
    values::{batch_of, comparable, conform, field, schema_of, take_values, word},
};

impl Open for Join {
    async fn open(self, context: &Context, inputs: Vec<Input>) -> Result<Opened, Failure> {
        use JoinType::*;
        let without_rows = no_rows(&inputs);
        let Ok([left, right]) = <[Input; 2]>::try_from(inputs) else { return Ok(Opened::without_rows(Shape::Unknown)) };
        let right_name = right.name.clone();
        Ok(match (left.into_flow(), right.into_flow(), self.kind) {
            (Some(mut left), Some(mut right), _) => {
                if let Some(mut names) = context.needed().map(Arc::unwrap_or_clone) {
                    names.extend(self.keys.iter().flat_map(|key| [key.left.to_lowercase(), key.right.to_lowercase()]));
                    (left, right) = (without_unused(left, &names), without_unused(right, &names));
                }
                join(&self, left, right, &right_name, context)?.into()
            }
            (Some(left), None, Left | Full | Anti) => left.into(),
            (None, Some(right), Right | Full) => right.into(),
            _ => Opened::without_rows(without_rows),
        })
    }
}

pub fn join(step: &Join, left: Flow, right: Flow, right_name: &str, context: &Context) -> Result<Flow, Failure> {
    let joining = Joining::new(step, &left.schema, &right.schema, right_name)?;
    Ok(Flow::later(joining.schema.clone(), joining.run(left, right, context.clone())))
}

#[derive(Clone)]
struct Joining {
    kind: JoinType,
    /// The index of each key on the left and on the right.
    pairs: Vec<(usize, usize)>,
    left_keys: Arc<Keys>,
    right_keys: Arc<Keys>,
    /// For each field of the result, the side and index that it comes from.
    origins: Vec<Origin>,
    schema: SchemaRef,
}

#[derive(Clone, Copy)]
enum Origin {
    Left(usize),
    Right(usize),
}

impl Joining {
    fn new(step: &Join, left: &SchemaRef, right: &SchemaRef, right_name: &str) -> Result<Self, Failure> {
        let all_left = others(left, &[]);
        let mut fields = fields_at(left, &all_left);
        let (mut pairs, mut types) = (Vec::new(), Vec::new());
        for (place, key) in step.keys.iter().enumerate() {
            let setting = format!("/keys/{place}");
            let pair = (
                index_of(left, &key.left, &format!("{setting}/left"))?,
                index_of(right, &key.right, &format!("{setting}/right"))?,
            );
            let (a, b) = (left.field(pair.0).data_type(), right.field(pair.1).data_type());
            let common = comparable(a, b).ok_or_else(|| {
                Diagnostic::error(format!(
                    "`{}` is {} on the left, and `{}` is {} on the right",
                    key.left,
                    word(a),
                    key.right,
                    word(b)
                ))
                .advise("Give both one type, with \"Change type\" in a Fields step.")
                .in_setting(setting)
            })?;
            if matches!(step.kind, JoinType::Right | JoinType::Full) {
                fields[pair.0].set_data_type(common.clone());
            }
            pairs.push(pair);
            types.push(common);
        }
        let right_keys: Vec<usize> = pairs.iter().map(|pair| pair.1).collect();
        let added =
            if matches!(step.kind, JoinType::Semi | JoinType::Anti) { Vec::new() } else { others(right, &right_keys) };
        fields.extend(without_clashes(fields_at(right, &added), &fields, right_name));
        Ok(Self {
            kind: step.kind,
            left_keys: Keys::new(pairs.iter().map(|pair| pair.0).zip(types.clone()))?,
            right_keys: Keys::new(right_keys.into_iter().zip(types))?,
            pairs,
            origins: all_left.into_iter().map(Origin::Left).chain(added.into_iter().map(Origin::Right)).collect(),
            schema: schema_of(fields),
        })
    }

    async fn run(self, left: Flow, right: Flow, context: Context) -> Result<Batches, Failure> {
        let held = context.stash.hold(right.batches).await?;
        let parts = parts_for(&held, &context);
        if parts == 1 {
            return self.join(left.batches, gather(held, &right.schema)?);
        }
        let mut numbered = self.clone();
        for ordinal in [Origin::Left(left.schema.fields().len()), Origin::Right(right.schema.fields().len())] {
            numbered.origins.push(ordinal);
            numbered.schema = with_field(&numbered.schema, field("#ordinal", DataType::UInt64));
        }
        let right = Flow::new(right.schema, held.replay()).numbered();
        let (right_schema, schema) = (right.schema.clone(), numbered.schema.clone());
        let right_parts = scatter(right, self.right_keys, parts, &context).await?;
        let left_parts = scatter(left.numbered(), self.left_keys, parts, &context).await?;
        let joined = stream::iter(left_parts.into_iter().zip(right_parts))
            .map(move |(left, right)| numbered.clone().join(left.replay(), gather(right, &right_schema)?));
        restore_order(Flow::new(schema, joined.try_flatten()), &self.schema, &context)
    }

    fn join(self, left: Batches, right: RecordBatch) -> Result<Batches, Failure> {
        let groups = Groups::of(&self.right_keys, &right)?;
        let matched = std::iter::repeat_with(AtomicBool::default).take(groups.count()).collect();
        let index = Arc::new(Index { joining: self, right, groups, matched });
        let (finder, pairer, joiner) = (index.clone(), index.clone(), index.clone());
        let found = parallel(left, move |rows| Ok((finder.find(&rows)?, rows)));
        let pairs = found.map_ok(move |(found, rows)| {
            stream::iter(pairer.clone().pairs(found)).map(move |pairs| Ok((rows.clone(), pairs)))
        });
        let joined = parallel(pairs.try_flatten(), move |(rows, pairs)| joiner.joined(&rows, pairs));
        let unmatched = stream::once(async move { stream::iter(index.unmatched()) });
        Ok(joined.chain(unmatched.flatten()).boxed())
    }
}

/// The right input, ready to be looked up.
struct Index {
    joining: Joining,
    right: RecordBatch,
    groups: Groups,
    matched: Vec<AtomicBool>,
}

/// Rows of the left batch, each with its row on the right or with null.
type Pairs = (UInt32Array, UInt32Array);

impl Index {
    /// For each left row, the group of right rows with its key.
    fn find(&self, left: &RecordBatch) -> Result<Vec<Option<u32>>, Failure> {
        let found = self.groups.find(&self.joining.left_keys, left)?;
        if matches!(self.joining.kind, JoinType::Right | JoinType::Full) {
            found.iter().flatten().for_each(|group| self.matched[*group as usize].store(true, Relaxed));
        }
        Ok(found)
    }

    /// In batches, because a few left rows can have very many partners.
    fn pairs(self: Arc<Self>, found: Vec<Option<u32>>) -> impl Iterator<Item = Pairs> {
        let (mut row, mut given) = (0, 0);
        std::iter::from_fn(move || {
            let (mut left, mut right) = (Vec::new(), UInt32Array::builder(found.len()));
            while row < found.len() && left.len() < found.len().max(BATCH_ROWS) {
                let partners = self.groups.partners(&found[row]);
                let partner = match (self.joining.kind, partners.get(given)) {
                    (JoinType::Anti, Some(_)) | (JoinType::Inner | JoinType::Right | JoinType::Semi, None) => None,
                    (_, partner) => Some(partner.copied()),
                };
                if let Some(partner) = partner {
                    left.push(row as u32);
                    right.append_option(partner);
                }
                let has_more =
                    given + 1 < partners.len() && !matches!(self.joining.kind, JoinType::Semi | JoinType::Anti);
                (row, given) = if has_more { (row, given + 1) } else { (row + 1, 0) };
            }
            (!left.is_empty()).then(|| (left.into(), right.finish()))
        })
    }

    fn joined(&self, left: &RecordBatch, (left_rows, right_rows): Pairs) -> Result<RecordBatch, Failure> {
        self.assemble(left_rows.len(), |origin, _| match origin {
            Origin::Left(index) => take_column(left, index, &left_rows),
            Origin::Right(index) => take_column(&self.right, index, &right_rows),
        })
    }

    /// The right rows that found no partner. Their keys stand in the left side's fields.
    fn unmatched(self: Arc<Self>) -> impl Iterator<Item = Result<RecordBatch, Failure>> {
        let is_wanted = matches!(self.joining.kind, JoinType::Right | JoinType::Full);
        let lonely = self
            .groups
            .of_row
            .iter()
            .zip(0..)
            .filter(|(group, _)| is_wanted && !self.matched[**group as usize].load(Relaxed));
        let lonely: Vec<u32> = lonely.map(|(_, row)| row).collect();
        (0..lonely.len()).step_by(BATCH_ROWS).map(move |start| {
            let rows = UInt32Array::from_iter_values(lonely[start..].iter().take(BATCH_ROWS).copied());
            self.assemble(rows.len(), |origin, data_type| match origin {
                Origin::Right(index) => take_column(&self.right, index, &rows),
                Origin::Left(index) => match self.joining.pairs.iter().find(|pair| pair.0 == index) {
                    Some((_, key)) => take_column(&self.right, *key, &rows),
                    None => Ok(new_null_array(data_type, rows.len())),
                },
            })
        })
    }

    fn assemble(
        &self,
        rows: usize,
        column: impl Fn(Origin, &DataType) -> Result<ArrayRef, Failure>,
    ) -> Result<RecordBatch, Failure> {
        let Joining { origins, schema, .. } = &self.joining;
        let columns = origins
            .iter()
            .zip(schema.fields())
            .map(|(origin, field)| Ok(conform(&column(*origin, field.data_type())?, field.data_type())?));
        Ok(batch_of(schema, columns.collect::<Result<_, Failure>>()?, rows)?)
    }
}

fn take_column(batch: &RecordBatch, index: usize, rows: &UInt32Array) -> Result<ArrayRef, Failure> {
    Ok(take_values(batch.column(index), rows)?)
}
