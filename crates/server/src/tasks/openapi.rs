//! The OpenAPI document of the tasks that a token opens.

use std::sync::Arc;

use axum::{
    Json,
    extract::State,
    http::{HeaderMap, StatusCode},
};
use serde_json::{Map, Value, json};
use weft_engine::Spelling;
use weft_model::{
    Field, Port, Settings, Type,
    format::Format,
    hub::protocol::in_path,
    pipeline::OUT,
    project::ParameterType,
    task::{
        http::{Method, PATH_INFO},
        protocol::{API, ListedParameter},
    },
};

use super::{Endpoint, media, open_to};
use crate::{ApiError, Loaded, Shared};

pub async fn document(State(shared): State<Arc<Shared>>, headers: HeaderMap) -> Result<Json<Value>, ApiError> {
    let write = move || {
        let loaded = shared.loaded();
        let paths: Map<String, Value> =
            open_to(&loaded, &shared, &headers)?.into_iter().flat_map(|endpoint| paths_of(endpoint, &loaded)).collect();
        let (manifest, text, count) =
            (&loaded.project.manifest, json!({ "type": "string" }), json!({ "type": "integer" }));
        let error = json!({ "status": count, "error": text, "run": { "type": ["string", "null"] } });
        let run = json!({ "run": text, "status": { "enum": ["done", "rejected"] }, "milliseconds": count, "rows": count, "rejects": count });
        let whole = |properties: Value| json!({ "type": "object", "required": Vec::from_iter(properties.as_object().into_iter().flat_map(Map::keys)), "properties": properties });
        Ok(Json(json!({
            "openapi": "3.1.0",
            "info": { "title": manifest.name, "description": manifest.description, "version": "1" },
            "security": [{ "bearer": [] }, { "basic": [] }],
            "paths": paths,
            "components": {
                "securitySchemes": { "bearer": { "type": "http", "scheme": "bearer" }, "basic": { "type": "http", "scheme": "basic" } },
                "schemas": { "Error": whole(error), "Run": whole(run) },
            },
        })))
    };
    tokio::task::spawn_blocking(write)
        .await
        .map_err(|_| ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, "the document cannot be made"))?
}

fn paths_of(endpoint: &Endpoint, loaded: &Loaded) -> Vec<(String, Value)> {
    let (listed, name) = (&endpoint.listed, &loaded.project.tasks[&endpoint.id.name].pipeline);
    let pipeline = loaded.project.to_run(name).unwrap_or_default();
    let as_json = |schema: &str| json!({ "application/json": { "schema": { "$ref": format!("#/components/schemas/{schema}") } } });
    let replies = pipeline.steps.iter().filter_map(|(id, step)| {
        if let Settings::PipelineOutput(output) = &step.settings { Some((id, output)) } else { None }
    });
    let success = match &Vec::from_iter(replies.filter(|(_, output)| output.is_reply()))[..] {
        [] => json!({ "description": "The run's status", "content": as_json("Run") }),
        [(id, output)] if !output.options.document && output.structure.is_none() => {
            let summary = weft_engine::check(&loaded.job(name));
            let fields = summary
                .port(&Port::new((*id).clone(), OUT))
                .and_then(|port| port.fields.as_deref())
                .unwrap_or_default();
            // The fields of a body are the caller's choice.
            let row = object_of(if listed.takes_rows { &[] } else { fields });
            json!({ "description": "The rows", "content": content(json!({ "type": "array", "items": row })) })
        }
        _ => json!({ "description": "The rows", "content": content(json!({})) }),
    };
    let error = json!({ "description": "An error", "content": as_json("Error") });
    let own = listed
        .parameters
        .iter()
        .map(|it| parameter(it, "query"))
        .chain(listed.headers.iter().map(|it| parameter(it, "header")));
    let operations = |more: Option<Value>| {
        let operation = |method: &Method| {
            let id =
                format!("{}_{}{}", method.name().to_lowercase(), listed.name, if more.is_some() { "_at" } else { "" });
            let parameters: Vec<Value> = own.clone().chain(more.clone()).collect();
            let mut operation = json!({ "operationId": id, "description": listed.description, "parameters": parameters, "responses": { "2XX": success, "4XX": error, "5XX": error } });
            if listed.takes_rows && *method != Method::Get {
                operation["requestBody"] = json!({ "description": "Rows, as JSON, JSON Lines, CSV, XML or an Arrow stream", "content": { "application/json": { "schema": {} } } });
            }
            (method.name().to_lowercase(), operation)
        };
        listed.methods.iter().map(operation).collect::<Value>()
    };
    let path = format!("{API}/{}", in_path(&listed.name));
    let uses_path = pipeline.steps.values().any(|step| json!(step).to_string().to_uppercase().contains(PATH_INFO));
    let rest = json!({ "name": "path", "in": "path", "required": true, "schema": { "type": "string" } });
    [(path.clone(), operations(None))]
        .into_iter()
        .chain(uses_path.then(|| (format!("{path}/{{path}}"), operations(Some(rest)))))
        .collect()
}

fn content(as_json: Value) -> Value {
    let described = |(name, spelling): &(&str, Spelling)| {
        (
            name.to_string(),
            if *spelling == Spelling::Text(Format::Json) { json!({ "schema": as_json }) } else { json!({}) },
        )
    };
    media::TYPES.iter().filter(|(name, spelling)| media::name_of(*spelling) == *name).map(described).collect()
}

fn parameter(listed: &ListedParameter, place: &str) -> Value {
    let schema = match listed.kind {
        ParameterType::Integer => {
            json!({ "type": "integer", "format": "int64", "minimum": i64::MIN, "maximum": i64::MAX })
        }
        ParameterType::Decimal => json!({ "type": "number" }),
        ParameterType::Boolean => json!({ "type": "boolean" }),
        ParameterType::Date => json!({ "type": "string", "format": "date" }),
        ParameterType::Timestamp => json!({ "type": "string", "format": "date-time" }),
        ParameterType::Json => json!({ "type": "string", "contentMediaType": "application/json" }),
        ParameterType::Text | ParameterType::Path => json!({ "type": "string" }),
    };
    json!({ "name": listed.name, "in": place, "required": listed.required, "description": listed.description, "schema": schema })
}

fn object_of(fields: &[Field]) -> Value {
    json!({ "type": ["object", "null"], "properties": fields.iter().map(|field| (field.name.clone(), schema_of(field))).collect::<Value>() })
}

fn schema_of(field: &Field) -> Value {
    let of_type = |name: &str| json!({ "type": [name, "null"] });
    match field.kind {
        Type::Object => object_of(&field.children),
        Type::List => {
            json!({ "type": ["array", "null"], "items": field.children.first().map_or(json!({}), schema_of) })
        }
        Type::Json | Type::Null => json!({}),
        Type::Integer => of_type("integer"),
        Type::Decimal | Type::Float => of_type("number"),
        Type::Boolean => of_type("boolean"),
        _ => of_type("string"),
    }
}
