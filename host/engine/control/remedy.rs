//! What a user can do about a URL that is held, or a host that waits.
//!
//! `flag` selects the crawl in a command, and has a space in front.

use crawlhost_core::Wait;
use crawlhost_model::journal::RefusalCause;
use crawlhost_model::link::UrlParts;
use crawlhost_util::format::shell_word;

/// Says how the user can get a URL fetched that was refused at this depth.
pub fn of_refusal(cause: RefusalCause, detail: &str, url: &str, depth: u16, flag: &str) -> String {
    let as_seed = format!("add it as a seed: {}", add_command(url, flag));
    let plugin = detail.split(':').next().unwrap_or_default();
    match cause {
        RefusalCause::TooLong => "no flag raises this limit".into(),
        RefusalCause::Scope => {
            format!("resume with a wider --scope (prefix, host, domain, all), or {as_seed}")
        }
        RefusalCause::Nofollow => {
            format!("if the site is your own, resume with --ignore-nofollow; or {as_seed}")
        }
        RefusalCause::Redirects => as_seed,
        RefusalCause::Depth => format!("resume with --max-depth {depth}"),
        RefusalCause::RepeatingPath | RefusalCause::Stale | RefusalCause::View => {
            let host = shell_word(UrlParts::of(url).host);
            format!("crawlhost ctl release {host}{flag}")
        }
        RefusalCause::QueueFull => "resume with a higher --max-queue".into(),
        RefusalCause::Filter if detail.starts_with("filter: media") => {
            format!(
                "resume with --types pdf or --types image, or a handler for its type, \
                     or {as_seed}"
            )
        }
        // These flags are its settings, and it cannot be disabled while they are given.
        RefusalCause::Filter if plugin == "filter" => {
            format!("resume with another --include, --exclude or --blocklist, or {as_seed}")
        }
        RefusalCause::Filter => {
            format!(
                "resume with other settings for {plugin}, or with --disable {plugin}, \
                     or {as_seed}"
            )
        }
        RefusalCause::Unjudged => format!(
            "mend {plugin} or raise --plugin-timeout, or run crawlhost ctl unload {}{flag}",
            shell_word(plugin)
        ),
        RefusalCause::Robots => {
            "no flag overrides robots.txt; its group is picked by --user-agent".into()
        }
        RefusalCause::Requests => "resume, since each run has its own --max-requests".into(),
        RefusalCause::Private => "resume with --allow-private".into(),
        RefusalCause::Blocked => format!("crawlhost ctl unblock {}{flag}", shell_word(detail)),
    }
}

/// Returns the command that adds a URL as a seed.
pub fn add_command(url: &str, flag: &str) -> String {
    format!("crawlhost ctl add {}{flag}", shell_word(url))
}

/// How to end a wait that will not soon end by itself.
pub fn of_wait(wait: Wait, host: &str, flag: &str) -> Option<String> {
    let host = shell_word(host);
    Some(match wait {
        Wait::PageLimit => "resume with a higher --max-pages".into(),
        Wait::HostLimit => format!("crawlhost ctl set --host {host} max-pages=none{flag}"),
        Wait::Parked => format!("crawlhost ctl release {host}{flag}"),
        Wait::Blocked => format!("crawlhost ctl unblock {host}{flag}"),
        Wait::Paused => format!("crawlhost ctl resume{flag}"),
        _ => return None,
    })
}
