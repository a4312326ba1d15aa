"""`resight duplicates`."""

import json
from typing import Annotated

from typer import Option

from resight.cli.messages import announce_compiling, messages, say
from resight.cli.options import (
    DEFAULT_INDEX,
    IndexOption,
)
from resight.output.text import counted


def duplicates(
    index: IndexOption = DEFAULT_INDEX,
    as_json: Annotated[bool, Option("--json", description="Print the groups as JSON.")] = False,
) -> None:
    """List the groups of exact, near and partial copies. It deletes nothing."""
    from resight.index import Index
    from resight.output.table import duplicates_table

    with Index.open(index) as opened, messages().status("Looking for copies") as status:
        announce_compiling()
        groups = opened.duplicates(lambda done: status.update(f"Looking for copies: {done:.0%}"))
    if as_json:
        records = [[vars(file) | {"path": str(file.path)} for file in group] for group in groups]
        print(json.dumps({"groups": records}), flush=True)
    elif groups:
        print(duplicates_table(groups), flush=True)
    say(f"{counted(sum(map(len, groups)), 'file')} in {counted(len(groups), 'group')}." if groups else "No copies.")
