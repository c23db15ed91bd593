//! The SDK and the WIT, as files to copy into a new project. The SDK is on no registry.
//!
//! `sdk/` holds symlinks into `plugins/sdk`, because `cargo package` leaves out any directory that
//! has a `Cargo.toml`.

pub const WIT: &str = include_str!("../../../wit/plugin.wit");

macro_rules! sources {
    ($($path:literal,)*) => { &[$(($path, include_str!(concat!("sdk/src/", $path)))),*] };
}

/// The path and text of each of the SDK's source files.
const SOURCES: &[(&str, &str)] = sources![
    "candidate.rs",
    "error.rs",
    "evidence.rs",
    "field.rs",
    "lib.rs",
    "link.rs",
    "log.rs",
    "manifest.rs",
    "output.rs",
    "page.rs",
    "record.rs",
    "request.rs",
    "roles.rs",
    "settings.rs",
    "state.rs",
    "testing/evidence.rs",
    "testing/mod.rs",
    "testing/page.rs",
    "testing/sys.rs",
    "testing/tests.rs",
    "testing/url.rs",
    "wasm/exports.rs",
    "wasm/mod.rs",
];

/// Returns the path and text of each file of the SDK, as a crate that needs no workspace.
pub fn files() -> Vec<(String, String)> {
    let mut files: Vec<_> = SOURCES
        .iter()
        .map(|(path, text)| (format!("src/{path}"), (*text).into()))
        .collect();
    files.push(("Cargo.toml".into(), standalone_manifest()));
    files.push(("wit/plugin.wit".into(), WIT.into()));
    files
}

/// Returns the SDK's `Cargo.toml`, with the values that it inherits from our workspace filled in.
fn standalone_manifest() -> String {
    let mut manifest = include_str!("sdk/manifest.toml").to_owned();
    // The patterns start with a line break, or `version` would also match `rust-version`.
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
    manifest
}
