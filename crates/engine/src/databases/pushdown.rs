//! What the steps after a Read table let the database leave out. They still do all of their work on what comes.

use std::{collections::HashSet, sync::Arc};

use weft_connectors::database::{Agreement, Dialect, Selection, Test};
use weft_formats::types::type_of;
use weft_model::{Settings, Type, catalogue::Table, pipeline::OnError};

use super::value_for;
use crate::{
    execution::{Context, Mode},
    expression::{Conjunct, conjuncts},
    needs,
};

/// Longer lists would meet some systems' limits.
const MOST_VALUES: usize = 100;

#[derive(Default)]
pub struct Pushdown {
    /// `None` for a test that cannot be made.
    tests: Vec<Option<Conjunct>>,
    limit: Option<u64>,
    /// The names that later steps use, unless they take whole rows.
    names: Option<Arc<HashSet<String>>>,
}

impl Pushdown {
    /// A preview shows what each step gives, so only a run leaves anything out.
    pub fn after(context: &Context) -> Self {
        let (pipeline, mut id) = (context.pipeline(), &context.step);
        if context.mode != Mode::Run {
            return Self::default();
        }
        let mut pushed = Self { names: context.needed(), ..Self::default() };
        let (mut keeps_fields, mut keeps_order) = (true, true);
        while let [wire] = pipeline.wires_from(id).collect::<Vec<_>>()[..] {
            let step = &pipeline.steps[&wire.to.step];
            match &step.settings {
                _ if step.disabled || !step.computed.is_empty() || step.on_error != OnError::Stop => break,
                _ if wire.from.name != weft_model::pipeline::OUT => break,
                Settings::Filter(filter) if keeps_fields => {
                    pushed.tests.extend(conjuncts(&filter.condition, &context.parameters));
                }
                Settings::Sort(_) => keeps_order = false,
                Settings::Fields(_) => keeps_fields = false,
                Settings::Limit(limit) if keeps_order => {
                    pushed.limit = Some(limit.rows.saturating_add(limit.skip));
                    break;
                }
                _ => break,
            }
            id = &wire.to.step;
        }
        pushed
    }

    pub fn narrow<'a>(&self, selection: &mut Selection<'a>, dialect: &dyn Dialect) {
        let (table, mut is_exact): (&'a Table, _) = (selection.table, true);
        for conjunct in &self.tests {
            let test =
                conjunct.as_ref().filter(|_| !dialect.is_schemaless()).and_then(|it| test_of(it, table, dialect));
            let agreement = test.as_ref().map_or(Agreement::Differs, |test| dialect.agreement(test));
            is_exact &= agreement == Agreement::Same;
            selection.tests.extend(test.filter(|_| agreement != Agreement::Differs));
        }
        if is_exact && !dialect.is_schemaless() {
            selection.limit = selection.limit.or(self.limit);
        }
        if let Some(names) = &self.names {
            let first = selection.columns.first().copied();
            selection.columns.retain(|column| needs::is_among(&column.name, names));
            selection.columns.extend(first.filter(|_| selection.columns.is_empty()));
        }
    }
}

fn test_of<'a>(conjunct: &Conjunct, table: &'a Table, dialect: &dyn Dialect) -> Option<Test<'a>> {
    let column = table.column(&conjunct.field).filter(|_| conjunct.values.len() <= MOST_VALUES)?;
    let value = |value: &arrow::array::ArrayRef| {
        let is_comparable = match (type_of(value.data_type()), Type::from(column.kind)) {
            (Type::Integer | Type::Decimal, Type::Integer | Type::Decimal) => true,
            (Type::Text | Type::Date | Type::Timestamp, Type::Date | Type::Timestamp | Type::ZonedTimestamp) => true,
            (own, wanted) => own == wanted,
        };
        value_for(value, 0, column, dialect).filter(|_| is_comparable)
    };
    let values = conjunct.values.iter().map(value).collect::<Option<_>>()?;
    Some(Test { column, comparison: conjunct.comparison, values })
}
