//! Builds answers. A file is read a piece at a time, so that a slow client holds little memory.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE, WWW_AUTHENTICATE};
use http::{HeaderValue, Response, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use serde::Serialize;
use serde_json::json;

use crate::error::{ApiError, ApiResult};

pub const JSON: &str = "application/json";
const PIECE_BYTES: u64 = 256 << 10;
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

/// The headers that keep a crawled page's markup from running in a dashboard.
pub const GUARD_HEADERS: [(&str, &str); 4] = [
    ("content-security-policy", POLICY),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cache-control", "no-store"),
];

pub type Reply = Response<UnsyncBoxBody<Bytes, io::Error>>;

/// A stretch of a body.
pub enum Part {
    Bytes(Bytes),
    File(Arc<File>, Range<u64>),
}

impl Part {
    pub fn whole(file: File) -> anyhow::Result<Self> {
        let len = file.metadata()?.len();
        Ok(Self::File(Arc::new(file), 0..len))
    }

    fn len(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::File(_, range) => range.end - range.start,
        }
    }

    fn into_pieces(self) -> Vec<Self> {
        let Self::File(file, range) = self else {
            return vec![self];
        };
        let end = range.end;
        let starts = range.step_by(PIECE_BYTES as usize);
        starts
            .map(|start| Self::File(file.clone(), start..end.min(start + PIECE_BYTES)))
            .collect()
    }

    async fn read(self) -> io::Result<Frame<Bytes>> {
        let (file, range) = match self {
            Self::Bytes(bytes) => return Ok(Frame::data(bytes)),
            Self::File(file, range) => (file, range),
        };
        let read = move || {
            let mut bytes = vec![0; (range.end - range.start) as usize];
            file.read_exact_at(&mut bytes, range.start)?;
            Ok(Frame::data(bytes.into()))
        };
        tokio::task::spawn_blocking(read).await?
    }
}

pub fn of_parts(mime: &'static str, parts: Vec<Part>) -> Reply {
    let len: u64 = parts.iter().map(Part::len).sum();
    let frames = stream::iter(parts.into_iter().flat_map(Part::into_pieces)).then(Part::read);
    let mut reply = Response::new(StreamBody::new(frames).boxed_unsync());
    let headers = reply.headers_mut();
    headers.insert(CONTENT_LENGTH, len.into());
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(mime));
    for (name, value) in GUARD_HEADERS {
        headers.insert(name, HeaderValue::from_static(value));
    }
    reply
}

pub fn of_bytes(mime: &'static str, bytes: impl Into<Bytes>) -> Reply {
    of_parts(mime, vec![Part::Bytes(bytes.into())])
}

pub fn of_json(value: &impl Serialize) -> ApiResult<Reply> {
    Ok(of_bytes(
        JSON,
        serde_json::to_vec(value).map_err(anyhow::Error::from)?,
    ))
}

pub fn of_download(mime: &'static str, name: &str, files: Vec<File>) -> ApiResult<Reply> {
    let parts = files
        .into_iter()
        .map(Part::whole)
        .collect::<anyhow::Result<_>>()?;
    let mut reply = of_parts(mime, parts);
    if let Ok(value) = format!("attachment; filename=\"{name}\"").parse() {
        reply.headers_mut().insert(CONTENT_DISPOSITION, value);
    }
    Ok(reply)
}

pub fn of_error(error: ApiError) -> Reply {
    let body = json!({ "success": false, "code": error.code, "error": error.message });
    let mut reply = of_bytes(JSON, body.to_string());
    *reply.status_mut() = error.status;
    if error.status == StatusCode::UNAUTHORIZED {
        reply
            .headers_mut()
            .insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    reply
}
