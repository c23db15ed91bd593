//! Tests what is found in Markdown, and how it is written out.

use crawlhost_sdk::Kind;

use super::*;

/// A page in the writer's own style, which must therefore come out unchanged.
const PAGE: &str = "\
# A *title*

Some **bold**, ~~old~~ and `co<de>`.[^1]

3. three
   - inner
4. four

> quoted

| Name | Size |
| --- | --: |
| a\\|b | `c\\|d` |

```python
def f():
    pass
```

***

[^1]: The note.

    More of it.
";

fn markdown(source: &str) -> String {
    export("text/markdown", source).markdown.unwrap()
}

#[test]
fn words_have_a_line_for_each_block() {
    let found = FakePage::new("text/markdown", PAGE)
        .handle(&mut Text)
        .unwrap();
    assert_eq!(
        found.words,
        "A title\nSome bold, old and co<de>.1\nthree\ninner\nfour\nquoted\nName\nSize\na|b\nc|d\n\
         def f(): pass\nThe note.\nMore of it."
    );
    assert_eq!(found.content, None);
    let found = export("text/markdown", "one\ntwo  \nthree![unseen](i)&amp;");
    assert_eq!(found.words, "one two\nthree &");
}

#[test]
fn an_export_keeps_the_structure() {
    let found = export("text/markdown", PAGE);
    assert_eq!(found.markdown.unwrap(), PAGE);
    assert_eq!(
        found.content.unwrap(),
        "A title\nSome bold, ~~old~~ and co<de>.[1]\nthree\ninner\nfour\nquoted\nName\tSize\na|b\tc|d\n\
         def f():\n    pass\n[1] The note.\nMore of it."
    );
}

#[test]
fn the_title_is_declared_or_the_first_heading() {
    for (source, title) in [
        ("text\n\n## First `one`\n# Second", "First one"),
        ("#\nUnder\n===", "Under"),
        ("<h1 align=center>Raw</h1>\n\n# Later", "Raw"),
        ("---\nid: 1\ntitle: Plain # note\n---\n# H", "Plain"),
        ("---\ntitle: \"A \\\"b\\\": \\u00e9\"\n...\n", "A \"b\": é"),
        ("---\ntitle: 'It''s'\n---", "It's"),
        ("---\ntitle: >-\n  Two\n  lines\nid: 1\n---", "Two lines"),
        ("---\nbook:\n  title: Inner\ntitle:\n---\n# H", "H"),
        ("---\nNot YAML\n---\n", "Not YAML"),
        ("none", ""),
    ] {
        assert_eq!(export("text/markdown", source).title, title, "{source}");
    }
    let found = export("text/markdown", "---\ntitle: <T>\n---\nBody");
    assert_eq!(found.words, "Body");
    assert_eq!(found.markdown.unwrap(), "# \\<T>\n\nBody\n");
}

#[test]
fn links_and_images_are_reported_and_made_absolute() {
    let source =
        "[One *1*](a.md) [![Logo](/l.png)][r] [top](#top) <me@example.test>\n\n[r]: ../b(1)";
    let found = export("text/markdown", source);
    let links = |kind| -> Vec<_> {
        let links = found.links(kind).into_iter();
        links.map(|link| (&*link.href, &*link.text)).collect()
    };
    assert_eq!(links(Kind::Page), [("a.md", "One 1"), ("../b(1)", "Logo")]);
    assert_eq!(links(Kind::Asset), [("/l.png", "Logo")]);
    assert_eq!(found.links(Kind::Asset)[0].attribute("as"), Some("image"));
    assert_eq!(
        found.markdown.unwrap(),
        "[One *1*](https://example.test/docs/a.md) \
         [![Logo](https://example.test/l.png)](https://example.test/b\\(1\\)) \
         [top](https://example.test/docs/page#top) [me@example.test](mailto:me@example.test)\n"
    );
    let page = FakePage::new("text/markdown", source).without_links(Kind::Asset);
    assert!(
        page.handle(&mut Text)
            .unwrap()
            .links(Kind::Asset)
            .is_empty()
    );
}

#[test]
fn html_leaves_what_it_shows() {
    let source = "<div\n title='>'>1 < 2 &lt;b&gt;<p><A HREF=x?a&amp;b>go</a></div>\n\n\
                  <script>\nif (a<b) run()\n</script>\n\n<!-- no -->\n\nin<style>p{}</style>line<br>end";
    let found = export("text/markdown", source);
    assert_eq!(found.words, "1 < 2 <b>\ngo\ninline\nend");
    assert_eq!(found.hrefs(Kind::Page), ["x?a&b"]);
    assert_eq!(
        found.markdown.unwrap(),
        "1 \\< 2 \\<b>\n\n[go](https://example.test/docs/x?a&b)\n\ninline  \nend\n"
    );
}

#[test]
fn links_that_run_or_embed_become_text() {
    let source = "[a](JavaScript:x) [b](java&#9;script:x) ![c](data:image/png,x) <vbscript:x>";
    assert_eq!(markdown(source), "a b c vbscript:x\n");
    assert_eq!(
        markdown("a[^n]\n\n[^N]: <br>javascript:x"),
        "a[^1]\n\n[^1]: &#8288;javascript:x\n"
    );
}
