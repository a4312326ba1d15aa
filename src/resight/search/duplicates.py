"""The groups of exact, near and partial copies in an index.

Files that lie in each other are near copies. A set of them that also lies in other files joins the best of those and
no more, so a logo's own file does not tie together the pictures that bear it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, Literal, cast

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from resight.indexing.walking import look_at, without_links
from resight.search.default_matcher import require_default
from resight.search.holders import Shares, find_holders
from resight.search.matcher import Matcher
from resight.store.rows import ContentRow, FileRow

Relation = Literal["first", "exact", "near", "part"]
# A content, and how it is related to which other.
Link = tuple[int, Relation, int | None]


@dataclass(frozen=True)
class Duplicate:
    """One file of a group."""

    path: Path
    name: str
    id: str
    # To the earlier file whose id is `of`: the same bytes, nearly the same picture, or a part of it.
    relation: Relation
    of: str | None = None
    # How much of this file was found in that one.
    share: float | None = None
    # It is at its path, with the size and date that were indexed. If not, it is no reason to delete another.
    available: bool = True


def find_duplicates(matcher: Matcher[Any], progress: Callable[[float], None] | None = None) -> list[list[Duplicate]]:
    """The largest group first. `progress` is told the share of the work that is done."""
    matcher = require_default(matcher, "finding copies")
    snapshot = matcher.snapshot
    contents = np.unique(snapshot.content[snapshot.live]).tolist()
    shares = find_holders(matcher, contents, progress or (lambda _: None))
    with snapshot.catalog() as catalog:
        twins = catalog.numbers("SELECT content AS number FROM files GROUP BY content HAVING count(*) > 1").tolist()
        grouped = {*twins, *chain.from_iterable(shares)}
        rows = {own: catalog.rows(FileRow, "content = ? ORDER BY path", own) for own in grouped}
        facts = {own: cast(ContentRow, catalog.get(ContentRow, own)) for own in grouped}
    files = {content: _files(own) for content, own in rows.items()}

    def preference(content: int) -> tuple[object, ...]:
        own, best = facts[content], files[content][0]
        return not best.available, -round(own.duration), -own.width * own.height, -rows[content][0].size, best.path

    groups = [list(_members(links, files, shares)) for links in link_up(sorted(grouped, key=preference), shares)]
    return sorted((group for group in groups if len(group) > 1), key=lambda group: (-len(group), group[0].path))


def link_up(contents: list[int], shares: Shares) -> Iterator[list[Link]]:
    """The groups, as trees. `contents` come in the order in which they are preferred as the first of one."""
    if not contents:
        return
    ranks = {content: rank for rank, content in enumerate(contents)}
    edges = np.array([(ranks[part], ranks[whole]) for part, whole in shares], np.int64).reshape(-1, 2)
    graph = coo_array((np.ones(len(edges)), tuple(edges.T)), (len(contents), len(contents)))
    family = dict(zip(contents, connected_components(graph, connection="strong")[1].tolist(), strict=True))
    held: dict[int, list[Link]] = defaultdict(list)
    placed: set[int] = set()
    # Shares that differ by chance leave the choice to the order of preference.
    for part, whole in sorted(shares, key=lambda pair: (-round(shares[pair], 1), ranks[pair[1]], ranks[pair[0]])):
        if family[part] == family[whole]:
            held[whole].append((part, "near", whole))
        elif family[part] not in placed:
            placed.add(family[part])
            held[whole].append((part, "part", whole))
    for first in contents:
        if family[first] not in placed:
            placed.add(family[first])
            links: list[Link] = [(first, "first", None)]
            seen = {first}
            for content, _, _ in links:
                fresh = [link for link in held[content] if link[0] not in seen]
                seen.update(link[0] for link in fresh)
                links += fresh
            yield links


def _files(rows: list[FileRow]) -> list[Duplicate]:
    """Those that have the same bytes, the available ones first."""
    real = without_links(Path(row.path) for row in rows)
    files = [
        Duplicate(path, row.name, row.id, "exact", available=_is_available(row))
        for row in rows
        if (path := Path(row.path)) in real
    ]
    return sorted(files, key=lambda file: not file.available)


def _is_available(row: FileRow) -> bool:
    stamps = (found.stamp for found in look_at(row.path, row.name, row.volume))
    return any((stamp.size, stamp.modified) == (row.size, row.modified) for stamp in stamps)


def _members(links: list[Link], files: dict[int, list[Duplicate]], shares: Shares) -> Iterator[Duplicate]:
    for content, relation, holder in links:
        own, *twins = files[content]
        of, share = (None, None) if holder is None else (files[holder][0].id, round(shares[content, holder], 2))
        yield replace(own, relation=relation, of=of, share=share)
        yield from (replace(twin, of=own.id, share=1.0) for twin in twins)
