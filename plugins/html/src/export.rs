//! The second pass over a page, which only an export asks for: its metadata and its main content.

use crawlhost_sdk::{Output, Page};
use serde_json::Value;

use crate::base_url::BaseUrl;
use crate::content::Extracted;
use crate::export_options::ExportOptions;
use crate::metadata::Metadata;
use crate::{content, images, meta_tags, product, tree};

/// Writes the page's fields, text and Markdown to `out`, if the host wants them.
#[inline(never)]
pub fn export(page: &Page, source: &str, is_xml: bool, options: &ExportOptions, out: &mut Output) {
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
    if options.wants_meta {
        meta_tags::write(&tree, &base, out);
    }
    if options.wants_images {
        images::write(&tree, &base, out);
    }

    let Extracted { content, html } = if tree.is_complete {
        content::extract(&tree, &metadata.page_info(), &base, options, out)
    } else {
        Extracted::default()
    };
    // If no content is set, the host falls back on the scan's words, which cover the whole page.
    if let Some(content) = content {
        out.set_content(&content.text, Some(&content.markdown));
        out.set_anchors(&content.anchors);
    }
    if let Some(html) = html {
        // The SDK would take six bytes for each line break, and this takes two.
        out.set_field_json("html", &Value::from(html).to_string());
    } else if options.wants_markup {
        out.set_field("incomplete", "it is too large for the field `html`");
    }
}
