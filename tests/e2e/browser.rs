//! Who may reach the designer that `weft serve --designer` gives.

use crate::{
    sandbox::Sandbox,
    served::{Answered, Served},
};

#[test]
#[ignore = "needs the designer as WebAssembly, which `cargo xtask test` builds"]
fn only_its_own_token_from_its_own_page_opens_the_designer() {
    let sandbox = Sandbox::with_project("batches");
    let (served, token) =
        (Served::with(&sandbox, "--designer"), sandbox.weft("token create project me --designer").succeeds());
    let get = |path: &str| served.client.get(format!("{}{path}", served.url)).basic_auth("me", Some(token.trim()));
    assert!(get("/designer/").text_with(200).contains("<canvas>"));
    get("/api/numbers").gives(403);
    get("/designer/").header("host", "elsewhere.example").gives(403);

    let upgrade = [
        ("connection", "upgrade"),
        ("upgrade", "websocket"),
        ("sec-websocket-version", "13"),
        ("sec-websocket-key", "V2VmdFdlZnRXZWZ0V2VmdA=="),
    ];
    let connect = |request: reqwest::blocking::RequestBuilder, origin: &str| {
        upgrade
            .iter()
            .fold(request, |request, (name, value)| request.header(*name, *value))
            .header("origin", origin)
            .send()
            .unwrap()
            .status()
    };
    assert_eq!(connect(get("/designer/session"), &served.url), 101);
    assert_eq!(connect(get("/designer/session"), "https://elsewhere.example"), 403);
    assert_eq!(connect(served.get("/designer/session"), &served.url), 401);
    served.get("/designer/").gives(401);

    let upload = |name: &str| {
        served.client.put(format!("{}/designer/files/{name}", served.url)).bearer_auth(token.trim()).body("n\n1\n")
    };
    [200, 200].into_iter().for_each(|status| _ = upload("a.csv").gives(status));
    upload("..%2Fweft.json").gives(400);
    assert_eq!(sandbox.files_in("project/data"), ["a.csv", "a_2.csv"]);
}
