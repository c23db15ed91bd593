//! Restores text that Cloudflare scrambled because it looked like an email address.

use crate::tree::Node;

const MAX_DIGITS: usize = 1_024;
/// In `logo@2x.png` the last label is no top-level domain.
const FILE_EXTENSIONS: [&str; 14] = [
    "png", "jpg", "jpeg", "gif", "webp", "avif", "svg", "js", "css", "json", "service", "socket",
    "tgz", "patch",
];

/// Returns the text that an element hides. A person's address stays hidden, as the site wishes.
pub fn restored(node: Node) -> Option<String> {
    let digits = node
        .attribute("data-cfemail")
        .filter(|digits| digits.len() <= MAX_DIGITS)?;
    let byte = |at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
    // The first byte is the key of all others.
    let key = byte(0)?;
    let bytes = (2..digits.len()).step_by(2).map(|at| Some(byte(at)? ^ key));
    let text = String::from_utf8(bytes.collect::<Option<_>>()?).ok()?;
    (!is_address(&text) && !text.contains(char::is_control)).then_some(text)
}

fn is_address(text: &str) -> bool {
    let Some((user, domain)) = text.rsplit_once('@') else {
        return false;
    };
    let Some((rest, last)) = domain.rsplit_once('.') else {
        return false;
    };
    let is_example =
        rest.rsplit('.').next() == Some("example") || matches!(last, "example" | "test" | "local");
    let is_domain = last.len() >= 2
        && last.chars().all(char::is_alphabetic)
        && !FILE_EXTENSIONS.contains(&last);
    is_domain && !is_example && user != "git"
}
