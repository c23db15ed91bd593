//! Finds the end of text that is not parsed as markup: comments, CDATA sections, and the content of
//! scripts and other raw text elements.
//!
//! Each search returns the length of the input if there is no end.

use crate::simd::find;
use crate::tag::Tag;

/// Returns the position just past a comment. `start` is just past its `<!--`.
pub fn comment_end(bytes: &[u8], start: usize) -> usize {
    let mut at = start;
    loop {
        at = find(bytes, at, *b">");
        let body = &bytes[start..at];
        if at == bytes.len()
            || matches!(body, b"" | b"-" | [.., b'-', b'-'] | [.., b'-', b'-', b'!'])
        {
            return bytes.len().min(at + 1);
        }
        at += 1;
    }
}

/// Returns the position just past the next `>`, which ends a doctype or a bogus comment.
pub fn declaration_end(bytes: &[u8], at: usize) -> usize {
    bytes.len().min(find(bytes, at, *b">") + 1)
}

/// Returns the position of the next `]]>`.
pub fn cdata_end(bytes: &[u8], mut at: usize) -> usize {
    loop {
        at = find(bytes, at, *b"]");
        if at == bytes.len() || bytes[at..].starts_with(b"]]>") {
            return at;
        }
        at += 1;
    }
}

/// Returns the position of the `<` of the next end tag called `name`.
pub fn text_end(bytes: &[u8], mut at: usize, name: &[u8]) -> usize {
    loop {
        at = find(bytes, at, *b"<");
        if at == bytes.len() {
            return at;
        }
        if bytes.get(at + 1) == Some(&b'/') && has_tag_name(bytes, at + 2, name) {
            return at;
        }
        at += 1;
    }
}

/// Whether a tag is like the second in `<noscript><iframe src="…"/></noscript>`.
///
/// With scripting off, the frame would swallow the rest of the page. Its author never sees that, since
/// to a browser that runs scripts, all of a `<noscript>` is text.
pub fn is_closed_by_noscript(bytes: &[u8], tag: Tag) -> bool {
    let next = find(bytes, tag.end, *b"<");
    tag.is_self_closing
        && bytes.get(next + 1) == Some(&b'/')
        && has_tag_name(bytes, next + 2, b"noscript")
}

/// Returns the position of the `</script>` that ends a script.
///
/// In the standard's terms, a `<!--` makes the script *escaped*, and a `<script>` after that makes
/// it *double escaped*. The next `</script>` then only undoes the second escape.
pub fn script_end(bytes: &[u8], mut at: usize) -> usize {
    let mut is_escaped = false;
    let mut is_double_escaped = false;
    loop {
        at = if is_escaped {
            find(bytes, at, *b"<>")
        } else {
            find(bytes, at, *b"<")
        };
        match bytes[at..] {
            [] => return at,
            [b'>', ..] if bytes[..at].ends_with(b"--") => {
                is_escaped = false;
                is_double_escaped = false;
            }
            [b'<', b'!', b'-', b'-', ..] => is_escaped = true,
            [b'<', b'/', ..] if has_tag_name(bytes, at + 2, b"script") => {
                if !is_double_escaped {
                    return at;
                }
                is_double_escaped = false;
            }
            [b'<', ..] if is_escaped && has_tag_name(bytes, at + 1, b"script") => {
                is_double_escaped = true;
            }
            _ => {}
        }
        at += 1;
    }
}

/// Whether the tag name that starts at `at` is `name`, ignoring ASCII case.
#[inline]
pub fn has_tag_name(bytes: &[u8], at: usize, name: &[u8]) -> bool {
    let end = at + name.len();
    let ends_there = bytes
        .get(end)
        .is_some_and(|next| next.is_ascii_whitespace() || matches!(next, b'/' | b'>'));
    ends_there && bytes[at..end].eq_ignore_ascii_case(name)
}
