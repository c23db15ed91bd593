//! The records that plugins make of a page, and the limits on them.

use std::fmt;

use crawlhost_util::format::clip;
use foldhash::HashSet;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::Value;

const MAX_RECORDS: usize = 100_000;
const MAX_TOTAL_BYTES: usize = 16 << 20;
const MAX_RECORD_BYTES: usize = 1 << 20;
const MAX_TYPE_BYTES: usize = 64;
/// An export adds these to each record.
const RESERVED_FIELDS: [&str; 2] = ["_type", "_url"];

/// One thing that a page describes, such as a product.
#[derive(Clone, PartialEq)]
pub struct Record {
    pub kind: String,
    /// A JSON object on one line, with its fields in the plugin's order and no name twice.
    pub json: String,
}

/// A page's records.
#[derive(Clone, Default, PartialEq)]
pub struct Records {
    list: Vec<Record>,
    bytes: usize,
}

impl Records {
    pub fn as_slice(&self) -> &[Record] {
        &self.list
    }

    /// Adds a record. The error says what the plugin did wrong.
    pub(crate) fn add(&mut self, kind: String, json: &str) -> Result<(), String> {
        const TOO_MANY: &str =
            "gave more than 100,000 records or 16 MiB of them; the rest were left out";
        if self.list.len() >= MAX_RECORDS || self.bytes >= MAX_TOTAL_BYTES {
            return Err(TOO_MANY.into());
        }
        if !(1..=MAX_TYPE_BYTES).contains(&kind.len()) {
            let kind = clip(&kind, 40);
            return Err(format!(
                "gave a record the type '{kind}', which is not 1 to 64 bytes long"
            ));
        }
        let json = normalise(json)
            .map_err(|problem| format!("gave a record of the type '{kind}' {problem}"))?;
        self.bytes += kind.len() + json.len();
        self.list.push(Record { kind, json });
        Ok(())
    }

    pub(crate) fn truncate(&mut self, length: usize) {
        for record in self.list.drain(length..) {
            self.bytes -= record.kind.len() + record.json.len();
        }
    }
}

fn normalise(json: &str) -> Result<String, String> {
    if json.len() > MAX_RECORD_BYTES {
        return Err("that is over 1 MiB".into());
    }
    let RecordFields(fields) = serde_json::from_str(json)
        .map_err(|error| format!("that is no JSON object: {}", clip(&error.to_string(), 100)))?;
    let mut names = HashSet::from_iter(RESERVED_FIELDS);
    let mut members = Vec::new();
    for (name, value) in &fields {
        if !names.insert(name) {
            return Err(format!(
                "with the field '{}', which it has already",
                clip(name, 40)
            ));
        }
        members.push(format!("{}:{value}", Value::from(name.as_str())));
    }
    Ok(format!("{{{}}}", members.join(",")))
}

/// The members of a JSON object in their order, which `serde_json`'s own map does not keep.
pub struct RecordFields(pub Vec<(String, Value)>);

impl<'de> Deserialize<'de> for RecordFields {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for RecordFields {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_is_one_line_with_its_fields_in_order() {
        let mut records = Records::default();
        records
            .add("t".into(), "{\"z\": [1,\n 2],\n\"a\": null}")
            .unwrap();
        assert_eq!(records.as_slice()[0].json, r#"{"z":[1,2],"a":null}"#);
    }

    #[test]
    fn what_is_no_record_is_refused() {
        let large = format!(r#"{{"a":"{}"}}"#, "x".repeat(MAX_RECORD_BYTES));
        let deep = format!(r#"{{"a":{}"#, "[".repeat(100_000));
        for (kind, json, cause) in [
            ("", "{}", "1 to 64"),
            ("t", "[1]", "no JSON object"),
            ("t", "{} {}", "no JSON object"),
            ("t", &deep, "no JSON object"),
            ("t", r#"{"_url":"https://forged.test/"}"#, "'_url'"),
            ("t", r#"{"a":1,"a":2}"#, "'a'"),
            ("t", &large, "1 MiB"),
        ] {
            let error = Records::default().add(kind.into(), json).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn a_page_has_a_bounded_number_and_size_of_records() {
        let large = format!(r#"{{"a":"{}"}}"#, "x".repeat(MAX_RECORD_BYTES - 8));
        for (json, most) in [("{}", MAX_RECORDS), (&large, 16)] {
            let mut records = Records::default();
            while records.add("t".into(), json).is_ok() {}
            assert_eq!(records.as_slice().len(), most);
            records.truncate(1);
            assert!(records.add("t".into(), json).is_ok());
        }
    }
}
