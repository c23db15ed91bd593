//! Turns `tracing` events into lines on stderr, plain or as JSON.

use std::fmt::{self, Write};
use std::io;
use std::sync::OnceLock;

use crawlhost_engine::config::values::LogFormat;
use crawlhost_util::format::{printable, printable_json};
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, SubscriberExt};

use super::terminal;

static FORMAT: OnceLock<LogFormat> = OnceLock::new();

pub fn start(verbose: bool, format: LogFormat) {
    FORMAT.get_or_init(|| format);
    let level = if verbose { Level::DEBUG } else { Level::INFO };
    // Libraries are left out, since they would log the values of headers.
    let only_ours = Targets::new().with_target("crawlhost", level);
    let output = match format {
        LogFormat::Text => TextLines.boxed(),
        LogFormat::Json => tracing_subscriber::fmt::layer()
            .json()
            .flatten_event(true)
            .with_target(false)
            .with_writer(|| JsonLines)
            .boxed(),
    };
    let subscriber = tracing_subscriber::registry().with(output).with(only_ours);
    let _ = tracing::subscriber::set_global_default(subscriber);
}

pub fn is_json() -> bool {
    FORMAT.get() == Some(&LogFormat::Json)
}

struct TextLines;

impl<S: Subscriber> Layer<S> for TextLines {
    fn on_event(&self, event: &Event, _: Context<S>) {
        let level = *event.metadata().level();
        let mut text = String::from(match level {
            Level::ERROR => "error: ",
            Level::WARN => "warning: ",
            _ => "",
        });
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            // Above the debug level, a message says all that its fields do.
            if field.name() == "message" {
                let _ = write!(text, "{value:?}");
            } else if level == Level::DEBUG {
                let _ = write!(text, " {}={value:?}", field.name());
            }
        });
        terminal::line(&printable(&text));
    }
}

/// Each write is one whole event.
struct JsonLines;

impl io::Write for JsonLines {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        terminal::line(&printable_json(String::from_utf8_lossy(event).trim_end()));
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
