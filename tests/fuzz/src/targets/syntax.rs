//! The CSS, JavaScript and XML readers that several plugins share.

use crawlhost_xml::{self as xml, Event};

fn css_urls(css: &str) -> Vec<String> {
    let mut urls = Vec::new();
    crawlhost_css_urls::find(css, |url, _| urls.push(url));
    urls
}

pub fn css(data: &[u8]) {
    let css = String::from_utf8_lossy(data);
    let urls = css_urls(&css);
    assert!(urls.iter().all(|url| !url.trim_ascii().is_empty()
        && !url.starts_with('#')
        && !url.starts_with("data:")));
    assert_eq!(
        css_urls(&format!("/* url(no) */ a {{ b: url(first) }} {css}"))[1..],
        urls
    );

    let text = css.replace('\0', "");
    let escape = |c: char| {
        if c.is_ascii_alphanumeric() {
            c.to_string()
        } else {
            format!("\\{:x} ", u32::from(c))
        }
    };
    let escaped: String = text.chars().map(escape).collect();
    assert_eq!(
        css_urls(&format!("url(/{escaped}) url('/{escaped}')")),
        [format!("/{text}"), format!("/{text}")]
    );
}

fn js_urls(script: &str) -> Vec<String> {
    let mut urls = Vec::new();
    crawlhost_js_urls::imports(script, |url| urls.push(url));
    crawlhost_js_urls::navigations(script, |url, _| urls.push(url));
    urls
}

pub fn js(data: &[u8]) {
    let script = String::from_utf8_lossy(data);
    assert!(js_urls(&script).iter().all(|url| !url.is_empty()));
    assert_eq!(
        js_urls(&format!(
            "/* {} */ import './only'",
            script.replace("*/", "* /")
        )),
        ["./only"]
    );

    // Escapes make a text longer, and a literal that is too long for a URL has no value.
    let text: String = script.chars().take(500).collect();
    assert_eq!(
        js_urls(&format!("import '/{}'", text.escape_unicode())),
        [format!("/{text}")]
    );
}

pub fn xml(data: &[u8]) {
    let text = xml::decode(data);
    let mut open = Vec::new();
    let result = xml::read(&text, |event| match event {
        Event::Start(element) => {
            assert_eq!(element.depth, open.len());
            open.push((element.name().to_owned(), element.attribute("a")));
        }
        Event::End(element) => assert_eq!(
            open.pop(),
            Some((element.name().into(), element.attribute("a")))
        ),
        Event::Text(_) => {}
    });
    assert!(result.is_err() || open.is_empty());
    assert!(xml::root(&text).is_none() || text.contains('<'));
    assert!(
        xml::declared_encoding(data).is_none()
            || String::from_utf8_lossy(data).contains("encoding")
    );

    let escaped = text.replace('&', "&amp;").replace('<', "&#60;");
    assert_eq!(xml::unescape(&escaped, |_| None), text);
    let mut read = String::new();
    let document = format!("<a>{escaped}</a>");
    xml::read(&document, |event| {
        read.extend(if let Event::Text(text) = event {
            Some(text)
        } else {
            None
        })
    })
    .unwrap();
    assert_eq!(read, text);
}
