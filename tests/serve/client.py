"""Takes Firecrawl's Python client through a server: client.py SERVER SITE."""

import asyncio
import sys

from firecrawl import AsyncFirecrawl, Firecrawl  # type: ignore[import-untyped]
from firecrawl.v2.types import ScrapeOptions  # type: ignore[import-untyped]
from firecrawl.v2.utils.error_handler import BadRequestError  # type: ignore[import-untyped]

server, site = sys.argv[1:]
client = Firecrawl(api_url=server)
pages = sorted(site + path for path in ["/", "/tides", "/large", "/larger", "/largest"])

page = client.scrape(f"{site}/tides", formats=["markdown", "html", "links"], only_main_content=True)
assert page.markdown == "## Today\n\nHigh water." and "<h2>Today</h2>" in page.html, page
assert (page.metadata.title, page.metadata.og_title, page.metadata.status_code) == ("Tides", "Table", 200), page
assert asyncio.run(AsyncFirecrawl(api_url=server).scrape(f"{site}/tides")).markdown == page.markdown
assert [link.url for link in client.map(site, search="tides").links] == [f"{site}/tides"]

started = client.start_crawl(site, limit=10, scrape_options=ScrapeOptions(formats=["markdown", "rawHtml"]))
watcher = client.watcher(started.id, poll_interval=1, timeout=120)
ended: list[str] = []
watcher.add_listener(lambda job: ended.append(job.status))
watcher.start()
watcher._thread.join()
assert ended[-1] == "completed", ended
assert sorted(page.metadata.source_url for page in client.get_crawl_status(started.id).data) == pages
failures = client.get_crawl_errors(started.id)
assert ([error.url for error in failures.errors], failures.robots_blocked) == ([f"{site}/missing"], [f"{site}/private"])

batch = client.batch_scrape([f"{site}/tides", f"{site}/missing"], poll_interval=1)
assert sorted(page.metadata.status_code for page in batch.data) == [200, 404], batch
slow = client.start_crawl(site, delay=60)
assert [crawl.id for crawl in client.get_active_crawls().crawls] == [slow.id]
assert client.cancel_crawl(slow.id) and client.get_crawl_status(slow.id).status == "cancelled"

try:
    client.scrape(site, formats=["summary"])
except BadRequestError as error:
    assert "summary" in str(error), error
else:
    raise AssertionError("a summary was not refused")
print("All checks passed.")
