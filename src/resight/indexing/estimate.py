"""The time and disk that adding would take, from really extracting a small sample."""

import time
from collections import defaultdict
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import batched, groupby, islice
from pathlib import Path
from typing import Any

from resight.cores import core_count, single_threaded_libraries
from resight.errors import MediaError, UsageError
from resight.features.packing import PASSAGE_FRAMES
from resight.indexing.encoder import Encodes
from resight.indexing.encoders import encoder_for
from resight.indexing.presence import Presence
from resight.indexing.report import Estimate
from resight.indexing.settings import Wishes, is_untrained
from resight.indexing.survey import Job, Survey, survey
from resight.indexing.walking import walk
from resight.media.decoder import Decoder
from resight.media.sampling import Sample
from resight.options import Kind
from resight.store.catalog import Catalog, reading
from resight.store.creation import read_vocabulary, require_vacant
from resight.store.layout import is_index
from resight.store.rows import Settings, Status
from resight.store.segment import Passage
from resight.store.segment_file import size_of

# Shared among the suffixes by their number of files, but each gets one at least.
SAMPLE_FILES = 16
SAMPLE_FRAMES = 4 * PASSAGE_FRAMES
# A file's two rows, apart from its path, with their entries in the catalog's indexes.
_ROW_BYTES = 250


@dataclass(frozen=True)
class _Trial:
    seconds: float = 0.0
    index_bytes: int = 0
    is_video: bool = False
    # The share of the file that was read.
    share: float = 1.0


def estimate(folder: Path, roots: list[Path], wishes: Wishes, retry: bool) -> Estimate:
    """For the index in this folder, which need not exist."""
    require_vacant(folder)
    method, detail = wishes.chosen(folder)
    if is_index(folder) and not is_untrained(folder):
        wishes.require_met(folder)
        with reading(folder) as current:
            catalog, words, fixed_bytes = current.copy(), read_vocabulary(folder, current.one(Settings)), 0
    else:
        words, _ = wishes.initial_vocabulary(method)
        if not words:
            raise UsageError(f"{method.name} has yet to train its vocabulary: an estimate needs --vocabulary")
        catalog, fixed_bytes = Catalog.blank(folder), len(words)
    with closing(catalog):
        found = survey(catalog, roots, walk(roots, folder), Presence(folder, catalog), retry=retry)
        return _extrapolate(found, catalog, encoder_for(method, detail, words), fixed_bytes)


def _extrapolate(found: Survey, catalog: Catalog, encoder: Encodes[Any, Passage], fixed_bytes: int) -> Estimate:
    """Photos scale by their number, and videos by their bytes."""
    # A hash would be sure, but could take hours. The size and the date survive a move and most copying.
    indexed = set(
        catalog.execute("SELECT size, modified FROM files WHERE status = ? AND problem IS NULL", Status.INDEXED)
    )
    new = [job for job in found.jobs if (job.found.stamp.size, job.found.stamp.modified) not in indexed]
    by_suffix = defaultdict(list)
    for job in new:
        by_suffix[Path(job.name).suffix.lower()].append(job)
    seconds, sampled = 0.0, 0
    index_bytes = float(fixed_bytes + sum(_ROW_BYTES + 4 * len(job.found.path) for job in found.jobs))
    with single_threaded_libraries(), Decoder() as decoder:
        for jobs in by_suffix.values():
            sample = _spread(jobs, max(1, SAMPLE_FILES * len(jobs) // len(new)))
            # Loading a decoder and the kernels is not a cost of each file.
            _try(sample[0], decoder, encoder, frames=2)
            trials = [_try(job, decoder, encoder, SAMPLE_FRAMES) for job in sample]
            scale = len(jobs) / len(sample)
            if any(trial.is_video for trial in trials):
                read = sum(job.found.stamp.size * trial.share for job, trial in zip(sample, trials, strict=True))
                scale = _media_bytes(jobs) / max(read, 1)
            seconds += scale * sum(trial.seconds for trial in trials)
            index_bytes += scale * sum(trial.index_bytes for trial in trials)
            sampled += len(sample)
    return Estimate(
        files=len(new),
        media_bytes=_media_bytes(new),
        unchanged=found.unchanged,
        familiar=len(found.jobs) - len(new),
        sampled=sampled,
        seconds=seconds / core_count(),
        index_bytes=int(index_bytes),
    )


def _spread(jobs: list[Job], count: int) -> list[Job]:
    """Files from small to large, evenly."""
    by_size = sorted(jobs, key=lambda job: job.found.stamp.size)
    count = min(count, len(jobs))
    return [by_size[(2 * number + 1) * len(jobs) // (2 * count)] for number in range(count)]


def _try(job: Job, decoder: Decoder, encoder: Encodes[Any, Passage], frames: int) -> _Trial:
    start, index_bytes = time.perf_counter(), 0
    items = []
    reading = decoder.read(Path(job.found.path), encoder.plan)
    with suppress(MediaError), closing(reading):
        items = list(islice(reading, frames))
    samples = [item for item in items if isinstance(item, Sample)]
    if not samples:
        return _Trial()
    for _, shot in groupby(samples, key=lambda sample: sample.shot):
        for passage in batched(shot, PASSAGE_FRAMES, strict=False):
            features = [encoder.describe(sample.picture, sample.kind) for sample in passage]
            index_bytes += size_of(encoder.encode(features, [sample.time for sample in passage]))
    share = samples[-1].progress if items[-1] is samples[-1] else 1.0
    return _Trial(time.perf_counter() - start, index_bytes, samples[0].kind == Kind.VIDEO, share)


def _media_bytes(jobs: list[Job]) -> int:
    return sum(job.found.stamp.size for job in jobs)
