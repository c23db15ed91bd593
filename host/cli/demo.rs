//! A small site on loopback, with one of each thing that a crawl has to deal with.

use anyhow::{Context, Result};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

const HTML: &str = "text/html; charset=utf-8";
const MENU: &str = r#"<nav><a href="/">Home</a> <a href="/tides">Tides</a> <a href="/moorings">Moorings</a></nav>"#;
const HOME: &str = r#"<p>A small harbour that exists only on this machine.</p>
<ul><li><a href="/tides?utm_source=home">Tide tables</a><li><a href="/berths">Berths</a>
<li><a href="/events.ics">Events</a><li><a href="/fees.csv">Fees</a><li><a href="/chart.png">Chart</a>
<li><a href="/lighthouse">Lighthouse</a><li><a href="/office/accounts">Accounts</a>
<li><a href="https://example.com/weather">Weather</a></ul>"#;
const TIDES: &str =
    r#"<p>The harbour dries out twice a day, so arrive near high water.</p><a href="/tides/print">Print</a>"#;
const EVENTS: &str = "BEGIN:VCALENDAR\r\nVERSION:2.0\r\nPRODID:-//crawlhost//demo//EN\r\nX-WR-CALNAME:Harbour events\r\n\
    BEGIN:VEVENT\r\nUID:regatta\r\nDTSTAMP:20300101T000000Z\r\nDTSTART:20300615T090000Z\r\nSUMMARY:Summer regatta\r\n\
    URL:ORIGIN/regatta\r\nEND:VEVENT\r\nEND:VCALENDAR\r\n";
const SITEMAP: &str =
    r#"<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"><url><loc>ORIGIN/history</loc></url></urlset>"#;

/// Status, type and body.
fn answer(path: &str) -> (&'static str, &'static str, String) {
    let page = |title, body| {
        let html =
            format!("<!doctype html><html lang=en><title>{title}</title>{MENU}<main><h1>{title}</h1>{body}</main>");
        ("200 OK", HTML, html)
    };
    match path.split('?').next().unwrap_or_default() {
        "/robots.txt" => ("200 OK", "text/plain", "User-agent: *\nDisallow: /office/\n".into()),
        "/sitemap.xml" => ("200 OK", "application/xml", SITEMAP.into()),
        "/" => page("Port Wasm", HOME),
        "/tides" | "/tides/print" => page("Tides", TIDES),
        "/berths" => ("301 Moved Permanently\r\nLocation: /moorings", "text/plain", String::new()),
        "/moorings" => page("Moorings", "<p>Visitors take the yellow buoys, and pay at the office.</p>"),
        "/history" => page("History", "<p>No page links here. Only the sitemap knows of it.</p>"),
        "/regatta" => page("Summer regatta", "<p>Only a plugin that reads calendars finds this page.</p>"),
        "/events.ics" => ("200 OK", "text/calendar", EVENTS.into()),
        "/fees.csv" => ("200 OK", "text/csv", "length,fee\n8 m,12\n12 m,20\n".into()),
        _ => ("404 Not Found", "text/plain", "There is no such page.\n".into()),
    }
}

/// Serves until the process ends, on `port` or else on a free one, and returns the port.
pub fn serve(runtime: &tokio::runtime::Runtime, port: Option<u16>) -> Result<u16> {
    let listener = runtime.block_on(TcpListener::bind(("127.0.0.1", port.unwrap_or(0))));
    let listener = listener.context("cannot serve the demo site on the port that it had; give a new --dir")?;
    let port = listener.local_addr()?.port();
    runtime.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(respond(stream, port));
        }
    });
    Ok(port)
}

async fn respond(mut stream: TcpStream, port: u16) -> std::io::Result<()> {
    let mut lines = BufReader::new((&mut stream).take(64 << 10)).lines();
    let request = lines.next_line().await?.unwrap_or_default();
    while lines.next_line().await?.is_some_and(|line| !line.is_empty()) {}
    let (status, mime, body) = answer(request.split(' ').nth(1).unwrap_or_default());
    let body = body.replace("ORIGIN", &format!("http://127.0.0.1:{port}"));
    let head =
        format!("HTTP/1.1 {status}\r\nContent-Type: {mime}\r\nContent-Length: {}\r\nConnection: close", body.len());
    stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).await
}
