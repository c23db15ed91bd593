use crawlhost_sdk::testing::{self, FakePage, FakeUrl};
use serde_json::json;

use super::*;

const FORM: &str = "<form method=post><input name=u><input type=password name=p></form>";

fn plugin(url: &str) -> Login {
    testing::start(&[("url", url)]).unwrap()
}

#[track_caller]
fn check(page: FakePage, expected: &str) {
    let page = page.url("https://a.test/notes");
    let found = page.handle(&mut plugin("https://a.test/door")).unwrap();
    assert_eq!(found.fields["standing"], format!("\"{expected}\""));
}

#[test]
fn a_page_is_judged_by_what_it_offers() {
    let page = |html: &str| FakePage::new(MIME, html);
    let prose = "word ".repeat(100);
    let link = "<a href='/w?title=Special:UserLogin&amp;returnto=x'>here</a>";
    check(page(&prose), "unknown");
    check(page("<a href=/docs/login-guide>Logins</a>"), "unknown");
    check(page("<a href=https://b.test/login>Log in</a>"), "unknown");
    check(page("<a href=/bye><b>Sign out</b></a>").status(403), "in");
    check(page(&format!("{FORM}<a href=?do=logout></a>")), "in");
    check(page(&format!("{prose}{link}")), "doubtful");
    check(page(&format!("{prose}{FORM}")), "doubtful");
    check(page("No.").status(403), "doubtful");
    check(page(FORM), "out");
    check(
        page(&format!("<h1>Permission Denied</h1>{prose}{FORM}")),
        "out",
    );
    check(page(&format!("{prose}{FORM}")).status(403), "out");
    check(page(&format!("<title>Login required</title>{link}")), "out");
    check(page("").status(401), "out");
}

#[test]
fn a_redirect_is_judged_by_its_target() {
    let to = |target| {
        FakePage::new(MIME, "")
            .status(302)
            .header("location", target)
    };
    check(to("/wp-login.php?redirect_to=x"), "out");
    check(to("https://a.test/users/sign_in/"), "out");
    check(to("/door?next=/notes"), "doubtful");
    check(to("https://sso.test/login"), "doubtful");
    check(to("/notes/?from=login"), "unknown");
}

#[test]
fn a_form_has_what_a_browser_would_send() {
    let outline = Outline::of(
        "<form action=/search><input name=q></form><script>'<form><input type=password name=x>'</script>
         <FORM id=f method=POST action='/in?a=1&amp;b=2'><input type=hidden name=t value='a&amp;+\\'>
         <input name=u><input type=PASSWORD name=p><input name=off disabled>
         <input type=checkbox name=keep><input type=radio name=r value=1 checked>
         <select name=s><option value=a>A<option selected> B </select><textarea name=n>hi</textarea>
         <button type=button name=show></button><button name=go value=1>Go</button><input type=submit name=no>
         </form><input form=f type=hidden name=late value=z>",
    );
    let [form] = outline.forms.as_slice() else {
        panic!("{} forms", outline.forms.len());
    };
    let sent = (form.fields.iter())
        .filter_map(|field| Some(format!("{}={}", field.name, field.value.as_ref()?)));
    assert_eq!(
        Vec::from_iter(sent).join(" "),
        "t=a&+\\ u= p= r=1 s=B n=hi go=1 late=z"
    );
    assert_eq!(form.to_json()["action"], json!("/in?a=1&b=2"));
}

#[test]
fn a_flood_of_forms_and_fields_is_bounded() {
    let form = format!(
        "<form>{}</form>",
        "<input type=password name=p>".repeat(300)
    );
    let outline = Outline::of(&form.repeat(20));
    assert_eq!(
        (outline.forms.len(), outline.forms[0].fields.len()),
        (8, 256)
    );
}

#[test]
fn the_notice_is_the_first_error_with_text() {
    let outline = Outline::of(
        "<p class=error></p><div id=login_error><div><b>Error:</b></div>\n Wrong.</div>Rest",
    );
    assert_eq!(outline.notice.unwrap(), "Error: Wrong.");
}

#[test]
fn only_a_page_that_is_for_signing_in_is_refused() {
    let accepts =
        |login, url| FakeUrl::new(url).filter(&mut plugin(login)).unwrap() == Verdict::Accept;
    let wiki = "http://a.test/doku.php?id=start&do=login";
    assert!(!accepts(wiki, "http://a.test/doku.php?id=tides&do=login"));
    assert!(accepts(wiki, "http://a.test/doku.php?id=start"));
    assert!(accepts("http://a.test/", "http://a.test/"));
}
