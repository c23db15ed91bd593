import { cell } from "./cell.js";

/** @param {string[][]} rows */
export function table(rows) {
  const element = document.createElement("table");
  for (const row of rows) element.insertRow().append(...row.map(cell));
  return element;
}
