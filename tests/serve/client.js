// Takes Firecrawl's JavaScript client through a server: client.js SERVER SITE.

import assert from "node:assert/strict";
import { Firecrawl } from "firecrawl";

const [apiUrl, site] = process.argv.slice(2);
const client = new Firecrawl({ apiUrl });
const pages = ["/", "/tides", "/large", "/larger", "/largest"].map((path) => site + path).sort();

const page = await client.scrape(`${site}/tides`, { formats: ["markdown", "html"], excludeTags: ["h2"] });
assert.equal(page.markdown, "High water.");
assert.deepEqual([page.metadata.title, page.metadata.ogTitle, page.metadata.statusCode], ["Tides", "Table", 200]);
assert.deepEqual((await client.map(site, { search: "tides" })).links.map((link) => link.url), [`${site}/tides`]);

const job = await client.crawl(site, { limit: 10, pollInterval: 1, scrapeOptions: { formats: ["rawHtml"] } });
assert.deepEqual(job.data.map((page) => page.metadata.sourceURL).sort(), pages);
const failures = await client.getCrawlErrors(job.id);
assert.deepEqual([failures.errors.map((error) => error.url), failures.robotsBlocked], [[`${site}/missing`], [`${site}/private`]]);

const batch = await client.startBatchScrape([`${site}/tides`, `${site}/missing`]);
const watcher = client.watcher(batch.id, { kind: "batch", pollInterval: 1, timeout: 120 });
const statuses = [];
watcher.on("document", (page) => statuses.push(page.metadata.statusCode));
await watcher.start();
assert.deepEqual(statuses.sort(), [200, 404]);

const slow = await client.startCrawl(site, { delay: 60 });
assert.deepEqual((await client.getActiveCrawls()).crawls.map((crawl) => crawl.id), [slow.id]);
assert.equal(await client.cancelCrawl(slow.id), true);
await assert.rejects(client.scrape(site, { formats: ["summary"] }), /summary/);
console.log("All checks passed.");
