//! The host's side of `wit/plugin.wit`.
//!
//! A plugin only ever borrows a resource, and only one of each type during a call. So handles carry
//! nothing: the data lies in the store, where the caller put it.

use std::sync::Arc;

use crawlhost_model::link::{LinkKind, MAX_URL_BYTES};
use crawlhost_util::clock::Time;
use crawlhost_util::format::clip;
use wasmtime::component::Resource;

use crate::bindings::crawlhost::plugin::{host, types};
use crate::data::{LinkBatch, Output, Page, RawLink};
use crate::kv::KvStore;
use crate::log::Log;
use crate::version::{Manifest, Setting};

/// Per manifest, for settings, types and each type's extensions.
const MAX_DECLARATIONS: usize = 256;

pub struct Imports {
    pub page: Arc<Page>,
    pub output: Output,
    pub batch: LinkBatch,
    pub manifest: Manifest,
    pub log: Arc<Log>,
    pub saved: Arc<KvStore>,
}

impl Imports {
    pub fn new(log: Arc<Log>, saved: Arc<KvStore>) -> Self {
        let (page, output, batch, manifest) = Default::default();
        Self {
            page,
            output,
            batch,
            manifest,
            log,
            saved,
        }
    }
}

impl types::Host for Imports {}

impl host::Host for Imports {
    fn log(&mut self, level: host::Level, message: String) {
        self.log.write(level, &message);
    }

    fn load(&mut self, key: String) -> Option<Vec<u8>> {
        self.saved.load(&key)
    }

    fn save(&mut self, key: String, value: Vec<u8>) -> Result<(), String> {
        self.saved.save(key, value)
    }
}

/// Implements a resource's trait, adding the handle parameter and the `drop` that nothing needs.
macro_rules! resource {
    ($trait:ident for $type:ident: $(fn $name:ident($this:ident $(, $arg:ident: $ty:ty)*) $(-> $result:ty)? $body:block)*) => {
        impl types::$trait for Imports {
            $(fn $name(&mut self, _: Resource<types::$type> $(, $arg: $ty)*) $(-> $result)? {
                let $this = self;
                $body
            })*

            fn drop(&mut self, _: Resource<types::$type>) -> wasmtime::Result<()> {
                Ok(())
            }
        }
    };
}

resource! { HostPage for Page:
    fn url(it) -> String { it.page.url.clone() }
    fn status(it) -> u16 { it.page.status }
    fn mime(it) -> String { it.page.mime.clone() }
    fn found_as(it) -> String { it.page.found_as.name_for_plugins().into() }
    fn agent(it) -> String { it.page.agent.clone() }
    fn header(it, name: String) -> Vec<String> {
        let values = it.page.headers.get_all(name.as_str()).into_iter();
        values.map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned()).collect()
    }
    fn size(it) -> u64 { it.page.body.len() as u64 }
    fn read(it, offset: u64, length: u64) -> Vec<u8> {
        let within = |position: u64| position.min(it.page.body.len() as u64) as usize;
        it.page.body[within(offset)..within(offset.saturating_add(length))].to_vec()
    }
    fn text(it, declared: Option<String>) -> String { it.page.text(declared.as_deref()).into_owned() }
}

resource! { HostOutput for Output:
    fn wants_content(it) -> bool { it.output.wants.content }
    fn wants_links(it, kind: String) -> bool { LinkKind::from_plugin(&kind).is_some_and(|kind| it.output.wants.links(kind)) }
    fn set_base(it, href: String) { it.output.base = Some(clip(&href, 2 * MAX_URL_BYTES).into()) }
    fn add_links(it, kind: String, links: Vec<RawLink>) { it.output.add_links(&kind, links) }
    fn set_title(it, title: String) { it.output.set_title(title) }
    fn set_words(it, text: String) { it.output.words = Some(text.into()) }
    fn set_content(it, text: String, markdown: Option<String>) {
        (it.output.content, it.output.markdown) = (Some(text), markdown)
    }
    fn set_field(it, name: String, json: String) { it.output.set_field(name, &json) }
    fn add_directive(it, directive: String) { it.output.add_directive(&directive) }
    fn set_quality(it, quality: f32) { it.output.set_quality(quality) }
}

resource! { HostDocument for Document:
    fn title(it) -> String { it.output.title.clone().unwrap_or_default() }
    fn words(it) -> String { it.output.words().into() }
    fn links(it, kind: String) -> Vec<RawLink> {
        it.output.links.iter().filter(|(found, _)| found.name() == kind).map(|(_, link)| link.clone()).collect()
    }
    fn words_size(it) -> u64 { it.output.words().len() as u64 }
    fn read_words(it, offset: u64, length: u64) -> String {
        let words = it.output.words();
        let within = |position: u64| words.floor_char_boundary(position.min(words.len() as u64) as usize);
        words[within(offset)..within(offset.saturating_add(length))].into()
    }
    fn link_count(it, kind: String) -> u32 {
        let kind = LinkKind::from_plugin(&kind);
        it.output.links.iter().filter(|(found, _)| Some(*found) == kind).count() as u32
    }
    fn links_per_domain(it) -> Vec<u32> { crate::domains::links_per_domain(&it.page.url, &it.output.links) }
}

resource! { HostBatch for Batch:
    fn size(it) -> u32 { it.batch.rows.len() as u32 }
    fn urls(it) -> Vec<String> { it.batch.column(|link| link.url.clone()) }
    fn kinds(it) -> Vec<String> { it.batch.column(|link| link.kind.name_for_plugins().into()) }
    fn depths(it) -> Vec<u32> { it.batch.column(|link| link.provenance.depth.into()) }
    fn texts(it) -> Vec<String> { it.batch.column(|link| link.text.clone()) }
    fn attribute(it, name: String) -> Vec<Option<String>> { it.batch.column(|link| link.attribute(&name).map(Into::into)) }
    fn claimed(it) -> Vec<bool> { it.batch.column(|link| crate::set::claims(&it.batch.claimed, &link.url)) }
    fn in_links(it) -> Vec<u32> {
        it.batch.column(|link| it.batch.ranks.as_ref().map_or(0, |ranks| ranks.of(&link.url).in_links))
    }
    fn ranks(it) -> Vec<f32> {
        it.batch.column(|link| it.batch.ranks.as_ref().map_or(1.0, |ranks| ranks.of(&link.url).rank))
    }
    fn source_qualities(it) -> Vec<f32> { it.batch.column(|link| f32::from(link.quality.unwrap_or(255)) / 255.0) }
    fn histories(it) -> Vec<Vec<types::Visit>> {
        let now = Time::from(std::time::SystemTime::now());
        it.batch.column(|link| {
            let visits = link.previous.iter().flat_map(|previous| previous.history.visits());
            visits.map(|visit| types::Visit { age_seconds: (now - visit.at).as_secs_f64(), changed: visit.changed }).collect()
        })
    }
}

fn short(text: &str) -> String {
    clip(text, 500).into()
}

resource! { HostManifest for Manifest:
    fn identify(it, name: String, version: String, about: String) {
        (it.manifest.name, it.manifest.version, it.manifest.about) = (short(&name), short(&version), short(&about))
    }
    fn add_setting(it, name: String, help: String, default: Option<String>) {
        if it.manifest.settings.len() < MAX_DECLARATIONS {
            let default = default.map(|default| clip(&default, 64 << 10).into());
            it.manifest.settings.push(Setting { name: short(&name), help: short(&help), default });
        }
    }
    fn add_type(it, mime: String, extensions: Vec<String>) {
        if it.manifest.types.len() < MAX_DECLARATIONS {
            let tidy = |text: &str| clip(text.trim().trim_start_matches('.'), 128).to_ascii_lowercase();
            let extensions = extensions.iter().take(MAX_DECLARATIONS).map(|extension| tidy(extension)).collect();
            it.manifest.types.push((tidy(&mime), extensions));
        }
    }
    fn only_on_request(it) { it.manifest.only_on_request = true }
}
