use serde_json::{Value, json};

use crate::{
    AssetId, Field, Pipeline, Port, Project, Structure, Type,
    edit::{
        Edit,
        tests::{apply, assert_wires, configured, pipeline, settings},
    },
    preview::{PortSummary, Summary},
    project::{Environment, Parameter, Variable},
};

fn knowing(ports: &[(&str, &[&str])]) -> Summary {
    let field = |name: &&str| Field { name: (*name).into(), kind: Type::Text, children: Vec::new() };
    let port = |(step, names): &(&str, &[&str])| PortSummary {
        port: Port::new(*step, "out"),
        fields: Some(names.iter().map(field).collect()),
        rows: None,
        sampled: false,
    };
    Summary { ports: ports.iter().map(port).collect(), ..Summary::default() }
}

fn set(pipeline: &mut Pipeline, id: &str, pointer: &str, value: Value, known: &Summary) {
    pipeline.apply(configured(id, pointer, value), known).unwrap();
}

#[test]
fn a_renamed_field_is_followed_through_expressions_lists_and_file_names() {
    let steps = json!({
        "make": ["fields", {"changes": [
            {"do": "add", "name": "net", "value": "net * 2"},
            {"do": "add", "name": "tax", "value": "net / 5"},
        ]}],
        "keep": ["filter", {"condition": "NET > 0 AND box.net > 0 AND note <> 'net'"}],
        "save": ["write_file", {"path": "net/${net}.csv"}],
        "nest": ["nest", {"by": ["id"], "into": "lines"}],
        "total": ["fields", {"changes": [{"do": "add", "name": "total", "value": "sum(lines.net)"}]}],
        "apart": ["filter", {"condition": "net > 0"}],
    });
    let mut pipeline = pipeline(steps, "make>keep keep>save keep>nest nest>total");
    set(&mut pipeline, "make", "/changes/0/name", json!("net due"), &Summary::default());
    assert_eq!(settings(&pipeline, "make")["changes"][0]["value"], "net * 2");
    assert_eq!(settings(&pipeline, "make")["changes"][1]["value"], r#""net due" / 5"#);
    assert_eq!(settings(&pipeline, "keep")["condition"], r#""net due" > 0 AND box.net > 0 AND note <> 'net'"#);
    assert_eq!(settings(&pipeline, "save")["path"], r#"net/${"net due"}.csv"#);
    assert_eq!(settings(&pipeline, "total")["changes"][0]["value"], r#"sum(lines."net due")"#);
    assert_eq!(settings(&pipeline, "apart")["condition"], "net > 0");
}

fn joined() -> (Pipeline, Summary) {
    let steps = json!({
        "left": ["rows", {"fields": [{"name": "id"}, {"name": "name"}]}],
        "shop": ["rows", {"fields": [{"name": "id"}, {"name": "name"}, {"name": "city"}]}],
        "join": ["join", {"keys": [{"left": "id", "right": "id"}]}],
        "after": ["distinct", {"by": ["id", "name", "city", "shop_name"]}],
    });
    let known = knowing(&[("left", &["id", "name"]), ("shop", &["id", "name", "city"])]);
    (pipeline(steps, "left>join.left shop>join.right join>after"), known)
}

#[test]
fn a_namesake_from_another_input_keeps_its_name() {
    let (mut pipeline, known) = joined();
    for (index, name) in ["key", "title", "town"].into_iter().enumerate() {
        set(&mut pipeline, "shop", &format!("/fields/{index}/name"), json!(name), &known);
    }
    assert_eq!(settings(&pipeline, "join")["keys"], json!([{"left": "id", "right": "key"}]));
    assert_eq!(settings(&pipeline, "after")["by"], json!(["id", "name", "town", "title"]));
}

#[test]
fn fields_that_start_or_stop_clashing_in_a_join_keep_their_references() {
    let (mut pipeline, known) = joined();
    set(&mut pipeline, "left", "/fields/1/name", json!("city"), &known);
    assert_eq!(settings(&pipeline, "after")["by"], json!(["id", "city", "shop_city", "name"]));

    let (mut pipeline, _) = joined();
    let known = knowing(&[("left", &["id", "name", "town"]), ("shop", &["id", "name", "city"])]);
    set(&mut pipeline, "shop", "/fields/2/name", json!("town"), &known);
    assert_eq!(settings(&pipeline, "after")["by"], json!(["id", "name", "shop_town", "shop_name"]));
}

#[test]
fn a_renamed_step_takes_its_wires_and_prefixed_fields_along() {
    let (mut pipeline, known) = joined();
    pipeline.apply(Edit::Rename { step: "shop".into(), name: "Web store".into() }, &known).unwrap();
    assert_wires(&pipeline, "left>join.left web_store>join.right join>after");
    assert_eq!(settings(&pipeline, "after")["by"][3], "web_store_name");
}

#[test]
fn a_renamed_step_is_renamed_in_queries_only_where_it_is_a_table() {
    let query = "SELECT sale, sale.id, sale_id FROM sale JOIN sale_lines ON true";
    let mut pipeline = pipeline(json!({"sale": ["rows", {}], "q": ["sql", {"query": query}]}), "sale>q");
    apply(&mut pipeline, Edit::Rename { step: "sale".into(), name: "Deal".into() });
    assert_eq!(settings(&pipeline, "q")["query"], "SELECT sale, deal.id, sale_id FROM deal JOIN deal_lines ON true");
}

#[test]
fn a_new_rename_change_updates_later_steps() {
    let steps = json!({
        "f": ["fields", {"changes": [{"do": "rename", "field": "a"}]}],
        "s": ["sort", {"keys": [{"by": "a"}]}],
    });
    let mut pipeline = pipeline(steps, "f>s");
    set(&mut pipeline, "f", "/changes/0/to", json!("b"), &Summary::default());
    assert_eq!(settings(&pipeline, "s")["keys"][0]["by"], "b");
}

#[test]
fn wires_follow_a_renamed_route_and_go_with_a_removed_one() {
    let routes = json!([{"name": "big"}, {"name": "small"}]);
    let steps = json!({"r": ["router", {"routes": routes}], "u": ["sql", {"query": "SELECT * FROM r_big, r_small"}]});
    let mut pipeline = pipeline(steps, "r.big>u r.small>u");
    set(&mut pipeline, "r", "/routes/0/name", json!("large"), &Summary::default());
    set(&mut pipeline, "r", "/routes", json!([{"name": "small"}, {"name": "large"}]), &Summary::default());
    assert_wires(&pipeline, "r.large>u r.small>u");
    assert_eq!(settings(&pipeline, "u")["query"], "SELECT * FROM r_large, r_small");
    set(&mut pipeline, "r", "/routes", json!([{"name": "large"}]), &Summary::default());
    assert_wires(&pipeline, "r.large>u");
}

fn reader() -> Pipeline {
    pipeline(json!({"r": ["read_file", {"path": "${in}/$in/${$inbox}", "structure": "order"}]}), "")
}

#[test]
fn a_renamed_parameter_is_renamed_in_text_and_computed_settings() {
    let mut pipeline = reader();
    pipeline.parameters.insert("in".into(), Parameter::default());
    pipeline.steps[0].computed.insert("/allow_no_match".into(), "$in = ''".into());
    let rename = |to: &str| Edit::RenameParameter { from: "in".into(), to: to.into() };
    assert!(pipeline.apply(rename("two words"), &Summary::default()).is_err());
    assert!(pipeline.apply(rename("inbox"), &Summary::default()).is_err());
    apply(&mut pipeline, rename("from"));
    assert_eq!(settings(&pipeline, "r")["path"], "${$from}/$in/${$inbox}");
    assert_eq!(pipeline.steps[0].computed[0].0, "$from = ''");
}

#[test]
fn variables_and_structures_are_renamed_throughout_the_project() {
    let mut project = Project::new("p");
    project.manifest.variables.insert("in".into(), Variable::default());
    project.manifest.environments.insert("dev".into(), Environment { variables: [("in".into(), "x".into())].into() });
    project.structures.insert("order".into(), Structure::default());
    project.pipelines.insert("uses".into(), reader());
    project
        .pipelines
        .insert("hides".into(), Pipeline { parameters: [("in".into(), Parameter::default())].into(), ..reader() });
    project.rename_variable("in", "root").unwrap();
    project.rename_asset(&AssetId::structure("order"), "sale").unwrap();
    assert_eq!(
        settings(&project.pipelines["uses"], "r"),
        json!({"path": "${root}/$in/${$inbox}", "structure": "sale"})
    );
    assert_eq!(settings(&project.pipelines["hides"], "r")["path"], "${in}/$in/${$inbox}");
    assert_eq!(project.manifest.environments["dev"].variables["root"], "x");
    assert!(project.rename_asset(&AssetId::pipeline("uses"), "HIDES").is_err());
    assert!(project.rename_asset(&AssetId::pipeline("uses"), "../up").is_err());
}

#[test]
fn a_renamed_field_is_followed_through_lookup_window_and_pivot() {
    let steps = json!({
        "left": ["rows", {"fields": [{"name": "id"}]}],
        "shop": ["rows", {"fields": [{"name": "id"}, {"name": "price"}]}],
        "look": ["lookup", {"keys": [{"left": "id", "right": "id"}], "fields": ["price"]}],
        "window": ["window", {"calculations": [
            {"do": "running_total", "of": "price", "name": "sum"},
            {"do": "previous", "of": "sum"},
        ]}],
        "pivot": ["pivot", {"names": "id", "values": "price"}],
        "after": ["distinct", {"by": ["price", "sum"]}],
    });
    let mut pipeline = pipeline(steps, "left>look.left shop>look.right look>window window>pivot pivot>after");
    let known = knowing(&[("left", &["id"]), ("shop", &["id", "price"])]);
    set(&mut pipeline, "shop", "/fields/0/name", json!("code"), &known);
    set(&mut pipeline, "shop", "/fields/1/name", json!("cost"), &known);
    set(&mut pipeline, "window", "/calculations/0/name", json!("total"), &known);
    assert_eq!(settings(&pipeline, "look"), json!({"keys": [{"left": "id", "right": "code"}], "fields": ["cost"]}));
    assert_eq!(settings(&pipeline, "window")["calculations"][0]["of"], "cost");
    assert_eq!(settings(&pipeline, "window")["calculations"][1]["of"], "total");
    assert_eq!(settings(&pipeline, "pivot"), json!({"names": "id", "values": "cost"}));
    assert_eq!(settings(&pipeline, "after")["by"], json!(["price", "total"]), "Pivot has used up the price");
}

#[test]
fn a_name_that_got_a_number_is_followed_under_that_number() {
    let steps = json!({
        "rows": ["rows", {"fields": [{"name": "rank"}]}],
        "window": ["window", {"calculations": [{"do": "rank"}, {"do": "rank", "dense": true}]}],
        "after": ["distinct", {"by": ["rank", "rank_2", "rank_3"]}],
    });
    let mut pipeline = pipeline(steps, "rows>window window>after");
    set(&mut pipeline, "window", "/calculations/1/name", json!("dense"), &knowing(&[("rows", &["rank"])]));
    assert_eq!(settings(&pipeline, "after")["by"], json!(["rank", "rank_2", "dense"]));
}
