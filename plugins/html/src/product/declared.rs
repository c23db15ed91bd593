//! The product that a page declares in schema.org's terms or Open Graph's.

use serde_json::Value;

use super::amount::Amount;
use super::codes::valid_gtin;
use super::currency::code_of;
use super::microdata::local_name;
use super::money::sums;
use super::stock::Availability;
use crate::json_ld::as_list;
use crate::metadata::Metadata;
use crate::references::decode_text;
use crate::words::truncate;

const MAX_PRODUCTS: usize = 64;
const MAX_OFFERS: usize = 256;
const MAX_TEXT_BYTES: usize = 400;

#[derive(Default)]
pub struct Declared {
    pub name: Option<String>,
    pub brand: Option<String>,
    pub sku: Option<String>,
    /// A code that serves if there is no SKU.
    pub other_id: Option<String>,
    pub gtin: Option<String>,
    pub offers: Vec<Offer>,
    /// Whether it sums up several offers, as a category's page may do for all its products.
    pub is_aggregate: bool,
}

#[derive(Clone, Default)]
pub struct Offer {
    pub price: Option<Amount>,
    pub regular_price: Option<Amount>,
    pub currency: Option<String>,
    pub availability: Option<Availability>,
    pub sku: Option<String>,
    pub gtin: Option<String>,
}

pub fn is_product_type(name: &str) -> bool {
    let name = local_name(name);
    let types = "Product ProductGroup ProductModel IndividualProduct SomeProducts Book Car Vehicle";
    types.split(' ').any(|t| t.eq_ignore_ascii_case(name))
}

/// Returns the products among `entities` and their main entities. Those in lists and reviews, and
/// those that are related to another, are not a page's subject.
pub fn products<'a>(entities: &[&'a Value]) -> Vec<Declared> {
    let main = |entity: &&'a Value| list(entity, "mainEntity");
    let is_product = |entity: &&Value| {
        types(entity).any(is_product_type)
            || (types(entity).all(|name| name == "Thing") && get(entity, "offers").is_some())
    };
    let all = entities
        .iter()
        .copied()
        .chain(entities.iter().flat_map(main));
    let mut products: Vec<_> = (all.filter(is_product).take(MAX_PRODUCTS))
        .map(|product| Declared::from_schema(product, entities))
        .collect();
    // An offer may stand beside its product, or hold it.
    let mut offers = entities.iter().filter(|e| types(e).any(|t| t == "Offer"));
    if let (Some(offer), None) = (offers.next(), offers.next()) {
        let offered = list(offer, "itemOffered").iter().find(is_product);
        products.extend(offered.map(|product| Declared::from_schema(product, entities)));
        if let [product] = &mut products[..]
            && product.offers.is_empty()
        {
            product.offers.push(Offer::from_schema(offer));
        }
    }
    products
}

impl Declared {
    fn from_schema(product: &Value, entities: &[&Value]) -> Self {
        let brand = get(product, "brand").or_else(|| get(product, "manufacturer"));
        let brand = brand.and_then(|brand| as_list(brand).first());
        let mut declared = Self {
            name: text(product, "name"),
            brand: brand
                .and_then(|b| text(resolve(b, entities), "name").or_else(|| text_of(b)))
                .filter(|name| !name.starts_with("http")),
            sku: code(product, "sku"),
            other_id: ["productID", "productGroupID", "mpn"]
                .iter()
                .find_map(|key| code(product, key)),
            gtin: gtin(product),
            ..Self::default()
        };
        declared.add_offers(product, entities);
        for variant in list(product, "hasVariant").iter().take(MAX_OFFERS) {
            let first = declared.offers.len();
            declared.add_offers(variant, entities);
            for offer in &mut declared.offers[first..] {
                offer.sku = code(variant, "sku").or(offer.sku.take());
                offer.gtin = gtin(variant).or(offer.gtin.take());
            }
        }
        // Microdata often has an offer's properties directly in the product.
        let direct = Offer::from_schema(product);
        if direct.price.is_some() || direct.availability.is_some() {
            declared.offers.push(direct);
        }
        declared
    }

    fn add_offers(&mut self, product: &Value, entities: &[&Value]) {
        let room = MAX_OFFERS.saturating_sub(self.offers.len());
        for offer in list(product, "offers").iter().flat_map(as_list).take(room) {
            let offer = resolve(offer, entities);
            self.is_aggregate |= types(offer).any(|name| name == "AggregateOffer");
            let outer = Offer::from_schema(offer);
            let room = MAX_OFFERS.saturating_sub(self.offers.len());
            let inner = list(offer, "offers").iter().take(room);
            self.offers
                .extend(inner.map(|inner| Offer::from_schema(inner).or(&outer)));
            self.offers.push(outer);
        }
    }

    pub fn from_open_graph(metadata: &Metadata) -> Self {
        let value = |name: &str| {
            let value = metadata.first_of(&[&format!("product:{name}"), &format!("og:{name}")])?;
            text_of(&value.into())
        };
        let price = |name| value(name).and_then(|text| amount(&text));
        let (listed, reduced) = (price("price:amount"), price("sale_price:amount"));
        let offer = Offer {
            price: reduced.or(listed),
            regular_price: price("original_price:amount")
                .or(price("price:standard_amount"))
                .or(listed),
            currency: value("price:currency").and_then(|text| code_of(&text)),
            availability: value("availability").and_then(|term| Availability::from_term(&term)),
            ..Offer::default()
        };
        Self {
            brand: value("brand"),
            other_id: value("retailer_item_id").or_else(|| value("retailer_part_no")),
            gtin: ["gtin", "ean", "upc", "isbn"]
                .into_iter()
                .find_map(|name| valid_gtin(&value(name)?)),
            offers: vec![offer],
            ..Self::default()
        }
    }

    /// Fills its gaps from another description of the same product.
    pub fn or(mut self, other: Self) -> Self {
        if self.offers.is_empty() {
            self.offers = other.offers;
            self.is_aggregate = other.is_aggregate;
        } else if let [fallback] = &other.offers[..] {
            self.offers = self.offers.into_iter().map(|o| o.or(fallback)).collect();
        }
        Self {
            name: self.name.or(other.name),
            brand: self.brand.or(other.brand),
            sku: self.sku.or(other.sku),
            other_id: self.other_id.or(other.other_id),
            gtin: self.gtin.or(other.gtin),
            ..self
        }
    }

    pub fn has_price(&self) -> bool {
        self.offers.iter().any(|offer| offer.price.is_some())
    }

    /// Returns `InStock` if any variant is.
    pub fn availability(&self) -> Option<Availability> {
        let stated = self.offers.iter().filter_map(|offer| offer.availability);
        stated.min_by_key(|&availability| availability != Availability::InStock)
    }
}

impl Offer {
    fn from_schema(offer: &Value) -> Self {
        let price = |entity, key| text(entity, key).and_then(|text| amount(&text));
        let specifications = list(offer, "priceSpecification");
        let is_regular = |specification: &&Value| {
            text(specification, "priceType").is_some_and(|kind| {
                matches!(
                    local_name(&kind),
                    "ListPrice" | "StrikethroughPrice" | "MSRP" | "SRP"
                )
            })
        };
        let current = specifications.iter().find(|s| !is_regular(s));
        let regular = specifications.iter().find(is_regular);
        Self {
            price: price(offer, "price")
                .or_else(|| price(current?, "price"))
                .or_else(|| price(offer, "lowPrice")),
            regular_price: regular.and_then(|regular| price(regular, "price")),
            currency: text(offer, "priceCurrency")
                .or_else(|| text(current?, "priceCurrency"))
                .and_then(|text| code_of(&text)),
            availability: text(offer, "availability").and_then(|t| Availability::from_term(&t)),
            sku: code(offer, "sku"),
            gtin: gtin(offer),
        }
    }

    fn or(self, other: &Self) -> Self {
        // A price in one currency says nothing of a price in another.
        let same_price = self.price.is_none() || self.price == other.price;
        let currency = other.currency.clone().filter(|_| same_price);
        Self {
            price: self.price.or(other.price),
            regular_price: self
                .regular_price
                .or(other.regular_price.filter(|_| same_price)),
            currency: match self.price {
                Some(_) => self.currency.or(currency),
                None => currency.or(self.currency),
            },
            availability: self.availability.or(other.availability),
            ..self
        }
    }
}

/// Returns a property, whatever the case of its name.
fn get<'a>(entity: &'a Value, key: &str) -> Option<&'a Value> {
    let mut properties = entity.as_object()?.iter().take(128);
    let (_, value) = properties.find(|(name, _)| name.eq_ignore_ascii_case(key))?;
    Some(value)
}

fn list<'a>(entity: &'a Value, key: &str) -> &'a [Value] {
    get(entity, key).map_or(&[], as_list)
}

fn types(entity: &Value) -> impl Iterator<Item = &str> {
    let names = list(entity, "@type").iter().take(8);
    names.filter_map(Value::as_str).map(local_name)
}

/// Returns the entity that a bare `@id` stands for, or else the value itself.
fn resolve<'a>(value: &'a Value, entities: &[&'a Value]) -> &'a Value {
    let id = value
        .as_object()
        .filter(|map| map.len() == 1)
        .and_then(|map| map.get("@id"));
    let mut known = entities.iter().take(MAX_PRODUCTS);
    id.and_then(|id| known.find(|entity| entity.get("@id") == Some(id)))
        .map_or(value, |entity| entity)
}

fn text(entity: &Value, key: &str) -> Option<String> {
    list(entity, key).iter().take(8).find_map(text_of)
}

fn text_of(value: &Value) -> Option<String> {
    let text = match value {
        Value::String(text) => decode_text(truncate(text, MAX_TEXT_BYTES)).into_owned(),
        Value::Number(_) | Value::Bool(_) => value.to_string(),
        Value::Object(map) => return text_of(map.get("@value").or(map.get("@id"))?),
        _ => return None,
    };
    let text = text.trim();
    (!matches!(text, "" | "null" | "undefined" | "N/A")).then(|| text.into())
}

/// Returns an identifier without a prefix such as `sku:`.
fn code(entity: &Value, key: &str) -> Option<String> {
    let text = text(entity, key).filter(|text| !text.contains("://"))?;
    let code = text.rsplit(':').next()?.trim();
    (!code.is_empty()).then(|| code.into())
}

fn gtin(entity: &Value) -> Option<String> {
    ["gtin", "gtin13", "gtin12", "gtin14", "gtin8", "isbn"]
        .iter()
        .find_map(|key| valid_gtin(&text(entity, key)?))
}

/// Reads a price, which should be a plain decimal but is often written as for a reader.
fn amount(text: &str) -> Option<Amount> {
    if text.starts_with('-') {
        return None;
    }
    Amount::from_decimal(text).or_else(|| Some(sums(text).next()?.amount))
}
