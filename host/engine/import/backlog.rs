//! The captures that an import has yet to add, oldest first, each with its whole body.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use crawlhost_archive::{Archive, Capture, read_capture, sha1_label, versions};
use crawlhost_model::link::{CaptureLocation, Key, Link, LinkKind, Note, TDMREP_PATH, UrlParts};
use crawlhost_model::page::SourceRecord;
use crawlhost_model::response::{Exchange, Rendering, Response, Truncation};
use crawlhost_model::web::mime;
use crawlhost_state::TempMap;

use super::counts::{ImportCounts, Omission};
use super::exchange::{Reply, is_get};
use super::head::Head;
use super::index::Name;
use super::record::{Visit, web_url};
use super::spool::Spool;
use crate::crawl_dir::CrawlDir;
use crate::export::{ArchiveScan, ProgressDisplay};
use crate::process::ContentConfig;

/// The digests of a payload of no bytes, which needs no original.
const EMPTY_DIGESTS: [&str; 2] = [
    "sha1:3I42H3S6NNFQ2MSVX7XZKYAYSCX5QBYJ",
    "sha256:4OYMIQUY7QOBJGX36TEJS35ZEQT24QPEMSNZGTFESWMRW6CSXBKQ",
];
/// The headers that say how to read a body, and so go wherever it goes.
const BODY_HEADERS: [&str; 4] = [
    "content-encoding",
    "content-length",
    "transfer-encoding",
    "x-crawlhost-transfer-encoding",
];

pub struct ImportedCapture {
    pub link: Link,
    pub exchange: Exchange,
    pub source: SourceRecord,
    /// For [`Backlog::note_archived`].
    pub identity: Key,
}

pub struct Backlog {
    spool: Spool,
    archive: Archive,
    /// The crawl's captures. They come from the archive itself, so no kill can make this wrong.
    archived: TempMap<CaptureLocation>,
    config: ContentConfig,
    pub counts: ImportCounts,
}

impl Backlog {
    /// Reads the files, and the crawl's own archive. The caller holds the folder's lock.
    pub fn read(
        paths: &[PathBuf],
        dir: &CrawlDir,
        config: ContentConfig,
        progress: Option<Arc<dyn ProgressDisplay>>,
    ) -> Result<Self> {
        let mut counts = ImportCounts::default();
        let max_size = config.max_size_of(LinkKind::Sitemap);
        let mut backlog = Self {
            spool: Spool::fill(paths, &dir.root, max_size, &mut counts, progress.as_deref())?,
            archive: dir.archive(),
            archived: TempMap::new(),
            config,
            counts,
        };
        let mut captures = ArchiveScan::new(dir, "Reading the crawl", progress)?;
        while let Some(capture) = captures.next()? {
            backlog.index(&capture)?;
        }
        Ok(backlog)
    }

    fn index(&mut self, capture: &Capture) -> Result<()> {
        let (url, at) = (&capture.link.url, capture.at());
        let mut names = vec![
            Name::Capture(url, at, &capture.digest),
            Name::Digest(&capture.digest),
            Name::Dated(url, at),
        ];
        if let Some(source) = &capture.annotations.source {
            names.push(Name::Id(&source.id));
            names.extend(source.digest.as_deref().map(Name::Digest));
        }
        for name in names {
            self.archived.put(name.key(), capture.location)?;
        }
        Ok(())
    }

    pub fn next_visit(&mut self) -> Result<Option<Visit>> {
        self.spool.next_visit()
    }

    /// Returns the capture to add for a visit, or counts why there is none. `latest` is the crawl's
    /// capture of its URL. All earlier visits to that URL must have been archived and flushed.
    pub fn capture_of(
        &mut self,
        visit: &Visit,
        latest: Option<CaptureLocation>,
    ) -> Result<Option<ImportedCapture>> {
        let request = self.request_of(visit)?;
        // Webrecorder's tools put the method and the body into the URL.
        if !is_get(&request) || visit.url.contains("__wb_method=") {
            self.counts.omit(Omission::NotGet);
            return Ok(None);
        }
        let Some(mut reply) = self.reply_of(visit, latest)? else {
            return Ok(None);
        };
        let response = &mut reply.response;
        let mut link = Link::new(visit.url.clone(), kind_of(visit, response));
        let max_size = self.config.max_size_of(link.kind);
        let is_cut = response.body.len() > max_size;
        if is_cut {
            response.body = response.body[..max_size].to_vec().into();
            response.truncation = Some(Truncation::TooLong);
        }
        if link.kind == LinkKind::Page && response.is_success() {
            self.counts.add_page(&link);
        }

        let identity = Name::Capture(&visit.url, visit.at, &sha1_label(&response.body)).key();
        if let Some(location) = self.archived.get(identity)? {
            self.note_archived(&visit.url, identity, location)?;
            self.counts.omit(Omission::Known);
            return Ok(None);
        }
        self.counts.cut += u64::from(is_cut);
        link.add_note(Note::Imported, "");
        // For these files a referrer would mean the site that redirected to them.
        if !matches!(link.kind, LinkKind::Robots | LinkKind::Guess) {
            link.referrer = request.all("referer").find_map(web_url).map(Into::into);
        }
        let record = &visit.record;
        Ok(Some(ImportedCapture {
            link,
            exchange: reply.into_exchange(visit, &request),
            source: SourceRecord {
                id: record.ids("warc-record-id").next().unwrap_or("-").into(),
                digest: record.digest("warc-payload-digest"),
            },
            identity,
        }))
    }

    /// For a visit that crawlhost itself archived, gives its capture back what an import leaves out:
    /// the kind of link, the hash route, and what the browser made of it.
    pub fn restore_own_fields(
        &mut self,
        visit: &Visit,
        capture: &mut ImportedCapture,
    ) -> Result<()> {
        let id = visit
            .record
            .ids("warc-record-id")
            .next()
            .unwrap_or_default();
        let Some(request) = self.spool.find(&Name::Request(id))? else {
            return Ok(());
        };
        let Some(kind) = request
            .head
            .text("crawlhost-found-as")
            .and_then(LinkKind::from_name)
        else {
            return Ok(());
        };
        capture.link.kind = kind;
        capture
            .link
            .url
            .extend(request.head.text("crawlhost-route"));
        if let Some(conversion) = self.spool.find(&Name::Conversion(id))? {
            let notes = conversion.head.all("crawlhost-not-loaded");
            capture.exchange.response.rendering = Some(Box::new(Rendering {
                not_loaded: notes
                    .map(|note| String::from_utf8_lossy(note).into())
                    .collect(),
                dom: conversion.block,
                ..Rendering::default()
            }));
        }
        Ok(())
    }

    pub fn note_archived(&mut self, url: &str, identity: Key, at: CaptureLocation) -> Result<()> {
        self.archived.put(identity, at)?;
        self.archived.put(Name::Last(url).key(), at)
    }

    /// Returns the head of a visit's request, which is empty if the files lack it.
    fn request_of(&mut self, visit: &Visit) -> Result<Head> {
        let record = &visit.record;
        let ids = record
            .ids("warc-record-id")
            .chain(record.ids("warc-concurrent-to"));
        for name in ids
            .map(Name::Request)
            .chain([Name::OtherMethod(&visit.url, visit.at)])
        {
            if let Some(request) = self.spool.find(&name)? {
                return Ok(Head::split(&request.block).0);
            }
        }
        Ok(Head::default())
    }

    fn reply_of(
        &mut self,
        visit: &Visit,
        latest: Option<CaptureLocation>,
    ) -> Result<Option<Reply>> {
        let Visit { url, record, .. } = visit;
        let own = Reply::of(record);
        let status = own.as_ref().map(|own| own.response.status);

        let reply = if status == Some(304) || visit.is_not_modified() {
            let original = self.confirmed_by(visit, latest)?;
            original.map(|original| confirm(original, own))
        } else if status == Some(206) {
            self.counts.omit(Omission::Partial);
            return Ok(None);
        } else if record.has_type("revisit") {
            self.complete_revisit(visit, own)?
        } else if own.is_some() {
            own
        } else {
            let warning = format!("the record of {url} holds no HTTP response");
            self.counts.omit_and_warn(Omission::Damaged, warning);
            return Ok(None);
        };
        if reply.is_none() {
            let warning = format!("the revisit of {url} refers to a capture that is missing");
            self.counts.omit_and_warn(Omission::NoOriginal, warning);
        }
        Ok(reply)
    }

    /// Gives a revisit the body of the capture that has the same digest.
    fn complete_revisit(&mut self, visit: &Visit, own: Option<Reply>) -> Result<Option<Reply>> {
        let digest = visit.record.digest("warc-payload-digest");
        let digest = digest.as_deref();
        let is_empty = digest.is_some_and(|digest| EMPTY_DIGESTS.contains(&digest));
        let original = match &own {
            Some(_) if is_empty => Some(Reply::default()),
            Some(_) => self.original_of(visit, digest, true)?,
            // It takes the original's head too, so not just any capture with that body will do.
            None => self.original_of(visit, digest.filter(|_| !is_empty), false)?,
        };
        let (mut own, original) = match (own, original) {
            (Some(own), Some(original)) => (own, original.response),
            (_, original) => return Ok(original),
        };
        let response = &mut own.response;
        for name in BODY_HEADERS {
            match original.headers.get(name) {
                Some(value) => response.headers.insert(name, value.clone()),
                None => response.headers.remove(name),
            };
        }
        response.body = original.body;
        response.truncation = original.truncation;
        Ok(Some(own))
    }

    /// Finds the capture that a revisit names, or that has this digest, in the files or the crawl.
    fn original_of(
        &mut self,
        visit: &Visit,
        digest: Option<&str>,
        prefers_digest: bool,
    ) -> Result<Option<Reply>> {
        let record = &visit.record;
        let url = record.url("warc-refers-to-target-uri");
        let url = url.as_deref().unwrap_or(&visit.url);
        let mut names: Vec<_> = record.ids("warc-refers-to").map(Name::Id).collect();
        names.extend(
            record
                .time("warc-refers-to-date")
                .map(|at| Name::Dated(url, at)),
        );
        if let Some(digest) = digest {
            let place = if prefers_digest { 0 } else { names.len() };
            names.insert(place, Name::Digest(digest));
        }
        for name in names {
            let in_files = self.spool.find(&name)?.as_ref().and_then(Reply::of);
            // A 304 may state the digest of the body that it confirms.
            if let Some(reply) = in_files.filter(|reply| reply.response.status != 304) {
                return Ok(Some(reply));
            }
            let location = self.archived.get(name.key())?;
            if let Some(capture) = location.and_then(|at| read_capture(&self.archive, at).ok()) {
                return Ok(Some(reply_in(capture)));
            }
        }
        Ok(None)
    }

    /// Finds the version that a 304 confirms: the one that it names, or else the last before it.
    fn confirmed_by(
        &mut self,
        visit: &Visit,
        latest: Option<CaptureLocation>,
    ) -> Result<Option<Reply>> {
        if let Some(named) = self.original_of(visit, None, false)? {
            return Ok(Some(named));
        }
        let in_import = self.archived.get(Name::Last(&visit.url).key())?;
        let last_before =
            |location| versions(&self.archive, location).find(|it| it.at() <= visit.at);
        let candidates = latest.into_iter().chain(in_import).filter_map(last_before);
        let Some(mut capture) = candidates.max_by_key(Capture::at) else {
            return Ok(None);
        };
        let is_good = capture.load_payload(&self.archive).is_ok() && capture.response.is_success();
        Ok(is_good.then(|| reply_in(capture)))
    }
}

fn reply_in(capture: Capture) -> Reply {
    let status = http::StatusCode::from_u16(capture.response.status).ok();
    let reason = status.and_then(|status| status.canonical_reason());
    Reply {
        reason: reason.unwrap_or_default().into(),
        response: capture.response,
        ..Reply::default()
    }
}

/// As in a cache, a 304's own headers replace the earlier ones (RFC 9111, section 3.2).
fn confirm(mut original: Reply, not_modified: Option<Reply>) -> Reply {
    let mut headers = not_modified.unwrap_or_default().response.headers;
    for name in BODY_HEADERS.into_iter().chain(["content-type"]) {
        headers.remove(name);
    }
    original.response.headers.extend(headers);
    original
}

/// Guesses what a crawl would have fetched the URL as.
fn kind_of(visit: &Visit, response: &Response) -> LinkKind {
    let url = UrlParts::of(&visit.url);
    let name = url.path.rsplit('/').next().unwrap_or_default();
    let mime = mime::content_type(&response.headers)
        .mime
        .unwrap_or_default();
    let is_asset = match visit.record.head.text("warc-resource-type") {
        // Browsertrix says what the browser wanted it for.
        Some(purpose) if !mime.contains("html") => !purpose.eq_ignore_ascii_case("document"),
        _ => {
            let starts = ["image/", "audio/", "video/", "font/", "text/css"];
            starts.iter().any(|start| mime.starts_with(start)) || mime.ends_with("javascript")
        }
    };
    if url.target == "/robots.txt" {
        LinkKind::Robots
    } else if url.target == TDMREP_PATH || url.target == "/sitemap.xml" {
        LinkKind::Guess
    } else if name.contains("sitemap") && name.contains(".xml") && !mime.contains("html") {
        LinkKind::Sitemap
    } else if is_asset {
        LinkKind::Asset
    } else {
        LinkKind::Page
    }
}
