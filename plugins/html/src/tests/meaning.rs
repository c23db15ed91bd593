//! Tests that the text and the Markdown say what the page did.

use super::support::export;

/// Checks the text and the Markdown of a page.
#[track_caller]
fn check(html: &str, text: &str, markdown: &str) {
    let found = export(html);
    assert_eq!(found.content.unwrap(), text);
    assert_eq!(found.markdown.unwrap(), format!("{markdown}\n"));
}

/// Checks a page whose text and Markdown are the same.
#[track_caller]
fn check_both(html: &str, expected: &str) {
    check(html, expected, expected);
}

#[test]
fn superscripts_and_subscripts_do_not_join_their_neighbours() {
    check_both(
        "10<sup>6</sup> m<sup>-3</sup>, 2<sup>n + 1</sup>, e<sup>x</sup>y",
        "10^6 m^-3, 2^(n + 1), e^(x)y",
    );
    check(
        "H<sub>2</sub>O, 101<sub>2</sub>, v<sub>max</sub>",
        "H₂O, 101₂, v_(max)",
        "H₂O, 101₂, v\\_(max)",
    );
    check_both(
        "On the 2<sup>nd</sup>, Buoy<sup>®</sup>",
        "On the 2nd, Buoy®",
    );
    check(
        "In 2019<sup><a href=#n>3</a></sup> and 2020<a href=#m><sup>4</sup></a>.",
        "In 2019[3] and 2020[4].",
        "In 2019\\[[3](https://example.test/guide/page#n)\\] and 2020[\\[4\\]](https://example.test/guide/page#m).",
    );
    check("<code>2<sup>31</sup></code>", "2^31", "`2^31`");
}

#[test]
fn struck_text_is_marked() {
    for old in [
        "<del>80</del>",
        "<s><b></b>80</s>",
        "<span style='text-decoration: line-through'>80</span>",
        "<span class='x line-through'>80 </span>",
    ] {
        check_both(
            &format!("Now{old}<ins>65</ins> euros"),
            "Now ~~80~~ 65 euros",
        );
    }
    check(
        "<del>One<br>two</del>.",
        "~~One~~\n~~two~~.",
        "~~One~~  \n~~two~~.",
    );
}

#[test]
fn a_formula_comes_out_once_as_tex() {
    let mathml = "<mfrac><mrow><mi>a</mi><mo>+</mo><mn>1</mn></mrow><msup><mi>b</mi><mn>2</mn></msup></mfrac>";
    let tex = r"\frac{a+1}{b^2}";
    for formula in [
        format!("<math>{mathml}</math>"),
        format!(
            "<span class=katex><span><math><semantics>{mathml}<annotation encoding=application/x-tex>{tex}</annotation></semantics></math></span><span aria-hidden=true>b2a+1</span></span>"
        ),
        format!(
            "<span class=mwe-math-element><span style=display:none><math alttext='{{\\displaystyle {tex}}}'>{mathml}</math></span><img src=f.svg alt='{tex}'></span>"
        ),
        format!(
            "<mjx-container><mjx-math>a+1</mjx-math><mjx-assistive-mml><math>{mathml}</math></mjx-assistive-mml></mjx-container>"
        ),
        format!(
            "<span class=MathJax_Preview>a+1</span><span class='mjx-chtml MathJax_CHTML'><math>{mathml}</math></span><script type=math/tex>{tex}</script>"
        ),
        format!("<span class='math notranslate'>\\({tex}\\)</span>"),
        format!("<img class=latex src=f.png alt='{tex}'>"),
    ] {
        check_both(
            &format!("<p>So {formula} holds."),
            &format!("So ${tex}$ holds."),
        );
    }
    check(
        "So<math display=block><msqrt><mi>x</mi></msqrt></math>holds",
        "So\n$$\\sqrt{x}$$\nholds",
        "So\n\n$$\\sqrt{x}$$\n\nholds",
    );
}

#[test]
fn a_formula_cannot_inject_markup() {
    let markdown = export("<math alttext='<img src=x> [a](b) `c` $ |d| \\'></math>")
        .markdown
        .unwrap();
    assert_eq!(markdown, "$< img src=x> [a] (b) ‘c‘ \\$ |d|$\n");
}

#[test]
fn line_numbers_are_not_code() {
    let lines = |line: fn(u32, &str) -> String| {
        line(1, "a = [") + &line(2, "<span class=number>42</span>]")
    };
    for html in [
        format!(
            "<pre>{}</pre>",
            lines(|n, code| format!("<span style=user-select:none>{n}</span>{code}\n"))
        ),
        format!(
            "<pre>{}</pre>",
            lines(|n, code| format!(
                "<span class=line><span class=lineno>{n} </span>{code}</span>"
            ))
        ),
        format!(
            "<table>{}</table>",
            lines(|n, code| format!("<tr><td class=blob-num>{n}<td>{code}"))
        ),
        "<table><tr><td class=gutter><pre>1\n2</pre><td><pre>a = [\n42]</pre></table>".into(),
    ] {
        check(&html, "a = [\n42]", "```\na = [\n42]\n```");
    }
}

#[test]
fn a_cell_with_only_an_icon_has_its_label() {
    for (icon, label) in [
        ("<svg role=img aria-label=Yes><path/></svg>", "Yes"),
        ("<svg><title>Yes</title></svg>", "Yes"),
        (
            "<svg aria-hidden=true></svg><span class=sr-only>No</span>",
            "No",
        ),
        ("<img src=t.png alt=Yes>", "Yes"),
        ("<i class=tick title=Yes></i>", "Yes"),
        ("<input type=checkbox checked>", "☑"),
        ("<i class='fa fa-times'></i>", "✗"),
        ("<span aria-hidden=true>✓</span>", "✓"),
        ("<svg aria-label=No></svg><sup>1</sup>", "No^1"),
    ] {
        let text = export(&format!(
            "<table><tr><th>What<th>Has<tr><td>Water<td>{icon}</table>"
        ))
        .content
        .unwrap();
        assert_eq!(text, format!("What\tHas\nWater\t{label}"));
    }
}

#[test]
fn a_row_of_data_is_not_made_a_header() {
    check(
        "<table><tr><th>Draught<td>2 m<tr><th>Beam<td>4 m</table>",
        "Draught\t2 m\nBeam\t4 m",
        "|  |  |\n| --- | --- |\n| Draught | 2 m |\n| Beam | 4 m |",
    );
    check(
        "<table><tr><th>Signal<tr><td>Red</table>",
        "Signal\nRed",
        "| Signal |\n| --- |\n| Red |",
    );
}

#[test]
fn fields_do_not_run_together_and_words_are_not_split() {
    check(
        "<span style=display:block>Cup 2030</span><span class=block>25 June</span>",
        "Cup 2030\n25 June",
        "Cup 2030  \n25 June",
    );
    check_both(
        "<div style=display:flex><span>cup</span><span>final</span></div>",
        "cup final",
    );
    check_both(
        "<span class=name>Cup 2030</span><span class=day>25 June</span>",
        "Cup 2030 25 June",
    );
    check_both(
        "<span class=initial>E</span><span class=rest>ntries</span> in <span>Java</span><span>Script</span>",
        "Entries in JavaScript",
    );
}

#[test]
fn scrambled_text_is_restored_unless_it_is_an_address() {
    let scrambled = |text: &str| {
        let digits: String = text
            .bytes()
            .map(|byte| format!("{:02x}", byte ^ 0x41))
            .collect();
        format!("<a href=/cdn-cgi/l/email-protection data-cfemail=41{digits}>hidden</a>")
    };
    for text in [
        "tide@2.4.1",
        "root@localhost",
        "logo@2x.png",
        "git@github.com",
    ] {
        check_both(&scrambled(text), text);
        check(
            &format!("<code>{}</code>", scrambled(text)),
            text,
            &format!("`{text}`"),
        );
    }
    assert_eq!(
        export(&scrambled("ann@harbour.org")).content.unwrap(),
        "hidden"
    );
}

#[test]
fn terms_boxes_and_tabs_keep_their_marks() {
    check(
        "<dl><dt><code>moor()</code> <em>now</em><dd>Ties up.</dl>",
        "moor() now\nTies up.",
        "**`moor()` now**\n\nTies up.",
    );
    check(
        "<div class='admonition warning'><p class=admonition-title>Warning<p>It dries.</div>Pay.",
        "Warning\nIt dries.\nPay.",
        "> **Warning**\n>\n> It dries.\n\nPay.",
    );
    for tabs in [
        "<button role=tab id=b>Cash</button><button role=tab aria-controls=p>Card</button><div role=tabpanel id=p>Tap.</div><div role=tabpanel aria-labelledby=b hidden>Count.</div>",
        "<ul class='nav nav-tabs'><li><a href=#p data-toggle=tab>Card</a><li><a href=#q data-toggle=tab>Cash</a></ul><div class=tab-pane id=p>Tap.</div><div class=tab-pane id=q>Count.</div>",
        "<label class=sd-tab-label>Card</label><div class=sd-tab-content>Tap.</div><label class=sd-tab-label>Cash</label><div class=sd-tab-content>Count.</div>",
        "<div class=tabs><label>Card</label><label>Cash</label></div><div class=blocks><div>Tap.</div><div>Count.</div></div>",
        "<ul><li role=tab>Card<li role=tab>Cash</ul><div><div role=tabpanel>Tap.</div><div role=tabpanel hidden>Count.</div></div>",
        "<div class=tabbed-labels><label>Card</label><label>Cash</label></div><div class=tabbed-block>Tap.</div><div class=tabbed-block>Count.</div>",
    ] {
        check(
            tabs,
            "Card\nTap.\nCash\nCount.",
            "**Card**\n\nTap.\n\n**Cash**\n\nCount.",
        );
    }
}

#[test]
fn a_list_keeps_its_numbers_and_ticks() {
    check(
        "<ol reversed><li>b<li>a</ol>",
        "2. b\n1. a",
        "- 2\\. b\n- 1\\. a",
    );
    check("<ol type=I start=4><li>b</ol>", "IV. b", "- IV. b");
    check(
        "<ul><li><svg aria-label='Not included'></svg> Water</ul>",
        "Not included: Water",
        "- Not included: Water",
    );
    check("<ol><li value=7>a<li>b</ol>", "a\nb", "7. a\n8. b");
    check(
        "<ul><li><input type=checkbox disabled checked>a<li><input type=checkbox disabled>b</ul>",
        "☑ a\n☐ b",
        "- ☑ a\n- ☐ b",
    );
}

#[test]
fn each_heading_has_its_anchor() {
    let html = "<h1 id=a>A</h1><h2 id=empty></h2><section id=b><h2>B</h2>b</section><a name=c></a><h2>C</h2>\
        <h3><span id=old></span><span id=d>D</span></h3><div id=no>text<h2>E</h2></div>";
    let anchors = export(html).anchors;
    let anchors: Vec<_> = anchors.iter().map(Option::as_deref).collect();
    assert_eq!(anchors, [Some("a"), Some("b"), Some("c"), Some("d"), None]);
}

#[test]
fn numbers_keep_their_value_in_any_markup() {
    for (html, text) in [
        (
            "1<span class=sr-only>+</span><span>1</span>⁄<span>2</span>",
            "1+1⁄2",
        ),
        ("1<sup>1</sup>/<sub>2</sub>", "1 1/2"),
        ("10<span style='vertical-align: super'>6</span>", "10^6"),
        ("<a href=/million>10<sup>6</sup></a>", "10^6"),
        ("e<sup>x<sup>2</sup></sup>", "e^(x^2)"),
        ("2019<a role=doc-noteref href=#n>3</a>", "2019[3]"),
        ("<div class=flex><span>12</span>34</div>", "12 34"),
        ("<span>Qty 2</span><span>25 June</span>", "Qty 2 25 June"),
        (
            "<span class=c1>Java</span><span class=c2>Script</span>",
            "JavaScript",
        ),
        (
            "<p>Cost<p><del aria-hidden=true>80</del><span class=sr-only>Was 80</span><ins aria-hidden=true>65</ins>",
            "Cost\n~~80~~ 65",
        ),
        ("<span class=old-price>80</span> 65", "~~80~~ 65"),
        (
            "<pre>port = <del>80</del><ins>8080</ins></pre>",
            "port = ~~80~~8080",
        ),
        ("<pre class=line-numbers>42</pre>", "42"),
        (
            "<div class=math><span class=eqno>(1)</span>\\[a % first\n+ b\\]</div>",
            "$$a + b \\qquad (1)$$",
        ),
    ] {
        assert_eq!(export(html).content.unwrap(), text, "{html}");
    }
}

#[test]
fn a_cell_stays_in_its_column() {
    for (row, text) in [
        (
            "<tr><td class=no-gutter>2019<td class=market-share>40%",
            "2019\t40%",
        ),
        ("<tr><td class=invisible>x<td class=ad>12", "\t12"),
        (
            "<tr style=text-decoration:line-through><td>a<td>b",
            "~~a~~\t~~b~~",
        ),
        ("<tr><td><pre>ls</pre><td>b", "ls\tb"),
    ] {
        let found = export(&format!("<table><tr><th>A<th>B{row}</table>"))
            .content
            .unwrap();
        assert_eq!(found, format!("A\tB\n{text}"));
    }
}

#[test]
fn a_link_cannot_become_a_definition() {
    for inside in [
        "<span class=math>\\(a]: javascript:go()\\)</span>",
        "<code>a]: b</code>",
        "<code>a]</code><code>: b</code>",
    ] {
        let markdown = export(&format!("<a href=/x>{inside}</a>"))
            .markdown
            .unwrap();
        let parser = pulldown_cmark::Parser::new(&markdown);
        assert_eq!(
            parser.reference_definitions().iter().count(),
            0,
            "{markdown}"
        );
    }
}

#[test]
fn what_is_large_is_not_repeated() {
    let spaces = " ".repeat(1_000);
    let table = format!("<table><tr><th rowspan=2>x{spaces}<td>a<tr><td>b</table>");
    assert_eq!(export(&table).content.unwrap(), "x\ta\n\tb");
    let panels = "<p role=tabpanel aria-labelledby=t>a".repeat(2);
    assert_eq!(
        export(&format!("<b role=tab id=t>x</b>{panels}"))
            .content
            .unwrap(),
        "x\na\na"
    );
}
