//! A value of `--language`.

use std::str::FromStr;

/// Codes in use that the library lacks or keeps apart, and what they stand for here: ISO 639-2's
/// bibliographic codes, withdrawn ones, and the written standard of a macrolanguage.
const ALIASES: &str = "alb=sq arm=hy baq=eu bur=my chi=zh cze=cs dut=nl fre=fr geo=ka ger=de gre=el ice=is \
    mac=mk mao=mi may=ms per=fa rum=ro slo=sk tib=bo wel=cy in=id iw=he ji=yi \
    arb=ar cmn=zh fil=tl pes=fa no=nb nor=nb norwegian=nb greek=el";

/// A language, without its region or script.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Language(isolang::Language);

impl Language {
    /// Reads a tag such as `en`, `EN-us`, `en_US.UTF-8` or `eng`, or a name in English.
    pub(super) fn from_tag(tag: &str) -> Option<Self> {
        let primary = tag.trim().split(['-', '_', '.']).next()?;
        let primary = primary.to_ascii_lowercase();
        let mut aliases = ALIASES.split(' ').filter_map(|pair| pair.split_once('='));
        let alias = aliases.find(|(alias, _)| *alias == primary);
        let code = alias.map_or(primary, |(_, code)| code.into());
        let language = match code.len() {
            2 => isolang::Language::from_639_1(&code),
            3 => isolang::Language::from_639_3(&code),
            _ => {
                isolang::Language::match_names(move |name| name.eq_ignore_ascii_case(&code)).next()
            }
        };
        language.map(Self)
    }

    pub fn name(self) -> &'static str {
        self.0.to_name()
    }
}

impl FromStr for Language {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::from_tag(text)
            .ok_or("no language has that code; give one of ISO 639, such as en, ja, pt-BR or deu")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_write_a_language_is_the_same_one() {
        for ways in [
            &["de", "DE", " de-AT", "de_DE.UTF-8", "deu", "ger", "German"][..],
            &["zh", "zh-Hant-TW", "zho", "cmn", "chi", "chinese"],
            &["nb", "no", "nob", "Norwegian"],
        ] {
            let first = Language::from_tag(ways[0]).unwrap();
            for way in ways {
                assert_eq!(Language::from_tag(way), Some(first), "{way}");
            }
        }
        for (alias, _) in ALIASES.split(' ').map(|pair| pair.split_once('=').unwrap()) {
            assert!(Language::from_tag(alias).is_some(), "{alias}");
        }
        for unknown in ["", "jp", "x-klingon", "deutsch", "é"] {
            assert_eq!(Language::from_tag(unknown), None, "{unknown}");
        }
    }
}
