use super::{export, ooxml};

fn shape(placeholder: &str, paragraphs: &str) -> String {
    format!("<sp><nvSpPr><nvPr>{placeholder}</nvPr></nvSpPr><txBody>{paragraphs}</txBody></sp>")
}

#[test]
fn slides_follow_their_list_and_leave_out_what_is_not_shown() {
    let text = |text| format!("<p><r><t>{text}</t></r></p>");
    let lettered =
        "<p><pPr><buAutoNum type='alphaLcParenR' startAt='2'/></pPr><r><t>step</t></r></p>";
    let first = [
        shape("", &lettered.repeat(2)),
        shape("<ph type='sldNum'/>", &text("1")),
        shape("<ph type='title'/>", &text("Tides")),
    ];
    let first = format!("<sld>{}</sld>", first.concat());
    let hidden = format!("<sld show='0'>{}</sld>", shape("", &text("draft")));
    let last = format!(
        "<sld><grpSp>{}</grpSp></sld>",
        shape("<ph idx='1'/>", &text("point"))
    );
    let file = ooxml(
        "<presentation><sldIdLst><sldId id='9' r:id='c.xml'/><sldId r:id='b.xml'/><sldId r:id='a.xml'/></sldIdLst></presentation>",
        &[
            ("slide", "a.xml", &last),
            ("slide", "b.xml", &hidden),
            ("slide", "c.xml", &first),
        ],
    );
    let found = export(&file);
    assert_eq!(found.title, "Tides");
    assert_eq!(
        found.markdown.unwrap(),
        "## Tides\n\n- b) step\n- c) step\n\n## Slide 3\n\n- point\n"
    );
}
