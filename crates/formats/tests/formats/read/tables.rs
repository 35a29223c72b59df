//! CSV, sheets and fixed width, as people save them.

use std::sync::Arc;

use arrow::{array::StringArray, datatypes::DataType};
use rust_xlsxwriter::{ExcelDateTime, Format, Table, TableColumn, Workbook};
use serde_json::json;
use weft_formats::{
    read::{infer_column, parse_column},
    spell::to_text,
};

use super::{assert_has, file, files};

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let clean = "id,name,net,day\n1,Zoë,1234.50,2024-03-15\n2,,-7.25,2024-04-02\n";
    let wanted = [
        "{'id':1,'name':'Zoë','net':1234.50,'day':'2024-03-15'}",
        "{'id':2,'name':null,'net':-7.25,'day':'2024-04-02'}",
    ];
    let quoted = clean.lines().map(|line| format!("\"{}\"\n", line.replace(',', "\",\""))).collect();
    let saved = [
        clean.into(),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', "\n\n"),
        clean.replace('\n', ",\n"),
        clean.replace(',', "\t"),
        clean.replace(',', "|"),
        clean.replace(',', ", "),
        clean.replace(',', ";").replace('.', ","),
        clean.replace(',', ";").replace('.', ",").replace("1234", "1.234"),
        clean.replace("1234.50", "\"1,234.50\"").replace("-7.25", "(7.25)"),
        clean.replace("2024-03-15", "15/03/2024").replace("2024-04-02", "2/4/2024"),
        clean.replace("2024-03-15", "3/15/2024").replace("2024-04-02", "4/2/2024"),
        clean.replace("2024-03-15", "15 Mar 2024").replace("2024-04-02", "2 April 2024"),
        format!("sep=;\n{}", clean.replace(',', ";")),
        format!("Sales, 2024\n\n{clean}"),
        format!("Sales,,,\nBy,Ann,Lee,\n,,,\n{clean},,,\n  \n"),
        quoted,
    ];
    for text in saved {
        assert_eq!(file("a.csv", &text).read().rows(), wanted, "{text}");
    }
}

#[test]
fn skipped_rows_are_reported() {
    let notes = file("a.csv", "Sales\na,b,c\n1,2,3\n,,\n4,5,6\n").read().notes;
    assert_has(&notes, "a.csv: skipped 1 title row above the table, starting with `Sales`");
    assert_has(&notes, "skipped 1 empty row");
}

#[test]
fn headers_get_names_where_they_lack_them() {
    assert_eq!(file("a.csv", "a,,a,a_2\n1,2,3,4").read().rows(), ["{'a':1,'column_2':2,'a_3':3,'a_2':4}"]);
    assert_eq!(file("a.csv", "1,2\n").read().rows(), ["{'column_1':1,'column_2':2}"]);
    assert_eq!(file("a.csv", "a,b\n").read().types(), "{a: null, b: null}");
    assert_eq!(file("a.csv", "").read().types(), "{}");
    let bare = file("a.csv", "x\ny\na:b\n").with(json!({"header": false, "skip_rows": 2, "separator": ":"}));
    assert_eq!(bare.read().rows(), ["{'column_1':'a','column_2':'b'}"]);
}

#[test]
fn a_table_of_one_column_keeps_its_nulls_and_decimal_commas() {
    assert_eq!(file("a.csv", "net\n1,5\n\n2,5\n\n").read().rows(), ["{'net':1.5}", "{'net':null}", "{'net':2.5}"]);
}

#[test]
fn ambiguous_values_stay_text_until_something_settles_them() {
    let text = "n;day\n1,250;03/04/2025\n";
    let table = file("a.csv", text).read();
    assert_eq!(table.types(), "{n: text, day: text}");
    assert_has(&table.notes, "`n` stays text, because `1,250` may have a decimal mark or a thousands separator");
    assert_has(&table.notes, "`day` stays text, because the date `03/04/2025` may have its day or its month first");
    assert_eq!(file("a.csv", format!("{text}7,5;13/04/2025")).read().rows()[0], "{'n':1.250,'day':'2025-04-03'}");
    let chosen = file("a.csv", text).with(json!({"decimal_mark": "point", "date_format": "MM/DD/YYYY"}));
    assert_eq!(chosen.read().rows(), ["{'n':1250,'day':'2025-03-04'}"]);
    assert_eq!(file("a.csv", "qty;net\n1.250;12,50\n").read().types(), "{qty: text, net: decimal(18,2)}");
}

#[test]
fn one_odd_value_is_named() {
    assert_has(&file("a.csv", "a,n\nx,1\ny,n/a\nz,3\n").read().notes, "`n` stays text, because it holds `n/a`");
}

#[test]
fn instants_and_times_are_typed_when_nothing_is_lost() {
    let text = "a,b,c,d,e\n2024-01-02 03:04:05.5,2024-01-02T03:04:05+01:00,03:04:05,2024-01-02T03:04:05.1234567,TRUE\n";
    assert_eq!(file("a.csv", text).read().types(), "{a: timestamp, b: zoned timestamp, c: time, d: text, e: boolean}");
}

#[test]
fn files_are_united_by_name_in_either_order() {
    let (a, b) = (("a.csv", "id,net\n1,2\n"), ("b.csv", "net;id;note\n2.5;007;x\n"));
    assert_eq!(files(&[a, b]).read().rows(), ["{'id':'1','net':2.0,'note':null}", "{'id':'007','net':2.5,'note':'x'}"]);
    assert_eq!(files(&[b, a]).read().types(), "{net: decimal(18,1), id: text, note: text}");
}

#[test]
fn fixed_width_columns_are_given_or_found() {
    let text = "name       qty\nZoë Lee     12\nAl\n";
    let wanted = ["{'name':'Zoë Lee','qty':12}", "{'name':'Al','qty':null}"];
    assert_eq!(file("a.fwf", text).with(json!({"widths": [11, 3]})).read().rows(), wanted);
    assert_eq!(file("a.fwf", text).read().rows(), wanted);
    let packed = file("a.fwf", "AB012\nCD345x\n").with(json!({"widths": [2, 3], "header": false})).read();
    assert_eq!(packed.rows(), ["{'column_1':'AB','column_2':'012'}"]);
    assert_has(&packed.rejects[0].problem.to_string(), "line 2, column 1: the line is longer");
}

fn workbook() -> Vec<u8> {
    let mut book = Workbook::new();
    let date = Format::new().set_num_format("dd/mm/yyyy");
    let sheet = book.add_worksheet().set_name("Orders").unwrap();
    sheet.write(0, 0, "All orders").unwrap().write_row(2, 1, ["id", "code", "due", "net"]).unwrap();
    sheet.write(3, 1, 1).unwrap().write(3, 2, "123").unwrap().write(3, 4, 1.125).unwrap();
    sheet.write_with_format(3, 3, ExcelDateTime::from_ymd(2024, 3, 15).unwrap(), &date).unwrap();
    sheet.write(4, 1, 2).unwrap().write(4, 2, "456").unwrap().write(4, 3, "pending").unwrap().write(4, 4, 2).unwrap();
    let sheet = book.add_worksheet().set_name("Stock list").unwrap();
    let columns = ["sku", "qty"].map(|name| TableColumn::new().set_header(name));
    sheet.add_table(1, 1, 2, 2, &Table::new().set_name("Stock").set_columns(&columns)).unwrap();
    sheet.write(2, 1, "a \"b\",\nc").unwrap().write(2, 2, 5).unwrap().write(9, 9, "aside").unwrap();
    book.define_name("Ids", "=Orders!$B$3:$B$5").unwrap();
    book.save_to_buffer().unwrap()
}

#[test]
fn a_sheet_keeps_its_text_as_text() {
    let table = file("a.xlsx", workbook()).read();
    assert_eq!(
        table.rows(),
        ["{'id':1,'code':'123','due':'2024-03-15','net':1.125}", "{'id':2,'code':'456','due':'pending','net':2.000}"]
    );
    assert_has(&table.notes, "starting with `All orders`");
    assert_eq!(
        file("a.xlsx", workbook()).with(json!({"decimal_mark": "comma"})).read().types(),
        "{id: integer, code: integer, due: text, net: decimal(18,3)}"
    );
}

#[test]
fn a_workbook_is_read_by_sheet_range_or_table() {
    let rows = |options| file("a.xlsx", workbook()).with(options).read().rows();
    let stock = ["{'sku':'a \\'b\\',\\nc','qty':5}"];
    assert_eq!(rows(json!({"range": "Stock"})), stock);
    assert_eq!(rows(json!({"sheet": "Stock list", "range": "B2:C3"})), stock);
    assert_eq!(rows(json!({"range": "'Stock list'!B:C"})), stock);
    assert_eq!(rows(json!({"range": "Ids"})), ["{'id':1}", "{'id':2}"]);
    assert_has(&rows(json!({"sheet": "Stock list"}))[1], "'column_10':'aside'");
    let book = file("a.xlsx", workbook());
    assert_eq!(book.source.sheets().unwrap(), ["Orders", "Stock list"]);
    assert_eq!(book.source.ranges().unwrap(), ["Ids", "Stock"]);
    assert_has(&book.with(json!({"sheet": "Order"})).error(), "Did you mean `Orders`?");
}

#[test]
fn a_workbook_on_the_1904_system_has_the_right_dates() {
    use std::io::{Cursor, Read, Write};
    let mut from = zip::ZipArchive::new(Cursor::new(workbook())).unwrap();
    let mut to = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..from.len() {
        let (mut part, mut text) = (from.by_index(index).unwrap(), String::new());
        part.read_to_string(&mut text).unwrap();
        to.start_file(part.name().unwrap(), zip::write::SimpleFileOptions::default()).unwrap();
        to.write_all(text.replace("<workbookPr ", "<workbookPr date1904=\"1\" ").replace("45366", "43904").as_bytes())
            .unwrap();
    }
    let rows = file("a.xlsx", to.finish().unwrap().into_inner()).read().rows();
    assert_has(&rows[0], "'due':'2024-03-15'");
    assert_has(&rows[1], "'due':'pending'");
}

#[test]
fn a_column_of_texts_is_parsed_exactly_or_not_at_all() {
    let parse = |text: &str, to: DataType, format| {
        let values =
            parse_column(&StringArray::from(vec![text]), &to, format).map_err(|problem| problem.to_string())?;
        Ok::<_, String>(to_text(&values).unwrap().value(0).to_owned())
    };
    assert_eq!(parse(" 007 ", DataType::Int64, None).unwrap(), "7");
    assert_eq!(parse("2.9", DataType::Int64, None).unwrap_err(), "`2.9` is not an integer");
    assert_has(&parse("1.005", DataType::Decimal128(10, 2), None).unwrap_err(), "2 of them after the point");
    assert_has(&parse("1,250", DataType::Decimal128(10, 3), None).unwrap_err(), "not a number");
    assert_eq!(parse("03/04/2025", DataType::Date32, Some("DD/MM/YYYY")).unwrap(), "2025-04-03");
    assert_has(&parse("2025-02-30", DataType::Date32, None).unwrap_err(), "not a date");
    let inferred = infer_column(&Arc::new(StringArray::from(vec![Some("1.50"), None])));
    assert_eq!(inferred.data_type(), &DataType::Decimal128(18, 2));
}

#[test]
fn data_is_never_skipped_as_a_title() {
    for text in ["id,name\n1,a\n2,b,c,d,e\n3,b,c,d,e\n", "a,b\n\n1,2,x\n3,4,y\n", "name\nSmith, John\nDoe, Jane\n"] {
        let table = file("a.csv", text).read();
        assert_eq!((table.rejects.len(), &*table.notes), (2, ""), "{text}");
    }
    assert_eq!(file("a.tsv", "name\nSmith, John\n").read().rows(), ["{'name':'Smith, John'}"]);
    assert_eq!(file("a.csv", "Sales\nland,2024\nFR,5\n").read().rows(), ["{'land':'FR','2024':5}"]);
}

#[test]
fn what_may_mislead_is_named() {
    let notes = file("a.csv", "name,net\nA,$1.50\nB,$2\nTotal,$3.50\n").read().notes;
    assert_has(&notes, "a.csv, line 4, column 1: the last row starts with `Total`");
    assert_has(&notes, "`net` stays text, because it holds `$1.50`");
    assert_has(&file("a.xlsx", workbook()).read().notes, "only the sheet `Orders` is read, and not `Stock list`");
}

#[test]
#[ignore = "needs ../shared/samples"]
fn each_kind_of_workbook_has_the_same_dates() {
    for name in ["date.xls", "date.xlsx", "date_1904.xlsx", "date.ods"] {
        let path = format!("{}/../../../shared/samples/excel/{name}", env!("CARGO_MANIFEST_DIR"));
        let rows =
            file(name, std::fs::read(path).unwrap()).with(json!({"header": false, "range": "A1:B1"})).read().rows();
        assert_eq!(rows, ["{'column_1':'2021-01-01','column_2':15}"], "{name}");
    }
}
