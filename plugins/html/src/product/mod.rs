//! The `product` field: the name, codes, price and stock of the one product that a page sells.
//!
//! There are two witnesses. [`declared`] reads structured data, and [`shown`] reads the lines
//! around the page's title. [`subject`] decides from both whether the page is a product's, and
//! [`field`] settles their differences.

mod amount;
mod codes;
mod currency;
mod declared;
mod field;
mod first_look;
mod lines;
mod markup;
mod microdata;
mod money;
mod price;
mod shown;
mod stock;
mod subject;
mod title;
mod view;
mod vocabulary;

use self::declared::Declared;
use self::shown::Shown;
use self::title::Names;
use self::view::View;
use crate::metadata::Metadata;
use crate::tree::Tree;

/// Returns the field as JSON, if the page at `url` is about one product.
pub fn extract(source: &str, tree: &Tree, metadata: &Metadata, url: &str) -> Option<String> {
    if !first_look::may_be_product(source, tree, metadata) {
        return None;
    }
    let mut lines = lines::read(tree, None);
    let title_element = tree.root().live_elements().find(|e| e.name() == "title");
    let title = title_element.and_then(|title| title.children().next());
    let title = title.map_or("", |text| text.text().trim());
    let social_title = metadata.first_of(&["og:title"]).unwrap_or_default();
    let heading = Names::new([title, &social_title]).find_title(&lines);
    // A page that is streamed arrives in a hidden element, and a wrapper's name may mislead.
    if let Some(part) = heading.map(|index| lines[index].first())
        && (part.traits.is_hidden || part.traits.is_aside)
    {
        lines = lines::read(tree, Some(part.node));
    }
    let view = View::new(&lines, heading);

    let has_items =
        metadata.schema_types().any(declared::is_product_type) || microdata::may_have_rdfa(source);
    let items = if has_items {
        microdata::items(tree)
    } else {
        Vec::new()
    };
    let entities: Vec<_> = metadata.json_ld.entities().chain(&items).collect();
    let names = Names::new([title, &social_title, view.title_text()]);

    let social_url = metadata.first_of(&["og:url"]);
    let own_url = metadata.canonical.as_deref().or(social_url.as_deref());
    let shown = Shown::of(tree, &view, own_url.unwrap_or(url));
    let declared = subject::own_product(declared::products(&entities), &names, &shown);
    let open_graph = Declared::from_open_graph(metadata);
    if !subject::is_product(metadata, declared.as_ref(), &open_graph, &shown) {
        return None;
    }
    let declared = declared.unwrap_or_default().or(open_graph);
    Some(field::to_json(&declared, &shown, &view))
}
