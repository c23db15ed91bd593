//! Recognises the pages that only show another in another way, or are tools of the site.
//!
//! A page is *marked* if it names another canonical URL, or is singled out by `noindex`. Its URL is
//! *secondary* if it has an action, or the name of another page.

use crawlhost_sdk::{Comparison, Fact};

use crate::conventions::Conventions;
use crate::makeup::Makeup;
use crate::stubs;
use crate::subject::Subject;
use crate::url::{Url, is_keyword};

/// A view may have this many bytes of its own, such as a date and an author.
const LITTLE: u64 = 80;
/// A page with two signs of being a view is still a document with this many.
const MUCH: u64 = 600;
/// With this many it is one, whatever the signs.
const A_WHOLE_PAGE: u64 = 3000;
/// A tool may explain itself in this many.
const MAX_TOOL_PROSE: u64 = 200;
/// A page with a passage of this size that its original lacks has something of its own to say.
const MIN_OWN_PASSAGE: u64 = 60;
/// A view has this share of its text from its original, and shows this share of the original's.
const MIN_SHARED: f32 = 0.5;
const MIN_COVERED: f32 = 0.5;
/// A page without a title of its own may add more around a short original.
const MIN_SHARED_WITHOUT_TITLE: f32 = 0.15;
/// A longer page that is all in another may be a post that a listing has in full.
const MAX_EXTRACT_BYTES: u64 = 300;

pub fn is_view(subject: &Subject, conventions: &Conventions) -> bool {
    let evidence = subject.evidence;
    let shows_original = evidence
        .original()
        .is_some_and(|original| shows(subject, &original));
    if shows_original || stubs::is_stub(subject) {
        true
    } else if evidence.has(Fact::Entry) {
        false
    } else if evidence.has(Fact::AllInOne)
        || is_editor(subject)
        || stubs::shows_redirect(subject, conventions)
        || (subject.is_shut_out()
            && subject.has_secondary_url()
            && evidence.own_size() < A_WHOLE_PAGE)
    {
        true
    } else if evidence.is_export() {
        is_tool(subject, conventions)
    } else {
        added_nothing(subject)
    }
}

/// Links to pages have each page's name, while links to views all say "edit" or "history".
fn is_named_by_link(subject: &Subject) -> bool {
    let evidence = subject.evidence;
    evidence.has(Fact::NewLinkText) && subject.document.title().contains(&evidence.link_text())
}

/// Whether a page is next to nothing but a box with text to change, at a URL such as
/// `/tides?action=edit`. A box for comments is empty.
fn is_editor(subject: &Subject) -> bool {
    let text_in_box = || {
        let (_, rest) = subject.markup().split_once("<textarea")?;
        let (_, rest) = rest.split_once('>')?;
        rest.split("</textarea").next()
    };
    subject.url().has_keyword_value()
        && subject.content_size() < LITTLE
        && !is_named_by_link(subject)
        && text_in_box().is_some_and(|text| text.trim().len() as u64 >= LITTLE)
}

/// A crawl has not compared pages one by one, and asks only whether a page was worth its request.
fn added_nothing(subject: &Subject) -> bool {
    let evidence = subject.evidence;
    let own_size = evidence.own_size();
    if subject.is_marked() {
        return own_size
            < if subject.has_secondary_url() {
                MUCH
            } else {
                LITTLE
            };
    }
    // A title may be all that sets apart a photo, or a post that a listing has shown in full.
    if evidence.has(Fact::NewTitle) && (is_named_by_link(subject) || !subject.has_secondary_url()) {
        return false;
    }
    if !evidence.has(Fact::Namesake) {
        return own_size == 0;
    }
    let is_behind_view = evidence.has(Fact::OnView);
    let is_about_file = subject.url().last_segment().contains('.') || subject.url().has_action();
    match (is_behind_view, is_about_file) {
        (true, true) => own_size < MUCH,
        (false, true) if subject.url().has_query() => own_size < LITTLE,
        _ => own_size == 0,
    }
}

/// Whether a page without one original is a tool, such as a search form or a list of changes.
fn is_tool(subject: &Subject, conventions: &Conventions) -> bool {
    let evidence = subject.evidence;
    let has_new_title = evidence.has(Fact::NewTitle);
    let is_named_as_tool = conventions.tools.occur_in(&subject.document.title())
        || (conventions.sign_in.occur_in(subject.url().0) && subject.has_password_field());
    let is_suspect = is_named_as_tool
        || !has_new_title
        || evidence.has(Fact::ViewShape)
        || evidence.has(Fact::SingledOut);
    if !is_suspect {
        return false;
    }
    let text = Makeup::of(subject);
    if evidence.has(Fact::ViewShape) {
        // A view of a page that has since been edited or deleted may be the only one with some text.
        return text.own_prose < MUCH || !has_new_title;
    }
    let is_form_or_list = is_named_as_tool && (text.has_links() || subject.has_password_field());
    if (is_form_or_list || evidence.has(Fact::WasView)) && text.own_prose < LITTLE {
        return true;
    }
    if evidence.template_size() == 0 {
        return false;
    }
    let url = subject.url();
    if !evidence.has(Fact::SingledOut) {
        let has_shared_title = evidence.has(Fact::SharedTitle);
        let is_index = text.is_mostly_links()
            && (has_shared_title || url.has_query() || subject.has_secondary_url());
        let is_about_other_page =
            has_shared_title && url.has_query() && evidence.has(Fact::Namesake);
        text.prose == 0 && (is_index || is_about_other_page)
    } else if subject.has_secondary_url() {
        text.own_prose < MUCH
    } else {
        text.own_prose < MAX_TOOL_PROSE
            && (text.is_mostly_links() || subject.markup().contains("<form"))
    }
}

/// Whether a page is a view of the one that it is most like.
fn shows(subject: &Subject, original: &Comparison) -> bool {
    let evidence = subject.evidence;
    let (url, other_url) = (subject.url(), Url(&original.url));
    if subject.is_marked() || evidence.has(Fact::ViewShape) {
        // Sites put wrong marks on real pages, so a mark alone is not enough.
        let max_passage = if subject.has_secondary_url() {
            MUCH
        } else {
            MIN_OWN_PASSAGE
        };
        return original.shared >= MIN_SHARED && original.own_passage < max_passage;
    }
    if url.is_sibling_of(other_url) || original.own_passage >= MIN_OWN_PASSAGE {
        return false;
    }
    let has_new_title = evidence.has(Fact::NewTitle);
    let is_extract = !has_new_title && original.own_words == 0 && original.shared >= MIN_SHARED;
    if is_extract && subject.content_size() < MAX_EXTRACT_BYTES {
        return true;
    }
    let min_shared = if has_new_title {
        MIN_SHARED
    } else {
        MIN_SHARED_WITHOUT_TITLE
    };
    if original.shared < min_shared || original.covered < MIN_COVERED {
        return false;
    }

    // A tag's page that has only one post is not that post.
    let title = subject.document.title();
    let has_shorter_title = url.is_action_on(other_url) && original.title.contains(&title);
    let has_own_title = has_new_title && !title.contains(&original.title) && !has_shorter_title;
    let is_source = !subject.page.mime().contains("html");
    if is_source
        || (url.is_longer_form_of(other_url) && (!has_own_title || subject.has_secondary_url()))
    {
        return true;
    }
    // Nor is a manual's next version its last, or this year's notice last year's.
    let is_action =
        is_keyword(url.last_segment()) && url.last_segment() != other_url.last_segment();
    let has_generic_title = !has_new_title && title != original.title;
    !has_own_title && (is_action || has_generic_title || original.own_words == 0)
}
