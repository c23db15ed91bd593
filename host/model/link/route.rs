//! Hash routes, as in `https://a.test/#/about`. An app that routes by the fragment has a page for
//! each, so a route is part of a URL's key. It is never sent.

/// Splits a URL into the address that is sent, and its fragment with the `#`. That is a route, a
/// [request's tag](super::request_tag), or empty.
pub fn split(url: &str) -> (&str, &str) {
    url.split_at(memchr::memchr(b'#', url.as_bytes()).unwrap_or(url.len()))
}

/// Returns a URL as it is sent.
pub fn address(url: &str) -> &str {
    split(url).0
}

/// Returns a URL's route with its `#`, or `None` if it has none.
pub fn of(url: &str) -> Option<&str> {
    Some(split(url).1).filter(|fragment| fragment.starts_with("#/") || fragment.starts_with("#!"))
}

/// Returns the route in a fragment that is given without its `#`. `#/` is the app's home page,
/// which needs no route, and a second `#` leads to a part of the page.
pub(super) fn in_fragment(fragment: &str) -> Option<&str> {
    let route = address(fragment);
    let is_route = route.starts_with(['/', '!']) && !matches!(route, "/" | "!" | "!/");
    is_route.then_some(route)
}
