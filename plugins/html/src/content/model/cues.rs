//! Phrases that mark furniture within an article, in more languages than the labelled pages could teach.
//!
//! They are only features: the model decides what they are worth. Each is the start of a word.

use std::sync::LazyLock;

const POINTERS: &str = "read more|read also|also read|see also|see more|related|more on|more from|you may also|you might|\
    don't miss|recommended|next article|previous|latest|mehr zu|mehr aus|lesen sie|lies auch|auch interessant|\
    weiterlesen|weitere artikel|weitere beiträge|ähnliche|könnte sie|könnte dich|könnte dir|zum thema|neueste|schon gelesen|\
    lire aussi|à lire|a lire|lire la suite|voir aussi|même sujet|lea también|lee también|leer más|lea más|lea:|mira:|\
    te puede interesar|le puede interesar|puedes ver|relacionad|leia também|leia mais|veja também|leggi anche|correlat|\
    czytaj|zobacz też|zobacz także|lees ook|läs också|lue myös|читайте|по теме|関連|相关|관련";
const CREDITS: &str = "photo:|photo by|image:|images|picture:|credit|getty|reuters|afp|dpa|shutterstock|unsplash|pixabay|\
    imago|source:|foto:|fotos:|bild:|quelle|grafik:|abbildung|screenshot|crédit|fuente|fonte|fot.|kuva:|фото|©|copyright|\
    all rights|alle rechte";
const APPEALS: &str = "subscri|sign up|newsletter|follow us|click|share|log in|cookie|advertis|affiliate|donat|comment|\
    abonn|klick|teilen|folge uns|folgen sie|anmeld|jetzt|anzeige|werbung|spende|kommentar|bestellen|inscri|partag|cliqu|\
    publicit|suscr|síguenos|compart|publicidad|assine|iscriv|condivid|udostępnij|reklama|подпи|подели|реклама";

/// Only the start of a longer line is read.
const MAX_BYTES: usize = 200;

static PHRASES: LazyLock<[Vec<&str>; 3]> = LazyLock::new(|| {
    [POINTERS, CREDITS, APPEALS].map(|phrases| {
        let mut phrases: Vec<_> = phrases.split('|').collect();
        phrases.sort_unstable();
        phrases
    })
});

/// Returns for each kind of phrase where in a line the first one is, or [`f32::MAX`].
pub fn cues(text: &str) -> [f32; 3] {
    let text = text[..text.floor_char_boundary(MAX_BYTES)].to_lowercase();
    let word_starts = text
        .match_indices([' ', '(', '/', '['])
        .map(|(at, _)| at + 1);
    let word_starts = std::iter::once(0).chain(word_starts);
    PHRASES.each_ref().map(|phrases| {
        // The phrase that a text starts with is the last that sorts before it.
        let starts_phrase = |&at: &usize| {
            let after = phrases.partition_point(|&phrase| phrase <= &text[at..]);
            phrases[..after]
                .last()
                .is_some_and(|phrase| text[at..].starts_with(phrase))
        };
        word_starts
            .clone()
            .find(starts_phrase)
            .map_or(f32::MAX, |at| at as f32)
    })
}
