//! Turns `tracing` events into lines on stderr, plain or as JSON.

use std::fmt::{self, Write};
use std::io;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use crawlhost_util::format::{printable, printable_json};
use serde::{Deserialize, Serialize};
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, SubscriberExt};

use crate::terminal::line;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

static FORMAT: OnceLock<LogFormat> = OnceLock::new();

/// Says when a line of progress is due: often if it can be overwritten on a terminal, and else now and then.
pub struct Ticker {
    pub is_live: bool,
    /// `None` if nothing is to be shown.
    shown: Option<Instant>,
}

impl Ticker {
    pub fn new(quiet: bool) -> Self {
        let is_live =
            !quiet && FORMAT.get() != Some(&LogFormat::Json) && crate::terminal::is_live();
        Self {
            is_live,
            shown: (!quiet).then(Instant::now),
        }
    }

    pub fn tick(&mut self) -> bool {
        let interval = Duration::from_millis(if self.is_live { 200 } else { 10_000 });
        self.shown
            .as_mut()
            .filter(|shown| shown.elapsed() >= interval)
            .map(|shown| *shown = Instant::now())
            .is_some()
    }
}

pub fn start(verbose: bool, format: LogFormat) {
    FORMAT.get_or_init(|| format);
    // Libraries are left out, since they would log the values of headers.
    let ours = Targets::new().with_target(
        "crawlhost",
        if verbose { Level::DEBUG } else { Level::INFO },
    );
    let json = tracing_subscriber::fmt::layer()
        .json()
        .flatten_event(true)
        .with_target(false)
        .with_writer(|| JsonLines);
    let (text, json) = if format == LogFormat::Text {
        (Some(Text), None)
    } else {
        (None, Some(json))
    };
    let _ = tracing::subscriber::set_global_default(
        tracing_subscriber::registry()
            .with(text)
            .with(json)
            .with(ours),
    );
}

struct Text;

impl<S: Subscriber> Layer<S> for Text {
    fn on_event(&self, event: &Event, _: Context<S>) {
        let level = *event.metadata().level();
        let mut text = String::from(match level {
            Level::ERROR => "error: ",
            Level::WARN => "warning: ",
            _ => "",
        });
        // Above the debug level a message says all that its fields do.
        event.record(
            &mut |field: &Field, value: &dyn fmt::Debug| match field.name() {
                "message" => _ = write!(text, "{value:?}"),
                name if level == Level::DEBUG => _ = write!(text, " {name}={value:?}"),
                _ => {}
            },
        );
        line(&printable(&text));
    }
}

/// Each write is one whole event.
struct JsonLines;

impl io::Write for JsonLines {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        line(&printable_json(String::from_utf8_lossy(event).trim_end()));
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
