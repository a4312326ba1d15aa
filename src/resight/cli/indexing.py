"""`resight index`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from resight.cli.messages import announce_compiling, say
from resight.cli.options import (
    DEFAULT_INDEX,
    ClusterOption,
    IndexOption,
    MethodOption,
    OptionsFileOption,
    Paths,
    SetOption,
)
from resight.method import Method, read_options
from resight.options import DEFAULT_MODEL, Detail
from resight.output.text import counted, file_size
from resight.timecodes import clock

if TYPE_CHECKING:
    from resight.indexing.report import AddReport, Estimate


def index(
    paths: Paths,
    index: IndexOption = DEFAULT_INDEX,
    detail: Annotated[
        Detail | None, typer.Option(description="For a new index: high finds smaller objects, with more time and disk.")
    ] = None,
    vocabulary: Annotated[
        Path | None, typer.Option(metavar="FILE", description="For a new index: one made by `resight vocab train`.")
    ] = None,
    method: MethodOption = None,
    assignments: SetOption = None,
    options_file: OptionsFileOption = None,
    shots: Annotated[
        Path | None, typer.Option(metavar="FILE", description="A shot table to use in place of cuts.")
    ] = None,
    deep: Annotated[
        bool,
        typer.Option("--deep", description="Add learned vectors, which find plain objects and views from far aside."),
    ] = False,
    model: Annotated[
        str | None, typer.Option(metavar="NAME|DIR", description=f"The model for --deep.  [default: {DEFAULT_MODEL}]")
    ] = None,
    prune: Annotated[bool, typer.Option("--prune", description="Drop files that have vanished from PATH.")] = False,
    retry: Annotated[bool, typer.Option("--retry", description="Read again the files that failed before.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", description="Estimate time and disk, and write nothing.")
    ] = False,
    cluster: ClusterOption = None,
) -> None:
    """Add photos and videos to the index, or bring it up to date with them."""
    from resight.cli.progress import ProgressDisplay
    from resight.deep.models import Model
    from resight.evaluation.shot_tables import read_shot_table
    from resight.index import Index
    from resight.indexing.settings import is_untrained
    from resight.indexing.walking import resolve_roots
    from resight.store.layout import is_index

    deep = deep or model is not None
    resolve_roots(paths, index)  # A mistyped path leaves no empty index behind.
    chosen = _chosen_method(index, method, read_options(options_file, assignments))
    table = read_shot_table(shots) if shots else None
    announce_compiling()
    if dry_run:
        _print_estimate(Index.estimate(index, *paths, detail=detail, vocabulary=vocabulary, retry=retry, method=chosen))
        if deep or (is_index(index) and Index.open(index).model):
            say("That leaves out the learned vectors, which take several times as long.")
        return
    if deep and not is_index(index):  # Nor does a model that cannot be had.
        Model.find(DEFAULT_MODEL if model is None else model).load()
    with Index.open(index, create=True, detail=detail, vocabulary=vocabulary, method=chosen, cluster=cluster) as opened:
        if deep:
            opened.adopt_model(model)
        if is_untrained(index):
            say("Training a vocabulary on a sample of the files first.")
        try:
            with ProgressDisplay() as display:
                report = opened.add(*paths, progress=display.show, prune=prune, retry=retry, shots=table)
        except KeyboardInterrupt:
            say("Interrupted. The finished files are in the index; the same command goes on from there.")
            raise
    _say_report(report, prune)
    if display.embedding and display.embedding.total:
        say(f"Gave learned vectors to {counted(display.embedding.report.extracted, 'file')}.")
    if not report.is_complete:
        raise typer.Exit(3)


def _chosen_method(index: Path, name: str | None, options: dict[str, Any]) -> Method | None:
    """Options vary the named preset, which an options file may name too, or else the index's own method."""
    from resight.index import Index
    from resight.indexing.settings import is_untrained
    from resight.store.layout import is_index

    named_in_file = options.pop("method", None)
    name = name or named_in_file
    if name is None and not options:
        return None
    own = Index.open(index).method if is_index(index) else Method()
    if name is None or (name == own.name and not is_untrained(index)):
        return own.varied(**options)
    return Method.preset(name, **options)


def _say_report(report: AddReport, prune: bool) -> None:
    counts = {
        "exact copy" if report.copies == 1 else "exact copies": report.copies,
        "moved": report.moved,
        "unchanged": report.unchanged,
        "audio only": report.audio_only,
        "pruned": report.pruned,
        "with problems": len(report.problems),
    }
    others = "".join(f", {count:,} {label}" for label, count in counts.items() if count)
    say(f"Indexed {counted(report.extracted, 'file')}{others}.")
    if report.earlier_problems:
        say(
            f"{counted(report.earlier_problems, 'file')} had problems before, and did not change: "
            "see `resight info`, or give --retry."
        )
    if report.unlisted:
        first = report.unlisted[0]
        say(f"The shot table lacks {counted(len(report.unlisted), 'video')}, such as {first}: cuts were used.")
    if report.missing:
        remedy = (
            "whose drive seems unplugged or whose folder is empty, use `resight remove`" if prune else "give --prune"
        )
        say(f"Kept {counted(report.missing, 'file')} that could not be found. To drop such a file, {remedy}.")


def _print_estimate(estimate: Estimate) -> None:
    size = file_size(estimate.media_bytes)
    print(f"To read: {counted(estimate.files, 'file')}, {size}; {estimate.unchanged:,} unchanged")
    if estimate.familiar:
        print(f"Only to hash, which is not timed: {counted(estimate.familiar, 'file')}, probably moved or copied")
    print(f"Time: about {clock(estimate.seconds + 1)}")
    print(f"Disk: about {file_size(estimate.index_bytes)} more")
    say(f"Estimated from {counted(estimate.sampled, 'file')}. Nothing was written.")
