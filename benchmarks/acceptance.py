"""Resight's figures on a suite, as ../shared/tools/accept.py prints them."""

import json
import shlex
import sys
from functools import cache

from benchmarks.places import TOOLS
from benchmarks.suite import Suite
from benchmarks.timing import RESIGHT, run


@cache
def accept(suite: Suite) -> dict[str, float]:
    """Sections that run together share one measurement of a suite."""
    output = run(sys.executable, TOOLS / "accept.py", suite.folder, "--resight", shlex.quote(str(RESIGHT)))
    figures: dict[str, float] = json.loads(output)
    return figures
