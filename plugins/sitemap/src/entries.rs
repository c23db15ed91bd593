//! Turns the text of a sitemap into links.

use crawlhost_sdk::{Kind, Output};
use crawlhost_xml::{self as xml, Event};

/// The children of an entry that are read: its address, then those that become attributes.
const FIELDS: [&str; 4] = ["loc", "lastmod", "priority", "changefreq"];
/// No valid value is longer; the host would refuse such a URL.
const MAX_VALUE_BYTES: usize = 8_192;

/// Gives the number of links added, and the fault that stopped the reading, if any.
pub fn read(text: &str, out: &mut Output) -> (usize, Option<String>) {
    if is_xml(text) {
        return read_xml(text, out);
    }
    let mut count = 0;
    for url in lines(text).filter(|line| is_url(line) && line.len() <= MAX_VALUE_BYTES) {
        out.add_link(Kind::Page, url);
        count += 1;
    }
    (
        count,
        (count == 0 && lines(text).next().is_some())
            .then(|| "it is neither XML nor a list of URLs".into()),
    )
}

pub fn is_xml(text: &str) -> bool {
    text.trim_ascii_start().starts_with('<')
}

/// The lines of a text sitemap that are neither blank nor comments.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split(['\n', '\r'])
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
}

pub fn is_url(line: &str) -> bool {
    ["http://", "https://"].iter().any(|scheme| {
        line.get(..scheme.len())
            .is_some_and(|it| it.eq_ignore_ascii_case(scheme))
    })
}

fn read_xml(text: &str, out: &mut Output) -> (usize, Option<String>) {
    let (mut count, mut wrong_root) = (0, None);
    let mut values: [String; 4] = Default::default();
    // Extensions such as `image:loc` lie deeper than the entry's own fields, or have another prefix.
    let mut entry_prefix = String::new();
    let mut field = None;
    let result = xml::read(text, |event| match event {
        Event::Start(root)
            if root.depth == 0 && !matches!(root.name(), "urlset" | "sitemapindex") =>
        {
            wrong_root = Some(format!(
                "it is not a sitemap: its root element is <{}>",
                root.name()
            ));
        }
        Event::Start(entry) if entry.depth == 1 => {
            entry.prefix().clone_into(&mut entry_prefix);
            values.iter_mut().for_each(String::clear);
        }
        Event::Start(child) if child.depth == 2 && child.prefix() == entry_prefix => {
            field = FIELDS
                .iter()
                .position(|name| *name == child.name())
                .filter(|&field| values[field].is_empty());
        }
        Event::Text(text) => {
            if let Some(field) = field {
                values[field].push_str(text);
            }
        }
        Event::End(entry) if entry.depth == 1 && wrong_root.is_none() => {
            let kind = match entry.name() {
                "url" => Kind::Page,
                "sitemap" => Kind::Sitemap,
                _ => return,
            };
            let usable = |field: usize| {
                Some(values[field].trim()).filter(|it| (1..=MAX_VALUE_BYTES).contains(&it.len()))
            };
            let Some(url) = usable(0) else { return };
            let mut link = out.add_link(kind, url);
            for (name, value) in
                (1..FIELDS.len()).filter_map(|field| Some((FIELDS[field], usable(field)?)))
            {
                link.attribute(name, value);
            }
            count += 1;
        }
        _ => field = None,
    });
    (count, wrong_root.or(result.err()))
}
