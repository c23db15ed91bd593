//! What a page's metadata says that bears on its content.

pub struct PageInfo {
    pub page_type: PageType,
    pub title: String,
    pub description: String,
    /// The URL that it gives as its own, if any.
    pub own_url: String,
}

/// The kind of page that its metadata declares.
#[derive(Clone, Copy, PartialEq)]
pub enum PageType {
    Article,
    Discussion,
    Product,
    Listing,
    Other,
}
