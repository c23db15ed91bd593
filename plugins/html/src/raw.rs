//! Finds where comments and the contents of scripts and other raw elements end.
//!
//! Each function gives the length of the input if the thing never ends.

use crate::simd::find;

/// From just past `<!--`, to just past the comment.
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

/// To just past the next `>`, which is what ends a doctype or a bogus comment.
pub fn declaration_end(bytes: &[u8], at: usize) -> usize {
    bytes.len().min(find(bytes, at, *b">") + 1)
}

/// To the `]]>`.
pub fn cdata_end(bytes: &[u8], mut at: usize) -> usize {
    loop {
        at = find(bytes, at, *b"]");
        if at == bytes.len() || bytes[at..].starts_with(b"]]>") {
            return at;
        }
        at += 1;
    }
}

/// To the `<` of the end tag called `name`.
pub fn text_end(bytes: &[u8], mut at: usize, name: &[u8]) -> usize {
    loop {
        at = find(bytes, at, *b"<");
        if at == bytes.len()
            || bytes.get(at + 1) == Some(&b'/') && has_tag_name(bytes, at + 2, name)
        {
            return at;
        }
        at += 1;
    }
}

/// To the `<` of the `</script>` that ends a script. After `<!--`, a `<script>` shields the next one.
pub fn script_end(bytes: &[u8], mut at: usize) -> usize {
    let (mut escaped, mut shielded) = (false, false);
    loop {
        at = if escaped {
            find(bytes, at, *b"<>")
        } else {
            find(bytes, at, *b"<")
        };
        match bytes[at..] {
            [] => return at,
            [b'>', ..] if bytes[..at].ends_with(b"--") => (escaped, shielded) = (false, false),
            [b'<', b'!', b'-', b'-', ..] => escaped = true,
            [b'<', b'/', ..] if has_tag_name(bytes, at + 2, b"script") => {
                if !shielded {
                    return at;
                }
                shielded = false;
            }
            [b'<', ..] if escaped && has_tag_name(bytes, at + 1, b"script") => shielded = true,
            _ => {}
        }
        at += 1;
    }
}

#[inline]
pub fn has_tag_name(bytes: &[u8], at: usize, name: &[u8]) -> bool {
    let end = at + name.len();
    bytes
        .get(end)
        .is_some_and(|next| next.is_ascii_whitespace() || matches!(next, b'/' | b'>'))
        && bytes[at..end].eq_ignore_ascii_case(name)
}
