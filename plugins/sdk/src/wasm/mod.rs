//! The bindings, and what `plugin!` expands to. None of this is for use by hand, or stable.

mod exports;

pub use exports::Exported;

/// The bindings for what a plugin imports, which all roles share.
mod imports {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package crawlhost:sdk;
            world imports { import crawlhost:plugin/types@1.1.0; import crawlhost:plugin/host@1.1.0; }",
        world: "crawlhost:sdk/imports",
        ownership: Borrowing { duplicate_if_necessary: true },
        generate_all,
    });
}

pub(crate) mod sys {
    pub use super::imports::crawlhost::plugin::host::*;
    pub use super::imports::crawlhost::plugin::types::*;
}

/// Generates the bindings for one exported interface.
///
/// Each export has a world of its own. The component's world is the union of those that `plugin!`
/// names, which is how it exports some roles and not others.
macro_rules! role {
    ($module:ident, $wit:literal, $world:literal, $export_name:literal, $export:ident) => {
        // Named after the trait, so that `plugin!` can use one word for both.
        #[allow(non_snake_case)]
        pub mod $module {
            wit_bindgen::generate!({
                path: "wit",
                inline: $wit,
                world: $world,
                with: { "crawlhost:plugin/types@1.1.0": crate::wasm::imports::crawlhost::plugin::types },
                generate_all,
                pub_export_macro: true,
                export_macro_name: $export_name,
            });
            pub use $export as export;
        }
    };
}

role!(
    Lifecycle,
    "package crawlhost:sdk; world lifecycle { export crawlhost:plugin/lifecycle@1.1.0; }",
    "crawlhost:sdk/lifecycle",
    "export_lifecycle",
    export_lifecycle
);
role!(
    Handler,
    "package crawlhost:sdk; world handler { export crawlhost:plugin/handler@1.1.0; }",
    "crawlhost:sdk/handler",
    "export_handler",
    export_handler
);
role!(
    Analyser,
    "package crawlhost:sdk; world analyser { export crawlhost:plugin/analyser@1.1.0; }",
    "crawlhost:sdk/analyser",
    "export_analyser",
    export_analyser
);
role!(
    Classifier,
    "package crawlhost:sdk; world classifier { export crawlhost:plugin/classifier@1.1.0; }",
    "crawlhost:sdk/classifier",
    "export_classifier",
    export_classifier
);
role!(
    Filter,
    "package crawlhost:sdk; world filter { export crawlhost:plugin/url-filter@1.1.0; }",
    "crawlhost:sdk/filter",
    "export_filter",
    export_filter
);
role!(
    Prioritizer,
    "package crawlhost:sdk; world prioritizer { export crawlhost:plugin/prioritizer@1.1.0; }",
    "crawlhost:sdk/prioritizer",
    "export_prioritizer",
    export_prioritizer
);
role!(
    Recrawler,
    "package crawlhost:sdk; world recrawler { export crawlhost:plugin/recrawler@1.1.0; }",
    "crawlhost:sdk/recrawler",
    "export_recrawler",
    export_recrawler
);
