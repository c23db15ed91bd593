//! Everything that is meant for a person goes to stderr through here.

use std::io::{IsTerminal, Write};
use std::sync::Mutex;

use crawlhost_util::format::printable;
use crawlhost_util::sync::lock;

/// Whether the cursor is at the end of a progress line, which the next write must erase.
static SHOWS_LIVE_LINE: Mutex<bool> = Mutex::new(false);
const ERASE_LINE: &str = "\r\x1b[2K";

/// Writes a line that stays. The text must be safe to show.
pub fn line(text: &str) {
    write(&format!("{text}\n"), false);
}

/// Whether a line can be overwritten.
pub fn is_interactive() -> bool {
    std::io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

/// Shows a line that the next one overwrites.
pub fn live_line(text: &str) {
    let columns = match rustix::termios::tcgetwinsize(std::io::stderr()) {
        Ok(size) if size.ws_col > 0 => usize::from(size.ws_col),
        _ => 80,
    };
    let visible: String = printable(text).chars().take(columns - 1).collect();
    write(&visible, true);
}

fn write(text: &str, is_live: bool) {
    let mut shows_live_line = lock(&SHOWS_LIVE_LINE);
    let erase = if *shows_live_line { ERASE_LINE } else { "" };
    // A closed stderr is no reason to stop a crawl.
    let _ = std::io::stderr().write_all(format!("{erase}{text}").as_bytes());
    *shows_live_line = is_live;
}
