//! JSON and XML: which rows a document gives.

use arrow::array::StringArray;
use serde_json::json;
use weft_formats::{read::Documents, spell::to_json};
use weft_model::format::{Format, Property};

use super::{assert_has, describe, file, files};

const ORDERS: &str = r#"{"shop":"S","orders":[
    {"id":1,"tags":["a"],"lines":[{"id":7,"n":2},{"id":8,"n":3}],"payments":[{"sum":5}]},
    {"id":2,"lines":[]}],"total":9}"#;

#[test]
fn values_outside_the_main_list_repeat_on_each_row() {
    let table =
        file("a.json", r#"{"shop":"S","data":{"items":[{"n":1,"shop":"A"},{"n":2,"shop":"B"}]},"total":3}"#).read();
    assert_eq!(table.rows()[1], "{'parent_shop':'S','total':3,'n':2,'shop':'B'}");
    let table = file("a.xml", "<orders day='2024-01-02'><order><n>1</n></order><total>1</total></orders>").read();
    assert_eq!(table.rows(), ["{'@day':'2024-01-02','total':1,'n':1}"]);
}

#[test]
fn a_document_with_no_main_list_is_one_row() {
    let table = file("a.json", r#"{"a":[{"n":1}],"b":[{"n":2}],"tags":["x"]}"#).read();
    assert_eq!(table.rows(), ["{'a':[{'n':1}],'b':[{'n':2}],'tags':['x']}"]);
    assert_eq!(file("a.json", "7").read().rows(), ["{'value':7}"]);
}

#[test]
fn a_document_with_no_records_gives_no_rows() {
    for (name, text) in
        [("a.json", "[]"), ("a.json", "{\"items\":[]}"), ("a.jsonl", ""), ("a.xml", "<orders>\n</orders>")]
    {
        let table = file(name, text).read();
        assert_eq!((table.rows().len(), table.types()), (0, "{}".into()));
    }
    assert!(file("a.xml", "<orders/>").with(json!({"records": "order"})).read().rows().is_empty());
}

#[test]
fn a_record_path_keeps_the_ancestors_fields() {
    for path in ["orders.lines", "$.orders[*].lines", "/orders/lines"] {
        let table = file("a.json", ORDERS).with(json!({"records": path})).read();
        assert_eq!(table.rows()[1..], ["{'shop':'S','total':9,'orders_id':1,'tags':['a'],'id':8,'n':3}"]);
        assert_has(&table.notes, "leave out `payments`");
        assert_has(&table.notes, "no items in 1 parent");
    }
    let orders = file("a.json", ORDERS);
    assert_eq!(orders.source.record_paths().unwrap(), ["orders", "orders.tags", "orders.lines", "orders.payments"]);
    assert_has(&orders.with(json!({"records": "orders.line"})).error(), "Did you mean `orders.lines`?");
    let xml = file("a.xml", "<d><o id='1'><l>x</l></o></d>").with(json!({"records": "d.o.l"}));
    assert_eq!(xml.read().rows(), ["{'@id':1,'l':'x'}"]);
}

#[test]
fn irregular_values_are_kept_as_they_came() {
    let table =
        file("a.json", r#"[{"a":[1.50],"b":[[1],[]],"c":[1,"x"]},{"a":{"k":1E2},"b":null,"c":[null]},null]"#).read();
    assert_eq!(table.types(), "{a: json, b: [[integer]], c: [json]}");
    let wanted = [
        "{'a':[1.50],'b':[[1],[]],'c':[1,'x']}",
        "{'a':{'k':1E2},'b':null,'c':[null]}",
        "{'a':null,'b':null,'c':null}",
    ];
    assert_eq!(table.rows(), wanted);
}

#[test]
fn json_and_json_lines_are_known_under_each_others_extension() {
    assert_eq!(file("a.json", "{\"a\":1}\n{\"a\":2}\n").read().rows(), ["{'a':1}", "{'a':2}"]);
    assert_eq!(file("a.jsonl", "[{\"a\":1},\n{\"a\":2}]\n").read().rows(), ["{'a':1}", "{'a':2}"]);
}

#[test]
fn keys_that_are_data_become_json_or_rows() {
    let days: Vec<String> = (1..7).map(|day| format!(r#""2024-01-0{day}":{{"open":{day}}}"#)).collect();
    let text = format!(r#"{{"symbol":"X","series":{{{}}}}}"#, days.join(","));
    assert_eq!(file("a.json", &text).read().types(), "{symbol: text, series: json}");
    let rows = file("a.json", &text).with(json!({"name_pattern": r"^\d{4}-"})).read().rows();
    assert_eq!(rows[5..], ["{'symbol':'X','name':'2024-01-06','open':6}"]);
    let rates = file("a.xml", "<r><base>EUR</base><USD>1.1</USD><JPY>160</JPY></r>")
        .with(json!({"name_pattern": "^[A-Z]{3}$"}));
    assert_eq!(rates.read().rows()[1], "{'base':'EUR','name':'JPY','#text':160.0}");
    let words: Vec<String> = (0..20_000).map(|number| format!(r#"{{"m":{{"word{number}":1}}}}"#)).collect();
    assert_eq!(file("a.jsonl", words.join("\n")).read().types(), "{m: json}");
    assert_has(&file("a.json", "{}").with(json!({"name_pattern": "("})).error(), "not a regular expression");
}

#[test]
fn xml_text_is_decoded() {
    let text = b"<?xml version='1.0' encoding='windows-1252'?>\r\n<!DOCTYPE r [<!-- ' --><!ENTITY co 'A &amp; B'>]>\
        <r a='x\r\ny&#10;&co;' xml:lang='fr'><b>\x80 &lt;&#x41;<!-- no --><![CDATA[<&>]]>\r\n</b><c> x </c></r>";
    assert_eq!(file("a.xml", text).read().rows(), ["{'@a':'x y\\nA & B','@xml:lang':'fr','b':'€ <A<&>\\n','c':' x '}"]);
}

#[test]
fn markup_carries_what_it_needs() {
    let text = "<!DOCTYPE d [<!ENTITY e 'E'>]><d xmlns:h='urn:h' xmlns:x='urn:x'><p>a <h:b>&e;<h:i/></h:b></p><p>1 &lt; 2</p></d>";
    let wanted = [r"{'#xml':'a <h:b xmlns:h=\'urn:h\'>E<h:i/></h:b>'}", "{'#xml':'1 &lt; 2'}"];
    assert_eq!(file("a.xml", text).read().rows(), wanted);
}

#[test]
fn an_optional_element_keeps_its_place() {
    let (short, long) = ("<r><b>1</b><d>1</d></r>", "<r><a>1</a><b>1</b><c>1</c><d>1</d></r>");
    let wanted = "{a: integer, b: integer, c: integer, d: integer}";
    assert_eq!(file("a.xml", format!("<x>{short}{long}</x>")).read().types(), wanted);
    assert_eq!(files(&[("a.xml", short), ("b.xml", long)]).read().types(), wanted);
}

#[test]
fn properties_tell_where_a_row_came_from() {
    let mut inbox = files(&[("a.xml", "<d><o n='1'/><o n='2'/></d>"), ("b.xml", "<d><o n='3'/></d>")]);
    inbox.source.files[1].name = "in/b.xml".into();
    use Property::*;
    inbox.source.properties = vec![FileName, FileFolder, FileSize, FileNumber, NodeName, NodePosition];
    let rows = inbox.read().rows();
    assert_has(&rows[1], "'file_number':1,'node_name':'o','node_position':2");
    let last = "{'@n':3,'file_name':'b.xml','file_folder':'in','file_size':17,'file_number':2,'node_name':'o','node_position':1}";
    assert_eq!(rows[2], last);
}

#[test]
fn texts_are_parsed_as_documents() {
    let parse = |format, texts: Vec<Option<&str>>| {
        let (mut documents, texts) = (Documents::new(format, None), StringArray::from(texts));
        documents.observe(&texts);
        let trees = documents.parse(&texts).map(|trees| to_json(&trees).unwrap().iter().flatten().collect::<String>());
        (describe(&documents.data_type()), trees.unwrap_or_else(|problem| problem.to_string()).replace('"', "'"))
    };
    let objects = parse(Format::Json, vec![Some(r#"{"a":1}"#), None, Some(r#"{"b":[2]}"#)]);
    assert_eq!(objects, ("{a: integer, b: [integer]}".into(), "{'a':1,'b':null}{'a':null,'b':[2]}".into()));
    assert_eq!(parse(Format::Json, vec![Some("[1]"), Some("2")]), ("json".into(), "[1]2".into()));
    assert_eq!(parse(Format::Xml, vec![Some("<r a='1'><b>x</b></r>")]).1, "{'@a':1,'b':'x'}");
    assert_eq!(parse(Format::Csv, vec![Some("a,b\n1,2"), Some("a,b")]).1, "[{'a':1,'b':2}][]");
    let (kind, error) = parse(Format::Json, vec![Some("[1]"), Some("[1,")]);
    assert_eq!(kind, "[integer]");
    assert_has(&error, "at line 1, column 4 of `[1,`");
}

#[test]
fn an_object_with_too_many_names_is_kept_whole() {
    let members: Vec<String> = (0..10_050).map(|number| format!("'k{number}':[{{'a':1}}]")).collect();
    let object = format!("{{{}}}", members.join(","));
    assert!(file("a.json", object.replace('\'', "\"")).read().rows() == [format!("{{'value':{object}}}")]);
    let elements: String = (0..10_050).map(|number| format!("<k{number}>1</k{number}>")).collect();
    assert!(file("a.xml", format!("<r>{elements}</r>")).read().rows() == [format!("{{'#xml':'{elements}'}}")]);
}

#[test]
fn parquet_files_take_record_paths_masks_and_structures() {
    let orders = file("a.json", ORDERS).read().written("a.parquet");
    let bytes = std::fs::read(&orders.source.files[0].path).unwrap();
    let mut lines = files(&[("a.parquet", &bytes), ("b.parquet", &bytes)]).with(json!({"records": "lines"}));
    lines.source.properties = vec![Property::FileNumber, Property::NodePosition];
    let last = "{'shop':'S','total':9,'parent_id':1,'tags':['a'],'id':8,'n':3,'file_number':2,'node_position':2}";
    assert_eq!(lines.read().rows()[3..], [last]);
    let rows = orders.read().rows();
    let saved = orders.reversed();
    assert_eq!(orders.by(&saved).read().rows(), rows);
    assert_eq!(files(&[("a.parquet", &bytes[..]), ("b.jsonl", b"{\"id\":3}")]).read().rows().len(), 3);
}
