"""From scored passages to hits: one for each shot or file, and for each copy of it."""

from collections.abc import Iterator, Sequence
from itertools import compress, islice, takewhile

import numpy as np

from resight.arrays import Doubles
from resight.hit import Hit, Quad
from resight.options import Grouping, Scope
from resight.search.ranking import Ranking
from resight.store.snapshot import Snapshot, shot_id


def collect_hits(
    snapshot: Snapshot, ranking: Ranking, sources: Sequence[int], top: int | None, by: Grouping, scope: Scope
) -> list[Hit]:
    """Without `top`, all verified hits and no others. `sources` has the position of each view's example."""
    best = _best_of_each_group(snapshot, ranking, by)
    passages = np.fromiter(takewhile(ranking.verified.__getitem__, best) if top is None else islice(best, top), int)
    pairs = list(zip(snapshot.content[passages].tolist(), snapshot.shot[passages].tolist(), strict=True))
    files = snapshot.files([content for content, _ in pairs], scope)
    spans = snapshot.shot_spans(list(compress(pairs, snapshot.is_video[passages])))
    hits = []
    for passage, (content, shot) in zip(passages.tolist(), pairs, strict=True):
        finding, span = ranking.findings.get(passage), spans.get((content, shot))
        found = finding.placements if finding and finding.best.verified else []
        instances = tuple(as_quad(placement.quad * snapshot.sizes[passage].max()) for placement in found)
        hits += [
            Hit(
                path=record.path,
                name=record.name,
                id=shot_id(record, shot, span) if span and by is Grouping.SHOT else record.id,
                score=float(ranking.scores[passage]),
                verified=bool(found),
                confidence=finding.best.confidence if finding else 0.0,
                quad=instances[0] if found else None,
                instances=instances,
                example=sources[ranking.example(passage)],
                mirrored=bool(found) and found[0].mirrored,
                time=ranking.time(passage) if span else None,
                start=span.start if span else None,
                end=span.end if span else None,
                frame_rate=record.frame_rate,
                first_timecode=record.first_timecode,
            )
            for record in files[content]
        ]
    return hits[:top]


def _best_of_each_group(snapshot: Snapshot, ranking: Ranking, by: Grouping) -> Iterator[int]:
    groups, seen = ranking.shots if by is Grouping.SHOT else snapshot.content, set()
    for passage in ranking.order():
        if (group := groups.item(passage)) not in seen:
            seen.add(group)
            yield passage


def as_quad(corners: Doubles) -> Quad:
    first, second, third, fourth = ((x, y) for x, y in corners.round(1).tolist())
    return first, second, third, fourth
