//! The site of `--demo`: a small one on loopback, with one of each thing that a crawl has to deal
//! with.

use anyhow::{Context, Result};
use http::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Handle;
use tokio::task::AbortHandle;

const HTML: &str = "text/html; charset=utf-8";
const MENU: &str = r#"<nav><a href="/">Home</a> <a href="/tides">Tides</a> <a href="/moorings">Moorings</a></nav>"#;
const HOME: &str = r#"<p>A small harbour that exists only on this machine.</p>
<ul><li><a href="/tides?utm_source=home">Tide tables</a><li><a href="/berths">Berths</a>
<li><a href="/events.ics">Events</a><li><a href="/fees.csv">Fees</a><li><a href="/chart.png">Chart</a>
<li><a href="/lighthouse">Lighthouse</a><li><a href="/office/accounts">Accounts</a>
<li><a href="https://example.com/weather">Weather</a></ul>"#;
const TIDES: &str = r#"<p>The harbour dries out twice a day, so arrive near high water.</p><a href="/tides/print">Print</a>"#;
const EVENTS: &str = "BEGIN:VCALENDAR\r\nVERSION:2.0\r\nPRODID:-//crawlhost//demo//EN\r\nX-WR-CALNAME:Harbour events\r\n\
    BEGIN:VEVENT\r\nUID:regatta\r\nDTSTAMP:20300101T000000Z\r\nDTSTART:20300615T090000Z\r\nSUMMARY:Summer regatta\r\n\
    URL:ORIGIN/regatta\r\nEND:VEVENT\r\nEND:VCALENDAR\r\n";
const SITEMAP: &str = r#"<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"><url><loc>ORIGIN/history</loc></url></urlset>"#;

fn answer(path: &str, origin: &str) -> http::Result<Response<String>> {
    let page = |title, body| {
        let html = format!(
            "<!doctype html><html lang=en><title>{title}</title>{MENU}<main><h1>{title}</h1>{body}</main>"
        );
        (200, HTML, html)
    };
    let (status, mime, body): (u16, _, String) = match path {
        "/robots.txt" => (
            200,
            "text/plain",
            "User-agent: *\nDisallow: /office/\n".into(),
        ),
        "/sitemap.xml" => (200, "application/xml", SITEMAP.into()),
        "/" => page("Port Wasm", HOME),
        "/tides" | "/tides/print" => page("Tides", TIDES),
        "/berths" => {
            return Response::builder()
                .status(301)
                .header("location", "/moorings")
                .body(String::new());
        }
        "/moorings" => page(
            "Moorings",
            "<p>Visitors take the yellow buoys, and pay at the office.</p>",
        ),
        "/history" => page(
            "History",
            "<p>No page links here. Only the sitemap knows of it.</p>",
        ),
        "/regatta" => page(
            "Summer regatta",
            "<p>Only a plugin that reads calendars finds this page.</p>",
        ),
        "/events.ics" => (200, "text/calendar", EVENTS.into()),
        "/fees.csv" => (200, "text/csv", "length,fee\n8 m,12\n12 m,20\n".into()),
        _ => (404, "text/plain", "There is no such page.\n".into()),
    };
    Response::builder()
        .status(status)
        .header("content-type", mime)
        .body(body.replace("ORIGIN", origin))
}

/// The site, which is served until this is dropped.
pub struct DemoSite {
    port: u16,
    server: AbortHandle,
}

impl DemoSite {
    /// Serves on `port`, or else on a free one.
    pub fn serve(port: Option<u16>, runtime: &Handle) -> Result<Self> {
        let listener = std::net::TcpListener::bind(("127.0.0.1", port.unwrap_or(0)))
            .context("cannot serve the demo site on the port that it had; give a new --dir")?;
        let port = listener.local_addr()?.port();
        listener.set_nonblocking(true)?;
        let _context = runtime.enter();
        let listener = TcpListener::from_std(listener)?;
        let task = runtime.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(respond(stream, port));
            }
        });
        Ok(Self {
            port,
            server: task.abort_handle(),
        })
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/", self.port)
    }
}

impl Drop for DemoSite {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn respond(stream: TcpStream, port: u16) -> hyper::Result<()> {
    let origin = format!("http://127.0.0.1:{port}");
    let service = hyper::service::service_fn(|request: Request<_>| {
        std::future::ready(answer(request.uri().path(), &origin))
    });
    hyper::server::conn::http1::Builder::new()
        .serve_connection(TokioIo::new(stream), service)
        .await
}
