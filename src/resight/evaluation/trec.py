"""Reading TREC's relevance judgements (qrels) and runs."""

from collections import defaultdict
from collections.abc import Iterator
from math import isfinite
from pathlib import Path
from unicodedata import normalize
from urllib.parse import quote, unquote

from resight.errors import InputError
from resight.evaluation.files import read_text

# For each topic: the grade of each document, and the documents from best to worst.
Qrels = dict[str, dict[str, int]]
Rankings = dict[str, list[str]]


def read_qrels(path: Path) -> Qrels:
    qrels: Qrels = defaultdict(dict)
    for line, (topic, _, document, grade) in _rows(path, "TOPIC 0 DOCUMENT GRADE"):
        value = _number(grade, "grade", path, line)
        if not value.is_integer():
            raise InputError(f"{path}, line {line}: the grade is {grade}; write a whole number")
        if qrels[topic].setdefault(_one_spelling(document), int(value)) != value:
            raise InputError(f"{path}, line {line}: {document} already has another grade for {topic}; keep one")
    if not qrels:
        raise InputError(f"{path} holds no judgements: write a line of TOPIC 0 DOCUMENT GRADE for each")
    return dict(qrels)


def read_run(path: Path) -> Rankings:
    """As in trec_eval, the scores decide and the rank is ignored. A repeated document keeps its best place."""
    scored: dict[str, list[tuple[float, str]]] = defaultdict(list)
    for line, (topic, _, document, _, score, _) in _rows(path, "TOPIC Q0 DOCUMENT RANK SCORE TAG"):
        scored[topic].append((_number(score, "score", path, line), document))
    return {
        topic: list(dict.fromkeys(_one_spelling(document) for _, document in sorted(rows, reverse=True)))
        for topic, rows in scored.items()
    }


def _rows(path: Path, layout: str) -> Iterator[tuple[int, list[str]]]:
    expected = len(layout.split())
    for number, line in enumerate(normalize("NFC", read_text(path)).splitlines(), 1):
        # Files that were joined end to end have a byte-order mark at each seam.
        cells = line.lstrip("\ufeff").split()
        if not cells or cells[0].startswith("#"):
            continue
        if len(cells) != expected:
            raise InputError(
                f"{path}, line {number}: expected {expected} columns, not {len(cells)}; "
                f"write {layout} with spaces or tabs between, and %20 for a space in a name"
            )
        if not "".join(cells).isprintable():
            raise InputError(f"{path}, line {number}: there is an invisible character in {line!r}; take it out")
        yield number, [cell.strip('"') for cell in cells]


def _number(text: str, meaning: str, path: Path, line: int) -> float:
    try:
        if isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise InputError(f"{path}, line {line}: the {meaning} is {text!r}; write a plain number, or # before a heading")


def _one_spelling(document: str) -> str:
    """Runs have percent-escaped ids, and people type the names: café.jpg is caf%C3%A9.jpg and cafe%CC%81.jpg."""
    return quote(normalize("NFC", unquote(document, errors="surrogateescape")), errors="surrogateescape")
