// Finds the consent banners and other dialogs that cover a page, and how to be rid of each.
/* global dismissed, findControls, labelOf, mayPress */
/* exported findDialog */

const CONSENT = /cookie|consent|einwilligung|consentement|consentimiento|toestemming|куки/i;
const REFUSE = new RegExp(
  [
    "^(i )?(reject|decline|refuse|deny|disagree|do not (accept|agree|consent))\\b",
    "\\b(only|just) (strictly )?(necessary|essential|required)|(necessary|essential|required)( cookies)? only",
    "^(continue without|continuer sans|continuar sin|continua senza)",
    "ablehnen|^nur (notwendige|erforderliche|essen[zt]iell)|refuser|^je refuse|rechaz|rifiut|rejeitar|recusar",
    "weiger|alleen noodzakelijk|odrzu|avvisa|afvis|отклонить|拒否|拒绝|거부",
  ].join("|"),
);
const ACCEPT = /\b(accept(er|eren)?|agree|allow)\b|^(ok|okay|got it)$|i understand|akzeptieren|zustimmen|acept|accett|aceit|akkoord/;
const CLOSE =
  /^(x|close( \p{L}+)?|dismiss|no thanks?( you)?|not now|maybe later|schließen|nein danke|fermer|non merci|cerrar|no gracias|chiudi|fechar|sluiten|закрыть|閉じる|关闭|닫기)$/u;
const ANY_ANSWER = new RegExp(`${REFUSE.source}|${ACCEPT.source}|${CLOSE.source}`, "u");
const DIALOG = "dialog, [role=dialog], [role=alertdialog], [aria-modal=true]";
/** A banner with more text than this is more likely the page itself. */
const MAX_BANNER_LENGTH = 5000;
const MAX_BANNER_LINKS = 15;
/** A dialog with more text than this is more likely what the URL is about. */
const MAX_NOTICE_LENGTH = 600;

/**
 * Returns a dialog that has not been dismissed, with the control that refuses or closes it. A
 * consent banner has none if it can only be accepted, or answered with a form.
 */
function findDialog() {
  for (const [overlay, controls] of Map.groupBy(findControls(ANY_ANSWER), overlayAround)) {
    if (!overlay || isPartOfPage(overlay)) continue;
    const whole = withBackdrop(overlay);
    if (dismissed.has(whole)) continue;
    const labelled = (/** @type {RegExp} */ pattern) => controls.filter((control) => pattern.test(labelOf(control)));
    const text = overlay.innerText;
    const isAboutConsent = (CONSENT.test(text) || isNamedForConsent(whole)) && text.length < MAX_BANNER_LENGTH;
    // Some banners take being closed for consent, so only a refusal is pressed there.
    if (isAboutConsent && labelled(REFUSE).length + labelled(ACCEPT).length > 0) {
      return { overlay: whole, control: labelled(REFUSE).find(mayPress) };
    }
    const control = labelled(CLOSE).find(mayPress);
    if (control && overlay.matches(DIALOG) && text.length < MAX_NOTICE_LENGTH) {
      return { overlay: whole, control };
    }
  }
  return null;
}

/**
 * Whether a fixed box is the page's frame or its menu, which may well speak of cookies too.
 * @param {HTMLElement} box
 */
function isPartOfPage(box) {
  const landmarks = "main, article, nav, [role=main], [role=navigation]";
  return box.matches(landmarks) || box.querySelector(landmarks) || box.querySelectorAll("a[href]").length > MAX_BANNER_LINKS;
}

/** @param {HTMLElement} box */
function isNamedForConsent(box) {
  return CONSENT.test(`${box.id} ${box.className}`);
}

/**
 * Returns the element that holds a banner together with the shade that it lays over the page.
 * @param {HTMLElement} banner
 */
function withBackdrop(banner) {
  let whole = banner;
  for (let box = banner.parentElement; box && box !== box.ownerDocument.body; box = box.parentElement) {
    if (box.textContent?.trim() !== banner.textContent?.trim()) break;
    if (isNamedForConsent(box)) whole = box;
  }
  return whole;
}

/**
 * Returns the nearest element around a control that lies over the page.
 * @param {HTMLElement} control
 */
function overlayAround(control) {
  for (let box = control.parentElement; box && box !== box.ownerDocument.body; box = box.parentElement) {
    if (box.matches(DIALOG) || ["fixed", "sticky"].includes(getComputedStyle(box).position)) return box;
  }
  return null;
}
