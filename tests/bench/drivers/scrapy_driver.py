"""Crawls the seeds' hosts with Scrapy, and appends each body to one file.

scrapy_driver.py SEEDS OUTPUT PER_HOST DELAY
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import urldefrag, urlsplit

from scrapy import Request, Spider
from scrapy.crawler import CrawlerProcess
from scrapy.http import HtmlResponse, Response


class SameHost(Spider):
    name = "same-host"

    def __init__(self, seeds: list[str], output: BinaryIO) -> None:
        super().__init__(start_urls=seeds)
        self.output = output
        # A set of strings costs Scrapy far less than its own filter, which needs a Request for each link.
        self.known = set(seeds)

    def parse(self, response: Response, **_: Any) -> Iterator[Request]:  # noqa: ANN401
        self.output.write(response.body)
        if not isinstance(response, HtmlResponse):
            return
        host = urlsplit(response.url).netloc
        for href in set(response.xpath("//a/@href").getall()):
            url = urldefrag(response.urljoin(href)).url
            if url not in self.known and urlsplit(url).netloc == host:
                self.known.add(url)
                yield Request(url, dont_filter=True)


def main() -> None:
    seeds, output, per_host, delay = sys.argv[1:]
    settings = {
        "CONCURRENT_REQUESTS": 100,
        "CONCURRENT_REQUESTS_PER_DOMAIN": int(per_host),
        "COOKIES_ENABLED": False,
        "DOWNLOAD_DELAY": int(delay),
        "DOWNLOAD_VERIFY_CERTIFICATES": True,
        "LOG_LEVEL": "ERROR",
        "RANDOMIZE_DOWNLOAD_DELAY": False,
        "ROBOTSTXT_OBEY": True,
        "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.DownloaderAwarePriorityQueue",
        "TELNETCONSOLE_ENABLED": False,
        # The default reactor goes past the limit per host when there is no delay.
        "TWISTED_REACTOR": "twisted.internet.epollreactor.EPollReactor",
    }
    with Path(output).open("wb") as file:
        process = CrawlerProcess(settings)
        process.crawl(SameHost, Path(seeds).read_text().split(), file)
        process.start()


if __name__ == "__main__":
    main()
