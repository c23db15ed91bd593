//! A cheap test that spares most pages the search for a product.

use super::codes::is_cart_form;
use super::currency::Sign;
use super::declared::is_product_type;
use super::markup::{control_label, hints_price};
use super::microdata::may_have_rdfa;
use super::money::sums;
use super::subject::{has_product_type, is_article};
use super::vocabulary::{ADD_TO_CART, BUY, SKU_LABEL};
use crate::metadata::Metadata;
use crate::phrases::fold;
use crate::tree::{Node, Tree};

/// The longest text node that is taken for a price or a label.
const MAX_TEXT_BYTES: usize = 48;

/// Whether a page declares a product, has a cart's form, or has a price with a shop's words or markup.
pub fn may_be_product(source: &str, tree: &Tree, metadata: &Metadata) -> bool {
    let nodes = || tree.root().descendants();
    let price_keys = ["product:price:amount", "og:price:amount"];
    has_product_type(metadata)
        || metadata.first_of(&price_keys).is_some()
        || metadata.schema_types().any(is_product_type)
        || nodes().any(is_cart_form)
        || (!is_article(metadata)
            && nodes().any(is_price)
            && (may_have_rdfa(source)
                || nodes().any(|node| is_shop_label(node) || is_named_price(node))))
}

fn short_text(node: Node<'_>) -> Option<&str> {
    let text = node.text().trim_ascii();
    (1..=MAX_TEXT_BYTES).contains(&text.len()).then_some(text)
}

fn is_price(node: Node) -> bool {
    let Some(text) = short_text(node) else {
        return false;
    };
    let is_money = if text.bytes().any(|byte| byte.is_ascii_digit()) {
        sums(&text.replace(char::is_whitespace, " ")).any(|sum| sum.sign.is_some())
    } else {
        let text = text.trim();
        text.len() <= 7 && Sign::starting(text).is_some_and(|sign| sign.length == text.len())
    };
    is_money && !node.ancestors().any(|n| matches!(n.name(), "pre" | "code"))
}

fn is_named_price(node: Node) -> bool {
    let names_price = |element: Node| {
        let names = element.attributes(["class", "id", "itemprop"]);
        names.iter().flatten().any(|name| hints_price(name))
    };
    is_price(node) && node.ancestors().take(3).any(names_price)
}

fn is_shop_label(node: Node) -> bool {
    let label = control_label(node);
    label.as_deref().or(short_text(node)).is_some_and(|text| {
        let folded = fold(text.trim_start_matches(|c: char| !c.is_alphabetic()));
        ADD_TO_CART.is_in(&folded)
            || BUY
                .prefix_of(&folded)
                .or(SKU_LABEL.prefix_of(&folded))
                .is_some()
    })
}
