//! Classifies an element by what its name and attributes say about its part in the page.

use crate::microsyntax::has_token;
use crate::tree::Node;

/// How many nodes of a button or a heading are read.
const MAX_TITLE_NODES: usize = 16;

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
    /// No part of an article's text, but content on other pages: a byline, a caption, a date.
    Ancillary,
    /// Named as pointers to other pages, such as related products.
    Teasers,
    /// Readers' comments.
    Comments,
    /// Named as a menu or a header.
    Menu,
    /// Named as a part of the site. Wrappers of the content have such names too, as in
    /// `right-sidebar`.
    LikelyBoilerplate,
    /// Named as an advert, a cookie notice or the like, which may stand amid the content.
    Interruption,
    /// A part of the site, by its element or its ARIA role.
    Boilerplate,
}

impl Category {
    pub const COUNT: usize = Self::Boilerplate as usize + 1;

    /// Returns the later of the two.
    fn max(self, other: Self) -> Self {
        if other > self { other } else { self }
    }
}

/// Whether an element is never content, being a field of a form or a link to an editor.
pub fn is_control(node: Node, is_in_code: bool) -> bool {
    match node.name() {
        "select" | "textarea" => true,
        "button" => is_in_code,
        "span" | "div" => node.attribute("class").is_some_and(|classes| {
            // MathJax 2 puts its drawings beside a script that has the formula.
            let is_drawing = |class: &str| class.starts_with("MathJax") || class == "mjx-chtml";
            let labels_code =
                classes == "lang" && node.successor().is_some_and(|next| next.name() == "pre");
            labels_code
                || classes
                    .split_ascii_whitespace()
                    .any(|class| class.ends_with("editsection") || is_drawing(class))
        }),
        _ => false,
    }
}

/// Classifies an element that is shown.
pub fn category(node: Node) -> Category {
    let [class, id, role, itemprop, aria_hidden] = node
        .attributes(["class", "id", "role", "itemprop", "aria-hidden"])
        .map(Option::unwrap_or_default);
    if has_token(&itemprop, "articleBody") {
        return Category::ArticleBody;
    }
    if role == "note" || role == "doc-footnote" || has_token(&class, "footnote-list") {
        return Category::Neutral;
    }
    if let Some(category) = landmark_category(node, &role) {
        return category;
    }
    // Within a line, this often marks what is shown, beside a copy for screen readers.
    let is_icon = || node.name() == "i" || class.contains("icon") || class.contains("symbols");
    if aria_hidden == "true" && (node.is_block() || is_icon()) {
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
        "button" | "label" if unfolds_answer(node) => Category::Neutral,
        "nav" | "dialog" | "search" | "button" | "label" => Category::Boilerplate,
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

/// Whether a button is the question or the title of a panel that it unfolds.
fn unfolds_answer(button: Node) -> bool {
    let nodes = || button.descendants().take(MAX_TITLE_NODES);
    let [expanded, controls, toggle, bs_toggle] = button.attributes([
        "aria-expanded",
        "aria-controls",
        "data-toggle",
        "data-bs-toggle",
    ]);
    let opens_panel = (expanded.is_some() && controls.is_some())
        || toggle.or(bs_toggle).as_deref() == Some("collapse");
    let names_action = |node: Node| {
        let actions = [
            "menu", "toggle", "more", "search", "open", "close", "show", "expand", "share",
            "filter",
        ];
        node.text().split_whitespace().any(|word| {
            actions
                .iter()
                .any(|action| word.eq_ignore_ascii_case(action))
        })
    };
    is_whole_heading(button)
        || (opens_panel && !nodes().any(names_action))
        || nodes().any(|node| node.is_heading() || node.text().trim_end().ends_with(['?', '？']))
        || button
            .attribute("class")
            .is_some_and(|class| class.contains("accordion"))
}

/// Whether the words that make an element's id suspect are in the heading that it starts with, which may be about anything.
fn is_named_after_heading(node: Node, id: &str) -> bool {
    let mut start = node.descendants().take(MAX_TITLE_NODES);
    let Some(heading) = start.find(|inner| inner.is_heading() || !inner.text().trim().is_empty())
    else {
        return false;
    };
    let title: String = heading
        .descendants()
        .take(MAX_TITLE_NODES)
        .map(Node::text)
        .collect();
    let (title, id) = (title.to_lowercase(), id.to_lowercase());
    let is_in_title = |word: &str| {
        title
            .split(|c: char| !c.is_alphabetic())
            .any(|other| other == word)
    };
    let mut telling = id
        .split(|c: char| !c.is_alphabetic())
        .filter(|word| word_category(word) != Category::Neutral);
    id != "comments"
        && (telling.clone().next().is_some() && telling.all(is_in_title)
            || title.replace(' ', "") == id)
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
        let by_id = label_category(id);
        if by_id > category && !is_named_after_heading(node, id) {
            category = by_id;
        }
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
        "nav" | "navbar" | "navigation" | "docnav" | "navheader" | "navfooter" | "submenu"
        | "breadcrumb" | "breadcrumbs" | "sidebar" | "footer" | "topbar" | "toolbar"
        | "pagination" | "pager" | "skip" | "share" | "sharing" | "social" | "noprint"
        | "nocontent" => Category::LikelyBoilerplate,
        "cookie" | "cookies" | "consent" | "gdpr" | "modal" | "popup" | "ad" | "ads" | "advert"
        | "advertisement" | "advertising" | "sponsored" | "newsletter" | "subscribe" | "signup" => {
            Category::Interruption
        }
        "comment" | "comments" | "commentlist" | "replies" | "disqus" => Category::Comments,
        "related" | "recommended" | "recommendations" | "popular" | "trending" | "promo"
        | "upsell" | "upsells" | "crosssell" => Category::Teasers,
        "teaser" | "byline" | "author" | "bio" | "meta" | "date" | "timestamp" | "caption"
        | "credit" | "credits" | "tags" | "gallery" | "slideshow" | "carousel" | "copyright"
        | "disclaimer" | "subscription" | "cta" | "banner" | "login" | "button" | "btn"
        | "header" | "widget" => Category::Ancillary,
        _ => Category::Neutral,
    }
}
