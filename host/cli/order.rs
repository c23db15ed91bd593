//! Lets flags stand before a command's name, as in `crawlhost --dir a export`.

use std::ffi::OsString;

/// The arguments with the command's name, if there is one, moved to the front. The first is the program's name.
pub fn command_first(cli: &clap::Command, mut arguments: Vec<OsString>) -> Vec<OsString> {
    let commands = || std::iter::once(cli).chain(cli.get_subcommands());
    let takes_value = |flag: &str| {
        let is_it = |argument: &&clap::Arg| argument.get_long() == Some(flag);
        let argument = commands()
            .flat_map(clap::Command::get_arguments)
            .find(is_it);
        argument.is_some_and(|it| {
            it.get_action().takes_values() && it.get_num_args().is_none_or(|n| n.takes_values())
        })
    };
    let mut position = 1;
    while let Some(word) = arguments.get(position).and_then(|word| word.to_str()) {
        if cli.find_subcommand(word).is_some() {
            arguments[1..=position].rotate_right(1);
            break;
        }
        if !word.starts_with('-') || word == "--" {
            break;
        }
        position += 1 + usize::from(word.strip_prefix("--").is_some_and(takes_value));
    }
    arguments
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    fn reordered(line: &str) -> String {
        let arguments = ["crawlhost"]
            .into_iter()
            .chain(line.split(' '))
            .map(Into::into)
            .collect();
        super::command_first(&crate::cli::Cli::command(), arguments)[1..]
            .join(" ".as_ref())
            .into_string()
            .unwrap()
    }

    #[test]
    fn a_command_moves_but_a_value_with_its_name_does_not() {
        assert_eq!(
            reordered("--dir a -q export --out x"),
            "export --dir a -q --out x"
        );
        assert_eq!(
            reordered("--dir=a --json ctl pause"),
            "ctl --dir=a --json pause"
        );
        assert_eq!(
            reordered("--dir export --out status export"),
            "export --dir export --out status"
        );
        for unchanged in [
            "--dir export a.test",
            "--assets a.test status",
            "export --dir a",
        ] {
            assert_eq!(reordered(unchanged), unchanged);
        }
    }
}
