//! Each target feeds one parser, and asserts what must hold for any input.

mod archive;
mod exports;
mod handlers;
mod import;
mod journal;
mod list;
mod office;
mod rendering;
mod robots;
mod secrets;
mod syntax;
mod url;
mod web;

pub fn named(name: &str) -> Option<fn(&[u8])> {
    Some(match name {
        "robots" => robots::robots,
        "headers" => web::headers,
        "charset" => web::charset,
        "coding" => web::coding,
        "url" => url::url,
        "list" => list::list,
        "archive" => archive::archive,
        "journal" => journal::journal,
        "html" => handlers::html,
        "css" => syntax::css,
        "js" => syntax::js,
        "xml" => syntax::xml,
        "sitemap" => handlers::sitemap,
        "feed" => handlers::feed,
        "svg" => handlers::svg,
        "office" => office::office,
        "content" => exports::content,
        "markdown" => exports::markdown,
        "rules" => exports::rules,
        "login" => secrets::login,
        "secrets" => secrets::files,
        "import" => import::import,
        "post" => rendering::post,
        "shell" => rendering::shell,
        _ => return None,
    })
}

/// The first line and the rest, for a parser with two inputs.
fn first_line(data: &[u8]) -> (&[u8], &[u8]) {
    memchr::memchr(b'\n', data).map_or((data, b""), |at| (&data[..at], &data[at + 1..]))
}

/// Varies with the whole input, for choices that should not use up any of it.
fn dice(data: &[u8]) -> fastrand::Rng {
    fastrand::Rng::with_seed(xxhash_rust::xxh3::xxh3_64(data))
}

fn gzip(data: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    let mut encoder = flate2::bufread::GzEncoder::new(data, flate2::Compression::fast());
    std::io::copy(&mut encoder, &mut packed).unwrap();
    packed
}

fn utf16(text: &str) -> Vec<u8> {
    "\u{feff}"
        .encode_utf16()
        .chain(text.encode_utf16())
        .flat_map(u16::to_le_bytes)
        .collect()
}
