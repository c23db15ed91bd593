//! The image handler. It reads headers only, and decodes no pixels.

mod svg;
#[cfg(test)]
mod tests;

use crawlhost_sdk::{Handler, Kind, Manifest, Output, Page, Plugin, Result, Settings};
use crawlhost_xml as xml;

/// How much of a file is read first. It is enough for nearly every header, so that most of a large
/// file is never copied.
const HEAD_BYTES: u64 = 64 << 10;

struct Format {
    name: &'static str,
    mime: &'static str,
    extensions: &'static [&'static str],
}

const PNG: Format = Format {
    name: "png",
    mime: "image/png",
    extensions: &["png", "apng"],
};
const JPEG: Format = Format {
    name: "jpeg",
    mime: "image/jpeg",
    extensions: &["jpg", "jpeg", "jfif"],
};
const GIF: Format = Format {
    name: "gif",
    mime: "image/gif",
    extensions: &["gif"],
};
const WEBP: Format = Format {
    name: "webp",
    mime: "image/webp",
    extensions: &["webp"],
};
const SVG: Format = Format {
    name: "svg",
    mime: "image/svg+xml",
    extensions: &["svg"],
};

struct Image;

impl Plugin for Image {
    fn manifest() -> Manifest {
        let mut manifest = Manifest::new(
            "image",
            env!("CARGO_PKG_VERSION"),
            env!("CARGO_PKG_DESCRIPTION"),
        );
        for format in [PNG, JPEG, GIF, WEBP, SVG] {
            manifest = manifest.handles(format.mime, format.extensions);
        }
        // Servers often send these two, though neither is the usual name.
        manifest
            .handles("image/jpg", &[])
            .handles("image/apng", &[])
            .only_on_request()
    }

    fn new(_: &Settings) -> Result<Self> {
        Ok(Self)
    }
}

impl Handler for Image {
    fn sniff(&self, head: &[u8], _: Kind) -> Option<&str> {
        format_of(head).map(|format| format.mime)
    }

    fn handle(&mut self, page: &Page, out: &mut Output) -> Result {
        // The bytes decide, as in a browser: images are often served as the wrong type.
        let head = page.read(0, HEAD_BYTES);
        let format = format_of(&head).ok_or("it is not a PNG, JPEG, GIF, WebP or SVG image")?;
        out.set_field("format", format.name);
        let size = if format.name == SVG.name {
            svg::size(&xml::decode(&head))
        } else {
            let size = imagesize::blob_size(&head)
                .or_else(|_| imagesize::blob_size(&page.bytes()))
                .map_err(|_| format!("its {} header is damaged or cut short", format.name))?;
            Some((size.width, size.height))
        };
        if let Some((width, height)) = size {
            out.set_field("width", width);
            out.set_field("height", height);
        }
        Ok(())
    }
}

/// Recognises a format by its signature in the MIME Sniffing standard, or SVG by its root element.
fn format_of(head: &[u8]) -> Option<Format> {
    match head {
        _ if head.starts_with(b"\x89PNG\r\n\x1a\n") => Some(PNG),
        [0xff, 0xd8, 0xff, ..] => Some(JPEG),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some(GIF),
        [b'R', b'I', b'F', b'F', _, _, _, _, rest @ ..] if rest.starts_with(b"WEBPVP") => {
            Some(WEBP)
        }
        _ if is_svg(head) => Some(SVG),
        _ => None,
    }
}

fn is_svg(head: &[u8]) -> bool {
    xml::root(&xml::decode(head)).is_some_and(|name| name == "svg")
}

crawlhost_sdk::plugin!(Image: Handler);
