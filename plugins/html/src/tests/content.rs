//! Tests of which text is taken for the main content.

use super::support::{check, export, handle, paragraphs, prose, text};

const ARTICLE: &str = "<meta property=og:type content=article>";
const MENU: &str = "<a href=/>Home</a> <a href=/news>News</a> <a href=/contact>Contact</a>";

#[test]
fn a_crawl_makes_no_content_or_fields() {
    let found = handle("<html lang=en><p>Served daily.");
    assert_eq!(found.content, None);
    assert!(found.fields.is_empty());
}

/// Returns a newspaper's page with `head` in its head, on which the model has to find the story.
fn newspaper(head: &str) -> String {
    let links = |names: &str| -> String {
        names
            .split(',')
            .map(|name| format!("<li><a href=/{name}>{name}</a>"))
            .collect()
    };
    let teasers: String = ["Lifeboat crew marks fifty years", "Regatta moves to the autumn", "Ferry fares rise again", "Seals return to the estuary"]
        .iter()
        .map(|title| format!("<div><a href=/s><img src=t.png></a><h3><a href=/s>{title}</a></h3><p>{title}, as our reporter found out when she visited the…</div>"))
        .collect();
    format!(
        "<title>Dredging starts | Coast Post</title>{head}<div><ul>{}</ul></div><div><div><h1>Dredging starts</h1>\
        <p class=byline>By <a href=/ann>Ann Reed</a></p><div>\
        <p>Work to deepen the harbour's main channel began on Monday, after two winters in which silt kept the larger boats from their berths at low water.\
        <figure><img src=barge.png alt=Barge><figcaption>The barge at work. Photo: Coast Post</figcaption></figure>\
        <p>A barge will lift about forty thousand tonnes of mud, and carry it to a licensed ground six miles out, the harbour trust said in a statement.\
        <div class=ad-slot>Advertisement</div><h2>Costs</h2>\
        <p>The trust will pay for the work from its reserves, and mooring fees are not expected to rise before the end of next year.\
        <p>Fishermen welcomed the news, but several of them asked why it had taken so long, and whether the inner basin would follow.<p>It ends in May.</div>\
        <ul>{}</ul><div><h2>More from the coast</h2>{teasers}</div>\
        <div id=comments><h2>2 comments</h2><div class=comment><b>bo</b> says:<p>About time too, since I have been stuck on that bank more often than I care to admit.</p><a href=#r>Reply</a></div></div>\
        </div></div><div><ul>{}</ul><p>Copyright 2030 Coast Post. All rights reserved.</div>",
        links("Home,News,Sport,Weather,Tides,Letters,Jobs"),
        links("Facebook,Twitter,Email"),
        links("About,Contact,Privacy,Terms"),
    )
}

#[test]
fn an_article_is_cut_down_to_its_text() {
    let story = [
        "Work to deepen",
        "A barge will",
        "Costs\nThe trust",
        "Fishermen",
        "It ends in May.",
    ];
    let furniture = [
        "Weather",
        "Photo:",
        "Advertisement",
        "Facebook",
        "More from",
        "Regatta",
        "Copyright",
    ];
    for head in [ARTICLE, ""] {
        check(&newspaper(head), &story, &furniture);
    }
    check(&newspaper(ARTICLE), &[], &["About time"]);
    let found = export(&newspaper(ARTICLE));
    assert!(found.content.unwrap().starts_with("Work to deepen"));
    let markdown = found.markdown.unwrap();
    assert!(
        markdown.starts_with("# Dredging starts\n\nWork to deepen"),
        "{markdown}"
    );
    assert!(
        markdown.contains("![Barge]") && !markdown.contains("t.png"),
        "{markdown}"
    );
}

#[test]
fn an_article_may_come_in_parts() {
    let first = paragraphs("Silt", 8);
    let second = paragraphs("Money", 2);
    check(
        &format!("{ARTICLE}<div class=part>{first}</div><div class=part>{second}</div>"),
        &["Silt", "Money"],
        &[],
    );
    check(
        &format!("{ARTICLE}<div>{first}</div><div><pre>dredge --all</pre></div>"),
        &["Silt", "dredge --all"],
        &[],
    );
}

#[test]
fn a_manual_keeps_its_short_sections_and_lists_of_links() {
    let html = format!(
        "<header>{MENU}</header><div class=sidebar><a href=/a>Chapter 1</a></div><main><nav>Previous</nav>
        <header><h1>Tide</h1></header><div>{}</div><h2 id=comments-and-ads>Comments</h2><div class=signature>fn at()</div>
        <pre><a href=#1>1</a><span class=comment>// metres</span></pre>
        <section id=share><h2><button>Sharing</button></h2><ul><li><a href=/b>Moon</a><li><a href=/c>Sun</a></ul></section>
        <aside>Heights are above datum.</aside><button>Copy</button></main><footer>Imprint</footer>",
        paragraphs("Height", 20)
    );
    let kept = [
        "Tide\n",
        "Comments\nfn at()\n// metres\nSharing\nMoon\nSun\nHeights are above datum.",
    ];
    check(
        &html,
        &kept,
        &["Home", "Chapter", "Previous", "Copy", "Imprint"],
    );
}

#[test]
fn a_thread_keeps_every_post_and_who_wrote_it() {
    let posts = [
        ("ann", paragraphs("Mooring", 15)),
        ("bo", "Try a longer chain.".into()),
        ("ann", "Thanks!".into()),
    ];
    let thread = |post: fn(&str, &str) -> String| {
        posts
            .iter()
            .map(|(author, body)| post(author, body))
            .collect::<String>()
    };
    let blocks = thread(|author, body| {
        format!(
            "<div class=comment><div class=author><a href=/u>{author}</a></div><div>{body}</div><button>Quote</button></div>"
        )
    });
    let plain =
        thread(|author, body| format!("<div class=post><b>{author}</b><div>{body}</div></div>"));
    let rows = thread(|author, body| format!("<tr><td>{author}<td>{body}"));
    let declared =
        format!("{ARTICLE}<div itemtype=https://schema.org/DiscussionForumPosting>{blocks}</div>");
    for markup in [
        format!("<main>{blocks}</main>"),
        format!("<table>{rows}</table>"),
        declared,
        blocks,
        plain,
    ] {
        let html =
            format!("<div>{MENU}</div><h1>Dragging</h1>{markup}<div id=footer>Powered by</div>");
        check(
            &html,
            &["Mooring", "bo\nTry a longer chain.\nann\nThanks!"],
            &["Home", "Quote", "Powered"],
        );
    }
}

#[test]
fn a_listing_keeps_its_entries() {
    let entries = |entry: fn(usize) -> String| (1..=12).map(entry).collect::<String>();
    let cards = entries(|n| {
        format!(
            "<article><h2><a href=/{n}>Boat number {n}</a></h2>{}</article>",
            paragraphs("Sale", 1)
        )
    });
    let links = entries(|n| format!("<li><a href=/{n}>Boat number {n}</a>"));
    let rows = entries(|n| format!("<tr><td><a href=/{n}>Boat number {n}</a><td>£{n}00"));
    let introduced = format!("{}<ul>{links}</ul>", paragraphs("Sale", 3));
    let mislabelled = format!("{ARTICLE}<div>{cards}</div>");
    check(&mislabelled, &["Boat number 1", "Boat number 12"], &[]);
    for listing in [
        cards,
        format!("<ul>{links}</ul>"),
        format!("<table>{rows}</table>"),
        introduced,
    ] {
        let html = format!(
            "<div>{MENU}</div><h1>For sale</h1>{listing}<div class=pagination>Next</div><div class=cookie-notice>{}</div>",
            prose("Consent")
        );
        check(
            &html,
            &["For sale", "Boat number 1", "Boat number 12"],
            &["Home", "Next", "Consent"],
        );
    }
}

#[test]
fn a_menu_without_links_is_content() {
    check(
        "<h1>Café</h1><p>Open all day.<ul class=menu><li>Fish<li>Chips</ul>",
        &["Fish\nChips"],
        &[],
    );
}

#[test]
fn a_short_pages_only_text_is_never_lost() {
    for html in [
        "Closed",
        "<nav>Closed</nav>",
        "<footer>Closed</footer>",
        "<div class=modal>Closed</div>",
        "<main></main><p>Closed",
        "<noscript>Closed</noscript>",
        "<body style=display:none><form>Closed</form>",
        "<meta property=og:type content=article><h1>Closed</h1>",
        "<nav><a href=/>Home</a></nav><p>Closed",
    ] {
        assert_eq!(text(html), "Closed", "{html}");
    }
}

#[test]
fn hidden_elements_are_not_content() {
    for hidden in [
        "<p hidden>x</p>",
        "<div style='color:red; DISPLAY : none !important'><p>x</div>",
        "<span style=visibility:hidden>x</span>",
        "<span class=sr-only>x</span>",
        "<template><p>x</template>",
        "<dialog>x</dialog>",
        "<svg><title>x</title><path/></svg>",
        "<script>x</script>",
    ] {
        assert_eq!(text(&format!("{hidden}Shown")), "Shown", "{hidden}");
        assert_eq!(text(hidden), "", "{hidden}");
    }
    assert_eq!(
        text("<p class='hidden md:block'>Wide<p hidden=until-found>Folded"),
        "Wide\nFolded"
    );
}

#[test]
fn an_end_tag_that_is_left_out_hides_nothing() {
    for html in [
        "<p hidden>x<p>Shown",
        "<ul><li hidden><p>x<li>Shown</ul>",
        "<dl><dt hidden>x<dd>Shown</dl>",
        "<table><tr hidden><td>x<tr><td>Shown</table>",
        "<div><span hidden>x</div>Shown",
        "<svg><path><p>Shown",
        "<H2 hidden>x</h3>Shown",
    ] {
        assert_eq!(text(html), "Shown", "{html}");
    }
}

#[test]
fn deep_nesting_keeps_its_text() {
    for tag in [
        "<div>",
        "<b>",
        "<blockquote>",
        "<ul><li>",
        "<table><tr><td>",
        "<a href=x><div>",
        "<h1><i>",
        "<pre>",
    ] {
        let found = export(&format!("{}Bottom", tag.repeat(20_000)));
        assert_eq!(found.content.unwrap(), "Bottom", "{tag}");
        assert!(found.markdown.unwrap().len() < 200, "{tag}");
    }
}

#[test]
fn a_page_that_is_too_large_falls_back_on_its_words() {
    let base = format!("<base href=/{}/>", "x".repeat(2_000));
    let indented = format!(
        "{}<pre>{}</pre>",
        "<ol start=10000><li>".repeat(10),
        "x\n".repeat(400_000)
    );
    for body in [
        "<br>".repeat(500_000),
        base + &"<a href=y>x</a>".repeat(20_000),
        indented,
    ] {
        let found = export(&format!("<html lang=en>{body}End"));
        assert!(found.content.is_none());
        assert!(found.words.ends_with("End"));
        assert!(found.fields.contains_key("language"));
    }
}
