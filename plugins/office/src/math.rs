//! Writes a formula of OMML or MathML on one line, so that a half does not become 12.

use crawlhost_markdown::script::{subscript, superscript};

use crate::xml::Node;

/// Each level copies the text within it, so a larger formula is cut.
const MAX_BYTES: usize = 16 << 10;

pub fn linear(node: Node) -> String {
    let named = |name| node.child(name).map(linear).unwrap_or_default();
    let nth = |n| {
        let mut elements = node.children().filter(|child| !child.name().is_empty());
        elements.nth(n).map(linear).unwrap_or_default()
    };
    let setting = |path: &[&str], default: &str| {
        let value = node.at(path).and_then(|setting| setting.attribute("val"));
        value.map_or(default.into(), String::from)
    };
    let scripts = || subscript(&named("sub")) + &superscript(&named("sup"));
    let mut line = match node.name() {
        "t" | "mi" | "mn" | "mo" | "ms" | "mtext" => node.text().replace(is_unseen, ""),
        "" | "del" | "annotation" | "annotation-xml" | "mphantom" => String::new(),

        "f" => fraction(named("num"), named("den")),
        "sSub" | "sSup" | "sSubSup" => named("e") + &scripts(),
        "sPre" => scripts() + &named("e"),
        "limLow" => named("e") + &subscript(&named("lim")),
        "limUpp" => named("e") + &superscript(&named("lim")),
        "rad" => root(&named("deg"), named("e")),
        "nary" => setting(&["naryPr", "chr"], "∫") + &scripts() + " " + &named("e"),
        "func" => named("fName") + " " + &named("e"),
        "acc" => named("e") + &setting(&["accPr", "chr"], "\u{302}"),
        "d" => {
            let items = join(node.children_named("e"), &setting(&["dPr", "sepChr"], "|"));
            setting(&["dPr", "begChr"], "(") + &items + &setting(&["dPr", "endChr"], ")")
        }
        "m" => join(node.children_named("mr"), "; "),
        "mr" => join(node.children_named("e"), ", "),
        "eqArr" => join(node.children_named("e"), "; "),

        "mfrac" => fraction(nth(0), nth(1)),
        "msub" | "munder" => nth(0) + &subscript(&nth(1)),
        "msup" | "mover" => nth(0) + &superscript(&nth(1)),
        "msubsup" | "munderover" => nth(0) + &subscript(&nth(1)) + &superscript(&nth(2)),
        "msqrt" => root("", join(node.children(), "")),
        "mroot" => root(&nth(1), nth(0)),
        "mfenced" => format!("({})", join(node.children(), ", ")),
        "mtable" => join(node.children(), "; "),
        "mtr" => join(node.children(), ", "),
        "mspace" => " ".into(),

        _ => join(node.children(), ""),
    };
    line.truncate(line.floor_char_boundary(MAX_BYTES));
    line
}

/// MathML's operators for applying a function, multiplying and the like.
fn is_unseen(character: char) -> bool {
    matches!(character, '\u{2061}'..='\u{2064}' | '\u{200b}')
}

fn join<'a>(nodes: impl Iterator<Item = Node<'a>>, separator: &str) -> String {
    let mut line = String::new();
    for part in nodes.map(linear).filter(|part| !part.is_empty()) {
        if line.len() > MAX_BYTES {
            break;
        } else if !line.is_empty() {
            line.push_str(separator);
        }
        line.push_str(&part);
    }
    line
}

/// The outer brackets keep it apart from a whole number before it.
fn fraction(numerator: String, denominator: String) -> String {
    format!("({}/{})", group(numerator), group(denominator))
}

fn root(degree: &str, radicand: String) -> String {
    format!("{}√({radicand})", superscript(degree))
}

fn group(term: String) -> String {
    if term.chars().count() == 1 || term.bytes().all(|byte| byte.is_ascii_digit()) {
        term
    } else {
        format!("({term})")
    }
}
