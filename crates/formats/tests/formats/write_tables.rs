//! CSV, fixed width and workbooks.

use std::{fs::File, io::Cursor};

use calamine::{Data, DataType, Reader, Xlsx};
use serde_json::json;
use weft_formats::write::Writer;

use crate::write::{append, column, rows, table, target, text, try_write, with_structure, write};

#[test]
fn csv_keeps_null_empty_text_and_the_word_null_apart() {
    let texts = column("Utf8", &["~", "", "null", " a", "b,\"c\"\n", "=1+1"]);
    assert_eq!(text("a.csv", json!({}), &table([("t", texts)])), "t\n\n\"\"\nnull\n\" a\"\n\"b,\"\"c\"\"\n\"\n=1+1\n");
}

#[test]
fn csv_follows_its_options() {
    let rows = table([
        ("net", column("Decimal128(9, 2)", &["12.5"])),
        ("day", column("Date32", &["2025-03-04"])),
        ("at", column("Timestamp(us)", &["2025-03-04T15:06:07"])),
    ]);
    let german = json!({"decimal_mark": "comma", "date_format": "dd.mm.yyyy", "byte_order_mark": true});
    assert_eq!(text("a.csv", german, &rows), "\u{feff}net;day;at\n12,50;04.03.2025;04.03.2025 15:06:07\n");
    let commas = json!({"decimal_mark": "comma", "separator": ",", "header": false, "date_format": "M/D/YY h:mm A"});
    assert_eq!(text("a.csv", commas, &rows), "\"12,50\",3/4/25 12:00 AM,3/4/25 3:06 PM\n");
    assert_eq!(text("a.tsv", json!({"header": false}), &rows), "12.50\t2025-03-04\t2025-03-04T15:06:07\n");
}

#[test]
fn a_character_that_the_encoding_lacks_refuses_its_row() {
    let rows = table([("t", column("Utf8", &["€", "é", "日"]))]);
    let written = write(&target("a.csv", json!({"encoding": "windows-1252"})), &rows);
    assert_eq!(written.bytes, b"t\n\x80\n\xe9\n");
    assert_eq!(written.refusals, [(2, "windows-1252 has no character `日`".into())]);
    assert_eq!(write(&target("a.csv", json!({"encoding": "iso-8859-1"})), &rows).bytes, b"t\n\xe9\n");
    assert_eq!(
        write(&target("a.csv", json!({"encoding": "utf-16"})), &rows.slice(1, 1)).bytes,
        b"\xff\xfet\0\n\0\xe9\0\n\0"
    );
}

#[test]
fn csv_is_added_to_by_its_header() {
    let rows = rows(json!([{"b": "x", "a": 2}]));
    assert_eq!(append("a.csv", "\u{feff}a;c;b\r\n1;2;3", &rows).unwrap(), "\u{feff}a;c;b\r\n1;2;3\r\n2;;x\r\n");
    assert_eq!(append("a.csv", "", &rows).unwrap(), "b,a\nx,2\n");
    assert!(append("a.csv", "a,c\n1,2\n", &rows).unwrap_err().contains("no column `b`"));
    let problem = try_write(&target("a.csv", json!({})), Some(b"a,b\n1,caf\xe9\n"), &[rows]).unwrap_err();
    assert!(problem.cause.contains("not in UTF-8"), "{problem}");
}

#[test]
fn a_fixed_scale_pads_and_never_rounds() {
    let root = json!({"list": true, "type": "object", "children": [
        {"name": "net", "type": "decimal", "scale": 2, "fixed_scale": true},
    ]});
    let rows = table([("net", column("Decimal128(9, 3)", &["1", "1.234", "1.23"]))]);
    let written = write(&with_structure("a.csv", json!({}), root), &rows);
    assert_eq!(written.text(), "net\n1.00\n1.23\n");
    assert!(matches!(&written.refusals[..], [(1, cause)] if cause.contains("`net`, 1.234 has more")), "{written:?}");
}

#[test]
fn fixed_width_pads_and_never_cuts() {
    let rows = rows(json!([{"t": "é", "n": 12}, {"t": "toolong", "n": 1}, {"t": "a\nb"}, {"t": null, "n": -1}]));
    let written = write(&target("a.fwf", json!({"widths": [4, 3]})), &rows);
    assert_eq!(written.text(), "t   n  \né    12\n     -1\n");
    assert_eq!(written.refusals.iter().map(|(row, _)| *row).collect::<Vec<_>>(), [1, 2]);
    let problem = try_write(&target("a.fwf", json!({"widths": [4]})), None, &[rows]).unwrap_err();
    assert!(problem.cause.contains("`n` has no width"), "{problem}");
}

#[test]
fn fixed_width_keeps_the_columns_of_its_structure() {
    let root = json!({"list": true, "type": "object", "children": [
        {"name": "a", "width": 2}, {"name": "gap", "width": 3}, {"name": "b", "width": 2},
    ]});
    let written = write(&with_structure("a.fwf", json!({"header": false}), root), &rows(json!([{"b": "B", "a": "A"}])));
    assert_eq!(written.text(), "A    B \n");
}

fn cells(workbook: &[u8], sheet: &str) -> Vec<Vec<Data>> {
    let mut workbook = Xlsx::new(Cursor::new(workbook)).unwrap();
    assert!(workbook.worksheet_formula(sheet).unwrap().is_empty());
    workbook.worksheet_range(sheet).unwrap().rows().map(<[Data]>::to_vec).collect()
}

#[test]
fn a_workbook_has_real_values_where_they_are_exact() {
    let rows = table([
        ("t", column("Utf8", &["=1+1", "0040"])),
        ("n", column("Int64", &["123456789012345", "9007199254740995"])),
        ("d", column("Decimal128(38, 2)", &["12.5", "1234567890123456.78"])),
        ("day", column("Date32", &["2025-03-04", "1899-01-01"])),
        ("at", column("Timestamp(us)", &["2025-03-04T15:06:07.250", "2025-03-04T15:06:07.000001"])),
        ("ok", column("Boolean", &["true", "~"])),
        ("f", column("Float64", &["0.1", "NaN"])),
    ]);
    let written = write(&target("a.xlsx", json!({})), &rows);
    let cells = cells(&written.bytes, "Sheet1");
    assert_eq!(cells[0][0], "t");
    assert_eq!(cells[1][..3], [Data::String("=1+1".into()), Data::Float(123456789012345.0), Data::Float(12.5)]);
    let moment = |cell: &Data| cell.get_datetime().unwrap().as_datetime().unwrap().to_string();
    assert_eq!([moment(&cells[1][3]), moment(&cells[1][4])], ["2025-03-04 00:00:00", "2025-03-04 15:06:07.250"]);
    assert_eq!([&cells[1][5], &cells[2][5]], [&Data::Bool(true), &Data::Empty]);
    assert_eq!([&cells[1][6], &cells[2][6]], [&Data::Float(0.1), &Data::String("NaN".into())]);
    let texts = ["0040", "9007199254740995", "1234567890123456.78", "1899-01-01", "2025-03-04T15:06:07.000001"];
    assert_eq!(cells[2][..5], texts.map(|text| Data::String(text.into())));
    assert!(written.bytes == write(&target("a.xlsx", json!({})), &rows).bytes);
}

#[test]
fn a_workbook_has_several_sheets_with_legal_names() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let out = Box::new(File::create(file.path()).unwrap());
    let mut writer = Writer::create(&target("a.xlsx", json!({})), out, None).unwrap();
    let mut notes = 0;
    for (number, sheet) in ["Orders", "2025/03", "ORDERS"].into_iter().enumerate() {
        let rows = rows(json!([{"n": number}]));
        notes += writer.start(Some(sheet), rows.schema_ref()).unwrap().len();
        writer.write(&rows).unwrap();
    }
    writer.finish().unwrap();
    let bytes = std::fs::read(file.path()).unwrap();
    assert_eq!(notes, 2);
    assert_eq!(["Orders", "2025_03", "ORDERS_2"].map(|sheet| cells(&bytes, sheet)[1][0].clone()), [0.0, 1.0, 2.0]);
}

#[test]
fn a_workbook_refuses_what_it_cannot_hold() {
    let target = target("a.xlsx", json!({}));
    let written = write(&target, &rows(json!([{"a": 1, "t": "x".repeat(32_768)}, {"a": 2, "t": "y"}])));
    assert!(matches!(&written.refusals[..], [(0, cause)] if cause.contains("32767")), "{:?}", written.refusals);
    assert_eq!(cells(&written.bytes, "Sheet1")[1..], [[Data::Float(2.0), Data::String("y".into())]]);

    let too_many = table([("a", arrow::array::new_null_array(&arrow::datatypes::DataType::Int64, 1 << 20))]);
    assert!(try_write(&target, None, &[too_many]).unwrap_err().cause.contains("1048576"));
}

#[test]
fn rows_are_added_only_to_a_workbook_that_loses_nothing() {
    let target = target("a.xlsx", json!({}));
    let first = table([
        ("t", column("Utf8", &[" _x000D_\r\n<&> ", "b"])),
        ("at", column("Timestamp(us, \"+00:00\")", &["2025-03-04T15:06:07Z", "~"])),
        ("n", column("Decimal128(9, 2)", &["1.5", "2"])),
    ]);
    let old = write(&target, &first.slice(0, 1)).bytes;
    let reordered = first.slice(1, 1).project(&[2, 0]).unwrap();
    assert!(try_write(&target, Some(&old), &[reordered]).unwrap().bytes == write(&target, &first).bytes);

    let mut foreign = rust_xlsxwriter::Workbook::new();
    foreign.add_worksheet().write_formula(0, 0, "=1+1").unwrap();
    let problem = try_write(&target, Some(&foreign.save_to_buffer().unwrap()), &[first]).unwrap_err();
    assert!(problem.cause.contains("formulas"), "{problem}");
}

#[test]
fn added_rows_are_spelled_like_the_old() {
    let rows = table([("net", column("Decimal128(9, 2)", &["1.5"])), ("day", column("Date32", &["2025-03-04"]))]);
    assert_eq!(append("a.csv", "net;day\n12,50;\n", &rows).unwrap(), "net;day\n12,50;\n1,50;2025-03-04\n");
    assert!(append("a.csv", "net;day\n1;03.02.2025\n", &rows).unwrap_err().contains("spelled like 03.02.2025"));
}
