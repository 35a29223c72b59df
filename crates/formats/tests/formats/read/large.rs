//! Files that are cut into blocks must read as they would in one piece.

use arrow::array::AsArray;
use serde_json::json;
use weft_formats::read::{Extent, Meter};
use weft_model::format::Property;

use super::{Files, Table, assert_has, file, files};

/// Enough for four blocks.
const RECORDS: usize = 4000;

/// Records of about a kilobyte, in which `#` is their number and `~` is padding.
fn many(record: &str, between: &str) -> String {
    let records = (0..RECORDS).map(|number| record.replace('#', &number.to_string()).replace('~', &"é".repeat(450)));
    records.collect::<Vec<_>>().join(between)
}

#[track_caller]
fn assert_numbered(table: &Table, field: &str) {
    let columns = table
        .batches
        .iter()
        .map(|batch| batch.column_by_name(field).unwrap().as_primitive::<arrow::datatypes::Int64Type>());
    assert!(columns.flatten().flatten().eq(0..RECORDS as i64), "`{field}` does not count the records");
}

#[test]
fn each_record_comes_once_and_in_order() {
    let texts = [
        ("a.json", format!("[{}]", many(r#"{"n":#,"t":"~"}"#, ",\n  "))),
        ("a.json", format!("[{}]", many(r#"{"n":#,"kids":[{"n":1},{"n":2,"t":"~"},{"n":3}]}"#, ","))),
        ("a.json", format!(r#"{{"h":1,"data":{{"items":[{}]}}}}"#, many(r#"{"n":#,"t":"~"}"#, ","))),
        ("a.jsonl", many("{\"n\":#,\n\"t\":\"~\"\n}", "\r\n")),
        ("a.csv", format!("n,t\n{}", many("#,\"a\n~\n1,\"\"b\"", "\r\n"))),
        ("a.csv", format!("n,s,t\n{}", many("#,5\" nail,\"\n~\n\"", "\n"))),
        ("a.csv", format!("n,t\r{}", many("#,~", "\r"))),
        ("a.xml", format!("<d>{}</d>", many("<r><n>#</n><t>~</t></r>", "\n<!-- <r> -->"))),
        (
            "a.xml",
            format!(
                "<d xmlns='urn:t'><h>1</h><in>{}</in></d>",
                many("<r><n>#</n><r><t><![CDATA[<r>~<r>]]></t></r></r>", "")
            ),
        ),
    ];
    for (name, text) in texts {
        let mut files = file(name, &text);
        files.source.properties = vec![Property::NodePosition];
        assert!(!files.source.infer(Extent::Sample, &Meter::default()).unwrap().complete);
        let table = files.read();
        assert!(!table.rescanned && table.rejects.is_empty(), "{text:.60}");
        assert_numbered(&table, "n");
        assert_has(&table.rows()[RECORDS - 1], &format!("'node_position':{RECORDS}"));
    }
}

#[test]
fn a_list_of_single_values_is_cut_too() {
    let table = file("a.json", format!("[{}]", many(r##""#,~""##, ","))).read();
    assert_eq!(table.rows().len(), RECORDS);
    assert_numbered(&file("a.json", format!("[{}]", many("#", &format!(",{:900}", "")))).read(), "value");
}

#[test]
fn a_closing_total_is_on_the_first_row() {
    let json = format!(r#"{{"items":[{}],"total":5}}"#, many(r#"{"n":#,"t":"~"}"#, ","));
    let xml = format!("<d>{}\n<total>5</total></d>", many("<r><n>#</n><t>~</t></r>", "\n"));
    for table in [file("a.json", json).read(), file("a.xml", xml).read()] {
        assert!(table.rescanned);
        assert_numbered(&table, "n");
        assert!(table.rows().iter().all(|row| row.starts_with("{'total':5,")));
    }
}

#[test]
fn each_file_has_its_own_closing_total() {
    let large = format!(r#"{{"items":[{}],"total":5}}"#, many(r#"{"n":#,"t":"~"}"#, ","));
    let rows = files(&[("a.json", r#"{"items":[{"n":0,"t":"x"}],"total":1}"#), ("b.json", &large)]).read().rows();
    assert!(rows[0].starts_with("{'total':1,") && rows[1].starts_with("{'total':5,"));
}

#[test]
fn any_of_several_lists_can_be_the_records() {
    let items = |field: &str| many(&format!(r#"{{"{field}":#,"t":"~"}}"#), ",");
    let json = format!(r#"{{"few":[{{"f":1}},{{"f":2}}],"a":[{}],"b":[{}]}}"#, items("n"), items("m"));
    let (a, b) = (many("<a><n>#</n><t>~</t></a>", ""), many("<b><m>#</m><t>~</t></b>", ""));
    let few = "<few><f>1</f></few><few><f>2</f></few>";
    let interleaved = many("<a><n>#</n><t>~</t></a><b><m>#</m></b>", "\n");
    for (name, text) in
        [("a.json", json), ("a.xml", format!("<d>{few}{a}{b}</d>")), ("a.xml", format!("<d>{interleaved}{few}</d>"))]
    {
        let read = |path| file(name, &text).with(json!({"records": path})).read();
        assert_numbered(&read("a"), "n");
        assert_numbered(&read("b"), "m");
        assert_eq!(read("few").rows(), ["{'f':1}", "{'f':2}"]);
        let whole = read(".").rows();
        assert_eq!((whole.len(), whole[0].matches("'m':").count()), (1, RECORDS));
    }
}

#[test]
fn records_may_be_larger_than_a_block() {
    let track = |name: &str| format!("<trk><name>{name}</name>{}</trk>", many("<pt n='#'>~</pt>", ""));
    let text = format!("<gpx>{}{}</gpx>", track("A"), track("B"));
    assert_eq!(file("a.xml", &text).read().rows().len(), 2);
    let points = file("a.xml", &text).with(json!({"records": "trk.pt"})).read().rows();
    assert_eq!(points.len(), 2 * RECORDS);
    assert!(points[RECORDS].starts_with("{'name':'B','@n':0,"));
}

#[test]
fn a_late_fault_has_its_line() {
    let line = format!("line {}, column", RECORDS + 1);
    let json = many(r#"{"n":#,"t":"~"}"#, ",\n");
    assert_has(&file("a.json", format!("[{json},\n{{\"n\" 1}},{json}]")).error(), &format!("{line} 6"));
    assert_has(&file("a.json", format!("[{json},\n]")).error(), &line);
    assert_has(&file("a.xml", format!("<d>{}\n<r></d>", many("<r>~</r>", "\n"))).error(), &format!("{line} 4"));
    let table = file("a.csv", format!("n,t\n{}\n1,2,3\n", many("#,~", "\n"))).read();
    assert_eq!(table.rejects[0].problem.place.line, Some(RECORDS as u64 + 2));
}

#[test]
fn many_small_files_share_chunks() {
    let names: Vec<String> = (0..RECORDS).map(|number| format!("{number}.xml")).collect();
    let contents: Vec<_> = names.iter().enumerate().map(|(n, name)| (name.as_str(), format!("<o n='{n}'/>"))).collect();
    let table = files(&contents).read();
    assert_numbered(&table, "@n");
    assert!(table.batches.len() < RECORDS / 100);
}

fn verbatim(mut files: Files) -> Files {
    files.source.verbatim = true;
    files
}

#[test]
fn verbatim_carries_the_text_itself() {
    let text_of = |name, text: &[u8]| {
        let table = verbatim(file(name, text)).read();
        table.batches.iter().flat_map(|batch| batch.column(0).as_string::<i32>()).flatten().collect::<String>()
    };
    let json = format!(r#"{{"a":[{}], "b":2.50E1}}"#, many(r#"{"n":#,"n":"~"}"#, " ,\n"));
    assert!(text_of("a.json", json.as_bytes()) == json);
    let xml = format!("<p:d xmlns:p='u'>{}<!-- end --></p:d>\n", many("<p:r>~</p:r>", "\n"));
    assert!(text_of("a.xml", xml.as_bytes()) == xml);
    assert_eq!(
        text_of("a.xml", b"<?xml version='1.0' encoding='latin1'?><a>\xE9</a>"),
        "<?xml version='1.0' encoding='UTF-8'?><a>é</a>"
    );
    assert_has(&verbatim(file("a.json", "[1,")).error(), "ends within");
    assert_eq!(
        verbatim(file("a.csv", "a,b\n1.50,2e3\n2,\n")).read().rows(),
        ["{'a':'1.50','b':'2e3'}", "{'a':'2','b':null}"]
    );
    assert_eq!(verbatim(files(&[("a.json", "[1]"), ("b.json", "[2]")])).read().rows(), ["{'value':1}", "{'value':2}"]);
}

#[test]
fn an_object_whose_keys_are_data_is_cut_between_its_entries() {
    let entries = many(r##""#":{"n":#,"t":"~"}"##, ",\n ");
    let interrupted = entries.replace(r#""2000":"#, r#""b":2, "2000":"#);
    let texts = [
        (format!("{{{entries}}}"), "{'name':'0',"),
        (format!(r#"{{"s":{{"a":1,{interrupted}}}}}"#), "{'a':1,'b':2,'name':'0',"),
        (format!(r#"{{{interrupted},"c":3}}"#), "{'b':2,'c':3,'name':'0',"),
    ];
    for (text, start) in texts {
        let table = file("a.json", text).with(json!({"name_pattern": r"^\d+$"})).read();
        assert_numbered(&table, "n");
        assert!(table.batches.len() > 2 && table.rows()[0].starts_with(start), "{:.40}", table.rows()[0]);
    }
}
