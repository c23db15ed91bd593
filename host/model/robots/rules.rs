//! Matches URLs against `Allow` and `Disallow` rules.

use texting_robots::Robot;

use crate::link::{MAX_URL_BYTES, normalise};

/// No URL that we fetch is longer than this with every byte escaped, so a longer rule only wastes
/// time.
const MAX_RULE_BYTES: usize = 3 * MAX_URL_BYTES;
/// Marks the end of the URL, in place of a rule's `$` and after every URL that is matched.
///
/// The matcher would compile a regular expression for each `$`, and reject the whole file if one
/// were large. [`normalise::escapes`] never leaves this character unescaped.
const END_MARK: char = '|';

/// The compiled rules of one origin.
pub enum Rules {
    AllowAll,
    Match(Box<Robot>),
    DisallowAll,
}

impl Rules {
    /// Compiles the `rules` of a parsed robots.txt.
    pub fn compile(rules: &str) -> Self {
        if rules.is_empty() {
            return Self::AllowAll;
        }
        match Robot::new("*", rules.as_bytes()) {
            Ok(robot) => Self::Match(Box::new(robot)),
            // Rules that cannot be understood must not turn into permission.
            Err(_) => Self::DisallowAll,
        }
    }

    /// Whether the rules allow a URL with this path and query.
    pub fn allows(&self, target: &str) -> bool {
        match self {
            Self::AllowAll => true,
            Self::Match(_) if target == "/robots.txt" => true,
            Self::Match(robot) => {
                let escaped = normalise::escapes(target.as_bytes())
                    .replace('$', "%24")
                    .replace('*', "%2A");
                robot.allowed(&format!("{escaped}{END_MARK}"))
            }
            Self::DisallowAll => false,
        }
    }
}

/// Returns the longest `Disallow` line that matches `target`. If the rules forbid the target, this
/// is the line that decides.
pub fn forbidding_line(rules: &str, target: &str) -> Option<String> {
    let forbids =
        |line: &&str| line.starts_with("Disallow") && !Rules::compile(line).allows(target);
    let longest = rules
        .lines()
        .filter(forbids)
        .max_by_key(|line| line.len())?;
    Some(longest.replace(END_MARK, "$"))
}

/// Writes a rule as a line for [`Rules::compile`]. Returns `None` for a rule to ignore.
///
/// An overlong `Allow` is ignored and an overlong `Disallow` is cut short, so that neither permits
/// more than it did.
pub(super) fn rule_line(is_allow: bool, pattern: &[u8]) -> Option<String> {
    let is_anchored = pattern.ends_with(b"$");
    let pattern = pattern.strip_suffix(b"$").unwrap_or(pattern);
    let mut pattern = normalise::escapes(pattern).replace('$', "%24");
    if pattern.is_empty() || (is_allow && pattern.len() > MAX_RULE_BYTES) {
        return None;
    }
    if is_anchored {
        pattern.push(END_MARK);
    }
    pattern.truncate(MAX_RULE_BYTES);
    let name = if is_allow { "Allow" } else { "Disallow" };
    Some(format!("{name}: {pattern}\n"))
}
