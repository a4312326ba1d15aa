"""Features that repeat across views, and dropping them by relevance and redundancy (slides, "Other ideas 4").

    relevance  = uniqueness in its own view * (1 - how alike unrelated features get by chance)
    redundancy = the largest cosine with a feature of another view that was kept

Features are taken in falling order of relevance, and one that is redundant by then is dropped.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, permutations
from typing import cast

import numpy as np

from resight.arrays import Array, Bools
from resight.features.symmetry import VARIANTS
from resight.scoring.query import Query
from resight.search.views import AnyView, View

_WORDS = 4  # of a feature's nearest words, among which its repeat's own is expected
_REDUNDANT = 0.85  # the cosine from which a repeat would vote for the same pictures


def repeats(first: Query, second: Query, likeness: float) -> tuple[Array, Array]:
    """The pairs of a feature of the one and a feature of the other whose cosine is at least `likeness`."""
    order = np.argsort(second.probes.words[:, 0])
    known, wanted = second.probes.words[order, 0], first.probes.words[:, :_WORDS]
    starts, ends = (np.searchsorted(known, wanted.ravel(), side) for side in ("left", "right"))
    counts = ends - starts
    own = np.repeat(np.arange(wanted.size) // wanted.shape[1], counts)
    other = order[np.arange(counts.sum()) + np.repeat(ends - counts.cumsum(), counts)]
    vectors, others = (query.forms[VARIANTS * at].astype(np.float32) for query, at in ((first, own), (second, other)))
    lengths = np.sqrt(np.vecdot(vectors, vectors) * np.vecdot(others, others))
    alike = np.vecdot(vectors, others) >= likeness * np.maximum(lengths, 1)
    return own[alike], other[alike]


def without_repeats[Viewed: AnyView](views: Sequence[Viewed], sources: Sequence[int]) -> list[Viewed]:
    """Among the views that have the same source, what repeats votes only once. Verification still sees it all.

    The views of a paper's method stay as they are.
    """
    pruned = list(views)
    for source in set(sources):
        own = {at: view for at, view in enumerate(views) if sources[at] == source and isinstance(view, View)}
        if len(own) > 1:
            for (at, view), kept in zip(own.items(), worth_keeping([view.query for view in own.values()]), strict=True):
                probes = view.query.probes._replace(weights=view.query.probes.weights * kept[:, None])
                pruned[at] = cast(Viewed, replace(view, query=replace(view.query, probes=probes)))
    return pruned


def worth_keeping(queries: Sequence[Query]) -> list[Bools]:
    """For each of one object's views, the features to scan with. Of those that repeat, the most relevant stays."""
    starts = [0, *accumulate(len(query.chance) for query in queries)]
    relevance = np.concatenate([query.uniqueness * (1 - query.chance) for query in queries])
    ranks = np.argsort(np.argsort(-relevance, kind="stable"))
    pairs = [np.empty((0, 2), np.int64)]
    for one, other in permutations(range(len(queries)), 2):
        own, theirs = repeats(queries[one], queries[other], _REDUNDANT)
        pairs.append(np.column_stack([starts[one] + own, starts[other] + theirs]))
    links = np.concatenate(pairs)
    links = np.take_along_axis(links, np.argsort(ranks[links], axis=1), axis=1)
    kept = np.ones(len(relevance), bool)
    for better, worse in links[np.argsort(ranks[links[:, 0]])].tolist():
        if kept[better]:
            kept[worse] = False
    return np.split(kept, starts[1:-1])
