// Lists a server's jobs. All that comes from a site or a caller is set as text, never as markup.

// This makes the file a module, which may await at its top level.
export {};

/**
 * @typedef {object} Job
 * @property {string} id
 * @property {"crawl" | "batch_scrape"} kind
 * @property {string} url
 * @property {"scraping" | "completed" | "failed" | "cancelled"} status
 * @property {boolean} hasStarted
 * @property {boolean} hasEnded
 * @property {string} createdAt
 * @property {number} completed
 * @property {number} total
 * @property {number} errors
 * @property {string | null} warning
 */

const REFRESH_MS = 1000;
const TIMEOUT_MS = 5000;
const ERRORS_SHOWN = 200;

class WrongKey extends Error {}

/**
 * @template {Element} T
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T}
 */
function find(parent, selector, type) {
  const element = parent.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`the page has no ${selector}`);
  return element;
}

const form = find(document, "#key-form", HTMLFormElement);
const list = find(document, "#jobs", HTMLOListElement);
const forget = find(document, "#forget", HTMLButtonElement);
/** Each job keeps its element, so that an update closes no list and moves no focus. @type {Map<string, HTMLLIElement>} */
const cards = new Map();
/** @type {Date | null} */
let lastUpdate = null;

/**
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {string} text
 */
function setText(parent, selector, text) {
  const element = find(parent, selector, HTMLElement);
  // Setting the same text again would drop the reader's selection.
  if (element.textContent !== text) element.textContent = text;
}

/** @param {string} text @param {boolean} isBad */
function setState(text, isBad) {
  setText(document, "#state", text);
  find(document, "#state", HTMLElement).classList.toggle("bad", isBad);
}

/** @param {number} number @param {string} noun */
function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {string} path @param {AbortSignal} [signal] */
async function ask(path, signal) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem("key")}` };
  const response = await fetch(path, { headers, signal });
  if (response.status === 401) throw new WrongKey();
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

/** @param {string} id @param {HTMLLIElement} card */
async function showErrors(id, card) {
  /** @type {{errors: {url: string, error: string}[]}} */
  const { errors } = await (await ask(`v2/crawl/${id}/errors`)).json();
  const entries = errors.slice(0, ERRORS_SHOWN).map(({ url, error }) => [url, error]);
  if (errors.length > ERRORS_SHOWN) entries.push(["…", `The rest are at /v2/crawl/${id}/errors.`]);
  const shown = find(card, "dl", HTMLElement);
  if (shown.children.length === 2 * entries.length) return;
  const element = (/** @type {string} */ name, /** @type {string} */ textContent) =>
    Object.assign(document.createElement(name), { textContent });
  shown.replaceChildren(...entries.flatMap(([url, error]) => [element("dt", url), element("dd", error)]));
}

/** A link could not carry the key, so the file is fetched first. @param {string} id @param {HTMLButtonElement} button */
async function download(id, button) {
  button.disabled = true;
  try {
    const response = await ask(`v2/crawl/${id}/${button.value}`);
    const link = document.createElement("a");
    link.download = response.headers.get("content-disposition")?.split('"')[1] ?? id;
    link.href = URL.createObjectURL(await response.blob());
    link.click();
    URL.revokeObjectURL(link.href);
  } catch (error) {
    alert(`The file could not be fetched: ${error}`);
  }
  button.disabled = false;
}

/** @param {Job} job */
function newCard(job) {
  const template = find(document, "#job", HTMLTemplateElement);
  const card = find(document.importNode(template.content, true), "li", HTMLLIElement);
  const others = job.kind === "batch_scrape" && job.total > 1 ? ` and ${count(job.total - 1, "other")}` : "";
  setText(card, "h2", job.url + others);
  setText(card, ".about", `${job.kind === "crawl" ? "Crawl" : "Batch"} ${job.id}, from ${new Date(job.createdAt).toLocaleString()}`);
  find(card, "details", HTMLDetailsElement).addEventListener("toggle", refresh);
  for (const button of card.querySelectorAll("button")) button.addEventListener("click", () => download(job.id, button));
  return card;
}

/** @param {Job} job @param {HTMLLIElement} card */
function updateCard(job, card) {
  const status = job.status !== "scraping" ? job.status : job.hasStarted ? "running" : "queued";
  setText(card, ".status", status);
  find(card, ".status", HTMLElement).className = `status ${status}`;
  Object.assign(find(card, "progress", HTMLProgressElement), { max: Math.max(job.total, 1), value: job.completed, hidden: job.hasEnded });
  const sofar = `${job.completed.toLocaleString("en")} of ${count(job.total, "page")}`;
  setText(card, ".counts", job.hasEnded ? count(job.completed, "document") : sofar);
  setText(card, ".warning", job.warning ?? "");
  setText(card, "summary", count(job.errors, "error"));
  find(card, "details", HTMLDetailsElement).hidden = job.errors === 0;
  find(card, ".downloads", HTMLElement).hidden = !(job.hasEnded && job.hasStarted);
}

/** @param {Job[]} jobs */
async function showJobs(jobs) {
  const ids = new Set(jobs.map((job) => job.id));
  for (const [id, card] of cards) {
    if (ids.has(id)) continue;
    card.remove();
    cards.delete(id);
  }
  for (const [index, job] of jobs.entries()) {
    const card = cards.get(job.id) ?? newCard(job);
    cards.set(job.id, card);
    updateCard(job, card);
    if (list.children[index] !== card) list.insertBefore(card, list.children[index] ?? null);
  }
  for (const [id, card] of cards) {
    if (find(card, "details", HTMLDetailsElement).open) await showErrors(id, card);
  }
}

/** @param {string} reason */
async function askForKey(reason) {
  sessionStorage.removeItem("key");
  await showJobs([]);
  form.hidden = false;
  forget.hidden = true;
  setState(reason, true);
  find(form, "input", HTMLInputElement).focus();
}

async function refresh() {
  if (sessionStorage.getItem("key") === null) return;
  try {
    /** @type {{jobs: Job[], count: number}} */
    const answer = await (await ask("dashboard/jobs", AbortSignal.timeout(TIMEOUT_MS))).json();
    form.hidden = true;
    forget.hidden = false;
    await showJobs(answer.jobs);
    lastUpdate = new Date();
    const part = answer.count > answer.jobs.length ? `, of which the latest ${answer.jobs.length} are shown` : "";
    setState(answer.count === 0 ? "No jobs. Crawls and batches show here." : count(answer.count, "job") + part, false);
  } catch (error) {
    if (error instanceof WrongKey) await askForKey("That is not this server's key.");
    else setState(`The server does not answer.${lastUpdate ? ` This is as of ${lastUpdate.toLocaleTimeString()}.` : ""}`, true);
  }
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  // A key has only the characters that a header can carry, so any other makes it a wrong one.
  sessionStorage.setItem("key", find(form, "input", HTMLInputElement).value.trim().replace(/[^!-~]/g, "?"));
  form.reset();
  refresh();
});
forget.addEventListener("click", () => askForKey(""));

if (sessionStorage.getItem("key") === null) await askForKey("");
for (;;) {
  await refresh();
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
}
