//! The option `webhook`.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::fields::Fields;
use super::page::{Headers, read_headers};
use crate::error::ApiResult;
use crate::limits::MAX_ITEM_BYTES;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Event {
    Started,
    Page,
    Completed,
    Failed,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Webhook {
    pub url: String,
    pub headers: Headers,
    /// Sent back with every event.
    pub metadata: Map<String, Value>,
    /// `None` means all.
    pub events: Option<Vec<Event>>,
}

impl Webhook {
    pub fn read(parent: &mut Fields) -> ApiResult<Option<Self>> {
        let Some(value) = parent.take("webhook")? else {
            return Ok(None);
        };
        let mut fields = parent.nested("webhook", value, "url")?;
        let webhook = Self {
            url: fields.url("url")?.1,
            headers: read_headers(&mut fields)?,
            metadata: fields.take("metadata")?.unwrap_or_default(),
            events: fields.list("events")?,
        };
        if Value::Object(webhook.metadata.clone()).to_string().len() > MAX_ITEM_BYTES {
            return Err(fields.invalid("metadata", "it is over 8 KiB; send less"));
        }
        fields.finish()?;
        Ok(Some(webhook))
    }

    pub fn wants(&self, event: Event) -> bool {
        self.events
            .as_ref()
            .is_none_or(|events| events.contains(&event))
    }
}
