// What is broken: the URLs that went wrong, and the hosts, with those in trouble first.

import { ask } from "./api.js";
import { byId, cell, code, element, fill, inputById, numberCell, opener, update } from "./dom.js";
import { count, number } from "./format.js";

const search = inputById("host-search");
const onlyTrouble = inputById("only-trouble");
/** What the status said of failures when their list was last fetched. The list is long, and seldom changes. */
let listedFor = "";

/** @param {Status} status */
export async function refreshFailures(status) {
  const mark = JSON.stringify([status.failure_count, status.report.failures, status.report.hosts.in_trouble > 0]);
  if (mark === listedFor) return;
  showFailures(await ask("failures"), status);
  listedFor = mark;
}

/**
 * @param {FailureList} list
 * @param {Status} status
 */
export function showFailures({ failures, list_all }, { failure_count, report }) {
  const counted = failure_count ? `${failure_count}.` : "No URL has failed, or given an error page.";
  const waiting = report.hosts.in_trouble > 0 ? " URLs that wait on a host in trouble are not counted: see Hosts." : "";
  update(byId("failure-count"), counted + waiting);
  fill(
    "failures",
    failures.map(({ url, reason, referrer }) => [
      url,
      [cell(opener("url", url)), element("td", "bad", reason), cell(referrer ? opener("url", referrer) : "no page")],
    ]),
  );
  const hidden = report.failed + report.error_pages - failures.length;
  const note = [`${number(hidden)} more are not listed. For every URL's status, error and referrer: `, code(list_all)];
  update(byId("failures-note"), ...(hidden > 0 ? note : []));
}

/** @param {CrawlReport} report */
export function showTroubleCount({ hosts }) {
  update(byId("trouble-count"), hosts.in_trouble ? `Only the ${number(hosts.in_trouble)} in trouble` : "Only those in trouble");
}

export async function refreshHosts() {
  const wanted = () => ({ q: search.value, trouble: String(onlyTrouble.checked) });
  const asked = wanted();
  const list = await ask("hosts", asked);
  if (JSON.stringify(asked) === JSON.stringify(wanted())) showHosts(list);
}

/** @param {HostList} list */
export function showHosts({ hosts, may_have_more }) {
  fill("hosts", hosts.map((host) => [host.name, hostCells(host)]));
  let note = may_have_more ? `These are ${count(hosts.length, "host")} of more. A whole name is always found.` : "";
  if (hosts.length === 0 && !may_have_more) note = onlyTrouble.checked ? "No such host is in trouble." : "The crawl has no such host.";
  update(byId("hosts-note"), note);
}

/** @param {HostRow} host */
function hostCells(host) {
  const unicodeName = host.unicode_name ? [element("div", "soft", host.unicode_name)] : [];
  const trouble = host.trouble ? [element("div", "bad", element("b", "", "In trouble: "), host.trouble)] : [];
  return [
    cell(opener("host", host.name), ...unicodeName),
    numberCell(host.fetched),
    numberCell(host.went_wrong, host.went_wrong > 0),
    numberCell(host.queued),
    cell(...trouble, element("div", "soft", host.wait)),
  ];
}

export function clearHostFilters() {
  search.value = "";
  onlyTrouble.checked = false;
}

export function watchHostFilters() {
  // If the crawl is gone, the next refresh says so.
  for (const input of [search, onlyTrouble]) input.addEventListener("input", () => refreshHosts().catch(() => {}));
}
