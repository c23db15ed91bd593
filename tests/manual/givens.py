"""What each page takes for granted: a crawl that was made earlier, or a file of the reader's own."""

A_CRAWL = "crawlhost --delay 0 https://example.com/"

# Files that a page shows. Each is its first block in that language.
FILES = {
    "crawling.md": {"crawl.toml": "toml"},
    "records.md": {"rules.toml": "toml"},
}

# A script that runs in the page's folder before its commands.
SET_UP = {
    "crawling.md": "echo example.com/docs/ >seeds.txt; echo ads.example.com >blocked.txt",
    "export.md": f"""{A_CRAWL}
        printf '#!/bin/sh\\ngrep -c markdown\\n' >index-pages; chmod +x index-pages
        crawlhost export --follow | sed -n '1s/.*"cursor":"\\([^"]*\\)".*/\\1/p' >last-cursor""",
    "login.md": r"printf 'wiki.example.com\tFALSE\t/\tTRUE\t0\tsession\t%s\n' $SESSION >cookies.txt",
    "network.md": "cp $SSL_CERT_FILE company.pem",
    "operating.md": f"{A_CRAWL} --screenshots; crawlhost --refresh; mkdir -p ~/.local/share/bash-completion/completions",
    "plugins.md": f"{A_CRAWL}; crawlhost ctl load keywords; mkdir my-plugins; cp crawl/plugins/*.wasm my-plugins/",
    "replay.md": f"{A_CRAWL}; cat crawl/archive/* >mirror.warc.gz",
    "sites.md": A_CRAWL,
    "storage.md": f"{A_CRAWL}; cat crawl/archive/* >mirror.warc.gz; crawlhost export --out site.wacz",
}
