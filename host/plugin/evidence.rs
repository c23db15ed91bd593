//! The input of classifiers. `wit/plugin.wit` documents each part.

pub use crate::bindings::crawlhost::plugin::types::Comparison;

/// How a page relates to the rest of its site.
#[derive(Clone, Default)]
pub struct Evidence {
    pub is_export: bool,
    pub link_text: String,
    pub template_size: usize,
    pub own_size: usize,
    pub is_entry: bool,
    pub has_other_canonical: bool,
    pub is_singled_out: bool,
    pub has_new_title: bool,
    pub has_shared_title: bool,
    pub has_new_link_text: bool,
    pub has_namesake: bool,
    pub is_on_view: bool,
    pub has_view_shape: bool,
    pub was_view: bool,
    pub redirects: bool,
    pub is_all_in_one: bool,
    pub earlier: Option<Comparison>,
    pub original: Option<Comparison>,
}

impl Evidence {
    /// Returns whether the fact of this name holds.
    pub(crate) fn has(&self, fact: &str) -> bool {
        match fact {
            "entry" => self.is_entry,
            "other-canonical" => self.has_other_canonical,
            "singled-out" => self.is_singled_out,
            "new-title" => self.has_new_title,
            "shared-title" => self.has_shared_title,
            "new-link-text" => self.has_new_link_text,
            "namesake" => self.has_namesake,
            "on-view" => self.is_on_view,
            "view-shape" => self.has_view_shape,
            "was-view" => self.was_view,
            "redirects" => self.redirects,
            "all-in-one" => self.is_all_in_one,
            _ => false,
        }
    }
}
