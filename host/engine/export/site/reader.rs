//! Parses the captures of one site, with that site's template.

use std::sync::{Arc, Mutex, MutexGuard};

use crawlhost_archive::Capture;
use crawlhost_plugin::{Template, Wants};
use crawlhost_util::sync::lock;

use super::survey::Survey;
use crate::export::context::ExportContext;
use crate::export::row::ExportedCapture;
use crate::process::Parser;

/// What one thread needs to compare a page with others of its site.
pub struct SiteReader<'a> {
    pub context: &'a ExportContext,
    pub survey: &'a Mutex<Survey>,
    pub site: u64,
    pub template: Option<Arc<Template>>,
    pub parser: &'a mut Parser,
}

impl SiteReader<'_> {
    pub fn parse(&mut self, capture: Capture, wants: Wants) -> ExportedCapture {
        self.context
            .parse(capture, self.parser, wants, self.template.clone())
    }

    /// Locks the survey, which all threads share.
    pub fn survey(&self) -> MutexGuard<'_, Survey> {
        lock(self.survey)
    }
}
