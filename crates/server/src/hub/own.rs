//! Weft's own API, in which events are leased until they are acknowledged.

use std::{io, sync::Arc, time::Duration};

use axum::{
    Json, Router,
    extract::{FromRequestParts, Path, Query, Request, State},
    http::{HeaderMap, StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use weft_hub::{
    Hold, Outcome, Wanted,
    json::{Style, write_tables},
};
use weft_model::{
    AssetId, AssetKind,
    hub::{
        protocol::{MOST_EVENTS, OWN, in_path},
        report::{EventPage, EventQuery, Overview, Remedy},
    },
};
use weft_workbench::tokens::Grant;

use super::{absent, blocking, require_running};
use crate::{ApiError, Shared};

const USUAL_LEASE_SECONDS: u32 = 60;

pub fn routes() -> Router<Arc<Shared>> {
    let subscription = |rest: &str| format!("{OWN}/subscriptions/{{name}}/{rest}");
    Router::new()
        .route(OWN, get(overview))
        .route(&format!("{OWN}/events"), get(events))
        .route(&format!("{OWN}/publications/{{name}}"), post(publish))
        .route(&subscription("leases"), post(lease))
        .route(&subscription("leases/{lease}/{action}"), post(settle))
        .route(&subscription("leases/{lease}/files/{event}/{index}"), get(file))
        .route(&subscription("events/{event}/{remedy}"), post(remedy))
}

/// The parts of the path and the query. A mistake in them is told as JSON, and only to a caller with a token.
struct Asked<P, Q>(P, Q);

impl<P: DeserializeOwned + Send, Q: DeserializeOwned + Send> FromRequestParts<Arc<Shared>> for Asked<P, Q> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, shared: &Arc<Shared>) -> Result<Self, ApiError> {
        let path = Path::from_request_parts(parts, shared).await.map_err(|wrong| wrong.body_text());
        let asked = path.and_then(|Path(path)| {
            Ok(Self(path, Query::try_from_uri(&parts.uri).map_err(|wrong| wrong.body_text())?.0))
        });
        asked.map_err(|cause| shared.authenticate(&parts.headers).err().unwrap_or(ApiError::bad_request(cause)))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    file: Option<String>,
    events: Option<usize>,
    seconds: Option<u32>,
    error: Option<String>,
}

impl Options {
    fn lease_time(&self) -> Duration {
        Duration::from_secs(self.seconds.unwrap_or(USUAL_LEASE_SECONDS).max(1).into())
    }
}

fn require_all(shared: &Shared, headers: &HeaderMap) -> Result<(), ApiError> {
    let is_limited = shared.authenticate(headers)?.grant != Grant::All;
    if is_limited {
        Err(ApiError::new(StatusCode::FORBIDDEN, "this needs a token that is not limited"))
    } else {
        Ok(())
    }
}

async fn overview(State(shared): State<Arc<Shared>>, headers: HeaderMap) -> Result<Json<Overview>, ApiError> {
    require_all(&shared, &headers)?;
    let loaded = shared.loaded();
    blocking(move || loaded.hub.overview(&loaded.project)).await.map(Json).map_err(|fault| shared.refusal(fault))
}

async fn events(
    State(shared): State<Arc<Shared>>,
    Asked((), query): Asked<(), EventQuery>,
    headers: HeaderMap,
) -> Result<Json<EventPage>, ApiError> {
    require_all(&shared, &headers)?;
    let loaded = shared.loaded();
    blocking(move || loaded.hub.events(&loaded.project, &query)).await.map(Json).map_err(|fault| shared.refusal(fault))
}

async fn publish(
    State(shared): State<Arc<Shared>>,
    Asked(name, options): Asked<String, Options>,
    request: Request,
) -> Result<Json<Value>, ApiError> {
    let receipt = shared.publish(&name, options.file, request).await?;
    Ok(Json(json!({ "event": receipt.event, "rows": receipt.rows, "repeat": receipt.is_repeat })))
}

async fn lease(
    State(shared): State<Arc<Shared>>,
    Asked(name, options): Asked<String, Options>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let loaded = shared.loaded();
    let (hub, subscriber) = (loaded.hub.clone(), shared.subscriber(&loaded, &headers, &name)?);
    require_running(&subscriber)?;
    let taken = hub
        .take(
            subscriber.clone(),
            Wanted::Oldest(options.events.unwrap_or(1).clamp(1, MOST_EVENTS)),
            Hold::For(options.lease_time()),
        )
        .await;
    let Some(consumption) = taken.map_err(|fault| shared.refusal(fault))? else {
        return Ok(StatusCode::NO_CONTENT.into_response());
    };
    shared.json_reply(consumption.is_large(), move |mut out| {
        let (lease, ids) = (consumption.id, Vec::from_iter(consumption.events.iter().map(|event| event.id)));
        write!(out, r#"{{"lease":{lease},"events":{},"#, json!(ids))?;
        if subscriber.topic.holds_files() {
            let mut files = Vec::new();
            for event in ids {
                let url =
                    |index| format!("{OWN}/subscriptions/{}/leases/{lease}/files/{event}/{index}", in_path(&name));
                files.extend(
                    hub.files(event)?
                        .iter()
                        .enumerate()
                        .map(|(index, file)| json!({ "name": file.name, "bytes": file.bytes, "url": url(index) })),
                );
            }
            write!(out, r#""files":{}"#, json!(files))?;
        } else {
            out.write_all(br#""data":"#)?;
            write_tables(&hub, &subscriber.topic, &consumption.events, Style::Own, &mut out)?;
        }
        Ok(out.write_all(b"}")?)
    })
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Acknowledge,
    Release,
    Fail,
    Renew,
}

async fn settle(
    State(shared): State<Arc<Shared>>,
    Asked((name, lease, action), options): Asked<(String, i64, Action), Options>,
    headers: HeaderMap,
) -> Result<StatusCode, ApiError> {
    let loaded = shared.loaded();
    let (hub, subscriber) = (&loaded.hub, shared.subscriber(&loaded, &headers, &name)?);
    let settled = match action {
        Action::Acknowledge => hub.settle(subscriber, lease, Outcome::Completed).await,
        Action::Release => hub.settle(subscriber, lease, Outcome::Released).await,
        Action::Fail => {
            hub.settle(subscriber, lease, Outcome::Failed(options.error.unwrap_or("the subscriber gave up".into())))
                .await
        }
        Action::Renew => hub.renew(subscriber, lease, options.lease_time()).await,
    };
    settled.map(|()| StatusCode::NO_CONTENT).map_err(|fault| shared.refusal(fault))
}

async fn file(
    State(shared): State<Arc<Shared>>,
    Asked((name, lease, event, index), _): Asked<(String, i64, i64, usize), Options>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let loaded = shared.loaded();
    let subscriber = shared.subscriber(&loaded, &headers, &name)?;
    let find = move || {
        Ok(if loaded.hub.leased(&subscriber, lease)?.contains(&event) {
            loaded.hub.files(event)?.into_iter().nth(index)
        } else {
            None
        })
    };
    let file = blocking(find)
        .await
        .map_err(|fault| shared.refusal(fault))?
        .ok_or_else(|| absent("leased file", &format!("{event}/{index}")))?;
    let reply = shared.json_reply(true, move |out| Ok(io::copy(&mut file.open()?, out).map(drop)?))?;
    Ok(([(header::CONTENT_TYPE, "application/octet-stream")], reply).into_response())
}

async fn remedy(
    State(shared): State<Arc<Shared>>,
    Asked((name, event, remedy), _): Asked<(String, i64, Remedy), Options>,
    headers: HeaderMap,
) -> Result<StatusCode, ApiError> {
    shared.authorize(&headers, &AssetId::new(AssetKind::Subscription, &name))?;
    let loaded = shared.loaded();
    let subscriber = loaded.subscribers.get(&name).ok_or_else(|| absent("subscription", &name))?;
    loaded.hub.remedy(subscriber.clone(), event, remedy).await.map_err(|fault| shared.refusal(fault))?;
    shared.published.notify_waiters();
    Ok(StatusCode::NO_CONTENT)
}
