//! Takes a page's screenshot and its thumbnail.

use std::time::Duration;

use anyhow::{Result, ensure};
use bytes::Bytes;

use super::open_page::OpenPage;
use crate::config::{MAX_SCREENSHOT_PIXELS, Screenshots, Viewport};
use crate::messages::{CaptureScreenshot, Clip, GetLayoutMetrics};

/// The browser cannot paint a higher picture in one piece.
const MAX_HEIGHT: u32 = 16_384;
const MAX_BYTES: usize = 10_000_000;
/// Pictures have their own time, so that a page which has used all of its time still gets them.
const TIMEOUT: Duration = Duration::from_secs(30);
/// As in Browsertrix, a thumbnail is 640 by 360.
const THUMBNAIL_WIDTH: u32 = 640;

/// Takes the pictures that the settings ask for. A failure costs only them, and not the page.
pub fn add_to_rendering(page: &mut OpenPage) {
    if page.config.screenshots == Screenshots::Off {
        return;
    }
    page.add_time(TIMEOUT);
    if let Err(error) = take_pictures(page) {
        page.warn(format!("a picture of it could not be taken: {error:#}"));
    }
}

fn take_pictures(page: &mut OpenPage) -> Result<()> {
    let config = page.config;
    let Viewport { width, height } = config.viewport;
    let is_full_page = config.screenshots == Screenshots::Full;
    let mut wanted_height = height;
    if is_full_page {
        let page_height = page.call(&GetLayoutMetrics {})?.css_content_size.height;
        wanted_height = height.max(page_height as u32);
    }

    let mut kept_height = wanted_height
        .min(MAX_HEIGHT)
        .min(MAX_SCREENSHOT_PIXELS / width.max(1));
    let mut png = capture(page, "png", kept_height, 1.0)?;
    while png.len() > MAX_BYTES {
        kept_height /= 2;
        ensure!(kept_height > 0, "it is too large");
        png = capture(page, "png", kept_height, 1.0)?;
    }
    let rendering = page.rendering();
    if kept_height < wanted_height {
        rendering.warnings.push(format!(
            "the screenshot has only the top {kept_height} of {wanted_height} pixels"
        ));
    }
    rendering.screenshot = Some(png);
    rendering.is_full_page = is_full_page;

    let scale = f64::from(THUMBNAIL_WIDTH) / f64::from(width);
    let thumbnail = capture(page, "jpeg", width * 9 / 16, scale)?;
    page.rendering().thumbnail = Some(thumbnail);
    Ok(())
}

/// Takes a picture of the page's top `height` pixels.
fn capture(page: &mut OpenPage, format: &'static str, height: u32, scale: f64) -> Result<Bytes> {
    let viewport = page.config.viewport;
    let captured = page.call(&CaptureScreenshot {
        format,
        clip: Clip {
            x: 0,
            y: 0,
            width: viewport.width,
            height,
            scale,
        },
        capture_beyond_viewport: height > viewport.height,
    })?;
    let picture = data_encoding::BASE64.decode(captured.data.as_bytes())?;
    Ok(picture.into())
}
