// One URL or one host in detail: what `why` or `status` says of it, and what an export makes of it.

import { ask, askOfPages, latestOnly, messageOf } from "./api.js";
import { byId, element, fromTable, inputById, withCommand } from "./dom.js";
import { count, number } from "./format.js";

const startQuestion = latestOnly();
const question = inputById("why-url");

/** @param {string} line */
const showProgress = (line) => byId("reading").replaceChildren(element("p", "soft", line));

/**
 * Fills one part of the section, with the error if there is no answer.
 * @param {string} id
 * @param {AbortSignal} signal
 * @param {() => Promise<Node[]>} load
 */
async function fillPart(id, signal, load) {
  const children = await load().catch((error) => [element("p", "bad", ...withCommand(messageOf(error)))]);
  if (!signal.aborted) byId(id).replaceChildren(...children);
}

/** @param {string} url */
async function showUrl(url) {
  const signal = startQuestion();
  question.value = url;
  byId("reading").replaceChildren();
  let page = "";
  await fillPart("story", signal, async () => {
    const answer = await ask("why", { q: url });
    page = answer.page;
    return fromTable(answer.table);
  });
  if (page) await fillPart("reading", signal, async () => fromPage(await askOfPages("page", page, showProgress, signal)));
}

/** @param {string} host */
async function showHost(host) {
  const signal = startQuestion();
  question.value = "";
  byId("reading").replaceChildren();
  await fillPart("story", signal, async () => fromTable(await ask("host", { q: host })));
  await fillPart("reading", signal, async () => (await askOfPages("sites", host, showProgress, signal)).flatMap(fromSite));
}

/**
 * @param {string} id
 * @param {string} heading
 * @param {string} text
 */
function pane(id, heading, text) {
  const content = Object.assign(element("pre", text ? "" : "soft", text || "Nothing."), { id, tabIndex: 0 });
  return element("div", "", element("h3", "", heading), content);
}

/** @param {PagePreview | null} page */
function fromPage(page) {
  if (!page) return [element("p", "soft", "An export has no row for it. If it has only just been fetched, ask again in a moment.")];
  const share = page.kept_share === null ? "" : `, with ${number(100 * page.kept_share)}% of the visible text`;
  const panes = [pane("markdown", `Its Markdown${share}`, page.markdown), pane("left-out", "Left out", page.left_out)];
  return [...page.notes.map((note) => element("p", "remark", note)), element("div", "panes", ...panes)];
}

/** @param {SitePreview} site */
function fromSite({ origin, pages, samples, template }) {
  const heading = element("h3", "", `The template of ${origin}`);
  if (template.length === 0) {
    const text = `Of its ${count(pages, "page")}, ${number(samples)} were compared. No line is left out of three or more.`;
    return [heading, element("p", "soft", text)];
  }
  const text = `Of its ${count(pages, "page")}, ${number(samples)} were compared. These lines are left out of this many of them.`;
  const lines = template.map(([line, times]) => `${String(times).padStart(2)}  ${line}`);
  return [heading, element("p", "soft", text), Object.assign(element("pre", "", lines.join("\n")), { tabIndex: 0 })];
}

export function watchDetailRequests() {
  byId("why-form").addEventListener("submit", (event) => {
    event.preventDefault();
    showUrl(question.value);
  });
  document.addEventListener("click", ({ target }) => {
    if (!(target instanceof HTMLElement) || !target.matches(".opener")) return;
    const { url, host } = target.dataset;
    if (url) showUrl(url);
    if (host) showHost(host);
    byId("detail").scrollIntoView({ block: "start" });
  });
}
