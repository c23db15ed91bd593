//! Reads the Symbol font, in which an `m` is the μ of μg.

use crate::xml::Node;

const CAPITALS: &str = "ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ";
const SMALL_LETTERS: &str = "αβχδεφγηιϕκλμνοπθρστυϖωξψζ";
/// From code 0xA1.
const SIGNS: &str = "ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…";

/// The character of a `w:sym`. Those of other fonts are pictures.
pub fn character(symbol: Node) -> Option<char> {
    if !symbol.has("font", "Symbol") {
        return None;
    }
    // The code may be moved to the private use area, from 0xF000.
    let [_, code] = u16::from_str_radix(&symbol.attribute("char")?, 16)
        .ok()?
        .to_be_bytes();
    let from = |table: &str, first: u8| table.chars().nth(usize::from(code - first));
    let known = match code {
        b'A'..=b'Z' => from(CAPITALS, b'A'),
        b'a'..=b'z' => from(SMALL_LETTERS, b'a'),
        b' ' | b'!' | b'#' | b'%' | b'&' | b'('..=b'?' => Some(code.into()),
        0xa1.. => from(SIGNS, 0xa1),
        _ => None,
    };
    Some(known.unwrap_or(char::REPLACEMENT_CHARACTER))
}
