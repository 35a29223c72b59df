//! Random trees and tables, through every format that can hold them.

use std::fs::File;

use proptest::{
    collection::{btree_map, vec},
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::{Map, Value, json};
use weft_formats::write::{Target, Writer};

use super::{Files, Table, file};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

impl Table {
    /// Writes the rows and reads them again.
    fn through(&self, name: &str) -> Table {
        self.written(name).read()
    }

    pub(super) fn written(&self, name: &str) -> Files {
        let files = file(name, "");
        let out = Box::new(File::create(&files.source.files[0].path).unwrap());
        let mut writer = Writer::create(&Target { name: name.into(), ..Target::default() }, out, None).unwrap();
        writer.start(None, &self.schema).unwrap();
        for batch in &self.batches {
            let refusals = writer.write(batch).unwrap();
            assert!(refusals.is_empty(), "{refusals:?}");
        }
        writer.finish().unwrap();
        files
    }

    fn values(&self) -> Value {
        let rows = self.batches.iter().map(|batch| {
            let texts = weft_formats::spell::to_json(&arrow::array::StructArray::from(batch.clone())).unwrap();
            texts.iter().flatten().map(|row| serde_json::from_str(row).unwrap()).collect::<Vec<Value>>()
        });
        plain(&rows.flatten().collect())
    }
}

/// A null field equals an absent one, and numbers compare by value.
fn plain(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            fields.iter().filter(|(_, value)| !value.is_null()).map(|(name, value)| (name, plain(value))).collect()
        }
        Value::Array(items) => items.iter().map(plain).collect(),
        Value::Number(number) => json!(number.as_f64()),
        other => other.clone(),
    }
}

/// Starts with a letter, so that no format takes it for another type.
const TEXT: &str = "[xé東][ a,;\"'<>&\\\\\n\t😀]{0,6}z";

fn number() -> impl Strategy<Value = Value> {
    prop_oneof![any::<i32>().prop_map(Value::from), any::<i32>().prop_map(|cents| json!(f64::from(cents) / 100.0))]
}

fn json_tree() -> impl Strategy<Value = Value> {
    let floats = proptest::num::f64::NORMAL.prop_map(Value::from);
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        number(),
        floats,
        ".{0,4}".prop_map(Value::from)
    ];
    leaf.prop_recursive(4, 30, 4, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(Value::from),
            btree_map("[aAb. ]{0,1}", inner, 0..3).prop_map(Value::from_iter)
        ]
    })
}

fn xml_element() -> impl Strategy<Value = String> {
    let text = || prop_oneof![TEXT.prop_map(|text| quick_xml::escape::escape(text).into_owned()), "[1-9][0-9]{0,3}"];
    let element = move |content: BoxedStrategy<String>| {
        ("[abc]", proptest::option::of(text()), content).prop_map(|(name, attribute, content)| {
            format!("<{name}{}>{content}</{name}>", attribute.map_or(String::new(), |value| format!(" k=\"{value}\"")))
        })
    };
    element(text().boxed())
        .prop_recursive(3, 20, 3, move |inner| element(vec(inner, 1..4).prop_map(|all| all.concat()).boxed()))
}

fn numbered(rows: Vec<Map<String, Value>>) -> Value {
    let with_id = |(id, row): (usize, Map<String, Value>)| {
        Value::from_iter([("id".to_owned(), id.into())].into_iter().chain(row))
    };
    rows.into_iter().enumerate().map(with_id).collect()
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn json_trees_survive(trees in vec(json_tree(), 1..5)) {
        let rows = numbered(trees.into_iter().map(|tree| Map::from_iter([("tree".into(), tree)])).collect());
        let table = file("a.json", rows.to_string()).read();
        prop_assert_eq!(table.values(), plain(&rows));
        for name in ["b.json", "b.jsonl.gz", "b.parquet"] {
            prop_assert_eq!(table.through(name).values(), plain(&rows), "{}", name);
        }
    }

    #[test]
    fn xml_trees_survive(records in vec(xml_element(), 1..5)) {
        let records: String = records.iter().map(|record| format!("<row>{record}</row>")).collect();
        let table = file("a.xml", format!("<rows>{records}</rows>")).read();
        for name in ["b.xml", "b.parquet"] {
            prop_assert_eq!(table.through(name).values(), table.values(), "{}", name);
        }
    }

    #[test]
    fn tables_survive(rows in vec((proptest::option::of(TEXT), proptest::option::of(number()), any::<bool>()), 1..6)) {
        let fields = |(text, number, flag)| [("text", json!(text)), ("number", json!(number)), ("flag", json!(flag))];
        let rows = numbered(rows.into_iter().map(|row| fields(row).into_iter().map(|(name, value)| (name.into(), value)).collect()).collect());
        let table = file("a.json", rows.to_string()).read();
        for name in ["b.csv", "b.tsv.zst", "b.xlsx", "b.xml", "b.parquet"] {
            prop_assert_eq!(table.through(name).values(), plain(&rows), "{}", name);
        }
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn a_damaged_file_is_read_or_refused_with_its_name(
        sample in 0..4usize,
        edits in vec((any::<prop::sample::Index>(), 0..4usize, "[\"'<>/&;:,=\\[\\]{}!?\r\n é0.e-]{0,2}"), 1..4),
    ) {
        let (name, text) = [
            ("a.json", r#"{"h":"é\n","l":[{"a":[1.5,[2]],"b":{"c":null}},{"a":[],"b":{}}]}"#),
            ("a.xml", "<!DOCTYPE d [<!ENTITY e 'é'>]><d xmlns:p='u'><p:r a='&e;'>x<b/><![CDATA[<]]></p:r><r>1<!--c--></r><r/></d>"),
            ("a.csv", "Title\na;b;c\n1,5;\"x\"\"é\";03/04/2025 1:00\n-2;;2025-01-01\n"),
            ("a.fwf", "name qty\né     1\nab   22\n"),
        ][sample];
        let mut text: Vec<char> = text.chars().collect();
        for (place, removed, added) in edits {
            let at = place.index(text.len());
            text.splice(at..text.len().min(at + removed), added.chars());
        }
        if let Err(problem) = file(name, String::from_iter(text)).try_read() {
            prop_assert!(problem.place.file.as_deref() == Some(name) && problem.place.line.is_some(), "{}", problem);
        }
    }
}
