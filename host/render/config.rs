//! The settings of the browser and its tabs.

use std::fmt;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use regex::RegexSet;
use serde::{Deserialize, Serialize};

use crate::slots::BrowserSlots;

/// The most pixels in a screenshot. That is a page 16,384 high at the default width.
pub const MAX_SCREENSHOT_PIXELS: u32 = 1280 * 16_384;

/// How to run the browser, and the limits on each page.
#[derive(Clone)]
pub struct RenderConfig {
    /// The browser's executable.
    pub program: PathBuf,
    /// Whether the browser runs with its own sandbox.
    pub has_sandbox: bool,
    /// How many pages are rendered at once.
    pub tabs: usize,
    /// The time limit for a page, not counting its waits for subresources.
    pub timeout: Duration,
    pub user_agent: String,
    /// Whether the crawl archives images, fonts and media.
    pub assets: bool,
    /// The size limit, in bytes, for a DOM and for a decoded subresource.
    pub max_size: usize,
    /// Whether to scroll, unfold, press "load more" and dismiss dialogs.
    pub has_behaviours: bool,
    /// The URLs to which the user says that a POST only reads.
    pub allowed_posts: RegexSet,
    pub screenshots: Screenshots,
    pub viewport: Viewport,
    /// A CSS selector. A page stays open until that matches, or until `timeout`.
    pub wait_for: Option<String>,
    /// The least time that a page gets after it has loaded. It does not count towards `timeout`.
    pub render_wait: Duration,
    /// A limit on browsers that this crawl shares with others.
    pub browser_slots: Option<Arc<BrowserSlots>>,
}

impl RenderConfig {
    /// Whether pages get their images and fonts, which their text does not need.
    pub(crate) fn loads_images(&self) -> bool {
        self.assets || self.screenshots != Screenshots::Off
    }

    /// Returns the size of the longest value that the browser may have to send, as JSON.
    pub(crate) fn max_reply_bytes(&self) -> usize {
        // JSON may spend six bytes on a character, and a PNG in Base64 as many on a pixel.
        let pixels = match self.screenshots {
            Screenshots::Off => 0,
            Screenshots::Full | Screenshots::Viewport => MAX_SCREENSHOT_PIXELS as usize,
        };
        self.max_size.max(pixels).saturating_mul(6)
    }
}

/// What to keep a picture of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Screenshots {
    #[default]
    Off,
    /// The page from its top to its end.
    Full,
    /// What a reader sees without scrolling.
    Viewport,
}

/// The size of a tab, in CSS pixels. As text it is `1280x800`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Viewport {
    pub width: u32,
    pub height: u32,
}

impl Viewport {
    const SIDES: RangeInclusive<u32> = 100..=4096;

    /// Returns the viewport, or why a tab cannot have that size.
    pub fn new(width: u32, height: u32) -> Result<Self, String> {
        if Self::SIDES.contains(&width) && Self::SIDES.contains(&height) {
            return Ok(Self { width, height });
        }
        Err(format!(
            "a viewport cannot be {width}x{height}; give {} to {} pixels for each side",
            Self::SIDES.start(),
            Self::SIDES.end()
        ))
    }
}

impl Default for Viewport {
    fn default() -> Self {
        Self {
            width: 1280,
            height: 1024,
        }
    }
}

impl FromStr for Viewport {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some((width, height)) = text.split_once(['x', 'X', '×', ','])
            && let (Ok(width), Ok(height)) = (width.trim().parse(), height.trim().parse())
        {
            return Self::new(width, height);
        }
        Err(format!(
            "'{text}' is not a width and a height; write it like 1280x800"
        ))
    }
}

impl fmt::Display for Viewport {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}

impl TryFrom<String> for Viewport {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Viewport> for String {
    fn from(viewport: Viewport) -> Self {
        viewport.to_string()
    }
}
