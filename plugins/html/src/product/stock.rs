//! Whether a product can be ordered.

use super::view::View;
use super::vocabulary::{IN_STOCK, NOT_ABOUT_STOCK, OUT_OF_STOCK};

const MAX_STATEMENT_BYTES: usize = 90;
/// How far from the title a statement counts, unless its markup says that it is about stock.
const MAX_DISTANCE: usize = 40;
const MAX_PROMINENT_DISTANCE: usize = 14;

#[derive(Clone, Copy, PartialEq)]
pub enum Availability {
    InStock,
    OutOfStock,
}

impl Availability {
    /// Reads a value of schema.org, Open Graph or a merchant feed. What can be ordered for later
    /// counts as in stock.
    pub fn from_term(term: &str) -> Option<Self> {
        let name = term.trim_end_matches('/').rsplit(['/', ':']).next()?;
        let letters = name.chars().filter(char::is_ascii_alphabetic);
        match letters.collect::<String>().to_ascii_lowercase().as_str() {
            "instock"
            | "instoreonly"
            | "onlineonly"
            | "limitedavailability"
            | "preorder"
            | "presale"
            | "backorder"
            | "madetoorder"
            | "available"
            | "availablefororder"
            | "true" => Some(Self::InStock),
            "outofstock" | "oos" | "soldout" | "discontinued" | "reserved" | "unavailable"
            | "notavailable" | "false" => Some(Self::OutOfStock),
            _ => Self::from_words(&term.to_lowercase()),
        }
    }

    fn from_words(folded: &str) -> Option<Self> {
        // Most ways to say "out of stock" contain a way to say "in stock".
        if OUT_OF_STOCK.is_in(folded) {
            Some(Self::OutOfStock)
        } else {
            IN_STOCK.is_in(folded).then_some(Self::InStock)
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::InStock => "InStock",
            Self::OutOfStock => "OutOfStock",
        }
    }
}

/// What a page says about stock.
#[derive(Clone, Copy)]
pub struct Statement {
    pub availability: Availability,
    /// Whether its place or its markup leaves little doubt that it is about the product.
    pub is_prominent: bool,
}

/// Returns the statement that is nearest to the title.
pub fn statement(view: &View) -> Option<Statement> {
    let mut nearest = None;
    for (index, line) in view.near() {
        for (part, range) in line.parts() {
            let text = &line.folded[range];
            let traits = part.traits;
            let distance = view.distance(index)
                / if traits.is_stock || traits.is_disabled {
                    4
                } else {
                    1
                };
            if text.len() <= MAX_STATEMENT_BYTES
                && distance < nearest.map_or(MAX_DISTANCE, |(distance, _)| distance)
                && !traits.is_hidden
                && let Some(availability) = Availability::from_words(text)
                && !NOT_ABOUT_STOCK.is_in(text)
                && !view.is_foreign(part)
            {
                nearest = Some((distance, availability));
            }
        }
    }
    nearest.map(|(distance, availability)| Statement {
        availability,
        is_prominent: distance <= MAX_PROMINENT_DISTANCE,
    })
}
