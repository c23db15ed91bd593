// Keeps the page up to date, and says so when it is not.

import { ask, messageOf, sleep } from "./api.js";
import { watchDetailRequests } from "./detail.js";
import { byId, code, element, fromTable, showLine, update } from "./dom.js";
import { clock } from "./format.js";
import { watchPageSearch } from "./pages.js";
import { showState, showStatus } from "./status.js";
import * as troubles from "./troubles.js";

const INTERVAL = 1500;
const CLUSTER_INTERVAL = 5000;
/** A crawl that takes longer to give its status is taken to be suspended, or out of reach. */
const STATUS_TIMEOUT = 4000;
/** The process holds a request for the end for less than this. */
const END_TIMEOUT = 60_000;

/** When the page last got a status, in milliseconds since 1970. */
let updatedAt = 0;
/** When it got the crawl's final state, if no process has answered since. */
let endedAt = 0;
let isNode = false;

/** @param {Status} status */
function show(status) {
  updatedAt = Date.now();
  isNode = status.is_node;
  document.body.classList.remove("stale");
  showStatus(status);
  troubles.showTroubleCount(status.report);
}

async function refresh() {
  const askedAt = Date.now();
  /** @type {Status} */
  let status;
  try {
    status = await ask("status", {}, STATUS_TIMEOUT);
  } catch (error) {
    if (!endedAt) showSilence(messageOf(error));
    return;
  }
  // An answer that the end has overtaken is older than what is shown.
  if (askedAt <= endedAt) return;
  endedAt = 0;
  show(status);
  showLine("notice");
  if (status.report.state !== "starting") refreshLists(status);
}

let isListing = false;

/**
 * The lists may take a while, as when a stopped crawl's state has to be opened, and must not hold up the status.
 * @param {Status} status
 */
async function refreshLists(status) {
  if (isListing) return;
  isListing = true;
  try {
    await troubles.refreshFailures(status);
    await troubles.refreshHosts();
  } catch (error) {
    if (!endedAt) update(byId("hosts-note"), `This list is not up to date. ${messageOf(error)}`);
  }
  isListing = false;
}

/** @param {string} reason */
function showSilence(reason) {
  showState("No answer", "bad");
  update(byId("headline"));
  document.body.classList.add("stale");
  const shown = updatedAt ? ` This page was last updated at ${clock(updatedAt)}.` : "";
  showLine("notice", `${reason.replace(/\.$/, "")}. It may be suspended, killed or out of reach.${shown}`);
}

/** @param {FinalState} end */
function showEnd({ status, failures, hosts, reopen }) {
  endedAt = Date.now();
  show(status);
  troubles.showFailures(failures, status);
  troubles.clearHostFilters();
  troubles.showHosts(hosts);
  byId("cluster-section").hidden = true;
  const step = reopen ? [" To search it and read its pages, this brings the page back: ", code(reopen)] : [];
  const figures = isNode ? "this node's own figures, without what other nodes did" : "its final figures";
  showLine("notice", `The run ended at ${clock(endedAt)}, and these are ${figures}.`, ...step);
}

/** The process exits when its run ends, so a request is kept open to hear of that, even in a hidden tab. */
async function watchEnd() {
  for (;;) {
    /** @type {FinalState | null} */
    const end = await ask("end", {}, END_TIMEOUT).catch(() => sleep(INTERVAL).then(() => null));
    if (end) showEnd(end);
  }
}

async function refreshCluster() {
  if (!isNode || endedAt) return;
  const children = await ask("cluster").then(fromTable, (error) => [element("p", "bad", messageOf(error))]);
  update(byId("cluster"), ...children);
  byId("cluster-section").hidden = endedAt > 0;
}

/**
 * @param {() => Promise<void>} task
 * @param {number} interval
 */
async function repeat(task, interval) {
  for (;;) {
    await sleep(interval);
    if (!document.hidden) await task();
  }
}

troubles.watchHostFilters();
watchDetailRequests();
watchPageSearch();
watchEnd();
await refresh();
repeat(refresh, INTERVAL);
await refreshCluster();
repeat(refreshCluster, CLUSTER_INTERVAL);
