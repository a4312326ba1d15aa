"""The groups of exact, near and partial copies in an index.

Files that lie in each other are near copies. A set of them that also lies in other files joins the best of those and
no more, so a logo's own file does not tie together the pictures that bear it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from resight.options import Scope
from resight.search.default_matcher import require_default
from resight.search.holders import Shares, find_holders
from resight.search.matcher import Matcher
from resight.store.snapshot import FileRecord

Relation = Literal["first", "exact", "near", "part"]
# A content, and how it is related to which other.
Link = tuple[int, Relation, int | None]
_LISTED_AT_ONCE = 10_000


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


def find_duplicates(matcher: Matcher[Any], progress: Callable[[float], None] | None = None) -> list[list[Duplicate]]:
    """The largest group first. `progress` is told the share of the work that is done."""
    matcher = require_default(matcher, "finding copies")
    snapshot, live = matcher.snapshot, matcher.snapshot.live
    contents = np.unique(snapshot.content[live]).tolist()
    shares = find_holders(matcher, contents, progress or (lambda _: None))
    files: dict[int, list[FileRecord]] = {}
    for start in range(0, len(contents), _LISTED_AT_ONCE):
        files |= snapshot.files(contents[start : start + _LISTED_AT_ONCE], Scope())
    pixels = np.bincount(snapshot.content[live], snapshot.sizes[live].prod(axis=1))
    contents.sort(key=lambda content: (-pixels[content], files[content][0].path))
    groups = [list(_members(links, files, shares)) for links in link_up(contents, shares)]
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


def _members(links: list[Link], files: dict[int, list[FileRecord]], shares: Shares) -> Iterator[Duplicate]:
    for content, relation, holder in links:
        own, *twins = files[content]
        of = () if holder is None else (files[holder][0].id, round(shares[content, holder], 2))
        yield Duplicate(own.path, own.name, own.id, relation, *of)
        yield from (Duplicate(twin.path, twin.name, twin.id, "exact", own.id, 1.0) for twin in twins)
