//! What an element's name and attributes say about its part in the page.

use crate::microsyntax::has_token;
use crate::tree::Node;

/// In order of how surely the element is not content.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Mark {
    Plain,
    /// Said to be the page's main region.
    Main,
    /// Said to be the text of an article.
    Body,
    /// No part of an article's text, but content on other pages: a byline, a caption, a teaser.
    Trimming,
    Comments,
    /// Named as a menu or a header. It proves to be `Suspect` if it has links, and else `Trimming`.
    Menu,
    /// Named as a part of the site. Wrappers have such names too, as in `with-sidebar`.
    Suspect,
    /// A part of the site by its element or role.
    Furniture,
    Hidden,
}

pub fn mark(node: Node) -> Mark {
    let [class, id, role, style, property, hidden, aria_hidden] = node.attributes([
        "class",
        "id",
        "role",
        "style",
        "itemprop",
        "hidden",
        "aria-hidden",
    ]);
    let [class, id, role, style, property] =
        [class, id, role, style, property].map(Option::unwrap_or_default);
    if is_unrendered(node)
        || hidden.is_some_and(|hidden| hidden != "until-found") && role != "tabpanel"
        || style_hides(&style)
        || class_hides(&class)
    {
        return Mark::Hidden;
    }
    match (node.name(), &*role) {
        _ if has_token(&property, "articleBody") => Mark::Body,
        ("main", _) | (_, "main") => Mark::Main,
        // A question that unfolds its answer.
        ("button", _)
            if node.parent().is_some_and(|it| it.heading_level().is_some())
                && is_whole_heading(node) =>
        {
            Mark::Plain
        }
        ("nav" | "dialog" | "search" | "button" | "select" | "textarea" | "label", _)
        | (
            _,
            "navigation" | "banner" | "contentinfo" | "complementary" | "search" | "dialog"
            | "alertdialog",
        )
        | (_, "menu" | "menubar" | "toolbar" | "tooltip") => Mark::Furniture,
        // Elsewhere these belong to a quotation, a post or a section.
        ("aside" | "footer", _) if !is_enclosed(node) => Mark::Furniture,
        ("header", _) if !is_enclosed(node) => Mark::Menu,
        ("noscript", _) => Mark::Suspect,
        _ if aria_hidden.is_some_and(|hidden| hidden == "true") => Mark::Suspect,
        (name, _) => {
            let by_name = match name {
                "aside" | "figcaption" | "header" | "form" => Mark::Trimming,
                "footer"
                    if node
                        .parent()
                        .is_some_and(|parent| parent.name() != "blockquote") =>
                {
                    Mark::Trimming
                }
                _ if matches!(
                    &*property,
                    "author" | "datePublished" | "dateModified" | "caption"
                ) =>
                {
                    Mark::Trimming
                }
                _ => Mark::Plain,
            };
            // The id of a section is made from its heading, which may be about anything.
            let names_a_topic =
                node.heading_level().is_some() || matches!(name, "section" | "dt" | "a");
            let id =
                Some(&*id).filter(|id| !id.contains('.') && (!names_a_topic || *id == "comments"));
            let labels = class
                .split_ascii_whitespace()
                .chain(id)
                .chain(Some(name).filter(|name| name.contains('-')));
            labels.map(mark_of_label).fold(by_name, stronger)
        }
    }
}

fn stronger(a: Mark, b: Mark) -> Mark {
    if b > a { b } else { a }
}

fn is_enclosed(node: Node) -> bool {
    node.ancestors().any(|outer| {
        matches!(
            outer.name(),
            "article" | "main" | "section" | "blockquote" | "li"
        )
    })
}

fn is_whole_heading(node: Node) -> bool {
    let mut parts = node.parent().into_iter().flat_map(Node::children).take(4);
    parts.all(|part| part.id == node.id || part.is_text() && part.text().trim().is_empty())
}

/// In a listing of code: a number that links to its own line, or is marked as a line's.
pub fn is_line_number(node: Node) -> bool {
    let [href, class] = node
        .attributes(["href", "class"])
        .map(Option::unwrap_or_default);
    let is_number = |text: Node| text.text().trim().parse::<u32>().is_ok();
    (href.starts_with('#') || matches!(&*class, "ln" | "lnt" | "line-number"))
        && node.children().next().is_some_and(is_number)
}

fn is_unrendered(node: Node) -> bool {
    match node.name() {
        "script" | "style" | "title" | "svg" | "iframe" | "noembed" | "noframes" | "datalist"
        | "rp" | "rt" => true,
        "audio" | "video" | "canvas" | "annotation" | "annotation-xml" => true,
        "template" => node.get("shadowrootmode").is_none(),
        "dialog" => node.get("open").is_none(),
        _ => false,
    }
}

fn style_hides(style: &str) -> bool {
    style
        .split(';')
        .filter_map(|rule| rule.split_once(':'))
        .any(|(property, value)| {
            let value = value.split('!').next().unwrap_or_default();
            let is = |a: &str, b| {
                property.trim().eq_ignore_ascii_case(a) && value.trim().eq_ignore_ascii_case(b)
            };
            is("display", "none") || is("visibility", "hidden")
        })
}

/// Style sheets are not read, but these classes mean the same nearly everywhere.
fn class_hides(class: &str) -> bool {
    let hides = |class: &str| {
        matches!(
            class,
            "hidden"
                | "hide"
                | "hideme"
                | "d-none"
                | "is-hidden"
                | "invisible"
                | "element-invisible"
        ) || matches!(
            class,
            "sr-only" | "visually-hidden" | "visuallyhidden" | "screen-reader-text"
        )
    };
    // As in `hidden md:block` and `d-none d-md-block`.
    let shows_when_wide = |class: &str| {
        [":block", ":flex", ":grid", ":inline", ":table"]
            .iter()
            .any(|display| class.contains(display))
            || class.starts_with("d-") && !class.ends_with("-none")
    };
    class.split_ascii_whitespace().any(hides)
        && !class.split_ascii_whitespace().any(shows_when_wide)
}

/// A label is a class, an id or the name of a custom element.
fn mark_of_label(label: &str) -> Mark {
    // These give a state or a topic, or are utilities with a condition or a value.
    let prefixes = ["has-", "is-", "no-", "with-", "tag-", "category-"];
    if prefixes.iter().any(|prefix| label.starts_with(prefix)) || label.contains([':', '[']) {
        return Mark::Plain;
    }
    let (mut mark, mut word, mut after_lower) = (Mark::Plain, String::new(), false);
    for character in label.chars().chain([' ']) {
        if !character.is_ascii_alphabetic() || after_lower && character.is_ascii_uppercase() {
            // A quoted post, as in `social-embed`.
            if word == "embed" && label.contains("social") {
                return Mark::Plain;
            }
            mark = stronger(mark, mark_of_word(&word));
            word.clear();
        }
        after_lower = character.is_ascii_lowercase();
        word.extend(
            character
                .is_ascii_alphabetic()
                .then(|| character.to_ascii_lowercase()),
        );
    }
    mark
}

fn mark_of_word(word: &str) -> Mark {
    match word {
        "menu" | "masthead" => Mark::Menu,
        "nav" | "navbar" | "navigation" | "navheader" | "navfooter" | "submenu" | "breadcrumb"
        | "breadcrumbs" | "sidebar" | "footer" | "topbar" | "toolbar" | "pagination" | "pager"
        | "skip" | "cookie" | "cookies" | "consent" | "gdpr" | "modal" | "popup" | "ad" | "ads"
        | "advert" | "advertisement" | "advertising" | "sponsored" | "share" | "sharing"
        | "social" | "newsletter" | "subscribe" | "signup" | "editsection" | "noprint"
        | "nocontent" | "linenos" | "lineno" | "gutter" => Mark::Suspect,
        "comment" | "comments" | "commentlist" | "replies" | "disqus" => Mark::Comments,
        "related" | "recommended" | "recommendations" | "popular" | "trending" | "promo"
        | "teaser" | "byline" | "author" | "bio" | "meta" | "date" | "timestamp" | "caption"
        | "credit" | "credits" | "tags" | "gallery" | "slideshow" | "carousel" | "copyright"
        | "disclaimer" | "subscription" | "cta" | "banner" | "login" | "button" | "btn"
        | "header" | "widget" => Mark::Trimming,
        _ => Mark::Plain,
    }
}
