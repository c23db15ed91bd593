//! Recognises what a site sends in the place of a page: a challenge, a login form or a soft 404.

use crawlhost_sdk::{Class, Comparison, Fact, Kind};

use crate::conventions::Conventions;
use crate::makeup::Makeup;
use crate::subject::{Subject, has_noindex};

/// A page with more text than this beyond its template is no wall.
const MAX_WALL_BYTES: u64 = 800;
/// A challenge page has no more links than this, such as one to the firewall's maker.
const MAX_CHALLENGE_LINKS: u32 = 3;
/// A page that had less text than this may well be rewritten in full.
const MIN_EARLIER_BYTES: u64 = 200;
/// A page has lost its content if it has kept less than this share of it.
const MAX_KEPT: f32 = 0.25;
/// A page with this many links has a template, and so a wall can be seen to lack it.
const MIN_TEMPLATE_LINKS: u32 = 8;
/// A page that has shrunk to this is hardly a rewrite.
const MAX_BARE_NOTICE_BYTES: u64 = 100;
/// A sign-in form may explain itself in this many bytes.
const MAX_FORM_PROSE: u64 = 200;
/// A soft 404 says so in its title, or in a line of at most this size within as much of its start.
const NOTICE_BYTES: usize = 160;

pub fn find(subject: &Subject, conventions: &Conventions) -> Option<Class> {
    let page = subject.page;
    let mut headers = conventions.challenge_headers.iter();
    if headers.any(|name| !page.header(name).is_empty()) && page.status() != 200 {
        return Some(Class::Challenge);
    }
    let earlier = subject.evidence.earlier();
    match page.status() {
        401 if earlier.is_some() => return Some(Class::Login),
        302 | 303 | 307 if earlier.is_some() => {
            return leads_to_sign_in(subject, conventions).then_some(Class::Login);
        }
        200..300 | 403 => {}
        _ => return None,
    }
    if subject.content_size() > MAX_WALL_BYTES || subject.document.link_count(Kind::Redirect) > 0 {
        return None;
    }
    match earlier {
        Some(earlier) if earlier.covered >= MAX_KEPT => None,
        Some(earlier) => {
            in_place_of(&earlier, subject, conventions).or_else(|| by_itself(subject, conventions))
        }
        None => by_itself(subject, conventions),
    }
}

/// Whether a redirect leads to a sign-in page of the same site, or to one that is told where to go
/// back to.
fn leads_to_sign_in(subject: &Subject, conventions: &Conventions) -> bool {
    let url = subject.page.url();
    let locations = subject.page.header("location");
    let Some(location) = locations.first() else {
        return false;
    };
    let host = |url: &str| url.split('/').nth(2).map(str::to_owned);
    let is_same_site = !location.contains("//") || host(location) == host(&url);
    is_same_site && conventions.sign_in.occur_in(location) && !conventions.sign_in.occur_in(&url)
}

/// Classifies a short page that has lost the content of its earlier version.
fn in_place_of(
    earlier: &Comparison,
    subject: &Subject,
    conventions: &Conventions,
) -> Option<Class> {
    let status = subject.page.status();
    let has_other_title = subject.document.title() != earlier.title;
    let is_repeated = subject.evidence.own_size() == 0;
    let is_newly_noindex = subject.is_noindex() && !has_noindex(&earlier.directives);
    let is_flagged = is_repeated || is_newly_noindex;
    let was_substantial = earlier.size >= MIN_EARLIER_BYTES;
    let has_collapsed = was_substantial && subject.content_size() <= MAX_BARE_NOTICE_BYTES;

    let is_notice = has_other_title || is_flagged || has_collapsed;
    if status != 403 && is_notice && says_not_found(subject, conventions) {
        return Some(Class::Missing);
    }
    if subject.has_password_field()
        && (has_other_title || is_flagged)
        && Makeup::of(subject).own_prose < MAX_FORM_PROSE
    {
        return Some(Class::Login);
    }
    let has_few_links = subject.link_count() <= MAX_CHALLENGE_LINKS;
    let lacks_template = earlier.link_count >= MIN_TEMPLATE_LINKS;
    let is_test = subject.has_script()
        && (status != 200 || is_flagged || has_collapsed || subject.markup().contains("<noscript"));
    if status == 403 {
        return (has_few_links && is_test).then_some(Class::Challenge);
    }
    if has_other_title && has_few_links && (is_test || lacks_template) {
        return Some(Class::Challenge);
    }
    // A crawl may have met the same text under another URL of the same page. An export knows better.
    let is_common = is_repeated && (has_other_title || subject.evidence.is_export());
    (was_substantial && (is_newly_noindex || is_common)).then_some(Class::Missing)
}

/// Classifies a short page by itself, and by whether other URLs gave the same.
fn by_itself(subject: &Subject, conventions: &Conventions) -> Option<Class> {
    let evidence = subject.evidence;
    let is_bare = subject.link_count() <= MAX_CHALLENGE_LINKS
        && evidence.template_size() < 2 * MAX_WALL_BYTES;
    let is_marked =
        subject.page.status() != 200 || subject.is_noindex() || evidence.own_size() == 0;
    if is_bare
        && is_marked
        && subject.has_script()
        && conventions.challenge.occur_in(subject.markup())
    {
        return Some(Class::Challenge);
    }
    let is_repeated =
        evidence.own_size() == 0 && !evidence.has(Fact::NewTitle) && !evidence.has(Fact::Namesake);
    if !is_repeated || subject.page.status() != 200 || evidence.has(Fact::ViewShape) {
        return None;
    }
    // A link that says "Log in" on every page leads to a view, and not to a page behind a wall.
    let is_asked_for = conventions.sign_in.occur_in(&subject.page.url())
        || (!evidence.link_text().is_empty()
            && !evidence.has(Fact::NewLinkText)
            && subject.page.url().contains('?'));
    if !is_asked_for && subject.has_password_field() {
        return Some(Class::Login);
    }
    says_not_found(subject, conventions).then_some(Class::Missing)
}

fn says_not_found(subject: &Subject, conventions: &Conventions) -> bool {
    let content = subject.evidence.content();
    let start = &content[..content.floor_char_boundary(NOTICE_BYTES)];
    let title = subject.document.title();
    let mut lines = content
        .lines()
        .take(start.lines().count())
        .chain([title.as_str()]);
    lines.any(|line| line.len() <= NOTICE_BYTES && conventions.not_found.occur_in(line))
}
