//! The URL that a filter, a prioritizer or a recrawler is asked about.

use std::cell::OnceCell;
use std::time::Duration;

use crate::{Kind, Result, sys};

/// A URL to judge.
///
/// URLs come in batches. The first call of a method copies that column for the whole batch, and a
/// column that is never read costs nothing.
pub struct Candidate<'a> {
    batch: &'a sys::Batch,
    columns: &'a Columns,
    row: usize,
}

/// An earlier fetch of a URL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Visit {
    /// How long ago it was.
    pub age: Duration,
    /// Whether the page had changed since the visit before.
    pub changed: bool,
}

impl Visit {
    fn from_host(visit: &sys::Visit) -> Self {
        Self {
            age: Duration::try_from_secs_f64(visit.age_seconds).unwrap_or_default(),
            changed: visit.changed,
        }
    }
}

/// The columns of a batch that have been copied from the host so far.
#[derive(Default)]
struct Columns {
    urls: OnceCell<Vec<String>>,
    kinds: OnceCell<Vec<Kind>>,
    depths: OnceCell<Vec<u32>>,
    texts: OnceCell<Vec<String>>,
    attributes: OnceCell<Box<AttributeColumn>>,
    claimed: OnceCell<Vec<bool>>,
    in_links: OnceCell<Vec<u32>>,
    ranks: OnceCell<Vec<f32>>,
    source_qualities: OnceCell<Vec<f32>>,
    histories: OnceCell<Vec<Vec<Visit>>>,
}

/// The values of one attribute. These columns form a linked list, because the set of them must grow
/// while their values are borrowed.
struct AttributeColumn {
    name: String,
    values: Vec<Option<String>>,
    next: OnceCell<Box<AttributeColumn>>,
}

/// Asks `judge` about each URL of a batch.
pub(crate) fn judge_each<T>(
    batch: &sys::Batch,
    mut judge: impl FnMut(&Candidate) -> Result<T>,
) -> Result<Vec<T>> {
    let columns = &Columns::default();
    (0..batch.size() as usize)
        .map(|row| {
            judge(&Candidate {
                batch,
                columns,
                row,
            })
        })
        .collect()
}

impl Candidate<'_> {
    /// The absolute URL, without a fragment.
    pub fn url(&self) -> &str {
        &self.columns.urls.get_or_init(|| self.batch.urls())[self.row]
    }

    /// The host name in lower-case ASCII, without a port. An IPv6 address keeps its brackets.
    pub fn host(&self) -> &str {
        let (authority, _) = self.authority_and_rest();
        let host = authority
            .rsplit_once('@')
            .map_or(authority, |(_, host)| host);
        match host.rsplit_once(':') {
            Some((host, port)) if !port.ends_with(']') => host,
            _ => host,
        }
    }

    /// The path, from its first `/`, still percent-encoded.
    pub fn path(&self) -> &str {
        let (_, rest) = self.authority_and_rest();
        rest.split_once('?').map_or(rest, |(path, _)| path)
    }

    /// What follows the `?`, still percent-encoded.
    pub fn query(&self) -> Option<&str> {
        self.url().split_once('?').map(|(_, query)| query)
    }

    /// Splits what follows the scheme into the authority, and the path with its query.
    fn authority_and_rest(&self) -> (&str, &str) {
        let after_scheme = self
            .url()
            .split_once(':')
            .map_or("", |(_, rest)| rest.trim_start_matches('/'));
        let authority_end = after_scheme
            .bytes()
            .position(|byte| matches!(byte, b'/' | b'?'))
            .unwrap_or(after_scheme.len());
        after_scheme.split_at(authority_end)
    }

    /// The kind of link. A redirect's target keeps the kind of its source, but a seed's becomes
    /// [`Kind::Redirect`].
    pub fn kind(&self) -> Kind {
        let kinds = self.columns.kinds.get_or_init(|| {
            let names = self.batch.kinds();
            names.iter().map(|name| Kind::from_name(name)).collect()
        });
        kinds[self.row]
    }

    /// The number of links from the nearest seed.
    pub fn depth(&self) -> u32 {
        self.columns.depths.get_or_init(|| self.batch.depths())[self.row]
    }

    /// The anchor text, or an empty string.
    pub fn text(&self) -> &str {
        &self.columns.texts.get_or_init(|| self.batch.texts())[self.row]
    }

    /// An attribute that the handler gave the link, such as `rel`, or a sitemap's `lastmod`.
    pub fn attribute(&self, name: &str) -> Option<&str> {
        let mut slot = &self.columns.attributes;
        loop {
            let column = slot.get_or_init(|| {
                Box::new(AttributeColumn {
                    name: name.into(),
                    values: self.batch.attribute(name),
                    next: OnceCell::new(),
                })
            });
            if column.name == name {
                return column.values[self.row].as_deref();
            }
            slot = &column.next;
        }
    }

    /// Whether a handler in use names the URL's file extension.
    pub fn claimed(&self) -> bool {
        self.columns.claimed.get_or_init(|| self.batch.claimed())[self.row]
    }

    /// An estimate of how many pages so far link to the URL.
    pub fn in_links(&self) -> u32 {
        self.columns.in_links.get_or_init(|| self.batch.in_links())[self.row]
    }

    /// Link-graph importance so far, 1 for an average page.
    pub fn rank(&self) -> f32 {
        self.columns.ranks.get_or_init(|| self.batch.ranks())[self.row]
    }

    /// The quality, from 0 to 1, of the page that the link was found on; 1 if no plugin set one.
    pub fn source_quality(&self) -> f32 {
        self.columns
            .source_qualities
            .get_or_init(|| self.batch.source_qualities())[self.row]
    }

    /// Earlier visits, oldest first. Empty for a URL that was never fetched.
    pub fn history(&self) -> &[Visit] {
        let histories = self.columns.histories.get_or_init(|| {
            self.batch
                .histories()
                .iter()
                .map(|visits| visits.iter().map(Visit::from_host).collect())
                .collect()
        });
        &histories[self.row]
    }
}
