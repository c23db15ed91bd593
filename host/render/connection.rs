//! A DevTools connection over a pipe: JSON messages, each followed by a zero byte.
//!
//! The usual transport is a WebSocket on a TCP port, through which any local user could take over
//! the browser.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use crawlhost_util::format::clip;
use crawlhost_util::sync::lock;
use crossbeam_channel::{Receiver, Sender};
use foldhash::HashMap;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::events::CdpEvent;
use crate::messages::{CdpCommand, CommandError};

/// The error for a page whose browser has stopped answering.
pub const CRASHED: &str = "the browser crashed";
/// The time limit for a write, and for a command that no page can delay.
const BROWSER_TIMEOUT: Duration = Duration::from_secs(60);
/// The most events that wait for one tab. A page that gets further ahead of its tab loses
/// requests, and so runs into its deadline.
const MAX_QUEUED_EVENTS: usize = 4096;

/// A command's result, or the browser's error message.
pub type CdpReply = Result<Value, String>;

/// A message from the browser: a reply if it has an `id`, and otherwise an event.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Incoming<'a> {
    id: Option<u64>,
    result: Option<Value>,
    error: Option<CommandError>,
    session_id: Option<&'a str>,
    method: Option<&'a str>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
}

impl Incoming<'_> {
    /// Returns the event, or `None` if it is malformed or of no use to us.
    fn event(&self) -> Option<CdpEvent> {
        CdpEvent::parse(self.method?, self.params?.get())
    }
}

/// The connection to one browser, shared by all its tabs.
///
/// A thread reads the browser's messages and passes each to the channel that waits for it. When
/// the pipe closes, that thread drops every sender, which wakes all who wait. To keep a sender
/// from being added after that, `is_open` is checked while holding the lock on its map.
pub struct CdpConnection {
    pipe: Mutex<UnixStream>,
    is_open: AtomicBool,
    next_call_id: AtomicU64,
    /// Where each awaited reply goes, by call id.
    pending_calls: Mutex<HashMap<u64, Sender<CdpReply>>>,
    /// Where each tab's events go, by session id.
    sessions: Mutex<HashMap<String, Sender<CdpEvent>>>,
}

impl CdpConnection {
    /// Starts the reading thread. `max_value_bytes` is the longest value, as JSON, that a reply may hold.
    pub fn open(pipe: UnixStream, max_value_bytes: usize) -> Result<Arc<Self>> {
        pipe.set_write_timeout(Some(BROWSER_TIMEOUT))?;
        let incoming = BufReader::new(pipe.try_clone()?);
        let connection = Arc::new(Self {
            pipe: Mutex::new(pipe),
            is_open: AtomicBool::new(true),
            next_call_id: AtomicU64::new(0),
            pending_calls: Mutex::default(),
            sessions: Mutex::default(),
        });
        let max_message_bytes = (max_value_bytes as u64).saturating_add(1 << 20);
        let reader = connection.clone();
        std::thread::Builder::new()
            .name("devtools".into())
            .spawn(move || reader.read_messages(incoming, max_message_bytes))?;
        Ok(connection)
    }

    pub fn is_open(&self) -> bool {
        self.is_open.load(SeqCst)
    }

    /// Dispatches messages until the pipe closes. One that is malformed or too long is skipped.
    fn read_messages(&self, mut pipe: BufReader<UnixStream>, max_message_bytes: u64) {
        loop {
            let mut bytes = Vec::new();
            let read = pipe
                .by_ref()
                .take(max_message_bytes)
                .read_until(0, &mut bytes);
            if read.is_err() || bytes.is_empty() {
                break;
            }
            if let Some(json) = bytes.strip_suffix(b"\0") {
                if let Ok(message) = serde_json::from_slice(json) {
                    self.dispatch(message);
                }
            } else if pipe.skip_until(0).is_err() {
                break;
            }
        }
        self.is_open.store(false, SeqCst);
        lock(&self.pending_calls).clear();
        lock(&self.sessions).clear();
    }

    /// Passes a message to the channel that waits for it, if there is one.
    fn dispatch(&self, message: Incoming) {
        if let Some(id) = message.id {
            let reply = match message.error {
                Some(error) => Err(error.message),
                None => Ok(message.result.unwrap_or_default()),
            };
            if let Some(caller) = lock(&self.pending_calls).remove(&id) {
                let _ = caller.send(reply);
            }
        } else if let Some(event) = message.event()
            && let Some(session_id) = message.session_id
            && let Some(tab) = lock(&self.sessions).get(session_id)
        {
            let _ = tab.try_send(event);
        }
    }

    /// Sends a command to a session, or with `None` to the browser, and returns the call's id.
    ///
    /// The reply goes to `reply_to`, which is dropped if the browser exits first.
    pub fn send<C: CdpCommand>(
        &self,
        session_id: Option<&str>,
        command: &C,
        reply_to: Option<Sender<CdpReply>>,
    ) -> u64 {
        let id = self.next_call_id.fetch_add(1, SeqCst);
        let mut message = json!({ "id": id, "method": C::METHOD, "params": command });
        if let Some(session_id) = session_id {
            message["sessionId"] = session_id.into();
        }
        if let Some(reply_to) = reply_to {
            let mut pending_calls = lock(&self.pending_calls);
            if self.is_open() {
                pending_calls.insert(id, reply_to);
            }
        }
        let mut pipe = lock(&self.pipe);
        if pipe.write_all(format!("{message}\0").as_bytes()).is_err() {
            let _ = pipe.shutdown(Shutdown::Both);
        }
        id
    }

    /// Stops waiting for the reply to a call.
    pub fn abandon(&self, call_id: u64) {
        lock(&self.pending_calls).remove(&call_id);
    }

    /// Sends a command and waits for its response.
    ///
    /// If none comes in time the connection is closed, so the next page starts another browser.
    pub fn call<C: CdpCommand>(
        &self,
        session_id: Option<&str>,
        command: &C,
    ) -> Result<C::Response> {
        let (reply_to, replies) = crossbeam_channel::bounded(1);
        self.send(session_id, command, Some(reply_to));
        let Ok(reply) = replies.recv_timeout(BROWSER_TIMEOUT) else {
            self.close();
            bail!(CRASHED);
        };
        parse_reply::<C>(reply)
    }

    /// Closes the pipe, which ends the reading thread.
    pub fn close(&self) {
        let _ = lock(&self.pipe).shutdown(Shutdown::Both);
    }

    /// Returns the channel for a session's events. It disconnects when the browser exits.
    pub fn subscribe(&self, session_id: &str) -> Receiver<CdpEvent> {
        let (sender, events) = crossbeam_channel::bounded(MAX_QUEUED_EVENTS);
        let mut sessions = lock(&self.sessions);
        if self.is_open() {
            sessions.insert(session_id.to_owned(), sender);
        }
        events
    }

    pub fn unsubscribe(&self, session_id: &str) {
        lock(&self.sessions).remove(session_id);
    }
}

/// Converts the reply to a command of type `C` into that command's response.
pub fn parse_reply<C: CdpCommand>(reply: CdpReply) -> Result<C::Response> {
    let value = reply.map_err(|error| anyhow!("the browser said: {}", clip(&error, 200)))?;
    serde_json::from_value(value).context("the browser's answer cannot be read")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::messages::{Navigate, ResourceType};

    /// Returns a connection, and the browser's end of its pipe.
    fn connect() -> (Arc<CdpConnection>, UnixStream) {
        let (our_end, browser) = UnixStream::pair().unwrap();
        (CdpConnection::open(our_end, 0).unwrap(), browser)
    }

    fn write_message(browser: &mut UnixStream, message: Value) {
        browser
            .write_all(format!("{message}\0").as_bytes())
            .unwrap();
    }

    #[test]
    fn a_command_is_framed_and_gets_its_own_reply() {
        let (connection, mut browser) = connect();
        let (reply_to, replies) = crossbeam_channel::bounded(1);
        connection.send(Some("S"), &Navigate { url: "x" }, Some(reply_to));

        let mut sent = Vec::new();
        BufReader::new(&browser).read_until(0, &mut sent).unwrap();
        let sent: Value = serde_json::from_slice(sent.strip_suffix(b"\0").unwrap()).unwrap();
        let expected = json!({
            "id": 0, "method": "Page.navigate", "params": { "url": "x" }, "sessionId": "S",
        });
        assert_eq!(sent, expected);

        write_message(&mut browser, json!({ "id": 9, "result": {} }));
        let error = json!({ "code": -32000, "message": "Bad URL", "data": "x" });
        write_message(&mut browser, json!({ "id": 0, "error": error }));
        assert_eq!(replies.recv().unwrap(), Err("Bad URL".into()));
    }

    #[test]
    fn events_reach_their_session_and_other_messages_are_skipped() {
        let (connection, mut browser) = connect();
        let events = connection.subscribe("S");
        let event = |session: &str, method: &str, params: Value| json!({ "sessionId": session, "method": method, "params": params });
        let paused = json!({
            "requestId": "R",
            "frameId": "F",
            "resourceType": "Script",
            "request": {
                "url": "http://a.test/a.js",
                "method": "GET",
                "headers": { "Accept": "*/*", "Origin": "http://b.test" },
                "initialPriority": "NotYetInvented",
            },
        });
        let too_long = json!("x".repeat(2 << 20));
        for message in [
            json!("malformed"),
            event("S", "Page.loadEventFired", json!({})),
            event("other", "Inspector.targetCrashed", json!({})),
            event("S", "Inspector.targetCrashed", too_long),
            event("S", "Fetch.requestPaused", paused),
            event(
                "S",
                "Page.javascriptDialogOpening",
                json!({ "type": "alert" }),
            ),
            event("S", "Inspector.targetCrashed", json!({})),
        ] {
            write_message(&mut browser, message);
        }
        drop(browser);

        let events: Vec<_> = events.iter().collect();
        let [
            CdpEvent::Request(request),
            CdpEvent::Dialog {
                asks_to_leave: false,
            },
            CdpEvent::Crash,
        ] = &events[..]
        else {
            panic!("these are not the expected events");
        };
        assert_eq!(request.frame_id, "F");
        assert_eq!(request.resource_type, ResourceType::Script);
        assert_eq!(request.method, "GET");
        assert_eq!(request.url, "http://a.test/a.js");
        assert_eq!(request.header("origin"), Some("http://b.test"));
        assert_eq!(request.body, Some(Vec::new()));
        assert!(!connection.is_open());
    }
}
