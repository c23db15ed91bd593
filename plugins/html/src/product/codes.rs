//! Finds the codes that a page gives its product.

use foldhash::HashSet;

use super::amount::SEAM;
use super::view::View;
use super::vocabulary::{CODE_LABEL, GTIN_LABEL, SKU_LABEL};
use crate::phrases::Phrases;
use crate::tree::{Node, Tree};

const CODE_BYTES: std::ops::RangeInclusive<usize> = 3..=40;
/// A shorter code may be in a URL or a form by chance.
const MIN_ID_BYTES: usize = 6;
/// A longer line is prose, where a label's words mean something else.
const MAX_LABELLED_BYTES: usize = 160;

/// Returns the code that is labelled or marked up as the shop's own.
pub fn sku<'a>(view: &View<'a>) -> Option<&'a str> {
    labelled(view, &SKU_LABEL, 0..view.lines.len()).or_else(|| {
        view.near().find_map(|(_, line)| {
            line.parts().find_map(|(part, range)| {
                let text = &line.text[range];
                let is_code = part.traits.is_sku && code_starting(text) == Some(text);
                (is_code && !view.is_foreign(part)).then_some(text)
            })
        })
    })
}

/// Returns a code near the title whose label does not say whose it is.
pub fn reference<'a>(view: &View<'a>) -> Option<&'a str> {
    labelled(view, &CODE_LABEL, view.near().map(|(index, _)| index))
}

pub fn gtin<'a>(view: &View<'a>) -> Option<&'a str> {
    labelled(view, &GTIN_LABEL, 0..view.lines.len())
}

/// Returns the digits of a GTIN, if its length and its check digit are right.
pub fn valid_gtin(text: &str) -> Option<String> {
    let digits = text.replace(['-', ' '], "");
    if !matches!(digits.len(), 8 | 12..=14) {
        return None;
    }
    let weighted = digits.chars().rev().zip([1, 3].into_iter().cycle());
    let sum: Option<u32> = weighted.map(|(c, w)| Some(c.to_digit(10)? * w)).sum();
    sum.is_some_and(|sum| sum > 0 && sum.is_multiple_of(10))
        .then_some(digits)
}

/// Returns the code after the label that is nearest to the title.
fn labelled<'a>(
    view: &View<'a>,
    labels: &Phrases,
    indices: impl Iterator<Item = usize>,
) -> Option<&'a str> {
    let code_at = |index: usize| {
        let line = &view.lines[index];
        if line.text.len() > MAX_LABELLED_BYTES {
            return None;
        }
        let label = labels.find(&line.folded)?;
        // After another word, it is a different label, such as "maker's item number".
        let before = line.text[..label.start].trim_end_matches(' ');
        let part = line.part_at(label.start);
        let starts_part = line.parts().any(|(_, range)| range.start == label.start);
        if before.ends_with(char::is_alphabetic) && !starts_part {
            return None;
        }
        let rest = match line.text[label.end..].split_once([':', '：']) {
            // The label may go on for a word, as with the shop's name.
            Some((more, rest)) if more.len() <= 6 && !has_digit(more) => rest,
            _ => &line.text[label.end..],
        };
        let rest = match rest.trim_start_matches(is_filler) {
            "" => view
                .lines
                .get(index + 1)?
                .text
                .trim_start_matches(is_filler),
            rest => rest,
        };
        code_starting(rest).filter(|_| !view.is_foreign(part))
    };
    indices
        .filter_map(|index| Some((view.distance(index), code_at(index)?)))
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, code)| code)
}

fn is_filler(character: char) -> bool {
    matches!(character, ' ' | SEAM | ':' | '：' | '.' | '#' | '№' | '-')
}

fn has_digit(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
}

fn code_starting(text: &str) -> Option<&str> {
    let is_inner = |c: char| matches!(c, '-' | '_' | '.' | '/');
    let mut runs = text.split(|c: char| !c.is_ascii_alphanumeric() && !is_inner(c));
    let code = runs.next()?.trim_end_matches(is_inner);
    let is_word = !has_digit(code) && code.contains(|c: char| c.is_ascii_lowercase());
    (CODE_BYTES.contains(&code.len()) && !is_word && code != "N/A").then_some(code)
}

/// Returns a declared code as the page shows it, which may be with other punctuation.
pub fn as_shown<'a>(view: &View<'a>, code: &'a str) -> Option<&'a str> {
    let letters = |text: &'a str| text.bytes().filter(u8::is_ascii_alphanumeric);
    if view.lines.iter().any(|line| {
        line.text.match_indices(code).any(|(at, _)| {
            let goes_on = |c: char| c.is_ascii_alphanumeric();
            !line.text[..at].ends_with(goes_on)
                && !line.text[at + code.len()..].starts_with(goes_on)
        })
    }) {
        return Some(code);
    }
    view.near()
        .flat_map(|(_, line)| line.parts().map(|(_, range)| &line.text[range]))
        .find(|&text| code_starting(text) == Some(text) && letters(text).eq(letters(code)))
}

/// Whether a form orders a product.
pub fn is_cart_form(element: Node) -> bool {
    element.name() == "form"
        && (element.attributes(["id", "name", "class", "action"]).iter())
            .flatten()
            .map(|value| value.to_ascii_lowercase().replace(['-', '_', '/'], ""))
            .any(|name| {
                ["addtocart", "cartadd", "addtobasket"]
                    .iter()
                    .any(|n| name.contains(n))
            })
}

/// Returns an id without a label, on which two of these agree: a hidden field, the page's text and
/// the page's URL.
pub fn corroborated_id(tree: &Tree, view: &View, url: &str) -> Option<String> {
    let is_id = |text: &&str| {
        text.len() >= MIN_ID_BYTES && has_digit(text) && code_starting(text) == Some(text)
    };
    let shown: HashSet<&str> = (view.lines.iter())
        .flat_map(|line| line.parts().map(|(_, range)| &line.text[range]))
        .filter(is_id)
        .collect();
    let path = match url.split_once("//") {
        Some((_, rest)) => rest.split_once('/').unwrap_or_default().1,
        None => url,
    };
    let in_url: HashSet<&str> = path
        .split(|c: char| !c.is_ascii_alphanumeric())
        .chain(path.split(|c: char| !c.is_ascii_digit()))
        .filter(is_id)
        .collect();
    let mut form_end = 0;
    let mut best = (0, None);
    for element in tree.root().live_elements() {
        if is_cart_form(element) {
            form_end = element.span().end;
        } else if element.name() == "input"
            && let [Some(kind), Some(value)] = element.attributes(["type", "value"])
            && kind.eq_ignore_ascii_case("hidden")
        {
            let is_ordered = element.id < form_end;
            let rank = match (shown.contains(&*value), in_url.contains(&*value)) {
                (true, true) => 3,
                (true, false) if is_ordered => 2,
                (false, true) => 1,
                _ => 0,
            };
            if rank > best.0 {
                best = (rank, Some(value.into_owned()));
            }
        }
    }
    let both = || in_url.intersection(&shown).max().map(|&id| id.into());
    best.1.or_else(both)
}
