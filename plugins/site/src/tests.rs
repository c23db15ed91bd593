use crawlhost_sdk::testing::{FakeEvidence, FakePage, Found, start};
use crawlhost_sdk::{Class, Comparison, Fact, Kind};

use crate::Site;

/// A page with its evidence. It starts as a short one in a template, with nothing of its own.
struct Case {
    page: FakePage,
    found: Found,
    evidence: FakeEvidence,
    conventions: &'static str,
}

fn case(target: &str, markup: &str, facts: &[Fact]) -> Case {
    let mut found = Found::default();
    found.title = "Tides".into();
    let mut evidence = FakeEvidence::default();
    evidence.facts = facts.into();
    let page = FakePage::new("text/html", markup).url(&format!("https://a.test{target}"));
    let case = Case {
        page,
        found,
        evidence,
        conventions: "true",
    };
    case.content("Nothing much", 0).links(10)
}

impl Case {
    fn content(mut self, content: &str, own_size: u64) -> Self {
        self.found.words = format!("Menu\n{content}");
        self.evidence.template_size = 5;
        self.evidence.content = content.into();
        self.evidence.own_size = own_size;
        self
    }

    fn prose(self, size: usize) -> Self {
        self.content(&"word ".repeat(size / 5), size as u64)
    }

    fn links(mut self, count: usize) -> Self {
        self.found.links.clear();
        for _ in 0..count {
            self.found.add_link(Kind::Page, "/", "Menu");
        }
        self
    }

    fn directives(mut self, directives: &[&str]) -> Self {
        self.evidence.directives = directives.iter().map(|name| (*name).into()).collect();
        self
    }

    /// Makes it a revisit of a long page, of which nothing is left.
    fn replacing(mut self, title: &str, link_count: u32, directives: &[&str]) -> Self {
        self.evidence.earlier = Some(Comparison {
            title: title.into(),
            size: 2000,
            link_count,
            directives: directives.iter().map(|name| (*name).into()).collect(),
            ..Comparison::default()
        });
        self
    }

    /// Makes it the export of a page that is much like another.
    fn like(mut self, target: &str, title: &str, own_words: u64, own_passage: u64) -> Self {
        self.evidence.is_export = true;
        self.evidence.original = Some(Comparison {
            url: format!("https://a.test{target}"),
            title: title.into(),
            shared: 0.9,
            covered: 0.9,
            own_words,
            own_passage,
            ..Comparison::default()
        });
        self.content(&"word ".repeat(200), 0)
    }

    fn class(&self) -> Class {
        let mut plugin = start::<Site>(&[("conventions", self.conventions)]).unwrap();
        let class = self.page.classify(&mut plugin, &self.found, &self.evidence);
        class.unwrap().unwrap_or(Class::Document)
    }
}

#[test]
fn a_title_of_its_own_makes_a_document_unless_the_url_names_an_action() {
    assert_eq!(
        case("/?p=123", "", &[Fact::NewTitle]).class(),
        Class::Document
    );
    assert_eq!(
        case("/?p=123&do=history", "", &[Fact::NewTitle]).class(),
        Class::View
    );
    assert_eq!(case("/?p=123", "", &[]).class(), Class::View);
    assert_eq!(case("/", "", &[Fact::Entry]).class(), Class::Document);
}

#[test]
fn a_filled_box_is_an_editor_only_on_a_bare_page_with_an_action() {
    let filled = format!("<TEXTAREA name=text>{}</TEXTAREA>", "word ".repeat(30));
    let page = |target, markup| case(target, markup, &[Fact::NewTitle]);
    assert_eq!(page("/p/3?action=edit", &filled).class(), Class::View);
    for document in [
        page("/paste?id=3", &filled),
        page("/?page=contact", "<textarea></textarea>"),
        page("/?page=share", &filled).prose(300),
    ] {
        assert_eq!(document.class(), Class::Document);
    }
}

#[test]
fn a_mark_does_not_outweigh_text_of_its_own() {
    let shut_out = |target| {
        let case = case(target, "", &[Fact::SingledOut]);
        case.directives(&["noindex", "nofollow"])
            .prose(2000)
            .class()
    };
    assert_eq!(shut_out("/doc?id=7"), Class::Document);
    assert_eq!(shut_out("/doc?id=7&do=diff"), Class::View);
    let canonical = |size| {
        case("/faq?id=7", "", &[Fact::OtherCanonical])
            .prose(size)
            .class()
    };
    assert_eq!(
        [canonical(350), canonical(20)],
        [Class::Document, Class::View]
    );
}

#[test]
fn a_twin_is_a_view_only_if_its_url_or_its_words_add_nothing_to_say() {
    let twin = |target, original, own_words, own_passage| {
        case(target, "", &[])
            .like(original, "Tides", own_words, own_passage)
            .class()
    };
    assert_eq!(twin("/tides?print=1", "/tides", 20, 20), Class::View);
    assert_eq!(twin("/tides?start=20", "/tides", 20, 100), Class::Document);
    assert_eq!(twin("/old/tides", "/tides", 0, 0), Class::View);
    assert_eq!(
        twin("/2031/agm-2031/", "/2030/agm-2030/", 4, 4),
        Class::Document
    );
    assert_eq!(twin("/part?id=8", "/part?id=7", 0, 0), Class::Document);
    let post = case("/?p=1", "", &[Fact::NewTitle]).like("/", "Home", 0, 0);
    assert_eq!(post.class(), Class::Document);
}

#[test]
fn a_page_that_began_as_a_view_can_become_a_document() {
    let mut page = case("/links", "", &[Fact::WasView]);
    page.evidence.is_export = true;
    assert_eq!(page.class(), Class::View);
    assert_eq!(page.prose(3000).class(), Class::Document);
}

#[test]
fn a_page_that_has_lost_its_content_is_a_wall_only_with_another_sign() {
    let revisit =
        |markup, content: &str| case("/tides", markup, &[]).content(content, content.len() as u64);
    let report = "The owner of a blue bicycle was not found this week. ".repeat(5);
    for (case, expected) in [
        (
            revisit("", "Closed.").replacing("Tides", 10, &[]),
            Class::Document,
        ),
        (
            revisit("", "Closed.")
                .directives(&["noindex"])
                .replacing("Tides", 10, &[]),
            Class::Missing,
        ),
        (
            revisit("", "Closed.")
                .directives(&["noindex"])
                .replacing("Tides", 10, &["noindex"]),
            Class::Document,
        ),
        (
            revisit("", "Page not found").replacing("Tides", 10, &[]),
            Class::Missing,
        ),
        (
            revisit("", &report).replacing("Tides", 10, &[]),
            Class::Document,
        ),
        (
            revisit("<input type='password'>", "Name").replacing("Fees", 10, &[]),
            Class::Login,
        ),
        (
            revisit("", "Back soon").links(0).replacing("Fees", 10, &[]),
            Class::Challenge,
        ),
        (
            revisit("<script>", &report[60..])
                .links(1)
                .replacing("All is well", 1, &[]),
            Class::Document,
        ),
    ] {
        assert_eq!(case.class(), expected, "{}", case.evidence.content);
    }
}

#[test]
fn only_a_redirect_to_a_whole_word_for_signing_in_is_a_wall() {
    let redirect = |location, conventions| {
        let mut case = case("/tides", "", &[]).replacing("Tides", 10, &[]);
        case.page = case.page.status(302).header("location", location);
        Case {
            conventions,
            ..case
        }
        .class()
    };
    for location in [
        "/login?next=/tides",
        "/wp-login.php",
        "/Special:UserLogin",
        "/users/sign_in",
    ] {
        assert_eq!(redirect(location, "true"), Class::Login, "{location}");
    }
    for location in [
        "/design-inspiration",
        "/blog-index",
        "https://sso.test/login",
    ] {
        assert_eq!(redirect(location, "true"), Class::Document, "{location}");
    }
    assert_eq!(redirect("/login", "false"), Class::Document);
}

#[test]
fn the_manual_of_an_error_and_a_page_beside_a_login_box_are_no_walls() {
    let mut manual = case("/v2/e17", "", &[Fact::Namesake]).content("Module not found", 0);
    manual.evidence.is_export = true;
    assert_eq!(manual.class(), Class::Document);
    let beside_box = case("/tides", "<input type=password>", &[]).prose(200);
    assert_eq!(beside_box.class(), Class::Document);
    assert_eq!(
        case("/tides", "<input type=password>", &[]).class(),
        Class::Login
    );
}

#[test]
fn an_action_on_a_page_may_shorten_its_title() {
    let facts = [Fact::NewTitle, Fact::Namesake];
    let like = |target, title| case(target, "", &facts).like("/list/7a@b/", title, 20, 20);
    assert_eq!(like("/list/7a@b/T/", "Tides - Ada").class(), Class::View);
    assert_eq!(like("/list/7a@b/T/", "News").class(), Class::Document);
    assert_eq!(like("/tag/tides/", "Tides - Ada").class(), Class::Document);
}

#[test]
fn a_redirect_that_is_shown_and_not_followed_is_a_view() {
    let page = |target, size| {
        let mut page = case(target, "", &[Fact::NewTitle, Fact::Namesake]).prose(size);
        page.evidence.is_export = true;
        page.class()
    };
    assert_eq!(page("/w?title=Rope&redirect=no", 50), Class::View);
    assert_eq!(page("/w?title=Rope&redirect=no", 900), Class::Document);
    assert_eq!(page("/w?title=Rope&redirect=notes", 50), Class::Document);
}
