// What a reader does to see all of a page. behaviours.rs calls `plan` and `act` in turn.
/* global copyOf, dismissed, findAll, findControls, findDialog, findRoots, flatten, labelOf, mayPress, measured,
   panelCopies, panelOf, press */
/* exported act, hasLostContent, plan, rewind */

/** @typedef {{kind: "dismiss" | "scroll" | "open" | "unfold" | "more", label?: string, run: () => unknown}} Step */

const MORE = new RegExp(
  `^(${[
    "(load|show|see|view|read|display) (more|older|earlier|all|the rest|full|next)( \\p{L}+){0,3}",
    "(more|older) (results|posts|items|products|articles|stories|comments|replies|reviews|news)",
    "(mehr|weitere( \\p{L}+)?) (laden|anzeigen)|weiterlesen",
    "(voir|afficher|charger|en voir) plus( de \\p{L}+)?|lire la suite",
    "(ver|cargar|mostrar|leer|carregar) (más|mais)( \\p{L}+)?",
    "(carica|mostra) (altr[oie]|di più)( \\p{L}+)?",
    "meer (laden|tonen)|(toon|laad) meer|(pokaż|załaduj) więcej|visa (mer|fler)",
    "(показать|загрузить) (ещ[её]|больше)|加载更多|查看更多|もっと見る|さらに表示|더 ?보기",
  ].join("|")})$`,
  "u",
);
/** What is folded in these is a menu, and not content. */
const AROUND_CONTENT = "nav, header, footer, form, [role=navigation], [role=menu], [role=menubar], [role=tree], [role=toolbar]";
const FOLD = "[aria-expanded=false]:is(button, [role=button]):not([aria-haspopup]:not([aria-haspopup=false]), [role=combobox])";
/** The label of the step that unfolds, whose buttons each have their own. */
const FOLDS = "a folded section";
/** A step ends after this long, so that the time limit is checked. */
const STEP_MILLISECONDS = 1000;
const MAX_PRESSES_AT_ONCE = 50;

/** @type {Step | null} */
let planned = null;
/** @type {WeakSet<Element>} */
const unfolded = new WeakSet();
/** @type {WeakMap<Element, number>} The page's size when each control was last pressed. */
const sizeAtPress = new WeakMap();
/** @type {Map<Element, number>} How far down each box has been seen. The page may scroll it back. */
const seenHeights = new Map();
let beforePress = { address: "", phrases: new Set() };

/**
 * Chooses the next step, and returns its kind and the label of what it presses. Returns null if
 * there is nothing left to do.
 * @param {string[]} avoided The labels not to press.
 */
function plan(avoided) {
  findRoots();
  planned = planDismissal(avoided) ?? planScroll() ?? planOpening() ?? planUnfolding(avoided) ?? planMore(avoided);
  return planned && { kind: planned.kind, label: planned.label };
}

async function act() {
  if (planned?.label) beforePress = { address: pageAddress(), phrases: phrasesOnPage() };
  await planned?.run();
}

/**
 * @param {string[]} avoided
 * @returns {Step | null}
 */
function planDismissal(avoided) {
  const dialog = findDialog();
  if (!dialog) return null;
  const { overlay, control } = dialog;
  const label = control && labelOf(control);
  if (label && avoided.includes(label)) return null;
  dismissed.add(overlay);
  const run = () => {
    if (control) press(control);
    overlay.style.setProperty("display", "none", "important");
  };
  return { kind: "dismiss", label, run };
}

/** @returns {Step | null} */
function planScroll() {
  const box = [...scrollingBoxes()].find(hasUnseenPart);
  return box ? { kind: "scroll", run: () => scrollDown(box) } : null;
}

/** Returns the page, and the large boxes in it that scroll by themselves, as an app's main pane does. */
function scrollingBoxes() {
  const boxes = new Set([document.scrollingElement ?? document.documentElement]);
  for (const across of [0.3, 0.5, 0.7]) {
    for (const box of document.elementsFromPoint(across * innerWidth, innerHeight / 2)) {
      const isLarge = box.clientHeight > innerHeight / 4 && box.clientWidth > innerWidth / 4;
      if (isLarge && /auto|scroll/.test(getComputedStyle(box).overflowY)) boxes.add(box);
    }
  }
  return boxes;
}

/**
 * Scrolls a screen at a time, so that everything comes into view.
 * @param {Element} box
 */
async function scrollDown(box) {
  const end = performance.now() + STEP_MILLISECONDS;
  while (hasUnseenPart(box) && performance.now() < end) {
    const top = seenHeights.get(box) ?? box.clientHeight;
    const screen = Math.max(Math.min(box.clientHeight, innerHeight), 1);
    const isLast = top + box.clientHeight >= box.scrollHeight;
    seenHeights.set(box, isLast ? box.scrollHeight : top + screen);
    box.scrollTo({ top, behavior: "instant" });
    await nextFrame();
  }
}

/** @param {Element} box */
function hasUnseenPart(box) {
  return box.scrollHeight > (seenHeights.get(box) ?? box.clientHeight) + 1;
}

/** Waits until the page has been told what is in view, and has had a turn to react. */
function nextFrame() {
  return new Promise((resolve) => {
    requestAnimationFrame(() => setTimeout(resolve));
    setTimeout(resolve, 500);
  });
}

/** Scrolls back to the top. */
async function rewind() {
  if (seenHeights.size === 0) return;
  for (const box of seenHeights.keys()) box.scrollTo({ top: 0, behavior: "instant" });
  await nextFrame();
  await nextFrame();
}

/** @param {Element} element */
function isFoldedContent(element) {
  return !unfolded.has(element) && !element.closest(AROUND_CONTENT);
}

/** @returns {Step | null} */
function planOpening() {
  const closed = findAll("details:not([open])").filter(isFoldedContent);
  const run = () => {
    // Of those that share a name, only one can be open.
    findAll("details[name]").forEach((details) => details.removeAttribute("name"));
    for (const details of closed) {
      unfolded.add(details);
      details.toggleAttribute("open", true);
    }
  };
  return closed.length > 0 ? { kind: "open", run } : null;
}

/**
 * Plans to press the buttons whose panels are not in the DOM yet. One that is there is read as it is.
 * @param {string[]} avoided
 * @returns {Step | null}
 */
function planUnfolding(avoided) {
  const lacksPanel = (/** @type {HTMLElement} */ button) =>
    isFoldedContent(button) && /\p{L}/u.test(button.textContent ?? "") && !panelOf(button)?.textContent?.trim();
  const buttons = avoided.includes(FOLDS) ? [] : findAll(FOLD).filter(lacksPanel).filter(mayPress);
  const run = async () => {
    const end = performance.now() + STEP_MILLISECONDS;
    for (const button of buttons) {
      keepOpenPanels();
      unfolded.add(button);
      press(button);
      await nextFrame();
      // A panel that is still loading may be closed by the next press.
      if (performance.now() > end || (panelOf(button)?.textContent ?? "").trim().length < 20) break;
    }
  };
  return buttons.length > 0 ? { kind: "unfold", label: FOLDS, run } : null;
}

/** Copies the open panels, since many accordions remove one when the next is opened. */
function keepOpenPanels() {
  for (const button of findAll("[aria-expanded=true][aria-controls]")) {
    const panel = !button.closest(AROUND_CONTENT) && panelOf(button);
    unfolded.add(button);
    if (panel && !panel.contains(button)) panelCopies.set(button, copyOf(panel));
  }
}

/**
 * Plans to press "load more". A control is pressed again for as long as the page grows.
 * @param {string[]} avoided
 * @returns {Step | null}
 */
function planMore(avoided) {
  const controls = findControls(MORE).filter(
    (control) =>
      mayPress(control) &&
      measured.size > (sizeAtPress.get(control) ?? -1) &&
      !control.matches("[aria-expanded=true], [aria-haspopup]") &&
      !control.closest("header, [role=menu], [role=menubar]") &&
      !avoided.includes(labelOf(control)),
  );
  if (controls.length === 0) return null;
  const label = labelOf(controls[0]);
  const run = () => {
    for (const control of controls.filter((it) => labelOf(it) === label).slice(0, MAX_PRESSES_AT_ONCE)) {
      sizeAtPress.set(control, measured.size);
      press(control);
    }
  };
  return { kind: "more", label, run };
}

function pageAddress() {
  return location.pathname + (/^#[/!]/.test(location.hash) ? location.hash : "");
}

/** Returns each run of three words on the page, apart from those on its buttons. */
function phrasesOnPage() {
  const copy = flatten();
  copy.querySelectorAll("head, script, style, button").forEach((other) => other.remove());
  const walker = document.createTreeWalker(copy, NodeFilter.SHOW_TEXT);
  const phrases = new Set();
  while (walker.nextNode()) {
    const words = (walker.currentNode.textContent ?? "").match(/[\p{L}\p{N}]+/gu) ?? [];
    for (let start = 0; start < Math.max(words.length - 2, Math.min(words.length, 1)); start++) {
      phrases.add(words.slice(start, start + 3).join(" "));
    }
  }
  return phrases;
}

/** Whether the last press has put something else in the place of the page, or of much of it. */
function hasLostContent() {
  const phrases = phrasesOnPage();
  const lost = [...beforePress.phrases].filter((phrase) => !phrases.has(phrase)).length;
  const share = lost / Math.max(beforePress.phrases.size, 1);
  return beforePress.address === pageAddress() ? lost >= 8 && share > 0.2 : share > 0.05;
}
