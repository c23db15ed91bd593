//! Counts the items of lists, and writes their numbers as the document shows them.

use crate::document::Marker;

/// As many as ODF has. Deeper items count as the last.
pub const LEVELS: usize = 10;
const MAX_PATTERN_BYTES: usize = 60;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Numerals {
    #[default]
    Bullet,
    /// The item has no marker.
    None,
    Decimal,
    LowerLetter,
    UpperLetter,
    LowerRoman,
    UpperRoman,
}

impl Numerals {
    /// From the first numeral, by which ODF and HTML name them.
    pub fn starting_with(first: &str) -> Self {
        match first {
            "" => Self::None,
            "a" => Self::LowerLetter,
            "A" => Self::UpperLetter,
            "i" => Self::LowerRoman,
            "I" => Self::UpperRoman,
            _ => Self::Decimal,
        }
    }

    fn write(self, number: u32) -> String {
        match self {
            Self::Bullet | Self::None => String::new(),
            // After z come aa and bb.
            Self::LowerLetter if (1..=26 * 4).contains(&number) => {
                let letter = char::from(b'a' + ((number - 1) % 26) as u8);
                letter.to_string().repeat(number.div_ceil(26) as usize)
            }
            Self::LowerRoman if (1..4_000).contains(&number) => roman(number as usize),
            Self::UpperLetter => Self::LowerLetter.write(number).to_uppercase(),
            Self::UpperRoman => Self::LowerRoman.write(number).to_uppercase(),
            _ => number.to_string(),
        }
    }
}

fn roman(number: usize) -> String {
    const UNITS: [&str; 10] = ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"];
    const TENS: [&str; 10] = ["", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx", "xc"];
    const HUNDREDS: [&str; 10] = ["", "c", "cc", "ccc", "cd", "d", "dc", "dcc", "dccc", "cm"];
    "m".repeat(number / 1000)
        + HUNDREDS[number / 100 % 10]
        + TENS[number / 10 % 10]
        + UNITS[number % 10]
}

/// How one level of a list is numbered.
#[derive(Clone, Default)]
pub struct Level {
    pub numerals: Numerals,
    pub start: u32,
    /// The marker, in which `%1` stands for the number of the first level, and so on.
    pattern: String,
}

impl Level {
    pub fn new(numerals: Numerals, start: u32, pattern: &str) -> Self {
        Self {
            numerals,
            start,
            pattern: pattern[..pattern.floor_char_boundary(MAX_PATTERN_BYTES)].into(),
        }
    }

    /// The marker of an item in a list that has only this level.
    pub fn marker(&self, number: u32) -> Option<Marker> {
        let mut counters = Counters::default();
        counters.restart(0, number);
        counters.next(std::slice::from_ref(self), 0)
    }
}

/// Where a list has got to.
#[derive(Clone, Copy, Default)]
pub struct Counters {
    last: [Option<u32>; LEVELS],
    restarts: [Option<u32>; LEVELS],
}

impl Counters {
    /// Sets the number of the next item at a level.
    pub fn restart(&mut self, level: usize, number: u32) {
        self.restarts[level.min(LEVELS - 1)] = Some(number);
    }

    /// Counts an item, and returns its marker if it has one. A level that is not defined has
    /// bullets.
    pub fn next(&mut self, levels: &[Level], level: usize) -> Option<Marker> {
        let level = level.min(LEVELS - 1);
        let Some(own) = levels.get(level) else {
            return Some(Marker::Bullet);
        };
        let following = self.last[level].map(|last| last.saturating_add(1));
        let number = self.restarts[level]
            .take()
            .or(following)
            .unwrap_or(own.start);
        self.last[level] = Some(number);
        self.last[level + 1..].fill(None);
        if own.numerals == Numerals::Bullet {
            return Some(Marker::Bullet);
        }
        let mut parts = own.pattern.split('%');
        let mut label = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let digit = part.chars().next().and_then(|first| first.to_digit(10));
            match digit.and_then(|digit| (digit as usize).checked_sub(1)) {
                Some(index) if index < levels.len() => {
                    // A level that was skipped has used its first number.
                    let number = *self.last[index].get_or_insert(levels[index].start);
                    label.extend([&levels[index].numerals.write(number), &part[1..]]);
                }
                _ => label.push_str(part),
            }
        }
        match label.trim() {
            "" => None,
            label if label == format!("{number}.") => Some(Marker::Number(number)),
            label => Some(Marker::Label(label.into())),
        }
    }
}
