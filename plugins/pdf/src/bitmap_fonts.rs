//! Guesses the characters of bitmap fonts that name none. Those are mostly TeX's.

use hayro_interpret::font::GlyphRun;

/// TeX's T1 encoding from 128 to 191. Above that, it is nearly Latin-1.
const T1_FROM_128: &str = "ĂĄĆČĎĚĘĞĹĽŁŃŇŊŐŔŘŚŠŞŤŢŰŮŸŹŽŻĲİđ§ăąćčďěęğĺľłńňŋőŕřśšşťţűůÿźžżĳ¡¿£";

/// Whether a run's upper codes may be accented letters. Another alphabet uses little else.
pub fn may_be_latin(run: &GlyphRun) -> bool {
    let upper = run.glyphs().iter().filter(|glyph| glyph.char_code() >= 128);
    2 * upper.count() <= run.glyphs().len()
}

pub fn character(code: u32, may_be_latin: bool) -> Option<char> {
    match code {
        11..=15 => char::from_u32('ﬀ' as u32 + code - 11),
        27..=31 => char::from_u32('ﬀ' as u32 + code - 27),
        16 => Some('“'),
        17 => Some('”'),
        21 => Some('–'),
        22 => Some('—'),
        32..=126 => char::from_u32(code),
        136 => Some('•'),
        _ if !may_be_latin => None,
        128..=191 => T1_FROM_128.chars().nth(code as usize - 128),
        215 => Some('Œ'),
        247 => Some('œ'),
        255 => Some('ß'),
        192..=254 => char::from_u32(code),
        _ => None,
    }
}
