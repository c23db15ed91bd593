//! Finds the size of an SVG from the attributes of its root.

use crawlhost_xml::{self as xml, Element, Event};

/// CSS pixels in each unit, with the usual font size of 16.
const PIXELS_PER_UNIT: [(&str, f64); 8] = [
    ("px", 1.0),
    ("pt", 96.0 / 72.0),
    ("pc", 16.0),
    ("in", 96.0),
    ("cm", 96.0 / 2.54),
    ("mm", 96.0 / 25.4),
    ("em", 16.0),
    ("", 1.0),
];

/// The width and height in whole CSS pixels, or `None` for an image that takes whatever room it is
/// given.
pub fn size(head: &str) -> Option<(usize, usize)> {
    let mut size = None;
    // The head of a long file ends early, which does not matter once the root has been read.
    let _ = xml::read(head, |event| match event {
        Event::Start(root) if root.depth == 0 => size = root_size(root),
        _ => {}
    });
    size.map(|(width, height)| (width.round() as usize, height.round() as usize))
}

/// The root's width and height. The `viewBox` gives the aspect ratio if one is missing, and the
/// size if both are.
fn root_size(root: &Element) -> Option<(f64, f64)> {
    match (length(root, "width"), length(root, "height")) {
        (Some(width), Some(height)) => Some((width, height)),
        (Some(width), None) => {
            let (box_width, box_height) = view_box_size(root)?;
            Some((width, width * box_height / box_width))
        }
        (None, Some(height)) => {
            let (box_width, box_height) = view_box_size(root)?;
            Some((height * box_width / box_height, height))
        }
        (None, None) => view_box_size(root),
    }
}

/// The value of a length attribute, in CSS pixels.
fn length(root: &Element, attribute: &str) -> Option<f64> {
    let value = root.attribute(attribute)?.trim().to_ascii_lowercase();
    PIXELS_PER_UNIT.iter().find_map(|(unit, pixels)| {
        let number = parse_positive(value.strip_suffix(unit)?)?;
        Some(number * pixels)
    })
}

/// The width and height in `viewBox="x y width height"`.
fn view_box_size(root: &Element) -> Option<(f64, f64)> {
    let value = root.attribute("viewBox")?;
    let mut numbers = value
        .split(|character: char| character == ',' || character.is_whitespace())
        .filter(|number| !number.is_empty())
        .skip(2);
    let width = parse_positive(numbers.next()?)?;
    let height = parse_positive(numbers.next()?)?;
    Some((width, height))
}

fn parse_positive(number: &str) -> Option<f64> {
    number
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite() && *number > 0.0)
}
