"""Progress and messages, which go to standard error."""

from functools import cache
from typing import TYPE_CHECKING

from resight.output.text import printable

if TYPE_CHECKING:
    from rich.console import Console


@cache
def messages() -> Console:
    """The console for progress and messages, on standard error. It takes no markup."""
    from rich.console import Console

    return Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def say(message: str) -> None:
    """Print one line on standard error, above any progress bar, whatever names it holds."""
    messages().print(printable(message))


@cache
def announce_compiling() -> None:
    """Explain the wait, if this run turns out to be the one that compiles the kernels."""
    from resight.kernels import on_compile

    on_compile(lambda: say("Compiling for this processor. This can take a minute, and is kept for later runs."))
