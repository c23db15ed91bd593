// Turns what a reader sees of a page into one HTML document.
/* global findAll, findRoots, frameDocument, isShownFrame */
/* exported findRoutes, serialise, serialiseFrame */

/** @typedef {{path: number[], html: string}} ForeignFrame A frame from another origin, which is read by itself. */

/** @type {Set<Node>} The dialogs that have been dismissed. */
const dismissed = new Set();
/** @type {Map<Element, Node>} For each button that has been unfolded, a copy of what it showed. */
const panelCopies = new Map();
/** Nothing that is put in this document loads or runs. */
const inert = document.implementation.createHTMLDocument();

/** @type {ForeignFrame[]} */
let foreignFrames = [];

/**
 * Returns the DOM as HTML, or null if that is longer than the limit.
 * @param {number} limit
 * @param {ForeignFrame[]} frames
 */
function serialise(limit, frames) {
  foreignFrames = frames;
  const html = `<!DOCTYPE html>${withForeignFrames(flatten().outerHTML)}`;
  return html.length <= limit ? html.toWellFormed() : null;
}

/**
 * Does the same in a frame, for its body.
 * @param {number} limit
 * @param {ForeignFrame[]} frames
 * @returns {ForeignFrame | null}
 */
function serialiseFrame(limit, frames) {
  foreignFrames = frames;
  const path = [];
  for (let inner = /** @type {Window} */ (window); inner !== inner.parent; inner = inner.parent) {
    path.unshift(Array.from({ length: inner.parent.length }, (_, index) => inner.parent[index]).indexOf(inner));
  }
  const html = withForeignFrames(/** @type {Element} */ (copyOf(document.body)).innerHTML);
  return html.length <= limit ? { path, html: html.toWellFormed() } : null;
}

/**
 * Puts each frame in the place of the first comment that `frameContent` left for it.
 * @param {string} html
 */
function withForeignFrames(html) {
  return foreignFrames.reduce((whole, frame, index) => whole.replace(`<!--crawlhost frame ${index}-->`, () => frame.html), html);
}

/** Returns a copy of the DOM with its shadow trees and frames in line. */
function flatten() {
  const isPlain = findRoots().length === 1 && dismissed.size + panelCopies.size + foreignFrames.length === 0;
  // The browser copies a tree several times faster than a script can.
  const root = isPlain ? inert.importNode(document.documentElement, true) : copyOf(document.documentElement);
  const copy = /** @type {Element} */ (root);
  copy.querySelectorAll("noscript").forEach((fallback) => fallback.remove());
  copy.querySelectorAll("template").forEach((template) => template.content.replaceChildren());
  return copy;
}

/**
 * @param {Node} node
 * @returns {Node}
 */
function copyOf(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return inert.importNode(node, false);
  const element = /** @type {Element} */ (node);
  const copy = shallowCopyOf(element);
  for (const child of shownChildren(element)) {
    if (dismissed.has(child) || child.nodeName === "NOSCRIPT") continue;
    copy.append(copyOf(child));
    if (child.nodeType !== Node.ELEMENT_NODE) continue;
    const inner = /** @type {Element} */ (child);
    const outsideTree = isShownFrame(inner) ? frameContent(inner) : removedPanel(inner);
    if (outsideTree) copy.append(outsideTree);
  }
  return copy;
}

/** @param {Element} element */
function shallowCopyOf(element) {
  // A parser drops whatever else stands in a frameset.
  if (element.localName === "frameset") return inert.createElement("div");
  const copy = element.localName === "frame" ? inert.createElement("iframe") : inert.importNode(element, false);
  if (element.localName === "frame" || element.ownerDocument.defaultView !== top) {
    for (const name of ["href", "src"]) {
      const url = element.hasAttribute(name) && URL.parse(element.getAttribute(name) ?? "", element.baseURI);
      if (url) copy.setAttribute(name, url.href);
    }
  }
  return copy;
}

/**
 * Returns the nodes that are shown in an element, in the order in which they are shown.
 * @param {Element} element
 * @returns {Iterable<Node>}
 */
function shownChildren(element) {
  if (element.shadowRoot) return element.shadowRoot.childNodes;
  const assigned = "assignedNodes" in element ? /** @type {HTMLSlotElement} */ (element).assignedNodes() : [];
  return assigned.length > 0 ? assigned : element.childNodes;
}

/** @param {Element} frame */
function frameContent(frame) {
  const content = inert.createElement("div");
  const body = frameDocument(frame)?.body;
  const windowAt = (/** @type {number[]} */ path) => path.reduce((outer, index) => outer?.[index] ?? null, top);
  const index = foreignFrames.findIndex(({ path }) => windowAt(path) === /** @type {HTMLIFrameElement} */ (frame).contentWindow);
  if (body) content.append(...copyOf(body).childNodes);
  else if (index >= 0) content.append(inert.createComment(`crawlhost frame ${index}`));
  return content.hasChildNodes() ? content : null;
}

/**
 * Returns the panel that belongs after a button, or after the heading that starts with the button,
 * if the page removed that panel when another was opened.
 * @param {Element} element
 */
function removedPanel(element) {
  if (panelCopies.size === 0 || (isHeading(element.parentElement) && !element.previousElementSibling)) return null;
  const button = isHeading(element) ? (element.firstElementChild ?? element) : element;
  const panel = panelCopies.get(button);
  return panel && !panelOf(button)?.textContent?.trim() ? panel.cloneNode(true) : null;
}

/** @param {Element | null} element */
function isHeading(element) {
  return /^h[1-6]$/.test(element?.localName ?? "");
}

/**
 * Returns the element that a button folds and unfolds.
 * @param {Element} button
 */
function panelOf(button) {
  const root = /** @type {Document | ShadowRoot} */ (button.getRootNode());
  return button.isConnected ? root.getElementById(button.getAttribute("aria-controls") ?? "") : null;
}

/**
 * Returns the page's links to hash routes, such as `#/about`. One that leads to a part of this page
 * is left out, even if it is written like a route.
 * @param {number} limit
 */
function findRoutes(limit) {
  const links = /** @type {HTMLAnchorElement[]} */ (findAll('a[href*="#/"], a[href*="#!"]'));
  const routes = new Map();
  for (const link of links) {
    if (routes.size >= limit) break;
    if (typeof link.href !== "string" || link.href.length > 4096) continue;
    const [address, fragment = ""] = link.href.split("#");
    if (hasElement(fragment)) continue;
    // Docsify leads to a heading by `#/page?id=heading`.
    const [route, id] = fragment.split("?id=");
    const url = `${address}#${id && !/^\d/.test(id) && hasElement(id) ? route : fragment}`;
    const text = (link.textContent ?? "").replace(/\s+/g, " ").trim().slice(0, 100).toWellFormed();
    const nofollow = link.relList.contains("nofollow");
    if (!routes.has(url) || (routes.get(url).nofollow && !nofollow)) routes.set(url, { url, text, nofollow });
  }
  return [...routes.values()];
}

/** @param {string} id As it is written in a URL. */
function hasElement(id) {
  const decoded = new URLSearchParams(`id=${id}`).get("id") ?? "";
  return document.getElementById(decoded) !== null;
}
