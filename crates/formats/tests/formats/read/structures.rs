//! Reversing samples, and reading by a saved structure.

use serde_json::json;
use weft_formats::{read::Meter, reverse};
use weft_model::{Structure, Type, diagnostic::Fix, structure::Node};

use super::{Files, assert_has, file, files};

impl Files {
    pub(super) fn reversed(&self) -> Structure {
        reverse::samples(&self.source, &Meter::default()).unwrap().structure
    }

    fn widening(&self, structure: &Structure) -> (Structure, Vec<String>) {
        let revised = reverse::widen(structure, &self.source, &Meter::default()).unwrap();
        (revised.structure, revised.changes.iter().map(ToString::to_string).collect())
    }
}

fn structure(tree: serde_json::Value) -> Structure {
    Structure::new(serde_json::from_value(tree).unwrap())
}

#[test]
fn samples_read_the_same_by_their_own_structure() {
    let samples = [
        ("a.csv", "id;net;day;none\n1;1.234,50;15.03.2024 10:30;\n"),
        ("a.csv", "1,2\n"),
        ("a.fwf", "name  qty\nZoë    12\n"),
        ("a.json", r#"{"h":{},"items":[{"m":[[1.5],[]],"j":[1,"x"],"k":1,"e":[]},{"k":[2]}]}"#),
        (
            "a.json",
            r#"{"link":[{"a":1}],"entry":[{"text":"long enough to stand out from the links, by far, at ten to one"},{"text":"x"}]}"#,
        ),
        ("a.jsonl", "1\n2\n"),
        (
            "a.xml",
            "<d xmlns='urn:t' xmlns:u='urn:u'><r a='1'><w>5</w><u:w>x</u:w><p>a <b/></p></r><r><w k='g'>8</w><l/><l/></r></d>",
        ),
        ("a.xml", "<r><p>a <b/></p></r>"),
    ];
    for (name, text) in samples {
        let (alone, saved) = (file(name, text).read(), file(name, text).reversed());
        let table = file(name, text).by(&saved).read();
        assert_eq!((table.rows(), table.rejects.len()), (alone.rows(), 0), "{text}");
        assert_eq!(file(name, text).widening(&saved), (saved, vec![]), "{text}");
    }
}

#[test]
fn the_order_of_samples_does_not_matter() {
    let mut samples =
        files(&[("a.json", r#"{"id":1,"parts":[]}"#), ("b.json", r#"{"x":2.5,"id":2.5,"parts":[{"sku":"P"}]}"#)]);
    let forwards = samples.reversed();
    samples.source.files.reverse();
    assert_eq!(samples.reversed(), forwards);
}

#[test]
fn codes_and_dates_are_proposed() {
    let sample = file("a.json", r#"[{"postCode":75001,"phone_no":612,"phone_calls":2,"day":"2024-01-02","id":"12"}]"#);
    let reversed = reverse::samples(&sample.source, &Meter::default()).unwrap();
    assert_has(&reversed.notes[0].cause, "`postCode` is proposed as text");
    let types = sample.by(&reversed.structure).read().types();
    assert_eq!(types, "{postCode: text, phone_no: text, phone_calls: integer, day: date, id: text}");
}

#[test]
fn a_value_that_does_not_fit_is_a_reject() {
    let saved = file("a.json", r#"{"items":[{"n":1,"box":{"w":[1]}}]}"#).reversed();
    let text =
        "{\"items\":[\n{\"n\":1},\n{\"n\":\"x\"},\n{\"n\":3,\"box\":{\"w\":[1,{}]}},\n{\"n\":[4]},\n{\"n\":\"5\"}]}";
    let table = file("b.json", text).by(&saved).read();
    assert_eq!(table.rows(), ["{'n':1,'box':null}", "{'n':5,'box':null}"]);
    let problems: Vec<String> = table.rejects.iter().map(|reject| reject.problem.to_string()).collect();
    assert_has(&problems[0], "b.json, line 3, column 6: in `items.n`, `x` is not an integer");
    assert_has(&problems[1], "line 4, column 22: in `items.box.w`, expected a single value, but found an object");
    assert_has(&problems[2], "line 5, column 1: in `items`, `n` is a list");
    assert_eq!(table.rejects[0].record, r#"{"n":"x"}"#);
    assert!(matches!(&table.rejects[0].problem.fix, Some(Fix::WidenStructure { files, .. }) if files.len() == 1));
}

#[test]
fn paths_that_the_structure_lacks_are_counted() {
    let saved = file("a.xml", "<d><r><n>1</n></r><r/></d>").reversed();
    let table = file("b.xml", "<d><r><n u='g'>1</n><x>1</x></r><r><x>2</x></r></d>").by(&saved).read();
    assert_eq!(table.rows(), ["{'n':1}", "{'n':null}"]);
    assert_has(&table.notes, "`r.n.@u` (once), `r.x` (2 times)");
}

#[test]
fn a_scale_widens_unless_it_is_fixed() {
    let mut saved = file("a.csv", "id,net\n1,1.50\n").reversed();
    let next = "ID,net\n1,2\n2,1.125\n";
    assert_eq!(file("b.csv", next).by(&saved).read().rows(), ["{'id':1,'net':2.000}", "{'id':2,'net':1.125}"]);
    saved.root.children[1].fixed_scale = true;
    let table = file("b.csv", next).by(&saved).read();
    assert_eq!((table.rows(), &*table.rejects[0].record), (vec!["{'id':1,'net':2.00}".to_owned()], "2,1.125"));
}

#[test]
fn declared_types_are_held_to() {
    let saved = structure(json!({"name": "r", "type": "object", "children": [
        {"name": "long", "type": "integer", "required": true},
        {"name": "day", "type": "date", "date_format": "DD/MM/YYYY"},
        {"name": "on", "type": "boolean"},
    ]}));
    let table = file("a.xml", "<r><long>5000000000</long><day>03/04/2025</day><on>1</on></r>").by(&saved).read();
    assert_eq!(table.rows(), ["{'long':5000000000,'day':'2025-04-03','on':true}"]);
    assert_has(&file("a.xml", "<r><on>0</on></r>").by(&saved).read().rejects[0].problem.cause, "`long` is required");
}

#[test]
fn what_a_schema_allows_is_never_a_reject() {
    let fields = [("a", "integer"), ("b", "date"), ("c", "timestamp"), ("d", "timestamp")];
    let children = fields.map(|(name, kind)| json!({"name": name, "type": kind}));
    let mut saved = structure(json!({"name": "r", "type": "object", "children": children}));
    saved.origin.schema = Some("r.xsd".into());
    let text = "<r><a>18446744073709551615</a><b>2020-01-01Z</b><c>2020-01-01T00:00:00Z</c><d>2020-01-01T00:00:00.1234567</d></r>";
    assert_eq!(
        file("a.xml", text).by(&saved).read().types(),
        "{a: decimal(38,0), b: text, c: zoned timestamp, d: text}"
    );
}

#[test]
fn a_recursive_structure_goes_as_far_as_the_data() {
    let part = || Node { definition: Some("part".into()), ..Node::new("part", Type::Object) };
    let mut saved = Structure::new(Node { list: true, ..part() });
    saved.definitions.insert("part".into(), vec![Node::new("id", Type::Integer), part()]);
    let parts = || file("a.json", r#"[{"id":1,"part":{"id":2.5,"new":1}}]"#);
    assert_eq!(parts().by(&saved).read().types(), "{id: integer, part: {id: integer, part: null}}");
    let (wider, changes) = parts().widening(&saved);
    assert_eq!(changes, ["`part:id` was integer, and is now decimal", "`part:new` is new: integer"]);
    assert!(parts().by(&wider).read().rejects.is_empty());
}

#[test]
fn a_pattern_in_a_structure_makes_rows() {
    let rates = || file("a.json", r#"{"base":"EUR","rates":{"2024-01-02":1.1,"2024-01-03":1.25}}"#);
    let mut saved = rates().with(json!({"name_pattern": r"^\d"})).reversed();
    saved.options.name_pattern = None;
    assert_eq!(rates().by(&saved).read().rows()[1], "{'base':'EUR','name':'2024-01-03','value':1.25}");
}

#[test]
fn a_widened_structure_fits_old_and_new_files() {
    let pairs = [
        (
            "a.xml",
            "<d><o><n>1</n><l>x</l><w>5</w><z>1</z></o><o/></d>",
            "<d><o><n>n/a</n><l>x</l><l>y</l><w u='g'>5.5</w><y>1</y><z>a <b/></z></o></d>",
        ),
        (
            "a.json",
            r#"[{"n":1,"l":{"k":1},"w":5,"z":{"a":1}}]"#,
            r#"[{"n":"n/a","l":[{"k":2}],"w":{"g":5},"y":1,"z":3}]"#,
        ),
    ];
    for (name, old, new) in pairs {
        let saved = file(name, old).reversed();
        let (wider, changes) = file(name, new).widening(&saved);
        assert_has(&changes.join("\n"), "n` was integer, and is now text");
        assert_has(&changes.join("\n"), "and is now list of");
        assert_has(&changes.join("\n"), "y` is new: integer");
        for text in [old, new] {
            let table = file(name, text).by(&wider).read();
            assert!(table.rejects.is_empty() && table.notes.is_empty(), "{:?} {}", table.rejects, table.notes);
        }
    }
}

#[test]
fn reversing_again_keeps_edits_and_lists_changes() {
    let mut saved = file("a.csv", "id,net,old,noise,qty\n1,2,3,4,5\n").reversed();
    saved.root.children[0].kind = Type::Text;
    saved.root.children.remove(3);
    saved.root.children.push(Node::new("mine", Type::Date));
    let fresh = file("b.csv", "id,net,new,noise,qty\n1.5,2.5,x,4,5\n").reversed();
    let revised = reverse::again(&saved, &fresh);
    let nodes = revised.structure.root.children.iter().map(|node| format!("{} {}", node.name, node.kind.word()));
    assert_eq!(nodes.collect::<Vec<_>>(), ["id text", "net decimal", "new text", "qty integer", "mine date"]);
    let changes: Vec<String> = revised.changes.iter().map(ToString::to_string).collect();
    let wanted = [
        "`id` was integer, and is now decimal, scale 1 (your edit is kept)",
        "`net` was integer, and is now decimal, scale 1",
        "`new` is new: text",
        "`old` is gone",
    ];
    assert_eq!(changes, wanted);
    let twice = reverse::again(&revised.structure, &fresh);
    assert_eq!((twice.structure, twice.changes), (revised.structure, vec![]));
}
