//! Recognises what a site sends in the place of a page: a challenge, a login form or a soft 404.

use crawlhost_sdk::{Class, Comparison, Fact, Kind};

use crate::conventions::{Conventions, Words};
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
/// A form or a notice may explain itself in this many bytes.
const MAX_NOTICE_PROSE: u64 = 300;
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
            return behind_redirect(page.header("location").first()?, subject, conventions);
        }
        200..300 | 403 => {}
        _ => return None,
    }
    if let Some(redirect) = subject.document.links(Kind::Redirect).first() {
        return earlier.and_then(|_| behind_redirect(&redirect.href, subject, conventions));
    }
    // Some challenges explain themselves at length.
    let is_bare_script =
        subject.link_count() <= MAX_CHALLENGE_LINKS && earlier.is_some() && subject.is_noindex();
    let max_size = if is_bare_script {
        3 * MAX_WALL_BYTES
    } else {
        MAX_WALL_BYTES
    };
    if subject.content_size() > max_size {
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

/// Classifies a redirect within the site by the words in its target. One to another host may be a
/// sign-on that comes back, and so is followed.
fn behind_redirect(target: &str, subject: &Subject, conventions: &Conventions) -> Option<Class> {
    let url = subject.url().0;
    let target = target.split('?').next().unwrap_or_default();
    let host = |url| str::split(url, '/').nth(2);
    if target.contains("//") && host(target) != host(url) {
        return None;
    }
    let is_new = |words: &Words| words.occur_in(target) && !words.occur_in(url);
    if is_new(&conventions.sign_in) {
        Some(Class::Login)
    } else {
        is_new(&conventions.captcha).then_some(Class::Challenge)
    }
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

    let is_brief = is_repeated || Makeup::of(subject).own_prose < MAX_NOTICE_PROSE;

    let is_notice = is_brief && (has_other_title || is_flagged || has_collapsed);
    let title = subject.document.title();
    if status != 403 && is_notice && says_not_found(subject, conventions) {
        return Some(Class::Missing);
    }
    // A password field may be in the template, so the page must also have shrunk or be flagged.
    let has_shrunk = has_other_title && earlier.size >= 2 * subject.content_size();
    let is_form = subject.has_password_field()
        || (conventions.sign_in.occur_in(&title) && subject.markup().contains("<form"));
    if is_form && is_brief && (has_shrunk || is_flagged) {
        return Some(Class::Login);
    }
    if has_other_title && is_brief && conventions.refusal.occur_in(&title) {
        return Some(Class::Challenge);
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
    (was_substantial && is_brief && (is_newly_noindex || is_common)).then_some(Class::Missing)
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
        && Makeup::of(subject).own_prose < MAX_NOTICE_PROSE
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
