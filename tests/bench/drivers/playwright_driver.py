"""Crawls a site with Playwright in four tabs, and appends each page's DOM to one file.

playwright_driver.py BROWSER SEED OUTPUT

It is written to be cheap: the tabs and the browser's cache are kept, images are off, and nothing is scrolled.
"""

import asyncio
import sys
from pathlib import Path
from typing import TextIO

from playwright.async_api import Page, async_playwright

TABS = 4


async def main(program: str, seed: str, output: TextIO) -> None:
    known = {seed}
    queue: asyncio.Queue[str] = asyncio.Queue()
    queue.put_nowait(seed)

    async def work(tab: Page) -> None:
        while True:
            # Like crawlhost, this waits until the network has been quiet for half a second.
            await tab.goto(await queue.get(), wait_until="networkidle")
            output.write(await tab.content())
            for url in set(await tab.evaluate("[...document.links].map(link => link.href)")) - known:
                known.add(url)
                queue.put_nowait(url)
            queue.task_done()

    async with async_playwright() as playwright:
        flags = ["--blink-settings=imagesEnabled=false"]
        browser = await playwright.chromium.launch(executable_path=program, args=flags)
        context = await browser.new_context(viewport={"width": 1280, "height": 1024})
        async with asyncio.TaskGroup() as group:
            workers = [group.create_task(work(await context.new_page())) for _ in range(TABS)]
            await queue.join()
            for worker in workers:
                worker.cancel()
        await browser.close()


if __name__ == "__main__":
    with Path(sys.argv[3]).open("w") as file:
        asyncio.run(main(sys.argv[1], sys.argv[2], file))
