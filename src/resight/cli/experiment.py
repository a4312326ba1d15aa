"""`resight experiment`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from resight.cli.messages import announce_compiling, say


def experiment(
    design: Annotated[Path, Argument(metavar="FILE", description="Suites, and grids of methods and options, as TOML.")],
    out: Annotated[
        Path | None,
        Option(metavar="DIR", description="For results, features and indexes.  [default: FILE as .results]"),
    ] = None,
) -> None:
    """Compare methods and options on a suite.

    Features are extracted once, and a rerun does only what is missing.
    """
    from resight.experiments.experiment import run_experiment
    from resight.experiments.reporting import markdown

    announce_compiling()
    tables = run_experiment(design, out, say)
    print("\n\n".join(f"{name}\n\n{markdown(rows)}" for name, rows in tables.items()))
