//! The options of a scan.

#[derive(Clone, Copy)]
pub struct ScanOptions<'a> {
    /// The crawler's product token. A `<meta>` of this name holds robots directives for it.
    pub agent: &'a str,
    /// Whether to find the images, scripts, style sheets and other assets that the page loads.
    pub wants_assets: bool,
    /// Whether the page is XHTML, where `<script/>` is closed and CDATA is allowed anywhere.
    pub is_xml: bool,
}
