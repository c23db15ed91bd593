//! Sign-in forms, cookie files and `.netrc`.

use crawlhost_sdk::testing::FakePage;
use serde_json::Value;

use crate::private::cookie_file;
use crate::private::netrc::Netrc;

pub fn login(data: &[u8]) {
    let page = FakePage::new("text/html", data);
    let found = page
        .handle(&mut login::handler())
        .expect("any bytes are HTML");
    let forms: Value = serde_json::from_str(&found.fields["forms"]).unwrap();
    assert!(forms.is_array());
}

pub fn files(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    for cookie in cookie_file::parse(&text).unwrap_or_default() {
        let line = cookie.to_given().set_cookie;
        assert!(!line.contains(char::is_control), "{line:?}");
    }
    let _ = Netrc::parse(&text);
}
