//! Works out loops and nodes on one batch.

use std::sync::Arc;

use arrow::{
    array::{
        Array, ArrayRef, AsArray, BooleanArray, Int64Array, ListArray, RecordBatch, StructArray, UInt32Array,
        new_null_array,
    },
    buffer::OffsetBuffer,
    compute::{interleave, prep_null_mask_filter},
    datatypes::DataType,
    row::Rows,
};
use weft_model::{Diagnostic, steps::sort::Order};

use super::{
    generated::{Seeds, keys_for},
    links::Index,
    plan::{IsList, Node, Op, Program, Work},
    scope::{LevelId, Slot},
};
use crate::{
    explain::Failure,
    expression::pick,
    sorting::converter_for,
    steps::Items,
    values::{batch_of, cast, children_of, conform, field, take_values},
};

/// One column for each slot of a level, and any keys after them.
#[derive(Clone)]
pub struct Frame {
    pub columns: Vec<ArrayRef>,
    /// For each row, the row of the enclosing frame whose list it is in. They never decrease.
    pub owners: Vec<u32>,
}

impl Frame {
    pub fn of(rows: &RecordBatch) -> Self {
        Self { columns: rows.columns().to_vec(), owners: vec![0; rows.num_rows()] }
    }

    pub fn len(&self) -> usize {
        self.owners.len()
    }

    fn pick_rows(&self, rows: &UInt32Array) -> Result<Self, Halt> {
        let columns = self.columns.iter().map(|column| gather(column, rows)).collect::<Result<_, _>>()?;
        Ok(Self { columns, owners: rows.values().iter().map(|row| self.owners[*row as usize]).collect() })
    }
}

/// Why a batch was not finished.
pub enum Halt {
    Failure(Failure),
    /// It reached a link whose rows are not at hand, with these keys.
    Needs(Vec<ArrayRef>, usize),
}

impl<E: Into<Failure>> From<E> for Halt {
    fn from(error: E) -> Self {
        Self::Failure(error.into())
    }
}

pub struct Evaluator<'a> {
    pub program: &'a Program,
    pub seeds: &'a Seeds,
    /// For each link, the rows that this batch can look up.
    pub indexes: Vec<Option<Arc<Index>>>,
}

/// The rows of a new frame, and where each comes from.
struct Descent<'a> {
    /// The row of the frame above, or `None` where the rows stay as they are.
    above: Option<&'a UInt32Array>,
    /// Gives the values of an own or adopted slot.
    values: &'a dyn Fn(&Slot) -> Result<ArrayRef, Halt>,
}

impl Evaluator<'_> {
    /// The frame for a source's rows, of which `before` came earlier.
    pub fn start(&self, level: LevelId, rows: &RecordBatch, before: u64) -> Result<Frame, Halt> {
        let items: ArrayRef = match rows.num_columns() {
            0 => new_null_array(&DataType::Null, rows.num_rows()),
            _ => Arc::new(StructArray::from(rows.clone())),
        };
        let values = |slot: &Slot| match slot {
            Slot::Own(path) => pick_path(&items, path),
            _ => Ok(count_from(before, rows.num_rows())),
        };
        self.descend(level, &Frame::of(rows), Descent { above: None, values: &values })
    }

    /// The frame in which the outermost list's rows are numbered.
    pub fn number(&self, level: LevelId, frame: &Frame, before: u64) -> Result<Frame, Halt> {
        self.descend(level, frame, Descent { above: None, values: &|_| Ok(count_from(before, frame.len())) })
    }

    fn descend(&self, id: LevelId, above: &Frame, descent: Descent) -> Result<Frame, Halt> {
        let level = &self.program.scopes.levels[id];
        let inherit = |slot: usize| {
            descent.above.map_or(Ok(above.columns[slot].clone()), |rows| gather(&above.columns[slot], rows))
        };
        let column = |slot: &Slot| match slot {
            Slot::Inherited(slot) => inherit(*slot),
            Slot::Key(holder) => {
                let (holders, positions) = (holder.map(inherit).transpose()?, (descent.values)(&Slot::Position)?);
                Ok(keys_for(self.program.scopes.binding(id), self.seeds, holders.as_ref(), &positions))
            }
            own => (descent.values)(own),
        };
        let owners = descent.above.map_or_else(
            || above.owners.clone(),
            |rows| rows.values().iter().map(|row| above.owners[*row as usize]).collect(),
        );
        Ok(Frame { columns: level.slots.iter().map(column).collect::<Result<_, _>>()?, owners })
    }

    pub fn run(&self, ops: &[Op], frame: Frame) -> Result<Frame, Halt> {
        ops.iter().try_fold(frame, |frame, op| self.step(op, frame))
    }

    fn step(&self, op: &Op, mut frame: Frame) -> Result<Frame, Halt> {
        match op {
            Op::Items { list, level } => {
                let items = Items::of(&frame.columns[*list], false);
                let values = |slot: &Slot| match slot {
                    Slot::Own(path) => gather(&pick_path(&items.values, path)?, &items.places),
                    Slot::Adopted(slot) => gather(items.values.as_struct().column(*slot), &items.places),
                    _ => Ok(Arc::new(items.positions.clone()) as ArrayRef),
                };
                self.descend(*level, &frame, Descent { above: Some(&items.rows), values: &values })
            }
            Op::Link { link, keys, level, is_lookup } => {
                let plan = &self.program.links[*link];
                let keys =
                    keys.iter().zip(&plan.key_types).map(|(key, to)| Ok(conform(&self.value(key, &frame)?, to)?));
                let keys = keys.collect::<Result<Vec<_>, Halt>>()?;
                let Some(index) = &self.indexes[*link] else { return Err(Halt::Needs(keys, frame.len())) };
                let (rows, partners) = index.find(keys, frame.len(), is_lookup.then_some(plan))?;
                let values = |slot: &Slot| match slot {
                    Slot::Adopted(slot) => gather(index.rows.column(*slot), &partners),
                    _ => unreachable!("a link has no items of its own"),
                };
                self.descend(*level, &frame, Descent { above: (!is_lookup).then_some(&rows), values: &values })
            }
            Op::Filter(condition) => frame.pick_rows(&true_rows(&self.holds(condition, &frame)?)),
            Op::Keys { keys, .. } => {
                let keys = keys.iter().map(|key| self.value(key, &frame)).collect::<Result<Vec<_>, _>>()?;
                frame.columns.extend(keys);
                Ok(frame)
            }
            Op::Sort(orders) => {
                let (order, _) = sorted(&mut frame, orders)?;
                frame.pick_rows(&order.into())
            }
            Op::Group { keys, level } => self.group(frame, *keys, *level),
            Op::Number { level, .. } => {
                let numbers = || frame.owners.chunk_by(|a, b| a == b).flat_map(|list| 1..=list.len() as i64);
                self.descend(
                    *level,
                    &frame,
                    Descent { above: None, values: &|_| Ok(Arc::new(Int64Array::from_iter_values(numbers()))) },
                )
            }
        }
    }

    fn group(&self, mut frame: Frame, keys: usize, level: LevelId) -> Result<Frame, Halt> {
        let (order, keys) = sorted(&mut frame, &vec![Order::Ascending; keys])?;
        let alike = |a: &u32, b: &u32| {
            frame.owners[*a as usize] == frame.owners[*b as usize] && keys.row(*a as usize) == keys.row(*b as usize)
        };
        let firsts = UInt32Array::from_iter_values(order.chunk_by(alike).map(|group| group[0]));
        let members = |_: &Slot| {
            let parent = self.program.scopes.levels[level].parent.unwrap_or(level);
            let columns = frame.pick_rows(&order.clone().into())?.columns;
            let objects = StructArray::try_new_with_length(
                self.program.scopes.fields_of(parent).into(),
                columns,
                None,
                order.len(),
            )?;
            list_from(OffsetBuffer::from_lengths(order.chunk_by(alike).map(<[u32]>::len)), Arc::new(objects))
        };
        self.descend(level, &frame, Descent { above: Some(&firsts), values: &members })
    }

    fn holds(&self, condition: &Node, frame: &Frame) -> Result<BooleanArray, Halt> {
        let values = self.value(condition, frame)?;
        let values = values.as_boolean();
        Ok(if values.null_count() > 0 { prep_null_mask_filter(values) } else { values.clone() })
    }

    pub fn value(&self, node: &Node, frame: &Frame) -> Result<ArrayRef, Halt> {
        let each = |nodes: &[Node]| nodes.iter().map(|node| self.value(node, frame)).collect::<Result<Vec<_>, _>>();
        Ok(match &node.work {
            Work::Null => new_null_array(&node.data_type, frame.len()),
            Work::Slot(slot) => frame.columns[*slot].clone(),
            Work::Formula { compiled, operands, schema } => {
                compiled.evaluate(&batch_of(schema, each(operands)?, frame.len())?)?
            }
            Work::Object(fields, members) => {
                Arc::new(StructArray::try_new_with_length(fields.clone(), each(members)?, None, frame.len())?)
            }
            Work::Spread(row) => spread(self.value(row, frame)?.as_struct(), &node.data_type)?,
            Work::List(ops, item) => {
                let items =
                    self.run(ops, Frame { columns: frame.columns.clone(), owners: (0..frame.len() as u32).collect() })?;
                let mut lengths = vec![0; frame.len()];
                items.owners.iter().for_each(|owner| lengths[*owner as usize] += 1);
                list_from(OffsetBuffer::from_lengths(lengths), self.value(item, &items)?)?
            }
            Work::Together(parts) => self.together(parts, &node.data_type, frame)?,
            Work::When(condition, inner) => {
                // The node is worked out only where it is wanted, so that the condition can guard it.
                let wanted = self.holds(condition, frame)?;
                let values = self.value(inner, &frame.pick_rows(&true_rows(&wanted))?)?;
                let mut next = 0..;
                gather(
                    &values,
                    &wanted.values().iter().map(|is_wanted| if is_wanted { next.next() } else { None }).collect(),
                )?
            }
            Work::Cast(inner) => cast(&self.value(inner, frame)?, &node.data_type, None)?,
            Work::Required(inner) => match self.value(inner, frame)? {
                values if values.logical_null_count() == 0 => values,
                _ => {
                    return Err(Diagnostic::error("it is required, and has no value")
                        .advise("Give it a fallback with coalesce().")
                        .into());
                }
            },
            Work::Named { node, name, setting } => self.value(node, frame).map_err(|halt| match halt {
                Halt::Failure(failure) => Halt::Failure(failure.map(|mut problem| {
                    if problem.place.setting.is_none() {
                        problem.cause = format!("{name}: {}", problem.cause);
                    }
                    problem.in_setting(setting)
                })),
                needs => needs,
            })?,
        })
    }

    fn together(&self, parts: &[(Node, IsList)], list_type: &DataType, frame: &Frame) -> Result<ArrayRef, Halt> {
        let DataType::List(item) = list_type else { unreachable!("items come together in a list") };
        let (mut sources, mut places) = (Vec::new(), Vec::new());
        for (index, (part, _)) in parts.iter().enumerate() {
            let items = Items::of(&self.value(part, frame)?, false);
            places.extend(
                items
                    .rows
                    .values()
                    .iter()
                    .zip(items.places.values())
                    .map(|(row, place)| (*row as usize, (index, *place as usize))),
            );
            sources.push(conform(&items.values, item.data_type())?);
        }
        places.sort_by_key(|(row, _)| *row);
        let mut lengths = vec![0; frame.len()];
        places.iter().for_each(|(row, _)| lengths[*row] += 1);
        let places: Vec<(usize, usize)> = places.into_iter().map(|(_, place)| place).collect();
        list_from(
            OffsetBuffer::from_lengths(lengths),
            interleave(&sources.iter().map(AsRef::as_ref).collect::<Vec<_>>(), &places)?,
        )
    }
}

fn gather(values: &ArrayRef, rows: &UInt32Array) -> Result<ArrayRef, Halt> {
    Ok(take_values(values, rows)?)
}

fn pick_path(items: &ArrayRef, path: &[String]) -> Result<ArrayRef, Halt> {
    Ok(path.iter().try_fold(items.clone(), |within, name| pick(&within, name))?)
}

fn count_from(before: u64, count: usize) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values((1..=count as i64).map(|place| before as i64 + place)))
}

fn true_rows(flags: &BooleanArray) -> UInt32Array {
    UInt32Array::from_iter_values(flags.values().set_indices_u32())
}

fn list_from(offsets: OffsetBuffer<i32>, items: ArrayRef) -> Result<ArrayRef, Halt> {
    Ok(Arc::new(ListArray::try_new(Arc::new(field("item", items.data_type().clone())), offsets, items, None)?))
}

fn spread(row: &StructArray, to: &DataType) -> Result<ArrayRef, Halt> {
    let DataType::Struct(fields) = to else { unreachable!("a row is an object") };
    let mut columns = row.column(0).as_struct_opt().map(children_of).transpose()?.unwrap_or_default();
    columns.extend_from_slice(&row.columns()[1..]);
    Ok(Arc::new(StructArray::try_new_with_length(fields.clone(), columns, None, row.len())?))
}

/// Takes the keys off the frame. Gives them, and the rows in their order within each list: stable, with nulls last.
fn sorted(frame: &mut Frame, orders: &[Order]) -> Result<(Vec<u32>, Rows), Halt> {
    let columns = frame.columns.split_off(frame.columns.len() - orders.len());
    let keys =
        converter_for(columns.iter().map(Array::data_type).zip(orders.iter().copied()))?.convert_columns(&columns)?;
    let mut order: Vec<u32> = (0..frame.len() as u32).collect();
    for list in order.chunk_by_mut(|a, b| frame.owners[*a as usize] == frame.owners[*b as usize]) {
        list.sort_by_key(|row| keys.row(*row as usize));
    }
    Ok((order, keys))
}
