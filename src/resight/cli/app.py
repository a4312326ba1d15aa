"""The list of commands, and how their failures reach the user."""

import os
import sys
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from resight import __version__
from resight.cli import (
    compare,
    demo,
    duplicates,
    encode,
    evaluate,
    experiment,
    indexing,
    recognise,
    runs,
    screen_time,
    search,
    serve,
    upkeep,
    views,
    vocab,
)
from resight.cli.messages import say
from resight.errors import ResightError, UsageError

_RESEARCH = "Research"
# A command has the name of its function, whose arguments are its options.
_SECTIONS: dict[str, list[Callable[..., None]]] = {
    "Commands": [indexing.index, search.search, serve.serve],
    "More ways to search": [
        recognise.recognize,
        screen_time.watch,
        screen_time.report,
        duplicates.duplicates,
        encode.encode,
        views.views,
        compare.compare,
        demo.demo,
    ],
    "Looking after an index": [upkeep.info, upkeep.check, upkeep.remove, upkeep.compact, upkeep.merge, upkeep.repoint],
    _RESEARCH: [runs.run, evaluate.eval, evaluate.convert, experiment.experiment],
}
_VOCAB_COMMANDS: list[Callable[..., None]] = [vocab.train, vocab.prune]


class _InSections(TyperGroup):
    """Typer has sections of its own only with Rich, which `--help` does not wait for."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        titles = {command.__name__: title for title, commands in _SECTIONS.items() for command in commands}
        for title in _SECTIONS:
            rows = [
                (name.ljust(width), command.short_help)
                for name, command in self.commands.items()
                if titles.get(name, _RESEARCH) == title
            ]
            with formatter.section(title):
                formatter.write_dl(rows)


class _WithoutTypes(TyperCommand):
    """Typer would show each argument's Python type, as in `PATH <list[str]>`."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        for parameter in self.params:
            if parameter.param_type_name == "argument":
                parameter.display_type_rich = lambda ctx: ""  # type: ignore[attr-defined]
        super().format_options(ctx, formatter)


app = typer.Typer(
    cls=_InSections,
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_VOCAB_HELP = "Make a vocabulary of visual words."
vocab_app = typer.Typer(description=_VOCAB_HELP, summary=_VOCAB_HELP)
for group, commands in ((app, chain(*_SECTIONS.values())), (vocab_app, _VOCAB_COMMANDS)):
    for command in commands:
        # Given outright, since the list of commands would otherwise cut a long first line short.
        group.command(cls=_WithoutTypes, summary=str(command.__doc__).splitlines()[0])(command)
app.add_typer(vocab_app, name="vocab")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"resight {__version__}")
        raise typer.Exit


@app.callback(invoke_without_command=True)
def _resight(
    context: typer.Context,
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, description="Show the version and exit.")
    ] = False,
) -> None:
    """Find one particular object, logo or place in photos and videos."""
    if context.invoked_subcommand is None:
        print(context.get_help(), file=sys.stderr)
        raise typer.Exit(2)


def run(arguments: Sequence[str] | None) -> int:
    try:
        status = typer.main.get_command(app).main(arguments, "resight", standalone_mode=False)
        sys.stdout.flush()
        return int(status or 0)
    except typer.TyperException as error:
        command = error.ctx.command_path if getattr(error, "ctx", None) else "resight"  # type: ignore[attr-defined]
        cause = error.format_message().replace("Value error, ", "")
        return _fail(
            f"{cause}{'' if cause.endswith(('.', '?', ')')) else '.'} See `{command} --help`.", error.exit_code
        )
    except ResightError as error:
        return _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except MemoryError:
        return _fail("out of memory: close other programs and try again", 1)
    except OSError as error:
        _drop_unwritable_output()
        return 1 if isinstance(error, BrokenPipeError) else _fail(_in_words(error), 1)


def _fail(message: str, status: int) -> int:
    say(f"error: {message}")
    return status


def _in_words(error: OSError) -> str:
    place = "" if error.filename is None else f"{error.filename}: "
    return f"{place}{error.strerror or error}; check the path, its permissions and the free space"


def _drop_unwritable_output() -> None:
    """Otherwise Python would try again, and complain, as it exits."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
