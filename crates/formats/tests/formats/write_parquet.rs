//! Parquet, in both directions.

use std::sync::Arc;

use arrow::{
    array::{ArrayRef, FixedSizeBinaryArray, NullArray, RecordBatch, RecordBatchOptions, StructArray},
    compute::{cast, concat_batches},
    datatypes::Schema,
};
use parquet::{
    arrow::ArrowWriter,
    data_type::{ByteArrayType, FixedLenByteArrayType, Int96, Int96Type},
    file::writer::SerializedFileWriter,
    schema::parser::parse_message_type,
};
use serde_json::json;
use weft_formats::{
    parquet::Table,
    read::{Meter, SourceFile},
    types,
};
use weft_model::Diagnostic;

use crate::write::{column, maps, rows, table, target, text, try_write, write};

fn try_read(bytes: &[u8], verbatim: bool) -> Result<RecordBatch, Diagnostic> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), bytes).unwrap();
    let table = Table::open(&SourceFile::local(file.path(), "a.parquet"), verbatim)?;
    let schema = table.schema();
    let batches: Vec<_> = table.batches(&Meter::default()).collect::<Result<_, _>>()?;
    Ok(concat_batches(&schema, &batches).unwrap())
}

fn read(bytes: &[u8]) -> RecordBatch {
    try_read(bytes, false).unwrap()
}

fn parquet(rows: &RecordBatch) -> Vec<u8> {
    write(&target("a.parquet", json!({})), rows).bytes
}

/// As another program would write the rows.
fn foreign(rows: &RecordBatch) -> Vec<u8> {
    let mut writer = ArrowWriter::try_new(Vec::new(), rows.schema(), None).unwrap();
    writer.write(rows).unwrap();
    writer.into_inner().unwrap()
}

fn lines(rows: &RecordBatch) -> String {
    text("a.jsonl", json!({}), rows)
}

#[test]
fn json_empty_objects_and_nulls_come_back() {
    let rows = table([
        ("extra", Arc::new(StructArray::new_empty_fields(2, Some(vec![true, false].into())))),
        ("any", column("LargeUtf8", &["2.5E3", "{\"a\":[]}"])),
        ("none", Arc::new(NullArray::new(2))),
        ("t", column("Utf8", &["{}", "~"])),
    ]);
    let back = read(&parquet(&rows));
    assert_eq!(lines(&back), lines(&rows));
    assert_eq!([back.column(1).data_type(), back.column(3).data_type()], [&types::JSON, &types::TEXT]);
}

#[test]
fn rows_without_fields_are_counted() {
    for count in [0, 3] {
        let options = RecordBatchOptions::new().with_row_count(Some(count));
        let rows = RecordBatch::try_new_with_options(Arc::new(Schema::empty()), vec![], &options).unwrap();
        assert_eq!(read(&parquet(&rows)), rows);
    }
}

#[test]
fn each_arrow_type_is_written_and_comes_back_as_one_of_weft() {
    let cases = [
        ("UInt8", "255", "Int64"),
        ("UInt64", "18446744073709551615", "Decimal128(20, 0)"),
        ("Float32", "1.1", "Float64"),
        ("Decimal32(5, 2)", "1.25", "Decimal128(5, 2)"),
        ("Decimal256(50, 1)", "1.5", "Decimal128(38, 1)"),
        ("Decimal256(50, 1)", "1234567890123456789012345678901234567890.5", "LargeUtf8"),
        ("Date64", "2024-02-29", "Date32"),
        ("Time32(s)", "10:11:12", "Time64(us)"),
        ("Time64(ns)", "10:11:12.000000001", "Utf8"),
        ("Timestamp(s)", "9999-12-31T00:00:00", "Timestamp(us)"),
        ("Timestamp(ns, \"+02:00\")", "2025-01-01T00:00:00.000001Z", "Timestamp(us, \"+00:00\")"),
        ("Timestamp(ns)", "1969-01-01T00:00:00.000000001", "Utf8"),
        ("Interval(MonthDayNano)", "1 month", "Utf8"),
        ("Utf8View", "x", "Utf8"),
        ("BinaryView", "x", "Binary"),
        ("Dictionary(Int8, Utf8)", "x", "Utf8"),
        ("LargeList(Int32)", "1", "List(Int64)"),
    ];
    for (written, value, wanted) in cases {
        let rows = table([("v", column(written, &[value, "~"]))]);
        let back = read(&parquet(&rows));
        assert_eq!((back.column(0).data_type(), lines(&back)), (&wanted.parse().unwrap(), lines(&rows)), "{written}");
    }
}

#[test]
fn another_programs_large_text_is_not_json() {
    let rows = table([("t", column("LargeUtf8", &["plain"]))]);
    for verbatim in [false, true] {
        assert_eq!(lines(&try_read(&foreign(&rows), verbatim).unwrap()), "{\"t\":\"plain\"}\n");
    }
}

#[test]
fn verbatim_keeps_the_files_own_types() {
    let uuids: ArrayRef = Arc::new(FixedSizeBinaryArray::try_from_iter([[0xab; 16], [1; 16]].into_iter()).unwrap());
    let seconds = cast(&column("Int64", &["90", "~"]), &"Duration(s)".parse().unwrap()).unwrap();
    let rows = table([("m", maps()), ("n", column("Int16", &["1", "2"])), ("b", uuids), ("d", seconds)]);
    let copy = parquet(&try_read(&foreign(&rows), true).unwrap());
    let kept = try_read(&copy, true).unwrap();
    assert!(matches!(kept.column(0).data_type(), arrow::datatypes::DataType::Map(..)));
    assert_eq!(kept.columns()[1..], rows.columns()[1..]);
    assert_eq!((read(&copy).column(0).data_type(), lines(&read(&copy))), (&types::JSON, lines(&rows)));
}

/// A file with one column, written without Arrow.
fn plain_file<T: parquet::data_type::DataType>(column: &str, values: &[T::T]) -> Vec<u8> {
    let schema = Arc::new(parse_message_type(&format!("message m {{ required {column}; }}")).unwrap());
    let mut file = SerializedFileWriter::new(Vec::new(), schema, Default::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<T>().write_batch(values, None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    file.into_inner().unwrap()
}

fn int96(julian_day: u32, nanoseconds: u32) -> Vec<u8> {
    plain_file::<Int96Type>("int96 at", &[Int96::from(vec![nanoseconds, 0, julian_day])])
}

#[test]
fn intervals_keep_their_months_and_uuids_their_look() {
    let interval = [1_u32, 2, 3500].map(u32::to_le_bytes).concat();
    let cases = [
        ("fixed_len_byte_array(12) v (INTERVAL)", interval, "P1M2DT3.5S"),
        ("fixed_len_byte_array(16) v (UUID)", vec![0xab; 16], "abababab-abab-abab-abab-abababababab"),
    ];
    for (column, bytes, text) in cases {
        let file = plain_file::<FixedLenByteArrayType>(column, &[bytes.into()]);
        for file in [parquet(&try_read(&file, true).unwrap()), file] {
            assert_eq!(lines(&read(&file)), format!("{}\n", json!({"v": text})));
        }
    }
}

#[test]
fn a_json_column_is_checked() {
    let file = |text: &str| plain_file::<ByteArrayType>("binary j (JSON)", &[text.into()]);
    assert_eq!(read(&file(" null")).column(0).null_count(), 1);
    assert!(try_read(&file("1,\"admin\":true"), false).unwrap_err().cause.contains("marked as JSON"));
}

#[test]
fn int96_keeps_far_dates_and_nanoseconds() {
    assert_eq!(lines(&read(&int96(5_373_484, 1000))), "{\"at\":\"9999-12-31T00:00:00.000001\"}\n");
    assert_eq!(lines(&read(&int96(2_440_588, 1))), "{\"at\":\"1970-01-01T00:00:00.000000001\"}\n");
    assert!(try_read(&int96(5_373_484, 1), false).unwrap_err().cause.contains("nanoseconds"));
}

#[test]
fn rows_are_added_in_fields_that_hold_both() {
    let target = target("a.parquet", json!({}));
    let old = foreign(&table([("n", column("Int32", &["1"])), ("old", column("Utf8", &["a"]))]));
    let new = table([("new", column("Boolean", &["true"])), ("n", column("Decimal128(5, 2)", &["2.75"]))]);
    let both = read(&try_write(&target, Some(&old), &[new]).unwrap().bytes);
    assert_eq!(lines(&both), "{\"n\":1.00,\"old\":\"a\",\"new\":null}\n{\"n\":2.75,\"old\":null,\"new\":true}\n");
    let problem = try_write(&target, Some(&old), &[rows(json!([{"n": "text"}]))]).unwrap_err();
    assert!(problem.cause.contains("`n`, it has the type integer and the new rows have text"), "{problem}");
}

#[test]
fn many_row_groups_come_back_in_order() {
    let numbers: ArrayRef = Arc::new(arrow::array::Int64Array::from_iter_values(0..600_000));
    let rows = table([("n", numbers)]);
    assert!(read(&parquet(&rows)) == rows);
}

#[test]
fn a_damaged_file_is_an_error() {
    let whole = parquet(&rows(json!([{"a": ["some", "text"]}])));
    for cut in [0, 3, whole.len() / 2, whole.len() - 1] {
        let problem = try_read(&whole[..cut], false).unwrap_err().to_string();
        assert!(problem.starts_with("a.parquet: it is not a whole Parquet file"), "{problem}");
    }
}
