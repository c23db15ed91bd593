//! The host's side of `wit/plugin.wit`, which documents each function.
//!
//! A plugin only ever borrows a resource, and only one of each type during a call. So the handles
//! carry nothing and there is nothing to drop: the data is in [`Imports`], where the caller put it.

use std::sync::Arc;
use std::time::SystemTime;

use crawlhost_model::link::{LinkKind, MAX_URL_BYTES, PluginRequest};
use crawlhost_util::clock::Time;
use crawlhost_util::format::clip;
use wasmtime::component::Resource;

use crate::batch::{LinkBatch, has_extension};
use crate::bindings::crawlhost::plugin::{host, types};
use crate::domains::links_per_domain;
use crate::evidence::{Comparison, Evidence};
use crate::kv::KvStore;
use crate::log::Log;
use crate::manifest::{Manifest, Setting};
use crate::output::{Check, Output, RawLink};
use crate::page::Page;

/// The most settings and types in a manifest, and the most extensions for each type.
const MAX_DECLARATIONS: usize = 256;

type PageHandle = Resource<types::Page>;
type OutputHandle = Resource<types::Output>;
type DocumentHandle = Resource<types::Document>;
type EvidenceHandle = Resource<types::Evidence>;
type BatchHandle = Resource<types::Batch>;
type ManifestHandle = Resource<types::Manifest>;

/// The data that an instance reads and writes through its imports.
pub struct Imports {
    pub page: Arc<Page>,
    /// The page's text, if that is not its body as it stands.
    pub decoded_text: String,
    pub output: Output,
    pub evidence: Evidence,
    pub batch: LinkBatch,
    pub manifest: Manifest,
    pub log: Arc<Log>,
    pub kv_store: Arc<KvStore>,
}

impl Imports {
    pub fn new(log: Arc<Log>, kv_store: Arc<KvStore>) -> Self {
        Self {
            page: Arc::default(),
            decoded_text: String::new(),
            output: Output::default(),
            evidence: Evidence::default(),
            batch: LinkBatch::default(),
            manifest: Manifest::default(),
            log,
            kv_store,
        }
    }
}

impl types::Host for Imports {}

impl host::Host for Imports {
    fn log(&mut self, level: host::Level, message: String) {
        self.log.write(level, &message);
    }

    fn load(&mut self, key: String) -> Option<Vec<u8>> {
        self.kv_store.load(&key)
    }

    fn save(&mut self, key: String, value: Vec<u8>) -> Result<(), String> {
        self.kv_store.save(key, value)
    }
}

impl types::HostPage for Imports {
    fn url(&mut self, _: PageHandle) -> String {
        self.page.url.clone()
    }

    fn status(&mut self, _: PageHandle) -> u16 {
        self.page.status
    }

    fn mime(&mut self, _: PageHandle) -> String {
        self.page.mime.clone()
    }

    fn found_as(&mut self, _: PageHandle) -> String {
        self.page.found_as.name_for_plugins().into()
    }

    fn agent(&mut self, _: PageHandle) -> String {
        self.page.agent.clone()
    }

    fn header(&mut self, _: PageHandle, name: String) -> Vec<String> {
        let values = self.page.headers.get_all(name.as_str()).into_iter();
        values
            .map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
            .collect()
    }

    fn size(&mut self, _: PageHandle) -> u64 {
        self.page.body.len() as u64
    }

    fn read(&mut self, _: PageHandle, offset: u64, length: u64) -> Vec<u8> {
        let body = &self.page.body;
        let clamp = |position: u64| position.min(body.len() as u64) as usize;
        body[clamp(offset)..clamp(offset.saturating_add(length))].to_vec()
    }

    /// The `page_text` module links a faster function in place of this one.
    fn text(&mut self, _: PageHandle, declared: Option<String>) -> String {
        self.page.text(declared.as_deref()).into_owned()
    }

    fn data(&mut self, _: PageHandle) -> Option<String> {
        self.page.data.clone()
    }

    fn drop(&mut self, _: PageHandle) -> wasmtime::Result<()> {
        Ok(())
    }
}

impl types::HostOutput for Imports {
    fn wants_content(&mut self, _: OutputHandle) -> bool {
        self.output.wants.content
    }

    fn wants_links(&mut self, _: OutputHandle, kind: String) -> bool {
        LinkKind::from_plugin(&kind).is_some_and(|kind| self.output.wants.links(kind))
    }

    fn set_base(&mut self, _: OutputHandle, href: String) {
        self.output.base = Some(clip(&href, 2 * MAX_URL_BYTES).into());
    }

    fn add_links(&mut self, _: OutputHandle, kind: String, links: Vec<RawLink>) {
        self.output.add_links(&kind, links);
    }

    fn set_title(&mut self, _: OutputHandle, title: String) {
        self.output.set_title(title);
    }

    fn set_words(&mut self, _: OutputHandle, text: String) {
        self.output.words = Some(text.into());
    }

    fn set_content(&mut self, _: OutputHandle, text: String, markdown: Option<String>) {
        self.output.content = Some(text);
        self.output.markdown = markdown;
    }

    fn set_anchors(&mut self, _: OutputHandle, anchors: Vec<Option<String>>) {
        self.output.set_anchors(anchors);
    }

    fn set_field(&mut self, _: OutputHandle, name: String, json: String) {
        self.output.set_field(name, &json);
    }

    fn add_directive(&mut self, _: OutputHandle, directive: String) {
        self.output.add_directive(&directive);
    }

    fn set_quality(&mut self, _: OutputHandle, quality: f32) {
        self.output.set_quality(quality);
    }

    fn recurrence(&mut self, _: OutputHandle, blocks: Vec<u64>) -> Vec<f32> {
        self.output.add_blocks(&blocks);
        match &self.page.template {
            Some(template) => blocks.iter().map(|block| template.share(*block)).collect(),
            None => Vec::new(),
        }
    }

    fn wants_records(&mut self, _: OutputHandle) -> bool {
        self.output.wants.records
    }

    fn add_record(&mut self, _: OutputHandle, kind: String, json: String) {
        self.output.add_record(kind, &json);
    }

    fn check(&mut self, _: OutputHandle, warning: String, has_passed: bool, everywhere: bool) {
        self.output.add_check(Check {
            warning,
            has_passed,
            is_expected_everywhere: everywhere,
        });
    }

    fn add_request(
        &mut self,
        _: OutputHandle,
        method: String,
        href: String,
        headers: Vec<(String, String)>,
        body: Vec<u8>,
        data: String,
    ) {
        let request = PluginRequest {
            method,
            headers,
            body,
            data,
        };
        self.output.add_request(&href, request);
    }

    fn drop(&mut self, _: OutputHandle) -> wasmtime::Result<()> {
        Ok(())
    }
}

/// A document is an analyser's read-only view of the output so far.
impl types::HostDocument for Imports {
    fn title(&mut self, _: DocumentHandle) -> String {
        self.output.title.clone().unwrap_or_default()
    }

    fn words(&mut self, _: DocumentHandle) -> String {
        self.output.words().into()
    }

    fn links(&mut self, _: DocumentHandle, kind: String) -> Vec<RawLink> {
        let links = self.output.links.iter();
        links
            .filter(|(link_kind, _)| link_kind.name() == kind)
            .map(|(_, link)| link.clone())
            .collect()
    }

    fn words_size(&mut self, _: DocumentHandle) -> u64 {
        self.output.words().len() as u64
    }

    fn read_words(&mut self, _: DocumentHandle, offset: u64, length: u64) -> String {
        part_of(self.output.words(), offset, length)
    }

    fn content_size(&mut self, _: DocumentHandle) -> u64 {
        self.output.content_or_words().len() as u64
    }

    fn read_content(&mut self, _: DocumentHandle, offset: u64, length: u64) -> String {
        part_of(self.output.content_or_words(), offset, length)
    }

    fn link_count(&mut self, _: DocumentHandle, kind: String) -> u32 {
        let kind = LinkKind::from_plugin(&kind);
        let links = self.output.links.iter();
        links
            .filter(|(link_kind, _)| Some(*link_kind) == kind)
            .count() as u32
    }

    fn links_per_domain(&mut self, _: DocumentHandle) -> Vec<u32> {
        links_per_domain(&self.page.url, &self.output.links)
    }

    fn drop(&mut self, _: DocumentHandle) -> wasmtime::Result<()> {
        Ok(())
    }
}

/// Copies a range of bytes. An end that falls within a character moves back to its start.
fn part_of(text: &str, offset: u64, length: u64) -> String {
    let clamp = |position: u64| text.floor_char_boundary(position.min(text.len() as u64) as usize);
    text[clamp(offset)..clamp(offset.saturating_add(length))].into()
}

impl types::HostEvidence for Imports {
    fn stage(&mut self, _: EvidenceHandle) -> String {
        let is_export = self.evidence.is_export;
        if is_export { "export" } else { "crawl" }.into()
    }

    fn link_text(&mut self, _: EvidenceHandle) -> String {
        self.evidence.link_text.clone()
    }

    fn directives(&mut self, _: EvidenceHandle) -> Vec<String> {
        self.output.directives.clone()
    }

    fn content(&mut self, _: EvidenceHandle) -> String {
        self.output.content_or_words().into()
    }

    fn template_size(&mut self, _: EvidenceHandle) -> u64 {
        self.evidence.template_size as u64
    }

    fn own_size(&mut self, _: EvidenceHandle) -> u64 {
        self.evidence.own_size as u64
    }

    fn has(&mut self, _: EvidenceHandle, fact: String) -> bool {
        self.evidence.has(&fact)
    }

    fn earlier(&mut self, _: EvidenceHandle) -> Option<Comparison> {
        self.evidence.earlier.clone()
    }

    fn original(&mut self, _: EvidenceHandle) -> Option<Comparison> {
        self.evidence.original.clone()
    }

    fn drop(&mut self, _: EvidenceHandle) -> wasmtime::Result<()> {
        Ok(())
    }
}

impl types::HostBatch for Imports {
    fn size(&mut self, _: BatchHandle) -> u32 {
        self.batch.rows.len() as u32
    }

    fn urls(&mut self, _: BatchHandle) -> Vec<String> {
        self.batch.column(|link| link.address().into())
    }

    fn kinds(&mut self, _: BatchHandle) -> Vec<String> {
        self.batch
            .column(|link| link.kind.name_for_plugins().into())
    }

    fn depths(&mut self, _: BatchHandle) -> Vec<u32> {
        self.batch.column(|link| link.provenance.depth.into())
    }

    fn texts(&mut self, _: BatchHandle) -> Vec<String> {
        self.batch.column(|link| link.text.clone())
    }

    fn attribute(&mut self, _: BatchHandle, name: String) -> Vec<Option<String>> {
        // The WIT promises URLs without a fragment, so a hash route comes as an attribute.
        if name == "crawlhost:route" {
            return self.batch.column(|link| link.parts().route.map(Into::into));
        }
        self.batch
            .column(|link| link.attribute(&name).map(Into::into))
    }

    fn claimed(&mut self, _: BatchHandle) -> Vec<bool> {
        self.batch
            .column(|link| has_extension(&link.url, &self.batch.claimed_extensions))
    }

    fn in_links(&mut self, _: BatchHandle) -> Vec<u32> {
        let ranks = self.batch.ranks.as_ref();
        self.batch
            .column(|link| ranks.map_or(0, |ranks| ranks.estimate(&link.url).in_links))
    }

    fn ranks(&mut self, _: BatchHandle) -> Vec<f32> {
        let ranks = self.batch.ranks.as_ref();
        self.batch
            .column(|link| ranks.map_or(1.0, |ranks| ranks.estimate(&link.url).rank))
    }

    fn source_qualities(&mut self, _: BatchHandle) -> Vec<f32> {
        self.batch
            .column(|link| f32::from(link.quality.unwrap_or(255)) / 255.0)
    }

    fn histories(&mut self, _: BatchHandle) -> Vec<Vec<types::Visit>> {
        let now = Time::from(SystemTime::now());
        self.batch.column(|link| {
            link.previous
                .iter()
                .flat_map(|previous| previous.history.visits())
                .map(|visit| types::Visit {
                    age_seconds: (now - visit.at).as_secs_f64(),
                    changed: visit.changed,
                })
                .collect()
        })
    }

    fn drop(&mut self, _: BatchHandle) -> wasmtime::Result<()> {
        Ok(())
    }
}

impl types::HostManifest for Imports {
    fn identify(&mut self, _: ManifestHandle, name: String, version: String, about: String) {
        self.manifest.name = clip_description(&name);
        self.manifest.version = clip_description(&version);
        self.manifest.about = clip_description(&about);
    }

    fn add_setting(
        &mut self,
        _: ManifestHandle,
        name: String,
        help: String,
        default: Option<String>,
    ) {
        if self.manifest.settings.len() < MAX_DECLARATIONS {
            self.manifest.settings.push(Setting {
                name: clip_description(&name),
                help: clip_description(&help),
                default: default.map(|default| clip(&default, 64 << 10).into()),
            });
        }
    }

    fn add_type(&mut self, _: ManifestHandle, mime: String, extensions: Vec<String>) {
        if self.manifest.types.len() < MAX_DECLARATIONS {
            let extensions = extensions
                .iter()
                .take(MAX_DECLARATIONS)
                .map(|extension| normalise_type(extension))
                .collect();
            self.manifest
                .types
                .push((normalise_type(&mime), extensions));
        }
    }

    fn only_on_request(&mut self, _: ManifestHandle) {
        self.manifest.only_on_request = true;
    }

    fn add_url_pattern(&mut self, _: ManifestHandle, pattern: String) {
        self.manifest.urls.add(pattern);
    }

    fn drop(&mut self, _: ManifestHandle) -> wasmtime::Result<()> {
        Ok(())
    }
}

fn clip_description(text: &str) -> String {
    clip(text, 500).into()
}

/// Normalises a MIME type or a file extension: trimmed, in lower case, and with no leading dot.
fn normalise_type(text: &str) -> String {
    clip(text.trim().trim_start_matches('.'), 128).to_ascii_lowercase()
}
