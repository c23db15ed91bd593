use crawlhost_sdk::Kind;

use super::{export, markdown, ooxml};

pub fn docx(body: &str, related: &[(&str, &str, &str)]) -> Vec<u8> {
    ooxml(
        &format!("<w:document><w:body>{body}</w:body></w:document>"),
        related,
    )
}

pub fn run(properties: &str, text: &str) -> String {
    format!("<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>")
}

fn paragraph(properties: &str, text: &str) -> String {
    format!("<w:p><w:pPr>{properties}</w:pPr>{}</w:p>", run("", text))
}

#[test]
fn tracked_changes_are_accepted_and_hidden_text_is_left_out() {
    let body = "<p><r><t>Pay </t></r><del><r><delText>5</delText></r></del><ins><r><t>7</t></r></ins>\
        <moveFrom><r><t>moved</t></r></moveFrom><r><rPr><vanish/></rPr><t>unseen</t></r></p>\
        <tbl><tr><trPr><del/></trPr><tc><p><r><t>gone</t></r></p></tc></tr></tbl>";
    assert_eq!(markdown(&docx(body, &[])), "Pay 7");
}

#[test]
fn paragraphs_have_the_numbers_that_word_gives_them() {
    let level = |index, format, pattern| {
        format!(
            "<lvl ilvl='{index}'><start val='1'/><numFmt val='{format}'/><lvlText val='{pattern}'/></lvl>"
        )
    };
    let numbering = format!(
        "<numbering><abstractNum abstractNumId='0'>{}{}{}</abstractNum>\
         <num numId='1'><abstractNumId val='0'/></num>\
         <num numId='2'><abstractNumId val='0'/><lvlOverride ilvl='0'><startOverride val='7'/></lvlOverride></num>\
         </numbering>",
        level(0, "decimal", "%1."),
        level(1, "decimal", "%1.%2"),
        level(2, "lowerRoman", "(%3)"),
    );
    let styles = "<styles><style styleId='Kop'><name val='heading 2'/></style>\
        <style styleId='Clause'><basedOn val='Kop'/><pPr><numPr><numId val='2'/></numPr></pPr></style></styles>";
    let item = |level, text| {
        paragraph(
            &format!("<numPr><ilvl val='{level}'/><numId val='1'/></numPr>"),
            text,
        )
    };
    let body = [
        item(0, "a"),
        item(1, "b"),
        item(2, "c"),
        item(2, "d"),
        paragraph("", "Between"),
        item(0, "e"),
        item(1, "f"),
        paragraph("<pStyle val='Clause'/>", "Dues"),
    ];
    let file = docx(
        &body.concat(),
        &[
            ("numbering", "n.xml", &numbering),
            ("styles", "s.xml", styles),
        ],
    );
    assert_eq!(
        markdown(&file),
        "1. a\n   - 1.1 b\n     - (i) c\n     - (ii) d\n\nBetween\n\n2. e\n   - 2.1 f\n\n## 7. Dues"
    );
}

#[test]
fn merged_cells_keep_the_columns_in_line() {
    let cell =
        |properties, text| format!("<tc><tcPr>{properties}</tcPr>{}</tc>", paragraph("", text));
    let body = format!(
        "<tbl><tr>{}{}</tr><tr>{}<sdt><sdtContent>{}</sdtContent></sdt>{}</tr><tr>{}{}</tr></tbl>",
        cell("<gridSpan val='2'/>", "wide"),
        cell("", "c"),
        cell("<vMerge val='restart'/>", "tall"),
        cell("", "1"),
        cell("", "2"),
        cell("<vMerge/>", ""),
        cell("", "3"),
    );
    assert_eq!(
        markdown(&docx(&body, &[])),
        "| wide | | c |\n| --- | --- | --- |\n| tall | 1 | 2 |\n| | 3 | |"
    );
}

#[test]
fn links_come_from_fields_too_and_only_safe_ones_are_kept() {
    let mark = |kind| format!("<r><fldChar fldCharType='{kind}'/></r>");
    let body = format!(
        "<p>{}<r><instrText> HYPERLINK \"../tides\"</instrText></r><r><instrText> \\l \"june\"</instrText></r>{}{}{}\
         <hyperlink r:id='javascript:run()'>{}</hyperlink><hyperlink anchor='top'>{}</hyperlink></p>",
        mark("begin"),
        mark("separate"),
        run("", "Tides"),
        mark("end"),
        run("", " run"),
        run("", " up"),
    );
    let found = export(&docx(&body, &[("hyperlink", "javascript:run()", "")]));
    assert_eq!(found.hrefs(Kind::Page), ["https://example.test/tides#june"]);
    assert_eq!(
        found.markdown.unwrap(),
        "[Tides](https://example.test/tides#june) run up\n"
    );
}

#[test]
fn a_text_box_is_read_once_and_symbols_are_read() {
    let text_box = format!("<txbxContent>{}</txbxContent>", paragraph("", "Boxed"));
    let body = format!(
        "<p><r><t>5 </t><sym font='Symbol' char='F06D'/><t>g</t>\
         <AlternateContent><Choice>{text_box}</Choice><Fallback>{text_box}</Fallback></AlternateContent></r></p>"
    );
    assert_eq!(markdown(&docx(&body, &[])), "5 μg\n\nBoxed");
}

#[test]
fn footnotes_and_endnotes_are_numbered_together() {
    let body = "<p><r><t>a</t><endnoteReference id='2'/><footnoteReference id='2'/></r></p>";
    let notes = |text| {
        format!(
            "<notes><note id='1'>{}</note><note id='2'>{}</note></notes>",
            paragraph("", "unused"),
            paragraph("", text)
        )
    };
    let file = docx(
        body,
        &[
            ("footnotes", "f.xml", &notes("foot")),
            ("endnotes", "e.xml", &notes("end")),
        ],
    );
    assert_eq!(markdown(&file), "a[^1][^2]\n\n[^1]: end\n\n[^2]: foot");
}
