use crawlhost_sdk::Kind;

use super::{export, markdown, ooxml};

pub fn xlsx(settings: &str, rows: &str, related: &[(&str, &str, &str)]) -> Vec<u8> {
    let book = format!(
        "<workbook><workbookPr {settings}/><sheets><sheet name='S' r:id='1.xml'/></sheets></workbook>"
    );
    let sheet = format!("<worksheet><sheetData>{rows}</sheetData></worksheet>");
    ooxml(
        &book,
        &[&[("worksheet", "1.xml", &*sheet)], related].concat(),
    )
}

fn shown(settings: &str, id: u32, code: &str, value: &str) -> String {
    let styles = format!(
        "<styleSheet><numFmts><numFmt numFmtId='164' formatCode='{code}'/></numFmts>\
         <cellXfs><xf numFmtId='{id}'/></cellXfs></styleSheet>"
    );
    let file = xlsx(
        settings,
        &format!("<row><c><v>{value}</v></c></row>"),
        &[("styles", "s.xml", &styles)],
    );
    export(&file).words.replacen("S\n", "", 1)
}

#[test]
fn numbers_are_shown_as_excel_shows_them() {
    for (code, value, expected) in [
        ("General", "0.30000000000000004", "0.3"),
        ("General", "123456789012", "123456789012"),
        ("00000", "123", "00123"),
        ("0.00", "1.005", "1.01"),
        ("#,##0;(#,##0)", "-1234", "(1,234)"),
        ("#,##0,\"k\"", "1234567", "1,235k"),
        ("0.000000000000", "0.333333333333", "0.333333333333"),
        ("[h]:mm", "1.5", "36:00"),
        ("yyyy-mm-dd hh:mm", "45000.9999999", "2023-03-16 00:00"),
        ("yyyy-mm-dd", "-5", "-5"),
        ("0.0", "1e300", "1e300"),
    ] {
        assert_eq!(shown("", 164, code, value), expected, "{code}");
    }
    assert_eq!(shown("", 14, "", "45000"), "2023-03-15");
    assert_eq!(shown("date1904='1'", 14, "", "45000"), "2027-03-16");
}

#[test]
fn no_format_code_stops_the_reading() {
    let pieces: Vec<_> = r#"0 0000000 # ? ??????? . , / % E+ ; " \ _ * @ [ ] [h] [>5] [$-409] [$€] yyyy mmmmm dddd ss AM/PM B2 e é 1 99999999999"#
        .split(' ')
        .collect();
    let values = [
        "0",
        "-1",
        "0.5",
        "1e-300",
        "-45000.75",
        "2958465.9999999",
        "999999999999999",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5_000 {
        let code: String = (0..random.usize(1..8))
            .map(|_| pieces[random.usize(..pieces.len())])
            .collect();
        let shown = shown("", 164, &code, values[random.usize(..values.len())]);
        assert!(shown.len() < 500, "{code} gives {shown}");
    }
}

#[test]
fn texts_keep_their_powers_and_lose_their_escapes() {
    let strings = "<sst><si><r><t>10</t></r><r><rPr><vertAlign val='superscript'/></rPr><t>3</t></r><rPh><t>aid</t></rPh></si>\
        <si><t>a_x000D_\nb_c</t></si></sst>";
    let rows = "<row><c t='s'><v>0</v></c><c t='s'><v>1</v></c><c t='s'><v>9</v></c>\
        <c t='str'><f>HYPERLINK(\"/tides\",\"Tides\")</f><v>Tides</v></c></row>";
    let found = export(&xlsx("", rows, &[("sharedStrings", "t.xml", strings)]));
    assert_eq!(found.content.as_deref(), Some("S\n10^3\ta b_c\tTides"));
    assert_eq!(found.hrefs(Kind::Page), ["https://example.test/tides"]);
}

#[test]
fn empty_rows_and_columns_take_no_room() {
    let rows = "<row r='1'><c r='A1'><v>1</v></c></row><row r='1048576'><c r='XFD1048576'><v>2</v></c></row>";
    assert_eq!(
        markdown(&xlsx("", rows, &[])),
        "## S\n\n| 1 | |\n| --- | --- |\n| | 2 |"
    );
}

#[test]
fn a_diagonal_is_not_written_as_a_square() {
    let letters =
        || ('A'..='Z').flat_map(|first| ('A'..='Z').map(move |second| format!("{first}{second}")));
    let rows: String = letters()
        .map(|column| format!("<row><c r='{column}1'><v>7</v></c></row>"))
        .collect();
    assert_eq!(
        markdown(&xlsx("", &rows, &[])),
        format!("## S{}", "\n\n7".repeat(26 * 26))
    );
}
