//! The jobs that a plugin can do.

/// A job that a plugin does by exporting an interface. One plugin may have several.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// Reads a type of response, for its links and text.
    Handler,
    /// Adds fields or a quality to what a handler has found.
    Analyser,
    /// Decides whether a page is a document, a view of another, or a site's refusal.
    Classifier,
    /// Refuses URLs.
    Filter,
    /// Scores URLs, which decides their order.
    Prioritizer,
    /// Decides when a page is visited again.
    Recrawler,
}

impl Role {
    pub const ALL: [Role; 6] = [
        Role::Handler,
        Role::Analyser,
        Role::Classifier,
        Role::Filter,
        Role::Prioritizer,
        Role::Recrawler,
    ];

    /// Returns the name of the role's interface in the WIT.
    pub fn interface(self) -> &'static str {
        match self {
            Role::Handler => "handler",
            Role::Analyser => "analyser",
            Role::Classifier => "classifier",
            Role::Filter => "url-filter",
            Role::Prioritizer => "prioritizer",
            Role::Recrawler => "recrawler",
        }
    }
}
