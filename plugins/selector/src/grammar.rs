//! Parses one selector with the library, and says what is wrong with one that it cannot match.

use std::borrow::Borrow;
use std::fmt;

use cssparser::{BasicParseErrorKind, CowRcStr, ParseError, ParseErrorKind, ParserInput, ToCss};
use parcel_selectors::parser::{
    self, Component, NestingRequirement, NthType, ParseErrorRecovery, SelectorParseErrorKind,
};
use parcel_selectors::{SelectorImpl, SelectorList};

use crate::source::{marks, split_list};

/// The library parses `:has()` but cannot match it. Under this name it hands it to us.
const OWN_HAS: &str = "-crawlhost-has";

/// A selector without commas.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Complex {
    pub parsed: SelectorList<'static, Types>,
    /// Whether it starts from `:scope`.
    pub is_relative: bool,
    /// How many of the scope's later siblings may hold a match.
    pub siblings: usize,
}

impl Complex {
    /// Parses a selector. One that starts with a combinator starts from `:scope`.
    pub fn parse(source: &str) -> Result<Self, String> {
        if source.starts_with(['>', '+', '~']) {
            return Self::parse(&format!(":scope {source}"));
        }
        let mut text = source.to_owned();
        let mut is_relative = false;
        let mut siblings = 0_usize;
        for mark in marks(source)?.into_iter().rev() {
            let rest = source[mark.at..].to_ascii_lowercase();
            match mark.character {
                '+' if mark.is_outermost => siblings = siblings.saturating_add(1),
                '~' if mark.is_outermost => siblings = usize::MAX,
                ':' if rest.starts_with(":scope") => is_relative |= mark.is_outermost,
                ':' if rest.starts_with(":has(") => {
                    text.replace_range(mark.at + 1..mark.at + ":has".len(), OWN_HAS);
                }
                _ => {}
            }
        }
        // The library ties a selector to its text. A plugin parses its few selectors only once.
        let mut input = ParserInput::new(text.leak());
        let parsed = SelectorList::parse(
            &Grammar,
            &mut cssparser::Parser::new(&mut input),
            ParseErrorRecovery::DiscardList,
            NestingRequirement::None,
        )
        .map_err(explain)?;
        check_matchable(&parsed.0)?;
        Ok(Self {
            parsed,
            is_relative,
            siblings: if is_relative { siblings } else { 0 },
        })
    }
}

/// Fails on the forms that the library parses, and would panic on when matching.
fn check_matchable(selectors: &[parser::Selector<'static, Types>]) -> Result<(), String> {
    for component in selectors.iter().flat_map(|it| it.iter_raw_match_order()) {
        match component {
            Component::Is(inner) | Component::Where(inner) | Component::Negation(inner) => {
                check_matchable(inner)?;
            }
            Component::NthOf(_) => return Err("':nth-child(… of …)' is not supported".into()),
            Component::Nth(nth) if matches!(nth.ty, NthType::Col | NthType::LastCol) => {
                return Err("':nth-col()' is not supported; use td:nth-child()".into());
            }
            Component::Has(_) | Component::Host(_) | Component::Nesting => {
                return Err("it has a pseudo-class that is not supported".into());
            }
            _ => {}
        }
    }
    Ok(())
}

fn explain(error: ParseError<Problem>) -> String {
    match error.kind {
        ParseErrorKind::Custom(Problem(message)) => message,
        ParseErrorKind::Basic(BasicParseErrorKind::UnexpectedToken(token)) => {
            format!("'{}' is out of place", token.to_css_string())
        }
        ParseErrorKind::Basic(_) => "it ends too early".into(),
    }
}

struct Problem(String);

impl From<SelectorParseErrorKind<'_>> for Problem {
    fn from(kind: SelectorParseErrorKind) -> Self {
        use SelectorParseErrorKind::*;
        Self(match kind {
            EmptySelector => "a name, a .class, an #id or an [attribute] is missing".into(),
            DanglingCombinator => "a selector must follow its >, + or ~".into(),
            UnsupportedPseudoClass(name) => format!(
                "':{name}' is not supported; match an attribute, such as [checked], in its place"
            ),
            UnsupportedPseudoElement(name) => format!("'::{name}' is not supported here"),
            ClassNeedsIdent(_) => "a class must follow its dot".into(),
            BadValueInAttr(_) => "an attribute's value needs quotes, as in [width=\"5\"]".into(),
            _ => "it is not valid CSS".into(),
        })
    }
}

struct Grammar;

impl parser::Parser<'static> for Grammar {
    type Impl = Types;
    type Error = Problem;

    fn parse_is_and_where(&self) -> bool {
        true
    }

    fn is_and_where_error_recovery(&self) -> ParseErrorRecovery {
        ParseErrorRecovery::DiscardList
    }

    fn parse_non_ts_functional_pseudo_class<'t>(
        &self,
        name: CowRcStr<'static>,
        arguments: &mut cssparser::Parser<'static, 't>,
    ) -> Result<PseudoClass, ParseError<'static, Problem>> {
        if name.eq_ignore_ascii_case("contains") {
            let text = arguments.expect_ident_or_string()?;
            return Ok(PseudoClass::Contains(text.to_string()));
        }
        if &*name != OWN_HAS {
            let kind = SelectorParseErrorKind::UnsupportedPseudoClass(name);
            return Err(arguments.new_custom_error(kind));
        }
        let start = arguments.position();
        while arguments.next().is_ok() {}
        let from_scope = |part: &str| match part {
            "" => Err("':has()' needs a selector".into()),
            _ => Complex::parse(&format!(":scope {part}")),
        };
        split_list(arguments.slice_from(start))
            .and_then(|parts| parts.into_iter().map(from_scope).collect())
            .map(PseudoClass::Has)
            .map_err(|message| arguments.new_custom_error(Problem(message)))
    }
}

/// The types of which the library builds a selector.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Types;

impl SelectorImpl<'static> for Types {
    type ExtraMatchingData = ();
    type AttrValue = Text;
    type Identifier = Text;
    type LocalName = Text;
    type NamespaceUrl = Text;
    type NamespacePrefix = Text;
    type BorrowedNamespaceUrl = str;
    type BorrowedLocalName = str;
    type NonTSPseudoClass = PseudoClass;
    type VendorPrefix = Never;
    type PseudoElement = Never;
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Text(pub String);

impl From<CowRcStr<'_>> for Text {
    fn from(text: CowRcStr) -> Self {
        Self(text.to_string())
    }
}

impl AsRef<str> for Text {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Text {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl ToCss for Text {
    fn to_css<W: fmt::Write>(&self, out: &mut W) -> fmt::Result {
        out.write_str(&self.0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum PseudoClass {
    Contains(String),
    Has(Vec<Complex>),
}

impl parser::NonTSPseudoClass<'static> for PseudoClass {
    type Impl = Types;

    fn is_active_or_hover(&self) -> bool {
        false
    }

    fn is_user_action_state(&self) -> bool {
        false
    }
}

/// The library needs this only for `Debug`.
impl ToCss for PseudoClass {
    fn to_css<W: fmt::Write>(&self, out: &mut W) -> fmt::Result {
        write!(out, ":{self:?}")
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Never {}

impl parser::PseudoElement<'static> for Never {
    type Impl = Types;
}

impl ToCss for Never {
    fn to_css<W: fmt::Write>(&self, _: &mut W) -> fmt::Result {
        match *self {}
    }
}
