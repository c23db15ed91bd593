//! DevTools messages over a pipe. The library's own client needs a TCP port, which any local user could take over.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use chromiumoxide_cdp::cdp::browser_protocol::fetch::{EventRequestPaused, RequestId};
use chromiumoxide_cdp::cdp::browser_protocol::inspector::EventTargetCrashed;
use chromiumoxide_cdp::cdp::browser_protocol::network::ResourceType;
use chromiumoxide_cdp::cdp::browser_protocol::page::{EventJavascriptDialogOpening, FrameId};
use chromiumoxide_types::Command;
use crawlhost_model::link::MAX_URL_BYTES;
use crawlhost_util::format::clip;
use crawlhost_util::sync::lock;
use crossbeam_channel::{Receiver, Sender};
use foldhash::HashMap;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub const CRASHED: &str = "the browser crashed";
/// For what the browser does by itself, with no page in the way.
const PATIENCE: Duration = Duration::from_secs(60);
/// A page that outruns its tab by this much loses requests, and so runs into its deadline.
const EVENTS_KEPT: usize = 4096;

pub type CdpReply = Result<Value, String>;

pub enum CdpEvent {
    Request(PausedRequest),
    Dialog,
    Crash,
}

/// It waits in the browser until it is answered.
pub struct PausedRequest {
    pub id: RequestId,
    pub frame: FrameId,
    pub kind: ResourceType,
    pub method: String,
    pub url: String,
    pub origin: Option<String>,
    pub accepts_anything: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Incoming<'a> {
    id: Option<u64>,
    result: Option<Value>,
    error: Option<chromiumoxide_types::Error>,
    session_id: Option<&'a str>,
    method: Option<&'a str>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
}

pub struct CdpConnection {
    pipe: Mutex<UnixStream>,
    is_open: AtomicBool,
    serial: AtomicU64,
    calls: Mutex<HashMap<u64, Sender<CdpReply>>>,
    sessions: Mutex<HashMap<String, Sender<CdpEvent>>>,
}

impl CdpConnection {
    /// `max_text` is the longest text that a reply may hold.
    pub fn open(pipe: UnixStream, max_text: usize) -> Result<Arc<Self>> {
        pipe.set_write_timeout(Some(PATIENCE))?;
        let (incoming, (serial, calls, sessions)) =
            (BufReader::new(pipe.try_clone()?), Default::default());
        let link = Arc::new(Self {
            pipe: Mutex::new(pipe),
            is_open: true.into(),
            serial,
            calls,
            sessions,
        });
        // JSON may spend six bytes on a character.
        let (reader, limit) = (
            link.clone(),
            (max_text as u64).saturating_mul(6).saturating_add(1 << 20),
        );
        std::thread::Builder::new()
            .name("devtools".into())
            .spawn(move || reader.read(incoming, limit))?;
        Ok(link)
    }

    pub fn is_open(&self) -> bool {
        self.is_open.load(SeqCst)
    }

    fn read(&self, mut pipe: BufReader<UnixStream>, limit: u64) {
        loop {
            let mut message = Vec::new();
            match pipe
                .by_ref()
                .take(limit)
                .read_until(0, &mut message)
                .map(|_| message.split_last())
            {
                Ok(Some((0, json))) => {
                    drop(serde_json::from_slice(json).map(|message| self.route(message)))
                }
                Ok(Some(_)) if pipe.skip_until(0).is_ok() => {}
                _ => break,
            }
        }
        self.is_open.store(false, SeqCst);
        lock(&self.calls).clear();
        lock(&self.sessions).clear();
    }

    fn route(&self, message: Incoming) -> Option<()> {
        if let Some(id) = message.id {
            let reply = message
                .error
                .map_or(Ok(message.result.unwrap_or_default()), |error| {
                    Err(error.message)
                });
            return lock(&self.calls).remove(&id)?.send(reply).ok();
        }
        let event = match message.method? {
            EventJavascriptDialogOpening::IDENTIFIER => CdpEvent::Dialog,
            EventTargetCrashed::IDENTIFIER => CdpEvent::Crash,
            EventRequestPaused::IDENTIFIER => {
                let EventRequestPaused {
                    request_id,
                    request,
                    frame_id,
                    resource_type,
                    ..
                } = serde_json::from_str(message.params?.get()).ok()?;
                CdpEvent::Request(PausedRequest {
                    id: request_id,
                    frame: frame_id,
                    kind: resource_type,
                    method: clip(&request.method, 16).into(),
                    url: clip(&request.url, 2 * MAX_URL_BYTES).into(),
                    origin: request.headers.inner()["Origin"]
                        .as_str()
                        .map(|origin| clip(origin, 512).into()),
                    accepts_anything: request
                        .headers
                        .inner()
                        .get("Accept")
                        .is_none_or(|types| types == "*/*"),
                })
            }
            _ => return None,
        };
        lock(&self.sessions)
            .get(message.session_id?)?
            .try_send(event)
            .ok()
    }

    /// Returns the number of the call. `reply` is dropped if the browser ends first.
    pub fn send(
        &self,
        session: Option<&str>,
        command: &impl Command,
        reply: Option<Sender<CdpReply>>,
    ) -> u64 {
        let id = self.serial.fetch_add(1, SeqCst);
        let mut message = json!({ "id": id, "method": command.identifier(), "params": command });
        session
            .into_iter()
            .for_each(|session| message["sessionId"] = session.into());
        lock(&self.calls).extend(reply.filter(|_| self.is_open()).map(|reply| (id, reply)));
        let mut pipe = lock(&self.pipe);
        if pipe.write_all(format!("{message}\0").as_bytes()).is_err() {
            let _ = pipe.shutdown(Shutdown::Both);
        }
        id
    }

    /// For a call whose reply is no longer waited for.
    pub fn forget(&self, call: u64) {
        lock(&self.calls).remove(&call);
    }

    /// A browser that does not answer is given up, and the next page starts another.
    pub fn call<C: Command>(&self, session: Option<&str>, command: &C) -> Result<C::Response> {
        let (tell, reply) = crossbeam_channel::bounded(1);
        self.send(session, command, Some(tell));
        let reply = reply
            .recv_timeout(PATIENCE)
            .inspect_err(|_| drop(lock(&self.pipe).shutdown(Shutdown::Both)));
        understand::<C>(reply.ok().context(CRASHED)?)
    }

    pub fn subscribe(&self, session: &str) -> Receiver<CdpEvent> {
        let (tell, events) = crossbeam_channel::bounded(EVENTS_KEPT);
        lock(&self.sessions).extend(self.is_open().then(|| (session.to_owned(), tell)));
        events
    }

    pub fn unsubscribe(&self, session: &str) {
        lock(&self.sessions).remove(session);
    }
}

pub fn understand<C: Command>(reply: CdpReply) -> Result<C::Response> {
    let value = reply.map_err(|error| anyhow!("the browser said: {}", clip(&error, 200)))?;
    C::response_from_value(value).context("the browser's answer cannot be read")
}
