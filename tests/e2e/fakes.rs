//! Fakes of the services that have no server to install, written from their vendors' REST references.

use std::{fs, path::PathBuf, time::UNIX_EPOCH};

use axum::response::IntoResponse;
use serde_json::json;

use crate::mock::{Mock, reply, with_header};

/// WebHDFS on a folder. Reads and writes are redirected, as a name node sends them to a data node.
pub fn webhdfs(root: PathBuf) -> Mock {
    let status = |path: &PathBuf, name: &str| {
        let file = path.metadata().unwrap();
        let modified = file.modified().unwrap().duration_since(UNIX_EPOCH).unwrap().as_millis() as u64;
        let kind = if file.is_dir() { "DIRECTORY" } else { "FILE" };
        json!({"pathSuffix": name, "type": kind, "length": file.len(), "modificationTime": modified, "permission": "644"})
    };
    Mock::start(move |asked| {
        let name = percent_encoding::percent_decode_str(&asked.path).decode_utf8().unwrap();
        let path = root.join(name.trim_start_matches("/webhdfs/v1").trim_start_matches('/'));
        let boolean = |is_done: bool| reply(200, json!({"boolean": is_done}));
        match asked.key("op") {
            "OPEN" | "CREATE" if asked.key("datanode").is_empty() => {
                let query: String = asked.query.iter().map(|(key, value)| format!("&{key}={value}")).collect();
                with_header(reply(307, ""), "location", &format!("{}?datanode=true{query}", asked.path))
            }
            "CREATE" => {
                fs::create_dir_all(path.parent().unwrap()).and(fs::write(path, &asked.body)).unwrap();
                reply(201, "")
            }
            "MKDIRS" => boolean(fs::create_dir_all(path).is_ok()),
            "DELETE" => boolean(fs::remove_file(&path).or_else(|_| fs::remove_dir(&path)).is_ok()),
            "RENAME" => {
                let to = root.join(asked.key("destination").trim_start_matches('/'));
                match asked.key("renameoptions") {
                    "" => boolean(!to.exists() && fs::rename(path, to).is_ok()),
                    _ => reply(if fs::rename(path, to).is_ok() { 200 } else { 404 }, ""),
                }
            }
            _ if !path.exists() => {
                let message = format!("File does not exist: {name}");
                reply(404, json!({"RemoteException": {"exception": "FileNotFoundException", "message": message}}))
            }
            "OPEN" => {
                let [offset, length] = ["offset", "length"].map(|key| asked.key(key).parse::<usize>().unwrap());
                Vec::from_iter(fs::read(path).unwrap().into_iter().skip(offset).take(length)).into_response()
            }
            "GETFILESTATUS" => reply(200, json!({"FileStatus": status(&path, "")})),
            "LISTSTATUS" => {
                let entries = fs::read_dir(path).unwrap().flatten();
                let statuses = Vec::from_iter(entries.map(|it| status(&it.path(), it.file_name().to_str().unwrap())));
                reply(200, json!({"FileStatuses": {"FileStatus": statuses}}))
            }
            other => panic!("unknown operation {other}"),
        }
    })
}

/// Entra ID, for the tenant `tenant`, and a Key Vault that holds the secret `api-key`.
pub fn key_vault(client_secret: &'static str, api_key: &'static str) -> Mock {
    Mock::start(move |asked| match &*asked.path {
        "/tenant/oauth2/v2.0/token"
            if asked.text().contains(client_secret) && asked.text().contains("vault.azure.net") =>
        {
            reply(200, json!({"token_type": "Bearer", "expires_in": 3599, "access_token": "vault-token"}))
        }
        "/tenant/oauth2/v2.0/token" => reply(
            401,
            json!({"error": "invalid_client", "error_description": "AADSTS7000215: Invalid client secret provided."}),
        ),
        _ if asked.header("authorization") != "Bearer vault-token" => {
            reply(401, json!({"error": {"code": "Unauthorized"}}))
        }
        "/secrets/api-key" if !asked.key("api-version").is_empty() => reply(200, json!({"value": api_key})),
        _ => reply(
            404,
            json!({"error": {"code": "SecretNotFound", "message": "A secret was not found in this key vault."}}),
        ),
    })
}
