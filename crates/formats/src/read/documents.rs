//! Values that are texts: single ones, and whole documents.

use std::sync::Arc;

use arrow::{
    array::{Array, ArrayRef, LargeStringArray, StringArray, new_null_array},
    compute::cast,
    datatypes::{DataType, TimeUnit},
};
use weft_model::{
    Diagnostic, Structure,
    format::{Format, ReadOptions},
};

use super::{
    Context, Meter, Source,
    build::{Builder, scalar::Scalar},
    infer::{
        declared::Declared,
        moment::Spelling,
        reading::{Inferrer, Member},
        shape::Shape,
        values::{Style, Values},
    },
    parse::{
        Syntax,
        cells::{Cells, Key, NONE, ROOTS},
    },
    piece::explain,
    position::{Position, excerpt},
};
use crate::{spell::failure, types};

/// Texts as values of a type: exactly, or an error that quotes the first text that does not fit.
/// A blank text is a null, unless the type is text.
pub fn parse_column(texts: &StringArray, to: &DataType, date_format: Option<&str>) -> Result<ArrayRef, Diagnostic> {
    let spelling = Spelling::new(date_format)?;
    let scalar = match to {
        DataType::Utf8 => return Ok(Arc::new(texts.clone())),
        DataType::LargeUtf8 => return parse_json(texts),
        DataType::Null if texts.null_count() == texts.len() => return Ok(new_null_array(to, texts.len())),
        DataType::Boolean => Scalar::Boolean,
        DataType::Decimal128(precision, scale) => Scalar::Decimal { precision: *precision, scale: *scale, mark: None },
        DataType::Float64 => Scalar::Float(None),
        DataType::Int64 => Scalar::Integer(None),
        DataType::Date32 => Scalar::Date(spelling),
        DataType::Time64(TimeUnit::Microsecond) => Scalar::Time(spelling),
        DataType::Timestamp(TimeUnit::Microsecond, zone) => Scalar::Timestamp { spelling, zoned: zone.is_some() },
        DataType::Binary => Scalar::Binary,
        other => return Err(Diagnostic::error(format!("text cannot be read as {}", types::type_of(other).word()))),
    };
    let mut misfits = Vec::new();
    let values = scalar.build(texts.iter(), &mut misfits);
    match misfits.first() {
        Some(row) => Err(scalar.misfit(texts.value(*row))),
        None => cast(&values, to).map_err(failure),
    }
}

fn parse_json(texts: &StringArray) -> Result<ArrayRef, Diagnostic> {
    let checked = texts.iter().map(|text| {
        let text = text.map(str::trim).filter(|text| !["", "null"].contains(text));
        match text.filter(|text| serde_json::from_str::<&serde_json::value::RawValue>(text).is_err()) {
            Some(malformed) => Err(Diagnostic::error(format!("{} is not JSON", excerpt(malformed)))),
            None => Ok(text),
        }
    });
    Ok(Arc::new(LargeStringArray::from(checked.collect::<Result<Vec<_>, _>>()?)))
}

/// Texts in the type that a CSV column holding them would get.
pub fn infer_column(texts: &StringArray) -> ArrayRef {
    if texts.null_count() == texts.len() {
        return new_null_array(&DataType::Null, texts.len());
    }
    let (mut values, style) = (Values::default(), Style::default());
    values.add_texts((0..texts.len()).filter(|row| texts.is_valid(*row)).map(|row| texts.value(row)), &style);
    values.settle(&style, false).unwrap_or(Scalar::Text).build(texts.iter(), &mut Vec::new())
}

/// Reads texts that each hold a whole document. All texts are observed, then all are parsed.
pub struct Documents {
    format: Format,
    context: Result<Context, Diagnostic>,
    shape: Shape,
    root_element: Key,
}

impl Documents {
    pub fn new(format: Format, structure: Option<Arc<Structure>>) -> Self {
        let options = ReadOptions { format: Some(format), ..ReadOptions::default() };
        let context = Context::new(&Source { options, structure, ..Source::default() }, &Meter::default());
        Self { format, context, shape: Shape::default(), root_element: Key::default() }
    }

    /// Malformed texts are passed over here.
    pub fn observe(&mut self, texts: &StringArray) {
        let Ok(context) = &self.context else { return };
        let observed = self.with_cells(texts, |cells, _| {
            Ok((Shape::of(cells, ROOTS, &(0..cells.text.len()), &context.style), cells.root_element.clone()))
        });
        match observed {
            Ok((shape, root_element)) => {
                self.shape.merge(&shape);
                self.root_element = root_element.unwrap_or_else(|| self.root_element.clone());
            }
            Err(_) if texts.len() == 1 => {}
            Err(_) => (0..texts.len()).for_each(|row| self.observe(&texts.slice(row, 1))),
        }
    }

    pub fn data_type(&self) -> DataType {
        self.member().map_or(DataType::Null, |member| member.field().data_type().clone())
    }

    /// One tree for each text, or an error for the first that is malformed or does not fit.
    pub fn parse(&self, texts: &StringArray) -> Result<ArrayRef, Diagnostic> {
        let member = self.member()?;
        self.with_cells(texts, |cells, picks| {
            let documents = cells.add_documents(picks.len());
            let mut builder = Builder::new(cells, []);
            let trees = builder.member(documents, picks, &member);
            builder.misfits.into_iter().next().map_or(Ok(trees), |misfit| Err(explain(misfit, cells)))
        })
    }

    /// A document is read as though it were the one field of an object.
    fn member(&self) -> Result<Member, Diagnostic> {
        let context = self.context.as_ref().map_err(Clone::clone)?;
        let mut inferrer = Inferrer::new(&self.shape, &context.style, false);
        let mut member = match &context.structure {
            Some(structure) => {
                let mut holder = Shape::default();
                holder.children.insert(Key::default(), self.shape.clone());
                Declared::new(structure, inferrer).member(
                    "document".into(),
                    &structure.root,
                    Key::default(),
                    Some(&holder),
                )?
            }
            None => inferrer.member("document".into(), &self.root_element, &self.shape, &Key::default()),
        };
        member.required = false;
        member.part.key_mut().into_iter().for_each(|key| *key = Key::default());
        Ok(member)
    }

    /// `work` also gets each text's number, or `NONE` for a null.
    fn with_cells<T>(
        &self,
        texts: &StringArray,
        work: impl FnOnce(&mut Cells, &[u32]) -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        let context = self.context.as_ref().map_err(Clone::clone)?;
        let texts = texts.iter().map(|text| text.map(|text| text.trim_start_matches('\u{FEFF}')));
        let texts: Vec<Option<&str>> = texts.collect();
        let joined: String = texts.iter().flatten().copied().collect();
        let mut cells = Cells::new(&joined, &context.patterns);
        let (mut picks, mut start) = (Vec::new(), 0);
        for (number, text) in (0..).zip(texts) {
            picks.push(text.map_or(NONE, |_| number));
            let Some(text) = text else { continue };
            let opening = Syntax::of(self.format, text, &context.options, context.structure.as_deref())?;
            let parsed = opening.syntax.parse(&mut cells, start + opening.start..start + text.len(), number, true);
            let fault = parsed.err().map(|error| (error.offset, error.problem));
            if let Some((offset, mut problem)) = fault.or(cells.bad_rows.pop().map(|row| (row.span.start, row.problem)))
            {
                let Position { line, column } = Position::START.after(&text.as_bytes()[..offset - start]);
                problem.cause = format!("at line {line}, column {column} of {}, {}", excerpt(text), problem.cause);
                return Err(problem);
            }
            start += text.len();
        }
        work(&mut cells, &picks)
    }
}
