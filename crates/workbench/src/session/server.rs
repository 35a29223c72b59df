//! The server that the designer starts, and the calls that it tries.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Instant,
};

use weft_connectors::{Access, web};
use weft_engine::{Job, runtime};
use weft_model::{
    AssetId, Diagnostic,
    field::free_name,
    message::{Event, Serving},
    task::trial::{Served, Trial, Tried},
};

use crate::{
    serving,
    tokens::{Grant, Tokens},
};

const SHOWN_BYTES: usize = 64 << 10;

/// Serves a project in an environment, until what it gives is dropped. The host passes it in, because the server
/// builds on this crate.
pub type StartServer = fn(&Path, Option<&str>) -> Result<Box<dyn Send>, Diagnostic>;

type Own = Option<(PathBuf, Box<dyn Send>)>;

#[derive(Clone)]
pub struct Servers {
    start: StartServer,
    /// With its environment's folder.
    own: Arc<Mutex<Own>>,
}

impl Servers {
    pub fn new(start: StartServer) -> Self {
        Self { start, own: Arc::default() }
    }

    fn own(&self) -> MutexGuard<'_, Own> {
        self.own.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn served(&self, job: &Job) -> Option<Served> {
        let folder = job.environment_folder()?;
        let is_own = self.own().as_ref().is_some_and(|(own, _)| *own == folder);
        serving::url(&folder).map(|url| Served { url, is_own })
    }

    /// It waits for the runs that are under way.
    pub fn stop(&self) {
        drop(self.own().take());
    }

    pub fn obey(&self, serving: Serving, job: &Job, location: &Path) -> Result<Option<Event>, Diagnostic> {
        job.require_trust()?;
        let folder = job.environment_folder().unwrap_or_default();
        let tokens = Tokens::at(&folder);
        let start = || {
            let mut own = self.own();
            if serving::url(&folder).is_none() {
                *own = None;
                *own = Some((folder.clone(), (self.start)(location, job.environment.as_deref())?));
            }
            serving::url(&folder).ok_or_else(|| Diagnostic::error("the server has stopped"))
        };
        Ok(match serving {
            Serving::Start => start().map(|_| None)?,
            Serving::Stop => {
                self.stop();
                None
            }
            Serving::Token(asset) => Some(Event::TokenMade {
                secret: new_token(&tokens, &asset.name.replace(':', " "), vec![asset.clone()])?.1,
                asset,
            }),
            Serving::Try(trial) => Some(Event::Tried(start().and_then(|url| {
                let (name, secret) = new_token(&tokens, "designer", job.project.definition_ids().collect())?;
                let tried = runtime().block_on(call(&url, &secret, trial));
                tokens.revoke(&name).and(tried)
            }))),
        })
    }
}

/// Its name, which is free, and its secret.
fn new_token(tokens: &Tokens, wanted: &str, assets: Vec<AssetId>) -> Result<(String, String), Diagnostic> {
    let known = tokens.list()?;
    let name = free_name(wanted, |name| known.iter().any(|token| token.name == name));
    tokens.create(&name, Grant::Only(assets)).map(|secret| (name, secret))
}

async fn call(server: &str, token: &str, trial: Trial) -> Result<Tried, Diagnostic> {
    let (access, started) = (Access::anonymous(), Instant::now());
    let method = trial.method.name().parse().unwrap_or(web::Method::GET);
    let request =
        web::client(&access, "", None).await?.request(method, format!("{server}{}", trial.path)).bearer_auth(token);
    let request = trial.headers.into_iter().fold(request, |request, (name, value)| request.header(name, value));
    let mut response = request.body(trial.body).send().await.map_err(|error| web::diagnose(&access, error))?;
    let mut body = Vec::new();
    // Hanging up would cancel the run, so the rest is read too.
    while let Some(piece) = response.chunk().await.map_err(|error| web::diagnose(&access, error))? {
        body.extend(piece.iter().take(SHOWN_BYTES - body.len()));
    }
    Ok(Tried {
        status: response.status().as_u16(),
        milliseconds: started.elapsed().as_millis() as u64,
        body: String::from_utf8_lossy(&body).into(),
    })
}
