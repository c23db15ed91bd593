//! What an element's name, classes and style say about the text inside it.

use std::borrow::Cow;

use foldhash::HashMap;

use crate::tag::AttributeValue;
use crate::tree::Node;

/// The most nodes in an element whose name is taken to describe a price. Wrappers of whole pages
/// have names such as `old-price-shown`.
const MAX_NAMED_NODES: usize = 40;
const MAX_REMEMBERED_NAMES: usize = 8_192;

/// What holds for a piece of text, by the elements around it.
#[derive(Clone, Copy, Default)]
pub struct Traits {
    pub is_hidden: bool,
    /// In a menu, a footer, a cart or a row of other products.
    pub is_aside: bool,
    /// In a link to another page.
    pub is_link: bool,
    /// In a button, or something that may be styled as one.
    pub is_control: bool,
    pub is_disabled: bool,
    /// Named as a price.
    pub is_price: bool,
    /// Struck out, or named as a former price.
    pub is_former: bool,
    /// Named as a reduced or final price.
    pub is_current: bool,
    /// Named as a saving, a fee, an instalment or a price by measure.
    pub is_other_sum: bool,
    /// Named as a statement of stock.
    pub is_stock: bool,
    /// Named as the product's code.
    pub is_sku: bool,
    /// 1 in an `<h1>` and so on, and otherwise 0.
    pub heading_level: u8,
}

// What the words in a class or an id may suggest.
const HIDDEN: u16 = 1;
const ASIDE: u16 = 1 << 1;
const CONTROL: u16 = 1 << 2;
const DISABLED: u16 = 1 << 3;
const PRICE: u16 = 1 << 4;
const STRUCK: u16 = 1 << 5;
const STOCK: u16 = 1 << 6;
const SKU: u16 = 1 << 7;
// These count only in a price.
const FORMER: u16 = 1 << 8;
const CURRENT: u16 = 1 << 9;
const OTHER_SUM: u16 = 1 << 10;

/// Works out traits. It remembers the classes that it has read, since a page repeats most of them.
#[derive(Default)]
pub struct Markup<'a> {
    hints_by_class: HashMap<Cow<'a, str>, u16>,
}

impl<'a> Markup<'a> {
    /// Returns the traits inside `element`, given those around it.
    pub fn traits_in(&mut self, element: Node<'a>, mut traits: Traits) -> Traits {
        let names = [
            "class",
            "id",
            "data-testid",
            "data-test",
            "itemprop",
            "style",
            "href",
            "hidden",
            "disabled",
        ];
        let [
            class,
            id,
            test_id,
            test,
            itemprop,
            style,
            href,
            hidden,
            disabled,
        ] = element.attributes(names);
        let mut hints = class.map_or(0, |class| self.hints_of_classes(class));
        for name in [id, test_id, test, itemprop].iter().flatten() {
            hints |= hints_of_name(name);
        }
        if element.span().len() > MAX_NAMED_NODES {
            hints &= HIDDEN | ASIDE;
        }
        let has = |hint| hints & hint != 0;
        let name = element.name();
        let style = style.unwrap_or_default().replace(' ', "");

        traits.is_hidden |= has(HIDDEN) || hidden.is_some() || style.contains("display:none");
        traits.is_aside |= has(ASIDE) || matches!(name, "nav" | "footer");
        traits.is_link |= name == "a" && href.is_some_and(|href| leads_away(&href));
        traits.is_control |= has(CONTROL) || matches!(name, "a" | "button" | "input");
        traits.is_disabled |= has(DISABLED) || disabled.is_some();
        traits.is_price |= has(PRICE);
        traits.is_former |= has(STRUCK)
            || (traits.is_price && has(FORMER))
            || matches!(name, "del" | "s" | "strike")
            || style.contains("line-through");
        traits.is_current |= traits.is_price && has(CURRENT);
        traits.is_other_sum |= traits.is_price && has(OTHER_SUM);
        traits.is_stock |= has(STOCK);
        traits.is_sku |= has(SKU);
        if let Some(level) = element.heading_level() {
            traits.heading_level = level as u8;
        }
        traits
    }

    fn hints_of_classes(&mut self, classes: Cow<'a, str>) -> u16 {
        if let Some(&hints) = self.hints_by_class.get(&classes) {
            return hints;
        }
        let names = classes.split_ascii_whitespace();
        let hidden = if hides(&classes) { HIDDEN } else { 0 };
        let hints = names.fold(hidden, |hints, name| hints | hints_of_name(name));
        if self.hints_by_class.len() < MAX_REMEMBERED_NAMES {
            self.hints_by_class.insert(classes, hints);
        }
        hints
    }
}

/// Whether a list of classes, or an id, names a price.
pub fn hints_price(names: &str) -> bool {
    names
        .split_ascii_whitespace()
        .any(|name| hints_of_name(name) & PRICE != 0)
}

fn hints_of_name(name: &str) -> u16 {
    // A name such as `has-old-price` or `hover:line-through` tells of content or of a state.
    if name.contains(':') {
        return 0;
    }
    let mut hints = if name == "disabled" { DISABLED } else { 0 };
    let mut buffer = [0; 24];
    for word in words_of(name) {
        let Some(lower) = buffer.get_mut(..word.len()) else {
            continue;
        };
        lower.copy_from_slice(word.as_bytes());
        lower.make_ascii_lowercase();
        match &*lower {
            b"has" | b"with" | b"no" | b"not" => break,
            word => hints |= hints_of_word(word),
        }
    }
    hints
}

fn hints_of_word(word: &[u8]) -> u16 {
    match word {
        b"related" | b"similar" | b"recently" | b"sponsored" | b"recommended"
        | b"recommendation" | b"recommendations" | b"upsell" | b"upsells" | b"crosssell"
        | b"minicart" => ASIDE,
        b"btn" | b"button" => CONTROL,
        b"stock" | b"instock" | b"outofstock" | b"availability" | b"available" | b"unavailable"
        | b"soldout" | b"sold" => STOCK,
        b"sku" => SKU,
        b"strike" | b"striked" | b"strikethrough" | b"strikeout" | b"through" | b"linethrough"
        | b"crossed" | b"barre" => STRUCK,
        b"preis" | b"prix" | b"precio" | b"prezzo" | b"preco" | b"prijs" | b"pris" | b"cena"
        | b"fiyat" | b"prices" => PRICE,
        b"listprice" => PRICE | FORMER,
        b"old" | b"was" | b"rrp" | b"msrp" | b"uvp" | b"previous" | b"before" | b"compare" => {
            FORMER
        }
        b"current" | b"final" | b"special" | b"sale" | b"sales" | b"now" | b"new" | b"our" => {
            CURRENT
        }
        b"save" | b"saving" | b"savings" | b"shipping" | b"installment" | b"installments"
        | b"instalment" | b"monthly" | b"ppu" => OTHER_SUM,
        _ => match word.strip_prefix(b"price").or(word.strip_suffix(b"price")) {
            Some(rest) => PRICE | hints_of_word(rest),
            None => 0,
        },
    }
}

/// Splits a name at its punctuation and its capitals.
fn words_of(name: &str) -> impl Iterator<Item = &str> {
    let mut rest = name;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| !c.is_ascii_alphabetic());
        let capitals = rest.bytes().take_while(u8::is_ascii_uppercase).count();
        let small = rest[capitals..].bytes().take_while(u8::is_ascii_lowercase);
        let word;
        (word, rest) = rest.split_at(capitals + small.count());
        (!word.is_empty()).then_some(word)
    })
}

fn hides(classes: &str) -> bool {
    let is_hiding = |name: &str| {
        matches!(name, "hidden" | "hide" | "d-none")
            || (name.ends_with("-hidden")
                && !["visual", "flow", ":"]
                    .iter()
                    .any(|part| name.contains(part)))
    };
    // As in `hidden md:block`, another class may show it on a wide screen.
    classes.split_ascii_whitespace().any(is_hiding)
        && !["md:", "lg:", "d-md-", "d-lg-"]
            .iter()
            .any(|prefix| classes.contains(prefix))
}

pub fn leads_away(href: &str) -> bool {
    !(href.is_empty() || href.starts_with('#') || href.starts_with("javascript:"))
}

/// Returns the words on an `<input>` that is a button.
pub fn control_label(element: Node<'_>) -> AttributeValue<'_> {
    if element.name() != "input" {
        return None;
    }
    let [kind, value, alt] = element.attributes(["type", "value", "alt"]);
    match kind?.to_ascii_lowercase().as_str() {
        "submit" | "button" => value,
        "image" => alt,
        _ => None,
    }
}
