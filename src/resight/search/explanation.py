"""Why a hit is one: the very matches that a search verifies, from the index alone."""

import numpy as np

from resight.errors import InputError
from resight.example import Example
from resight.geometry.layout import Layout
from resight.hit import Comparison
from resight.method import Method
from resight.search.hits import as_quad
from resight.search.matcher import Matcher
from resight.search.regions import read_region
from resight.search.verification import Placement
from resight.search.views import AnyView, usable_views
from resight.store.browsing import IndexedFile


def verifying(method: Method) -> Method:
    """For what has to say whether the object is there. The papers' methods only rank, unless they are told more."""
    return method.varied(verification="ransac") if method.verification == "off" else method


def explain[Viewed: AnyView](
    matcher: Matcher[Viewed], example: Example, file: IndexedFile, time: float | None
) -> tuple[Comparison, float | None]:
    """The example against the file's passage nearest to `time`, and for a video the frame that matches best there."""
    matcher, snapshot = matcher.using(verifying(matcher.method)), matcher.snapshot
    passages = np.flatnonzero(snapshot.content == file.content).tolist()
    if not passages:
        raise InputError(f"{file.name} is no longer in the index; search again")
    passage = min(passages, key=lambda passage: np.abs(snapshot.times(passage) - (time or 0)).min())
    views = usable_views([example], [matcher.view(read_region(example, matcher.needs_colour))])
    finding = matcher.verify(views, passage)
    comparison = comparison_of(views[0].layout, finding.best if finding else None, snapshot.sizes[passage].max())
    if file.duration is None:
        return comparison, None
    return comparison, finding.time if finding else time or 0.0


def comparison_of(layout: Layout, best: Placement | None, side: int) -> Comparison:
    """`side` is the longer one of the other picture."""
    pairs = best.inliers.pairs if best else np.empty((0, 4), np.float32)
    return Comparison(
        example_points=layout.restore(pairs[:, :2]).astype(np.float32),
        other_points=pairs[:, 2:4] * np.float32(side),
        region=as_quad(layout.restore(layout.outline)),
        quad=as_quad(best.quad * side) if best and best.verified else None,
        verified=bool(best and best.verified),
        confidence=best.confidence if best else 0.0,
        mirrored=bool(best and best.verified and best.mirrored),
    )
