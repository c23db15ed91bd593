//! Tells the user when a PDF shows words that cannot be read from it.

use crate::glyphs::Pages;

const ADVICE: &str = "save it with 'crawlhost get' and run an OCR program on it";
/// A smaller share of unknown glyphs is usually symbols and ornaments.
const MAX_UNKNOWN_SHARE: f32 = 0.1;

/// Returns an error message, if the file has no text at all.
pub fn error(read: &Pages) -> Option<String> {
    if read.pages.iter().any(|page| !page.pieces.is_empty()) {
        return None;
    }
    let cause = if read.unknown_share > 0.0 {
        "its fonts do not say which letters they draw"
    } else if read.pages.iter().any(|page| page.has_image) {
        "its pages are images, as in a scan"
    } else {
        "its pages are drawings, or are blank"
    };
    Some(format!("the PDF has no text: {cause}; {ADVICE}"))
}

/// Returns a notice, if much of the text is missing.
pub fn notice(read: &Pages) -> Option<String> {
    let count = read.pages.len();
    let scans = read
        .pages
        .iter()
        .filter(|page| page.has_image && page.pieces.is_empty())
        .count();
    // A cover or a plate is no loss worth reporting.
    if 4 * scans > count {
        return Some(format!(
            "it has only images on {scans} of {count} pages; {ADVICE}"
        ));
    }
    let percent = 100.0 * read.unknown_share;
    (read.unknown_share > MAX_UNKNOWN_SHARE).then(|| {
        format!("its fonts do not say which letters {percent:.0}% of its glyphs are; {ADVICE}")
    })
}
