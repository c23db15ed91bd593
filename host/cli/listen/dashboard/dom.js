// Builds the page. Titles, URLs and errors come from the web, so they only ever go in as text nodes.

import { number } from "./format.js";

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id */
export const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/**
 * @param {string} name
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function element(name, className, ...children) {
  const made = Object.assign(document.createElement(name), { className });
  made.append(...children);
  return made;
}

/**
 * Replaces an element's content only if that has changed, so that text can be selected in it.
 * @param {Element} parent
 * @param {...(Node | string)} children
 */
export function update(parent, ...children) {
  const wanted = /** @type {Element} */ (parent.cloneNode());
  wanted.append(...children);
  wanted.normalize();
  if (!wanted.isEqualNode(parent)) parent.replaceChildren(...wanted.childNodes);
}

/**
 * Shows a line, or hides its element if there is none.
 * @param {string} id
 * @param {...(Node | string)} children
 */
export function showLine(id, ...children) {
  byId(id).hidden = children.length === 0;
  update(byId(id), ...children);
}

/** @param {string} command */
export const code = (command) => element("code", "", command);

/**
 * Sets off the command that a line of our own ends in, if any.
 * @param {string} line
 */
export function withCommand(line) {
  const start = line.indexOf("crawlhost ");
  return start < 0 ? [line] : [line.slice(0, start), code(line.slice(start))];
}

/**
 * A button that shows a URL or a host in detail. It is no link, so no click leads to a crawled site.
 * @param {"url" | "host"} kind
 * @param {string} value
 */
export function opener(kind, value) {
  const button = element("button", "opener", value.replace(/^https?:\/\//, ""));
  button.dataset[kind] = value;
  return button;
}

/** @param {...(Node | string)} children */
export const cell = (...children) => element("td", "", ...children);
/** @param {number} value */
export const numberCell = (value, isBad = false) => element("td", isBad ? "number bad" : "number", number(value));

/**
 * Brings a table's body up to date. Rows and cells that have not changed stay in place, so that a
 * click, the focus or a selection survives it.
 * @param {string} id
 * @param {[key: string, cells: HTMLElement[]][]} rows
 */
export function fill(id, rows) {
  const body = /** @type {HTMLTableSectionElement} */ (byId(id));
  const table = /** @type {HTMLTableElement} */ (body.parentElement);
  const labels = [...table.rows[0].cells].map((heading) => heading.textContent);
  table.hidden = rows.length === 0;

  const keys = new Set(rows.map(([key]) => key));
  for (const row of [...body.rows]) if (!keys.has(row.dataset.key ?? "")) row.remove();
  const oldRows = new Map([...body.rows].map((row) => [row.dataset.key, row]));
  rows.forEach(([key, cells], place) => {
    const row = oldRows.get(key) ?? document.createElement("tr");
    oldRows.delete(key);
    row.dataset.key = key;
    cells.forEach((wanted, column) => {
      // On a narrow screen the headings are hidden, and a cell shows its own.
      wanted.dataset.label = labels[column];
      if (!row.cells[column]) row.append(wanted);
      else if (!row.cells[column].isEqualNode(wanted)) row.cells[column].replaceWith(wanted);
    });
    if (body.rows[place] !== row) body.insertBefore(row, body.rows[place] ?? null);
  });
  while (body.rows.length > rows.length) body.deleteRow(-1);
}

/**
 * Lays out what `status` or `why` would print.
 * @param {Table} table
 */
export function fromTable(table) {
  const sentences = table.filter(({ label }) => !label).map(({ lines }) => element("p", "sentence", ...lines));
  const facts = table.flatMap(({ label, lines }) => {
    if (!label) return [];
    const texts = lines.map((line) => element("div", "", ...(label.startsWith("To ") ? withCommand(line) : [line])));
    const isBad = ["In trouble", "Host error"].includes(label);
    return [element("dt", "", label), element("dd", isBad ? "bad" : "", ...texts)];
  });
  return [...sentences, element("dl", "facts", ...facts)];
}
