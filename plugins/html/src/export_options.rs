//! The plugin's settings, all of which are about an export.

use crawlhost_sdk::{Result, Settings};

use crate::selectors::Selectors;

#[derive(Default)]
pub struct ExportOptions {
    pub selectors: Selectors,
    /// Whether all of the visible page takes the place of its main content.
    pub is_whole: bool,
    /// Whether to set the field `html`.
    pub wants_markup: bool,
    /// Whether to set the fields `meta` and `favicon`.
    pub wants_meta: bool,
    /// Whether to set the field `images`.
    pub wants_images: bool,
}

impl ExportOptions {
    pub fn new(settings: &Settings) -> Result<Self> {
        Ok(Self {
            selectors: Selectors::new(settings)?,
            is_whole: settings.require("whole")?,
            wants_markup: settings.require("markup")?,
            wants_meta: settings.require("meta")?,
            wants_images: settings.require("images")?,
        })
    }
}
