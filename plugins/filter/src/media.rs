//! Tells files from pages by their path.
//!
//! A wrong "no" costs one request and a wrong "yes" loses a page, so doubt goes to the page. That is
//! why endings that also close names and domains (`js`, `rs`, `ts`, `com`, `app`, `ai`, `ps`) are absent.

const LONGEST_EXTENSION: usize = 8;

pub fn is_media(path: &str) -> bool {
    let name = path.rsplit_once('/').map_or(path, |(_, name)| name);
    let name = name.split_once(';').map_or(name, |(name, _)| name);
    let Some((stem, extension)) = name.rsplit_once('.') else {
        return false;
    };
    if stem.is_empty() || extension.len() > LONGEST_EXTENSION {
        return false;
    }
    let lower = &mut [0; LONGEST_EXTENSION][..extension.len()];
    lower.copy_from_slice(extension.as_bytes());
    lower.make_ascii_lowercase();
    (is_media_extension(lower) || lower == b"js" && stem.ends_with(".min"))
        && !is_page_about_a_file(path, name)
}

/// Wikis and source browsers give the page about a file that file's name.
fn is_page_about_a_file(path: &str, name: &str) -> bool {
    [":", "%3A", "%3a"].iter().any(|colon| name.contains(colon))
        || path[..path.rfind('/').unwrap_or(0)].ends_with("/wiki")
        || path.contains("/blob/")
}

#[rustfmt::skip]
fn is_media_extension(extension: &[u8]) -> bool {
    matches!(
        extension,
        // Images
        b"apng" | b"avif" | b"bmp" | b"eps" | b"gif" | b"heic" | b"heif" | b"ico" | b"jfif" | b"jpeg" | b"jpg" | b"jxl"
        | b"png" | b"psd" | b"svg" | b"svgz" | b"tif" | b"tiff" | b"webp"
        // Audio
        | b"aac" | b"aif" | b"aiff" | b"flac" | b"m4a" | b"m4b" | b"mid" | b"midi" | b"mp3" | b"oga" | b"ogg" | b"opus"
        | b"wav" | b"wma"
        // Video
        | b"3gp" | b"avi" | b"flv" | b"m3u8" | b"m4v" | b"mkv" | b"mov" | b"mp4" | b"mpeg" | b"mpg" | b"ogv" | b"swf"
        | b"webm" | b"wmv"
        // Fonts and styles
        | b"css" | b"eot" | b"otf" | b"ttc" | b"ttf" | b"woff" | b"woff2"
        // Archives and disk images
        | b"7z" | b"bz2" | b"dmg" | b"gz" | b"iso" | b"lz4" | b"lzma" | b"rar" | b"tar" | b"tbz2" | b"tgz" | b"torrent"
        | b"txz" | b"xz" | b"zip" | b"zst"
        // Programs and packages
        | b"apk" | b"appimage" | b"bin" | b"deb" | b"dll" | b"exe" | b"ipa" | b"jar" | b"msi" | b"msix" | b"pkg"
        | b"rpm" | b"wasm" | b"whl"
        // Documents
        | b"djvu" | b"doc" | b"docx" | b"epub" | b"mobi" | b"odg" | b"odp" | b"ods" | b"odt" | b"pdf" | b"pps" | b"ppsx"
        | b"ppt" | b"pptx" | b"rtf" | b"xls" | b"xlsm" | b"xlsx"
    )
}
