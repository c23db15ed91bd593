//! Says what to type in place of an argument that a command does not take.

use std::ffi::OsString;
use std::path::Path;

use clap::builder::StyledStr;
use clap::error::{ContextKind, ContextValue, ErrorKind};
use crawlhost_engine::crawl_dir::CrawlDir;
use crawlhost_util::format::shell_word;

/// Replaces clap's tip where a better one is known. `arguments` has any command's name first.
pub fn improve(mut error: clap::Error, cli: &clap::Command, arguments: &[OsString]) -> clap::Error {
    let command = arguments.get(1).and_then(|name| cli.find_subcommand(name));
    if error.kind() == ErrorKind::UnknownArgument
        && let Some(ContextValue::String(argument)) = error.get(ContextKind::InvalidArg)
        && let Some(tip) = tip(argument, command, cli)
    {
        error.remove(ContextKind::SuggestedArg);
        let tips = vec![StyledStr::from(tip)];
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(tips));
    }
    error
}

fn tip(argument: &str, command: Option<&clap::Command>, cli: &clap::Command) -> Option<String> {
    let has = |command: &clap::Command, flag: &str| {
        let mut flags = command.get_arguments().filter_map(clap::Arg::get_long);
        flags.any(|known| known == flag)
    };
    let called = command.unwrap_or(cli);
    let Some(flag) = argument.strip_prefix("--") else {
        let is_crawl = CrawlDir::new(Some(Path::new(argument))).exists();
        return (has(called, "dir") && is_crawl.unwrap_or(false))
            .then(|| format!("give a crawl's folder as --dir {}", shell_word(argument)));
    };
    if matches!(flag, "port" | "host" | "bind") && has(called, "listen") {
        return Some("give --listen PORT, or --listen HOST:PORT".into());
    }
    (command.is_none() && has(cli.find_subcommand("export")?, flag))
        .then(|| format!("crawl without it, and then run: crawlhost export {argument}"))
}
