"""The manual's examples, so that tests run what the reader is told to."""

import re

from .recorder import ROOT


def page(name):
    return (ROOT / "docs" / name).read_text()


def examples(name, language):
    """The page's code blocks in that language, in order, each with the heading above it."""
    found, heading = [], None
    for match in re.finditer(r"^```(\w*)\n(.*?)^```$|^#+ ([^\n]*)", page(name), re.M | re.S):
        heading = match[3] or heading
        if match[1] == language:
            found.append((heading, match[2]))
    return found
