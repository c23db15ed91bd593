//! Write crawlhost plugins in Rust.
//!
//! A plugin is a type that implements [`Plugin`] and the trait of each role that it fills:
//! [`Handler`], [`Analyser`], [`Classifier`], [`Filter`], [`Prioritizer`] or [`Recrawler`].
//! [`plugin!`] exports it.
//!
//! ```
//! use crawlhost_sdk::{Handler, Kind, Manifest, Output, Page, Plugin, Result, Settings};
//!
//! struct Ics;
//!
//! impl Plugin for Ics {
//!     fn manifest() -> Manifest {
//!         Manifest::new("ics", "1.0.0", "Follows the links of calendars").handles("text/calendar", &["ics"])
//!     }
//!
//!     fn new(_: &Settings) -> Result<Self> {
//!         Ok(Ics)
//!     }
//! }
//!
//! impl Handler for Ics {
//!     fn handle(&mut self, page: &Page, out: &mut Output) -> Result {
//!         for url in page.text().lines().filter_map(|line| line.strip_prefix("URL:")) {
//!             out.add_link(Kind::Page, url);
//!         }
//!         Ok(())
//!     }
//! }
//!
//! crawlhost_sdk::plugin!(Ics: Handler);
//!
//! // The same code runs natively, in `cargo test`.
//! use crawlhost_sdk::testing::FakePage;
//! let found = FakePage::new("text/calendar", "URL:/party").handle(&mut Ics).unwrap();
//! assert_eq!(found.hrefs(Kind::Page), ["/party"]);
//! ```
//!
//! Build the crate as a `cdylib` for `wasm32-wasip2` or `wasm32-unknown-unknown`.
//!
//! The host may run several instances of a plugin, and replaces one that traps. So fields suit
//! settings and caches, and what must last belongs in [`state`].

#![warn(missing_docs)]

mod candidate;
mod error;
mod evidence;
mod field;
mod link;
pub mod log;
mod manifest;
mod output;
mod page;
mod record;
mod request;
mod roles;
mod settings;
pub mod state;
#[cfg(not(target_arch = "wasm32"))]
pub mod testing;
#[cfg(target_arch = "wasm32")]
#[doc(hidden)]
pub mod wasm;

// `sys` is the host: the generated bindings in Wasm, and a fake with the same signatures elsewhere.
// The rest of the crate is written once, against either.
#[cfg(not(target_arch = "wasm32"))]
use testing::sys;
#[cfg(target_arch = "wasm32")]
use wasm::sys;

pub use candidate::{Candidate, Visit};
pub use error::{Error, Result};
pub use evidence::{Class, Comparison, Evidence, Fact};
pub use field::Field;
pub use link::{Kind, Link};
pub use manifest::Manifest;
pub use output::{NewLink, Output};
pub use page::{Document, Page};
pub use record::{Expected, Record};
pub use request::Request;
pub use roles::{Analyser, Classifier, Filter, Handler, Plugin, Prioritizer, Recrawler, Verdict};
pub use settings::Settings;

/// Exports a type as this crate's plugin, in the roles named and no others.
///
/// Call it once, as in `plugin!(Ics: Handler, Analyser)`. Outside Wasm it only checks that the type
/// implements those roles.
#[macro_export]
macro_rules! plugin {
    ($plugin:ty: $($role:ident),+ $(,)?) => {
        const _: () = {
            fn fills_its_roles<P: $($crate::$role +)+>() {}
            let _ = fills_its_roles::<$plugin>;
        };

        #[cfg(target_arch = "wasm32")]
        const _: () = {
            type __Exported = $crate::wasm::Exported<$plugin>;
            $crate::wasm::Lifecycle::export!(__Exported with_types_in $crate::wasm::Lifecycle);
            $($crate::wasm::$role::export!(__Exported with_types_in $crate::wasm::$role);)+
        };
    };
}
