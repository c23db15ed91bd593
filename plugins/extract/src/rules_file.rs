//! Reads the rules from TOML, and names the line of whatever is wrong with them.

use crawlhost_selector::Selector;
use regex_lite::Regex;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::field::{Field, Kind};
use crate::query::Query;
use crate::rule::Rule;

type Value<'a> = Spanned<DeValue<'a>>;
type Result<T> = std::result::Result<T, Problem>;

/// What is wrong, and at which byte of the file.
struct Problem(usize, String);

fn problem<T>(at: &Spanned<T>, message: impl Into<String>) -> Problem {
    Problem(at.span().start, message.into())
}

/// Parses a file's text. An error starts with `file` and a line.
pub fn parse(text: &str, file: &str) -> std::result::Result<Vec<Rule>, String> {
    rules(text).map_err(|Problem(at, message)| format!("{file}:{}: {message}", line_at(text, at)))
}

fn line_at(text: &str, at: usize) -> usize {
    1 + text.bytes().take(at).filter(|byte| *byte == b'\n').count()
}

fn rules(text: &str) -> Result<Vec<Rule>> {
    let file = DeTable::parse(text).map_err(|error| syntax_problem(&error, text))?;
    let [records] = known_keys(file.get_ref(), ["record"], "a file of rules")?;
    let tables: Vec<_> = match records {
        Some(value) if let Some(list) = value.get_ref().as_array() => list.iter().collect(),
        // `[record]` is a natural way to write a single rule.
        other => other.into_iter().collect(),
    };
    if tables.is_empty() {
        return Err(Problem(
            0,
            "there is no rule; start one with [[record]]".into(),
        ));
    }
    tables.into_iter().map(|table| rule(table, text)).collect()
}

fn syntax_problem(error: &toml::de::Error, text: &str) -> Problem {
    let at = error.span().map_or(0, |span| span.start);
    let line = text.lines().nth(line_at(text, at) - 1).unwrap_or_default();
    let is_odd_space =
        |c: char| !c.is_ascii() && (c.is_whitespace() || matches!(c, '\u{200b}' | '\u{feff}'));
    let hint = if line.contains(['“', '”', '„', '‘', '’']) {
        "; the line has curly quotes, where straight ones are needed"
    } else if line.contains(is_odd_space) {
        "; the line has a no-break or invisible space, so type it again"
    } else if line.starts_with("```") {
        "; a Markdown fence is not part of TOML"
    } else if line.contains('\\') {
        "; put text with a backslash in single quotes, as in '\\d+'"
    } else {
        ""
    };
    Problem(
        at,
        format!("this is not TOML: {}{hint}", error.message().trim()),
    )
}

fn rule(value: &Value, text: &str) -> Result<Rule> {
    let keys = ["type", "url", "each", "fields"];
    let [kind, url, each, fields] = known_keys(table(value, "record")?, keys, "a rule")?;
    let kind =
        kind.ok_or_else(|| problem(value, "the rule needs a name, as in type = \"product\""))?;
    let name = string(kind, "type")?;
    if !(1..=64).contains(&name.len()) || name.contains(char::is_control) {
        return Err(problem(kind, "a type is a name of 1 to 64 bytes"));
    }
    let fields = fields.map(|it| table(it, "fields")).transpose()?;
    let mut fields: Vec<_> = fields.into_iter().flatten().collect();
    if fields.is_empty() {
        let message = "the rule has no fields; add [record.fields], and lines like name = \"h1\"";
        return Err(problem(value, message));
    }
    fields.sort_by_key(|(name, _)| name.span().start);
    let fields = fields
        .into_iter()
        .map(|(name, value)| field(name.get_ref(), value));
    Ok(Rule {
        kind: name.into(),
        line: line_at(text, value.span().start),
        url: url.map(|it| regex(it, "url")).transpose()?,
        each: each
            .map(|it| css(it, "each", Selector::parse))
            .transpose()?,
        fields: fields.collect::<Result<_>>()?,
    })
}

fn field(name: &str, value: &Value) -> Result<Field> {
    if matches!(name, "_type" | "_url") {
        return Err(problem(
            value,
            format!("every record has {name} already; choose another name"),
        ));
    }
    let [query, kind, all, pattern, decimal] = match value.get_ref().as_table() {
        Some(table) => known_keys(table, ["css", "as", "all", "regex", "decimal"], "a field")?,
        None => [Some(value), None, None, None, None],
    };
    let query = query.ok_or_else(|| {
        problem(
            value,
            format!("{name} needs a selector, as in css = \"h1\""),
        )
    })?;
    let (query, css) = css(query, name, Query::parse)?;
    let kind = kind.map_or(Ok(Kind::Text), |it| choice(it, "as", &Kind::NAMES))?;
    let is_list = match all {
        None => false,
        Some(all) if kind == Kind::Boolean => {
            return Err(problem(
                all,
                "a boolean says whether anything matches; leave out 'all'",
            ));
        }
        Some(all) => (all.get_ref().as_bool())
            .ok_or_else(|| problem(all, "all is true or false, without quotes"))?,
    };
    if let Some(decimal) = decimal.filter(|_| !kind.is_numeric()) {
        return Err(problem(
            decimal,
            "decimal is for numbers; add as = \"number\"",
        ));
    }
    let marks = [(".", '.'), (",", ',')];
    Ok(Field {
        name: name.into(),
        css,
        query,
        regex: pattern.map(|it| regex(it, "regex")).transpose()?,
        kind,
        is_list,
        decimal: decimal
            .map(|it| choice(it, "decimal", &marks))
            .transpose()?,
    })
}

/// Returns the values of `keys`, and fails if the table has any other.
fn known_keys<'a, const N: usize>(
    table: &'a DeTable<'a>,
    keys: [&str; N],
    owner: &str,
) -> Result<[Option<&'a Value<'a>>; N]> {
    let mut values = [None; N];
    for (key, value) in table {
        let name = key.get_ref();
        let Some(index) = keys.iter().position(|known| known == name) else {
            let message = format!("{owner} has no key '{name}'; it has {}", keys.join(", "));
            return Err(problem(key, message));
        };
        values[index] = Some(value);
    }
    Ok(values)
}

fn table<'a>(value: &'a Value<'a>, key: &str) -> Result<&'a DeTable<'a>> {
    let message =
        || format!("{key} must be a table; write [[record]], and below it [record.fields]");
    value
        .get_ref()
        .as_table()
        .ok_or_else(|| problem(value, message()))
}

fn string<'a>(value: &'a Value, key: &str) -> Result<&'a str> {
    let message = || format!("{key} must be text in quotes");
    value
        .get_ref()
        .as_str()
        .ok_or_else(|| problem(value, message()))
}

fn choice<T: Copy>(value: &Value, key: &str, choices: &[(&str, T)]) -> Result<T> {
    let given = string(value, key)?;
    let found = choices.iter().find(|(name, _)| *name == given);
    found.map(|(_, choice)| *choice).ok_or_else(|| {
        let names: Vec<_> = choices
            .iter()
            .map(|(name, _)| format!("\"{name}\""))
            .collect();
        problem(
            value,
            format!(
                "{key} cannot be \"{given}\"; give one of {}",
                names.join(", ")
            ),
        )
    })
}

/// Returns a parsed selector, and its text.
fn css<T>(
    value: &Value,
    key: &str,
    parse: fn(&str) -> std::result::Result<T, String>,
) -> Result<(T, String)> {
    let source = string(value, key)?;
    let parsed = parse(source).map_err(|cause| {
        problem(
            value,
            format!("{key}: cannot use the selector '{source}': {cause}"),
        )
    })?;
    Ok((parsed, source.into()))
}

fn regex(value: &Value, key: &str) -> Result<Regex> {
    let source = string(value, key)?;
    Regex::new(source).map_err(|cause| {
        problem(
            value,
            format!("{key}: cannot use the regular expression '{source}': {cause}"),
        )
    })
}
