// Finds the buttons that may be pressed, and presses them.
/* global findAll */
/* exported findControls, mayPress, press */

const CONTROLS = `button, [role=button], input[type=button], input[type=submit], a:not([href]), a[href="#"], a[href="#!"],
  a[href^="javascript:"], [onclick], [class*=load-more i], [class*=loadmore i], [class*=show-more i]`;
const REAL_LINK = 'a[href]:not([href="#"], [href="#!"], [href^="javascript:"])';
const MAX_LABEL_LENGTH = 200;

/**
 * Returns what a control says, in lower case and without ornaments or counts.
 * @param {HTMLElement} control
 */
function labelOf(control) {
  const own = control.localName === "input" ? control.getAttribute("value") : control.textContent;
  if (own && own.length > 10 * MAX_LABEL_LENGTH) return "";
  for (const text of [own, control.getAttribute("aria-label"), control.title]) {
    const label = (text ?? "").toLowerCase().replace(/[^\p{L}\p{M}]+/gu, " ").trim();
    if (label) return label.slice(0, MAX_LABEL_LENGTH).toWellFormed();
  }
  return /^\s*[×✕✖]\s*$/.test(own ?? "") ? "x" : "";
}

/**
 * Whether a reader could press this, and it is neither a link nor the button that submits a form.
 * @param {HTMLElement} control
 */
function mayPress(control) {
  const button = /** @type {HTMLButtonElement | null} */ (control.closest("button, input"));
  const submits = button?.form && button.type === "submit";
  return (
    !submits &&
    !control.closest(REAL_LINK) &&
    !control.querySelector("a, button, input") &&
    !control.matches(":disabled, [aria-disabled=true]") &&
    control.checkVisibility({ visibilityProperty: true })
  );
}

/**
 * Returns the visible controls whose label matches.
 * @param {RegExp} pattern
 */
function findControls(pattern) {
  return findAll(CONTROLS).filter((control) => pattern.test(labelOf(control)) && control.checkVisibility({ visibilityProperty: true }));
}

/** @param {HTMLElement} control */
function press(control) {
  // Following `href="#"` would take an app that routes by the hash to its home page.
  if (control.closest('a[href^="#"]')) {
    control.ownerDocument.defaultView?.addEventListener("click", (event) => event.preventDefault(), { once: true });
  }
  control.click();
}
