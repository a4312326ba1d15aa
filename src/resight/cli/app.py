"""The list of commands, and how their failures reach the user."""

from collections.abc import Sequence
from importlib.util import find_spec

import typer

from resight.cli.common import say
from resight.errors import ResightError, UsageError

app = typer.Typer(add_completion=False, rich_markup_mode=None, no_args_is_help=True)


@app.callback()
def _resight() -> None:
    """Find one particular object, logo or place in photos and videos."""


if find_spec("resight.cli.collection"):
    from resight.cli import collection

    for _name in ("index", "info", "check", "remove", "compact", "repoint"):
        app.command()(getattr(collection, _name))


def run(arguments: Sequence[str] | None) -> int:
    try:
        return int(typer.main.get_command(app).main(arguments, "resight", standalone_mode=False) or 0)
    except typer.TyperException as error:
        say(f"error: {error.format_message()}")
        return error.exit_code
    except ResightError as error:
        say(f"error: {error}")
        return 2 if isinstance(error, UsageError) else 1
