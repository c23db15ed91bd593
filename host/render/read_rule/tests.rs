use serde_json::json;

use super::*;
use crate::messages::RequestPaused;

const FORM: &str = "application/x-www-form-urlencoded";

fn request(method: &str, headers: Value, body: &str) -> PausedRequest {
    let bytes = data_encoding::BASE64.encode(body.as_bytes());
    let event = json!({
        "requestId": "R", "frameId": "F", "resourceType": "Fetch",
        "request": {
            "url": "", "method": method, "headers": headers,
            "hasPostData": true, "postDataEntries": [{ "bytes": bytes }],
        },
    });
    let event: RequestPaused = serde_json::from_value(event).unwrap();
    event.into()
}

fn check(request: &PausedRequest, target: &str) -> Result<(), Refusal> {
    let allowed = RegexSet::new(["/vouched-for"]).unwrap();
    check_post(request, &format!("https://a.test{target}"), &allowed).map(drop)
}

fn post(target: &str, content_type: &str, body: &str) -> Result<(), Refusal> {
    let headers = json!({ "Content-Type": content_type });
    check(&request("POST", headers, body), target)
}

fn post_json(target: &str, body: Value) -> Result<(), Refusal> {
    post(target, "application/json", &body.to_string())
}

fn says(word: &str) -> Result<(), Refusal> {
    Err(Refusal::PostSays(word.into()))
}

#[test]
fn a_graphql_document_is_sent_only_if_all_of_it_reads() {
    let send = |document: &str| post_json("/api", json!({ "query": document }));
    for document in [
        "{ boats { name } }",
        "query AddToCartButton($n: In = {a: 1}) @live { subscription { id } ...F } fragment F on Q { mutation }",
        "# mutation { x }\nquery { a(text: \"} mutation {\") }",
        r#"query { a(text: """ \""" } mutation { """) }"#,
    ] {
        assert_eq!(send(document), Ok(()), "{document}");
    }
    for document in [
        "mutation { getToken }",
        "subscription S { news }",
        "query A { a } mutation B { b }",
        "\u{feff}, # query {\rmutation{b}",
        r#"query { a(text: "\\") } mutation { b }"#,
    ] {
        assert_eq!(send(document), Err(Refusal::Mutation), "{document}");
    }
    for text in ["boats", r#"{"id": ""}"#, "query { a", "} {a}"] {
        assert_eq!(send(text), Err(Refusal::NotShownToRead), "{text}");
    }
}

#[test]
fn a_mutation_is_refused_wherever_it_stands() {
    let batch = json!([{ "query": "{a}" }, { "query": "mutation{b}" }]);
    for verdict in [
        post_json("/graphql", batch.clone()),
        post_json("/vouched-for", batch),
        post_json("/graphql?query=mutation%7Bb%7D", json!({ "query": "{a}" })),
        post("/query", "application/graphql", "mutation { b }"),
        post("/query", FORM, "query=mutation+%7B+b+%7D"),
        check_get("https://a.test/graphql?query=mutation{b}", false),
    ] {
        assert_eq!(verdict, Err(Refusal::Mutation));
    }
}

#[test]
fn a_persisted_query_goes_by_its_name() {
    let send = |name: &str| {
        let extensions = json!({ "persistedQuery": { "sha256Hash": "00" } });
        post_json(
            "/query",
            json!({ "operationName": name, "extensions": extensions }),
        )
    };
    assert_eq!(["GetBoats", "HomeQuery"].map(send), [Ok(()), Ok(())]);
    for name in ["Boats", "GetOrCreateCart", "SearchMutation"] {
        assert_eq!(send(name), Err(Refusal::OnlyAHash), "{name}");
    }
}

#[test]
fn searches_and_listings_are_sent() {
    let multipart =
        "--B\r\nContent-Disposition: form-data; name=\"action\"\r\n\r\nget_posts\r\n--B--\r\n";
    let verdicts = [
        post(
            "/1/indexes/*/queries?x-algolia-api-key=k",
            FORM,
            r#"{"requests":[]}"#,
        ),
        post(
            "/boats/_msearch",
            "application/x-ndjson",
            "{}\n{\"query\":{}}\n",
        ),
        post(
            "/wp-admin/admin-ajax.php",
            FORM,
            "action=load_more_posts&page=2",
        ),
        post(
            "/wp-admin/admin-ajax.php",
            "multipart/form-data; boundary=B",
            multipart,
        ),
        post("/shop.Catalog/ListBoats", "application/grpc-web", "\0\0"),
        post_json("/api/events/search/v2", json!({ "query": "gene mutation" })),
        post_json("/rpc", json!({ "jsonrpc": "2.0", "method": "boats.get" })),
        post_json(
            "/api/boats",
            json!({ "page": 2, "pageSize": 20, "sort": "name" }),
        ),
        post_json("/vouched-for", json!({})),
        check(&request("QUERY", json!({}), "anything"), "/boats"),
    ];
    for (index, verdict) in verdicts.into_iter().enumerate() {
        assert_eq!(verdict, Ok(()), "{index}");
    }
}

#[test]
fn changes_and_reports_are_refused_and_so_is_what_shows_nothing() {
    let unknown = || Err(Refusal::NotShownToRead);
    let method = |name: &str| Err(Refusal::Method(name.into()));
    let overridden = json!({ "X-HTTP-Method-Override": "DELETE" });
    let cases = [
        (post_json("/api/search/save", json!({})), says("save")),
        (
            post_json("/boats/_delete_by_query", json!({})),
            says("delete"),
        ),
        (
            post_json("/track/search", json!({ "q": "a" })),
            says("track"),
        ),
        (
            post_json("/g/collect", json!({ "size": 1 })),
            says("collect"),
        ),
        (
            post_json("/search", json!({ "event": "view" })),
            says("event"),
        ),
        (
            post_json("/sign-out", json!({ "query": "{a}" })),
            says("signout"),
        ),
        (
            post_json("/query", json!({ "query": "DELETE FROM a" })),
            says("delete"),
        ),
        (post("/list", FORM, "_method=PUT"), says("put")),
        (
            post("/admin-ajax.php?action=add_to_list", FORM, ""),
            says("add"),
        ),
        (
            post_json("/api/orders", json!({ "size": 1, "sku": "a" })),
            unknown(),
        ),
        (post_json("/api/v", json!({ "page": "/home" })), unknown()),
        (post_json("/list/7/items", json!({})), unknown()),
        (
            post_json("/rpc", json!([{ "method": "get" }, { "method": "go" }])),
            unknown(),
        ),
        (post_json("/rpc", json!([])), unknown()),
        (
            check(&request("DELETE", json!({}), ""), "/vouched-for"),
            method("DELETE"),
        ),
        (
            check(&request("POST", overridden, ""), "/search"),
            method("DELETE"),
        ),
    ];
    for (index, (verdict, expected)) in cases.into_iter().enumerate() {
        assert_eq!(verdict, expected, "{index}");
    }
}

#[test]
fn after_a_press_a_get_that_is_named_like_a_change_is_refused() {
    let get = |target: &str| check_get(&format!("https://a.test{target}"), true);
    for target in [
        "/api/events?page=2",
        "/icons/add.svg",
        "/posts/how-to-add-a-user",
    ] {
        assert_eq!(get(target), Ok(()), "{target}");
    }
    for (target, word) in [
        ("/posts/delete/7", "delete"),
        ("/a.php?action=vote", "vote"),
    ] {
        assert_eq!(get(target), Err(Refusal::GetSays(word.into())));
        assert_eq!(check_get(&format!("https://a.test{target}"), false), Ok(()));
    }
}
