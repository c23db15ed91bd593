//! The SDK, with a `plugin!` that exports the plugin to Rust.
//!
//! A shipped plugin is a `cdylib` with no public item. Each manifest beside this crate builds one's
//! source as a library instead, against this in place of the SDK.

pub use crawlhost_sdk::*;

#[macro_export]
macro_rules! plugin {
    ($plugin:ty: Handler $(, $other:ident)*) => {
        pub fn handler() -> impl $crate::Handler {
            $crate::testing::start::<$plugin>(&[]).expect("the defaults are valid")
        }
    };
    ($plugin:ty: Analyser) => {
        pub fn analyser(
            settings: &[(&str, &str)],
        ) -> $crate::Result<impl $crate::Analyser + use<>> {
            $crate::testing::start::<$plugin>(settings)
        }
    };
}
