//! The options for fetching and reading one page, which a scrape and both kinds of job share.

use std::collections::BTreeMap;
use std::time::Duration;

use crawlhost_render::Screenshots;
use crawlhost_util::format::clip;
use http::{HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::fields::{Fields, NEEDS_MODEL};
use super::formats::Formats;
use crate::error::{ApiError, ApiResult};
use crate::limits::{MAX_ITEM_BYTES, MAX_LIST_ITEMS, MAX_TIMEOUT, MAX_WAIT};

/// Values by name, in lower case. They may be secrets, so no message quotes one.
pub type Headers = BTreeMap<String, String>;

/// These say where a request goes and where it ends, which is not for a caller to decide.
const RESERVED_HEADERS: [&str; 8] = [
    "connection",
    "content-length",
    "expect",
    "host",
    "keep-alive",
    "te",
    "transfer-encoding",
    "upgrade",
];

pub struct ScrapeRequest {
    /// The URL as the caller wrote it.
    pub source: String,
    pub url: String,
    pub page: PageOptions,
}

impl ScrapeRequest {
    pub fn read(mut fields: Fields) -> ApiResult<Self> {
        let (source, url) = fields.url("url")?;
        let page = PageOptions::read(&mut fields)?;
        // Nothing of a scrape is kept in any case.
        fields.ignore(&["zeroDataRetention"]);
        fields.finish()?;
        Ok(Self { source, url, page })
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PageOptions {
    pub formats: Formats,
    /// True if navigation, header and footer are kept.
    pub is_whole: bool,
    pub select: Vec<String>,
    pub drop: Vec<String>,
    pub leaves_pdf_unread: bool,
    pub timeout: Option<Duration>,
    /// The least time that the page gets in the browser.
    pub wait: Duration,
    /// Selectors that must all match before the page is read.
    pub wait_for: Vec<String>,
    pub scrolls: bool,
    /// A job stores these apart, and sealed.
    #[serde(skip)]
    pub headers: Headers,
}

impl PageOptions {
    pub fn read(fields: &mut Fields) -> ApiResult<Self> {
        let mut page = Self {
            formats: Formats::read(fields)?,
            is_whole: fields.take("onlyMainContent")? == Some(false),
            select: fields.texts("includeTags")?,
            drop: fields.texts("excludeTags")?,
            leaves_pdf_unread: !reads_pdf(fields)?,
            timeout: fields.millis("timeout", 1, MAX_TIMEOUT)?,
            wait: fields.millis("waitFor", 0, MAX_WAIT)?.unwrap_or_default(),
            headers: read_headers(fields)?,
            ..Self::default()
        };
        read_location(fields, &mut page.headers)?;
        for action in fields.list::<Value>("actions")?.unwrap_or_default() {
            page.add_action(fields.nested("actions", action, "")?)?;
        }
        if page.wait > MAX_WAIT {
            return Err(
                fields.invalid("actions", "the waits add up to over a minute; shorten them")
            );
        }

        if let Some(proxy @ ("stealth" | "enhanced")) = fields.take::<String>("proxy")?.as_deref() {
            let reason = "crawlhost does not hide that it is a crawler";
            return Err(ApiError::unsupported(
                format!("{}: {proxy}", fields.path("proxy")),
                reason,
            ));
        }
        for name in ["minAge", "lockdown"] {
            fields.refuse(name, "there is no cache of pages to answer from")?;
        }
        for name in ["redactPII", "checkPromptInjection"] {
            fields.refuse(name, NEEDS_MODEL)?;
        }
        fields.refuse(
            "mobile",
            "no phone is emulated, though a screenshot can have a narrow viewport",
        )?;
        // Every page is fresh, the main content has no adverts or inline images, and a certificate
        // that is not trusted gives an error that says so.
        fields.ignore(&[
            "maxAge",
            "storeInCache",
            "fastMode",
            "blockAds",
            "removeBase64Images",
            "skipTlsVerification",
        ]);
        Ok(page)
    }

    fn add_action(&mut self, mut action: Fields) -> ApiResult<()> {
        match action.require::<String>("type")?.as_str() {
            "wait" => {
                self.wait += action
                    .millis("milliseconds", 0, MAX_WAIT)?
                    .unwrap_or_default();
                self.wait_for.extend(action.take::<String>("selector")?);
            }
            // The browser scrolls through every page.
            "scroll" => {
                self.scrolls = true;
                action.ignore(&["direction", "selector"]);
            }
            other => {
                let name = format!("the action {}", clip(other, 100));
                return Err(ApiError::unsupported(
                    name,
                    "the actions are wait and scroll",
                ));
            }
        }
        action.finish()
    }

    /// The name of an option that was given, and that needs the browser.
    pub fn need_for_browser(&self) -> Option<&'static str> {
        if self.formats.screenshot != Screenshots::Off {
            Some("the format screenshot")
        } else if self.scrolls || !self.wait_for.is_empty() {
            Some("actions")
        } else {
            (!self.wait.is_zero()).then_some("waitFor")
        }
    }
}

fn reads_pdf(fields: &mut Fields) -> ApiResult<bool> {
    let Some(parsers) = fields.list::<Value>("parsers")? else {
        return Ok(true);
    };
    let has_any = !parsers.is_empty();
    for parser in parsers {
        let mut parser = fields.nested("parsers", parser, "type")?;
        let name: String = parser.require("type")?;
        if name != "pdf" {
            let name = format!("the parser {}", clip(&name, 100));
            return Err(ApiError::unsupported(name, "the only parser is pdf"));
        }
        if parser.take::<String>("mode")?.as_deref() == Some("ocr") {
            return Err(ApiError::unsupported(
                "the mode ocr",
                "only a PDF's own text is read",
            ));
        }
        parser.finish()?;
    }
    Ok(has_any)
}

pub fn read_headers(fields: &mut Fields) -> ApiResult<Headers> {
    let given: BTreeMap<String, Value> = fields
        .take("headers")
        .map_err(|_| fields.invalid("headers", "give an object of names and values"))?
        .unwrap_or_default();
    if given.len() > MAX_LIST_ITEMS {
        return Err(fields.invalid("headers", &format!("give at most {MAX_LIST_ITEMS}")));
    }
    let mut headers = Headers::new();
    for (name, value) in given {
        let invalid = |problem| fields.invalid(&format!("headers.{name}"), problem);
        let parsed: HeaderName = name
            .trim()
            .parse()
            .map_err(|_| invalid("it is not the name of a header"))?;
        if RESERVED_HEADERS.contains(&parsed.as_str()) || parsed.as_str().starts_with("proxy-") {
            return Err(invalid("only the server sets this header; leave it out"));
        }
        let is_valid =
            |value: &&str| value.len() <= MAX_ITEM_BYTES && HeaderValue::from_str(value).is_ok();
        let value = value.as_str().filter(is_valid);
        let value = value.ok_or_else(|| invalid("give one line of text, of at most 8 KiB"))?;
        headers.insert(parsed.as_str().into(), value.into());
    }
    Ok(headers)
}

/// Of a location, only the languages can be honoured.
pub fn read_location(fields: &mut Fields, headers: &mut Headers) -> ApiResult<()> {
    let mut location = fields.object("location")?;
    location.refuse("country", "requests come from where the server is")?;
    let languages = location.texts("languages")?.join(", ");
    if HeaderValue::from_str(&languages).is_err() {
        return Err(location.invalid("languages", "give tags such as en-US"));
    }
    if !languages.is_empty() {
        headers.entry("accept-language".into()).or_insert(languages);
    }
    location.finish()
}
