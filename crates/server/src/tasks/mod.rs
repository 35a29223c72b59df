//! HTTP tasks: from a request to a run.

mod media;
mod openapi;
mod reply;

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{Path, Request, State, rejection::PathRejection},
    http::{HeaderMap, HeaderValue, Method, StatusCode, Version, header},
    response::{IntoResponse, Response},
    routing::{any, get},
};
use serde::Deserialize;
use tokio::{
    sync::Semaphore,
    time::{Instant, timeout_at},
};
use tower_http::{CompressionLevel, compression::CompressionLayer};
use weft_engine::{Body, Exchange, check_parameter};
use weft_model::{
    AssetId, AssetKind, Project, Settings,
    account::http::is_credential,
    format::Format,
    task::{
        Http,
        http::{PATH_INFO, REQUEST_METHOD},
        protocol::{API, ListedParameter, ListedTask, RUN_HEADER, TaskList},
    },
};

use self::reply::Call;
use crate::{ApiError, Loaded, Run, Shared, body::Spooled};

/// An HTTP task, ready to be called.
pub struct Endpoint {
    id: AssetId,
    listed: ListedTask,
    http: Http,
    /// What a body is where its type says nothing.
    usual_format: Format,
    calls: Option<Arc<Semaphore>>,
}

impl Endpoint {
    pub fn of(project: &Project, name: &str) -> Option<Self> {
        let task = project.tasks.get(name)?;
        let (http, pipeline) = (task.http()?.clone(), project.to_run(&task.pipeline).ok()?);
        let own_format = pipeline.steps.values().find_map(|step| {
            if let Settings::PipelineInput(input) = &step.settings { input.options.format } else { None }
        });
        Some(Self {
            id: AssetId::new(AssetKind::Task, name),
            listed: project.listed_task(name)?,
            usual_format: own_format.unwrap_or(Format::Json),
            calls: http.max_calls.map(|most| Arc::new(Semaphore::new(most as usize))),
            http,
        })
    }

    fn methods(&self) -> String {
        Vec::from_iter(self.listed.methods.iter().map(|method| method.name())).join(", ")
    }

    /// The caller's origin, if its pages may call.
    fn allowed_origin(&self, headers: &HeaderMap) -> Option<HeaderValue> {
        let origin = headers.get(header::ORIGIN)?;
        self.http
            .origins
            .iter()
            .any(|allowed| allowed == "*" || origin.as_bytes().eq_ignore_ascii_case(allowed.as_bytes()))
            .then(|| origin.clone())
    }

    /// Puts what the request says into the run's parameters.
    fn fill(&self, run: &mut Run, request: &Request, path: String) -> Result<(), ApiError> {
        let query: Vec<_> = url::form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes()).collect();
        if let Some((name, _)) = query.iter().find(|(name, _)| !self.http.exposed.iter().any(|exposed| exposed == name))
        {
            return Err(ApiError::bad_request(format!("this task has no parameter `{name}`")));
        }
        let mut set = |listed: &ListedParameter, parameter: &str, given: Vec<&str>| match given[..] {
            [] if listed.required => Err(ApiError::bad_request(format!("`{}` needs a value", listed.name))),
            [] => Ok(()),
            [value] => {
                check_parameter(&listed.name, listed.kind, value)
                    .map_err(|problem| ApiError::bad_request(&problem.cause))?;
                run.unrecorded.extend(is_credential(&listed.name).then(|| parameter.to_owned()));
                run.job.from_caller.push(parameter.into());
                run.job.parameters.insert(parameter.into(), value.into());
                Ok(())
            }
            _ => Err(ApiError::bad_request(format!("`{}` is given more than once", listed.name))),
        };
        for listed in &self.listed.parameters {
            set(
                listed,
                &listed.name,
                query.iter().filter(|(name, _)| *name == listed.name).map(|(_, value)| &**value).collect(),
            )?;
        }
        for (listed, header) in self.listed.headers.iter().zip(&self.http.headers) {
            let values = request.headers().get_all(&listed.name).iter().map(|value| str::from_utf8(value.as_bytes()));
            let values = values
                .collect::<Result<_, _>>()
                .map_err(|_| ApiError::bad_request(format!("`{}` is not UTF-8", listed.name)))?;
            set(listed, &header.parameter, values)?;
        }
        run.job.from_caller.push(PATH_INFO.into());
        run.job.parameters.extend([(PATH_INFO.into(), path), (REQUEST_METHOD.into(), request.method().to_string())]);
        Ok(())
    }
}

pub fn routes() -> Router<Arc<Shared>> {
    Router::new()
        .route(API, get(list))
        .route("/openapi.json", get(openapi::document))
        .route(&format!("{API}/{{task}}"), any(answer))
        .route(&format!("{API}/{{task}}/"), any(answer))
        .route(&format!("{API}/{{task}}/{{*path}}"), any(answer))
        .layer(CompressionLayer::new().quality(CompressionLevel::Fastest))
}

/// The tasks that the caller's token opens, by name.
fn open_to<'a>(loaded: &'a Loaded, shared: &Shared, headers: &HeaderMap) -> Result<Vec<&'a Endpoint>, ApiError> {
    let token = shared.authenticate(headers)?;
    let all = loaded.project.tasks.keys().filter_map(|name| loaded.endpoints.get(name));
    Ok(all.filter(|endpoint| token.grant.allows(&endpoint.id)).collect())
}

async fn list(State(shared): State<Arc<Shared>>, headers: HeaderMap) -> Result<Json<TaskList>, ApiError> {
    Ok(Json(TaskList {
        tasks: open_to(&shared.loaded(), &shared, &headers)?.iter().map(|endpoint| endpoint.listed.clone()).collect(),
    }))
}

#[derive(Deserialize)]
struct Address {
    task: String,
    #[serde(default)]
    path: String,
}

async fn answer(
    State(shared): State<Arc<Shared>>,
    address: Result<Path<Address>, PathRejection>,
    request: Request,
) -> Response {
    let Ok(Path(address)) = address else { return ApiError::bad_request("the path is not UTF-8").into_response() };
    let loaded = shared.loaded();
    let endpoint = loaded.endpoints.get(&address.task);
    let origin = endpoint.and_then(|endpoint| endpoint.allowed_origin(request.headers()));
    let mut response = match endpoint {
        // A browser asks before it sends any token.
        Some(endpoint) if origin.is_some() && request.method() == Method::OPTIONS => {
            let own = endpoint.listed.headers.iter().map(|header| format!(", {}", header.name));
            let headers = [
                (header::ACCESS_CONTROL_ALLOW_METHODS, endpoint.methods()),
                (
                    header::ACCESS_CONTROL_ALLOW_HEADERS,
                    format!("authorization, content-type, content-encoding{}", String::from_iter(own)),
                ),
            ];
            (StatusCode::NO_CONTENT, headers).into_response()
        }
        _ => call(&shared, &loaded, address, request).await.into_response(),
    };
    if let Some(endpoint) = endpoint {
        shared.metrics.count_request(&endpoint.id.name, response.status().as_str());
        if response.status() == StatusCode::METHOD_NOT_ALLOWED {
            response.headers_mut().extend(endpoint.methods().parse().ok().map(|methods| (header::ALLOW, methods)));
        }
    }
    if let Some(origin) = origin {
        response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        response.headers_mut().insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static(RUN_HEADER));
        response.headers_mut().append(header::VARY, HeaderValue::from_static("origin"));
    }
    response
}

async fn call(
    shared: &Arc<Shared>,
    loaded: &Arc<Loaded>,
    address: Address,
    request: Request,
) -> Result<Response, ApiError> {
    shared.authorize(request.headers(), &AssetId::new(AssetKind::Task, &address.task))?;
    let absent = || ApiError::new(StatusCode::NOT_FOUND, format!("there is no task `{}`", address.task));
    let endpoint = loaded.endpoints.get(&address.task).ok_or_else(absent)?;
    if !endpoint.listed.methods.iter().any(|method| method.name() == request.method()) {
        return Err(ApiError::new(StatusCode::METHOD_NOT_ALLOWED, format!("this task takes {}", endpoint.methods())));
    }
    let permits = [&shared.calls].into_iter().chain(&endpoint.calls).map(|calls| calls.clone().try_acquire_owned());
    let permits = permits
        .collect::<Result<_, _>>()
        .map_err(|_| ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "too many calls are under way"))?;

    let mut run = Run::of_task(loaded, &address.task);
    endpoint.fill(&mut run, &request, address.path)?;
    let wanted = if endpoint.listed.gives_rows { media::wanted(request.headers())? } else { None };
    let (patience, can_be_cut_off) = (endpoint.http.timeout(), request.version() > Version::HTTP_10);
    let (deadline, limit, kind) = (
        Instant::now() + patience,
        endpoint.http.max_body_bytes(),
        media::of_body(request.headers(), endpoint.usual_format),
    );
    let late = |_| ApiError::new(StatusCode::REQUEST_TIMEOUT, "the body did not come within the time limit");
    let spooled = Arc::new(timeout_at(deadline, Spooled::of(request, limit)).await.map_err(late)??);
    let has_rows = endpoint.listed.takes_rows && spooled.length > 0;
    let body = has_rows
        .then(|| kind.map(|(spelling, encoding)| Body { file: spooled.source(), spelling, encoding, limit }))
        .transpose()?;
    let (exchange, pieces) = Exchange::new(body, wanted);
    run.job.exchange = Some(exchange);
    Call::start(shared, run, pieces, (permits, spooled)).reply(deadline, patience, can_be_cut_off).await
}
