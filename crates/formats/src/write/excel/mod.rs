//! Workbooks.

mod append;
mod cell;
mod sheet;

use arrow::{
    array::{RecordBatch, StructArray},
    datatypes::SchemaRef,
};
use rust_xlsxwriter::{DocProperties, ExcelDateTime, Workbook};
use weft_model::Diagnostic;

use self::{
    cell::{NumberFormat, cell},
    sheet::Sheet,
};
use super::{Encoder, Existing, Refusal, Sink, Target, existing::order_by_header, sink::unwritable};
use crate::spell::{column::members, in_field};

const MAX_COLUMNS: usize = 16_384;
/// Each workbook claims to be from the start of this year. The time of writing would make each run's bytes differ.
const WRITTEN_IN: u16 = 2000;

pub(super) struct ExcelFile {
    target: Target,
    sink: Sink,
    workbook: Workbook,
    sheets: Vec<Sheet>,
    /// The names of the sheets that have been started, as opposed to only taken over.
    started: Vec<String>,
    /// The sheet that rows go to, and the field for each of its columns.
    current: (usize, Vec<Option<usize>>),
}

impl ExcelFile {
    pub fn new(target: Target, sink: Sink, existing: Option<Existing>) -> Result<Self, Diagnostic> {
        let (mut workbook, has_header) = (Workbook::new(), target.options.header.unwrap_or(true));
        let sheets = existing.map_or(Ok(Vec::new()), |old| append::sheets_of(old, &mut workbook, has_header))?;
        Ok(Self { target, sink, workbook, sheets, started: Vec::new(), current: Default::default() })
    }
}

impl Encoder for ExcelFile {
    fn start(&mut self, wanted: Option<&str>, schema: &SchemaRef) -> Result<Vec<Diagnostic>, Diagnostic> {
        let count = schema.fields().len();
        if count > MAX_COLUMNS {
            return Err(Diagnostic::error(format!(
                "a sheet has {MAX_COLUMNS} columns, and the rows have {count} fields"
            ))
            .advise("Drop some fields, or write CSV or Parquet."));
        }
        let number = self.started.len();
        let usual = self.sheets.get(number).map_or_else(|| format!("Sheet{}", number + 1), |sheet| sheet.name.clone());
        let name = sheet::free_name(wanted.unwrap_or(&usual), &self.started);
        let position = self.sheets.iter().position(|old| sheet::is_same(&old.name, &name)).unwrap_or(self.sheets.len());
        if position == self.sheets.len() {
            self.sheets.push(Sheet::new(&mut self.workbook, &name)?);
        }
        let sheet = &mut self.sheets[position];
        let order = self.target.guide()?.arrange(schema.fields().iter().map(|field| field.name().as_str()));
        let names: Vec<_> = order.into_iter().map(|(field, _)| schema.field(field).name().as_str()).collect();
        if sheet.next_row == 0 && self.target.options.header.unwrap_or(true) {
            sheet.write_header(names.iter().map(|name| name.to_string()).collect())?;
        }
        let order = if sheet.header.is_empty() {
            (0..count).map(Some).collect()
        } else {
            order_by_header(&names, &sheet.header)?
        };
        self.current = (position, order);
        let renamed = wanted.filter(|wanted| *wanted != name).map(|wanted| {
            Diagnostic::warning(format!("Excel cannot take the sheet name `{wanted}` here, so the sheet is `{name}`"))
        });
        self.started.push(name);
        Ok(renamed.into_iter().collect())
    }

    fn write(&mut self, rows: &RecordBatch) -> Result<Vec<Refusal>, Diagnostic> {
        let members = members(&StructArray::from(rows.clone()), &self.target.guide()?)?;
        let (sheet, order) = (&mut self.sheets[self.current.0], &self.current.1);
        let filled = order.iter().enumerate().filter_map(|(column, field)| Some((column, &members[(*field)?])));
        let filled: Vec<_> =
            filled.map(|(column, member)| (column, member, NumberFormat::of(&member.column))).collect();
        let mut refusals = Vec::new();
        for row in 0..rows.num_rows() {
            let cells =
                filled.iter().map(|(_, member, _)| cell(&member.column, row).map_err(|p| in_field(p, &member.name)));
            match cells.collect::<Result<Vec<_>, _>>() {
                Ok(cells) => {
                    let place = sheet.next_row;
                    for (cell, (column, _, format)) in cells.into_iter().zip(&filled) {
                        sheet.write(place, *column, cell, format)?;
                    }
                }
                Err(problem) => refusals.push(Refusal { row, problem }),
            }
        }
        Ok(refusals)
    }

    fn finish(mut self: Box<Self>) -> Result<(), Diagnostic> {
        for sheet in self.sheets {
            self.workbook.push_worksheet(sheet.finish()?);
        }
        let created = ExcelDateTime::from_ymd(WRITTEN_IN, 1, 1).map_err(unwritable)?;
        self.workbook.set_properties(&DocProperties::new().set_creation_datetime(&created));
        self.workbook.save_to_writer(&mut self.sink).map_err(unwritable)?;
        self.sink.finish()
    }
}
