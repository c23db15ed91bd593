//! The second pass over a page, which only an export asks for: its metadata and its main content.

use crawlhost_sdk::{Output, Page};

use crate::base_url::BaseUrl;
use crate::metadata::Metadata;
use crate::selectors::Selectors;
use crate::{content, product, tree};

/// Writes the page's fields, text and Markdown to `out`, if the host wants them.
#[inline(never)]
pub fn export(page: &Page, source: &str, is_xml: bool, selectors: &Selectors, out: &mut Output) {
    if !out.wants_content() {
        return;
    }
    let tree = tree::build(source, is_xml);
    let base = BaseUrl::of(&tree, page.url());
    let metadata = Metadata::of(&tree);
    metadata.write_to(page, &base, out);
    if let Some(json) = product::extract(source, &tree, &metadata, &page.url()) {
        out.set_field_json("product", &json);
    }
    // If no content is set, the host falls back on the scan's words, which cover the whole page.
    if tree.is_complete
        && let Some(content) = content::extract(&tree, &metadata.page_info(), &base, selectors, out)
    {
        out.set_content(&content.text, Some(&content.markdown));
        out.set_anchors(&content.anchors);
    }
}
