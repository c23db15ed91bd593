//! What a page shows a reader of its product.

use super::codes;
use super::price::{Price, Prices};
use super::stock::{self, Availability, Statement};
use super::view::{Button, View};
use crate::tree::Tree;

pub struct Shown<'a> {
    pub prices: Prices,
    /// The likeliest of the prices.
    pub price: Option<Price>,
    pub buttons: Vec<Button>,
    pub has_cart_form: bool,
    pub stock: Option<Statement>,
    pub sku: Option<&'a str>,
    /// A code whose label does not say whose it is.
    pub reference: Option<&'a str>,
    /// An id that has no label.
    pub id: Option<String>,
}

impl<'a> Shown<'a> {
    pub fn of(tree: &Tree, view: &View<'a>, url: &str) -> Self {
        let buttons = view.buttons();
        let prices = Prices::of(view, &buttons);
        let stock = stock::statement(view);
        let is_sold_out = stock.is_some_and(|stock| stock.availability == Availability::OutOfStock);
        // In place of what is sold out, shops offer something else.
        let is_substitute = |price: &Price| is_sold_out && price.distance > Price::NEAR;
        Self {
            price: prices.best().filter(|price| !is_substitute(price)),
            prices,
            buttons,
            has_cart_form: tree.root().live_elements().any(codes::is_cart_form),
            stock,
            sku: codes::sku(view),
            reference: codes::reference(view),
            id: codes::corroborated_id(tree, view, url),
        }
    }

    pub fn can_buy(&self) -> bool {
        self.buttons.iter().any(|button| !button.is_disabled)
    }
}
