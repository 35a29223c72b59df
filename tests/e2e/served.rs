//! A `weft serve` of a sandbox's project, and a caller with a token.

use std::{
    io::{BufRead, BufReader},
    process::Child,
    thread,
};

use reqwest::blocking::{Client, RequestBuilder};
use serde_json::Value;

use crate::sandbox::Sandbox;

pub struct Served {
    pub process: Child,
    pub url: String,
    /// It is called `tester`.
    pub token: String,
    pub client: Client,
}

impl Served {
    pub fn start(sandbox: &Sandbox) -> Self {
        Self::with(sandbox, "")
    }

    pub fn with(sandbox: &Sandbox, options: &str) -> Self {
        if !sandbox.path("token").exists() {
            let environment = options.strip_prefix("--env").map_or("", |_| options);
            sandbox
                .write("token", sandbox.weft(&format!("token create project tester {environment}")).succeeds().trim());
        }
        let mut process = sandbox.start(&format!("serve project --listen 127.0.0.1:0 {options}"));
        let mut lines = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let url = lines.by_ref().inspect(|line| eprintln!("{line}")).find(|line| line.starts_with("Serving"));
        let url = url.expect("the server ended").rsplit(' ').next().unwrap().into();
        thread::spawn(|| lines.for_each(|line| eprintln!("{line}")));
        let client = Client::builder().no_proxy().timeout(None).build().unwrap();
        Self { process, url, token: sandbox.text("token"), client }
    }

    pub fn get(&self, path: &str) -> RequestBuilder {
        self.client.get(format!("{}{path}", self.url)).bearer_auth(&self.token)
    }

    pub fn post(&self, path: &str, json: impl ToString) -> RequestBuilder {
        self.upload(path, "application/json", json.to_string())
    }

    pub fn upload(&self, path: &str, kind: &str, body: impl Into<Vec<u8>>) -> RequestBuilder {
        let request = self.client.post(format!("{}{path}", self.url)).basic_auth("tester", Some(&self.token));
        request.header("content-type", kind).body(body.into())
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        _ = (self.process.kill(), self.process.wait());
    }
}

pub trait Answered {
    /// Asserts the status, and gives the body.
    fn text_with(self, status: u16) -> String;

    #[track_caller]
    fn gives(self, status: u16) -> Value
    where
        Self: Sized,
    {
        let text = self.text_with(status);
        if text.is_empty() { Value::Null } else { serde_json::from_str(&text).unwrap() }
    }
}

impl Answered for RequestBuilder {
    #[track_caller]
    fn text_with(self, status: u16) -> String {
        let response = self.send().unwrap();
        let (found, text) = (response.status().as_u16(), response.text().unwrap());
        assert_eq!(found, status, "{text}");
        text
    }
}
