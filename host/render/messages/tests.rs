use serde_json::json;

use super::*;

#[track_caller]
fn check<C: CdpCommand>(command: C, method: &str, params: Value) {
    assert_eq!(C::METHOD, method);
    assert_eq!(json!(command), params);
}

#[track_caller]
fn parse<T: DeserializeOwned>(json: Value) -> T {
    serde_json::from_value(json).unwrap()
}

#[test]
fn commands_without_parameters_send_an_empty_object() {
    check(GetVersion {}, "Browser.getVersion", json!({}));
    check(CloseBrowser {}, "Browser.close", json!({}));
    check(
        CreateBrowserContext {},
        "Target.createBrowserContext",
        json!({}),
    );
    check(EnableInspector {}, "Inspector.enable", json!({}));
    check(EnablePage {}, "Page.enable", json!({}));
    check(EnableFetch {}, "Fetch.enable", json!({}));
}

#[test]
fn commands_for_tabs_use_the_protocols_names() {
    check(
        SetDownloadBehavior {
            behavior: DownloadBehavior::Deny,
            browser_context_id: "C",
        },
        "Browser.setDownloadBehavior",
        json!({ "behavior": "deny", "browserContextId": "C" }),
    );
    check(
        CreateTarget {
            url: "about:blank",
            width: 4,
            height: 3,
            browser_context_id: "C",
        },
        "Target.createTarget",
        json!({ "url": "about:blank", "width": 4, "height": 3, "browserContextId": "C" }),
    );
    check(
        AttachToTarget {
            target_id: "T",
            flatten: true,
        },
        "Target.attachToTarget",
        json!({ "targetId": "T", "flatten": true }),
    );
    check(
        DisposeBrowserContext {
            browser_context_id: "C",
        },
        "Target.disposeBrowserContext",
        json!({ "browserContextId": "C" }),
    );
}

#[test]
fn commands_for_pages_use_the_protocols_names() {
    check(
        Navigate {
            url: "http://a.test/",
        },
        "Page.navigate",
        json!({ "url": "http://a.test/" }),
    );
    check(
        CreateIsolatedWorld { frame_id: "F" },
        "Page.createIsolatedWorld",
        json!({ "frameId": "F" }),
    );
    check(
        Evaluate {
            expression: "1",
            context_id: Some(ExecutionContextId(7)),
            return_by_value: true,
            await_promise: true,
        },
        "Runtime.evaluate",
        json!({ "expression": "1", "contextId": 7, "returnByValue": true, "awaitPromise": true }),
    );
}

#[test]
fn commands_for_requests_use_the_protocols_names() {
    for (error_reason, name) in [
        (ErrorReason::Aborted, "Aborted"),
        (ErrorReason::BlockedByClient, "BlockedByClient"),
    ] {
        check(
            FailRequest {
                request_id: RequestId("R".into()),
                error_reason,
            },
            "Fetch.failRequest",
            json!({ "requestId": "R", "errorReason": name }),
        );
    }
    check(
        FulfillRequest {
            request_id: RequestId("R".into()),
            response_code: 200,
            response_phrase: "-",
            response_headers: vec![HeaderEntry {
                name: "link",
                value: "</a>".into(),
            }],
            body: "aGk=".into(),
        },
        "Fetch.fulfillRequest",
        json!({
            "requestId": "R",
            "responseCode": 200,
            "responsePhrase": "-",
            "responseHeaders": [{ "name": "link", "value": "</a>" }],
            "body": "aGk=",
        }),
    );
}

#[test]
fn responses_may_have_unknown_fields() {
    let context: CreatedBrowserContext = parse(json!({ "browserContextId": "C", "new": 1 }));
    assert_eq!(context.browser_context_id, "C");
    let target: CreatedTarget = parse(json!({ "targetId": "T", "new": 1 }));
    assert_eq!(target.target_id, "T");
    let attached: AttachedTarget = parse(json!({ "sessionId": "S", "new": 1 }));
    assert_eq!(attached.session_id, "S");
    let world: CreatedWorld = parse(json!({ "executionContextId": 7, "new": 1 }));
    assert_eq!(world.execution_context_id.0, 7);

    let loaded: Navigated = parse(json!({ "frameId": "F", "loaderId": "L" }));
    assert_eq!(loaded.error_text, None);
    let failed: Navigated = parse(json!({ "frameId": "F", "errorText": "net::ERR_ABORTED" }));
    assert_eq!(failed.error_text.unwrap(), "net::ERR_ABORTED");
}

#[test]
fn a_script_returns_a_value_or_nothing_or_throws() {
    let number: Evaluated = parse(json!({ "result": { "type": "number", "value": 3 } }));
    assert_eq!(number.result.value, 3);
    assert!(number.exception_details.is_none());

    let undefined: Evaluated = parse(json!({ "result": { "type": "undefined" } }));
    assert_eq!(undefined.result.value, Value::Null);

    let thrown: Evaluated = parse(json!({
        "result": { "type": "object", "subtype": "error" },
        "exceptionDetails": { "exceptionId": 1, "text": "Uncaught" },
    }));
    assert!(thrown.exception_details.is_some());
}

#[test]
fn an_unknown_resource_type_is_not_an_error_and_not_other() {
    let resource_type = |name: &str| parse::<ResourceType>(json!(name));
    assert_eq!(resource_type("XHR"), ResourceType::Xhr);
    assert_eq!(resource_type("TextTrack"), ResourceType::TextTrack);
    assert_eq!(resource_type("Other"), ResourceType::Other);
    assert_eq!(resource_type("Prefetch"), ResourceType::Unsupported);
    assert_eq!(resource_type("NotYetInvented"), ResourceType::Unsupported);
}
