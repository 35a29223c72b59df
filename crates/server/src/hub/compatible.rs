//! The data API of Informatica Cloud Integration Hub.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{Path, Request, State},
    http::header,
    response::{IntoResponse, Response},
    routing::post,
};
use futures::executor::block_on;
use serde_json::{Value, json};
use weft_hub::{
    FaultKind, Hold, Outcome, Wanted,
    json::{Style, write_tables},
};
use weft_model::hub::protocol::{COMPATIBLE, MOST_EVENTS};

use crate::{ApiError, Shared, body::read_whole};

pub fn routes() -> Router<Arc<Shared>> {
    Router::new()
        .route(&format!("{COMPATIBLE}/publications/{{name}}/data"), post(publish))
        .route(&format!("{COMPATIBLE}/subscriptions/{{name}}/data"), post(consume))
}

/// The error's status and headers, with a body in this API's own form.
fn refused(error: ApiError, body: Value) -> Response {
    let (mut head, _) = error.into_response().into_parts();
    head.headers.remove(header::CONTENT_LENGTH);
    (head, Json(body)).into_response()
}

async fn publish(State(shared): State<Arc<Shared>>, Path(name): Path<String>, request: Request) -> Response {
    let reply = |status: &str, cause: Option<&str>, rows: u64, event: Option<i64>| {
        json!({
            "responseStatus": status, "responseExtraMessage": cause.unwrap_or_default(), "responseType": "", "exception": cause,
            "statsRowsProceeded": rows, "statsSuccessRows": rows, "eventId": event,
        })
    };
    match shared.publish(&name, None, request).await {
        Ok(receipt) => Json(reply("SUCCESS", None, receipt.rows, Some(receipt.event))).into_response(),
        Err(error) => refused(error.clone(), reply("FAILED", Some(&error.message), 0, None)),
    }
}

fn failure(cause: &str) -> Value {
    json!({
        "data": [], "responseStatus": "FAILURE", "responseExtraMessage": cause, "responseType": "application/json",
        "aggregatedEventId": null, "statsSuccessRows": "0", "statsTotalRows": "0",
    })
}

async fn consume(State(shared): State<Arc<Shared>>, Path(name): Path<String>, request: Request) -> Response {
    take(&shared, &name, request).await.unwrap_or_else(|error| refused(error.clone(), failure(&error.message)))
}

async fn take(shared: &Arc<Shared>, name: &str, request: Request) -> Result<Response, ApiError> {
    let loaded = shared.loaded();
    let (hub, subscriber) = (loaded.hub.clone(), shared.subscriber(&loaded, request.headers(), name)?);
    super::require_running(&subscriber)?;
    if subscriber.topic.holds_files() {
        return Err(ApiError::bad_request(
            "this topic holds files, which are consumed at /hub/subscriptions/<name>/leases",
        ));
    }
    let wanted = wanted(&read_whole(request, 64 << 10).await?)?;
    let consumption = match hub.take(subscriber.clone(), wanted, Hold::IfLarge).await {
        Ok(Some(consumption)) => consumption,
        Ok(None) => return Ok(Json(failure("No event is waiting for this subscription.")).into_response()),
        Err(fault) if matches!(fault.kind, FaultKind::Missing | FaultKind::Conflict) => {
            return Ok(Json(failure(&fault.problem.cause)).into_response());
        }
        Err(fault) => return Err(shared.refusal(fault)),
    };
    shared.json_reply(consumption.is_large(), move |mut out| {
        out.write_all(br#"{"data":["#)?;
        let (rows, id) =
            (write_tables(&hub, &subscriber.topic, &consumption.events, Style::Compatible, &mut out)?, consumption.id);
        // A large reply counts as consumed only once nearly all of it has been sent.
        if consumption.is_held() {
            out.flush()?;
            block_on(hub.settle(subscriber, id, Outcome::Completed))?;
        }
        write!(out, r#"],"responseStatus":"SUCCESS","responseExtraMessage":"","responseType":"application/json","#)?;
        Ok(write!(out, r#""aggregatedEventId":"{id}","statsSuccessRows":"{rows}","statsTotalRows":"{rows}"}}"#)?)
    })
}

fn wanted(body: &[u8]) -> Result<Wanted, ApiError> {
    let asked = if body.trim_ascii().is_empty() {
        Ok(Default::default())
    } else {
        serde_json::from_slice::<serde_json::Map<_, _>>(body)
    };
    let asked = asked.map_err(|error| ApiError::bad_request(format!("the body is not a JSON object: {error}")))?;
    // A number or a truth may come as text.
    let text = |key: &str| {
        asked
            .get(key)
            .filter(|value| !value.is_null())
            .map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_lowercase))
    };
    let id = |key: &str| {
        text(key)
            .and_then(|text| text.trim().parse().ok())
            .ok_or_else(|| ApiError::bad_request(format!("`{key}` must be an event's id")))
    };
    match (text("requestType").as_deref(), text("publicationEventId"), text("aggregated").as_deref()) {
        (Some("reconsume"), ..) => id("eventId").map(Wanted::Again),
        (Some(other), ..) if other != "consume" => Err(ApiError::bad_request("the only `requestType` is RECONSUME")),
        (_, Some(_), _) => id("publicationEventId").map(Wanted::Event),
        (.., Some("true")) => Ok(Wanted::Oldest(MOST_EVENTS)),
        (.., Some("false") | None) => Ok(Wanted::Oldest(1)),
        _ => Err(ApiError::bad_request("`aggregated` must be true or false")),
    }
}
