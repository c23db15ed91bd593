//! Reads a formula as TeX, once, in however many forms the page has it.

use crate::tree::Node;

pub struct Formula {
    pub tex: String,
    /// True if it stands on a line of its own.
    pub is_display: bool,
}

/// The classes of the elements in which KaTeX and MediaWiki put a formula's forms.
const WRAPPERS: [&str; 3] = ["katex", "katex-display", "mwe-math-element"];
/// How far into a wrapper the formula is sought.
const MAX_NODES_READ: usize = 24;
const DELIMITERS: [(&str, &str); 4] = [("\\(", "\\)"), ("\\[", "\\]"), ("$$", "$$"), ("$", "$")];

pub fn is_formula(node: Node) -> bool {
    source(node).is_some()
}

/// Returns the node that has the formula which `node` shows.
fn source(node: Node) -> Option<Node> {
    let has_class = |wanted: &[&str]| {
        let classes = node.attribute("class").unwrap_or_default();
        classes
            .split_ascii_whitespace()
            .any(|class| wanted.contains(&class))
    };
    let math = || {
        node.descendants()
            .take(MAX_NODES_READ)
            .find(|inner| inner.name() == "math")
    };
    match node.name() {
        "math" => Some(node),
        "script" => node
            .attribute("type")?
            .starts_with("math/tex")
            .then_some(node),
        "img" => (has_class(&["math", "latex", "tex"]) && node.attribute("alt").is_some())
            .then_some(node),
        // Its drawing of the formula may be large, and comes first.
        "mjx-container" => node
            .children()
            .flat_map(Node::children)
            .find(|inner| inner.name() == "math"),
        "span" | "div"
            if has_class(&["math", "arithmatex"]) && without_delimiters(node).is_some() =>
        {
            Some(node)
        }
        "span" | "div" if has_class(&WRAPPERS) => math(),
        _ => None,
    }
}

/// Returns the TeX in an element that has only that, between delimiters.
fn without_delimiters(node: Node<'_>) -> Option<(&str, bool)> {
    // An equation's number may come first.
    let mut parts = node
        .children()
        .filter(|child| !child.is_blank_text() && !is_number(*child));
    let text = parts.next()?.text().trim();
    if parts.next().is_some() {
        return None;
    }
    DELIMITERS.iter().find_map(|&(open, close)| {
        let tex = text.strip_prefix(open)?.strip_suffix(close)?;
        Some((tex, matches!(open, "\\[" | "$$")))
    })
}

fn is_number(node: Node) -> bool {
    node.attribute("class").as_deref() == Some("eqno")
}

/// Returns a line of TeX up to its comment, which would otherwise cover the lines that are joined to it.
fn without_comment(line: &str) -> &str {
    let mut signs = line.match_indices('%').map(|(at, _)| &line[..at]);
    signs.find(|before| !before.ends_with('\\')).unwrap_or(line)
}

pub fn formula(node: Node) -> Option<Formula> {
    let source = source(node)?;
    let [alt, alt_text, display, kind] = source.attributes(["alt", "alttext", "display", "type"]);
    let (tex, is_display) = match source.name() {
        "script" => (
            text(source),
            kind.is_some_and(|kind| kind.contains("display")),
        ),
        "img" => (alt?.into_owned(), false),
        "math" => {
            let tex = annotation(source)
                .or(alt_text.map(String::from))
                .unwrap_or_else(|| to_tex(source));
            (tex, display.as_deref() == Some("block"))
        }
        _ => without_delimiters(source).map(|(tex, is_display)| (tex.into(), is_display))?,
    };
    let styled = tex
        .trim()
        .strip_prefix("{\\displaystyle ")
        .and_then(|rest| rest.strip_suffix('}'));
    let lines = styled.unwrap_or(&tex).lines().map(without_comment);
    let mut words: Vec<_> = lines.flat_map(str::split_whitespace).collect();
    if let Some(number) = source
        .children()
        .find(|&child| is_number(child))
        .and_then(|number| number.children().next())
    {
        words.push("\\qquad");
        words.extend(number.text().split_whitespace());
    }
    Some(Formula {
        tex: words.join(" "),
        is_display,
    })
}

fn text(node: Node) -> String {
    node.descendants().map(Node::text).collect()
}

fn annotation(math: Node) -> Option<String> {
    let is_tex = |node: &Node| {
        node.attribute("encoding")
            .is_some_and(|name| name.to_ascii_lowercase().ends_with("tex"))
    };
    math.descendants()
        .filter(|node| node.name() == "annotation")
        .find(is_tex)
        .map(text)
}

/// Translates presentation MathML.
fn to_tex(node: Node) -> String {
    let children = node.children().filter(|child| !child.is_blank_text());
    let parts: Vec<_> = children.map(to_tex).collect();
    match (node.name(), &parts[..]) {
        ("", _) => node.text().trim().chars().map(character).collect(),
        ("annotation" | "annotation-xml" | "mphantom", _) => String::new(),
        ("mfrac", [top, bottom])
            if node
                .attribute("linethickness")
                .is_some_and(|width| matches!(&*width, "0" | "0px" | "0pt")) =>
        {
            format!("{{{top} \\atop {bottom}}}")
        }
        ("mfrac", [top, bottom]) => format!("\\frac{{{top}}}{{{bottom}}}"),
        ("msqrt", _) => format!("\\sqrt{{{}}}", parts.concat()),
        ("mroot", [base, index]) => format!("\\sqrt[{index}]{{{base}}}"),
        ("msup" | "mover", [base, above]) => format!("{}^{}", grouped(base), grouped(above)),
        ("msub" | "munder", [base, below]) => format!("{}_{}", grouped(base), grouped(below)),
        ("msubsup" | "munderover", [base, below, above]) => {
            format!("{}_{}^{}", grouped(base), grouped(below), grouped(above))
        }
        ("mfenced", _) => {
            let [open, close] = node.attributes(["open", "close"]);
            let [open, close] = [open.unwrap_or("(".into()), close.unwrap_or(")".into())];
            format!("{open}{}{close}", parts.join(","))
        }
        ("mtable", _) => format!("\\begin{{matrix}}{}\\end{{matrix}}", parts.join(" \\\\ ")),
        ("mtr", _) => parts.join(" & "),
        ("mtext", _) => format!("\\text{{{}}}", parts.concat()),
        ("mspace", _) => " ".into(),
        _ => parts.concat(),
    }
}

fn character(character: char) -> String {
    match character {
        '{' | '}' | '%' | '#' | '&' | '$' => format!("\\{character}"),
        // These are invisible, and mean "applied to", "times" and the like.
        '\u{2061}'..='\u{2064}' => " ".into(),
        _ => character.into(),
    }
}

fn grouped(tex: &str) -> String {
    if tex.chars().count() == 1 {
        tex.into()
    } else {
        format!("{{{tex}}}")
    }
}

/// Returns TeX that means the same, and in which a Markdown reader that knows no math finds no tag,
/// link, code or table cell.
pub fn inert(tex: &str, is_in_table: bool) -> String {
    let mut inert = String::with_capacity(tex.len());
    for character in tex.chars() {
        let is_escaped = inert
            .bytes()
            .rev()
            .take_while(|&byte| byte == b'\\')
            .take(9)
            .count()
            % 2
            == 1;
        match character {
            '|' if !is_in_table => inert.push('|'),
            '|' if is_escaped => inert.push_str("Vert "),
            '|' => inert.push_str("\\vert "),
            '<' => inert.push_str("< "),
            '`' => inert.push('‘'),
            '$' if !is_escaped => inert.push_str("\\$"),
            '(' | ':' if inert.ends_with(']') => inert.extend([' ', character]),
            _ => inert.push(character),
        }
    }
    // A last backslash would escape the closing `$`, and a last space would keep it from closing.
    inert.trim_end_matches([' ', '\\']).into()
}
