//! Tells media files from pages by their path.
//!
//! Taking a file for a page costs one request, and taking a page for a file loses the page, so a
//! doubtful path counts as a page. That is why extensions that also end names and domains (`js`,
//! `rs`, `ts`, `com`, `app`, `ai`, `ps`) are not listed.

const MAX_EXTENSION_BYTES: usize = 8;

/// Whether a URL's path names a media file.
pub fn is_media(path: &str) -> bool {
    let name = path.rsplit_once('/').map_or(path, |(_, name)| name);
    let name = name.split_once(';').map_or(name, |(name, _)| name);
    let Some((stem, extension)) = name.rsplit_once('.') else {
        return false;
    };
    if stem.is_empty() || extension.len() > MAX_EXTENSION_BYTES {
        return false;
    }
    // The extension is put in lower case on the stack, since this runs for every URL.
    let mut buffer = [0; MAX_EXTENSION_BYTES];
    let lower = &mut buffer[..extension.len()];
    lower.copy_from_slice(extension.as_bytes());
    lower.make_ascii_lowercase();
    let is_minified_script = lower == b"js" && stem.ends_with(".min");
    (is_media_extension(lower) || is_minified_script) && !is_page_about_a_file(path, name)
}

/// Whether the path is that of a wiki's or a source browser's page about a file. Such a page has
/// the file's name.
fn is_page_about_a_file(path: &str, name: &str) -> bool {
    let has_wiki_namespace = [":", "%3A", "%3a"].iter().any(|colon| name.contains(colon));
    let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
    has_wiki_namespace || folder.ends_with("/wiki") || path.contains("/blob/")
}

#[rustfmt::skip]
fn is_media_extension(extension: &[u8]) -> bool {
    matches!(
        extension,
        // Images
        b"apng" | b"avif" | b"bmp" | b"eps" | b"gif" | b"heic" | b"heif" | b"ico" | b"jfif"
        | b"jpeg" | b"jpg" | b"jxl" | b"png" | b"psd" | b"svg" | b"svgz" | b"tif" | b"tiff"
        | b"webp"
        // Audio
        | b"aac" | b"aif" | b"aiff" | b"flac" | b"m4a" | b"m4b" | b"mid" | b"midi" | b"mp3" | b"oga"
        | b"ogg" | b"opus" | b"wav" | b"wma"
        // Video
        | b"3gp" | b"avi" | b"flv" | b"m3u8" | b"m4v" | b"mkv" | b"mov" | b"mp4" | b"mpeg" | b"mpg"
        | b"ogv" | b"swf" | b"webm" | b"wmv"
        // Fonts and styles
        | b"css" | b"eot" | b"otf" | b"ttc" | b"ttf" | b"woff" | b"woff2"
        // Archives and disk images
        | b"7z" | b"bz2" | b"dmg" | b"gz" | b"iso" | b"lz4" | b"lzma" | b"rar" | b"tar" | b"tbz2"
        | b"tgz" | b"torrent" | b"txz" | b"xz" | b"zip" | b"zst"
        // Programs and packages
        | b"apk" | b"appimage" | b"bin" | b"deb" | b"dll" | b"exe" | b"ipa" | b"jar" | b"msi"
        | b"msix" | b"pkg" | b"rpm" | b"wasm" | b"whl"
        // Documents
        | b"djvu" | b"doc" | b"docx" | b"epub" | b"mobi" | b"odg" | b"odp" | b"ods" | b"odt"
        | b"pdf" | b"pps" | b"ppsx" | b"ppt" | b"pptx" | b"rtf" | b"xls" | b"xlsm" | b"xlsx"
    )
}
