//! Converts a feed's dates to the W3C format that sitemaps use, so that `lastmod` has one form.

const MONTHS: [&str; 12] = [
    "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
];

/// The limit on a date that is passed on unchecked.
const MAX_W3C_BYTES: usize = 40;

/// Passes on an Atom date, and rewrites an RSS one such as `Wed, 1 May 2024 09:30 EST`.
pub fn to_w3c(date: &str) -> Option<String> {
    let starts_with_year = matches!(date.as_bytes(), [b'1' | b'2', _, _, _, b'-', ..]);
    if starts_with_year {
        (date.len() <= MAX_W3C_BYTES).then(|| date.into())
    } else {
        rfc822_to_w3c(date)
    }
}

/// Rewrites an RSS date. If its time or zone cannot be read, only the day is kept.
fn rfc822_to_w3c(date: &str) -> Option<String> {
    let without_weekday = date
        .trim_start_matches(|character: char| !character.is_ascii_digit())
        .to_ascii_lowercase();
    let mut parts = without_weekday.split_ascii_whitespace();
    let day = parse_below(parts.next()?, 32).filter(|&day| day > 0)?;
    let month_name = parts.next()?;
    let month = 1 + MONTHS
        .iter()
        .position(|name| month_name.starts_with(name))?;
    let year = match parse_below(parts.next()?, 10_000)? {
        year @ ..50 => year + 2000,
        year @ 50..1000 => year + 1900,
        year => year,
    };
    let time = parts.next();
    let zone = parts.next().unwrap_or("gmt");
    let time = time
        .and_then(|time| w3c_time(time, zone))
        .unwrap_or_default();
    Some(format!("{year}-{month:02}-{day:02}{time}"))
}

/// Rewrites `09:30` and `est` as `T09:30:00-05:00`.
fn w3c_time(time: &str, zone: &str) -> Option<String> {
    let mut parts = time.split(':');
    let hour = parse_below(parts.next()?, 24)?;
    let minute = parse_below(parts.next()?, 60)?;
    let second = parse_below(parts.next().unwrap_or("0"), 61)?;
    let zone = w3c_zone(zone)?;
    Some(format!("T{hour:02}:{minute:02}:{second:02}{zone}"))
}

/// Rewrites a zone's name in lower case, or an offset such as `+0530`.
fn w3c_zone(zone: &str) -> Option<String> {
    let offset = match zone {
        "gmt" | "ut" | "utc" | "z" => "Z".into(),
        "edt" => "-04:00".into(),
        "est" | "cdt" => "-05:00".into(),
        "cst" | "mdt" => "-06:00".into(),
        "mst" | "pdt" => "-07:00".into(),
        "pst" => "-08:00".into(),
        _ => {
            let digits = zone.strip_prefix(['+', '-'])?.replace(':', "");
            let sign = &zone[..1];
            let hhmm = parse_below(&digits, 2400)?;
            format!("{sign}{:02}:{:02}", hhmm / 100, hhmm % 100)
        }
    };
    Some(offset)
}

/// Parses a number that must be less than `limit`.
fn parse_below(number: &str, limit: u32) -> Option<u32> {
    number.parse().ok().filter(|&number| number < limit)
}
