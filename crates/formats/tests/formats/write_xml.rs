//! XML, with and without a structure.

use serde_json::{Value, json};

use crate::write::{append, rows, target, try_write, with_structure, write};

const XSI: &str = "xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\"";

/// The document after its declaration. It must be well-formed.
pub fn body(document: &str) -> &str {
    roxmltree::Document::parse(document).unwrap();
    document.split_once('\n').unwrap().1.trim_end()
}

fn document(row: Value) -> String {
    let written = write(&target("a.xml", json!({"document": true, "root_element": "r"})), &rows(json!([row])));
    assert_eq!(written.refusals, []);
    body(written.text()).to_owned()
}

#[test]
fn fields_become_elements_attributes_and_text() {
    assert_eq!(
        document(json!({"l": ["x", "y"], "@id": 1, "w": {"#text": 8, "@unit": "kg"}, "empty": "", "none": null})),
        r#"<r id="1"><l>x</l><l>y</l><w unit="kg">8</w><empty/></r>"#
    );
    assert_eq!(
        document(json!({"m": [[1, 2], [3]]})),
        "<r><m><item>1</item><item>2</item></m><m><item>3</item></m></r>"
    );
    assert_eq!(document(json!({"l": ["x", null]})), format!("<r><l>x</l><l {XSI} xsi:nil=\"true\"/></r>"));
    assert_eq!(
        document(json!({"@xml:lang": "en", "{urn:t}a": {"b": 1, "{}c": 2}, "@{urn:u}d": 3})),
        r#"<r xmlns:ns="urn:u" xml:lang="en" ns:d="3"><a xmlns="urn:t"><b>1</b><c xmlns="">2</c></a></r>"#
    );
}

#[test]
fn text_stays_text() {
    let text = "<a b=\"&\">]]>\t\r\n";
    let written = document(json!({"@a": text, "t": text}));
    let parsed = roxmltree::Document::parse(&written).unwrap();
    let root = parsed.root_element();
    assert_eq!([root.attribute("a"), root.first_child().unwrap().text()], [Some(text); 2]);
}

#[test]
fn rows_that_xml_cannot_hold_are_refused() {
    let rows = rows(json!([
        {"o": {"t": "bell\u{7}"}},
        {"o": {"t": "\u{ffff}"}},
        {"note": {"#xml": "</note><admin/><note>"}},
        {"note": {"#xml": "Keep <b>dry</b> and cool"}},
    ]));
    let written = write(&target("a.xml", json!({"indent": true})), &rows);
    assert_eq!(body(written.text()), "<rows>\n  <row>\n    <note>Keep <b>dry</b> and cool</note>\n  </row>\n</rows>");
    let causes = ["`o.t`, the text holds the character U+0007", "U+FFFF", "not well-formed"];
    assert_eq!(written.refusals.len(), causes.len());
    assert!(written.refusals.iter().zip(causes).all(|((_, cause), part)| cause.contains(part)), "{written:?}");
}

#[test]
fn illegal_names_are_renamed_visibly_and_apart() {
    let rows = rows(json!([{"cost$": 10, "cost%": 3, "cost_": 1, "1st": 2, "@xmlns": "x"}]));
    let written = write(&target("a.xml", json!({})), &rows);
    let row = r#"<row _xmlns="x"><cost__2>10</cost__2><cost__3>3</cost__3><cost_>1</cost_><_1st>2</_1st></row>"#;
    assert_eq!(body(written.text()), format!("<rows>\n{row}\n</rows>"));
    assert!(written.notes[0].contains("`cost$` as `cost__2`, `cost%` as `cost__3`"), "{:?}", written.notes);
}

#[test]
fn an_encoding_takes_references_for_what_it_lacks() {
    let options = json!({"encoding": "iso-8859-1", "document": true});
    let written = write(&target("a.xml", options), &rows(json!([{"t": "é€"}])));
    assert_eq!(written.bytes, b"<?xml version=\"1.0\" encoding=\"ISO-8859-1\"?>\n<row><t>\xe9&#8364;</t></row>\n");
}

pub fn order() -> Value {
    json!({"name": "order", "type": "object", "children": [
        {"name": "id", "role": "attribute", "type": "integer"},
        {"name": "lines", "type": "object", "children": [
            {"name": "line", "type": "object", "list": true, "children": [{"name": "sku"}, {"name": "qty"}]},
        ]},
        {"name": "total", "type": "decimal"},
    ]})
}

#[test]
fn flat_rows_find_their_list_and_their_ancestors() {
    let line = |id, sku| json!({"total": 9, "qty": 1, "sku": sku, "id": id});
    let written =
        write(&with_structure("a.xml", json!({}), order()), &rows(json!([line(7, "A"), line(8, "B"), line(7, "C")])));
    let lines = "<line><sku>A</sku><qty>1</qty></line>\n<line><sku>C</sku><qty>1</qty></line>";
    assert_eq!(body(written.text()), format!("<order id=\"7\"><lines>\n{lines}\n</lines><total>9</total></order>"));
    assert!(matches!(&written.refusals[..], [(1, cause)] if cause.contains("outside the list")), "{written:?}");
}

#[test]
fn a_row_that_fits_the_root_is_the_document() {
    let rows = rows(json!([{"extra": 1, "total": 9, "lines": {"line": [{"qty": 1, "sku": "A"}]}}]));
    let written = write(&with_structure("a.xml", json!({}), order()), &rows);
    let lines = "<lines><line><sku>A</sku><qty>1</qty></line></lines>";
    assert_eq!(body(written.text()), format!("<order>{lines}<total>9</total><extra>1</extra></order>"));
    assert!(written.notes[0].contains("lacks `extra`"), "{:?}", written.notes);
}

#[test]
fn a_name_pattern_turns_names_back_into_elements() {
    let root =
        json!({"name": "r", "type": "object", "children": [{"name": "days", "list": true, "name_pattern": "d.*"}]});
    let rows = rows(json!([{"days": [{"name": "d1", "#text": 5}]}, {"days": [{"name": "a b", "#text": 6}]}]));
    let written = write(&with_structure("a.xml", json!({"document": true}), root), &rows);
    assert_eq!(body(written.text()), "<r><d1>5</d1></r>");
    assert_eq!(written.refusals.len(), 1);
}

#[test]
fn rows_are_added_inside_the_root() {
    let rows = rows(json!([{"n": "é"}]));
    let added = append("a.xml", "<all><one><n>1</n></one>\n</all>\n", &rows);
    assert_eq!(added.unwrap(), "<all><one><n>1</n></one>\n<one><n>é</n></one>\n</all>\n");
    assert_eq!(append("a.xml", "<all/>", &rows).unwrap(), "<all>\n<row><n>é</n></row>\n</all>\n");
    assert!(append("a.xml", "<all><one></all>", &rows).unwrap_err().contains("not well-formed"));

    let old = b"<?xml version='1.0' encoding='windows-1252'?><a><b>\x80</b></a>";
    let written = try_write(&target("a.xml", json!({})), Some(old), &[rows]).unwrap();
    assert!(written.bytes.ends_with(b"<b>\x80</b>\n<b><n>\xe9</n></b>\n</a>\n"));
}

#[test]
fn a_name_that_two_levels_share_goes_back_to_where_it_was_read() {
    let root = json!({"name": "order", "type": "object", "children": [
        {"name": "id"},
        {"name": "note"},
        {"name": "line", "type": "object", "list": true, "children": [{"name": "sku"}, {"name": "note"}]},
    ]});
    let written = |row| {
        body(write(&with_structure("a.xml", json!({}), root.clone()), &rows(json!([row]))).text()).replace('\n', "")
    };
    let document = |outer, inner| format!("<order><id>1</id>{outer}<line><sku>A</sku>{inner}</line></order>");
    assert_eq!(written(json!({"id": 1, "note": "x", "sku": "A"})), document("<note>x</note>", ""));
    assert_eq!(written(json!({"id": 1, "sku": "A", "note": "y"})), document("", "<note>y</note>"));
    let both = json!({"id": 1, "parent_note": "x", "sku": "A", "note": "y"});
    assert_eq!(written(both), document("<note>x</note>", "<note>y</note>"));
}

#[test]
fn a_lone_row_without_an_item_is_an_empty_list() {
    let target = with_structure("a.xml", json!({}), order());
    let both = rows(json!([{"id": 7, "sku": null}, {"id": 7, "sku": "A"}]));
    let document = |batches: &[_]| body(try_write(&target, None, batches).unwrap().text()).replace('\n', "");
    assert_eq!(document(&[both.slice(0, 1)]), "<order id=\"7\"><lines></lines></order>");
    let lines = "<line/><line><sku>A</sku></line>";
    assert_eq!(
        document(&[both.slice(0, 1), both.slice(1, 1)]),
        format!("<order id=\"7\"><lines>{lines}</lines></order>")
    );
}
