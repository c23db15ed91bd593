//! The plugins that are built into the binary. They run in the same sandbox as any other.

use std::ffi::OsStr;

/// A plugin that is built into the binary.
pub struct Shipped {
    pub name: &'static str,
    pub bytes: &'static [u8],
    pub policy: LoadPolicy,
}

/// When a shipped plugin is loaded. Knowing this without its manifest saves compiling a plugin that
/// is not needed.
#[derive(PartialEq)]
pub enum LoadPolicy {
    Always,
    /// If `--plugins` names it.
    Named,
    /// If `--types` names it.
    Requested,
    /// If `--plugins` names it, or the crawl sends credentials.
    SignedIn,
    /// If `--plugins` names it, or the plugins are for an export.
    Exporting,
    /// If `--plugins` names it, or it is given a setting.
    Configured,
}

macro_rules! shipped {
    ($name:literal, $policy:expr) => {
        Shipped {
            name: $name,
            bytes: include_bytes!(concat!("shipped/", $name, ".wasm")),
            policy: $policy,
        }
    };
}

// As a `const`, all these bytes would be copied into each crate that inlines a use of it.
pub static SHIPPED: &[Shipped] = &[
    shipped!("html", LoadPolicy::Always),
    shipped!("sitemap", LoadPolicy::Always),
    shipped!("feed", LoadPolicy::Always),
    shipped!("text", LoadPolicy::Always),
    shipped!("site", LoadPolicy::Always),
    shipped!("filter", LoadPolicy::Always),
    shipped!("priority", LoadPolicy::Always),
    shipped!("spam", LoadPolicy::Always),
    shipped!("language", LoadPolicy::Exporting),
    shipped!("extract", LoadPolicy::Configured),
    shipped!("keywords", LoadPolicy::Named),
    shipped!("signout", LoadPolicy::SignedIn),
    shipped!("login", LoadPolicy::Named),
    shipped!("css", LoadPolicy::Requested),
    shipped!("js", LoadPolicy::Requested),
    shipped!("pdf", LoadPolicy::Requested),
    shipped!("office", LoadPolicy::Requested),
    shipped!("image", LoadPolicy::Requested),
];

pub fn find_by_name(name: impl AsRef<OsStr>) -> Option<&'static Shipped> {
    SHIPPED.iter().find(|shipped| name.as_ref() == shipped.name)
}

pub fn find_by_bytes(bytes: &[u8]) -> Option<&'static Shipped> {
    SHIPPED.iter().find(|shipped| shipped.bytes == bytes)
}
