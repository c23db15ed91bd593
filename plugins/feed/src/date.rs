//! Gives `lastmod` one form, that of sitemaps, whichever kind of feed it came from.

const MONTHS: [&str; 12] = [
    "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
];

/// Passes on an Atom date, and rewrites an RSS one such as `Wed, 1 May 2024 09:30 EST`.
pub fn to_w3c(date: &str) -> Option<String> {
    if matches!(date.as_bytes(), [b'1' | b'2', _, _, _, b'-', ..]) {
        return (date.len() <= 40).then(|| date.into());
    }
    let date = date
        .trim_start_matches(|it: char| !it.is_ascii_digit())
        .to_ascii_lowercase();
    let mut parts = date.split_ascii_whitespace();
    let day = below(parts.next()?, 32).filter(|&day| day > 0)?;
    let month = parts.next()?;
    let month = 1 + MONTHS.iter().position(|name| month.starts_with(name))?;
    let year = match below(parts.next()?, 10_000)? {
        year @ ..50 => year + 2000,
        year @ 50..1000 => year + 1900,
        year => year,
    };
    let time = parts
        .next()
        .and_then(|time| time_of_day(time, parts.next().unwrap_or("gmt")));
    Some(format!(
        "{year}-{month:02}-{day:02}{}",
        time.unwrap_or_default()
    ))
}

fn time_of_day(time: &str, zone: &str) -> Option<String> {
    let mut parts = time.split(':');
    let (hour, minute, second) = (
        below(parts.next()?, 24)?,
        below(parts.next()?, 60)?,
        below(parts.next().unwrap_or("0"), 61)?,
    );
    let zone = match zone {
        "gmt" | "ut" | "utc" | "z" => "Z".into(),
        "edt" => "-04:00".into(),
        "est" | "cdt" => "-05:00".into(),
        "cst" | "mdt" => "-06:00".into(),
        "mst" | "pdt" => "-07:00".into(),
        "pst" => "-08:00".into(),
        _ => {
            let offset = below(&zone.strip_prefix(['+', '-'])?.replace(':', ""), 2400)?;
            format!("{}{:02}:{:02}", &zone[..1], offset / 100, offset % 100)
        }
    };
    Some(format!("T{hour:02}:{minute:02}:{second:02}{zone}"))
}

fn below(number: &str, limit: u32) -> Option<u32> {
    number.parse().ok().filter(|&number| number < limit)
}
