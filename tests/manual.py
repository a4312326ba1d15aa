"""The examples of the manual's pages."""

import re
import shlex
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    return re.findall(rf"```(?:{language})\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def commands(page):
    """The arguments of each `resight` command."""
    lines = "".join(blocks(page, "sh|console")).replace("\\\n", "").splitlines()
    words = (shlex.split(line.removeprefix("$ "), comments=True) for line in lines if re.match(r"(\$ )?resight ", line))
    return [arguments for _, *arguments in words]
