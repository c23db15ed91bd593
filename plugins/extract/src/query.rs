//! A field's selector, with Scrapy's `::text` and `::attr(NAME)`.

use crawlhost_selector::{Node, Selector, split_list, split_pseudo_element};

use crate::text;

/// What is read from an element that matches.
enum Part {
    /// All its text, as one.
    Text,
    /// Each run of text that is its child, as by `p::text`.
    OwnRuns,
    /// Each run of text in it, as by `p ::text`.
    AllRuns,
    Attribute(String),
}

/// The selectors between a query's commas, each with the part that it reads.
pub struct Query(Vec<(Selector, Part)>);

/// A text that a query has found, as it is in the page.
pub struct Hit {
    /// Its place in document order.
    pub position: usize,
    pub text: String,
}

impl Query {
    pub fn parse(source: &str) -> Result<Self, String> {
        let parts = split_list(source)?.into_iter().map(parse_one);
        Ok(Self(parts.collect::<Result<_, _>>()?))
    }

    /// Returns what each selector finds from `scope`. See [`text::of_element`] for `marks_cents`.
    pub fn hits(
        &self,
        scope: Node,
        marks_cents: bool,
    ) -> impl Iterator<Item: Iterator<Item = Hit>> {
        self.0.iter().map(move |(selector, part)| {
            let mut read_end = 0;
            selector.select(scope).flat_map(move |element| {
                // The runs in an element have been read with those of an ancestor that matched.
                if matches!(part, Part::AllRuns) && element.id < read_end {
                    return Vec::new();
                }
                read_end = element.end();
                part.read(element, marks_cents)
            })
        })
    }
}

fn parse_one(source: &str) -> Result<(Selector, Part), String> {
    let (selector, Some(pseudo)) = split_pseudo_element(source)? else {
        return Ok((Selector::parse(source)?, Part::Text));
    };
    let reads_inside = selector.is_empty() || selector.ends_with(char::is_whitespace);
    let attribute = pseudo
        .strip_prefix("attr(")
        .and_then(|it| it.strip_suffix(')'));
    let attribute = attribute.map(|name| name.trim().trim_matches(['"', '\'']));
    let part = match attribute {
        Some(name) if !name.is_empty() => Part::Attribute(name.into()),
        None if pseudo == "text" && reads_inside => Part::AllRuns,
        None if pseudo == "text" => Part::OwnRuns,
        _ => return Err(format!("'::{pseudo}' is neither ::text nor ::attr(NAME)")),
    };
    let selector = match part {
        Part::AllRuns if selector.is_empty() => ":scope".into(),
        Part::Attribute(_) if reads_inside => format!("{selector}*"),
        _ => selector.into(),
    };
    Ok((Selector::parse(&selector)?, part))
}

impl Part {
    fn read(&self, element: Node, marks_cents: bool) -> Vec<Hit> {
        let hit = |node: Node, text: String| Hit {
            position: node.id,
            text,
        };
        let run = |node: Node| node.is_text().then(|| hit(node, node.text().into()));
        match self {
            Self::Text => vec![hit(element, text::of_element(element, marks_cents))],
            Self::OwnRuns => element.children().filter_map(run).collect(),
            Self::AllRuns => element.descendants().filter_map(run).collect(),
            Self::Attribute(name) => {
                let value = element.attribute(name);
                Vec::from_iter(value.map(|value| hit(element, value.into())))
            }
        }
    }
}
