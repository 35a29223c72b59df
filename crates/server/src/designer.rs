//! The designer in a browser. Each page gets a session of its own, over a WebSocket.
//!
//! A session can do all that the server's user can, so it takes a token of its own kind, and no other site's page may
//! open one.

use std::{
    io,
    net::IpAddr,
    path::{Path, PathBuf},
    sync::Arc,
};

use axum::{
    Json, Router,
    extract::{
        self, Request, State, WebSocketUpgrade,
        ws::{Message, WebSocket},
    },
    http::{HeaderMap, StatusCode, header, uri::Authority},
    response::{IntoResponse, Redirect, Response},
    routing::{get, put},
};
use tokio::{sync::mpsc, task::spawn_blocking};
use weft_model::{Diagnostic, field::free_name, message};
use weft_workbench::{Session, store::Store, tokens::Grant};

use crate::{ApiError, Shared, body::Spooled};

const MOST_UPLOAD_BYTES: u64 = 1 << 30;
const MODULE: &str = "weft_ui_bg.wasm";
const POLICY: &str = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub fn routes() -> Router<Arc<Shared>> {
    Router::new()
        .route("/designer", get(async || Redirect::to("designer/")))
        .route("/designer/", get(async |shared, headers| page(shared, extract::Path(String::new()), headers).await))
        .route("/designer/{*name}", get(page))
        .route("/designer/session", get(connect))
        .route("/designer/files/{name}", put(upload))
}

/// The folder with the designer as WebAssembly, which a build or an installer has put near this program.
pub fn modules() -> Result<PathBuf, Diagnostic> {
    let program = std::env::current_exe().unwrap_or_default();
    let places =
        ["designer", "../lib/Weft/designer", "../Resources/designer"].map(|place| program.with_file_name(place));
    places.into_iter().find(|folder| folder.join(MODULE).exists()).ok_or_else(|| {
        Diagnostic::error("this Weft lacks the designer for browsers")
            .advise("Use the one from the installer, or build it with `cargo xtask app --build-only`.")
    })
}

impl Shared {
    fn admit(&self, headers: &HeaderMap) -> Result<(), ApiError> {
        let forbidden = |message| Err(ApiError::new(StatusCode::FORBIDDEN, message));
        let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let host = text(header::HOST);
        let name = host
            .and_then(|host| host.parse::<Authority>().ok())
            .map(|it| it.host().trim_matches(['[', ']']).to_owned());
        // Any other name that leads here belongs to a site that has pointed it at this machine.
        let is_foreign =
            |name: String| name != "localhost" && !name.parse().is_ok_and(|address: IpAddr| address.is_loopback());
        if self.options.listen.ip().is_loopback() && name.is_some_and(is_foreign) {
            return forbidden("the designer answers only as localhost");
        }
        // HTTP/2 has no Host header, and there the browser says whose page is asking.
        let is_own = |origin: &str| match host {
            Some(host) => origin.split_once("://").is_some_and(|(_, place)| place == host),
            None => text(header::HeaderName::from_static("sec-fetch-site")) == Some("same-origin"),
        };
        if !text(header::ORIGIN).is_none_or(is_own) {
            return forbidden("only the designer's own page may call this");
        }
        match self.authenticate(headers)?.grant {
            Grant::Designer => Ok(()),
            _ => Err(ApiError::new(StatusCode::UNAUTHORIZED, "this needs a token from `weft token create --designer`")),
        }
    }
}

async fn page(
    State(shared): State<Arc<Shared>>,
    extract::Path(name): extract::Path<String>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    shared.admit(&headers)?;
    let absent = || ApiError::new(StatusCode::NOT_FOUND, "the designer has no such file");
    let module = async |file| tokio::fs::read(modules().ok()?.join(file)).await.ok();
    let (kind, bytes) = match &*name {
        "" => ("text/html", Some(include_bytes!("../../../src-tauri/web/index.html").into())),
        "page.css" => ("text/css", Some(include_bytes!("../../../src-tauri/web/page.css").into())),
        "start.js" => ("text/javascript", Some(include_bytes!("../../../src-tauri/web/start.js").into())),
        "pkg/weft_ui.js" => ("text/javascript", module("weft_ui.js").await),
        "pkg/weft_ui_bg.wasm" => ("application/wasm", module(MODULE).await),
        _ => return Err(absent()),
    };
    Ok(([(header::CONTENT_TYPE, kind), (header::CONTENT_SECURITY_POLICY, POLICY)], bytes.ok_or_else(absent)?)
        .into_response())
}

async fn connect(
    State(shared): State<Arc<Shared>>,
    headers: HeaderMap,
    socket: WebSocketUpgrade,
) -> Result<Response, ApiError> {
    shared.admit(&headers)?;
    Ok(socket.on_upgrade(move |socket| shared.work.track_future(converse(shared.clone(), headers, socket))))
}

async fn converse(shared: Arc<Shared>, headers: HeaderMap, mut socket: WebSocket) {
    let (emit, mut events) = mpsc::unbounded_channel();
    let tell = move |event| _ = emit.send(serde_json::to_string(&event).expect("an event has text keys only"));
    let session =
        Session::start(Some(shared.options.project.clone()), weft_workbench::home(), crate::for_designer, tell);
    let mut is_first = true;
    loop {
        tokio::select! {
            () = shared.stopping.cancelled() => break,
            Some(event) = events.recv() => drop(socket.send(Message::text(event)).await),
            received = socket.recv() => match received {
                // A token that is revoked ends its sessions.
                Some(Ok(Message::Text(text))) if shared.admit(&headers).is_ok() => {
                    let Ok(request) = serde_json::from_str(&text) else { break };
                    session.send(request);
                    // To serve a project is to trust it.
                    if std::mem::take(&mut is_first) {
                        session.send(message::Request::Trust);
                    }
                }
                Some(Ok(Message::Ping(_) | Message::Pong(_))) => {}
                _ => break,
            },
        }
    }
    _ = spawn_blocking(move || session.close()).await;
}

/// Keeps a dropped file in the project's `data` folder, and gives its path.
async fn upload(
    State(shared): State<Arc<Shared>>,
    extract::Path(name): extract::Path<String>,
    request: Request,
) -> Result<Json<PathBuf>, ApiError> {
    shared.admit(request.headers())?;
    if Path::new(&name).file_name().is_none_or(|bare| *bare != *name) {
        return Err(ApiError::bad_request("this is no name of a file"));
    }
    let body = Spooled::of(request, MOST_UPLOAD_BYTES).await?;
    let keep = move || {
        let (store, _) =
            Store::open(&shared.options.project).map_err(|problem| io::Error::other(problem.to_string()))?;
        let folder = std::path::absolute(store.folder().join("data"))?;
        std::fs::create_dir_all(&folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        io::copy(&mut body.read()?, &mut file)?;
        let (stem, extension) = name.split_at(name.find('.').unwrap_or(name.len()));
        let path_of = |stem: &str| folder.join(format!("{stem}{extension}"));
        let path = path_of(&free_name(stem, |stem| path_of(stem).exists()));
        file.persist_noclobber(&path)?;
        Ok(path)
    };
    let kept: io::Result<PathBuf> = spawn_blocking(keep).await.map_err(io::Error::from).flatten();
    kept.map(Json).map_err(|error| ApiError::new(StatusCode::INSUFFICIENT_STORAGE, error.to_string()))
}
