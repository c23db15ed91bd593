//! Tests of content that is easy to lose.

use super::support::{check, export, handle, paragraphs, prose};

#[test]
fn streamed_sections_move_into_place() {
    let html = "<main><h1>Port</h1><!--$?--><template id=B:0></template><p>Loading<!--$-->more<!--/$--></p><!--/$--><p>End</p></main>\
        <div hidden id=S:0><p>Berths</p><table><tr><th>Name</th></tr><template id=P:1></template></table></div>\
        <table hidden><tbody id=S:1><tr><td>North</tbody></table><div hidden id=S:2>Unused</div>";
    assert_eq!(
        export(html).content.unwrap(),
        "Port\nBerths\nName\nNorth\nEnd"
    );
}

#[test]
fn sections_that_name_each_other_end() {
    let sections: String = (0..2_000)
        .map(|n| format!("<div hidden id=S:{n}><p><template id=B:{}></template><template id=B:{n}></template></div>", n + 1))
        .collect();
    let html = format!("<!--$?--><template id=B:0></template><!--/$-->Shown{sections}");
    assert_eq!(export(&html).content.unwrap(), "Shown");
}

#[test]
fn a_folded_panel_is_content_and_a_hidden_notice_is_not() {
    for folded in [
        "<h2><button aria-expanded=false aria-controls=a>Nights</button></h2><p>Text</p><div id=a hidden>Ten</div>",
        "<a href=#a aria-expanded=false>Nights</a><p>Text</p><div id=a style=display:none>Ten</div>",
        "<div><button>For how many nights?</button><div class=hidden>Ten</div></div>",
        "<h3>Nights</h3><div class=accordion-body style=display:none>Ten</div>",
        "<dl><dt><button aria-expanded=false aria-controls=a>Nights</button><dd id=a hidden>Ten</dl>",
        "<details><summary>Nights</summary>Ten</details>",
    ] {
        check(
            &format!("{folded}<h2>Form</h2><p hidden>Sent</p>"),
            &["ights", "Ten"],
            &["Sent"],
        );
    }
}

#[test]
fn a_page_that_waits_for_its_script_is_content() {
    let html = format!(
        "<p>Loading</p><div style=visibility:hidden><h1>Port</h1>{}</div>",
        paragraphs("Silt", 12)
    );
    check(&html, &["Port", "Silt"], &[]);
}

#[test]
fn a_frame_that_is_left_open_in_noscript_hides_nothing() {
    let html = "<noscript><iframe src=/counter /></noscript><p>Shown <a href=/next>here</a>";
    check(html, &["Shown here"], &[]);
    assert_eq!(handle(html).words, "Shown here");
}

#[test]
fn a_story_in_an_unclosed_sidebar_is_content() {
    for tag in ["aside", "nav", "footer"] {
        let html = format!(
            "<div><{tag}><a href=/>Radio</a><div><h1>Dredging</h1>{}</div></div><div><p>{}</div>",
            paragraphs("Silt", 6),
            prose("Notice")
        );
        check(&html, &["Silt"], &[]);
    }
}

#[test]
fn a_word_in_a_name_does_not_delete_a_section() {
    let banner = format!(
        "<div class=cookie-banner><p>{}</p><button>Accept</button></div>",
        prose("Consent")
    );
    for section in [
        "<div id=cookies><h2>Cookies</h2>TEXT</div>",
        "<div id=ads><h2>Ads</h2>TEXT</div>",
        "<div id=cookie-based-sessions><h2>Sessions in a cookie</h2>TEXT</div>",
        "<table class=cookie-table><tr><td>TEXT</table>",
        "<aside class=sidebar>Topic in brief</aside>",
        "<div id=SQL-FOR-UPDATE-SHARE><h2>Locking</h2>TEXT</div>",
        "<div class=navigation><h2>At night</h2>TEXT</div>",
        "<div class=sidebar><p class=title>Caution</p>TEXT</div>MORE",
        "<div class=sidebar>TEXT</div>",
        "<pre class='ignore skip'><code class=share>TEXT</code></pre>",
    ] {
        let section = section
            .replace("TEXT", &paragraphs("Topic", 1))
            .replace("MORE", &paragraphs("End", 1));
        check(
            &format!(
                "<main><h1>Rules</h1>{}{section}{banner}</main>",
                paragraphs("Start", 2)
            ),
            &["Start", "Topic"],
            &["Consent", "Accept"],
        );
    }
}

#[test]
fn a_hidden_notice_is_no_answer() {
    for html in [
        "<p>Did you forget your password?</p><div style=display:none>Sent</div>",
        "<div class=faq>Ask<p hidden>Sent</p></div>",
        "Ask<div class=modal hidden aria-labelledby=m>Sent</div>",
    ] {
        check(html, &[], &["Sent"]);
    }
}

#[test]
fn an_unclosed_sidebar_need_not_have_the_headline() {
    let story = paragraphs("Silt", 8);
    check(
        &format!(
            "<h1>Dredging</h1><div><aside><a href=/>Radio</a>{story}</div><p>{}",
            prose("Notice")
        ),
        &["Silt"],
        &[],
    );
}
