//! What all writers share, and JSON.

use std::{fs::File, io::Read, path::Path, sync::Arc};

use arrow::{
    array::{
        ArrayRef, BinaryArray, Decimal128Array, Float64Array, Int64Builder, MapBuilder, RecordBatch, StringArray,
        StringBuilder, StructArray,
    },
    compute::cast,
    datatypes::{DataType, Schema},
};
use serde_json::{Value, json};
use weft_formats::{
    spell,
    write::{Target, VERBATIM, Writer, format_documents},
};
use weft_model::{Diagnostic, Structure, Type, format::Format, structure::Node};

pub fn target(name: &str, options: Value) -> Target {
    Target { name: name.into(), options: serde_json::from_value(options).unwrap(), structure: None }
}

pub fn with_structure(name: &str, options: Value, root: Value) -> Target {
    let structure = Structure::new(serde_json::from_value::<Node>(root).unwrap());
    Target { structure: Some(Arc::new(structure)), ..target(name, options) }
}

/// The rows of a JSON array, in the types that Arrow infers.
pub fn rows(values: Value) -> RecordBatch {
    let values = values.as_array().unwrap();
    let schema = arrow::json::reader::infer_json_schema_from_iterator(values.iter().map(Ok)).unwrap();
    let mut decoder = arrow::json::ReaderBuilder::new(Arc::new(schema)).with_batch_size(values.len());
    decoder = decoder.with_coerce_primitive(true);
    let mut decoder = decoder.build_decoder().unwrap();
    decoder.serialize(values).unwrap();
    decoder.flush().unwrap().unwrap()
}

/// Texts cast to a type that is spelled as Arrow displays it. `~` is null.
pub fn column(data_type: &str, texts: &[&str]) -> ArrayRef {
    let texts: StringArray = texts.iter().map(|text| (*text != "~").then_some(*text)).collect();
    cast(&texts, &data_type.parse::<DataType>().unwrap()).unwrap()
}

pub fn table<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, values)| (name, values, true))).unwrap()
}

#[derive(Debug, Default)]
pub struct Written {
    pub bytes: Vec<u8>,
    pub notes: Vec<String>,
    pub refusals: Vec<(usize, String)>,
}

impl Written {
    pub fn text(&self) -> &str {
        std::str::from_utf8(&self.bytes).unwrap()
    }
}

pub fn try_write(target: &Target, existing: Option<&[u8]>, batches: &[RecordBatch]) -> Result<Written, Diagnostic> {
    let folder = tempfile::tempdir().unwrap();
    let (old, new) = (folder.path().join("old"), folder.path().join("new"));
    std::fs::write(&old, existing.unwrap_or_default()).unwrap();
    let existing: Option<&Path> = existing.map(|_| old.as_path());
    let mut writer = Writer::create(target, Box::new(File::create(&new).unwrap()), existing)?;
    let schema = batches.first().map_or_else(|| Arc::new(Schema::empty()), RecordBatch::schema);
    let notes = writer.start(None, &schema)?.iter().map(|note| note.cause.clone()).collect();
    let mut refusals = Vec::new();
    for batch in batches {
        refusals.extend(writer.write(batch)?.into_iter().map(|refusal| (refusal.row, refusal.problem.cause.clone())));
    }
    writer.finish()?;
    Ok(Written { bytes: std::fs::read(new).unwrap(), notes, refusals })
}

pub fn write(target: &Target, rows: &RecordBatch) -> Written {
    try_write(target, None, std::slice::from_ref(rows)).unwrap()
}

/// The file's text, where no row may be refused.
pub fn text(name: &str, options: Value, rows: &RecordBatch) -> String {
    let written = write(&target(name, options), rows);
    assert_eq!(written.refusals, []);
    written.text().to_owned()
}

/// The file with the rows added, or why they cannot be.
pub fn append(name: &str, existing: &str, rows: &RecordBatch) -> Result<String, String> {
    let written = try_write(&target(name, json!({})), Some(existing.as_bytes()), std::slice::from_ref(rows));
    written.map(|written| written.text().to_owned()).map_err(|problem| problem.to_string())
}

fn spelled(values: &ArrayRef) -> Vec<String> {
    spell::to_text(values).unwrap().iter().map(|text| text.unwrap_or("~").to_owned()).collect()
}

#[test]
fn values_are_spelled_as_they_were_given() {
    let cases: &[(&str, &[&str])] = &[
        ("Int8", &["-128", "~"]),
        ("Int64", &["9007199254740995", "-9223372036854775808"]),
        ("UInt64", &["18446744073709551615"]),
        ("Decimal128(38, 0)", &["1234567890123456789012345", "0"]),
        ("Decimal128(10, 2)", &["12.50", "-0.05", "0.00"]),
        ("Decimal128(38, 16)", &["3.5", "-100", "0", "0.0000000000000001"]),
        ("Decimal64(9, 3)", &["7.129"]),
        ("Decimal256(60, 2)", &["1234567890123456789012345678901234567890123456789.10"]),
        ("Float32", &["0.1", "1.1"]),
        ("Float64", &["0.30000000000000004", "1e300", "NaN", "-Infinity"]),
        ("Date32", &["0001-01-01", "9999-12-31", "1969-12-31"]),
        ("Date64", &["2024-02-29"]),
        ("Time32(s)", &["23:59:59"]),
        ("Time64(ns)", &["00:00:00.000000001", "12:00:00.500"]),
        ("Timestamp(us)", &["9999-12-31T23:59:59.999999", "1969-12-31T23:59:59.250"]),
        ("Timestamp(s, \"+02:00\")", &["2025-03-04T10:00:00Z"]),
        ("Utf8View", &["a text that is longer than twelve bytes", "", "~"]),
        ("Dictionary(Int32, Utf8)", &["b", "~", "b"]),
    ];
    for (data_type, texts) in cases {
        assert_eq!(spelled(&column(data_type, texts)), *texts, "{data_type}");
    }
}

#[test]
fn unusual_types_are_spelled() {
    let hundreds = Decimal128Array::from(vec![12, 0]).with_precision_and_scale(5, -2).unwrap();
    assert_eq!(spelled(&(Arc::new(hundreds) as _)), ["1200", "0"]);
    assert_eq!(spelled(&(Arc::new(BinaryArray::from(vec![&b"\xff\x00"[..]])) as _)), ["/wA="]);
    assert_eq!(spelled(&cast(&column("Int64", &["90"]), &"Duration(s)".parse().unwrap()).unwrap()), ["PT90S"]);
    assert_eq!(spelled(&column("Interval(MonthDayNano)", &["2 days"])), ["2 days"]);
    assert_eq!(spelled(&column("LargeUtf8", &[r#""a\"b""#, "[1,\n 2]"])), ["a\"b", "[1,2]"]);
    assert_eq!(spelled(&maps()), [r#"{"k\"":1,"n":null}"#, "{}"]);
}

pub fn maps() -> ArrayRef {
    let mut maps = MapBuilder::new(None, StringBuilder::new(), Int64Builder::new());
    maps.keys().extend([Some("k\""), Some("n")]);
    maps.values().extend([Some(1), None]);
    maps.append(true).unwrap();
    maps.append(true).unwrap();
    Arc::new(maps.finish())
}

#[test]
fn json_has_a_row_on_each_line() {
    let rows = rows(json!([{"ref": "a\n\"", "Ref": [1], "Ref_1": {"x": true}}, {"Ref": []}]));
    let lines = [r#"{"ref":"a\n\"","Ref":[1],"Ref_1":{"x":true}}"#, r#"{"ref":null,"Ref":[],"Ref_1":null}"#];
    assert_eq!(text("a.json", json!({}), &rows), format!("[\n{},\n{}\n]\n", lines[0], lines[1]));
    assert_eq!(text("a.jsonl", json!({}), &rows), format!("{}\n{}\n", lines[0], lines[1]));
    assert_eq!(text("a.jsonl", json!({}), &rows.slice(1, 1)), format!("{}\n", lines[1]));
}

#[test]
fn indented_json_is_laid_out_as_usual() {
    let values = json!([{"a": [{"b": "x, {y}: \\"}], "c": 1}, {"a": [], "c": null}]);
    let rows = rows(values.clone());
    assert_eq!(text("a.json", json!({"indent": true}), &rows), format!("{values:#}\n"));
    let options = json!({"indent": true, "document": true});
    assert_eq!(text("a.json", options, &rows.slice(0, 1)), format!("{:#}\n", values[0]));
}

#[test]
fn two_rows_cannot_be_one_document() {
    for name in ["a.json", "a.xml"] {
        let row = rows(json!([{"a": 1}]));
        let problem = try_write(&target(name, json!({"document": true})), None, &[row.clone(), row]).unwrap_err();
        assert!(problem.cause.contains("two rows claim this file"), "{problem}");
    }
}

#[test]
fn nan_and_infinity_are_never_null() {
    let rows = table([("x", Arc::new(Float64Array::from(vec![f64::NAN, f64::INFINITY])))]);
    assert_eq!(text("a.jsonl", json!({}), &rows), "{\"x\":\"NaN\"}\n{\"x\":\"Infinity\"}\n");
    assert_eq!(text("a.csv", json!({}), &rows), "x\nNaN\nInfinity\n");
    assert!(text("a.xml", json!({}), &rows).contains("<row><x>NaN</x></row>\n<row><x>INF</x></row>"));
}

#[test]
fn files_without_rows_are_valid() {
    let none = |name| try_write(&target(name, json!({})), None, &[]).unwrap().text().to_owned();
    assert_eq!([none("a.json"), none("a.jsonl"), none("a.csv")], ["[]\n", "", ""]);
    assert_eq!(none("a.xml"), "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<rows>\n</rows>\n");
    assert_eq!(text("a.csv", json!({}), &rows(json!([{"a": 1, "b": 2}])).slice(0, 0)), "a,b\n");
}

#[test]
fn rows_are_added_to_json() {
    let rows = rows(json!([{"a": 2}]));
    assert_eq!(append("a.json", "[ {\"a\": 1.0} ]\r\n", &rows).unwrap(), "[ {\"a\": 1.0},\n{\"a\":2}\n]\n");
    assert_eq!(append("a.json", "[]", &rows).unwrap(), "[\n{\"a\":2}\n]\n");
    assert_eq!(append("a.json", " \n", &rows).unwrap(), "[\n{\"a\":2}\n]\n");
    assert_eq!(append("a.json", "[1]", &rows.slice(0, 0)).unwrap(), "[1\n]\n");
    assert_eq!(append("a.jsonl", "{\"a\":1}", &rows).unwrap(), "{\"a\":1}\n{\"a\":2}\n");
    assert!(append("a.json", "{\"a\":[1]}", &rows).unwrap_err().contains("not a JSON array"));
    assert!(append("a.json", "[[1],[2]", &rows).unwrap_err().contains("not valid JSON"));
}

#[test]
fn compressed_files_are_written_and_added_to() {
    let rows = [rows(json!([{"a": 1}]))];
    for name in ["a.csv.gz", "a.csv.zst"] {
        let target = target(name, json!({}));
        let first = try_write(&target, None, &rows).unwrap().bytes;
        let second = try_write(&target, Some(&first), &rows).unwrap().bytes;
        let mut content: Box<dyn Read> = match name.ends_with(".gz") {
            true => Box::new(flate2::read::GzDecoder::new(&second[..])),
            false => Box::new(zstd::Decoder::new(&second[..]).unwrap()),
        };
        assert_eq!(std::io::read_to_string(&mut content).unwrap(), "a\n1\n1\n");
    }
}

#[test]
fn bytes_do_not_depend_on_where_batches_are_cut() {
    let row = |n: usize| json!({"id": n, "note": (n % 9000 == 1).then(|| "x".repeat(30_000)), "parts": vec![n; n % 3]});
    let whole = rows((0..20_000).map(row).collect());
    for name in ["a.parquet", "a.jsonl.gz", "a.csv.zst", "a.json", "a.xml"] {
        // Copies, since a slice would share its buffers, and with them its null buffer, with the whole.
        let piece = |start: usize| {
            let picked = arrow::array::UInt32Array::from_iter_values((start as u32..20_000).take(777));
            arrow::compute::take_record_batch(&whole, &picked).unwrap()
        };
        let pieces: Vec<_> = (0..20_000).step_by(777).map(piece).collect();
        let target = target(name, json!({}));
        assert!(try_write(&target, None, &pieces).unwrap().bytes == write(&target, &whole).bytes, "{name}");
    }
}

#[test]
fn verbatim_pieces_are_joined() {
    let pieces = table([(VERBATIM, column("Utf8", &["{\"a\":", "2.5E3}"]))]);
    for name in ["a.json", "a.jsonl", "a.csv", "a.xml", "a.fwf"] {
        assert_eq!(text(name, json!({}), &pieces), "{\"a\":2.5E3}");
    }
}

#[test]
fn a_structure_shapes_json() {
    let root = json!({"type": "object", "list": true, "children": [
        {"name": "day", "type": "date", "date_format": "DD/MM/YYYY"},
        {"name": "absent", "type": "text"},
        {"name": "null", "type": "text", "nillable": true},
        {"name": "rates", "type": "integer", "list": true, "name_pattern": "\\d+"},
    ]});
    let rates =
        rows(json!([{"rates": [{"name": "2024", "value": 1}, {"name": "2025", "value": 2}]}])).column(0).clone();
    let nothing = column("Utf8", &["~"]);
    let day = column("Date32", &["2025-03-04"]);
    let rows = table([("rates", rates), ("null", nothing.clone()), ("absent", nothing), ("day", day)]);
    let written = write(&with_structure("a.jsonl", json!({}), root), &rows);
    assert_eq!(written.text(), "{\"day\":\"04/03/2025\",\"null\":null,\"2024\":1,\"2025\":2}\n");
}

#[test]
fn bad_options_are_named() {
    let problem = |name, options| target(name, options).format().unwrap_err().to_string();
    assert!(problem("a.dat", json!({})).contains("does not tell which format"));
    assert!(problem("a.xls", json!({})).contains(".xlsx"));
    assert!(problem("a.csv", json!({"encoding": "klingon"})).contains("options/encoding"));
    assert!(problem("a.csv", json!({"separator": "::"})).contains("options/separator"));
    assert!(problem("a.csv", json!({"date_format": "%Y-%m"})).contains("not a date format"));
}

#[test]
fn values_become_documents() {
    let orders = rows(json!([{"order": {"@id": 7, "line": ["a", "b"]}}, {}]));
    let formatted = |values: &ArrayRef, format, structure| {
        let documents = format_documents(values, "order", format, structure).unwrap();
        documents.iter().map(|text| text.unwrap_or("~").to_owned()).collect::<Vec<_>>()
    };
    let order = orders.column(0);
    assert_eq!(formatted(order, Format::Json, None), [r#"{"@id":7,"line":["a","b"]}"#, "~"]);
    assert_eq!(formatted(order, Format::Xml, None), [r#"<order id="7"><line>a</line><line>b</line></order>"#, "~"]);
    assert_eq!(formatted(order, Format::Csv, None), ["@id,line\n7,\"[\"\"a\"\",\"\"b\"\"]\"\n", "~"]);

    let lists = rows(json!([{"all": [{"n": 1}, {"n": 2}]}]));
    assert_eq!(formatted(lists.column(0), Format::Csv, None), ["n\n1\n2\n"]);
    let named = Structure::new(Node { namespace: Some("urn:t".into()), open: true, ..Node::new("po", Type::Object) });
    let row: ArrayRef = Arc::new(StructArray::from(rows(json!([{"n": 1}]))));
    assert_eq!(formatted(&row, Format::Xml, Some(&named)), [r#"<po xmlns="urn:t"><n>1</n></po>"#]);
}

#[test]
fn json_rows_go_to_their_list_within_the_structure() {
    let mut target = with_structure("a.json", json!({"indent": true}), crate::write_xml::order());
    Arc::make_mut(target.structure.as_mut().unwrap()).options.format = Some(Format::Json);
    let written = write(&target, &rows(json!([{"total": 9, "sku": "A"}, {"total": 9, "sku": "B"}])));
    assert_eq!(written.text(), format!("{:#}\n", json!({"lines": {"line": [{"sku": "A"}, {"sku": "B"}]}, "total": 9})));
}

#[test]
fn named_items_become_keys_and_elements() {
    let rows = rows(json!([{"id": 1, "#named": [{"name": "a", "value": 2}], "#named 2": [{"name": "b", "x": 3}]}]));
    assert_eq!(text("a.jsonl", json!({}), &rows), "{\"id\":1,\"a\":2,\"b\":{\"x\":3}}\n");
    let written = write(&target("a.xml", json!({})), &rows);
    assert!(
        written.text().contains("<row><id>1</id><a>2</a><b><x>3</x></b></row>") && written.notes.is_empty(),
        "{written:?}"
    );
}
