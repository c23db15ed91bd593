use super::{markdown, zip};

pub fn odf(styles: &str, body: &str) -> Vec<u8> {
    let content = format!(
        "<content><automatic-styles>{styles}</automatic-styles><body>{body}</body></content>"
    );
    zip(&[("content.xml", &content)])
}

#[test]
fn deletions_comments_and_descriptions_are_left_out() {
    let body = "<text><tracked-changes><deletion><p>5</p></deletion></tracked-changes>\
        <p>Pay <change/>7<annotation><p>sure?</p></annotation> at <text:title>Hull</text:title>\
        <frame><svg:title>A frame</svg:title><text-box><p>Boxed</p></text-box></frame></p></text>";
    assert_eq!(markdown(&odf("", body)), "Pay 7 at Hull\n\nBoxed");
}

#[test]
fn lists_and_headings_are_numbered() {
    let level = |name, level, format, more| {
        format!("<{name} level='{level}' num-format='{format}' {more}/>")
    };
    let styles = format!(
        "<list-style name='L'>{}{}</list-style><outline-style>{}{}</outline-style>",
        level("list-level-style-number", 1, "1", "num-suffix='.'"),
        level("list-level-style-number", 2, "A", "num-suffix=')'"),
        level("outline-level-style", 1, "I", ""),
        level("outline-level-style", 2, "1", "display-levels='2'"),
    );
    let body = "<text><h outline-level='1'>Port</h>\
        <list style-name='L'><list-item><p>a</p><list><list-item><p>b</p></list-item></list></list-item></list>\
        <h outline-level='2'>Dues</h>\
        <list style-name='L' continue-numbering='true'><list-item><p>c</p></list-item></list></text>";
    assert_eq!(
        markdown(&odf(&styles, body)),
        "# I Port\n\n1. a\n   - A) b\n\n## I.1 Dues\n\n2. c"
    );
}

#[test]
fn repeated_cells_are_counted_out_only_if_they_are_filled() {
    let body = "<spreadsheet><table name='S'>\
        <table-row><table-cell number-columns-spanned='2'><p>a</p></table-cell>\
        <covered-table-cell><p>covered</p></covered-table-cell><table-cell number-columns-repeated='16382'/></table-row>\
        <table-row number-rows-repeated='1048570'><table-cell number-columns-repeated='16384'/></table-row>\
        <table-row number-rows-repeated='2'><table-cell number-columns-repeated='2' value='7'/></table-row>\
        </table></spreadsheet>";
    assert_eq!(
        markdown(&odf("", body)),
        "## S\n\n| a | |\n| --- | --- |\n| 7 | 7 |\n| 7 | 7 |"
    );
}
