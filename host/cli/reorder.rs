//! Lets flags stand before a command's name, as in `crawlhost --dir a export`.

use std::ffi::OsString;

use crawlhost_model::input::looks_like_seed;

/// Moves the command's name, if there is one, to just after the program's.
pub fn command_first(cli: &clap::Command, mut arguments: Vec<OsString>) -> Vec<OsString> {
    let mut position = 1;
    while let Some(word) = arguments.get(position).and_then(|word| word.to_str()) {
        if cli.find_subcommand(word).is_some() {
            arguments[1..=position].rotate_right(1);
            break;
        }
        if !word.starts_with('-') || word == "--" {
            break;
        }
        let has_value = word
            .strip_prefix("--")
            .is_some_and(|flag| takes_value(cli, flag));
        position += if has_value { 2 } else { 1 };
    }
    arguments
}

/// Whether this long flag, of the program or of any command, takes the next word as its value.
fn takes_value(cli: &clap::Command, flag: &str) -> bool {
    let commands = std::iter::once(cli).chain(cli.get_subcommands());
    let mut arguments = commands.flat_map(clap::Command::get_arguments);
    let Some(argument) = arguments.find(|argument| argument.get_long() == Some(flag)) else {
        return false;
    };
    argument.get_action().takes_values()
        && argument
            .get_num_args()
            .is_none_or(|range| range.takes_values())
}

/// Keeps `--screenshots`, whose value may be left out, from taking a seed that follows it.
pub fn with_bare_flags_closed(mut arguments: Vec<OsString>) -> Vec<OsString> {
    for index in 1..arguments.len() {
        let is_seed = arguments[index]
            .to_str()
            .is_some_and(|word| word.contains("://") || looks_like_seed(word));
        if is_seed && arguments[index - 1] == "--screenshots" {
            arguments[index - 1] = "--screenshots=full".into();
        }
    }
    arguments
}
