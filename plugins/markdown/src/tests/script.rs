use crate::script::{subscript, superscript};

#[test]
fn shifted_text_cannot_join_its_neighbour() {
    for (text, raised, lowered) in [
        ("-12 ", "^-12 ", "_(-12) "),
        (" n+1", " ^(n+1)", " _(n+1)"),
        ("1,2", "^(1,2)", "_(1,2)"),
        ("th", "th", "_(th)"),
        ("[1]", "[1]", "_([1])"),
        ("®", "®", "®"),
        (" ", " ", " "),
    ] {
        assert_eq!(superscript(text), raised);
        assert_eq!(subscript(text), lowered);
    }
}
