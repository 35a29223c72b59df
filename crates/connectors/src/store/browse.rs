//! Tests an account, and lists its folders for the designer.

use weft_model::{Diagnostic, location::Location};

use super::{
    Entry,
    fault::retrying,
    place::{site, store_of},
    threads,
};
use crate::Access;

pub struct Listing {
    /// The folder's URL. It ends with `/`, so an entry's name may follow.
    pub url: String,
    /// Folders first.
    pub entries: Vec<Entry>,
}

/// Signs in afresh and lists the account's top. The error for an SSH host key that is not known offers it as a fix.
pub async fn test(access: &Access) -> Result<String, Diagnostic> {
    let access = access.clone();
    threads::run(async move {
        let site = site(&access)?;
        let (store, top) = (site.open(&access).await?, site.top());
        let count = store.list(&top, "", false).await.map_err(|fault| fault.problem)?.len();
        Ok(format!("Connected. {} holds {count} {}.", site.url_of(&top), if count == 1 { "entry" } else { "entries" }))
    })
    .await
}

/// With no folder, the account's top.
pub async fn browse(access: &Access, folder: Option<&str>) -> Result<Listing, Diagnostic> {
    let site = site(access)?;
    let path = match folder.filter(|folder| !folder.ends_with("://")).map(Location::parse).transpose()? {
        Some(url) if site.fit(&url).is_none() => return Err(access.problem(format!("it does not serve {url}"))),
        Some(url) => site.path_of(&url),
        None => site.top(),
    };
    let mut url = site.url_of(&path);
    if !url.ends_with('/') {
        url.push('/');
    }
    let access = access.clone();
    let listed = threads::run(async move {
        let store = store_of(&access).await?;
        retrying(|| store.list(&path, "", false)).await
    });
    let mut entries = listed.await.map_err(|fault| fault.problem)?;
    entries.retain(|entry| !entry.name.is_empty() && !entry.name.starts_with('.'));
    entries.sort_by_cached_key(|entry| (!entry.is_folder, entry.name.to_lowercase()));
    Ok(Listing { url, entries })
}
