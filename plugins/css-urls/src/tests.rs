//! Tests which URLs are found in CSS, and what each is loaded as.

#[track_caller]
fn check(css: &str, expected: &[&str]) {
    let mut found = Vec::new();
    super::find(css, |url, loaded_as| {
        found.push(format!("{loaded_as} {url}"))
    });
    assert_eq!(found, expected, "{css}");
}

#[test]
fn each_form_says_what_it_loads() {
    check(
        "@import 'a.css'; @IMPORT/**/url(b.css) supports(x: 'y');",
        &["style a.css", "style b.css"],
    );
    check(
        "p{background:URL( \"a b.png\" ),url( c.png\n)}",
        &["image a b.png", "image c.png"],
    );
    check(
        "@font-face{src:local('F'),url(f.woff) format('woff')}p{cursor:url(c)}",
        &["font f.woff", "image c"],
    );
    check(
        "p{x:image-set('a' type('image/avif'),url('b') 2x,\"c\");content:'d'}",
        &["image a", "image b", "image c"],
    );
}

#[test]
fn what_only_looks_like_a_url_is_skipped() {
    check("/* url(a) */ p{content:'url(b)';x:myurl(c)} /* url(d)", &[]);
    check(
        "@namespace svg url(http://ns); @charset 'x'; @supports (x:url(a)) {p{x:url(b)}}",
        &["image b"],
    );
    check(
        "p{x:url(#f) url() url('') url(DATA:a;b/*,c) url(d)}",
        &["image d"],
    );
}

#[test]
fn escapes_are_decoded() {
    check(
        r"p{x:\75rl(a\)b\20 c) url('d\'e\0000e9f')}",
        &["image a)b c", "image d'eéf"],
    );
    check(
        "@import 'a\\\r\nb'; .q\\'r{x:url(c)}",
        &["style ab", "image c"],
    );
}

#[test]
fn scanning_continues_after_a_malformed_token() {
    check("p{x:url(a b) url(c'd) url(e)}", &["image e"]);
    check("@import 'a\n; p{x:url(b)", &["image b"]);
}

#[test]
fn a_truncated_sheet_gives_no_partial_url() {
    let css = r#"@import "a.whole"; p{x:url(b\ c.whole) url( 'd.whole' ) image-set("e.whole" 1x)}"#;
    let mut urls = Vec::new();
    for end in 0..=css.len() {
        urls.clear();
        super::find(&css[..end], |url, _| urls.push(url));
        assert!(urls.iter().all(|url| url.ends_with(".whole")), "{urls:?}");
    }
    assert_eq!(urls.len(), 4);
}

#[test]
fn no_input_panics() {
    let pieces: Vec<_> = "url(|@import|image-set(|\\|'|\"|(|)|/*|*/|{|}|;| |\n|é|d800|110000|\0|@"
        .split('|')
        .collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let css: String = (0..random.usize(..16))
            .map(|_| pieces[random.usize(..pieces.len())])
            .collect();
        super::find(&css, |url, _| assert!(!url.is_empty()));
    }
}
