"""Drawing a sample of a collection's features through the pipeline, and training a method's vocabulary on it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from resight.arrays import Array
from resight.cores import every_core
from resight.errors import InputError
from resight.features.describer import Describer
from resight.features.remembering import FeatureCache, describer_for
from resight.indexing.encoder import reading_plan
from resight.indexing.events import Piece
from resight.indexing.pipeline import Pipeline
from resight.indexing.survey import Job
from resight.indexing.word_encoder import picture_views
from resight.media.picture import Picture
from resight.method import Method
from resight.options import Detail, Kind
from resight.vocabulary.centres import Spread
from resight.vocabulary.codebook import Codebook
from resight.vocabulary.codebook_training import MAX_SAMPLES, codebook_around, samples_wanted, train_codebook
from resight.vocabulary.product_codes import load_faiss
from resight.vocabulary.pruning import Pruner, Quality

_FIRST_FILES = 16
# A picture has many more pairs than keypoints, and the sample should come from many pictures.
_PAIRS_PER_PICTURE = 1000


class _Drawn(NamedTuple):
    # The vectors of each view.
    views: list[Array]
    # How many the picture itself has in all.
    available: int


class _Sampler:
    """An encoder that stops before the vocabulary."""

    def __init__(self, method: Method, describer: Describer) -> None:
        self._method, self._describer = method, describer
        self.plan = reading_plan(describer.detail, method.keyframes, describer.needs_colour, method.motion)

    def describe(self, picture: Picture, kind: Kind) -> _Drawn:
        views = picture_views(self._method, self._describer, picture, kind)
        features = views[0]
        if self._method.name != "pairs":
            return _Drawn([view.descriptors for view in views], len(features.descriptors))
        from resight.features.pairing import pair_up  # which needs SciPy

        pairs = pair_up(features, self._method)
        some = np.random.default_rng(self._method.seed).permutation(pairs)[:_PAIRS_PER_PICTURE]
        return _Drawn([features.descriptors[some].reshape(-1, self._method.dimensions)], len(pairs))

    def encode(self, frames: Sequence[_Drawn], times: Sequence[float]) -> Sequence[_Drawn]:
        return frames


def train_on(
    jobs: Sequence[Job],
    method: Method,
    detail: Detail,
    cache: FeatureCache | None = None,
    check: Callable[[], None] = lambda: None,
) -> Codebook:
    """The same files and seed give the same vocabulary. `check` is called often, and may raise to stop."""
    if method.code == "product":
        load_faiss()  # before the long part
    pictures, collection_features = _draw(jobs, method, describer_for(method, detail, cache), check)
    with spreading(check) as spread:
        return train_codebook(method, pictures, collection_features, spread)


def prune_on(jobs: Sequence[Job], codebook: Codebook, rate: float) -> tuple[Codebook, Quality, Quality]:
    """The pruned vocabulary, and the quality on the files' features before and after."""
    method, words = codebook.method.varied(rate=rate), codebook.word_count
    pictures, _ = _draw(jobs, method, Describer(method, Detail.NORMAL), lambda: None)
    vectors = np.concatenate(pictures)
    if len(vectors) < words:
        raise InputError(f"the files give {len(vectors):,} features, too few to judge {words:,} words: add more files")
    with spreading() as spread:
        pruner = Pruner(codebook.tree, vectors, spread)
        tree, quality = pruner.prune(rate)
        pruned = codebook_around(tree, method, pictures, np.random.default_rng(method.seed), spread)
    return pruned, pruner.whole, quality


@contextmanager
def spreading(check: Callable[[], None] = lambda: None) -> Iterator[Spread]:
    with every_core() as pool:

        def spread(work: Callable[[slice], Array], chunks: list[slice]) -> list[Array]:
            check()
            return list(pool.map(work, chunks))

        yield spread


def _draw(
    jobs: Sequence[Job], method: Method, describer: Describer, check: Callable[[], None]
) -> tuple[list[Array], float]:
    """The vectors of each view of each drawn picture, and an estimate of how many features all files have."""
    shuffled = sorted(
        jobs, key=lambda job: xxh3_64_intdigest(job.name.encode(errors="surrogatepass"), seed=method.seed)
    )
    # By lot. Keeping the lowest lots is a fair sample, whichever file is read first.
    drawn: dict[int, list[Array]] = {}
    known: set[str] = set()
    files = available = held = 0
    batch, estimate = _FIRST_FILES, 0.0
    while batch > 0 and files < len(shuffled):
        with closing(Pipeline(shuffled[files : files + batch], known, _Sampler(method, describer)).run()) as events:
            for event in events:
                check()
                if isinstance(event, Piece) and not event.passage.exception():
                    for number, frame in enumerate(event.passage.result()):
                        lot = xxh3_64_intdigest(f"{event.digest} {event.time} {number}".encode(), seed=method.seed)
                        drawn[lot] = frame.views
                        available, held = available + frame.available, held + sum(map(len, frame.views))
                    if held > 1.5 * MAX_SAMPLES:
                        held = _keep_lowest(drawn, MAX_SAMPLES)
        files = min(files + batch, len(shuffled))
        estimate = available * len(shuffled) / files
        lacking = samples_wanted(method, estimate) - held
        batch = min(int(np.ceil(1.05 * files * lacking / (held + 1))), 8 * files)
    if not drawn:
        raise InputError("none of the files can be read as a picture or a video, so no vocabulary can be trained")
    _keep_lowest(drawn, samples_wanted(method, estimate))
    return [view for lot in sorted(drawn) for view in drawn[lot]], estimate


def _keep_lowest(drawn: dict[int, list[Array]], wanted: int) -> int:
    held = 0
    for lot in sorted(drawn):
        if held >= wanted:
            del drawn[lot]
        else:
            held += sum(map(len, drawn[lot]))
    return held
