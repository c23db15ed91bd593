//! Gives a plugin its page's text without an extra copy.
//!
//! The generated binding must return a `String`, which wasmtime then copies again. That costs about
//! 4% of a crawl's CPU, mostly because the `String` lacks the body's `COPY_OFFSET`.

use std::borrow::Cow;

use wasmtime::StoreContextMut;
use wasmtime::component::{Linker, Resource};

use crate::bindings::crawlhost::plugin::types;
use crate::imports::Imports;
use crate::sandbox::Sandbox;

/// Replaces the generated `page.text` in a linker.
pub fn add_to_linker(linker: &mut Linker<Sandbox>) -> wasmtime::Result<()> {
    linker
        .allow_shadowing(true)
        .instance("crawlhost:plugin/types@1.1.0")?
        .func_wrap("[method]page.text", lend_text)
}

fn lend_text(
    mut store: StoreContextMut<Sandbox>,
    (_, declared): (Resource<types::Page>, Option<String>),
) -> wasmtime::Result<(&'static str,)> {
    let Imports {
        page, decoded_text, ..
    } = &mut store.data_mut().imports;
    let text: &str = match page.text(declared.as_deref()) {
        Cow::Borrowed(text) => text,
        Cow::Owned(text) => {
            *decoded_text = text;
            decoded_text
        }
    };
    // SAFETY: wasmtime copies the text into the plugin and keeps no reference. The only code that
    // runs before then is the plugin's allocator, which may call no import. So neither the page nor
    // `decoded_text` can change.
    let text: &'static str = unsafe { &*std::ptr::from_ref(text) };
    Ok((text,))
}
