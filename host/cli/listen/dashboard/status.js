// The crawl as a whole: whether it is done, its totals, what it holds, its charts and its plugins.

import { draw } from "./chart.js";
import { byId, cell, code, element, fill, numberCell, opener, showLine, update, withCommand } from "./dom.js";
import { clock, number, size } from "./format.js";

/**
 * @param {string} text
 * @param {"good" | "waiting" | "bad"} tone
 */
export function showState(text, tone) {
  byId("state").className = tone;
  update(byId("state"), text);
}

/** @param {Status} status */
export function showStatus({ headline, bottleneck, unrendered, report, activity }) {
  showState(headline.state, ["Running", "Finished"].includes(headline.state) ? "good" : "waiting");
  const sentence = headline.sentence === `${headline.state}.` ? "" : headline.sentence;
  update(byId("headline"), sentence, ...(headline.command ? [" ", code(headline.command)] : []));
  showLine("bottleneck", ...(bottleneck ? [element("b", "", "Bottleneck "), bottleneck] : []));
  showLine("unrendered", ...(unrendered ? [`${unrendered[0]}. `, ...withCommand(unrendered[1])] : []));
  showTotals(report);
  showHeld(report);
  showPlugins(report);
  for (const section of document.querySelectorAll(".live")) section.toggleAttribute("hidden", !activity);
  if (activity) showActivity(activity, report);
}

/** @param {CrawlReport} report */
function showTotals(report) {
  /** @type {[name: string, text: string, isBad?: boolean][]} */
  const totals = [
    ["Fetched", number(report.fetched)],
    ["Queued", number(report.queued)],
    ["Failed", number(report.failed), report.failed > 0],
    ["Error pages", number(report.error_pages), report.error_pages > 0],
    ["Hosts in trouble", number(report.hosts.in_trouble), report.hosts.in_trouble > 0],
    ["Held", number(report.held)],
    ["Archive", size(report.archive_bytes)],
  ];
  const tiles = totals.map(([name, text, isBad]) =>
    element("div", "", element("dt", "", name), element("dd", isBad ? "bad" : "", text)),
  );
  update(byId("totals"), ...tiles);
}

/** @param {CrawlReport} report */
function showHeld({ refusals }) {
  fill(
    "held",
    refusals.map(({ explanation, count, example }) => [
      explanation,
      [cell(explanation), numberCell(count), cell(opener("url", example))],
    ]),
  );
  update(byId("held-note"), refusals.length ? "An example says what would release it." : "Nothing.");
}

/** @param {CrawlReport} report */
function showPlugins({ plugins }) {
  fill(
    "plugins",
    plugins.map((plugin) => [
      plugin.name,
      [
        cell(plugin.name),
        element("td", "soft", `${plugin.version} ${plugin.hash.slice(0, 12)}`),
        cell(plugin.roles.join(", ")),
        numberCell(plugin.calls),
        element("td", "number", `${plugin.cpu_seconds.toFixed(2)} s`),
        numberCell(plugin.traps, plugin.traps > 0),
      ],
    ]),
  );
}

/**
 * @param {Activity} activity
 * @param {CrawlReport} report
 */
function showActivity({ points, pages, swaps }, { rates, queued }) {
  /** @type {[number, string][]} */
  const marks = swaps.map(([time, action, plugin]) => [time, `${action} ${plugin}`]);
  const now = { rate: rates.pages_per_second, queue: queued, errors: rates.errors_per_second };
  Object.entries(now).forEach(([id, value], index) => {
    update(byId(`${id}-now`), number(value, 1));
    draw(byId(id), points.map((point) => [point[0], point[index + 1]]), index === 0 ? marks : []);
  });
  fill(
    "pages",
    pages.toReversed().map(([time, url, status, title]) => [
      `${time} ${url}`,
      [cell(opener("url", url)), cell(title), numberCell(status, status >= 400), element("td", "number soft", clock(time))],
    ]),
  );
}
