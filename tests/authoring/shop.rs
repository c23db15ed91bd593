//! A shop whose tools are listed only by a JSON API, for `examples/rust/catalogue` to scrape.

use serde_json::{Value, json};

use crate::support::{Hit, Site, html, redirect, reply};

pub const TOOLS: u64 = 60;
const PER_PAGE: u64 = 5;

/// The site, which with a password shows its pages only to Ada.
pub fn shop(password: Option<&'static str>) -> Site {
    let site = Site::new();
    site.otherwise(move |hit| match password {
        Some(password) if hit.path == "/login" => log_in(hit, password),
        Some(_) if hit.header("cookie") != "session=ada" => redirect(302, "/login"),
        _ => answer(hit),
    });
    site
}

fn log_in(hit: &Hit, password: &str) -> Vec<u8> {
    let has = |field: &str| hit.body.split('&').any(|sent| sent == field);
    if has("csrf=c1") && has("user=ada") && has(&format!("password={password}")) {
        return reply(303, &["Location: /shop", "Set-Cookie: session=ada"], "");
    }
    html(
        "<title>Log in</title><form method=post><input type=hidden name=csrf value=c1>\
         <input name=user><input type=password name=password></form>",
    )
}

fn answer(hit: &Hit) -> Vec<u8> {
    match (hit.method.as_str(), hit.path.as_str()) {
        ("GET", "/shop") => offers("Awl", "$4.50", "<a rel=next href=/shop?page=2>Next</a>"),
        // The crawl also finds this tool by a plain link, which carries no data.
        ("GET", "/shop?page=2") => offers("Saw", "$12", "<a href=/tools/3>Tool of the day</a>"),
        ("POST", "/api/search") => {
            let query: Value = serde_json::from_str(&hit.body).unwrap();
            let first = query["cursor"].as_u64().unwrap_or(0);
            let end = first + PER_PAGE;
            let item = |n| json!({"url": format!("/tools/{n}"), "price": 100 + n});
            let items: Vec<_> = (first..end).map(item).collect();
            let results = json!({"items": items, "next": (end < TOOLS).then_some(end)});
            reply(
                200,
                &["Content-Type: application/json"],
                results.to_string(),
            )
        }
        ("GET", path) if path.starts_with("/tools/") => {
            let number = &path["/tools/".len()..];
            html(format!("<title>Tool {number}</title><p>A fine tool."))
        }
        _ => reply(404, &[], ""),
    }
}

fn offers(name: &str, price: &str, links: &str) -> Vec<u8> {
    html(format!(
        "<title>Shop</title><a href=/logout>Log out</a>\
         <ul><li class=offer><h2>{name}</h2><span class=price>{price}</span></ul>{links}"
    ))
}

/// The JSON Lines have each tool once, with the name from its page and the price from the API.
#[track_caller]
pub fn assert_has_each_tool_once(records: &str) {
    let tool = |line| {
        let record: Value = serde_json::from_str(line).unwrap();
        (
            record["price"].as_u64().unwrap(),
            record["name"].as_str().unwrap().to_owned(),
        )
    };
    let mut found: Vec<_> = records.lines().map(tool).collect();
    found.sort();
    let expected: Vec<_> = (0..TOOLS).map(|n| (100 + n, format!("Tool {n}"))).collect();
    assert_eq!(found, expected);
}
