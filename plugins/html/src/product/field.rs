//! Reconciles what a page declares with what it shows, into the `product` field.

use serde_json::{Map, Value};

use super::amount::Amount;
use super::codes;
use super::declared::{Declared, Offer};
use super::price::Price;
use super::shown::Shown;
use super::stock::Availability::{self, InStock, OutOfStock};
use super::view::View;

pub fn to_json(declared: &Declared, shown: &Shown, view: &View) -> String {
    let offer = choose_offer(declared, shown);
    let (price, currency) = price(&offer, shown);
    let regular_price = price.and_then(|price| {
        let stated = offer.regular_price.filter(|&regular| regular > price);
        stated.or_else(|| shown.prices.regular(price))
    });
    let name = declared.name.as_deref().unwrap_or(view.title_text());
    let gtin = (declared.gtin.clone().or(offer.gtin.clone()))
        .or_else(|| codes::valid_gtin(codes::gtin(view)?));
    let availability = availability(declared, shown, price.is_some());
    let entries = [
        ("name", (!name.is_empty()).then(|| name.into())),
        ("brand", declared.brand.clone()),
        ("sku", sku(declared, &offer, shown, view).map(String::from)),
        ("gtin", gtin),
        ("currency", currency.filter(|_| price.is_some())),
        ("availability", availability.map(|a| a.name().into())),
    ];
    let on_one_line = |text: String| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut object: Map<_, _> = entries
        .into_iter()
        .filter_map(|(key, value)| Some((key.into(), on_one_line(value?).into())))
        .collect();
    for (key, amount) in [("price", price), ("regular_price", regular_price)] {
        let number = amount.and_then(|amount| amount.to_string().parse().ok());
        object.extend(number.map(|number| (key.into(), Value::Number(number))));
    }
    Value::Object(object).to_string()
}

/// Returns the offer for the variant whose price is shown, or else the first that can be had.
fn choose_offer(declared: &Declared, shown: &Shown) -> Offer {
    let best = shown.price.map(|price| price.amount);
    let offer = declared.offers.iter().min_by_key(|offer| {
        (
            offer.price.is_none(),
            offer.price != best,
            !offer.price.is_some_and(|price| shown.prices.shows(price)),
            offer.availability == Some(OutOfStock),
        )
    });
    offer.cloned().unwrap_or_default()
}

/// Returns the price and its currency. The declared one counts, unless the page shows it wrong.
fn price(offer: &Offer, shown: &Shown) -> (Option<Amount>, Option<String>) {
    let Some(seen) = shown.price else {
        return (offer.price, offer.currency.clone());
    };
    let seen_currency = seen.currency.map(String::from);
    match offer.price {
        Some(price) if price == seen.amount => {
            (Some(price), offer.currency.clone().or(seen_currency))
        }
        Some(price) if shown.prices.shows(price) || !is_mistaken(price, seen, shown) => {
            (Some(price), offer.currency.clone())
        }
        _ => (Some(seen.amount), seen_currency.or(offer.currency.clone())),
    }
}

/// Whether a declared price gives way to the one that is seen.
fn is_mistaken(declared: Amount, seen: Price, shown: &Shown) -> bool {
    let is_struck = shown.prices.regular(seen.amount) == Some(declared);
    // It is in cents, or has a point between its thousands.
    let is_scaled = declared == seen.amount.times(100) || declared.times(1_000) == seen.amount;
    // It is stale, lacks tax, or is that of another variant.
    let is_replaced = seen.is_named
        && seen.distance <= Price::NEAR / 2
        && !shown.prices.mentions(declared)
        && declared < seen.amount.times(2)
        && seen.amount < declared.times(2);
    is_struck || is_scaled || is_replaced
}

/// Returns the code that a customer would quote, so one that is shown beats one that is not.
fn sku<'a>(
    declared: &'a Declared,
    offer: &'a Offer,
    shown: &'a Shown,
    view: &View<'a>,
) -> Option<&'a str> {
    let stated = declared.sku.as_deref().or(offer.sku.as_deref());
    stated
        .and_then(|sku| codes::as_shown(view, sku))
        .or(shown.sku)
        .or(stated)
        .or(shown.id.as_deref())
        .or(shown.reference)
        .or(declared.other_id.as_deref())
}

fn availability(declared: &Declared, shown: &Shown, has_price: bool) -> Option<Availability> {
    // Templates often declare `InStock` whatever the stock, and label single sizes "sold out". A
    // working button tells the two cases apart.
    if let Some(stock) = shown.stock
        && stock.availability == OutOfStock
        && !shown.can_buy()
        && (stock.is_prominent || declared.availability().is_none())
    {
        return Some(OutOfStock);
    }
    let is_offered = shown.can_buy() || has_price || shown.stock.is_some();
    declared.availability().or(is_offered.then_some(InStock))
}
