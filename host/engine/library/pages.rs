//! The stream of a run's pages.

use std::sync::Arc;

use anyhow::Result;
use crawlhost_archive::{Archive, Capture, read_as_stored, read_capture};
use crawlhost_plugin::Wants;
use serde_json::{Map, Value};
use tokio::sync::mpsc;

use crate::control::Controller;
use crate::driver::{CaptureFeed, FeedCursor};
use crate::error::Error;
use crate::export::ExportedCapture;
use crate::process::Parser;
use crate::thread;

/// How many pages are parsed ahead of the reader.
const READ_AHEAD: usize = 8;

/// One response of a crawl, with what its handler made of it.
///
/// Redirects and error pages are among them, so check [`Self::status`]. robots.txt files and
/// sitemaps are not.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Page {
    /// The URL that was requested.
    pub url: String,
    /// The HTTP status.
    pub status: u16,
    /// The MIME type, without parameters.
    pub mime: Option<String>,
    /// The number of links from a seed.
    pub depth: u16,
    /// The page that the URL was found on.
    pub referrer: Option<String>,
    /// When the request was made, in RFC 3339.
    pub fetched_at: String,
    /// The title.
    pub title: Option<String>,
    /// The main content as plain text.
    pub text: Option<String>,
    /// The main content as Markdown.
    pub markdown: Option<String>,
    /// The handler's metadata, such as the language, the description and JSON-LD.
    pub fields: Map<String, Value>,
    /// The robots directives in the page and its headers, such as `noindex`.
    pub directives: Vec<String>,
    /// An earlier page with the same bytes.
    pub duplicate_of: Option<String>,
    /// Why the page is incomplete, or could not be read.
    pub error: Option<String>,
    /// The body, without its content coding. For a rendered page it is the DOM as HTML.
    pub body: Vec<u8>,
}

/// The pages of one run, in the order in which they were archived.
///
/// Iterate over it in blocking code, and call [`Self::next_async`] in async code. An error is the
/// last item, and means that the archive could not be read.
pub struct Pages(mpsc::Receiver<Result<Page, Error>>);

impl Pages {
    pub(super) fn follow(feed: Arc<CaptureFeed>, controller: Arc<Controller>) -> Self {
        let (sender, receiver) = mpsc::channel(READ_AHEAD);
        let on_failure = sender.clone();
        // The thread only reads, and ends by itself when the run does or the receiver is dropped.
        let spawned = thread::builder("pages").spawn(move || {
            if let Err(error) = send_pages(FeedCursor::new(feed), &controller, &sender) {
                let _ = sender.blocking_send(Err(Error::classify(error)));
            }
        });
        if let Err(error) = spawned {
            let _ = on_failure.try_send(Err(Error::classify(error.into())));
        }
        Self(receiver)
    }

    /// Waits for the next page. Returns `None` after the run's last.
    pub async fn next_async(&mut self) -> Option<Result<Page, Error>> {
        self.0.recv().await
    }
}

impl Iterator for Pages {
    type Item = Result<Page, Error>;

    /// Blocks until the next page is there.
    ///
    /// # Panics
    ///
    /// Inside an async task of Tokio's, where [`Pages::next_async`] is the one to use.
    fn next(&mut self) -> Option<Self::Item> {
        self.0.blocking_recv()
    }
}

fn send_pages(
    mut cursor: FeedCursor,
    controller: &Controller,
    sender: &mpsc::Sender<Result<Page, Error>>,
) -> Result<()> {
    let archive = controller.dir().archive();
    let mut parser = Parser::new(controller.settings().content);
    while let Some(location) = cursor.next_location(|| sender.is_closed()) {
        let mut capture = read_as_stored(&archive, location)?;
        cursor.advance(capture.extent.size());
        if !capture.link.kind.is_counted() {
            continue;
        }
        // For a 304, return the earlier capture that it confirms.
        if capture.response.status == 304 {
            capture = read_capture(&archive, location)?;
        }
        parser.invoker.set_plugins(controller.plugins());
        if sender
            .blocking_send(Ok(parse(capture, &archive, &mut parser)))
            .is_err()
        {
            break;
        }
    }
    Ok(())
}

fn parse(capture: Capture, archive: &Archive, parser: &mut Parser) -> Page {
    let ExportedCapture {
        row,
        result,
        capture,
    } = ExportedCapture::new(capture, archive, parser, Wants::CONTENT, None);
    Page {
        url: row.url,
        status: capture.response.status,
        mime: row.mime,
        depth: row.depth,
        referrer: row.referrer.as_deref().map(String::from),
        fetched_at: row.fetched_at,
        title: row.title,
        text: row.text,
        markdown: row.markdown,
        fields: row.fields,
        directives: row.directives,
        duplicate_of: row.duplicate_of,
        error: row.error,
        body: result.page.body.to_vec(),
    }
}
