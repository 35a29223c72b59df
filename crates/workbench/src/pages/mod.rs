//! Static pages for those who sign a project off: one for each pipeline and mapping, with its picture and its fields.

mod picture;

use std::path::Path;

use maud::{DOCTYPE, Html, html};
use weft_engine::Job;
use weft_model::{
    AssetId, Diagnostic, Pipeline, Port,
    hub::protocol::in_path,
    lineage::{Graph, Hop},
    mapping::{Sources, TargetNode},
    pipeline::OUT,
    preview::Summary,
};

use crate::{disk, lineage};

/// Gives how many pages it wrote, besides `index.html`.
pub fn write(job: &Job, folder: &Path) -> Result<usize, Diagnostic> {
    let (manifest, assets) = (&job.project.manifest, Vec::from_iter(job.project.runnable()));
    let file_of = |asset: &AssetId| format!("{}-{}.html", asset.kind.word(), asset.name);
    for asset in &assets {
        let body = html! {
            a href="index.html" { (manifest.name) }
            (describe(&Job { pipeline: asset.name.clone(), ..job.clone() })?)
        };
        disk::replace(&folder.join(file_of(asset)), page(&asset.name, body).as_bytes())?;
    }
    let index = html! {
        h1 { (manifest.name) }
        p { (manifest.description) }
        ul { @for asset in &assets { li { a href=(in_path(&file_of(asset))) { (asset.name) } ", a " (asset.kind.word()) } } }
    };
    disk::replace(&folder.join("index.html"), page(&manifest.name, index).as_bytes())?;
    Ok(assets.len())
}

fn page(title: &str, body: Html) -> String {
    html! { (DOCTYPE) html lang="en" { head { meta charset="utf-8"; title { (title) } style { (include_str!("style.css")) } } body { (body) } } }.into()
}

fn describe(job: &Job) -> Result<Html, Diagnostic> {
    let (pipeline, summary) = (job.project.to_run(&job.pipeline)?, weft_engine::check(job));
    let mapping = job.project.mappings.get(&job.pipeline);
    Ok(html! {
        h1 { (job.pipeline) }
        p { (mapping.map_or(&pipeline.description, |mapping| &mapping.description)) }
        figure {
            (mapping.map_or_else(|| picture::of_pipeline(&pipeline), |it| picture::of_mapping(it, &Sources::of(it, &summary))))
        }
        @if !pipeline.parameters.is_empty() {
            h2 { "Parameters" }
            table {
                tr { th { "Name" } th { "Default" } th { "Meaning" } }
                @for (name, it) in &pipeline.parameters {
                    tr { td { (name) } td { code { (it.default.as_deref().unwrap_or_default()) } } td { (it.description) } }
                }
            }
        }
        @if let Some(mapping) = mapping {
            @for (name, target) in &mapping.targets {
                h2 { (name) ": " (target.write.settings.summary()) }
                table {
                    tr { th { "Field" } th { "Is" } }
                    @for node in &target.rows { (node_rows(node, "")) }
                }
            }
        } @else {
            (steps(&pipeline))
            (results(&pipeline, &summary, &lineage::graph(job)?))
        }
    })
}

fn steps(pipeline: &Pipeline) -> Html {
    html! {
        h2 { "Steps" }
        table {
            tr { th { "Step" } th { "Kind" } th { "Settings" } }
            @for id in pipeline.in_order() {
                @let step = &pipeline.steps[id];
                @let values = step.settings.to_value();
                tr {
                    td { (pipeline.name_of(id)) @if step.disabled { " (disabled)" } }
                    td { (step.settings.kind().about().label) }
                    td {
                        @for found in step.settings.kind().form().walk(&values) {
                            @if !(found.is_empty() || found.value.is_object() || found.value.is_array()) {
                                div { (found.setting.label) ": " code { (found.value.as_str().map_or_else(|| found.value.to_string(), Into::into)) } }
                            }
                        }
                    }
                }
            }
        }
    }
}

/// The fields at each step that feeds no other.
fn results(pipeline: &Pipeline, summary: &Summary, graph: &Graph) -> Html {
    let ends = pipeline.steps.keys().filter(|id| pipeline.wires_from(id).next().is_none());
    let origin = |Hop { step_name, field, how, .. }: &Hop| {
        html! { div { (field.as_deref().unwrap_or_default()) " in " (step_name) ": " code { (how) } } }
    };
    html! {
        @for port in ends.map(|id| Port::new(id.clone(), OUT)) {
            h2 { "Fields of " (pipeline.name_of(&port.step)) }
            @if let Some(fields) = summary.port(&port).and_then(|it| it.fields.as_ref()) {
                table {
                    tr { th { "Field" } th { "Type" } th { "Comes from" } }
                    @for field in fields {
                        @let origins = graph.lineage(&port, &field.name).origins;
                        tr {
                            td { (field.name) }
                            td { (field.kind.word()) }
                            td { @for hop in origins.iter().filter(|hop| hop.step != port.step) { (origin(hop)) } }
                        }
                    }
                }
            } @else {
                p { "They are known only when it runs." }
            }
        }
    }
}

fn node_rows(node: &TargetNode, path: &str) -> Html {
    let clause = |words: &str, expression: &str| html! { div { (words) code { (expression) } } };
    html! {
        tr {
            td { (if path.is_empty() { "each row" } else { path }) }
            td {
                @if let Some(value) = &node.value { (clause("", value)) }
                @if let Some(name) = &node.computed_name { (clause("named ", name)) }
                @if let Some(condition) = &node.when { (clause("only when ", condition)) }
                @for (from, to) in &node.table { (clause("with ", &format!("{from} → {to}"))) }
                @if let Some(each) = &node.each {
                    (clause("one for each of ", &each.over))
                    @if let Some(filter) = &each.filter { (clause("where ", filter)) }
                    @for key in &each.group_by { (clause("grouped by ", key)) }
                    @for key in &each.sort { (clause("sorted by ", &key.by)) }
                }
            }
        }
        @for child in &node.children { (node_rows(child, format!("{path}.{}", child.name).trim_start_matches('.'))) }
    }
}
