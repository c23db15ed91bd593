//! Tells a GraphQL document that only reads from one that may write.

#[derive(Debug, PartialEq)]
pub enum Document {
    /// It has only queries and fragments.
    Reads,
    /// It has a mutation or a subscription, whether or not that is the operation to run.
    Writes,
}

/// Returns `None` for text that is no GraphQL document, such as the words of a search.
pub fn classify(text: &str) -> Option<Document> {
    let mut depth = 0_usize;
    let mut has_field = false;
    let mut has_writing_keyword = false;
    let mut is_at_definition = true;
    let mut is_well_formed = true;
    for token in tokens(text) {
        if depth == 0 {
            has_writing_keyword |= matches!(token, "mutation" | "subscription");
            is_well_formed &= !is_at_definition || matches!(token, "query" | "fragment" | "{");
            is_at_definition = false;
        }
        match token {
            "{" | "(" => depth += 1,
            "}" | ")" => {
                is_well_formed &= depth > 0;
                depth = depth.saturating_sub(1);
                is_at_definition = depth == 0 && token == "}";
            }
            _ => has_field |= depth > 0,
        }
    }
    if has_writing_keyword && text.contains('{') {
        Some(Document::Writes)
    } else {
        (is_well_formed && is_at_definition && has_field).then_some(Document::Reads)
    }
}

/// Returns the names and the brackets of a document, without its strings and comments.
fn tokens(mut text: &str) -> Vec<&str> {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let length = match first {
            '#' => text.find(['\n', '\r']).unwrap_or(text.len()),
            '"' => string_length(text),
            _ if is_in_name(first) => text.find(|c| !is_in_name(c)).unwrap_or(text.len()),
            _ => first.len_utf8(),
        };
        let (token, rest) = text.split_at(length);
        if is_in_name(first) || "{}()".contains(first) {
            tokens.push(token);
        }
        text = rest;
    }
    tokens
}

/// Returns the length of the string that `text` starts with, with its quotes.
fn string_length(text: &str) -> usize {
    let (quote, escapes): (&[u8], &[&[u8]]) = if text.starts_with(r#"""""#) {
        (br#"""""#, &[br#"\""""#])
    } else {
        (b"\"", &[br#"\""#, br"\\"])
    };
    let mut end = quote.len();
    while end < text.len() {
        let rest = &text.as_bytes()[end..];
        if rest.starts_with(quote) {
            return end + quote.len();
        }
        let escape = escapes.iter().find(|escape| rest.starts_with(escape));
        end += escape.map_or(1, |escape| escape.len());
    }
    text.len()
}
