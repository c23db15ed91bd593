//! Reads the Symbol font, in which an `m` is the μ of μg.

use crate::xml::Node;

const CAPITALS: &str = "ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ";
const SMALL_LETTERS: &str = "αβχδεφγηιϕκλμνοπθρστυϖωξψζ";
/// From code 0xA1.
const SIGNS: &str = "ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…";

/// The character of a `sym`, or the emoji of a `symEx`. Those of other fonts are pictures.
pub fn character(symbol: Node) -> Option<char> {
    let code = u32::from_str_radix(&symbol.attribute("char")?, 16).ok()?;
    if symbol.name() == "symEx" {
        return char::from_u32(code);
    } else if !symbol.has("font", "Symbol") {
        return None;
    }
    // The code may be moved to the private use area, from 0xF000.
    let [.., code] = code.to_be_bytes();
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
