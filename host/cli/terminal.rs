//! Everything meant for a person goes to stderr through here.

use std::io::{IsTerminal, Write};
use std::sync::Mutex;

use crawlhost_util::format::{number, printable};
use crawlhost_util::sync::lock;

/// Whether the cursor is at the end of a progress line that the next write must erase.
static LIVE_LINE: Mutex<bool> = Mutex::new(false);
const ERASE_LINE: &str = "\r\x1b[2K";

/// The text must be safe to show. A closed stderr is no reason to stop a crawl.
pub fn line(text: &str) {
    write(&format!("{text}\n"), false);
}

pub fn is_live() -> bool {
    std::io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

/// Shows a line that the next one overwrites.
pub fn live_line(text: &str) {
    let columns =
        rustix::termios::tcgetwinsize(std::io::stderr()).map_or(0, |size| usize::from(size.ws_col));
    let room = if columns == 0 { 79 } else { columns - 1 };
    write(
        &printable(text).chars().take(room).collect::<String>(),
        true,
    );
}

fn write(text: &str, live: bool) {
    let mut showing = lock(&LIVE_LINE);
    let erase = if *showing { ERASE_LINE } else { "" };
    let _ = std::io::stderr().write_all(format!("{erase}{text}").as_bytes());
    *showing = live;
}

/// A line of a summary, unless there is nothing to count.
pub fn say_count(n: u64, what: &str) {
    (n > 0).then(|| tracing::info!("{:>9}  {what}", number(n)));
}
