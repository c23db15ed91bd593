//! Tests of reading order, and of what is left out.

use super::support::{BOLD, PLAIN, SMALL, at, export, file, one_line, prose, text};

const WIDE: &str =
    "A summary that runs right across both of the columns of the page, from margin to margin.";

#[test]
fn columns_are_read_in_turn_however_they_are_drawn() {
    let (left, right) = (prose("a", 6), prose("b", 6));
    let expected = format!("{WIDE}\n{}", one_line(&format!("{left} {right}")));
    let summary = at(72, 200, PLAIN, WIDE);
    let columns = [at(72, 240, PLAIN, &left), at(320, 240, PLAIN, &right)];
    let by_rows: String = (240..)
        .step_by(12)
        .zip(left.lines().zip(right.lines()))
        .map(|(y, (left, right))| at(72, y, PLAIN, left) + &at(320, y, PLAIN, right))
        .collect();
    for page in [
        [&*summary, &columns[0], &columns[1]].concat(),
        [&*columns[1], &columns[0], &summary].concat(),
        summary.clone() + &by_rows,
    ] {
        assert_eq!(text(&[page]), expected);
    }
}

#[test]
fn a_wide_caption_divides_the_page_but_not_the_paragraph() {
    let names = ["a", "b", "c", "d"];
    let caption = format!("Figure 1: {WIDE}");
    let places = [(72, 200), (320, 200), (72, 400), (320, 400)];
    let [a, b, c, d] =
        [0, 1, 2, 3].map(|n| at(places[n].0, places[n].1, PLAIN, &prose(names[n], 6)));
    let page = [a, c, b, d, at(72, 330, PLAIN, &caption)].concat();
    let paragraph = one_line(&names.map(|name| prose(name, 6)).concat());
    assert_eq!(text(&[page]), format!("{paragraph}\n{caption}"));
}

#[test]
fn a_table_is_read_by_rows() {
    let page: String = (0..4)
        .map(|n| {
            at(72, 300 + 12 * n, PLAIN, &format!("the harbour {n}"))
                + &at(320, 300 + 12 * n, PLAIN, "is open all year")
        })
        .collect();
    let rows: Vec<_> = (0..4)
        .map(|n| format!("the harbour {n}\tis open all year"))
        .collect();
    assert_eq!(text(&[page]), rows.join("\n"));
}

#[test]
fn a_paragraph_runs_on_past_notes_and_furniture() {
    let names = ["a", "b", "c", "d"];
    let mut pages: Vec<_> = (0..4)
        .map(|n| {
            let head = if n % 2 == 0 { "Tides" } else { "Ann Reed" };
            at(72, 40, PLAIN, head)
                + &at(72, 80, PLAIN, &prose(names[n], 5))
                + &at(280, 750, PLAIN, &format!("Page {} of 20", n + 7))
        })
        .collect();
    pages[0] += &at(72, 700, SMALL, "A note.");
    let paragraph = one_line(&names.map(|name| prose(name, 5)).concat());
    let found = export(file(&pages)).unwrap();
    assert_eq!(found.content.unwrap(), format!("{paragraph}\nA note."));
    assert!(found.words.contains("\nAnn Reed\nPage 8 of 20"));
}

#[test]
fn a_head_that_changes_is_known_by_its_page_number() {
    let pages: Vec<_> = (1..)
        .zip(["Ebb", "Flow", "Slack"])
        .map(|(n, head)| {
            at(72, 40, PLAIN, head)
                + &at(520, 40, PLAIN, &n.to_string())
                + &at(72, 300, PLAIN, "Text.")
        })
        .collect();
    assert_eq!(text(&pages), "Text.\nText.\nText.");
}

#[test]
fn a_heading_that_starts_some_pages_by_chance_stays() {
    let pages: Vec<_> = [
        "Examples", "Ebb", "Examples", "Flow", "Slack", "Neap", "Examples",
    ]
    .map(|heading| at(72, 60, BOLD, heading) + &at(72, 300, PLAIN, "Some text."))
    .into();
    assert_eq!(text(&pages).matches("Examples").count(), 3);
}

#[test]
fn turned_text_does_not_interrupt() {
    let stamp = "BT /F1 10 Tf 0 1 -1 0 30 400 Tm (Draft copy) Tj ET ";
    let page = at(72, 300, PLAIN, &prose("a", 2)) + stamp + &at(72, 324, PLAIN, "dusk.");
    assert_eq!(
        text(&[page]),
        format!("{} dusk.\nDraft copy", one_line(&prose("a", 2)))
    );
}

#[test]
fn lines_lose_their_numbers_but_rows_keep_theirs() {
    let numbered = |font| -> String {
        let rows = (1..).zip(prose("a", 9).lines().map(String::from).collect::<Vec<_>>());
        rows.map(|(n, line)| {
            at(50, 300 + 12 * n, SMALL, &n.to_string()) + &at(90, 300 + 12 * n, font, &line)
        })
        .collect()
    };
    assert_eq!(text(&[numbered(PLAIN)]), one_line(&prose("a", 9)));
    let table = text(&[numbered(SMALL), at(72, 100, PLAIN, &prose("b", 30))]);
    assert!(table.starts_with("1\ta0 and"), "{table}");
}
