//! Tests of the form of the Markdown, and of what a CommonMark parser makes of it.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::support::export;

#[track_caller]
fn check(html: &str, expected: &str) {
    assert_eq!(export(html).markdown.unwrap(), format!("{expected}\n"));
}

#[test]
fn headings_paragraphs_and_quotations_keep_their_form() {
    check(
        "<h2>Tides<a href=#t>¶</a></h2>One<br>two<br><br>three",
        "## Tides\n\nOne  \ntwo\n\nthree",
    );
    check(
        "<h3><a href=#t>1. Ebb</a><div>and flow</div></h3>",
        "### 1. Ebb and flow",
    );
    check(
        "Said:<blockquote><p>Ebb<p>Flow</blockquote>So.",
        "Said:\n\n> Ebb\n>\n> Flow\n\nSo.",
    );
    check("<b>Note: </b>it is <em>low</em>.", "**Note**: it is *low*.");
}

#[test]
fn lists_are_nested_and_numbered() {
    check(
        "<ul><li>Spring<ol><li>High<li>Low</ol><li><li>Neap</ul>",
        "- Spring\n  1. High\n  2. Low\n- Neap",
    );
    check(
        "<ol start=9><li><p>Run<pre>a\n b</pre><li>Wait</ol>",
        "9. Run\n\n   ```\n   a\n    b\n   ```\n\n10. Wait",
    );
}

#[test]
fn code_is_fenced_with_its_language() {
    check(
        "<pre><code class=language-c++>a &lt; *b;\n\n  c</code></pre>",
        "```c++\na < *b;\n\n  c\n```",
    );
    check(
        "<div class=highlight-python><div><pre>\nx<br>y\n</pre></div></div>",
        "```python\nx\ny\n```",
    );
    check(
        "<pre class='rust example'>/// ```</pre>",
        "````rust\n/// ```\n````",
    );
    check(
        "<code>a`b</code><code>*c</code> <code><a href=/d>d</a></code>",
        "`` a`b*c `` [`d`](https://example.test/d)",
    );
}

#[test]
fn a_table_of_data_is_a_table_and_one_of_layout_is_not() {
    let html = "<table><caption>Tides</caption><tr><th>Day<th colspan=2>Times\
        <tr><td rowspan=2>Mon<td>1|2<td><p>a<p><code>b|c</code><tr><td><td>d</table>";
    check(
        html,
        "Tides\n\n| Day | Times | Times |\n| --- | --- | --- |\n| Mon | 1\\|2 | a `b\\|c` |\n| Mon |  | d |",
    );
    assert_eq!(
        export(html).content.unwrap(),
        "Tides\nDay\tTimes\tTimes\nMon\t1|2\ta b|c\nMon\t\td"
    );
    check(
        "<table><tr><td><h1>Port</h1><td>Ebb<tr><td>Flow<td></table>",
        "# Port\n\nEbb\n\nFlow",
    );
}

#[test]
fn links_are_absolute_and_harmless() {
    check(
        "<a href='../a b(1)'> Ebb </a>now",
        "[Ebb](https://example.test/a%20b\\(1\\)) now",
    );
    check(
        "<a href=x>Ebb</a><base href=//other.test/docs/>",
        "[Ebb](https://other.test/docs/x)",
    );
    check(
        "<template><base href=//no.test/></template><base href=//b.test/><a href=x>Ebb</a>",
        "[Ebb](https://b.test/x)",
    );
    check(
        "<a href=' java\nscript:go()'>Ebb</a> <a href=data:,x>Flow</a>",
        "Ebb Flow",
    );
    check(
        "<a href=/><h2>Ebb</h2>Flow</a>",
        "## [Ebb](https://example.test/)\n\n[Flow](https://example.test/)",
    );
    check("Look!<a href=/>x</a>", "Look\\![x](https://example.test/)");
    check(
        "A<img src=/a.png alt='[Chart]'><img src=/b.png>",
        "A ![\\[Chart\\]](https://example.test/a.png)",
    );
}

#[test]
fn ordinary_text_needs_no_escapes() {
    check(
        "Fish & chips, snake_case, C# and 3.5 - 1 > 2!",
        "Fish & chips, snake_case, C# and 3.5 - 1 > 2!",
    );
    check("~~5~~ or $5$", "\\~\\~5\\~\\~ or \\$5\\$");
}

/// Returns the text that a reader of the Markdown sees, without its spaces.
fn rendered_text(markdown: &str) -> String {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    let mut text = String::new();
    let (mut in_image, mut in_code) = (false, false);
    for event in Parser::new_ext(markdown, options) {
        match event {
            Event::Start(Tag::Image { .. }) => in_image = true,
            Event::End(TagEnd::Image) => in_image = false,
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            // In code, the marks of struck text stay as they are.
            Event::Code(part) => text.extend(part.replace("~~", "").split_whitespace()),
            Event::Text(part) if in_code => text.extend(part.replace("~~", "").split_whitespace()),
            Event::Text(part) if !in_image => {
                text.extend(part.split_whitespace());
            }
            _ => {}
        }
    }
    text
}

fn headings(markdown: &str) -> usize {
    let events = Parser::new_ext(markdown, Options::ENABLE_TABLES);
    events
        .filter(|event| matches!(event, Event::Start(Tag::Heading { .. })))
        .count()
}

#[test]
fn rendered_markdown_has_the_same_text_whatever_the_markup() {
    let tags = "p div h1 ul ol li blockquote pre code b i span table tr td th br dt del sup sub"
        .split(' ');
    let mut parts: Vec<_> = tags
        .flat_map(|tag| [format!("<{tag}>"), format!("</{tag}>")])
        .collect();
    let others = "<a href=/x>,</a>,<img src=i alt=*]>,<table><tr><th>,<ol start=7><li>,<b>a</b>,<i>é</i>, , ,\n,a,é,1,12.,),\
        *,**,_,`,```,#,-,---,+,=,:,|,!,[,],(,\\,&lt;,&lt;b>,>,&amp;,amp;,#35;,http://a.test";
    // These go in twice, so that they are picked more often than the tags.
    for _ in 0..2 {
        parts.extend(others.split(',').map(String::from));
    }
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let html: String = (0..random.usize(1..16))
            .map(|_| &*parts[random.usize(..parts.len())])
            .collect();
        let found = export(&html);
        let markdown = found.markdown.unwrap();
        let text: String = found
            .content
            .unwrap()
            .replace("~~", "")
            .split_whitespace()
            .collect();
        assert_eq!(rendered_text(&markdown), text, "{html:?} gave {markdown:?}");
        assert_eq!(headings(&markdown), found.anchors.len(), "{html:?}");
        // Blocks of links may be dropped as menus, and an image's label may fill a cell. Otherwise the
        // content has all the words.
        if !html.contains("<a ") && !html.contains("<img ") && !html.contains("<su") {
            assert_eq!(
                text,
                found.words.split_whitespace().collect::<String>(),
                "{html:?}"
            );
        }
    }
}
