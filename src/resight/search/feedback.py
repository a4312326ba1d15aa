"""What marks teach about local features (slides, "Intelligent query"). It needs the index alone.

Right hits become further views, from their stored tracks: one of the whole frame, and one of the object's outline
where that is known. Then three things are learned:

    a feature's weight = sqrt(its matches in the other right hits, less those in the wrong ones)
    a view's weight    = the log lift that it gives the other right hits, less that of the wrong ones
    evidence           = log Σ weight * lift, less the part that the wrong hits' own lifts predict

A view's lift is its votes over their mean.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from resight.arrays import Array, Bools, Doubles, Floats
from resight.scoring.matching import Stored, match_weights, rebuilt_vectors, signature_bits, word_matches
from resight.scoring.query import Probes, Query
from resight.scoring.tags import tag_variants
from resight.search.default_matcher import require_default
from resight.search.matcher import Finding, Matcher
from resight.vocabulary.tree import Vocabulary

_TEACHERS = 24  # of the right hits, and of the wrong ones
_MIN_FEATURES, _FEATURES = 5, 600  # of an added view
_LIKELY_OUTLINE = -4.0  # log odds
_MATCH_FLOOR = -0.1
_UNTESTED = 0.02  # the relevance of a feature that no mark speaks for
_STRAY_LIFT, _LEAST_LIFT, _LEAST_WEIGHT = 0.01, 0.2, 0.05
_PRIOR_MARKS = 3


def marked_evidence(
    matcher: Matcher[Any],
    examples: Sequence[tuple[Floats, float]],
    right: Mapping[int, Finding | None],
    wrong: Sequence[int],
    scanned: Bools,
) -> tuple[Doubles, Bools]:
    """What stands in place of the logarithm of the votes, and which passages any view voted for.

    `examples` are their votes and weights. `right` and `wrong` have the most informative passages first.
    """
    default = require_default(matcher, "feedback")
    teachers, misleaders = list(right)[:_TEACHERS], list(wrong[:_TEACHERS])
    stored = {passage: default.stored(passage) for passage in (*teachers, *misleaders)}

    def lifts() -> Iterator[tuple[Floats, float, list[int]]]:
        for votes, weight in examples:
            yield _lift(votes, scanned), weight / max(weight for _, weight in examples), list(right)
        for passage in teachers:
            others = [stored[other] for other in teachers if other != passage]
            for query in _queries(default.vocabulary, stored[passage], right[passage]):
                probes = _relevant_probes(query, others, [stored[other] for other in misleaders])
                yield (
                    _lift(default.probe(probes, scanned), scanned, passage),
                    1.0,
                    [at for at in right if at != passage],
                )

    total, weights = np.zeros(len(scanned)), 0.0
    for lift, prior, others in lifts():
        weight = prior * _merit(lift[others], lift[list(wrong)])
        total, weights = total + weight * lift, weights + weight
    evidence = np.log(total / (weights or 1) + _STRAY_LIFT)
    if misleaders:
        lifted: Floats = np.sum(
            [_lift(default.probe(_all_probes(stored[at]), scanned), scanned, at) for at in misleaders], axis=0
        )
        misled = np.log((lifted + _PRIOR_MARKS) / (len(misleaders) + _PRIOR_MARKS))
        evidence -= _slope(misled[scanned], evidence[scanned]) * misled
    return evidence, total > 0


def _lift(votes: Floats, scanned: Bools, source: int | None = None) -> Floats:
    """A view finds the passage that it came from, which says nothing."""
    if source is not None:
        votes[source] = 0
    return np.asarray(votes * np.count_nonzero(scanned) / np.maximum(votes.sum(), 1e-9), np.float32)


def _merit(right: Floats, wrong: Floats) -> float:
    """Before any marks, each view is taken to give the object a log lift of 1."""
    gain = (np.log(right + _LEAST_LIFT).sum() + _PRIOR_MARKS) / (len(right) + _PRIOR_MARKS)
    loss = np.log(wrong + _LEAST_LIFT).sum() / (len(wrong) + _PRIOR_MARKS)
    return max(float(gain - loss), _LEAST_WEIGHT)


def _slope(cause: Array, effect: Array) -> float:
    centred = cause - cause.mean()
    return float(np.clip(centred @ effect / (centred @ centred + 1), 0, 1))


def _queries(vocabulary: Vocabulary, stored: Stored, finding: Finding | None) -> Iterator[Query]:
    outline = finding.best if finding and finding.best.log_odds > _LIKELY_OUTLINE else None
    places = stored.places[outline.frame if outline else len(stored.places) // 2]
    for chosen in [places[:, 0] >= 0] + ([outline.covers(places)] if outline else []):
        if np.count_nonzero(chosen) >= _MIN_FEATURES:
            regions = np.hstack([places[chosen], stored.shapes[chosen]])
            signatures = stored.signatures[chosen]
            vectors = rebuilt_vectors(
                vocabulary, stored.words[chosen], signature_bits(signatures), tag_variants(signatures)
            )
            yield Query.prepare(vocabulary, regions, vectors)


def _relevant_probes(query: Query, right: Sequence[Stored], wrong: Sequence[Stored]) -> Probes:
    """The learned distance: a feature counts by how well its matches tell right hits from wrong ones."""
    relevance = np.maximum(_match_rate(query, right) - _match_rate(query, wrong), 0) + _UNTESTED
    probes = query.probes._replace(weights=query.probes.weights * np.sqrt(relevance)[:, None])
    # With few marks there is little to choose by, so more features stay.
    count = round(max(_FEATURES, len(relevance) / (1 + len(right) / _PRIOR_MARKS)))
    kept = np.sort(np.argsort(-probes.weights[:, 0], kind="stable")[:count])
    return Probes._make(column[kept] for column in probes)


def _match_rate(query: Query, passages: Sequence[Stored]) -> Floats:
    best = np.zeros((len(passages), len(query.chance)), np.float32)
    for own, stored in zip(best, passages, strict=True):
        matches = word_matches(query, stored)
        np.maximum.at(own, matches[:, 0], np.minimum(match_weights(query, stored, matches, _MATCH_FLOOR), 1))
    return np.asarray(best.sum(axis=0) / (len(passages) + 1), np.float32)


def _all_probes(stored: Stored) -> Probes:
    return stored.probes(np.flatnonzero(stored.places[len(stored.places) // 2, :, 0] >= 0))
