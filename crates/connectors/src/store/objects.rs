//! What Azure and S3 share. A path starts with a container, folders are only the starts of names, and an upload shows
//! when its list of parts is committed.

use std::{
    error::Error,
    io::{self, Read, Seek, SeekFrom},
    ops::Range,
    path::Path,
    sync::Arc,
};

use async_trait::async_trait;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use object_store::{
    Attribute, GetOptions, MultipartId, ObjectMeta, ObjectStore, ObjectStoreExt, PutPayload, RetryConfig,
    list::{PaginatedListOptions, PaginatedListStore},
    multipart::{MultipartStore, PartId},
    path::Path as Key,
};
use weft_formats::read::Stamp;
use weft_model::Diagnostic;

use super::{
    Entry, Store, Upload,
    exchange::Exchange,
    fault::{Fault, retrying, unless_missing},
};

const LEAST_PART: u64 = 8 << 20;
const MOST_PARTS: u64 = 10_000;
const PARTS_AT_ONCE: usize = 4;

#[async_trait]
pub(super) trait Service: Send + Sync + 'static {
    type Container: ObjectStore + MultipartStore + PaginatedListStore;

    fn exchange(&self) -> &Exchange;

    fn container(&self, name: &str) -> object_store::Result<Self::Container>;

    async fn containers(&self) -> Result<Vec<String>, Fault>;

    /// Each path starts with its container. `false` if the service cannot.
    async fn copy(&self, from: &str, to: &str, size: u64) -> Result<bool, Fault>;

    async fn delete(&self, path: &str) -> Result<(), Fault>;
}

pub(super) struct Objects<S>(pub S);

/// Weft tries again by itself, in one way for all stores.
pub(super) fn no_retries() -> RetryConfig {
    RetryConfig { max_retries: 0, ..RetryConfig::default() }
}

impl<S: Service> Objects<S> {
    fn open(&self, path: &str) -> Result<(S::Container, Key), Fault> {
        let (container, key) = path.split_once('/').unwrap_or((path, ""));
        let key = Key::parse(key).map_err(|error| self.fault(error.into()))?;
        Ok((self.0.container(container).map_err(|error| self.fault(error))?, key))
    }

    fn fault(&self, error: object_store::Error) -> Fault {
        fault_of(self.0.exchange(), error)
    }

    async fn page(
        &self,
        folder: &str,
        start: &str,
        options: PaginatedListOptions,
    ) -> Result<(Vec<Entry>, Option<String>), Fault> {
        let (container, key) = self.open(folder)?;
        let within = if key.as_ref().is_empty() { String::new() } else { format!("{key}/") };
        let prefix = format!("{within}{start}");
        let page = container.list_paginated(Some(&*prefix).filter(|prefix| !prefix.is_empty()), options).await;
        let page = page.map_err(|error| self.fault(error))?;
        let name_of = |key: &Key| key.as_ref().strip_prefix(&within).unwrap_or_default().to_owned();
        let folders = page.result.common_prefixes.iter().map(|key| Entry::folder(&name_of(key)));
        let files = page.result.objects.iter().map(|object| entry_of(name_of(&object.location), object));
        Ok((folders.chain(files).collect(), page.page_token))
    }
}

/// The fault that `relay` made, from beneath the library's own errors.
pub(super) fn fault_of(exchange: &Exchange, error: object_store::Error) -> Fault {
    let mut layers = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
    let carried = layers.find_map(|layer| layer.downcast_ref::<Fault>().cloned());
    carried.unwrap_or_else(|| exchange.access.failure("the store cannot be used", &error).into())
}

fn entry_of(name: String, object: &ObjectMeta) -> Entry {
    let tag = object.e_tag.as_ref().map(|tag| tag.trim_matches('"').into());
    Entry { name, is_folder: false, size: object.size, modified: Some(object.last_modified.into()), tag }
}

#[async_trait]
impl<S: Service> Store for Objects<S> {
    async fn list(&self, folder: &str, start: &str, deep: bool) -> Result<Vec<Entry>, Fault> {
        if folder.is_empty() {
            return Ok(self.0.containers().await?.iter().map(|name| Entry::folder(name)).collect());
        }
        let (mut entries, mut page_token) = (Vec::new(), None);
        loop {
            let options =
                PaginatedListOptions { delimiter: (!deep).then(|| "/".into()), page_token, ..Default::default() };
            let (page, next) = self.page(folder, start, options).await?;
            entries.extend(page);
            page_token = next.filter(|token| !token.is_empty());
            if page_token.is_none() {
                break;
            }
        }
        // Some tools mark a folder with an empty object of its name.
        let folders: std::collections::HashSet<String> = entries
            .iter()
            .flat_map(|entry| entry.name.match_indices('/').map(|(end, _)| entry.name[..end].into()))
            .collect();
        entries.retain(|entry| entry.size > 0 || !folders.contains(&entry.name));
        Ok(entries)
    }

    async fn stat(&self, path: &str) -> Result<Option<Entry>, Fault> {
        if path.contains('/') {
            let (container, key) = self.open(path)?;
            let head = container.get_opts(&key, GetOptions::new().with_head(true)).await;
            if let Some(head) = unless_missing(head.map_err(|error| self.fault(error)))? {
                let is_folder = head.attributes.get(&Attribute::Metadata("hdi_isfolder".into())).is_some();
                return Ok(Some(Entry { is_folder, ..entry_of(String::new(), &head.meta) }));
            }
        } else if path.is_empty() {
            return Ok(Some(Entry::folder("")));
        }
        // This also tells a missing container from a missing file.
        let options = PaginatedListOptions { max_keys: Some(1), ..Default::default() };
        let (entries, _) = self.page(path, "", options).await?;
        Ok((!entries.is_empty() || !path.contains('/')).then(|| Entry::folder("")))
    }

    async fn read(&self, path: &str, version: &Stamp, range: Range<u64>) -> Result<Bytes, Fault> {
        let (container, key) = self.open(path)?;
        let options = GetOptions::new()
            .with_range(Some(range))
            .with_if_match(version.tag.as_ref().map(|tag| format!("\"{tag}\"")));
        let got = container.get_opts(&key, options).await.map_err(|error| self.fault(error))?;
        if version.tag.is_some() && !entry_of(String::new(), &got.meta).is_version(version) {
            return Err(Fault::changed(&self.0.exchange().access));
        }
        got.bytes().await.map_err(|error| self.fault(error))
    }

    fn upload(self: Arc<Self>, path: &str) -> Box<dyn Upload> {
        Box::new(Parts { store: self, path: path.into(), id: None, parts: Vec::new() })
    }

    async fn relocate(&self, from: &str, to: &str, size: u64) -> Result<bool, Fault> {
        let is_copied = retrying(|| self.0.copy(from, to, size)).await?;
        if is_copied {
            unless_missing(retrying(|| self.0.delete(from)).await)?;
        }
        Ok(is_copied)
    }

    async fn delete(&self, path: &str) -> Result<(), Fault> {
        self.0.delete(path).await
    }
}

struct Parts<S> {
    store: Arc<Objects<S>>,
    path: String,
    /// An empty file has no parts, and so no upload.
    id: Option<MultipartId>,
    parts: Vec<PartId>,
}

#[async_trait]
impl<S: Service> Upload for Parts<S> {
    async fn send(&mut self, file: &Path, size: u64) -> Result<(), Fault> {
        let store = &self.store;
        let (container, key) = &store.open(&self.path)?;
        if key.as_ref().is_empty() {
            return Err(Diagnostic::error("this is a container, not a file")
                .advise("Add a file's name to the path.")
                .into());
        } else if size == 0 {
            return Ok(());
        }
        let id = retrying(|| async { container.create_multipart(key).await.map_err(|error| store.fault(error)) });
        let id = &*self.id.insert(id.await?);
        let length = LEAST_PART.max(size.div_ceil(MOST_PARTS));
        let send = |part: u64| async move {
            let bytes = &part_of(file, part * length..size.min((part + 1) * length)).await.map_err(Fault::local)?;
            let attempt = || async {
                container
                    .put_part(key, id, part as usize, bytes.clone().into())
                    .await
                    .map_err(|error| store.fault(error))
            };
            retrying(attempt).await
        };
        self.parts = stream::iter(0..size.div_ceil(length)).map(send).buffered(PARTS_AT_ONCE).try_collect().await?;
        Ok(())
    }

    async fn land(&mut self) -> Result<(), Fault> {
        let (container, key) = self.store.open(&self.path)?;
        let attempt = || async {
            let landed = match &self.id {
                Some(id) => container.complete_multipart(&key, id, self.parts.clone()).await,
                None => container.put(&key, PutPayload::new()).await,
            };
            landed.map(drop).map_err(|error| self.store.fault(error))
        };
        retrying(attempt).await
    }

    async fn discard(&mut self) -> Result<(), Fault> {
        let (container, key) = self.store.open(&self.path)?;
        let Some(id) = &self.id else { return Ok(()) };
        container.abort_multipart(&key, id).await.map_err(|error| self.store.fault(error))
    }
}

async fn part_of(file: &Path, range: Range<u64>) -> io::Result<Bytes> {
    let mut file = std::fs::File::open(file)?;
    let read = move || {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        file.seek(SeekFrom::Start(range.start))?;
        file.read_exact(&mut bytes).map(|()| bytes.into())
    };
    tokio::task::spawn_blocking(read).await?
}
