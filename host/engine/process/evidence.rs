//! The part of a classifier's evidence that a page gives by itself.

use crawlhost_model::link::{Link, LinkKind, names};
use crawlhost_plugin::{Evidence, Output};

use super::links;

pub fn of_page(link: &Link, output: &Output) -> Evidence {
    Evidence {
        link_text: link.text.clone(),
        is_entry: is_entry(link),
        has_other_canonical: links::other_canonical(link, output).is_some(),
        ..Evidence::default()
    }
}

/// Whether a link is to a seed, or to a site's home page.
pub fn is_entry(link: &Link) -> bool {
    link.kind == LinkKind::Seed || link.provenance.depth == 0 || link.parts().target == "/"
}

/// Returns a page's title without the hashes of revisions, which make no title its own.
pub fn title_without_hashes(output: &Output) -> String {
    let words = output.title.as_deref().unwrap_or_default().split(' ');
    let words: Vec<_> = words.filter(|word| !names::is_hash(word)).collect();
    words.join(" ")
}

pub fn is_noindex(output: &Output) -> bool {
    let mut directives = output.directives.iter();
    directives.any(|directive| directive == "noindex" || directive == "none")
}
