//! Inputs on which other tools lose data.

use serde_json::json;

use super::{assert_has, file, files};

#[test]
fn a_field_that_comes_late_exists_in_every_row() {
    let text = "{\"id\":1,\"box\":{\"w\":2}}\n".repeat(100_000) + r#"{"id":2,"box":{"w":2,"h":5},"coupon":"K9"}"#;
    let table = file("a.jsonl", text).read();
    assert!(table.rescanned);
    let rows = table.rows();
    assert_eq!(rows.len(), 100_001);
    assert_eq!(rows[0], "{'id':1,'box':{'w':2,'h':null},'coupon':null}");
    assert_eq!(rows[100_000], "{'id':2,'box':{'w':2,'h':5},'coupon':'K9'}");
}

#[test]
fn a_type_that_changes_late_keeps_every_value() {
    let table = file("a.jsonl", "{\"qty\":1}\n".repeat(30_000) + "{\"qty\":2.75}\n{\"qty\":true}").read();
    assert_eq!(table.types(), "{qty: json}");
    assert_eq!(table.rows()[29_999..], ["{'qty':1}", "{'qty':2.75}", "{'qty':true}"]);
}

#[test]
fn an_empty_list_in_one_file_takes_its_type_from_another() {
    let (a, b) = (("a.json", r#"{"id":1,"parts":[]}"#), ("b.json", r#"{"id":2,"parts":[{"sku":"P"}]}"#));
    assert_eq!(files(&[a, b]).read().rows(), ["{'id':1,'sku':null}", "{'id':2,'sku':'P'}"]);
    assert_eq!(files(&[b, a]).read().rows(), ["{'id':2,'sku':'P'}", "{'id':1,'sku':null}"]);
    let parents = files(&[a, b]).with(json!({"records": "."})).read();
    assert_eq!(parents.rows(), ["{'id':1,'parts':[]}", "{'id':2,'parts':[{'sku':'P'}]}"]);
}

#[test]
fn codes_stay_text() {
    let xml = file("a.xml", "<d><r><plant>0040</plant></r><r><plant>1200</plant></r></d>");
    assert_eq!(xml.read().rows(), ["{'plant':'0040'}", "{'plant':'1200'}"]);
    let csv = file("a.csv", "phone,well,host\n+33612,12E3,192.168.100.200\n612,7,10.100.100.100\n");
    assert_eq!(csv.read().types(), "{phone: text, well: text, host: text}");
}

#[test]
fn long_ids_keep_every_digit() {
    let ids = ["9007199254740995", "18446744073709551615", "1234567890123456789012345"];
    let wanted = ids.map(|id| format!("{{'id':{id}}}"));
    assert_eq!(file("a.jsonl", wanted.join("\n").replace('\'', "\"")).read().rows(), wanted);
    assert_eq!(file("a.csv", format!("id\n{}", ids.join("\n"))).read().rows(), wanted);
    let xml = format!("<d>{}</d>", ids.map(|id| format!("<r><id>{id}</id></r>")).concat());
    assert_eq!(file("a.xml", xml).read().rows(), wanted);
}

#[test]
fn numbers_are_decimal_else_float_else_json() {
    let exact = ["{'value':2500.000}", "{'value':0.000}", "{'value':7.129}"];
    assert_eq!(file("a.json", "[2.5E3, 0E-8, 7.129]").read().rows(), exact);
    assert_eq!(file("a.csv", "value\n2.5E3\n0E-8\n7.129").read().rows(), exact);
    let long = "1234567890".repeat(5);
    let text = format!(r#"[{{"a":1e300,"b":{long},"c":1.5,"d":-9223372036854775808,"e":1e999}},{{"a":0.1,"c":1e17}}]"#);
    let table = file("a.json", text).read();
    assert_eq!(table.types(), "{a: float, b: json, c: decimal(38,1), d: integer, e: json}");
    assert_has(&table.rows()[0], &long);
}

#[test]
fn a_decimal_comma_is_never_a_thousands_separator() {
    assert_eq!(file("a.xml", "<r><net>12,50</net></r>").read().rows(), ["{'net':12.50}"]);
}

#[test]
fn keys_that_differ_in_case_are_different_fields() {
    let table = file("a.json", r#"{"ref":"a","Ref":"b","Ref_1":"c","cost$":10,"cost%":3}"#).read();
    assert_eq!(table.rows(), ["{'ref':'a','Ref':'b','Ref_1':'c','cost$':10,'cost%':3}"]);
}

#[test]
fn a_key_that_is_given_twice_keeps_both_values() {
    let table = file("a.json", r#"[{"a":1,"a":2},{"a":3}]"#).read();
    assert_eq!(table.rows(), ["{'a':[1,2]}", "{'a':[3]}"]);
    assert_has(&table.notes, "more than once");
}

#[test]
fn a_byte_order_mark_is_no_part_of_a_name() {
    for (name, text) in
        [("a.csv", "sku,n\nP,1"), ("a.json", r#"[{"sku":"P","n":1}]"#), ("a.xml", "<r><sku>P</sku><n>1</n></r>")]
    {
        let text = format!("\u{FEFF}{text}");
        let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [text.as_bytes(), &little, &big] {
            assert_eq!(file(name, bytes).read().rows(), ["{'sku':'P','n':1}"]);
        }
    }
}

#[test]
fn an_empty_object_survives() {
    assert_eq!(file("a.json", r#"{"id":1,"extra":{}}"#).read().rows(), ["{'id':1,'extra':{}}"]);
    assert_eq!(file("a.json", "[{},{}]").read().rows(), ["{'value':{}}", "{'value':{}}"]);
}

#[test]
fn nil_empty_and_absent_are_told_apart() {
    let text =
        r#"<d xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"><r><a xsi:nil="true"/></r><r><a/></r><r/></d>"#;
    assert_eq!(file("a.xml", text).read().rows(), ["{'a':null}", "{'a':''}", "{'a':null}"]);
    assert_eq!(
        file("a.csv", "n,a\n1,\n2,\"\"\n3,null").read().rows(),
        ["{'n':1,'a':null}", "{'n':2,'a':''}", "{'n':3,'a':'null'}"]
    );
}

#[test]
fn an_element_that_repeats_anywhere_is_a_list_everywhere() {
    let table = file("a.xml", "<d><o><l>x</l></o><o><l>y</l><l>z</l></o><o/></d>").read();
    assert_eq!(table.rows(), ["{'l':['x']}", "{'l':['y','z']}", "{'l':[]}"]);
}

#[test]
fn an_attribute_that_comes_late_keeps_the_text() {
    let table = file("a.xml", r#"<d><w>5</w><w unit="kg">8</w></d>"#).read();
    assert_eq!(table.rows(), ["{'@unit':null,'#text':5}", "{'@unit':'kg','#text':8}"]);
}

#[test]
fn mixed_content_stays_whole_and_in_order() {
    let table = file("a.xml", "<r><note>Keep <b>dry</b> and cool</note><bin>7</bin></r>").read();
    assert_eq!(table.rows(), ["{'note':{'#xml':'Keep <b>dry</b> and cool'},'bin':7}"]);
}

#[test]
fn fields_go_by_namespace_and_not_by_prefix() {
    let table = files(&[
        ("a.xml", r#"<r xmlns="urn:t"><id>1</id></r>"#),
        ("b.xml", r#"<p:r xmlns:p="urn:t" xmlns:q="urn:u"><p:id>2</p:id><q:id>3</q:id></p:r>"#),
    ]);
    assert_eq!(table.read().rows(), ["{'id':1,'{urn:u}id':null}", "{'id':2,'{urn:u}id':3}"]);
}

#[test]
fn a_long_row_is_a_reject_with_its_line() {
    let table = file("a.csv", "a,b\n\"1\n1\",2\n3,4,5\n6\n").read();
    assert_eq!(table.rows(), ["{'a':'1\\n1','b':2}", "{'a':'6','b':null}"]);
    let [reject] = &table.rejects[..] else { panic!("{:?}", table.rejects) };
    assert_eq!(reject.record, "3,4,5");
    assert_has(
        &reject.problem.to_string(),
        "a.csv, line 4, column 1: the row has 3 values, but the table has 2 columns",
    );
}
