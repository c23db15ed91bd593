// Runs beside each rendered page, in a world of its own. mod.rs calls the three functions.
/* exported countChanges, isBlank, serialise */

let changes = 0;
const watched = { subtree: true, childList: true, characterData: true, attributeFilter: ["href"] };
new MutationObserver(() => changes++).observe(document, watched);

/** Null while the page is loading. */
function countChanges() {
  return document.readyState === "complete" ? changes : null;
}

/** "Loading, please wait" counts as blank. */
function isBlank() {
  const root = flatten();
  root.querySelectorAll("head, script, style").forEach((unseen) => unseen.remove());
  return !root.querySelector("a[href]") && (root.textContent ?? "").trim().length < 32;
}

/** @param {number} limit */
function serialise(limit) {
  const html = `<!DOCTYPE html>${flatten().outerHTML}`;
  return html.length <= limit ? html.toWellFormed() : null;
}

/** A copy that has its open shadow trees in line, and lacks what is only shown when scripts are off. */
function flatten() {
  const inert = document.implementation.createHTMLDocument();
  /** @type {(node: Node) => Node} */
  const copy = (node) => {
    const twin = inert.importNode(node, false);
    const shadow = node instanceof Element ? (node.shadowRoot?.childNodes ?? []) : [];
    for (const child of [...shadow, ...node.childNodes]) {
      if (child.nodeName !== "NOSCRIPT") twin.appendChild(copy(child));
    }
    return twin;
  };
  return /** @type {Element} */ (copy(document.documentElement));
}
