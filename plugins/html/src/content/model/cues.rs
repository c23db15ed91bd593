//! Phrases that mark furniture within an article, in more languages than the labelled pages could teach.
//!
//! They are only features: the model decides what they are worth. Each is the start of a word.

use crate::phrases::{Phrases, fold};

static POINTERS: Phrases = Phrases::new(
    "read more|read also|also read|see also|see more|related|more on|more from|you may also|you might|\
    don't miss|recommended|next article|previous|latest|mehr zu|mehr aus|lesen sie|lies auch|auch interessant|\
    weiterlesen|weitere artikel|weitere beiträge|ähnliche|könnte sie|könnte dich|könnte dir|zum thema|neueste|schon gelesen|\
    lire aussi|à lire|a lire|lire la suite|voir aussi|même sujet|lea también|lee también|leer más|lea más|lea:|mira:|\
    te puede interesar|le puede interesar|puedes ver|relacionad|leia também|leia mais|veja também|leggi anche|correlat|\
    czytaj|zobacz też|zobacz także|lees ook|läs också|lue myös|читайте|по теме|関連|相关|관련",
);
static CREDITS: Phrases = Phrases::new(
    "photo:|photo by|image:|images|picture:|credit|getty|reuters|afp|dpa|shutterstock|unsplash|pixabay|\
    imago|source:|foto:|fotos:|bild:|quelle|grafik:|abbildung|screenshot|crédit|fuente|fonte|fot.|kuva:|фото|©|copyright|\
    all rights|alle rechte",
);
static APPEALS: Phrases = Phrases::new(
    "subscri|sign up|newsletter|follow us|click|share|log in|cookie|advertis|affiliate|donat|comment|\
    abonn|klick|teilen|folge uns|folgen sie|anmeld|jetzt|anzeige|werbung|spende|kommentar|bestellen|inscri|partag|cliqu|\
    publicit|suscr|síguenos|compart|publicidad|assine|iscriv|condivid|udostępnij|reklama|подпи|подели|реклама",
);

/// Only the start of a longer line is read.
const MAX_BYTES: usize = 120;

/// Returns for each kind of phrase where in a line the first one is, or [`f32::MAX`].
pub fn cues(text: &str) -> [f32; 3] {
    let text = fold(&text[..text.floor_char_boundary(MAX_BYTES)]);
    [&POINTERS, &CREDITS, &APPEALS]
        .map(|phrases| phrases.find_stem(&text).map_or(f32::MAX, |at| at as f32))
}
