"""The studies of docs/methods.md, each run as a user would run it."""

import csv
from itertools import groupby

import numpy as np

from benchmarks.places import CACHE, DATA, REPOSITORY
from benchmarks.report import rewrite, table
from benchmarks.timing import RESIGHT, run, timed
from resight import Detail, Kind, Method
from resight.cores import single_threaded_libraries
from resight.features.describer import Describer
from resight.features.pairing import pair_up
from resight.media.stills import read_still
from resight.vocabulary.pair_tables import quantise_pairs

STUDIES = REPOSITORY / "benchmarks" / "studies"
_COLUMNS = [
    "method",
    "mAP",
    "p",
    "words",
    "MB",
    "index ms",
    "query ms",
    "found precision",
    "found recall",
    "false alarms",
]


def measure() -> str:
    """Each study fills the marks of its name. Delete the cache's folder `studies` to measure again."""
    for study in sorted(STUDIES.glob("*.toml")):
        run(RESIGHT, "experiment", study, "--out", CACHE / "studies")
        with (CACHE / "studies" / "results.csv").open(encoding="utf-8-sig") as file:
            grids = [_grid(name, list(rows)) for name, rows in groupby(csv.DictReader(file), lambda row: row["grid"])]
        rewrite(study.stem, "\n\n".join(grids))
    return "The tables above:"


def _grid(name: str, rows: list[dict[str, str]]) -> str:
    heads = [head for head in _COLUMNS if any(row.get(head) for row in rows)]
    return table([name, *heads[1:]], ([row[head] for head in heads] for row in rows))


def measure_pair_tables() -> str:
    method = Method.preset("pairs", ellipse=False)
    describer = Describer(method, Detail.NORMAL)
    pictures = [read_still(path, None, 10**6, colour=True) for path in sorted((DATA / "train").iterdir())[:2]]
    features, others = (describer.features(own.rgb, own.grey.size, Kind.PHOTO) for own in pictures)
    pairs, rng = pair_up(features, method), np.random.default_rng(0)
    centres = others.descriptors[rng.integers(len(others.descriptors), size=(10_000, 2))].reshape(10_000, -1)
    rows = []
    with single_threaded_libraries():
        quantise_pairs(features.descriptors, pairs[:9], centres[:9], True)
        for flip in (False, True):
            ours, plain = (
                timed(own, features.descriptors, pairs, centres, flip) for own in (quantise_pairs, _brute_force)
            )
            equal = np.count_nonzero(ours.result[0] == plain.result)
            times = [f"{1e3 * own.processor:,.0f}" for own in (plain, ours)]
            rows.append(
                [str(flip).lower(), *times, f"{plain.processor / ours.processor:.0f}x", f"{equal:,} of {len(pairs):,}"]
            )
    return table(["flip", "brute force, ms", "tables, ms", "speed", "equal words"], rows)


def _brute_force(descriptors: np.ndarray, pairs: np.ndarray, centres: np.ndarray, flip: bool) -> np.ndarray:
    """One matrix product for each order, in which sums of int8 products are exact."""
    centres = centres.astype(np.float32)
    orders = [
        descriptors[own].reshape(len(pairs), -1).astype(np.float32) for own in (pairs, pairs[:, ::-1])[: 1 + flip]
    ]
    return np.minimum.reduce([(centres**2).sum(axis=1) - 2 * own @ centres.T for own in orders]).argmin(axis=1)
