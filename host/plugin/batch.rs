//! The input of filters, prioritizers and recrawlers.

use std::sync::Arc;

use crawlhost_model::link::rank::Ranks;
use crawlhost_model::link::{Link, UrlParts};

/// Some of a shared list of links. A plugin reads them as a table, one column at a time.
#[derive(Clone, Default)]
pub struct LinkBatch {
    pub(crate) links: Arc<Vec<Link>>,
    /// The indices in `links` of those that are in the batch.
    pub(crate) rows: Vec<usize>,
    pub(crate) ranks: Option<Arc<Ranks>>,
    /// The file extensions that the handlers in use declare, in lower case.
    pub(crate) claimed_extensions: Arc<[String]>,
}

impl LinkBatch {
    /// Creates a batch of all the links.
    pub fn new(
        links: Arc<Vec<Link>>,
        ranks: Option<Arc<Ranks>>,
        claimed_extensions: Arc<[String]>,
    ) -> Self {
        Self {
            rows: (0..links.len()).collect(),
            links,
            ranks,
            claimed_extensions,
        }
    }

    pub(crate) fn with_rows(&self, rows: Vec<usize>) -> Self {
        Self {
            links: self.links.clone(),
            rows,
            ranks: self.ranks.clone(),
            claimed_extensions: self.claimed_extensions.clone(),
        }
    }

    /// Returns one value for each link in the batch.
    pub(crate) fn column<T>(&self, cell: impl Fn(&Link) -> T) -> Vec<T> {
        self.rows
            .iter()
            .map(|row| cell(&self.links[*row]))
            .collect()
    }
}

/// Whether a URL's file extension is one of these, ignoring case.
pub fn has_extension(url: &str, extensions: &[String]) -> bool {
    let Some(extension) = UrlParts::of(url).extension() else {
        return false;
    };
    extensions
        .iter()
        .any(|known| known.eq_ignore_ascii_case(extension))
}
