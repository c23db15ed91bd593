//! Tests of headings, paragraphs, lists and code.

use super::support::{BOLD, CODE, File, PLAIN, at, export, file, markdown, one_line, prose, text};

const BODY: &str = "The water rises twice in each day, and falls twice.";

#[test]
fn headings_are_ranked_by_their_type_and_number() {
    let page = [
        at(72, 200, "F2 20", "Tides"),
        at(72, 230, "F2 14", "1 Causes"),
        at(72, 250, PLAIN, BODY),
        at(72, 280, BOLD, "1.1 The moon"),
        at(72, 292, PLAIN, BODY),
        at(72, 320, BOLD, "A bold warning is no heading."),
        at(72, 340, PLAIN, BODY),
        at(72, 370, "F2 14", "2 Effects"),
        at(72, 390, PLAIN, BODY),
    ];
    assert_eq!(
        markdown(&[page.concat()]),
        format!(
            "# Tides\n\n## 1 Causes\n\n{BODY}\n\n### 1.1 The moon\n\n{BODY}\n\nA bold warning is no heading.\n\n{BODY}\n\n## 2 Effects\n\n{BODY}\n"
        )
    );
}

#[test]
fn the_outline_names_headings_in_plain_type_even_if_it_loops() {
    let page = |heading| at(72, 300, PLAIN, &format!("{heading}\n{BODY}"));
    let file = File {
        pages: &[page("IV. Causes"), page("The moon")],
        objects: &[
            "<</Title(Causes)/Dest[20 0 R/Fit]/First 4 0 R/Next 3 0 R>>",
            "<</Title(4.1 The Moon)/A<</S/GoTo/D(moon)>>>>",
        ],
        catalog: "/Outlines<</First 3 0 R>>/Names<</Dests<</Kids[<</Names[(moon)<</D[22 0 R/Fit]>>]>>]>>>>",
        ..File::default()
    };
    let found = export(file.bytes()).unwrap();
    assert_eq!(
        found.markdown.unwrap(),
        format!("# IV. Causes\n\n{BODY}\n\n## The moon\n\n{BODY}\n")
    );
}

#[test]
fn an_indent_or_a_short_line_starts_a_paragraph() {
    let full = prose("a", 2) + "night came down on the marsh, and the bay.";
    let page = at(72, 300, PLAIN, &full)
        + &at(84, 336, PLAIN, "Then it turned.")
        + &at(72, 348, PLAIN, "We left.");
    assert_eq!(
        text(&[page]),
        format!("{}\nThen it turned.\nWe left.", one_line(&full))
    );
}

#[test]
fn lists_keep_their_nesting_and_their_numbers() {
    let page = [
        at(
            72,
            300,
            PLAIN,
            "1. Check the tables for the day, and then the",
        ),
        at(84, 312, PLAIN, "weather"),
        at(90, 324, PLAIN, "\\225 wind"),
        // A bullet as a browser draws it.
        "90 457.5 3 3 re f ".into(),
        at(99, 336, PLAIN, "rain"),
        at(72, 348, PLAIN, "2. Sail\n7. Return"),
    ];
    assert_eq!(
        markdown(&[page.concat()]),
        "1. Check the tables for the day, and then the weather\n   - wind\n   - rain\n2. Sail\n\n7\\. Return\n"
    );
}

#[test]
fn code_keeps_its_lines_and_indents() {
    let page =
        at(72, 300, PLAIN, BODY) + &at(72, 320, CODE, "if low {\n    wait  = x-\n\n    ```\n}");
    assert_eq!(
        markdown(&[page]),
        format!("{BODY}\n\n````\nif low {{\n    wait  = x-\n\n    ```\n}}\n````\n")
    );
}

#[test]
fn typewritten_prose_is_not_code() {
    assert_eq!(
        markdown(&[at(72, 300, CODE, &prose("a", 3))]),
        one_line(&prose("a", 3)) + "\n"
    );
}

#[test]
fn text_stays_text() {
    let page = at(72, 300, PLAIN, "# <b>not</b> [a]\\(link\\) *here*");
    assert_eq!(
        markdown(&[page]),
        "\\# \\<b>not\\</b> \\[a\\]\\(link) \\*here\\*\n"
    );
}

#[test]
fn a_leader_becomes_a_tab() {
    let page = at(
        72,
        300,
        PLAIN,
        "1.1 Ebb . . . . . . . . 4\n1.2 Flow . . . . . . . 9",
    );
    assert_eq!(text(&[page]), "1.1 Ebb\t4\n1.2 Flow\t9");
}

#[test]
fn each_heading_leads_to_its_page() {
    let section = |y, heading| at(72, y, BOLD, heading) + &at(72, y + 20, PLAIN, BODY);
    let pages = [
        section(300, "Ebb") + &section(400, "Flow"),
        at(72, 300, CODE, "# no(heading);"),
        section(300, "Slack"),
    ];
    let anchors = export(file(&pages)).unwrap().anchors;
    assert_eq!(anchors, [1, 1, 3].map(|page| Some(format!("page={page}"))));
}
