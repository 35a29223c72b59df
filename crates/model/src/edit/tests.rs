use serde_json::json;

use indexmap::IndexMap;
use serde_json::Value;

use super::*;
use crate::setting::Expression;

/// A pipeline from its steps, each a kind and its settings, and wires such as `a>b.left`.
pub fn pipeline(steps: Value, wires: &str) -> Pipeline {
    let step = |(id, step): (&String, &Value)| {
        let step = serde_json::from_value(json!({"kind": step[0], "settings": step[1]})).unwrap();
        (StepId::from(&**id), step)
    };
    let wires = wires.split_whitespace().map(wire).collect();
    Pipeline { steps: steps.as_object().unwrap().iter().map(step).collect(), wires, ..Pipeline::default() }
}

fn wire(text: &str) -> Wire {
    text.split_once('>').map(|(from, to)| Wire::between(from, to)).unwrap()
}

pub fn assert_wires(pipeline: &Pipeline, wires: &str) {
    assert_eq!(pipeline.wires, wires.split_whitespace().map(wire).collect::<Vec<_>>());
}

pub fn apply(pipeline: &mut Pipeline, edit: Edit) {
    pipeline.apply(edit, &Summary::default()).unwrap();
}

pub fn configured(id: &str, pointer: &str, value: Value) -> Edit {
    Edit::Configure { step: id.into(), edit: SettingEdit::Set { pointer: pointer.into(), value } }
}

pub fn settings(pipeline: &Pipeline, id: &str) -> Value {
    pipeline.steps[&StepId::from(id)].settings.to_value()
}

fn union_of_two(wires: &str) -> Pipeline {
    pipeline(json!({"a": ["rows", {}], "b": ["rows", {}], "f": ["filter", {}], "u": ["union", {}]}), wires)
}

#[test]
fn splicing_and_removing_keep_the_order_of_a_union() {
    let mut pipeline = union_of_two("a>u b>u");
    apply(&mut pipeline, Edit::Splice { step: "f".into(), wire: wire("a>u") });
    assert_wires(&pipeline, "f>u b>u a>f");
    apply(&mut pipeline, Edit::Remove(vec!["f".into()]));
    assert_wires(&pipeline, "a>u b>u");
}

#[test]
fn removing_a_step_never_sends_good_rows_down_its_rejects_wire() {
    let mut pipeline = union_of_two("a>f f.rejects>u");
    apply(&mut pipeline, Edit::Remove(vec!["f".into()]));
    assert_wires(&pipeline, "");
}

#[test]
fn a_wire_replaces_the_one_on_a_single_input_and_never_closes_a_cycle() {
    let mut pipeline = union_of_two("a>f f>u");
    apply(&mut pipeline, Edit::Connect(wire("b>f")));
    apply(&mut pipeline, Edit::Connect(wire("a>u")));
    assert!(pipeline.apply(Edit::Connect(wire("u>f")), &Summary::default()).is_err());
    assert_wires(&pipeline, "f>u b>f a>u");
}

#[test]
fn pasted_steps_refer_to_each_other_and_bring_their_parameters() {
    let steps = json!({"a": ["rows", {}], "q": ["sql", {"query": "SELECT $n FROM a"}], "z": ["union", {}]});
    let mut original = pipeline(steps, "a>q q>z");
    original.parameters.extend(["n", "unused"].map(|name| (name.into(), Parameter::default())));
    let excerpt = original.excerpt(&["a".into(), "q".into()], &[]);
    assert_eq!(excerpt.parameters.keys().collect::<Vec<_>>(), ["n"]);
    apply(&mut original, Edit::Paste { excerpt: Box::new(excerpt), position: Position::default() });
    assert_wires(&original, "a>q q>z a_2>q_2");
    assert_eq!(settings(&original, "q_2")["query"], "SELECT $n FROM a_2");
    assert_eq!(original.name_of(&"a_2".into()), "a 2");
}

#[test]
fn typed_cells_follow_their_fields() {
    let rows = json!({"fields": [{"name": "a"}, {"name": "b"}, {"name": "c"}], "rows": [["1", "2", "3"]]});
    let mut pipeline = pipeline(json!({"r": ["rows", rows]}), "");
    let edit = configured("r", "/fields", json!([{"name": "c"}, {"name": "a"}]));
    apply(&mut pipeline, edit);
    let edit = configured("r", "/fields/0/name", json!("d"));
    apply(&mut pipeline, edit);
    assert_eq!(settings(&pipeline, "r")["rows"], json!([["3", "1"]]));
}

#[test]
fn computed_settings_follow_their_list_items() {
    let mut values = json!({"keys": ["a", "b", "c"]});
    let mut computed = [("/keys/0/by".into(), "1".into()), ("/keys/2".into(), "3".into())].into();
    SettingEdit::MoveItem { list: "/keys".into(), from: 2, to: Some(1) }.apply(&mut values, &mut computed);
    SettingEdit::MoveItem { list: "/keys".into(), from: 0, to: None }.apply(&mut values, &mut computed);
    assert_eq!(values, json!({"keys": ["c", "b"]}));
    assert_eq!(computed, IndexMap::from([("/keys/0".to_owned(), Expression::from("3"))]));
}
