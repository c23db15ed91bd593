//! Classifies an element by what its name and attributes say about its part in the page.

use crate::microsyntax::has_token;
use crate::tree::Node;

/// An element's part in the page. The later a variant, the surer it is that the element is not
/// content.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Category {
    /// The markup says nothing.
    Neutral,
    /// Declared to be the page's main region.
    Main,
    /// Declared to be the text of an article.
    ArticleBody,
    /// No part of an article's text, but content on other pages: a byline, a caption, a teaser.
    Ancillary,
    /// Readers' comments.
    Comments,
    /// Named as a menu or a header. It later becomes `LikelyBoilerplate` if it has links, and
    /// `Ancillary` if not.
    Menu,
    /// Named as a part of the site. Wrappers of the content have such names too, as in
    /// `right-sidebar`.
    LikelyBoilerplate,
    /// A part of the site, by its element or its ARIA role.
    Boilerplate,
    /// Not shown.
    Hidden,
}

impl Category {
    /// Returns the later of the two.
    fn max(self, other: Self) -> Self {
        if other > self { other } else { self }
    }
}

/// Classifies an element without regard to its text.
pub fn classify(node: Node) -> Category {
    let [class, id, role, style, itemprop, hidden, aria_hidden] = node.attributes([
        "class",
        "id",
        "role",
        "style",
        "itemprop",
        "hidden",
        "aria-hidden",
    ]);
    let [class, id, role, style, itemprop] =
        [class, id, role, style, itemprop].map(Option::unwrap_or_default);

    // A reader can reveal a tab, or search for what is hidden until found.
    let attribute_hides = hidden.is_some_and(|value| value != "until-found") && role != "tabpanel";
    if is_unrendered(node) || attribute_hides || style_hides(&style) || class_hides(&class) {
        return Category::Hidden;
    }
    if has_token(&itemprop, "articleBody") {
        return Category::ArticleBody;
    }
    if role == "note" || role == "doc-footnote" || has_token(&class, "footnote-list") {
        return Category::Neutral;
    }
    if let Some(category) = landmark_category(node, &role) {
        return category;
    }
    if aria_hidden.is_some_and(|value| value == "true") {
        return Category::LikelyBoilerplate;
    }

    let by_labels = labels_category(node, &class, &id);
    if is_ancillary(node, &itemprop) {
        by_labels.max(Category::Ancillary)
    } else {
        by_labels
    }
}

/// Returns the category of an element whose name or ARIA role settles it.
fn landmark_category(node: Node, role: &str) -> Option<Category> {
    let category = match node.name() {
        "main" => Category::Main,
        _ if role == "main" => Category::Main,
        // This is a question that unfolds its answer.
        "button" if is_whole_heading(node) => Category::Neutral,
        "nav" | "dialog" | "search" | "button" | "select" | "textarea" | "label" => {
            Category::Boilerplate
        }
        _ if is_boilerplate_role(role) => Category::Boilerplate,
        // Elsewhere these belong to a quotation, a post or a section.
        "aside" | "footer" if !is_in_section(node) => Category::Boilerplate,
        "header" if !is_in_section(node) => Category::Menu,
        "noscript" => Category::LikelyBoilerplate,
        _ => return None,
    };
    Some(category)
}

fn is_boilerplate_role(role: &str) -> bool {
    matches!(
        role,
        "navigation"
            | "banner"
            | "contentinfo"
            | "complementary"
            | "search"
            | "dialog"
            | "alertdialog"
            | "menu"
            | "menubar"
            | "toolbar"
            | "tooltip"
    )
}

/// Whether an element's name or `itemprop` says that it only accompanies an article's text.
fn is_ancillary(node: Node, itemprop: &str) -> bool {
    let by_name = match node.name() {
        "aside" | "figcaption" | "header" | "form" => true,
        "footer" => node
            .parent()
            .is_some_and(|parent| parent.name() != "blockquote"),
        _ => false,
    };
    by_name
        || matches!(
            itemprop,
            "author" | "datePublished" | "dateModified" | "caption"
        )
}

fn is_in_section(node: Node) -> bool {
    node.ancestors().any(|ancestor| {
        matches!(
            ancestor.name(),
            "article" | "main" | "section" | "blockquote" | "li"
        )
    })
}

/// Whether an element is all that a heading contains.
fn is_whole_heading(node: Node) -> bool {
    // Without a limit, a heading with many children would take quadratic time.
    const MAX_CHILDREN_READ: usize = 4;
    let Some(parent) = node.parent() else {
        return false;
    };
    parent.is_heading()
        && parent
            .children()
            .take(MAX_CHILDREN_READ)
            .all(|child| child.id == node.id || child.is_blank_text())
}

/// Whether an element in a code listing is a number that links to its own line, or has a line
/// number's class.
pub fn is_line_number(node: Node) -> bool {
    let [href, class] = node
        .attributes(["href", "class"])
        .map(Option::unwrap_or_default);
    let is_marked = href.starts_with('#') || matches!(&*class, "ln" | "lnt" | "line-number");
    let is_number = |child: Node| child.text().trim().parse::<u32>().is_ok();
    is_marked && node.children().next().is_some_and(is_number)
}

/// Whether an element's content is not shown as text.
fn is_unrendered(node: Node) -> bool {
    match node.name() {
        "script" | "style" | "title" | "svg" | "iframe" | "noembed" | "noframes" | "datalist"
        | "rp" | "rt" | "audio" | "video" | "canvas" | "annotation" | "annotation-xml" => true,
        "template" => node.attribute("shadowrootmode").is_none(),
        "dialog" => node.attribute("open").is_none(),
        _ => false,
    }
}

/// Whether a `style` attribute hides its element.
fn style_hides(style: &str) -> bool {
    style.split(';').any(|declaration| {
        let Some((property, value)) = declaration.split_once(':') else {
            return false;
        };
        let property = property.trim();
        // This drops an `!important`.
        let value = value.split('!').next().unwrap_or_default().trim();
        (property.eq_ignore_ascii_case("display") && value.eq_ignore_ascii_case("none"))
            || (property.eq_ignore_ascii_case("visibility") && value.eq_ignore_ascii_case("hidden"))
    })
}

/// Whether a `class` attribute hides its element. Style sheets are not read, but some classes mean
/// the same nearly everywhere.
fn class_hides(classes: &str) -> bool {
    classes.split_ascii_whitespace().any(is_hiding_class)
        && !classes.split_ascii_whitespace().any(shows_on_wide_screens)
}

fn is_hiding_class(class: &str) -> bool {
    matches!(
        class,
        "hidden"
            | "hide"
            | "hideme"
            | "d-none"
            | "is-hidden"
            | "invisible"
            | "element-invisible"
            | "sr-only"
            | "visually-hidden"
            | "visuallyhidden"
            | "screen-reader-text"
    )
}

/// Whether a class undoes a hiding one, as the second does in `hidden md:block` and in
/// `d-none d-md-block`.
fn shows_on_wide_screens(class: &str) -> bool {
    let displays = [":block", ":flex", ":grid", ":inline", ":table"];
    displays.iter().any(|display| class.contains(display))
        || (class.starts_with("d-") && !class.ends_with("-none"))
}

/// Classifies an element by its *labels*: its classes, its id, and its name if it is a custom
/// element.
fn labels_category(node: Node, classes: &str, id: &str) -> Category {
    let name = node.name();
    let mut category = Category::Neutral;
    for class in classes.split_ascii_whitespace() {
        category = category.max(label_category(class));
    }
    // The id of a section is made from its heading, which may be about anything.
    let id_names_a_topic = node.is_heading() || matches!(name, "section" | "dt" | "a");
    if !id.contains('.') && (!id_names_a_topic || id == "comments") {
        category = category.max(label_category(id));
    }
    if name.contains('-') {
        category = category.max(label_category(name));
    }
    category
}

/// Classifies one label by its words, which non-letters or `camelCase` separate.
fn label_category(label: &str) -> Category {
    // These give a state or a topic, or are utility classes with a condition or a value.
    let prefixes = ["has-", "is-", "no-", "with-", "tag-", "category-"];
    if prefixes.iter().any(|prefix| label.starts_with(prefix)) || label.contains([':', '[']) {
        return Category::Neutral;
    }

    let mut category = Category::Neutral;
    let mut word = String::new();
    let mut after_lower_case = false;
    // The extra space ends the last word.
    for character in label.chars().chain([' ']) {
        let is_letter = character.is_ascii_alphabetic();
        let ends_word = !is_letter || (after_lower_case && character.is_ascii_uppercase());
        if ends_word {
            // A label such as `social-embed` marks a quoted post, which is content.
            if word == "embed" && label.contains("social") {
                return Category::Neutral;
            }
            category = category.max(word_category(&word));
            word.clear();
        }
        after_lower_case = character.is_ascii_lowercase();
        if is_letter {
            word.push(character.to_ascii_lowercase());
        }
    }
    category
}

fn word_category(word: &str) -> Category {
    match word {
        "menu" | "masthead" => Category::Menu,
        "nav" | "navbar" | "navigation" | "navheader" | "navfooter" | "submenu" | "breadcrumb"
        | "breadcrumbs" | "sidebar" | "footer" | "topbar" | "toolbar" | "pagination" | "pager"
        | "skip" | "cookie" | "cookies" | "consent" | "gdpr" | "modal" | "popup" | "ad" | "ads"
        | "advert" | "advertisement" | "advertising" | "sponsored" | "share" | "sharing"
        | "social" | "newsletter" | "subscribe" | "signup" | "editsection" | "noprint"
        | "nocontent" | "linenos" | "lineno" | "gutter" => Category::LikelyBoilerplate,
        "comment" | "comments" | "commentlist" | "replies" | "disqus" => Category::Comments,
        "related" | "recommended" | "recommendations" | "popular" | "trending" | "promo"
        | "teaser" | "byline" | "author" | "bio" | "meta" | "date" | "timestamp" | "caption"
        | "credit" | "credits" | "tags" | "gallery" | "slideshow" | "carousel" | "copyright"
        | "disclaimer" | "subscription" | "cta" | "banner" | "login" | "button" | "btn"
        | "header" | "widget" => Category::Ancillary,
        _ => Category::Neutral,
    }
}
