//! Reads XML as it is found on the web: with stray ampersands, unknown entities and unclosed elements.
//!
//! Entities that a document defines for itself are never expanded.

#[cfg(test)]
mod tests;

use std::borrow::Cow;

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesRef, BytesStart, Event as Raw};

const MAX_DEPTH: usize = 256;

pub enum Event<'a> {
    Start(&'a Element<'a>),
    /// Every start has an end, unless the reading fails first.
    End(&'a Element<'a>),
    /// Part of a text, with references replaced.
    Text(&'a str),
}

pub struct Element<'a> {
    tag: BytesStart<'a>,
    /// 0 for the root.
    pub depth: usize,
}

impl Element<'_> {
    /// Without the prefix.
    pub fn name(&self) -> &str {
        self.split_name().1
    }

    /// Callers compare prefixes rather than namespaces, which real files often misspell or omit.
    pub fn prefix(&self) -> &str {
        self.split_name().0
    }

    fn split_name(&self) -> (&str, &str) {
        let name = self.tag.name().0;
        name.split_once(':').unwrap_or(("", name))
    }

    /// By its name as written, such as `xml:base`.
    pub fn attribute(&self, name: &str) -> Option<String> {
        let mut attributes = self.tag.html_attributes();
        let attribute = attributes
            .with_checks(false)
            .map_while(Result::ok)
            .find(|it| it.key.0 == name)?;
        Some(unescape(&attribute.value, |_| None))
    }
}

/// Gives `visit` each event until the root ends. An error says what is wrong, and on which line.
pub fn read(text: &str, mut visit: impl FnMut(Event)) -> Result<(), String> {
    let mut reader = quick_xml::Reader::from_str(text);
    let config = reader.config_mut();
    config.allow_dangling_amp = true;
    config.allow_unmatched_ends = true;
    config.check_end_names = false;
    config.expand_empty_elements = true;

    let mut open: Vec<Element> = Vec::new();
    let fault = loop {
        match reader.read_event() {
            Ok(Raw::Start(_)) if open.len() == MAX_DEPTH => {
                break format!("elements nest more than {MAX_DEPTH} deep");
            }
            Ok(Raw::Start(tag)) => {
                let element = Element {
                    tag,
                    depth: open.len(),
                };
                visit(Event::Start(&element));
                open.push(element);
            }
            Ok(Raw::End(tag)) => {
                let Some(depth) = open
                    .iter()
                    .rposition(|element| element.tag.name() == tag.name())
                else {
                    continue;
                };
                open.drain(depth..)
                    .rev()
                    .for_each(|element| visit(Event::End(&element)));
                if depth == 0 {
                    return Ok(());
                }
            }
            Ok(Raw::Text(text)) => visit(Event::Text(&text)),
            Ok(Raw::CData(text)) => visit(Event::Text(&text)),
            Ok(Raw::GeneralRef(name)) => {
                visit(Event::Text(
                    &resolve(&name).unwrap_or_else(|| ["&", &name, ";"].concat().into()),
                ));
            }
            Ok(Raw::Eof) => break "it ends early".into(),
            Ok(_) => {}
            Err(error) => break error.to_string(),
        }
    };
    let line = 1 + text
        .bytes()
        .take(reader.buffer_position() as usize)
        .filter(|&byte| byte == b'\n')
        .count();
    Err(format!("bad XML on line {line}: {fault}"))
}

fn resolve(name: &str) -> Option<Cow<'static, str>> {
    let numeric = || {
        Some(
            BytesRef::new(name)
                .resolve_char_ref()
                .ok()??
                .to_string()
                .into(),
        )
    };
    resolve_xml_entity(name).map(Cow::from).or_else(numeric)
}

/// Replaces XML's references and the further names that `named` knows, and leaves the rest as written.
pub fn unescape(text: &str, named: impl Fn(&str) -> Option<&'static str>) -> String {
    let mut parts = text.split('&');
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let known =
            |(name, rest)| Some((resolve(name).or_else(|| Some(named(name)?.into()))?, rest));
        let (replacement, rest) = part
            .split_once(';')
            .and_then(known)
            .unwrap_or(("&".into(), part));
        plain.extend([&replacement, rest]);
    }
    plain
}

/// The name of the root element, if these first bytes are XML and reach that far.
pub fn root(head: &str) -> Option<String> {
    let (mut root, mut has_text) = (None, false);
    let _ = read(head, |event| match event {
        Event::Start(element) if root.is_none() && !has_text => {
            root = Some(element.name().to_owned())
        }
        Event::Text(text) => has_text |= !text.trim_ascii().is_empty(),
        _ => {}
    });
    root
}

/// The label in a leading `<?xml encoding="..."?>`.
pub fn declared_encoding(head: &[u8]) -> Option<String> {
    match quick_xml::Reader::from_str(String::from_utf8_lossy(head).trim_ascii_start()).read_event()
    {
        Ok(Raw::Decl(declaration)) => Some(declaration.encoding()?.ok()?.into()),
        _ => None,
    }
}

/// Decodes bytes that the host cannot: as UTF-16 after its byte order mark, and else as UTF-8.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let characters = char::decode_utf16(bytes.as_chunks().0.iter().copied().map(unit));
        characters
            .map(|character| character.unwrap_or(char::REPLACEMENT_CHARACTER))
            .collect()
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest),
    }
}
