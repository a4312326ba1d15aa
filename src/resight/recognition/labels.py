"""What the files of a catalogue are called: by their folders, or as a CSV file says."""

import csv
import io
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

import numpy as np

from resight.errors import InputError
from resight.example import StrPath
from resight.hit import Hit
from resight.options import Scope
from resight.store.layout import added_folder
from resight.store.snapshot import FileRecord, Snapshot
from resight.text_files import read_text

_DIGEST = re.compile(r"-[0-9a-f]{12}$")  # with which the server ends a name
_SHAPE = "write a row for each file, as in shoes/1.jpg,Adidas"
# The number of its line, and its filled cells by column.
_Row = tuple[int, dict[int, str]]


class Labels:
    def __init__(self, snapshot: Snapshot, table: StrPath | None = None) -> None:
        self._listed = None if table is None else _read_table(Path(table), _indexed_files(snapshot).values())
        self._added = f"{added_folder(snapshot.folder).resolve()}{os.sep}"

    def of(self, file: FileRecord | Hit) -> str | None:
        """None for a file that the table leaves out, unless the server added it: that one got its label then.

        A file that is in no folder is called by its own name.
        """
        is_added = str(file.path).startswith(self._added)
        if self._listed is not None and (self.lists(file.path) or not is_added):
            return self._listed.get(file.path)
        name = PurePosixPath(_composed(file.name))
        if name.parent.name:
            return str(name.parent)
        return _DIGEST.sub("", name.stem) if is_added else name.stem

    def of_copies(self, copies: Iterable[FileRecord]) -> tuple[str, Path] | None:
        """Of exact copies, the first that has a label counts."""
        return next(((label, file.path) for file in copies if (label := self.of(file))), None)

    def lists(self, path: Path) -> bool:
        return self._listed is not None and path in self._listed


def labelled_contents(snapshot: Snapshot, labels: Labels) -> dict[int, tuple[str, Path]]:
    """For each content that has a label, that label and its file."""
    return {content: own for content, copies in _indexed_files(snapshot).items() if (own := labels.of_copies(copies))}


def _indexed_files(snapshot: Snapshot) -> dict[int, list[FileRecord]]:
    """For each content, the files that have it."""
    return snapshot.files(np.unique(snapshot.content[snapshot.live]).tolist(), Scope())


class _Spellings:
    """The ways in which a table may name a file: by its path from the table, its name, or the end of its path."""

    def __init__(self, files: Iterable[list[FileRecord]], folder: Path) -> None:
        self._folder = folder.resolve()
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        self._by_end: dict[str, list[Path]] = defaultdict(list)
        for file in (file for copies in files for file in copies):
            self._by_name[_composed(file.name)].append(file.path)
            parts = _composed(file.path.as_posix()).split("/")
            for start in range(len(parts)):
                self._by_end["/".join(parts[start:])].append(file.path)

    def files(self, cell: str) -> list[Path]:
        name = PurePosixPath(cell.replace("\\", "/"))
        whole = _composed(Path(os.path.normpath(self._folder / name)).as_posix())
        return self._by_end.get(whole) or self._by_name.get(str(name)) or self._by_end.get(str(name), [])


def _read_table(path: Path, files: Iterable[list[FileRecord]]) -> dict[Path, str]:
    spellings, text = _Spellings(files, path.parent), _composed(read_text(path))
    rows, file_column = _table_of_files(path, text, spellings)
    # Titles and the header come before the first cell that looks like a file.
    cells = (row.get(file_column, "") for _, row in rows)
    first = next(number for number, cell in enumerate(cells) if spellings.files(cell) or _is_file_name(cell))
    header = rows[first - 1][1] if first else {}
    rows = [(line, row) for line, row in rows[first:] if row != header]
    label_column = _label_column(path, header, rows, file_column)
    labels: dict[Path, str] = {}
    for line, row in rows:
        name, label = row.get(file_column, ""), " ".join(row.get(label_column, "").split())
        if not label:
            continue
        if label_column in header and max(row) > max(header):
            raise InputError(f"{path}, line {line}: there are more cells than the header has; put the label in quotes")
        named = spellings.files(name)
        if not named:
            raise InputError(f'{path}, line {line}: "{name}" is not in the index; index it, or mend or remove the row')
        if len(named) > 1:
            raise InputError(f'{path}, line {line}: "{name}" may be {named[0]} or {named[1]}; give more of its path')
        if labels.setdefault(named[0], label) != label:
            raise InputError(f'{path}, line {line}: "{name}" is already labelled "{labels[named[0]]}"; keep one label')
    return labels


def _table_of_files(path: Path, text: str, spellings: _Spellings) -> tuple[list[_Row], int]:
    """The rows, and the column of files, by the separator that makes most cells name an indexed file."""
    best: tuple[int, list[_Row], int] = (0, [], 0)
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
        try:
            filled = ({column: cell.strip() for column, cell in enumerate(row) if cell.strip()} for row in reader)
            rows = [(reader.line_num, row) for row in filled if row]
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num}: {error}; {_SHAPE}") from error
        columns = Counter(column for _, row in rows for column, cell in row.items() if spellings.files(cell))
        for column, count in columns.most_common(1):
            if count > best[0]:
                best = count, rows, column
    if not best[0]:
        raise InputError(f"{path} names no file of the index: {_SHAPE}")
    return best[1:]


def _label_column(path: Path, header: dict[int, str], rows: list[_Row], file_column: int) -> int:
    others = {column for _, row in rows for column in row} - {file_column}
    if not others:
        raise InputError(f"{path} holds no labels: {_SHAPE}")
    chosen = {column for column in others if header.get(column, "").lower() == "label"} or others
    if len(chosen) > 1:
        raise InputError(f'{path} has {len(chosen)} columns that may be the labels: head the right one "label"')
    return chosen.pop()


def _is_file_name(cell: str) -> bool:
    suffix = PurePosixPath(cell).suffix[1:]
    return suffix.isalnum() and suffix[0].isalpha() and suffix.lower() != "csv"


def _composed(text: str) -> str:
    """macOS may store an accent apart from its letter."""
    return unicodedata.normalize("NFC", text)
