// The search for pages by their titles and URLs.

import { askOfPages, latestOnly, messageOf } from "./api.js";
import { byId, cell, fill, inputById, numberCell, opener, update, withCommand } from "./dom.js";
import { count, number } from "./format.js";

const startQuestion = latestOnly();

async function search() {
  const signal = startQuestion();
  const note = byId("found-note");
  try {
    /** @type {PageMatches} */
    const matches = await askOfPages("pages", inputById("page-search").value, (line) => update(note, line), signal);
    fill(
      "found",
      matches.pages.map(({ url, title, status }) => [url, [cell(opener("url", url)), cell(title), numberCell(status, status >= 400)]]),
    );
    const shown = matches.pages.length < matches.count ? `The first ${number(matches.pages.length)} of ` : "";
    update(note, matches.count ? `${shown}${count(matches.count, "page")}.` : "No title or URL has all of these words.");
  } catch (error) {
    if (!signal.aborted) update(note, ...withCommand(messageOf(error)));
  }
}

export function watchPageSearch() {
  byId("page-form").addEventListener("submit", (event) => {
    event.preventDefault();
    search();
  });
}
