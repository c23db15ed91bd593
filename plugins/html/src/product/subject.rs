//! Decides whether a page is about one product.

use super::declared::Declared;
use super::price::Price;
use super::shown::Shown;
use super::title::Names;
use crate::metadata::Metadata;

/// The least share of a product's name that the page's own titles must have.
const MIN_NAME_SHARE: f32 = 0.5;
/// The least weight of signs. A declared offer has it alone, and so has a price with a cart.
const MIN_EVIDENCE: i32 = 4;

/// Whether Open Graph calls the page a product. A `product.group` is a listing.
pub fn has_product_type(metadata: &Metadata) -> bool {
    metadata.first_of(&["og:type"]).is_some_and(|kind| {
        let kind = kind.to_ascii_lowercase();
        kind.ends_with("product") || kind.ends_with("item")
    })
}

/// Whether schema.org's terms call the page an article or a post.
pub fn is_article(metadata: &Metadata) -> bool {
    metadata
        .schema_types()
        .any(|name| name.ends_with("Article") || name.ends_with("Posting"))
}

/// Returns the declared product that the page is named after, with all that is declared of it.
pub fn own_product(products: Vec<Declared>, names: &Names, shown: &Shown) -> Option<Declared> {
    let share = |product: &Declared| product.name.as_deref().map(|name| names.share_of(name));
    let best = products.iter().filter_map(share).fold(0.0, f32::max);
    let is_only = products.len() == 1;
    // Structured data may have the name in another language, or only a code.
    let has_shown_price = |product: &Declared| {
        shown.price.is_some_and(|price| {
            product
                .offers
                .iter()
                .any(|offer| offer.price == Some(price.amount))
        })
    };
    let own = products.into_iter().filter(|product| match share(product) {
        Some(share) => {
            (share == best && share >= MIN_NAME_SHARE) || (is_only && has_shown_price(product))
        }
        None => is_only,
    });
    own.reduce(Declared::or)
}

/// Weighs what a page declares and shows.
pub fn is_product(
    metadata: &Metadata,
    declared: Option<&Declared>,
    open_graph: &Declared,
    shown: &Shown,
) -> bool {
    let is_listing = metadata
        .schema_types()
        .any(|name| matches!(name, "CollectionPage" | "SearchResultsPage"));
    let has_cart = shown.buttons.iter().any(|button| button.is_cart);
    let has_code = shown.sku.is_some() || shown.id.is_some();
    let has_offer = declared.is_some_and(Declared::has_price) || open_graph.has_price();
    let is_identified = has_code || has_offer;
    let price_is = |test: &dyn Fn(Price) -> bool| shown.price.is_some_and(test);
    let signs = [
        (has_product_type(metadata), 3),
        (declared.is_some(), 1),
        (has_offer, 3),
        (declared.is_some_and(|d| d.sku.is_some()), 1),
        (has_code, 2),
        (shown.price.is_some(), 1),
        (price_is(&|price| price.is_named), 1),
        (
            price_is(&|price| price.is_by_button && (has_cart || price.distance <= 4)),
            1,
        ),
        (
            price_is(&|price| price.is_named && price.distance <= Price::NEAR / 2)
                && shown.prices.variety() <= 3,
            1,
        ),
        (!has_code && shown.reference.is_some(), 1),
        (has_cart || shown.has_cart_form, 2),
        (!has_cart && !shown.buttons.is_empty(), 1),
        (shown.stock.is_some(), 1),
        // Signs of a listing, a table of plans, or a review.
        (is_listing, -3),
        (
            shown.prices.foreign_before_own >= 3,
            if has_code { -1 } else { -3 },
        ),
        (declared.is_some_and(|d| d.is_aggregate) && !has_cart, -2),
        (
            !is_identified
                && price_is(&|price| price.distance > Price::NEAR && !price.is_by_button),
            -1,
        ),
        (
            !is_identified && price_is(&|price| price.distance > Price::NEAR && !price.is_named),
            -2,
        ),
        (!is_identified && shown.prices.variety() > 6, -1),
        (!is_identified && shown.buttons.len() > 4, -2),
        (is_article(metadata) && !has_cart, -3),
    ];
    let weights = signs.iter().filter(|sign| sign.0).map(|sign| sign.1);
    weights.sum::<i32>() >= MIN_EVIDENCE
}
