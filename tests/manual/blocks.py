"""Finds the code in a page of Markdown."""

import re

FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def blocks_of(text: str, language: str) -> list[str]:
    return [code for its_language, code in FENCE.findall(text) if its_language == language]


def commands_of(text: str) -> list[str]:
    """The lines of the `sh` blocks. One that goes to the background is joined to the next, and then waited for."""
    script = re.sub(r" *\\\n *", " ", "".join(blocks_of(text, "sh")))
    script = re.sub(r" &\n(.*)", r" & \1; wait $!", re.sub(r"(?m)(^| +)# .*", "", script))
    return [line.strip() for line in script.splitlines() if line.strip()]
