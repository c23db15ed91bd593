//! Lets the library match selectors against a [`Node`].

use std::fmt;
use std::iter::successors;

use parcel_selectors::attr::{AttrSelectorOperation, CaseSensitivity, NamespaceConstraint};
use parcel_selectors::context::{MatchingContext, MatchingMode, QuirksMode};
use parcel_selectors::matching::{ElementSelectorFlags, matches_selector_list};
use parcel_selectors::{NthIndexCache, OpaqueElement};

use crate::dom::Node;
use crate::grammar::{Complex, Never, PseudoClass, Text, Types};

/// Returns the elements that match any of `selectors` from `scope`, in document order.
pub(crate) fn select<'a>(selectors: &[Complex], scope: Node<'a>) -> impl Iterator<Item = Node<'a>> {
    let siblings = selectors.iter().map(|it| it.siblings).max().unwrap_or(0);
    let last = match siblings {
        usize::MAX => scope.parent(),
        _ => successors(Some(scope), |node| node.next_element())
            .take(siblings + 1)
            .last(),
    };
    let mut cache = NthIndexCache::default();
    let nodes = (scope.id..last.unwrap_or(scope).end()).map(move |id| scope.with_id(id));
    nodes.filter(move |&node| {
        let matches = |selector| matches(selector, node, scope, &mut cache);
        !node.is_text() && selectors.iter().any(matches)
    })
}

fn matches(selector: &Complex, node: Node, scope: Node, cache: &mut NthIndexCache) -> bool {
    if !selector.is_relative && node.id >= scope.end() {
        return false;
    }
    let top = if selector.is_relative { 0 } else { scope.id };
    let mut context = MatchingContext::new(
        MatchingMode::Normal,
        None,
        Some(cache),
        QuirksMode::NoQuirks,
    );
    context.scope_element = Some(OpaqueElement::new(scope.data()));
    matches_selector_list(&selector.parsed, &Element { node, top }, &mut context)
}

#[derive(Clone, Copy)]
struct Element<'a> {
    node: Node<'a>,
    /// The id of the outermost ancestor that the selector may see.
    top: usize,
}

impl<'a> Element<'a> {
    fn visible(self, node: Option<Node<'a>>) -> Option<Self> {
        Some(Self {
            node: node?,
            ..self
        })
    }
}

impl fmt::Debug for Element<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "<{}>", self.node.name())
    }
}

impl parcel_selectors::Element<'static> for Element<'_> {
    type Impl = Types;

    fn opaque(&self) -> OpaqueElement {
        OpaqueElement::new(self.node.data())
    }

    fn parent_element(&self) -> Option<Self> {
        self.visible(self.node.parent().filter(|parent| parent.id >= self.top))
    }

    fn prev_sibling_element(&self) -> Option<Self> {
        self.visible(self.node.previous_element())
    }

    fn next_sibling_element(&self) -> Option<Self> {
        self.visible(self.node.next_element())
    }

    fn has_local_name(&self, name: &str) -> bool {
        self.node.name() == name
    }

    fn is_same_type(&self, other: &Self) -> bool {
        self.node.name() == other.node.name()
    }

    fn attr_matches(
        &self,
        _: &NamespaceConstraint<&Text>,
        name: &Text,
        operation: &AttrSelectorOperation<&Text>,
    ) -> bool {
        let value = self.node.attribute(&name.0);
        value.is_some_and(|value| operation.eval_str(value))
    }

    fn has_id(&self, id: &Text, _: CaseSensitivity) -> bool {
        self.node.attribute("id") == Some(&id.0)
    }

    fn has_class(&self, name: &Text, _: CaseSensitivity) -> bool {
        let classes = self.node.attribute("class").unwrap_or_default();
        classes
            .split_ascii_whitespace()
            .any(|class| class == name.0)
    }

    fn match_non_ts_pseudo_class<F: FnMut(&Self, ElementSelectorFlags)>(
        &self,
        class: &PseudoClass,
        _: &mut MatchingContext<'_, 'static, Types>,
        _: &mut F,
    ) -> bool {
        match class {
            PseudoClass::Has(selectors) => select(selectors, self.node).next().is_some(),
            PseudoClass::Contains(wanted) => {
                let text: String = self.node.descendants().map(Node::text).collect();
                let words: Vec<_> = text.split_whitespace().collect();
                words.join(" ").contains(wanted)
            }
        }
    }

    fn is_empty(&self) -> bool {
        self.node.children().next().is_none()
    }

    fn is_root(&self) -> bool {
        self.node.parent().is_none()
    }

    fn is_html_element_in_html_document(&self) -> bool {
        true
    }

    fn has_namespace(&self, namespace: &str) -> bool {
        namespace.is_empty()
    }

    fn is_link(&self) -> bool {
        self.node.name() == "a" && self.node.attribute("href").is_some()
    }

    // A page that is only parsed has no pseudo-elements and no shadow trees.

    fn match_pseudo_element(
        &self,
        never: &Never,
        _: &mut MatchingContext<'_, 'static, Types>,
    ) -> bool {
        match *never {}
    }

    fn is_pseudo_element(&self) -> bool {
        false
    }

    fn parent_node_is_shadow_root(&self) -> bool {
        false
    }

    fn containing_shadow_host(&self) -> Option<Self> {
        None
    }

    fn is_html_slot_element(&self) -> bool {
        false
    }

    fn imported_part(&self, _: &Text) -> Option<Text> {
        None
    }

    fn is_part(&self, _: &Text) -> bool {
        false
    }
}
