//! Replaces entity and character references.

use std::borrow::Cow;

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::BytesRef;

/// The text for one of XML's own references, given its name, such as `amp` or `#xe9`.
pub fn resolve_reference(name: &str) -> Option<Cow<'static, str>> {
    if let Some(text) = resolve_xml_entity(name) {
        return Some(text.into());
    }
    match BytesRef::new(name).resolve_char_ref() {
        Ok(Some(character)) => Some(character.to_string().into()),
        Ok(None) | Err(_) => None,
    }
}

/// Replaces XML's references and those that `other_entity` knows, and leaves the rest as written.
pub fn unescape(text: &str, other_entity: impl Fn(&str) -> Option<&'static str>) -> String {
    let resolve = |name| resolve_reference(name).or_else(|| other_entity(name).map(Cow::from));
    let mut parts = text.split('&');
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        if let Some((name, rest)) = part.split_once(';')
            && let Some(replacement) = resolve(name)
        {
            plain.push_str(&replacement);
            plain.push_str(rest);
        } else {
            plain.push('&');
            plain.push_str(part);
        }
    }
    plain
}
