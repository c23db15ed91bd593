//! Finds the parts of a selector's text that are handled before the library parses it.

/// A character that is neither in a string nor escaped.
pub(crate) struct Mark {
    pub at: usize,
    pub character: char,
    /// Whether it is outside all brackets.
    pub is_outermost: bool,
}

/// Returns a selector's marks. It fails on a bracket or a string that is left open, which CSS would
/// close without a word, and on what a word processor makes of spaces and quotes.
pub(crate) fn marks(source: &str) -> Result<Vec<Mark>, String> {
    let mut marks = Vec::new();
    let mut open = Vec::new();
    let mut characters = source.char_indices();
    while let Some((at, character)) = characters.next() {
        match (character, open.last()) {
            ('\\', _) => drop(characters.next()),
            ('"', Some('"')) | ('\'', Some('\'')) => drop(open.pop()),
            (_, Some('"' | '\'')) => {}
            (')', Some('(')) | (']', Some('[')) => drop(open.pop()),
            (')' | ']', _) => return Err(format!("its {character} closes nothing")),
            ('(' | '[' | '"' | '\'', _) => open.push(character),
            ('“' | '”' | '‘' | '’', _) => {
                return Err("it has curly quotes, where straight ones are needed".into());
            }
            ('\u{a0}' | '\u{2000}'..='\u{200b}' | '\u{202f}' | '\u{3000}' | '\u{feff}', _) => {
                return Err("it has a no-break or invisible space, so type it again".into());
            }
            _ => marks.push(Mark {
                at,
                character,
                is_outermost: open.is_empty(),
            }),
        }
    }
    match open.last() {
        Some(opener) => Err(format!("its {opener} is never closed")),
        None => Ok(marks),
    }
}

/// Splits a list of selectors at its commas.
pub fn split_list(source: &str) -> Result<Vec<&str>, String> {
    let mut parts = Vec::new();
    let mut start = 0;
    for mark in marks(source)? {
        if mark.character == ',' && mark.is_outermost {
            parts.push(source[start..mark.at].trim());
            start = mark.at + 1;
        }
    }
    parts.push(source[start..].trim());
    Ok(parts)
}

/// Splits one selector at its `::`, as `a::attr(href)` into `a` and `attr(href)`.
pub fn split_pseudo_element(source: &str) -> Result<(&str, Option<&str>), String> {
    let is_split = |mark: &Mark| mark.is_outermost && source[mark.at..].starts_with("::");
    Ok(match marks(source)?.into_iter().find(is_split) {
        Some(Mark { at, .. }) => (&source[..at], Some(&source[at + "::".len()..])),
        None => (source, None),
    })
}
