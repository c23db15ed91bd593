//! The size of an SVG, from the attributes of its root.

use crawlhost_xml::{self as xml, Element, Event};

/// CSS pixels in each unit, with the usual font size of 16.
const UNITS: [(&str, f64); 8] = [
    ("px", 1.0),
    ("pt", 96.0 / 72.0),
    ("pc", 16.0),
    ("in", 96.0),
    ("cm", 96.0 / 2.54),
    ("mm", 96.0 / 25.4),
    ("em", 16.0),
    ("", 1.0),
];

/// In whole CSS pixels. `None` for an image that takes whatever room it is given.
pub fn size(head: &str) -> Option<(usize, usize)> {
    let mut size = None;
    // The head of a long file ends early, which does not matter once the root has been read.
    let _ = xml::read(head, |event| match event {
        Event::Start(root) if root.depth == 0 => size = size_of(root),
        _ => {}
    });
    size.map(|(width, height)| (width.round() as usize, height.round() as usize))
}

fn size_of(root: &Element) -> Option<(f64, f64)> {
    let length = |name| {
        let value = root.attribute(name)?.trim().to_ascii_lowercase();
        UNITS
            .iter()
            .find_map(|(unit, pixels)| Some(positive(value.strip_suffix(unit)?)? * pixels))
    };
    let view_box = root.attribute("viewBox").and_then(|value| {
        let mut numbers = value
            .split(|it: char| it == ',' || it.is_whitespace())
            .filter(|it| !it.is_empty())
            .skip(2);
        Some((positive(numbers.next()?)?, positive(numbers.next()?)?))
    });
    match (length("width"), length("height")) {
        (Some(width), Some(height)) => Some((width, height)),
        (Some(width), None) => view_box.map(|(across, down)| (width, width * down / across)),
        (None, Some(height)) => view_box.map(|(across, down)| (height * across / down, height)),
        (None, None) => view_box,
    }
}

fn positive(number: &str) -> Option<f64> {
    number
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite() && *number > 0.0)
}
