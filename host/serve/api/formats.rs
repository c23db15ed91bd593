//! The option `formats`: what a document is to have.

use crawlhost_render::{Screenshots, Viewport};
use crawlhost_util::format::{clip, suggestion};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::fields::{Fields, NEEDS_MODEL};
use crate::error::{ApiError, ApiResult};

const NAMES: [&str; 6] = [
    "markdown",
    "html",
    "rawHtml",
    "links",
    "images",
    "screenshot",
];

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Formats {
    pub markdown: bool,
    pub html: bool,
    pub raw_html: bool,
    pub links: bool,
    pub images: bool,
    pub screenshot: Screenshots,
    pub viewport: Option<Viewport>,
}

impl Formats {
    pub fn read(fields: &mut Fields) -> ApiResult<Self> {
        let mut formats = Self::default();
        let given: Vec<Value> = fields.list("formats")?.unwrap_or_default();
        formats.markdown = given.is_empty();
        for value in given {
            formats.add(fields.nested("formats", value, "type")?)?;
        }
        Ok(formats)
    }

    fn add(&mut self, mut format: Fields) -> ApiResult<()> {
        let name: String = format.require("type")?;
        match name.as_str() {
            "markdown" => self.markdown = true,
            "html" => self.html = true,
            "rawHtml" => self.raw_html = true,
            "links" => self.links = true,
            "images" => self.images = true,
            "screenshot" => self.add_screenshot(&mut format)?,
            "screenshot@fullPage" => self.screenshot = Screenshots::Full,
            "json" | "extract" | "summary" | "query" | "question" | "highlights" | "branding" => {
                return Err(ApiError::unsupported(
                    format!("the format {name}"),
                    NEEDS_MODEL,
                ));
            }
            other => {
                let other = clip(other, 100);
                let reason = format!("the formats are {}", NAMES.join(", "));
                let mut error = ApiError::unsupported(format!("the format {other}"), &reason);
                error.message += &suggestion(other, NAMES);
                return Err(error);
            }
        }
        format.finish()
    }

    fn add_screenshot(&mut self, format: &mut Fields) -> ApiResult<()> {
        self.screenshot = match format.take("fullPage")? {
            Some(true) => Screenshots::Full,
            _ => Screenshots::Viewport,
        };
        // A PNG is as good as any quality that can be asked for.
        format.ignore(&["quality"]);
        if let Some(value) = format.take("viewport")? {
            let mut size = format.nested("viewport", value, "")?;
            let viewport = Viewport::new(size.require("width")?, size.require("height")?);
            self.viewport = Some(viewport.map_err(|problem| format.invalid("viewport", &problem))?);
            size.finish()?;
        }
        Ok(())
    }
}
