"""Reading TREC's relevance judgements (qrels), and runs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from unicodedata import normalize
from urllib.parse import quote, unquote
from xml.etree.ElementTree import Element

from resight.errors import InputError
from resight.example import StrPath
from resight.text_files import as_text, as_xml, is_xml, lines_of, number_in, read_bytes, read_text

# For each topic: the grade of each document, and the documents from best to worst.
Qrels = dict[str, dict[str, int]]
Rankings = dict[str, list[str]]


def read_qrels(path: StrPath) -> Qrels:
    path = Path(path)
    qrels: Qrels = defaultdict(dict)
    for line, (topic, _, document, grade) in _rows(read_text(path), path, "TOPIC 0 DOCUMENT GRADE"):
        value = number_in(grade, "grade", path, line)
        if not value.is_integer():
            raise InputError(f"{path}, line {line}: the grade is {grade}; write a whole number")
        if qrels[topic].setdefault(_one_spelling(document), int(value)) != value:
            raise InputError(f"{path}, line {line}: {document} already has another grade for {topic}; keep one")
    if not qrels:
        raise InputError(f"{path} holds no judgements: write a line of TOPIC 0 DOCUMENT GRADE for each")
    return dict(qrels)


def read_run(path: StrPath) -> Rankings:
    """A run as TREC text or as NIST's XML."""
    path = Path(path)
    data = read_bytes(path)
    if data.startswith(b'{"id": '):
        raise InputError(f"{path} holds JSON lines, which are not scored: answer the topics with `run --format trec`")
    return _xml_run(as_xml(data, path), path) if is_xml(data) else _text_run(as_text(data, path), path)


def as_ranking(documents: Iterable[str]) -> list[str]:
    """The ids, spelt as `read_qrels` spells them. A repeated one keeps its best place."""
    return list(dict.fromkeys(map(_one_spelling, documents)))


def _text_run(text: str, path: Path) -> Rankings:
    """As in trec_eval, the scores decide and the rank is ignored."""
    scored: dict[str, list[tuple[float, str]]] = defaultdict(list)
    for line, (topic, _, document, _, score, _) in _rows(text, path, "TOPIC Q0 DOCUMENT RANK SCORE TAG"):
        scored[topic].append((number_in(score, "score", path, line), document))
    return {topic: as_ranking(document for _, document in sorted(rows, reverse=True)) for topic, rows in scored.items()}


def _xml_run(root: Element, path: Path) -> Rankings:
    runs = list(root.iter("videoSearchRunResult"))
    if len(runs) != 1:
        raise InputError(f"{path} holds {len(runs)} <videoSearchRunResult> elements; give a file with one run")
    ranked: dict[str, dict[int, str]] = defaultdict(dict)
    for result in runs[0].iter("videoSearchTopicResult"):
        if not (topic := normalize("NFC", result.get("tNum", "").strip())):
            raise InputError(f"{path}: a <videoSearchTopicResult> has no tNum; give it the number of its topic")
        for position, item in enumerate(result.findall("item"), 1):
            rank, shot = item.get("seqNum", "").strip(), item.get("shotId", "").strip()
            if not (rank.isdecimal() and len(rank) < 10 and shot):
                raise InputError(f"{path}, topic {topic}, item {position}: give it a shotId, and its rank as seqNum")
            if ranked[topic].setdefault(int(rank), shot) != shot:
                raise InputError(f"{path}, topic {topic}: two items have the seqNum {rank}; give each its own")
    return {topic: as_ranking(shots[rank] for rank in sorted(shots)) for topic, shots in ranked.items()}


def _rows(text: str, path: Path, layout: str) -> Iterator[tuple[int, list[str]]]:
    expected = len(layout.split())
    for number, line in lines_of(text, path):
        cells = line.split()
        if len(cells) != expected:
            raise InputError(
                f"{path}, line {number}: expected {expected} columns, not {len(cells)}; "
                f"write {layout} with spaces or tabs between, and %20 for a space in a name"
            )
        yield number, [cell.strip('"') for cell in cells]


def _one_spelling(document: str) -> str:
    """Runs have percent-escaped ids, and people type the names: café.jpg is caf%C3%A9.jpg and cafe%CC%81.jpg."""
    return quote(normalize("NFC", unquote(document, errors="surrogateescape")), errors="surrogateescape")
