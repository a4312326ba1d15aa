"""The commands that look after an index."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from resight.cli.messages import say
from resight.cli.options import (
    DEFAULT_INDEX,
    IndexOption,
    Paths,
)
from resight.output.text import counted, file_size, printable
from resight.timecodes import clock

if TYPE_CHECKING:
    from resight.index import Index
    from resight.store.info import Info


def info(
    index: IndexOption = DEFAULT_INDEX,
    as_json: Annotated[bool, typer.Option("--json", description="Print it as JSON.")] = False,
) -> None:
    """Show what the index holds, its settings, and the files that were skipped."""
    facts = _open(index).info()
    if as_json:
        print(json.dumps(asdict(facts), default=str, indent=1))
    else:
        print("\n".join(map(printable, _info_lines(facts))))


def check(
    index: IndexOption = DEFAULT_INDEX,
    repair: Annotated[
        bool, typer.Option("--repair", description="Mend what can be; `index` then reads the lost files again.")
    ] = False,
) -> None:
    """Verify every checksum and invariant of the index."""
    opened = _open(index)
    if repair and (count := opened.repair()):
        say(f"Dropped {counted(count, 'file')} with damaged segments: `resight info` lists what to index again.")
    faults = opened.check()
    for fault in faults:
        say(f"error: {fault}")
    if faults:
        raise typer.Exit(1)
    print(printable(f"{opened.path} is sound."))


def remove(paths: Paths, index: IndexOption = DEFAULT_INDEX) -> None:
    """Take files, or whole folders, out of the index. The files themselves stay."""
    say(f"Removed {counted(_open(index).remove(*paths), 'file')} from the index.")


def compact(index: IndexOption = DEFAULT_INDEX) -> None:
    """Merge the index's segments, and give back the room of removed files."""
    from resight.store.info import folder_bytes

    opened = _open(index)
    before = folder_bytes(opened.path)
    opened.compact()
    say(f"Compacted the index from {file_size(before)} to {file_size(folder_bytes(opened.path))}.")


def merge(
    others: Annotated[list[Path], typer.Argument(metavar="OTHER", description="Indexes, which stay as they are.")],
    index: IndexOption = DEFAULT_INDEX,
) -> None:
    """Add the files of other indexes that have the same vocabulary and settings."""
    from resight.store.joining import create_like

    create_like(index, others)
    say(f"Added {counted(_open(index).merge(*others), 'file')} to the index.")


def repoint(
    old: Annotated[str, typer.Argument(description="Where the folder was.")],
    new: Annotated[str, typer.Argument(description="Where it is now.")],
    index: IndexOption = DEFAULT_INDEX,
) -> None:
    """Tell the index that a folder has moved."""
    say(f"Repointed {counted(_open(index).repoint(old, new), 'file')}.")


def _open(path: Path) -> Index:
    from resight.index import Index

    return Index.open(path)


def _info_lines(facts: Info) -> list[str]:
    lines = [
        f"Index     {facts.path}",
        f"Files     {facts.files:,} ({file_size(facts.media_bytes)}); exact copies among them: {facts.copies:,}",
        f"Photos    {facts.photos:,}",
        f"Videos    {facts.videos:,}, with {counted(facts.shots, 'shot')} in {clock(round(3600 * facts.hours))}",
        f"Size      {file_size(facts.index_bytes)} in {counted(facts.segments, 'segment')}, "
        f"with {counted(facts.passages, 'passage')} and {facts.dead_passages:,} removed",
        f"Method    {facts.method}",
        f"Settings  detail {facts.detail}, {facts.words:,} words, features {facts.features_version}, "
        f"format {facts.format}",
    ]
    if facts.model:
        lines.append(f"Model     {facts.model}")
    lists = {
        "Folders": [f"{folder}: {counted(count, 'file')}" for folder, count in facts.folders.items()],
        "Audio only": [str(path) for path in facts.audio_only],
        "Skipped": [f"{file.path}: {file.reason}" for file in facts.skipped if not file.searchable],
        "Searchable, but with a problem": [f"{file.path}: {file.reason}" for file in facts.skipped if file.searchable],
    }
    for heading, entries in lists.items():
        if entries:
            lines += ["", f"{heading} ({len(entries):,})", *(f"  {entry}" for entry in entries)]
    return lines
