// Watches a page for changes. Like the other scripts here but open_shadows.js, it runs in an
// isolated world, which shares the page's DOM and none of its objects.
/* global flatten */
/* exported activity, findAll, isBlank, matchesAny */

/** @typedef {Document | ShadowRoot} Root */

/** An image or a link weighs as much as this many characters in a page's size. */
const ITEM_WEIGHT = 24;
const WATCHED = { subtree: true, childList: true, characterData: true, attributeFilter: ["href"] };

let changes = 0;
const observer = new MutationObserver(() => changes++);
/** @type {Root[]} */
let roots = [];
let measured = { at: -1, size: 0 };
findRoots();

/** Finds the page's shadow trees and frames anew, and watches them. */
function findRoots() {
  roots = [document];
  for (const root of roots) {
    observer.observe(root, WATCHED);
    for (const element of root.querySelectorAll("*")) {
      const inner = element.shadowRoot ?? frameDocument(element);
      if (inner) roots.push(inner);
    }
  }
  return roots;
}

/** @param {Element} element */
function isShownFrame(element) {
  const isFrame = element.localName === "iframe" || element.localName === "frame";
  return isFrame && element.clientWidth > 1 && element.clientHeight > 1;
}

/**
 * Returns the document of a frame that can be seen, and is from this origin.
 * @param {Element} element
 */
function frameDocument(element) {
  return isShownFrame(element) ? /** @type {HTMLIFrameElement} */ (element).contentDocument : null;
}

/**
 * Returns the elements that match a selector, in any shadow tree or frame.
 * @param {string} css
 */
function findAll(css) {
  return roots.flatMap((root) => /** @type {HTMLElement[]} */ ([...root.querySelectorAll(css)]));
}

/**
 * Returns how often the DOM has changed and how much it holds, or null while the page is loading.
 * @param {number} responses How many the page has had. One may bring a frame or a shadow tree.
 */
function activity(responses) {
  if (document.readyState !== "complete") return null;
  if (measured.at !== changes + responses) {
    let size = 0;
    for (const root of findRoots()) {
      const text = ("body" in root ? root.body : root)?.textContent ?? "";
      size += text.length + ITEM_WEIGHT * root.querySelectorAll("a[href], img").length;
    }
    measured = { at: changes + responses, size };
  }
  return { changes, size: measured.size };
}

/** Whether the page has no link and next to no text. "Loading, please wait" counts as blank. */
function isBlank() {
  if (findAll("a[href]").length > 0) return false;
  const root = flatten();
  root.querySelectorAll("head, script, style").forEach((unseen) => unseen.remove());
  return (root.textContent ?? "").trim().length < 32;
}

/**
 * Whether an element matches a selector. Returns null if it is no selector.
 * @param {string} css
 */
function matchesAny(css) {
  try {
    return findRoots().some((root) => root.querySelector(css));
  } catch {
    return null;
  }
}
