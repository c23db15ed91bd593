//! Each cause of a refusal in words, and what would lift it.

use crate::archive::journal::Cause;

impl Cause {
    /// It reads after "it is" or after a count.
    pub fn explain(self, detail: &str) -> String {
        let place = if detail.is_empty() { "other places" } else { detail };
        let trap = |what: &str| format!("held as a trap at {place}: {what} (see --release)");
        match self {
            Cause::TooLong => "longer than 2,048 bytes".into(),
            Cause::Scope => "outside the scope (see --scope)".into(),
            Cause::Nofollow => "marked nofollow (on a site of your own, see --ignore-nofollow)".into(),
            Cause::Depth => "beyond --max-depth".into(),
            Cause::Redirects => "behind more than 10 redirects".into(),
            Cause::RepeatingPath => trap("the path repeats itself"),
            Cause::Stale => trap("the pages before it had nothing new"),
            Cause::QueueFull => trap("its queue is at --max-queue"),
            Cause::Filter if detail.is_empty() => "refused by a filter".into(),
            Cause::Filter => format!("refused by {detail}"),
            Cause::Unjudged => format!("held until the filter {detail} answers"),
            Cause::Robots => "forbidden by robots.txt".into(),
            Cause::Private => "at a private address (see --allow-private)".into(),
            Cause::Blocked => format!("on a blocked host (see crawlhost ctl unblock {detail})"),
        }
    }

    /// For a URL on this host and at this depth.
    pub fn remedy(self, detail: &str, host: &str, depth: u16) -> String {
        const AS_SEED: &str = "add it as a seed with crawlhost ctl add";
        let plugin = detail.split(':').next().unwrap_or_default();
        match self {
            Cause::TooLong => "no flag raises this limit".into(),
            Cause::Scope => format!("resume with a wider --scope (prefix, host, domain, all), or {AS_SEED}"),
            Cause::Nofollow => format!("if the site is your own, resume with --ignore-nofollow; or {AS_SEED}"),
            Cause::Redirects => AS_SEED.into(),
            Cause::Depth => format!("resume with --max-depth {depth}"),
            Cause::RepeatingPath | Cause::Stale => format!("crawlhost ctl release {host}"),
            Cause::QueueFull => "resume with a higher --max-queue".into(),
            Cause::Filter if detail.starts_with("filter: media") => {
                format!("resume with --types pdf or --types image, or a handler for its type, or {AS_SEED}")
            }
            // These flags are its settings, and it cannot be disabled while they are given.
            Cause::Filter if plugin == "filter" => {
                format!("resume with another --include, --exclude or --blocklist, or {AS_SEED}")
            }
            Cause::Filter => {
                format!("resume with other settings for {plugin}, or with --disable {plugin}, or {AS_SEED}")
            }
            Cause::Unjudged => format!("mend {plugin} or raise --plugin-timeout, or run crawlhost ctl unload {plugin}"),
            Cause::Robots => "no flag overrides robots.txt; its group is picked by --user-agent".into(),
            Cause::Private => "resume with --allow-private".into(),
            Cause::Blocked => format!("crawlhost ctl unblock {detail}"),
        }
    }
}
