//! Finds hosts by what a person types into a search box.

use serde::{Deserialize, Serialize};

use super::entries::host_name;

/// A part of a host's name, or a whole one in any spelling: as a URL, with a port, or in Unicode.
/// The default matches every host.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct HostSearch {
    text: String,
    whole_name: Option<String>,
}

impl HostSearch {
    pub fn new(text: &str) -> Self {
        Self {
            text: text.trim().to_lowercase(),
            whole_name: host_name(text.trim()).ok(),
        }
    }

    /// The host that is meant, if the text is a whole name.
    pub fn whole_name(&self) -> Option<&str> {
        self.whole_name.as_deref()
    }

    pub fn matches(&self, name: &str) -> bool {
        name.contains(&self.text)
            || self.whole_name() == Some(name)
            || unicode_name(name).is_some_and(|unicode| unicode.contains(&self.text))
    }
}

/// Returns a host's name as people write it, if that is not ASCII.
pub fn unicode_name(name: &str) -> Option<String> {
    name.contains("xn--")
        .then(|| idna::domain_to_unicode(name).0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_found_in_every_spelling() {
        let name = "xn--bcher-kva.example";
        for text in [
            "",
            "KVA.ex",
            " Bücher.example ",
            "büch",
            "bücher.example:8443",
            "https://bücher.example/a?b#c",
        ] {
            assert!(HostSearch::new(text).matches(name), "{text}");
        }
        for text in ["bucher", "https://other.example/bücher.example"] {
            assert!(!HostSearch::new(text).matches(name), "{text}");
        }
        assert!(HostSearch::new("http://[::1]:81/").matches("[::1]"));
    }
}
