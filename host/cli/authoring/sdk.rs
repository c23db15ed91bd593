//! The SDK and the WIT, as files to copy into a new project. The SDK is on no registry.
//!
//! `sdk/` holds symlinks into `plugins/sdk`, because `cargo package` leaves out any folder that has a
//! `Cargo.toml`.

pub const WIT: &str = include_str!("../../../wit/plugin.wit");

macro_rules! sources {
    ($($path:literal,)*) => { &[$(($path, include_str!(concat!("sdk/src/", $path)))),*] };
}

const SOURCES: &[(&str, &str)] = sources![
    "candidate.rs",
    "error.rs",
    "field.rs",
    "lib.rs",
    "link.rs",
    "log.rs",
    "manifest.rs",
    "output.rs",
    "page.rs",
    "roles.rs",
    "settings.rs",
    "state.rs",
    "testing/mod.rs",
    "testing/page.rs",
    "testing/sys.rs",
    "testing/tests.rs",
    "testing/url.rs",
    "wasm/exports.rs",
    "wasm/mod.rs",
];

/// A crate that stands alone, by path and content.
pub fn files() -> Vec<(String, String)> {
    let mut manifest = include_str!("sdk/manifest.toml").to_owned();
    // `rust-version` ends in `version`, hence the line break.
    for (key, value) in [
        ("version", env!("CARGO_PKG_VERSION")),
        ("edition", "2024"),
        ("rust-version", env!("CARGO_PKG_RUST_VERSION")),
        ("license", env!("CARGO_PKG_LICENSE")),
    ] {
        manifest = manifest.replace(
            &format!("\n{key}.workspace = true"),
            &format!("\n{key} = \"{value}\""),
        );
    }
    let sources = SOURCES
        .iter()
        .map(|(path, text)| (format!("src/{path}"), (*text).into()));
    sources
        .chain([
            ("Cargo.toml".into(), manifest),
            ("wit/plugin.wit".into(), WIT.into()),
        ])
        .collect()
}
