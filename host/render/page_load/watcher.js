// Watches a rendered page from an isolated world. mod.rs calls the functions.
/* exported countChanges, isBlank, matchesAny, serialise */

let changes = 0;
const watched = { subtree: true, childList: true, characterData: true, attributeFilter: ["href"] };
new MutationObserver(() => changes++).observe(document, watched);

/** Returns how often the DOM has changed, or null while the page is loading. */
function countChanges() {
  return document.readyState === "complete" ? changes : null;
}

/** Whether the page has no link and next to no text. "Loading, please wait" counts as blank. */
function isBlank() {
  const root = flatten();
  root.querySelectorAll("head, script, style").forEach((unseen) => unseen.remove());
  return !root.querySelector("a[href]") && (root.textContent ?? "").trim().length < 32;
}

/**
 * Whether an element matches a selector. Returns null if it is no selector.
 * @param {string} css
 */
function matchesAny(css) {
  try {
    return document.querySelector(css) !== null;
  } catch {
    return null;
  }
}

/**
 * Returns the DOM as HTML, or null if that is longer than the limit.
 * @param {number} limit
 */
function serialise(limit) {
  const html = `<!DOCTYPE html>${flatten().outerHTML}`;
  return html.length <= limit ? html.toWellFormed() : null;
}

/** Returns a copy of the DOM with its open shadow trees inlined, and without `noscript`. */
function flatten() {
  const inert = document.implementation.createHTMLDocument();
  /** @type {(node: Node) => Node} */
  const copy = (node) => {
    const clone = inert.importNode(node, false);
    const shadow = node instanceof Element ? (node.shadowRoot?.childNodes ?? []) : [];
    for (const child of [...shadow, ...node.childNodes]) {
      if (child.nodeName !== "NOSCRIPT") clone.appendChild(copy(child));
    }
    return clone;
  };
  return /** @type {Element} */ (copy(document.documentElement));
}
