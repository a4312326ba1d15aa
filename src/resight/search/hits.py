"""From scored passages to hits: one for each shot or file, and for each copy of it."""

import numpy as np

from resight.arrays import Array, Doubles
from resight.hit import Hit, Quad
from resight.options import Grouping, Scope
from resight.search.ranking import Ranking
from resight.store.snapshot import Snapshot, shot_id


def collect_hits(snapshot: Snapshot, ranking: Ranking, top: int | None, by: Grouping, scope: Scope) -> list[Hit]:
    """Without `top`, all verified hits and no others."""
    passages = _best_of_each_group(snapshot, ranking, by)
    passages = passages[ranking.verified[passages]] if top is None else passages[:top]
    contents, shots, in_video = (
        column[passages].tolist() for column in (snapshot.content, snapshot.shot, snapshot.is_video)
    )
    files = snapshot.files(contents, scope)
    spans = snapshot.shot_spans(
        [pair for pair, video in zip(zip(contents, shots, strict=True), in_video, strict=True) if video]
    )
    hits = []
    for passage, content, shot, score in zip(
        passages.tolist(), contents, shots, ranking.scores[passages].tolist(), strict=True
    ):
        finding, span = ranking.findings.get(passage), spans.get((content, shot))
        found = finding.appearances if finding and finding.best.verified else []
        instances = tuple(as_quad(appearance.quad * snapshot.sizes[passage].max()) for appearance in found)
        hits += [
            Hit(
                path=record.path,
                name=record.name,
                id=shot_id(record, shot) if span and by is Grouping.SHOT else record.id,
                score=score,
                verified=bool(found),
                confidence=finding.best.confidence if finding else 0.0,
                quad=instances[0] if found else None,
                instances=instances,
                example=ranking.example(passage),
                mirrored=bool(found) and found[0].mirrored,
                time=ranking.time(passage) if span else None,
                start=span[0] if span else None,
                end=span[1] if span else None,
                frame_rate=record.frame_rate,
                first_timecode=record.first_timecode,
            )
            for record in files[content]
        ]
    return hits[:top]


def _best_of_each_group(snapshot: Snapshot, ranking: Ranking, by: Grouping) -> Array:
    ranked = ranking.order
    groups = snapshot.content[ranked] << 32 | (snapshot.shot[ranked] if by is Grouping.SHOT else 0)
    return ranked[np.sort(np.unique(groups, return_index=True)[1])]


def as_quad(corners: Doubles) -> Quad:
    first, second, third, fourth = ((x, y) for x, y in corners.round(1).tolist())
    return first, second, third, fourth
