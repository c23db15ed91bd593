//! The query that a replay tool makes of a request's method and body, so as to look a POST up by a
//! URL. pywb and ReplayWeb.page make it differently.

use std::fmt;

use crawlhost_model::link::{Link, PluginRequest};
use crawlhost_model::web::multipart;
use foldhash::HashMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

const MAX_CHARS: usize = 4096;
/// What Python's `urlencode` escapes, apart from a space.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~')
    .remove(b' ');

#[derive(Clone, Copy, PartialEq)]
enum Tool {
    Pywb,
    ReplayWeb,
}

/// Returns the URL under which pywb looks the link's capture up.
pub fn lookup_url(link: &Link) -> String {
    let mut url = link.address().to_owned();
    let Some(request) = link.request().filter(|request| request.method != "GET") else {
        return url;
    };
    url.push(if url.contains('?') { '&' } else { '?' });
    url.extend(["__wb_method=", &request.method]);
    let query = of(&request);
    if !query.is_empty() {
        // A form is not escaped again, so pywb takes a `#` in it for the start of a fragment.
        let before_fragment = query.split('#').next().unwrap_or_default();
        url.push('&');
        url.push_str(&before_fragment.trim_end().replace(['\r', '\n', '\t'], ""));
    }
    url
}

/// Returns pywb's query for a request's body.
pub fn of(request: &PluginRequest) -> String {
    query(request, Tool::Pywb).chars().take(MAX_CHARS).collect()
}

/// Returns ReplayWeb.page's query for a request's body. If the index has any other, the tool gives
/// the reply to the request that looks most alike, which may be a wrong one.
pub fn for_replayweb(request: &PluginRequest) -> String {
    decode_uri(&query(request, Tool::ReplayWeb)).unwrap_or_default()
}

/// Does as JavaScript's `decodeURI`, which leaves the escapes of a URL's own delimiters. That of
/// `%` is left too, since ReplayWeb.page fails on an entry that has a stray one.
fn decode_uri(text: &str) -> Option<String> {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (digits, rest) = piece.as_bytes().split_at_checked(2)?;
        let byte = data_encoding::HEXLOWER_PERMISSIVE.decode(digits).ok()?[0];
        if b";/?:@&=+$,#%".contains(&byte) {
            bytes.push(b'%');
            bytes.extend(digits);
        } else {
            bytes.push(byte);
        }
        bytes.extend(rest);
    }
    String::from_utf8(bytes).ok()
}

fn query(request: &PluginRequest, tool: Tool) -> String {
    let body = &request.body;
    if request.method != "POST" || body.is_empty() {
        return String::new();
    }
    let mime = request.header("content-type").unwrap_or_default();
    let query = if mime.starts_with("application/x-www-form-urlencoded") {
        match tool {
            Tool::Pywb => of_form(body),
            Tool::ReplayWeb => Some(String::from_utf8_lossy(body).into()),
        }
    } else if mime.starts_with("multipart/") {
        of_multipart(body, mime)
    } else if mime.starts_with("application/json") {
        Some(of_json(body, tool).unwrap_or_default())
    } else if mime.starts_with("text/plain") {
        of_json(body, tool)
    } else {
        None
    };
    let as_binary = || format!("__wb_post_data={}", data_encoding::BASE64.encode(body));
    query.unwrap_or_else(as_binary)
}

fn of_form(body: &[u8]) -> Option<String> {
    let form = str::from_utf8(body).ok()?.replace('+', " ");
    Some(percent_decode_str(&form).decode_utf8_lossy().into())
}

fn of_multipart(body: &[u8], mime: &str) -> Option<String> {
    let boundary = mime.split_once("boundary=")?.1.split(';').next()?;
    let parts = multipart::fields(str::from_utf8(body).ok()?, boundary.trim_matches('"'));
    let fields = parts
        .into_iter()
        .filter_map(|(name, value)| Some(pair(name, value.strip_suffix("\r\n")?)));
    Some(fields.collect::<Vec<_>>().join("&"))
}

fn of_json(body: &[u8], tool: Tool) -> Option<String> {
    let mut leaves = Leaves {
        tool,
        pairs: Vec::new(),
        uses: HashMap::default(),
    };
    let mut json = serde_json::Deserializer::from_slice(body);
    let root = Member {
        name: "",
        leaves: &mut leaves,
    };
    root.deserialize(&mut json).ok()?;
    json.end().ok()?;
    Some(leaves.pairs.join("&"))
}

fn pair(name: &str, value: &str) -> String {
    let [name, value] = [name, value].map(|text| utf8_percent_encode(text, ESCAPED));
    format!("{name}={value}").replace(' ', "+")
}

/// The plain values in some JSON, each under the name of the nearest member.
struct Leaves {
    tool: Tool,
    pairs: Vec<String>,
    uses: HashMap<String, u32>,
}

/// Visits a value. A repeated name is numbered in the order of the text, which a `Value` would lose.
struct Member<'a> {
    name: &'a str,
    leaves: &'a mut Leaves,
}

impl Member<'_> {
    fn add<E>(self, value: impl fmt::Display) -> Result<(), E> {
        // Each item of a list repeats its name, so the text could grow far beyond the body's size.
        let is_full = self.leaves.pairs.len() * self.name.len() > 64 * MAX_CHARS;
        let value = value.to_string();
        let is_left_out = match self.leaves.tool {
            Tool::Pywb => self.name.is_empty(),
            Tool::ReplayWeb => value.is_empty(),
        };
        if !is_left_out && !is_full {
            let uses = self.leaves.uses.entry(self.name.into()).or_default();
            *uses += 1;
            let name = match *uses {
                1 => self.name.into(),
                number => format!("{}.{number}_", self.name),
            };
            self.leaves.pairs.push(pair(&name, &value));
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Member<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Member<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any JSON")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.add("null")
    }

    fn visit_bool<E>(self, value: bool) -> Result<(), E> {
        self.add(value)
    }

    fn visit_i64<E>(self, value: i64) -> Result<(), E> {
        self.add(value)
    }

    fn visit_u64<E>(self, value: u64) -> Result<(), E> {
        self.add(value)
    }

    fn visit_f64<E>(self, value: f64) -> Result<(), E> {
        self.add(value)
    }

    fn visit_str<E>(self, value: &str) -> Result<(), E> {
        self.add(value)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let Self { name, leaves } = self;
        while items.next_element_seed(Member { name, leaves })?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        while let Some(name) = members.next_key::<String>()? {
            members.next_value_seed(Member {
                name: &name,
                leaves: self.leaves,
            })?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replayweb_undoes_only_some_escapes_and_leaves_out_empty_values() {
        for (mime, body, expected) in [
            (
                "application/x-www-form-urlencoded",
                "q=caf%C3%A9+%231%25",
                "q=café+%231%25",
            ),
            ("application/x-www-form-urlencoded", "q=%E9", ""),
            (
                "application/json",
                r#"{"a":"","b":["{x: 1}",null]}"#,
                "b={x%3A+1}&b.2_=null",
            ),
            ("application/json", "[7]", "=7"),
        ] {
            let request = PluginRequest {
                method: "POST".into(),
                headers: vec![("content-type".into(), mime.into())],
                body: body.as_bytes().into(),
                data: String::new(),
            };
            assert_eq!(for_replayweb(&request), expected);
        }
    }
}
