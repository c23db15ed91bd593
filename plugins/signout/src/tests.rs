//! Tests which URLs and anchor texts are taken for sign-out links.

use crawlhost_sdk::testing::FakeUrl;

use super::*;

fn link_to(path: &str) -> FakeUrl {
    FakeUrl::new(&format!("https://example.test{path}"))
}

fn is_refused(url: FakeUrl) -> bool {
    url.filter(&mut SignOut).unwrap() == Verdict::refuse(REASON)
}

#[test]
fn the_sign_out_urls_of_common_software_are_refused() {
    for path in [
        "/accounts/log-out/",
        "/Account/LogOff?returnUrl=%2F",
        "/users/sign_out",
        "/login/logout.php?sesskey=Xy12",
        "/_layouts/15/SignOut.aspx",
        "/app/logout.do;jsessionid=A1.node2",
        "/wp-login.php?action=logout&_wpnonce=9f",
        "/doku.php?id=start&do=logout",
        "/w/index.php?title=Special%3AUserLogout&returnto=Main",
        "/wiki/Sp%C3%A9cial:D%C3%A9connexion",
        "/index.php?route=account/logout",
        "/index.php?option=com_users&task=user.logout",
        "/?q=user/logout",
        "/?mylogout=",
        "/index.php?logoff",
        "/my-account/customer-logout/",
        "/j_spring_security_logout",
        "/connect/end-session",
        "/adfs/ls/?wa=wsignout1.0",
        "/session/destroy",
        "/logout/5f3a9c01be",
        "/logout/index.php",
        "/konto/abmelden",
        "/cuenta/cerrar-sesion",
    ] {
        assert!(is_refused(link_to(path)), "{path}");
    }
}

#[test]
fn urls_that_only_mention_signing_out_are_pages() {
    for path in [
        "/",
        "/wiki/Logout_procedure",
        "/wiki/Help:Logout",
        "/help/how-to-log-out.html",
        "/docs/logout/configuration",
        "/blogout",
        "/catalog/out",
        "/design-office",
        "/login?loggedout=true",
        "/home?logout=0",
        "/find?search=logout",
        "/view?title=Logout+procedure",
    ] {
        assert!(!is_refused(link_to(path)), "{path}");
    }
}

#[test]
fn static_files_are_never_refused() {
    for path in [
        "/img/logout.png",
        "/js/sign-out.min.js?v=3",
        "/thumb?file=icons/logout.SVG",
    ] {
        assert!(!is_refused(link_to(path).kind(Kind::Asset)), "{path}");
    }
    assert!(
        is_refused(link_to("/logout").kind(Kind::Asset)),
        "a frame signs out as well as a link does"
    );
}

#[test]
fn a_sign_out_text_is_refused_whatever_the_url() {
    for text in [
        "SIGN OUT",
        "⏻ Log-out »",
        "Log out (anna)",
        "Logout anna@example.test",
        "Sign out of all devices",
        "Not Anna? Sign out",
        "Click here to log off",
        "Abmelden [Jörg]",
        "Se déconnecter",
        "Cerrar sesión",
        "Salir (ana)",
        "ÇIKIŞ YAP",
        "Выйти",
        "Выйти из системы",
        "ログアウト",
        "退出登录",
        "로그아웃",
    ] {
        assert!(is_refused(link_to("/u/7?x=1").text(text)), "{text}");
    }
}

#[test]
fn headlines_about_signing_out_are_pages() {
    for text in [
        "",
        "Sign in",
        "How to log out of your router",
        "Logout procedure",
        "Sign out doesn't work",
        "Log out or lock the screen?",
        "Sign off on the budget before the year ends",
        "Log outlet prices",
        "Salir de fiesta",
        "Выйти замуж",
        "ログアウトの方法",
    ] {
        assert!(!is_refused(link_to("/node/7").text(text)), "{text}");
    }
    assert!(!is_refused(
        link_to("/kb/sign-out-of-webmail").text("Sign out of Webmail")
    ));
}
