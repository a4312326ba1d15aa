"""`resight serve` on loopback: what HTTP adds to a search, how workers scale, and what overload does."""

import random
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import median, quantiles
from typing import NamedTuple

import httpx
import psutil

from benchmarks.places import DATA
from benchmarks.report import table
from benchmarks.suite import PHOTOS, VIDEO
from benchmarks.timing import RESIGHT, run, timed
from resight import Example, Index
from resight.cores import single_threaded_libraries

QUERIES = 40
THROUGHPUT_SECONDS, OVERLOAD_SECONDS = 10, 60


class Query(NamedTuple):
    example: Example
    # The best hit that Python finds.
    answer: str


class Outcome(NamedTuple):
    kind: str
    seconds: float


class Server(NamedTuple):
    address: str
    process: psutil.Process

    def client(self) -> httpx.Client:
        return httpx.Client(base_url=self.address, timeout=60, trust_env=False, verify=False)


def measure() -> str:
    with tempfile.TemporaryDirectory() as scratch, single_threaded_libraries():
        folder = Path(scratch) / "index"
        run(RESIGHT, "index", PHOTOS.collection, "--index", folder)
        with Index.open(folder) as index, serving(folder, 1) as server:
            queries = list(islice(_answerable(index), QUERIES))
            direct, served = _latencies(index, server, queries)
            one = _throughput(server, queries)
        with serving(folder, 2) as server:
            two = _throughput(server, queries)
            overload = _overload(folder, server, queries)
    rows = [
        ["A search through Python, ms", f"{1000 * direct:.1f}"],
        ["The same through HTTP, ms", f"{1000 * served:.1f} ({served / direct - 1:+.1%})"],
        ["8 clients and one worker, searches a second", f"{one:.1f}"],
        ["8 clients and two workers, searches a second", f"{two:.1f} ({two / one:.2f}x)"],
    ]
    heading = f"64 clients and two workers for {OVERLOAD_SECONDS} s, while indexing"
    return f"{table(['', 'measured'], rows)}\n\n{table([heading, 'measured'], overload)}"


@contextmanager
def serving(index: Path, workers: int, *more: str) -> Iterator[Server]:
    options = ["--index", index, "--port", "0", "--workers", str(workers), "--cache", index.with_name("cache")]
    with subprocess.Popen([RESIGHT, "serve", *options, *more], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Server(process.stdout.readline().strip(), psutil.Process(process.pid))
        finally:
            process.terminate()


def _answerable(index: Index) -> Iterator[Query]:
    """Examples of all sets, in a fixed shuffled order, that find something beyond doubt."""
    topics = PHOTOS.topics(*PHOTOS.sets())
    for topic in random.Random(0).sample(topics, len(topics)):
        first = topic["examples"][0]
        example = Example(PHOTOS.folder / first["image"], first.get("box"))
        best = index.search(example)[0]
        if best.confidence > 0.999:
            yield Query(example, best.id)


def _ask(client: httpx.Client, query: Query) -> Outcome:
    box = ",".join(map(str, query.example.box or ["none"]))
    start = time.perf_counter()
    try:
        image = ("example.jpg", query.example.path.read_bytes())
        response = client.post("/api/search", files={"image": image}, data={"box": box})
    except httpx.HTTPError:
        return Outcome("failed", time.perf_counter() - start)
    if response.is_success:
        is_right = any(hit["verified"] and hit["id"] == query.answer for hit in response.json()["hits"])
        kind = "right" if is_right else "wrong"
    else:
        kind = "refused" if "Retry-After" in response.headers else "failed"
    return Outcome(kind, time.perf_counter() - start)


def _latencies(index: Index, server: Server, queries: list[Query]) -> tuple[float, float]:
    """Mean seconds. The two ways take turns, so that a change in the machine's speed meets both."""
    direct, served = [], []
    with server.client() as client:
        _ask(client, queries[0])
        for query in 2 * queries:
            direct.append(timed(index.search, query.example).wall)
            served.append(_ask(client, query))
    _require_right(served)
    return sum(direct) / len(direct), sum(outcome.seconds for outcome in served) / len(served)


def _throughput(server: Server, queries: list[Query]) -> float:
    crowd = timed(_crowd, server, queries, 8, THROUGHPUT_SECONDS)
    _require_right(crowd.result)
    return len(crowd.result) / crowd.wall


def _crowd(server: Server, queries: list[Query], clients: int, seconds: float) -> list[Outcome]:
    """Each client asks again as soon as it has an answer, or a second after a refusal, as `Retry-After` says."""

    def keep_asking(end: float, number: int) -> list[Outcome]:
        outcomes, turns = [], islice(cycle(queries), number * len(queries) // clients, None)
        with server.client() as client:
            while time.monotonic() < end:
                outcomes.append(_ask(client, next(turns)))
                if outcomes[-1].kind == "refused":
                    time.sleep(1)
        return outcomes

    with ThreadPoolExecutor(clients) as pool:
        each = pool.map(partial(keep_asking, time.monotonic() + seconds), range(clients))
        return [outcome for outcomes in each for outcome in outcomes]


def _overload(index: Path, server: Server, queries: list[Query]) -> list[list[str]]:
    call = [RESIGHT, "index", DATA / "train", VIDEO.collection, "--index", index]
    megabytes, commits = [], set()
    with subprocess.Popen(call, stderr=subprocess.DEVNULL) as indexing, ThreadPoolExecutor(1) as thread:
        crowd = thread.submit(_crowd, server, queries, 64, OVERLOAD_SECONDS)
        indexing_seconds = 0
        for _ in range(OVERLOAD_SECONDS):
            time.sleep(1)
            memory = server.process.memory_info()
            # The mapped segments grow with the index, and the system can drop them.
            megabytes.append((memory.rss - getattr(memory, "shared", 0)) / 10**6)
            commits.add(Index.open(index).version())
            indexing_seconds += indexing.poll() is None
        outcomes = crowd.result()
        indexing.terminate()

    def seconds(kind: str) -> list[float]:
        return [outcome.seconds for outcome in outcomes if outcome.kind == kind]

    def spread(kind: str) -> str:
        return f"{1000 * median(seconds(kind)):,.0f} / {1000 * quantiles(seconds(kind), n=100)[-1]:,.0f}"

    sixths = [megabytes[len(megabytes) * part // 6 : len(megabytes) * (part + 1) // 6] for part in range(6)]
    return [
        ["Seconds of indexing, and its commits", f"{indexing_seconds} and {len(commits) - 1}"],
        ["Right answers", f"{len(seconds('right')):,}"],
        ["Wrong answers, other errors and lost connections", f"{len(seconds('wrong')) + len(seconds('failed')):,}"],
        ["Refusals with 503", f"{len(seconds('refused')):,}"],
        ["Time to an answer, median / 99th percentile, ms", spread("right")],
        ["Time to a refusal, median / 99th percentile, ms", spread("refused")],
        ["The server's memory in each sixth of the time, MB", ", ".join(f"{max(part):.0f}" for part in sixths)],
    ]


def _require_right(outcomes: list[Outcome]) -> None:
    if faults := [outcome.kind for outcome in outcomes if outcome.kind != "right"]:
        raise SystemExit(f"{len(faults)} searches through HTTP were not right, as one that was {faults[0]}")
