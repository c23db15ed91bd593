//! Tests the XML reader on malformed and truncated input.

use super::*;

/// Writes each element as `(name ...)`, with its attribute `a` after the name, and then any error.
fn trace(xml: &str) -> String {
    let mut trace = String::new();
    let result = read(xml, |event| match event {
        Event::Start(element) => {
            let attribute = element.attribute("a").unwrap_or_default();
            trace += &format!("({}{attribute} ", element.name());
        }
        Event::End(_) => trace += ")",
        Event::Text(text) => trace += text,
    });
    trace + &result.err().unwrap_or_default()
}

#[test]
fn malformed_xml_is_read() {
    assert_eq!(
        trace("<p:r a='&lt;&x'>&amp;&#xe9;&b=1&c;<![CDATA[&lt;]]></p:r>junk<"),
        "(r<&x &é&b=1&c;&lt;)"
    );
    assert_eq!(trace("<r><br><i/></x></r>"), "(r (br (i )))");
    assert_eq!(
        trace("<!DOCTYPE r [<!ENTITY e 'big'>]><r>&e;</r>"),
        "(r &e;)"
    );
}

#[test]
fn an_error_names_its_line() {
    assert_eq!(
        trace("<r>\n<i>"),
        "(r \n(i bad XML on line 2: it ends early"
    );
    assert!(trace(&"<r>".repeat(1_000)).ends_with("elements nest more than 256 deep"));
}

#[test]
fn the_start_of_a_file_gives_its_root_and_encoding() {
    let head = "\n<?xml version='1.0' encoding='koi8-r'?><!-- <a> --><?style?><p:r x='1'><cut";
    assert_eq!(root(head).as_deref(), Some("r"));
    assert_eq!(
        declared_encoding(head.as_bytes()).as_deref(),
        Some("koi8-r")
    );
    assert_eq!(root("see <r>"), None);
    assert_eq!(
        [
            decode(b"\xff\xfe\xe9\0"),
            decode(b"\xfe\xff\0\xe9"),
            decode("\u{feff}é".as_bytes())
        ],
        ["é"; 3]
    );
}

#[test]
fn no_input_panics() {
    let pieces: Vec<_> =
        "<r|<a:|</r>|>|/>| a=|'|\"|&|#|x|;|é|\u{feff}|<!|--|[CDATA[|]]|<?xml |encoding=|?>|DOCTYPE |[|<"
            .split('|')
            .collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let xml: String = (0..random.usize(..16))
            .map(|_| pieces[random.usize(..pieces.len())])
            .collect();
        trace(&xml);
        root(&xml);
        declared_encoding(xml.as_bytes());
        unescape(&xml, |_| None);
    }
}
