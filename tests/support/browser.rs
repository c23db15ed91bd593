//! Headless Chromium, by way of WebDriver.

use serde_json::{Value, json};

use super::{Crawl, Running, request, wait_for};

pub struct Browser {
    address: String,
    session: String,
    _driver: Running,
}

impl Browser {
    pub fn open(crawl: &Crawl, url: &str) -> Self {
        let driver = crawl.spawn("sh", &["-c", "exec chromedriver --port=0 >&2"]);
        let port = || {
            Some(
                driver
                    .stderr()
                    .split_once("successfully on port ")?
                    .1
                    .split_once('.')?
                    .0
                    .to_owned(),
            )
        };
        wait_for("chromedriver", || port().is_some());
        let mut browser = Self {
            address: format!("127.0.0.1:{}", port().unwrap()),
            session: String::new(),
            _driver: driver,
        };
        let quiet = "--disable-background-networking --disable-component-update --disable-sync --disable-quic --no-first-run";
        let mut args: Vec<_> = quiet
            .split(' ')
            .chain(["--headless", "--disable-gpu", "--window-size=1360,1200"])
            .collect();
        args.push("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        args.extend(
            rustix::process::geteuid()
                .is_root()
                .then_some("--no-sandbox"),
        );
        let wanted = json!({ "goog:chromeOptions": { "args": args }, "goog:loggingPrefs": { "browser": "ALL" } });
        let session = browser.post("", json!({ "capabilities": { "alwaysMatch": wanted } }));
        browser.session = format!("/{}", session["sessionId"].as_str().unwrap());
        browser.post("/url", json!({ "url": url }));
        browser
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Value {
        let (status, answer) = request(
            &self.address,
            &format!("POST /session{}{path}", self.session),
            &[],
            &body.to_string(),
        );
        let answer = String::from_utf8(answer).unwrap();
        assert_eq!(status, 200, "{path}: {answer}");
        serde_json::from_str::<Value>(&answer).unwrap()["value"].take()
    }

    pub fn eval(&self, expression: &str) -> Value {
        self.post(
            "/execute/sync",
            json!({ "script": format!("return {expression}"), "args": [] }),
        )
    }

    pub fn text(&self, selector: &str) -> String {
        self.eval(&format!(
            "document.querySelector('{selector}')?.textContent ?? ''"
        ))
        .as_str()
        .unwrap()
        .into()
    }

    #[track_caller]
    pub fn await_text(&self, selector: &str, text: &str) {
        wait_for(&format!("'{text}' in {selector}"), || {
            self.text(selector).contains(text)
        });
    }

    /// The text of each row of a table's body.
    pub fn rows(&self, body: &str) -> Vec<String> {
        let rows =
            format!("[...document.querySelector('{body}').rows].map((row) => row.innerText)");
        serde_json::from_value(self.eval(&rows)).unwrap()
    }

    /// Replaces what the field has.
    pub fn type_into(&self, selector: &str, text: &str) {
        let element = self.find(selector);
        self.post(&format!("{element}/clear"), json!({}));
        self.post(&format!("{element}/value"), json!({ "text": text }));
    }

    /// Leaves the pointer and the focus on the element.
    pub fn click(&self, selector: &str) {
        self.post(&format!("{}/click", self.find(selector)), json!({}));
    }

    pub fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.post(
            "/goog/cdp/execute",
            json!({ "cmd": command, "params": parameters }),
        )
    }

    fn find(&self, selector: &str) -> String {
        let found = self.post(
            "/element",
            json!({ "using": "css selector", "value": selector }),
        );
        let id = found.as_object().unwrap().values().next().unwrap();
        format!("/element/{}", id.as_str().unwrap())
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        request(
            &self.address,
            &format!("DELETE /session{}", self.session),
            &[],
            "",
        );
    }
}
