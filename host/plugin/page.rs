//! The input of handlers and analysers.

use std::borrow::Cow;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use crawlhost_model::link::LinkKind;
use crawlhost_model::web::charset;
use crawlhost_util::sync::lock;
use encoding_rs::Encoding;
use http::HeaderMap;

use crate::template::Template;

/// A response, as a plugin sees it.
#[derive(Default)]
pub struct Page {
    pub url: String,
    pub status: u16,
    pub mime: String,
    /// The kind of link that led to the page.
    pub found_as: LinkKind,
    pub agent: String,
    /// What came along with the request, if a plugin asked for it.
    pub data: Option<String>,
    pub headers: HeaderMap,
    /// The body, with its content coding removed.
    pub body: Bytes,
    /// The charset label in `Content-Type`.
    pub charset: Option<String>,
    /// What recurs on the pages of its site, if that is known.
    pub template: Option<Arc<Template>>,
    /// The encoding in which a plugin last read the body as text.
    pub last_decoding: Mutex<Option<&'static Encoding>>,
}

impl Page {
    /// Decodes the body. `declared` is a charset label that the plugin has found in it.
    pub(crate) fn text(&self, declared: Option<&str>) -> Cow<'_, str> {
        // An analyser reads the text as the handler did, which knows how its format names a charset.
        let declared = declared.or(lock(&self.last_decoding).map(Encoding::name));
        let (text, encoding) = charset::decode(&self.body, self.charset.as_deref(), declared);
        *lock(&self.last_decoding) = Some(encoding);
        text
    }

    /// Returns the encoding for the queries of the page's links. It follows the encoding that the
    /// handler settled on.
    pub fn query_encoding(&self) -> &'static Encoding {
        self.encoding().output_encoding()
    }

    /// Returns the encoding in which the text was last read, or UTF-8 if it never was.
    pub fn encoding(&self) -> &'static Encoding {
        lock(&self.last_decoding).unwrap_or(encoding_rs::UTF_8)
    }
}
