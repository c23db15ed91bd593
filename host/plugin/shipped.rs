//! The plugins that are built into the binary. They run in the same sandbox as any other.

pub struct Shipped {
    pub name: &'static str,
    pub bytes: &'static [u8],
    pub when: LoadPolicy,
}

/// When a shipped plugin is loaded. It is known here so that one that is not needed is not compiled.
#[derive(PartialEq)]
pub enum LoadPolicy {
    Always,
    /// If `--plugins` names it.
    Named,
    /// If `--types` does.
    Requested,
    /// If it is named, or the crawl sends credentials.
    SignedIn,
}

macro_rules! shipped {
    ($($name:literal: $when:ident),*) => {
        &[$(Shipped {
            name: $name,
            bytes: include_bytes!(concat!("shipped/", $name, ".wasm")),
            when: LoadPolicy::$when,
        }),*]
    };
}

pub const SHIPPED: &[Shipped] = shipped![
    "html": Always, "sitemap": Always, "feed": Always, "filter": Always, "priority": Always, "spam": Always,
    "keywords": Named, "signout": SignedIn, "css": Requested, "js": Requested, "pdf": Requested, "image": Requested
];

pub fn shipped_bytes(name: &str) -> Option<&'static [u8]> {
    SHIPPED
        .iter()
        .find(|shipped| shipped.name == name)
        .map(|shipped| shipped.bytes)
}

pub fn name_of(bytes: &[u8]) -> Option<&'static Shipped> {
    SHIPPED.iter().find(|shipped| shipped.bytes == bytes)
}
