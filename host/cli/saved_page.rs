//! Reads a saved page as if a server had sent it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};
use crawlhost_model::link::Link;
use crawlhost_model::response::{Response, Truncation};
use crawlhost_plugin::Plugin;
use http::header::CONTENT_TYPE;
use url::Url;

/// Reads a file as the body of a response that has no headers.
pub fn read_as_response(path: &Path, max_size: usize) -> Result<Response> {
    let mut body = Vec::new();
    File::open(path)?
        .take((max_size as u64).saturating_add(1))
        .read_to_end(&mut body)?;
    ensure!(
        !body.is_empty(),
        "it is empty, and a crawl gives an empty body to no plugin"
    );
    let mut truncation = None;
    if body.len() > max_size {
        body.truncate(max_size);
        truncation = Some(Truncation::TooLong);
    }
    Ok(Response {
        status: 200,
        body: body.into(),
        truncation,
        ..Response::default()
    })
}

/// Makes up a URL for a file. Plugins are promised a web address, and relative links need one.
pub fn default_url(path: &Path) -> Result<String> {
    let mut url = Url::parse("https://example.test/")?;
    url.set_path(&path.file_name().unwrap_or_default().to_string_lossy());
    Ok(url.into())
}

/// Gives a file the `Content-Type` that a plugin declares for its extension, as a server would.
pub fn set_type_from_extension<'a>(
    response: &mut Response,
    link: &Link,
    plugins: impl IntoIterator<Item = &'a Plugin>,
) {
    // Only a file comes without any header.
    if !response.headers.is_empty() {
        return;
    }
    let Some(extension) = link.parts().extension() else {
        return;
    };
    let extension = extension.to_ascii_lowercase();
    let declared = plugins
        .into_iter()
        .flat_map(|plugin| &plugin.manifest.types)
        .find(|(mime, extensions)| !mime.contains('*') && extensions.contains(&extension));
    if let Some((mime, _)) = declared
        && let Ok(mime) = mime.parse()
    {
        response.headers.insert(CONTENT_TYPE, mime);
    }
}
