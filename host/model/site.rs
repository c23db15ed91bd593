//! What a page can be to its site, and what it teaches the crawl about URLs like its own.

use serde::{Deserialize, Serialize};

use crate::link::shape::ShapeTag;

/// A classifier's answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PageClass {
    /// The page has content of its own.
    Document,
    /// The page only shows another in another way, or is a tool of the site.
    View,
    Wall(Wall),
}

impl PageClass {
    /// Parses a name that the WIT gives.
    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "document" => Self::Document,
            "view" => Self::View,
            "challenge" => Self::Wall(Wall::Challenge),
            "login" => Self::Wall(Wall::Login),
            "missing" => Self::Wall(Wall::Missing),
            _ => return None,
        })
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::Document => "a document",
            Self::View => "a view",
            Self::Wall(wall) => wall.describe(),
        }
    }

    pub fn wall(self) -> Option<Wall> {
        match self {
            Self::Wall(wall) => Some(wall),
            Self::Document | Self::View => None,
        }
    }
}

/// What a site sent in the place of a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Wall {
    #[serde(rename = "challenge")]
    Challenge,
    #[serde(rename = "login-wall")]
    Login,
    #[serde(rename = "soft-404")]
    Missing,
}

impl Wall {
    pub const ALL: [Wall; 3] = [Wall::Challenge, Wall::Login, Wall::Missing];

    /// The name under which the crawl counts it among its errors.
    pub fn name(self) -> &'static str {
        match self {
            Self::Challenge => "challenge",
            Self::Login => "login-wall",
            Self::Missing => "soft-404",
        }
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::Challenge => "a challenge page",
            Self::Login => "a login wall",
            Self::Missing => "a soft 404",
        }
    }

    /// The text of a row's `error`, and of an attempt in `why`.
    pub fn as_error(self) -> String {
        format!("the site sent {} in its place", self.describe())
    }
}

/// What a page that was fetched for the first time shows about the shape of its URL.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    pub shape: String,
    pub tag: ShapeTag,
    pub finding: Finding,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finding {
    /// The page is a view.
    Nothing,
    /// The page is a view, and so is the page that links to it.
    ViewOfView,
    /// The page has a few words or numbers of its own, as a view may have by chance.
    Little,
    /// The page has text that no earlier one had, with this many sampled shingles. That text may yet
    /// turn out to be what all pages of the shape have, or to be at home on a plainer URL.
    NewText { shingles: u16, has_own_name: bool },
    /// The page is a document, whatever other pages may show.
    Document,
}

/// Text that was credited to a shape, and has turned out not to be its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Retraction {
    pub tag: ShapeTag,
    pub shingles: u16,
}

/// What a page teaches the model of its site.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lesson {
    pub sample: Option<Sample>,
    pub retractions: Vec<Retraction>,
    /// True if the page is a document, so that the page which led to it was worth fetching.
    pub is_find: bool,
    pub is_view: bool,
}
