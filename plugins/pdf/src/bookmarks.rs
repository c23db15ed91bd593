//! Reads a PDF's outline.

use foldhash::{HashMap, HashSet};
use hayro_interpret::hayro_syntax::Pdf;
use hayro_interpret::hayro_syntax::object::{self, Array, Dict, Object, ObjectIdentifier};

use crate::strings;

const MAX_BOOKMARKS: usize = 20_000;
const MAX_NAMES: usize = 200_000;
const MAX_TITLE_BYTES: usize = 1_024;

pub struct Bookmark {
    pub title: String,
    /// From 1.
    pub level: usize,
    /// The index of the page that it leads to.
    pub page: usize,
}

/// Returns the entries that lead to a page, in order.
pub fn read(pdf: &Pdf) -> Vec<Bookmark> {
    let Some(catalog) = pdf.xref().get::<Dict>(pdf.xref().root_id()) else {
        return Vec::new();
    };
    let entries = entries(&catalog);
    let names = entries
        .iter()
        .filter_map(|entry| name_of(&entry.destination));
    let named = named_pages(&catalog, &names.collect());
    let indices: HashMap<_, _> = (pdf.pages().iter().enumerate())
        .filter_map(|(index, page)| Some((page.raw().obj_id()?, index)))
        .collect();
    let bookmarks = entries.into_iter().filter_map(|entry| {
        let page = match name_of(&entry.destination) {
            Some(name) => *named.get(&name)?,
            None => page_of(entry.destination)?,
        };
        Some(Bookmark {
            title: entry.title,
            level: entry.level,
            page: *indices.get(&page)?,
        })
    });
    bookmarks.collect()
}

struct Entry<'a> {
    title: String,
    level: usize,
    destination: Object<'a>,
}

fn entries<'a>(catalog: &Dict<'a>) -> Vec<Entry<'a>> {
    let first = catalog
        .get::<Dict>("Outlines")
        .and_then(|root| root.get::<Dict>("First"));
    let mut pending: Vec<_> = first.map(|item| (item, 1)).into_iter().collect();
    // The links may form a loop.
    let mut seen = HashSet::default();
    let mut entries = Vec::new();
    while let Some((item, level)) = pending.pop()
        && seen.len() < MAX_BOOKMARKS
    {
        if !seen.insert(item.obj_id()) {
            continue;
        }
        pending.extend(item.get::<Dict>("Next").map(|next| (next, level)));
        pending.extend(item.get::<Dict>("First").map(|child| (child, level + 1)));
        let destination = item
            .get::<Object>("Dest")
            .or_else(|| item.get::<Dict>("A")?.get("D"));
        if let (Some(title), Some(destination)) = (item.get::<object::String>("Title"), destination)
            && title.as_bytes().len() <= MAX_TITLE_BYTES
        {
            entries.push(Entry {
                title: strings::decode(title.as_bytes()),
                level,
                destination,
            });
        }
    }
    entries
}

fn name_of(destination: &Object) -> Option<Vec<u8>> {
    match destination {
        Object::String(name) => Some(name.as_bytes().into()),
        Object::Name(name) => Some(name.to_vec()),
        _ => None,
    }
}

fn page_of(destination: Object) -> Option<ObjectIdentifier> {
    let array = match destination {
        Object::Dict(dict) => dict.get::<Array>("D")?,
        other => other.into_array()?,
    };
    Some(array.raw_iter().next()?.as_obj_ref()?.into())
}

/// Returns the pages of the `wanted` named destinations.
fn named_pages(catalog: &Dict, wanted: &HashSet<Vec<u8>>) -> HashMap<Vec<u8>, ObjectIdentifier> {
    let mut pages = HashMap::default();
    if wanted.is_empty() {
        return pages;
    }
    if let Some(dict) = catalog.get::<Dict>("Dests") {
        let page = |name: &Vec<u8>| Some((name.clone(), page_of(dict.get(name)?)?));
        pages.extend(wanted.iter().filter_map(page));
    }
    let root = catalog
        .get::<Dict>("Names")
        .and_then(|names| names.get::<Dict>("Dests"));
    let mut pending: Vec<_> = root.into_iter().collect();
    let mut room = MAX_NAMES;
    while let Some(node) = pending.pop() {
        let kids = node.get::<Array>("Kids").unwrap_or_default();
        for kid in kids.iter::<Dict>().take(room) {
            pending.push(kid);
            room -= 1;
        }
        let names = node.get::<Array>("Names").unwrap_or_default();
        let mut items = names.iter::<Object>();
        while room > 0
            && let (Some(name), Some(destination)) = (items.next(), items.next())
        {
            room -= 1;
            if let Some(name) = name_of(&name).filter(|name| wanted.contains(name)) {
                pages.extend(page_of(destination).map(|page| (name, page)));
            }
        }
    }
    pages
}
