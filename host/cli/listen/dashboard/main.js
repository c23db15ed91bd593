// Keeps the page up to date. Titles and URLs come from the web, so they only ever go in as text
// nodes.

import { clock, draw } from "./chart.js";

const INTERVAL = 1500;

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const search = /** @type {HTMLInputElement} */ (byId("host-search"));
const question = /** @type {HTMLInputElement} */ (byId("why-url"));

/**
 * @param {string} name
 * @param {string} className
 * @param {...(Node | string)} children
 */
function element(name, className, ...children) {
  const made = Object.assign(document.createElement(name), { className });
  made.append(...children);
  return made;
}

/** @param {number} value */
const number = (value, digits = 0) => value.toLocaleString("en", { maximumFractionDigits: digits });
/** @param {string} text */
const cell = (text, className = "") => Object.assign(element("td", className, text), { title: text });
/** @param {number} value */
const numberCell = (value, className = "") => element("td", `number ${className}`, number(value));

/** @param {number} bytes */
function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${number(bytes / 1000 ** power, 1)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

/**
 * Not a link, so that no click leads to a crawled site.
 * @param {string} url
 */
function urlCell(url) {
  const button = Object.assign(element("button", "", url.replace(/^https?:\/\//, "")), { title: url });
  button.addEventListener("click", () => {
    question.value = url;
    question.scrollIntoView({ block: "nearest" });
    explain();
  });
  return element("td", "wide", button);
}

/**
 * A table that is being pointed at or selected in stands still.
 * @param {string} id
 * @param {HTMLElement[][]} rows
 * @param {string} note
 */
function fill(id, rows, note, force = false) {
  const body = byId(id);
  const isSelected = !getSelection()?.isCollapsed && body.contains(getSelection()?.anchorNode ?? null);
  if (!force && body.hasChildNodes() && (body.matches(":hover, :focus-within") || isSelected)) return;
  const last = note ? [[Object.assign(cell(note, "soft"), { colSpan: 9 })]] : [];
  body.replaceChildren(...[...rows, ...last].map((cells) => element("tr", "", ...cells)));
}

/** @param {string} route */
async function ask(route, text = "") {
  const response = await fetch(`dashboard/${route}?q=${encodeURIComponent(text)}`);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** @param {CrawlReport} report */
function showReport(report) {
  Object.assign(byId("state"), { textContent: report.state, className: report.state });
  const { bottleneck } = report;
  byId("bottleneck").textContent = bottleneck && `Bottleneck: ${bottleneck.kind}. ${bottleneck.explanation}.`;
  const totals = {
    Fetched: number(report.fetched),
    Queued: number(report.queued),
    Held: number(report.held),
    Failed: number(report.failed),
    "Active hosts": number(report.hosts.active),
    Archive: size(report.archive_bytes),
  };
  const tiles = Object.entries(totals).map(([name, value]) => [element("dt", "", name), element("dd", "", value)]);
  byId("totals").replaceChildren(...tiles.map((tile) => element("div", "", ...tile)));
  byId("rate-now").textContent = number(report.rates.pages_per_second, 1);
  byId("queue-now").textContent = number(report.queued);
  byId("errors-now").textContent = number(report.rates.errors_per_second, 1);

  const plugins = report.plugins.map((plugin) => [
    cell(plugin.name),
    cell(`${plugin.version} ${plugin.hash.slice(0, 12)}`, "soft"),
    cell(plugin.roles.join(", "), "wide"),
    numberCell(plugin.calls),
    cell(`${plugin.cpu_seconds.toFixed(2)} s`, "number"),
    numberCell(plugin.traps, plugin.traps ? "bad" : ""),
  ]);
  fill("plugins", plugins, "");
  const held = report.refusals.map((it) => [numberCell(it.count), cell(it.explanation, "wide"), urlCell(it.example)]);
  const errors = Object.entries(report.errors).sort((a, b) => b[1] - a[1]);
  const reasons = [...held, ...errors.map(([reason, tries]) => [numberCell(tries), cell(reason, "bad"), cell("")])];
  fill("reasons", reasons, reasons.length ? "" : "Nothing so far.");
}

/** @param {Activity} activity */
function showActivity({ points, pages, swaps }) {
  /** @type {[number, string][]} */
  const marks = swaps.map(([time, action, plugin]) => [time, `${action} ${plugin}`]);
  ["rate", "queue", "errors"].forEach((id, index) => {
    draw(byId(id), points.map((point) => [point[0], point[index + 1]]), index === 0 ? marks : []);
  });
  const rows = pages.reverse().map(([time, url, status, title]) => [
    cell(clock(time), "soft"),
    cell(String(status), status >= 400 ? "bad" : ""),
    cell(title, "wide"),
    urlCell(url),
  ]);
  fill("pages", rows, rows.length ? "" : "None yet in this run.");
}

async function showHosts(force = false) {
  const text = search.value;
  /** @type {[Host[], boolean]} */
  const [hosts, more] = await ask("hosts", text);
  if (text !== search.value) return;
  const rows = hosts.map((host) => [
    cell(host.host, "wide"),
    numberCell(host.fetched),
    numberCell(host.queued),
    cell(`${number(host.delay_seconds, 2)} s`, "number"),
    Object.assign(cell(host.waits_for, ["parked", "breaker", "blocked"].includes(host.waits_for) ? "bad" : ""), {
      title: [host.explanation, host.last_error].filter(Boolean).join("\n"),
    }),
  ]);
  fill("hosts", rows, more ? "There may be more. A whole name is always found." : rows.length ? "" : "No host.", force);
}

async function explain() {
  try {
    /** @type {Story} */
    const story = await ask("why", question.value);
    const facts = {
      "To change": story.stopped_by?.remedy,
      Key: story.key,
      Path: story.path.join("\n"),
      Depth: story.depth?.toString(),
      Priority: story.priority?.toFixed(2),
      Attempts: story.attempts.map(({ at, outcome }) => `${new Date(at).toLocaleString()}: ${outcome}`).join("\n"),
      "Its host": story.state === "queued" ? story.host.explanation : "",
    };
    const rows = Object.entries(facts).flatMap(([name, text]) => (text ? [element("dt", "", name), element("dd", "", text)] : []));
    byId("story").replaceChildren(element("p", "", story.summary), element("dl", "", ...rows));
  } catch (error) {
    byId("story").replaceChildren(element("p", "bad", `No answer: ${error instanceof Error ? error.message : error}`));
  }
}

async function refresh() {
  try {
    if (!document.hidden) {
      const { report, activity } = await ask("status");
      showReport(report);
      showActivity(activity);
      if (report.state !== "starting") await showHosts();
    }
  } catch {
    Object.assign(byId("state"), { textContent: "not running", className: "gone" });
    byId("bottleneck").textContent = "The crawl has ended or cannot be reached. This is what it last showed.";
  }
  setTimeout(refresh, INTERVAL);
}

// If the crawl is gone, the next refresh says so.
search.addEventListener("input", () => showHosts(true).catch(() => {}));
byId("why-form").addEventListener("submit", (event) => {
  event.preventDefault();
  explain();
});
refresh();
