//! Groups the URLs that do the same thing to different pages, such as all of a wiki's edit links.
//!
//! A URL's *shape* keeps the words that name an action, and has `*` for what names a page:
//! `/index.php?action=edit&title=*`. A [keyword](super::names) may be either. It is taken
//! to name a page if the page that the link is on has the same name.

use xxhash_rust::xxh3::xxh3_64;

use super::kind::LinkKind;
use super::names::{self, is_keyword, is_number_or_hash, is_script, last_segment, parameters};
use super::notes::Note;
use super::parts::UrlParts;
use super::types::Link;

/// A short hash of a shape.
pub type ShapeTag = u16;
pub const MAX_TAG: ShapeTag = (1 << 14) - 1;

const MAX_SHAPE_BYTES: usize = 200;
/// A link with a longer text is named after its page, and is not labelled with an action.
const MAX_LABEL_BYTES: usize = 40;

/// Returns the shape of a link's URL on its host, or `None` if it is not one that could be a view.
///
/// Where the URL alone does not tell a view from a page, the link's text is part of the shape, as in
/// `/log/* "history"`.
pub fn of(link: &Link) -> Option<String> {
    let is_plain =
        matches!(link.kind, LinkKind::Page | LinkKind::Feed) && link.provenance.hops == 0;
    if !is_plain || link.is_request() || link.note(Note::Listed).is_some() {
        return None;
    }
    let url = link.parts();
    // The routes of an app share one path, which says nothing about them.
    if url.route.is_some() {
        return None;
    }
    let label = link.text.as_str();
    let has_hash = names::has_hash(&url);
    let has_label = (1..=MAX_LABEL_BYTES).contains(&label.len()) && !has_hash;
    if url.query.is_none() && !has_label && !has_hash && link.kind != LinkKind::Feed {
        return None;
    }
    let referrer = UrlParts::of(link.referrer.as_deref()?);
    let (mut shape, is_own_path) = path_shape(&url, &referrer);
    if url.query.is_some() {
        push_query(&mut shape, &url, &referrer);
    }
    if has_label && (url.query.is_none() || is_own_path) {
        shape.extend([" \"", label, "\""]);
    }
    (shape.len() <= MAX_SHAPE_BYTES).then_some(shape)
}

/// Returns the shape that a URL with a query has on any page but one of the same name.
pub fn of_url(url: &UrlParts) -> Option<String> {
    url.query?;
    let no_referrer = UrlParts::of("");
    let (mut shape, _) = path_shape(url, &no_referrer);
    push_query(&mut shape, url, &no_referrer);
    Some(shape)
}

/// Returns the parameters of a shape, such as `action=edit` and `title=*`.
pub fn parameters_of(shape: &str) -> impl Iterator<Item = &str> {
    let url = shape.split(' ').next().unwrap_or_default();
    let query = url.split_once('?').map(|(_, query)| query);
    query.into_iter().flat_map(|query| query.split('&'))
}

/// Returns a shape's short hash, which is neither 0 nor [`MAX_TAG`].
pub fn tag(shape: &str) -> ShapeTag {
    (xxh3_64(shape.as_bytes()) % u64::from(MAX_TAG - 1)) as ShapeTag + 1
}

/// Returns whether a URL is that of the page which links to it with one more keyword, as
/// `/tides/print` is on `/tides`.
pub fn extends_referrer(link: &Link) -> bool {
    let referrer = UrlParts::of(link.referrer.as_deref().unwrap_or_default());
    let page = referrer.path.trim_end_matches('/');
    let rest = link.parts().path.strip_prefix(page);
    !page.is_empty() && rest.is_some_and(|rest| is_keyword(rest.trim_matches('/')))
}

/// Returns the shape of the path, and whether that has `*` for a keyword that names the referrer.
fn path_shape(url: &UrlParts, referrer: &UrlParts) -> (String, bool) {
    let referrers_name = Some(last_segment(referrer)).filter(|_| referrer.query.is_none());
    let segments: Vec<_> = url.path.trim_end_matches('/').split('/').skip(1).collect();
    let mut shape = String::new();
    let mut has_name = false;
    let mut is_own_path = false;
    for (index, &segment) in segments.iter().enumerate() {
        let is_last = index + 1 == segments.len();
        let is_next_to_last = index + 2 == segments.len();
        let is_referrers = referrers_name == Some(segment);
        let is_name = if is_script(segment) || names::is_hash(segment) {
            false
        } else if is_last {
            is_own_path = is_referrers && is_keyword(segment);
            is_referrers || (!has_name && (!is_keyword(segment) || url.query.is_none()))
        } else {
            let is_before_action =
                is_referrers && is_keyword(last_segment(url)) && url.query.is_none();
            is_next_to_last && (is_before_action || names::parent_of_action(url).is_some())
        };
        has_name |= is_name;
        shape.push('/');
        if is_name {
            shape.push('*');
        } else if is_number_or_hash(segment) {
            shape.push('#');
        } else {
            shape.push_str(segment);
        }
    }
    if url.path.ends_with('/') {
        shape.push('/');
    }
    (shape, is_own_path)
}

/// A hash gets its own mark, since `at=HEAD` may be a page and `at=4f2a9c1…` its old version.
fn placeholder(value: &str) -> &'static str {
    if names::is_hash(value) { "#" } else { "*" }
}

fn push_query(shape: &mut String, url: &UrlParts, referrer: &UrlParts) {
    let mut pairs: Vec<_> = parameters(url).collect();
    pairs.sort_unstable();
    let is_referrers = |value: &str| names::all(referrer).any(|name| name == value);
    // In `id=tides&do=edit` on the page `id=tides`, only `edit` is new, and so names the action.
    let has_new_keyword = pairs
        .iter()
        .any(|(_, value)| is_keyword(value) && !is_referrers(value));
    let mut separator = '?';
    for (name, value) in pairs {
        let is_action = is_keyword(value) && !(has_new_keyword && is_referrers(value));
        shape.push(separator);
        shape.push_str(if is_keyword(name) || !value.is_empty() {
            name
        } else {
            "*"
        });
        if !value.is_empty() {
            shape.push('=');
            shape.push_str(if is_action { value } else { placeholder(value) });
        }
        separator = '&';
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shape(page: &str, target: &str, text: &str) -> Option<String> {
        of(&Link {
            referrer: Some(format!("http://a.test{page}").into()),
            text: text.into(),
            ..Link::new(format!("http://a.test{target}"), LinkKind::Page)
        })
    }

    #[test]
    fn an_action_is_kept_and_the_name_of_a_page_is_not() {
        for (page, target, text, expected) in [
            (
                "/w/Tides",
                "/index.php?title=Tides&action=edit",
                "Edit",
                "/index.php?action=edit&title=*",
            ),
            (
                "/d.php?id=fees",
                "/d.php?id=fees&do=diff",
                "Diff",
                "/d.php?do=diff&id=*",
            ),
            (
                "/?a=commit;h=1f",
                "/?a=commit;h=2e",
                "parent",
                "/?a=commit&h=*",
            ),
            ("/fees/", "/fees/?C=N;O=D", "Name", "/*/?C=*&O=* \"Name\""),
            ("/r/tree/", "/r/log/a.md", "log", "/r/log/* \"log\""),
            ("/r/", "/r/commit/?id=1f", "Fix it", "/r/commit/?id=*"),
            (
                "/2031/05/tides/",
                "/2031/05/tides/print/",
                "Print",
                "/#/#/*/print/ \"Print\"",
            ),
        ] {
            assert_eq!(shape(page, target, text).as_deref(), Some(expected));
        }
    }

    #[test]
    fn a_revision_needs_no_label() {
        let of_revision = shape("/", "/file/4f2a9c1b77d0/a.md", "a.md");
        assert_eq!(of_revision.as_deref(), Some("/file/#/*"));
    }

    #[test]
    fn a_path_has_no_shape_without_a_short_label() {
        assert_eq!(shape("/", "/tides", ""), None);
        assert_eq!(shape("/", "/tides", &"long ".repeat(9)), None);
    }
}
